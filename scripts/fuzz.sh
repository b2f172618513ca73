#!/bin/bash
# Fuzzes each parser for SECONDS, starting from the project's own samples. It needs cargo-fuzz.
# Usage: fuzz.sh GLREEL SECONDS [trace|list|plan|gaze|shader]...
set -euo pipefail
glreel=$(realpath "$1") seconds=$2
shift 2
cd "$(dirname "$0")/.."

# Records each case of these test programs into the folder $1.
record_cases() {
    local folder=$1 program name
    shift
    for program; do
        cc -o "$folder/program" "tests/programs/$program.c" -lEGL -lGL -lm
        sed -n 's/^CASE(\(.*\)) {/\1/p' "tests/programs/$program.c" | while read -r name; do
            env -C "$folder" "$glreel" record -o "$name.reel" -- ./program "$name"
        done
    done
    rm "$folder/program"
}

seed() {
    case $1 in
    trace) cp traces/samples/*.reel "$2" && record_cases "$2" arrays loops mappings names pixels ;;
    list) "$glreel" transforms | awk '/^[a-z]/ { name = $1 } $1 ~ /^:/ { print name $1 }' | split -l 1 - "$2/list-" ;;
    plan) cp traces/plans/*.toml traces/samples/*.toml "$2" ;;
    gaze) printf 'time (ms);x;y\n0;0,5;0,5\n16;;\n' >"$2/times" && printf 'frame,x,y\n1,400,300\n' >"$2/frames" ;;
    shader)
        for scene in study swarm; do
            "$glreel" record -o "$2/scene.reel" -- "$glreel" scene $scene 1
            "$glreel" dump "$2/scene.reel" --grep glShaderSource | sed 's/^[^"]*"//; s/"[^"]*$//' | split -l 1 - "$2/$scene-"
            sed -i 's/\\n/\n/g' "$2/$scene"-*
            rm "$2/scene.reel"
        done
        ;;
    esac
}

[ $# -gt 0 ] || set -- trace list plan gaze shader
for target; do
    corpus=fuzz/corpus/$target
    mkdir -p "$corpus"
    seed "$target" "$corpus"
    # The parsers have no unsafe code, so they need no sanitizer, and so no nightly compiler.
    cargo fuzz run --sanitizer none "$target" "$corpus" -- -max_total_time="$seconds" -timeout=10 -max_len=30000
done
