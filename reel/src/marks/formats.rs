//! The formats of what a draw is made into, for schedules that make it into a copy of that.

use serde::{Deserialize, Serialize};

/// As many as drivers have.
pub const COLOUR_ATTACHMENTS: usize = 8;

/// Internal formats, with 0 for none.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Formats {
    /// By attachment, for those that are drawn to. A window's colour is the first.
    pub colours: [u32; COLOUR_ATTACHMENTS],
    /// Of depth and stencil.
    pub depth: u32,
    /// 0 without multisampling.
    pub samples: u32,
    pub is_window: bool,
}

impl Formats {
    /// Those that serve the draws of both. `None` if they disagree on a buffer.
    pub fn and(self, other: Formats) -> Option<Formats> {
        let pairs = || self.colours.into_iter().zip(other.colours);
        let agree = pairs().all(|(ours, theirs)| ours == theirs || ours == 0 || theirs == 0)
            && (self.depth, self.samples) == (other.depth, other.samples);
        let colours = std::array::from_fn(|attachment| self.colours[attachment].max(other.colours[attachment]));
        agree.then_some(Formats { colours, ..self })
    }

    /// The numbers of the colour attachments.
    pub fn attachments(&self) -> impl Iterator<Item = usize> {
        (0..COLOUR_ATTACHMENTS).filter(|&attachment| self.colours[attachment] != 0)
    }
}
