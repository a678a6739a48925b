//! `cargo xtask test`, `bench`, `profile`, `hot-functions` and `dist`.

mod bench;
mod corpus;
mod dist;
mod hot_functions;
mod packages;
mod profile;
mod real_programs;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo xtask COMMAND
  test [ARGUMENTS]               Install the Debian packages that the tests lack, and run 'cargo test';
                                 without arguments, also build and run two real programs
  bench [FLAGS] [PROGRAMS]       Time how real programs compile, beside tcc, clang and gcc
  bench run [FLAGS] [PROGRAMS]   Time how they run
  bench kernels [FLAGS]          Time loop nests
  bench vectors [FLAGS]          Time loops that can be vectorized
  bench build [FLAGS] FOLDER     Time configure and make of the package in that folder, beside gcc
  bench chart                    Draw compile time against run time in docs/chart.svg
  profile                        Record the profile that guides a release build
  hot-functions                  List the functions that the linker is to put side by side
  dist                           Build a Debian package in target/dist";

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let result = match words
        .split_first()
        .map(|(command, rest)| (command.as_str(), rest))
    {
        Some(("test", rest)) => test(rest),
        Some(("bench", rest)) => bench::main(rest),
        Some(("profile", [])) => profile::main(),
        Some(("hot-functions", [])) => hot_functions::main(),
        Some(("dist", [])) => dist::main(),
        _ => Err(USAGE.into()),
    };
    result.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn test(arguments: &[String]) -> Result<()> {
    packages::install(packages::FOR_TESTS)?;
    run(cargo().args(["test", "--workspace"]).args(arguments))?;
    if arguments.is_empty() {
        real_programs::test()?;
    }
    Ok(())
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies in the workspace")
}

fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

fn release_binary() -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "--bin", "planum"]))?;
    Ok(target_folder().join("release/planum"))
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("{command:?} failed with {status}").into())
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if !output.status.success() {
        return Err(format!(
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
