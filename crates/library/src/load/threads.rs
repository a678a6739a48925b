//! Thread-local variables of loaded code, which the system's loader does not know.
//!
//! A thread gets its block when it first asks. The blocks belong to the program and not to the
//! threads, so they are there for as long as any of its code can run, even while a thread ends.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use planum_link::ThreadData;

/// Numbers threads and programs. Unlike an address, a number is never used again.
fn new_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

thread_local! {
    static THREAD_NUMBER: u64 = new_number();
    /// The program that this thread last asked about, and the address of its block.
    static LAST_BLOCK: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

struct Block {
    address: u64,
    _storage: Vec<u8>,
}

#[derive(Default)]
pub struct ThreadBlocks {
    number: u64,
    data: ThreadData,
    by_thread: Mutex<HashMap<u64, Block>>,
}

impl ThreadBlocks {
    /// `data` must lie in memory that stays mapped for as long as this lives.
    pub fn set_data(&mut self, data: ThreadData) {
        self.number = new_number();
        self.data = data;
    }

    /// The address of the calling thread's block.
    pub fn own_block(&self) -> u64 {
        let (program, address) = LAST_BLOCK.get();
        if program == self.number {
            return address;
        }
        let thread = THREAD_NUMBER.with(|&number| number);
        let mut blocks = self
            .by_thread
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let address = blocks
            .entry(thread)
            .or_insert_with(|| self.new_block())
            .address;
        LAST_BLOCK.set((self.number, address));
        address
    }

    fn new_block(&self) -> Block {
        let align = self.data.align.max(1) as usize;
        let mut storage = vec![0u8; self.data.size as usize + align];
        let lead = storage.as_ptr().align_offset(align);
        let first_values = std::ptr::with_exposed_provenance(self.data.address as usize);
        // SAFETY: the image is mapped, and the storage has room for the lead and the whole block.
        let start = unsafe {
            let start = storage.as_mut_ptr().add(lead);
            start.copy_from_nonoverlapping(first_values, self.data.initialized_size as usize);
            start
        };
        Block {
            address: start.expose_provenance() as u64,
            _storage: storage,
        }
    }
}

/// The two words that the linker has put in the GOT for a variable.
#[repr(C)]
pub struct Variable {
    module: *const ThreadBlocks,
    offset: u64,
}

/// What loaded code gets when it calls `__tls_get_addr`.
pub extern "C" fn variable_address(variable: &Variable) -> u64 {
    // SAFETY: the module is the box in the holdings of the program whose code is running.
    let blocks = unsafe { &*variable.module };
    blocks.own_block().wrapping_add(variable.offset)
}
