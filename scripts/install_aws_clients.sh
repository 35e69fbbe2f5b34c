#!/usr/bin/env bash
# Installs the aws command and boto3, which drive the PCS dialect, under build/tools. Debian 12's predate PCS.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly prefix=$PWD/build/tools/aws

[[ ! -x $prefix/bin/aws ]] || exit 0
if command -v micromamba >/dev/null; then
  micromamba create --quiet -y -p "$prefix" -c conda-forge python=3.12 'awscli>=2.36' 'boto3>=1.43.107'
elif [[ ${CI:-} == true ]]; then
  echo "CI must test with AWS's own clients: install micromamba to fetch them." >&2
  exit 1
else
  echo "The tests with boto3 and the aws command will be skipped: install micromamba to fetch them." >&2
fi
