//! Reads the tables that eye trackers and spreadsheets keep gaze in. A unit that a file does not state is taken from
//! its values only where they allow no other.

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use std::io::Read;
use std::ops::RangeInclusive;

const MAX_BYTES: u64 = 256 << 20;
/// What a fraction of the window can be. Trackers follow the eye a little beyond the screen.
const FRACTIONS: RangeInclusive<f64> = -0.25..=2.0;
const HOW_TO_STATE_UNIT: &str = "add :gaze-unit=fraction, percent or pixels, or name the columns as in x (px),y (px)";

/// Of x and y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Fraction,
    Percent,
    Pixels,
}

#[derive(Debug, PartialEq)]
pub struct Track {
    /// Frame numbers, or else seconds from the first row.
    by_frame: bool,
    unit: Unit,
    /// When, x and y, from the top left. Blinks are left out.
    samples: Vec<[f64; 3]>,
    /// The medians of x and of y.
    middle: [f64; 2],
}

/// Which cells have the time or frame, x and y.
type Columns = [usize; 3];

/// A row with a time and a place.
struct Sample {
    values: [f64; 3],
    /// Where the row starts in the text.
    offset: usize,
}

fn words(name: &str) -> Vec<String> {
    name.split(|next: char| !next.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_frame(word: &str) -> bool {
    word.starts_with("frame")
}

fn columns(header: &StringRecord) -> Option<Columns> {
    let find = |test: &dyn Fn(&str) -> bool| header.iter().position(|name| words(name).iter().any(|word| test(word)));
    let [x, y] = ["x", "y"]
        .map(|axis| find(&|word| word.strip_suffix(axis).is_some_and(|rest| ["", "gaze", "pos"].contains(&rest))));
    let when =
        find(&is_frame).or(find(&|word| word.contains("time") || ["t", "s", "ms", "seconds"].contains(&word)))?;
    // With the wrong separator, all names are in one cell.
    Some([when, x?, y.filter(|&y| Some(y) != x)?])
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").replace('−', "-").parse().ok().filter(|number: &f64| number.is_finite())
}

/// The rows from the first that has names or three numbers, if this separator gives one.
fn rows(text: &str, separator: u8) -> Option<Vec<StringRecord>> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
    let mut rows = Vec::from_iter(format.from_reader(text.as_bytes()).into_records().flatten());
    let starts = |row: &StringRecord| columns(row).is_some() || row.iter().take(3).filter_map(number).count() == 3;
    rows.drain(..rows.iter().position(starts)?);
    Some(rows)
}

fn offset(row: &StringRecord) -> usize {
    row.position().map_or(0, |position| position.byte() as usize)
}

/// The number that an editor shows for a row. The CSV reader starts a row before any line breaks that precede it.
fn line(text: &str, offset: usize) -> usize {
    let breaks = text.as_bytes()[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let before = &text.as_bytes()[..offset + breaks];
    let ends_line = |at: &usize| before[*at] == b'\n' || before[*at] == b'\r' && before.get(at + 1) != Some(&b'\n');
    1 + (0..before.len()).filter(ends_line).count()
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// The seconds in a unit of the time column, whose `name` is empty in a file without names.
fn time_unit(text: &str, name: &str, samples: &[Sample]) -> Result<f64> {
    let stated = |word: &String| match &**word {
        "min" | "minutes" => Some(60.0),
        "s" | "sec" | "secs" | "seconds" => Some(1.0),
        "ms" | "msec" | "millis" | "milliseconds" => Some(1e-3),
        "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(1e-6),
        "ns" | "nsec" | "nanos" | "nanoseconds" => Some(1e-9),
        _ => None,
    };
    if let Some(unit) = words(name).iter().find_map(stated) {
        return Ok(unit);
    }
    // No tracker takes a second from one sample to the next, so such steps may be in any unit.
    let step = |pair: &[Sample]| pair[1].values[0] - pair[0].values[0];
    let usual = median(samples.windows(2).map(step).filter(|&step| step > 0.0)).unwrap_or(0.0);
    if let Some(pair) = samples.windows(2).find(|pair| usual >= 1.0 && step(pair) >= 1.0) {
        bail!(
            "line {} has the time {}, after {}, which may be in seconds or in a smaller unit; name the columns as in \
             time (ms),x,y, with s, ms, us or ns",
            line(text, pair[1].offset),
            pair[1].values[0],
            pair[0].values[0]
        );
    }
    Ok(1.0)
}

impl Unit {
    /// From the value of the option `gaze-unit`.
    pub fn named(word: &str) -> Option<Unit> {
        [Unit::Fraction, Unit::Percent, Unit::Pixels].into_iter().find(|unit| unit.name() == word)
    }

    fn name(self) -> &'static str {
        match self {
            Unit::Fraction => "fraction",
            Unit::Percent => "percent",
            Unit::Pixels => "pixels",
        }
    }

    /// The unit that a column's name states. Trackers join it to other letters, as in `MCSnorm` and `DACSpx`.
    fn of_column(name: &str) -> Result<Option<Unit>> {
        let has = |endings: &[&str]| words(name).iter().any(|word| endings.iter().any(|end| word.ends_with(end)));
        ensure!(
            !name.contains('°') && !has(&["mm", "cm", "deg", "degrees", "rad", "radians", "ndc"]),
            "the column {name:?}, whose unit does not give a place in the window; export pixels or fractions of it"
        );
        Ok(match name {
            _ if has(&["px", "pixel", "pixels"]) => Some(Unit::Pixels),
            _ if name.contains('%') || has(&["percent"]) => Some(Unit::Percent),
            _ if has(&["fraction", "norm", "normalised", "normalized"]) => Some(Unit::Fraction),
            _ => None,
        })
    }

    fn of_header(text: &str, header: &StringRecord, [_, x, y]: Columns) -> Result<Option<Unit>> {
        let line = line(text, offset(header));
        let of =
            |column: usize| Unit::of_column(&header[column]).map_err(|what| anyhow::anyhow!("line {line} has {what}"));
        let (of_x, of_y) = (of(x)?, of(y)?);
        ensure!(
            of_x.zip(of_y).is_none_or(|(of_x, of_y)| of_x == of_y),
            "line {line} has the columns {:?} and {:?}; give both one unit",
            &header[x],
            &header[y]
        );
        Ok(of_x.or(of_y))
    }

    fn of_values(text: &str, samples: &[Sample]) -> Result<Unit> {
        let beyond = |sample: &Sample| sample.values[1..].iter().copied().find(|value| !FRACTIONS.contains(value));
        let (large, small): (Vec<_>, Vec<_>) = samples.iter().partition(|sample| beyond(sample).is_some());
        let Some((first, value)) = large.first().and_then(|first| Some((first, beyond(first)?))) else {
            return Ok(Unit::Fraction);
        };
        let place = |sample: &Sample| {
            format!("line {} has the place {}, {}", line(text, sample.offset), sample.values[1], sample.values[2])
        };
        // The corner, which trackers also write for a lost eye, is the same in every unit.
        let small = Vec::from_iter(small.into_iter().filter(|sample| sample.values[1..] != [0.0; 2]));
        let largest = samples.iter().flat_map(|sample| &sample.values[1..]).fold(0.0, |most, value| value.max(most));
        let has_decimals = |sample: &&&Sample| sample.values[1..].iter().any(|value| value.fract() != 0.0);
        if small.len() >= large.len() {
            bail!(
                "{}, and {value} is no fraction of the window as the values of other lines are; correct it, \
                 {HOW_TO_STATE_UNIT}",
                place(first)
            );
        }
        if let Some(odd) = small.iter().find(has_decimals).filter(|_| largest > 100.0) {
            bail!(
                "{}, which looks like fractions of the window among pixels; correct it, {HOW_TO_STATE_UNIT}",
                place(odd)
            );
        }
        ensure!(
            largest > 100.0,
            "{}: {value} is no fraction of the window from its top left, and may be percent or pixels; {HOW_TO_STATE_UNIT}",
            place(first)
        );
        Ok(Unit::Pixels)
    }
}

/// With the time of the first row, which may be a blink.
fn samples(text: &str, rows: &[StringRecord], columns: Columns) -> Result<(Vec<Sample>, f64)> {
    let (mut samples, mut start) = (Vec::<Sample>::new(), None);
    for row in rows {
        let (cells, offset) = (columns.map(|column| row.get(column).unwrap_or_default()), offset(row));
        let is_blank = |cell: &&str| ["", "nan", "na", "n/a", "null", ".", "-"].contains(&&*cell.to_lowercase());
        if let Some(cell) = cells.iter().find(|cell| !is_blank(cell) && number(cell).is_none()) {
            bail!("line {} has {cell:?}, which is not a number", line(text, offset));
        }
        start = start.or(number(cells[0]));
        let [Some(when), Some(x), Some(y)] = cells.map(number) else { continue };
        ensure!(
            samples.last().is_none_or(|last| last.values[0] <= when),
            "line {} goes back in time, to {}",
            line(text, offset),
            cells[0]
        );
        samples.push(Sample { values: [when, x, y], offset });
    }
    let start = start.filter(|_| !samples.is_empty()).context("it has no sample with a place")?;
    Ok((samples, start))
}

impl Track {
    fn parse(text: &str, unit: Option<Unit>) -> Result<Track> {
        let rows = b"\t;|, ".iter().find_map(|&separator| rows(text, separator));
        let rows =
            rows.context("it has no line of names such as frame,x,y or time (ms),x,y, and none of three numbers")?;
        let names = columns(&rows[0]);
        let (samples, start) = samples(text, &rows[names.is_some().into()..], names.unwrap_or([0, 1, 2]))?;
        ensure!(
            names.is_some() || samples.iter().any(|sample| sample.values[0].fract() != 0.0),
            "its first column may be frames or a time; add a first line such as frame,x,y"
        );
        let when = names.map_or("", |[when, ..]| &rows[0][when]);
        let by_frame = words(when).iter().any(|word| is_frame(word));
        let (start, scale) = if by_frame { (0.0, 1.0) } else { (start, time_unit(text, when, &samples)?) };
        let stated = match (unit, names) {
            (None, Some(names)) => Unit::of_header(text, &rows[0], names)?,
            _ => unit,
        };
        let unit = stated.map_or_else(|| Unit::of_values(text, &samples), Ok)?;
        let middle = [1, 2].map(|axis| median(samples.iter().map(|sample| sample.values[axis])).unwrap_or_default());
        let samples = samples.iter().map(|&Sample { values: [when, x, y], .. }| [(when - start) * scale, x, y]);
        Ok(Track { by_frame, unit, samples: samples.collect(), middle })
    }

    pub fn load(path: &str, unit: Option<Unit>) -> Result<Track> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        ensure!((bytes.len() as u64) < MAX_BYTES, "it is over the limit of 256 MiB");
        Track::parse(&encoding_rs::UTF_8.decode(&bytes).0, unit)
    }

    /// In fractions of a window of `size`, from its top left.
    pub fn at(&self, frame: u64, seconds: f64, size: [f64; 2]) -> Result<[f64; 2]> {
        let whole = match self.unit {
            Unit::Fraction => [1.0; 2],
            Unit::Percent => [100.0; 2],
            Unit::Pixels => size,
        };
        ensure!(
            (0..2).all(|axis| (0.0..=whole[axis]).contains(&self.middle[axis])),
            "the gaze file's places, in the unit {}, lie around {}, {}, which is outside the window of {}x{}; give \
             another :gaze-unit, or export fractions of the screen",
            self.unit.name(),
            self.middle[0],
            self.middle[1],
            size[0],
            size[1]
        );
        let now = if self.by_frame { frame as f64 } else { seconds };
        let [_, x, y] = self.samples[self.samples.partition_point(|sample| sample[0] <= now).saturating_sub(1)];
        Ok([x / whole[0], y / whole[1]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: [f64; 2] = [400.0, 200.0];

    #[test]
    fn exports_of_one_recording_give_one_track() {
        let clean = Track::parse("time,x,y\n0,0.25,0.5\n0.5,0.75,0.125\n", None).unwrap();
        assert_eq!(clean.samples, [[0.0, 0.25, 0.5], [0.5, 0.75, 0.125]]);
        for text in [
            "Participant 3\r\n\r\nTime;X;Y\r\n0;0,25;0,5\r\n0,2;;\r\n0,5;0,75;0,125\r\n;;\r\n",
            "Pupil\tGaze point Y\tRecording timestamp [ms]\tGaze point X\n3\t0.5\t7000\t0.25\n\tNaN\t7100\tNaN\n3\t0.125\t7500\t0.75",
            "\"10,0\",\"0,25\",\"0,5\"\n\"10,5\",\"0,75\",\"0,125\"",
        ] {
            assert_eq!(Track::parse(text, None).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn a_blink_keeps_the_last_place() {
        let track = Track::parse("frame,x,y\n4,100,50\n5,,\n6,400,200", None).unwrap();
        let places = [0, 5, 9].map(|frame| track.at(frame, 0.0, WINDOW).unwrap());
        assert_eq!(places, [[0.25, 0.25], [0.25, 0.25], [1.0, 1.0]]);
    }

    #[test]
    fn a_unit_comes_from_the_option_the_names_or_values_that_allow_no_other() {
        for (text, option) in [
            ("frame,x,y\n0,0.25,0.25\n1,0.5,0.5\n2,1.1,-0.1", None),
            ("frame,x,y\n0,100,50\n1,0,0\n2,300.5,120", None),
            ("frame,x,y\n0,0.25,0.25\n1,0.5,0.5\n2,7,0.5", Some(Unit::Fraction)),
            ("frame,x,y\n0,25,25", Some(Unit::Percent)),
            ("frame,x (%),y (%)\n0,100,50", Some(Unit::Pixels)),
            ("frame,x (%),y (%)\n0,25,25", None),
            ("frame,Gaze point X [DACS px],Gaze point Y [DACS px]\n0,100,50", None),
            ("frame,norm_pos_x,norm_pos_y\n0,0.25,0.25\n1,0.5,0.5\n2,7,0.5", None),
        ] {
            assert_eq!(Track::parse(text, option).unwrap().at(0, 0.0, WINDOW).unwrap(), [0.25; 2], "{text}");
        }
    }

    #[test]
    fn what_is_unclear_or_wrong_is_named_with_its_line_and_the_fix() {
        let cases: [(&str, &[&str]); 12] = [
            ("frame,x,y\n0,0.5,0.5\n1,0.4,0.5\n2,0.5,2.5", &["line 4", "2.5", "gaze-unit"]),
            ("Title\r\n\r\nframe;x;y\r\n0;0,5;0,5\r\n\r\n1;999;999", &["line 6", "999", "gaze-unit"]),
            ("frame,x,y\r0,300,200\r1,0.5,0.5\r2,310,210", &["line 3", "0.5", "gaze-unit"]),
            ("frame,x,y\n0,50,50\n1,25,80", &["line 2", "50", "percent or pixels", "gaze-unit"]),
            ("frame,x,y\n0,0.5,0.5\n1,-0.8,0.1", &["line 3", "-0.8", "gaze-unit"]),
            ("frame,x (deg),y (deg)\n0,0.5,0.5", &["line 1", "x (deg)", "export pixels"]),
            ("frame,x (px),y (%)\n0,5,5", &["line 1", "y (%)", "one unit"]),
            ("time,x,y\n0,0.5,0.5\n16,0.5,0.5\n33,0.5,0.5", &["line 3", "16", "time (ms)"]),
            ("0,1,1\n16,1,1", &["frames or a time"]),
            ("t,x,y\n0,left,1", &["line 2", "left"]),
            ("t,x,y\n2,1,1\n1,1,1", &["line 3", "back in time"]),
            ("", &["no line"]),
        ];
        for (text, words) in cases {
            let message = Track::parse(text, None).unwrap_err().to_string();
            assert!(words.iter().all(|word| message.contains(word)), "{text}: {message}");
        }
    }

    #[test]
    fn pixels_of_a_larger_screen_are_refused() {
        let track = Track::parse("frame,x,y\n0,960,540\n1,900,500\n2,100,100", None).unwrap();
        assert!(track.at(0, 0.0, WINDOW).unwrap_err().to_string().contains("outside the window of 400x200"));
    }
}
