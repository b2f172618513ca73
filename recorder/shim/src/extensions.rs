//! Hides the extensions that cannot be recorded, so that the program does without them.

use crate::link::{self, Notice};
use crate::stream::SpinLock;
use driver::Live;
use glapi::{Func, Scalar, extension_is_recordable, f, gl};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};

pub struct Extensions {
    /// Never freed, since programs keep the pointers after the context has gone.
    names: Vec<&'static CStr>,
    pub joined: &'static CStr,
}

fn lasting(text: &str) -> &'static CStr {
    Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str())
}

/// Tells the launcher, if only hidden extensions have this function.
pub fn note_look_up(func: Func) {
    static TOLD: SpinLock<BTreeSet<&str>> = SpinLock::new(BTreeSet::new());
    if [func.since_gl, func.since_es] != [0, 0] || func.extensions.iter().any(|name| extension_is_recordable(name)) {
        return;
    }
    for name in func.extensions {
        if TOLD.with(|told| told.insert(name)) {
            link::notify(Notice::LookedUp, name);
        }
    }
}

impl Extensions {
    pub fn of(live: &Live) -> Extensions {
        let (shown, hidden): (Vec<&str>, Vec<&str>) =
            live.extensions.iter().map(String::as_str).partition(|name| extension_is_recordable(name));
        link::notify(Notice::Hidden, &hidden.join(" "));
        // Drivers order the string by age, for old games that copy only its start. Core contexts have none.
        let string = if live.fixed_function || live.version.es {
            live.string(gl::EXTENSIONS)
        } else {
            live.extensions.join(" ")
        };
        let joined: String = string
            .split_whitespace()
            .filter(|name| extension_is_recordable(name))
            .flat_map(|name| [name, " "])
            .collect();
        Extensions { names: shown.iter().map(|name| lasting(name)).collect(), joined: lasting(&joined) }
    }

    /// Forwards a query, and corrects the answer if it is about extensions.
    ///
    /// # Safety
    /// `words` are the arguments of the call.
    pub unsafe fn answer(&self, func: Func, words: &[u64], forward: impl FnOnce(&[u64]) -> u64) -> u64 {
        let count = self.names.len();
        match (func.canonical, words.first().map_or(0, |&name| name as u32)) {
            (f::glGetString, gl::EXTENSIONS) => match forward(words) {
                0 => 0,
                _ => self.joined.as_ptr() as u64,
            },
            (f::glGetStringi, gl::EXTENSIONS) => match self.names.get(words[1] as usize) {
                Some(name) => name.as_ptr() as u64,
                // The driver raises the error.
                None => forward(&[words[0], u32::MAX.into()]),
            },
            (f::glGetIntegerv | f::glGetInteger64v | f::glGetFloatv | f::glGetDoublev, gl::NUM_EXTENSIONS)
                if words[1] != 0 =>
            {
                let ty = func.slots[1].ty;
                let ours = match ty {
                    Scalar::F32 => (count as f32).to_bits().into(),
                    Scalar::F64 => (count as f64).to_bits(),
                    _ => count as u64,
                };
                // It stays as it is if the driver refuses.
                let mut theirs = u64::MAX;
                forward(&[words[0], &raw mut theirs as u64]);
                if theirs != u64::MAX {
                    // SAFETY: the program gave room for one value of this type.
                    unsafe { (words[1] as *mut u8).copy_from_nonoverlapping(ours.to_le_bytes().as_ptr(), ty.bytes()) };
                }
                0
            }
            _ => forward(words),
        }
    }
}
