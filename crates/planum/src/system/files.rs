//! Writes files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use planum_session::flags::is_dash;
use planum_session::{Error, Result};

use super::cleanup;

/// Writes a whole output, or leaves none. `-` is standard output; devices, pipes and links are
/// written in place.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_dash(path) {
        return print(bytes);
    }
    let result = match fs::symlink_metadata(path) {
        Ok(existing) if !existing.is_file() => write_in_place(path, bytes),
        existing => cleanup::uninterrupted(|| {
            // Renaming over a file, or truncating it, would make ext4 flush the data at once.
            if existing.is_ok() {
                _ = fs::remove_file(path);
            }
            let written = File::create(path)?.write_all(bytes);
            if written.is_err() {
                _ = fs::remove_file(path);
            }
            written
        }),
    };
    result.map_err(|error| Error::io("write", path, &error))
}

/// Writes a file that can be run. The old one stays whole until the new one is, and a process that
/// is running the old one keeps it.
pub fn write_program(path: &Path, bytes: &[u8]) -> Result<()> {
    let create = |path: &Path| {
        let mut options = File::options();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(0o777)
            .open(path)?;
        file.write_all(bytes)
            .inspect_err(|_| _ = fs::remove_file(path))
    };
    let replace = || {
        let draft = path.with_file_name(cleanup::unique_name(".planum-"));
        match create(&draft) {
            // The file may be writable though its folder is not.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return write_in_place(path, bytes);
            }
            outcome => outcome?,
        }
        // Renaming over a file would make ext4 flush the data at once.
        _ = fs::remove_file(path);
        fs::rename(&draft, path).inspect_err(|_| _ = fs::remove_file(&draft))
    };
    // As GNU ld does, this replaces a link, unless it leads to a device or to an empty file, as
    // `/dev/stdout` may.
    let is_special = |target: fs::Metadata| !target.is_file() || target.len() == 0;
    let result = match fs::symlink_metadata(path) {
        _ if is_dash(path) => return print(bytes),
        Err(_) => cleanup::uninterrupted(|| create(path)),
        Ok(old) if !old.is_file() && path.metadata().is_ok_and(is_special) => {
            write_in_place(path, bytes)
        }
        Ok(_) => cleanup::uninterrupted(replace),
    };
    result.map_err(|error| Error::io("write", path, &error))
}

fn write_in_place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    let written = file.write_all(bytes);
    if written.is_err() {
        _ = file.set_len(0);
    }
    written
}

/// Adds to the end of a file, in one write, since other compiles may be adding to it too.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_dash(path) {
        return print(bytes);
    }
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(bytes))
        .map_err(|error| Error::io("write", path, &error))
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut output = io::stdout();
    let written = output.write_all(text.as_ref());
    written
        .and_then(|()| output.flush())
        .map_err(|error| Error::io("write", Path::new("standard output"), &error))
}

/// Refuses an output that would replace an input.
pub fn check_distinct(input: &Path, output: &Path) -> Result<()> {
    let identity = |path: &Path| {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some((file.dev(), file.ino()))
    };
    if !is_dash(output) && identity(output).is_some_and(|output| Some(output) == identity(input)) {
        let input = input.display();
        return Err(format!("input file '{input}' is the same as the output file").into());
    }
    Ok(())
}
