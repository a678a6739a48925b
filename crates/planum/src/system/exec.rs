//! Runs a program that has no file.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};

use super::cleanup;

/// Replaces this process by the program in `image`. The kernel and the system's loader start it as
/// they would any other. Returns only if that fails.
pub fn become_program(image: &[u8], name: &Path, arguments: &[OsString]) {
    let Ok(descriptor) = memfd_create("planum-run", MemfdFlags::CLOEXEC) else {
        return;
    };
    let mut file = File::from(descriptor);
    if file.write_all(image).is_err() {
        return;
    }
    let mut words = vec![terminated(name.as_os_str())];
    words.extend(arguments.iter().map(|word| terminated(word)));
    let mut environment = Vec::new();
    for (mut entry, value) in std::env::vars_os() {
        entry.push("=");
        entry.push(value);
        environment.push(terminated(&entry));
    }
    cleanup::remove_all();
    _ = nix::unistd::fexecve(&file, &words, &environment);
}

/// What came from the command line or the environment holds no zero byte.
fn terminated(word: &OsStr) -> CString {
    CString::new(word.as_bytes()).unwrap_or_default()
}
