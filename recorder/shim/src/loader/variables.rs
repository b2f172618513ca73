//! Gives libraries back their variables that are named like GL functions.
//!
//! The dynamic loader binds by name alone, so a library's `glClear` variable is bound to our function, and
//! the first assignment to it would crash. A program needs `dlsym` to enter the library, and that or
//! `GetProcAddress` to have something to assign, so those are when we look.

use super::elf::{Pages, R_64, R_COPY, R_GLOB_DAT, Relocation, Tables};
use super::{describe, gl_function, look_in};
use crate::sys::{self, RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD, STT_OBJECT};
use crate::{exports, modules};
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering};

/// A place that holds the address of a variable named like a GL function or, for [`R_COPY`], its first value.
struct Reference {
    file: CString,
    name: CString,
    /// The module's own definition.
    defined: Option<usize>,
    place: u64,
    kind: u32,
    addend: u64,
    bytes: u64,
    pages: Pages,
}

fn collect(tables: &Tables, found: &mut Vec<Reference>) {
    let module = tables.module;
    for (&Relocation { offset, kind, addend, .. }, symbol) in tables.relocations() {
        if matches!(kind, R_64 | R_COPY | R_GLOB_DAT)
            && symbol.info & 0xf == STT_OBJECT
            && gl_function(tables.name(symbol)).is_some()
        {
            // SAFETY: the loader keeps a module's name for as long as the module.
            let (file, name) = (unsafe { sys::c_string(module.file) }.to_owned(), tables.name(symbol).to_owned());
            let (place, bytes) = (module.base + offset, symbol.size);
            let defined = (symbol.section != 0).then(|| (module.base + symbol.value) as usize);
            found.push(Reference {
                file,
                name,
                defined,
                place,
                kind,
                addend,
                bytes,
                pages: tables.pages(place..place + 8),
            });
        }
    }
}

impl Reference {
    /// The variable that it means: the first that is global, or else the one that its own library sees.
    fn variable(&self) -> Option<usize> {
        let in_scope = |handle: usize| look_in(handle, &self.name).filter(|&address| describe(address).1);
        // Last, since inside a constructor even this `dlopen` runs other constructors before their turn.
        let in_dependencies = || {
            // SAFETY: the name is a C string.
            let library = unsafe { sys::dlopen(self.file.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) };
            in_scope(library)
        };
        // A look-up also waits for a `dlopen` on another thread to finish binding.
        in_scope(RTLD_NEXT).or(self.defined).or_else(in_dependencies)
    }

    /// # Safety
    /// The module is still loaded.
    unsafe fn repair(&self) -> Option<()> {
        let (ours, variable) = (exports::entry(gl_function(&self.name)?), self.variable()?);
        let addresses = [ours, variable].map(|address| (address as u64).wrapping_add(self.addend).to_ne_bytes());
        let bytes = |address: usize| {
            // SAFETY: our code and the variable are readable; the loader has copied as much.
            unsafe { std::slice::from_raw_parts(address as *const u8, self.bytes.min(8) as usize) }
        };
        let [wrong, right] =
            if self.kind == R_COPY { [bytes(ours), bytes(variable)] } else { [&addresses[0][..], &addresses[1][..]] };
        // SAFETY: the loader wrote this place, and it is made writable again for the while.
        unsafe {
            if std::slice::from_raw_parts(self.place as *const u8, wrong.len()) == wrong {
                self.pages.unsealed(|| (self.place as *mut u8).copy_from_nonoverlapping(right.as_ptr(), right.len()));
            }
        }
        Some(())
    }
}

/// Repairs the modules that were loaded since the last time.
pub fn restore() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let [loads, _] = modules::changes();
    if SEEN.swap(loads, Ordering::Relaxed) == loads {
        return;
    }
    let mut found = Vec::new();
    modules::search(|module| {
        Tables::of(module).inspect(|tables| collect(tables, &mut found));
        false
    });
    for reference in found {
        // SAFETY: it was loaded a moment ago, and a program does not close a renderer while it opens it.
        unsafe { reference.repair() };
    }
}
