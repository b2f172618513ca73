//! Lowers a frame for the schedules that draw its scene at another resolution, or from other places.

mod barriers;
mod flips;
mod flow;
mod hud;
mod programs;
mod reuse;
mod scene;
mod scene_start;
pub(crate) mod targets;

pub(crate) use scene::layers;

use crate::glsl::Reflections;
use crate::ir::frame::{Draw, Frame, Geometry, Recorded, Run, Source, Step};
use crate::ir::mesh::list_mode;
use crate::ir::reason::Reason;
use crate::lower::Lowering;
use crate::lower::emit::Emitter;
use crate::outcome::Outcome;
use crate::passes::pass::PassContext;
use crate::split::{self, hazards};
use glapi::{f, gl};
use programs::LensPrograms;
use reel::marks::{DEPTH_REUSE, Lens, LensMark, Mark, Role, SceneDraw, SceneStart};
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use scene::Layers;
use scene_start::{KeptDepth, Scene};
use std::collections::BTreeSet;

pub(crate) struct LensMarker {
    lens: Lens,
    /// The frames that the lens was seen to break.
    broken: BTreeSet<u64>,
    outcome: Outcome,
    /// `depth-reuse` may leave scenes that the other schedules change.
    reuse_outcome: Outcome,
    reflections: Reflections,
    /// For each frame that is drawn through the lens: its layers, and how each scene pass starts.
    plans: FxHashMap<u64, (Layers, Vec<SceneStart>)>,
    out: Calls,
}

fn scene_draw(draw: &Draw, role: Role) -> SceneDraw {
    let facts = draw.facts().ok();
    let leaves_values = matches!(draw.geometry, Geometry::Recorded(Recorded { source: Source::Immediate { .. }, .. }));
    let fills = draw.meshes().is_ok_and(|(mode, _)| list_mode(mode) == Some(gl::TRIANGLES));
    SceneDraw {
        role,
        bounds: facts.filter(|_| !leaves_values).map(split::bounds),
        weight: split::weight(draw),
        reach: facts.and_then(|facts| facts.footprint.reach),
        depth_line: facts.and_then(|facts| facts.footprint.depth_line),
        has_width: !fills || facts.is_none_or(|facts| !facts.setup.fills_polygons),
    }
}

fn disturbs(call: Call) -> bool {
    let held = [f::glViewport, f::glBindFramebuffer, f::glLineWidth, f::glPointSize, f::glDepthRange];
    hazards::scissors(call) || call.func.effect.family().is_some_and(|family| held.contains(&family))
}

impl LensMarker {
    pub fn new(lens: Lens, broken: BTreeSet<u64>) -> LensMarker {
        let (outcome, reuse_outcome, reflections, plans, out) = Default::default();
        LensMarker { lens, broken, outcome, reuse_outcome, reflections, plans, out }
    }

    pub fn outcomes(&self) -> impl Iterator<Item = (&'static str, Outcome)> {
        let of = |name: &str| if name == DEPTH_REUSE { &self.reuse_outcome } else { &self.outcome };
        self.lens.names().map(move |name| (name, of(name).clone()))
    }

    fn leave(&mut self, reason: Reason) {
        self.outcome.tally(Err(reason));
        self.reuse_outcome.tally(Err(reason));
    }

    /// A scene that is partly scaled or shifted looks wrong, so a frame is changed as a whole or not at all.
    fn plan(
        &mut self,
        frame: &mut Frame,
        programs: &mut LensPrograms,
        pass_context: &PassContext,
    ) -> Result<(), Reason> {
        if self.broken.contains(&frame.number) {
            return Err("frames whose picture changed even at full resolution, when drawn to another target");
        }
        if frame.draws().any(|(_, draw)| draw.state.has_indexed_settings()) {
            return Err("frames with state for single draw buffers or viewports");
        }
        // A filter works on the views once they are put together. One that cannot be scaled need not hold the scene back.
        let layers_with = |frame: &Frame, scales_filters| layers(frame, self.lens.hud, scales_filters);
        let all = layers_with(frame, !self.lens.shifts);
        let without_filters = all.roles.values().any(|role| *role == Role::Filter).then(|| layers_with(frame, false));
        self.plan_layers(frame, all, programs, pass_context).or_else(|reason| {
            without_filters.map_or(Err(reason), |layers| self.plan_layers(frame, layers, programs, pass_context))
        })
    }

    fn plan_layers(
        &mut self,
        frame: &mut Frame,
        layers: Layers,
        programs: &mut LensPrograms,
        pass_context: &PassContext,
    ) -> Result<(), Reason> {
        let (lens, mut kept) = (self.lens, None::<KeptDepth>);
        if layers.passes.is_empty() {
            for reason in frame.draws().filter_map(|(_, draw)| draw.facts().err()) {
                self.leave(reason);
            }
            return Err(scene::why_no_scene(frame, lens.hud));
        }
        let start = |pass| Scene::new(frame, &layers, pass).scene_start(lens, &mut kept, &mut self.reflections);
        let scene_starts = layers.passes.iter().map(start);
        let (scene_starts, not_reused): (Vec<_>, Vec<_>) = scene_starts.collect::<Result<_, _>>()?;
        if lens.names().eq([DEPTH_REUSE]) && !not_reused.contains(&None) {
            return not_reused[0].map_or(Ok(()), Err);
        }
        programs.swap_in(frame, &layers, lens, pass_context)?;
        for reason in not_reused {
            self.reuse_outcome.tally(reason.map_or(Ok("scenes whose far part is drawn apart"), Err));
        }
        self.plans.insert(frame.number, (layers, scene_starts));
        Ok(())
    }

    /// Comes after the passes. It decides which frames are drawn through the lens, and gives those their programs.
    pub fn prepare(&mut self, frames: &mut [Frame], pass_context: &PassContext) {
        let mut programs = LensPrograms::default();
        for frame in frames {
            match self.plan(frame, &mut programs, pass_context) {
                Ok(()) => _ = self.outcome.tally(Ok("frames")),
                Err(reason) => self.leave(reason),
            }
        }
    }

    fn add<'a>(&mut self, mark: LensMark, calls: impl IntoIterator<Item = Call<'a>>) {
        Mark::Lens(mark).write(&mut self.out);
        self.out.extend(calls.into_iter().filter(|call| call.func != f::reelPart));
    }

    fn add_state(&mut self, emitter: &mut Emitter) {
        let calls = std::mem::take(&mut emitter.out);
        if !calls.is_empty() {
            self.add(if calls.iter().any(disturbs) { LensMark::Native } else { LensMark::Setting }, calls.iter());
        }
    }

    fn add_barrier(&mut self, run: &Run, is_in_pass: bool) {
        let calls = Vec::from_iter(barriers::calls(run));
        // No call of ours may land in a display list.
        if !is_in_pass || barriers::compiles_list(run) {
            return self.add(LensMark::Native, calls);
        }
        let draws = calls.iter().any(|call| call.func.work.draws_geometry());
        for some in calls.chunk_by(|&a, &b| barriers::clears(a).or(barriers::clears(b)).is_none()) {
            let mark = match barriers::clears(some[0]) {
                Some((bits, draw_buffer)) => LensMark::Clear { bits, draw_buffer },
                None if draws => LensMark::Once,
                None if some.iter().all(|&call| barriers::ignores_target(call) && !disturbs(call)) => LensMark::Setting,
                None => LensMark::Native,
            };
            self.add(mark, some.iter().copied());
        }
    }

    pub fn lower(&mut self, lowering: &mut Lowering, frame: &Frame) -> Calls {
        let Some((layers, scene_starts)) = self.plans.remove(&frame.number) else {
            return lowering.frame(frame).iter().filter(|call| call.func != f::reelPart).collect();
        };
        let (mut passes, mut is_open, mut before) = (layers.passes.iter().zip(&scene_starts).peekable(), false, None);
        for (index, run) in frame.runs.iter().enumerate() {
            lowering.emitter.start(run);
            for (at, step) in run.steps.iter().enumerate() {
                let Step::Draw(draw) = step else {
                    lowering.step(frame, run, step);
                    continue;
                };
                if let Some(&(_, scene_start)) = passes.peek().filter(|(pass, _)| pass.first == (index, at)) {
                    lowering.emitter.prepare(step);
                    if scene_start.far.is_some() {
                        lowering.pools.settle(&mut lowering.emitter, frame, run.context);
                    }
                    self.add_state(&mut lowering.emitter);
                    if !std::mem::replace(&mut is_open, true) {
                        self.add(LensMark::Open(scene_start.clone()), []);
                    }
                    if scene_start.far.is_some() {
                        before = Some(lowering.emitter.snapshot());
                        self.add(LensMark::Again, []);
                    }
                }
                let (role, calls) = (layers.roles[&(index, at)], lowering.stage(frame, run, draw));
                lowering.emitter.out.extend(calls.iter().filter(|call| call.func == f::reelClientMemory));
                self.add_state(&mut lowering.emitter);
                self.outcome.tally(match role {
                    Role::Offscreen => Err("draws to targets of another size"),
                    Role::Composite => Err("draws that copy or filter the finished scene at full size"),
                    Role::Filter => Ok("draws that filter the scene"),
                    Role::Hud => Err("draws of the HUD"),
                    _ => Ok("draws of the scene"),
                });
                self.add(
                    LensMark::SceneDraw(scene_draw(draw, role)),
                    calls.iter().filter(|call| call.func != f::reelClientMemory),
                );
                if let Some((pass, _)) = passes.next_if(|(pass, _)| pass.last == (index, at)) {
                    if let Some(before) = before.take() {
                        self.add(
                            LensMark::Back,
                            lowering.emitter.calls_back_to(&before, &frame.runs[pass.first.0..index]).iter(),
                        );
                    }
                    self.add(LensMark::Close, []);
                    is_open = false;
                }
            }
            lowering.counted(|emitter| emitter.finish(run));
            self.add_state(&mut lowering.emitter);
            if let Some(&(_, scene_start)) =
                passes.peek().filter(|(pass, _)| pass.cleared_by == Some(index) && !is_open)
            {
                self.add(LensMark::Open(scene_start.clone()), []);
                is_open = true;
            }
            self.add_barrier(run, is_open);
        }
        std::mem::take(&mut self.out)
    }
}
