//! Where in the program a draw was made. The launcher turns these places into names.

use crate::sys::{self, DlInfo, LinkMap};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// How many of the program's own stack frames are kept.
const DEPTH: usize = 4;
/// With room for ours.
type Stack = [usize; DEPTH + 8];

#[derive(Default)]
pub struct Callers {
    known: BTreeMap<Stack, Vec<u8>>,
    last: Stack,
}

fn module(address: usize) -> Option<&'static LinkMap> {
    let mut map = std::ptr::null();
    // SAFETY: the answer is null or the loader's entry, which lasts while the module's code is on the stack.
    unsafe {
        sys::dladdr1(address, &mut DlInfo::default(), &mut map, sys::RTLD_DL_LINKMAP);
        map.cast::<LinkMap>().as_ref()
    }
}

/// For each stack frame, innermost first: its address within its file, that file's path, and a 0.
fn describe(stack: &Stack) -> Vec<u8> {
    let ours = module(describe as *const () as usize).map(|map| map.bias);
    let frames = stack.iter().filter_map(|&address| Some((address, module(address)?)));
    let mut bytes = Vec::new();
    for (address, map) in frames.skip_while(|(_, map)| Some(map.bias) == ours).take(DEPTH) {
        // SAFETY: a module's name is a C string, which is empty for the program itself.
        let name = unsafe { sys::c_string(map.name) }.to_bytes();
        let path = std::fs::canonicalize(OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }));
        // A return address is that of the instruction after the call.
        bytes.extend((address - map.bias - 1).to_le_bytes());
        bytes.extend(path.unwrap_or_default().as_os_str().as_bytes());
        bytes.push(0);
    }
    bytes
}

#[inline(always)]
fn stack() -> Stack {
    let mut stack = Stack::default();
    // SAFETY: the count is the array's.
    unsafe { sys::backtrace(stack.as_mut_ptr(), stack.len() as i32) };
    stack
}

/// Where the program made the call that is under way.
pub fn here() -> Vec<u8> {
    describe(&stack())
}

impl Callers {
    /// `None` if it is the place of the frame's last draw too.
    #[inline(never)]
    pub fn next(&mut self) -> Option<&[u8]> {
        let stack = stack();
        (std::mem::replace(&mut self.last, stack) != stack)
            .then(|| &self.known.entry(stack).or_insert_with(|| describe(&stack))[..])
    }

    pub fn end_frame(&mut self) {
        self.last = Stack::default();
    }
}
