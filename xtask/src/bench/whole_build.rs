//! Times what a user waits for: `configure` and `make` in a package such as CPython or PostgreSQL.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::compilers::{self, Compiler};
use super::table::Table;
use super::timing::measure;
use crate::{Result, target_folder};

pub fn main(source: &Path, flags: &[&str]) -> Result<()> {
    let script = fs::canonicalize(source.join("configure"))
        .map_err(|error| format!("cannot find {}/configure: {error}", source.display()))?;
    let compilers = [compilers::planum()?, compilers::gcc()];
    let own = build(&compilers[0], &script, flags)?;
    let peer = build(&compilers[1], &script, flags)?;
    let mut table = Table::start("Milliseconds of wall time", &compilers);
    table.row_of_times("`configure`", &[own.configure, peer.configure]);
    table.row_of_times("`make`", &[own.make, peer.make]);
    Ok(())
}

struct Times {
    configure: Duration,
    make: Duration,
}

/// Builds outside the source tree, on all cores. Without flags the package picks its own.
fn build(compiler: &Compiler, script: &Path, flags: &[&str]) -> Result<Times> {
    let folder = target_folder().join("build-by").join(compiler.name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let time = |command: &mut Command| {
        let cost = measure(command.current_dir(&folder));
        let failure = || format!("{command:?} failed");
        cost.map(|cost| cost.wall).ok_or_else(failure)
    };
    let mut configure = Command::new(script);
    configure.env("CC", compiler.command_line());
    if !flags.is_empty() {
        configure.env("CFLAGS", flags.join(" "));
    }
    let jobs = format!("-j{}", std::thread::available_parallelism()?);
    Ok(Times {
        configure: time(&mut configure)?,
        make: time(Command::new("make").arg(jobs))?,
    })
}
