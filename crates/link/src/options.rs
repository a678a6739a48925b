//! GNU ld's command line. An option that is not named here makes the link unsupported.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::elf::{self, text};
use crate::failure::{Result, unsupported};
use crate::files::as_path;

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Word(&'a OsStr),
    /// An object that is in memory. The name is only for messages.
    Object {
        name: &'a Path,
        bytes: &'a [u8],
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputKind {
    /// A program at a fixed address.
    #[default]
    Fixed,
    Pie,
    Shared,
    /// An image for one place in a running process; see [`crate::Process`].
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    X86_64,
    Arm64,
}

impl Default for Machine {
    /// The host's.
    fn default() -> Machine {
        if cfg!(target_arch = "aarch64") {
            Machine::Arm64
        } else {
            Machine::X86_64
        }
    }
}

/// The options that hold from their place on the command line onwards.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub as_needed: bool,
    pub whole_archive: bool,
    /// Whether `-l` finds archives only.
    pub is_static: bool,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Path(&'a Path),
    /// What follows `-l`.
    Library(&'a [u8]),
    Memory {
        name: &'a Path,
        bytes: &'a [u8],
    },
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(Source<'a>, Mode),
    StartGroup,
    EndGroup,
}

/// Which of a shared library's own definitions its references are bound to for good.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Symbolic {
    #[default]
    None,
    Functions,
    All,
}

#[derive(Default)]
pub struct Options<'a> {
    pub machine: Machine,
    pub kind: OutputKind,
    pub inputs: Vec<Input<'a>>,
    pub output: Option<&'a Path>,
    pub sysroot: Option<&'a Path>,
    pub library_folders: Vec<&'a Path>,
    pub loader: Option<&'a [u8]>,
    pub entry: Option<&'a [u8]>,
    /// `-u`
    pub wanted: Vec<&'a [u8]>,
    pub wrapped: Vec<&'a [u8]>,
    /// Symbols that the program which loads the output will supply, ahead of any library.
    pub supplied: Vec<&'a [u8]>,
    pub soname: Option<&'a [u8]>,
    pub run_paths: Vec<&'a [u8]>,
    pub link_paths: Vec<&'a [u8]>,
    /// `--disable-new-dtags`: the paths come before `LD_LIBRARY_PATH`, not after.
    pub has_old_run_path: bool,
    pub version_scripts: Vec<&'a Path>,
    pub dependency_file: Option<&'a Path>,
    /// The archives whose symbols are not exported, or `ALL`.
    pub excluded_archives: Vec<&'a [u8]>,
    pub export_all: bool,
    pub symbolic: Symbolic,
    pub no_undefined: bool,
    pub allow_undefined_in_libraries: Option<bool>,
    pub allow_duplicates: bool,
    pub collect_garbage: bool,
    pub build_id: bool,
    pub frame_index: bool,
    pub gnu_hash: bool,
    pub sysv_hash: bool,
    pub strip_debug: bool,
    pub strip_symbols: bool,
    pub no_relro: bool,
    pub bind_now: bool,
    pub executable_stack: Option<bool>,
    pub stack_size: u64,
    /// More bits for `DT_FLAGS_1`.
    pub loader_flags: u32,
    pub fatal_warnings: bool,
}

impl<'a> Options<'a> {
    pub fn parse(arguments: &'a [Argument<'a>]) -> Result<Options<'a>> {
        let mut parser = Parser {
            options: Options {
                gnu_hash: true,
                sysv_hash: true,
                ..Options::default()
            },
            mode: Mode::default(),
            pushed_modes: Vec::new(),
            rest: arguments.iter(),
        };
        while let Some(&argument) = parser.rest.next() {
            match argument {
                Argument::Object { name, bytes } => parser.add(Source::Memory { name, bytes }),
                Argument::Word(word) => parser.word(word.as_bytes())?,
            }
        }
        Ok(parser.options)
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.kind == OutputKind::Shared
    }

    /// Whether the output may be loaded at any address.
    pub(crate) fn is_movable(&self) -> bool {
        matches!(self.kind, OutputKind::Pie | OutputKind::Shared)
    }

    pub(crate) fn is_program(&self) -> bool {
        matches!(self.kind, OutputKind::Fixed | OutputKind::Pie)
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        self.kind == OutputKind::Memory
    }

    pub(crate) fn entry_name(&self) -> &'a [u8] {
        self.entry.unwrap_or(b"_start")
    }
}

struct Parser<'a> {
    options: Options<'a>,
    mode: Mode,
    pushed_modes: Vec<Mode>,
    rest: std::slice::Iter<'a, Argument<'a>>,
}

impl<'a> Parser<'a> {
    fn add(&mut self, source: Source<'a>) {
        self.options.inputs.push(Input::File(source, self.mode));
    }

    fn word(&mut self, word: &'a [u8]) -> Result<()> {
        let option = match word {
            [b'-', b'-', option @ ..] | [b'-', option @ ..] => option,
            [] | [b'@' | b'=' | b'$', ..] => return unsupported(format!("'{}'", text(word))),
            _ => {
                self.add(Source::Path(as_path(word)));
                return Ok(());
            }
        };
        let known = self.switch(option).or_else(|| match word {
            // Other letters also start long options, which may be written with one dash.
            [b'-', b'l' | b'L' | b'm' | b'z' | b'O', _, ..] if !option.starts_with(b"library") => {
                self.valued(&word[1..2], &word[2..])
            }
            _ => match memchr::memchr(b'=', option) {
                Some(at) if at > 1 => self.valued(&option[..at], &option[at + 1..]),
                _ => match self.rest.next()? {
                    Argument::Word(value) => self.valued(option, value.as_bytes()),
                    Argument::Object { .. } => None,
                },
            },
        });
        known.map_or_else(|| unsupported(format!("the option '{}'", text(word))), Ok)
    }

    /// Like the two after it, this gives `None` for what it does not know.
    fn switch(&mut self, option: &[u8]) -> Option<()> {
        let options = &mut self.options;
        match option {
            b"pie" | b"pic-executable" => options.kind = OutputKind::Pie,
            b"no-pie" if options.kind != OutputKind::Shared => options.kind = OutputKind::Fixed,
            b"shared" | b"Bshareable" => options.kind = OutputKind::Shared,
            b"no-dynamic-linker" => options.loader = None,
            b"as-needed" => self.mode.as_needed = true,
            b"no-as-needed" => self.mode.as_needed = false,
            b"whole-archive" => self.mode.whole_archive = true,
            b"no-whole-archive" => self.mode.whole_archive = false,
            b"static" | b"Bstatic" | b"dn" | b"non_shared" => self.mode.is_static = true,
            b"Bdynamic" | b"dy" | b"call_shared" => self.mode.is_static = false,
            b"push-state" => self.pushed_modes.push(self.mode),
            b"pop-state" => self.mode = self.pushed_modes.pop()?,
            b"start-group" | b"(" => options.inputs.push(Input::StartGroup),
            b"end-group" | b")" => options.inputs.push(Input::EndGroup),
            b"export-dynamic" | b"E" => options.export_all = true,
            b"no-export-dynamic" => options.export_all = false,
            b"Bsymbolic" => options.symbolic = Symbolic::All,
            b"Bsymbolic-functions" => options.symbolic = Symbolic::Functions,
            b"Bno-symbolic" => options.symbolic = Symbolic::None,
            b"no-undefined" => options.no_undefined = true,
            b"allow-shlib-undefined" => options.allow_undefined_in_libraries = Some(true),
            b"no-allow-shlib-undefined" => options.allow_undefined_in_libraries = Some(false),
            b"allow-multiple-definition" => options.allow_duplicates = true,
            b"gc-sections" => options.collect_garbage = true,
            b"no-gc-sections" => options.collect_garbage = false,
            b"build-id" => options.build_id = true,
            b"eh-frame-hdr" => options.frame_index = true,
            b"no-eh-frame-hdr" => options.frame_index = false,
            b"enable-new-dtags" => options.has_old_run_path = false,
            b"disable-new-dtags" => options.has_old_run_path = true,
            b"S" | b"strip-debug" => options.strip_debug = true,
            b"s" | b"strip-all" => {
                options.strip_debug = true;
                options.strip_symbols = true;
            }
            b"fatal-warnings" => options.fatal_warnings = true,
            b"no-fatal-warnings" => options.fatal_warnings = false,
            // These ask for what is done anyway, or only tune.
            b"no-copy-dt-needed-entries"
            | b"undefined-version"
            | b"EL"
            | b"fix-cortex-a53-843419"
            | b"relax"
            | b"sort-common"
            | b"no-keep-memory" => {}
            _ => return None,
        }
        Some(())
    }

    fn valued(&mut self, option: &[u8], value: &'a [u8]) -> Option<()> {
        let options = &mut self.options;
        match (option, value) {
            (b"l" | b"library", _) => self.add(Source::Library(value)),
            // These would be paths under the sysroot.
            (b"L" | b"library-path", [b'=' | b'$', ..]) => return None,
            (b"L" | b"library-path", _) => options.library_folders.push(as_path(value)),
            (b"o", _) if options.output.is_none() => options.output = Some(as_path(value)),
            (b"m", b"elf_x86_64") => options.machine = Machine::X86_64,
            (b"m", b"aarch64linux") => options.machine = Machine::Arm64,
            (b"O", [b'0'..=b'9']) => {}
            (b"z", _) => return self.keyword(value),
            (b"e" | b"entry", _) => options.entry = Some(value),
            (b"u" | b"undefined", _) => options.wanted.push(value),
            (b"wrap", _) => options.wrapped.push(value),
            (b"h" | b"soname", [_, ..]) => options.soname = Some(value),
            (b"rpath", _) => options.run_paths.push(value),
            (b"rpath-link", _) => options.link_paths.push(value),
            (b"sysroot", _) => options.sysroot = Some(as_path(value)),
            (b"dynamic-linker", _) => options.loader = Some(value),
            (b"version-script", _) => options.version_scripts.push(as_path(value)),
            (b"dependency-file", _) => options.dependency_file = Some(as_path(value)),
            (b"exclude-libs", _) => {
                let names = value.split(|byte| matches!(byte, b',' | b':'));
                options.excluded_archives.extend(names);
            }
            (b"build-id", b"none") => options.build_id = false,
            (b"hash-style", b"gnu" | b"sysv" | b"both") => {
                options.gnu_hash = value != b"sysv";
                options.sysv_hash = value != b"gnu";
            }
            _ => return None,
        }
        Some(())
    }

    /// What follows `-z`.
    fn keyword(&mut self, keyword: &[u8]) -> Option<()> {
        let options = &mut self.options;
        match keyword {
            b"relro" => options.no_relro = false,
            b"norelro" => options.no_relro = true,
            b"now" => options.bind_now = true,
            b"lazy" => options.bind_now = false,
            b"execstack" => options.executable_stack = Some(true),
            b"noexecstack" => options.executable_stack = Some(false),
            b"defs" => options.no_undefined = true,
            b"undefs" if options.is_shared() => options.no_undefined = false,
            b"muldefs" => options.allow_duplicates = true,
            b"nodelete" => options.loader_flags |= elf::DF_1_NODELETE,
            b"nodlopen" => options.loader_flags |= elf::DF_1_NOOPEN,
            b"origin" => options.loader_flags |= elf::DF_1_ORIGIN,
            // These ask for what is done anyway.
            b"text" | b"combreloc" => {}
            b"separate-code" | b"max-page-size=4096" if options.machine == Machine::X86_64 => {}
            _ => {
                let size = text(keyword.strip_prefix(b"stack-size=")?);
                options.stack_size = match size.strip_prefix("0x") {
                    Some(digits) => u64::from_str_radix(digits, 16).ok()?,
                    // A leading zero would mean octal.
                    None if size.starts_with('0') => return None,
                    None => size.parse().ok()?,
                };
            }
        }
        Some(())
    }
}
