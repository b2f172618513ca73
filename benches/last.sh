#!/bin/bash
# Keeps the last 300 frames of ten minutes of an OpenArena match, and prints the most memory and disk that this took.
# Usage: last.sh GLREEL [FRAMES], with a display, in a folder that is also HOME.
set -euo pipefail
glreel=$1 frames=${2:-37500}
# shellcheck source=benches/programs.sh
. "$(dirname "$0")/programs.sh"

peak_kb() { awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"; }
# The frames that wait are in files without names, which only the recorder's descriptors lead to.
disk_kb() {
    find -L "/proc/$1/fd" -maxdepth 1 -type f -links 0 -printf '%D:%i %k\n' | sort -u | awk '{ sum += $2 } END { print sum + 0 }'
}

# Ten times a second, prints the kB of the recorder's peak memory, of its files, and of the game's peak memory.
sampled() {
    "$@" >>log 2>&1 &
    local recorder=$! game is_written
    while [ -e /proc/$recorder/exe ]; do
        [ -s last.reel ] && is_written=1
        game=$(pgrep -nP $recorder) && echo "$(peak_kb $recorder) $(disk_kb $recorder) $(peak_kb "$game")"
        # Not by --quit: the game shuts GL down in its handler of SIGTERM, which can deadlock in the driver.
        [ -z "${is_written:-}" ] || kill -KILL "$game" || true
        sleep 0.1
    done 2>/dev/null >last.samples
    wait $recorder || true
}

rm -f last.reel
openarena_match sampled "$glreel" record --checksums --last 300 --frames "$frames" -o last.reel --
"$glreel" info last.reel --json | jq -e ".frames == 300 and .first_frame == $frames - 300 and .inexact == []" >/dev/null
"$glreel" replay last.reel --headless --check --json | jq -e '.check.pictures == 300' >/dev/null
awk -v file="$(stat -c %s last.reel)" '
    function mb(kb) { return kb * 1024 / 1e6 }
    NF == 3 { for (column = 1; column <= 3; column++) if ($column > most[column]) most[column] = $column }
    END {
        printf "%-58s %.0f MB (memory %.0f, disk %.0f; the game %.0f more)\n", "record --last 300 on ten minutes, memory and disk",
            mb(most[1] + most[2]), mb(most[1]), mb(most[2]), mb(most[3])
        printf "%-58s %.1f MB, and it passes --check\n", "its file", file / 1e6
    }' last.samples
