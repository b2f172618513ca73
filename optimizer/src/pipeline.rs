//! The passes of a list, and what a schedule wants done to the frames after them.

use crate::lens::Lens;
use crate::list::{self, Chosen, Entry};
use crate::passes::{PASSES, Pass, PictureClass, Wants};
use crate::split::Split;
use crate::stream::Spared;

/// How frames are marked for a schedule.
#[derive(Clone, Copy)]
pub enum Staging {
    Split(Split),
    Lens(Lens),
}

impl Staging {
    fn wants(self) -> Wants {
        match self {
            Staging::Split(split) => split.wants(),
            Staging::Lens(_) => Wants::PLACE,
        }
    }

    /// Only a draw from the shared buffers can be left out, or made again later.
    fn needs_coalesce(self) -> bool {
        !matches!(self, Staging::Lens(Lens { reuse: None, .. }))
    }
}

/// Passes in the order in which they run. Any list but the empty one includes `dedup`.
#[derive(Clone, Default)]
pub struct Pipeline {
    passes: Vec<(&'static Pass, Chosen)>,
    pub(crate) staging: Option<Staging>,
    /// The passes and schedules that were asked for by name.
    pub(crate) named: Vec<&'static str>,
    /// The frames that a lens leaves as recorded, because it was seen to break them.
    pub without_lens: Spared,
}

impl Pipeline {
    /// Takes the passes among `list`.
    pub fn new(list: &[Chosen], staging: Option<Staging>) -> Pipeline {
        let given = |pass: &Pass| list.iter().find(|chosen| chosen.entry.name == pass.name).cloned();
        let has_passes = staging.is_some() || PASSES.iter().any(|pass| given(pass).is_some());
        let is_implied = |pass: &Pass| {
            pass.name == "dedup" && has_passes
                || pass.name == "coalesce" && staging.is_some_and(Staging::needs_coalesce)
        };
        let chosen = |pass: &'static Pass| Some((pass, given(pass).or(is_implied(pass).then(|| pass.entry().into()))?));
        let named = list.iter().map(|chosen| chosen.entry.name).collect();
        Pipeline { passes: PASSES.iter().filter_map(chosen).collect(), staging, named, without_lens: Spared::new() }
    }

    /// The same without its lossy passes.
    pub fn lossless(&self) -> Pipeline {
        let passes = self.passes.iter().filter(|(pass, _)| pass.class != PictureClass::Lossy).cloned().collect();
        Pipeline { passes, ..self.clone() }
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

    /// Those that were asked for, and not only brought along by another transform.
    pub fn named(&self) -> impl Iterator<Item = &Chosen> {
        self.list().filter(|chosen| self.named.contains(&chosen.entry.name))
    }

    /// The weakest promise among its passes.
    pub fn class(&self) -> PictureClass {
        self.passes().map(|pass| pass.class).max().unwrap_or(PictureClass::Exact)
    }

    pub fn wants(&self) -> Wants {
        self.passes().fold(self.staging.map_or(Wants::NOTHING, Staging::wants), |wants, pass| wants.and(pass.wants))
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
