//! Decides what is to become of each input, and refuses a plan that would harm one. Nothing is
//! written here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use planum_host::Contents;
use planum_session::flags::{Flags, Input, Language, Stage, named_after};
use planum_session::{Error, Result, modules};

use crate::system;

/// The steps come in the order of the command line, which the linker depends on.
pub enum Step<'a> {
    Translate(Translation<'a>),
    /// A file or an option goes to the linker as it is.
    PassToLinker(OsString),
}

pub struct Translation<'a> {
    pub source: &'a Path,
    pub language: Language,
    pub destination: Destination,
}

pub enum Destination {
    File(PathBuf),
    /// The object stays in memory for the link.
    Linker,
}

pub fn plan(flags: &Flags) -> Result<Vec<Step<'_>>> {
    check_stage(flags)?;
    let links = flags.stage == Stage::Link;
    let mut steps = Vec::new();
    for input in &flags.inputs {
        if let Input::Source(path, _) | Input::LinkerFile(path) = input {
            for output in flags.output.iter().chain(&flags.dependencies.file) {
                system::check_distinct(path, output)?;
            }
        }
        match input {
            &Input::Source(ref source, language) => steps.push(Step::Translate(Translation {
                source,
                language,
                destination: destination(flags, source, language)?,
            })),
            Input::LinkerFile(path) if links => {
                steps.push(Step::PassToLinker(system::as_operand(path)));
            }
            Input::LinkerFile(path) => warn_of_unused(flags, path)?,
            Input::LinkerArgument(argument) if links => {
                steps.push(Step::PassToLinker(argument.clone()));
            }
            Input::LinkerArgument(_) => {}
        }
    }
    Ok(steps)
}

fn check_stage(flags: &Flags) -> Result<()> {
    let is_source = |input: &&Input| matches!(input, Input::Source(..));
    let is_argument = |input: &Input| matches!(input, Input::LinkerArgument(_));
    let links = flags.stage == Stage::Link;
    // A link may have nothing but arguments, such as `-Wl,--version`.
    if flags.inputs.is_empty() || !links && flags.inputs.iter().all(is_argument) {
        return Err("no input files".into());
    }
    let writes_each = !links && flags.stage != Stage::SyntaxOnly;
    if writes_each && flags.output.is_some() && flags.inputs.iter().filter(is_source).count() > 1 {
        return Err("cannot specify '-o' with '-c', '-S' or '-E' with multiple files".into());
    }
    if links && flags.emit_ir {
        return Err("'-emit-ir' needs '-S' for text or '-c' for bytecode".into());
    }
    Ok(())
}

fn warn_of_unused(flags: &Flags, path: &Path) -> Result<()> {
    let metadata = path.metadata();
    let metadata = metadata.map_err(|error| Error::io("read", path, &error))?;
    if metadata.is_file() {
        modules::check_not_bitcode(path, &Contents::of(path)?)?;
    }
    let path = path.display();
    let warning = format!("{path}: linker input file unused because linking not done");
    system::say(&flags.warning_line(&warning));
    Ok(())
}

fn destination(flags: &Flags, source: &Path, language: Language) -> Result<Destination> {
    if flags.stage == Stage::Link && language != Language::Header {
        return Ok(Destination::Linker);
    }
    let named = match &flags.dependencies.file {
        Some(file) if flags.dependencies.is_only_output => Some(file),
        _ => flags.output.as_ref(),
    };
    if let Some(output) = named {
        return Ok(Destination::File(output.clone()));
    }
    let output = match flags.stage {
        Stage::Preprocess => "-".into(),
        Stage::Assembly if language == Language::AssemblyWithCpp => "-".into(),
        _ if language == Language::Header => source.with_added_extension("gch"),
        Stage::Assembly => named_after(source, if flags.emit_ir { "pir" } else { "s" }),
        _ => named_after(source, if flags.emit_ir { "pbc" } else { "o" }),
    };
    // Assembly is already at the stage of `-S`, and is left alone.
    let is_left_alone = flags.stage == Stage::SyntaxOnly
        || language == Language::Assembly && flags.stage == Stage::Assembly;
    if !is_left_alone && output.file_name() == source.file_name() {
        system::check_distinct(source, &output)?;
    }
    Ok(Destination::File(output))
}
