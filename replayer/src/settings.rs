//! Gives the driver the settings that it had for the program: those in its environment, and the profile for its name.

use reel::Header;
use std::ffi::{CString, c_char};
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::OnceLock;

const REPEATABLE_ZINK: &str = "norp";
const GLTHREAD: &str = "mesa_glthread";

/// The address of an entry of the environment that is ours to rewrite, and what it says at other times.
static GLTHREAD_ENTRY: OnceLock<(usize, Vec<u8>)> = OnceLock::new();

unsafe extern "C" {
    /// The C library's copy of `argv[0]`. Every version of Mesa looks a program's profile up by it.
    static mut program_invocation_name: *mut c_char;
}

/// The header's settings that are on the list of harmless ones. A trace may hold anything.
pub fn recorded(header: &Header) -> impl Iterator<Item = (&String, &String)> {
    header.settings.iter().filter(|(name, value)| driver::is_driver_setting(name, value))
}

/// The recorded settings that this process has set otherwise, as `NAME=value`.
pub fn overruled(header: &Header) -> Vec<String> {
    let differing = recorded(header).filter(|(name, value)| std::env::var(name).as_ref() != Ok(value));
    differing.map(|(name, value)| format!("{name}={value}")).collect()
}

/// A variable that the user has set stays as it is.
///
/// # Safety
/// No other thread is running. Drivers read their settings once, so none may have been loaded yet.
pub unsafe fn apply(header: &Header) {
    // A program under Wine has a Windows path for its name.
    let name = header.program().rsplit('\\').next().and_then(|name| CString::new(name).ok());
    // SAFETY: the caller's. The name is never freed.
    unsafe {
        for (name, value) in recorded(header).filter(|(name, _)| std::env::var_os(name).is_none()) {
            std::env::set_var(name, value);
        }
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            program_invocation_name = name.into_raw();
        }
        GLTHREAD_ENTRY.get_or_init(|| {
            let usual =
                std::env::var(GLTHREAD).map_or("GLREEL_SPARE=".to_owned(), |value| format!("{GLTHREAD}={value}"));
            let mut usual = usual.into_bytes();
            usual.resize(usual.len() + GLTHREAD.len(), 0);
            let entry = usual.clone().leak().as_mut_ptr();
            libc::putenv(entry.cast());
            (entry as usize, usual)
        });
    }
}

/// Mesa says of every context that the environment has overridden its default.
fn without_stderr<T>(work: impl FnOnce() -> T) -> T {
    let saved = std::io::stderr().as_fd().try_clone_to_owned();
    let (Ok(saved), Ok(null)) = (saved, File::options().write(true).open("/dev/null")) else { return work() };
    // SAFETY: both descriptors are open.
    let redirect = |to: BorrowedFd| unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
    redirect(null.as_fd());
    let result = work();
    redirect(saved.as_fd());
    result
}

/// Runs `work` with `mesa_glthread=true`. The driver's threads may be reading the environment, so no variable is added or
/// removed: one entry changes its text.
pub(crate) fn with_glthread<T>(work: impl FnOnce() -> T) -> T {
    let Some((entry, usual)) = GLTHREAD_ENTRY.get() else { return work() };
    // SAFETY: the entry is never freed, both texts fit, and its last byte is always 0.
    let write = |text: &[u8]| unsafe { (*entry as *mut u8).copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    write(format!("{GLTHREAD}=true\0").as_bytes());
    let result = without_stderr(work);
    write(usual);
    result
}

/// Turns off zink's tracking of render passes, in this process and its children, unless the user steers zink.
///
/// With it, a pass keeps an unused depth buffer or not as the driver's thread happens to be waited for. lavapipe clips
/// differently without one, so checksums vary. In Mesa 25.0 `glFinish` can also deadlock. On x86-64, zink tracks passes
/// only over lavapipe, so no GPU's time changes.
///
/// Call it before any thread is started.
pub fn make_zink_repeatable() {
    if std::env::var_os("ZINK_DEBUG").is_none() {
        // SAFETY: `main` calls this first of all.
        unsafe { std::env::set_var("ZINK_DEBUG", REPEATABLE_ZINK) };
    }
}

/// Has zink run blits in the order of the calls, unless the user steers zink. When Mesa 25.0 moves the blits of an sRGB
/// stand-in to the start of their batch, the picture comes out wrong.
///
/// # Safety
/// As for [`apply`].
pub unsafe fn keep_zink_in_order() {
    if std::env::var("ZINK_DEBUG").as_deref() == Ok(REPEATABLE_ZINK) {
        // SAFETY: the caller's.
        unsafe { std::env::set_var("ZINK_DEBUG", format!("{REPEATABLE_ZINK},noreorder")) };
    }
}
