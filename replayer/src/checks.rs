//! What a call may read, checked against the driver's state just before the call runs.

use crate::execute::Session;
use crate::program::{Check, CheckKind};
use anyhow::{Context, Result, ensure};
use glapi::{Slot, f, gl};

impl Session {
    pub fn check(&mut self, check: &Check) -> Result<()> {
        let Check { func, args, kind, .. } = *check;
        // SAFETY: these are the call's live arguments, in the arena of a program that is being run.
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
                // SAFETY: compiling measured the call's own data, and an earlier check its offsets.
                for read in unsafe { live.client_reads(func, words, |bytes| self.mirror.contains(bytes)) } {
                    // An array whose buffer was deleted is left with its offset for a pointer. Programs leave
                    // those enabled where no shader reads them.
                    let is_stale = !self.mirror.contains(&(read.pointer..read.pointer))
                        && read.slot.is_some_and(|slot| slot != Slot::VERTEX);
                    let what = read.slot.map_or("its indices".to_owned(), |slot| format!("the {slot} array"));
                    ensure!(
                        is_stale || self.mirror.contains(&read.bytes),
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
