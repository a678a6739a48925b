//! Has the system's linker do a link.

use std::ffi::OsString;
use std::fs;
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
    let existing = output.symlink_metadata().ok();
    let is_special = existing
        .as_ref()
        .is_some_and(|existing| !existing.is_file());
    if flags.dry_run || is_special {
        return tools::run(flags, &linker_name(flags), &arguments, Stdio::inherit());
    }
    // GNU ld removes the old file and makes another, so a second name keeps the old one whole.
    let backup = output.with_file_name(cleanup::unique_name(".planum-"));
    let mut has_backup = false;
    if existing.is_some_and(|old| old.len() > 0) && flags.link.flavor.is_none() {
        cleanup::doom(&backup);
        has_backup = fs::hard_link(output, &backup).is_ok();
    }
    cleanup::doom(output);
    let outcome = tools::run(flags, &linker_name(flags), &arguments, Stdio::inherit());
    if outcome.is_ok() || has_backup && fs::rename(&backup, output).is_ok() {
        cleanup::reprieve(output);
    }
    outcome
}
