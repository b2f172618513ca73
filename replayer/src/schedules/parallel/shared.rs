//! The memory that workers share.

use super::{MOST_TILES, MOST_WORKERS};
use crate::shared_memory::SharedMemory;
use anyhow::Result;
use reel::marks::MOST_EXCHANGED_BYTES;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Further triangles of the window or of a render pass are not binned.
pub const MOST_TRIANGLES: usize = 1 << 24;
/// Further render passes of a frame have equal tiles.
const MOST_PASSES: usize = 63;
const BIN_BYTES: usize = 2 * 8 * MOST_TRIANGLES;
const EXCHANGE_BYTES: usize = MOST_EXCHANGED_BYTES as usize;
/// The layer that the finished picture is gathered in. Each worker has two after it, for colour and depth.
pub const PICTURE: usize = 0;
const COUNTER_BYTES: usize = size_of::<Counters>().next_multiple_of(4096);

/// All 0 at first.
#[repr(C)]
pub struct Counters {
    pub is_abandoned: AtomicBool,
    /// Changes whenever any worker gets on.
    pub heartbeat: AtomicU32,
    /// How many have come to the barrier, how often it has opened, and when it last did.
    pub arrived: AtomicU32,
    pub openings: AtomicU32,
    pub opened_at: AtomicU64,
    /// While workers take turns: whose it is, how many wait for the others, and the clock of the latest.
    pub turn: AtomicU32,
    pub met: AtomicU32,
    pub latest: AtomicU64,
    pub tickets: AtomicU32,
    pub slots: [WorkerSlot; MOST_WORKERS],
    /// The window's, and then each render pass's.
    tiles: [[TileSlot; MOST_TILES]; 1 + MOST_PASSES],
}

/// The bits of a tile's borders, and the nanoseconds that it took.
pub type TileSlot = ([AtomicU32; 4], AtomicU64);

impl Counters {
    /// Of a render pass by its number, or else of the window. Empty for a pass that has none.
    pub fn tiles(&self, pass: Option<usize>) -> &[TileSlot] {
        self.tiles.get(pass.map_or(0, |number| number + 1)).map_or(&[], |slots| slots)
    }
}

#[repr(C, align(64))]
pub struct WorkerSlot {
    pub is_waiting: AtomicBool,
    pub clock: AtomicU64,
    pub nanoseconds: [AtomicU64; 6],
}

pub struct SharedState {
    memory: SharedMemory,
    pixels: usize,
}

fn bytes(pixels: usize) -> usize {
    COUNTER_BYTES + BIN_BYTES + 2 * EXCHANGE_BYTES + 4 * pixels * (1 + 2 * MOST_WORKERS)
}

impl SharedState {
    /// For pictures of up to `pixels`.
    pub fn new(pixels: usize) -> Result<SharedState> {
        Ok(SharedState { memory: SharedMemory::new(c"glreel workers", bytes(pixels))?, pixels })
    }

    pub fn open(path: &Path, pixels: usize) -> Result<SharedState> {
        Ok(SharedState { memory: SharedMemory::open(path, bytes(pixels))?, pixels })
    }

    pub fn path(&self) -> PathBuf {
        self.memory.path()
    }

    pub fn pixels(&self) -> usize {
        self.pixels
    }

    pub fn counters(&self) -> &Counters {
        // SAFETY: they are all atomic, and any bits will do.
        unsafe { &*self.memory.start.cast() }
    }

    /// The tiles of each binned triangle: the window's, and from [`MOST_TRIANGLES`] on those of the open render pass.
    pub fn bins(&self) -> &[AtomicU64] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts(self.memory.start.add(COUNTER_BYTES).cast(), 2 * MOST_TRIANGLES) }
    }

    /// Room for the pixels of a render pass. Two places take turns, so that a worker can write the next pass's while
    /// another still reads this one's.
    pub fn exchange(&self, pass: usize) -> *mut u8 {
        self.memory.start.wrapping_add(COUNTER_BYTES + BIN_BYTES + pass % 2 * EXCHANGE_BYTES)
    }

    /// Room for [`SharedState::pixels`] words. Between two barriers, a pixel that one worker writes no other touches.
    pub fn layer(&self, layer: usize) -> *mut u32 {
        assert!(layer <= 2 * MOST_WORKERS);
        self.memory.start.wrapping_add(COUNTER_BYTES + BIN_BYTES + 2 * EXCHANGE_BYTES + 4 * self.pixels * layer).cast()
    }

    /// A worker's colour and depth.
    pub fn layers_of(&self, worker: usize) -> [*mut u32; 2] {
        [1, 2].map(|layer| self.layer(2 * worker + layer))
    }
}
