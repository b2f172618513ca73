use crate::sandbox::Sandbox;

/// Trims frames 8 to 10, and returns the size of the result.
fn trimmed_bytes(sandbox: &Sandbox) -> u64 {
    assert_eq!(sandbox.glreel("trim t.reel --frames 8-10 -o short.reel").ok().err, "", "it had to keep everything");
    let replay = sandbox.glreel("replay short.reel --headless --check --json").json();
    assert_eq!((replay["frames"].as_u64(), replay["check"]["pictures"].as_u64()), (Some(3), Some(3)));
    sandbox.path("short.reel").metadata().unwrap().len()
}

#[test]
fn state_objects_and_pixels_from_earlier_frames_are_kept() {
    for scene in ["plain", "churn", "trail", "stream", "pixels"] {
        assert!(trimmed_bytes(&Sandbox::with_scene(scene)) < 20_000, "{scene}");
    }
}

#[test]
fn a_texture_that_was_drawn_into_is_kept_and_an_unused_one_is_not() {
    let sandbox = Sandbox::with_scene("target");
    assert!(sandbox.path("t.reel").metadata().unwrap().len() > 1_000_000);
    assert!(trimmed_bytes(&sandbox) < 40_000);
}

#[test]
fn display_lists_and_lights_of_a_real_program_are_kept_and_its_earlier_drawing_is_not() {
    let sandbox = Sandbox::with_x();
    sandbox.glreel("record --checksums --frames 12 --quit -o t.reel -- glxgears").ok();
    trimmed_bytes(&sandbox);
    assert_eq!(sandbox.glreel("info short.reel --json").json()["draws"], 9);
}

#[test]
fn being_killed_while_writing_leaves_no_file_behind() {
    let sandbox = Sandbox::with_scene("target");
    // The limit is below the size of frame 0's texture, and going over it is a fatal signal.
    let trim =
        sandbox.script("mkdir out; ulimit -c 0; ulimit -f 1000; exec \"$GLREEL\" trim t.reel --frames 0-1 -o out/t");
    assert_eq!((trim.code, sandbox.path("out").read_dir().unwrap().count()), (Some(1), 0), "{}", trim.err);
}
