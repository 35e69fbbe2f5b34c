#!/usr/bin/env bash
# Usage: package.sh BUILD_DIR OUT_DIR   packs what is built as OUT_DIR/weir_VERSION_ARCHITECTURE.deb
#
# The version is the release and the time of the last commit, unless WEIR_PACKAGE_VERSION is set.
set -euo pipefail
umask 022

repository=$(realpath "$(dirname "$0")/..")
readonly repository debian=$repository/packaging/debian
build=$(realpath "$1")
out=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# dpkg-shlibdeps wants this layout.
readonly root=$scratch/debian/weir

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$repository" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
release=$("$build/weir" --version)
version=${WEIR_PACKAGE_VERSION:-${release#weir }+$(date -u -d "@$SOURCE_DATE_EPOCH" +%Y%m%d.%H%M%S)}
architecture=$(dpkg --print-architecture)

DESTDIR=$root cmake --install "$build" --prefix /usr --strip >/dev/null
gzip -9n "$root"/usr/share/man/man1/*
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
install -m 644 "$debian/copyright" "$root/usr/share/doc/weir"
install -D -m 600 "$debian/weir-server.default" "$root/etc/default/weir-server"
install -D -t "$root/DEBIAN" "$debian"/{postinst,prerm,postrm}
echo /etc/default/weir-server >"$root/DEBIAN/conffiles"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"

touch "$scratch/debian/control"
libraries=$(cd "$scratch" && dpkg-shlibdeps -O "$root/usr/bin/weir-server")
control=$(<"$debian/control")
control=${control/@version@/$version}
control=${control/@architecture@/$architecture}
control=${control/@size@/$(du -sk --apparent-size "$root" | cut -f 1)}
echo "${control/@libraries@/${libraries#shlibs:Depends=}}" >"$root/DEBIAN/control"

dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$scratch/weir.deb" >/dev/null
rm -f "$out"/weir_*_"$architecture".deb
mv "$scratch/weir.deb" "$out/weir_${version}_$architecture.deb"
echo "Built $out/weir_${version}_$architecture.deb"
