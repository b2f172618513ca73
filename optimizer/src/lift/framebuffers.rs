//! Says what is attached to the current context's framebuffer objects.

use super::Lifter;
use crate::ir::framebuffer::{Attached, Storage};
use crate::ir::texture::Format;
use crate::ir::wants::Wants;
use glapi::{Class, gl};
use reel::Call;

impl Lifter {
    /// Takes in a call after the model has.
    pub(super) fn follow_storage(&mut self, call: Call) {
        if let (Some(internal), &[operand]) = (call.named_u32("internalformat"), call.func.work.writes)
            && let Some(object) =
                self.model.operand(call, operand).filter(|_| call.named_u32("level").unwrap_or(0) == 0)
            && let Some(size) = object.size.get()
        {
            let pixels = call.named_u32("format").zip(call.named_u32("type")).map(<[u32; 2]>::from);
            let samples = call.named_u32("samples").unwrap_or(0);
            self.textures.storage.insert(object.id, Storage { format: Format { internal, pixels }, size, samples });
        }
    }

    pub(super) fn read_framebuffer(&self) -> u32 {
        self.model.bound(Class::Framebuffer, gl::READ_FRAMEBUFFER).map_or(0, |framebuffer| framebuffer.id.name)
    }

    pub(super) fn attached(&self) -> Vec<Attached> {
        if !self.is_lifting || !self.wants.has(Wants::TEXTURES) {
            return Vec::new();
        }
        let names = self.contexts.shared.bound_before.iter();
        let names = names.filter(|(class, owner, _)| (*class, *owner) == (Class::Framebuffer, self.context()));
        let mut all = Vec::new();
        for framebuffer in names.filter_map(|&(class, _, name)| self.model.named(class, name)) {
            for (&point, attachment) in framebuffer.attached.borrow().iter() {
                let (object, target) = (&attachment.object, attachment.object.target.get());
                let is_whole = attachment.level == 0
                    && attachment.layer.is_none()
                    && !object.is_deleted.get()
                    && matches!(target, 0 | gl::TEXTURE_2D | gl::TEXTURE_2D_MULTISAMPLE);
                let storage = self.textures.storage.get(&object.id).copied().filter(|_| is_whole);
                all.push(Attached {
                    framebuffer: framebuffer.id.name,
                    point,
                    object: object.id,
                    target,
                    storage,
                    is_reused: false,
                });
            }
        }
        all.sort_by_key(|attached| (attached.framebuffer, attached.point));
        all
    }
}
