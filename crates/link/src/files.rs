//! How the linker reaches its inputs.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

/// The linker's only way to the world.
pub trait Files {
    /// The bytes of a file. Only the parts that the linker needs are touched.
    fn open(&self, path: &Path) -> io::Result<&[u8]>;

    /// The folders that an environment variable lists.
    fn paths_in(&self, variable: &str) -> Vec<PathBuf>;
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Tries each path once. So a file has one address in memory, by which it can be known.
pub struct OpenFiles<'a> {
    pub files: &'a dyn Files,
    tried: RefCell<FxHashMap<PathBuf, Result<&'a [u8], io::ErrorKind>>>,
}

impl<'a> OpenFiles<'a> {
    pub fn new(files: &'a dyn Files) -> OpenFiles<'a> {
        OpenFiles {
            files,
            tried: RefCell::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Result<&'a [u8], io::ErrorKind> {
        if let Some(&outcome) = self.tried.borrow().get(path) {
            return outcome;
        }
        let outcome = self.files.open(path).map_err(|error| error.kind());
        self.tried.borrow_mut().insert(path.into(), outcome);
        outcome
    }

    /// The first of `paths` that can be read.
    pub fn first_of(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> Option<(PathBuf, &'a [u8])> {
        paths.into_iter().find_map(|path| {
            let bytes = self.open(&path).ok()?;
            Some((path, bytes))
        })
    }

    /// The files that have been read, sorted.
    pub fn paths(&self) -> Vec<PathBuf> {
        let tried = self.tried.borrow();
        let read = tried.iter().filter(|(_, outcome)| outcome.is_ok());
        let mut paths: Vec<PathBuf> = read.map(|(path, _)| path.clone()).collect();
        paths.sort();
        paths
    }
}
