//! Keeps the shim's memory out of the program's heap. A block of ours at its top would keep glibc from handing memory back
//! to the kernel, and freeing a large one would raise glibc's thresholds. Either changes the driver's time.

use crate::stream::SpinLock;
use crate::sys::{PAGE, mmap, munmap};
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

/// Sizes are rounded up to a power of two. Blocks up to the largest are used again, since fresh ones cost page faults.
const SMALLEST: usize = 16;
const LARGEST_BITS: usize = 26;
/// Smaller blocks are cut from mappings of this size.
const CHUNK: usize = 64 << 10;

/// By the size's logarithm, the first free block. Each holds the address of the next, or 0.
static FREE: SpinLock<[usize; LARGEST_BITS + 1]> = SpinLock::new([0; LARGEST_BITS + 1]);

pub struct Apart;

#[cfg_attr(preload, global_allocator)]
pub static ALLOCATOR: Apart = Apart;

fn size_bits(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(SMALLEST).next_power_of_two().ilog2() as usize
}

fn map(bytes: usize) -> *mut u8 {
    const READ_WRITE: i32 = 3;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    // SAFETY: a new mapping.
    let address = unsafe { mmap(null_mut(), bytes, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0) };
    if address as isize == -1 { null_mut() } else { address.cast() }
}

/// # Safety
/// The block has the list's size, and nothing else uses it.
unsafe fn push(list: &mut usize, block: *mut u8) {
    // SAFETY: the caller's.
    unsafe { block.cast::<usize>().write(std::mem::replace(list, block as usize)) };
}

// SAFETY: a block is on one list or with one owner. It is aligned to its size, or to a page if that is less.
unsafe impl GlobalAlloc for Apart {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let bits = size_bits(layout);
        if layout.align() > PAGE as usize {
            return null_mut();
        } else if bits > LARGEST_BITS {
            return map(layout.size());
        }
        // SAFETY: the blocks are cut from a new mapping, and a free one starts with the next one's address.
        FREE.with(|lists| unsafe {
            if lists[bits] != 0 {
                let block = lists[bits] as *mut usize;
                lists[bits] = block.read();
                return block.cast();
            }
            let (size, chunk) = (1 << bits, map(CHUNK.max(1 << bits)));
            if !chunk.is_null() {
                (size..CHUNK).step_by(size).for_each(|offset| push(&mut lists[bits], chunk.add(offset)));
            }
            chunk
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe {
            match size_bits(layout) {
                bits @ ..=LARGEST_BITS => FREE.with(|lists| push(&mut lists[bits], block)),
                _ => _ = munmap(block.cast(), layout.size()),
            }
        }
    }
}

/// For a forked child, in which another thread may have been half way through a list.
///
/// # Safety
/// As for [`SpinLock::reset`].
pub unsafe fn forget_free_blocks() {
    // SAFETY: the caller's.
    unsafe { FREE.reset([0; LARGEST_BITS + 1]) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_never_overlap_and_are_used_again() {
        let layouts = [(1, 1), (24, 8), (24, 64), (5000, 8), (CHUNK + 1, 8), (3 << LARGEST_BITS, 8)];
        let layouts = layouts.repeat(3).into_iter().map(|(size, align)| Layout::from_size_align(size, align).unwrap());
        // SAFETY: no size is 0, and each block is freed once.
        unsafe {
            let mut blocks = Vec::from_iter(layouts.map(|layout| (ALLOCATOR.alloc(layout), layout)));
            blocks.sort_by_key(|(block, _)| *block);
            assert!(blocks.iter().all(|(block, layout)| !block.is_null() && block.addr() % layout.align() == 0));
            assert!(blocks.windows(2).all(|pair| pair[0].0.addr() + pair[0].1.size() <= pair[1].0.addr()));
            for (block, layout) in blocks {
                block.add(layout.size() - 1).write(1);
                ALLOCATOR.dealloc(block, layout);
                assert!(size_bits(layout) > LARGEST_BITS || ALLOCATOR.alloc(layout) == block);
            }
        }
    }
}
