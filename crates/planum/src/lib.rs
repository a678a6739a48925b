//! The command line: the only part of planum that writes files, starts processes and takes
//! signals.

mod assemble;
mod cc;
mod link;
mod subcommands;
mod system;
mod tools;

use std::ffi::OsString;
use std::path::Path;

use planum_session::{Result, VERSION};
use planum_target::{Environment, Target};
pub use system::allocator::Allocator;

/// The status of a fault in planum itself, as in gcc.
const INTERNAL_ERROR: i32 = 4;

/// Runs a command line, which starts with the program's name, and returns the exit status.
pub fn main(words: Vec<OsString>) -> i32 {
    std::panic::set_hook(Box::new(internal_error));
    let result = dispatch(words);
    system::cleanup::remove_all();
    result.unwrap_or_else(|error| {
        system::say(&error.into_text());
        1
    })
}

/// Picks the command by the name that planum was called by, which is `[TRIPLE-]planum-COMMAND`.
fn dispatch(words: Vec<OsString>) -> Result<i32> {
    system::threads::jobs_asked_for()?;
    let mut words = words.into_iter();
    let program = words.next().unwrap_or_default();
    let words = words.collect();
    let name = Path::new(&program).file_name().unwrap_or_default();
    let name = name.to_string_lossy();
    let (prefix, command) = match name.rsplit_once("planum-") {
        Some((prefix, command @ ("cc" | "gcc-ar" | "gcc-ranlib" | "gcc-nm"))) => (prefix, command),
        _ if name == "cc" || name == "gcc" => ("", "cc"),
        _ => return subcommands::main(words),
    };
    let triple = prefix.trim_end_matches('-');
    let target = match Environment::with_target(triple) {
        Some((_, target)) => target,
        None if triple.is_empty() => Target::default(),
        None => {
            return Err(
                format!("the name '{name}' asks for a target that planum does not have").into(),
            );
        }
    };
    match command.strip_prefix("gcc-") {
        // gcc's wrappers add its plugin. planum's `-flto` objects are ordinary ones, and need none.
        Some(tool) => Err(tools::become_tool(target, tool, words)),
        None if triple.is_empty() => cc::main(words, target),
        None => cc::main(
            [vec![format!("--target={triple}").into()], words].concat(),
            target,
        ),
    }
}

fn internal_error(panic: &std::panic::PanicHookInfo<'_>) {
    system::say(&planum_base::activity::describe_fault(panic));
    system::say(&format!("This is a fault in planum {VERSION}.\n"));
    let backtrace = std::backtrace::Backtrace::capture();
    if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
        system::say(&backtrace.to_string());
    }
    system::cleanup::remove_all();
    std::process::exit(INTERNAL_ERROR);
}
