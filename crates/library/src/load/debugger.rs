//! gdb's interface for JIT compilers: a list of ELF files in memory, and a function that gdb has a
//! breakpoint on. Both are found by their names.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    subject: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// Weak, since a host that also holds LLVM has these names already, and Rust cannot say so itself.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    "__jit_debug_register_code: ret",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .long 1, 0",
    ".quad 0, 0",
    ".popsection",
);

unsafe extern "C" {
    fn __jit_debug_register_code();
    static mut __jit_debug_descriptor: Descriptor;
}

static LIST: Mutex<()> = Mutex::new(());

/// A file that gdb knows of until this is dropped.
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is only touched under the lock.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

/// The lock must be held.
unsafe fn tell_debugger(action: u32, entry: *mut Entry) {
    // SAFETY: the lock keeps other threads from the descriptor, and the function does nothing.
    unsafe {
        __jit_debug_descriptor.action = action;
        __jit_debug_descriptor.subject = entry;
        __jit_debug_register_code();
    }
}

impl Registration {
    pub fn new(file: Vec<u8>) -> Registration {
        let entry = Box::into_raw(Box::new(Entry {
            next: null_mut(),
            previous: null_mut(),
            file: file.as_ptr(),
            size: file.len() as u64,
        }));
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and each entry of the list lives until it is taken out.
        unsafe {
            (*entry).next = __jit_debug_descriptor.first;
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
            __jit_debug_descriptor.first = entry;
            tell_debugger(REGISTER, entry);
        }
        Registration { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: as in `new`, which has made the entry's box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            tell_debugger(UNREGISTER, self.entry);
            drop(Box::from_raw(self.entry));
        }
    }
}
