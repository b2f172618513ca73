//! The C library functions that `std` does not wrap, and reading the program's memory.

use std::ffi::{CStr, c_char, c_int, c_void};

pub const PAGE: u64 = 4096;
pub const RTLD_DEFAULT: usize = 0;
pub const RTLD_NEXT: usize = usize::MAX;
pub const RTLD_LAZY: c_int = 1;
pub const RTLD_NOLOAD: c_int = 4;
pub const RTLD_DL_SYMENT: c_int = 1;
pub const RTLD_DL_LINKMAP: c_int = 2;
pub const STT_OBJECT: u8 = 1;
pub const STT_FUNC: u8 = 2;
const EFAULT: i32 = 14;

#[repr(C)]
#[derive(Default)]
pub struct DlInfo {
    pub file: usize,
    pub base: usize,
    pub symbol: usize,
    pub address: usize,
}

#[repr(C)]
pub struct ElfSymbol {
    pub name: u32,
    pub info: u8,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

/// The start of the loader's entry for a module.
#[repr(C)]
pub struct LinkMap {
    /// What is added to the addresses in its file.
    pub bias: usize,
    pub name: u64,
}

unsafe extern "C" {
    pub fn backtrace(addresses: *mut usize, count: c_int) -> c_int;
    pub fn dlopen(path: *const c_char, flags: c_int) -> usize;
    pub fn dlvsym(handle: usize, name: *const c_char, version: *const c_char) -> usize;
    pub fn dladdr1(address: usize, info: *mut DlInfo, extra: *mut *const ElfSymbol, flags: c_int) -> c_int;
    pub safe fn dlerror() -> *const c_char;
    pub fn mmap(
        address: *mut c_void,
        length: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: i64,
    ) -> *mut c_void;
    pub fn munmap(address: *mut c_void, length: usize) -> c_int;
    pub fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
    pub fn send(socket: c_int, bytes: *const u8, length: usize, flags: c_int) -> isize;
    pub fn recvmsg(socket: c_int, message: &mut [usize; 7], flags: c_int) -> isize;
    pub safe fn pthread_atfork(prepare: usize, parent: usize, child: extern "C" fn()) -> c_int;
    pub safe fn gettid() -> c_int;
    fn getrusage(who: c_int, usage: *mut [u64; 18]) -> c_int;
    fn process_vm_readv(
        pid: c_int,
        local: *const [u64; 2],
        locals: u64,
        remote: *const [u64; 2],
        remotes: u64,
        flags: u64,
    ) -> isize;
}

/// `RUSAGE_SELF` and `RUSAGE_THREAD`.
pub enum Usage {
    Process = 0,
    Thread = 1,
}

pub fn page_faults(of: Usage) -> u64 {
    let mut usage = [0; 18];
    // SAFETY: a `struct rusage` is eighteen words, of which `ru_minflt` and `ru_majflt` are the ninth and tenth.
    unsafe { getrusage(of as i32, &raw mut usage) };
    usage[8] + usage[9]
}

/// How many of `length` bytes at `address` can be read. The kernel tries a byte of each page for us, since a
/// game's own SIGSEGV handler must stay in place. Where a sandbox forbids that, all count as readable.
pub fn readable_prefix(address: u64, length: u64) -> u64 {
    const BATCH: usize = 512;
    let end = address.saturating_add(length);
    if crate::modules::is_static(&(address..end)) {
        return length;
    }
    let (mut remote, mut bytes) = ([[0u64; 2]; BATCH], [0u8; BATCH]);
    let mut page = address / PAGE * PAGE;
    while page < end {
        let pages = (end - page).div_ceil(PAGE).min(BATCH as u64);
        (0..pages).for_each(|index| remote[index as usize] = [page.wrapping_add(index * PAGE), 1]);
        // SAFETY: the kernel writes at most `pages` bytes, into `bytes`.
        let read =
            unsafe { process_vm_readv(gettid(), &[bytes.as_mut_ptr() as u64, pages], 1, remote.as_ptr(), pages, 0) };
        if read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(EFAULT) {
            return length;
        }
        page += read.max(0) as u64 * PAGE;
        if read < pages as isize {
            return page.saturating_sub(address);
        }
    }
    length
}

/// The program's bytes, unless some cannot be read: the driver may refuse a call without looking at them.
///
/// # Safety
/// The page of `address` is mapped, unless it is near null, and the bytes stay as they are while in use.
pub unsafe fn program_bytes<'a>(address: u64, length: u64) -> Option<&'a [u8]> {
    let within_a_page = address >= 16 * PAGE && (address % PAGE).saturating_add(length) <= PAGE;
    match length {
        0 => Some(&[]),
        // SAFETY: every page is readable.
        _ if within_a_page || readable_prefix(address, length) == length => unsafe {
            Some(std::slice::from_raw_parts(address as *const u8, length as usize))
        },
        _ => None,
    }
}

/// # Safety
/// `address` is that of a C string.
pub unsafe fn c_string<'a>(address: u64) -> &'a CStr {
    // SAFETY: the caller's.
    unsafe { CStr::from_ptr(address as *const c_char) }
}
