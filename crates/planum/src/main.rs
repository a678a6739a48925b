//! The entry point. It bypasses Rust's start-up code, which reads `/proc/self/maps` and sets up
//! signal stacks: 19 more system calls and 5 more page faults in every process. It would also
//! ignore `SIGPIPE`.

#![no_main]

#[global_allocator]
static ALLOCATOR: planum_driver::Allocator = planum_driver::Allocator;

// SAFETY: with `no_main`, nothing else defines this symbol.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main(count: libc::c_int, words: *const *const libc::c_char) -> libc::c_int {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the C runtime passes `count` pointers to terminated strings.
    let word = |index: usize| unsafe { CStr::from_ptr(*words.add(index)) };
    planum_driver::main(
        (0..count as usize)
            .map(|index| OsStr::from_bytes(word(index).to_bytes()).to_owned())
            .collect(),
    )
}

/// A static glibc looks for the program's folder at the start, in case a library that it loads names
/// `$ORIGIN`. planum loads none, and the look into `/proc` takes 1% of a small compile. So the build
/// script sends that call here, and the answer is glibc's own for a system without `/proc`.
// SAFETY: only the linker's `--wrap` refers to this symbol.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __wrap__dl_get_origin() -> *const libc::c_char {
    std::ptr::without_provenance(usize::MAX)
}
