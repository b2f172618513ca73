//! A range of frames, as users type it.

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
            _ => Err("expected frame numbers such as 100-199, or one such as 100".to_owned()),
        }
    }
}

impl std::fmt::Display for FrameRange {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}-{}", self.first, self.last)
    }
}
