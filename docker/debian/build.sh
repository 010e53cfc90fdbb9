#!/bin/sh
# Usage: build.sh ROOT VERSION FOLDER. Packs what `make install` put under ROOT into a .deb in FOLDER.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd) root=$(realpath "$1")
strip "$root/usr/bin/fieldworkd"
gzip -9n "$root/usr/share/man/man1/fieldworkd.1"
install -D -m 644 "$here/fieldwork.default" "$root/etc/default/fieldwork"
docs=$root/usr/share/doc/fieldwork
sed -n '/^## Libraries/,/^## /{/^## /!p}' "$docs/docs/sources.md" >"$docs/copyright"
install -D -t "$root/DEBIAN" "$here/postinst" "$here/prerm" "$here/postrm"
echo /etc/default/fieldwork >"$root/DEBIAN/conffiles"

# dpkg-shlibdeps works only beside a debian/control, which may be empty. The control file names the one
# OpenBLAS that starts no threads.
install -D /dev/null "$root/debian/control"
libraries=$(cd "$root" && dpkg-shlibdeps -O -xlibopenblas0 "$root/usr/bin/fieldworkd")
rm -r "$root/debian"
sed -e "s/@VERSION@/$2/; s/@ARCHITECTURE@/$(dpkg --print-architecture)/; s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
    -e "s/@LIBRARIES@/${libraries#*=}/" "$here/control" >"$root/DEBIAN/control"
dpkg-deb --root-owner-group --build "$root" "$3"
