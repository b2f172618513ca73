//! The passes of a list, and the marks that a schedule wants in the frames after them.

use crate::ir::wants::Wants;
use crate::passes::{ATLAS, COALESCE, DEDUP, MERGE, PASSES, Pass};
use crate::split;
use reel::marks::Marking;
use std::collections::BTreeSet;
use transform::{Chosen, PictureClass};

/// Passes in the order in which they run. Any list but the empty one includes `dedup`.
#[derive(Clone, Default)]
pub struct Pipeline {
    list: Vec<Chosen>,
    pub(crate) marking: Option<Marking>,
    /// The passes and schedules that were asked for by name.
    pub(crate) named: Vec<&'static str>,
    /// The frames that a lens leaves as recorded, because it was seen to break them.
    pub without_lens: BTreeSet<u64>,
}

impl Pipeline {
    /// Takes the passes among `list`, and adds those that they and the marks depend on.
    pub fn new(list: &[Chosen], marking: Option<Marking>) -> Pipeline {
        let given = |pass: &Pass| list.iter().find(|chosen| chosen.is(&pass.entry)).cloned();
        let lifts = matches!(marking, Some(Marking::Split(_) | Marking::Lens(_)))
            || PASSES.iter().any(|pass| given(pass).is_some());
        // Only a draw from the shared buffers can be left out, or made again later.
        let repeats_draws = match marking {
            Some(Marking::Split(_)) => true,
            Some(Marking::Lens(lens)) => lens.reuse.is_some(),
            Some(Marking::Uploads(_)) | None => false,
        };
        let batches = list.iter().any(|chosen| chosen.is(&ATLAS));
        let implied = [(lifts, DEDUP), (repeats_draws || batches, COALESCE), (batches, MERGE)];
        let implied = |pass: &Pass| {
            implied.iter().any(|(applies, entry)| *applies && entry.name == pass.entry.name).then(|| pass.entry.into())
        };
        Pipeline {
            list: PASSES.iter().filter_map(|pass| given(pass).or_else(|| implied(pass))).collect(),
            marking,
            named: list.iter().map(|chosen| chosen.entry.name).collect(),
            without_lens: BTreeSet::new(),
        }
    }

    /// The same without its lossy passes.
    pub fn lossless(&self) -> Pipeline {
        let list = self.list.iter().filter(|chosen| chosen.entry.class != PictureClass::Lossy).cloned().collect();
        Pipeline { list, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(crate) fn passes(&self) -> impl Iterator<Item = &'static Pass> {
        PASSES.iter().filter(|pass| self.list.iter().any(|chosen| chosen.is(&pass.entry)))
    }

    pub fn list(&self) -> &[Chosen] {
        &self.list
    }

    /// Those that were asked for, and not only brought along by another transform.
    pub fn named(&self) -> impl Iterator<Item = &Chosen> {
        self.list.iter().filter(|chosen| self.named.contains(&chosen.entry.name))
    }

    pub fn wants(&self) -> Wants {
        let for_marks = match self.marking {
            Some(Marking::Split(sharing)) => split::wants(sharing),
            Some(Marking::Lens(_)) => Wants::PLACEMENT.and(Wants::GRAPH),
            Some(Marking::Uploads(_)) | None => Wants::NOTHING,
        };
        self.passes().fold(for_marks, |wants, pass| wants.and(pass.wants))
    }
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let known = Vec::from_iter(PASSES.iter().map(|pass| pass.entry));
        Ok(Pipeline::new(&transform::parse(text, &known)?, None))
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&transform::spell(&self.list))
    }
}
