#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing.
set -euo pipefail

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  echo "This system has no apt. Going on, but Weir needs what Debian 12 calls: $*" >&2
  exit 0
fi

# dpkg-query fails if it has never heard of one of the packages.
known=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
missing=()
for package in "$@"; do
  grep -qxF "$package installed" <<<"$known" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  as_root=(sudo)
  # Without a terminal nobody could type a password.
  [[ -t 0 ]] || as_root+=(--non-interactive)
  if ! command -v sudo >/dev/null || ! "${as_root[@]}" true; then
    echo "Packages are missing, and sudo cannot be used. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
fi

apt_get() {
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@" >/dev/null
}

echo "Installing ${missing[*]}"
apt_get update || echo "Some package lists could not be updated; trying with those at hand." >&2
apt_get install --no-install-recommends "${missing[@]}"
