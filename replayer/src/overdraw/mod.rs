//! Counts the fragments that pass at each pixel, with no change to any shader.
//!
//! In a replay of its own, blending is taken from the program and made to darken a white target by one step for each
//! fragment. A frame is cut into runs of draws to one target, and the runs' counts are added up.

mod colourless;
mod tally;

use crate::execute::Session;
use crate::player::{Player, PreparedFrames};
use anyhow::Result;
use glapi::{Class, Effect, f, gl};
use reel::{Call, Calls};
use tally::Tally;

/// Keeps a pixel that every draw covers below the 127 fragments at which a tally stops.
const DRAWS_A_RUN: u32 = 100;

pub struct Overdraw {
    pub frame: u64,
    pub width: u32,
    pub height: u32,
    /// For each pixel, top row first.
    pub fragments: Vec<u16>,
}

/// Counts the middle frame of each variant, for the window and for framebuffers drawn with a viewport of its size.
/// It uses the player up: the pictures are ruined.
pub fn overdraw(
    mut player: Player,
    variants: &[&PreparedFrames],
    (width, height): (u32, u32),
) -> Result<Vec<Overdraw>> {
    player.restart(colourless::state_only);
    let (frame, mut counted) = (player.range.middle(), Vec::new());
    for variant in variants {
        let mut overdraw = Overdraw { frame, width, height, fragments: vec![0; width as usize * height as usize] };
        player.drive(variant, |session, number, calls| match frame.checked_sub(number) {
            Some(0) => count(session, &colourless::drawn(calls), &mut overdraw),
            // A frame may start from the depth and stencil of the one before.
            Some(1) => session.play_part(&colourless::drawn(calls)).map(drop),
            _ => session.play_part(&colourless::state_only(calls)).map(drop),
        })?;
        counted.push(overdraw);
    }
    Ok(counted)
}

/// Whether draws may go elsewhere after the call, or blend as the program once set it.
fn ends_run(call: Call) -> bool {
    matches!(
        call.func,
        f::reelMakeCurrent | f::reelSurface | f::reelDestroySurface | f::reelDestroyContext | f::reelSwap
    ) || matches!(call.func.canonical, f::glPopAttrib | f::glDeleteFramebuffers)
        || matches!(call.func.effect.family(), Some(f::glBindFramebuffer | f::glViewport))
        || call.func.work.configures.is_some_and(|operand| operand.class() == Some(Class::Framebuffer))
        || call.func.effect == Effect::Copy && call.func.work.writes_to(Class::Framebuffer)
}

fn count(session: &mut Session, calls: &Calls, overdraw: &mut Overdraw) -> Result<()> {
    let (mut played, mut draws, mut tally) = (0, 0, None::<Tally>);
    let (mut in_primitive, mut in_list) = (false, false);
    for (index, call) in calls.iter().enumerate() {
        // Calls of ours must not land inside glBegin or a display list.
        let is_open = !in_primitive && !in_list;
        let executes_list = call.func == f::glNewList && call.u32(1) == gl::COMPILE_AND_EXECUTE;
        let is_draw = is_open && (call.func.work.draws.is_some() || executes_list);
        let ends = draws > 0 && (is_open && ends_run(call) || is_draw && draws == DRAWS_A_RUN);
        if ends || is_draw && draws == 0 {
            session.play_part(&calls.range(played..index).collect())?;
            (played, draws) = (index, 0);
            let live = session.contexts.live()?;
            if let Some(tally) = tally.take() {
                tally.add_to(live, overdraw);
            }
            if is_draw {
                tally = Tally::start(live, overdraw.width, overdraw.height)?;
            }
        }
        draws += u32::from(is_draw);
        match call.func {
            f::glBegin | f::glEnd if !in_list => in_primitive = call.func == f::glBegin,
            f::glNewList | f::glEndList => in_list = call.func == f::glNewList,
            _ => {}
        }
    }
    session.play_part(&calls.range(played..calls.len()).collect()).map(drop)
}
