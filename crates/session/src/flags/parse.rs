//! Reads the command line from left to right. The last flag of a kind wins.
//!
//! The flags with no value are here. The others are in `valued`, `code`, `machine` and `warnings`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use planum_base::WarningChange;
use planum_cpp::MacroListing;
use planum_target::{Environment, Target};

use super::settle::Pending;
use super::{Flags, Input, Language, LinkKind, Probe, Stage, is_dash, known, response};
use crate::error::{Error, Result};
use crate::host::Host;

#[derive(Default)]
pub(super) struct Parser {
    pub flags: Flags,
    pub pending: Pending,
    pub words: std::vec::IntoIter<OsString>,
    /// What `-x` has said of the files that follow.
    pub language: Option<Language>,
    /// The words of `-Wp,` and `-Xpreprocessor`.
    pub preprocessor_words: Vec<OsString>,
}

/// gcc's long spellings of flags that have no value.
const LONG_SPELLINGS: &[(&str, &str)] = &[
    ("--all-warnings", "-Wall"),
    ("--ansi", "-ansi"),
    ("--assemble", "-S"),
    ("--comments", "-C"),
    ("--compile", "-c"),
    ("--debug", "-g"),
    ("--dependencies", "-M"),
    ("--extra-warnings", "-Wextra"),
    ("--no-line-commands", "-P"),
    ("--no-standard-includes", "-nostdinc"),
    ("--no-standard-libraries", "-nostdlib"),
    ("--no-warnings", "-w"),
    ("--optimize", "-O"),
    ("--pedantic", "-pedantic"),
    ("--pedantic-errors", "-pedantic-errors"),
    ("--pie", "-pie"),
    ("--pipe", "-pipe"),
    ("--preprocess", "-E"),
    ("--shared", "-shared"),
    ("--static", "-static"),
    ("--static-pie", "-static-pie"),
    ("--trace-includes", "-H"),
    ("--trigraphs", "-trigraphs"),
    ("--user-dependencies", "-MM"),
    ("--verbose", "-v"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
];

pub fn unrecognized(flag: &str) -> Error {
    format!("unrecognized command-line option '{flag}'").into()
}

/// `default_target` is the one that the program's name asks for.
pub fn parse(words: Vec<OsString>, default_target: Target, host: &dyn Host) -> Result<Flags> {
    let words = super::specs::expand(response::expand(words, host)?, host)?;
    let named = named_target(&words);
    let mut parser = Parser {
        words: words.into_iter(),
        ..Parser::default()
    };
    parser.flags.is_target_explicit = named.is_some() || default_target != Target::default();
    parser.flags.settings_mut().target = default_target;
    if let Some(triple) = named {
        choose_target(&mut parser.flags, triple)?;
    }
    // As in gcc, so that none go into an image for a ROM.
    let settings = parser.flags.settings_mut();
    settings.no_unwind_tables = settings.target.architecture() == planum_target::Architecture::Mips;
    let char_is_unsigned = settings.target.record().layout.char_is_unsigned;
    parser.flags.preprocessor.language.unsigned_char = char_is_unsigned;
    parser.read_words()?;
    parser.read_preprocessor_words()?;
    parser.pending.settle(&mut parser.flags, host)?;
    Ok(parser.flags)
}

/// The meaning of `-m` flags depends on the target, wherever it is named.
fn named_target(words: &[OsString]) -> Option<String> {
    let mut name = None;
    for (at, word) in words.iter().enumerate() {
        if let Some(joined) = word.as_bytes().strip_prefix(b"--target=") {
            name = Some(joined);
        } else if word == "--target" || word == "-target" {
            name = words.get(at + 1).map(|next| next.as_bytes());
        }
    }
    name.map(|name| String::from_utf8_lossy(name).into())
}

fn choose_target(flags: &mut Flags, triple: String) -> Result<()> {
    let Some((environment, target)) = Environment::with_target(&triple) else {
        let known = Target::ALL.map(Target::triple).join(", ");
        return Err(format!("unknown target '{triple}'; planum has {known}").into());
    };
    let is_bare = environment == Environment::Bare;
    let settings = flags.settings_mut();
    settings.target = target;
    settings.environment = environment;
    settings.mips.no_abicalls = is_bare;
    flags.link.is_static = is_bare;
    flags.link.no_start_files = is_bare;
    flags.toolchain = Target::from_triple(&triple).is_none().then_some(triple);
    Ok(())
}

fn comma_list(list: &[u8]) -> impl Iterator<Item = OsString> {
    list.split(|&byte| byte == b',')
        .map(|word| OsStr::from_bytes(word).to_owned())
}

fn short_spelling(flag: &str) -> &str {
    if flag.starts_with("--print-") {
        return &flag[1..];
    }
    if flag.starts_with("--")
        && let Some((_, short)) = LONG_SPELLINGS.iter().find(|(long, _)| *long == flag)
    {
        return short;
    }
    flag
}

/// Whether a flag is worth recording in the output. None that holds a path is, so that builds in
/// different folders can agree.
fn shapes_code(flag: &str) -> bool {
    let is_of_kind = matches!(flag.as_bytes(), [b'-', b'O' | b'f' | b'g' | b'm', ..])
        || flag.starts_with("-std=");
    let others = ["-fdiagnostics", "-fdump", "-fprofile-dir", "-ftime-report"];
    is_of_kind
        && !flag.contains("-prefix-map")
        && !others.iter().any(|other| flag.starts_with(other))
}

impl Parser {
    fn read_words(&mut self) -> Result<()> {
        while let Some(word) = self.words.next() {
            let bytes = word.as_bytes();
            if let Some(list) = bytes.strip_prefix(b"-Wl,") {
                let arguments = comma_list(list).map(Input::LinkerArgument);
                self.flags.inputs.extend(arguments);
            } else if let Some(list) = bytes.strip_prefix(b"-Wa,") {
                self.flags.assembler_arguments.extend(comma_list(list));
            } else if let Some(list) = bytes.strip_prefix(b"-Wp,") {
                self.preprocessor_words.extend(comma_list(list));
            } else if let [b'-', _, ..] = bytes {
                self.flag(&word)?;
            } else {
                self.file(word.into())?;
            }
        }
        Ok(())
    }

    /// As in gcc, these come after all other flags, and among them `-MD` and `-MMD` take a file.
    fn read_preprocessor_words(&mut self) -> Result<()> {
        let mut words = Vec::new();
        for word in std::mem::take(&mut self.preprocessor_words) {
            let takes_file = word == "-MD" || word == "-MMD";
            words.push(word);
            if takes_file {
                words.push("-MF".into());
                self.flags.dependencies.ignores_output = true;
            }
        }
        self.words = words.into_iter();
        while let Some(word) = self.words.next() {
            let [b'-', _, ..] = word.as_bytes() else {
                let word = word.display();
                return Err(format!("'{word}' is not an option of the preprocessor").into());
            };
            self.flag(&word)?;
        }
        Ok(())
    }

    fn file(&mut self, path: PathBuf) -> Result<()> {
        let language = match self.language {
            Some(language) => Some(language),
            None if is_dash(&path) => None,
            None => Language::of_path(&path)?,
        };
        self.flags.inputs.push(match language {
            Some(language) => Input::Source(path, language),
            None => Input::LinkerFile(path),
        });
        Ok(())
    }

    fn flag(&mut self, word: &OsStr) -> Result<()> {
        let text = word.to_string_lossy();
        let flag = short_spelling(&text);
        if let Some(place @ ("" | "=obj" | "=cwd")) = flag
            .strip_prefix("-save-temps")
            .or(flag.strip_prefix("--save-temps"))
        {
            self.flags.kept_stages = Some((place == "=cwd").then(|| ".".into()));
            return Ok(());
        }
        if shapes_code(flag) {
            self.flags.debug.code_flags.extend([" ", flag]);
        }
        if self.stage_flag(flag)
            || self.link_flag(flag)
            || self.preprocessor_flag(flag)
            || self.probe_flag(flag)
        {
            return Ok(());
        }
        if self.probe_code_flag(flag)? {
            return Ok(());
        }
        if let Some(lack) = known::refusal(flag) {
            return Err(format!("'{flag}' is not supported: planum has no {lack}").into());
        }
        if self.valued_flag(word)? {
            return Ok(());
        }
        match flag.as_bytes()[1] {
            b'W' => self.warning_flag(flag),
            _ if let Some(name) = flag.strip_prefix("-ffixed-") => self.fix_register(name),
            b'm' | b'E' | b'G' => self.machine_flag(flag),
            _ => self.code_flag(flag, word.as_bytes()),
        }
    }

    /// Like the three after it, this says whether it knew the flag.
    fn stage_flag(&mut self, flag: &str) -> bool {
        let flags = &mut self.flags;
        match flag {
            "-c" => flags.stage = flags.stage.min(Stage::Object),
            "-S" => flags.stage = flags.stage.min(Stage::Assembly),
            "-E" => flags.stage = Stage::Preprocess,
            "-fsyntax-only" => flags.stage = flags.stage.min(Stage::SyntaxOnly),
            "-emit-ir" => flags.emit_ir = true,
            "-v" => flags.verbose = true,
            "-###" => {
                flags.verbose = true;
                flags.dry_run = true;
            }
            "-w" => flags.diagnostics.no_warnings = true,
            "-pedantic" | "-pedantic-errors" => {
                let diagnostics = &mut flags.diagnostics;
                diagnostics.levels.change("pedantic", WarningChange::Enable);
                diagnostics.pedantic_errors |= flag == "-pedantic-errors";
            }
            "-fintegrated-as" | "-integrated-as" => self.flags.uses_system_assembler = false,
            "-fno-integrated-as" | "-no-integrated-as" => self.flags.uses_system_assembler = true,
            "-pipe" | "-no-canonical-prefixes" | "-pass-exit-codes" | "-no-integrated-cpp" => {}
            _ => return false,
        }
        true
    }

    fn link_flag(&mut self, flag: &str) -> bool {
        let link = &mut self.flags.link;
        match flag {
            "-shared" => link.kind = LinkKind::Shared,
            "-r" => link.kind = LinkKind::Relocatable,
            "-static-pie" => {
                link.kind = LinkKind::StaticPie;
                link.is_static = true;
            }
            "-static" => link.is_static = true,
            "-pie" => self.pending.wants_pie = Some(true),
            "-no-pie" => self.pending.wants_pie = Some(false),
            "-static-libgcc" => link.static_libgcc = true,
            "-shared-libgcc" => link.static_libgcc = false,
            "-static-libstdc++" => {}
            "-nostdlib" => {
                link.no_start_files = true;
                link.no_default_libraries = true;
            }
            "-nostartfiles" => link.no_start_files = true,
            "-nodefaultlibs" => link.no_default_libraries = true,
            "-nolibc" => link.no_libc = true,
            "-pthread" => link.pthread = true,
            "-rdynamic" | "-export-dynamic" => link.arguments.push("--export-dynamic".into()),
            "-s" | "-N" | "-n" | "-t" => link.arguments.push(flag.into()),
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
                    flags.stage = Stage::Preprocess;
                    flags.dependencies.is_only_output = true;
                    flags.diagnostics.no_warnings = true;
                }
            }
            _ => return false,
        }
        true
    }

    fn probe_flag(&mut self, flag: &str) -> bool {
        self.ask(match flag {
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

    /// The first question is the one answered. Scripts count on it with
    /// `-dumpfullversion -dumpversion`.
    pub(super) fn ask(&mut self, probe: Probe) {
        self.flags.probe.get_or_insert(probe);
    }
}
