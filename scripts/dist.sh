#!/bin/bash
# Packs the binary with its manual pages, shell completions and documentation, as a tarball and as a .deb.
# Usage: dist.sh GLREEL FOLDER
set -euo pipefail
umask 022
glreel=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
cd "$(dirname "$0")/.."

version=$("$glreel" --version | cut -d ' ' -f 2)
name=glreel-$version-x86_64-linux
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

prefix=$stage/$name
install -Ds "$glreel" "$prefix/bin/glreel"
for pair in bash:bash-completion/completions/glreel zsh:zsh/vendor-completions/_glreel fish:fish/vendor_completions.d/glreel.fish; do
    "$glreel" completions "${pair%:*}" | install -Dm 644 /dev/stdin "$prefix/share/${pair#*:}"
done
mkdir -p "$prefix"/share/{man/man1,doc/glreel}
"$glreel" manual "$prefix/share/man/man1"
gzip -9n "$prefix"/share/man/man1/*
cp -r README.md CHANGELOG.md LICENSE-* docs traces/plans "$prefix/share/doc/glreel"
tar -C "$stage" --owner=0 --group=0 -czf "$folder/$name.tar.gz" "$name"

mkdir -p "$stage/deb/DEBIAN"
mv "$prefix" "$stage/deb/usr"
cat LICENSE-MIT LICENSE-APACHE >"$stage/deb/usr/share/doc/glreel/copyright"
cat >"$stage/deb/DEBIAN/control" <<CONTROL
Package: glreel
Version: $version
Architecture: amd64
Maintainer: ${MAINTAINER:-The glreel authors}
Section: devel
Priority: optional
Installed-Size: $(du -sk "$stage/deb/usr" | cut -f 1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)), libgcc-s1, libstdc++6, libegl1, libgl1
Recommends: libgl1-mesa-dri, libgles2, libxcursor1, libxi6, libxkbcommon-x11-0
Suggests: apitrace, xvfb
Description: OpenGL profiler that says what would make a program faster
 It records an unmodified program, replays the trace through optimisations,
 measures what each one gains, and checks that the picture stays the same.
CONTROL
dpkg-deb --root-owner-group --build "$stage/deb" "$folder/glreel_${version}_amd64.deb"
