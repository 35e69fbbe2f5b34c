#!/usr/bin/env bash
# Installs moto and botocore, which the provider aws is tested against, under build/tools. Debian 12 has no moto.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly prefix=$PWD/build/tools/moto

[[ ! -x $prefix/bin/moto_server ]] || exit 0
if command -v micromamba >/dev/null; then
  micromamba create --quiet -y -p "$prefix" -c conda-forge python=3.12 moto=5.1 'botocore>=1.43.107' flask flask-cors
elif [[ ${CI:-} == true ]]; then
  echo "CI must test against moto: install micromamba to fetch it." >&2
  exit 1
else
  echo "The tests against moto and botocore will be skipped: install micromamba to fetch them." >&2
fi
