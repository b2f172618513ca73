#!/bin/bash
# Runs a command on a second Mesa, and leaves the system's as it is.
# Usage: with-mesa.sh llvmpipe|zink COMMAND...
#
# On Debian 12 that is Mesa 25 from bookworm-backports, which is unpacked once into $GLREEL_MESA (target/mesa).
# Elsewhere, set GLREEL_MESA to a folder that holds usr/lib/x86_64-linux-gnu and usr/share, or to / for the system's Mesa.
# zink runs on lavapipe, so neither driver needs a GPU. The stub devices of --gpu come with it.
set -euo pipefail

case ${1:-}:$# in
llvmpipe:1 | zink:1) ;;
llvmpipe:* | zink:*) driver=$1 && shift ;;
esac
[ -n "${driver:-}" ] || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }

project=$(cd "$(dirname "$0")/.." && pwd)
prefix=$(realpath -m "${GLREEL_MESA:-${CARGO_TARGET_DIR:-$project/target}/mesa}")
libraries=$prefix/usr/lib/x86_64-linux-gnu

# Downloads with a package list of its own, so that the system's sources do not change.
fetch() (
    # shellcheck disable=SC2016 # apt expands this itself
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' | sed -n 1p)
    if [ -z "$mirror" ]; then
        echo "with-mesa.sh: apt knows no Debian 12 mirror; run apt-get update, or set GLREEL_MESA" >&2
        exit 1
    fi
    mkdir -p "$(dirname "$prefix")"
    work=$(mktemp -d "$prefix.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    mkdir -p lists/partial parts tree
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm-backports main" >backports.list
    options=(-qq -o "Dir::Etc::SourceList=$work/backports.list" -o "Dir::Etc::SourceParts=$work/parts"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
    apt-get "${options[@]}" update
    for package in mesa-libgallium mesa-vulkan-drivers libgl1-mesa-dri libegl-mesa0 libglx-mesa0 libgbm1 \
        libdrm2 libdrm-amdgpu1 libdrm-intel1 libdrm-nouveau2 mesa-drm-shim; do
        apt-get "${options[@]}" download "$package/bookworm-backports"
        dpkg-deb --extract "$package"_*.deb tree
    done
    mv -T tree "$prefix"
)
[ -d "$libraries" ] || fetch >&2

export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LIBGL_DRIVERS_PATH=$libraries/dri DRIRC_CONFIGDIR=$prefix/usr/share/drirc.d
export LIBGL_ALWAYS_SOFTWARE=1 GALLIUM_DRIVER=$driver
if [ "$driver" = zink ]; then
    lavapipe=("$prefix"/usr/share/vulkan/icd.d/lvp_icd*.json)
    export MESA_LOADER_DRIVER_OVERRIDE=zink VK_ICD_FILENAMES=${lavapipe[0]}
fi
exec "$@"
