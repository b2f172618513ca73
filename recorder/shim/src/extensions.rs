//! Hides the extensions that cannot be recorded, so that the program does without them.

use driver::Live;
use glapi::{Func, extension_is_recordable, f, gl};
use std::ffi::{CStr, CString};

pub struct Extensions {
    /// Never freed, since programs keep the pointers after the context has gone.
    names: Vec<&'static CStr>,
    pub joined: &'static CStr,
}

fn lasting(text: &str) -> &'static CStr {
    Box::leak(CString::new(text).unwrap_or_default().into_boxed_c_str())
}

impl Extensions {
    pub fn of(live: &Live) -> Extensions {
        let shown: Vec<_> = live.extensions.iter().filter(|name| extension_is_recordable(name)).collect();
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
        match (func, words[0] as u32) {
            (f::glGetString, gl::EXTENSIONS) => match forward(words) {
                0 => 0,
                _ => self.joined.as_ptr() as u64,
            },
            (f::glGetStringi, gl::EXTENSIONS) => match self.names.get(words[1] as usize) {
                Some(name) => name.as_ptr() as u64,
                // The driver raises the error.
                None => forward(&[words[0], u32::MAX.into()]),
            },
            (f::glGetIntegerv, gl::NUM_EXTENSIONS) if words[1] != 0 => {
                let mut count = -1i32;
                forward(&[words[0], &raw mut count as u64]);
                if count >= 0 {
                    // SAFETY: the program gave room for one integer.
                    unsafe { (words[1] as *mut i32).write_unaligned(self.names.len() as i32) };
                }
                0
            }
            _ => forward(words),
        }
    }
}
