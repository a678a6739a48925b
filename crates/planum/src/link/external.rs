//! Has the system's linker do a link.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use planum_session::Result;
use planum_session::flags::Flags;

use super::command::Frame;
use crate::system::cleanup;
use crate::tools;

pub fn linker_name(flags: &Flags) -> String {
    match &flags.link.flavor {
        Some(flavor) => format!("ld.{flavor}"),
        None => "ld".into(),
    }
}

pub fn link(flags: &Flags, operands: &[OsString], output: &Path) -> Result<()> {
    let arguments = Frame::new(flags, output)?.around(operands);
    let existing = output.symlink_metadata();
    let is_special = existing.is_ok_and(|existing| !existing.is_file());
    if !flags.dry_run && !is_special {
        cleanup::doom(output);
    }
    tools::run(flags, &linker_name(flags), &arguments, Stdio::inherit())?;
    cleanup::reprieve(output);
    Ok(())
}
