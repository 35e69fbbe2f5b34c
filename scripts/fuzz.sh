#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET...]]   fuzzes each target, or all, for that long, and fails if any found a fault
set -euo pipefail
cd "$(dirname "$0")/.."

readonly build=build/fuzz seeds=tests/fuzz/seeds seconds=${1:-15}
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls "$seeds")

failed=()
for target in "${targets[@]}"; do
  if [[ ! -d $seeds/$target ]]; then
    echo "There is no target $target; each has a folder in $seeds." >&2
    exit 2
  fi
  mkdir -p "$build/corpus/$target" "$build/faults"
  log=$build/$target.log
  if WEIR_FUZZ=$target "$build/fuzzer" -max_total_time="$seconds" -timeout=20 -max_len=4096 -print_final_stats=1 \
    -dict=tests/fuzz/words.dict -artifact_prefix="$build/faults/$target-" \
    "$build/corpus/$target" "$seeds/$target" 2>"$log"; then
    echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs"
  else
    echo "$target: FAILED; see $log"
    failed+=("$target")
  fi
done
((${#failed[@]} == 0))
