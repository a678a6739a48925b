//! Reads the command line from left to right. The last flag of a kind wins.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_base::WarningChange;
use planum_cpp::{MacroFlag, MacroListing, SearchDirectory, Standard};
use planum_target::{Relocation, Target};

use super::{Flags, Input, IrForm, Language, LinkKind, Probe, Stage, known, response};
use crate::{Error, Result, depfile, system, toolchain};

pub(super) struct Parser {
    pub flags: Flags,
    words: std::vec::IntoIter<OsString>,
    language: Option<Language>,
    include_directories: Vec<PathBuf>,
    system_directories: Vec<PathBuf>,
    after_directories: Vec<PathBuf>,
    header_sysroot: Option<PathBuf>,
    no_standard_includes: bool,
    wants_pie: Option<bool>,
    pub color: Option<bool>,
    pub gnu89_inline: Option<bool>,
    pub relocation: Option<Relocation>,
    /// Flags that are only for other languages.
    pub foreign: Vec<String>,
}

type Action = fn(&mut Parser, OsString) -> Result<()>;

fn push<T: From<OsString>>(list: &mut Vec<T>, value: OsString) -> Result<()> {
    list.push(value.into());
    Ok(())
}

fn set<T>(place: &mut T, value: T) -> Result<()> {
    *place = value;
    Ok(())
}

/// Flags whose value is joined to them, or is the next word. A long flag is joined by `=`.
/// Where one name starts another, the longer comes first.
const WITH_VALUE: &[(&str, Action)] = &[
    ("-I", |p, value| push(&mut p.include_directories, value)),
    ("-D", |p, value| p.macro_flag(MacroFlag::Define(value.into_encoded_bytes()))),
    ("-U", |p, value| p.macro_flag(MacroFlag::Undefine(value.into_encoded_bytes()))),
    ("-o", |p, value| set(&mut p.flags.output, Some(value.into()))),
    ("--output", |p, value| set(&mut p.flags.output, Some(value.into()))),
    ("-x", Parser::set_language),
    ("-isystem", |p, value| push(&mut p.system_directories, value)),
    ("-iquote", |p, value| push(&mut p.flags.preprocessor.quote_directories, value)),
    ("-idirafter", |p, value| push(&mut p.after_directories, value)),
    ("-isysroot", |p, value| set(&mut p.header_sysroot, Some(value.into()))),
    ("-include", |p, value| push(&mut p.flags.preprocessor.forced_includes, value)),
    ("--include", |p, value| push(&mut p.flags.preprocessor.forced_includes, value)),
    ("-imacros", |p, value| push(&mut p.flags.preprocessor.macro_files, value)),
    ("-MF", |p, value| set(&mut p.flags.dependencies.file, Some(value.into()))),
    ("-MT", |p, value| p.dependency_target(value.into_encoded_bytes())),
    ("-MQ", |p, value| p.dependency_target(depfile::quote(value.as_bytes()))),
    ("--sysroot", |p, value| set(&mut p.flags.sysroot, Some(value.into()))),
    ("--target", |_, _| Ok(())),
    ("-target", |_, _| Ok(())),
    ("--param", |_, _| Ok(())),
    ("-B", |p, value| push(&mut p.flags.tool_prefixes, value)),
    ("-L", |p, value| push(&mut p.flags.link.library_directories, value)),
    ("-l", |p, value| p.linker_input(OsString::from_iter([OsStr::new("-l"), &value]))),
    ("-Xlinker", Parser::linker_input),
    ("-Xassembler", |p, value| push(&mut p.flags.assembler_arguments, value)),
    ("-Xpreprocessor", |p, value| p.preprocessor_words(vec![value])),
    ("-Ttext=", |p, value| p.linker_pair("-Ttext", value)),
    ("-Tdata=", |p, value| p.linker_pair("-Tdata", value)),
    ("-Tbss=", |p, value| p.linker_pair("-Tbss", value)),
    ("-Ttext", |p, value| p.linker_pair("-Ttext", value)),
    ("-T", |p, value| p.linker_pair("-T", value)),
    ("-u", |p, value| p.linker_pair("-u", value)),
    ("-z", |p, value| p.linker_pair("-z", value)),
    ("-e", |p, value| p.linker_pair("-e", value)),
    ("--entry", |p, value| p.linker_pair("-e", value)),
    ("-print-prog-name=", |p, value| set(&mut p.flags.probe, Some(Probe::ProgramName(value)))),
    ("--print-prog-name", |p, value| set(&mut p.flags.probe, Some(Probe::ProgramName(value)))),
    ("-print-file-name=", |p, value| set(&mut p.flags.probe, Some(Probe::FileName(value)))),
    ("--print-file-name", |p, value| set(&mut p.flags.probe, Some(Probe::FileName(value)))),
];

pub(super) fn unrecognized(flag: &str) -> Error {
    format!("unrecognized command-line option '{flag}'").into()
}

pub fn parse(words: Vec<OsString>, default_target: Target) -> Result<Flags> {
    let words = response::expand(words)?;
    let mut flags = Flags::default();
    let named = named_target(&words)?;
    flags.is_target_explicit = named.is_some() || default_target != Target::default();
    flags.preprocessor.settings.target = named.unwrap_or(default_target);
    let mut parser = Parser {
        flags,
        words: words.into_iter(),
        language: None,
        include_directories: Vec::new(),
        system_directories: Vec::new(),
        after_directories: Vec::new(),
        header_sysroot: None,
        no_standard_includes: false,
        wants_pie: None,
        color: None,
        gnu89_inline: None,
        relocation: None,
        foreign: Vec::new(),
    };
    parser.read_words()?;
    parser.finish()
}

/// The meaning of `-m` flags depends on the target, wherever it is named.
fn named_target(words: &[OsString]) -> Result<Option<Target>> {
    let joined =
        |word: &OsString| word.as_bytes().strip_prefix(b"--target=").map(|name| OsStr::from_bytes(name).to_owned());
    let name = (0..words.len()).rev().find_map(|at| {
        joined(&words[at])
            .or_else(|| words.get(at + 1).filter(|_| words[at] == "--target" || words[at] == "-target").cloned())
    });
    let Some(name) = name else { return Ok(None) };
    Target::from_triple(&name.to_string_lossy()).map(Some).ok_or_else(|| {
        format!("unknown target '{}'; planum has {}", name.display(), Target::ALL.map(Target::triple).join(", ")).into()
    })
}

fn comma_list(list: &[u8]) -> Vec<OsString> {
    list.split(|&byte| byte == b',').map(|word| OsStr::from_bytes(word).to_owned()).collect()
}

impl Parser {
    fn read_words(&mut self) -> Result<()> {
        while let Some(word) = self.words.next() {
            match word.as_bytes() {
                [b'-', b'W', b'l', b',', list @ ..] => {
                    self.flags.inputs.extend(comma_list(list).into_iter().map(Input::LinkerArgument));
                }
                [b'-', b'W', b'a', b',', list @ ..] => self.flags.assembler_arguments.extend(comma_list(list)),
                [b'-', b'W', b'p', b',', list @ ..] => self.preprocessor_words(comma_list(list))?,
                [b'-', _, ..] => self.flag(&word)?,
                _ => self.file(word.into())?,
            }
        }
        Ok(())
    }

    fn file(&mut self, path: PathBuf) -> Result<()> {
        let language = match self.language {
            None if system::is_dash(&path) => None,
            None => Language::of_path(&path)?,
            named => named,
        };
        self.flags.inputs.push(match language {
            Some(language) => Input::Source(path, language),
            None => Input::LinkerFile(path),
        });
        Ok(())
    }

    fn flag(&mut self, word: &OsStr) -> Result<()> {
        let text = word.to_string_lossy();
        if self.stage_flag(&text) || self.link_flag(&text) || self.preprocessor_flag(&text) || self.probe_flag(&text) {
            return Ok(());
        }
        if let Some(reason) = known::refusal(&text) {
            return Err(format!("'{text}' is not supported: planum has no {reason}").into());
        }
        for &(name, action) in WITH_VALUE {
            let value = match word.as_bytes().strip_prefix(name.as_bytes()) {
                Some([]) if !name.ends_with('=') => self.words.next().ok_or(format!("missing argument to '{name}'"))?,
                Some([b'=', value @ ..]) if name.starts_with("--") => OsStr::from_bytes(value).to_owned(),
                Some(value) if !name.starts_with("--") => OsStr::from_bytes(value).to_owned(),
                _ => continue,
            };
            return action(self, value);
        }
        match text.as_bytes()[1] {
            b'W' => self.warning_flag(&text),
            _ => self.code_flag(&text, word.as_bytes()),
        }
    }

    fn stage_flag(&mut self, flag: &str) -> bool {
        let flags = &mut self.flags;
        match flag {
            "-c" => flags.stage = flags.stage.min(Stage::Object),
            "-S" => flags.stage = flags.stage.min(Stage::Assembly),
            "-E" => flags.stage = Stage::Preprocess,
            "-fsyntax-only" => flags.stage = flags.stage.min(Stage::SyntaxOnly),
            "-emit-ir" => flags.emit_ir = true,
            "-v" | "--verbose" => flags.verbose = true,
            "-###" => (flags.verbose, flags.dry_run) = (true, true),
            "-w" | "--no-warnings" => flags.diagnostics.no_warnings = true,
            "-pedantic" | "--pedantic" | "-pedantic-errors" | "--pedantic-errors" => {
                flags.diagnostics.levels.change("pedantic", WarningChange::Enable);
                flags.diagnostics.pedantic_errors |= flag.ends_with("errors");
            }
            "-pipe" | "-no-canonical-prefixes" | "-pass-exit-codes" | "-no-integrated-cpp" => {}
            _ => return false,
        }
        true
    }

    fn link_flag(&mut self, flag: &str) -> bool {
        let link = &mut self.flags.link;
        match flag {
            "-shared" | "--shared" => link.kind = LinkKind::Shared,
            "-r" => link.kind = LinkKind::Relocatable,
            "-static-pie" => (link.kind, link.is_static) = (LinkKind::StaticPie, true),
            "-static" | "--static" => link.is_static = true,
            "-pie" => self.wants_pie = Some(true),
            "-no-pie" => self.wants_pie = Some(false),
            "-static-libgcc" => link.static_libgcc = true,
            "-shared-libgcc" => link.static_libgcc = false,
            "-static-libstdc++" => {}
            "-nostdlib" => (link.no_start_files, link.no_default_libraries) = (true, true),
            "-nostartfiles" => link.no_start_files = true,
            "-nodefaultlibs" => link.no_default_libraries = true,
            "-nolibc" => link.no_libc = true,
            "-pthread" => link.pthread = true,
            "-rdynamic" | "-export-dynamic" => link.arguments.push("--export-dynamic".into()),
            "-s" | "-N" | "-n" => link.arguments.push(flag.into()),
            _ => return false,
        }
        true
    }

    fn preprocessor_flag(&mut self, flag: &str) -> bool {
        let flags = &mut self.flags;
        match flag {
            "-P" => flags.print.no_line_markers = true,
            "-C" => flags.print.keep_comments = true,
            "-dM" => flags.print.macros = MacroListing::Only,
            "-dD" => flags.print.macros = MacroListing::InPlace,
            "-H" => flags.lists_headers = true,
            "-undef" => flags.preprocessor.no_predefined_macros = true,
            "-nostdinc" => self.no_standard_includes = true,
            "-trigraphs" => flags.preprocessor.language.trigraphs = true,
            "-MP" => flags.dependencies.has_phony_targets = true,
            "-MG" => flags.preprocessor.allow_missing_headers = true,
            "-M" | "-MM" | "-MD" | "-MMD" => {
                flags.dependencies.is_wanted = true;
                flags.dependencies.omits_system_headers = flag.starts_with("-MM");
                if !flag.ends_with('D') {
                    (flags.stage, flags.dependencies.is_only_output) = (Stage::Preprocess, true);
                    flags.diagnostics.no_warnings = true;
                }
            }
            _ => return false,
        }
        true
    }

    fn probe_flag(&mut self, flag: &str) -> bool {
        self.flags.probe =
            Some(match flag.strip_prefix('-').filter(|rest| rest.starts_with("-print")).unwrap_or(flag) {
                "--help" => Probe::Help,
                "--version" => Probe::Version,
                "-dumpmachine" | "-print-multiarch" => Probe::Machine,
                "-dumpversion" => Probe::MajorVersion,
                "-dumpfullversion" => Probe::FullVersion,
                "-print-search-dirs" => Probe::SearchDirectories,
                "-print-libgcc-file-name" => Probe::FileName("libgcc.a".into()),
                "-print-multi-os-directory" => Probe::MultiOsDirectory,
                "-print-multi-directory" => Probe::MultiDirectory,
                "-print-multi-lib" => Probe::MultiLib,
                "-print-sysroot" => Probe::Sysroot,
                _ => return false,
            });
        true
    }

    fn warning_flag(&mut self, flag: &str) -> Result<()> {
        let diagnostics = &mut self.flags.diagnostics;
        let (name, change) = match &flag[2..] {
            "" => ("extra", WarningChange::Enable),
            "error" => return set(&mut diagnostics.warnings_are_errors, true),
            "no-error" => return set(&mut diagnostics.warnings_are_errors, false),
            "fatal-errors" => return set(&mut diagnostics.max_errors, 1),
            "system-headers" => return set(&mut diagnostics.warn_in_system_headers, true),
            "no-system-headers" => return set(&mut diagnostics.warn_in_system_headers, false),
            "error-implicit-function-declaration" => ("implicit-function-declaration", WarningChange::Error),
            name => [
                ("no-error=", WarningChange::NoError),
                ("error=", WarningChange::Error),
                ("no-", WarningChange::Disable),
            ]
            .into_iter()
            .find_map(|(prefix, change)| Some((name.strip_prefix(prefix)?, change)))
            .unwrap_or((name, WarningChange::Enable)),
        };
        if diagnostics.levels.change(name, change) || matches!(change, WarningChange::Disable | WarningChange::NoError)
        {
            return Ok(());
        }
        if known::is_foreign_warning(name) {
            self.foreign.push(flag.into());
        } else if !known::is_gcc_warning(name) {
            return Err(unrecognized(flag));
        }
        Ok(())
    }

    fn set_language(&mut self, name: OsString) -> Result<()> {
        self.language = Some(match &*name.to_string_lossy() {
            "none" => return set(&mut self.language, None),
            "c" => Language::C,
            "c-header" => Language::Header,
            "cpp-output" => Language::Preprocessed,
            "assembler" => Language::Assembly,
            "assembler-with-cpp" => Language::AssemblyWithCpp,
            "pir" => Language::Ir(IrForm::Text),
            "pbc" => Language::Ir(IrForm::Bytecode),
            "ir" => Language::Ir(IrForm::Llvm),
            other => return Err(format!("language '{other}' is not recognized; planum compiles C").into()),
        });
        Ok(())
    }

    fn macro_flag(&mut self, flag: MacroFlag) -> Result<()> {
        self.flags.preprocessor.macro_flags.push(flag);
        Ok(())
    }

    fn dependency_target(&mut self, target: Vec<u8>) -> Result<()> {
        self.flags.dependencies.targets.push(target);
        Ok(())
    }

    fn linker_input(&mut self, argument: OsString) -> Result<()> {
        self.flags.inputs.push(Input::LinkerArgument(argument));
        Ok(())
    }

    fn linker_pair(&mut self, name: &str, value: OsString) -> Result<()> {
        self.flags.link.arguments.extend([name.into(), value]);
        Ok(())
    }

    /// The words of `-Wp,`, where `-MD` and `-MMD` take a file.
    fn preprocessor_words(&mut self, mut words: Vec<OsString>) -> Result<()> {
        if let Some(at) = words.iter().position(|word| word == "-MD" || word == "-MMD") {
            words.insert(at + 1, "-MF".into());
            self.flags.dependencies.ignores_output = true;
        }
        let outer = std::mem::replace(&mut self.words, words.into_iter());
        let result = self.read_words();
        self.words = outer;
        result
    }

    fn finish(mut self) -> Result<Flags> {
        self.settle_search_path();
        self.settle_code()?;
        let flags = &mut self.flags;
        if flags.link.kind == LinkKind::Pie {
            let is_pie = !flags.link.is_static && self.wants_pie.unwrap_or(!flags.settings().mips.no_abicalls);
            flags.link.kind = if is_pie { LinkKind::Pie } else { LinkKind::Fixed };
        }
        for input in &mut flags.inputs {
            if matches!(input, Input::LinkerFile(path) if system::is_dash(path)) {
                if flags.stage != Stage::Preprocess {
                    return Err("-E or -x is required when the input is standard input".into());
                }
                *input = Input::Source("-".into(), Language::C);
            }
        }
        if flags.preprocessor.allow_missing_headers && !flags.dependencies.is_only_output {
            return Err("-MG may only be used with -M or -MM".into());
        }
        if let Some(text) = std::env::var_os("SOURCE_DATE_EPOCH") {
            let time = text.to_string_lossy().parse().ok().filter(|time| (0..=253_402_300_799).contains(time));
            flags.preprocessor.fixed_time =
                Some(time.ok_or("SOURCE_DATE_EPOCH must be a count of seconds since 1970")?);
        }
        flags.diagnostics.color = self.color.unwrap_or_else(|| {
            let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "dumb");
            is_set("TERM") && !is_set("NO_COLOR") && std::io::stderr().is_terminal()
        });
        if !flags.diagnostics.no_warnings && flags.inputs.iter().any(|input| matches!(input, Input::Source(..))) {
            for flag in &self.foreign {
                system::say(&format!(
                    "planum: warning: command-line option '{flag}' is valid for C++/ObjC++ but not for C\n"
                ));
            }
        }
        Ok(self.flags)
    }

    /// Works out what follows from several flags together.
    fn settle_code(&mut self) -> Result<()> {
        let flags = &mut self.flags;
        let (settings, language) = (&mut flags.preprocessor.settings, &mut flags.preprocessor.language);
        let is_fixed = settings.mips.no_abicalls || settings.target == Target::Trips;
        if settings.mips.no_abicalls && self.relocation.is_some_and(|relocation| relocation != Relocation::Static) {
            return Err("position-independent code requires '-mabicalls'".into());
        }
        settings.relocation = if is_fixed { Relocation::Static } else { self.relocation.unwrap_or_default() };
        language.gnu89_inline = self.gnu89_inline.unwrap_or(language.dialect.standard < Standard::C99);
        language.trigraphs |= !language.dialect.gnu && language.dialect.standard < Standard::C23;
        flags.preprocessor.include_predef_header = !language.freestanding && !self.no_standard_includes;
        flags.front_end.no_builtin |= language.freestanding;
        flags.preprocessor.features = planum_c::features();
        if flags.link.pthread {
            flags.preprocessor.macro_flags.insert(0, MacroFlag::Define(b"_REENTRANT".into()));
        }
        let has_remarks = !flags.passes.remarks.is_empty() || !flags.passes.missed_remarks.is_empty();
        flags.front_end.positions = has_remarks || flags.debug.level > super::DebugLevel::None;
        flags.front_end.debug_info = flags.debug.level == super::DebugLevel::Full;
        Ok(())
    }

    /// A folder that is named twice keeps its first place, except that `-I` never moves a system folder.
    fn settle_search_path(&mut self) {
        let sysroot = self.header_sysroot.as_deref().or(self.flags.sysroot.as_deref());
        let rooted = |path: PathBuf| match path.as_os_str().as_bytes().strip_prefix(b"=") {
            Some(rest) => toolchain::under(sysroot, Path::new(OsStr::from_bytes(rest))),
            None => path,
        };
        let listed = |own: &mut Vec<PathBuf>, variable: &str| {
            std::mem::take(own).into_iter().map(rooted).chain(toolchain::paths_in(variable)).collect::<Vec<_>>()
        };
        let mut system: Vec<_> =
            listed(&mut self.system_directories, "C_INCLUDE_PATH").into_iter().map(SearchDirectory::System).collect();
        if !self.no_standard_includes {
            system.extend(toolchain::include_directories(self.flags.target(), sysroot));
        }
        system.extend(self.after_directories.drain(..).map(rooted).map(SearchDirectory::System));
        let mut user = listed(&mut self.include_directories, "CPATH");
        user.retain(|path| {
            !system.iter().any(|other| matches!(other, SearchDirectory::System(other) if other == path))
        });
        let directories = &mut self.flags.preprocessor.search_directories;
        for directory in user.into_iter().map(SearchDirectory::User).chain(system) {
            if !directories.contains(&directory) {
                directories.push(directory);
            }
        }
    }
}
