//! A range of frames, and how users type one.

use crate::Index;
use anyhow::{Result, ensure};

/// Both ends are included.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct FrameRange {
    pub first: u64,
    pub last: u64,
}

impl FrameRange {
    pub fn count(self) -> u64 {
        self.last - self.first + 1
    }

    pub fn iter(self) -> std::ops::RangeInclusive<u64> {
        self.first..=self.last
    }

    pub fn middle(self) -> u64 {
        self.first.midpoint(self.last)
    }

    pub fn contains(self, frame: u64) -> bool {
        (self.first..=self.last).contains(&frame)
    }
}

impl std::str::FromStr for FrameRange {
    type Err = String;

    fn from_str(text: &str) -> Result<FrameRange, String> {
        let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(FrameRange { first, last }),
            (Ok(first), Ok(last)) => Err(format!("the range runs backwards; did you mean {last}-{first}?")),
            _ => Err("expected frame numbers such as 100-199, one such as 100, or times such as 10s-20s".to_owned()),
        }
    }
}

impl std::fmt::Display for FrameRange {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}-{}", self.first, self.last)
    }
}

/// The value of `--frames`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Selection {
    Frames(FrameRange),
    /// Since the recording's start.
    Seconds(f64, f64),
}

/// A number of seconds, and its unit if it has one.
fn time(text: &str) -> Option<(f64, Option<f64>)> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "" => None,
        "ms" => Some(1e-3),
        "s" | "sec" => Some(1.0),
        "m" | "min" => Some(60.0),
        _ => return None,
    };
    Some((number.trim_end().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())?, unit))
}

impl std::str::FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Selection, String> {
        let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
        match (time(first), time(last)) {
            (Some((start, unit)), Some((end, Some(last_unit)))) => {
                let (start, end) = (start * unit.unwrap_or(last_unit), end * last_unit);
                let backwards = || format!("the range runs backwards; did you mean {end}s-{start}s?");
                (start <= end).then_some(Selection::Seconds(start, end)).ok_or_else(backwards)
            }
            _ => text.parse().map(Selection::Frames),
        }
    }
}

impl Selection {
    /// Times select the frames that were under way between them. The end may lie past the recording's.
    pub fn frames(self, index: &Index) -> Result<FrameRange> {
        let (start, end) = match self {
            Selection::Frames(range) => return Ok(range),
            Selection::Seconds(start, end) => (start, end),
        };
        let at = |seconds: f64| index.nanoseconds.partition_point(|&ended| (ended as f64) < 1e9 * seconds) as u64;
        let length = index.nanoseconds.last().map_or(0.0, |&last| last as f64 / 1e9);
        ensure!(at(start) < index.frames(), "the recording lasts {length:.2} s, so it has no frame at {start} s");
        Ok(FrameRange { first: at(start), last: at(end).clamp(at(start), index.frames() - 1) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_select_the_frames_that_were_under_way() {
        let index = Index {
            calls: vec![1; 300],
            nanoseconds: (1..=300).map(|end| end * 100_000_000).collect(),
            ..Index::default()
        };
        let frames = |text: &str| {
            text.parse::<Selection>()?.frames(&index).map(|range| range.to_string()).map_err(|cause| cause.to_string())
        };
        for text in ["10.05s-20.05s", "10,05 – 20,05 S", "10050ms-20.05s", "100-200"] {
            assert_eq!(frames(text).unwrap(), "100-200", "{text}");
        }
        assert_eq!(frames("0.25s").unwrap(), "2-2");
        assert_eq!(frames("29.95s-1min").unwrap(), "299-299");
        assert!(frames("40s-50s").unwrap_err().contains("lasts 30.00 s"));
        assert!(frames("20s-10s").unwrap_err().contains("10s-20s"));
        assert!(["10s-20", "1h-2h", "infs"].iter().all(|text| frames(text).unwrap_err().contains("expected")));
    }
}
