//! Files, processes, signals and limits.

pub mod allocator;
pub mod cleanup;
mod files;
mod messages;
mod stack;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

pub use files::{Contents, check_distinct, is_dash, print, read, write};
pub use messages::{holding_messages, say, say_now};
use planum_cpp::{FileStamp, Host};
pub use stack::{STACK_MARGIN, on_own_stack, with_deep_stack};

/// A path that no program takes for an option or a response file.
pub fn as_operand(path: &Path) -> OsString {
    match path.as_os_str().as_bytes() {
        [b'-' | b'@' | b'=', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// A command as `-v` shows it, with quotes where a shell would need them.
pub fn show_command(program: &OsStr, args: &[OsString]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:".contains(c);
    let show = |word: &OsStr| match word.to_string_lossy() {
        word if !word.is_empty() && word.chars().all(is_plain) => format!(" {word}"),
        word => format!(
            " \"{}\"",
            word.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('$', "\\$")
        ),
    };
    std::iter::once(program)
        .chain(args.iter().map(OsString::as_os_str))
        .map(show)
        .collect::<String>()
        + "\n"
}

/// The jobserver of a `make` above this process.
#[allow(unsafe_code)]
pub fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors that the environment names are checked to be pipes, and planum closes
    // none that it has inherited. This is not for speed: make passes the pipe by number, and no
    // safe call can adopt one.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

/// The real file system and clock.
pub struct RealHost;

impl Host for RealHost {
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
        files::read_into(path, into)
    }

    fn stamp(&mut self, path: &Path) -> Option<FileStamp> {
        let file = fs::metadata(path).ok().filter(|file| !file.is_dir())?;
        Some(FileStamp {
            identity: (file.dev(), file.ino()),
            modified: file.mtime(),
        })
    }

    fn now(&mut self) -> i64 {
        std::time::UNIX_EPOCH
            .elapsed()
            .map_or(0, |elapsed| elapsed.as_secs() as i64)
    }

    fn utc_offset(&mut self, time: i64) -> i64 {
        let zone = std::env::var("TZ").map_or_else(
            |_| tz::TimeZone::local(),
            |name| tz::TimeZone::from_posix_tz(&name),
        );
        zone.ok()
            .and_then(|zone| Some(zone.find_local_time_type(time).ok()?.ut_offset()))
            .unwrap_or(0)
            .into()
    }
}
