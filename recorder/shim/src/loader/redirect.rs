//! Points the symbols of the driver's libraries at our entry points.
//!
//! Being preloaded wins only a search of the whole process. A plugin that is opened with `RTLD_DEEPBIND` searches its own
//! libraries first, and an overlay asks them through the C library's `dlsym` or reads their tables itself. All of these
//! end at the table of symbols, so that is changed, in memory. A symbol's size, which nothing needs of a function, then holds
//! its first value.

use super::elf::{R_64, R_GLOB_DAT, R_JUMP_SLOT, Tables};
use super::{LIBRARIES, gl_function, is_named_like_gl, wait_for_other_threads};
use crate::modules::{self, Module};
use crate::sys::{self, ElfSymbol, STT_FUNC};
use crate::{exports, hooks, unknown, unseen};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};

/// Only the first with each name counts: a second one is what the first is a wrapper of.
fn each_library(mut work: impl FnMut(&Tables)) {
    let mut names = LIBRARIES.map(Some);
    modules::search(|module| {
        if let Some(tables) = Tables::of(module)
            && let Some(soname) = tables.soname()
            && names.iter_mut().any(|name| name.take_if(|name| *name == soname).is_some())
        {
            work(&tables);
        }
        false
    });
}

fn address(module: &Module, symbol: &ElfSymbol) -> usize {
    module.base.wrapping_add(symbol.value) as usize
}

/// The driver's function for which a search has found `found`, if that is ours. `base` is that of the library where the
/// search began.
pub fn original(found: usize, base: Option<u64>) -> Option<usize> {
    let mut original = None;
    each_library(|tables| {
        let module = tables.module;
        if !module.holds(found) && (original.is_none() || base == Some(module.base)) {
            // SAFETY: the table is written only under the loader's lock, which we hold.
            let symbol = unsafe { &*tables.symbols() }.iter().find(|symbol| address(module, symbol) == found);
            original = symbol.map(|symbol| (module.base + symbol.size) as usize).or(original);
        }
    });
    original
}

fn our_entry(name: &CStr, real: usize) -> Option<usize> {
    match gl_function(name) {
        Some(func) => Some(exports::entry(func)),
        None if is_named_like_gl(name) => Some(unknown::watch(name, real)),
        None => hooks::hand_out(name, None),
    }
}

/// Adds what it changes to `moved`, from the driver's address to ours. `None` if the table cannot be written.
fn redirect_symbols(tables: &Tables, moved: &mut BTreeMap<usize, usize>) -> Option<()> {
    let (module, symbols) = (tables.module, tables.symbols());
    let is_function = |symbol: &ElfSymbol| symbol.section != 0 && symbol.info & 0xf == STT_FUNC;
    let bytes = symbols.addr() as u64..(symbols.addr() + symbols.len() * size_of::<ElfSymbol>()) as u64;
    // SAFETY: we hold the loader's lock, so the library stays, and no other thread is here. One that binds a call meanwhile
    // reads the old value or the new.
    unsafe {
        if (*symbols).iter().any(|symbol| is_function(symbol) && !module.holds(address(module, symbol))) {
            return Some(());
        }
        tables.pages(bytes).unsealed(|| {
            for symbol in (*symbols).iter_mut().filter(|symbol| is_function(symbol)) {
                let real = address(module, symbol);
                if let Some(ours) = our_entry(tables.name(symbol), real) {
                    (symbol.size, symbol.value) = (symbol.value, (ours as u64).wrapping_sub(module.base));
                    moved.insert(real, ours);
                }
            }
        })
    }
}

/// A module that was loaded together with a library is bound to it already. Says whether this one was.
fn rebind(tables: &Tables, moved: &BTreeMap<usize, usize>) -> Option<bool> {
    let mut was_bound = false;
    for (relocation, symbol) in tables.relocations() {
        let place = tables.module.base + relocation.offset;
        if !matches!(relocation.kind, R_64 | R_GLOB_DAT | R_JUMP_SLOT) || symbol.section != 0 {
            continue;
        }
        // SAFETY: the loader has written an address here, and has finished.
        unsafe {
            if let Some(&ours) = moved.get(&(place as *const usize).read_unaligned()) {
                tables.pages(place..place + 8).unsealed(|| (place as *mut usize).write_unaligned(ours))?;
                was_bound = true;
            }
        }
    }
    Some(was_bound)
}

#[derive(PartialEq)]
enum Moment {
    BeforeConstructors,
    /// New modules may have made calls.
    Later,
}

/// Returns the files whose calls may go, or have gone, past us.
fn redirect_all(moment: &Moment) -> Vec<String> {
    // SAFETY: the loader keeps a module's name for as long as the module.
    let file = |module: &Module| unsafe { sys::c_string(module.file) }.to_string_lossy().into_owned();
    let (mut moved, mut libraries, mut missed) = (BTreeMap::new(), Vec::new(), Vec::new());
    each_library(|tables| {
        libraries.push(tables.module.base);
        if redirect_symbols(tables, &mut moved).is_none() {
            missed.push(file(tables.module));
        }
    });
    modules::search(|module| {
        let tables = Tables::of(module).filter(|_| !moved.is_empty() && !libraries.contains(&module.base));
        if tables.is_some_and(|tables| rebind(&tables, &moved).is_none_or(|was| was && *moment == Moment::Later)) {
            missed.push(file(module));
        }
        moved.is_empty()
    });
    missed
}

fn follow_loads(moment: Moment) {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let [loads, _] = modules::changes();
    if SEEN.load(Ordering::Relaxed) == loads {
        return;
    }
    if moment == Moment::Later {
        wait_for_other_threads();
    }
    let mut missed = Vec::new();
    // No module comes or goes during a search. One that has come since we waited may not be relocated yet.
    modules::search(|first| {
        if first.changes[0] == loads && SEEN.swap(loads, Ordering::Relaxed) != loads {
            missed = redirect_all(&moment);
        }
        true
    });
    for path in missed {
        unseen::report(&format!("calls that went straight to the driver in {}", path.rsplit('/').next().unwrap_or("")));
    }
}

/// The `_init` of each library calls this for the sake of `gprof`: after all that were opened with it are relocated, and
/// before its constructors.
#[cfg_attr(preload, unsafe(no_mangle))]
extern "C" fn __gmon_start__() {
    follow_loads(Moment::BeforeConstructors);
}

/// For a program that has a `__gmon_start__` of its own, as one built with `-pg` does.
pub fn catch_up() {
    follow_loads(Moment::Later);
}
