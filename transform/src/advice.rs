//! How `advise` tries a transform, and how it puts the change to a programmer.

/// What the findings of a change are about, each with the words that follow their number in a sentence.
#[derive(Clone, Copy, PartialEq)]
pub enum Findings {
    /// Draws, by their program and texture.
    Materials(&'static str),
    Meshes(&'static str),
    /// GL calls, by their function.
    Calls(&'static str),
    /// The change is to the frame as a whole.
    None,
}

/// Where in the report a change goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// It keeps the picture, and may be a part of `best`.
    Keeps,
    Lossy,
    Parallel,
    /// The most that a kind of change could give.
    Ceiling,
}

/// The side of a frame that a change makes shorter.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// The work of the thread that makes the GL calls.
    Calls,
    /// That on vertices and pixels.
    Drawing,
    Either,
}

pub struct Advice {
    /// The transform and its options, as `-t` takes them.
    pub name: &'static str,
    /// Changes are tried in this order, those for the frame's slower side first. A short budget drops the last.
    pub order: u32,
    pub eases: Side,
    /// Earlier changes that it brings, or without which it could do little.
    pub needs: &'static [&'static str],
    pub section: Section,
    pub findings: Findings,
    pub title: &'static str,
    pub remedy: &'static str,
    /// Memory that the passes do not count.
    pub also_costs: Option<&'static str>,
}
