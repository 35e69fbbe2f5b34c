#!/usr/bin/env bash
# Unpacks Debian's promtool under build/tools. Installing its package would start a Prometheus server.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly prefix=$PWD/build/tools/prometheus

[[ ! -x $prefix/usr/bin/promtool ]] || exit 0
mkdir -p "$prefix/lists/partial"
cd "$prefix"
# With lists of its own, apt needs no root.
apt=(apt-get -qq -o "Dir::State::Lists=$prefix/lists" -o "Dir::Cache=$prefix/cache" -o APT::Sandbox::User=root)
"${apt[@]}" update
"${apt[@]}" download prometheus
dpkg-deb --extract prometheus_*.deb .
rm -rf lists cache prometheus_*.deb
