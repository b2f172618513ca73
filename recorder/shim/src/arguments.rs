//! Turns a call's words into values, with the data that its pointers stand for.

use crate::stream::Value;
use crate::sys::{self, program_bytes};
use driver::Live;
use glapi::{Access, Extent, Func, Param, Scalar, gl};
use std::borrow::Cow;

const MAX_BYTES: u64 = 1 << 30;

/// # Safety
/// As for [`values`].
unsafe fn text<'a>(address: u64, length: Option<u64>) -> Option<&'a [u8]> {
    // SAFETY: the caller's.
    unsafe {
        match length.and_then(|length| u64::try_from(length as i64).ok()) {
            Some(length) => program_bytes(address, length),
            None => program_bytes(address, 1).map(|_| sys::c_string(address).to_bytes()),
        }
    }
}

fn is_proxy(func: Func, words: &[u64]) -> bool {
    func.position("target").is_some_and(|target| {
        matches!(
            words[target] as u32,
            gl::PROXY_TEXTURE_1D
                | gl::PROXY_TEXTURE_2D
                | gl::PROXY_TEXTURE_3D
                | gl::PROXY_TEXTURE_CUBE_MAP
                | gl::PROXY_TEXTURE_RECTANGLE
                | gl::PROXY_TEXTURE_1D_ARRAY
                | gl::PROXY_TEXTURE_2D_ARRAY
                | gl::PROXY_TEXTURE_CUBE_MAP_ARRAY
        )
    })
}

/// What the driver reads through a pointer into memory; `None` if it cannot all be read.
///
/// # Safety
/// As for [`values`].
unsafe fn data<'a>(live: &Live, param: &Param, address: u64, words: &[u64]) -> Option<Cow<'a, [u8]>> {
    let word = |arg: u8| words[usize::from(arg)];
    let count = |arg: u8| (word(arg) as i64).max(0) as u64;
    // SAFETY: the caller's. Pages between the rows of an image are not touched.
    unsafe {
        Some(match param.pointer?.extent {
            Extent::Text { length } => text(address, length.map(word))?.into(),
            Extent::Texts { count: strings, lengths } => {
                let lengths = lengths.map(word).filter(|&at| at != 0).map(|at| program_bytes(at, 4 * count(strings)));
                let mut lengths = Scalar::I32.elements(lengths.unwrap_or(Some(&[]))?);
                let mut all = Vec::new();
                for string in Scalar::U64.elements(program_bytes(address, 8 * count(strings))?) {
                    // The driver refuses the whole call for one null string, without reading the others.
                    let length = lengths.next();
                    let is_readable = length == Some(0) || sys::readable_prefix(string, 1) == 1;
                    let string = is_readable.then(|| text(string, length))??;
                    all.extend((string.len() as u32).to_le_bytes());
                    all.extend(string);
                }
                all.into()
            }
            Extent::IndexLists { count: lists } => {
                let in_memory = u64::from(live.bound(glapi::Target::ElementArray) == 0);
                [&in_memory.to_le_bytes(), program_bytes(address, 8 * count(lists))?].concat().into()
            }
            _ => {
                let layout = live.layout(param, words).filter(|layout| layout.end() <= MAX_BYTES)?;
                let whole = program_bytes(address, layout.end());
                if layout.is_dense() {
                    return whole.map(Cow::Borrowed);
                }
                let mut rows = vec![0; layout.end() as usize];
                for run in layout.runs() {
                    let (start, length) = (address.checked_add(run.start as u64)?, run.len() as u64);
                    if whole.is_none() && sys::readable_prefix(start, length) < length {
                        return None;
                    }
                    rows[run].copy_from_slice(std::slice::from_raw_parts(start as *const u8, length as usize));
                }
                rows.into()
            }
        })
    }
}

/// A value for each slot. A pointer that the driver would read, and that cannot be read, stays an address:
/// the driver must have refused that call, and a replay leaves it out.
///
/// # Safety
/// `words` are the arguments of a call that the program is making now.
pub unsafe fn values<'a>(live: &Live, func: Func, words: &[u64]) -> Vec<Value<'a>> {
    let value = |(param, &word): (&Param, &u64)| {
        let Some(pointer) = param.pointer else { return Value::Word(word) };
        let is_list = matches!(pointer.extent, Extent::IndexLists { .. });
        if !is_list && pointer.buffer.is_some_and(|target| live.bound(target) != 0) {
            return Value::Word(word);
        }
        match pointer.access {
            Access::Withhold => Value::Word(0),
            Access::Read if word == 0 && !pointer.optional && param.bytes(words) != Some(0) => Value::Address(1),
            _ if word == 0 => Value::Word(0),
            Access::Keep => Value::Address(word),
            Access::Write => Value::Address(0),
            Access::Read if pointer.buffer.is_some() && is_proxy(func, words) => Value::Word(0),
            Access::Read | Access::Create => {
                // SAFETY: the caller's.
                unsafe { data(live, param, word, words) }.map_or(Value::Address(word), Value::Data)
            }
        }
    };
    func.slots.iter().zip(words).map(value).collect()
}
