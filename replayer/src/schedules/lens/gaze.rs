//! Where the viewer looks, and the files that eye trackers and spreadsheets keep that in.

use anyhow::{Context, Result, bail, ensure};
use std::io::Read;
use std::sync::Arc;

const MAX_BYTES: u64 = 256 << 20;
/// Where all of a file's places are within this, they are parts of the screen and not pixels.
const LARGEST_PART: f64 = 2.0;

#[derive(Clone)]
pub enum Gaze {
    Centre,
    Mouse,
    Recorded(Arc<Track>),
}

#[derive(Debug, PartialEq)]
pub struct Track {
    /// Frame numbers, or else seconds from the first sample.
    by_frame: bool,
    in_pixels: bool,
    /// When, x and y, from the top left. Blinks are left out.
    samples: Vec<[f64; 3]>,
}

fn words(name: &str) -> Vec<String> {
    name.split(|next: char| !next.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Which columns have the time or frame, x and y. With them, the seconds in a unit of time, or `None` for frames.
fn columns(header: &[&str]) -> Option<([usize; 3], Option<f64>)> {
    let find = |test: &dyn Fn(&str) -> bool| header.iter().position(|name| words(name).iter().any(|word| test(word)));
    let [x, y] = ["x", "y"]
        .map(|axis| find(&|word| word.strip_suffix(axis).is_some_and(|rest| ["", "gaze", "pos"].contains(&rest))));
    let frame = find(&|word| word.starts_with("frame"));
    let when = frame.or(find(&|word| word.contains("time") || ["t", "s", "ms", "seconds"].contains(&word)))?;
    let unit = |word: &String| match &**word {
        "ms" | "milliseconds" => Some(1e-3),
        "us" | "µs" | "μs" | "microseconds" => Some(1e-6),
        "ns" | "nanoseconds" => Some(1e-9),
        _ => None,
    };
    // With the wrong separator, all names are in one cell.
    Some((
        [when, x?, y.filter(|&y| Some(y) != x)?],
        frame.is_none().then(|| words(header[when]).iter().find_map(unit).unwrap_or(1.0)),
    ))
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").replace('−', "-").parse().ok().filter(|number: &f64| number.is_finite())
}

/// The cells of each line, if this separator gives a line of names, or of three numbers.
fn rows(text: &str, separator: u8) -> Option<Vec<csv::StringRecord>> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
    let mut rows = Vec::from_iter(format.from_reader(text.as_bytes()).into_records().flatten());
    let starts = |row: &csv::StringRecord| {
        columns(&Vec::from_iter(row)).is_some() || row.iter().take(3).filter_map(number).count() == 3
    };
    rows.drain(..rows.iter().position(starts)?);
    Some(rows)
}

impl Track {
    fn parse(text: &str) -> Result<Track> {
        let rows = b"\t;|, ".iter().find_map(|&separator| rows(text, separator));
        let rows =
            rows.context("it has no line of names such as frame,x,y or time (ms),x,y, and none of three numbers")?;
        let header = columns(&Vec::from_iter(&rows[0]));
        let (places, mut samples) = (header.map_or([0, 1, 2], |header| header.0), Vec::<[f64; 3]>::new());
        let mut start = None;
        for row in rows.iter().skip(header.is_some().into()) {
            let line = row.position().map_or(0, csv::Position::line);
            let cells = places.map(|column| row.get(column).unwrap_or_default());
            let is_blank = |cell: &&str| ["", "nan", "na", "n/a", "null", ".", "-"].contains(&&*cell.to_lowercase());
            if let Some(cell) = cells.iter().find(|cell| !is_blank(cell) && number(cell).is_none()) {
                bail!("line {line} has {cell:?}, which is not a number");
            }
            start = start.or(number(cells[0]));
            let [Some(when), Some(x), Some(y)] = cells.map(number) else { continue };
            ensure!(
                samples.last().is_none_or(|last| last[0] <= when),
                "line {line} goes back in time, to {}",
                cells[0]
            );
            samples.push([when, x, y]);
        }
        ensure!(!samples.is_empty(), "it has no sample with a place");
        let is_whole = samples.iter().all(|sample| sample[0].fract() == 0.0);
        ensure!(
            header.is_some() || !is_whole,
            "its first column may be frames or a time; add a first line such as frame,x,y"
        );
        let seconds = header.map_or(Some(1.0), |header| header.1);
        if let Some((unit, start)) = seconds.zip(start) {
            samples.iter_mut().for_each(|sample| sample[0] = (sample[0] - start) * unit);
        }
        let in_pixels = samples.iter().any(|sample| sample[1].abs().max(sample[2].abs()) > LARGEST_PART);
        Ok(Track { by_frame: seconds.is_none(), in_pixels, samples })
    }

    fn load(path: &str) -> Result<Track> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        ensure!((bytes.len() as u64) < MAX_BYTES, "it is over the limit of 256 MiB");
        Track::parse(&encoding_rs::UTF_8.decode(&bytes).0)
    }
}

impl Gaze {
    pub fn of(text: &str) -> Result<Gaze, String> {
        match text {
            "centre" | "center" => Ok(Gaze::Centre),
            "mouse" => Ok(Gaze::Mouse),
            path => Track::load(path)
                .map(|track| Gaze::Recorded(track.into()))
                .map_err(|cause| format!("cannot read the gaze file {path}: {cause:#}")),
        }
    }

    /// In parts of the screen, from its bottom left. `seconds` count from the range's start.
    pub fn at(&self, (frame, seconds): (u64, f64), mouse: Option<[f64; 2]>, size: [i32; 2]) -> [f32; 2] {
        let (place, in_pixels) = match (self, mouse) {
            (Gaze::Mouse, Some(place)) => (place, true),
            (Gaze::Recorded(track), _) => {
                let now = if track.by_frame { frame as f64 } else { seconds };
                let [_, x, y] =
                    track.samples[track.samples.partition_point(|sample| sample[0] <= now).saturating_sub(1)];
                ([x, y], track.in_pixels)
            }
            _ => ([0.5; 2], false),
        };
        let [x, y] =
            [0, 1].map(|axis| (place[axis] / if in_pixels { size[axis].into() } else { 1.0 }).clamp(0.0, 1.0) as f32);
        [x, 1.0 - y]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exports_of_one_recording_give_one_track() {
        let clean = Track::parse("time,x,y\n0,0.25,0.5\n0.5,0.75,0.125\n").unwrap();
        assert_eq!(clean.samples, [[0.0, 0.25, 0.5], [0.5, 0.75, 0.125]]);
        for text in [
            "Participant 3\r\n\r\nTime;X;Y\r\n0;0,25;0,5\r\n0,2;;\r\n0,5;0,75;0,125\r\n;;\r\n",
            "Pupil\tGaze point Y\tRecording timestamp [ms]\tGaze point X\n3\t0.5\t7000\t0.25\n\tNaN\t7100\tNaN\n3\t0.125\t7500\t0.75",
            "\"10,0\",\"0,25\",\"0,5\"\n\"10,5\",\"0,75\",\"0,125\"",
        ] {
            assert_eq!(Track::parse(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn a_blink_keeps_the_last_place_and_pixels_count_from_the_top() {
        let gaze = Gaze::Recorded(Track::parse("frame,x,y\n4,100,50\n5,,\n6,400,200").unwrap().into());
        assert_eq!(
            [0, 5, 9].map(|frame| gaze.at((frame, 0.0), None, [400, 200])),
            [[0.25, 0.75], [0.25, 0.75], [1.0, 0.0]]
        );
    }

    #[test]
    fn what_is_ambiguous_or_wrong_is_named() {
        for (text, cause) in [
            ("0,1,1\n16,1,1", "frames or a time"),
            ("t,x,y\n0,left,1", "line 2"),
            ("t,x,y\n2,1,1\n1,1,1", "back in time"),
            ("", "no line"),
        ] {
            assert!(Track::parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
