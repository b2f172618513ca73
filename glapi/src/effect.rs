//! What a command does to GL's state.

use crate::{Func, gl};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effect {
    /// Not a GL call: a record of the window system or of memory.
    Event,
    /// Answers the program and changes nothing.
    Query,
    Draw(Draw),
    /// Sets a vertex input's current value or, for the position, emits a vertex.
    Attribute {
        input: Input,
        size: u8,
        conversion: Conversion,
    },
    /// Points a vertex input at an array.
    Array(Input),
    /// Overwrites the state that [`crate::state::keys`] lists.
    Set {
        family: Func,
        keys: u8,
    },
    /// Overwrites that state for some draw buffers or viewports only. `whole` is the command that takes the same
    /// arguments without the index, if there is one.
    SetIndexed {
        family: Func,
        whole: Option<Func>,
    },
    /// Binds to a texture unit that it names, or to several units or binding points at once.
    BindUnits,
    /// Sets a vertex array's format apart from its buffer, or changes a vertex array object that it names.
    ArrayFormat,
    /// Chooses what later commands act on.
    Select,
    Matrix(MatrixOp),
    Uniform,
    Delete,
    /// Structures the stream of calls: `glBegin`, display lists, attribute stacks, array switches.
    Special,
    /// Draws without vertex arrays or `glBegin`: rectangles, evaluators, bitmaps and images.
    Rasterize,
    Dispatch,
    /// Fills a framebuffer, a texture or a buffer with one value.
    Clear,
    /// Says that contents are no longer needed.
    Invalidate,
    /// Makes contents from other contents: copies, blits and mipmaps.
    Copy,
    /// Gives an object storage, or contents from the program.
    Upload,
    /// Hands contents or the result of a query to the program.
    ReadBack,
    /// Maps, flushes or unmaps a buffer.
    Map,
    /// Makes objects, or names for them.
    Create,
    /// Orders work, or waits for it.
    Sync,
    /// Says which images a framebuffer has and uses, or whose storage a texture has.
    Attach,
    /// Starts or ends a query, conditional rendering or transform feedback.
    Scope,
    /// Debug messages, groups and labels.
    Annotate,
    RasterPos {
        is_transformed: bool,
    },
    /// Sets a constant of the bound assembly program, or of all of them.
    AssemblyParameter {
        is_local: bool,
    },
    /// Changes the state of an object, or state of the context that no other effect touches.
    Configure,
    /// May change anything in an area.
    Clobbers(Area),
}

impl Effect {
    /// The family of the state that it sets, wholly or in part.
    pub fn family(self) -> Option<Func> {
        match self {
            Effect::Set { family, .. } | Effect::SetIndexed { family, .. } => Some(family),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Area {
    Settings,
    Matrices,
    Textures,
    Uniforms,
    Arrays,
    Everything,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MatrixOp {
    Load,
    Multiply,
    Push,
    Pop,
}

/// How an attribute's arguments become floats.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Conversion {
    Plain,
    /// Divided by 255.
    UnitByte,
    /// Not floats, or by a formula that differs between GL versions.
    Other,
}

/// The positions of a draw command's arguments. The mode is always first.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Draw {
    pub kind: DrawKind,
    pub first: Option<u8>,
    pub count: Option<u8>,
    pub index_type: Option<u8>,
    /// The indices or, for an indirect draw, the commands.
    pub indices: Option<u8>,
    pub base_vertex: Option<u8>,
    pub instances: Option<u8>,
    pub base_instance: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DrawKind {
    Single,
    /// `first`, `count`, `indices` and `base_vertex` are arrays.
    Multi,
    Indirect,
    Feedback,
}

/// A vertex input as commands name it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Input {
    Vertex,
    Normal,
    Color,
    SecondaryColor,
    FogCoord,
    Index,
    EdgeFlag,
    PointSize,
    TexCoord,
    /// The first argument is the texture unit.
    MultiTexCoord,
    /// The first argument is the generic attribute's index.
    VertexAttrib,
}

impl Input {
    pub fn takes_index(self) -> bool {
        matches!(self, Self::MultiTexCoord | Self::VertexAttrib)
    }

    /// `unit` is the one that a plain `TexCoord` means. `None` for an index out of range.
    pub fn slot(self, first_word: u64, unit: u32) -> Option<Slot> {
        match self {
            Self::TexCoord => Slot::tex_coord(unit),
            Self::MultiTexCoord => Slot::tex_coord((first_word as u32).wrapping_sub(gl::TEXTURE0)),
            Self::VertexAttrib => Slot::generic(first_word as u32),
            _ => Some(Slot(self as u8)),
        }
    }
}

/// One vertex input: eight of fixed function, eight texture coordinates, then the generic attributes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Slot(u8);

/// The `glEnableClientState` names of the first nine slots.
const CAPS: [u32; 9] = [
    gl::VERTEX_ARRAY,
    gl::NORMAL_ARRAY,
    gl::COLOR_ARRAY,
    gl::SECONDARY_COLOR_ARRAY,
    gl::FOG_COORD_ARRAY,
    gl::INDEX_ARRAY,
    gl::EDGE_FLAG_ARRAY,
    gl::POINT_SIZE_ARRAY_OES,
    gl::TEXTURE_COORD_ARRAY,
];

impl Slot {
    pub const COUNT: usize = 48;
    pub const VERTEX: Slot = Slot(0);
    pub const NORMAL: Slot = Slot(1);
    pub const COLOR: Slot = Slot(2);
    pub const SECONDARY_COLOR: Slot = Slot(3);
    pub const FOG_COORD: Slot = Slot(4);
    pub const INDEX: Slot = Slot(5);
    pub const EDGE_FLAG: Slot = Slot(6);
    pub const POINT_SIZE: Slot = Slot(7);
    pub const GENERIC0: Slot = Slot(16);

    pub fn tex_coord(unit: u32) -> Option<Slot> {
        (unit < 8).then(|| Slot(8 + unit as u8))
    }

    pub fn generic(index: u32) -> Option<Slot> {
        (index < 32).then(|| Slot(16 + index as u8))
    }

    pub fn of_cap(cap: u32, unit: u32) -> Option<Slot> {
        match CAPS.iter().position(|&each| each == cap)? {
            8 => Slot::tex_coord(unit),
            index => Some(Slot(index as u8)),
        }
    }

    /// The slots whose bits are set in `mask`.
    pub fn each(mut mask: u64) -> impl Iterator<Item = Slot> + Clone {
        std::iter::from_fn(move || {
            let slot = (mask != 0).then(|| Slot(mask.trailing_zeros() as u8));
            mask &= mask.wrapping_sub(1);
            slot
        })
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn bit(self) -> u64 {
        1 << self.0
    }

    pub fn cap(self) -> Option<u32> {
        (self.0 < 16).then(|| CAPS[self.index().min(8)])
    }

    pub fn texture_unit(self) -> Option<u32> {
        (8..16).contains(&self.0).then(|| u32::from(self.0) - 8)
    }

    pub fn generic_index(self) -> Option<u32> {
        self.0.checked_sub(16).map(u32::from)
    }

    pub fn is_position(self) -> bool {
        self == Self::VERTEX || self == Self::GENERIC0
    }
}

impl std::fmt::Display for Slot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        const FIXED: [&str; 8] = ["vertex", "normal", "color", "color2", "fog", "index", "edge", "point-size"];
        match (self.texture_unit(), self.generic_index()) {
            (Some(unit), _) => write!(out, "texcoord{unit}"),
            (_, Some(index)) => write!(out, "attrib{index}"),
            _ => out.write_str(FIXED[self.index()]),
        }
    }
}
