//! What a call may read, checked against the driver's state just before the call runs.

use crate::commands::{Check, CheckKind};
use crate::execute::Session;
use crate::mirror::Mirror;
use anyhow::{Context, Result, bail, ensure};
use driver::Live;
use glapi::{Draw, DrawKind, Effect, Func, Slot, f, gl};

/// An array whose buffer was deleted is left with its offset for a pointer, and programs leave such arrays enabled
/// where nothing reads them. They get a null pointer here, and a draw that needs one is refused. Says whether there was one.
fn defuse_stale_arrays(live: &mut Live, mirror: &Mirror, func: Func, words: &[u64]) -> Result<bool> {
    let is_memory = |pointer: u64| mirror.contains(&(pointer..pointer));
    let stale = live.stale_arrays(is_memory);
    if stale | live.null_arrays() == 0 {
        return Ok(false);
    }
    let draws_nothing = matches!(func.effect, Effect::Draw(Draw { kind: DrawKind::Single, count: Some(count), .. })
        if words[usize::from(count)] as i32 <= 0);
    let inputs = live.inputs(func);
    let unreadable = if inputs.are_copied { stale | live.null_arrays() } else { stale };
    let mut needed = if draws_nothing { 0 } else { unreadable & inputs.certain };
    // GL allows no change to the arrays between `glBegin` and `glEnd`.
    if needed == 0 && stale != 0 && func.canonical != f::glArrayElement {
        live.null_stale_arrays(is_memory);
        needed = live.stale_arrays(is_memory);
    }
    if let Some(slot) = Slot::each(needed).next() {
        bail!("its {slot} array has an offset and no buffer (was the buffer deleted?)");
    }
    Ok(stale != 0)
}

impl Session {
    /// Whether a run without checks has to make this one anyway: it deletes the same buffers as the runs before it.
    pub fn has_found_stale_arrays(&self, check: &Check) -> bool {
        matches!(check.kind, CheckKind::Vertices { in_primitive: false })
            && self.mirror.stale_draws.contains(&check.args)
    }

    /// Checks a draw although the calls before it were not noted.
    pub fn check_afresh(&mut self, check: &Check) -> Result<()> {
        self.contexts.live()?.resurvey_arrays();
        self.check(check)
    }

    pub fn check(&mut self, check: &Check) -> Result<()> {
        let Check { func, args, kind, .. } = *check;
        // SAFETY: these are the call's live arguments, in the arena of the command buffer that is running.
        let words = if args.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(args, func.params().len()) } };
        let live = self.contexts.live()?;
        match kind {
            CheckKind::Arrays => live.note(func, words),
            CheckKind::Offset(slot) => {
                let param = &func.slots[slot];
                let bound =
                    param.pointer.and_then(|pointer| pointer.buffer).is_some_and(|target| live.bound(target) != 0);
                ensure!(bound, "`{}` is an offset, and no buffer is bound", param.name);
            }
            CheckKind::Image(slot, have) => {
                let param = &func.slots[slot];
                let needed = live.layout(param, words).context("the image has no size")?.end();
                ensure!(needed <= have as u64, "`{}` has {have} bytes, and the call takes {needed}", param.name);
            }
            CheckKind::Vertices { in_primitive } => {
                // The driver may have refused the `glBegin`. An element is in order within one, so is taken on trust
                // for as long as the arrays stay as they were.
                let is_usual = func.canonical == f::glArrayElement && !live.arrays_changed();
                let in_primitive = in_primitive && (is_usual || live.is_in_primitive());
                if !in_primitive {
                    live.survey_arrays();
                }
                if func == f::glBegin || in_primitive && func.canonical != f::glArrayElement {
                    return Ok(());
                }
                if defuse_stale_arrays(live, &self.mirror, func, words)? {
                    self.mirror.stale_draws.insert(args);
                }
                // SAFETY: compiling measured the call's own data, and an earlier check its offsets.
                for read in unsafe { live.client_reads(func, words, |bytes| self.mirror.contains(bytes)) }.reads {
                    let what = read.slot.map_or("its indices".to_owned(), |slot| format!("the {slot} array"));
                    ensure!(
                        self.mirror.contains(&read.elements.bytes()),
                        "it reads {what} outside the program's memory"
                    );
                }
            }
            CheckKind::Mapping(slot) => {
                let (buffer, mut pointer) = (self.names.get(slot) as u32, 0u64);
                let query =
                    if live.version.at_least(15, 30) { f::glGetBufferPointerv } else { f::glGetBufferPointervOES };
                // SAFETY: the answer is one pointer.
                let size = live.with_buffer(buffer, |target| unsafe {
                    live.gl.call(query, &[target.into(), gl::BUFFER_MAP_POINTER.into(), &raw mut pointer as u64]);
                    live.buffer_parameter(
                        target,
                        if live.version.at_least(30, 30) { gl::BUFFER_MAP_LENGTH } else { gl::BUFFER_SIZE },
                    )
                });
                let mapping = self.mappings.get(slot.index()).copied().unwrap_or_default();
                ensure!(
                    pointer != 0 && pointer == mapping.address && mapping.length <= size.into(),
                    "the buffer is not mapped"
                );
            }
        }
        Ok(())
    }
}
