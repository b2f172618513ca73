//! A list of transforms, as `-t` takes it.

use crate::lift::Wants;
use crate::passes::{PASSES, Pass, PictureClass};

/// Passes in the order in which they run. Any list but the empty one includes `dedup`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Pipeline(Vec<usize>);

const NONE: &str = "none";

impl Pipeline {
    pub fn dedup() -> Pipeline {
        Pipeline(vec![0])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn passes(&self) -> impl Iterator<Item = &'static Pass> {
        self.0.iter().map(|&index| &PASSES[index])
    }

    /// The weakest promise among its passes.
    pub fn class(&self) -> PictureClass {
        self.passes().map(|pass| pass.class).max().unwrap_or(PictureClass::Exact)
    }

    pub(crate) fn wants(&self) -> Wants {
        Wants {
            meshes: self.passes().any(|pass| pass.wants.meshes),
            open_lists: self.passes().any(|pass| pass.wants.open_lists),
        }
    }
}

fn position(item: &str) -> Result<usize, String> {
    let (name, options) = item.split_once(':').map_or((item, None), |(name, options)| (name.trim(), Some(options)));
    let Some(index) = PASSES.iter().position(|pass| pass.name == name) else {
        let nearest = PASSES
            .iter()
            .map(|pass| pass.name)
            .min_by_key(|known| strsim::damerau_levenshtein(name, known))
            .unwrap_or_default();
        return Err(format!("there is no transform {name:?}; did you mean {nearest}? `glreel transforms` lists them"));
    };
    options.map_or(Ok(index), |options| Err(format!("{name} has no options, so not {options:?}; write just {name}")))
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let text = text.to_lowercase();
        let items: Vec<_> = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        if items.is_empty() {
            return Err(format!("the list is empty; name a transform such as dedup, or {NONE}"));
        }
        let mut passes = items.into_iter().filter(|&item| item != NONE).map(position).collect::<Result<Vec<_>, _>>()?;
        passes.extend(Pipeline::dedup().0.first().filter(|_| !passes.is_empty()));
        passes.sort_unstable();
        passes.dedup();
        Ok(Pipeline(passes))
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names: Vec<_> = self.passes().map(|pass| pass.name).collect();
        out.write_str(&if names.is_empty() { NONE.to_owned() } else { names.join(",") })
    }
}
