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

pub struct Advice {
    /// The transform and its options, as `-t` takes them.
    pub name: &'static str,
    /// Changes are tried in this order, so a short budget drops the highest.
    pub order: u32,
    /// Earlier changes that it brings, or without which it could do little.
    pub needs: &'static [&'static str],
    pub section: Section,
    pub findings: Findings,
    pub title: &'static str,
    pub remedy: &'static str,
    /// Memory that the passes do not count.
    pub also_costs: Option<&'static str>,
}
