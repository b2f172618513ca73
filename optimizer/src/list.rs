//! The syntax of `-t`: `name[:key=value]...`, separated by commas. Passes and schedules share it.

use crate::passes::PictureClass;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub const NONE: &str = "none";

/// What a user sees of a transform.
#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub about: &'static str,
    pub class: PictureClass,
    pub options: &'static [Choice],
}

/// An option of a transform.
pub struct Choice {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub default: &'static str,
}

pub enum Kind {
    OneOf(&'static [&'static str]),
    Number(RangeInclusive<f32>),
    Whole(RangeInclusive<u32>),
    /// Two whole numbers, as in `4x2`.
    Grid(RangeInclusive<u32>),
    /// A word, or else a value of the other kind.
    Or(&'static str, &'static Kind),
    /// The name of a file, or one of these words.
    File(&'static [&'static str]),
}

impl Kind {
    /// The value in its usual spelling.
    fn check(&self, value: &str) -> Option<String> {
        let word = value.to_lowercase();
        let whole = |text: &str, range: &RangeInclusive<u32>| text.trim().parse().ok().filter(|n| range.contains(n));
        match self {
            Kind::OneOf(words) => words.contains(&&*word).then_some(word),
            Kind::Number(range) => word.parse().ok().filter(|n| range.contains(n)).map(|n: f32| n.to_string()),
            Kind::Whole(range) => whole(&word, range).map(|n| n.to_string()),
            Kind::Grid(range) => {
                let (across, down) = word.split_once(['x', '×'])?;
                Some(format!("{}x{}", whole(across, range)?, whole(down, range)?))
            }
            Kind::Or(special, other) => {
                if word == *special {
                    Some(word)
                } else {
                    other.check(value)
                }
            }
            Kind::File(words) if words.contains(&&*word) => Some(word),
            Kind::File(_) => (!value.is_empty()).then(|| value.to_owned()),
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Kind::OneOf(words) => out.write_str(&words.join(" or ")),
            Kind::Number(range) => write!(out, "a number from {} to {}", range.start(), range.end()),
            Kind::Whole(range) => write!(out, "a whole number from {} to {}", range.start(), range.end()),
            Kind::Grid(range) => write!(out, "MxN, each from {} to {}", range.start(), range.end()),
            Kind::Or(word, other) => write!(out, "{word} or {other}"),
            Kind::File(words) => write!(out, "{} or a file", words.join(" or ")),
        }
    }
}

/// A transform, with the options that were given.
#[derive(Clone)]
pub struct Chosen {
    pub entry: Entry,
    given: BTreeMap<&'static str, String>,
}

impl From<Entry> for Chosen {
    fn from(entry: Entry) -> Chosen {
        Chosen { entry, given: BTreeMap::new() }
    }
}

impl Chosen {
    pub fn was_given(&self, option: &str) -> bool {
        self.given.contains_key(option)
    }

    /// What the option was given, or its default. Empty if there is no such option.
    pub fn word(&self, option: &str) -> &str {
        let default = || self.entry.options.iter().find(|choice| choice.name == option).map(|choice| choice.default);
        self.given.get(option).map(String::as_str).or_else(default).unwrap_or_default()
    }

    /// `None` if the value is a word.
    pub fn number<Number: std::str::FromStr>(&self, option: &str) -> Option<Number> {
        self.word(option).parse().ok()
    }

    /// A copy in which the option has its default.
    pub fn without(&self, option: &str) -> Chosen {
        let mut copy = self.clone();
        copy.given.remove(option);
        copy
    }

    fn give(&mut self, text: &str) -> Result<(), String> {
        let Entry { name, options, .. } = self.entry;
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let (key, value) = (key.trim().to_lowercase(), value.trim());
        let Some(choice) = options.iter().find(|choice| choice.name == key) else {
            return Err(match nearest(&key, options.iter().map(|choice| choice.name)) {
                "" => format!("{name} has no options, so not {text:?}; write just {name}"),
                known => format!("{name} has no option {key:?}; did you mean {name}:{known}=VALUE?"),
            });
        };
        let value =
            choice.kind.check(value).ok_or_else(|| format!("{name}:{key} takes {}, not {value:?}", choice.kind))?;
        match self.given.insert(choice.name, value.clone()) {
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
    let takes_it = |entry: &&Entry| entry.options.iter().any(|choice| name.split('=').next() == Some(choice.name));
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
