//! Plays frames with pauses, in which the driver is waited for: to time the calls between them, or to see what they drew.

use crate::execute::Session;
use crate::played::Picture;
use crate::player::{Player, PreparedFrames};
use crate::undo::Undo;
use anyhow::Result;
use driver::{Live, gl};
use glapi::{f, gl};
use reel::Calls;
use reel::event::read_back_hash;

/// Larger targets are not read.
const MOST_PIXELS: u64 = 1 << 27;

/// The first image of the framebuffer that is bound for drawing at some place in a frame.
#[derive(Clone, Copy)]
pub struct DrawnImage {
    /// How many of the frame's calls come before.
    pub place: usize,
    /// Its attachment point, or 0 for the window.
    pub point: u32,
    pub size: (u32, u32),
}

/// Plays the calls from `start` up to `end`, and moves `start` there.
fn play_until(session: &mut Session, calls: &Calls, start: &mut usize, end: usize) -> Result<f64> {
    let piece = *start..end.clamp(*start, calls.len());
    *start = piece.end;
    if piece.is_empty() { Ok(0.0) } else { session.play_part(&calls.range(piece).collect()) }
}

/// The milliseconds of the calls up to each of `ends`, which has a list for each frame. A frame's last is its end.
pub fn time_pieces(player: &mut Player, frames: &PreparedFrames, ends: &[Vec<usize>]) -> Result<Vec<f64>> {
    let (first, mut ms) = (player.range.first, Vec::new());
    player.drive(frames, |session, number, calls| {
        let mut start = 0;
        for &end in &ends[(number - first) as usize] {
            ms.push(play_until(session, calls, &mut start, end)?);
        }
        Ok(())
    })?;
    Ok(ms)
}

/// With a hash of all that was read. `None` where GL refuses, as for an image with several samples or of integers.
fn read(live: &Live, DrawnImage { point, size: (width, height), .. }: DrawnImage) -> Option<(Picture, u64)> {
    let is_depth = point == gl::DEPTH_ATTACHMENT;
    if u64::from(width) * u64::from(height) > MOST_PIXELS || point == gl::STENCIL_ATTACHMENT {
        return None;
    }
    live.take_error();
    if point == 0 {
        let picture = Picture { width, height, rgba: live.read_window(width, height, 0) };
        let hash = picture.hash();
        return (live.take_error() == 0).then_some((picture, hash));
    }
    let mut undo = Undo::default();
    if live.version.at_least(30, 30) {
        let drawn = live.integer(gl::DRAW_FRAMEBUFFER_BINDING);
        undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, drawn], gl::READ_FRAMEBUFFER_BINDING);
        if !is_depth {
            undo.state(live, f::glReadBuffer, &[point], gl::READ_BUFFER);
        }
    }
    let [format, ty] = if is_depth { [gl::DEPTH_COMPONENT, gl::UNSIGNED_INT] } else { [gl::RGBA, gl::UNSIGNED_BYTE] };
    let mut rgba = vec![0u8; 4 * width as usize * height as usize];
    // SAFETY: both kinds of pixel have four bytes, and the pack state is at its defaults.
    live.with_plain_packing(|| unsafe {
        gl!(live, glReadPixels(0, 0, width, height, format, ty, rgba.as_mut_ptr()));
    });
    let (error, hash) = (live.take_error(), read_back_hash(&rgba));
    undo.run(live);
    rgba.as_chunks_mut::<4>().0.iter_mut().filter(|_| is_depth).for_each(|depth| *depth = [depth[3]; 4]);
    (error == 0).then_some((Picture { width, height, rgba }, hash))
}

/// Hands `each` what these images of one frame hold, in their order.
pub fn read_images(
    player: &mut Player,
    frames: &PreparedFrames,
    frame: u64,
    images: &[DrawnImage],
    mut each: impl FnMut(Option<(Picture, u64)>),
) -> Result<()> {
    player.drive(frames, |session, number, calls| {
        let mut start = 0;
        for &image in images.iter().filter(|_| number == frame) {
            play_until(session, calls, &mut start, image.place)?;
            each(read(session.contexts.live()?, image));
        }
        play_until(session, calls, &mut start, calls.len()).map(drop)
    })
}

/// A replay from a trace's start that is given its calls piece by piece.
pub struct PiecewiseReplay(Session);

impl PiecewiseReplay {
    pub fn new(player: &Player) -> Result<PiecewiseReplay> {
        Session::new(player.platform.clone()).map(PiecewiseReplay)
    }

    /// Plays and finishes some calls of a frame, and returns their milliseconds.
    pub fn play(&mut self, frame: u64, calls: &Calls) -> Result<f64> {
        self.0.cursor.frame = frame;
        self.0.play_part(calls)
    }
}
