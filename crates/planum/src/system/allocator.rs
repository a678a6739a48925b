//! A size-class allocator on huge pages.
//!
//! A compile lasts a millisecond or two, and in that time page faults cost more than all the
//! bookkeeping of `malloc`. One fault on a huge page replaces 512 small ones. Each thread has free
//! lists and a stretch of fresh memory, so the common paths take no lock. A block that is freed
//! goes to the freeing thread's list. Growing tables leave large blocks behind that are never asked
//! for again, so those are cut up before any fresh memory is.
//!
//! That is what the `unsafe` here buys. At `-O0`, on the programs of `cargo xtask bench`, glibc's
//! allocator takes a mean of 9% more CPU time, and the `mimalloc` crate (3.7) 23% more. mimalloc is
//! nearly level on SQLite, and loses about 1 ms in each process.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Mutex, PoisonError};

pub struct Allocator;

const HUGE_PAGE: usize = 2 << 20;
/// Each region is twice the size of the last, so a small compile takes little address space and a
/// large one makes few system calls.
const FIRST_REGION: usize = 2 * HUGE_PAGE;
const LARGEST_REGION: usize = 32 * HUGE_PAGE;
/// Larger blocks have mappings of their own, which grow without copying and go back to the system.
const LARGEST_CLASS: usize = 1 << 20;
/// How much fresh memory a thread takes at a time.
const STRETCH: usize = 64 << 10;
/// Every block is aligned to this, and is a multiple of it.
const GRAIN: usize = 16;
/// Larger blocks need not come from the stretch, and are cut up once they are free.
const LARGEST_CARVED: usize = STRETCH / 8;
const CLASSES: usize = class_of(LARGEST_CLASS).0 + 1;

/// The class of a size, and the size of its blocks: steps of 16 bytes up to 128, then four to each
/// doubling.
#[inline(always)]
const fn class_of(size: usize) -> (usize, usize) {
    let last = size - 1;
    if last < 8 * GRAIN {
        return (last / GRAIN, (last | (GRAIN - 1)) + 1);
    }
    let shift = last.ilog2() as usize - 2;
    (
        4 * (shift - 4) + (last >> shift),
        ((last >> shift) + 1) << shift,
    )
}

const CLASS_SIZES: [usize; CLASSES] = {
    let mut sizes = [GRAIN; CLASSES];
    let mut class = 1;
    while class < CLASSES {
        sizes[class] = class_of(sizes[class - 1] + 1).1;
        class += 1;
    }
    sizes
};

struct ThreadHeap {
    /// The first word of a free block points to the next.
    free: [Cell<*mut u8>; CLASSES],
    next: Cell<usize>,
    end: Cell<usize>,
    /// The stretch from `next` to `end` has never been used.
    is_zero: Cell<bool>,
    /// A freed mapping of one huge page, or null. The kernel would have to clear a new one.
    spare_page: Cell<*mut u8>,
}

thread_local! {
    static HEAP: ThreadHeap = const {
        ThreadHeap {
            free: [const { Cell::new(null_mut()) }; CLASSES],
            next: Cell::new(0),
            end: Cell::new(0),
            is_zero: Cell::new(true),
            spare_page: Cell::new(null_mut()),
        }
    };
}

/// The unused part of the newest region.
struct Fresh {
    next: usize,
    end: usize,
    next_region_size: usize,
}

static FRESH: Mutex<Fresh> = Mutex::new(Fresh {
    next: 0,
    end: 0,
    next_region_size: FIRST_REGION,
});

#[inline(always)]
fn has_class(layout: Layout) -> bool {
    layout.size() <= LARGEST_CLASS
}

/// Zeroed memory that starts on a huge page.
fn map(size: usize) -> *mut u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel picks the place, and only the ends of this new mapping are unmapped.
    unsafe {
        let first = libc::mmap(
            null_mut(),
            size + HUGE_PAGE,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        );
        if first == libc::MAP_FAILED {
            out_of_memory();
        }
        let lead = first.addr().wrapping_neg() % HUGE_PAGE;
        let start = first.byte_add(lead);
        if lead > 0 {
            libc::munmap(first, lead);
        }
        libc::munmap(start.byte_add(size), HUGE_PAGE - lead);
        libc::madvise(start, size, libc::MADV_HUGEPAGE);
        start.cast()
    }
}

#[cold]
fn out_of_memory() -> ! {
    super::say("planum: error: out of memory\n");
    super::cleanup::remove_all();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

fn take_fresh(size: usize) -> usize {
    let mut fresh = FRESH.lock().unwrap_or_else(PoisonError::into_inner);
    if fresh.end - fresh.next < size {
        let region_size = fresh.next_region_size;
        fresh.next = map(region_size).expose_provenance();
        fresh.end = fresh.next + region_size;
        fresh.next_region_size = (2 * region_size).min(LARGEST_REGION);
    }
    let start = fresh.next;
    fresh.next += size;
    start
}

#[inline(never)]
fn take_aligned(size: usize, align: usize) -> *mut u8 {
    with_exposed_provenance_mut(take_fresh(size + align - GRAIN).next_multiple_of(align))
}

impl ThreadHeap {
    /// A block from the stretch, and whether it is known to be zero.
    #[inline(always)]
    fn carve(&self, size: usize) -> (*mut u8, bool) {
        if self.end.get() - self.next.get() < size {
            if size > LARGEST_CARVED {
                return self.take_large(size);
            }
            self.start_stretch();
        }
        let start = self.next.get();
        self.next.set(start + size);
        (with_exposed_provenance_mut(start), self.is_zero.get())
    }

    #[inline(never)]
    fn start_stretch(&self) {
        let (start, size, is_zero) = match self.pop_larger_than(LARGEST_CARVED) {
            Some((block, size)) => (block.expose_provenance(), size, false),
            None => (take_fresh(STRETCH), STRETCH, true),
        };
        self.next.set(start);
        self.end.set(start + size);
        self.is_zero.set(is_zero);
    }

    /// The front of a larger free block, or else fresh memory, and whether it is the latter.
    #[inline(never)]
    fn take_large(&self, size: usize) -> (*mut u8, bool) {
        let Some((block, whole_size)) = self.pop_larger_than(size) else {
            return (take_aligned(size, GRAIN), true);
        };
        let (mut used, mut rest) = (size, whole_size - size);
        while rest > LARGEST_CARVED {
            // The largest class that fits, which is the one below that of a byte more.
            let class = class_of(rest + 1).0 - 1;
            let piece_size = CLASS_SIZES[class];
            // SAFETY: the piece lies in the part of the free block that nobody has been given, and
            // the sizes before it are multiples of the grain.
            unsafe { self.push(class, block.add(used)) };
            used += piece_size;
            rest -= piece_size;
        }
        (block, false)
    }

    /// The smallest free block that is larger than `size`, which is that of a class, and its size.
    fn pop_larger_than(&self, size: usize) -> Option<(*mut u8, usize)> {
        let mut classes = class_of(size).0 + 1..CLASSES;
        classes.find_map(|class| Some((self.pop(class)?, CLASS_SIZES[class])))
    }

    /// # Safety
    ///
    /// The block must have the size of the class, be aligned to the grain, and have no owner.
    #[inline(always)]
    unsafe fn push(&self, class: usize, block: *mut u8) {
        let next = self.free[class].replace(block);
        // SAFETY: every block has room for a pointer.
        unsafe { block.cast::<*mut u8>().write(next) };
    }

    #[inline(always)]
    fn pop(&self, class: usize) -> Option<*mut u8> {
        let block = self.free[class].get();
        if block.is_null() {
            return None;
        }
        // SAFETY: a free block is aligned, and starts with the link that `push` wrote.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        Some(block)
    }

    #[inline(never)]
    fn take_mapping(&self, size: usize) -> (*mut u8, bool) {
        if size == HUGE_PAGE && !self.spare_page.get().is_null() {
            return (self.spare_page.replace(null_mut()), false);
        }
        (map(size), true)
    }

    /// # Safety
    ///
    /// The block must be the whole of a mapping, and have no owner.
    #[inline(never)]
    unsafe fn free_mapping(&self, block: *mut u8, size: usize) {
        if size == HUGE_PAGE && self.spare_page.get().is_null() {
            return self.spare_page.set(block);
        }
        // SAFETY: the caller has promised this.
        unsafe { libc::munmap(block.cast(), size) };
    }

    /// A block, and whether it is known to be zero.
    #[inline(always)]
    fn take(&self, layout: Layout) -> (*mut u8, bool) {
        if !has_class(layout) {
            return self.take_mapping(layout.size().next_multiple_of(HUGE_PAGE));
        }
        let (class, size) = class_of(layout.size());
        let first = self.free[class].get();
        if layout.align() > GRAIN && (first.is_null() || first.addr() & (layout.align() - 1) != 0) {
            return (take_aligned(size, layout.align()), true);
        }
        match self.pop(class) {
            Some(block) => (block, false),
            None => self.carve(size),
        }
    }
}

// SAFETY: a block is as large as its class and as aligned as was asked, and belongs to one owner or
// one free list. No type asks for more alignment than a huge page has.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.with(|heap| heap.take(layout).0)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let (block, is_zero) = HEAP.with(|heap| heap.take(layout));
        if !is_zero {
            // SAFETY: the block has at least this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if has_class(layout) {
            // SAFETY: the caller has given up the block, which is of this class.
            HEAP.with(|heap| unsafe { heap.push(class_of(layout.size()).0, block) });
        } else {
            let size = layout.size().next_multiple_of(HUGE_PAGE);
            // SAFETY: this is the whole of a mapping that the caller has given up.
            HEAP.with(|heap| unsafe { heap.free_mapping(block, size) });
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new size is valid, and that it owns `block` with the
        // layout `old`.
        unsafe {
            let new = Layout::from_size_align_unchecked(new_size, old.align());
            if has_class(old) && has_class(new) && class_of(old.size()).0 == class_of(new_size).0 {
                return block;
            }
            if !has_class(old) && !has_class(new) {
                let [from, to] =
                    [old.size(), new_size].map(|size| size.next_multiple_of(HUGE_PAGE));
                let moved = libc::mremap(block.cast(), from, to, libc::MREMAP_MAYMOVE);
                return if moved == libc::MAP_FAILED {
                    out_of_memory()
                } else {
                    moved.cast()
                };
            }
            let moved = self.alloc(new);
            moved.copy_from_nonoverlapping(block, old.size().min(new_size));
            self.dealloc(block, old);
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_dense_and_large_enough() {
        let mut previous = class_of(1);
        for size in 2..=LARGEST_CLASS {
            let (class, block) = class_of(size);
            assert!(block >= size && block % GRAIN == 0);
            assert!(
                (class, block) == previous || class == previous.0 + 1 && size == previous.1 + 1
            );
            previous = (class, block);
        }
    }

    #[test]
    fn a_large_free_block_is_cut_up_and_cleared() {
        let large = Layout::from_size_align(STRETCH, GRAIN).unwrap();
        let small = Layout::from_size_align(100, GRAIN).unwrap();
        // SAFETY: each access lies within its block, and only the large one is freed.
        unsafe {
            let old = Allocator.alloc(large);
            old.write_bytes(7, large.size());
            Allocator.dealloc(old, large);
            let new = Allocator.alloc_zeroed(small);
            assert_eq!((new, new.add(99).read()), (old, 0));
        }
    }

    #[test]
    fn a_large_free_block_serves_several_smaller_ones() {
        let whole = Layout::from_size_align(LARGEST_CLASS, GRAIN).unwrap();
        let part = Layout::from_size_align(LARGEST_CLASS / 4, GRAIN).unwrap();
        // SAFETY: each access lies within its block, and only the whole one is freed.
        unsafe {
            let old = Allocator.alloc(whole);
            old.write_bytes(7, whole.size());
            Allocator.dealloc(old, whole);
            for index in 0..4 {
                let new = Allocator.alloc_zeroed(part);
                assert_eq!((new, new.add(99).read()), (old.add(index * part.size()), 0));
            }
        }
    }

    #[test]
    fn growing_keeps_the_contents_and_the_alignment() {
        let mut layout = Layout::from_size_align(3, 64).unwrap();
        // SAFETY: each access lies within the current layout.
        unsafe {
            let mut block = Allocator.alloc_zeroed(layout);
            while layout.size() < 5 * HUGE_PAGE {
                block.add(layout.size() - 1).write(7);
                block = Allocator.realloc(block, layout, 3 * layout.size());
                assert_eq!(
                    (
                        block.add(layout.size() - 1).read(),
                        block.read(),
                        block.addr() % 64
                    ),
                    (7, 0, 0)
                );
                layout = Layout::from_size_align(3 * layout.size(), 64).unwrap();
            }
            Allocator.dealloc(block, layout);
        }
    }
}
