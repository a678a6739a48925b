//! Stands in for a link to `planum`, for installers that cannot make links.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes the `planum` beside this program, under this program's name.
pub fn launch() -> ExitCode {
    let own_name = env!("CARGO_BIN_NAME");
    let mut words = std::env::args_os();
    let name = words.next().unwrap_or_else(|| own_name.into());
    let error = match std::env::current_exe() {
        Ok(path) => Command::new(path.with_file_name("planum"))
            .arg0(name)
            .args(words)
            .exec(),
        Err(error) => error,
    };
    eprintln!("{own_name}: error: cannot start the planum beside it: {error}");
    ExitCode::FAILURE
}
