//! The stack of open files: what comes before the main file, and entering and leaving headers.

mod search;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_base::{Diagnostic, FileId, Loc, Symbol, Warning};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Standard;
use crate::block::ENDING;
use crate::lexer::{Cursor, loc_at};
use crate::scan::{FileRules, skip_space};
use crate::{
    InputKind, MacroStep, Options, Preprocessor, SearchDirectory, TokenFlags, TokenKind, limits,
};

/// The name of the text that holds the predefined macros.
const BUILT_IN: &[u8] = b"<built-in>";

/// About as many as a file reads that uses a few parts of the C library.
const USUAL_HEADERS: usize = 100;

/// What a line marker says has happened.
#[derive(Clone, Copy)]
pub(crate) enum FileChange {
    Same,
    Entered,
    Returned,
}

/// A file that the translation unit has read.
pub struct Dependency {
    pub path: PathBuf,
    pub is_system: bool,
    /// How many includes deep it was first met; 0 for the main file.
    pub depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct HeaderId(usize);

struct Header {
    name: FileId,
    text: Range<usize>,
    is_on_disk: bool,
    was_entered: bool,
    is_once: bool,
    guard: Option<Symbol>,
}

/// A header, and how it was reached.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub header: HeaderId,
    is_system: bool,
    /// Where `#include_next` goes on searching.
    next_directory: Option<usize>,
}

pub(crate) struct OpenFile {
    found: Found,
    pub is_system: bool,
    /// The name after any `#line`.
    pub presumed_name: FileId,
    pub first_token: Loc,
    pub outer_conditionals: usize,
    /// Where the including file goes on.
    resume: Cursor,
}

pub(crate) struct HeaderName {
    pub text: Vec<u8>,
    pub is_angled: bool,
    pub loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IncludeKind {
    Plain,
    /// The search goes on after the current file's directory.
    Next,
    /// The header is read only once.
    Import,
}

/// What is read before the main file.
enum Prelude {
    PredefinedMacros,
    MacroFlags,
    MacroFile(PathBuf),
    PredefHeader,
    Include(PathBuf),
}

pub(crate) struct Files {
    directories: Vec<SearchDirectory>,
    first_angled_directory: usize,
    headers: Vec<Header>,
    by_path: FxHashMap<Vec<u8>, Option<HeaderId>>,
    /// By first directory and name.
    searches: FxHashMap<(usize, Vec<u8>), Option<Found>>,
    /// For a folder such as `/usr/local/include/bits`, whether it is missing.
    lacks_folder: FxHashMap<Vec<u8>, bool>,
    file_ids: FxHashMap<Vec<u8>, FileId>,
    once_headers: Vec<HeaderId>,
    stack: Vec<OpenFile>,
    /// In reverse order.
    preludes: Vec<Prelude>,
    has_started: bool,
    inclusion_count: usize,
    dependencies: Vec<Dependency>,
}

impl Files {
    pub fn new(options: &Options) -> Files {
        let mut directories: Vec<_> = options
            .quote_directories
            .iter()
            .cloned()
            .map(SearchDirectory::User)
            .collect();
        directories.extend_from_slice(&options.search_directories);
        let mut preludes = Vec::new();
        if options.input_kind != InputKind::Preprocessed {
            preludes.extend([Prelude::PredefinedMacros, Prelude::MacroFlags]);
            preludes.extend(options.macro_files.iter().cloned().map(Prelude::MacroFile));
            preludes.extend(
                options
                    .include_predef_header
                    .then_some(Prelude::PredefHeader),
            );
            preludes.extend(
                options
                    .forced_includes
                    .iter()
                    .cloned()
                    .map(Prelude::Include),
            );
            preludes.reverse();
        }
        Files {
            directories,
            first_angled_directory: options.quote_directories.len(),
            headers: Vec::with_capacity(USUAL_HEADERS),
            by_path: FxHashMap::with_capacity_and_hasher(2 * USUAL_HEADERS, FxBuildHasher),
            searches: FxHashMap::with_capacity_and_hasher(USUAL_HEADERS, FxBuildHasher),
            lacks_folder: FxHashMap::default(),
            file_ids: FxHashMap::default(),
            once_headers: Vec::new(),
            stack: Vec::new(),
            preludes,
            has_started: false,
            inclusion_count: 0,
            dependencies: Vec::new(),
        }
    }

    #[inline]
    pub fn current(&self) -> &OpenFile {
        self.stack.last().expect("the main file is never left")
    }

    /// How many files include the current one.
    pub fn depth(&self) -> usize {
        self.stack.len() - 1
    }

    /// The name under which the current file was opened.
    pub fn current_name(&self) -> FileId {
        self.headers[self.current().found.header.0].name
    }

    pub fn main_name(&self) -> FileId {
        self.headers[0].name
    }
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The system's words for an error, without its number.
pub(crate) fn describe(error: &std::io::Error) -> String {
    error
        .to_string()
        .split(" (os error")
        .next()
        .unwrap_or_default()
        .into()
}

impl Preprocessor {
    /// The files on disk that have been read, in order, starting with the main file.
    pub fn dependencies(&self) -> &[Dependency] {
        &self.files.dependencies
    }

    /// The name of the source file. For preprocessed input, the name that its first marker gives.
    pub fn main_file_name(&self) -> &[u8] {
        self.context.sources.file_name(self.files.main_name())
    }

    pub(crate) fn file_id(&mut self, name: &[u8]) -> FileId {
        if let Some(&id) = self.files.file_ids.get(name) {
            return id;
        }
        let id = self.context.sources.add_file_name(name);
        self.files.file_ids.insert(name.to_vec(), id);
        id
    }

    pub(crate) fn has_room_for(&mut self, bytes: usize, loc: Loc) -> bool {
        let has_room = self.context.sources.text().len() + bytes <= limits::TEXT_BYTES;
        if !has_room {
            self.exceed("bytes of source text", limits::TEXT_BYTES, loc);
        }
        has_room
    }

    pub(crate) fn open_main_file(&mut self, path: &Path, name: &[u8]) {
        let header = self.read_header(path, name).unwrap_or_else(|error| {
            let message = format!("{}: {}", String::from_utf8_lossy(name), describe(&error));
            self.context.report(Diagnostic::fatal(Loc::NONE, message));
            self.add_memory_header(name, b"")
        });
        self.files.by_path.insert(name.to_vec(), Some(header));
        self.enter(
            Found {
                header,
                is_system: false,
                next_directory: None,
            },
            Loc::NONE,
        );
    }

    /// Begins on the files that come before the main one.
    #[inline]
    pub(crate) fn start(&mut self) {
        if !self.files.has_started {
            self.files.has_started = true;
            self.enter_next_prelude();
        }
    }

    fn enter_next_prelude(&mut self) {
        while self.files.depth() == 0
            && let Some(prelude) = self.files.preludes.pop()
        {
            match prelude {
                Prelude::PredefinedMacros => {
                    self.enter_text(BUILT_IN, self.predefined_macros().as_bytes(), true)
                }
                Prelude::MacroFlags if self.options.macro_flags.is_empty() => {}
                Prelude::MacroFlags => {
                    self.enter_text(b"<command-line>", &self.macro_flag_directives(), false)
                }
                Prelude::PredefHeader => {
                    if let Some(found) = self.search(
                        self.files.first_angled_directory,
                        b"stdc-predef.h",
                        Loc::NONE,
                    ) {
                        self.enter(found, Loc::NONE);
                    }
                }
                Prelude::Include(path) => self.enter_forced(&path),
                Prelude::MacroFile(path) => {
                    let printer = self.printer.take();
                    self.enter_forced(&path);
                    while self.files.depth() > 0 {
                        if self.next_expanded().kind == TokenKind::Eof {
                            self.pop_file();
                        }
                    }
                    self.printer = printer;
                }
            }
        }
    }

    /// The predefined macros do not count: scripts expect their values on the line where they were
    /// named.
    pub(crate) fn is_in_system_header(&self, loc: Loc) -> bool {
        let sources = &self.context.sources;
        sources.is_in_system_file(loc)
            && sources
                .position(loc)
                .is_some_and(|at| sources.file_name(at.file) != BUILT_IN)
    }

    fn enter_text(&mut self, name: &[u8], text: &[u8], is_system: bool) {
        let header = self.add_memory_header(name, text);
        self.enter(
            Found {
                header,
                is_system,
                next_directory: None,
            },
            Loc::NONE,
        );
    }

    fn enter_forced(&mut self, path: &Path) {
        let name = HeaderName {
            text: path.as_os_str().as_bytes().to_vec(),
            is_angled: false,
            loc: Loc::NONE,
        };
        let here = self.open(name.text.clone(), Loc::NONE);
        let here = here.map(|header| Found {
            header,
            is_system: false,
            next_directory: Some(0),
        });
        match here.or_else(|| self.search(0, &name.text, Loc::NONE)) {
            Some(found) => self.enter_unless_guarded(found, Loc::NONE),
            None => self.report_missing(&name),
        }
    }

    pub(crate) fn add_dependency(&mut self, path: PathBuf, is_system: bool) {
        self.files.dependencies.push(Dependency {
            path,
            is_system,
            depth: self.files.stack.len(),
        });
    }

    /// The rest of `#include`, `#include_next` or `#import`.
    pub(crate) fn include(&mut self, kind: IncludeKind) {
        let name = self.header_name();
        if name.is_some() {
            self.expect_end_of_line("include");
        }
        self.end_directive();
        let Some(name) = name else { return };
        let Some(found) = self.find_header(&name, kind) else {
            return self.report_missing(&name);
        };
        if kind == IncludeKind::Import {
            self.mark_once(found.header);
        }
        self.enter_unless_guarded(found, self.context.sources.file_loc(name.loc));
    }

    fn enter_unless_guarded(&mut self, found: Found, from: Loc) {
        let header = &self.files.headers[found.header.0];
        if header
            .guard
            .is_some_and(|guard| self.macros.is_defined(guard))
            || header.is_once && header.was_entered
        {
            return;
        }
        if self.files.depth() >= limits::INCLUDE_DEPTH {
            self.exceed("nested includes", limits::INCLUDE_DEPTH, from);
        } else if self.files.inclusion_count >= limits::INCLUSIONS {
            self.exceed("includes", limits::INCLUSIONS, from);
        } else if !self.is_alias_of_once_header(found.header)
            && self.has_room_for(self.text_of(found.header).len(), from)
        {
            self.enter(found, from);
        }
    }

    fn text_of(&self, header: HeaderId) -> &[u8] {
        &self.context.sources.text()[self.files.headers[header.0].text.clone()]
    }

    /// Whether another path has led to this file, and it said `#pragma once`.
    fn is_alias_of_once_header(&mut self, header: HeaderId) -> bool {
        (0..self.files.once_headers.len()).any(|index| {
            let other = self.files.once_headers[index];
            if other == header || self.text_of(other) != self.text_of(header) {
                return false;
            }
            let [a, b] = [header, other].map(|id| {
                self.host.stamp(as_path(
                    self.context
                        .sources
                        .file_name(self.files.headers[id.0].name),
                ))
            });
            // As in gcc, a copy with the same time counts as the same file.
            a.zip(b)
                .is_some_and(|(a, b)| a.identity == b.identity || a.modified == b.modified)
        })
    }

    fn mark_once(&mut self, header: HeaderId) {
        if !std::mem::replace(&mut self.files.headers[header.0].is_once, true) {
            self.files.once_headers.push(header);
        }
    }

    pub(crate) fn mark_current_once(&mut self) {
        self.mark_once(self.files.current().found.header);
    }

    /// Called after the `#endif` of a conditional that began the file.
    pub(crate) fn note_guard_if_at_end(&mut self, guard: Symbol) {
        if skip_space(
            self.context.sources.text(),
            self.cursor.pos,
            self.cursor.file,
            true,
        ) >= self.cursor.file.end
        {
            let header = self.files.current().found.header;
            self.files.headers[header.0].guard = Some(guard);
        }
    }

    fn enter(&mut self, found: Found, from: Loc) {
        let is_system = found.is_system
            || self
                .files
                .stack
                .last()
                .is_some_and(|includer| includer.is_system);
        let header = &mut self.files.headers[found.header.0];
        let name = header.name;
        let mut range = header.text.clone();
        let is_first_time = !std::mem::replace(&mut header.was_entered, true);
        if is_first_time && header.is_on_disk {
            self.add_dependency(
                as_path(self.context.sources.file_name(name)).to_owned(),
                is_system,
            );
        }
        // Inclusions lie in the order of their entry, and each has text of its own.
        let text = self.context.sources.text_mut();
        let padded = range.start - 1..range.end + ENDING.len() - 2;
        if !is_first_time || padded.end != text.len() {
            let start = text.len() + 1;
            text.extend_from_within(padded);
            range = start..start + range.len();
        }
        self.context.sources.add_inclusion(
            range.start as u32..range.end as u32,
            name,
            from,
            is_system,
        );
        self.context.diagnostics.resume_at(loc_at(range.start));
        self.files.inclusion_count += 1;
        self.print_include_site(from);
        let file = FileRules {
            end: range.end,
            has_line_comments: self.has_line_comments(is_system),
        };
        self.files.stack.push(OpenFile {
            found,
            is_system,
            presumed_name: name,
            first_token: loc_at(skip_space(
                self.context.sources.text(),
                range.start,
                file,
                true,
            )),
            outer_conditionals: self.conditionals.len(),
            resume: self.cursor,
        });
        self.cursor = Cursor {
            pos: range.start - 1,
            file,
            flags: TokenFlags::empty(),
            in_directive: false,
        };
        self.print_file_change(FileChange::Entered);
        self.log(|this| {
            let start = this.context.sources.position(loc_at(range.start))?;
            Some(MacroStep::Enter(from, start.file))
        });
        if is_first_time && !is_system && self.context.may_warn(Warning::Trigraphs) {
            self.warn_of_trigraphs(range.start, file);
        }
    }

    fn has_line_comments(&self, is_system: bool) -> bool {
        let dialect = self.options.language.dialect;
        dialect.gnu
            || dialect.standard >= Standard::C99
            || is_system
            || self.options.input_kind == InputKind::Assembly
    }

    /// Handles the end of the current file. False if that was the main file.
    pub(crate) fn leave_file(&mut self) -> bool {
        let was_included = self.pop_file();
        self.enter_next_prelude();
        was_included
    }

    fn pop_file(&mut self) -> bool {
        for open in self
            .conditionals
            .split_off(self.files.current().outer_conditionals)
        {
            self.context.error(open.loc, "unterminated #if");
        }
        if self.files.depth() == 0 {
            return false;
        }
        self.cursor = self.files.current().resume;
        self.files.stack.pop();
        self.context.diagnostics.resume_at(loc_at(self.cursor.pos));
        self.print_file_change(FileChange::Returned);
        self.log(|_| Some(MacroStep::Leave));
        true
    }

    /// Gives the line after the cursor's a number, a name and a standing.
    pub(crate) fn mark_next_line(&mut self, line: u32, name: FileId, is_system: bool) {
        let is_first_marker = self.options.input_kind == InputKind::Preprocessed
            && self.files.current().presumed_name == self.files.main_name()
            && self
                .context
                .sources
                .position(loc_at(self.cursor.pos))
                .is_some_and(|at| at.line == 1);
        if is_first_marker {
            self.files.headers[0].name = name;
        }
        self.context
            .sources
            .add_line_mark(loc_at(self.cursor.pos + 1), line, name, is_system);
        if let Some(file) = self.files.stack.last_mut() {
            file.presumed_name = name;
            file.is_system = is_system;
        }
        self.cursor.file.has_line_comments = self.has_line_comments(is_system);
        self.print_file_change(FileChange::Same);
    }
}
