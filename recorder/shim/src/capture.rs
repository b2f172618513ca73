//! The path of every GL call: record it, with whatever else it reads, and forward it.
//!
//! A call is recorded before it runs, unless it has results. So a deletion on one thread always precedes the
//! reuse of that name on another.

use crate::arguments::values;
use crate::context::{self, Current};
use crate::frames::is_front;
use crate::loader::{DRIVER, PROGRAM};
use crate::mappings::{self, Role};
use crate::sampler::Place;
use crate::stream::{self, Value};
use crate::sys::program_bytes;
use driver::{BufferRead, Live};
use glapi::{Access, Effect, Func, Param, Scalar, f, gl};
use std::sync::LazyLock;

/// What a function needs, worked out once.
#[derive(Clone, Copy, PartialEq, Default)]
struct Plan {
    has_pointers: bool,
    has_results: bool,
    changes_arrays: bool,
    role: Option<Role>,
    needs_writes: bool,
    may_wait: bool,
    draws: bool,
    /// Has a case in [`before`] or [`after`].
    special: bool,
}

impl Plan {
    fn of(func: Func) -> Plan {
        let pointers = || func.slots.iter().filter_map(|param: &Param| param.pointer);
        let stem = func.canonical.name.trim_start_matches("gl");
        let starts = |stems: &[&str]| stems.iter().any(|start| stem.starts_with(start));
        let draws = matches!(func.effect, Effect::Draw(_))
            || matches!(func, f::glBegin | f::glClear | f::glBitmap | f::glDrawPixels)
            || starts(&["CallList", "Dispatch", "Rect", "Blit", "ClearBuffer", "CopyPixels", "EvalMesh"]);
        Plan {
            has_pointers: pointers().next().is_some(),
            has_results: func.returns || pointers().any(|pointer| pointer.access == Access::Create),
            changes_arrays: Live::watches(func),
            role: Role::of(func),
            needs_writes: mappings::needs_writes(func),
            may_wait: mappings::may_wait(func),
            draws,
            special: !func.recordable
                || starts(&["Link", "BindBuffer", "DrawBuffer", "NamedFramebufferDrawBuffer"])
                || matches!(func.canonical, f::glEnd | f::glArrayElement | f::glViewport | f::glUseProgram),
        }
    }
}

static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| Func::all().map(Plan::of).collect());

/// # Safety
/// `words` are the arguments of a call that the program is making, then room for the result.
#[inline(never)]
pub unsafe fn enter(func: Func, words: &mut [u64]) -> u64 {
    let result = context::outermost(|current| {
        let plan = PLANS[func.index()];
        // SAFETY: the caller's.
        unsafe {
            match current {
                Some(current) if stream::is_recording() && plan == Plan::default() => {
                    current.plain(func, words);
                    context::in_driver(Place::Gl(func), || PROGRAM.call(func, words))
                }
                Some(current) if stream::is_recording() => capture(current, func, plan, words),
                Some(current) if current.mappings.has_shadows() => keep_shadows(current, func, plan, words),
                Some(current) => forward(Some(current), func, words),
                None => {
                    crate::unseen::check_for_context(func);
                    forward(None, func, words)
                }
            }
        }
    });
    // SAFETY: the caller's.
    result.unwrap_or_else(|| unsafe { DRIVER.call(func, words) })
}

/// Records and makes a call that a hook makes for the program.
///
/// # Safety
/// `words` are valid arguments of `func`, which has no result.
pub unsafe fn on_behalf(current: &mut Current, func: Func, words: &mut [u64]) {
    // SAFETY: the caller's.
    unsafe { capture(current, func, PLANS[func.index()], words) };
}

/// # Safety
/// As for [`enter`].
unsafe fn forward(current: Option<&Current>, func: Func, words: &[u64]) -> u64 {
    // SAFETY: the caller's.
    context::in_driver(Place::Gl(func), || unsafe {
        match (current, func) {
            (Some(current), f::glGetError) if current.held_error.get() != 0 && !current.in_primitive => {
                // GL keeps only the first error until it is asked.
                PROGRAM.call(func, words);
                current.held_error.take().into()
            }
            (Some(current), _) if func.effect == Effect::Query => {
                current.extensions.answer(func, words, |words| PROGRAM.call(func, words))
            }
            _ => PROGRAM.call(func, words),
        }
    })
}

/// Makes a call after the recording has ended, while the program may still be writing to shadows.
///
/// # Safety
/// As for [`enter`].
unsafe fn keep_shadows(current: &Current, func: Func, plan: Plan, words: &mut [u64]) -> u64 {
    // SAFETY: the caller's.
    unsafe {
        prepare_buffers(current, func, plan, words);
        make(current, func, plan, words).0
    }
}

/// # Safety
/// As for [`enter`].
unsafe fn prepare_buffers(current: &Current, func: Func, plan: Plan, words: &[u64]) {
    if plan.needs_writes {
        current.pass_on_persistent_writes();
    }
    if let Some(role) = plan.role {
        // SAFETY: the caller's.
        unsafe { current.before_buffer_call(role, func, words) };
    }
}

/// Makes the call. Returns the result for the program, which `words` then has too, and the arguments of any `reelMapped`.
///
/// # Safety
/// As for [`enter`].
unsafe fn make(current: &Current, func: Func, plan: Plan, words: &mut [u64]) -> (u64, Option<[u64; 3]>) {
    // SAFETY: the caller's.
    let call = || unsafe { forward(Some(current), func, words) };
    let result = if plan.draws { current.draw_faults.around(call) } else { call() };
    if func.returns {
        words[words.len() - 1] = result;
    }
    // SAFETY: the caller's.
    let mapped = plan.role.and_then(|role| unsafe { current.after_buffer_call(role, func, words) });
    if plan.may_wait {
        current.refresh_persistent_mappings();
    }
    (if func.returns { words[words.len() - 1] } else { result }, mapped)
}

/// # Safety
/// As for [`enter`].
unsafe fn capture(current: &mut Current, func: Func, plan: Plan, words: &mut [u64]) -> u64 {
    // SAFETY: the caller's.
    unsafe {
        prepare_buffers(current, func, plan, words);
        if !func.recordable {
            stream::unrecorded(func.name);
            return PROGRAM.call(func, words);
        }
        if plan.changes_arrays {
            current.live.note(func, words);
        }
        if func.canonical == f::glProgramBinary {
            current.load_binary(func, words);
            return 0;
        }
        current.frame.drew |= plan.draws;
        if plan.draws
            && stream::wants_backtraces()
            && let Some(stack) = current.callers.next()
        {
            stream::record(Some(current.binding), f::reelCaller, &[Value::of(stack)]);
        }
        before(current, func, words);

        let contents = contents_read(current, func, words);
        let late = plan.has_results
            || contents.is_some()
            || matches!(func.canonical, f::glLinkProgram | f::glReadPixels | f::glReadnPixels)
            || matches!(func.canonical, f::glGetSynciv | f::glGetFenceivNV);
        if !late {
            record(current, func, plan, words);
        }
        if matches!(func.canonical, f::glFlush | f::glFinish) {
            current.before_flush_of_front();
        }
        let (result, mapped) = make(current, func, plan, words);
        if func.canonical == f::glLinkProgram {
            current.record_attributes(words[0] as u32);
        }
        let read_back = contents.map(|bytes| (f::reelReadBack, vec![Value::Data(bytes.into())]));
        let mapped = mapped.map(|mapped| (f::reelMapped, mapped.map(Value::Word).into()));
        if let Some((event, details)) = read_back.or(mapped).or_else(|| pixels_read(current, func, words)) {
            stream::together(current.binding, &[(func, &values(&current.live, func, words)), (event, &details)]);
        } else if late {
            record(current, func, plan, words);
        }
        after(current, func, words);
        result
    }
}

/// # Safety
/// As for [`enter`].
unsafe fn record(current: &mut Current, func: Func, plan: Plan, words: &[u64]) {
    // SAFETY: the caller's.
    unsafe {
        if !plan.has_pointers {
            if matches!(func.effect, Effect::Draw(_)) || func.canonical == f::glArrayElement {
                current.record_client_memory(func, words);
            }
            return current.plain(func, words);
        }
        let mut values = values(&current.live, func, words);
        let address = values.iter().find_map(|value| if let Value::Address(at) = value { Some(*at) } else { None });
        match (func.effect, address) {
            (Effect::Draw(_), None) => current.record_client_memory(func, words),
            (Effect::Array(_) | Effect::Clobbers(_), Some(address)) => current.client.pointed_at(address),
            // The replay has to wait where the program saw that a fence had passed.
            _ if func.canonical == f::glGetSynciv && words[1] as u32 == gl::SYNC_STATUS && words[2] as i64 > 0 => {
                values[4] = program_bytes(words[4], 4).map_or(Value::Address(0), Value::of);
            }
            _ if func == f::glGetFenceivNV && words[1] as u32 == gl::FENCE_STATUS_NV => {
                values[2] = program_bytes(words[2], 4).map_or(Value::Address(0), Value::of);
            }
            _ => {}
        }
        current.record(func, &values);
    }
}

/// # Safety
/// As for [`enter`].
unsafe fn before(current: &mut Current, func: Func, words: &[u64]) {
    // The driver may have refused the `glBegin`. These calls are errors within one, so asking does no harm.
    if current.in_primitive && (matches!(func.effect, Effect::Draw(_)) || func == f::glReadPixels || func == f::glClear)
    {
        current.in_primitive = current.live.is_in_primitive();
    }
    match func.canonical {
        f::glBegin if !current.in_primitive => {
            if current.client.in_use {
                current.live.survey_arrays();
            }
            current.in_primitive = words[0] <= gl::PATCHES.into();
        }
        f::glEnd => current.in_primitive = false,
        f::glViewport => current.before_viewport([words[2] as u32, words[3] as u32]),
        f::glDeleteBuffers => {
            // SAFETY: the caller's.
            let names = unsafe { program_bytes(words[1], 4 * (words[0] as i64).max(0) as u64) };
            Scalar::U32.elements(names.unwrap_or_default()).for_each(|name| current.free_buffer_name(name as u32));
        }
        f::glBindBuffer => current.free_buffer_name(words[1] as u32),
        f::glBindBufferBase | f::glBindBufferRange => current.free_buffer_name(words[2] as u32),
        f::glDrawBuffer | f::glNamedFramebufferDrawBuffer => {
            current.frame.knows_front |= is_front(words[words.len() - 1] as u32);
        }
        f::glDrawBuffers | f::glNamedFramebufferDrawBuffers => {
            let [count, buffers] = [words[words.len() - 2], words[words.len() - 1]];
            // SAFETY: the caller's.
            let buffers = unsafe { program_bytes(buffers, 4 * (count as i64).max(0) as u64) }.unwrap_or_default();
            current.frame.knows_front |= Scalar::U32.elements(buffers).any(|buffer| is_front(buffer as u32));
        }
        _ => {}
    }
}

/// With checksums, what the call is about to read from a buffer or a texture.
fn contents_read(current: &Current, func: Func, words: &[u64]) -> Option<Vec<u8>> {
    let reads = driver::reads_texture(func) || BufferRead::of(func, words).is_some_and(|read| !read.may_only_write());
    if reads && !current.in_primitive && stream::wants_checksums() {
        current.live.contents_read_by(func, words)
    } else {
        None
    }
}

/// The event with the pixels that a call has just read, and which is recorded late for it.
fn pixels_read(current: &Current, func: Func, words: &[u64]) -> Option<(Func, Vec<Value<'static>>)> {
    let reads = matches!(func.canonical, f::glReadPixels | f::glReadnPixels) && !current.in_primitive;
    Some((f::reelReadBack, vec![Value::Data(reads.then(|| current.live.read_again(func, words))??.into())]))
}

/// # Safety
/// As for [`enter`].
unsafe fn after(current: &mut Current, func: Func, words: &[u64]) {
    match func.canonical {
        f::glUseProgram => current.record_program_in_use(func, words[0] as u32),
        f::glLinkProgram => current.record_uniforms(words[0] as u32),
        f::glCreateShaderProgramv | f::glCreateShaderProgramEXT => {
            current.record_uniforms(words[words.len() - 1] as u32)
        }
        // SAFETY: the caller's.
        f::glGetProgramBinary => unsafe { current.binary_saved(words) },
        f::glFlush | f::glFinish => current.flushed(),
        _ => {}
    }
}
