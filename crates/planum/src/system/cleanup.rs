//! Temporary files, unfinished outputs and child processes, which go away however planum ends.
//!
//! Once there is anything to clean up, a thread waits for signals. It takes the same lock as the
//! code that makes files and starts processes, and never gives it back, so nothing new can appear
//! behind it. A plain compile needs no temporary file, and never starts the thread.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use rustix::process::{Pid, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

use crate::{Error, Result};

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
    if let Some(signal @ 1..) = leftovers
        .signal
        .as_ref()
        .map(|signal| signal.load(Ordering::SeqCst))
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
        let Ok(mut signals) = signal_hook::iterator::Signals::new([0; 0]) else {
            return;
        };
        let handle = signals.handle();
        let watcher = move || {
            signals
                .forever()
                .next()
                .inspect(|&signal| leftovers().end_by(signal))
        };
        if std::thread::Builder::new().spawn(watcher).is_err() {
            return;
        }
        let ignored = ignored_signals();
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE] {
            if ignored >> (signal - 1) & 1 == 0 {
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
        if let Some((child, signal)) = self
            .child
            .zip(rustix::process::Signal::from_named_raw(signal))
        {
            _ = rustix::process::kill_process(child, signal);
            _ = rustix::io::retry_on_intr(|| {
                rustix::process::waitpid(Some(child), WaitOptions::empty())
            });
        }
        self.remove_all();
        _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    }

    fn make_folder(&mut self) -> Result<PathBuf> {
        self.watch_signals();
        let parent = Some(std::env::temp_dir())
            .filter(|folder| folder.is_dir())
            .unwrap_or_else(|| "/tmp".into());
        let parent = std::path::absolute(&parent).unwrap_or(parent);
        loop {
            let unique = std::hash::BuildHasher::hash_one(
                &std::hash::RandomState::new(),
                std::process::id(),
            );
            let folder = parent.join(format!("planum-{unique:016x}"));
            match std::fs::DirBuilder::new().mode(0o700).create(&folder) {
                Ok(()) => {
                    self.add(folder.clone());
                    return Ok(self.folder.insert(folder).clone());
                }
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::io("make a temporary folder in", &parent, &error)),
            }
        }
    }
}

/// The signals that a parent such as `nohup` has set aside, as a mask. They must stay so, for
/// children too.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .unwrap_or(0)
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
pub fn temporary(name: &OsStr) -> Result<PathBuf> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let mut leftovers = leftovers();
    let folder = leftovers
        .folder
        .clone()
        .map_or_else(|| leftovers.make_folder(), Ok)?;
    let number = format!("{}-", COUNT.fetch_add(1, Ordering::Relaxed));
    let path = folder.join(OsString::from_iter([number.as_ref(), name]));
    leftovers.add(path.clone());
    Ok(path)
}

/// Runs `work` with signals held back.
pub fn uninterrupted(work: impl FnOnce() -> std::io::Result<()>) -> std::io::Result<()> {
    let _no_cleanup = leftovers();
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let result = work();
    if let Ok(mut before) = before {
        // A write past the limit on a file's size has failed, which is enough; its signal would
        // dump core.
        before.extend(result.is_err().then_some(Signal::SIGXFSZ));
        _ = before.thread_set_mask();
    }
    result
}

/// Runs a program to its end. A signal to planum is passed on to it.
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let child = {
        let mut leftovers = leftovers();
        leftovers.watch_signals();
        command
            .spawn()
            .inspect(|child| leftovers.child = Some(Pid::from_child(child)))
    };
    let status = child.and_then(|mut child| child.wait());
    leftovers().child = None;
    status.map_err(|error| Error::io("run", command.get_program().as_ref(), &error))
}
