//! Works out what a lens has to know of a scene before its first draw, or why the scene has to stay as recorded.

use super::scene::{self, Layers, ScenePass};
use super::targets::{depth_image, framebuffer, pixels};
use super::{barriers, scene_draw};
use crate::glsl::Reflections;
use crate::ir::frame::{Draw, Frame, Run};
use crate::ir::part::DEPTH_AND_STENCIL;
use crate::ir::reason::Reason;
use crate::split::{self, Place, hazards};
use glam::{Mat4, Vec4Swizzles};
use glapi::{Drawn, Effect, gl};
use glstate::live::{NoCopy, Setup};
use glstate::{ContextId, Image};
use reel::marks::{Formats, Lens, Role, SceneStart};

/// That of a field of view of 75° across, for a scene whose own cannot be found.
const USUAL_ZOOM: f32 = 1.3;

/// Goes by each matrix of the draws that projects. Turning, moving and scaling evenly leave the ratio of its rows alone.
fn zoom<'a>(draws: impl Iterator<Item = &'a Draw>, reflections: &mut Reflections) -> f32 {
    let mut matrices = Vec::new();
    for draw in draws {
        matrices
            .extend(draw.facts().ok().and_then(|facts| facts.matrices.as_ref()).map(|matrices| matrices.projection));
        let Some(reflection) = draw.program.as_ref().and_then(|_| reflections.of(draw).ok()) else { continue };
        let values = reflection.inputs.iter().filter(|input| input.columns == 4).filter_map(|input| input.read(draw));
        matrices.extend(values.map(|value| Mat4::from_cols_slice(&value)));
    }
    let ratios = matrices.iter().map(|matrix| matrix.row(0).xyz().length() / matrix.row(3).xyz().length());
    let mut zooms = Vec::from_iter(ratios.filter(|zoom| zoom.is_normal()));
    zooms.sort_by(f32::total_cmp);
    zooms.get(zooms.len() / 2).copied().unwrap_or(USUAL_ZOOM)
}

/// The bits of the depth and stencil buffers that a draw tests. One that nothing is known of may test both.
fn tested(draw: &Draw) -> u32 {
    draw.facts().map_or(DEPTH_AND_STENCIL, |facts| {
        (u32::from(facts.setup.depth_func.is_some()) * gl::DEPTH_BUFFER_BIT)
            | (u32::from(facts.setup.tests_stencil) * gl::STENCIL_BUFFER_BIT)
    })
}

/// What the lens still has of the depth and stencil of the last pass that had those.
pub struct KeptDepth {
    image: (ContextId, Image),
    bits: u32,
    since: Place,
}

/// A scene pass with what surrounds it.
pub struct Scene<'a> {
    frame: &'a Frame,
    layers: &'a Layers,
    pass: &'a ScenePass,
    draws: Vec<(&'a Draw, Role)>,
}

impl<'a> Scene<'a> {
    pub fn new(frame: &'a Frame, layers: &'a Layers, pass: &'a ScenePass) -> Scene<'a> {
        let own = layers.roles.range(pass.first..=pass.last).filter(|(_, role)| role.is_in_scene());
        let draws = own.filter_map(|(&(run, at), &role)| Some((frame.runs[run].steps[at].draw()?, role))).collect();
        Scene { frame, layers, pass, draws }
    }

    fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.draws.iter().filter_map(|(draw, _)| Some(&draw.facts().ok()?.setup))
    }

    /// Those whose barriers come while the scene is open, with its target bound.
    fn runs(&self) -> impl Iterator<Item = &Run> {
        let runs = &self.frame.runs[self.pass.cleared_by.unwrap_or(self.pass.first.0)..self.pass.last.0];
        runs.iter().filter(|run| framebuffer(&run.end) == self.pass.framebuffer && !barriers::compiles_list(run))
    }

    fn formats(&self, lens: Lens) -> Result<Formats, Reason> {
        let mut all = None::<Formats>;
        for formats in self.setups().filter_map(|setup| setup.formats) {
            let formats = formats.map_err(|cause| match cause {
                NoCopy::OldContext => "frames of a context older than GL 3.3, or without texture storage",
                NoCopy::Integers => "frames whose scene is drawn to a target of integers",
                NoCopy::RareFormat => "frames whose scene is drawn to a target of a rare format, or of several layers",
            })?;
            all = Some(all.unwrap_or(formats).and(formats).ok_or("frames whose scene's target changes its format")?);
        }
        let all = all.ok_or("frames of whose scene no draw could be examined")?;
        let is_of_use = all.attachments().next().is_some() || all.depth != 0 && lens.reuse.is_none();
        if is_of_use { Ok(all) } else { Err("frames whose scene has a pass that draws no colour") }
    }

    /// Whether draws that the lens cannot move, repeat or scale are among the scene's.
    fn check_barriers(&self, lens: Lens) -> Result<(), Reason> {
        let draws_once = !lens.shifts && !lens.has_rings;
        for run in self.runs() {
            if barriers::calls(run).any(|call| call.func.work.draws == Some(Drawn::Pixels)) {
                return Err("frames with glDrawPixels or glBitmap amid the scene");
            }
            // A shader may depend on the resolution.
            if barriers::calls(run).any(|call| call.func.work.draws_geometry())
                && (!draws_once || run.end.selectors.program != 0)
            {
                return Err("frames with a draw amid the scene that cannot be changed, such as some display lists");
            }
            if barriers::starts_capture(run) && !draws_once {
                return Err("frames that capture vertices amid the scene");
            }
        }
        Ok(())
    }

    /// Depths that were drawn at one resolution do not match those of the same surfaces at another.
    fn check_depths(&self, carries: u32) -> Result<(), Reason> {
        let samples = |must_tie: bool| {
            let facts = self.draws.iter().filter_map(|(draw, _)| draw.facts().ok());
            facts.filter(|facts| facts.ties || !must_tie).map(|facts| facts.samples).sum::<u64>()
        };
        let clears_depth = self.runs().any(|run| barriers::cleared(run) & gl::DEPTH_BUFFER_BIT != 0);
        if !clears_depth && carries & gl::DEPTH_BUFFER_BIT == 0 && 2 * samples(true) > samples(false) {
            return Err("frames whose scene is drawn onto the depths of a pass that cannot be scaled with it");
        }
        Ok(())
    }

    fn depth_image(&self) -> Option<(ContextId, Image)> {
        Some((self.frame.runs[self.pass.first.0].context, depth_image(self.draws.first()?.0)?))
    }

    /// The bits of depth and stencil that are as an earlier pass left them.
    fn carries(&self, kept: &KeptDepth) -> u32 {
        let (object, first) = (kept.image.1.object, self.pass.first);
        let is_ours = |index: usize| {
            self.pass.cleared_by.is_some_and(|from| from <= index)
                && framebuffer(&self.frame.runs[index].end) == self.pass.framebuffer
        };
        let operates = (kept.since.0..first.0).any(|index| {
            let mut others = self.frame.runs[index].operations.iter().filter(|it| it.access.writes.contains(&object));
            others.any(|operation| operation.func.effect != Effect::Clear || !is_ours(index))
        });
        let between = self.layers.roles.range(kept.since..first).skip(1);
        let draws = between.filter_map(|(&(run, at), _)| self.frame.runs[run].steps[at].draw()).any(|draw| {
            depth_image(draw).is_some_and(|image| image.object == object)
                && (scene::may_write_depth(draw) || tested(draw) & gl::STENCIL_BUFFER_BIT != 0)
        });
        if self.depth_image() == Some(kept.image) && !operates && !draws { kept.bits } else { 0 }
    }

    /// Whether its first draw gives every pixel of every colour buffer a value of its own.
    fn overwrites(&self, formats: Formats) -> bool {
        let Some(Ok(facts)) = self.draws.first().map(|(draw, _)| draw.facts()) else { return false };
        let Setup { blend, has_logic_op, color_mask, window, .. } = facts.setup;
        facts.footprint.fills_view()
            && facts.samples as f32 == pixels(window.into()) * formats.samples.max(1) as f32
            && (blend, has_logic_op, color_mask) == (None, false, [true; 4])
            && facts.setup.formats.is_some_and(|own| own.is_ok_and(|own| own == formats))
            && self.draws[0].1 == Role::Filter
    }

    /// For a framebuffer object: the bits of its depth and stencil buffers that anything else may read, in this frame or
    /// in one like it.
    fn read_elsewhere(&self) -> u32 {
        let Some((_, Image { object, .. })) = self.depth_image() else { return DEPTH_AND_STENCIL };
        let mut work = self.frame.work();
        if work.any(|work| {
            work.reads().any(|read| read.object == object) || work.func.is_some_and(|func| func.work.draws.is_some())
        }) {
            return DEPTH_AND_STENCIL;
        }
        let others = self.layers.roles.keys().filter(|place| !(self.pass.first..=self.pass.last).contains(place));
        let others = others.filter_map(|&(run, at)| self.frame.runs[run].steps[at].draw());
        let sharing = others.filter(|draw| depth_image(draw).is_some_and(|image| image.object == object));
        let before = &self.frame.runs[self.pass.cleared_by.unwrap_or(self.pass.first.0)..self.pass.first.0];
        let cleared =
            before.iter().filter(|run| framebuffer(&run.end) == self.pass.framebuffer && !hazards::is_scissored(run));
        let cleared = cleared.fold(0, |bits, run| bits | barriers::cleared(run));
        sharing.fold(DEPTH_AND_STENCIL & !cleared, |bits, draw| bits | tested(draw))
    }

    /// The bits of the depth and stencil buffers that anything after the scene may read.
    fn read_later(&self) -> u32 {
        if self.pass.framebuffer != 0 {
            return self.read_elsewhere();
        }
        let cleared = |run: &Run| {
            if framebuffer(&run.end) == 0 && !hazards::is_scissored(run) { barriers::cleared(run) } else { 0 }
        };
        let (mut read, mut unchanged) = (0, DEPTH_AND_STENCIL);
        for (index, run) in self.frame.runs.iter().enumerate().skip(self.pass.last.0) {
            let later = run.steps.iter().skip(if index == self.pass.last.0 { self.pass.last.1 + 1 } else { 0 });
            for draw in later.filter_map(|step| step.draw()).filter(|draw| framebuffer(&draw.state) == 0) {
                read |= tested(draw) & unchanged;
            }
            if hazards::needs_window(run) || barriers::calls(run).any(|call| call.func.work.draws_geometry()) {
                read |= unchanged;
            }
            unchanged &= !cleared(run);
        }
        // The next frame is taken to start as this one does.
        read | unchanged & !self.frame.runs[..self.pass.first.0].iter().fold(0, |bits, run| bits | cleared(run))
    }

    /// Whether the scene pass's runs hold nothing but its own draws and the HUD, and can be made twice.
    fn repeats(&self) -> bool {
        let ScenePass { first, last, .. } = *self.pass;
        self.layers.roles.range((first.0, 0)..=last).all(|(_, role)| role.is_in_scene())
            && split::can_repeat_all(&self.frame.runs[first.0..=last.0])
    }

    pub fn scene_start(
        &self,
        lens: Lens,
        kept: &mut Option<KeptDepth>,
        reflections: &mut Reflections,
    ) -> Result<(SceneStart, Option<Reason>), Reason> {
        let formats = self.formats(lens)?;
        let carries = kept.as_ref().filter(|_| lens.reuse.is_none()).map_or(0, |kept| self.carries(kept));
        self.check_barriers(lens).and(self.check_depths(carries))?;
        let in_perspective = self.draws.iter().filter(|(_, role)| *role == Role::Scene);
        let zoom = zoom(in_perspective.map(|(draw, _)| *draw), reflections);
        let far = lens.reuse.map(|reuse| {
            if !self.repeats() {
                return Err("scenes whose calls cannot be made twice");
            }
            if self.setups().any(|setup| setup.tests_stencil) {
                return Err("scenes that use the stencil, which near and far would have to share");
            }
            let width = self.setups().next().map_or(0, |setup| setup.window.width);
            let scene_draws = Vec::from_iter(self.draws.iter().map(|&(draw, role)| scene_draw(draw, role)));
            super::reuse::distances(reuse, zoom * width as f32 / 2.0, &scene_draws)
        });
        let tests = self.draws.iter().fold(0, |bits, (draw, _)| bits | tested(draw));
        let writes_depth = self.draws.iter().any(|(draw, _)| scene::may_write_depth(draw));
        let changes = if writes_depth { tests } else { tests & gl::STENCIL_BUFFER_BIT };
        if formats.depth != 0 {
            *kept = self.depth_image().map(|image| KeptDepth { image, bits: tests | carries, since: self.pass.last });
        }
        let scene_start = SceneStart {
            formats,
            tests,
            keeps: changes & self.read_later(),
            carries,
            overwrites: self.overwrites(formats),
            is_shown: self.pass.is_shown,
            is_flipped: self.pass.is_flipped,
            zoom,
            far: far.and_then(Result::ok),
        };
        Ok((scene_start, far.and_then(Result::err)))
    }
}
