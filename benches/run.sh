#!/bin/bash
# Runs glreel beside apitrace and beside the untraced program, in turns, and prints the medians and their ratios.
# Usage: xvfb-run run.sh GLREEL FOLDER [recording|engines|calls|sizes|replay|loop|long|last]...
set -eEuo pipefail
trap 'echo "run.sh: line $LINENO failed; see $PWD/log" >&2' ERR
here=$(realpath "$(dirname "$0")") glreel=$(realpath "$1")
mkdir -p "$2" && cd "$2" && shift 2
export HOME=$PWD LC_ALL=C SDL_AUDIODRIVER=dummy ALSOFT_DRIVERS=null
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME WAYLAND_DISPLAY
# shellcheck source=benches/programs.sh
. "$here/programs.sh"

row() { printf '%-58s %s\n' "$1" "$2"; }
calc() { awk "BEGIN { printf \"%.3g\", $1 }"; }
median() { sort -g "$1.figures" | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
# The median of the rounds' ratios, since a machine's speed wanders.
ratio() { paste "$1.figures" "$2.figures" | awk '{ print $1 / $2 }' >ratio.figures && calc "$(median ratio)"; }
added() { calc "$(median "$1") - $(median untraced)"; }

# Calls `MEASURE WAY` for each way, in a new order each round, and keeps what it prints as that way's figures.
in_turns() {
    local measure=$1 way
    shift
    rm -f ./*.figures
    for _ in $(seq "${ROUNDS:-5}"); do
        for way in $(shuf -e "$@"); do "$measure" "$way" >>"$way.figures"; done
    done
}

untraced() { "$@"; }
with_glreel() { "$glreel" record -o t.reel -- "$@"; }
with_apitrace() { apitrace trace --api "${api:-gl}" -o t.trace "$@"; }
frames() { "$glreel" info "$1" --json | jq .frames; }
# Prints the seconds and the peak kB of a command.
cost() { /usr/bin/time -o cost -f '%e %M' "$@" >/dev/null 2>>log && cat cost; }

timedemo() { openarena "$1" 2>&1 | awk '/frames.*seconds.*fps/ { print $5 }'; }
recording() {
    in_turns timedemo untraced with_glreel with_apitrace
    row "OpenArena while recording, of the untraced rate" \
        "$(ratio with_glreel untraced) (apitrace $(ratio with_apitrace untraced); untraced $(median untraced) fps)"
    GALLIUM_NOOP=1 in_turns timedemo untraced with_glreel with_apitrace
    row "the same with GALLIUM_NOOP=1, of apitrace's rate" \
        "$(ratio with_glreel with_apitrace) ($(median with_glreel), $(median with_apitrace) and untraced $(median untraced) fps)"
}

engine_fps() { "$engine" "$1" 2>>log | sed -n 's/^fps //p'; }
persistent_ms() { "$1" ./persistent 2>>log; }
engines() {
    for engine in love godot; do
        in_turns engine_fps untraced with_glreel with_apitrace
        row "$engine while recording, of the untraced rate" \
            "$(ratio with_glreel untraced) (apitrace $(ratio with_apitrace untraced); untraced $(calc "$(median untraced)") fps)"
    done
    cc -O2 -o persistent "$here/persistent.c" -lGL -lX11
    in_turns persistent_ms untraced with_glreel with_apitrace
    row "ms added to a frame that writes to a persistent mapping" \
        "$(added with_glreel) (apitrace $(added with_apitrace); untraced $(calc "$(median untraced)") ms)"
}

vertices() { GALLIUM_NOOP=1 "$1" ./small_calls 2>>log; }
calls() {
    cc -O2 -o small_calls "$here/small_calls.c" -lGL -lX11
    in_turns vertices untraced with_glreel with_apitrace
    local ours theirs
    ours=$(added with_glreel) theirs=$(added with_apitrace)
    row "time added to glVertex3f, of apitrace's" "$(calc "$ours / $theirs") ($ours and $theirs ns)"
}

# Both files have the same number of frames, so that loading weighs the same in them.
sizes() {
    local program api count share logs=0 programs=(openarena neverball supertuxkart glmark2 glmark2_es2 gears es2gears)
    for program in "${programs[@]}"; do
        [[ $program = *es2* ]] && api=egl || api=gl
        "$program" with_apitrace >>log 2>&1
        count=$(apitrace info t.trace 2>>log | jq .FramesCount)
        "$program" "$glreel" record --frames "$count" -o t.reel -- >>log 2>&1
        share=$(calc "$(stat -c %s t.reel) / $(frames t.reel) / ($(stat -c %s t.trace) / $count)")
        logs="$logs + log($share)"
        row "bytes a frame, of apitrace's: $program" "$share ($(stat -c %s t.reel) bytes, $(frames t.reel) of $count frames)"
    done
    row "their geometric mean" "$(calc "exp(($logs) / ${#programs[@]})")"
}

replayed() {
    if [ "$1" = glreel ]; then cost "$glreel" replay t.reel; else cost glretrace -b t.trace; fi | cut -d ' ' -f 1
}
replays() {
    "$glreel" import t.trace -o t.reel >>log 2>&1
    in_turns replayed glreel glretrace
    row "whole replay of $1, of glretrace -b's rate" \
        "$(ratio glretrace glreel) ($(frames t.reel) frames in $(median glreel) and $(median glretrace) s)"
}
replay() {
    local -x GALLIUM_NOOP=1
    neverball with_apitrace >>log 2>&1
    replays "Neverball's title"
    level=map-easy/easy.sol neverball with_apitrace >>log 2>&1
    apitrace trim --frames=0-199 -o short.trace t.trace >>log 2>&1
    mv short.trace t.trace
    replays "a short trace of it"
}

frame_ms() {
    if [ "$1" = alone ]; then
        "$glreel" scene "$scene" 40 --time | jq '.[10:] | add / length'
    else
        "$glreel" replay t.reel --headless --frames 10-39 --json | jq .frame_ms.mean
    fi
}
loop() {
    for scene in town swarm study; do
        with_glreel "$glreel" scene $scene 40 2>>log
        in_turns frame_ms alone replayed
        row "the timed loop, of the time of $scene by itself" "$(ratio replayed alone) ($(calc "$(median alone)") ms alone)"
    done
}

# One minute and ten minutes of a match. No two minutes are alike, so each time is also given for the same number of calls.
long() {
    local length step steps=("replay --headless" "dump" "optimize -t dedup,coalesce,merge -o out.reel") words calls=()
    for length in 3750 37500; do
        # The game answers --quit with status 1.
        openarena_match /usr/bin/time -qo "record-$length" -f '%e %M' "$glreel" record --frames $length --quit \
            -o $length.reel -- >>log 2>&1 || [ "$(frames $length.reel)" = $length ]
        calls+=("$("$glreel" info $length.reel --json | jq .calls)")
        for step in "${steps[@]}"; do
            read -ra words <<<"$step"
            cost "$glreel" "${words[@]}" $length.reel >"${words[0]}-$length"
        done
    done
    for step in record "${steps[@]%% *}"; do
        row "$step, ten minutes against one" "$(paste "$step-37500" "$step-3750" |
            awk -v more="$(calc "${calls[1]} / ${calls[0]}")" '{ printf "%.3g, or %.3g for ten times the calls " \
                "(%s and %s s; at most %d and %d MB)", $1 / $3, 10 * $1 / $3 / more, $1, $3, $2 / 1000, $4 / 1000 }')"
    done
    row "info on $(stat -c %s 37500.reel | numfmt --to=si)B" "$(cost "$glreel" info 37500.reel | cut -d ' ' -f 1) s"
    rm 3750.reel 37500.reel out.reel
}

last() { "$here/last.sh" "$glreel"; }

[ $# -gt 0 ] || set -- recording engines calls sizes replay loop long last
for part; do "$part"; done
