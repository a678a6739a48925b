//! The real file system, clock and environment, as a session asks for them.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use planum_cpp::FileStamp;
use planum_session::FolderId;

use crate::files;

pub struct RealHost;

impl planum_session::Host for RealHost {
    fn files(&self) -> Box<dyn planum_cpp::Host> {
        Box::new(RealHost)
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn folder_id(&self, path: &Path) -> Option<FolderId> {
        let folder = path.metadata().ok().filter(|file| file.is_dir())?;
        Some(FolderId {
            device: folder.dev(),
            inode: folder.ino(),
        })
    }

    fn current_directory(&self) -> PathBuf {
        std::env::current_dir().unwrap_or_default()
    }

    fn has_terminal(&self) -> bool {
        io::stderr().is_terminal()
    }
}

impl planum_cpp::Host for RealHost {
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
        files::read_into(path, into)
    }

    fn stamp(&mut self, path: &Path) -> Option<FileStamp> {
        let file = path.metadata().ok().filter(|file| !file.is_dir())?;
        Some(FileStamp {
            identity: (file.dev(), file.ino()),
            modified: file.mtime(),
        })
    }

    fn lacks_folder(&mut self, path: &Path) -> bool {
        matches!(path.try_exists(), Ok(false))
    }

    fn now(&mut self) -> i64 {
        let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        elapsed.as_secs() as i64
    }

    fn utc_offset(&mut self, time: i64) -> i64 {
        let zone = match std::env::var("TZ") {
            Ok(name) => tz::TimeZone::from_posix_tz(&name),
            Err(_) => tz::TimeZone::local(),
        };
        let Ok(zone) = zone else { return 0 };
        let local = zone.find_local_time_type(time);
        local.map_or(0, |local| local.ut_offset().into())
    }
}
