//! gcc's command line, and what it asks for.

mod arm64;
mod code;
mod known;
mod machine;
mod parse;
mod probes;
pub mod response;
mod settle;
mod specs;
mod valued;
mod warnings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use parse::{parse, unrecognized};
use planum_base::DiagnosticOptions;
use planum_cpp::PrintOptions;
use planum_target::{Settings, Target};
pub use probes::ProbeFlags;
pub use settle::{own_library_headers, under};

use crate::error::{Error, Result};

/// Whether a path stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The file in the current folder that is named like `source`, with another extension.
pub fn named_after(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or(source.as_os_str())).with_extension(extension)
}

pub(crate) fn refuse_bitcode(path: &Path) -> Error {
    let reason = "planum does not read LLVM bitcode; turn it into text (.ll) with llvm-dis";
    Error::in_file(path, reason)
}

/// The last stage to run. Of several, the earliest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Preprocess,
    SyntaxOnly,
    Assembly,
    Object,
    #[default]
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Header,
    Preprocessed,
    Assembly,
    AssemblyWithCpp,
    Ir(IrForm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IrForm {
    Text,
    Bytecode,
    Llvm,
}

impl Language {
    /// `None` for a file that goes to the linker.
    pub fn of_path(path: &Path) -> Result<Option<Language>> {
        let extension = path.extension().and_then(|extension| extension.to_str());
        let language = match extension.unwrap_or_default() {
            "c" => Language::C,
            "h" => Language::Header,
            "i" => Language::Preprocessed,
            "s" => Language::Assembly,
            "S" | "sx" => Language::AssemblyWithCpp,
            "pir" => Language::Ir(IrForm::Text),
            "pbc" => Language::Ir(IrForm::Bytecode),
            "ll" => Language::Ir(IrForm::Llvm),
            "bc" => return Err(refuse_bitcode(path)),
            "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" | "C" | "ii" | "hh" | "hpp" | "m"
            | "mm" => {
                let reason = "planum compiles C, not C++ or Objective-C";
                return Err(Error::in_file(path, reason));
            }
            _ => return Ok(None),
        };
        Ok(Some(language))
    }
}

/// Inputs keep their order, since the linker depends on it.
#[derive(Clone, Debug)]
pub enum Input {
    Source(PathBuf, Language),
    LinkerFile(PathBuf),
    LinkerArgument(OsString),
}

/// A question that is answered in place of compiling.
#[derive(Clone, Debug)]
pub enum Probe {
    Help,
    Version,
    Machine,
    MajorVersion,
    FullVersion,
    SearchDirectories,
    ProgramName(OsString),
    FileName(OsString),
    MultiOsDirectory,
    MultiDirectory,
    MultiLib,
    Sysroot,
}

#[derive(Clone, Debug, Default)]
pub struct DependencyFlags {
    pub is_wanted: bool,
    /// `-M` or `-MM`: the rule is the only output.
    pub is_only_output: bool,
    pub omits_system_headers: bool,
    pub has_phony_targets: bool,
    pub file: Option<PathBuf>,
    pub omits_source: bool,
    /// Whether the rule is added to the end of its file.
    pub appends: bool,
    pub targets: Vec<RuleTarget>,
    /// It came through `-Wp,` or the environment, so `-o` does not name the target.
    pub ignores_output: bool,
}

#[derive(Clone, Debug)]
pub enum RuleTarget {
    /// `-MT`
    Literal(Vec<u8>),
    /// `-MQ`, which is to be quoted for make.
    Path(Vec<u8>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkKind {
    #[default]
    Pie,
    Fixed,
    StaticPie,
    Shared,
    Relocatable,
}

impl LinkKind {
    pub fn is_program(self) -> bool {
        !matches!(self, LinkKind::Shared | LinkKind::Relocatable)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LinkFlags {
    pub kind: LinkKind,
    pub is_static: bool,
    pub static_libgcc: bool,
    pub no_start_files: bool,
    pub no_default_libraries: bool,
    pub no_libc: bool,
    /// No flag sets this. `planum run` tries a link without libgcc first.
    pub no_libgcc: bool,
    pub pthread: bool,
    pub library_directories: Vec<PathBuf>,
    /// Arguments whose place among the inputs does not matter.
    pub arguments: Vec<OsString>,
    /// `-fuse-ld=`
    pub flavor: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugLevel {
    #[default]
    None,
    Lines,
    Full,
    Macros,
}

/// A warning for functions that take too much stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackLimit {
    /// `None` if the warning is off.
    pub bytes: Option<u64>,
    /// `None` follows `-Werror`.
    pub is_error: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct DebugFlags {
    pub level: DebugLevel,
    /// `-gsplit-dwarf`
    pub is_split: bool,
    /// `-gz`: the kind of compression, as binutils names it.
    pub compression: Option<&'static str>,
    /// The flags that shape the code, each after a space.
    pub code_flags: String,
    /// `-gno-record-gcc-switches`
    pub omits_flags: bool,
    /// `-frecord-gcc-switches`
    pub keeps_flags_in_section: bool,
    /// Old and new prefixes of paths; the last that matches wins.
    pub prefix_map: Vec<(Vec<u8>, Vec<u8>)>,
}

impl DebugFlags {
    pub fn is_wanted(&self) -> bool {
        self.level > DebugLevel::None
    }

    /// A path as debug information gives it.
    pub fn mapped(&self, path: &[u8]) -> Vec<u8> {
        for (old, new) in self.prefix_map.iter().rev() {
            if let Some(rest) = path.strip_prefix(old.as_slice()) {
                return [new, rest].concat();
            }
        }
        path.to_vec()
    }
}

#[derive(Clone, Default)]
pub struct Flags {
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub probe: Option<Probe>,
    /// The input whose first line starts with `#!`, and is not C.
    pub script: Option<PathBuf>,
    pub preprocessor: planum_cpp::Options,
    pub front_end: planum_c::Options,
    pub diagnostics: DiagnosticOptions,
    pub print: PrintOptions,
    pub dependencies: DependencyFlags,
    pub link: LinkFlags,
    pub debug: DebugFlags,
    pub probes: ProbeFlags,
    pub passes: planum_opt::Options,
    /// `-Wframe-larger-than=`
    pub frame_limit: StackLimit,
    /// `-Wstack-usage=`
    pub usage_limit: StackLimit,
    /// With any of these, generated code too goes through the assembler.
    pub assembler_arguments: Vec<OsString>,
    /// `-fno-integrated-as`
    pub uses_system_assembler: bool,
    pub sysroot: Option<PathBuf>,
    /// From `-B`, and then from `COMPILER_PATH`.
    pub tool_prefixes: Vec<PathBuf>,
    /// Whether the target was named, and so must match that of an IR input.
    pub is_target_explicit: bool,
    /// As it was spelled, if it is of a toolchain other than Debian's for glibc.
    pub toolchain: Option<String>,
    /// `-fstack-usage`
    pub writes_stack_usage: bool,
    /// `-save-temps`: the folder for the files, which for `None` is that of the output.
    pub kept_stages: Option<Option<PathBuf>>,
    pub emit_ir: bool,
    pub lto: bool,
    pub verbose: bool,
    /// `-###`
    pub dry_run: bool,
    /// `-H`
    pub lists_headers: bool,
    pub time_report: bool,
    /// What is to be said of the command line itself.
    pub warnings: Vec<String>,
}

impl Flags {
    /// A file beside the object. As in gcc, one that is made on the way to `program` from `source.c`
    /// is `program-source.extension`.
    pub fn companion_path(&self, source: &Path, extension: &str) -> PathBuf {
        let own = named_after(source, extension);
        let output = self
            .output
            .as_deref()
            .filter(|&output| !is_dash(output) && output != "/dev/null");
        if self.stage != Stage::Link {
            return output.map_or(own, |output| output.with_extension(extension));
        }
        let program = output.unwrap_or("a".as_ref());
        if self.inputs.len() == 1 && program.file_name() == source.file_stem() {
            return program.with_added_extension(extension);
        }
        let mut path = program.as_os_str().to_owned();
        path.extend(["-".as_ref(), own.as_os_str()]);
        path.into()
    }

    pub fn settings(&self) -> &Settings {
        &self.preprocessor.settings
    }

    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.preprocessor.settings
    }

    /// The line that warns of something on the command line, or nothing under `-w`.
    pub fn warning_line(&self, message: &str) -> String {
        if self.diagnostics.no_warnings {
            return String::new();
        }
        format!("planum: warning: {message}\n")
    }

    pub fn environment(&self) -> planum_target::Environment {
        self.settings().environment
    }

    /// What the toolchain's programs and folders are named after.
    pub fn triple(&self) -> String {
        let usual = || self.environment().triple(self.target());
        self.toolchain.clone().unwrap_or_else(usual)
    }

    /// Whether the folders of this system itself are the target's.
    pub fn is_native(&self) -> bool {
        self.target().is_host() && self.environment() == Default::default()
    }

    pub fn target(&self) -> Target {
        self.settings().target
    }
}
