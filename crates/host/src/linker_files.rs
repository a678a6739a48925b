//! The files of a link.

use std::io;
use std::path::{Path, PathBuf};

use planum_session::Host;
use typed_arena::Arena;

use crate::files::Contents;
use crate::real::RealHost;

/// About as many files as a small link opens.
const USUAL_COUNT: usize = 32;

/// Keeps each file that the linker opens until it is dropped.
pub struct LinkerFiles(Arena<Contents>);

impl Default for LinkerFiles {
    fn default() -> LinkerFiles {
        LinkerFiles(Arena::with_capacity(USUAL_COUNT))
    }
}

impl planum_link::Files for LinkerFiles {
    fn open(&self, path: &Path) -> io::Result<&[u8]> {
        Ok(self.0.alloc(Contents::open(path)?))
    }

    fn paths_in(&self, variable: &str) -> Vec<PathBuf> {
        RealHost.paths_in(variable)
    }
}
