//! Gives a draw another filter for one texture through a sampler object of ours, so that the texture stays as it is.

use crate::ir::frame::{Draw, Frame, Run, Step};
use crate::ir::load::{Load, assign, own_name, set_parameters};
use crate::ir::reason::Reason;
use crate::ir::texture::{Parameters, SAMPLER_PARAMETERS, Sampled};
use crate::outcome::Outcome;
use glapi::state::Key;
use glapi::{Class, f};
use glstate::ContextId;
use reel::Calls;
use std::collections::BTreeSet;
use std::rc::Rc;

/// What a pass wants for one of a draw's textures.
pub struct Resampling {
    pub what: &'static str,
    pub parameters: Parameters,
    /// Of the objects that it has bound.
    pub load: Option<Rc<Load>>,
}

fn sampler(context: ContextId, parameters: &Parameters) -> (u32, Rc<Load>) {
    let (name, mut calls) = (own_name(context, parameters), Calls::default());
    set_parameters(&mut calls, [f::glSamplerParameterf, f::glSamplerParameterfv], name, parameters);
    (name, Rc::new(Load { id: name.into(), makes: Some((Class::Sampler, name)), calls }))
}

/// Where the program has left a unit without a sampler object and never said so, that has to be said now.
fn state_no_sampler(run: &mut Run, unit: u32) {
    let draws =
        run.steps.iter_mut().filter_map(|step| if let Step::Draw(draw) = step { Some(&mut draw.state) } else { None });
    for state in draws.chain([&mut run.start, &mut run.end]) {
        if state.settings.get(Key::new(f::glBindSampler, unit, 0)).is_none() {
            assign(&mut state.settings, f::glBindSampler, &[unit, 0], unit);
        }
    }
}

/// `change` gets each texture of each draw, with the draw's frame and context.
pub fn resample(
    frames: &mut [Frame],
    outcome: &mut Outcome,
    mut change: impl FnMut(&mut Draw, &mut Sampled, (u64, ContextId)) -> Result<Resampling, Reason>,
) {
    for (frame, run) in frames.iter_mut().flat_map(|frame| frame.runs.iter_mut().map(|run| (frame.number, run))) {
        let (mut loads, mut units) = (Vec::new(), BTreeSet::new());
        for step in &mut run.steps {
            let Step::Draw(draw) = step else { continue };
            let Some(mut textures) = outcome.unless_left(draw.textures.clone()) else { continue };
            for sampled in &mut textures {
                let is_known = draw.state.settings.get(Key::new(f::glBindSampler, sampled.unit, 0)).is_some();
                let attempt = match () {
                    _ if !run.version.at_least(33, 30) => Err("draws in a context without sampler objects"),
                    _ if sampled.sampler.is_some() && !is_known => Err("draws whose state could not be set back"),
                    _ => change(draw, sampled, (frame, run.context)),
                };
                let Some(Resampling { what, parameters, load }) = outcome.unless_left(attempt) else { continue };
                let parameters = parameters.only(|name| SAMPLER_PARAMETERS.contains(&name));
                let (name, sampler) = sampler(run.context, &parameters);
                assign(&mut draw.state.settings, f::glBindSampler, &[sampled.unit, name], sampled.unit);
                sampled.sampler = Some(Rc::new(parameters));
                loads.extend(load.into_iter().chain([sampler]));
                units.insert(sampled.unit);
                outcome.tally(Ok(what));
            }
            draw.textures = Ok(textures);
        }
        loads.iter().for_each(|load| run.load(load));
        units.into_iter().for_each(|unit| state_no_sampler(run, unit));
    }
}
