//! For working in the program's context without its noticing.

use driver::Live;
use glapi::{Func, f};

/// Calls that put back what we changed.
#[derive(Default)]
pub struct Undo(Vec<(Func, Vec<u64>)>);

impl Undo {
    /// Calls `func`, and later again with the values that `before` has. It must take no pointers.
    pub fn set(&mut self, live: &Live, func: Func, words: &[u32], before: &[u32]) {
        let wide = |words: &[u32]| Vec::from_iter(words.iter().map(|&word| u64::from(word)));
        if words != before {
            // SAFETY: no pointers.
            unsafe { live.gl.call(func, &wide(words)) };
            self.0.push((func, wide(before)));
        }
    }

    /// For state that the query `pname` gives as the call takes it.
    pub fn state(&mut self, live: &Live, func: Func, words: &[u32], pname: u32) {
        self.set(live, func, words, &live.integers(pname).map(|value| value as u32)[..words.len()]);
    }

    /// For a call whose second argument the query `pname` gives.
    pub fn bind(&mut self, live: &Live, func: Func, [target, name]: [u32; 2], pname: u32) {
        self.set(live, func, &[target, name], &[target, live.integer(pname)]);
    }

    pub fn switch(&mut self, live: &Live, cap: u32, on: bool) {
        if live.is_enabled(cap) != on {
            let [func, opposite] = if on { [f::glEnable, f::glDisable] } else { [f::glDisable, f::glEnable] };
            // SAFETY: no pointers.
            unsafe { live.gl.call(func, &[cap.into()]) };
            self.0.push((opposite, vec![cap.into()]));
        }
    }

    pub fn run(self, live: &Live) {
        // SAFETY: no pointers.
        self.0.into_iter().rev().for_each(|(func, words)| _ = unsafe { live.gl.call(func, &words) });
    }
}

/// `func` is a `glGen` function.
pub fn generate(live: &Live, func: Func) -> u32 {
    let mut name = 0u32;
    // SAFETY: there is room for one name.
    unsafe { live.gl.call(func, &[1, &raw mut name as u64]) };
    name
}

/// `func` is a `glDelete` function.
pub fn delete(live: &Live, func: Func, names: &[u32]) {
    // SAFETY: the count is the slice's.
    unsafe { live.gl.call(func, &[names.len() as u64, names.as_ptr() as u64]) };
}
