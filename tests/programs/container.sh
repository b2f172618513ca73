#!/bin/bash
# Runs a command as Steam's pressure-vessel does: in an empty root with a read-only /usr, a session of its own and no
# inherited descriptors. It sees the current folder and, read-only, each preloaded module and each path in
# PRESSURE_VESSEL_FILESYSTEMS_RO. Unlike Steam's, it has its own /tmp.
# Usage: container.sh [BWRAP-OPTION...] COMMAND...
set -eu
shared=()
IFS=: read -ra paths <<<"${PRESSURE_VESSEL_FILESYSTEMS_RO:-}:${LD_PRELOAD:-}"
for path in "${paths[@]}"; do
    [[ -z $path ]] || shared+=(--ro-bind "$path" "$path")
done
for path in /proc/self/fd/*; do
    descriptor=${path##*/}
    ((descriptor <= 2 || descriptor == 255)) || exec {descriptor}>&-
done
exec env -u LD_PRELOAD bwrap --unshare-user --new-session --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /sys /sys \
    --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --dev-bind /dev /dev --proc /proc \
    --tmpfs /tmp --bind "$PWD" "$PWD" --chdir "$PWD" "${shared[@]}" --setenv LD_PRELOAD "${LD_PRELOAD:-}" "$@"
