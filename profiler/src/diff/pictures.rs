//! Compares what two recordings show, and finds the first render pass that draws something else.

use super::Side;
use super::matching::Matching;
use crate::likeness::in_rgb;
use analyzer::diff::{DifferingPass, Pictures};
use analyzer::inspection::picture;
use analyzer::picture::Picture;
use anyhow::Result;
use glstate::digest::digest;
use replayer::Watch;
use replayer::inspect::{Pixels, step_through};
use std::collections::BTreeMap;

/// A larger target is compared at this size.
const LONGEST_SIDE: u32 = 8192;

impl Side<'_> {
    /// `place` counts from the start of the range.
    fn picture(&mut self, place: usize) -> Result<Option<Picture>> {
        let (frame, mut picture) = (self.benchmark.player.range.first + place as u64, None);
        self.bench().with_frames(0, None, |player, frames| {
            player.play(frames, Watch { pictures: true, ..Watch::default() }, |played| {
                if played.number == frame {
                    picture = played.picture.as_ref().map(in_rgb);
                }
                Ok(())
            })
        })?;
        Ok(picture)
    }

    /// What `keep` makes of the image that each of a frame's passes leaves, for those that are `wanted` and can be read.
    fn images<T>(
        &mut self,
        place: usize,
        wanted: impl Fn(usize) -> bool,
        keep: impl Fn(Pixels) -> T,
    ) -> Result<BTreeMap<usize, T>> {
        let (frame, mut kept) = (self.benchmark.player.range.first + place as u64, BTreeMap::new());
        let mut passes = self.workload.frames[place].passes.clone();
        passes.retain(|(pass, ..)| wanted(*pass));
        self.bench().with_frames(0, None, |player, frames| {
            step_through(player, frames, frame, |stepper| {
                for (pass, end, image) in &passes {
                    stepper.play_to(*end)?;
                    kept.extend(stepper.look(image, LONGEST_SIDE).map(|pixels| (*pass, keep(pixels))));
                }
                Ok(())
            })
        })?;
        Ok(kept)
    }
}

fn first_pass(sides: &mut [Side; 2], matching: &Matching, place: usize) -> Result<Option<DifferingPass>> {
    let [a, b] = sides.each_mut().map(|side| side.images(place, |_| true, |pixels| digest(pixels.values)));
    let (hashes, mut not_compared) = ([a?, b?], 0);
    for (pass, ..) in sides[1].workload.frames[place].passes.clone() {
        let Some(pair) = matching.passes.iter().position(|pair| pair[1] == Some(pass)) else { continue };
        let own = matching.passes[pair];
        match [0, 1].map(|side| hashes[side].get(&own[side]?)) {
            [Some(a), Some(b)] if a == b => {}
            [Some(_), Some(_)] => {
                let mut read = |side: usize| -> Result<Picture> {
                    let shown = |Pixels { size, is_depth, values }| picture(size.width, size.height, is_depth, &values);
                    let images = sides[side].images(place, |pass| Some(pass) == own[side], shown)?;
                    Ok(images.into_values().next().unwrap_or_default())
                };
                let pictures = [read(0)?, read(1)?];
                let name = matching.pass_name(sides.each_ref().map(|side| &side.workload), pair);
                return Ok(Some(DifferingPass { name, not_compared, pictures }));
            }
            _ => not_compared += 1,
        }
    }
    Ok(None)
}

/// `None` if no pair of frames shows anything.
pub fn compare(sides: &mut [Side; 2], matching: &Matching) -> Result<Option<Pictures>> {
    let [a, b] = sides.each_ref().map(|side| &side.benchmark.baseline.hashes);
    let shown = Vec::from_iter((0..a.len().min(b.len())).filter(|&at| a[at].picture.and(b[at].picture).is_some()));
    let differing = Vec::from_iter(shown.iter().copied().filter(|&at| a[at].picture != b[at].picture));
    let Some(&place) = differing.get(differing.len() / 2).or(shown.get(shown.len() / 2)) else { return Ok(None) };
    let Some((before, after)) = sides[0].picture(place)?.zip(sides[1].picture(place)?) else { return Ok(None) };
    let frames = sides.each_ref().map(|side| side.range.first + place as u64);
    let first_pass = if differing.is_empty() { None } else { first_pass(sides, matching, place)? };
    let (compared, differing) = (shown.len() as u64, differing.len() as u64);
    Ok(Some(Pictures { compared, differing, first_pass, ..Pictures::of(frames, [before, after]) }))
}
