//! The syntax of `-t`: `name[:key=value]...`, separated by commas. Passes and schedules share it.

use crate::entry::{Entry, PictureClass};
use crate::option::{Kind, OptionSpec};
use std::collections::BTreeMap;
use std::path::Path;

const NONE: &str = "none";

/// A transform, with the options that were given.
#[derive(Clone)]
pub struct Chosen {
    pub entry: Entry,
    given: BTreeMap<&'static str, String>,
    /// The contents of files that its options name. A pass opens none itself.
    texts: BTreeMap<&'static str, String>,
}

impl From<Entry> for Chosen {
    fn from(entry: Entry) -> Chosen {
        Chosen { entry, given: BTreeMap::new(), texts: BTreeMap::new() }
    }
}

impl Chosen {
    pub fn is(&self, entry: &Entry) -> bool {
        self.entry.name == entry.name
    }

    /// Whether this transform has such an option.
    pub fn takes(&self, option: &OptionSpec) -> bool {
        self.entry.options.iter().any(|own| own.name == option.name)
    }

    /// What the option was given, or its default.
    pub fn word(&self, option: &OptionSpec) -> &str {
        self.given.get(option.name).map_or(option.default, String::as_str)
    }

    /// `None` if the value is a word.
    pub fn number<Number: std::str::FromStr>(&self, option: &OptionSpec) -> Option<Number> {
        self.word(option).parse().ok()
    }

    /// A copy in which the option has its default.
    pub fn without(&self, option: &OptionSpec) -> Chosen {
        let mut copy = self.clone();
        copy.given.remove(option.name);
        copy
    }

    fn lossy_options(&self) -> impl Iterator<Item = &OptionSpec> {
        self.entry.options.iter().filter(|option| option.is_lossy && self.word(option) != option.default)
    }

    /// What it promises with these options.
    pub fn class(&self) -> PictureClass {
        if self.lossy_options().next().is_some() { PictureClass::Lossy } else { self.entry.class }
    }

    /// With the defaults of its lossy options. `None` for a transform that is lossy whatever its options are.
    pub fn lossless(&self) -> Option<Chosen> {
        (self.entry.class != PictureClass::Lossy)
            .then(|| self.lossy_options().fold(self.clone(), |chosen, option| chosen.without(option)))
    }

    /// The files that its options name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.file_options().map(|option| Path::new(self.word(option)))
    }

    /// Takes in those files, each through `read`.
    pub fn load(&mut self, read: impl Fn(&Path) -> Result<String, String>) -> Result<(), String> {
        let text = |option: &OptionSpec| Ok((option.name, read(Path::new(self.word(option)))?));
        self.texts = self.file_options().map(text).collect::<Result<_, String>>()?;
        Ok(())
    }

    /// The contents of the option's file, once it is loaded.
    pub fn text(&self, option: &OptionSpec) -> Option<&str> {
        self.texts.get(option.name).map(String::as_str)
    }

    fn file_options(&self) -> impl Iterator<Item = &OptionSpec> {
        let names_file =
            |option: &&OptionSpec| matches!(option.kind, Kind::File(words) if !words.contains(&self.word(option)));
        self.entry.options.iter().filter(names_file)
    }

    fn give(&mut self, text: &str) -> Result<(), String> {
        let Entry { name, options, .. } = self.entry;
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let (key, value) = (key.trim().to_lowercase(), value.trim());
        let Some(option) = options.iter().find(|option| option.name == key) else {
            return Err(match nearest(&key, options.iter().map(|option| option.name)) {
                "" => format!("{name} has no options, so not {text:?}; write just {name}"),
                known => format!("{name} has no option {key:?}; did you mean {name}:{known}=VALUE?"),
            });
        };
        let value =
            option.kind.check(value).ok_or_else(|| format!("{name}:{key} takes {}, not {value:?}", option.kind))?;
        match self.given.insert(option.name, value.clone()) {
            Some(earlier) if earlier != value => Err(format!("{name}:{key} has two values; keep one")),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Chosen {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.entry.name)?;
        self.given.iter().try_for_each(|(key, value)| write!(out, ":{key}={value}"))
    }
}

fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    known.min_by_key(|known| strsim::damerau_levenshtein(word, known)).unwrap_or_default()
}

fn unknown(name: &str, known: &[Entry]) -> String {
    let takes_it = |entry: &&Entry| entry.options.iter().any(|option| name.split('=').next() == Some(option.name));
    match known.iter().find(takes_it) {
        Some(entry) => format!("an option follows its transform after a colon: {}:{name}", entry.name),
        None => {
            let nearest = nearest(name, known.iter().map(|entry| entry.name));
            format!("there is no transform {name:?}; did you mean {nearest}? `glreel transforms` lists them")
        }
    }
}

/// The list's transforms, once each and in the order of `known`.
pub fn parse(text: &str, known: &[Entry]) -> Result<Vec<Chosen>, String> {
    let items = Vec::from_iter(text.split(',').map(str::trim).filter(|item| !item.is_empty()));
    if items.is_empty() {
        return Err(format!("the list is empty; name a transform such as dedup, or {NONE}"));
    }
    let mut list = BTreeMap::new();
    for item in items.into_iter().filter(|item| !item.eq_ignore_ascii_case(NONE)) {
        let mut parts = item.split(':').map(str::trim);
        let name = parts.next().unwrap_or_default().to_lowercase();
        let index = known.iter().position(|entry| entry.name == name).ok_or_else(|| unknown(&name, known))?;
        let mut chosen = Chosen::from(known[index]);
        parts.try_for_each(|option| chosen.give(option))?;
        if list.insert(index, chosen.clone()).is_some_and(|earlier| earlier.given != chosen.given) {
            return Err(format!("{name} is in the list twice, with different options; keep one"));
        }
    }
    Ok(list.into_values().collect())
}

pub fn spell<'a>(list: impl IntoIterator<Item = &'a Chosen>) -> String {
    let items = Vec::from_iter(list.into_iter().map(Chosen::to_string));
    if items.is_empty() { NONE.to_owned() } else { items.join(",") }
}
