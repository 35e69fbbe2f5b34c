#!/usr/bin/env bash
# Installs the control plane that the engine kubernetes is tested against, under build/tools. Debian 12 has none.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly prefix=$PWD/build/tools/kubernetes

[[ ! -x $prefix/bin/kube-apiserver ]] || exit 0
if command -v micromamba >/dev/null; then
  micromamba create --quiet -y -p "$prefix" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
elif [[ ${CI:-} == true ]]; then
  echo "CI must test against Kubernetes: install micromamba to fetch it." >&2
  exit 1
else
  echo "The tests against Kubernetes will be skipped: install micromamba to fetch it." >&2
fi
