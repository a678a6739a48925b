//! Has `objcopy` split off or compress the debug sections of a finished object.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use planum_host::Contents;
use planum_session::Result;
use planum_session::flags::Flags;

use crate::system::{self, cleanup};
use crate::tools;

/// Gives what is left of `object`, which was made from `source`.
pub fn rework(flags: &Flags, source: &Path, object: Vec<u8>) -> Result<Vec<u8>> {
    let debug = &flags.debug;
    if !debug.is_split && debug.compression.is_none() || !object.starts_with(b"\x7fELF") {
        return Ok(object);
    }
    let whole = cleanup::temporary("whole.o")?;
    system::write(&whole, &object)?;
    let copy = |option: Option<&str>| {
        let part = cleanup::temporary("part.o")?;
        let compression = debug
            .compression
            .map(|kind| format!("--compress-debug-sections={kind}"));
        let mut arguments: Vec<OsString> = option
            .into_iter()
            .chain(compression.as_deref())
            .map(Into::into)
            .collect();
        arguments.extend([whole.clone().into(), part.clone().into()]);
        tools::run(flags, "objcopy", &arguments, Stdio::null())?;
        Result::Ok(Contents::of(&part)?.to_vec())
    };
    if debug.is_split {
        system::write(
            &flags.companion_path(source, "dwo"),
            &copy(Some("--extract-dwo"))?,
        )?;
    }
    copy(debug.is_split.then_some("--strip-dwo"))
}
