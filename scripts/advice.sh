#!/bin/bash
# Checks that each scene's top advice is waste that was planted in it, and that no twin gets the advice that it follows.
# Usage: advice.sh GLREEL FOLDER [SCENE...]
set -euo pipefail
glreel=$(realpath "$1") folder=$2
shift 2

# For each scene: the planted changes, each with the twin that makes it. The town has no twins.
declare -A planted=(
    [town]="dedup= coalesce= merge= instance= pretransform="
    [study]="coalesce=coalesce split-uniforms=split-uniforms sort-depth=sort-depth instance=instance
             pretransform=pretransform vertex-cache=vertex-cache"
    [swarm]="instance=instance pretransform=pretransform cull=cull"
    [overdraw]="opaque=opaque sort-depth=opaque,sort-depth"
    [thrash]="sort-state=sort-state instance=instance"
    [monitors]="dead-work=dead-work reuse=reuse unstall=unstall"
    [sprites]="atlas=atlas"
    [walls]="prepass=prepass"
    [smoke]="tighten=tighten"
    [uber]="specialize=specialize"
    [hud]="async-upload=async-upload"
)

fail() {
    echo "  FAILED: $1"
    status=1
}

# Records a scene or its twin, and has it advised. Sets json to the advice's file, and changes to the names of the advised
# changes in their order, without their options.
advise() {
    local name=$folder/$1${2:+-$2} gains
    json=$name.json
    if ! "$glreel" record --checksums -o "$name.reel" -- "$glreel" scene "$1" 48 ${2:+--twin "$2"} 2>"$name.log" ||
        ! "$glreel" advise "$name.reel" --budget "${BUDGET:-120}" --json -o "$name" >"$json" 2>>"$name.log" ||
        ! gains=$(jq -nr '[input | .changes[] | "\(.name) \(.whole.median * 100 | round / 100)"] | join(", ")' "$json"); then
        fail "no advice on $1${2:+ --twin $2}: $(tail -n 1 "$name.log")"
        return 1
    fi
    echo "$1${2:+ --twin $2}: ${gains:-nothing}"
    read -ra changes < <(jq -r '[.changes[].name | sub(":.*"; "")] | join(" ")' "$json")
}

# Advice that is absent proves nothing unless it was tried, and then had nothing to change or gained nothing.
check_twin() {
    local scene=$1 change=$2 twin=$3 reason
    advise "$scene" "$twin" || return 0
    reason=$(jq -r --arg change "$change" '.no_help[] | select(.name | sub(":.*"; "") == $change) |
        if .tried then .reason else "not tried" end' "$json")
    if [[ " ${changes[*]} " == *" $change "* ]]; then
        fail "$change is still advised"
    elif [[ -z $reason || $reason =~ not\ tried|failed|could\ not\ be\ shown ]]; then
        fail "$change was not measured on the twin${reason:+: $reason}"
    fi
}

[ $# -gt 0 ] || set -- "${!planted[@]}"
mkdir -p "$folder"
status=0
for scene; do
    [ -v "planted[$scene]" ] || { fail "nothing is planted in a scene called $scene" && continue; }
    declare -A twins=()
    for entry in ${planted[$scene]}; do twins[${entry%%=*}]=${entry#*=}; done
    # An upload in the background needs a core that llvmpipe has not taken.
    if [ "$scene" = hud ]; then export LP_NUM_THREADS=0; else unset LP_NUM_THREADS; fi
    advise "$scene" "" || continue
    if [ ${#changes[@]} -eq 0 ]; then
        fail "nothing is advised"
    elif [ ! -v "twins[${changes[0]}]" ]; then
        fail "${changes[0]} was not planted"
    fi
    for change in "${changes[@]}"; do
        if [ -n "${twins[$change]:-}" ]; then check_twin "$scene" "$change" "${twins[$change]}"; fi
    done
done
exit $status
