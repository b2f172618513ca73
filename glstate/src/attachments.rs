//! Follows the calls that attach images to framebuffers, give a texture another's storage, or give an image its size.

use crate::model::Model;
use crate::object::Object;
use crate::operands::DEPTH_AND_STENCIL;
use glapi::{Class, Operand, f, gl};
use reel::{Call, Size};
use std::rc::Rc;

impl Model {
    /// The one object of an operand. One that the call names is made if need be, as some direct-access calls do.
    fn subject(&mut self, call: Call, operand: Operand) -> Option<Rc<Object>> {
        if let Operand::Named(class, slot) = operand {
            self.unless_0(class.resolve(call.words), call.u32(slot.into()));
        }
        self.operand(call, operand)
    }

    pub(crate) fn attach(&mut self, call: Call) {
        let Some(subject) = call.func.work.configures.and_then(|operand| self.subject(call, operand)) else { return };
        let is_other = |slot: &usize| call.func.slots[*slot].class.is_some_and(|class| class != Class::Framebuffer);
        let named =
            (1..call.words.len()).rfind(is_other).and_then(|slot| Some((call.func.slots[slot].class?, call.u32(slot))));
        let named = named.and_then(|(class, name)| self.unless_0(class, name));
        if subject.id.class == Class::Texture {
            // GL refuses a view of the texture itself.
            let storage = named.map(|named| named.holder()).filter(|storage| !Rc::ptr_eq(storage, &subject));
            if call.func.canonical == f::glTextureView {
                subject.target.set(call.u32(1));
            }
            subject.storage.replace(storage);
        } else if let Some(point) = call.named_u32("attachment") {
            let face = call
                .named_u32("textarget")
                .and_then(|face| face.checked_sub(gl::TEXTURE_CUBE_MAP_POSITIVE_X))
                .filter(|&face| face < 6);
            let (level, layer) =
                (call.named_u32("level").unwrap_or(0), face.or(call.named_u32("layer")).or(call.named_u32("zoffset")));
            let points = if point == gl::DEPTH_STENCIL_ATTACHMENT { &DEPTH_AND_STENCIL[..] } else { &[point] };
            for &point in points {
                subject.attach(point, named.clone(), level, layer);
            }
        } else {
            let buffers = Vec::from_iter(call.elements(call.words.len() - 1).map(|buffer| buffer as u32));
            match call.func.canonical {
                f::glReadBuffer | f::glNamedFramebufferReadBuffer | f::glFramebufferReadBufferEXT => {
                    subject.read_buffer.set(buffers.first().copied().unwrap_or(gl::NONE))
                }
                _ => _ = subject.draw_buffers.replace(buffers),
            }
        }
    }

    pub(crate) fn note_size(&mut self, call: Call) {
        let gives_storage = call.words.len() > 3
            && call.named_u32("internalformat").is_some()
            && call.named_u32("level").unwrap_or(0) == 0;
        if gives_storage
            && let (Some(width), &[operand]) = (call.named_u32("width"), call.func.work.writes)
            && let Some(object) = self.subject(call, operand)
        {
            object.size.set(Some(Size { width, height: call.named_u32("height").unwrap_or(1) }));
        }
    }
}
