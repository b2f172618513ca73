//! A recorded call's arguments as live ones. A trace is untrusted: each blob is measured against its call,
//! and the only pointers that come out lead into the arena, the mirror or the scratch memory.

use crate::commands::{CheckKind, Op};
use crate::compile::Compiler;
use anyhow::{Context, Result, bail, ensure};
use glapi::{Access, Class, Effect, Extent, Pointer, Scalar, f};
use reel::{Bytes, Call, Value, event};

/// Display lists and assembly programs keep their recorded names. GL lets a program choose those, and
/// `glCallLists` computes them.
fn remapped(call: Call, slot: usize) -> Option<Class> {
    let class = call.func.slots[slot].class?.resolve(call.words);
    (!matches!(class, Class::List | Class::AssemblyProgram)).then_some(class)
}

/// Whether a value is one that means "none" in its class.
fn is_null(class: Class, name: u64) -> bool {
    match class {
        Class::Uniform => name as i64 == -1,
        Class::UniformBlock | Class::StorageBlock => false,
        _ => name == 0,
    }
}

impl Compiler<'_> {
    /// The live argument words. `None` for a call that the recording driver must have refused, since the
    /// program gave it memory that could not be read.
    pub fn arguments(&mut self, call: Call) -> Result<Option<*const u64>> {
        let params = call.func.params();
        let words = self.commands.arena.words(params.len());
        words.copy_from_slice(&call.words[..params.len()]);
        let args = words.as_mut_ptr();
        for (slot, param) in params.iter().enumerate() {
            let to = args.wrapping_add(slot);
            if let Some(pointer) = param.pointer {
                let live = self.pointer(call, slot, pointer, args).with_context(|| format!("`{}`", param.name))?;
                let Some(live) = live else { return Ok(None) };
                // SAFETY: there is a word for each parameter.
                unsafe { to.write(live) };
            } else if let Some(class) = remapped(call, slot).filter(|&class| !is_null(class, call.words[slot])) {
                let program = (params[0].class == Some(Class::Program)).then(|| call.u32(0));
                let slot = self.slot(class, program, call.words[slot]);
                self.op(Op::Name { slot, to });
            }
        }
        Ok(Some(args))
    }

    fn pointer(&mut self, call: Call, slot: usize, pointer: Pointer, args: *const u64) -> Result<Option<u64>> {
        let is_empty = call.func.slots[slot].bytes(call.words) == Some(0);
        let is_list = matches!(pointer.extent, Extent::IndexLists { .. });
        let scratch = &self.session.scratch;
        Ok(Some(match (pointer.access, call.arg(slot)) {
            (Access::Withhold, _) => 0,
            (_, Value::Word(0)) if pointer.optional || is_empty && pointer.access != Access::Write => 0,
            (Access::Keep, Value::Word(0)) => 0,
            (_, Value::Word(offset)) if pointer.buffer.is_some() && !is_list => {
                self.check(call.func, args, CheckKind::Offset(slot));
                offset
            }
            (Access::Keep, Value::Address(address)) => self.session.mirror.translate(address)?,
            (Access::Write, _) => {
                let (start, length) = (scratch.start as u64, scratch.length);
                if matches!(pointer.extent, Extent::Image { .. }) {
                    self.check(call.func, args, CheckKind::Image(slot, length));
                }
                start
            }
            (Access::Read | Access::Create, Value::Address(_)) | (Access::Create, Value::Word(0)) => return Ok(None),
            (Access::Read | Access::Create, Value::Data(_)) => self.data(call, slot, pointer, args)? as u64,
            _ => bail!("it is not a pointer of the kind that the call takes"),
        }))
    }

    fn data(&mut self, call: Call, slot: usize, pointer: Pointer, args: *const u64) -> Result<*const u8> {
        let data: &Bytes = call.data(slot).context("it has no data")?;
        let count = |arg: u8| (call.words[usize::from(arg)] as i64).max(0) as u64;
        let holds = |have: usize, needed: u64, unit: &str| {
            ensure!(have as u64 >= needed, "the trace has {have} {unit}, and the call reads {needed}");
            Ok(())
        };
        match pointer.extent {
            Extent::Text { length } => {
                holds(data.len(), length.map_or(0, count), "bytes")?;
                return Ok(self.commands.arena.copy(data));
            }
            Extent::Texts { count: strings, lengths } => {
                let texts = event::texts(data).context("its strings are malformed")?;
                holds(texts.len(), count(strings), "strings")?;
                for (text, length) in texts.iter().zip(lengths.into_iter().flat_map(|arg| call.elements(arg.into()))) {
                    holds(text.len(), (length as i64).max(0) as u64, "bytes")?;
                }
                let pointers: Vec<_> = texts.iter().map(|text| self.commands.arena.copy(text) as u64).collect();
                return Ok(self.word_array(&pointers));
            }
            Extent::IndexLists { count: lists } => {
                let (in_memory, places) = event::index_lists(data);
                let translate =
                    |place| if in_memory && place != 0 { self.session.mirror.translate(place) } else { Ok(place) };
                let places = places.map(translate).collect::<Result<Vec<_>>>()?;
                holds(places.len(), count(lists), "lists")?;
                if !in_memory {
                    self.check(call.func, args, CheckKind::Offset(slot));
                }
                return Ok(self.word_array(&places));
            }
            Extent::Image { .. } | Extent::Bitmap { .. } | Extent::Compressed { .. } => {
                self.check(call.func, args, CheckKind::Image(slot, data.len()));
            }
            _ => holds(data.len(), call.func.slots[slot].bytes(call.words).context("its size is unknown")?, "bytes")?,
        }
        let class = remapped(call, slot);
        if class.is_none() && pointer.access == Access::Read {
            return Ok(self.commands.arena.keep(data));
        }
        let copy = self.commands.arena.copy(data);
        if let (Some(class), Access::Read) = (class, pointer.access) {
            for (index, name) in call.elements(slot).enumerate().filter(|&(_, name)| name != 0) {
                let slot = self.slot(class, None, name);
                self.op(Op::NameElement { slot, to: copy.cast::<u32>().wrapping_add(index) });
            }
        }
        Ok(copy)
    }

    fn word_array(&mut self, words: &[u64]) -> *const u8 {
        let array = self.commands.arena.words(words.len());
        array.copy_from_slice(words);
        array.as_ptr().cast()
    }

    /// What follows a call that makes or deletes objects.
    pub fn results(&mut self, call: Call, args: *const u64) {
        for (index, param) in call.func.slots.iter().enumerate() {
            let Some(class) = remapped(call, index) else { continue };
            let is_result = index == call.func.params().len();
            let creates = param.pointer.is_some_and(|pointer| pointer.access == Access::Create);
            // A deleted program keeps its name for as long as it is in use.
            let deletes = call.func.effect == Effect::Delete && class != Class::Program;
            if !(is_result && call.func != f::glGetHandleARB || creates || deletes) {
                continue;
            }
            for (element, name) in call.elements(index).enumerate().filter(|&(_, name)| name != 0) {
                let slot = self.slot(class, None, name);
                self.op(if deletes {
                    Op::Forget(slot)
                } else if creates {
                    // SAFETY: there is a word for each parameter.
                    let names = unsafe { args.add(index).read() } as *const u32;
                    Op::KeepElement { slot, from: names.wrapping_add(element) }
                } else {
                    Op::KeepResult { slot, mask: if param.ty == Scalar::U64 { u64::MAX } else { u32::MAX.into() } }
                });
            }
        }
    }
}
