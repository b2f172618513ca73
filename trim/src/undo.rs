//! Calls that take back what the trace has no earlier call for: a setting's first change, and a new object.

use super::graph::{Node, ObjectId};
use glapi::{Class, Effect, Func, f, gl};
use reel::{Call, Calls, Value};

const ONE: u32 = 1f32.to_bits();

/// The call that sets a family's state as a new context has it, where that takes no argument from the setter.
fn initial_setting(family: Func) -> Option<(Func, &'static [u32])> {
    let words: &[u32] = match family {
        f::glActiveTexture | f::glClientActiveTexture => &[gl::TEXTURE0],
        f::glMatrixMode => &[gl::MODELVIEW],
        f::glAlphaFunc => &[gl::ALWAYS, 0],
        f::glBlendEquation => &[gl::FUNC_ADD],
        f::glBlendFunc => &[gl::ONE, gl::ZERO],
        f::glBlendColor | f::glClearColor => &[0; 4],
        f::glColorMask => &[1; 4],
        f::glCullFace => &[gl::BACK],
        f::glDepthFunc => &[gl::LESS],
        f::glDepthMask => &[1],
        f::glFrontFace => &[gl::CCW],
        f::glLineWidth | f::glPointSize => &[ONE],
        f::glPolygonMode => &[gl::FRONT_AND_BACK, gl::FILL],
        f::glPolygonOffset => &[0, 0],
        f::glShadeModel => &[gl::SMOOTH],
        f::glStencilFunc => &[gl::ALWAYS, 0, u32::MAX],
        f::glStencilMask => &[u32::MAX],
        f::glStencilOp => &[gl::KEEP; 3],
        _ => return None,
    };
    Some((family, words))
}

/// Appends the call with 0 for the arguments that `zeroed` picks.
fn with_zeros(call: Call, out: &mut Calls, zeroed: impl Fn(&glapi::Param) -> bool) {
    let values = call.values().zip(call.func.slots).map(|(value, param)| match value {
        _ if !zeroed(param) => value,
        Value::Data(data) => Value::Data(vec![0; data.len()].into()),
        _ => Value::Word(0),
    });
    out.push(call.func, values);
}

/// Appends what gives the state that `call` writes its initial value, if that is known.
fn reset(call: Call, out: &mut Calls) {
    let family = match call.func.effect {
        Effect::Set { family, .. } => family,
        _ => call.func.canonical,
    };
    match family {
        f::glEnable if matches!(call.u32(0), gl::DITHER | gl::MULTISAMPLE) => out.push_words(f::glEnable, call.words),
        f::glEnable => out.push_words(f::glDisable, call.words),
        f::glEnableClientState => out.push_words(f::glDisableClientState, call.words),
        f::glEnableVertexAttribArray => out.push_words(f::glDisableVertexAttribArray, call.words),
        f::glPixelStorei => {
            let is_alignment = matches!(call.u32(0), gl::PACK_ALIGNMENT | gl::UNPACK_ALIGNMENT);
            out.push_words(family, &[call.u32(0), if is_alignment { 4 } else { 0 }]);
        }
        _ => match call.func.effect {
            Effect::Uniform => {
                with_zeros(call, out, |param| param.class.is_none() && !matches!(param.name, "count" | "transpose"))
            }
            Effect::Attribute { input: glapi::Input::Color, .. } => out.push_words(f::glColor4f, &[ONE; 4]),
            Effect::Set { .. } | Effect::Select if call.func.slots.iter().any(|param| param.class.is_some()) => {
                with_zeros(call, out, |param| param.class.is_some())
            }
            _ => initial_setting(family).into_iter().for_each(|(func, words)| out.push_words(func, words)),
        },
    }
}

/// Resets what the node wrote. It expects every selector at its initial value, and leaves it there.
pub fn setting(node: &Node, out: &mut Calls) {
    // A node that stands for another has none of its own needs.
    let node = std::iter::successors(Some(node), |node| node.within.as_deref().filter(|_| node.order == 0)).last();
    let Some(node) = node else { return };
    let selectors = || node.needs.iter().map(|need| need.call()).filter(|call| call.func.effect == Effect::Select);
    out.extend(selectors());
    reset(node.call(), out);
    selectors().for_each(|selector| reset(selector, out));
}

/// Deletes the object that `origin` made.
pub fn object(id: ObjectId, origin: Call, out: &mut Calls) {
    let delete_many = match id.class {
        Class::Buffer => f::glDeleteBuffers,
        Class::Texture => f::glDeleteTextures,
        Class::Renderbuffer => f::glDeleteRenderbuffers,
        Class::Sampler => f::glDeleteSamplers,
        Class::AssemblyProgram => f::glDeleteProgramsARB,
        Class::Framebuffer => f::glDeleteFramebuffers,
        Class::VertexArray => f::glDeleteVertexArrays,
        Class::Query => f::glDeleteQueries,
        Class::Fence => f::glDeleteFencesNV,
        Class::Pipeline => f::glDeleteProgramPipelines,
        Class::TransformFeedback => f::glDeleteTransformFeedbacks,
        Class::Sync => return out.push_words(f::glDeleteSync, &origin.words[origin.words.len() - 1..]),
        Class::Program if origin.func.canonical == f::glCreateShader => {
            return out.push_words(f::glDeleteShader, &[id.name]);
        }
        Class::Program => return out.push_words(f::glDeleteProgram, &[id.name]),
        _ => return,
    };
    out.push(delete_many, [Value::Word(1), Value::Data(id.name.to_le_bytes().to_vec().into())]);
}
