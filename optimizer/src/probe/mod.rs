//! Replays a range draw by draw, and tries things out on each draw before making it.

mod cover;
mod keys;
pub mod overwrites;
mod placement;
pub(crate) mod premises;
pub mod scan;
mod store;

pub use store::Facts;

use crate::ir::facts::{Cover, DrawFacts, UNPROBED};
use crate::ir::footprint::Footprint;
use crate::ir::frame::{Draw, Frame, Geometry, Recorded, Run, Span, Step};
use crate::ir::mesh::{list_mode, primitive_size};
use crate::ir::track::Track;
use crate::ir::triangles::LargeTriangle;
use crate::ir::wants::Wants;
use crate::lift::range::Lifting;
use crate::lower::Lowering;
use anyhow::Result;
use cover::{CoverTrials, Phase};
use glam::Vec4;
use glapi::{Effect, Slot, f, gl};
use glstate::digest::digest;
use glstate::live::{Driver, Matrices, Trial};
use reel::{Calls, FrameRange, Reel};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// Where surfaces cross, a few samples tie by chance.
const CHANCE_TIES: u64 = 32;
/// How far back a draw that ties looks for a larger surface that it may lie on.
const LOOK_BACK: usize = 256;

struct Probe<'a> {
    driver: &'a mut dyn Driver,
    wants: Wants,
    lowering: Lowering,
    facts: Facts,
}

/// The places of a draw's counts among those to come.
#[derive(Default)]
struct Tickets {
    ties: Option<usize>,
    passed: Option<usize>,
    /// After the rest of its stretch.
    passed_at_last: Option<usize>,
    backdrop_at_last: Option<usize>,
    cover: CoverTrials,
}

/// The mode of the points, lines or triangles that a draw comes to.
fn primitives(draw: &Draw) -> Option<u32> {
    list_mode(match &draw.geometry {
        Geometry::Shared { mode, .. } => *mode,
        Geometry::Recorded(Recorded { calls, .. }) => {
            let mut calls = calls.iter().flat_map(Span::iter);
            calls.find(|call| call.func == f::glBegin || matches!(call.func.effect, Effect::Draw(_)))?.u32(0)
        }
    })
}

fn fixed_corners(draw: &Draw, matrices: &Matrices, mode: u32) -> Option<Vec<Vec4>> {
    let (_, [mesh]) = draw.meshes().ok()? else { return None };
    let (mut positions, matrix) =
        (mesh.values(Slot::GENERIC0).or_else(|| mesh.values(Slot::VERTEX))?, matrices.projection * matrices.modelview);
    positions.iter_mut().for_each(|position| *position = matrix * *position);
    Some(mesh.list(mode).into_iter().map(|index| positions[index as usize]).collect())
}

/// Marks each draw that ties, and those that it may lie on: in the same place, under the same matrix, or around it.
fn mark_multipass(draws: &mut [(&Draw, DrawFacts)]) {
    let marks = |(draw, facts): &(&Draw, DrawFacts)| {
        let place = digest(facts.footprint.bounds.map(|corner| corner.to_array().map(f32::to_bits)));
        [Some(place), facts.fixed.as_ref().map(|_| digest(&draw.state.matrices.tops()[..2]))]
    };
    let mut tied = FxHashSet::default();
    for index in 0..draws.len() {
        let (earlier, [later, ..]) = draws.split_at_mut(index) else { continue };
        if later.1.ties {
            tied.extend(marks(later).into_iter().flatten());
            let around = earlier
                .iter_mut()
                .rev()
                .take(LOOK_BACK)
                .filter(|(_, facts)| facts.footprint.contains(&later.1.footprint));
            around.for_each(|(_, facts)| facts.is_multipass = true);
        }
    }
    for draw in draws {
        draw.1.is_multipass |= marks(draw).iter().flatten().any(|mark| tied.contains(mark));
    }
}

impl Probe<'_> {
    fn flush(&mut self) -> Result<()> {
        self.driver.run(&std::mem::take(&mut self.lowering.emitter.out))
    }

    /// Sets the draw's state, and returns the calls that make it.
    fn stage(&mut self, frame: &Frame, run: &Run, draw: &Draw) -> Result<Calls> {
        let calls = self.lowering.stage(frame, run, draw);
        // A trial puts back what the first draw buffer had, and so for all of them.
        self.lowering.emitter.real.settings.forget(|_, setting| setting.is_indexed());
        self.flush().map(|()| calls)
    }

    fn corners(
        &mut self,
        frame: &Frame,
        run: &Run,
        draw: &Draw,
        facts: &DrawFacts,
        mode: u32,
    ) -> Result<Option<Vec<Vec4>>> {
        let Some(program) = draw.program.as_ref().filter(|program| program.copyable().is_ok()) else {
            return Ok(facts
                .matrices
                .as_ref()
                .filter(|_| facts.fixed.is_some())
                .and_then(|matrices| fixed_corners(draw, matrices, mode)));
        };
        let mut copy = draw.clone();
        copy.use_program(&Rc::new(program.capturing()));
        let calls = self.stage(frame, run, &copy)?;
        self.driver.capture(&calls, mode)
    }

    /// The facts that the driver can simply be asked for.
    fn describe(&mut self, frame: &Frame, run: &Run, draw: &Draw) -> Result<DrawFacts> {
        self.stage(frame, run, draw)?;
        let (setup, fixed) = (self.driver.setup()?, self.driver.fixed_vertex()?);
        if let Some(program) = draw.program.as_ref().filter(|program| !self.facts.interfaces.contains_key(&program.id))
        {
            self.facts.interfaces.insert(program.id, Rc::new(self.driver.interface()?));
        }
        Ok(DrawFacts {
            context: run.context,
            setup,
            matrices: self.driver.matrices()?.map(Rc::new),
            fixed: fixed.map(|fixed| self.facts.fixed.entry(digest(&fixed)).or_insert_with(|| Rc::new(fixed)).clone()),
            interface: draw.program.as_ref().map(|program| self.facts.interfaces[&program.id].clone()),
            footprint: Footprint::unknown(),
            large_triangles: Vec::new(),
            placement: None,
            samples: 0,
            shows_at_last: true,
            cover: Cover::default(),
            ties: setup.depth_func == Some(gl::EQUAL),
            is_multipass: false,
            ties_with_itself: false,
            is_solid: false,
            is_ever_translucent: false,
            material: keys::material(draw),
            object: None,
            track: Track::default(),
            variety: None,
        })
    }

    /// Adds where it lands.
    fn locate(&mut self, frame: &Frame, run: &Run, draw: &Draw, facts: &mut DrawFacts) -> Result<()> {
        let wants = self.wants;
        if let Some(mode) = primitives(draw).filter(|_| wants.has(Wants::PLACE))
            && let Some(corners) = self.corners(frame, run, draw, facts, mode)?
        {
            facts.footprint = Footprint::of(&corners, primitive_size(mode).unwrap_or(1), &facts.setup);
            facts.cover.triangles = if mode == gl::TRIANGLES { corners.len() as u64 / 3 } else { 0 };
            if mode == gl::TRIANGLES && wants.has(Wants::TEXTURES) && !facts.footprint.is_empty() {
                facts.large_triangles = LargeTriangle::all(&corners, facts.setup.viewport);
            }
            if let (Ok((_, [mesh])), true) = (draw.meshes(), wants.has(Wants::PLACEMENT) && facts.fixed.is_none()) {
                facts.placement = placement::placement(mesh, &corners);
            }
        }
        Ok(())
    }

    /// Makes the draw. Returns its facts so far, and the counts to come.
    fn examine(&mut self, frame: &Frame, run: &Run, draw: &Draw, phase: &mut Phase) -> Result<(DrawFacts, Tickets)> {
        let mut facts = self.describe(frame, run, draw)?;
        self.locate(frame, run, draw, &mut facts)?;
        let (wants, setup) = (self.wants, facts.setup);
        let (is_in_view, rectangle) = (!facts.footprint.is_empty(), facts.footprint.rectangle(setup.viewport));
        let may_be_solid = setup.blend.is_some_and(|blend| blend.does_nothing(true))
            && self.facts.solid.get(&facts.material.id) != Some(&false);
        if wants.has(Wants::ALPHA) && is_in_view && may_be_solid {
            let calls = self.stage(frame, run, draw)?;
            let is_solid = setup.has_plain_target && !self.driver.is_translucent(&calls, rectangle)?;
            self.facts.solid.insert(facts.material.id, is_solid);
        }
        if let Ok((_, [mesh])) = draw.meshes()
            && wants.has(Wants::OWN_TIES)
            && is_in_view
            && setup.writes_depth
            && mesh.count() >= crate::passes::FEWEST_TO_REORDER
        {
            let calls = self.stage(frame, run, draw)?;
            let ties = self.driver.own_ties(&calls, rectangle)?;
            self.facts.self_tying_meshes.extend((ties > CHANCE_TIES / 4).then_some(mesh.digest));
        }
        let mut tickets = Tickets::default();
        if wants.has(Wants::COVER) {
            tickets.cover = self.try_cover((frame, run, draw), &mut facts, phase)?;
        }
        if wants.has(Wants::PLACE) && is_in_view && setup.depth_func.is_some() {
            let calls = self.stage(frame, run, draw)?;
            tickets.ties = Some(self.driver.count(&calls, Trial::Ghost(gl::EQUAL))?);
        }
        let calls = self.stage(frame, run, draw)?;
        tickets.passed = Some(self.driver.count(&calls, Trial::Real)?);
        Ok((facts, tickets))
    }

    fn stretch<'a>(&mut self, frame: &Frame, run: &Run, draws: Vec<&'a Draw>) -> Result<Vec<(&'a Draw, DrawFacts)>> {
        let mut phase = Phase::Start;
        let mut examined =
            draws.iter().map(|draw| self.examine(frame, run, draw, &mut phase)).collect::<Result<Vec<_>>>()?;
        for (draw, (facts, tickets)) in draws.iter().zip(&mut examined) {
            if let Some(sign) = facts.setup.depth_sign()
                && self.wants.has(Wants::HIDDEN)
                && !facts.footprint.is_empty()
            {
                let (calls, func) = (self.stage(frame, run, draw)?, if sign > 0 { gl::LEQUAL } else { gl::GEQUAL });
                tickets.passed_at_last = Some(self.driver.count(&calls, Trial::Ghost(func))?);
            }
            tickets.backdrop_at_last = self.try_backdrop_again((frame, run, draw), tickets.cover)?;
        }
        let counts = self.driver.counts()?;
        let count = |ticket: Option<usize>| ticket.map(|ticket| counts[ticket]);
        let finish = |(mut facts, tickets): (DrawFacts, Tickets)| {
            let [ties, passed] = [tickets.ties, tickets.passed].map(|ticket| count(ticket).unwrap_or(0));
            facts.ties |= ties > CHANCE_TIES || ties * 8 > passed;
            facts.samples = passed;
            facts.shows_at_last = count(tickets.passed_at_last) != Some(0);
            facts.cover.final_samples = count(tickets.backdrop_at_last.or(tickets.passed_at_last)).unwrap_or(passed);
            tickets.cover.finish(&mut facts.cover, &counts);
            facts
        };
        Ok(draws.into_iter().zip(examined.into_iter().map(finish)).collect())
    }

    fn frame(&mut self, frame: &Frame) -> Result<()> {
        let (mut found, is_open) = (Vec::new(), |draw: &&Draw| draw.facts().err() == Some(UNPROBED));
        for run in &frame.runs {
            self.lowering.emitter.start(run);
            let mut steps = run.steps.iter().filter(|step| !matches!(step, Step::Idle { .. })).peekable();
            while let Some(step) = steps.next() {
                let Some(first) = step.draw().filter(is_open) else {
                    self.lowering.step(frame, run, step);
                    continue;
                };
                let goes_on =
                    |step: &&Step| step.draw().filter(is_open).is_some_and(|draw| draw.stretch == first.stretch);
                let rest = std::iter::from_fn(|| steps.next_if(goes_on)?.draw());
                found.extend(self.stretch(frame, run, [first].into_iter().chain(rest).collect())?);
            }
            self.lowering.emitter.finish(run);
            self.lowering.emitter.spans(&run.barrier);
        }
        mark_multipass(&mut found);
        keys::number_objects(&mut found);
        self.facts.push(found)
    }
}

/// `driver` stands before the range's first frame, and is left after its last.
pub fn run(reel: &Reel, range: FrameRange, wants: Wants, driver: &mut dyn Driver) -> Result<Facts> {
    // A material is told by the textures that its draws read.
    let lifted = if wants.has(Wants::ALPHA) { wants.and(Wants::GRAPH) } else { wants };
    let (mut lifting, lowering) = (Lifting::new(reel, range, lifted), Lowering::new(reel, range));
    let mut probe = Probe { driver, wants, lowering, facts: Facts::starting_at(range.first)? };
    while let Some((_, frame)) = lifting.next().transpose()? {
        probe.lowering.pools.plan(std::slice::from_ref(&frame));
        probe.frame(&frame)?;
        let calls = std::mem::take(&mut probe.lowering.emitter.out);
        probe.driver.run(&if frame.number == range.last {
            probe.lowering.release(calls, lifting.lifter.context())
        } else {
            calls
        })?;
        lifting.lifter.forget_meshes();
    }
    Ok(probe.facts)
}
