//! What is asked of a frame, and what its replay tells.

use crate::type_map::TypeMap;
use reel::event::picture_hash;
use std::ops::Range;
use std::time::Instant;

/// What to look at while replaying. The time that this takes is not counted.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    pub pictures: bool,
    /// Only those pictures that the recording has too.
    pub recorded_pictures: bool,
    pub read_backs: bool,
    pub uploads: bool,
    /// These frames lead up to others, whose pictures may depend on them.
    pub later_frames: bool,
}

impl Watch {
    /// All that can be seen of a frame.
    pub const ALL: Watch =
        Watch { pictures: true, recorded_pictures: true, read_backs: true, uploads: false, later_frames: false };
    pub const LATER_FRAMES: Watch =
        Watch { pictures: false, recorded_pictures: false, read_backs: false, uploads: false, later_frames: true };

    pub(crate) fn needs_right_pixels(self) -> bool {
        self.pictures || self.recorded_pictures || self.later_frames
    }
}

pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Bottom row first.
    pub rgba: Vec<u8>,
}

impl Picture {
    pub fn hash(&self) -> u64 {
        picture_hash(&self.rgba)
    }

    /// Top row first.
    pub fn rgb(&self) -> Vec<u8> {
        let rows = self.rgba.chunks(4 * self.width.max(1) as usize).rev();
        rows.flat_map(|row| row.as_chunks::<4>().0).flat_map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

#[derive(Clone, Copy)]
pub struct ReadBack {
    /// The hash of what the program got, where the recording has it.
    pub recorded: Option<u64>,
    pub replayed: u64,
}

impl ReadBack {
    pub fn differs(self) -> bool {
        self.recorded.is_some_and(|recorded| recorded != self.replayed)
    }
}

/// When the render thread was blocked in an upload, or a background thread worked on one.
#[derive(Clone)]
pub struct Upload {
    pub during: Range<Instant>,
    pub in_background: bool,
}

/// A frame that has been replayed.
#[derive(Default)]
pub struct PlayedFrame {
    pub number: u64,
    pub start: Option<Instant>,
    /// From one frame to the next.
    pub ms: f64,
    /// How long a next frame's calls would have been blocked by this one, if none was in flight with it. That belongs to
    /// the time of whichever is played next, since that finds the driver idle.
    pub overhang_ms: f64,
    /// The part of `ms` until its swap returned. The rest is the wait for it while it was in flight.
    pub submit_ms: f64,
    /// The parts of that in which it was blocked in uploads, and in the swap.
    pub upload_ms: f64,
    pub swap_ms: f64,
    /// The CPU time of the thread that made its calls, and of all threads.
    pub cpu_ms: f64,
    pub all_cores_ms: f64,
    /// `None` without a timer that can be trusted.
    pub gpu_ms: Option<f64>,
    pub calls: u32,
    pub draws: u32,
    /// `None` also for a frame that ends on no surface.
    pub picture: Option<Picture>,
    /// The hash of the picture that the program showed.
    pub checksum: Option<u64>,
    pub read_backs: Vec<ReadBack>,
    /// If they are watched.
    pub uploads: Vec<Upload>,
    /// What schedules have to tell about it, each in a type of its own.
    pub reports: TypeMap,
}
/// Everything that can be seen of a frame: the hashes of its picture and of what it read back.
#[derive(PartialEq, Eq, Debug)]
pub struct FrameHashes {
    pub picture: Option<u64>,
    pub read_backs: Vec<u64>,
}

impl FrameHashes {
    pub fn of(played: &PlayedFrame) -> FrameHashes {
        FrameHashes {
            picture: played.picture.as_ref().map(|picture| picture.hash()),
            read_backs: played.read_backs.iter().map(|read_back| read_back.replayed).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.picture.is_none() && self.read_backs.is_empty()
    }
}
