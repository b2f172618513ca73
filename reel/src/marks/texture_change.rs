//! A call that changes a texture, in a form in which it can be made on another.

use crate::calls::{Call, Value};
use bytes::Bytes;
use glapi::pixels::{Layout, Store};
use glapi::{Func, f, gl};
use serde::{Deserialize, Serialize};

/// The unpack parameters of two-dimensional images, and their initial values.
pub const UNPACK: [(u32, u32); 5] = [
    (gl::UNPACK_ALIGNMENT, 4),
    (gl::UNPACK_ROW_LENGTH, 0),
    (gl::UNPACK_SKIP_PIXELS, 0),
    (gl::UNPACK_SKIP_ROWS, 0),
    (gl::UNPACK_SWAP_BYTES, 0),
];

/// Each acts on the bound texture, and a pointer is its last argument.
const FUNCS: [Func; 8] = [
    f::glTexImage2D,
    f::glTexSubImage2D,
    f::glTexStorage2D,
    f::glGenerateMipmap,
    f::glTexParameteri,
    f::glTexParameterf,
    f::glTexParameteriv,
    f::glTexParameterfv,
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TextureChange {
    func: usize,
    pub words: Vec<u64>,
    pub unpack: [u32; 5],
    #[serde(skip)]
    pub data: Bytes,
}

fn store([alignment, row_length, x, y, _]: [u32; 5]) -> Store {
    Store { alignment, row_length, skip: [x, y, 0], ..Store::default() }
}

impl TextureChange {
    /// `None` for a call of another kind, and for one whose data is not all there.
    pub fn of(call: Call, unpack: [u32; 5]) -> Option<TextureChange> {
        let (func, last) = (FUNCS.iter().position(|&func| func == call.func.canonical)?, call.words.len() - 1);
        let mut change = TextureChange {
            func,
            words: call.words.to_vec(),
            unpack: UNPACK.map(|(_, initial)| initial),
            data: Bytes::new(),
        };
        let param = &call.func.slots[last];
        let Some(pointer) =
            param.pointer.filter(|_| call.func.canonical != f::glTexImage2D || call.arg(last) != Value::Word(0))
        else {
            return Some(change);
        };
        (change.data, change.words[last]) = (call.data(last)?.clone(), 0);
        let (store, row_length) = (store(unpack), unpack[1]);
        let needed =
            Layout::of(pointer.extent, call.words, &store).map(|layout| layout.end()).or(param.bytes(call.words))?;
        change.unpack = if change.area().is_some() { unpack } else { change.unpack };
        // A driver that has no row length would read further than one that is too short lets it.
        let is_sound = change
            .area()
            .is_none_or(|(_, [left, _, right, _])| row_length == 0 || i64::from(row_length) >= right - left);
        (is_sound && 0 < needed && needed <= change.data.len() as u64).then_some(change)
    }

    pub fn func(&self) -> Func {
        FUNCS[self.func]
    }

    /// The level and the rectangle that it fills.
    pub fn area(&self) -> Option<(u64, [i64; 4])> {
        let number = |at: usize| i64::from(self.words[at] as i32);
        match self.func() {
            f::glTexImage2D => Some((self.words[1], [0, 0, number(3), number(4)])),
            f::glTexSubImage2D => {
                Some((self.words[1], [number(2), number(3), number(2) + number(4), number(3) + number(5)]))
            }
            _ => None,
        }
    }

    /// The arguments of calls that together do the same, each with about `bytes` or fewer, and where its data starts.
    pub fn bands(&self, bytes: u64) -> Vec<(Vec<u64>, u64)> {
        let end = |rows: u64| {
            let (mut words, extent) = (self.words.clone(), self.func().slots.last()?.pointer?.extent);
            words[5] = rows;
            Layout::of(extent, &words, &store(self.unpack)).map(|layout| layout.end())
        };
        let is_large = self.func() == f::glTexSubImage2D && self.data.len() as u64 > bytes;
        let stride = is_large.then(|| end(2)?.checked_sub(end(1)?)).flatten().filter(|&stride| stride > 0);
        let Some(stride) = stride else { return vec![(self.words.clone(), 0)] };
        let (rows, step) = (u64::from(self.words[5] as u32), (bytes / stride).max(1));
        let band = |first: u64| {
            let mut words = self.words.clone();
            (words[3], words[5]) = (words[3].wrapping_add(first), step.min(rows - first));
            (words, first * stride)
        };
        (0..rows).step_by(step as usize).map(band).collect()
    }

    pub fn has_pixels(&self) -> bool {
        self.area().is_some() && !self.data.is_empty()
    }

    pub fn parameter(&self) -> Option<u32> {
        matches!(self.func(), f::glTexParameteri | f::glTexParameterf | f::glTexParameteriv | f::glTexParameterfv)
            .then(|| self.words[1] as u32)
    }

    /// About what the driver keeps for a level that this defines, and the smaller ones that it may make from it.
    pub fn storage(&self) -> u64 {
        let defines = self.func() == f::glTexStorage2D || self.func() == f::glTexImage2D && self.words[1] == 0;
        let side = |at: usize| (self.words[at] as i32).clamp(0, 1 << 16) as u64;
        if defines { (4 * side(3) * side(4)).max(self.data.len() as u64) } else { 0 }
    }

    /// Whether nothing of an earlier change is left after this one.
    pub fn undoes(&self, earlier: &TextureChange) -> bool {
        match (self.area(), earlier.area()) {
            (Some((level, _)), Some((other, _))) if level != other => false,
            (Some(_), Some(_)) if self.func() == f::glTexImage2D => true,
            (Some((_, outer)), Some((_, inner))) => {
                earlier.func() == f::glTexSubImage2D
                    && (0..2).all(|axis| outer[axis] <= inner[axis] && inner[axis + 2] <= outer[axis + 2])
            }
            // These three decide what a later upload does.
            _ => self.parameter().is_some_and(|name| {
                earlier.parameter() == Some(name)
                    && !matches!(name, gl::GENERATE_MIPMAP | gl::TEXTURE_BASE_LEVEL | gl::TEXTURE_MAX_LEVEL)
            }),
        }
    }
}
