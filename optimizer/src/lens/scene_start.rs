//! Works out what a lens has to know of a scene before its first draw, or why the scene has to stay as recorded.

use super::scene::{self, Layers, ScenePass, framebuffer};
use super::{barriers, scene_draw};
use crate::glsl::Reflections;
use crate::ir::frame::{Draw, Frame, Run};
use crate::ir::reason::Reason;
use crate::split::{self, hazards};
use glam::{Mat4, Vec4Swizzles};
use glapi::{Drawn, gl};
use glstate::live::{NoCopy, Setup};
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
    draw.facts().map_or(gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT, |facts| {
        (u32::from(facts.setup.depth_func.is_some()) * gl::DEPTH_BUFFER_BIT)
            | (u32::from(facts.setup.tests_stencil) * gl::STENCIL_BUFFER_BIT)
    })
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

    fn formats(&self) -> Result<Formats, Reason> {
        let mut all = None::<Formats>;
        for formats in self.setups().filter_map(|setup| setup.formats) {
            let formats = formats.map_err(|cause| match cause {
                NoCopy::OldContext => "frames of a context older than GL 3.3, or without texture storage",
                NoCopy::Integers => "frames whose scene is drawn to a target of integers",
                NoCopy::RareFormat => "frames whose scene is drawn to a target of a rare format",
            })?;
            all = Some(all.unwrap_or(formats).and(formats).ok_or("frames whose scene's target changes its format")?);
        }
        let all = all.ok_or("frames of whose scene no draw could be examined")?;
        all.attachments().next().and(Some(all)).ok_or("frames whose scene has a pass that draws no colour")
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
    fn check_depths(&self) -> Result<(), Reason> {
        let samples = |must_tie: bool| {
            let facts = self.draws.iter().filter_map(|(draw, _)| draw.facts().ok());
            facts.filter(|facts| facts.ties || !must_tie).map(|facts| facts.samples).sum::<u64>()
        };
        let clears_depth = self.runs().any(|run| barriers::cleared(run) & gl::DEPTH_BUFFER_BIT != 0);
        if !clears_depth && 2 * samples(true) > samples(false) {
            return Err("frames whose scene is drawn onto the depths of a pass that cannot be scaled with it");
        }
        Ok(())
    }

    /// The bits of the depth and stencil buffers that anything after the scene may read.
    fn read_later(&self) -> u32 {
        const BOTH: u32 = gl::DEPTH_BUFFER_BIT | gl::STENCIL_BUFFER_BIT;
        if self.pass.framebuffer != 0 {
            return BOTH;
        }
        let cleared = |run: &Run| {
            if framebuffer(&run.end) == 0 && !hazards::is_scissored(run) { barriers::cleared(run) } else { 0 }
        };
        let (mut read, mut unchanged) = (0, BOTH);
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
        reflections: &mut Reflections,
    ) -> Result<(SceneStart, Option<Reason>), Reason> {
        let formats = self.formats()?;
        self.check_barriers(lens).and(self.check_depths())?;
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
        let scene_start =
            SceneStart { formats, tests, keeps: changes & self.read_later(), zoom, far: far.and_then(Result::ok) };
        Ok((scene_start, far.and_then(Result::err)))
    }
}
