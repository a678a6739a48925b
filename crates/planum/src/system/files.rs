//! Reads and writes files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::cleanup;
use crate::{Error, Result};

/// Nearly every header is read in one call.
const READ_BYTES: usize = 64 << 10;

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Appends a file, or standard input for `-`.
pub(super) fn read_into(path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
    const MOST: usize = planum_cpp::limits::TEXT_BYTES;
    if is_dash(path) {
        return io::stdin()
            .take(MOST as u64 + 1)
            .read_to_end(into)
            .map(drop);
    }
    // `read_to_end` would spend two more system calls on the size, or else read in small steps at
    // first.
    let file = File::open(path)?;
    while into.len() <= MOST {
        into.reserve(READ_BYTES);
        if rustix::io::retry_on_intr(|| {
            rustix::io::read(&file, rustix::buffer::spare_capacity(into))
        })? == 0
        {
            return Ok(());
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len().min(1 << 30) as usize);
    let mut bytes = Vec::with_capacity(size + READ_BYTES);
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
        let file = Some(path)
            .filter(|path| !is_dash(path) && path.is_file())
            .and_then(|path| File::open(path).ok());
        // SAFETY: the mapping is only read, and as with every compiler and linker, an input must
        // not be changed while that goes on. Taking one function from a module of 13 MB costs 0.6
        // ms so, and 1.7 ms by reading.
        #[allow(unsafe_code)]
        let mapped = file.and_then(|file| unsafe { memmap2::Mmap::map(&file) }.ok());
        mapped.map_or_else(
            || read(path).map(Contents::Read),
            |mapped| Ok(Contents::Mapped(mapped)),
        )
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

/// Writes a whole output, or leaves none. `-` is standard output; devices, pipes and links are
/// written in place.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_dash(path) {
        let result = io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush());
        return result.map_err(|error| Error::io("write", Path::new("standard output"), &error));
    }
    let result = match fs::symlink_metadata(path) {
        Ok(existing) if !existing.is_file() => File::create(path)
            .and_then(|mut file| file.write_all(bytes).inspect_err(|_| _ = file.set_len(0))),
        existing => cleanup::uninterrupted(|| {
            // Renaming over a file, or truncating it, would make ext4 flush the data at once.
            if existing.is_ok() {
                _ = fs::remove_file(path);
            }
            File::create(path)?
                .write_all(bytes)
                .inspect_err(|_| _ = fs::remove_file(path))
        }),
    };
    result.map_err(|error| Error::io("write", path, &error))
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    write(Path::new("-"), text.as_ref())
}

/// Refuses an output that would replace an input.
pub fn check_distinct(input: &Path, output: &Path) -> Result<()> {
    let identity = |path: &Path| {
        fs::metadata(path)
            .ok()
            .filter(|file| file.is_file())
            .map(|file| (file.dev(), file.ino()))
    };
    if !is_dash(output) && identity(output).is_some_and(|output| Some(output) == identity(input)) {
        return Err(format!(
            "input file '{}' is the same as the output file",
            input.display()
        )
        .into());
    }
    Ok(())
}
