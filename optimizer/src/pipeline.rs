//! The passes of a list, and what a schedule wants done to the frames after them.

use crate::list::{self, Chosen, Entry};
use crate::passes::{PASSES, Pass, PictureClass, Wants};
use crate::split::Split;

/// Passes in the order in which they run. Any list but the empty one includes `dedup`.
#[derive(Clone, Default)]
pub struct Pipeline {
    passes: Vec<(&'static Pass, Chosen)>,
    pub(crate) split: Option<Split>,
}

impl Pipeline {
    /// Takes the passes among `list`. Frames are split only once their geometry is in the shared buffers.
    pub fn new(list: &[Chosen], split: Option<Split>) -> Pipeline {
        let given = |pass: &Pass| list.iter().find(|chosen| chosen.entry.name == pass.name).cloned();
        let has_passes = split.is_some() || PASSES.iter().any(|pass| given(pass).is_some());
        let is_implied = |pass: &Pass| pass.name == "dedup" && has_passes || pass.name == "coalesce" && split.is_some();
        let chosen = |pass: &'static Pass| Some((pass, given(pass).or(is_implied(pass).then(|| pass.entry().into()))?));
        Pipeline { passes: PASSES.iter().filter_map(chosen).collect(), split }
    }

    pub fn is_empty(&self) -> bool {
        self.passes.is_empty()
    }

    pub fn passes(&self) -> impl Iterator<Item = &'static Pass> {
        self.passes.iter().map(|(pass, _)| *pass)
    }

    pub fn list(&self) -> impl Iterator<Item = &Chosen> {
        self.passes.iter().map(|(_, chosen)| chosen)
    }

    /// The weakest promise among its passes.
    pub fn class(&self) -> PictureClass {
        self.passes().map(|pass| pass.class).max().unwrap_or(PictureClass::Exact)
    }

    pub fn wants(&self) -> Wants {
        self.passes().fold(self.split.map_or(Wants::NOTHING, Split::wants), |wants, pass| wants.and(pass.wants))
    }

    /// The value that a pass's option was given, or its default.
    pub(crate) fn option(&self, pass: &Pass, name: &str) -> &str {
        self.list().find(|chosen| chosen.entry.name == pass.name).map_or("", |chosen| chosen.word(name))
    }
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let known: Vec<Entry> = PASSES.iter().map(Pass::entry).collect();
        Ok(Pipeline::new(&list::parse(text, &known)?, None))
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&list::spell(self.list()))
    }
}
