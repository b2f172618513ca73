//! A list of transforms, as `-t` takes it.

use crate::passes::{Kind, PASSES, Pass, PictureClass, Wants};
use std::collections::BTreeMap;

/// Passes in the order in which they run, each with the options that were given. Any list but the empty one
/// includes `dedup`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Pipeline(BTreeMap<usize, Options>);

type Options = BTreeMap<&'static str, String>;

const NONE: &str = "none";

impl Pipeline {
    pub fn dedup() -> Pipeline {
        Pipeline([(0, Options::new())].into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn passes(&self) -> impl Iterator<Item = &'static Pass> {
        self.0.keys().map(|&index| &PASSES[index])
    }

    /// The weakest promise among its passes.
    pub fn class(&self) -> PictureClass {
        self.passes().map(|pass| pass.class).max().unwrap_or(PictureClass::Exact)
    }

    /// The passes that promise anything.
    pub fn without_lossy(&self) -> Pipeline {
        let kept = self.0.iter().filter(|(index, _)| PASSES[**index].class != PictureClass::Lossy);
        Pipeline(kept.map(|(index, options)| (*index, options.clone())).collect())
    }

    pub fn wants(&self) -> Wants {
        self.passes().fold(Wants::NOTHING, |wants, pass| wants.and(pass.wants))
    }

    /// The value that a pass's option was given, or its default.
    pub(crate) fn option(&self, pass: &Pass, name: &str) -> &str {
        let given = self
            .0
            .iter()
            .find(|(index, _)| PASSES[**index].name == pass.name)
            .and_then(|(_, options)| options.get(name));
        given.map_or_else(
            || pass.options.iter().find(|option| option.name == name).map_or("", |option| option.default),
            |value| value,
        )
    }
}

fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    known.min_by_key(|known| strsim::damerau_levenshtein(word, known)).unwrap_or_default()
}

fn option(pass: &Pass, text: &str) -> Result<(&'static str, String), String> {
    let (name, (key, value)) =
        (pass.name, text.split_once('=').map_or((text, ""), |(key, value)| (key.trim(), value.trim())));
    let Some(option) = pass.options.iter().find(|option| option.name == key) else {
        return Err(match nearest(key, pass.options.iter().map(|option| option.name)) {
            "" => format!("{name} has no options, so not {text:?}; write just {name}"),
            known => format!("{name} has no option {key:?}; did you mean {name}:{known}=VALUE?"),
        });
    };
    let checked = match &option.kind {
        Kind::OneOf(choices) => choices.contains(&value).then(|| value.to_owned()),
        Kind::Number(range) => {
            value.parse().ok().filter(|number| range.contains(number)).map(|number: f32| number.to_string())
        }
    };
    Ok((option.name, checked.ok_or_else(|| format!("{name}:{key} takes {}, not {value:?}", option.kind))?))
}

fn item(text: &str) -> Result<(usize, Options), String> {
    let mut parts = text.split(':').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let Some(index) = PASSES.iter().position(|pass| pass.name == name) else {
        return Err(
            match PASSES
                .iter()
                .find(|pass| pass.options.iter().any(|option| name.split('=').next() == Some(option.name)))
            {
                Some(pass) => format!("an option follows its transform after a colon: {}:{name}", pass.name),
                None => {
                    let nearest = nearest(name, PASSES.iter().map(|pass| pass.name));
                    format!("there is no transform {name:?}; did you mean {nearest}? `glreel transforms` lists them")
                }
            },
        );
    };
    let mut options = Options::new();
    for text in parts {
        let (key, value) = option(&PASSES[index], text)?;
        if options.insert(key, value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(format!("{name}:{key} has two values; keep one"));
        }
    }
    Ok((index, options))
}

impl std::str::FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let text = text.to_lowercase();
        let items: Vec<_> = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        if items.is_empty() {
            return Err(format!("the list is empty; name a transform such as dedup, or {NONE}"));
        }
        let mut passes = BTreeMap::new();
        for text in items.into_iter().filter(|&item| item != NONE) {
            let (index, options) = item(text)?;
            if passes.insert(index, options.clone()).is_some_and(|earlier| earlier != options) {
                return Err(format!("{} is in the list twice, with different options; keep one", PASSES[index].name));
            }
            passes.entry(0).or_default();
        }
        Ok(Pipeline(passes))
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let spell = |(&index, options): (&usize, &Options)| {
            options.iter().fold(PASSES[index].name.to_owned(), |text, (key, value)| format!("{text}:{key}={value}"))
        };
        out.write_str(&if self.is_empty() {
            NONE.to_owned()
        } else {
            Vec::from_iter(self.0.iter().map(spell)).join(",")
        })
    }
}
