//! The options of transforms. Each is a constant, by which its value is looked up.

use std::ops::RangeInclusive;

pub struct OptionSpec {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub default: &'static str,
    /// Whether any value but the default makes the transform lossy.
    pub is_lossy: bool,
}

impl OptionSpec {
    pub const fn new(name: &'static str, default: &'static str, kind: Kind, about: &'static str) -> OptionSpec {
        OptionSpec { name, about, kind, default, is_lossy: false }
    }

    pub const fn lossy(self) -> OptionSpec {
        OptionSpec { is_lossy: true, ..self }
    }
}

pub enum Kind {
    OneOf(&'static [&'static str]),
    Number(RangeInclusive<f32>),
    Whole(RangeInclusive<u32>),
    /// Two whole numbers, as in `4x2`.
    Grid(RangeInclusive<u32>),
    /// The whole numbers from one to another, as in `10-19`, or a single one.
    Span,
    /// A word, or else a value of the other kind.
    Or(&'static str, &'static Kind),
    /// The name of a file, or one of these words.
    File(&'static [&'static str]),
}

impl Kind {
    /// The value in its usual spelling.
    pub(crate) fn check(&self, value: &str) -> Option<String> {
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
            Kind::Span => {
                let (first, last) = word.split_once(['-', '–']).unwrap_or((&word, &word));
                let first = whole(first, &(0..=u32::MAX))?;
                Some(format!("{first}-{}", whole(last, &(first..=u32::MAX))?))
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
            Kind::Span => out.write_str("numbers such as 10-19"),
            Kind::Or(word, other) => write!(out, "{word} or {other}"),
            Kind::File(words) => write!(out, "{} or a file", words.join(" or ")),
        }
    }
}
