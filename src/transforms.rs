//! `glreel transforms`, and what the commands that take `-t` say about one.

use crate::likeness::Samples;
use crate::terminal::{counted, warn};
use analyzer::results::Likeness;
use anyhow::Result;
use optimizer::{PASSES, PictureClass, Pipeline};
use replayer::{Evidence, Player, Proof};
use std::io::{Write, stdout};

pub fn run() -> Result<()> {
    let mut out = stdout().lock();
    writeln!(out, "{:<16}{:<9}what it does", "pass", "picture")?;
    for pass in PASSES {
        writeln!(out, "{:<16}{:<9}{}", pass.name, pass.class, pass.about)?;
        for option in pass.options {
            writeln!(out, "{:<25}:{}={} takes {}: {}", "", option.name, option.default, option.kind, option.about)?;
        }
    }
    writeln!(
        out,
        "\nGive -t a list such as coalesce,sort-depth:order=back,merge. Passes run in the order above, and every list"
    )?;
    writeln!(out, "includes dedup. `-t none` changes nothing. Calls that would break a promise stay as recorded.")?;
    for class in [PictureClass::Exact, PictureClass::Near, PictureClass::Lossy] {
        writeln!(out, "  {class:<7}{}", class.promise())?;
    }
    Ok(())
}

/// Proves the pipeline, and warns of frames that had to stay as they were.
pub fn prove(player: &mut Player, pipeline: &Pipeline, expected: &[Evidence]) -> Result<Proof> {
    let proof = replayer::prove(player, pipeline, expected)?;
    if let Some(first) = proof.spared.first() {
        let frames = counted(proof.spared.len() as u64, "frame");
        warn(format!(
            "{pipeline} could not be shown to keep the picture of {frames} (first: {first}), left wholly or partly as recorded"
        ));
    }
    Ok(proof)
}

/// How far a lossy pipeline's pictures are from the recorded ones.
pub fn loss(player: &mut Player, pipeline: &Pipeline, proof: &Proof, samples: &Samples) -> Result<Option<Likeness>> {
    if pipeline.class() == PictureClass::Lossy { samples.compare(player, proof.frames(player.reel)) } else { Ok(None) }
}
