//! Links TRIPS programs, which needs no outside tool.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use planum_host::{Contents, RealHost};
use planum_ir::{Linkage, Module, Routine};
use planum_session::flags::{self, Flags, Language, LinkFlags};
use planum_session::{Result, Source};
use planum_target::{Target, TripsSettings};
use planum_trips::Linker;

use super::operand::Operand;
use crate::{assemble, system};

/// The C library stands in for these.
const BUILT_IN_LIBRARIES: [&str; 6] = ["c", "m", "gcc", "pthread", "dl", "rt"];

/// The bytes of the program, which are none under `-###`.
pub fn link(flags: &Flags, operands: &[Operand]) -> Result<Vec<u8>> {
    check_flags(&flags.link)?;
    if flags.dry_run {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for word in &flags.link.arguments {
        files.extend(read(flags, word)?);
    }
    for operand in operands {
        match operand {
            Operand::Word(word) => files.extend(read(flags, word)?),
            Operand::Object { name, bytes } => {
                files.push((name.clone(), Contents::Read(bytes.clone())));
            }
        }
    }
    let mut linker = Linker::default();
    for (path, contents) in &files {
        linker.add(&path.to_string_lossy(), contents)?;
    }
    let library = c_library(flags, &linker)?;
    linker.add("the C library", &library)?;
    Ok(linker.finish()?.to_bytes())
}

fn check_flags(link: &LinkFlags) -> Result<()> {
    let unsupported = if !link.kind.is_program() {
        "'-shared' and '-r' are"
    } else if link.no_start_files || link.no_default_libraries || link.no_libc {
        "leaving out the C library is"
    } else if link.flavor.is_some() {
        "'-fuse-ld' is"
    } else {
        return Ok(());
    };
    Err(format!("{unsupported} not supported for trips").into())
}

/// The file that a word names, if it needs one.
fn read(flags: &Flags, word: &OsStr) -> Result<Option<(PathBuf, Contents)>> {
    let text = word.to_string_lossy();
    let path = match text.strip_prefix("-l") {
        Some(name) if BUILT_IN_LIBRARIES.contains(&name) => return Ok(None),
        Some(name) => find_library(flags, name).ok_or_else(|| format!("cannot find {text}"))?,
        None if text.starts_with('-') => {
            return Err(format!("the linker option '{text}' is not supported for trips").into());
        }
        None => word.into(),
    };
    let contents = Contents::of(&path)?;
    Ok(Some((path, contents)))
}

fn find_library(flags: &Flags, name: &str) -> Option<PathBuf> {
    let file = match name.strip_prefix(':') {
        Some(file) => file.into(),
        None => format!("lib{name}.a"),
    };
    let folders = flags.link.library_directories.iter();
    folders
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file())
}

/// Compiles as much of the C library as the program needs.
fn c_library(program: &Flags, linker: &Linker<'_>) -> Result<Vec<u8>> {
    let words = ["-c", "-w", "-O2", "-fno-builtin"].map(OsString::from);
    let mut flags = flags::parse(words.into(), Target::Trips, &RealHost)?;
    flags.settings_mut().trips = TripsSettings {
        remarks: false,
        ..program.settings().trips
    };
    let source = Source {
        path: Path::new("libc.c"),
        language: Language::C,
        text: Some(planum_trips::C_LIBRARY.as_bytes()),
    };
    let product = system::with_session(&flags, false, |mut session| {
        let product = session.parse_whole(source).and_then(|mut module| {
            hide_unwanted(&mut module, linker);
            session.compile_module(source.path, module)
        });
        system::say(&session.messages);
        product
    })?;
    Ok(assemble::finish(&flags, source.path, product)?.unwrap_or_default())
}

/// Makes internal what the program does not ask for, so that it is dropped if unused.
fn hide_unwanted(library: &mut Module, linker: &Linker<'_>) {
    // The back end may call these on its own.
    let routines = [Routine::Memcpy, Routine::Memmove, Routine::Memset].map(Routine::name);
    for global in library.globals.values_mut() {
        let name = global.name.as_deref().unwrap_or_default();
        let is_wanted = linker.lacks(name) || routines.contains(&name) && !linker.defines(name);
        if global.is_defined() && !is_wanted {
            global.linkage = Linkage::Internal;
        }
    }
}
