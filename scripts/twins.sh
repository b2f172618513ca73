#!/bin/bash
# Holds each pass's prediction against its twin: on this machine's own driver, and then, where a second Mesa can be had,
# on zink and on radeonsi over a stub device.
# Usage: twins.sh GLREEL [ARGUMENTS OF twins]
set -uo pipefail

glreel=$1 && shift
with_mesa=$(dirname "$0")/with-mesa.sh
status=0

"$glreel" twins "$@" || status=1
if "$with_mesa" llvmpipe true; then
    "$with_mesa" zink "$glreel" twins "$@" || status=1
    "$with_mesa" llvmpipe "$glreel" twins --gpu vangogh "$@" || status=1
else
    echo "twins.sh: zink and the stub device were left out" >&2
fi
exit "$status"
