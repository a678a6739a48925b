//! Output files, processes, signals, threads and limits.

pub mod allocator;
pub mod cleanup;
mod exec;
mod files;
mod stack;
pub mod threads;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use exec::become_program;
pub use files::{append, check_distinct, print, write, write_program};
use planum_host::RealHost;
use planum_session::flags::Flags;
use planum_session::{Resources, Session};

/// Writes to standard error. If that fails, there is nobody to tell.
pub fn say(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

/// A path that no program takes for an option or a response file.
pub fn as_operand(path: &Path) -> OsString {
    match path.as_os_str().as_bytes() {
        [b'-' | b'@' | b'=', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// Gives `work` a session that may use this process's threads and a deep stack. `is_last` says that
/// the process ends soon after.
pub fn with_session<'a, T>(
    flags: &'a Flags,
    is_last: bool,
    work: impl FnOnce(Session<'a>) -> T,
) -> T {
    stack::with_deep_stack(planum_session::FULL_STACK_BYTES, |stack_bytes| {
        let resources = Resources {
            stack_bytes,
            hire: threads::hire,
            may_leak: is_last,
        };
        work(Session::new(flags, &RealHost, resources))
    })
}
