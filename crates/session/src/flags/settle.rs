//! Works out what follows from several flags together, and from the environment.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_cpp::{MacroFlag, SearchDirectory, Standard};
use planum_target::{Architecture, OptLevel, Relocation, Rules, Target};

use super::{DebugLevel, Flags, Input, Language, LinkKind, RuleTarget, Stage, is_dash};
use crate::error::Result;
use crate::host::{FolderId, Host};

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
    /// `-Ofast`
    pub is_fast_level: bool,
    /// `-Og`
    pub is_debug_level: bool,
    /// The `-f` flags about [`Rules`], which override the level wherever it stands.
    pub rule_flags: Vec<(String, bool)>,
    pub extensions: planum_target::ExtensionChoices,
    pub math_errno: Option<bool>,
    pub color: Option<bool>,
    pub gnu89_inline: Option<bool>,
    pub relocation: Option<Relocation>,
    /// Flags that are only for other languages.
    pub foreign: Vec<String>,
}

/// An absolute path, moved under the sysroot.
pub fn under(sysroot: Option<&Path>, path: &Path) -> PathBuf {
    match sysroot {
        Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
        None => path.into(),
    }
}

fn has_source(flags: &Flags, is_wanted: impl Fn(Language) -> bool) -> bool {
    let mut inputs = flags.inputs.iter();
    inputs.any(|input| matches!(input, &Input::Source(_, language) if is_wanted(language)))
}

impl Pending {
    pub fn settle(self, flags: &mut Flags, host: &dyn Host) -> Result<()> {
        self.settle_search_path(flags, host);
        self.settle_language(flags);
        self.settle_rules(flags);
        self.settle_relocation(flags)?;
        settle_code(flags)?;
        super::probes::settle(flags)?;
        settle_standard_input(flags)?;
        settle_dependencies(flags, host)?;
        flags.preprocessor.fixed_time = fixed_time(host)?;
        flags.tool_prefixes.extend(host.paths_in("COMPILER_PATH"));
        self.settle_messages(flags, host);
        Ok(())
    }

    fn settle_search_path(&self, flags: &mut Flags, host: &dyn Host) {
        let sysroot = self.header_sysroot.as_deref().or(flags.sysroot.as_deref());
        let rooted = |path: &PathBuf| {
            let bytes = path.as_os_str().as_bytes();
            match bytes.strip_prefix(b"=").or(bytes.strip_prefix(b"$SYSROOT")) {
                Some(rest) => under(sysroot, Path::new(OsStr::from_bytes(rest))),
                None => path.clone(),
            }
        };
        let mut named = Vec::new();
        named.extend(flags.tool_prefixes.iter().map(|path| path.join("include")));
        named.extend(self.system_directories.iter().map(rooted));
        named.extend(host.paths_in("C_INCLUDE_PATH"));
        let mut system: Vec<_> = named.into_iter().map(SearchDirectory::System).collect();
        let mut standard_count = 0;
        if !self.no_standard_includes {
            let standard = standard_directories(flags, sysroot);
            standard_count = standard.len();
            system.extend(standard);
        }
        let after = self.after_directories.iter().map(rooted);
        system.extend(after.map(SearchDirectory::System));

        let mut user: Vec<_> = self.include_directories.iter().map(rooted).collect();
        user.extend(host.paths_in("CPATH"));
        let preprocessor = &mut flags.preprocessor;
        let mut quoted: Vec<_> = preprocessor.quote_directories.iter().map(rooted).collect();

        // The standard folders differ from each other, so alone they need no look at the disk.
        if system.len() > standard_count || !user.is_empty() || !quoted.is_empty() {
            remove_repeats(&mut quoted, &mut user, &mut system, host);
        }
        preprocessor.quote_directories = quoted;
        let user = user.into_iter().map(SearchDirectory::User);
        preprocessor.search_directories = user.chain(system).collect();
    }

    fn settle_language(&self, flags: &mut Flags) {
        let preprocessor = &mut flags.preprocessor;
        let language = &mut preprocessor.language;
        let standard = language.dialect.standard;
        language.gnu89_inline = self.gnu89_inline.unwrap_or(standard < Standard::C99);
        language.trigraphs |= !language.dialect.gnu && standard < Standard::C23;
        flags.front_end.no_builtin |= language.freestanding;
        preprocessor.include_predef_header = !language.freestanding && !self.no_standard_includes;
        preprocessor.features = planum_c::features();
        if flags.link.pthread {
            let reentrant = MacroFlag::Define(b"_REENTRANT".into());
            preprocessor.macro_flags.insert(0, reentrant);
        }
    }

    fn settle_rules(&self, flags: &mut Flags) {
        let settings = &mut flags.preprocessor.settings;
        // As in gcc, `-O1` and `-Og` keep every frame for backtraces.
        let keeps_frames = settings.opt_level == OptLevel::O1;
        settings.rules.set(Rules::NO_TAIL_CALLS, keeps_frames);
        settings.rules.set(Rules::FAST_MATH, self.is_fast_level);
        // Without a frame pointer, gdb stops before the parameters have been stored.
        settings.rules.set(
            Rules::KEEP_VARIABLES | Rules::FRAME_POINTER,
            self.is_debug_level,
        );
        for (name, is_on) in &self.rule_flags {
            settings.rules.obey_flag(name, *is_on);
        }
        // As in gcc, regrouping could change a zero's sign or an exception, so it needs all three.
        let unwatched = Rules::NO_SIGNED_ZEROS | Rules::NO_TRAPPING_MATH;
        if !settings.rules.contains(unwatched) {
            settings.rules -= Rules::ASSOCIATIVE_MATH;
        }
        // Linux's objtool cannot follow planum's tables.
        if settings.is_kernel {
            settings.rules |= Rules::NO_JUMP_TABLES;
        }
        settings.mips.has_paired_floats |= settings.mips.isa == planum_target::MipsIsa::I;
        if self.wants_unwind_tables || flags.preprocessor.language.exceptions {
            settings.no_unwind_tables = false;
        }
        flags.preprocessor.language.no_math_errno = !self.math_errno.unwrap_or(!self.is_fast_level);
    }

    fn settle_relocation(&self, flags: &mut Flags) -> Result<()> {
        let settings = &mut flags.preprocessor.settings;
        let asks_to_move = matches!(self.relocation, Some(Relocation::Pic | Relocation::Pie));
        if settings.mips.no_abicalls && asks_to_move {
            return Err("position-independent code requires '-mabicalls'".into());
        }
        let has_loader = settings.target.record().system.is_some();
        let can_move = has_loader && !settings.mips.no_abicalls;
        settings.relocation = if can_move {
            self.relocation.unwrap_or_default()
        } else {
            Relocation::Static
        };
        let link = &mut flags.link;
        let is_pie = !link.is_static && self.wants_pie.unwrap_or(can_move);
        if link.kind == LinkKind::Pie && !is_pie {
            link.kind = LinkKind::Fixed;
        }
        Ok(())
    }

    fn settle_messages(&self, flags: &mut Flags, host: &dyn Host) {
        flags.diagnostics.color = self.color.unwrap_or_else(|| {
            let value = |name: &str| host.variable(name).unwrap_or_default();
            let terminal = value("TERM");
            let has_color = !terminal.is_empty() && terminal != "dumb";
            has_color && value("NO_COLOR").is_empty() && host.has_terminal()
        });
        if has_source(flags, |_| true) {
            for flag in &self.foreign {
                // Meson looks for these words.
                let reason = "is valid for C++/ObjC++ but not for C";
                let warning = format!("command-line option '{flag}' {reason}");
                flags.warnings.push(warning);
            }
        }
    }
}

/// As in gcc, a folder that is named twice, by any spelling, keeps its first place, except that
/// `-I` never moves a system folder. Folders that do not exist are dropped.
fn remove_repeats(
    quoted: &mut Vec<PathBuf>,
    user: &mut Vec<PathBuf>,
    system: &mut Vec<SearchDirectory>,
    host: &dyn Host,
) {
    let note_first = |seen: &mut HashSet<FolderId>, path: &Path| {
        host.folder_id(path).is_some_and(|id| seen.insert(id))
    };
    let mut seen = HashSet::new();
    system.retain(|directory| match directory {
        SearchDirectory::System(path) => note_first(&mut seen, path),
        _ => true,
    });
    let mut seen_quoted = seen.clone();
    user.retain(|path| note_first(&mut seen, path));
    quoted.retain(|path| note_first(&mut seen_quoted, path));
    // Where the two lists join, `#include_next` must not meet the same folder again.
    if let (Some(last), Some(first)) = (quoted.last(), user.first())
        && host.folder_id(last) == host.folder_id(first)
    {
        quoted.pop();
    }
}

/// The names and texts of the C library's headers, for a target whose library is inside planum.
pub fn own_library_headers(target: Target) -> Option<&'static [(&'static str, &'static str)]> {
    match target.architecture() {
        Architecture::Trips => Some(planum_trips::C_HEADERS),
        Architecture::X86_64 | Architecture::Arm64 | Architecture::Mips => None,
    }
}

fn standard_directories(flags: &Flags, sysroot: Option<&Path>) -> Vec<SearchDirectory> {
    let target = flags.target();
    let mut directories = vec![SearchDirectory::Embedded];
    if let Some(headers) = own_library_headers(target) {
        directories.push(SearchDirectory::Library(headers));
        return directories;
    }
    let has_own_tree = flags.is_native() || sysroot.is_some_and(|root| root != "/");
    let is_glibc = flags.environment() == planum_target::Environment::Glibc;
    let first = if has_own_tree {
        "/usr/local/include".into()
    } else {
        format!("/usr/{}/include", flags.triple())
    };
    let multiarch = format!("/usr/include/{}", flags.environment().triple(target));
    let mut folders = vec![first.as_str(), &multiarch];
    // This system's own headers are glibc's, and would not do for another library.
    folders.extend((has_own_tree || is_glibc).then_some("/usr/include"));
    folders.extend((sysroot.is_some() && !is_glibc).then_some("/include"));
    for folder in folders {
        directories.push(SearchDirectory::System(under(sysroot, folder.as_ref())));
    }
    directories
}

fn settle_code(flags: &mut Flags) -> Result<()> {
    match flags.target().architecture() {
        Architecture::X86_64 | Architecture::Arm64 | Architecture::Mips => {}
        Architecture::Trips => {
            if flags.lto {
                return Err("'-flto' is not supported for trips".into());
            }
            if flags.settings().rules.contains(Rules::PROBE_STACK) {
                return Err("'-fstack-clash-protection' is not supported for trips".into());
            }
        }
    }
    let has_remarks = !flags.passes.remarks.is_empty() || !flags.passes.missed_remarks.is_empty();
    let limits_stack = flags
        .frame_limit
        .bytes
        .or(flags.usage_limit.bytes)
        .is_some();
    flags.front_end.positions =
        has_remarks || limits_stack || flags.writes_stack_usage || flags.debug.is_wanted();
    flags.front_end.debug_info = flags.debug.level >= DebugLevel::Full;
    flags.debug.is_split &= flags.debug.is_wanted();
    if flags.debug.is_split {
        flags.settings_mut().dwarf_version = planum_target::DwarfVersion::V5;
    }
    if let Some(kind) = flags.debug.compression {
        flags
            .link
            .arguments
            .push(format!("--compress-debug-sections={kind}").into());
    }
    flags.passes.verify |= cfg!(debug_assertions);
    Ok(())
}

fn settle_standard_input(flags: &mut Flags) -> Result<()> {
    for input in &mut flags.inputs {
        if matches!(input, Input::LinkerFile(path) if is_dash(path)) {
            if flags.stage != Stage::Preprocess {
                return Err("-E or -x is required when the input is standard input".into());
            }
            *input = Input::Source("-".into(), Language::C);
        }
    }
    Ok(())
}

fn settle_dependencies(flags: &mut Flags, host: &dyn Host) -> Result<()> {
    if !flags.dependencies.is_wanted {
        read_dependency_variables(flags, host);
    }
    let rule = &flags.dependencies;
    let shapes_rule = rule.file.is_some() || rule.has_phony_targets || !rule.targets.is_empty();
    let has_headers = |language| {
        matches!(
            language,
            Language::C | Language::Header | Language::AssemblyWithCpp
        )
    };
    if shapes_rule && !rule.is_wanted && has_source(flags, has_headers) {
        return Err("-MF, -MP, -MQ and -MT need one of -M, -MM, -MD and -MMD".into());
    }
    if flags.preprocessor.allow_missing_headers && !rule.is_only_output {
        return Err("-MG may only be used with -M or -MM".into());
    }
    Ok(())
}

/// Each of the two variables holds `FILE` or `FILE TARGET`, and has a rule added to that file.
fn read_dependency_variables(flags: &mut Flags, host: &dyn Host) {
    let rule = &mut flags.dependencies;
    let value = if let Some(value) = host.variable("DEPENDENCIES_OUTPUT") {
        rule.omits_system_headers = true;
        value
    } else if let Some(value) = host.variable("SUNPRO_DEPENDENCIES") {
        rule.omits_source = true;
        value
    } else {
        return;
    };
    let mut parts = value.as_bytes().splitn(2, |&byte| byte == b' ');
    let file = OsStr::from_bytes(parts.next().unwrap_or_default());
    if let Some(target) = parts.next() {
        rule.targets.push(RuleTarget::Literal(target.into()));
    }
    rule.file.get_or_insert(file.into());
    rule.is_wanted = true;
    rule.appends = true;
    rule.ignores_output = true;
}

fn fixed_time(host: &dyn Host) -> Result<Option<i64>> {
    let Some(text) = host.variable("SOURCE_DATE_EPOCH") else {
        return Ok(None);
    };
    match text.to_string_lossy().parse() {
        Ok(time @ 0..=LATEST_DATE) => Ok(Some(time)),
        _ => Err("SOURCE_DATE_EPOCH must be a count of seconds since 1970".into()),
    }
}
