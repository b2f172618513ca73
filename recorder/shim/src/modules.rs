//! The program and its libraries, as the dynamic loader lists them.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;

#[repr(C)]
pub struct Module {
    pub base: u64,
    pub file: u64,
    segments: *const Segment,
    segment_count: u16,
    /// How many modules the process has ever loaded and unloaded.
    pub changes: [u64; 2],
}

#[repr(C)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    offset: u64,
    address: u64,
    physical: u64,
    file_bytes: u64,
    bytes: u64,
    alignment: u64,
}

unsafe extern "C" {
    fn dl_iterate_phdr(each: extern "C" fn(&Module, usize, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
}

impl Module {
    /// Each with its addresses.
    pub fn segments(&self) -> impl Iterator<Item = (&Segment, Range<u64>)> {
        // SAFETY: only the loader makes a module, and it keeps its headers for as long as that is lent.
        let segments = unsafe { std::slice::from_raw_parts(self.segments, self.segment_count.into()) };
        segments
            .iter()
            .map(|segment| (segment, self.base + segment.address..self.base + segment.address + segment.bytes))
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments().any(|(_, addresses)| addresses.contains(&(address as u64)))
    }
}

/// Stops once `each` returns `true`. The loader holds a lock here that `dlsym` and `dlopen` must not be called under.
pub fn search<Each: FnMut(&Module) -> bool>(mut each: Each) {
    extern "C" fn visit<Each: FnMut(&Module) -> bool>(module: &Module, _: usize, each: *mut c_void) -> c_int {
        // SAFETY: this is the closure below.
        unsafe { (*each.cast::<Each>())(module).into() }
    }
    // SAFETY: `visit` has the callback's type.
    unsafe { dl_iterate_phdr(visit::<Each>, (&raw mut each).cast()) };
}

/// How many modules the process has ever loaded and unloaded.
pub fn changes() -> [u64; 2] {
    let mut changes = [0; 2];
    search(|first| {
        changes = first.changes;
        true
    });
    changes
}

/// Whether these bytes are known to lie among a module's variables, where many games keep their vertices and indices.
pub fn is_static(bytes: &Range<u64>) -> bool {
    thread_local!(static STATICS: RefCell<Statics> = RefCell::default());
    // A thread may draw while it ends, after its variables have gone.
    STATICS.try_with(|statics| statics.try_borrow_mut().is_ok_and(|mut statics| statics.contain(bytes))) == Ok(true)
}

#[derive(Default)]
struct Statics {
    changes: [u64; 2],
    ranges: Vec<Range<u64>>,
}

impl Statics {
    fn contain(&mut self, bytes: &Range<u64>) -> bool {
        const LOADED_WRITABLE: (u32, u32) = (1, 6);
        let now = changes();
        if std::mem::replace(&mut self.changes, now) != now {
            self.ranges.clear();
            search(|module| {
                let data = module.segments().filter(|(segment, _)| (segment.kind, segment.flags) == LOADED_WRITABLE);
                self.ranges.extend(data.map(|(_, addresses)| addresses));
                false
            });
            self.ranges.sort_by_key(|range| range.end);
        }
        let after = self.ranges.get(self.ranges.partition_point(|range| range.end < bytes.end));
        after.is_some_and(|range| range.start <= bytes.start)
    }
}
