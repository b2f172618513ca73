//! Lowers a frame for the schedules that draw its 3D scene at another resolution, or from other places.

mod cue;
mod scene;

pub use crate::glsl::lens::{FRAGMENT_UNIFORM, VERTEX_UNIFORM};
pub use cue::{Cue, Look, Opening};
pub(crate) use scene::layers;
pub use scene::{Hud, Role};

use crate::emit::Emitter;
use crate::form::{Draw, Frame, Geometry, Recorded, Run, Source, Span, Step};
use crate::glsl::{Recipes, Shader, lens};
use crate::lower::Lowering;
use crate::mesh::list_mode;
use crate::passes::{Job, Outcome};
use crate::split::{self, hazards};
use glam::{Mat4, Vec4Swizzles};
use glapi::{f, gl};
use reel::{Call, Calls, Value};
use rustc_hash::FxHashMap;
use scene::{Layers, Shot};
use std::rc::Rc;

/// That of a field of view of 75° across, for a scene whose own cannot be found.
const USUAL_ZOOM: f32 = 1.3;

#[derive(Clone, Copy)]
pub struct Lens {
    /// The schedules that it is made of.
    pub schedules: [Option<&'static str>; 5],
    pub hud: Hud,
    /// It changes the positions of vertices.
    pub shifts: bool,
    /// It draws the scene in two passes.
    pub repeats: bool,
}

impl Lens {
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.schedules.into_iter().flatten()
    }
}

pub(crate) struct Director {
    pub lens: Lens,
    pub outcome: Outcome,
    recipes: Recipes,
    out: Calls,
}

fn look(draw: &Draw, role: Role) -> Look {
    let facts = draw.facts().ok();
    let leaves_values = matches!(draw.geometry, Geometry::Recorded(Recorded { source: Source::Immediate { .. }, .. }));
    let fills = draw.meshes().is_ok_and(|(mode, _)| list_mode(mode) == Some(gl::TRIANGLES));
    Look {
        role,
        bounds: facts.filter(|_| !leaves_values).map(split::bounds),
        weight: split::weight(draw),
        reach: facts.and_then(|facts| facts.footprint.reach),
        depth_line: facts.and_then(|facts| facts.footprint.depth_line),
        has_width: !fills || facts.is_none_or(|facts| !facts.setup.fills_polygons),
    }
}

/// Goes by each matrix of the draws that projects. Turning, moving and scaling evenly leave the ratio of its rows alone.
fn zoom<'a>(draws: impl Iterator<Item = &'a Draw>, recipes: &mut Recipes) -> f32 {
    let mut matrices = Vec::new();
    for draw in draws {
        matrices
            .extend(draw.facts().ok().and_then(|facts| facts.matrices.as_ref()).map(|matrices| matrices.projection));
        let Some(recipe) = draw.shader.as_ref().and_then(|_| recipes.of(draw).ok()) else { continue };
        let values = recipe.inputs.iter().filter(|input| input.columns == 4).filter_map(|input| input.read(draw));
        matrices.extend(values.map(|value| Mat4::from_cols_slice(&value)));
    }
    let ratios = matrices.iter().map(|matrix| matrix.row(0).xyz().length() / matrix.row(3).xyz().length());
    let mut zooms = Vec::from_iter(ratios.filter(|zoom| zoom.is_normal()));
    zooms.sort_by(f32::total_cmp);
    zooms.get(zooms.len() / 2).copied().unwrap_or(USUAL_ZOOM)
}

fn disturbs(call: Call) -> bool {
    let held = [f::glViewport, f::glBindFramebuffer, f::glLineWidth, f::glPointSize, f::glDepthRange];
    hazards::scissors(call) || matches!(call.func.effect, glapi::Effect::Set { family, .. } if held.contains(&family))
}

impl Director {
    pub fn new(lens: Lens) -> Director {
        Director { lens, outcome: Outcome::default(), recipes: Recipes::default(), out: Calls::default() }
    }

    /// Comes after the passes. It gives the scene's draws the programs that a lens needs.
    pub fn prepare(&mut self, frames: &mut [Frame], job: &Job) {
        let mut copies = FxHashMap::default();
        for frame in frames {
            for ((run, at), _) in layers(frame, self.lens.hud).roles.into_iter().filter(|(_, role)| role.is_in_scene())
            {
                let Step::Draw(draw) = &mut frame.runs[run].steps[at] else { continue };
                let Some(shader) =
                    draw.shader.clone().filter(|shader| self.lens.shifts || lens::depends_on_resolution(shader))
                else {
                    continue;
                };
                let rewrite =
                    || lens::rewritten(&shader).and_then(|copy: Shader| job.links(&copy).and(Ok(Rc::new(copy))));
                let copy = draw.facts().and_then(|_| copies.entry(shader.id).or_insert_with(rewrite).clone());
                self.outcome.unless_left(copy).inspect(|copy| draw.use_shader(copy));
            }
        }
    }

    fn add<'a>(&mut self, cue: Cue, calls: impl IntoIterator<Item = Call<'a>>) {
        let about = serde_json::to_vec(&cue).expect("a cue is plain data").into();
        self.out.push(f::reelPart, [about, Default::default(), Default::default()].map(Value::Data));
        self.out.extend(calls.into_iter().filter(|call| call.func != f::reelPart));
    }

    fn add_state(&mut self, emitter: &mut Emitter) {
        let calls = std::mem::take(&mut emitter.out);
        if !calls.is_empty() {
            self.add(if calls.iter().any(disturbs) { Cue::Native } else { Cue::Setting }, calls.iter());
        }
    }

    fn add_barrier(&mut self, run: &Run, is_in_shot: bool) {
        let calls = Vec::from_iter(run.barrier.iter().flat_map(Span::iter));
        // No call of ours may land in a display list.
        if !is_in_shot || !hazards::may_draw(run) || calls.iter().any(|call| call.func == f::glNewList) {
            return self.add(Cue::Native, calls);
        }
        let is_clear = |call: &Call| call.func == f::glClear || call.func.name.starts_with("glClearBufferf");
        if calls.iter().any(|call| hazards::draws(*call) && !is_clear(call)) {
            self.outcome.tally(Err("calls that draw and cannot be made twice, which only the first view has"));
            return self.add(Cue::Once, calls);
        }
        for some in calls.chunk_by(|a, b| is_clear(a) == is_clear(b)) {
            self.add(if is_clear(&some[0]) { Cue::Clear } else { Cue::Native }, some.iter().copied());
        }
    }

    /// Whether the shot's runs hold nothing but its own draws and the HUD, and can be made twice.
    fn repeats(&self, frame: &Frame, layers: &Layers, shot: &Shot) -> bool {
        let runs = &frame.runs[shot.first.0..=shot.last.0];
        let are_its_own = layers.roles.range((shot.first.0, 0)..=shot.last).all(|(_, role)| role.is_in_scene());
        self.lens.repeats && are_its_own && split::can_repeat_all(runs)
    }

    fn open(&mut self, frame: &Frame, layers: &Layers, shot: &Shot) {
        let clears = frame.runs[shot.cleared_by.unwrap_or(shot.first.0)..shot.first.0].iter();
        let cleared =
            clears.filter(|run| !hazards::is_scissored(run)).fold(0, |bits, run| bits | hazards::cleared(run));
        let own = scene::draws(frame)
            .filter(|(place, _)| (shot.first..=shot.last).contains(place) && layers.roles[place] == Role::Scene);
        let zoom = zoom(own.map(|(_, draw)| draw), &mut self.recipes);
        let inherits = (gl::COLOR_BUFFER_BIT | gl::DEPTH_BUFFER_BIT) & !cleared;
        self.add(Cue::Open(Opening { inherits, zoom, repeats: self.repeats(frame, layers, shot) }), []);
    }

    fn close(&mut self, frame: &Frame, shot: &Shot) {
        let is_cleared = |run: usize| {
            frame.runs[shot.last.0..run].iter().any(|run| hazards::cleared(run) & gl::DEPTH_BUFFER_BIT != 0)
        };
        let tests_depth = |draw: &Draw| draw.facts().map_or(true, |facts| facts.setup.depth_func.is_some());
        let later = scene::draws(frame).find(|(place, draw)| *place > shot.last && tests_depth(draw));
        self.add(
            Cue::Close { keeps_depth: shot.framebuffer != 0 || later.is_some_and(|(place, _)| !is_cleared(place.0)) },
            [],
        );
    }

    pub fn lower(&mut self, lowering: &mut Lowering, frame: &Frame) -> Calls {
        let (layers, mut before) = (layers(frame, self.lens.hud), None);
        let (mut shots, mut is_open) = (layers.shots.iter().peekable(), false);
        self.outcome.tally(if layers.shots.is_empty() {
            Err("frames with no scene; try the option hud=0")
        } else {
            Ok("frames")
        });
        for (index, run) in frame.runs.iter().enumerate() {
            lowering.emitter.start(run);
            for (at, step) in run.steps.iter().enumerate() {
                let Step::Draw(draw) = step else {
                    lowering.step(frame, run, step);
                    continue;
                };
                let (role, starts) =
                    (layers.roles[&(index, at)], shots.peek().copied().filter(|shot| shot.first == (index, at)));
                if let Some(shot) = starts {
                    lowering.emitter.prepare(step);
                    let repeats = self.repeats(frame, &layers, shot);
                    repeats.then(|| lowering.pools.settle(&mut lowering.emitter, frame, run.context));
                    self.add_state(&mut lowering.emitter);
                    (!std::mem::replace(&mut is_open, true)).then(|| self.open(frame, &layers, shot));
                    before = repeats.then(|| lowering.emitter.snapshot());
                    repeats.then(|| self.add(Cue::Again, []));
                }
                let calls = lowering.stage(frame, run, draw);
                lowering.emitter.out.extend(calls.iter().filter(|call| call.func == f::reelClientMemory));
                self.add_state(&mut lowering.emitter);
                self.outcome.tally(match role {
                    Role::Offscreen => Err("draws to targets of another size"),
                    Role::Filter => Err("draws that filter the finished scene"),
                    Role::Hud => Err("draws of the HUD"),
                    _ => Ok("draws of the scene"),
                });
                self.add(Cue::Look(look(draw, role)), calls.iter().filter(|call| call.func != f::reelClientMemory));
                if let Some(shot) = shots.next_if(|shot| shot.last == (index, at)) {
                    if let Some(before) = before.take() {
                        self.add(
                            Cue::Back,
                            lowering.emitter.calls_back_to(&before, &frame.runs[shot.first.0..index]).iter(),
                        );
                    }
                    self.close(frame, shot);
                    is_open = false;
                }
            }
            lowering.counted(|emitter| emitter.finish(run));
            self.add_state(&mut lowering.emitter);
            if let Some(shot) = shots.peek().filter(|shot| shot.cleared_by == Some(index) && !is_open) {
                self.open(frame, &layers, shot);
                is_open = true;
            }
            self.add_barrier(run, is_open);
        }
        std::mem::take(&mut self.out)
    }
}
