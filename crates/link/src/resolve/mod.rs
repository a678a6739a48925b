//! Reads the inputs from left to right, and decides which definition each name means.
//!
//! The rules are GNU ld's. An archive gives up only the members that define what is wanted when it
//! is reached. Under `--as-needed`, so is a shared library kept only if it defines such a thing. A
//! group is gone through again until it gives nothing more.

mod archives;
mod libraries;
mod objects;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::FileHeader;
use rustc_hash::{FxHashMap, FxHashSet};

use self::archives::Search;
use crate::elf::{self, Header, LE, text};
use crate::failure::{Failure, Result, unsupported};
use crate::input::archive::Archive;
use crate::input::script;
use crate::options::{Input, Mode, Source};
use crate::search;
use crate::sections::{LibraryId, ObjectId};
use crate::state::State;
use crate::symbols::{Definition, Symbol, SymbolId};

/// Scripts may name scripts, but one that names itself must end.
const DEEPEST_SCRIPT: usize = 16;
const MOST_SCRIPTS: usize = 10_000;

/// One object that takes the place of several, after link-time optimization.
#[derive(Clone)]
pub struct Replacement<'a> {
    /// The bytes of each, as [`crate::Survey`] gave them.
    pub replaced: Vec<&'a [u8]>,
    pub object: &'a [u8],
}

/// An input that may give more when its group is gone through again.
#[derive(Clone, Copy)]
enum Repeatable {
    /// An index into [`Resolver::searches`].
    Archive(usize),
    Library(LibraryId),
}

struct Resolver<'s, 'l, 'a> {
    state: &'s mut State<'l, 'a>,
    /// Every symbol that has been referred to while undefined. Those defined since may linger.
    undefined: Vec<SymbolId>,
    /// Each symbol that has become wanted or common, in order. Each archive remembers how far it
    /// has got, so none looks a name up twice.
    wanted: Vec<SymbolId>,
    searches: Vec<Search<'a>>,
    /// The inputs of the groups that are open, and where each of those groups starts.
    group: Vec<Repeatable>,
    group_starts: Vec<usize>,
    /// The signatures of the section groups that have been kept.
    signatures: FxHashSet<&'a [u8]>,
    /// What `--wrap` makes of a reference.
    renames: FxHashMap<&'a [u8], &'a [u8]>,
    replaced: FxHashSet<*const u8>,
    replacement: Option<&'a [u8]>,
    /// The scripts that are being read, and how many have been in all.
    scripts: Vec<PathBuf>,
    script_count: usize,
    /// Each symbol that is defined again, with the object and the definition that came later.
    duplicates: Vec<(SymbolId, ObjectId, Symbol<'a>)>,
}

/// `wrap_names` has `__wrap_NAME` and `__real_NAME` for each name of `--wrap`.
pub fn resolve<'a>(
    state: &mut State<'_, 'a>,
    wrap_names: &'a [[Vec<u8>; 2]],
    replacement: Option<Replacement<'a>>,
) -> Result<()> {
    let options = state.options;
    let mut resolver = Resolver {
        state,
        undefined: Vec::new(),
        wanted: Vec::new(),
        searches: Vec::new(),
        group: Vec::new(),
        group_starts: Vec::new(),
        signatures: FxHashSet::default(),
        renames: FxHashMap::default(),
        replaced: FxHashSet::default(),
        replacement: None,
        scripts: Vec::new(),
        script_count: 0,
        duplicates: Vec::new(),
    };
    if let Some(Replacement { replaced, object }) = replacement {
        resolver.replaced = replaced.iter().map(|bytes| bytes.as_ptr()).collect();
        resolver.replacement = Some(object);
    }
    for (name, [wrapper, real]) in options.wrapped.iter().zip(wrap_names) {
        resolver.renames.insert(name, wrapper);
        resolver.renames.insert(real, name);
    }
    for name in &options.supplied {
        let id = resolver.state.symbols.intern(name);
        resolver.state.symbols[id].definition = Definition::Elsewhere;
    }
    for name in options.wanted.iter().chain(&options.entry) {
        resolver.require(name);
    }
    if options.is_program() {
        resolver.require(options.entry_name());
    }
    resolver.read_inputs(&options.inputs)?;
    resolver.finish()
}

impl<'a> Resolver<'_, '_, 'a> {
    fn read_inputs(&mut self, inputs: &[Input<'a>]) -> Result<()> {
        for &input in inputs {
            match input {
                Input::File(source, mode) => self.read_source(source, mode)?,
                Input::StartGroup => self.group_starts.push(self.group.len()),
                Input::EndGroup => self.end_group()?,
            }
        }
        Ok(())
    }

    fn end_group(&mut self) -> Result<()> {
        let Some(start) = self.group_starts.pop() else {
            return unsupported("the end of a group that has no start");
        };
        loop {
            let wanted_before = self.wanted.len();
            for index in start..self.group.len() {
                match self.group[index] {
                    Repeatable::Archive(search) => self.search_archive(search)?,
                    Repeatable::Library(library) => self.offer_library(library),
                }
            }
            if self.wanted.len() == wanted_before {
                break;
            }
        }
        if self.group_starts.is_empty() {
            self.group.clear();
        }
        Ok(())
    }

    fn add_to_group(&mut self, input: Repeatable) {
        if !self.group_starts.is_empty() {
            self.group.push(input);
        }
    }

    fn read_source(&mut self, source: Source<'a>, mode: Mode) -> Result<()> {
        match (source, self.scripts.last()) {
            (Source::Memory { name, bytes }, _) => self.read_file(name.into(), bytes, b"", mode),
            (Source::Library(name), _) => {
                let Some((path, bytes)) = search::find_library(self.state, name, mode.is_static)
                else {
                    return Err(Failure::error(format!("cannot find -l{}", text(name))));
                };
                let file_name = path.file_name().unwrap_or_default().as_bytes().to_vec();
                self.read_file(path, bytes, &file_name, mode)
            }
            (Source::Path(named), Some(script)) => {
                let Some((path, bytes)) = search::find_for_script(self.state, script, named) else {
                    return unsupported(format!("{} in {}", named.display(), script.display()));
                };
                self.read_file(path, bytes, named.as_os_str().as_bytes(), mode)
            }
            (Source::Path(path), None) => match self.state.files.open(path) {
                Ok(bytes) => self.read_file(path.into(), bytes, path.as_os_str().as_bytes(), mode),
                Err(error) => Err(cannot_read(path, error)),
            },
        }
    }

    /// A shared library with no soname will be sought under `spelling`.
    fn read_file(
        &mut self,
        path: PathBuf,
        bytes: &'a [u8],
        spelling: &[u8],
        mode: Mode,
    ) -> Result<()> {
        if Archive::is_archive(bytes) {
            return self.read_archive(path, bytes, mode);
        }
        let name = path.display().to_string();
        match elf_type(self.state.options.machine, &name, bytes)? {
            Some(elf::ET_REL) => self.add_object(name, bytes, false),
            Some(elf::ET_DYN) if !mode.is_static => self.read_library(path, bytes, spelling, mode),
            Some(_) => unsupported(format!("{name}, which is no input for such a link")),
            None => self.read_script(path, bytes, mode),
        }
    }

    fn read_script(&mut self, path: PathBuf, bytes: &'a [u8], mode: Mode) -> Result<()> {
        self.script_count += 1;
        if self.scripts.len() == DEEPEST_SCRIPT || self.script_count > MOST_SCRIPTS {
            let path = path.display();
            return Err(Failure::error(format!(
                "{path}: linker scripts are nested too deeply"
            )));
        }
        let Some(inputs) = script::parse(bytes, mode) else {
            return unsupported(format!(
                "{}, which is no object or list of files",
                path.display()
            ));
        };
        self.scripts.push(path);
        self.read_inputs(&inputs)?;
        self.scripts.pop();
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if !self.group_starts.is_empty() {
            return unsupported("a group that has no end");
        }
        self.check_duplicates()?;
        if self.state.objects.is_empty() {
            return unsupported("a link with no objects");
        }
        let allowed = self.state.options.allow_undefined_in_libraries;
        if self.state.options.is_program() || allowed == Some(false) {
            self.read_indirect_libraries()?;
            if allowed != Some(true) {
                self.check_references_of_libraries()?;
            }
        }
        self.make_room_for_commons()
    }
}

fn cannot_read(path: &Path, error: std::io::ErrorKind) -> Failure {
    let path = path.display();
    Failure::error(match error {
        std::io::ErrorKind::NotFound => format!("cannot find {path}: No such file or directory"),
        _ => format!("cannot read {path}: {error}"),
    })
}

/// One of `ET_*`, or `None` for a file that is not ELF.
fn elf_type(machine: crate::options::Machine, name: &str, bytes: &[u8]) -> Result<Option<u16>> {
    if bytes.starts_with(b"BC\xc0\xde") {
        let reason = "planum does not read LLVM bitcode; turn it into text (.ll) with llvm-dis";
        return Err(Failure::error(format!("{name}: {reason}")));
    }
    let Some(identity) = bytes.strip_prefix(&elf::ELFMAG) else {
        return Ok(None);
    };
    // GNU ld passes over a library for another machine, and looks further.
    let foreign = || unsupported(format!("{name}, which is for another machine"));
    if let [elf::ELFCLASS32, ..] | [_, elf::ELFDATA2MSB, ..] = identity {
        return foreign();
    }
    let header = Header::parse(bytes).map_err(|error| Failure::damaged(name, error))?;
    if header.e_machine(LE) != machine.number() {
        return foreign();
    }
    Ok(Some(header.e_type(LE)))
}
