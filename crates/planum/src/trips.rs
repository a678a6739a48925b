//! Links and simulates TRIPS programs, which needs no outside tool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use planum_ir::{Linkage, Routine};
use planum_target::{OptLevel, Settings, StackProtector, Target, TripsSettings};
use planum_trips::Linker;
use planum_trips_isa::Executable;

use crate::Result;
use crate::compile::Unit;
use crate::flags::{self, Flags, Language, LinkKind};
use crate::system::{self, Contents, cleanup};
use crate::timing::Timer;

/// The C library stands in for these.
const BUILT_IN_LIBRARIES: [&str; 4] = ["c", "m", "gcc", "pthread"];
/// The status of a program that the simulator stopped, as of one that aborts.
const FAULT_STATUS: i32 = 134;

pub fn link(flags: &Flags, inputs: &[OsString], output: &Path) -> Result<()> {
    if matches!(flags.link.kind, LinkKind::Shared | LinkKind::Relocatable) {
        return Err("'-shared' and '-r' are not supported for trips".into());
    }
    let paths = flags.link.arguments.iter().chain(inputs).filter_map(|input| find(flags, input).transpose());
    let files = paths.map(|path| path.and_then(|path| Ok((Contents::of(&path)?, path)))).collect::<Result<Vec<_>>>()?;
    let (library, mut linker);
    linker = Linker::default();
    for (contents, path) in &files {
        linker.add(&path.display().to_string(), contents)?;
    }
    library = c_library(flags, &linker)?;
    linker.add("the C library", &library)?;
    system::write(output, &linker.finish()?.to_bytes())
}

/// The file that a linker operand names, if it needs one.
fn find(flags: &Flags, operand: &OsString) -> Result<Option<PathBuf>> {
    let text = operand.to_string_lossy();
    match text.strip_prefix("-l") {
        Some(name) if BUILT_IN_LIBRARIES.contains(&name) => Ok(None),
        Some(name) => {
            let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), String::from);
            let found =
                flags.link.library_directories.iter().map(|folder| folder.join(&file)).find(|path| path.is_file());
            Ok(Some(found.ok_or_else(|| format!("cannot find {text}"))?))
        }
        None if text.starts_with('-') => Err(format!("the linker option '{text}' is not supported for trips").into()),
        None => Ok(Some(operand.into())),
    }
}

/// Compiles as much of the C library as the program needs. What is made internal is dropped if unused.
fn c_library(program: &Flags, linker: &Linker<'_>) -> Result<Vec<u8>> {
    let mut flags = flags::parse(["-c", "-w", "-O2", "-fno-builtin"].map(OsString::from).into(), Target::Trips)?;
    let trips = TripsSettings { remarks: false, ..program.settings().trips };
    let settings =
        Settings { opt_level: OptLevel::O2, stack_protector: StackProtector::Off, trips, ..*flags.settings() };
    flags.preprocessor.settings = settings;
    let path = cleanup::temporary("libc.c".as_ref())?;
    system::write(&path, planum_trips::C_LIBRARY.as_bytes())?;
    let mut unit =
        Unit { flags: &flags, path: &path, language: Language::C, is_last: false, timer: &mut Timer::new(false) };
    let mut module = unit.parse_whole()?;
    // The back end may call these on its own.
    let routines = [Routine::Memcpy, Routine::Memmove, Routine::Memset].map(Routine::name);
    for global in module.globals.values_mut().filter(|global| global.is_defined()) {
        if !global
            .name
            .as_deref()
            .is_some_and(|name| linker.lacks(name) || (routines.contains(&name) && !linker.defines(name)))
        {
            global.linkage = Linkage::Internal;
        }
    }
    unit.compile_module(module, &settings)
}

/// `planum sim [OPTIONS] PROGRAM [ARGUMENTS]`
pub fn simulate(words: Vec<OsString>) -> Result<i32> {
    let (mut words, mut options) = (words.into_iter(), planum_trips_sim::Options::default());
    let (mut stats, mut picture) = (None, None);
    let path = loop {
        let word = words.next().ok_or("name the program to run")?;
        let text = word.to_string_lossy();
        let (name, joined) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value.into())));
        let value = || joined.or_else(|| words.next()).ok_or(format!("missing argument to '{name}'"));
        match name {
            "--stats" => stats = Some(PathBuf::from(value()?)),
            "--picture" => picture = Some(value()?),
            "--max-blocks" => {
                options.max_blocks =
                    Some(value()?.to_string_lossy().parse().map_err(|_| "'--max-blocks' needs a number")?)
            }
            _ if text.starts_with('-') => return Err(format!("unrecognized command-line option '{text}'").into()),
            _ => break PathBuf::from(&word),
        }
    };
    let program =
        Executable::from_bytes(&Contents::of(&path)?).map_err(|why| format!("cannot run {}: {why}", path.display()))?;
    if let Some(block) = picture {
        return system::print(planum_trips_sim::picture(&program, &block.to_string_lossy())?).map(|()| 0);
    }
    if stats.as_ref().is_some_and(|stats| system::is_same_file(stats, &path)) {
        return Err(format!("input file '{}' is the same as the output file", path.display()).into());
    }
    options.arguments = [path.into_os_string()].into_iter().chain(words).map(OsString::into_vec).collect();
    options.stats = stats.is_some();
    let run = planum_trips_sim::run(&program, &options);
    if let Some((path, stats)) = stats.zip(run.stats) {
        system::write(&path, stats.to_json().as_bytes())?;
    }
    Ok(run.result.map_or_else(
        |why| {
            system::say(&format!("planum sim: error: {why}\n"));
            FAULT_STATUS
        },
        i32::from,
    ))
}
