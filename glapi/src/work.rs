//! What a command reads, writes, draws and waits for. `glstate` finds the objects that the operands stand for.

use crate::{Class, gl};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Work {
    /// The objects whose contents it reads, and those whose contents it writes. A framebuffer stands for its images.
    pub reads: &'static [Operand],
    pub writes: &'static [Operand],
    /// The texture, buffer or framebuffer whose parameters, attachments or mapping it changes.
    pub configures: Option<Operand>,
    pub draws: Option<Drawn>,
    /// Whether it can hold the program up until the GPU has done earlier work.
    pub waits: bool,
}

/// How a call says which objects it means. Numbers of type `u8` are positions of arguments.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    Named(Class, u8),
    /// What is bound to the target that the argument gives. For a texture, that is on the active unit.
    Bound(Class, u8),
    /// What is bound to this target, if anything is.
    Binding(Class, u32),
    /// The texture on the unit of the first argument, at the target of the second.
    OnUnit,
    /// The buffers of the bound vertex array object.
    VertexArrays,
    /// Those of the textures, images and buffers that are bound for shaders which the current program uses.
    ShaderResources,
    /// The surface that the first argument gives.
    Window,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Drawn {
    /// Points, lines or polygons.
    Geometry,
    /// A rectangle whose place and size are in pixels, whatever the viewport is.
    Pixels,
    /// Whatever some display lists hold.
    Lists,
}

impl Operand {
    pub const DRAW_FRAMEBUFFER: Operand = Operand::Binding(Class::Framebuffer, gl::DRAW_FRAMEBUFFER);
    pub const READ_FRAMEBUFFER: Operand = Operand::Binding(Class::Framebuffer, gl::READ_FRAMEBUFFER);

    /// `None` if it stands for objects of several classes, or for the window.
    pub fn class(self) -> Option<Class> {
        match self {
            Self::Named(class, _) | Self::Bound(class, _) | Self::Binding(class, _) => Some(class),
            Self::OnUnit => Some(Class::Texture),
            Self::VertexArrays => Some(Class::Buffer),
            Self::ShaderResources | Self::Window => None,
        }
    }
}

impl Work {
    /// Whether it draws points, lines or polygons, or calls a list that may.
    pub fn draws_geometry(&self) -> bool {
        matches!(self.draws, Some(Drawn::Geometry | Drawn::Lists))
    }

    pub fn writes_to(&self, class: Class) -> bool {
        self.writes.iter().any(|operand| operand.class() == Some(class))
    }

    pub fn touches_contents(&self) -> bool {
        !self.reads.is_empty() || !self.writes.is_empty()
    }
}
