//! What the sanitizers' runtimes ask the program for. A program that has these functions itself overrules us.

use std::ffi::c_char;

/// AddressSanitizer refuses to run behind a preloaded library, lest that replace `malloc`. We do not.
#[cfg_attr(preload, unsafe(no_mangle))]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// ThreadSanitizer sees our calls of `memcpy`, but not the locks around them.
#[cfg_attr(preload, unsafe(no_mangle))]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"called_from_lib:libglreel.so".as_ptr()
}
