//! `glreel transforms`, and what the commands that take `-t` say about one.

use crate::likeness::Samples;
use crate::terminal::{say, warn};
use analyzer::results::Likeness;
use analyzer::text::plural;
use anyhow::Result;
use optimizer::{PASSES, Pass, PictureClass};
use replayer::Transforms;
use replayer::schedules::SCHEDULES;
use replayer::{FrameHashes, Player, Proof};
use std::io::{Write, stdout};

pub fn run() -> Result<()> {
    let mut out = stdout().lock();
    for (heading, entries) in [("pass", PASSES.iter().map(Pass::entry).collect()), ("\nschedule", SCHEDULES.to_vec())] {
        writeln!(out, "{heading:<0$}{1:<9}what it does", 16 + heading.matches('\n').count(), "picture")?;
        for entry in entries {
            writeln!(out, "{:<16}{:<9}{}", entry.name, entry.class, entry.about)?;
            for option in entry.options {
                writeln!(out, "{:<25}:{}={} takes {}: {}", "", option.name, option.default, option.kind, option.about)?;
            }
        }
    }
    writeln!(
        out,
        "\nGive -t a list such as coalesce,sort-depth:order=back,merge. Passes run in the order above, and any of them"
    )?;
    writeln!(out, "brings dedup. `-t none` changes nothing. Calls that would break a promise stay as recorded.")?;
    for class in [PictureClass::Exact, PictureClass::Near, PictureClass::Lossy] {
        writeln!(out, "  {class:<7}{}", class.promise())?;
    }
    Ok(())
}

pub fn warn_of_fall_back(Proof { transforms, spared, .. }: &Proof) {
    if let Some(first) = spared.first() {
        let frames = plural(spared.len() as u64, "frame");
        warn(format!(
            "{transforms} could not be shown to keep the picture of {frames} (first: {first}), left wholly or partly as recorded"
        ));
    }
}

/// For each transform that was asked for and changed nothing, a sentence with the reason.
pub fn idle(proof: &Proof) -> Vec<String> {
    proof.report.idle().into_iter().map(|(name, reason)| format!("{name} did nothing: {reason}")).collect()
}

/// Proves the transforms, names those that did nothing, and warns of frames that had to stay as they were.
pub fn prove(player: &mut Player, transforms: &Transforms, expected: &[FrameHashes]) -> Result<Proof> {
    let proof = replayer::prove(player, transforms, expected)?;
    warn_of_fall_back(&proof);
    idle(&proof).iter().for_each(say);
    player.notes().for_each(warn);
    Ok(proof)
}

/// How far the proof's pictures are from the recorded ones, or from those of its reference. `None` if there are no
/// pictures, or if the transforms did nothing.
pub fn likeness(
    player: &mut Player,
    proof: &Proof,
    samples: &Samples,
    expected: &[FrameHashes],
) -> Result<Option<Likeness>> {
    if proof.report.is_idle() || !player.platform.draws() {
        return Ok(None);
    }
    let shown =
        |player: &mut Player, proof: &Proof| Samples::of_variant(player, &proof.transforms, proof.frames(player.reel)?);
    let reference = proof.transforms.reference().map(|views| replayer::prove(player, &views, expected)).transpose()?;
    let reference = reference.map(|proof| shown(player, &proof)).transpose()?;
    reference.as_ref().unwrap_or(samples).compare(&shown(player, proof)?)
}

/// The same, only for a lossy list.
pub fn loss(
    player: &mut Player,
    proof: &Proof,
    samples: &Samples,
    expected: &[FrameHashes],
) -> Result<Option<Likeness>> {
    if proof.transforms.class() == PictureClass::Lossy { likeness(player, proof, samples, expected) } else { Ok(None) }
}
