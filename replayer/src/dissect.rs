//! Takes frames apart: the time of each piece, and the look of their textures.

use crate::commands::CommandBuffer;
use crate::execute::{Plain, Session};
use crate::played::{Picture, Watch};
use crate::player::{Player, PreparedFrames};
use crate::undo::{Undo, delete, generate};
use anyhow::Result;
use driver::{Live, gl};
use glapi::{Class, f, gl};
use reel::Calls;

impl Session {
    /// Plays and finishes a part of a frame, and returns its milliseconds.
    pub(crate) fn play_part(&mut self, calls: &Calls) -> Result<f64> {
        let (mut commands, frame, mut ms) = (CommandBuffer::partial(), self.cursor.frame, 0.0);
        self.compile(&mut commands, calls)?;
        self.cursor.frame = frame;
        self.run(&commands, true, Watch::default(), &mut Plain, |played| {
            ms = played.ms;
            Ok(())
        })?;
        Ok(ms)
    }

    /// The same for the calls from `start` up to `end`. It moves `start` there.
    pub(crate) fn play_until(&mut self, calls: &Calls, start: &mut usize, end: usize) -> Result<f64> {
        let piece = *start..end.clamp(*start, calls.len());
        *start = piece.end;
        if piece.is_empty() { Ok(0.0) } else { self.play_part(&calls.range(piece).collect()) }
    }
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

/// Plays the frames once, and leaves the `wanted` one to `work`.
pub(crate) fn around(
    player: &mut Player,
    frames: &PreparedFrames,
    wanted: u64,
    mut work: impl FnMut(&mut Session, &Calls) -> Result<()>,
) -> Result<()> {
    player.drive(
        frames,
        |session, number, calls| {
            if number == wanted { work(session, calls) } else { session.play_part(calls).map(drop) }
        },
    )
}

/// The milliseconds of each frame's calls up to each of its `ends`, when the driver is waited for after each.
pub fn time_pieces<'a>(
    player: &mut Player,
    frames: &PreparedFrames,
    ends: impl Fn(u64) -> &'a [usize],
) -> Result<Vec<f64>> {
    let mut ms = Vec::new();
    player.drive(frames, |session, number, calls| {
        let mut start = 0;
        for &end in ends(number) {
            ms.push(session.play_until(calls, &mut start, end)?);
        }
        session.play_until(calls, &mut start, calls.len()).map(drop)
    })?;
    Ok(ms)
}

/// `None` for a texture that is not a 2D one with colours.
pub(crate) fn read_texture(live: &Live, name: u32) -> Option<Picture> {
    let mut undo = Undo::default();
    undo.bind(live, f::glBindTexture, [gl::TEXTURE_2D, name], gl::TEXTURE_BINDING_2D);
    let is_bound = name != 0 && live.integer(gl::TEXTURE_BINDING_2D) == name;
    let [width, height] = [gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT].map(|pname| {
        let mut side = 0u32;
        if is_bound && live.version.at_least(10, 31) {
            // SAFETY: the answer is one integer.
            unsafe { gl!(live, glGetTexLevelParameteriv(gl::TEXTURE_2D, 0, pname, &raw mut side)) };
        }
        side
    });
    let (mut rgba, mut framebuffer) = (vec![0u8; width as usize * height as usize * 4], None);
    if !rgba.is_empty() && live.version.es {
        let ours = *framebuffer.insert(generate(live, f::glGenFramebuffers));
        undo.bind(live, f::glBindFramebuffer, [gl::READ_FRAMEBUFFER, ours], gl::READ_FRAMEBUFFER_BINDING);
        // SAFETY: no pointers.
        unsafe {
            gl!(live, glFramebufferTexture2D(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, name, 0))
        };
        rgba = live.read_rgba([0, 0, width as i32, height as i32], 0);
    } else if !rgba.is_empty() {
        // SAFETY: with the pack state at its defaults, the driver writes exactly `rgba`.
        live.with_plain_packing(|| unsafe {
            gl!(live, glGetTexImage(gl::TEXTURE_2D, 0, gl::RGBA, gl::UNSIGNED_BYTE, rgba.as_mut_ptr()));
        });
    }
    undo.run(live);
    if let Some(ours) = framebuffer {
        delete(live, f::glDeleteFramebuffers, &[ours]);
    }
    // Over grey, since some textures are nothing but alpha.
    rgba.iter().any(|&byte| byte != 0).then(|| {
        for pixel in rgba.as_chunks_mut::<4>().0 {
            let alpha = u32::from(pixel[3]);
            *pixel = pixel.map(|channel| ((u32::from(channel) * alpha + 128 * (255 - alpha)) / 255) as u8);
        }
        // Most programs upload the top row first, and a picture starts at the bottom.
        Picture { width, height, rgba: rgba.chunks(4 * width as usize).rev().flatten().copied().collect() }
    })
}

/// The textures with these recorded names, as the middle frame leaves them.
pub fn textures(player: &mut Player, frames: &PreparedFrames, names: &[u32]) -> Result<Vec<Option<Picture>>> {
    let mut pictures = Vec::new();
    around(player, frames, player.range.middle(), |session, calls| {
        session.play_part(calls)?;
        for &name in names {
            let name = session.live_name(Class::Texture, name);
            pictures.push(read_texture(session.contexts.live()?, name));
        }
        Ok(())
    })?;
    Ok(pictures)
}
