//! Gives each program a copy in which the uniforms that never change are constants, and which leaves out the colours
//! that go nowhere. A switch that takes a few values gets a copy for each, as an engine's shader variants do.
//!
//! A draw gets the copy for the values that it has itself, so the picture does not depend on the rest of the play. That
//! only decides which uniforms a game could have made constant.

use super::pass::{Pass, PassContext};
use crate::glsl::constants::{Foldable, folded};
use crate::glsl::fragment::FragmentStage;
use crate::glsl::outputs;
use crate::ir::frame::{Draw, Frame};
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use crate::ir::variety::{FEW, Variety};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PREMISES, run: specialize };

pub const ENTRY: Entry = Entry {
    name: "specialize",
    about: "make constants of uniforms that never change, and drop shader outputs that go nowhere",
    class: PictureClass::Near,
    options: &[],
    advice: &[Advice {
        name: "specialize",
        order: 18,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Materials("draws have a shader with uniforms that never change, or with unused outputs"),
        title: "Compile shader variants",
        remedy: "Turn these uniforms into constants or #defines, and compile a variant for each set of switches in use. \
                 Give depth-only draws an empty fragment shader.",
        also_costs: None,
    }],
};

/// Of one program. With more, its switches stay uniforms.
const MOST_VARIANTS: usize = 16;
const FIXED_FUNCTION: Reason = "fixed-function draws, whose shaders the driver specialises";

/// What a draw asks of its program's copy.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Variant {
    DepthOnly,
    /// A value for each of the uniforms, where it is known, and a bit for each output that goes nowhere.
    Folded(Vec<Option<String>>, u32),
}

struct Plan {
    program: Rc<Program>,
    uniforms: Vec<Foldable>,
    fragment: FragmentStage,
    outputs: u32,
    /// Why there are no uniforms to fold, if there are none.
    why_none: Reason,
    copies: FxHashMap<Variant, Result<Rc<Program>, Reason>>,
}

impl Plan {
    /// `draws` are all of one program's in the window.
    fn new(draws: &[&mut Draw]) -> Result<Plan, Reason> {
        let (program, facts) = (draws[0].program.clone().ok_or(FIXED_FUNCTION)?, draws[0].facts()?);
        program.copyable()?;
        let variety = facts.variety.clone().unwrap_or_else(|| {
            let mut variety = Variety::default();
            draws.iter().for_each(|draw| variety.observe(draw));
            Rc::new(variety)
        });
        let mut uniforms = Foldable::all(&program, facts.interface.as_ref().ok_or(FIXED_FUNCTION)?);
        let why_none = match uniforms.iter().find_map(|uniform| uniform.values(&variety)) {
            _ if uniforms.is_empty() => "draws whose shader has no scalar or vector uniform to fold",
            Some(_) => "draws whose uniforms all change during play",
            None => "draws whose uniforms are not known over the whole play",
        };
        let most = |uniform: &Foldable| if uniform.is_switch() { FEW } else { 1 };
        uniforms.retain(|uniform| uniform.values(&variety).is_some_and(|count| count <= most(uniform)));
        let (constants, switches): (Vec<_>, Vec<_>) =
            uniforms.iter().cloned().partition(|uniform| uniform.values(&variety) == Some(1));
        let variants = FxHashSet::from_iter(draws.iter().map(|draw| read(&switches, draw)));
        Ok(Plan {
            uniforms: if variants.len() > MOST_VARIANTS { constants } else { uniforms },
            fragment: FragmentStage::of(&program),
            outputs: outputs::declared(&program),
            why_none,
            copies: FxHashMap::default(),
            program,
        })
    }

    fn variant(&self, draw: &Draw) -> Result<Variant, Reason> {
        let (setup, FragmentStage { cost, discards, writes_depth, .. }) = (&draw.facts()?.setup, self.fragment);
        // The alpha test and alpha to coverage read the first colour, wherever it goes.
        let reads_alpha = setup.alpha_test.is_some() || setup.drops_samples;
        if !(setup.writes_color() || reads_alpha || discards || writes_depth) {
            return if cost > 0.0 {
                Ok(Variant::DepthOnly)
            } else {
                Err("depth-only draws whose fragment shader is empty")
            };
        }
        let (values, unread) = (read(&self.uniforms, draw), self.outputs & !(setup.outputs | 1));
        match values.iter().flatten().next() {
            None if unread == 0 && values.is_empty() => Err(self.why_none),
            None if unread == 0 => Err("draws whose uniforms' values are not known"),
            _ => Ok(Variant::Folded(values, unread)),
        }
    }

    fn copy(&self, variant: &Variant) -> Result<Program, Reason> {
        let Variant::Folded(values, unread) = variant else { return outputs::depth_only(&self.program) };
        let known = self.uniforms.iter().zip(values).filter_map(|(uniform, value)| Some((uniform, value.as_deref()?)));
        outputs::without(&folded(&self.program, &Vec::from_iter(known))?, *unread)
    }

    fn apply(&mut self, draw: &mut Draw, pass_context: &PassContext) -> Result<&'static str, Reason> {
        let variant = self.variant(draw)?;
        if !self.copies.contains_key(&variant) {
            let copy = self.copy(&variant).and_then(|copy| pass_context.links(&copy).and(Ok(Rc::new(copy))));
            self.copies.insert(variant.clone(), copy);
        }
        draw.use_program(self.copies[&variant].as_ref().map_err(|reason| *reason)?);
        let Variant::Folded(values, _) = variant else { return Ok("depth-only draws with an empty fragment shader") };
        let constants = self.uniforms.iter().zip(&values).filter(|(_, value)| value.is_some());
        let freed = Vec::from_iter(constants.filter_map(|(uniform, _)| uniform.freed_location()));
        draw.uniforms.forget(|key, _| freed.contains(&key.which[0]));
        Ok(if values.iter().any(Option::is_some) { "draws with constants" } else { "draws with fewer outputs" })
    }
}

fn read(uniforms: &[Foldable], draw: &Draw) -> Vec<Option<String>> {
    uniforms.iter().map(|uniform| uniform.read(draw)).collect()
}

fn specialize(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let mut programs = FxHashMap::<_, Vec<&mut Draw>>::default();
    for draw in frames.iter_mut().flat_map(Frame::draws_mut) {
        if outcome.unless_left(draw.facts()).is_some() {
            programs.entry(draw.program.as_ref().map(|program| program.id)).or_default().push(draw);
        }
    }
    for draws in programs.into_values() {
        let mut plan = Plan::new(&draws);
        for draw in draws {
            outcome.tally(plan.as_mut().map_err(|reason| *reason).and_then(|plan| plan.apply(draw, pass_context)));
        }
    }
}
