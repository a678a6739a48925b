//! Reads the command line from left to right. The last flag of a kind wins.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use planum_base::{DiagnosticOptions, WarningChange};
use planum_cpp::{MacroFlag, MacroListing};
use planum_target::Target;

use super::settle::Pending;
use super::{Flags, Input, IrForm, Language, LinkKind, Probe, Stage, known, response};
use crate::{Error, Result, depfile, system};

#[derive(Default)]
pub(super) struct Parser {
    pub flags: Flags,
    pub pending: Pending,
    words: std::vec::IntoIter<OsString>,
    /// What `-x` has said of the files that follow.
    language: Option<Language>,
    /// The words of `-Wp,` and `-Xpreprocessor`.
    preprocessor_words: Vec<OsString>,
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
    ("-I", |p, value| {
        push(&mut p.pending.include_directories, value)
    }),
    ("-D", |p, value| {
        p.macro_flag(MacroFlag::Define(value.into_encoded_bytes()))
    }),
    ("-U", |p, value| {
        p.macro_flag(MacroFlag::Undefine(value.into_encoded_bytes()))
    }),
    ("-o", |p, value| {
        set(&mut p.flags.output, Some(value.into()))
    }),
    ("--output", |p, value| {
        set(&mut p.flags.output, Some(value.into()))
    }),
    ("-x", Parser::set_language),
    ("-isystem", |p, value| {
        push(&mut p.pending.system_directories, value)
    }),
    ("-iquote", |p, value| {
        push(&mut p.flags.preprocessor.quote_directories, value)
    }),
    ("-idirafter", |p, value| {
        push(&mut p.pending.after_directories, value)
    }),
    ("-isysroot", |p, value| {
        set(&mut p.pending.header_sysroot, Some(value.into()))
    }),
    ("-include", |p, value| {
        push(&mut p.flags.preprocessor.forced_includes, value)
    }),
    ("--include", |p, value| {
        push(&mut p.flags.preprocessor.forced_includes, value)
    }),
    ("-imacros", |p, value| {
        push(&mut p.flags.preprocessor.macro_files, value)
    }),
    ("-MF", |p, value| {
        set(&mut p.flags.dependencies.file, Some(value.into()))
    }),
    ("-MT", |p, value| {
        p.dependency_target(value.into_encoded_bytes())
    }),
    ("-MQ", |p, value| {
        p.dependency_target(depfile::quote(value.as_bytes()))
    }),
    ("--sysroot", |p, value| {
        set(&mut p.flags.sysroot, Some(value.into()))
    }),
    // `named_target` has read these two.
    ("--target", |_, _| Ok(())),
    ("-target", |_, _| Ok(())),
    ("--param", |_, value| {
        if value.as_bytes().contains(&b'=') {
            Ok(())
        } else {
            Err("'--param' needs NAME=VALUE".into())
        }
    }),
    ("-B", |p, value| push(&mut p.flags.tool_prefixes, value)),
    ("-L", |p, value| {
        push(&mut p.flags.link.library_directories, value)
    }),
    ("-l", |p, value| {
        p.linker_input(OsString::from_iter([OsStr::new("-l"), &value]))
    }),
    ("-Xlinker", Parser::linker_input),
    ("-Xassembler", |p, value| {
        push(&mut p.flags.assembler_arguments, value)
    }),
    ("-Xpreprocessor", |p, value| {
        push(&mut p.preprocessor_words, value)
    }),
    ("-Ttext=", |p, value| p.linker_pair("-Ttext", value)),
    ("-Tdata=", |p, value| p.linker_pair("-Tdata", value)),
    ("-Tbss=", |p, value| p.linker_pair("-Tbss", value)),
    ("-Ttext", |p, value| p.linker_pair("-Ttext", value)),
    ("-T", |p, value| p.linker_pair("-T", value)),
    ("-u", |p, value| p.linker_pair("-u", value)),
    ("-z", |p, value| p.linker_pair("-z", value)),
    ("-e", |p, value| p.linker_pair("-e", value)),
    ("--entry", |p, value| p.linker_pair("-e", value)),
    ("-print-prog-name=", |p, value| {
        p.ask(Probe::ProgramName(value))
    }),
    ("--print-prog-name", |p, value| {
        p.ask(Probe::ProgramName(value))
    }),
    ("-print-file-name=", |p, value| {
        p.ask(Probe::FileName(value))
    }),
    ("--print-file-name", |p, value| {
        p.ask(Probe::FileName(value))
    }),
];

pub fn unrecognized(flag: &str) -> Error {
    format!("unrecognized command-line option '{flag}'").into()
}

pub fn parse(words: Vec<OsString>, default_target: Target) -> Result<Flags> {
    let words = response::expand(words)?;
    let named = named_target(&words)?;
    let mut parser = Parser {
        words: words.into_iter(),
        ..Parser::default()
    };
    parser.flags.is_target_explicit = named.is_some() || default_target != Target::default();
    parser.flags.settings_mut().target = named.unwrap_or(default_target);
    parser.read_words()?;
    parser.read_preprocessor_words()?;
    parser.pending.settle(&mut parser.flags)?;
    Ok(parser.flags)
}

/// The meaning of `-m` flags depends on the target, wherever it is named.
fn named_target(words: &[OsString]) -> Result<Option<Target>> {
    let joined = |word: &OsString| {
        word.as_bytes()
            .strip_prefix(b"--target=")
            .map(|name| OsStr::from_bytes(name).to_owned())
    };
    let name = (0..words.len()).rev().find_map(|at| {
        joined(&words[at]).or_else(|| {
            words
                .get(at + 1)
                .filter(|_| words[at] == "--target" || words[at] == "-target")
                .cloned()
        })
    });
    let Some(name) = name else { return Ok(None) };
    Target::from_triple(&name.to_string_lossy())
        .map(Some)
        .ok_or_else(|| {
            format!(
                "unknown target '{}'; planum has {}",
                name.display(),
                Target::ALL.map(Target::triple).join(", ")
            )
            .into()
        })
}

fn comma_list(list: &[u8]) -> Vec<OsString> {
    list.split(|&byte| byte == b',')
        .map(|word| OsStr::from_bytes(word).to_owned())
        .collect()
}

impl Parser {
    fn read_words(&mut self) -> Result<()> {
        while let Some(word) = self.words.next() {
            match word.as_bytes() {
                [b'-', b'W', b'l', b',', list @ ..] => {
                    self.flags
                        .inputs
                        .extend(comma_list(list).into_iter().map(Input::LinkerArgument));
                }
                [b'-', b'W', b'a', b',', list @ ..] => {
                    self.flags.assembler_arguments.extend(comma_list(list))
                }
                [b'-', b'W', b'p', b',', list @ ..] => {
                    self.preprocessor_words.extend(comma_list(list))
                }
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
        if self.stage_flag(&text)
            || self.link_flag(&text)
            || self.preprocessor_flag(&text)
            || self.probe_flag(&text)
        {
            return Ok(());
        }
        if let Some(reason) = known::refusal(&text) {
            return Err(format!("'{text}' is not supported: planum has no {reason}").into());
        }
        for &(name, action) in WITH_VALUE {
            let value = match word.as_bytes().strip_prefix(name.as_bytes()) {
                Some([]) if !name.ends_with('=') => self
                    .words
                    .next()
                    .ok_or(format!("missing argument to '{name}'"))?,
                Some([b'=', value @ ..]) if name.starts_with("--") => {
                    OsStr::from_bytes(value).to_owned()
                }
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
                flags
                    .diagnostics
                    .levels
                    .change("pedantic", WarningChange::Enable);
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
            "-pie" => self.pending.wants_pie = Some(true),
            "-no-pie" => self.pending.wants_pie = Some(false),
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
            "-nostdinc" => self.pending.no_standard_includes = true,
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
        let probe = match flag
            .strip_prefix('-')
            .filter(|rest| rest.starts_with("-print"))
            .unwrap_or(flag)
        {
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
        };
        self.ask(probe).is_ok()
    }

    /// The first question is the one answered. Scripts count on it with
    /// `-dumpfullversion -dumpversion`.
    fn ask(&mut self, probe: Probe) -> Result<()> {
        self.flags.probe.get_or_insert(probe);
        Ok(())
    }

    fn warning_flag(&mut self, flag: &str) -> Result<()> {
        let diagnostics = &mut self.flags.diagnostics;
        let (name, change) = match &flag[2..] {
            "" => ("extra", WarningChange::Enable),
            "error" => return set(&mut diagnostics.warnings_are_errors, true),
            "no-error" => return set(&mut diagnostics.warnings_are_errors, false),
            "fatal-errors" => return set(&mut diagnostics.max_errors, 1),
            "no-fatal-errors" if diagnostics.max_errors == 1 => {
                return set(
                    &mut diagnostics.max_errors,
                    DiagnosticOptions::default().max_errors,
                );
            }
            "system-headers" => return set(&mut diagnostics.warn_in_system_headers, true),
            "no-system-headers" => return set(&mut diagnostics.warn_in_system_headers, false),
            "error-implicit-function-declaration" => {
                ("implicit-function-declaration", WarningChange::Error)
            }
            name => [
                ("no-error=", WarningChange::NoError),
                ("error=", WarningChange::Error),
                ("no-", WarningChange::Disable),
            ]
            .into_iter()
            .find_map(|(prefix, change)| Some((name.strip_prefix(prefix)?, change)))
            .unwrap_or((name, WarningChange::Enable)),
        };
        if diagnostics.levels.change(name, change)
            || matches!(change, WarningChange::Disable | WarningChange::NoError)
        {
            return Ok(());
        }
        if known::is_foreign_warning(name) {
            self.pending.foreign.push(flag.into());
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
            other => {
                return Err(
                    format!("language '{other}' is not recognized; planum compiles C").into(),
                );
            }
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

    /// As in gcc, these come after all other flags, and among them `-MD` and `-MMD` take a file.
    fn read_preprocessor_words(&mut self) -> Result<()> {
        let mut words = Vec::new();
        for word in std::mem::take(&mut self.preprocessor_words) {
            let takes_file = word == "-MD" || word == "-MMD";
            words.push(word);
            words.extend(takes_file.then(|| "-MF".into()));
            self.flags.dependencies.ignores_output |= takes_file;
        }
        self.words = words.into_iter();
        while let Some(word) = self.words.next() {
            let [b'-', _, ..] = word.as_bytes() else {
                return Err(
                    format!("'{}' is not an option of the preprocessor", word.display()).into(),
                );
            };
            self.flag(&word)?;
        }
        Ok(())
    }
}
