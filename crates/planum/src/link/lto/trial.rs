//! Link-time optimization for a link that the system's linker does.
//!
//! That linker first tries the link: this tells which archive members are wanted and which symbols
//! the output exports, whatever scripts and options are in play.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol};
use planum_host::{Contents, RealHost, library_directories};
use planum_session::flags::{Flags, LinkKind, response};
use planum_session::lto::{Merger, Names};
use planum_session::{Error, Result, Timer};

use super::{add_global_symbols, compile};
use crate::link::command::Frame;
use crate::link::external::linker_name;
use crate::system::{self, cleanup};
use crate::tools;

/// The shared libraries that come with the C library.
const LIBC_PARTS: [&str; 6] = [
    "libc.so",
    "libm.so",
    "libgcc_s.so",
    "libatomic.so",
    "libpthread.so",
    "ld.so",
];

/// The options whose value is a script, or a list of symbols.
const SCRIPT_OPTIONS: [&str; 7] = [
    "T",
    "script",
    "dT",
    "default-script",
    "version-script",
    "dynamic-list",
    "export-dynamic-symbol-list",
];

/// Replaces the objects among `operands` that hold bytecode by one object for them all.
pub fn optimize_by_trial(
    flags: &Flags,
    operands: &mut Vec<OsString>,
    timer: &mut Timer,
) -> Result<()> {
    if flags.dry_run || flags.link.kind == LinkKind::Relocatable {
        return Ok(());
    }
    *operands = response::expand(std::mem::take(operands), &RealHost)?;
    let arguments = [&flags.link.arguments[..], operands].concat();
    // `--wrap` works on references between objects, which merging would hide.
    if has_option(&arguments, "wrap") {
        return Ok(());
    }
    let Some(wanted) = named_by_arguments(flags, &arguments) else {
        return Ok(());
    };
    let Some(trial) = Trial::run(flags, operands)? else {
        return Ok(());
    };
    timer.lap("linking");
    let mut survey = Survey {
        merger: Merger::new(flags),
        wanted,
        merged_operands: HashSet::new(),
        has_taken_members: false,
    };
    if trial.exports_are_real(flags, &arguments)? {
        survey.add_dynamic_symbols(&trial.output);
    }
    survey.read_all(&trial, operands, !has_option(&arguments, "whole-archive"))?;
    let Some(merged) = survey.merger.finish(survey.wanted)? else {
        return Ok(());
    };
    timer.lap("merging modules");
    let path = cleanup::temporary("merged.o")?;
    system::write(&path, &compile(merged, timer)?)?;

    let is_merged = |operand: &OsString| survey.merged_operands.contains(operand);
    // Before every archive, the merged object keeps its members from being taken again.
    let place = match operands.iter().position(is_merged) {
        Some(first) if !survey.has_taken_members => first,
        _ => 0,
    };
    operands.insert(place, path.into());
    operands.retain(|operand| !is_merged(operand));
    Ok(())
}

/// An option without its dashes.
fn option_in(argument: &OsStr) -> Option<&[u8]> {
    let rest = argument.as_bytes().strip_prefix(b"-")?;
    Some(rest.strip_prefix(b"-").unwrap_or(rest))
}

fn has_option(arguments: &[OsString], name: &str) -> bool {
    let mut options = arguments.iter().filter_map(|argument| option_in(argument));
    options.any(|option| option.starts_with(name.as_bytes()))
}

/// The script that the argument at the start of `arguments` names, if it is such an option.
fn script_named_by(arguments: &[OsString]) -> Option<&OsStr> {
    let option = option_in(&arguments[0])?;
    SCRIPT_OPTIONS
        .iter()
        .find_map(|name| match option.strip_prefix(name.as_bytes())? {
            [] => arguments.get(1).map(OsString::as_os_str),
            [b'=', path @ ..] => Some(OsStr::from_bytes(path)),
            path if *name == "T" => Some(OsStr::from_bytes(path)),
            _ => None,
        })
}

/// Whatever the arguments and their scripts could mean as a symbol. `None` if a script includes
/// another, so that not all can be seen.
fn named_by_arguments(flags: &Flags, arguments: &[OsString]) -> Option<Names> {
    let mut names = Names::default();
    names.add_words(b"_start __start");
    let mut folders = vec![PathBuf::new()];
    folders.extend_from_slice(&flags.link.library_directories);
    for (at, argument) in arguments.iter().enumerate() {
        names.add_words(argument.as_bytes());
        match option_in(argument) {
            // A symbol may be joined to `-u` or `-e`.
            Some([b'u' | b'e', name @ ..]) => names.add(name),
            Some([b'L']) => folders.extend(arguments.get(at + 1).map(PathBuf::from)),
            Some([b'L', folder @ ..]) => folders.push(OsStr::from_bytes(folder).into()),
            _ => {}
        }
    }
    folders.extend(library_directories(flags));
    for at in 0..arguments.len() {
        let Some(script) = script_named_by(&arguments[at..]) else {
            continue;
        };
        let mut paths = folders.iter().map(|folder| folder.join(script));
        // An option such as `-Ttext` names no file.
        if let Some(text) = paths.find_map(|path| Contents::open(&path).ok()) {
            if text.windows("INCLUDE".len()).any(|word| word == b"INCLUDE") {
                return None;
            }
            names.add_words(&text);
        }
    }
    Some(names)
}

/// What a trial link has shown.
struct Trial {
    /// A line for each file and archive member that the linker has read.
    trace: Contents,
    output: Contents,
}

impl Trial {
    /// `None` if the link fails; the real one will then say why.
    fn run(flags: &Flags, operands: &[OsString]) -> Result<Option<Trial>> {
        let Some(linker) = tools::find(flags, &linker_name(flags)) else {
            return Ok(None);
        };
        let output = cleanup::temporary("trial")?;
        let trace = cleanup::temporary("trace")?;
        let trace_file =
            std::fs::File::create(&trace).map_err(|error| Error::io("write", &trace, &error))?;
        let mut arguments = Frame::new(flags, &output)?.around(operands);
        // An undefined symbol may be named only by code that the optimizer will drop.
        let extra = ["-t", "-t", "-S", "--unresolved-symbols=ignore-all"];
        arguments.extend(extra.map(OsString::from));
        let mut command = tools::command(&linker, &arguments)?;
        command.stdout(trace_file).stderr(Stdio::null());
        if !cleanup::run(&mut command)?.success() || !output.exists() {
            return Ok(None);
        }
        Ok(Some(Trial {
            trace: Contents::of(&trace)?,
            output: Contents::of(&output)?,
        }))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let lines = self.trace.split(|&byte| byte == b'\n');
        lines.filter(|line| !line.is_empty())
    }

    /// Where the dynamic symbols include every one with a GOT entry, they overstate what is
    /// exported. They can be set aside if nothing asks for exports and the only shared libraries
    /// are the C library's, whose needs are all seen.
    fn exports_are_real(&self, flags: &Flags, arguments: &[OsString]) -> Result<bool> {
        let asks_for_exports = |argument: &OsString| {
            let word = argument.to_string_lossy();
            let parts = ["export", "dynamic", "shared", "script", "-T"];
            word == "-E" || word.starts_with('-') && parts.iter().any(|part| word.contains(part))
        };
        Ok(!tools::system_of(flags.target())?.got_symbols_are_dynamic
            || flags.link.kind == LinkKind::Shared
            || arguments.iter().any(asks_for_exports)
            || self.lines().map(as_path).any(is_other_shared_library))
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn is_other_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if LIBC_PARTS.iter().any(|part| name.starts_with(part)) {
        return false;
    }
    let Ok(bytes) = Contents::open(path) else {
        return false;
    };
    object::File::parse(&*bytes).is_ok_and(|file| file.kind() == ObjectKind::Dynamic)
}

/// The archive and member of a line such as `(ARCHIVE)MEMBER` or `ARCHIVE(MEMBER)`.
fn split_member(line: &[u8]) -> Option<(&Path, &[u8])> {
    let (rest, mark) = match line {
        [b'(', rest @ ..] => (rest, b')'),
        [rest @ .., b')'] => (rest, b'('),
        _ => return None,
    };
    let at = rest.iter().rposition(|&byte| byte == mark)?;
    Some((as_path(&rest[..at]), &rest[at + 1..]))
}

/// What the files that the linker has read have to say.
struct Survey {
    merger: Merger,
    /// The symbols that something outside the modules names.
    wanted: Names,
    /// The operands whose modules have been taken.
    merged_operands: HashSet<OsString>,
    has_taken_members: bool,
}

impl Survey {
    fn read_all(
        &mut self,
        trial: &Trial,
        operands: &[OsString],
        may_take_members: bool,
    ) -> Result<()> {
        let operands: HashSet<&OsStr> = operands.iter().map(OsString::as_os_str).collect();
        let mut members_of: HashMap<&Path, HashSet<&[u8]>> = HashMap::new();
        let mut archives = Vec::new();
        let mut seen = HashSet::new();
        for line in trial.lines() {
            let path = as_path(line);
            if !seen.insert(line) {
                continue;
            }
            if path.is_file() {
                let is_operand = operands.contains(path.as_os_str());
                if self.read_file(&path.to_string_lossy(), &Contents::of(path)?, is_operand) {
                    self.merged_operands.insert(path.into());
                }
            } else if let Some((archive, member)) = split_member(line) {
                if !members_of.contains_key(archive) {
                    archives.push(archive);
                }
                members_of.entry(archive).or_default().insert(member);
            }
        }
        for archive in archives {
            self.read_members(archive, &members_of[archive], may_take_members)?;
        }
        Ok(())
    }

    fn read_members(&mut self, path: &Path, names: &HashSet<&[u8]>, may_take: bool) -> Result<()> {
        let bytes = &*Contents::of(path)?;
        let archive = ArchiveFile::parse(bytes).map_err(|error| Error::in_file(path, error))?;
        let mut members: Vec<_> = archive.members().flatten().collect();
        members.retain(|member| names.contains(member.name()));
        let mut counts: HashMap<&[u8], usize> = HashMap::new();
        for member in &members {
            *counts.entry(member.name()).or_default() += 1;
        }
        for member in &members {
            // Of two members with one name, the trace does not say which was read.
            let is_certain = counts[member.name()] == 1;
            let name = format!("{}({})", path.display(), as_path(member.name()).display());
            let contents = member.data(bytes).unwrap_or_default();
            self.has_taken_members |= self.read_file(&name, contents, may_take && is_certain);
        }
        Ok(())
    }

    /// Takes the file's module, or else notes the symbols that it names. Returns whether the module
    /// was taken.
    fn read_file(&mut self, name: &str, bytes: &[u8], may_take: bool) -> bool {
        if may_take && self.merger.take(name, bytes) {
            return true;
        }
        match object::File::parse(bytes) {
            Ok(file) if file.kind() == ObjectKind::Relocatable => {
                add_global_symbols(&file, &mut self.wanted);
            }
            Ok(_) => self.add_dynamic_symbols(bytes),
            Err(_) if ArchiveFile::parse(bytes).is_ok() => {}
            // It is a script.
            Err(_) => self.wanted.add_words(bytes),
        }
        false
    }

    fn add_dynamic_symbols(&mut self, bytes: &[u8]) {
        let Ok(file) = object::File::parse(bytes) else {
            return;
        };
        for symbol in file.dynamic_symbols() {
            self.wanted.add(symbol.name_bytes().unwrap_or_default());
        }
    }
}
