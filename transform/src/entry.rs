//! A transform's row in the list.

use crate::advice::Advice;
use crate::option::OptionSpec;

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    pub class: PictureClass,
    pub options: &'static [OptionSpec],
    /// The ways in which `advise` tries it. Empty if it does not.
    pub advice: &'static [Advice],
}

/// What a transform promises about the picture, strictest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum PictureClass {
    Exact,
    Near,
    Lossy,
}

impl PictureClass {
    pub fn promise(self) -> &'static str {
        match self {
            Self::Exact => "no pixel changed",
            Self::Near => "at most 0.1% of a frame's pixels changed by more than 2/255",
            Self::Lossy => "the picture may have changed",
        }
    }
}

impl std::fmt::Display for PictureClass {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(match self {
            Self::Exact => "exact",
            Self::Near => "near",
            Self::Lossy => "lossy",
        })
    }
}
