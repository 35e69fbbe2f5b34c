#!/usr/bin/env bash
# Installs PyTorch for CPUs, which tests/heavy runs, in WEIR_TORCH or under build/tools. It takes about 2 GB.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly prefix=${WEIR_TORCH:-$PWD/build/tools/torch}

[[ ! -x $prefix/bin/torchrun ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "The heavy tests need PyTorch: install micromamba to fetch it, or set WEIR_TORCH to where it is." >&2
  exit 1
fi
micromamba create --quiet -y -p "$prefix" -c conda-forge python=3.12 pytorch-cpu numpy
