//! Gives the draws of a scene the programs that a lens needs.

use super::scene::Layers;
use crate::form::{Draw, Frame, Reason, Step};
use crate::glsl::{Program, lens};
use crate::passes::pass::PassContext;
use reel::marks::Lens;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The rewritten programs, by the recorded ones.
#[derive(Default)]
pub struct LensPrograms(FxHashMap<u64, Result<Rc<Program>, Reason>>);

fn rewritten(shader: &Program, job: &PassContext) -> Result<Rc<Program>, Reason> {
    let copy = lens::rewritten(shader)
        .or(Err("frames with a shader that cannot be rewritten, such as one with a geometry stage"))?;
    job.links(&copy).or(Err("frames with a shader that did not link once it was rewritten"))?;
    Ok(Rc::new(copy))
}

impl LensPrograms {
    /// `None` if the draw's own will do.
    fn of(&mut self, draw: &Draw, lens: Lens, job: &PassContext) -> Result<Option<Rc<Program>>, Reason> {
        match &draw.shader {
            None if draw.state.selectors.program != 0 => Err("frames with a program whose source is not known"),
            Some(shader) if shader.has_side_effects => Err("frames whose scene has a shader that writes memory"),
            Some(shader) if lens.shifts || lens::depends_on_resolution(shader) => {
                draw.facts().or(Err("frames with a draw that has to keep its shader, such as one inside a query"))?;
                self.0.entry(shader.id).or_insert_with(|| rewritten(shader, job)).clone().map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Changes all of the scene's draws that need it or, if one of them cannot be changed, none.
    pub fn swap_in(&mut self, frame: &mut Frame, layers: &Layers, lens: Lens, job: &PassContext) -> Result<(), Reason> {
        let mut copies = Vec::new();
        for (&(run, at), _) in layers.roles.iter().filter(|(_, role)| role.is_in_scene()) {
            if let Some(draw) = frame.runs[run].steps[at].draw() {
                copies.extend(self.of(draw, lens, job)?.map(|copy| (run, at, copy)));
            }
        }
        for (run, at, copy) in copies {
            if let Step::Draw(draw) = &mut frame.runs[run].steps[at] {
                draw.use_program(&copy);
            }
        }
        Ok(())
    }
}
