//! Works out what follows from several flags together, and from the environment.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_cpp::{MacroFlag, SearchDirectory, Standard};
use planum_target::{Relocation, Rules, Target};

use super::{DebugLevel, Flags, Input, Language, LinkKind, Stage};
use crate::{Result, system, toolchain};

/// The last second of the year 9999.
const LATEST_DATE: i64 = 253_402_300_799;

/// The flags whose meaning is known only at the end of the command line.
#[derive(Default)]
pub struct Pending {
    pub include_directories: Vec<PathBuf>,
    pub system_directories: Vec<PathBuf>,
    pub after_directories: Vec<PathBuf>,
    pub header_sysroot: Option<PathBuf>,
    pub no_standard_includes: bool,
    pub wants_pie: Option<bool>,
    pub wants_unwind_tables: bool,
    pub color: Option<bool>,
    pub gnu89_inline: Option<bool>,
    pub relocation: Option<Relocation>,
    /// Flags that are only for other languages.
    pub foreign: Vec<String>,
}

impl Pending {
    pub fn settle(self, flags: &mut Flags) -> Result<()> {
        self.settle_search_path(flags);
        self.settle_language(flags);
        self.settle_code(flags)?;
        settle_inputs(flags)?;
        flags.preprocessor.fixed_time = fixed_time()?;
        self.settle_messages(flags);
        Ok(())
    }

    /// A folder that is named twice keeps its first place, except that `-I` never moves a system
    /// folder.
    fn settle_search_path(&self, flags: &mut Flags) {
        let sysroot = self.header_sysroot.as_deref().or(flags.sysroot.as_deref());
        let rooted = |path: &PathBuf| match path.as_os_str().as_bytes().strip_prefix(b"=") {
            Some(rest) => toolchain::under(sysroot, Path::new(OsStr::from_bytes(rest))),
            None => path.clone(),
        };
        let named_system = self
            .system_directories
            .iter()
            .map(rooted)
            .chain(toolchain::paths_in("C_INCLUDE_PATH"));
        let mut system: Vec<_> = named_system.map(SearchDirectory::System).collect();
        if !self.no_standard_includes {
            system.extend(toolchain::include_directories(flags.target(), sysroot));
        }
        system.extend(
            self.after_directories
                .iter()
                .map(rooted)
                .map(SearchDirectory::System),
        );
        let mut user: Vec<_> = self
            .include_directories
            .iter()
            .map(rooted)
            .chain(toolchain::paths_in("CPATH"))
            .collect();
        user.retain(|path| {
            !system
                .iter()
                .any(|other| matches!(other, SearchDirectory::System(other) if other == path))
        });
        let directories = &mut flags.preprocessor.search_directories;
        for directory in user.into_iter().map(SearchDirectory::User).chain(system) {
            if !directories.contains(&directory) {
                directories.push(directory);
            }
        }
    }

    fn settle_language(&self, flags: &mut Flags) {
        let language = &mut flags.preprocessor.language;
        language.gnu89_inline = self
            .gnu89_inline
            .unwrap_or(language.dialect.standard < Standard::C99);
        language.trigraphs |= !language.dialect.gnu && language.dialect.standard < Standard::C23;
        flags.preprocessor.include_predef_header =
            !language.freestanding && !self.no_standard_includes;
        flags.front_end.no_builtin |= language.freestanding;
        flags.preprocessor.features = planum_c::features();
        if flags.link.pthread {
            flags
                .preprocessor
                .macro_flags
                .insert(0, MacroFlag::Define(b"_REENTRANT".into()));
        }
    }

    fn settle_code(&self, flags: &mut Flags) -> Result<()> {
        let settings = &mut flags.preprocessor.settings;
        let is_fixed = settings.mips.no_abicalls || settings.target == Target::Trips;
        if settings.mips.no_abicalls
            && self
                .relocation
                .is_some_and(|relocation| relocation != Relocation::Static)
        {
            return Err("position-independent code requires '-mabicalls'".into());
        }
        if settings.target == Target::Trips
            && (flags.lto || settings.rules.contains(Rules::PROBE_STACK))
        {
            let flag = if flags.lto {
                "-flto"
            } else {
                "-fstack-clash-protection"
            };
            return Err(format!("'{flag}' is not supported for trips").into());
        }
        settings.relocation = if is_fixed {
            Relocation::Static
        } else {
            self.relocation.unwrap_or_default()
        };
        settings.no_unwind_tables &=
            !self.wants_unwind_tables && !flags.preprocessor.language.exceptions;
        if flags.link.kind == LinkKind::Pie
            && (flags.link.is_static || !self.wants_pie.unwrap_or(!is_fixed))
        {
            flags.link.kind = LinkKind::Fixed;
        }
        let has_remarks =
            !flags.passes.remarks.is_empty() || !flags.passes.missed_remarks.is_empty();
        flags.front_end.positions = has_remarks || flags.debug.is_wanted();
        flags.front_end.debug_info = flags.debug.level == DebugLevel::Full;
        flags.passes.verify |= cfg!(debug_assertions);
        // Every object that planum writes asks for this already, so it is no reason to run the
        // assembler.
        let is_assembly = |input: &Input| {
            matches!(
                input,
                Input::Source(_, Language::Assembly | Language::AssemblyWithCpp)
            )
        };
        if !flags.inputs.iter().any(is_assembly) {
            flags
                .assembler_arguments
                .retain(|argument| argument != "--noexecstack");
        }
        Ok(())
    }

    fn settle_messages(&self, flags: &mut Flags) {
        flags.diagnostics.color = self.color.unwrap_or_else(|| {
            let is_set = |name: &str| {
                std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "dumb")
            };
            is_set("TERM") && !is_set("NO_COLOR") && std::io::stderr().is_terminal()
        });
        if flags
            .inputs
            .iter()
            .any(|input| matches!(input, Input::Source(..)))
        {
            for flag in &self.foreign {
                flags.warn(format_args!(
                    "command-line option '{flag}' is valid for C++/ObjC++ but not for C"
                ));
            }
        }
    }
}

fn settle_inputs(flags: &mut Flags) -> Result<()> {
    for input in &mut flags.inputs {
        if matches!(input, Input::LinkerFile(path) if system::is_dash(path)) {
            if flags.stage != Stage::Preprocess {
                return Err("-E or -x is required when the input is standard input".into());
            }
            *input = Input::Source("-".into(), Language::C);
        }
    }
    let rule = &flags.dependencies;
    let shapes_rule = rule.file.is_some() || rule.has_phony_targets || !rule.targets.is_empty();
    let is_preprocessed = |input: &Input| {
        matches!(
            input,
            Input::Source(
                _,
                Language::C | Language::Header | Language::AssemblyWithCpp
            )
        )
    };
    if shapes_rule && !rule.is_wanted && flags.inputs.iter().any(is_preprocessed) {
        return Err("-MF, -MP, -MQ and -MT need one of -M, -MM, -MD and -MMD".into());
    }
    if flags.preprocessor.allow_missing_headers && !flags.dependencies.is_only_output {
        return Err("-MG may only be used with -M or -MM".into());
    }
    Ok(())
}

fn fixed_time() -> Result<Option<i64>> {
    let Some(text) = std::env::var_os("SOURCE_DATE_EPOCH") else {
        return Ok(None);
    };
    let time = text
        .to_string_lossy()
        .parse()
        .ok()
        .filter(|time| (0..=LATEST_DATE).contains(time));
    Ok(Some(time.ok_or(
        "SOURCE_DATE_EPOCH must be a count of seconds since 1970",
    )?))
}
