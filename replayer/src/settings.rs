//! Gives the driver the settings that it had for the program: those in its environment, and the profile for its name.

use reel::Header;
use std::ffi::{CString, c_char};

const REPEATABLE_ZINK: &str = "norp";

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
    }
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
