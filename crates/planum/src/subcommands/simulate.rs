//! `planum sim [OPTIONS] PROGRAM [ARGUMENTS]`

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_host::Contents;
use planum_session::Result;
use planum_trips_isa::Executable;

use super::arguments::Syntax;
use crate::system;

/// The status of a program that the simulator stopped, as of one that aborts.
const FAULT_STATUS: i32 = 134;

pub fn simulate(words: Vec<OsString>) -> Result<i32> {
    let syntax = Syntax {
        ends_at_file: true,
        ..Syntax::with_values(&["--stats", "--picture", "--max-blocks"])
    };
    let arguments = syntax.parse(words)?;
    let path = arguments.files.first().ok_or("name the program to run")?;
    let program = Executable::from_bytes(&Contents::of(path)?)
        .map_err(|why| format!("cannot run {}: {why}", path.display()))?;
    if let Some(block) = arguments.value("--picture") {
        let picture = planum_trips_sim::picture(&program, &block.to_string_lossy())?;
        system::print(picture)?;
        return Ok(0);
    }
    let stats_path = arguments.value("--stats").map(Path::new);
    if let Some(stats_path) = stats_path {
        system::check_distinct(path, stats_path)?;
    }
    let max_blocks = arguments.value("--max-blocks");
    let max_blocks = max_blocks.map(|count| count.to_string_lossy().parse());
    let as_bytes = |word: &PathBuf| word.as_os_str().as_bytes().into();
    let options = planum_trips_sim::Options {
        arguments: arguments.files.iter().map(as_bytes).collect(),
        max_blocks: max_blocks
            .transpose()
            .map_err(|_| "'--max-blocks' needs a number")?,
        stats: stats_path.is_some(),
    };
    let run = planum_trips_sim::run(&program, &options);
    if let Some((stats_path, stats)) = stats_path.zip(run.stats) {
        system::write(stats_path, stats.to_json().as_bytes())?;
    }
    match run.result {
        Ok(status) => Ok(status.into()),
        Err(why) => {
            system::say(&format!("planum sim: error: {why}\n"));
            Ok(FAULT_STATUS)
        }
    }
}
