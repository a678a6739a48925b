//! The driver: the only part of planum that touches files, processes and the environment.

mod arguments;
mod assemble;
mod cc;
mod compile;
mod depfile;
mod flags;
mod generate;
mod link;
mod lto;
mod modules;
mod optimize;
mod probes;
mod stored;
mod subcommands;
mod system;
mod threads;
mod timing;
mod toolchain;
mod trips;

use std::ffi::OsString;
use std::path::Path;

use planum_target::Target;
pub use system::allocator::Allocator;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The status of a fault in planum itself, as in gcc.
const INTERNAL_ERROR: i32 = 4;

/// Why a command failed.
#[derive(Debug)]
enum Error {
    Message(String),
    /// The user has been told.
    Reported,
}

type Result<T> = std::result::Result<T, Error>;

impl<T: Into<String>> From<T> for Error {
    fn from(message: T) -> Error {
        Error::Message(message.into())
    }
}

impl Error {
    fn io(action: &str, path: &Path, error: &std::io::Error) -> Error {
        let reason = error.to_string();
        format!(
            "cannot {action} {}: {}",
            path.display(),
            reason.split(" (os error").next().unwrap_or_default()
        )
        .into()
    }

    fn report(self) {
        if let Error::Message(message) = self {
            system::say(&format!("planum: error: {message}\n"));
        }
    }
}

/// Runs a command line, which starts with the program's name, and returns the exit status.
pub fn main(words: Vec<OsString>) -> i32 {
    std::panic::set_hook(Box::new(internal_error));
    let result = dispatch(words);
    system::cleanup::remove_all();
    result.unwrap_or_else(|error| {
        error.report();
        1
    })
}

/// Picks the command by the name that planum was called by.
fn dispatch(mut words: Vec<OsString>) -> Result<i32> {
    threads::jobs_asked_for()?;
    let program = if words.is_empty() {
        OsString::new()
    } else {
        words.remove(0)
    };
    let name = Path::new(&program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    match name.strip_suffix("planum-cc") {
        Some("") => cc::main(words, Target::default()),
        Some(prefix) => match Target::from_triple(prefix.trim_end_matches('-')) {
            Some(target) => cc::main(words, target),
            None => {
                Err(format!("the name '{name}' asks for a target that planum does not have").into())
            }
        },
        None if name == "cc" || name == "gcc" => cc::main(words, Target::default()),
        None => subcommands::main(words),
    }
}

fn internal_error(panic: &std::panic::PanicHookInfo<'_>) {
    let (activity, what) = (
        planum_base::activity::describe(),
        panic.payload_as_str().unwrap_or_default(),
    );
    let place = panic.location().map_or(String::new(), |place| {
        format!(" ({}:{})", place.file(), place.line())
    });
    system::say_now(&format!(
        "planum: internal error{activity}: {what}{place}\nThis is a fault in planum {VERSION}.\n"
    ));
    let backtrace = std::backtrace::Backtrace::capture();
    if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
        system::say_now(&backtrace.to_string());
    }
    system::cleanup::remove_all();
    std::process::exit(INTERNAL_ERROR);
}
