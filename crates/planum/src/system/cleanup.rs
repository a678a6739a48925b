//! Temporary files and unfinished outputs, which go away however the process ends.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, Once};

use crate::{Error, Result};

/// A list that a signal handler can walk: entries are added at the front, and never freed.
pub struct Doomed {
    path: CString,
    is_reprieved: AtomicBool,
    next: Option<&'static Doomed>,
}

static NEWEST: AtomicPtr<Doomed> = AtomicPtr::new(std::ptr::null_mut());

/// The process that is being waited for, or 0, or [`STARTING`].
static CHILD: AtomicI32 = AtomicI32::new(0);
const STARTING: i32 = -1;
/// A signal that came while the child had no known number.
static DEFERRED: AtomicI32 = AtomicI32::new(0);

/// Starts a process, to which signals are passed on until [`forget_child`].
pub fn spawn(command: &mut std::process::Command) -> std::io::Result<std::process::Child> {
    CHILD.store(STARTING, SeqCst);
    let child = command.spawn();
    CHILD.store(child.as_ref().map_or(0, |child| child.id() as i32), SeqCst);
    match DEFERRED.load(SeqCst) {
        0 => {}
        signal => on_signal(signal),
    }
    child
}

pub fn forget_child() {
    CHILD.store(0, SeqCst);
}

fn newest() -> Option<&'static Doomed> {
    // SAFETY: the pointer is null or comes from a leaked box.
    unsafe { NEWEST.load(SeqCst).as_ref() }
}

impl Doomed {
    pub fn reprieve(&self) {
        self.is_reprieved.store(true, SeqCst);
    }
}

/// Has the file or empty folder at `path` removed at the end, unless it is reprieved.
pub fn doom(path: &Path) -> &'static Doomed {
    static HANDLERS: Once = Once::new();
    static WRITER: Mutex<()> = Mutex::new(());
    HANDLERS.call_once(install_handlers);
    let _writing = WRITER.lock();
    let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    let entry = Box::leak(Box::new(Doomed { path, is_reprieved: AtomicBool::new(false), next: newest() }));
    NEWEST.store(entry, SeqCst);
    entry
}

/// Safe to call in a signal handler.
pub fn remove_all() {
    for entry in std::iter::successors(newest(), |entry| entry.next) {
        if !entry.is_reprieved.swap(true, SeqCst) {
            // SAFETY: the path is a terminated string.
            unsafe {
                if libc::unlink(entry.path.as_ptr()) != 0 {
                    libc::rmdir(entry.path.as_ptr());
                }
            }
        }
    }
}

fn install_handlers() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE] {
        // SAFETY: the handler calls only functions that are safe in one.
        unsafe {
            if libc::signal(signal, on_signal as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

extern "C" fn on_signal(signal: libc::c_int) {
    // SAFETY: all of these are safe in a signal handler, and the child is our own.
    unsafe {
        let child = CHILD.load(SeqCst);
        if child == STARTING {
            return DEFERRED.store(signal, SeqCst);
        }
        if child != 0 {
            libc::kill(child, signal);
            libc::waitpid(child, std::ptr::null_mut(), 0);
        }
        remove_all();
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// A path that ends in `name`, in a private folder. The caller makes the file.
pub fn temporary(name: &std::ffi::OsStr) -> Result<PathBuf> {
    static FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let mut folder = FOLDER.lock().expect("a panic ends the process");
    let folder = match &*folder {
        Some(folder) => folder,
        None => folder.insert(make_folder()?),
    };
    let mut numbered = std::ffi::OsString::from(format!("{}-", COUNT.fetch_add(1, SeqCst)));
    numbered.push(name);
    let path = folder.join(numbered);
    doom(&path);
    Ok(path)
}

fn make_folder() -> Result<PathBuf> {
    let parent = Some(std::env::temp_dir()).filter(|folder| folder.is_dir()).unwrap_or_else(|| "/tmp".into());
    let parent = std::path::absolute(&parent).unwrap_or(parent);
    loop {
        let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        let folder = parent.join(format!("planum-{unique:016x}"));
        let made = super::uninterrupted(|| {
            std::fs::DirBuilder::new().mode(0o700).create(&folder).map(|()| {
                doom(&folder);
            })
        });
        match made {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(Error::io("make a temporary folder in", &parent, &error)),
        }
    }
}
