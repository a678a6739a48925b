//! The host's files, as a program sees them.

use std::ffi::{CString, OsStr};
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// The C library's values, which are those of Linux on x86.
const ACCESS_MODE: u32 = 3;
const WRITE_ONLY: u32 = 1;
const CREATE: u32 = 0o100;
const EXCLUSIVE: u32 = 0o200;
const TRUNCATE: u32 = 0o1000;
const APPEND: u32 = 0o2000;
const NO_FOLLOW: u32 = 0o400000;
const GET_LOCK: u64 = 5;
const SET_LOCK: u64 = 6;

/// The program's own table, so that it can name no other file of the simulator's.
pub struct Files(Vec<Option<File>>);

impl Files {
    pub fn standard() -> Files {
        let copy = |file: BorrowedFd<'_>| file.try_clone_to_owned().ok().map(File::from);
        Files(vec![
            copy(io::stdin().as_fd()),
            copy(io::stdout().as_fd()),
            copy(io::stderr().as_fd()),
        ])
    }

    pub fn get(&mut self, number: u64) -> io::Result<&mut File> {
        let entry = self.0.get_mut(number as u32 as usize);
        entry
            .and_then(Option::as_mut)
            .ok_or(io::Error::from_raw_os_error(libc::EBADF))
    }

    pub fn close(&mut self, number: u64) -> io::Result<()> {
        self.get(number)?;
        self.0[number as u32 as usize] = None;
        Ok(())
    }

    pub fn open(&mut self, path: &OsStr, flags: u32, mode: u32) -> io::Result<u64> {
        let mut host_flags = 0;
        for (own, hosts) in [
            (CREATE, libc::O_CREAT),
            (EXCLUSIVE, libc::O_EXCL),
            (TRUNCATE, libc::O_TRUNC),
            (APPEND, libc::O_APPEND),
            (NO_FOLLOW, libc::O_NOFOLLOW),
        ] {
            if flags & own != 0 {
                host_flags |= hosts;
            }
        }
        let mut options = OpenOptions::new();
        options
            .read(flags & ACCESS_MODE != WRITE_ONLY)
            .write(flags & ACCESS_MODE != 0);
        let file = options.custom_flags(host_flags).mode(mode).open(path)?;
        let number = self
            .0
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.0.len());
        if number == self.0.len() {
            self.0.push(None);
        }
        self.0[number] = Some(file);
        Ok(number as u64)
    }

    pub fn seek(&mut self, file: u64, offset: i64, whence: u32) -> io::Result<u64> {
        self.get(file)?.seek(match whence {
            0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            _ => SeekFrom::End(offset),
        })
    }

    /// Takes and gives a lock's type, whence, start, length and owner.
    #[allow(unsafe_code, reason = "std has no locks on parts of a file")]
    pub fn lock(&mut self, file: u64, command: u64, fields: [u64; 5]) -> io::Result<[u64; 5]> {
        let mut lock = libc::flock {
            l_type: fields[0] as _,
            l_whence: fields[1] as _,
            l_start: fields[2] as _,
            l_len: fields[3] as _,
            l_pid: 0,
        };
        let command = match command {
            GET_LOCK => libc::F_GETLK,
            SET_LOCK => libc::F_SETLK,
            _ => libc::F_SETLKW,
        };
        let descriptor = self.get(file)?.as_raw_fd();
        // SAFETY: the file is open, and each of these commands takes a pointer to a `flock`.
        checked(unsafe { libc::fcntl(descriptor, command, &raw mut lock) })?;
        let libc::flock {
            l_type,
            l_whence,
            l_start,
            l_len,
            l_pid,
        } = lock;
        Ok([
            l_type as u64,
            l_whence as u64,
            l_start as u64,
            l_len as u64,
            l_pid as u64,
        ])
    }
}

#[allow(
    unsafe_code,
    reason = "std cannot ask what the user may do with a file"
)]
pub fn access(path: &OsStr, rights: i32) -> io::Result<()> {
    let path = CString::new(path.as_bytes())?;
    // SAFETY: the path ends in a null, and outlives the call.
    checked(unsafe { libc::access(path.as_ptr(), rights) })
}

fn checked(status: i32) -> io::Result<()> {
    if status < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// The fields of the C library's `struct stat`.
pub fn facts(metadata: &Metadata) -> [u64; 13] {
    [
        metadata.dev(),
        metadata.ino(),
        metadata.mode().into(),
        metadata.nlink(),
        metadata.uid().into(),
        metadata.gid().into(),
        metadata.rdev(),
        metadata.size(),
        metadata.blksize(),
        metadata.blocks(),
        metadata.atime() as u64,
        metadata.mtime() as u64,
        metadata.ctime() as u64,
    ]
}
