//! Files, processes, signals and limits.

#![allow(unsafe_code)]

pub mod allocator;
pub mod cleanup;

use std::cell::{Cell, RefCell};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use planum_cpp::{FileStamp, Host};

use crate::{Error, Result};

thread_local! {
    static HELD_MESSAGES: RefCell<Option<String>> = const { RefCell::new(None) };
    /// The size of this thread's stack, unless it is the main thread.
    static OWN_STACK: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Stack for the arguments, the environment and the driver's own frames.
pub const STACK_MARGIN: usize = 4 << 20;

/// Writes to standard error, unless this thread's messages are being held.
pub fn say(text: &str) {
    if HELD_MESSAGES.with_borrow_mut(|held| held.as_mut().map(|held| *held += text)).is_none() {
        say_now(text);
    }
}

/// If this fails, there is nobody to tell.
pub fn say_now(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Runs `work`, and returns also what it had to say.
pub fn holding_messages<T>(work: impl FnOnce() -> T) -> (T, String) {
    HELD_MESSAGES.set(Some(String::new()));
    (work(), HELD_MESSAGES.take().unwrap_or_default())
}

/// Runs `work` on a new thread that has `bytes` of stack free.
pub fn on_own_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    OWN_STACK.set(Some(bytes));
    work()
}

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Appends a file, or standard input for `-`.
fn read_into(path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
    const MOST: usize = planum_cpp::limits::TEXT_BYTES;
    if is_dash(path) {
        return io::stdin().take(MOST as u64 + 1).read_to_end(into).map(drop);
    }
    // `read_to_end` would spend two more system calls on the size, and read in small steps at first.
    let file = File::open(path)?;
    while into.len() <= MOST {
        into.reserve(64 << 10);
        let room = into.spare_capacity_mut();
        // SAFETY: the kernel writes at most `room.len()` bytes to `room`.
        let count = unsafe { libc::read(file.as_raw_fd(), room.as_mut_ptr().cast(), room.len()) };
        match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
            Ok(0) => return Ok(()),
            // SAFETY: the kernel has initialized that many bytes.
            Ok(count) => unsafe { into.set_len(into.len() + count) },
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len().min(1 << 30) as usize);
    let mut bytes = Vec::with_capacity(size + (64 << 10));
    read_into(path, &mut bytes).map_err(|error| Error::io("read", path, &error))?;
    Ok(bytes)
}

/// A file's bytes, mapped if it is a plain file, so that only the parts in use are read.
pub enum Contents {
    Mapped(memmap2::Mmap),
    Read(Vec<u8>),
}

impl Contents {
    pub fn of(path: &Path) -> Result<Contents> {
        let file = Some(path).filter(|path| !is_dash(path) && path.is_file()).and_then(|path| File::open(path).ok());
        // SAFETY: as with every compiler and linker, an input must not be changed while it is being read.
        let mapped = file.and_then(|file| unsafe { memmap2::Mmap::map(&file) }.ok());
        mapped.map_or_else(|| read(path).map(Contents::Read), |mapped| Ok(Contents::Mapped(mapped)))
    }
}

impl std::ops::Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Contents::Mapped(bytes) => bytes,
            Contents::Read(bytes) => bytes,
        }
    }
}

/// Writes a whole output, or leaves none. `-` is standard output; devices, pipes and links are written in place.
///
/// A plain file is unlinked and made anew. Renaming over it, or truncating it, makes ext4 flush the data at once.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let result = if is_dash(path) {
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
    } else {
        match fs::symlink_metadata(path) {
            Ok(existing) if !existing.is_file() => {
                File::create(path).and_then(|mut file| file.write_all(bytes).inspect_err(|_| _ = file.set_len(0)))
            }
            existing => uninterrupted(|| {
                if existing.is_ok() {
                    _ = fs::remove_file(path);
                }
                File::create(path)?.write_all(bytes).inspect_err(|_| {
                    _ = fs::remove_file(path);
                    // SAFETY: ignoring a signal has no preconditions. It drops one that a size limit has raised.
                    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
                })
            }),
        }
    };
    result.map_err(|error| Error::io("write", if is_dash(path) { Path::new("standard output") } else { path }, &error))
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(Path::new("-"), text.as_ref())
}

/// Runs `work` with signals held back.
fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are valid when zeroed, and live through the calls.
    unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity =
        |path: &Path| fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
    !is_dash(a) && identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// Lets the main thread's stack grow to `wanted` bytes while `work` runs, and tells it how many it has.
///
/// This is cheaper than a new thread. Linux leaves at least 128 MB free below the stack, whatever the limit was.
pub fn with_deep_stack<T>(wanted: usize, work: impl FnOnce(usize) -> T) -> T {
    const MARGIN: libc::rlim_t = STACK_MARGIN as libc::rlim_t;
    if let Some(bytes) = OWN_STACK.get() {
        return work(bytes);
    }
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call gets a valid `rlimit`.
    unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut before);
        let raised = (wanted as libc::rlim_t + MARGIN).clamp(before.rlim_cur, before.rlim_max);
        let is_raised = libc::setrlimit(libc::RLIMIT_STACK, &libc::rlimit { rlim_cur: raised, ..before }) == 0;
        let limit = if is_raised { raised } else { before.rlim_cur };
        let result = work((limit - MARGIN.min(limit / 2)).min(wanted as libc::rlim_t) as usize);
        libc::setrlimit(libc::RLIMIT_STACK, &before);
        result
    }
}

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
        word => format!(" \"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$")),
    };
    std::iter::once(program).chain(args.iter().map(OsString::as_os_str)).map(show).collect::<String>() + "\n"
}

/// Runs a program to its end. A signal to planum is passed on to it.
pub fn run(command: &mut Command, input: Option<&[u8]>) -> io::Result<ExitStatus> {
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    if input.is_some() {
        command.stdin(Stdio::piped());
    }
    let mut child = cleanup::spawn(command)?;
    if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
        // If the program stops reading, its status tells why.
        // SAFETY: the previous handler is put back.
        unsafe {
            let handler = libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            _ = pipe.write_all(input);
            libc::signal(libc::SIGPIPE, handler);
        }
    }
    let status = child.wait();
    cleanup::forget_child();
    status
}

/// The jobserver of a `make` above this process.
pub fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors that the environment names are checked to be pipes, and planum closes none that it
    // has inherited.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}

/// The real file system and clock.
pub struct RealHost;

impl Host for RealHost {
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
        read_into(path, into)
    }

    fn stamp(&mut self, path: &Path) -> Option<FileStamp> {
        let file = fs::metadata(path).ok().filter(|file| !file.is_dir())?;
        Some(FileStamp { identity: (file.dev(), file.ino()), modified: file.mtime() })
    }

    fn now(&mut self) -> i64 {
        std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
    }

    fn utc_offset(&mut self, time: i64) -> i64 {
        // SAFETY: a zeroed `tm` is valid, and both pointers live through the call.
        unsafe {
            let mut local: libc::tm = std::mem::zeroed();
            libc::localtime_r(&time, &mut local);
            local.tm_gmtoff
        }
    }
}
