#!/bin/bash
# Installs the system packages that a task needs and that are missing. Without apt, it names them.
# Usage: packages.sh demo|test|check|bench|advice|piglit
set -euo pipefail

demo=(gcc g++ libc6-dev libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libgles2 libopengl0)
test=("${demo[@]}" libgl-dev libegl-dev libgles-dev libx11-dev libglx-mesa0 xvfb xauth mesa-utils apitrace
    libxkbcommon-x11-0 libxcursor1 libxi6 libgles1 libglx-dev libopengl-dev libsdl2-dev libglfw3-dev libglew-dev
    libepoxy-dev libwayland-dev weston bubblewrap jq libvulkan1 xdotool chromium-headless-shell)

case ${1:-} in
demo) packages=("${demo[@]}") ;;
test) packages=("${test[@]}") ;;
check) packages=("${test[@]}" shellcheck) ;;
bench) packages=("${test[@]}" time unzip openarena neverball supertuxkart glmark2-x11 glmark2-es2-x11 mesa-utils-bin love godot3-runner) ;;
advice) packages=("${demo[@]}" jq) ;;
piglit) packages=("${demo[@]}" libglx-mesa0 libgles1 xvfb xauth piglit) ;;
*) sed -n '2,3s/^# //p' "$0" >&2 && exit 2 ;;
esac

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. You need what Debian calls: ${packages[*]}"
    exit
fi

missing=()
for package in "${packages[@]}"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing: ${missing[*]}"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
