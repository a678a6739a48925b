//! The functions of `include/planum.h`, which says what each asks of its caller.

#![allow(unsafe_code, clippy::missing_safety_doc)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{NonNull, null_mut};

use library::{Error, Program};

/// `planum_program`
pub struct Handle {
    /// A bad flag fails every later call.
    program: Result<Program, Error>,
    messages: CString,
}

const FAILURE: c_int = 1;

impl Handle {
    /// Keeps the messages of `call`, and returns its status.
    fn attempt(&mut self, call: impl FnOnce(&mut Program) -> Result<String, Error>) -> c_int {
        let outcome = self
            .program
            .as_mut()
            .map_err(|error| error.clone())
            .and_then(call);
        match &outcome {
            Ok(warnings) => self.set_messages(warnings),
            Err(error) => self.set_messages(error.messages()),
        }
        outcome.map_or(FAILURE, |_| 0)
    }

    fn set_messages(&mut self, text: &str) {
        // A message may quote a line of source, which may hold a zero.
        self.messages = CString::new(text.replace('\0', " ")).unwrap_or_default();
    }
}

/// A null pointer counts as an empty string.
unsafe fn bytes_of<'a>(string: *const c_char) -> &'a [u8] {
    if string.is_null() {
        return b"";
    }
    // SAFETY: the caller promises a terminated string.
    unsafe { CStr::from_ptr(string) }.to_bytes()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planum_new(mut flags: *const *const c_char) -> Box<Handle> {
    let mut words = Vec::new();
    // SAFETY: the caller promises null, or an array of strings that ends with a null.
    unsafe {
        while !flags.is_null() && !(*flags).is_null() {
            words.push(OsStr::from_bytes(bytes_of(*flags)));
            flags = flags.add(1);
        }
    }
    let mut handle = Box::new(Handle {
        program: Program::new(words),
        messages: CString::default(),
    });
    handle.attempt(|_| Ok(String::new()));
    handle
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planum_add(
    handle: &mut Handle,
    name: *const c_char,
    text: *const c_char,
    length: usize,
) -> c_int {
    // SAFETY: the caller promises a string.
    let name = OsStr::from_bytes(unsafe { bytes_of(name) });
    let text: &[u8] = match length {
        0 => b"",
        // SAFETY: the caller promises that many bytes.
        _ => unsafe { std::slice::from_raw_parts(text.cast(), length) },
    };
    handle.attempt(|program| program.add(name, text))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planum_define(
    handle: &mut Handle,
    symbol: *const c_char,
    address: *mut c_void,
) {
    if let Ok(program) = &mut handle.program {
        // SAFETY: the caller promises a string.
        program.define(unsafe { bytes_of(symbol) }, address);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planum_load(handle: &mut Handle) -> c_int {
    // SAFETY: a host in C vouches for the code that it loads.
    handle.attempt(|program| unsafe { program.load() })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn planum_lookup(handle: &Handle, symbol: *const c_char) -> *mut c_void {
    // SAFETY: the caller promises a string.
    let symbol = unsafe { bytes_of(symbol) };
    let address = handle
        .program
        .as_ref()
        .ok()
        .and_then(|program| program.lookup(symbol));
    address.map_or(null_mut(), NonNull::as_ptr)
}

#[unsafe(no_mangle)]
pub extern "C" fn planum_messages(handle: &Handle) -> *const c_char {
    handle.messages.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn planum_free(handle: Option<Box<Handle>>) {
    drop(handle);
}
