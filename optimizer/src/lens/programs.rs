//! Gives the draws of a scene the programs that a lens needs.

use super::scene::Layers;
use crate::glsl::lens;
use crate::ir::frame::{Draw, Frame, Step};
use crate::ir::program::{Program, Usage};
use crate::ir::reason::{Reason, UNLINKED};
use crate::passes::pass::PassContext;
use reel::marks::Lens;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The rewritten programs, by the recorded ones.
#[derive(Default)]
pub struct LensPrograms(FxHashMap<u64, Result<Rc<Program>, Reason>>);

fn rewritten(program: &Program, pass_context: &PassContext) -> Result<Rc<Program>, Reason> {
    let copy = lens::rewritten(program)
        .or(Err("frames with a shader that cannot be rewritten, such as one with a geometry stage"))?;
    pass_context.links(&copy).or(Err(UNLINKED[1]))?;
    Ok(Rc::new(copy))
}

impl LensPrograms {
    /// `None` if the draw's own will do.
    fn of(&mut self, draw: &Draw, lens: Lens, pass_context: &PassContext) -> Result<Option<Rc<Program>>, Reason> {
        match &draw.program {
            None if draw.state.selectors.program != 0 => Err("frames with a program whose source is not known"),
            Some(program) if program.code.has(Usage::WritesMemory) => {
                Err("frames whose scene has a shader that writes memory")
            }
            Some(program) if lens.shifts || program.code.has(Usage::DependsOnResolution) => {
                draw.facts().or(Err("frames with a draw that has to keep its shader, such as one inside a query"))?;
                self.0.entry(program.id).or_insert_with(|| rewritten(program, pass_context)).clone().map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Changes all of the scene's draws that need it or, if one of them cannot be changed, none.
    pub fn swap_in(
        &mut self,
        frame: &mut Frame,
        layers: &Layers,
        lens: Lens,
        pass_context: &PassContext,
    ) -> Result<(), Reason> {
        let mut copies = Vec::new();
        for (&(run, at), _) in layers.roles.iter().filter(|(_, role)| role.is_in_scene()) {
            if let Some(draw) = frame.runs[run].steps[at].draw() {
                copies.extend(self.of(draw, lens, pass_context)?.map(|copy| (run, at, copy)));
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
