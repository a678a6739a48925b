//! Links and simulates TRIPS programs, which needs no outside tool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_ir::{Linkage, Routine};
use planum_target::{Target, TripsSettings};
use planum_trips::Linker;
use planum_trips_isa::Executable;

use crate::Result;
use crate::arguments::Arguments;
use crate::compile::Unit;
use crate::flags::{self, Flags, Language};
use crate::system::{self, Contents, cleanup};
use crate::timing::Timer;

/// The C library stands in for these.
const BUILT_IN_LIBRARIES: [&str; 4] = ["c", "m", "gcc", "pthread"];
/// The status of a program that the simulator stopped, as of one that aborts.
const FAULT_STATUS: i32 = 134;

pub fn link(flags: &Flags, inputs: &[OsString], output: &Path) -> Result<()> {
    let link = &flags.link;
    let unsupported = [
        (!link.kind.is_program(), "'-shared' and '-r' are"),
        (
            link.no_start_files || link.no_default_libraries || link.no_libc,
            "leaving out the C library is",
        ),
        (link.flavor.is_some(), "'-fuse-ld' is"),
    ];
    if let Some((_, what)) = unsupported.iter().find(|(is_asked, _)| *is_asked) {
        return Err(format!("{what} not supported for trips").into());
    }
    if flags.dry_run {
        return Ok(());
    }
    let paths = flags
        .link
        .arguments
        .iter()
        .chain(inputs)
        .filter_map(|input| find(flags, input).transpose());
    let files = paths
        .map(|path| path.and_then(|path| Ok((Contents::of(&path)?, path))))
        .collect::<Result<Vec<_>>>()?;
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
            let file = name
                .strip_prefix(':')
                .map_or_else(|| format!("lib{name}.a"), String::from);
            let found = flags
                .link
                .library_directories
                .iter()
                .map(|folder| folder.join(&file))
                .find(|path| path.is_file());
            Ok(Some(found.ok_or_else(|| format!("cannot find {text}"))?))
        }
        None if text.starts_with('-') => {
            Err(format!("the linker option '{text}' is not supported for trips").into())
        }
        None => Ok(Some(operand.into())),
    }
}

/// Compiles as much of the C library as the program needs. What is made internal is dropped if
/// unused.
fn c_library(program: &Flags, linker: &Linker<'_>) -> Result<Vec<u8>> {
    let mut flags = flags::parse(
        ["-c", "-w", "-O2", "-fno-builtin"]
            .map(OsString::from)
            .into(),
        Target::Trips,
    )?;
    flags.settings_mut().trips = TripsSettings {
        remarks: false,
        ..program.settings().trips
    };
    let path = cleanup::temporary("libc.c".as_ref())?;
    system::write(&path, planum_trips::C_LIBRARY.as_bytes())?;
    let mut unit = Unit {
        flags: &flags,
        path: &path,
        language: Language::C,
        is_last: false,
        timer: &mut Timer::new(false),
    };
    let mut module = unit.parse_whole()?;
    // The back end may call these on its own.
    let routines = [Routine::Memcpy, Routine::Memmove, Routine::Memset].map(Routine::name);
    for global in module
        .globals
        .values_mut()
        .filter(|global| global.is_defined())
    {
        if !global.name.as_deref().is_some_and(|name| {
            linker.lacks(name) || (routines.contains(&name) && !linker.defines(name))
        }) {
            global.linkage = Linkage::Internal;
        }
    }
    unit.compile_module(module, flags.settings())
}

/// `planum sim [OPTIONS] PROGRAM [ARGUMENTS]`
pub fn simulate(arguments: &Arguments) -> Result<i32> {
    let path = arguments.files.first().ok_or("name the program to run")?;
    let program = Executable::from_bytes(&Contents::of(path)?)
        .map_err(|why| format!("cannot run {}: {why}", path.display()))?;
    if let Some(block) = arguments.value("--picture") {
        return system::print(planum_trips_sim::picture(
            &program,
            &block.to_string_lossy(),
        )?)
        .map(|()| 0);
    }
    let stats = arguments.value("--stats").map(Path::new);
    stats.map_or(Ok(()), |stats| system::check_distinct(path, stats))?;
    let max_blocks = arguments
        .value("--max-blocks")
        .map(|count| count.to_string_lossy().parse());
    let options = planum_trips_sim::Options {
        arguments: arguments
            .files
            .iter()
            .map(|word| word.as_os_str().as_bytes().into())
            .collect(),
        max_blocks: max_blocks
            .transpose()
            .map_err(|_| "'--max-blocks' needs a number")?,
        stats: stats.is_some(),
    };
    let run = planum_trips_sim::run(&program, &options);
    if let Some((path, stats)) = stats.zip(run.stats) {
        system::write(path, stats.to_json().as_bytes())?;
    }
    Ok(run.result.map_or_else(
        |why| {
            system::say(&format!("planum sim: error: {why}\n"));
            FAULT_STATUS
        },
        i32::from,
    ))
}
