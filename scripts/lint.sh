#!/usr/bin/env bash
# Usage: lint.sh [BUILD_DIR]   runs every check, and fails if any did
#        lint.sh --format      rewrites C++, Python and the dashboard in the project's format
set -euo pipefail
cd "$(dirname "$0")/.."

readonly python=/usr/bin/python3
# Debian 12 has no ruff. Its formatting changes only between minor releases.
readonly ruff_package=ruff=0.16
readonly ruff_prefix=build/tools/ruff

# files_named PATTERN FOLDER...
files_named() {
  local folder
  for folder in "${@:2}"; do
    [[ ! -d $folder ]] || find "$folder" -type f -name "$1"
  done
}

run_ruff() {
  local PATH=$PATH:$PWD/$ruff_prefix/bin
  if ! command -v ruff >/dev/null && command -v micromamba >/dev/null; then
    micromamba create --quiet -y -p "$PWD/$ruff_prefix" -c conda-forge "$ruff_package" || return
  fi
  if command -v ruff >/dev/null; then
    ruff "$@"
  elif [[ ${CI:-} == true ]]; then
    echo "CI must run ruff $1: install ruff, or micromamba to fetch it." >&2
    return 1
  else
    echo "Skipped ruff $1: install ruff, or micromamba to fetch it." >&2
  fi
}

mapfile -t cpp_files < <(files_named '*.[ch]pp' src tests bench scripts)
mapfile -t python_files < <(files_named '*.py' scripts bench tests)
mapfile -t typed_files < <(files_named '*.py' scripts bench)
mapfile -t shell_files < <(files_named '*.sh' scripts bench tests)

if [[ ${1:-} == --format ]]; then
  clang-format-19 -i "${cpp_files[@]}"
  run_ruff check --quiet --select I --fix "${python_files[@]}"
  run_ruff format --quiet "${python_files[@]}"
  npm --prefix web run --silent format
  exit
fi

failed=()
# check NAME COMMAND...
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

check layers "$python" scripts/check_layers.py
check clang-format clang-format-19 --dry-run --Werror "${cpp_files[@]}"
check ruff run_ruff check --quiet "${python_files[@]}"
check "ruff format" run_ruff format --quiet --diff "${python_files[@]}"
check mypy "$python" -m mypy --strict --no-error-summary "${typed_files[@]}"
check shellcheck shellcheck .ci/run packaging/debian/{postinst,prerm,postrm} "${shell_files[@]}"
check tsc npm --prefix web run --silent check:types
check eslint npm --prefix web run --silent check:lint
check prettier npm --prefix web run --silent check:format
check clang-tidy "$python" scripts/tidy.py --build "${1:-build/release}"

if ((${#failed[@]} > 0)); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  echo "'make format' mends formatting and the order of imports." >&2
  exit 1
fi
