//! Answers the questions that build tools ask of a compiler.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_host::{libgcc_directory, library_directories};
use planum_session::flags::{Flags, Probe, own_library_headers};
use planum_session::{Error, Result, VERSION};

use crate::link::linker_name;
use crate::system::{self, cleanup};
use crate::tools;

/// The release of gcc whose options and extensions planum has.
const GCC_VERSION: &str = "12.2.0";

pub fn version_text() -> String {
    // Meson takes a compiler for gcc-like only if it finds the Foundation's name here.
    format!(
        "planum {VERSION} (compatible with GCC {GCC_VERSION})\n\
         A C compiler that takes GCC's options. \
         It is not GCC, and is not from the Free Software Foundation.\n"
    )
}

/// Says what the flags ask to be told. Returns whether that is all they ask for.
pub fn answer(flags: &Flags) -> Result<bool> {
    if let Some(probe) = &flags.probe {
        answer_probe(flags, probe)?;
        return Ok(true);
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
        Probe::Help => return system::print(include_str!("../help/cc.txt")),
        Probe::Version => return system::print(version_text()),
        Probe::Machine => flags.triple().into(),
        Probe::MajorVersion => GCC_VERSION.split('.').next().unwrap_or_default().into(),
        Probe::FullVersion => GCC_VERSION.into(),
        Probe::MultiOsDirectory => "../lib".into(),
        Probe::MultiDirectory => ".".into(),
        Probe::MultiLib => ".;".into(),
        Probe::Sysroot => match &flags.sysroot {
            Some(root) => root.into(),
            None if flags.target().is_host() => return Ok(()),
            None => "/".into(),
        },
        Probe::SearchDirectories => search_directories(flags).into(),
        Probe::ProgramName(name) => {
            let tool = if name == "ld" {
                linker_name(flags)
            } else {
                name.to_string_lossy().into()
            };
            tools::find(flags, &tool).map_or(name.clone(), Into::into)
        }
        Probe::FileName(name) if name == "include" => write_out_headers(flags)?.into(),
        Probe::FileName(name) => {
            let folders = library_directories(flags);
            let mut paths = folders.iter().map(|folder| folder.join(name));
            let found = paths.find(|path| path.exists());
            found.map_or(name.clone(), Into::into)
        }
    };
    system::print([line.as_bytes(), b"\n"].concat())
}

fn search_directories(flags: &Flags) -> String {
    let list = |folders: &[PathBuf]| {
        let show = |folder: &PathBuf| format!("{}/", folder.display());
        folders.iter().map(show).collect::<Vec<_>>().join(":")
    };
    let mut programs = flags.tool_prefixes.clone();
    if let Some(linker) = tools::find(flags, "ld") {
        programs.extend(linker.parent().map(Path::to_owned));
    }
    format!(
        "install: {}\nprograms: ={}\nlibraries: ={}",
        list(libgcc_directory(flags).as_slice()),
        list(&programs),
        list(&library_directories(flags)),
    )
}

fn cache_folder() -> Result<PathBuf> {
    let absolute = |variable: &str| {
        let path = PathBuf::from(std::env::var_os(variable)?);
        path.is_absolute().then_some(path)
    };
    let folder = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let advice = "set HOME or XDG_CACHE_HOME, so that planum has a place to write its headers";
    Ok(folder.ok_or(advice)?.join("planum").join(VERSION))
}

/// Puts the embedded headers in the user's cache, for builds that pass `-nostdinc -isystem FOLDER`.
fn write_out_headers(flags: &Flags) -> Result<PathBuf> {
    let folder = cache_folder()?
        .join(flags.target().triple())
        .join("include");
    let of_compiler = planum_cpp::embedded_headers(flags.target());
    let of_library = own_library_headers(flags.target()).unwrap_or_default();
    for (name, text) in of_compiler.iter().chain(of_library) {
        let path = folder.join(name);
        if std::fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
            continue;
        }
        let parent = path.parent().unwrap_or(&folder);
        std::fs::create_dir_all(parent).map_err(|error| Error::io("make", parent, &error))?;
        // Other compiles may be reading the folder.
        let draft = parent.join(cleanup::unique_name(".draft-"));
        system::write(&draft, text.as_bytes())?;
        std::fs::rename(&draft, &path).map_err(|error| Error::io("write", &path, &error))?;
    }
    Ok(folder)
}
