//! Render passes, what joins them, and the verifier.

use super::optimised;
use crate::ir::frame::Step;
use crate::ir::verify::verify;
use crate::print;

/// Framebuffer 1 draws to texture 1, and framebuffer 2 to level 1 of texture 2 and to renderbuffer 1.
const TARGETS: &str = "
    glTexImage2D(GL_TEXTURE_2D, 0, 6408, 64, 32, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0); glEnable(GL_TEXTURE_2D)
    glBindFramebuffer(GL_FRAMEBUFFER, 1); glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 1, 0)
    glBindFramebuffer(GL_FRAMEBUFFER, 2); glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 2, 1)
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, 1)";

/// The lines of the last frame's graph, without those about the vertex buffer that all draws read.
fn graph(before: &str, frames: &[&str]) -> Vec<String> {
    let lines = print::graph::lines(optimised("dedup", before, frames).last().unwrap());
    lines
        .into_iter()
        .map(|line| line.text)
        .filter(|text| text != "reads buffer 1 uploaded in an earlier frame")
        .collect()
}

#[test]
fn passes_are_joined_by_what_they_read_in_this_frame_and_the_last() {
    let frame = "glBindFramebuffer(GL_FRAMEBUFFER, 1); glBindTexture(GL_TEXTURE_2D, 2); glClear(GL_COLOR_BUFFER_BIT); DRAW; DRAW
        glBindFramebuffer(GL_FRAMEBUFFER, 2); glBindTexture(GL_TEXTURE_2D, 1); DRAW
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0); glBlitFramebuffer(0, 0, 8, 8, 0, 0, 8, 8, GL_COLOR_BUFFER_BIT, GL_NEAREST)";
    let expected = [
        "pass 1: 2 draws and 1 clear to colour0 texture 1",
        "reads texture 2 from glDrawArrays at 1:7",
        "pass 2: 1 draw and 0 clears to colour0 texture 2 level 1 32x16, depth renderbuffer 1",
        "reads texture 1 from pass 1",
        "operation glBlitFramebuffer to the window",
        "reads texture 2 from pass 2",
        "operation reelSwap",
        "reads the window from glBlitFramebuffer at 2:9",
    ];
    assert_eq!(graph(TARGETS, &[frame, frame]), expected);
}

#[test]
fn a_copy_of_the_target_ends_a_pass_and_an_upload_to_something_else_does_not() {
    let passes = |between: &str| {
        graph("", &[&format!("DRAW; {between}; DRAW")]).iter().filter(|line| line.starts_with("pass")).count()
    };
    assert_eq!(passes("glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, <4>)"), 1);
    assert_eq!(passes("glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 1, 1)"), 2);
}

#[test]
fn a_program_reads_only_the_textures_that_its_samplers_point_to() {
    let before = r#"glActiveTexture(GL_TEXTURE3); glBindTexture(GL_TEXTURE_2D, 1); glCreateShader(GL_FRAGMENT_SHADER, 1)
        glShaderSource(1, 1, "uniform sampler2D map$ void main() { gl_FragColor = texture2D(map,vec2(0))$ }", 0)
        glCompileShader(1); glCreateProgram(2); glAttachShader(2, 1); glLinkProgram(2); reelUniform(2, 5, "map"); glUseProgram(2)"#;
    assert_eq!(graph(before, &["DRAW"])[1], "reads texture 2 with no contents in the trace");
    assert_eq!(graph(before, &["glUniform1i(5, 3); DRAW"])[1], "reads texture 1 with no contents in the trace");
}

#[test]
fn an_indirect_draw_reads_what_a_dispatch_wrote() {
    let before = "glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 9); glBindBuffer(GL_DRAW_INDIRECT_BUFFER, 9)";
    let frame = "glUseProgram(4); glDispatchCompute(1, 1, 1); glUseProgram(0); glDrawArraysIndirect(GL_TRIANGLES, 0)";
    let lines = graph(before, &[frame]);
    assert_eq!(lines[0], "operation glDispatchCompute to buffer 9");
    assert_eq!(lines[3], "reads buffer 9 from glDispatchCompute at 1:1");
}

/// What the verifier says once `spoil` has been at the steps of the frame's first run.
fn verdict(frame: &str, spoil: fn(&mut Vec<Step>)) -> String {
    let mut frames = optimised("dedup", TARGETS, &[frame]);
    spoil(&mut frames[0].runs[0].steps);
    verify(&frames[0]).map_or_else(|error| format!("{error:#}"), |()| "sound".to_owned())
}

#[test]
fn the_verifier_finds_a_draw_that_has_crossed_what_it_depends_on() {
    let swapped = |frame| verdict(frame, |steps| steps.swap(0, 1));
    assert_eq!(swapped("DRAW; DRAW"), "sound");
    assert_eq!(
        swapped("DRAW; glBufferSubData(GL_ARRAY_BUFFER, 0, 8, <8>)"),
        "call 0 reads buffer 1 after call 1 has written to it"
    );
    let sampled = "DRAW; glBindFramebuffer(GL_FRAMEBUFFER, 0); DRAW";
    assert_eq!(swapped(sampled), "call 0 writes to texture 2 after call 2 has read it");
    let doubled = verdict("DRAW", |steps| steps.push(Step::Draw(Box::new(steps[0].draw().unwrap().clone()))));
    assert_eq!(doubled, "the draw of call 0 is there twice");
}
