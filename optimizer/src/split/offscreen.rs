//! Finds the render passes to framebuffer objects that workers can share. Each worker draws one tile of such a pass,
//! and gets the others' tiles after its last draw. So nothing may need the whole of its images before then.

use super::plan::{FRAGMENTS_A_TRIANGLE, Place, weight};
use super::{hazards, planes};
use crate::ir::access::Operation;
use crate::ir::footprint::GRID;
use crate::ir::frame::{Draw, Frame, Run};
use crate::ir::reason::Reason;
use crate::lens::targets::{depth_image, framebuffer, images, pixels};
use glapi::Effect;
use glstate::digest::digest;
use glstate::live::{NoCopy, Setup};
use glstate::{Image, ObjectId};
use reel::Size;
use reel::marks::{Formats, MOST_EXCHANGED_BYTES, RenderPass};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// Waiting for each other costs the workers about as much as so many fragments, and exchanging a pixel so much of one.
const FRAGMENTS_A_MEETING: f32 = 4096.0;
const FRAGMENTS_A_PIXEL: f32 = 0.5;

pub struct SharedPass {
    /// The run before whose barrier it starts, if that clears it.
    pub cleared_by: Option<usize>,
    exchanged: Vec<Image>,
    pub mark: RenderPass,
}

impl SharedPass {
    /// Whether a worker may confine the operation to its tile.
    pub fn confines(&self, operation: &Operation) -> bool {
        let target = operation.access.target.iter().flat_map(|target| &target.0);
        let mut written = target.filter(|image| operation.access.writes.contains(&image.object)).peekable();
        operation.func.effect == Effect::Clear
            && written.peek().is_some()
            && written.all(|image| self.exchanged.contains(image))
    }
}

/// Draws that follow each other to one framebuffer object.
struct Sequence<'a> {
    frame: &'a Frame,
    places: RangeInclusive<Place>,
    draws: Vec<(&'a Draw, &'a Setup)>,
    images: Vec<Image>,
    read: FxHashSet<ObjectId>,
}

fn reads(draw: &Draw) -> impl Iterator<Item = ObjectId> {
    draw.access.iter().flat_map(|access| &access.reads).map(|read| read.object)
}

fn has(images: &[Image], object: ObjectId) -> bool {
    images.iter().any(|image| image.object == object)
}

/// Whether the barrier does nothing with the images but clear them.
fn only_clears(run: &Run, images: &[Image]) -> bool {
    let is_harmless = |Operation { func, access, .. }: &Operation| {
        let is_clear = func.effect == Effect::Clear && access.target.is_some();
        !access.reads.iter().any(|read| has(images, read.object))
            && (is_clear || !access.writes.iter().any(|&object| has(images, object)))
    };
    run.operations.iter().all(is_harmless) && !hazards::changes_context(run)
}

impl<'a> Sequence<'a> {
    fn takes(&self, (run, _): Place, draw: &Draw) -> bool {
        let (runs, (start, end)) = (&self.frame.runs, (self.places.start().0, self.places.end().0));
        let new = Vec::from_iter(images(draw).filter(|image| !self.images.contains(image)).copied());
        let keeps_images = |run: &Run| only_clears(run, &self.images) && !hazards::attaches(run);
        framebuffer(&draw.state) == framebuffer(&self.draws[0].0.state)
            && runs[end..run].iter().all(keeps_images)
            && !reads(draw).any(|object| has(&self.images, object) || has(&new, object))
            && new.iter().all(|image| !self.read.contains(&image.object))
            && (new.is_empty() || runs[start..run].iter().all(|run| only_clears(run, &new)))
    }

    fn add(&mut self, place: Place, draw: &'a Draw, setup: &'a Setup) {
        self.places = *self.places.start()..=place;
        self.draws.push((draw, setup));
        self.read.extend(reads(draw));
        for image in images(draw) {
            if !self.images.contains(image) {
                self.images.push(*image);
            }
        }
    }

    fn formats(&self) -> Result<Formats, Reason> {
        const RARE: Reason = "draws to targets of integers, of several layers or of a rare format";
        let mut all = None::<Formats>;
        for formats in self.draws.iter().filter_map(|(_, setup)| setup.formats) {
            let formats = formats.map_err(|cause| match cause {
                NoCopy::OldContext => "draws to textures in a context older than GL 3.3, or without texture storage",
                _ => RARE,
            })?;
            all = Some(all.unwrap_or(formats).and(formats).ok_or(RARE)?);
        }
        let formats = all.ok_or(RARE)?;
        // The samples of a pixel cannot be read one by one.
        if formats.samples > 0 { Err("draws to multisampled framebuffer objects") } else { Ok(formats) }
    }

    fn size(&self) -> Option<Size> {
        let sizes = self.images.iter().map(|image| image.size).collect::<Option<Vec<_>>>()?;
        sizes.into_iter().reduce(|a, b| Size { width: a.width.min(b.width), height: a.height.min(b.height) })
    }

    /// A driver may not count samples, so the footprints stand in for them.
    fn fragments(&self) -> f32 {
        let fragments = |(draw, setup): &(&Draw, &Setup)| {
            let tiles = draw.facts().map_or(0, |facts| facts.footprint.tiles().count());
            let covered = pixels(setup.viewport) * tiles as f32 / (GRID * GRID) as f32;
            covered.max((FRAGMENTS_A_TRIANGLE * weight(draw)) as f32)
        };
        self.draws.iter().map(fragments).sum()
    }

    /// The first of the runs just before it whose barrier clears it. The draw before it is in run `since`.
    fn cleared_by(&self, since: usize) -> Option<usize> {
        let (runs, reads_itself) = (&self.frame.runs, self.read.iter().any(|&object| has(&self.images, object)));
        let before = (since..self.places.start().0).rev().take_while(|&run| only_clears(&runs[run], &self.images));
        let clears = |&run: &usize| {
            runs[run].operations.iter().flat_map(|it| &it.access.writes).any(|&object| has(&self.images, object))
        };
        before.filter(clears).last().filter(|_| !reads_itself)
    }

    /// Whether the pass clears its depth buffer first, and nothing else in the frame needs that.
    fn has_depth_to_itself(&self, cleared_by: Option<usize>) -> bool {
        let Some((Image { object, .. }, from)) = depth_image(self.draws[0].0).zip(cleared_by) else { return false };
        let mut clears = self.frame.runs[from..self.places.start().0].iter().flat_map(|run| &run.operations);
        let tests = |draw: &Draw| {
            depth_image(draw).is_some_and(|image| image.object == object)
                && draw.facts().map_or(true, |facts| facts.setup.depth_func.is_some() || facts.setup.tests_stencil)
        };
        clears.any(|clear| clear.access.writes.contains(&object))
            && self.frame.work().all(|work| work.reads().all(|read| read.object != object))
            && self.frame.draws().filter(|(_, draw)| tests(draw)).count()
                == self.draws.iter().filter(|(draw, _)| tests(draw)).count()
    }

    fn shared(&self, since: usize) -> Result<SharedPass, Reason> {
        let (formats, size) = (self.formats()?, self.size().ok_or("draws to targets whose size is not known")?);
        if self.fragments() < FRAGMENTS_A_MEETING + FRAGMENTS_A_PIXEL * pixels(size.into()) {
            return Err("draws of render passes that cost less than exchanging their pixels");
        }
        let (cleared_by, is_es) = (self.cleared_by(since), self.frame.runs[self.places.start().0].version.es);
        let has_depth = self.draws.iter().any(|(_, setup)| setup.writes_depth || setup.tests_stencil)
            && !(is_es && self.has_depth_to_itself(cleared_by));
        let planes = planes::of(Formats { depth: if has_depth { formats.depth } else { 0 }, ..formats }, is_es)?;
        let mark = RenderPass { number: 0, key: 0, size, planes };
        if mark.bytes() > MOST_EXCHANGED_BYTES {
            return Err("draws to targets of over 256 MB");
        }
        let is_exchanged = |image: &&Image| mark.planes.iter().any(|plane| plane.has(image.point));
        Ok(SharedPass { cleared_by, exchanged: self.images.iter().filter(is_exchanged).copied().collect(), mark })
    }
}

/// The first and last draw of each render pass to a framebuffer object, and how it is shared or why it is not.
pub fn offscreen_passes(frame: &Frame) -> Vec<(RangeInclusive<Place>, Result<SharedPass, Reason>)> {
    let (mut sequences, mut previous) = (Vec::<(usize, Sequence)>::new(), None::<Place>);
    for (index, run) in frame.runs.iter().enumerate() {
        for (place, draw) in run.steps.iter().enumerate().filter_map(|(at, step)| Some(((index, at), step.draw()?))) {
            let previous = previous.replace(place);
            let Some(setup) = draw.facts().ok().map(|facts| &facts.setup).filter(|setup| !setup.is_window) else {
                continue;
            };
            let open = sequences.last().map(|(_, last)| last).filter(|last| Some(*last.places.end()) == previous);
            if !open.is_some_and(|open| open.takes(place, draw)) {
                let (draws, images, read) = Default::default();
                let since = previous.map_or(0, |(run, _)| run);
                sequences.push((since, Sequence { frame, places: place..=place, draws, images, read }));
            }
            sequences.last_mut().into_iter().for_each(|(_, last)| last.add(place, draw, setup));
        }
    }
    let (mut number, mut counts) = (0, FxHashMap::<u64, u32>::default());
    let pass = |(since, sequence): (usize, Sequence)| {
        let mut shared = sequence.shared(since);
        if let Ok(SharedPass { mark, .. }) = &mut shared {
            let target = digest(Vec::from_iter(sequence.images.iter().map(|it| (it.object, it.level, it.layer))));
            let count = counts.entry(target).and_modify(|count| *count += 1).or_default();
            (mark.number, mark.key) = (number, digest((target, *count)));
            number += 1;
        }
        (sequence.places, shared)
    };
    sequences.into_iter().map(pass).collect()
}
