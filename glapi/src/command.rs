//! A row of the table.

use crate::{COMMANDS, Effect, Pointer, Work, gl};

/// The most arguments that a command has, its result included.
pub const MAX_SLOTS: usize = 18;

/// A command or event. The number holds within one build only; files store names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Func(pub(crate) u16);

impl Func {
    pub const COUNT: usize = COMMANDS.len();

    pub fn all() -> impl Iterator<Item = Func> {
        (0..Self::COUNT as u16).map(Func)
    }

    pub fn named(name: &str) -> Option<Func> {
        COMMANDS.binary_search_by_key(&name, |command| command.name).ok().map(|index| Func(index as u16))
    }

    pub fn from_index(index: usize) -> Option<Func> {
        (index < Self::COUNT).then_some(Func(index as u16))
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Deref for Func {
    type Target = Command;

    #[inline]
    fn deref(&self) -> &'static Command {
        &COMMANDS[self.index()]
    }
}

impl std::fmt::Debug for Func {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name)
    }
}

pub struct Command {
    pub name: &'static str,
    /// The core command that this one is another name for, or itself.
    pub canonical: Func,
    /// The parameters, then the result if there is one.
    pub slots: &'static [Param],
    pub returns: bool,
    pub effect: Effect,
    pub work: Work,
    /// Whether a display list stores it, instead of running it at once.
    pub listed: bool,
    pub recordable: bool,
    /// The first versions that have it, as `10 * major + minor`; 0 for none.
    pub since_gl: u8,
    pub since_es: u8,
    pub extensions: &'static [&'static str],
}

impl Command {
    pub fn params(&self) -> &'static [Param] {
        &self.slots[..self.slots.len() - usize::from(self.returns)]
    }

    pub fn result(&self) -> Option<&'static Param> {
        self.slots.last().filter(|_| self.returns)
    }

    pub fn position(&self, param: &str) -> Option<usize> {
        self.slots.iter().position(|slot| slot.name == param)
    }

    pub fn is_event(&self) -> bool {
        self.effect == Effect::Event
    }
}

pub struct Param {
    pub name: &'static str,
    /// The value's type or, for a pointer, that of its elements.
    pub ty: Scalar,
    pub pointer: Option<Pointer>,
    /// What the value, or each element, names.
    pub class: Option<Class>,
    pub(crate) group: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Void,
    Char,
    Bool,
    Enum,
    Bitfield,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    pub fn bytes(self) -> usize {
        match self {
            Self::Void | Self::Char | Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::Enum | Self::Bitfield | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The word for the value in the low bits of `raw`.
    #[inline]
    pub fn word(self, raw: u64) -> u64 {
        let unused = 64 - 8 * self.bytes() as u32;
        if self.is_signed() { ((raw << unused) as i64 >> unused) as u64 } else { raw << unused >> unused }
    }

    /// The words of an array of this type.
    pub fn elements(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let raw = |element: &[u8]| element.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks_exact(self.bytes()).map(move |element| self.word(raw(element)))
    }

    pub fn number(self, word: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(word as u32).into(),
            Self::F64 => f64::from_bits(word),
            _ if self.is_signed() => word as i64 as f64,
            _ => word as f64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Class {
    Buffer,
    Texture,
    Renderbuffer,
    Sampler,
    /// GLSL programs and shaders, which share their names.
    Program,
    Sync,
    List,
    AssemblyProgram,
    Framebuffer,
    VertexArray,
    Query,
    Pipeline,
    TransformFeedback,
    /// Of `NV_fence`. Those of core GL are [`Class::Sync`].
    Fence,
    /// These three are numbered within a program.
    Uniform,
    UniformBlock,
    StorageBlock,
    /// The argument at this position holds an enum that gives the class.
    Tagged(u8),
}

impl Class {
    /// Whether contexts of one share group see the same objects (GL 4.6, chapter 5).
    pub fn is_shared(self) -> bool {
        use Class::*;
        !matches!(self, Framebuffer | VertexArray | Query | Pipeline | TransformFeedback | Fence)
    }

    pub fn resolve(self, words: &[u64]) -> Class {
        let Self::Tagged(arg) = self else { return self };
        match words[usize::from(arg)] as u32 {
            gl::BUFFER | gl::BUFFER_OBJECT_EXT => Self::Buffer,
            gl::PROGRAM | gl::SHADER | gl::PROGRAM_OBJECT_EXT | gl::SHADER_OBJECT_EXT => Self::Program,
            gl::VERTEX_ARRAY | gl::VERTEX_ARRAY_OBJECT_EXT => Self::VertexArray,
            gl::QUERY | gl::QUERY_OBJECT_EXT => Self::Query,
            gl::PROGRAM_PIPELINE | gl::PROGRAM_PIPELINE_OBJECT_EXT => Self::Pipeline,
            gl::TRANSFORM_FEEDBACK => Self::TransformFeedback,
            gl::SAMPLER => Self::Sampler,
            gl::RENDERBUFFER => Self::Renderbuffer,
            gl::FRAMEBUFFER => Self::Framebuffer,
            gl::DISPLAY_LIST => Self::List,
            _ => Self::Texture,
        }
    }
}
