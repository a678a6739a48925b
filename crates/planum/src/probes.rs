//! Answers the questions that build tools ask of a compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_cpp::SearchDirectory;

use crate::flags::{Flags, Probe};
use crate::link::linker_name;
use crate::toolchain::{find_tool, is_native, libgcc_directory, library_directories};
use crate::{Error, Result, VERSION, system};

/// The release of gcc whose options and extensions planum has.
const GCC_VERSION: &str = "12.2.0";

pub fn version_text() -> String {
    // Meson takes a compiler for gcc-like only if it finds the Foundation's name here.
    format!(
        "planum {VERSION} (compatible with GCC {GCC_VERSION})\n\
         A C compiler that takes GCC's options. It is not GCC, and is not from the Free Software Foundation.\n"
    )
}

/// Says what the flags ask to be told. Returns whether that is all they ask for.
pub fn answer(flags: &Flags) -> Result<bool> {
    if let Some(probe) = &flags.probe {
        return answer_probe(flags, probe).map(|()| true);
    }
    if flags.verbose {
        let target = flags.target();
        system::say(&format!(
            "Target: {target}\nThread model: posix\ngcc version {GCC_VERSION} (planum {VERSION})\n"
        ));
    }
    Ok(flags.verbose && flags.inputs.is_empty())
}

fn answer_probe(flags: &Flags, probe: &Probe) -> Result<()> {
    let line: OsString = match probe {
        Probe::Help => return system::print(include_str!("help/cc.txt")),
        Probe::Version => return system::print(version_text()),
        Probe::Machine => flags.target().triple().into(),
        Probe::MajorVersion => GCC_VERSION.split('.').next().unwrap_or_default().into(),
        Probe::FullVersion => GCC_VERSION.into(),
        Probe::MultiOsDirectory => "../lib".into(),
        Probe::MultiDirectory => ".".into(),
        Probe::MultiLib => ".;".into(),
        Probe::Sysroot => match &flags.sysroot {
            Some(root) => root.into(),
            None if is_native(flags.target()) => return Ok(()),
            None => "/".into(),
        },
        Probe::SearchDirectories => search_directories(flags).into(),
        Probe::ProgramName(name) => {
            let tool = if name == "ld" {
                linker_name(flags)
            } else {
                name.to_string_lossy().into()
            };
            find_tool(flags, &tool).map_or(name.clone(), Into::into)
        }
        Probe::FileName(name) if name == "include" => write_out_headers(flags)?.into(),
        Probe::FileName(name) => {
            let mut places = library_directories(flags)
                .into_iter()
                .map(|folder| folder.join(name));
            places
                .find(|path| path.exists())
                .map_or(name.clone(), Into::into)
        }
    };
    system::print([line.as_bytes(), b"\n"].concat())
}

fn search_directories(flags: &Flags) -> String {
    let list = |folders: Vec<PathBuf>| {
        folders
            .iter()
            .map(|folder| format!("{}/", folder.display()))
            .collect::<Vec<_>>()
            .join(":")
    };
    let linker_folder = find_tool(flags, "ld").and_then(|linker| Some(linker.parent()?.to_owned()));
    format!(
        "install: {}\nprograms: ={}\nlibraries: ={}",
        list(libgcc_directory(flags).into_iter().collect()),
        list(
            flags
                .tool_prefixes
                .iter()
                .cloned()
                .chain(linker_folder)
                .collect()
        ),
        list(library_directories(flags)),
    )
}

/// Puts the embedded headers in the user's cache, for builds that pass `-nostdinc -isystem FOLDER`.
fn write_out_headers(flags: &Flags) -> Result<PathBuf> {
    let absolute = |variable: &str| {
        std::env::var_os(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let cache = cache
        .ok_or("set HOME or XDG_CACHE_HOME, so that planum has a place to write its headers")?;
    let folder = cache
        .join("planum")
        .join(VERSION)
        .join(flags.target().triple())
        .join("include");
    std::fs::create_dir_all(&folder).map_err(|error| Error::io("make", &folder, &error))?;
    for (name, text) in planum_cpp::embedded_headers(flags.target()) {
        let path = folder.join(name);
        if std::fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
            continue;
        }
        // Other compiles may be reading the folder.
        let draft = folder.join(OsStr::new(&format!(".{name}.{}", std::process::id())));
        system::write(&draft, text.as_bytes())?;
        std::fs::rename(&draft, &path).map_err(|error| Error::io("write", &path, &error))?;
    }
    Ok(folder)
}

pub fn say_search_path(flags: &Flags) {
    let line = |path: &Path| {
        if path.is_dir() {
            format!(" {}\n", path.display())
        } else {
            String::new()
        }
    };
    let quoted: String = flags
        .preprocessor
        .quote_directories
        .iter()
        .map(|path| line(path))
        .collect();
    let angled = flags
        .preprocessor
        .search_directories
        .iter()
        .map(|directory| match directory {
            SearchDirectory::User(path) | SearchDirectory::System(path) => line(path),
            SearchDirectory::Embedded | SearchDirectory::Library(_) => String::new(),
        });
    let angled: String = angled.collect();
    system::say(&format!(
        "#include \"...\" search starts here:\n{quoted}#include <...> search starts here:\n{angled}End of search list.\n"
    ));
}
