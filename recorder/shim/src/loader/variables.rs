//! Gives libraries back their variables that are named like GL functions.
//!
//! The dynamic loader binds by name alone, so a library's `glClear` variable is bound to our function, and
//! the first assignment to it would crash. Nothing tells us of a `dlopen`; but a program needs `dlsym` to
//! enter the library, and that or `GetProcAddress` to have something to assign, so those are when we look.

use super::{describe, gl_function, look_in};
use crate::exports;
use crate::modules::{self, Module};
use crate::sys::{self, ElfSymbol, PAGE, RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD, STT_OBJECT};
use std::ffi::{CString, c_int};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

const PT_DYNAMIC: u32 = 2;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const R_64: u32 = 1;
const R_COPY: u32 = 5;
const R_GLOB_DAT: u32 = 6;
const PROT_READ: c_int = 1;
const PROT_WRITE: c_int = 2;

#[repr(C)]
struct Relocation {
    offset: u64,
    kind: u32,
    symbol: u32,
    addend: u64,
}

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
    /// The pages that the loader has made read-only.
    sealed: Range<u64>,
}

unsafe extern "C" {
    fn mprotect(address: u64, length: u64, protection: c_int) -> c_int;
}

/// # Safety
/// The module is mapped. Its tables are then as sound as the loader has found them.
unsafe fn collect(module: &Module, found: &mut Vec<Reference>) -> Option<()> {
    // SAFETY: the caller's.
    unsafe {
        let segment =
            |kind: u32| module.segments().find(|(segment, _)| segment.kind == kind).map(|(_, addresses)| addresses);
        let dynamic = segment(PT_DYNAMIC)?.start as *const [u64; 2];
        let entries = || (0..).map(|at| *dynamic.add(at)).take_while(|&[tag, _]| tag != 0);
        let value = |wanted: u64| entries().find(|&[tag, _]| tag == wanted).map(|[_, value]| value);
        // The loader adds the base to these in place, unless the section is read-only.
        let address = |tag: u64| value(tag).map(|at| if at < module.base { module.base + at } else { at });
        let (names, symbols) = (address(DT_STRTAB)?, address(DT_SYMTAB)? as *const ElfSymbol);
        let sealed = segment(PT_GNU_RELRO).map_or(0..0, |bytes| bytes.start / PAGE * PAGE..bytes.end / PAGE * PAGE);
        let table = address(DT_RELA)? as *const Relocation;
        // Those that have no symbol come first, and are nearly all.
        for index in value(DT_RELACOUNT).unwrap_or(0)..value(DT_RELASZ)? / size_of::<Relocation>() as u64 {
            let Relocation { offset, kind, symbol, addend } = table.add(index as usize).read();
            let symbol = &*symbols.add(symbol as usize);
            let name = names + u64::from(symbol.name);
            if matches!(kind, R_64 | R_COPY | R_GLOB_DAT)
                && symbol.info & 0xf == STT_OBJECT
                && gl_function(sys::c_string(name)).is_some()
            {
                let [file, name] = [module.file, name].map(|text| sys::c_string(text).to_owned());
                let (place, bytes, sealed) = (module.base + offset, symbol.size, sealed.clone());
                let defined = (symbol.section != 0).then(|| (module.base + symbol.value) as usize);
                found.push(Reference { file, name, defined, place, kind, addend, bytes, sealed });
            }
        }
    }
    Some(())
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
            let protect = |protection: c_int| {
                !self.sealed.contains(&self.place) || mprotect(self.place / PAGE * PAGE, PAGE, protection) == 0
            };
            if std::slice::from_raw_parts(self.place as *const u8, wrong.len()) == wrong
                && protect(PROT_READ | PROT_WRITE)
            {
                (self.place as *mut u8).copy_from_nonoverlapping(right.as_ptr(), right.len());
                protect(PROT_READ);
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
        // SAFETY: the loader keeps the module mapped during this call.
        unsafe { collect(module, &mut found) };
        false
    });
    for reference in found {
        // SAFETY: it was loaded a moment ago, and a program does not close a renderer while it opens it.
        unsafe { reference.repair() };
    }
}

#[cfg_attr(preload, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        restore();
    }
    on_load
};
