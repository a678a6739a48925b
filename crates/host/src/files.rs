//! Reads files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use planum_cpp::limits::TEXT_BYTES;
use planum_session::flags::is_dash;
use planum_session::{Error, Result};
use rustix::buffer::spare_capacity;

/// Nearly every header is read in one call.
const READ_BYTES: usize = 64 << 10;

/// A buffer with this much room is filled before it grows, since growing copies it.
const LEAST_ROOM: usize = 4 << 10;

/// Untouched capacity costs nothing, so a large text grows by this much, and is seldom copied.
const GROWTH_BYTES: usize = 16 << 20;

/// A smaller file is read. Mapping it would cost a page fault, and a call to unmap it.
const SMALLEST_MAPPED: u64 = 32 << 10;

/// Appends a file, or standard input for `-`.
pub fn read_into(path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
    if is_dash(path) {
        io::stdin().take(TEXT_BYTES as u64 + 1).read_to_end(into)?;
        return Ok(());
    }
    append(&File::open(path)?, into)
}

/// `read_to_end` would spend two more system calls on the size, or else read in small steps.
fn append(file: &File, into: &mut Vec<u8>) -> io::Result<()> {
    while into.len() <= TEXT_BYTES {
        if into.capacity() - into.len() < LEAST_ROOM {
            let is_large = into.len() >= READ_BYTES;
            into.reserve(if is_large { GROWTH_BYTES } else { READ_BYTES });
        }
        let count = rustix::io::retry_on_intr(|| rustix::io::read(file, spare_capacity(into)))?;
        if count == 0 {
            return Ok(());
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

/// A file's bytes, mapped if it is a large plain file, so that only the parts in use are read.
pub enum Contents {
    Mapped(memmap2::Mmap),
    Read(Vec<u8>),
}

impl Contents {
    pub fn of(path: &Path) -> Result<Contents> {
        Contents::open(path).map_err(|error| Error::io("read", path, &error))
    }

    pub fn open(path: &Path) -> io::Result<Contents> {
        let mut bytes = Vec::new();
        if is_dash(path) {
            read_into(path, &mut bytes)?;
            return Ok(Contents::Read(bytes));
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        let size = metadata.len();
        // Files under `/proc` claim to be empty.
        if !metadata.is_file() || size == 0 {
            append(&file, &mut bytes)?;
            return Ok(Contents::Read(bytes));
        }
        if size >= SMALLEST_MAPPED {
            // SAFETY: the mapping is only read, and as with every compiler and linker, an input
            // must not be changed while that goes on. Taking one function from a module of 13 MB
            // costs 0.6 ms so, and 1.7 ms by reading.
            #[allow(unsafe_code)]
            let mapped = unsafe { memmap2::MmapOptions::new().len(size as usize).map(&file) };
            if let Ok(mapped) = mapped {
                return Ok(Contents::Mapped(mapped));
            }
        }
        bytes.resize(size as usize, 0);
        file.read_exact(&mut bytes)?;
        Ok(Contents::Read(bytes))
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
