//! What a call that is not a plain setter acts on, worked out from its parameters.

use super::graph::Place;
use crate::state::digest;
use glapi::state::Key;
use glapi::{Area, Class, Effect, Func, Scalar, buffer_binding, f, gl};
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

pub fn has_stem(call: Call, stems: &[&str]) -> bool {
    stems.iter().any(|stem| call.func.canonical.name[2..].starts_with(stem))
}

pub fn makes_names(call: Call) -> bool {
    has_stem(call, &["Gen", "Create", "Fence"]) && !has_stem(call, &["Generate"])
}

/// The object that is bound to the target which argument `slot` gives.
pub fn at_target(call: Call, slot: usize, texture_unit: u32) -> Option<Subject> {
    let param = call.func.slots.get(slot).filter(|param| param.ty == Scalar::Enum && param.pointer.is_none())?;
    let target = call.u32(slot);
    let texture = |target: u32| Place::State(Key { unit: Some(texture_unit), ..Key::new(f::glBindTexture, target, 0) });
    Some(match target {
        _ if !param.name.to_lowercase().ends_with("target") => return None,
        gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            Subject::Bound(Class::Texture, texture(gl::TEXTURE_CUBE_MAP))
        }
        _ if call.func.name.contains("Tex") && !call.func.name.contains("Framebuffer")
            || has_stem(call, &["GenerateMipmap"]) =>
        {
            Subject::Bound(Class::Texture, texture(target))
        }
        gl::FRAMEBUFFER | gl::DRAW_FRAMEBUFFER => framebuffer(gl::DRAW_FRAMEBUFFER),
        gl::READ_FRAMEBUFFER => framebuffer(target),
        gl::RENDERBUFFER => Subject::Bound(Class::Renderbuffer, binding(f::glBindRenderbuffer, target)),
        gl::VERTEX_PROGRAM_ARB | gl::FRAGMENT_PROGRAM_ARB if !has_stem(call, &["ProgramEnv", "BindProgram"]) => {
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
    const ACTIONS: &[&str] = &[
        "Begin",
        "End",
        "Pause",
        "Resume",
        "ArrayElement",
        "Eval",
        "Rect",
        "Bitmap",
        "Accum",
        "DrawPixels",
        "DrawTex",
        "CopyPixels",
        "Blit",
        "ClearBuffer",
        "ClearNamedFramebuffer",
        "Dispatch",
        "Read",
        "Get",
        "Finish",
        "MemoryBarrier",
        "TextureBarrier",
        "QueryCounter",
        "WaitSync",
        "ClientWaitSync",
        "Invalidate",
        "Discard",
        "Debug",
        "PushDebug",
        "PopDebug",
        "Object",
        "LockArrays",
        "UnlockArrays",
        "Validate",
    ];
    let named = || {
        (0..call.words.len())
            .filter(|&slot| call.func.slots[slot].class.is_some() && call.func.slots[slot].pointer.is_none())
    };
    let is_copy = has_stem(call, &["CopyImage", "CopyNamed", "NamedCopy"]);
    match (call.func.effect, call.func.canonical) {
        (_, f::glDrawBuffer | f::glDrawBuffers) => framebuffer(gl::DRAW_FRAMEBUFFER),
        (_, f::glObjectLabel) => Subject::Named(1),
        (_, f::glReadBuffer) => framebuffer(gl::READ_FRAMEBUFFER),
        (_, f::glCopyBufferSubData) => at_target(call, 1, texture_unit).unwrap_or(Subject::Action),
        (_, f::glClearBufferData | f::glClearBufferSubData) => {
            at_target(call, 0, texture_unit).unwrap_or(Subject::Action)
        }
        (Effect::Draw(_) | Effect::Query, _) | (_, f::glClear | f::glFlush) => Subject::Action,
        _ if has_stem(call, ACTIONS) => Subject::Action,
        (Effect::Array(_), _) | (_, f::glEnableClientState | f::glDisableClientState) => VERTEX_ARRAY,
        (_, f::glEnableVertexAttribArray | f::glDisableVertexAttribArray | f::glVertexAttribDivisor) => VERTEX_ARRAY,
        _ if is_copy => named().next_back().map_or(Subject::Action, Subject::Named),
        (Effect::Uniform, _) if named().next() == Some(0) && call.func.slots[0].class == Some(Class::Uniform) => {
            Subject::Bound(Class::Program, selector(f::glUseProgram))
        }
        _ if has_stem(call, &["Bind"]) && !has_stem(call, &["BindAttrib", "BindFragData", "BindVertexBuffer"]) => {
            Subject::Context
        }
        _ if named().next() == Some(0) => Subject::Named(0),
        (Effect::Clobbers(Area::Arrays), _) => VERTEX_ARRAY,
        _ => at_target(call, 0, texture_unit).unwrap_or(Subject::Context),
    }
}

/// What a call overwrites in its subject, where `glapi` does not say.
pub fn place(call: Call) -> Place {
    let func = call.func.canonical;
    let arg = |name: &str| call.func.position(name).map(|slot| call.words[slot]);
    match func {
        f::glBindProgramARB => binding(func, call.u32(0)),
        f::glBindProgramPipeline | f::glListBase => selector(func),
        _ if call.func.effect == Effect::Select => selector(func),
        _ if call.func.effect == Effect::Uniform => {
            Place::Same(digest((f::glUniform1f, arg("location"), arg("count").unwrap_or(1))))
        }
        _ if has_stem(call, &["RasterPos", "WindowPos"]) => selector(f::glRasterPos4f),
        _ if arg("attachment").is_some() => Place::Same(digest((f::glFramebufferTexture, arg("attachment")))),
        _ if has_stem(call, &["ProgramEnv", "ProgramLocal"]) => {
            Place::Same(digest((func, arg("target"), arg("index"), arg("count"))))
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
