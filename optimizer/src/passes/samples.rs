//! Gives multisampled framebuffer objects fewer samples. A window's own are a matter of how it was made.

use super::pass::{Pass, PassContext};
use super::stand_ins::{StandIn, context, substitute, with_neighbours};
use crate::ir::frame::Frame;
use crate::ir::framebuffer::Storage;
use crate::ir::graph::Work;
use crate::ir::reason::Reason;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::Effect;
use std::collections::BTreeSet;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::TEXTURES, run: samples };

const COUNT: OptionSpec = OptionSpec::new("count", "1", Kind::Whole(1..=16), "the most samples that a pixel keeps");

pub const ENTRY: Entry = Entry {
    name: "samples",
    about: "give multisampled framebuffer objects fewer samples",
    class: PictureClass::Lossy,
    options: &[COUNT],
    advice: &[Advice {
        name: "samples",
        order: 103,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::None,
        title: "Turn multisampling off",
        remedy: "Offer a setting for the number of samples, or smooth the edges in a pass of its own.",
        also_costs: None,
    }],
};

fn lower_samples(frame: &mut Frame, most: u32) -> Result<&'static str, Reason> {
    let drawn = frame.work().filter_map(|work| work.renders_to()).flat_map(|target| &target.0);
    let drawn = BTreeSet::from_iter(drawn.map(|image| image.object));
    let has_more = |storage: Storage| storage.samples > most;
    let attached = frame.framebuffers.attached.iter().filter(|it| it.storage.is_some_and(has_more));
    let objects = BTreeSet::from_iter(attached.map(|it| it.object).filter(|object| drawn.contains(object)));
    if objects.is_empty() {
        return Err("frames that draw to no framebuffer object with more samples");
    }
    let (context, images) = (context(frame)?, with_neighbours(frame, objects)?);
    let is_resolve =
        |work: &Work| work.func.is_some_and(|func| func.effect == Effect::Copy) && work.access.target.is_some();
    if frame.work().any(|work| !is_resolve(&work) && work.reads().any(|read| images.contains_key(&read.object))) {
        return Err("frames whose shaders read single samples");
    }
    let samples = if most > 1 { most } else { 0 };
    let stand_in = |(object, storage)| (object, StandIn::renderbuffer(context, object, Storage { samples, ..storage }));
    substitute(frame, &images.into_iter().map(stand_in).collect());
    Ok("frames drawn with fewer samples")
}

fn samples(frames: &mut [Frame], context: &PassContext, outcome: &mut Outcome) {
    let most = context.chosen(&ENTRY).number(&COUNT).unwrap_or(1);
    frames.iter_mut().for_each(|frame| _ = outcome.tally(lower_samples(frame, most)));
}
