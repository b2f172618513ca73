#!/bin/bash
# Checks that each scene's top advice is waste that was planted in it, and that a twin which follows it does not get it.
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
    [thrash]="sort-state=sort-state"
    [hud]="async-upload=async-upload"
)

# Prints the changes in their order, each as its name and its speedup.
advise() {
    local name=$folder/$1${2:+-$2}
    "$glreel" record --checksums -o "$name.reel" -- "$glreel" scene "$1" 48 ${2:+--twin "$2"} 2>"$name.log"
    "$glreel" advise "$name.reel" --budget "${BUDGET:-120}" --json -o "$name" 2>>"$name.log" |
        jq -r '[.changes[] | "\(.name | sub(":.*"; "")) \(.whole.median * 100 | round / 100)"] | join(", ")'
}

mkdir -p "$folder"
[ $# -gt 0 ] || set -- town study swarm overdraw thrash hud
status=0
for scene; do
    # An upload in the background needs a core that llvmpipe has not taken.
    if [ "$scene" = hud ]; then export LP_NUM_THREADS=0; else unset LP_NUM_THREADS; fi
    advice=$(advise "$scene" "")
    top=${advice%% *}
    echo "$scene: $advice"
    if ! entry=$(grep -oE "(^| )$top=[^ ]*" <<<"${planted[$scene]}"); then
        echo "  FAILED: that was not planted" && status=1
    elif twin=${entry#*=} && [ -n "$twin" ]; then
        advice=$(advise "$scene" "$twin")
        echo "  its twin $twin: ${advice:-nothing}"
        [[ ", $advice" != *", $top "* ]] || { echo "  FAILED: $top is still advised" && status=1; }
    fi
done
exit $status
