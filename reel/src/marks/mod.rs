//! Marks tell a schedule what the calls up to the next mark are, so that it can leave them out, repeat them or redirect
//! them. The schedule asks for a [`Marking`], and the optimizer puts each [`Mark`] into the frames as a `reelPart`.
//!
//! No command stores marks, so their encoding is not a part of the format's promise.

mod formats;
mod lens;
mod split;
mod texture_change;
mod upload;

pub use formats::*;
pub use lens::*;
pub use split::*;
pub use texture_change::*;
pub use upload::*;

use crate::calls::{Call, Calls, Value};
use anyhow::{Context, Result};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// The marks that a schedule asks for. A frame has only one kind.
#[derive(Clone, Copy)]
pub enum Marking {
    Split(Split),
    Lens(Lens),
    Uploads(Uploads),
}

impl Marking {
    /// Of the schedule that asks.
    pub fn name(self) -> &'static str {
        match self {
            Marking::Split(Split { name, .. }) | Marking::Uploads(Uploads { name, .. }) => name,
            Marking::Lens(lens) => lens.names().next().unwrap_or_default(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Mark {
    Split(SplitMark),
    Lens(LensMark),
    /// For the texture with this recorded name.
    Upload(u32, RingStep),
}

impl Mark {
    /// Its bulk data, which goes beside the JSON so that equal bytes are stored once.
    fn blobs(&mut self) -> [Option<&mut Bytes>; 2] {
        match self {
            Mark::Split(SplitMark::Draw(Piece { triangles: Some(triangles), .. })) => {
                [Some(&mut triangles.positions), Some(&mut triangles.corners)]
            }
            Mark::Upload(_, RingStep::Change(change)) => [Some(&mut change.data), None],
            _ => [None, None],
        }
    }

    pub fn split(&self) -> Option<&SplitMark> {
        if let Mark::Split(mark) = self { Some(mark) } else { None }
    }

    /// The recorded name of the texture that it is about.
    pub fn texture(&self) -> Option<u32> {
        if let Mark::Upload(texture, _) = self { Some(*texture) } else { None }
    }

    pub fn write(mut self, out: &mut Calls) {
        let about = serde_json::to_vec(&self).expect("a mark is plain data").into();
        let [first, second] = self.blobs().map(|blob| blob.map(std::mem::take).unwrap_or_default());
        out.push(glapi::f::reelPart, [about, first, second].map(Value::Data));
    }

    /// From a `reelPart`.
    pub fn read(call: Call) -> Result<Mark> {
        let mut mark: Mark = serde_json::from_slice(call.bytes(0)).context("it is malformed")?;
        for (slot, blob) in (1..).zip(mark.blobs().into_iter().flatten()) {
            *blob = call.data(slot).cloned().unwrap_or_default();
        }
        Ok(mark)
    }
}
