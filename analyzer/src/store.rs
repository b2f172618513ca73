//! Reads, checks and encodes `RESULTS.json`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::results::{FORMAT, Mode, Results, Trace, Variant};

const NOT_RESULTS: &str = "it is not a results file (glreel bench -o FILE writes one)";
/// From a nanosecond to a day.
const FRAME_MS: RangeInclusive<f32> = 1e-6..=8.64e7;

impl Results {
    /// Reads and checks a results file. Derived figures are recomputed, so they cannot disagree with the rounds.
    pub fn load(path: &Path) -> Result<Self> {
        read(path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }
}

fn read(path: &Path) -> Result<Results> {
    #[derive(Deserialize)]
    struct Version {
        #[serde(default)]
        format: u64,
    }

    let json = read_json(path)?;
    // The version is read alone, since a newer format may not parse as this one.
    let Version { format } = serde_json::from_slice(&json).context("it is damaged or not a results file")?;
    ensure!(format > 0, NOT_RESULTS);
    ensure!(format <= FORMAT.into(), "it has format {format} and this glreel reads up to {FORMAT}: upgrade glreel");

    let mut results: Results = serde_json::from_slice(&json).context("it is damaged")?;
    ensure!(!results.traces.is_empty(), "it holds no measurements");
    for trace in &results.traces {
        check_trace(trace).with_context(|| format!("trace {:?}", trace.file))?;
    }
    results.remove_folders();
    results.summarise();
    Ok(results)
}

/// Looks at the start first: a trace given by mistake may be gigabytes long.
fn read_json(path: &Path) -> Result<Vec<u8>> {
    const BOM: &[u8] = "\u{feff}".as_bytes();
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(BOM) {
        file.consume(BOM.len());
    }
    ensure!(file.fill_buf()?.trim_ascii_start().starts_with(b"{"), NOT_RESULTS);
    let mut json = Vec::new();
    file.read_to_end(&mut json)?;
    Ok(json)
}

fn check_trace(trace: &Trace) -> Result<()> {
    let Trace { first_frame, last_frame, .. } = *trace;
    ensure!(first_frame <= last_frame && last_frame <= u32::MAX.into(), "{first_frame}-{last_frame} is no frame range");
    ensure!(!trace.variants.is_empty(), "it has no baseline");
    for variant in &trace.variants {
        check_variant(variant, trace.frames()).with_context(|| format!("variant {:?}", variant.transforms))?;
    }
    Ok(())
}

fn check_variant(variant: &Variant, frames: u64) -> Result<()> {
    for (name, counts) in [("call", &variant.calls), ("draw", &variant.draws)] {
        let found = counts.len() as u64;
        ensure!(found == 0 || found == frames, "{found} {name} counts for {frames} frames");
    }
    for round in Mode::ALL.iter().filter_map(|&mode| variant.timing(mode)).flat_map(|timing| &timing.rounds) {
        ensure!(round.len() as u64 == frames, "a round has {} times for {frames} frames", round.len());
        for ms in round {
            ensure!(FRAME_MS.contains(ms), "{ms:?} ms is no frame time");
        }
    }
    if let Some(ms) = variant.cost.map(|cost| cost.optimise_ms_per_frame) {
        ensure!((0.0..=f64::from(*FRAME_MS.end())).contains(&ms), "{ms:?} ms is no cost per frame");
    }
    if let Some(mean) = variant.overdraw.as_ref().map(|overdraw| overdraw.mean) {
        ensure!((0.0..=u16::MAX.into()).contains(&mean), "{mean:?} is no overdraw");
    }
    if let Some(likeness) = &variant.likeness {
        for ssim in [likeness.mean_ssim, likeness.worst_ssim] {
            ensure!(ssim.abs() <= 1.0, "{ssim:?} is no SSIM");
        }
        ensure!((0.0..=1.0).contains(&likeness.differing_share), "{:?} is no share", likeness.differing_share);
    }
    Ok(())
}
