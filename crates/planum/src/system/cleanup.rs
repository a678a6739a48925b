//! Temporary files, unfinished outputs and child processes, which go away however planum ends.
//!
//! Once there is anything to clean up, a thread waits for signals. It takes the same lock as the
//! code that makes files and starts processes, and never gives it back, so nothing new can appear
//! behind it. A plain compile needs no temporary file, and never starts the thread.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use planum_session::{Error, Result};
use rustix::process::{Pid, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

struct Leftovers {
    /// Files, and before them the folder that holds them.
    paths: Vec<PathBuf>,
    folder: Option<PathBuf>,
    /// The process that is being waited for.
    child: Option<Pid>,
    /// The signal that has come, or 0. `None` until signals are watched.
    signal: Option<Arc<AtomicUsize>>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers {
    paths: Vec::new(),
    folder: None,
    child: None,
    signal: None,
});

/// After a signal this does not return. So a child that the same signal has ended is not reported
/// as a failure.
fn leftovers() -> MutexGuard<'static, Leftovers> {
    let mut leftovers = LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(caught) = &leftovers.signal
        && let signal @ 1.. = caught.load(Ordering::SeqCst)
    {
        leftovers.end_by(signal as i32);
    }
    leftovers
}

impl Leftovers {
    /// If this fails, a signal still ends planum, but leaves the files.
    fn watch_signals(&mut self) {
        if self.signal.is_some() {
            return;
        }
        let caught = self.signal.insert(Arc::default());
        let ignored = ignored_signals();
        let is_ignored = |signal: i32| ignored >> (signal - 1) & 1 != 0;
        // While this one is ignored, the kernel throws away the status of each child.
        if is_ignored(SIGCHLD) {
            _ = signal_hook::flag::register(SIGCHLD, Arc::default());
        }
        let Ok(mut signals) = signal_hook::iterator::Signals::new([0; 0]) else {
            return;
        };
        let handle = signals.handle();
        let watcher = move || {
            if let Some(signal) = signals.forever().next() {
                leftovers().end_by(signal);
            }
        };
        if std::thread::Builder::new().spawn(watcher).is_err() {
            return;
        }
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE] {
            if !is_ignored(signal) {
                _ = signal_hook::flag::register_usize(signal, Arc::clone(caught), signal as usize);
                _ = handle.add_signal(signal);
            }
        }
    }

    fn add(&mut self, path: PathBuf) {
        self.watch_signals();
        self.paths.push(path);
    }

    fn remove_all(&mut self) {
        for path in self.paths.drain(..).rev() {
            _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir(&path));
        }
    }

    /// Passes the signal on to the child, cleans up after both, and dies of it.
    fn end_by(&mut self, signal: i32) -> ! {
        if let Some(child) = self.child
            && let Some(signal) = rustix::process::Signal::from_named_raw(signal)
        {
            _ = rustix::process::kill_process(child, signal);
            let wait = || rustix::process::waitpid(Some(child), WaitOptions::empty());
            _ = rustix::io::retry_on_intr(wait);
        }
        self.remove_all();
        _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    }

    /// The private folder, which is made when it is first wanted.
    fn folder(&mut self) -> Result<PathBuf> {
        if let Some(folder) = &self.folder {
            return Ok(folder.clone());
        }
        self.watch_signals();
        let mut parent = std::env::temp_dir();
        if !parent.is_dir() {
            parent = "/tmp".into();
        }
        let parent = std::path::absolute(&parent).unwrap_or(parent);
        loop {
            let folder = parent.join(unique_name("planum-"));
            match std::fs::DirBuilder::new().mode(0o700).create(&folder) {
                Ok(()) => {
                    self.add(folder.clone());
                    self.folder = Some(folder.clone());
                    return Ok(folder);
                }
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::io("make a temporary folder in", &parent, &error)),
            }
        }
    }
}

/// A file name that no other process is likely to pick or to guess.
pub fn unique_name(prefix: &str) -> String {
    let random = RandomState::new().hash_one(prefix);
    format!("{prefix}{random:016x}")
}

/// The signals that a parent such as `nohup` has set aside, as a mask. They must stay so, for
/// children too.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    u64::from_str_radix(mask.unwrap_or_default().trim(), 16).unwrap_or(0)
}

/// Has the file at `path` removed at the end, unless it is reprieved.
pub fn doom(path: &Path) {
    leftovers().add(path.into());
}

pub fn reprieve(path: &Path) {
    let paths = &mut leftovers().paths;
    // If it is a temporary file, it is listed again, and still goes.
    if let Some(latest) = paths.iter().rposition(|doomed| doomed == path) {
        paths.remove(latest);
    }
}

pub fn remove_all() {
    leftovers().remove_all();
}

/// A path that ends in `name`, in a private folder. The caller makes the file.
pub fn temporary(name: impl AsRef<OsStr>) -> Result<PathBuf> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let mut leftovers = leftovers();
    let mut numbered = OsString::from(format!("{}-", COUNT.fetch_add(1, Ordering::Relaxed)));
    numbered.push(name);
    let path = leftovers.folder()?.join(numbered);
    leftovers.add(path.clone());
    Ok(path)
}

/// Runs `work` with signals held back.
pub fn uninterrupted(work: impl FnOnce() -> std::io::Result<()>) -> std::io::Result<()> {
    let _no_cleanup = leftovers();
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let result = work();
    if let Ok(mut mask) = before {
        // A write past the limit on a file's size has failed, which is enough; its signal would
        // dump core.
        if result.is_err() {
            mask.add(Signal::SIGXFSZ);
        }
        _ = mask.thread_set_mask();
    }
    result
}

/// Runs a program to its end. A signal to planum is passed on to it.
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let status = start(command).and_then(|mut child| child.wait());
    leftovers().child = None;
    status.map_err(|error| Error::io("run", command.get_program().as_ref(), &error))
}

fn start(command: &mut Command) -> std::io::Result<std::process::Child> {
    let mut leftovers = leftovers();
    leftovers.watch_signals();
    let child = command.spawn()?;
    leftovers.child = Some(Pid::from_child(&child));
    Ok(child)
}
