//! Turns a call's words into values, with the data that its pointers stand for.

use crate::stream::Value;
use crate::sys::{self, program_bytes};
use driver::Live;
use glapi::{Access, Effect, Extent, Func, Param, Scalar, gl};
use std::borrow::Cow;

const MAX_BYTES: u64 = 1 << 30;
/// Far above any driver's `GL_MAX_EVAL_ORDER`.
const MAX_ORDER: u64 = 1 << 10;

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
                | gl::PROXY_COLOR_TABLE
                | gl::PROXY_POST_CONVOLUTION_COLOR_TABLE
                | gl::PROXY_POST_COLOR_MATRIX_COLOR_TABLE
        )
    })
}

/// Replaces with zeros what GL ignores of an argument because of the call's other arguments, or of the program in use.
fn without_ignored<'a>(
    live: &Live,
    func: Func,
    param: &Param,
    words: &[u64],
    mut data: Cow<'a, [u8]>,
) -> Cow<'a, [u8]> {
    // Binding no buffers takes no offsets, sizes or strides either (GL 4.6, sections 6.1.1 and 10.3.1).
    let binds_nothing = || func.position("buffers").is_some_and(|buffers| words[buffers] == 0);
    let read = match func.effect {
        Effect::Uniform => live.uniform_elements(func, words).map(|[read, given]| data.len() / given.max(1) * read),
        Effect::BindUnits | Effect::ArrayFormat
            if matches!(param.name, "offsets" | "sizes" | "strides") && binds_nothing() =>
        {
            Some(0)
        }
        _ => None,
    };
    if let Some(read) = read {
        data.to_mut()[read..].fill(0);
    }
    data
}

/// What the driver reads through a pointer into memory; `None` if it cannot all be read.
///
/// # Safety
/// As for [`values`].
unsafe fn data<'a>(live: &Live, param: &Param, address: u64, words: &[u64]) -> Option<Cow<'a, [u8]>> {
    let word = |arg: u8| words[usize::from(arg)];
    let count = |arg: u8| (word(arg) as i64).max(0) as u64;
    // SAFETY: the caller's. What lies between rows, control points or commands is not touched.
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
            Extent::ControlPoints { u_order, v_order } if count(u_order).max(v_order.map_or(0, count)) > MAX_ORDER => {
                return None;
            }
            _ => {
                let layout = param
                    .layout(words)
                    .or_else(|| live.layout(param, words))
                    .filter(|layout| layout.end() <= MAX_BYTES)?;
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
                let data = unsafe { data(live, param, word, words) };
                data.map_or(Value::Address(word), |data| Value::Data(without_ignored(live, func, param, words, data)))
            }
        }
    };
    func.slots.iter().zip(words).map(value).collect()
}
