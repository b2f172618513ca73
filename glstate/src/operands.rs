//! Finds the contents that a call reads and writes, from the operands in its row of the table.

use crate::model::Model;
use crate::object::{Object, ObjectId, Version, Write};
use glapi::{Class, Effect, Operand, gl};
use reel::event::FRONT_BUFFER_FRAME;
use reel::{Call, Size};
use std::rc::Rc;

/// One image that is drawn to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Image {
    /// The attachment point, or 0 for a surface.
    pub point: u32,
    pub object: ObjectId,
    pub level: u32,
    pub layer: Option<u32>,
    pub size: Option<Size>,
}

/// The images that a framebuffer draws to: those of its draw buffers, then depth and stencil.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Target(pub Vec<Image>);

pub(crate) const DEPTH_AND_STENCIL: [u32; 2] = [gl::DEPTH_ATTACHMENT, gl::STENCIL_ATTACHMENT];

fn is_surface(object: &Object) -> bool {
    (object.id.class, object.id.name) == (Class::Framebuffer, 0)
}

impl Target {
    pub fn of(framebuffer: &Object) -> Target {
        if is_surface(framebuffer) {
            return Target(vec![Image {
                point: 0,
                object: framebuffer.id,
                level: 0,
                layer: None,
                size: framebuffer.size.get(),
            }]);
        }
        let (attached, draw_buffers) = (framebuffer.attached.borrow(), framebuffer.draw_buffers.borrow());
        let image = |&point: &u32| {
            let attachment = attached.get(&point)?;
            let shrink = |side: u32| side.checked_shr(attachment.level).unwrap_or(0).max(1);
            let size = attachment.object.size.get();
            let size = size.map(|Size { width, height }| Size { width: shrink(width), height: shrink(height) });
            Some(Image {
                point,
                object: attachment.object.holder().id,
                level: attachment.level,
                layer: attachment.layer,
                size,
            })
        };
        Target(draw_buffers.iter().chain(&DEPTH_AND_STENCIL).filter_map(image).collect())
    }

    pub fn has(&self, object: ObjectId) -> bool {
        self.0.iter().any(|image| image.object == object)
    }
}

/// Which of a framebuffer's buffers the call reads or writes, as bits for `glClear`.
pub fn buffers(call: Call, writes: bool) -> u32 {
    let [colour, depth, stencil] = [gl::COLOR_BUFFER_BIT, gl::DEPTH_BUFFER_BIT, gl::STENCIL_BUFFER_BIT];
    if call.func.work.draws.is_some() && writes || call.func.effect == Effect::Invalidate {
        return colour | depth | stencil;
    }
    call.named_u32("mask").unwrap_or_else(|| {
        match call
            .named_u32("buffer")
            .or(call.named_u32("format"))
            .or(call.named_u32("internalformat"))
            .or(call.named_u32("type"))
        {
            Some(
                gl::DEPTH
                | gl::DEPTH_COMPONENT
                | gl::DEPTH_COMPONENT16..=gl::DEPTH_COMPONENT32
                | gl::DEPTH_COMPONENT32F,
            ) => depth,
            Some(gl::STENCIL | gl::STENCIL_INDEX) => stencil,
            Some(gl::DEPTH_STENCIL | gl::DEPTH24_STENCIL8 | gl::DEPTH32F_STENCIL8) => depth | stencil,
            Some(_) => colour,
            // A copy into a part of a texture takes what that texture holds.
            None => colour | depth,
        }
    })
}

impl Model {
    /// The object of an operand that stands for one.
    pub fn operand(&self, call: Call, operand: Operand) -> Option<Rc<Object>> {
        match operand {
            Operand::Named(Class::Framebuffer, slot) if call.u32(slot.into()) == 0 => {
                self.bindings().surfaces[0].clone()
            }
            Operand::Named(class, slot) => self.named(class.resolve(call.words), call.u32(slot.into())).cloned(),
            Operand::Bound(class, slot) => self.bound(class, call.u32(slot.into())),
            Operand::Binding(class, target) => self.bound(class, target),
            Operand::OnUnit => self.texture_on(call.u32(0).wrapping_sub(gl::TEXTURE0), call.u32(1)),
            Operand::Window => self.surface(call.u32(0) & !FRONT_BUFFER_FRAME).cloned(),
            Operand::VertexArrays | Operand::ShaderResources => None,
        }
    }

    /// The framebuffer that the call draws to, clears or blits to.
    pub fn target(&self, call: Call) -> Option<Target> {
        let operand = call.func.work.writes.iter().find(|operand| operand.class() == Some(Class::Framebuffer))?;
        Some(self.operand(call, *operand).map(|framebuffer| Target::of(&framebuffer)).unwrap_or_default())
    }

    /// The images, storage buffers, counters and capture buffers that are bound so that shaders can write to them.
    fn writable(&self, mut each: impl FnMut(&Rc<Object>)) {
        let bindings = self.bindings();
        bindings.images.values().filter(|(_, is_writable)| *is_writable).for_each(|(image, _)| each(image));
        let storage = bindings.indexed_buffers.iter().filter(|((target, _), _)| *target != gl::UNIFORM_BUFFER);
        storage.for_each(|(_, buffer)| each(buffer));
        if bindings.is_capturing
            && let Some(feedback) = self.bound(Class::TransformFeedback, 0)
        {
            feedback.attached.borrow().values().for_each(|buffer| each(&buffer.object));
        }
    }

    /// Hands `each` the objects that an operand among the call's reads, or among its `writes`, stands for.
    pub fn contents(&self, call: Call, operand: Operand, writes: bool, mut each: impl FnMut(&Rc<Object>)) {
        let bindings = self.bindings();
        match operand {
            Operand::ShaderResources if writes => self.writable(each),
            Operand::ShaderResources => {
                let images = bindings.images.values().map(|(image, _)| image);
                bindings.units.textures.values().chain(images).chain(bindings.indexed_buffers.values()).for_each(each)
            }
            Operand::VertexArrays => {
                if let Some(arrays) = self.bound(Class::VertexArray, 0) {
                    arrays.attached.borrow().values().for_each(|buffer| each(&buffer.object));
                }
            }
            _ => match self.operand(call, operand) {
                Some(framebuffer) if framebuffer.id.class == Class::Framebuffer && !is_surface(&framebuffer) => {
                    let (mask, attached) = (buffers(call, writes), framebuffer.attached.borrow());
                    let (draw_buffers, read_buffer) =
                        (framebuffer.draw_buffers.borrow(), [framebuffer.read_buffer.get()]);
                    let colours = if writes { &draw_buffers[..] } else { &read_buffer[..] };
                    let others = DEPTH_AND_STENCIL.into_iter().zip([gl::DEPTH_BUFFER_BIT, gl::STENCIL_BUFFER_BIT]);
                    let points = colours.iter().map(|&point| (point, gl::COLOR_BUFFER_BIT)).chain(others);
                    let used = points.filter(|(_, bit)| mask & bit != 0).filter_map(|(point, _)| attached.get(&point));
                    used.for_each(|attachment| each(&attachment.object));
                }
                object => object.iter().for_each(each),
            },
        }
    }

    /// What an operand among the call's reads stands for. Shader resources are all that are bound, since the model
    /// does not look into shaders.
    pub fn read_by(&self, call: Call, operand: Operand) -> Vec<Version> {
        let mut versions = Vec::new();
        self.contents(call, operand, false, |object| versions.push(object.version()));
        versions
    }

    /// The same for an operand among its writes.
    pub fn written_by(&self, call: Call, operand: Operand) -> Vec<ObjectId> {
        let mut objects = Vec::new();
        self.contents(call, operand, true, |object| objects.push(object.holder().id));
        objects
    }

    /// Gives what an operand among the call's writes stands for a new version.
    pub fn write(&self, call: Call, operand: Operand) {
        let write = Write { at: self.now, func: call.func };
        self.contents(call, operand, true, |object| object.holder().written.set(Some(write)));
    }
}
