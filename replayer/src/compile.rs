//! Turns a frame's calls into operations. Nothing here calls GL.

use crate::commands::{Check, CheckKind, CommandBuffer, Event, Frame, Marked, Op};
use crate::contexts::Binding;
use crate::cursor::Cursor;
use crate::execute::Session;
use crate::flight::FENCE_NANOSECONDS;
use crate::front::selects_side;
use crate::names::{NameSlot, Space};
use crate::platform::GL;
use crate::reads::reads_pixels;
use crate::watchdog::NO_PLACE;
use anyhow::{Context, Result, ensure};
use driver::{BufferRead, Live};
use glapi::{Class, Effect, Func, Slot, f, gl};
use glstate::{ContextId, Contexts};
use reel::event::{ContextSpec, FRONT_BUFFER_FRAME, READ_BACK_BUFFERS, SurfaceSpec};
use reel::marks::Mark;
use reel::{Call, Calls};

/// Reading the clock around a smaller one would cost too much.
const LARGE_UPLOAD_BYTES: usize = 16 << 10;

pub struct Compiler<'a> {
    pub session: &'a mut Session,
    pub commands: &'a mut CommandBuffer,
    call: u32,
    /// The event of the call that a `reelReadBack` refers to.
    last_read: Option<usize>,
    /// How often the frame has started conditional rendering.
    conditions: u32,
    /// Whether the last buffer that was bound is one of [`READ_BACK_BUFFERS`].
    fetches_late: bool,
    /// How many stretches of loading are open, and whether anything outside them has been drawn.
    loading: u32,
    has_drawn: bool,
}

/// Whether the call can change a vertex array, or which ones are in use.
fn may_change_arrays(call: Call) -> bool {
    let other_switch = matches!(call.func, f::glEnable | f::glDisable) && Slot::of_cap(call.u32(0), 0).is_none();
    Live::watches(call.func) && !other_switch
}

impl Session {
    /// What the driver calls an object of the current context.
    pub fn live_name(&mut self, class: Class, recorded: u32) -> u32 {
        let slot = Compiler::new(self, &mut CommandBuffer::default()).slot(class, None, recorded.into());
        self.names.get(slot) as u32
    }

    /// Appends the next frame to `commands`.
    pub fn compile(&mut self, commands: &mut CommandBuffer, calls: &Calls) -> Result<()> {
        let (number, binding, start) = (self.cursor.frame, self.cursor.binding, commands.ops.len());
        let mut frame = Frame {
            number,
            ops: start..start,
            binding,
            surface: 0,
            shows_front: false,
            checksum: None,
            page_faults: 0,
            calls: 0,
            draws: 0,
            parts: Vec::new(),
        };
        let mut compiler = Compiler::new(self, commands);
        for (index, call) in calls.iter().enumerate() {
            compiler.call = index as u32;
            compiler.session.cursor.counter.count(call.func, call.words);
            let result = if call.func.is_event() { compiler.event(call, &mut frame) } else { compiler.gl_call(call) };
            result.with_context(|| format!("frame {number}, call {index} ({:?}) cannot be replayed", call.func))?;
        }
        (frame.calls, frame.draws) = self.cursor.counter.take();
        frame.ops.end = commands.ops.len();
        frame.parts.iter_mut().rfold(frame.ops.end, |end, marked| {
            marked.ops.end = end;
            marked.ops.start
        });
        commands.frames.push(frame);
        self.cursor.frame += 1;
        Ok(())
    }
}

impl<'a> Compiler<'a> {
    fn new(session: &'a mut Session, commands: &'a mut CommandBuffer) -> Compiler<'a> {
        let has_drawn = !commands.frames.is_empty();
        Compiler {
            session,
            commands,
            call: 0,
            last_read: None,
            conditions: 0,
            fetches_late: false,
            loading: 0,
            has_drawn,
        }
    }

    pub fn op(&mut self, op: Op) {
        self.commands.ops.push(op);
    }

    pub fn check(&mut self, func: Func, args: *const u64, kind: CheckKind) {
        self.op(Op::Check(self.commands.checks.len() as u32));
        self.commands.checks.push(Check { func, args, kind, call: self.call });
    }

    /// `program` is the one that a uniform or block is numbered in, where the call names it.
    pub fn slot(&mut self, class: Class, program: Option<u32>, name: u64) -> NameSlot {
        let contexts = &self.session.cursor.contexts;
        let program = match (class, program) {
            (Class::Uniform | Class::UniformBlock | Class::StorageBlock, Some(program)) => program,
            (Class::Uniform, None) => contexts.current.programs.for_uniforms(),
            _ => 0,
        };
        let owner = if class.is_shared() { contexts.group().0 } else { contexts.id().0 };
        self.session.names.slot(Space { class, owner, program }, name)
    }

    fn event(&mut self, call: Call, frame: &mut Frame) -> Result<()> {
        let cursor = &mut self.session.cursor;
        if call.func == f::reelMakeCurrent {
            ensure!(cursor.contexts.group_of(ContextId(call.u32(0))).is_some(), "there is no context {}", call.u32(0));
        }
        cursor.contexts.follow(call);
        let event = match call.func {
            f::reelContext => {
                Event::CreateContext { id: call.u32(0), share: call.u32(1), spec: ContextSpec::of(call.words) }
            }
            f::reelDestroyContext => Event::DestroyContext(call.u32(0)),
            f::reelSurface => Event::Surface(call.u32(0), SurfaceSpec::of(call.words)),
            f::reelDestroySurface => Event::DestroySurface(call.u32(0)),
            f::reelMakeCurrent => {
                let [context, draw, read, thread] = std::array::from_fn(|slot| call.u32(slot));
                cursor.binding = Binding { context, draw, read, thread, sides: cursor.contexts.current.window.sides };
                Event::Bind(cursor.binding)
            }
            f::reelUniform | f::reelBlock => {
                let interface = if call.func == f::reelBlock { call.u32(1) } else { gl::UNIFORM };
                let class = match interface {
                    gl::UNIFORM => Class::Uniform,
                    gl::UNIFORM_BLOCK => Class::UniformBlock,
                    _ => Class::StorageBlock,
                };
                let name = call.words.len() - 1;
                let slot = self.slot(class, Some(call.u32(0)), call.words[name - 1]);
                Event::Locate {
                    slot,
                    program: self.glsl_program(call),
                    interface,
                    name: self.commands.arena.copy(call.bytes(name)),
                }
            }
            f::reelAttribute => {
                let name = self.commands.arena.copy(call.bytes(2));
                Event::BindAttribute { program: self.glsl_program(call), location: call.u32(1), name }
            }
            f::reelSaveBinary => Event::SaveBinary(self.glsl_program(call), call.u32(1)),
            f::reelLoadBinary => Event::LoadBinary(self.glsl_program(call), call.u32(1)),
            f::reelSync => Event::Sync,
            f::reelLoading => {
                self.loading = self.loading.saturating_add_signed(if call.words[0] != 0 { 1 } else { -1 });
                Event::Loading(call.words[0] != 0)
            }
            f::reelOnce if call.u32(0) == 0 => Event::EndOnce,
            f::reelOnce => Event::Once(self.glsl_program(call), call.u32(0)),
            f::reelReadBack => {
                let event = self.last_read.map(|index| &mut self.commands.events[index]);
                if let Some(Event::ReadBack { recorded, .. }) = event {
                    *recorded = Some(call.words[0]);
                }
                return Ok(());
            }
            f::reelDriver => {
                let [version, extensions] = [2, 3].map(|slot| String::from_utf8_lossy(call.bytes(slot)));
                let is_core = version.contains("Core Profile");
                if !is_core && !extensions.split(' ').any(|name| name == "GL_ARB_compatibility") {
                    return Ok(());
                }
                Event::Profile { is_core }
            }
            _ => return self.memory_or_frame(call, frame),
        };
        self.add_event(event);
        Ok(())
    }

    fn add_event(&mut self, event: Event) {
        self.op(Op::Event(self.commands.events.len() as u32));
        self.commands.events.push(event);
    }

    fn glsl_program(&mut self, call: Call) -> NameSlot {
        self.slot(Class::Program, None, call.words[0])
    }

    fn memory_or_frame(&mut self, call: Call, frame: &mut Frame) -> Result<()> {
        match call.func {
            f::reelSwap => {
                (frame.surface, frame.shows_front) =
                    (call.u32(0) & !FRONT_BUFFER_FRAME, call.u32(0) & FRONT_BUFFER_FRAME != 0);
            }
            f::reelPart => {
                let mark = Mark::read(call)?;
                let texture = mark.texture().map(|name| self.slot(Class::Texture, None, name.into()));
                frame.parts.push(Marked { mark, texture, ops: self.commands.ops.len()..0 });
            }
            f::reelChecksum => frame.checksum = Some(call.words[2]),
            f::reelPageFaults => frame.page_faults = call.words[0].min(u32::MAX.into()),
            f::reelClientMemory => {
                let (address, data) = (call.words[0], call.data(1).context("it has no data")?);
                if !self.commands.mirrored.holds(address, data) {
                    self.commands.mirrored.write(address, data.clone());
                    let from = self.commands.arena.keep(data);
                    for (to, part) in self.session.mirror.places(address, data.len())? {
                        self.commands.ops.push(Op::Copy {
                            from: from.wrapping_add(part.start),
                            to,
                            length: part.len(),
                        });
                    }
                }
            }
            f::reelMapped => {
                let buffer = self.slot(Class::Buffer, None, call.words[0]);
                self.op(Op::Mapped { buffer, offset: call.words[1], length: call.words[2] });
            }
            f::reelBufferWrite => {
                let (buffer, data) =
                    (self.slot(Class::Buffer, None, call.words[0]), call.data(2).context("it has no data")?);
                self.check(call.func, std::ptr::null(), CheckKind::Mapping(buffer));
                let from = self.commands.arena.keep(data);
                self.op(Op::WriteMapped { buffer, offset: call.words[1], from, length: data.len() as u32 });
            }
            _ => {}
        }
        Ok(())
    }

    fn invoke(&mut self, func: Func, args: *const u64) -> Result<()> {
        let address = GL.address(func);
        ensure!(address != 0, "this driver lacks {func:?}");
        let place = if self.commands.is_partial { NO_PLACE } else { self.call };
        self.op(Op::Call { func, place, thunk: driver::thunk(func), address, args });
        Ok(())
    }

    /// Compiles a call of our own in place of the recorded one.
    fn instead(&mut self, func: Func, words: &[u64]) -> Result<()> {
        let mut calls = Calls::default();
        calls.push_words(func, words);
        self.exactly(calls.get(0))
    }

    /// Has the link of each program looked at when it is first used. If the recording driver refused a `glUseProgram`,
    /// another follows at once, so only one that stands alone shows that the program had linked.
    fn follow_programs(&mut self, call: Call) {
        let (current, uses) = (&mut self.session.cursor.contexts.current, call.func.canonical == f::glUseProgram);
        let name = current.programs.current;
        if std::mem::replace(&mut current.has_new_program, uses) && !uses && name != 0 && !current.in_primitive {
            let slot = self.slot(Class::Program, None, name.into());
            if self.session.cursor.used_programs.insert(slot) {
                self.add_event(Event::FirstUse(slot, name));
            }
        }
        let linked = match call.func.canonical {
            f::glLinkProgram => call.words[0],
            f::glCreateShaderProgramv => call.words[3],
            _ => return,
        };
        let slot = self.slot(Class::Program, None, linked);
        self.session.cursor.used_programs.remove(&slot);
    }

    /// Has what a call is about to hand to the program hashed.
    fn watch_read(&mut self, call: Call, args: *const u64) {
        let (func, cursor) = (call.func, &mut self.session.cursor);
        cursor.gpu_writes_buffers |= matches!(
            func.canonical,
            f::glDispatchCompute | f::glDispatchComputeIndirect | f::glBeginTransformFeedback | f::glMemoryBarrier
        );
        if func == f::glBindBuffer {
            self.fetches_late = READ_BACK_BUFFERS.contains(&call.u32(1));
        }
        let buffer = BufferRead::of(func, call.words).filter(|_| !self.fetches_late);
        let buffer = buffer.filter(|read| !read.may_only_write() || cursor.gpu_writes_buffers);
        if BufferRead::of(func, call.words).is_some_and(BufferRead::is_persistent) {
            self.add_event(Event::MapForReading { func, args });
        } else if buffer.is_some() || reads_pixels(func) || driver::reads_texture(func) {
            self.last_read = Some(self.commands.events.len());
            self.add_event(Event::ReadBack { func, args, recorded: None });
        }
    }

    /// Loading is not timed, so it must not overlap the frame's work. A copy is drawn later, and an upload or a shader's
    /// compilation takes long enough for earlier draws to be done meanwhile.
    fn keep_loading_apart(&mut self, func: Func) {
        let is_slow = func.effect == Effect::Upload || func == f::glCompileShader;
        if self.loading == 0 {
            self.has_drawn |= func.work.draws.is_some();
        } else if func.effect == Effect::Copy || is_slow && self.has_drawn {
            self.add_event(Event::Drain);
        }
    }

    fn gl_call(&mut self, call: Call) -> Result<()> {
        ensure!(self.session.cursor.contexts.id() != ContextId::NONE, "no context is current");
        ensure!(call.func.recordable, "glreel never records it");
        self.follow_programs(call);
        self.keep_loading_apart(call.func);
        let scissor_test = call.words.first() == Some(&gl::SCISSOR_TEST.into());
        let wait = |timeout: u64| [call.words[0], gl::SYNC_FLUSH_COMMANDS_BIT.into(), timeout, 0];
        match call.func.canonical {
            // Without raster, the calls stay and the scissor is ours.
            f::glDisable | f::glDisablei if self.session.no_raster && scissor_test => {
                self.instead(f::glEnable, &call.words[..1])
            }
            f::glScissor | f::glScissorArrayv | f::glScissorIndexed | f::glScissorIndexedv
                if self.session.no_raster =>
            {
                self.instead(f::glScissor, &[0, 0, 1, 1])
            }
            f::glBeginConditionalRender => {
                let nth = self.conditions;
                self.conditions += 1;
                let known = self.session.conditions.get(&(self.session.cursor.frame, nth));
                match known.filter(|_| self.session.no_raster) {
                    // Without raster every query counts nothing, which would decide what is drawn.
                    Some(true) => Ok(()),
                    Some(false) => self.instead(call.func, &[call.words[0], gl::QUERY_WAIT.into()]),
                    None => self.conditionally(call, nth),
                }
            }
            // What the program did next counted on the answer that it got.
            f::glClientWaitSync => {
                let passed = matches!(call.u32(3), gl::ALREADY_SIGNALED | gl::CONDITION_SATISFIED);
                self.instead(call.func, &wait(if passed { FENCE_NANOSECONDS } else { 0 }))
            }
            f::glGetSynciv if call.bytes(4) == gl::SIGNALED.to_le_bytes() => {
                self.instead(f::glClientWaitSync, &wait(FENCE_NANOSECONDS))
            }
            f::glTestFenceNV if call.u32(1) != 0 => self.instead(f::glFinishFenceNV, &call.words[..1]),
            f::glGetFenceivNV if call.bytes(2) == gl::TRUE.to_le_bytes() => {
                self.instead(f::glFinishFenceNV, &call.words[..1])
            }
            _ => self.exactly(call),
        }
    }

    fn conditionally(&mut self, call: Call, nth: u32) -> Result<()> {
        let Some(args) = self.arguments(call)? else { return Ok(()) };
        if !self.session.no_raster && !self.commands.is_partial {
            self.add_event(Event::Condition { nth, args });
        }
        self.invoke(call.func, args)
    }

    fn exactly(&mut self, call: Call) -> Result<()> {
        let func = call.func;
        let Some(args) = self.arguments(call)? else { return Ok(()) };
        // Most calls are of these kinds, which none of the rest applies to.
        if matches!(func.effect, Effect::Matrix(_) | Effect::Attribute { .. } | Effect::Uniform) {
            return self.invoke(func, args);
        }
        let current = &mut self.session.cursor.contexts.current;
        let in_primitive = current.in_primitive;
        current.programs.follow(call);
        if matches!(func, f::glBegin | f::glEnd) {
            current.in_primitive = func == f::glBegin;
        }
        if may_change_arrays(call) {
            self.check(func, args, CheckKind::Arrays);
        }
        if matches!(func.effect, Effect::Draw(_)) || matches!(func.canonical, f::glBegin | f::glArrayElement) {
            self.check(func, args, CheckKind::Vertices { in_primitive });
        }
        self.watch_read(call, args);
        let is_large = |slot: usize| call.bytes(slot).len() >= LARGE_UPLOAD_BYTES;
        let to_texture = func.work.writes.iter().any(|operand| match operand.class() {
            Some(Class::Tagged(_) | Class::Texture) => func.effect != Effect::Invalidate,
            _ => false,
        });
        let takes_data = matches!(func.effect, Effect::Upload | Effect::Rasterize);
        if to_texture || takes_data && (0..call.words.len()).any(is_large) {
            self.op(Op::Upload { to_texture });
        }
        self.invoke(func, args)?;
        self.results(call, args);
        let Cursor { binding, contexts: Contexts { current, .. }, .. } = &mut self.session.cursor;
        current.window.follow(call);
        if std::mem::replace(&mut binding.sides, current.window.sides) != binding.sides {
            let binding = *binding;
            self.add_event(Event::Bind(binding));
        }
        if selects_side(call) && !in_primitive {
            self.add_event(Event::ChoseSide);
        }
        Ok(())
    }
}
