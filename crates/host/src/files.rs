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

const SECTOR_BYTES: usize = 512;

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

/// Appends an included file, and spares it the call that would only find its end.
///
/// Only a pipe, a device, a file under `/proc` or a failure gives less than was asked for before
/// the end. The first two refuse a read at an offset, the third is no header, and a failure comes
/// after whole sectors.
pub fn read_header_into(path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
    if is_dash(path) {
        return read_into(path, into);
    }
    let file = File::open(path)?;
    let start = into.len();
    if start < into.capacity()
        && let Ok(count) = rustix::io::pread(&file, spare_capacity(into), 0)
        && into.len() < into.capacity().min(TEXT_BYTES)
        && !count.is_multiple_of(SECTOR_BYTES)
    {
        return Ok(());
    }
    into.truncate(start);
    append(&file, into)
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

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn a_header_is_read_whole_whatever_the_room() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/files.rs");
        let contents = std::fs::read(&path).unwrap();
        for room in [0, 100, contents.len(), contents.len() + 1, READ_BYTES] {
            let mut text = Vec::with_capacity(1 + room);
            text.push(b'\n');
            read_header_into(&path, &mut text).unwrap();
            assert_eq!(text[1..], contents);
        }
    }

    #[test]
    fn a_header_may_be_a_pipe() {
        let (reader, mut writer) = io::pipe().unwrap();
        let contents = [b' '; 3 * READ_BYTES + 1];
        let feeder = std::thread::spawn(move || writer.write_all(&contents));
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        let mut text = Vec::with_capacity(4 * READ_BYTES);
        read_header_into(Path::new(&path), &mut text).unwrap();
        feeder.join().unwrap().unwrap();
        assert_eq!(text, contents);
    }
}
