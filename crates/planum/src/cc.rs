//! `planum cc`: takes each input as far as the flags say, then links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use planum_target::Target;

use crate::compile::Unit;
use crate::flags::{self, Flags, Input, Language, Stage};
use crate::system::{self, cleanup};
use crate::timing::Timer;
use crate::{Error, Result, link, lto, probes};

pub fn main(words: Vec<OsString>, default_target: Target) -> Result<i32> {
    let flags = flags::parse(words, default_target)?;
    if let Some(probe) = &flags.probe {
        return probes::answer(&flags, probe).map(|()| 0);
    }
    if flags.verbose {
        probes::say_configuration(&flags);
        if flags.inputs.is_empty() {
            return Ok(0);
        }
    }
    build(&flags).map(|()| 0)
}

/// The file in the current folder that is named like `source`, with another extension.
pub fn named_after(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or(source.as_os_str())).with_extension(extension)
}

pub fn build(flags: &Flags) -> Result<()> {
    check_inputs(flags)?;
    let mut timer = Timer::new(flags.time_report);
    let (mut linker_inputs, mut has_failed) = (Vec::new(), false);
    for (index, input) in flags.inputs.iter().enumerate() {
        let result = match input {
            Input::Source(path, language) => {
                let is_last = !flags.inputs[index + 1..].iter().any(|input| matches!(input, Input::Source(..)));
                translate(Unit { flags, path, language: *language, is_last, timer: &mut timer })
            }
            Input::LinkerFile(path) => Ok(Some(system::as_operand(path))),
            Input::LinkerArgument(argument) => Ok(Some(argument.clone())),
        };
        match result {
            Ok(operand) => linker_inputs.extend(operand),
            Err(error) => {
                error.report();
                has_failed = true;
            }
        }
    }
    if has_failed {
        return Err(Error::Reported);
    }
    if flags.stage == Stage::Link && !linker_inputs.is_empty() {
        if flags.lto {
            lto::optimize(flags, &mut linker_inputs, &mut timer)?;
        }
        link::link(flags, &linker_inputs, flags.output.as_deref().unwrap_or(Path::new("a.out")))?;
        timer.lap("linking");
    }
    timer.report();
    Ok(())
}

fn check_inputs(flags: &Flags) -> Result<()> {
    let sources = flags.inputs.iter().filter(|input| matches!(input, Input::Source(..))).count();
    let has_files = flags.inputs.iter().any(|input| !matches!(input, Input::LinkerArgument(_)));
    if flags.inputs.is_empty() || flags.stage != Stage::Link && !has_files {
        return Err("no input files".into());
    }
    if flags.output.is_some() && sources > 1 && !matches!(flags.stage, Stage::Link | Stage::SyntaxOnly) {
        return Err("cannot specify '-o' with '-c', '-S' or '-E' with multiple files".into());
    }
    if flags.emit_ir && flags.stage == Stage::Link {
        return Err("'-emit-ir' needs '-S' for text or '-c' for bytecode".into());
    }
    for input in &flags.inputs {
        let (Input::Source(path, _) | Input::LinkerFile(path)) = input else { continue };
        for output in flags.output.iter().chain(&flags.dependencies.file) {
            if system::is_same_file(output, path) {
                return Err(format!("input file '{}' is the same as the output file", path.display()).into());
            }
        }
        if matches!(input, Input::LinkerFile(_)) && flags.stage != Stage::Link {
            path.metadata().map_err(|error| Error::io("read", path, &error))?;
            if !flags.diagnostics.no_warnings {
                let name = path.display();
                system::say(&format!("planum: warning: {name}: linker input file unused because linking not done\n"));
            }
        }
    }
    Ok(())
}

/// Translates one source file. Returns the operand for the linker, if there is to be one.
fn translate(mut unit: Unit<'_>) -> Result<Option<OsString>> {
    let (flags, source) = (unit.flags, unit.path);
    let is_linked = flags.stage == Stage::Link && unit.language != Language::Header;
    let output = match (&flags.output, flags.stage) {
        _ if is_linked => cleanup::temporary(named_after(source, "o").as_os_str())?,
        (_, Stage::Preprocess) if flags.dependencies.is_only_output && flags.dependencies.file.is_some() => {
            flags.dependencies.file.clone().unwrap_or_default()
        }
        (Some(output), _) => output.clone(),
        (None, Stage::Preprocess) => "-".into(),
        (None, _) if unit.language == Language::Header => source.with_added_extension("gch"),
        (None, Stage::Assembly) => named_after(source, if flags.emit_ir { "pir" } else { "s" }),
        (None, _) => named_after(source, if flags.emit_ir { "pbc" } else { "o" }),
    };
    if flags.output.is_none() && matches!(unit.language, Language::Ir(_)) && system::is_same_file(&output, source) {
        return Err(format!("input file '{}' is the same as the output file", source.display()).into());
    }
    if flags.dry_run {
        system::say(&system::show_command(
            "planum".as_ref(),
            &["cc".into(), source.into(), "-o".into(), (&output).into()],
        ));
    } else if let Some(product) = unit.translate()? {
        system::write(&output, &product)?;
        unit.timer.lap("writing the output");
    }
    Ok(is_linked.then(|| output.into()))
}
