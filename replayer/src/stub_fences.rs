//! Makes a stub device seem to finish its work.

use std::collections::BTreeSet;

const PAGE: usize = 4096;
const MOST_ADJOINING: usize = 63;

pub(crate) fn is_stub(library: &str) -> bool {
    library.contains("_drm_shim")
}

/// By `--gpu`, or by the user.
pub(crate) fn is_preloaded() -> bool {
    std::env::var("LD_PRELOAD").is_ok_and(|libraries| is_stub(&libraries))
}

/// The pages of this process's small mappings of the stub's memory. Single pages that adjoin are listed as one mapping.
fn single_pages() -> BTreeSet<usize> {
    let pages = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        let is_stubs = line.contains(" rw-s ") && line.contains("/memfd:shim mem");
        Some((start?..end?).step_by(PAGE)).filter(|pages| is_stubs && pages.len() <= MOST_ADJOINING)
    };
    std::fs::read_to_string("/proc/self/maps").unwrap_or_default().lines().filter_map(pages).flatten().collect()
}

/// Runs `create`, which opens a display or makes a context, so that a stub seems to finish all work at once.
///
/// radeonsi gives each context, its own included, a zeroed page, into which the GPU writes the number of the last job that it has finished.
/// A stub never does, so buffers seem busy for ever and none is used again: each is fresh memory, with a page fault for
/// every page. The largest number in that page mends this.
pub fn with_instant_gpu<T>(create: impl FnOnce() -> T) -> T {
    if !is_preloaded() {
        return create();
    }
    let (before, context) = (single_pages(), create());
    for &address in single_pages().difference(&before) {
        // SAFETY: the page is mapped for writing, it stands for a GPU's memory, and no work has been submitted yet.
        let page = unsafe { std::slice::from_raw_parts_mut(address as *mut u8, PAGE) };
        if page.iter().all(|&byte| byte == 0) {
            page.fill(u8::MAX);
        }
    }
    context
}
