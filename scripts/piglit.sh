#!/bin/bash
# Records and replays every binary of Debian's piglit that passes by itself, and lists those that go wrong.
# Usage: piglit.sh GLREEL FOLDER [NAME...]
# FOLDER keeps the unrecorded verdicts, so a second run is quicker, and the logs and traces of the misses.
set -euo pipefail

export PIGLIT_SOURCE_DIR=/usr/lib/x86_64-linux-gnu/piglit LIBGL_ALWAYS_SOFTWARE=1
SECONDS_ALONE=30 SECONDS_RECORDED=180

passes() {
    local log=$1 seconds=$2
    shift 2
    timeout -k 5 "$seconds" "$@" -auto >"$log" 2>&1 </dev/null || true
    grep -aq '^PIGLIT: {"result": "pass" }' "$log"
}

verdict() {
    local name=$1 program=$PIGLIT_SOURCE_DIR/bin/$1
    [ -e "alone/$name" ] || if passes "$name.log" $SECONDS_ALONE "$program"; then echo pass; else echo no; fi >"alone/$name"
    [ "$(cat "alone/$name")" = pass ] || { echo skipped; return; }
    rm -f "$name.reel"
    passes "$name.log" $SECONDS_RECORDED "$glreel" record -o "$name.reel" -- "$program" || { echo verdict-changed; return; }
    if [ ! -e "$name.reel" ]; then
        if grep -aq 'ended before its first frame\|no OpenGL context\|refused every' "$name.log"; then echo ok; else echo not-recorded; fi
        return
    fi
    local check=--check
    "$glreel" info "$name.reel" --json | grep '"read_backs":0,' >/dev/null && check=
    timeout -k 5 $SECONDS_RECORDED "$glreel" replay "$name.reel" --headless $check >>"$name.log" 2>&1 && echo ok && return
    if grep -aq 'differs from the recording' "$name.log"; then echo pixels-differ; else echo replay-failed; fi
}

# One worker, on an X server of its own.
if [ "${1:-}" = --worker ]; then
    glreel=$2
    shift 2
    for name; do
        result=$(verdict "$name" 2>/dev/null)
        echo "$result $name" >>verdicts
        case $result in ok | skipped) rm -f "$name.log" "$name.reel" "$name".[0-9]*.reel ;; esac
    done
    exit
fi

[ $# -ge 2 ] || { sed -n '2,4s/^# //p' "$0" >&2; exit 2; }
script=$(realpath "$0") glreel=$(realpath "$1")
mkdir -p "$2/alone" && cd "$2"
shift 2
: >verdicts
if [ $# -gt 0 ]; then printf '%s\n' "$@"; else find $PIGLIT_SOURCE_DIR/bin -type f ! -name 'cl-*' -printf '%f\n' | sort; fi |
    xargs -n 100 -P "${JOBS:-$(nproc)}" xvfb-run -a -s '-screen 0 1280x1024x24 -noreset' "$script" --worker "$glreel"

grep -v '^ok \|^skipped ' verdicts | sort || true
awk '$1 != "skipped" { all++ } $1 == "ok" { ok++ } $1 == "verdict-changed" { changed++ } END {
    printf "%d pass by themselves, %d while recorded, and %d also replay the same: %.1f%%\n", all, all - changed, ok, 100 * ok / all
    exit ok < 0.99 * all }' verdicts
