#!/bin/sh
# Usage: arm.sh FOLDER PACKAGE... Builds the unit tests for aarch64 in FOLDER and runs them under qemu-user.
# The packages are unpacked there too, so that the system gains no second architecture.
set -eu
folder=$1 root=$(realpath -m "$1/sysroot")
shift
libraries=$root/usr/lib/aarch64-linux-gnu
if [ ! -e "$root/complete" ]; then
    rm -rf "$root" && mkdir -p "$root"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$*" bookworm "$root"
    # Absolute links, such as libm.so, would lead out to this machine's files.
    find "$root/usr/lib" -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
    touch "$root/complete"
fi

# Unpacking makes none of the links by which Debian picks an OpenBLAS, so its folders are named.
search=$libraries/openblas-serial:$libraries:$root/lib/aarch64-linux-gnu
export PKG_CONFIG_SYSROOT_DIR="$root" PKG_CONFIG_LIBDIR="$libraries/openblas-serial/pkgconfig:$libraries/pkgconfig"
export EMULATOR="qemu-aarch64 -L $root -E LD_LIBRARY_PATH=$search"
exec make run-tests BUILD="$folder" ONLY="${ONLY:-tests/unit/}" CC="aarch64-linux-gnu-gcc --sysroot=$root" \
    CPPFLAGS="-isystem $root/usr/include/aarch64-linux-gnu/openblas-serial" LDFLAGS="-Wl,-rpath-link,$search"
