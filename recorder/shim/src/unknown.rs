//! GL functions that the table lacks. We cannot record them, but we can tell when one is called.

use crate::stream::{self, SpinLock};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

const STUBS: usize = 1024;
const STUB_BYTES: usize = 16;

static TARGETS: [AtomicUsize; STUBS] = [const { AtomicUsize::new(0) }; STUBS];
static CALLED: [AtomicBool; STUBS] = [const { AtomicBool::new(false) }; STUBS];
static NAMES: SpinLock<Vec<String>> = SpinLock::new(Vec::new());

/// Stub `n` sets flag `n` and jumps on, which leaves any arguments as they are.
#[unsafe(naked)]
extern "C" fn stubs() {
    std::arch::naked_asm!(
        ".set stub, 0",
        ".rept {count}",
        "mov byte ptr [rip + {called} + stub], 1",
        "jmp qword ptr [rip + {targets} + 8 * stub]",
        ".fill 3, 1, 0xcc",
        ".set stub, stub + 1",
        ".endr",
        count = const STUBS,
        called = sym CALLED,
        targets = sym TARGETS,
    )
}

/// An entry point that notes the call and goes on to `real`.
pub fn watch(name: &CStr, real: usize) -> usize {
    let name = name.to_string_lossy();
    NAMES.with(|names| {
        let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
        if index == STUBS {
            return real;
        }
        names.extend((index == names.len()).then(|| name.into_owned()));
        TARGETS[index].store(real, Ordering::Release);
        stubs as *const () as usize + index * STUB_BYTES
    })
}

/// Names those that were called since the last time.
pub fn report() {
    NAMES.with(|names| {
        let called = names.iter().zip(&CALLED).filter(|(_, called)| called.swap(false, Ordering::Relaxed));
        called.for_each(|(name, _)| stream::unrecorded(name));
    });
}

#[cfg_attr(preload, used, unsafe(link_section = ".fini_array"))]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        if stream::is_recording() {
            report();
        }
    }
    on_exit
};
