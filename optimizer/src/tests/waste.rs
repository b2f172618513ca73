//! `dead-work`, `reuse` and `unstall`. They look beyond their frames, so each test is a whole trace.

use super::{SCENE, script};
use crate::{Optimizer, Report, Suspects};
use glapi::{Effect, f};
use reel::{Call, FrameRange, Header, Reel, Writer};
use std::ops::RangeInclusive;

/// Framebuffers 1 and 2 draw to the 8×8 textures 1 and 2, which have mipmaps, and share a depth buffer. Framebuffer 3
/// draws to both.
const TARGETS: &str = "
    glBindRenderbuffer(GL_RENDERBUFFER, 1); glRenderbufferStorage(GL_RENDERBUFFER, GL_DEPTH_COMPONENT24, 8, 8)
    glTexImage2D(GL_TEXTURE_2D, 0, 6408, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0); glGenerateMipmap(GL_TEXTURE_2D)
    glBindTexture(GL_TEXTURE_2D, 1)
    glTexImage2D(GL_TEXTURE_2D, 0, 6408, 8, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0); glGenerateMipmap(GL_TEXTURE_2D)
    TO 1; glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 1, 0)
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, 1)
    TO 2; glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 2, 0)
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, 1)
    TO 3; glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 1, 0)
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT1, GL_TEXTURE_2D, 2, 0); glDrawBuffers(2, {36064 36065})
    TO 0; glDisable(GL_TEXTURE_2D); glDisable(GL_DEPTH_TEST); glDisable(GL_SCISSOR_TEST); glScissor(0, 0, 8, 8)";

/// Spells the short words out. `SHOW n` draws texture n to the window, and `FILL n` uploads bytes from n on.
fn expand(text: &str) -> String {
    let line = |line: &str| match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
        ("TO", name) => format!("glBindFramebuffer(GL_FRAMEBUFFER, {name})"),
        ("SAMPLE", name) => {
            format!("glBindTexture(GL_TEXTURE_2D, {name}); glEnable(GL_TEXTURE_2D); DRAW; glDisable(GL_TEXTURE_2D)")
        }
        ("SHOW", name) => expand(&format!("TO 0; SAMPLE {name}")),
        ("FILL", first) => {
            format!("glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, <256+{first}>)")
        }
        ("CLEAR", _) => "glClear(GL_COLOR_BUFFER_BIT)".to_owned(),
        ("CLEAR_ALL", _) => "glClear(16640)".to_owned(),
        _ => line.to_owned(),
    };
    Vec::from_iter(text.split([';', '\n']).map(line)).join("; ")
}

/// A call that does work, in a word.
fn word(call: Call) -> Option<String> {
    Some(match call.func {
        f::glClear => format!(
            "clear{}",
            String::from_iter([(16384, "C"), (256, "D")].map(|(bit, it)| if call.u32(0) & bit != 0 { it } else { "" }))
        ),
        f::glDrawBuffers => {
            format!("buffers{:?}", Vec::from_iter(call.elements(1).map(|buffer| u8::from(buffer != 0))))
        }
        func if func.work.draws.is_some() => "draw".to_owned(),
        func if func.is_event() && func != f::reelBufferWrite && func != f::reelMapped => return None,
        func if func.work.touches_contents()
            || func.work.waits
            || func.effect == Effect::Map
            || func == f::reelMapped =>
        {
            func.name.to_owned()
        }
        _ => return None,
    })
}

/// The work that is left of each frame of the range. The frames count from 1.
fn play(list: &str, frames: &[&str], range: RangeInclusive<u64>, suspects: Suspects) -> (Vec<String>, Report) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::new(file.as_file(), &Header::default()).unwrap();
    for text in [&*format!("{SCENE}; {TARGETS}")].iter().chain(frames) {
        writer.calls(&script::calls(&expand(&format!("{text}; reelSwap(1, 0)")))).unwrap();
    }
    writer.finish(None).unwrap();
    let (reel, range) = (Reel::open(file.path()).unwrap(), FrameRange { first: *range.start(), last: *range.end() });
    let mut optimizer =
        Optimizer::new(&reel, range, &list.parse().unwrap(), Default::default(), Default::default(), suspects).unwrap();
    let frames = optimizer.by_ref().map(|calls| Vec::from_iter(calls.unwrap().iter().filter_map(word)).join(" "));
    (frames.collect(), optimizer.into_report())
}

/// Of the first frame.
fn dead_work(frames: &[&str]) -> String {
    play("dead-work", frames, 1..=1, Suspects::default()).0.remove(0)
}

/// Of the second of two frames.
fn reuse(first: &str, second: &str) -> String {
    play("reuse", &[first, second, second], 2..=2, Suspects::default()).0.remove(0)
}

fn unstall(frame: &str) -> String {
    play("unstall", &["", frame], 2..=2, Suspects::default()).0.remove(0)
}

#[test]
fn a_pass_goes_with_those_that_only_feed_it_unless_some_later_frame_shows_it() {
    let chain = "TO 1; CLEAR; DRAW; TO 2; SAMPLE 1";
    assert_eq!(dead_work(&[chain, chain]), "");
    assert_eq!(dead_work(&[chain, "", "", "", "", "SHOW 2"]), "clearC draw draw");
    assert_eq!(dead_work(&[chain, "SHOW 1"]), "clearC draw");
    assert_eq!(dead_work(&[chain, "TO 2; CLEAR; SHOW 2"]), "");
    assert_eq!(dead_work(&[chain, "TO 2; glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, 0)"]), "clearC draw draw");
}

#[test]
fn a_pass_that_is_seen_only_after_the_window_stays() {
    let mut frames = vec!["TO 0; DRAW"; 300];
    (frames[0], frames[1], frames[299]) = ("TO 1; DRAW", "TO 2; DRAW", "SHOW 1");
    assert_eq!(play("dead-work", &frames, 1..=300, Suspects::default()).0[..2], ["draw", ""]);
}

#[test]
fn the_last_frame_of_a_loop_still_draws_what_the_first_shows() {
    let frame = "SHOW 1; TO 1; CLEAR; DRAW";
    assert_eq!(play("dead-work", &[frame, frame], 1..=2, Suspects::default()).0, ["draw clearC draw"; 2]);
}

#[test]
fn only_a_clear_of_every_pixel_and_channel_hides_what_was_drawn() {
    let over = |clears: &str| dead_work(&[&format!("TO 1; DRAW; {clears}; glDisable(GL_SCISSOR_TEST); SHOW 1")]);
    let half = "glEnable(GL_SCISSOR_TEST); glScissor(0, 0, 4, 8); CLEAR";
    assert_eq!(over("CLEAR"), "clearC draw");
    assert_eq!(over(half), "draw clearC draw");
    assert_eq!(over(&format!("{half}; glScissor(4, 0, 4, 8); CLEAR")), "clearC clearC draw");
    assert_eq!(over("glColorMask(1, 1, 0, 1); CLEAR"), "draw clearC draw");
    assert_eq!(over("glBeginConditionalRender(1, GL_QUERY_WAIT); CLEAR; glEndConditionalRender()"), "draw clearC draw");
}

#[test]
fn depth_is_seen_by_the_draws_that_test_it_and_by_nothing_else() {
    assert_eq!(dead_work(&["CLEAR_ALL; CLEAR_ALL; DRAW"]), "clearC draw");
    assert_eq!(dead_work(&["CLEAR_ALL; glEnable(GL_DEPTH_TEST); DRAW"]), "clearCD draw");
    let shared = "glEnable(GL_DEPTH_TEST); TO 1; CLEAR_ALL; DRAW; TO 2; DRAW; SHOW 2";
    assert_eq!(dead_work(&[shared]), "clearD buffers[0] draw buffers[1] draw draw");
}

#[test]
fn an_attachment_that_nothing_samples_is_switched_off() {
    let expected = "buffers[1, 0] clearC buffers[1, 1] buffers[1, 0] draw draw buffers[1, 1] draw";
    assert_eq!(dead_work(&["TO 3; CLEAR; DRAW; DRAW; SHOW 1"]), expected);
    assert_eq!(dead_work(&["TO 3; glEnable(GL_ALPHA_TEST); DRAW; SHOW 2"]), "draw draw");
}

#[test]
fn mipmaps_are_seen_only_through_a_filter_that_uses_them() {
    let filtered = |filter: u32| {
        let frame = format!(
            "FILL 1; glGenerateMipmap(GL_TEXTURE_2D); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, {filter}); SHOW 1"
        );
        dead_work(&[&frame])
    };
    assert_eq!(filtered(glapi::gl::LINEAR), "glTexSubImage2D draw");
    assert_eq!(filtered(glapi::gl::LINEAR_MIPMAP_LINEAR), "glTexSubImage2D glGenerateMipmap draw");
}

#[test]
fn work_that_nothing_sees_stays_if_it_is_counted_or_gives_storage() {
    assert_eq!(dead_work(&["TO 1; glBeginQuery(GL_SAMPLES_PASSED, 1); DRAW; glEndQuery(GL_SAMPLES_PASSED)"]), "draw");
    let image = |side: u32| {
        dead_work(&[&format!("glTexImage2D(GL_TEXTURE_2D, 0, 6408, {side}, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, <256>)")])
    };
    assert_eq!([image(8), image(4)], ["", "glTexImage2D"]);
    let refill =
        "glBufferData(GL_ARRAY_BUFFER, 96, 0, GL_STATIC_DRAW); glBufferSubData(GL_ARRAY_BUFFER, 0, 96, <96>); DRAW";
    assert_eq!(dead_work(&[refill]), "glBufferData glBufferSubData draw");
}

#[test]
fn a_later_frame_keeps_its_vertices_even_if_nothing_sees_its_draws() {
    assert_eq!(dead_work(&["glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)", "TO 1; DRAW"]), "glBufferSubData");
}

#[test]
fn a_vertex_shader_alone_samples_what_fixed_function_does() {
    let program = r#"glCreateShader(GL_VERTEX_SHADER, 1); glShaderSource(1, 1, "void main() { gl_Position = gl_Vertex$ }", 0)
        glCompileShader(1); glCreateProgram(2); glAttachShader(2, 1); glLinkProgram(2); glUseProgram(2)"#;
    assert_eq!(dead_work(&[&format!("{program}; FILL 1; SHOW 1")]), "glTexSubImage2D draw");
}

#[test]
fn a_pass_is_kept_until_one_of_its_inputs_changes() {
    let frame = |change: &str| format!("glColor3f(1, 1, 1); {change}; TO 1; CLEAR; SAMPLE 2; SHOW 1");
    assert_eq!(reuse(&frame(""), &frame("")), "draw");
    for change in [
        "glColor3f(1, 0, 1)",
        "glClearColor(1, 0, 0, 0)",
        "glTranslatef(1, 0, 0)",
        "glBindTexture(GL_TEXTURE_2D, 2); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 33071)",
        "glBindTexture(GL_TEXTURE_2D, 2); FILL 1",
        "glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8+9>)",
        "glPolygonStipple(<128>)",
    ] {
        assert!(reuse(&frame(""), &frame(change)).ends_with("clearC draw draw"), "{change}");
    }
    for unrelated in ["glFogf(GL_FOG_DENSITY, 2)", "glNormal3f(1, 0, 0)"] {
        assert!(!reuse(&frame(""), &frame(unrelated)).contains("clear"), "{unrelated}");
    }
    let [first, second] = [1, 2].map(|first| frame(&format!("glBufferSubData(GL_ARRAY_BUFFER, 80, 8, <8+{first}>)")));
    assert!(!reuse(&first, &second).contains("clear"));
}

#[test]
fn a_pass_that_builds_on_its_last_result_and_the_window_are_drawn_again() {
    for frame in ["TO 1; DRAW; SHOW 1", "TO 0; CLEAR; DRAW"] {
        assert_eq!(
            reuse(frame, frame).matches("draw").count(),
            frame.matches("DRAW").count() + frame.matches("SHOW").count()
        );
    }
}

#[test]
fn a_still_pass_may_share_its_depth_buffer_or_its_atlas_with_one_that_moves() {
    let both = |red: u32| {
        let pass = |name: u32, red: u32| format!("TO {name}; CLEAR_ALL; glColor3f({red}, 0, 0); DRAW");
        format!("glEnable(GL_DEPTH_TEST); {}; {}; glDisable(GL_DEPTH_TEST); SHOW 1; SHOW 2", pass(2, red), pass(1, 0))
    };
    assert_eq!(reuse(&both(1), &both(2)), "clearCD draw draw draw");
    let tiles = |red: u32| {
        let tile = |left: u32, red: u32| format!("glScissor({left}, 0, 4, 8); CLEAR; glColor3f({red}, 0, 0); DRAW");
        format!("TO 1; glEnable(GL_SCISSOR_TEST); {}; {}; glDisable(GL_SCISSOR_TEST); SHOW 1", tile(0, 0), tile(4, red))
    };
    assert_eq!(reuse(&tiles(1), &tiles(2)), "clearC draw draw");
}

#[test]
fn a_still_picture_that_is_drawn_in_the_window_and_copied_is_kept() {
    let frame = "TO 0; CLEAR; DRAW; glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 8, 8); CLEAR; SHOW 1";
    assert_eq!(play("reuse", &[frame; 3], 3..=3, Suspects::default()).0, ["clearC draw"]);
}

#[test]
fn state_that_a_pop_sets_back_to_its_initial_value_is_known() {
    let frame = "TO 1; CLEAR; DRAW; glPushAttrib(GL_ENABLE_BIT); glEnable(GL_BLEND); SHOW 1; glPopAttrib()";
    assert_eq!(reuse(frame, frame), "draw");
    let unsure = "TO 1; CLEAR; DRAW; glPushAttrib(GL_LINE_BIT); glLineWidth(2); SHOW 1; glPopAttrib()";
    assert_eq!(reuse(unsure, unsure), "clearC draw draw");
}

#[test]
fn bytes_that_are_there_are_not_uploaded_again() {
    let mipmapped = |first: u32| format!("FILL {first}; glGenerateMipmap(GL_TEXTURE_2D); SHOW 1");
    assert_eq!(reuse(&mipmapped(1), &mipmapped(1)), "draw");
    assert_eq!(reuse(&mipmapped(1), &mipmapped(2)), "glTexSubImage2D glGenerateMipmap draw");
    let in_turn = "FILL 1; SHOW 1; FILL 1; SHOW 1; FILL 2; SHOW 1";
    assert_eq!(reuse(in_turn, in_turn), "glTexSubImage2D draw draw glTexSubImage2D draw");
    let orphaning = |first: u32| {
        format!(
            "glBufferData(GL_ARRAY_BUFFER, 96, 0, GL_STATIC_DRAW); glBufferSubData(GL_ARRAY_BUFFER, 0, 96, <96+{first}>); DRAW"
        )
    };
    assert_eq!(reuse(&orphaning(1), &orphaning(1)), "draw");
    assert_eq!(reuse(&orphaning(1), &orphaning(2)), "glBufferData glBufferSubData draw");
}

#[test]
fn the_first_frame_of_a_loop_draws_what_the_last_leaves_otherwise() {
    let frame = |red: u32| format!("TO 1; glClearColor({red}, 0, 0, 0); CLEAR; SHOW 1");
    let frames = play("reuse", &[&frame(0), &frame(0), &frame(0), &frame(1)], 2..=4, Suspects::default()).0;
    assert_eq!(frames, ["clearC draw", "draw", "clearC draw"]);
}

#[test]
fn a_result_is_not_counted_on_where_it_was_dropped_or_its_frame_fell_back() {
    let (hidden, shown) = ("TO 1; CLEAR; DRAW", "TO 1; CLEAR; DRAW; SHOW 1");
    let frames = play("dead-work,reuse", &[hidden, shown, shown], 1..=3, Suspects::default()).0;
    assert_eq!(frames, ["", "clearC draw draw", "draw"]);
    let suspects = Suspects {
        frames: [2].into(),
        funcs: [f::glClear, f::glDrawArrays].into(),
        parts: (0..Suspects::PARTS).collect(),
        ..Suspects::default()
    };
    assert_eq!(play("reuse", &[shown; 4], 1..=4, suspects).0[1..], ["clearC draw draw", "clearC draw draw", "draw"]);
}

#[test]
fn a_wait_goes_unless_a_mapping_or_another_context_may_count_on_it() {
    let fence = "glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0, 7); glClientWaitSync(7, 0, 9, GL_CONDITION_SATISFIED)";
    assert_eq!(unstall(&format!("DRAW; glFinish(); {fence}; DRAW")), "draw draw");
    assert_eq!(unstall("glClientWaitSync(6, 0, 9, GL_CONDITION_SATISFIED)"), "glClientWaitSync");
    assert_eq!(unstall("reelContext(2, 1, 0, 1, 0, 0, 0); glFinish()"), "glFinish");
    assert_eq!(unstall("glMapBufferRange(GL_ARRAY_BUFFER, 0, 8, 34, 0); glFinish()"), "glMapBufferRange glFinish");
}

#[test]
fn only_the_result_of_a_query_that_has_just_ended_is_waited_for() {
    let query = "glBeginQuery(GL_SAMPLES_PASSED, 1); DRAW; glEndQuery(GL_SAMPLES_PASSED)";
    let result = |name: u32| unstall(&format!("{query}; glGetQueryObjectuiv({name}, GL_QUERY_RESULT, 0)"));
    assert_eq!([result(1), result(2)], ["draw", "draw glGetQueryObjectuiv"]);
}

#[test]
fn a_buffer_in_use_is_refilled_in_fresh_storage_with_the_bytes_that_were_not_written() {
    let write = "glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)";
    assert_eq!(unstall(&format!("{write}; DRAW")), "glBufferSubData draw");
    assert_eq!(unstall(&format!("DRAW; {write}")), "draw glBufferData glBufferSubData glBufferSubData");
    let mapped = "glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY, 0); reelMapped(1, 0, 96); reelBufferWrite(1, 0, <96+1>)";
    assert_eq!(
        unstall(&format!("DRAW; {mapped}; glUnmapBuffer(GL_ARRAY_BUFFER, 1)")),
        "draw glBufferData glBufferSubData"
    );
    let apart = unstall(&format!("DRAW; {mapped}; CLEAR; glUnmapBuffer(GL_ARRAY_BUFFER, 1)"));
    assert_eq!(apart, "draw glMapBuffer reelMapped reelBufferWrite clearC glUnmapBuffer");
}

#[test]
fn pixels_that_every_frame_reads_are_fetched_in_the_next() {
    let read = "glReadPixels(0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, 0)";
    assert_eq!(unstall(read), "glReadPixels");
    let (frames, report) = play("unstall", &[read; 2], 1..=2, Suspects::default());
    assert_eq!(frames, ["glBufferData glBufferData glReadPixels", "glReadPixels glMapBufferRange glUnmapBuffer"]);
    let waits = report.outcomes.iter().flat_map(|(_, outcome)| &outcome.waits);
    assert_eq!(
        Vec::from_iter(waits.map(|wait| (wait.frame, wait.call, wait.func))),
        [1, 2].map(|frame| (frame, 0, f::glReadPixels))
    );
}
