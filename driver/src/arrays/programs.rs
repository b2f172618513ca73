//! Remembers what the driver has said about programs, until one of them may have changed.

use crate::Live;
use glapi::{Func, f};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// Counts the calls that may change a program. It is one count for all contexts, since they share programs.
static CHANGES: AtomicU64 = AtomicU64::new(0);

pub fn are_changed_by(func: Func) -> bool {
    matches!(
        func.canonical,
        f::glLinkProgram
            | f::glProgramBinary
            | f::glCreateProgram
            | f::glCreateShaderProgramv
            | f::glCreateShaderProgramEXT
            | f::glProgramStringARB
            | f::glLoadProgramNV
    )
}

pub fn note_change() {
    CHANGES.fetch_add(1, Ordering::Relaxed);
}

/// An answer for each program, by its name, and the count of changes that they hold for.
pub struct Answers<Answer>(RefCell<(u64, BTreeMap<u32, Answer>)>);

impl<Answer> Default for Answers<Answer> {
    fn default() -> Self {
        Answers(RefCell::default())
    }
}

impl<Answer: Clone> Answers<Answer> {
    pub fn get_or(&self, program: u32, ask: impl FnOnce() -> Answer) -> Answer {
        let (changes, known) = &mut *self.0.borrow_mut();
        let now = CHANGES.load(Ordering::Relaxed);
        if std::mem::replace(changes, now) != now {
            known.clear();
        }
        known.entry(program).or_insert_with(ask).clone()
    }
}

/// An active attribute or uniform.
pub struct Variable {
    /// That of an array ends in `[0]`.
    pub name: String,
    pub elements: u32,
    pub ty: u32,
}

impl Live {
    /// The variables that the parameter `count` counts and the function `describe` describes. `None` after a link that
    /// failed: the earlier executable then stays in use, and can no longer be asked about.
    pub(super) fn active_variables(&self, program: u32, count: u32, describe: Func) -> Option<Vec<Variable>> {
        let parameter = |pname: u32| {
            let mut value = 0u32;
            // SAFETY: each parameter that we ask for is one integer.
            unsafe { gl!(self, glGetProgramiv(program, pname, &raw mut value)) };
            value
        };
        let variable = |index: u32| {
            let (mut name, mut answers) = ([0u8; 4096], [0u32; 3]);
            let [length, elements, ty] = answers.each_mut().map(|answer| std::ptr::from_mut(answer) as u64);
            let words =
                [program.into(), index.into(), name.len() as u64, length, elements, ty, name.as_mut_ptr() as u64];
            // SAFETY: there is room for each output.
            unsafe { self.gl.call(describe, &words) };
            let [length, elements, ty] = answers;
            Variable { name: String::from_utf8_lossy(&name[..length as usize]).into_owned(), elements, ty }
        };
        // SAFETY: no pointers.
        let is_linked = unsafe { gl!(self, glIsProgram(program)) } != 0 && parameter(glapi::gl::LINK_STATUS) != 0;
        is_linked.then(|| (0..parameter(count)).map(variable).collect())
    }

    /// `locate` is `glGetAttribLocation` or `glGetUniformLocation`.
    pub(super) fn location(&self, program: u32, locate: Func, name: &str) -> Option<u32> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the name is a C string.
        unsafe { self.gl.call(locate, &[program.into(), name.as_ptr() as u64]) }.try_into().ok()
    }
}
