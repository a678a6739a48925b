//! `planum-cc` for installers that cannot make links: it becomes the `planum` beside it, under its
//! own name.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut args = std::env::args_os();
    let name = args.next().unwrap_or_else(|| "planum-cc".into());
    let error = match std::env::current_exe() {
        Ok(path) => Command::new(path.with_file_name("planum"))
            .arg0(name)
            .args(args)
            .exec(),
        Err(error) => error,
    };
    eprintln!("planum-cc: error: cannot start the planum beside it: {error}");
    ExitCode::FAILURE
}
