//! Finds the driver's functions, and hands the program ours however it asks for them.
//!
//! `dlopen` is left alone: a wrapper would become the caller, and break the program's `RUNPATH`.

mod elf;
mod redirect;
mod variables;

pub use redirect::catch_up;

use crate::sys::{self, DlInfo, LinkMap, RTLD_DEFAULT, RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD, STT_OBJECT};
use crate::{context, exports, extensions, hooks, unknown};
use driver::Gl;
use glapi::Func;
use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What the program's calls go to: whatever it would have called without us, an overlay included.
pub static PROGRAM: Gl = Gl::new(|func| by_name(func, next).unwrap_or_else(|| DRIVER.address(func)));
/// What our own queries go to, and calls made from inside another call.
pub static DRIVER: Gl = Gl::new(|func| by_name(func, in_driver).unwrap_or(0)).around_queries(crate::context::own_query);

const LIBRARIES: [&CStr; 6] =
    [c"libGL.so.1", c"libGLX.so.0", c"libEGL.so.1", c"libOpenGL.so.0", c"libGLESv2.so.2", c"libGLESv1_CM.so.1"];

fn by_name(func: Func, find: fn(&CStr) -> Option<usize>) -> Option<usize> {
    find(&CString::new(func.name).ok()?)
}

fn real_dlsym() -> usize {
    static ADDRESS: OnceLock<usize> = OnceLock::new();
    // SAFETY: both are C strings. Every x86-64 glibc has this version of the symbol.
    *ADDRESS.get_or_init(|| unsafe { sys::dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) })
}

/// The module that holds an address, and whether the symbol there is a variable.
fn describe(address: usize) -> (DlInfo, bool) {
    let (mut info, mut symbol) = (DlInfo::default(), std::ptr::null());
    // SAFETY: the symbol is null or an entry of a loaded module's table.
    let is_variable = unsafe {
        sys::dladdr1(address, &mut info, &mut symbol, sys::RTLD_DL_SYMENT);
        symbol.as_ref().is_some_and(|symbol| symbol.info & 0xf == STT_OBJECT)
    };
    (info, is_variable)
}

/// The path under which the shim was loaded.
pub fn own_file() -> &'static CStr {
    // SAFETY: the loader keeps a module's name for as long as the module.
    unsafe { sys::c_string(describe(own_file as *const () as usize).0.file as u64) }
}

fn search(handle: usize, name: &CStr) -> Option<usize> {
    // SAFETY: this is the type of `dlsym`.
    let address = unsafe {
        std::mem::transmute::<usize, unsafe extern "C" fn(usize, *const c_char) -> usize>(real_dlsym())(
            handle,
            name.as_ptr(),
        )
    };
    // A miss of ours must not show in the program's next `dlerror`.
    sys::dlerror();
    (address != 0).then_some(address)
}

/// What `dlsym` finds, as if the driver's symbols were not redirected.
pub fn look_in(handle: usize, name: &CStr) -> Option<usize> {
    let found = search(handle, name)?;
    // SAFETY: any other handle that `dlsym` has accepted is the loader's entry for a module.
    let start = (![RTLD_DEFAULT, RTLD_NEXT].contains(&handle)).then(|| unsafe { &*(handle as *const LinkMap) });
    // SAFETY: the name is a C string. The program's is empty, and a search from there comes to us before the driver.
    let is_global =
        handle == RTLD_DEFAULT || start.is_some_and(|start| unsafe { sys::c_string(start.name) }.is_empty());
    let original = || redirect::original(found, start.map(|start| start.bias as u64));
    Some(if is_global { found } else { original().unwrap_or(found) })
}

/// Returns once any `dlopen` on another thread has finished.
fn wait_for_other_threads() {
    search(RTLD_NEXT, c"dlopen");
}

/// The address, if it is a function. Its library then stays loaded, since we keep the address and programs
/// close and reopen their GL library.
fn pinned_function(address: usize) -> Option<usize> {
    let (module, is_variable) = describe(address);
    if module.file != 0 && !is_variable {
        // SAFETY: the loader gave us this C string.
        unsafe { sys::dlopen(module.file as *const c_char, RTLD_LAZY | RTLD_NOLOAD) };
        sys::dlerror();
    }
    (!is_variable).then_some(address)
}

/// The definition that the program would be bound to without us.
pub fn next(name: &CStr) -> Option<usize> {
    look_in(RTLD_NEXT, name).and_then(pinned_function)
}

/// A symbol of a GL library that is loaded, perhaps by a plugin and so not globally.
pub fn in_libraries(name: &CStr) -> Option<usize> {
    // SAFETY: the names are C strings.
    let handles = LIBRARIES.iter().map(|library| unsafe { sys::dlopen(library.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) });
    handles.filter(|&handle| handle != 0).find_map(|handle| look_in(handle, name))
}

pub fn in_driver(name: &CStr) -> Option<usize> {
    let ask = |getter: &CStr| {
        let getter = hooks::found(getter).or_else(|| in_libraries(getter))?;
        // SAFETY: this is the type of both `GetProcAddress` functions.
        let address = unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn(*const c_char) -> usize>(getter)(name.as_ptr())
        };
        (address != 0).then_some(address)
    };
    context::shielded(|| {
        in_libraries(name).or_else(|| ask(c"glXGetProcAddressARB")).or_else(|| ask(c"eglGetProcAddress"))
    })
}

fn gl_function(name: &CStr) -> Option<Func> {
    name.to_str().ok().filter(|name| name.starts_with("gl")).and_then(Func::named)
}

fn is_named_like_gl(name: &CStr) -> bool {
    matches!(name.to_bytes(), [b'g', b'l', b'A'..=b'W' | b'Y' | b'Z', ..])
}

fn repair_new_modules() {
    catch_up();
    variables::restore();
}

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[cfg_attr(preload, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        repair_new_modules();
        HAS_STARTED.store(true, Ordering::Relaxed);
    }
    on_load
};

/// What the program gets in place of `real`, the driver's answer to a `GetProcAddress`.
pub fn substitute(name: &CStr, real: usize) -> usize {
    repair_new_modules();
    match gl_function(name) {
        _ if real == 0 => 0,
        Some(func) => {
            extensions::note_look_up(func);
            exports::entry(func)
        }
        None if is_named_like_gl(name) => unknown::watch(name, real),
        None => hooks::hand_out(name, None).unwrap_or(real),
    }
}

/// Either the answer to a `dlsym`, or the function to jump to for it.
#[repr(C)]
struct Lookup {
    answer: usize,
    jump: usize,
}

fn answer(handle: usize, name: &CStr) -> Option<usize> {
    let func = gl_function(name);
    let is_ours = func.is_some() || hooks::is_hooked(name);
    if context::is_shielded() {
        // A driver that is built on another gets that one's functions.
        return (is_ours && handle != RTLD_DEFAULT).then(|| look_in(handle, name))?;
    }
    repair_new_modules();
    if !is_ours {
        return None;
    }
    func.into_iter().for_each(extensions::note_look_up);
    let address = look_in(handle, name)?;
    if describe(address).0.base == describe(real_dlsym as *const () as usize).0.base {
        // The search found us. It must fail where it would without us, and set `dlerror` as it would.
        let exists = next(name).or_else(|| in_libraries(name)).is_some();
        // SAFETY: both are C strings.
        return Some(if exists { address } else { unsafe { sys::dlvsym(RTLD_NEXT, name.as_ptr(), c"NONE".as_ptr()) } });
    }
    // An overlay in front of us will call us in turn.
    let address = pinned_function(address).filter(|_| handle != RTLD_DEFAULT)?;
    match func {
        Some(func) => {
            DRIVER.provide(func, address);
            Some(exports::entry(func))
        }
        None => hooks::hand_out(name, Some(address)),
    }
}

/// A sanitizer looks up the C library's functions before any constructor runs, and until it has them all, even `strlen`
/// or a thread-local variable would crash. So that far, this uses neither.
unsafe extern "C" fn intercept(handle: usize, name: u64) -> Lookup {
    // SAFETY: `dlsym` takes a C string, and no byte is read after its last.
    let byte = |at: u64| unsafe { *((name + at) as *const u8) };
    let has_gl_at = |at: u64| byte(at) == b'g' && byte(at + 1) == b'l' && byte(at + 2).is_ascii_uppercase();
    let is_safe = HAS_STARTED.load(Ordering::Relaxed) || has_gl_at(u64::from(byte(0) == b'e'));
    // SAFETY: as above.
    match (is_safe && handle != RTLD_NEXT).then(|| answer(handle, unsafe { sys::c_string(name) })).flatten() {
        Some(answer) => Lookup { answer, jump: 0 },
        None => Lookup { answer: 0, jump: real_dlsym() },
    }
}

/// Jumps to the real `dlsym` for every name but ours, since it finds `RTLD_NEXT` by its return address.
#[cfg_attr(preload, unsafe(no_mangle))]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(handle: usize, name: u64) -> usize {
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rsi",
        "call {intercept}",
        "pop rsi", "pop rsi", "pop rdi",
        "test rdx, rdx", "jz 2f",
        "jmp rdx",
        "2: ret",
        intercept = sym intercept,
    )
}
