//! Finds and runs the system's assembler, linker and other binary utilities.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use planum_host::RealHost;
use planum_session::flags::{Flags, response};
use planum_session::{Error, Host, Result};
use planum_target::{System, Target};

use crate::system::{self, cleanup};

/// Longer command lines go in a response file. Linux always takes 128 KiB, with the environment.
const LONGEST_COMMAND: usize = 64 << 10;

/// An error for a target that the system's tools do not know.
pub fn system_of(target: Target) -> Result<&'static System> {
    let system = target.record().system.as_ref();
    system.ok_or_else(|| format!("there is no assembler for the {target} target").into())
}

/// Says that `what` is missing, and which Debian package holds it.
pub fn missing(target: Target, what: &str, package: &str) -> Error {
    format!("cannot find {what} for {target}; install the package {package}").into()
}

/// The linkers that serve every target under one name, and their packages.
fn universal_package(tool: &str) -> Option<&'static str> {
    match tool {
        "ld.lld" => Some("lld"),
        "ld.mold" => Some("mold"),
        _ => None,
    }
}

fn missing_tool(target: Target, name: &str) -> Error {
    let package = match universal_package(name) {
        Some(package) => package.into(),
        None if target.is_host() => "binutils".into(),
        None => format!("binutils-{}", target.triple().replace('_', "-")),
    };
    missing(target, &format!("'{name}'"), &package)
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let mut folders = RealHost.paths_in("PATH");
    folders.push("/usr/bin".into());
    let mut paths = folders.into_iter().map(|folder| folder.join(name));
    paths.find(|path| is_executable(path))
}

/// A tool that the user has put forward with `-B` or `COMPILER_PATH`. A prefix is a folder, or the
/// start of a name.
pub fn find_chosen(flags: &Flags, name: &str) -> Option<PathBuf> {
    let places = |prefix: &PathBuf| {
        let joined = OsString::from_iter([prefix.as_os_str(), name.as_ref()]);
        [prefix.join(name), joined.into()]
    };
    let mut paths = flags.tool_prefixes.iter().flat_map(places);
    paths.find(|path| is_executable(path))
}

fn find_installed(target: Target, name: &str) -> Option<PathBuf> {
    let has_plain_name = target.is_host() || universal_package(name).is_some();
    if has_plain_name && let Some(path) = find_on_path(name) {
        return Some(path);
    }
    find_on_path(&format!("{target}-{name}"))
}

/// One of the binary utilities, for the target.
pub fn find(flags: &Flags, name: &str) -> Option<PathBuf> {
    let of_toolchain = || find_on_path(&format!("{}-{name}", flags.toolchain.as_ref()?));
    find_chosen(flags, name)
        .or_else(of_toolchain)
        .or_else(|| find_installed(flags.target(), name))
}

/// Replaces this process by a tool. Returns only if that fails.
pub fn become_tool(target: Target, name: &str, arguments: Vec<OsString>) -> Error {
    // The host's own `ar` holds any target's objects.
    let program = find_installed(target, name).or_else(|| find_on_path(name));
    match program {
        Some(program) => {
            let error = Command::new(&program).args(arguments).exec();
            Error::io("run", &program, &error)
        }
        None => missing_tool(target, name),
    }
}

/// A command as `-v` shows it, with quotes where a shell would need them.
pub fn show_command(program: &OsStr, arguments: &[OsString]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:".contains(c);
    let mut line = String::new();
    for word in std::iter::once(program).chain(arguments.iter().map(OsString::as_os_str)) {
        let word = word.to_string_lossy();
        if !word.is_empty() && word.chars().all(is_plain) {
            line += &format!(" {word}");
            continue;
        }
        line += " \"";
        for c in word.chars() {
            if matches!(c, '\\' | '"' | '$' | '`') {
                line.push('\\');
            }
            line.push(c);
        }
        line.push('"');
    }
    line + "\n"
}

/// The command that gives a tool its arguments, however many they are.
pub fn command(program: &Path, arguments: &[OsString]) -> Result<Command> {
    let mut command = Command::new(program);
    let cost = |argument: &OsString| argument.as_bytes().len() + 1 + size_of::<usize>();
    if arguments.iter().map(cost).sum::<usize>() <= LONGEST_COMMAND {
        command.args(arguments);
    } else {
        let path = cleanup::temporary("arguments")?;
        system::write(&path, &response::join(arguments))?;
        command.arg(OsString::from_iter([OsStr::new("@"), path.as_os_str()]));
    }
    Ok(command)
}

/// Runs `as` or a linker. What it says goes straight to the user.
pub fn run(flags: &Flags, name: &str, arguments: &[OsString], input: Stdio) -> Result<()> {
    let program = find(flags, name).ok_or_else(|| missing_tool(flags.target(), name))?;
    if flags.verbose {
        system::say(&show_command(program.as_os_str(), arguments));
    }
    if flags.dry_run {
        return Ok(());
    }
    let status = cleanup::run(command(&program, arguments)?.stdin(input))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(format!("{name} returned {code} exit status").into()),
        None => Err(format!("{name} was ended by a {status}").into()),
    }
}
