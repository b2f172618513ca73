//! What a call that is not a plain setter acts on, worked out from its parameters.

use super::graph::Place;
use glapi::state::Key;
use glapi::{Area, Class, Effect, Func, Operand, Param, Scalar, buffer_binding, f, gl};
use glstate::digest::digest;
use reel::Call;

pub const fn selector(func: Func) -> Place {
    Place::State(Key::new(func, 0, 0))
}

pub fn binding(func: Func, target: u32) -> Place {
    Place::State(Key::new(func, target, 0))
}

pub enum Subject {
    /// Draws, or does something else that leaves only pixels and answers.
    Action,
    Context,
    /// The object that this argument names.
    Named(usize),
    /// The object that the call in this place of the context bound.
    Bound(Class, Place),
}

/// Whether the call binds an object to the context.
pub fn binds(call: Call) -> bool {
    let func = call.func;
    let names_object = func.slots.iter().any(|param| param.class.is_some());
    matches!(func.effect, Effect::Set { .. } | Effect::BindUnits) && names_object
        || matches!(
            func.canonical,
            f::glBindVertexArray
                | f::glBindTransformFeedback
                | f::glBindProgramPipeline
                | f::glBindProgramARB
                | f::glBindImageTexture
                | f::glBindImageTextureEXT
                | f::glBindImageTextures
                | f::glBindMultiTextureEXT
                | f::glBindFragmentShaderATI
        )
}

/// Whether the call copies between two objects that it names, the source first.
pub fn copies_by_name(call: Call) -> bool {
    let is_object =
        |operands: &[Operand]| matches!(operands, [Operand::Named(class, _)] if *class != Class::Framebuffer);
    is_object(call.func.work.reads) && is_object(call.func.work.writes) && call.func.work.reads != call.func.work.writes
}

/// The object that is bound to the target which argument `slot` gives.
pub fn at_target(call: Call, slot: usize, texture_unit: u32) -> Option<Subject> {
    let param = call.func.slots.get(slot).filter(|param| param.ty == Scalar::Enum && param.pointer.is_none())?;
    let target = call.u32(slot);
    let texture = |target: u32| Place::State(Key { unit: Some(texture_unit), ..Key::new(f::glBindTexture, target, 0) });
    let mut operands = call.func.work.writes.iter().chain(&call.func.work.configures);
    Some(match target {
        _ if !param.name.ends_with("arget") => return None,
        gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            Subject::Bound(Class::Texture, texture(gl::TEXTURE_CUBE_MAP))
        }
        _ if operands.any(|operand| operand.class() == Some(Class::Texture)) => {
            Subject::Bound(Class::Texture, texture(target))
        }
        gl::FRAMEBUFFER | gl::DRAW_FRAMEBUFFER => framebuffer(gl::DRAW_FRAMEBUFFER),
        gl::READ_FRAMEBUFFER => framebuffer(target),
        gl::RENDERBUFFER => Subject::Bound(Class::Renderbuffer, binding(f::glBindRenderbuffer, target)),
        gl::VERTEX_PROGRAM_ARB | gl::FRAGMENT_PROGRAM_ARB
            if call.func.effect != (Effect::AssemblyParameter { is_local: false }) && !binds(call) =>
        {
            Subject::Bound(Class::AssemblyProgram, binding(f::glBindProgramARB, target))
        }
        _ => buffer_binding(target).map(|_| Subject::Bound(Class::Buffer, binding(f::glBindBuffer, target)))?,
    })
}

pub fn framebuffer(target: u32) -> Subject {
    Subject::Bound(Class::Framebuffer, binding(f::glBindFramebuffer, target))
}

pub const VERTEX_ARRAY: Subject = Subject::Bound(Class::VertexArray, selector(f::glBindVertexArray));

pub fn subject(call: Call, texture_unit: u32) -> Subject {
    let named = || {
        (0..call.words.len())
            .filter(|&slot| call.func.slots[slot].class.is_some() && call.func.slots[slot].pointer.is_none())
    };
    match (call.func.effect, call.func.canonical) {
        (_, f::glDrawBuffer | f::glDrawBuffers) => framebuffer(gl::DRAW_FRAMEBUFFER),
        (_, f::glObjectLabel) => Subject::Named(1),
        (_, f::glReadBuffer) => framebuffer(gl::READ_FRAMEBUFFER),
        (_, f::glCopyBufferSubData) => at_target(call, 1, texture_unit).unwrap_or(Subject::Action),
        (_, f::glClearBufferData | f::glClearBufferSubData) => {
            at_target(call, 0, texture_unit).unwrap_or(Subject::Action)
        }
        (Effect::Draw(_) | Effect::Rasterize | Effect::Dispatch | Effect::Invalidate | Effect::Scope, _) => {
            Subject::Action
        }
        (Effect::Query | Effect::ReadBack | Effect::Sync | Effect::Annotate, _) => Subject::Action,
        (_, f::glBegin | f::glEnd | f::glArrayElement | f::glLockArraysEXT | f::glUnlockArraysEXT) => Subject::Action,
        (_, f::glValidateProgram | f::glValidateProgramPipeline) => Subject::Action,
        _ if call.func.work.writes_to(Class::Framebuffer) => Subject::Action,
        (Effect::Array(_), _) | (_, f::glEnableClientState | f::glDisableClientState) => VERTEX_ARRAY,
        (_, f::glEnableVertexAttribArray | f::glDisableVertexAttribArray | f::glVertexAttribDivisor) => VERTEX_ARRAY,
        _ if copies_by_name(call) => named().next_back().map_or(Subject::Action, Subject::Named),
        (Effect::Uniform, _) if named().next() == Some(0) && call.func.slots[0].class == Some(Class::Uniform) => {
            Subject::Bound(Class::Program, selector(f::glUseProgram))
        }
        _ if binds(call) => Subject::Context,
        _ if named().next() == Some(0) => Subject::Named(0),
        (Effect::ArrayFormat | Effect::Clobbers(Area::Arrays), _) => VERTEX_ARRAY,
        _ => at_target(call, 0, texture_unit).unwrap_or(Subject::Context),
    }
}

/// The parameters that say which of its subject's values such a call sets. The others are the value.
const WHICH: [&str; 19] = [
    "target",
    "pname",
    "cap",
    "index",
    "first",
    "count",
    "buf",
    "unit",
    "texunit",
    "coord",
    "attribindex",
    "bindingindex",
    "uniformBlockIndex",
    "storageBlockIndex",
    "stages",
    "face",
    "shadertype",
    "location",
    "identifier",
];

/// Whether a later call of the same function overwrites it if their parameters in [`WHICH`] are equal.
fn sets_one_value(call: Call) -> bool {
    let func = call.func.canonical;
    matches!(func.effect, Effect::SetIndexed { .. } | Effect::ArrayFormat | Effect::Clobbers(Area::Textures))
        || func.effect == Effect::Upload && func.work.writes_to(Class::Renderbuffer)
        || func.slots.first().is_some_and(|param| param.class == Some(Class::Sampler))
        || matches!(
            func,
            f::glBindImageTexture
                | f::glBindImageTextureEXT
                | f::glUniformBlockBinding
                | f::glShaderStorageBlockBinding
                | f::glUseProgramStages
                | f::glActiveShaderProgram
                | f::glVertexAttribDivisor
                | f::glTexBuffer
                | f::glTexBufferRange
                | f::glTextureBuffer
                | f::glTextureBufferRange
                | f::glTransformFeedbackBufferBase
                | f::glTransformFeedbackBufferRange
                | f::glTexImage2DMultisample
                | f::glTexImage3DMultisample
        )
}

/// What a call overwrites in its subject, where `glapi` does not say.
pub fn place(call: Call) -> Place {
    let func = call.func.canonical;
    let arg = |name: &str| call.func.position(name).map(|slot| call.words[slot]);
    match func {
        f::glBindProgramARB => binding(func, call.u32(0)),
        f::glBindProgramPipeline | f::glBindTransformFeedback | f::glListBase => selector(func),
        _ if call.func.effect == Effect::Select => selector(func),
        _ if call.func.effect == Effect::Uniform => {
            Place::Same(digest((f::glUniform1f, arg("location"), arg("count").unwrap_or(1))))
        }
        _ if matches!(func.effect, Effect::RasterPos { .. }) => selector(f::glRasterPos4f),
        _ if arg("attachment").is_some() => Place::Same(digest((f::glFramebufferTexture, arg("attachment")))),
        _ if matches!(func.effect, Effect::AssemblyParameter { .. }) => {
            Place::Same(digest((func, arg("target"), arg("index"), arg("count"))))
        }
        _ if sets_one_value(call) => {
            let is_which = |(param, _): &(&Param, &u64)| WHICH.contains(&param.name);
            let which = call.func.slots.iter().zip(call.words).filter(is_which).map(|(_, word)| word);
            Place::Same(digest((func, Vec::from_iter(which))))
        }
        // Data that says what is meant counts; data that is the value does not.
        _ => {
            let is_value =
                |slot: usize| call.func.slots[slot].pointer.is_some() && call.func.slots[slot].ty != Scalar::Char;
            let which = |slot: usize| {
                if is_value(slot) {
                    call.data(slot).map(|data| data.len() as u64)
                } else {
                    Some(digest(call.arg(slot)))
                }
            };
            Place::Same(digest((func, Vec::from_iter((0..call.words.len()).map(which)))))
        }
    }
}
