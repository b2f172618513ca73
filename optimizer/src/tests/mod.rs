//! A few calls in, and the calls that the passes make of them out.

mod facts;
mod fragments;
mod geometry;
mod graph;
mod instance;
mod lists;
mod modern;
mod odd_traces;
mod probed;
mod script;
mod state;
mod textures;
mod transform_lists;
mod uploads;
mod waste;

use crate::ir::frame::Frame;
use crate::ir::liveness::Neighbours;
use crate::ir::part::Parts;
use crate::ir::verify::verify;
use crate::ir::wants::Wants;
use crate::lift::Lifter;
use crate::lower::Lowering;
use crate::lower::pools::Pools;
use crate::outcome::Outcome;
use crate::passes::pass::PassContext;
use crate::pipeline::Pipeline;
use crate::print;
use glapi::f;
use reel::Calls;
use std::rc::Rc;

/// Textures 1 and 2, and buffer 1 with twelve vertices in use as the vertex array.
const SCENE: &str = r#"
    reelContext(1, 0, 0, 1, 0, 0, 0); reelSurface(1, 0, 64, 64, 8, 8, 8, 8, 24, 0, 0, 0, 0, 0)
    reelMakeCurrent(1, 1, 1, 0); reelDriver("", "", "4.5", "")
    glBindTexture(GL_TEXTURE_2D, 1); glBindTexture(GL_TEXTURE_2D, 2)
    glBindBuffer(GL_ARRAY_BUFFER, 1); glBufferData(GL_ARRAY_BUFFER, 96, <96>, GL_STATIC_DRAW)
    glVertexPointer(2, GL_FLOAT, 0, 0); glEnableClientState(GL_VERTEX_ARRAY)"#;

/// `before` follows [`SCENE`], outside the range. Each frame gets its swap.
fn optimised(list: &str, before: &str, frames: &[&str]) -> Vec<Frame> {
    let (pipeline, mut lifter) = (list.parse::<Pipeline>().unwrap(), Lifter::default());
    lifter.wants = pipeline.wants().and(Wants::GRAPH).before_range();
    lifter.follow(0, &Rc::new(script::calls(&format!("{SCENE}; {before}"))));
    lifter.wants = pipeline.wants().and(Wants::GRAPH);
    let lift = |(number, text): (u64, &&str)| {
        let mut frame = lifter.lift(number, &Rc::new(script::calls(&format!("{text}; reelSwap(1, 0)"))));
        facts::attach(text, &mut frame);
        frame
    };
    let mut frames = Vec::from_iter((1..).zip(frames).map(lift));
    let neighbours = Neighbours { before: &[], seen_after: &|_, _| Parts::default() };
    let pass_context = PassContext { list: pipeline.list(), unlinked: &Default::default(), neighbours };
    for pass in pipeline.passes() {
        (pass.run)(&mut frames, &pass_context, &mut Outcome::default());
        frames.iter().for_each(|frame| verify(frame).expect(pass.entry.name));
    }
    frames
}

fn lowered(list: &str, before: &str, frames: &[&str]) -> Vec<Calls> {
    let frames = optimised(list, before, frames);
    let mut lowering = Lowering { emitter: Default::default(), pools: Pools::new(1, 0), state_calls: 0 };
    lowering.pools.plan(&frames);
    frames.iter().map(|frame| lowering.frame(frame)).collect()
}

/// Requires `list` to turn the calls of `frame` into those of `expected`.
#[track_caller]
fn assert_becomes(list: &str, before: &str, frame: &str, expected: &str) {
    let text = |calls: &Calls| {
        Vec::from_iter(calls.iter().filter(|call| call.func != f::reelSwap).map(|call| call.to_string()))
    };
    assert_eq!(text(&lowered(list, before, &[frame])[0]), text(&script::calls(expected)));
}

#[track_caller]
fn assert_stays(list: &str, before: &str, frame: &str) {
    assert_becomes(list, before, frame, frame);
}

/// Requires the printed form, up to the swap.
#[track_caller]
fn assert_prints(list: &str, before: &str, frame: &str, expected: &[&str]) {
    let lines = print::lines(&optimised(list, before, &[frame])[0]);
    let texts = lines.iter().map(|line| &*line.text).filter(|text| !text.starts_with("barrier reelSwap"));
    assert_eq!(Vec::from_iter(texts), expected);
}
