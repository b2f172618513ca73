//! Typed views of the events, and of the arguments whose data has a structure.

use crate::Call;
use glapi::{Func, Scalar, f, gl, type_bytes};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// What the program asked for when it made a context.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct ContextSpec {
    pub es: bool,
    pub major: u32,
    pub minor: u32,
    /// 1 for core, 2 for compatibility.
    pub profile: u32,
    /// 1 for debug, 2 for forward-compatible, 4 for robust access, 8 for no errors.
    pub flags: u32,
}

impl ContextSpec {
    pub const DEBUG: u32 = 1;
    pub const FORWARD_COMPATIBLE: u32 = 2;
    pub const ROBUST: u32 = 4;
    pub const NO_ERROR: u32 = 8;

    /// From the words of a `reelContext`.
    pub fn of(words: &[u64]) -> ContextSpec {
        let [major, minor, profile, flags] = [3, 4, 5, 6].map(|slot| words[slot] as u32);
        ContextSpec { es: words[2] != 0, major, minor, profile, flags }
    }
}

impl std::fmt::Display for ContextSpec {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let core = !self.es && self.profile == 1 && (self.major, self.minor) >= (3, 2);
        let (api, profile) = (if self.es { " ES" } else { "" }, if core { " core" } else { "" });
        write!(out, "OpenGL{api} {}.{}{profile}", self.major, self.minor)?;
        ["debug", "forward-compatible", "robust", "no-error"]
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| self.flags >> bit & 1 == 1)
            .try_for_each(|(_, flag)| write!(out, ", {flag}"))
    }
}

/// A window or off-screen surface, as the driver made it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct SurfaceSpec {
    pub window: bool,
    pub width: u32,
    pub height: u32,
    /// The bits of red, green, blue and alpha.
    pub color: [u32; 4],
    pub depth: u32,
    pub stencil: u32,
    pub samples: u32,
    pub accum: u32,
    pub double: bool,
    pub srgb: bool,
}

impl SurfaceSpec {
    pub fn size(self) -> crate::Size {
        crate::Size { width: self.width, height: self.height }
    }

    /// From the words of a `reelSurface`.
    pub fn of(words: &[u64]) -> SurfaceSpec {
        let [window, width, height, red, green, blue, alpha, depth, stencil, samples, accum, double, srgb] =
            std::array::from_fn(|slot| words[slot + 1] as u32);
        let (window, double, srgb) = (window != 0, double != 0, srgb != 0);
        SurfaceSpec {
            window,
            width,
            height,
            color: [red, green, blue, alpha],
            depth,
            stencil,
            samples,
            accum,
            double,
            srgb,
        }
    }
}

impl std::fmt::Display for SurfaceSpec {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [red, green, blue, alpha] = self.color;
        write!(out, "{}x{} {}", self.width, self.height, if self.window { "window" } else { "off-screen surface" })?;
        write!(out, ", RGBA {red}/{green}/{blue}/{alpha}, depth {}, stencil {}", self.depth, self.stencil)?;
        if self.samples > 1 { write!(out, ", {} samples", self.samples) } else { Ok(()) }
    }
}

/// In the surface of a `reelSwap`: the frame ends with a flush and no swap, and shows the front buffer.
pub const FRONT_BUFFER_FRAME: u32 = 1 << 31;

/// The names of the buffers through which `unstall` fetches pixels a frame late. Those have been compared by then.
pub const READ_BACK_BUFFERS: std::ops::Range<u32> = 0x6f00_0000..0x7000_0000;

/// Whether it is an event that ends a frame or says something of it, and so has no place in calls that stand for loading.
pub fn is_about_its_frame(func: Func) -> bool {
    matches!(
        func,
        f::reelSwap
            | f::reelChecksum
            | f::reelReadBack
            | f::reelMark
            | f::reelOwnTime
            | f::reelDriverTime
            | f::reelPageFaults
            | f::reelSlowCall
            | f::reelLoading
    )
}

/// The hash in a `reelChecksum`, of RGBA pixels. Alpha counts as 0, since a window does not show it.
pub fn picture_hash(rgba: &[u8]) -> u64 {
    let mut hasher = Xxh3::new();
    let mut opaque = [[0u8; 4]; 4096];
    for block in rgba.as_chunks::<4>().0.chunks(opaque.len()) {
        for (to, from) in opaque.iter_mut().zip(block) {
            *to = (u32::from_le_bytes(*from) & 0xff_ffff).to_le_bytes();
        }
        hasher.update(opaque[..block.len()].as_flattened());
    }
    hasher.digest()
}

/// The hash in a `reelReadBack`.
pub fn read_back_hash(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// The strings of an argument such as `glShaderSource`'s. `None` if the data is malformed.
pub fn texts(mut data: &[u8]) -> Option<Vec<&[u8]>> {
    let mut texts = Vec::new();
    while !data.is_empty() {
        let (length, rest) = data.split_first_chunk()?;
        let (text, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        texts.push(text);
        data = rest;
    }
    Some(texts)
}

/// The `indices` of a multi-draw: whether they are addresses and not offsets, and each one.
pub fn index_lists(data: &[u8]) -> (bool, impl Iterator<Item = u64>) {
    let mut words = data.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    (words.next() == Some(1), words)
}

/// The offsets from the list base that a `glCallLists` names.
pub fn list_offsets(call: Call) -> Vec<u32> {
    let (ty, bytes) = (call.u32(1), call.bytes(2));
    let scalar = match ty {
        gl::BYTE => Scalar::I8,
        gl::SHORT => Scalar::I16,
        gl::UNSIGNED_SHORT => Scalar::U16,
        gl::INT | gl::UNSIGNED_INT => Scalar::I32,
        gl::FLOAT => Scalar::F32,
        // The rest are runs of bytes, the most significant first.
        _ => {
            return bytes
                .chunks(type_bytes(ty).max(1) as usize)
                .map(|run| run.iter().fold(0, |name, &byte| name << 8 | u32::from(byte)))
                .collect();
        }
    };
    scalar.elements(bytes).map(|word| scalar.number(word) as i32 as u32).collect()
}
