# shellcheck shell=bash
# The Debian programs that the benchmarks run. Each function takes a command to put in front of its program, which
# then ends by itself. They need a display, and a HOME that can be written to.

ioquake() {
    local wrapper=("${@:2}") options
    read -ra options <<<"$1"
    "${wrapper[@]}" /usr/games/openarena +set fs_homepath "$HOME/arena" +set cl_renderer opengl1 +set r_mode 3 \
        +set r_fullscreen 0 +set s_initsound 0 +set net_enabled 0 +set com_introplayed 1 "${options[@]}"
}

# The first 473 frames of the game's own demo, as fast as they go.
openarena() {
    local demos=$HOME/arena/baseoa/demos
    mkdir -p "$demos"
    unzip -qjo /usr/lib/openarena/baseoa/pak6-patch088.pk3 demos/demo088-test1.dm_71 -d "$demos"
    truncate -s 150000 "$demos/demo088-test1.dm_71"
    mv "$demos"/{demo088-test1,start}.dm_71
    ioquake "+set timedemo 1 +set nextdemo quit +demo start" "$@"
}

# Eight bots play, as fast as they can, and each frame is 16 ms of their match. The wrapper has to end it. All join at once, so
# that the first minute is like the others. The window is tiny, so that glreel's own time has little to hide behind.
openarena_match() {
    mkdir -p "$HOME/arena/baseoa"
    printf 'addbot %s 3\n' Gargoyle Grism Kyonshi Major Merman Sergei Penguin Sarge >"$HOME/arena/baseoa/bots.cfg"
    ioquake "+set com_maxfps 0 +set com_maxfpsUnfocused 0 +set fraglimit 0 +set timelimit 0 +set fixedtime 16 +set r_mode -1 \
+set r_customwidth 160 +set r_customheight 120 +set sv_maxclients 9 +devmap oa_dm4 +exec bots +wait 60 +team spectator +wait 60 \
+cmd follownext" "$@"
}

# The title screen, where the camera flies over a level and then shows replays. With `level` set, the start of that level.
neverball() {
    mkdir -p "$HOME/.neverball"
    printf '%s\n' "fullscreen 0" "width 800" "height 600" "vsync 0" "player bench" >"$HOME/.neverball/neverballrc"
    "$@" timeout 8 /usr/games/neverball ${level:+--level "/usr/share/games/neverball/$level"} || true
}

# The projects beside this file, which print their frame rate.
love() { "$@" /usr/bin/love "$(dirname "${BASH_SOURCE[0]}")/love"; }
godot() {
    cp -rT "$(dirname "${BASH_SOURCE[0]}")/godot" "$HOME/godot"
    "$@" /usr/bin/godot3-runner --path "$HOME/godot" --audio-driver Dummy --script pillars.gd
}

supertuxkart() {
    mkdir -p "$HOME/.config/supertuxkart/config-0.10"
    echo '<stkconfig version="8"><enable_internet value="2"/></stkconfig>' >"$HOME/.config/supertuxkart/config-0.10/config.xml"
    "$@" /usr/games/supertuxkart --no-sound --windowed --screensize=640x480 --track=hacienda --numkarts=4 --seed=1 \
        --profile-time=5 --disable-dynamic-lights --shadows=0 --disable-hd-textures --disable-texture-compression
}

scenes=(-b build:use-vbo=false:nframes=200 -b buffer:update-method=map:nframes=100 -b ideas:nframes=200 -b shadow:nframes=100)
glmark2() { "$@" /usr/bin/glmark2 -s 640x480 "${scenes[@]}"; }
glmark2_es2() { "$@" /usr/bin/glmark2-es2 -s 640x480 "${scenes[@]}"; }
gears() { "$@" timeout 4 /usr/bin/glxgears || true; }
es2gears() { "$@" timeout 4 /usr/bin/es2gears_x11 || true; }
