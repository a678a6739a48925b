//! What a session needs from the program that runs it.

use std::any::Any;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use planum_cpp::FileStamp;

/// The same for every path that leads to one folder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FolderId {
    pub device: u64,
    pub inode: u64,
}

/// A session's only way to the world, and it is only for reading.
pub trait Host: Sync {
    /// The files and the clock, for one run of the preprocessor.
    fn files(&self) -> Box<dyn planum_cpp::Host>;

    /// The value of an environment variable.
    fn variable(&self, name: &str) -> Option<OsString>;

    /// `None` unless `path` is a folder.
    fn folder_id(&self, path: &Path) -> Option<FolderId>;

    fn current_directory(&self) -> PathBuf;

    /// Whether messages go to a terminal.
    fn has_terminal(&self) -> bool;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.files().read(path, &mut bytes)?;
        Ok(bytes)
    }

    /// The folders that an environment variable lists. An empty entry is the current folder.
    fn paths_in(&self, variable: &str) -> Vec<PathBuf> {
        let list = self.variable(variable).unwrap_or_default();
        if list.is_empty() {
            return Vec::new();
        }
        let or_current = |path: PathBuf| {
            if path.as_os_str().is_empty() {
                ".".into()
            } else {
                path
            }
        };
        std::env::split_paths(&list).map(or_current).collect()
    }
}

/// What a session may use of its process.
#[derive(Clone, Copy)]
pub struct Resources {
    /// How much of the calling thread's stack is free. Input that is nested too deeply for it is
    /// refused.
    pub stack_bytes: usize,
    pub hire: Hire,
    /// Whether the process ends soon after, so that freeing memory would be a waste of time.
    pub may_leak: bool,
}

/// Asks for threads, given how many would be of use in all.
pub type Hire = fn(usize) -> Permit;

/// Leave to run threads, which ends when this is dropped.
pub struct Permit {
    /// How many may run, counting the one that asked.
    pub threads: usize,
    /// Whatever the host must give back afterwards.
    pub lease: Option<Box<dyn Any>>,
}

impl Permit {
    pub const ONE_THREAD: Permit = Permit {
        threads: 1,
        lease: None,
    };
}

/// A host's files, and one more that is held in memory.
pub(crate) struct WithText {
    pub files: Box<dyn planum_cpp::Host>,
    pub path: PathBuf,
    pub text: Vec<u8>,
}

impl planum_cpp::Host for WithText {
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
        if path != self.path {
            return self.files.read(path, into);
        }
        into.extend_from_slice(&self.text);
        Ok(())
    }

    fn stamp(&mut self, path: &Path) -> Option<FileStamp> {
        if path != self.path {
            return self.files.stamp(path);
        }
        // No file has the inode 0.
        Some(FileStamp {
            identity: (0, 0),
            modified: self.files.now(),
        })
    }

    fn lacks_folder(&mut self, path: &Path) -> bool {
        !self.path.starts_with(path) && self.files.lacks_folder(path)
    }

    fn now(&mut self) -> i64 {
        self.files.now()
    }

    fn utc_offset(&mut self, time: i64) -> i64 {
        self.files.utc_offset(time)
    }
}
