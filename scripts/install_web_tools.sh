#!/usr/bin/env bash
# Installs what checks and tests the dashboard under web/node_modules, unless that is as the lock file says.
set -euo pipefail
cd "$(dirname "$0")/../web"

readonly installed=node_modules/.installed-lock

cmp --silent package-lock.json "$installed" && exit 0
npm ci --include=dev --loglevel=error
cp package-lock.json "$installed"
