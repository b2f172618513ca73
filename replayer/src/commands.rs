//! Compiled frames: everything that executing them needs, worked out beforehand.

use crate::arena::{Arena, large_vec};
use crate::contexts::Binding;
use crate::names::NameSlot;
use driver::Thunk;
use glapi::Func;
use reel::event::{ContextSpec, SurfaceSpec};
use reel::marks::Mark;
use std::ops::Range;

/// Pointers lead into the command buffer's arena, or into the session's mirror.
#[derive(Clone, Copy)]
pub enum Op {
    Call {
        /// These two are for the watchdog.
        func: Func,
        place: u32,
        thunk: Thunk,
        address: usize,
        args: *const u64,
    },
    /// Puts a live name into an argument, or into an element of an array.
    Name {
        slot: NameSlot,
        to: *mut u64,
    },
    NameElement {
        slot: NameSlot,
        to: *mut u32,
    },
    /// Takes a new name from the last call's result, or from an element that it wrote.
    KeepResult {
        slot: NameSlot,
        mask: u64,
    },
    KeepElement {
        slot: NameSlot,
        from: *const u32,
    },
    Forget(NameSlot),
    Copy {
        from: *const u8,
        to: *mut u8,
        length: usize,
    },
    /// The last call's result maps this part of a buffer.
    Mapped {
        buffer: NameSlot,
        offset: u64,
        length: u64,
    },
    WriteMapped {
        buffer: NameSlot,
        offset: u64,
        from: *const u8,
        length: u32,
    },
    /// The next call is a large upload, whose time is also counted apart.
    Upload {
        to_texture: bool,
    },
    /// These two index the command buffer's lists.
    Check(u32),
    Event(u32),
}

/// Something about the next call that only the driver's state can tell is safe.
#[derive(Clone, Copy)]
pub struct Check {
    pub func: Func,
    pub args: *const u64,
    pub kind: CheckKind,
    /// The call's place in its frame.
    pub call: u32,
}

#[derive(Clone, Copy)]
pub enum CheckKind {
    /// The call may change the vertex arrays.
    Arrays,
    /// An argument is an offset, so a buffer has to be bound.
    Offset(usize),
    /// The image behind an argument has this many bytes.
    Image(usize, usize),
    /// The call reads the client arrays.
    Vertices {
        in_primitive: bool,
    },
    Mapping(NameSlot),
}

/// What happens too seldom to need to be quick.
#[derive(Clone, Copy)]
pub enum Event {
    CreateContext {
        id: u32,
        share: u32,
        spec: ContextSpec,
    },
    DestroyContext(u32),
    Surface(u32, SurfaceSpec),
    DestroySurface(u32),
    Bind(Binding),
    /// The program's context had the core profile, or the compatibility one.
    Profile {
        is_core: bool,
    },
    /// The window system flushed the context, or set a fence in it.
    Sync,
    /// The next call starts conditional rendering. It is the frame's `nth` that does.
    Condition {
        nth: u32,
        args: *const u64,
    },
    /// The last call chose the front or the back buffer.
    ChoseSide,
    /// A program is in use for the first time since it was linked. It has this recorded name.
    FirstUse(NameSlot, u32),
    /// Looks up a uniform's location, or a block's index in an interface.
    Locate {
        slot: NameSlot,
        program: NameSlot,
        interface: u32,
        name: *const u8,
    },
    BindAttribute {
        program: NameSlot,
        location: u32,
        name: *const u8,
    },
    SaveBinary(NameSlot, u32),
    LoadBinary(NameSlot, u32),
    /// Starts or ends work that a program would do once, while it loads.
    Loading(bool),
    /// The next call loads, and the frame's earlier work may still be queued.
    Drain,
    /// Starts the calls that link a program, with its recorded name. A session makes them only once.
    Once(NameSlot, u32),
    EndOnce,
    /// The next call reads pixels, a buffer or a texture. The recording may have the hash of what it got.
    ReadBack {
        func: Func,
        args: *const u64,
        recorded: Option<u64>,
    },
    /// The next call maps a buffer persistently for reading.
    MapForReading {
        func: Func,
        args: *const u64,
    },
}

/// A mark, and the operations up to the next.
pub struct Marked {
    pub mark: Mark,
    /// The slot of the texture that the mark names.
    pub texture: Option<NameSlot>,
    pub ops: Range<usize>,
}

pub struct Frame {
    pub number: u64,
    pub ops: Range<usize>,
    /// The context that is current at its start.
    pub binding: Binding,
    /// The surface that it ends by swapping; 0 for none.
    pub surface: u32,
    /// Whether it ends with a flush of that surface's front buffer instead.
    pub shows_front: bool,
    /// The hash of the picture that the program showed.
    pub checksum: Option<u64>,
    /// The program's page faults in it, if they were many.
    pub page_faults: u64,
    pub calls: u32,
    pub draws: u32,
    pub parts: Vec<Marked>,
}

impl Frame {
    /// The operations before the first mark.
    pub fn unmarked(&self) -> Range<usize> {
        self.ops.start..self.parts.first().map_or(self.ops.end, |marked| marked.ops.start)
    }
}

/// Valid for the session that compiled it, and only when run in order from its first frame.
#[derive(Default)]
pub struct CommandBuffer {
    /// Whether its frames are only parts of the trace's.
    pub is_partial: bool,
    pub frames: Vec<Frame>,
    pub ops: Vec<Op>,
    pub checks: Vec<Check>,
    pub events: Vec<Event>,
    pub arena: Arena,
    /// What the mirror holds after the frames so far, so that an array which repeats is not copied again.
    pub mirrored: reel::Memory,
}

impl CommandBuffer {
    pub fn partial() -> CommandBuffer {
        CommandBuffer { is_partial: true, ..CommandBuffer::default() }
    }

    /// One that need not grow before it has so many bytes.
    pub fn with_room(bytes: usize) -> CommandBuffer {
        let (ops, checks, arena) = (large_vec(bytes), large_vec(bytes), Arena::with_room(bytes));
        CommandBuffer { ops, checks, arena, ..CommandBuffer::default() }
    }

    /// An empty one in the same memory.
    pub fn cleared(self) -> CommandBuffer {
        let CommandBuffer { mut ops, mut checks, mut arena, .. } = self;
        ops.clear();
        checks.clear();
        arena.clear();
        CommandBuffer { ops, checks, arena, ..CommandBuffer::default() }
    }

    pub fn bytes(&self) -> usize {
        self.arena.bytes + size_of_val(&*self.ops) + size_of_val(&*self.checks)
    }
}
