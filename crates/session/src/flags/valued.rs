//! The flags whose value is joined to them or is the next word, such as `-I` and `-o`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use planum_cpp::MacroFlag;

use super::parse::{Parser, unrecognized};
use super::{Input, IrForm, Language, Probe, RuleTarget, known};
use crate::error::Result;

/// Each spelling, and the flag that it stands for. A long spelling is joined to its value by `=`.
/// Where one spelling starts another, the longer comes first.
const SPELLINGS: &[(&str, &str)] = &[
    ("-I", "-I"),
    ("-D", "-D"),
    ("-U", "-U"),
    ("-o", "-o"),
    ("-x", "-x"),
    ("-B", "-B"),
    ("-L", "-L"),
    ("-l", "-l"),
    ("-MF", "-MF"),
    ("-MT", "-MT"),
    ("-MQ", "-MQ"),
    ("-isystem", "-isystem"),
    ("-iquote", "-iquote"),
    ("-idirafter", "-idirafter"),
    ("-isysroot", "-isysroot"),
    ("-include", "-include"),
    ("-imacros", "-imacros"),
    ("-target", "--target"),
    ("-Xlinker", "-Xlinker"),
    ("-Xassembler", "-Xassembler"),
    ("-Xpreprocessor", "-Xpreprocessor"),
    ("-Ttext-segment=", "-Ttext-segment"),
    ("-Trodata-segment=", "-Trodata-segment"),
    ("-Ttext=", "-Ttext"),
    ("-Tdata=", "-Tdata"),
    ("-Tbss=", "-Tbss"),
    ("-T", "-T"),
    ("-u", "-u"),
    ("-z", "-z"),
    ("-e", "-e"),
    ("-print-prog-name=", "--print-prog-name"),
    ("-print-file-name=", "--print-file-name"),
    ("--define-macro", "-D"),
    ("--entry", "-e"),
    ("--for-assembler", "-Xassembler"),
    ("--for-linker", "-Xlinker"),
    ("--force-link", "-u"),
    ("--imacros", "-imacros"),
    ("--include", "-include"),
    ("--include-directory", "-I"),
    ("--include-directory-after", "-idirafter"),
    ("--language", "-x"),
    ("--library-directory", "-L"),
    ("--output", "-o"),
    ("--param", "--param"),
    ("--prefix", "-B"),
    ("--print-file-name", "--print-file-name"),
    ("--print-prog-name", "--print-prog-name"),
    ("--std", "--std"),
    ("--sysroot", "--sysroot"),
    ("--target", "--target"),
    ("--undefine-macro", "-U"),
];

impl Parser {
    /// Says whether the word was such a flag.
    pub(super) fn valued_flag(&mut self, word: &OsStr) -> Result<bool> {
        // Alone, these name an address; but `-Ttext.ld` names a script.
        if let Some(flag @ ("-Ttext" | "-Tdata" | "-Tbss")) = word.to_str() {
            let value = self.next_value(flag)?;
            self.apply_value(flag, value)?;
            return Ok(true);
        }
        for &(spelling, flag) in SPELLINGS {
            let is_long = spelling.starts_with("--");
            let value = match word.as_bytes().strip_prefix(spelling.as_bytes()) {
                Some([]) if !spelling.ends_with('=') => self.next_value(spelling)?,
                Some([b'=', value @ ..]) if is_long => OsStr::from_bytes(value).into(),
                Some(value) if !is_long => OsStr::from_bytes(value).into(),
                _ => continue,
            };
            self.apply_value(flag, value)?;
            return Ok(true);
        }
        Ok(false)
    }

    fn next_value(&mut self, flag: &str) -> Result<OsString> {
        let missing = || format!("missing argument to '{flag}'").into();
        self.words.next().ok_or_else(missing)
    }

    fn apply_value(&mut self, flag: &str, value: OsString) -> Result<()> {
        let Parser { flags, pending, .. } = self;
        let preprocessor = &mut flags.preprocessor;
        let bytes = || value.as_bytes().to_vec();
        match flag {
            "-I" => pending.include_directories.push(value.into()),
            "-isystem" => pending.system_directories.push(value.into()),
            "-idirafter" => pending.after_directories.push(value.into()),
            "-iquote" => preprocessor.quote_directories.push(value.into()),
            "-isysroot" => pending.header_sysroot = Some(value.into()),
            "-D" => preprocessor.macro_flags.push(MacroFlag::Define(bytes())),
            "-U" => preprocessor.macro_flags.push(MacroFlag::Undefine(bytes())),
            "-include" => preprocessor.forced_includes.push(value.into()),
            "-imacros" => preprocessor.macro_files.push(value.into()),
            "-MF" => flags.dependencies.file = Some(value.into()),
            "-MT" => flags
                .dependencies
                .targets
                .push(RuleTarget::Literal(bytes())),
            "-MQ" => flags.dependencies.targets.push(RuleTarget::Path(bytes())),
            "-o" => flags.output = Some(value.into()),
            "-x" => self.language = language_named(&value.to_string_lossy())?,
            "--std" => {
                let flag = format!("-std={}", value.display());
                self.dialect_flag(&flag)
                    .ok_or_else(|| unrecognized(&flag))?;
            }
            "--sysroot" => flags.sysroot = Some(value.into()),
            // It has been read before all other flags.
            "--target" => {}
            "--param" => self.parameter(&value.to_string_lossy())?,
            "-B" => flags.tool_prefixes.push(value.into()),
            "-L" => flags.link.library_directories.push(value.into()),
            "-l" => {
                let argument = OsString::from_iter([OsStr::new("-l"), &value]);
                flags.inputs.push(Input::LinkerArgument(argument));
            }
            "-Xlinker" => flags.inputs.push(Input::LinkerArgument(value)),
            "-Xassembler" => flags.assembler_arguments.push(value),
            "-Xpreprocessor" => self.preprocessor_words.push(value),
            "--print-prog-name" => self.ask(Probe::ProgramName(value)),
            "--print-file-name" => self.ask(Probe::FileName(value)),
            // The rest are the linker's own.
            _ => flags.link.arguments.extend([flag.into(), value]),
        }
        Ok(())
    }

    /// `--param NAME=VALUE`
    fn parameter(&mut self, setting: &str) -> Result<()> {
        let (name, value) = setting
            .split_once('=')
            .ok_or("'--param' needs NAME=VALUE")?;
        if !known::is_gcc_parameter(name) {
            return Err(unrecognized(&format!("--param={setting}")));
        }
        if name == "ssp-buffer-size" {
            let size = value.parse();
            self.flags.front_end.ssp_buffer_size =
                size.map_err(|_| format!("'--param={setting}' needs a number"))?;
        }
        Ok(())
    }
}

/// The value of `-x`. `None` goes back to the names of the files.
fn language_named(name: &str) -> Result<Option<Language>> {
    let language = match name {
        "none" => return Ok(None),
        "c" => Language::C,
        "c-header" => Language::Header,
        "cpp-output" => Language::Preprocessed,
        "assembler" => Language::Assembly,
        "assembler-with-cpp" => Language::AssemblyWithCpp,
        "pir" => Language::Ir(IrForm::Text),
        "pbc" => Language::Ir(IrForm::Bytecode),
        "ir" => Language::Ir(IrForm::Llvm),
        _ => return Err(format!("language '{name}' is not recognized; planum compiles C").into()),
    };
    Ok(Some(language))
}
