//! `planum cc`: takes each input as far as the flags say, then links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use planum_target::Target;

use crate::compile::Unit;
use crate::flags::{self, Flags, Input, Language, Stage};
use crate::system::{self, cleanup};
use crate::threads::Threads;
use crate::timing::Timer;
use crate::{Error, Result, link, lto, probes};

pub fn main(words: Vec<OsString>, default_target: Target) -> Result<i32> {
    let flags = flags::parse(words, default_target)?;
    if !probes::answer(&flags)? {
        build(&flags)?;
    }
    Ok(0)
}

/// The file in the current folder that is named like `source`, with another extension.
pub fn named_after(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or(source.as_os_str())).with_extension(extension)
}

/// A source file, and the file that it is to become.
struct Task<'a> {
    source: &'a Path,
    language: Language,
    output: PathBuf,
}

pub fn build(flags: &Flags) -> Result<()> {
    check_inputs(flags)?;
    let (mut tasks, mut linker_inputs) = (Vec::new(), Vec::new());
    for input in &flags.inputs {
        match input {
            &Input::Source(ref source, language) => {
                let output = output_path(flags, source, language)?;
                linker_inputs.extend(is_linked(flags, language).then(|| output.clone().into()));
                tasks.push(Task {
                    source,
                    language,
                    output,
                });
            }
            Input::LinkerFile(path) => linker_inputs.push(system::as_operand(path)),
            Input::LinkerArgument(argument) => linker_inputs.push(argument.clone()),
        }
    }
    let mut timer = Timer::new(flags.time_report);
    translate_all(flags, &tasks, &mut timer)?;
    if flags.stage == Stage::Link && !linker_inputs.is_empty() {
        if flags.lto {
            lto::optimize(flags, &mut linker_inputs, &mut timer)?;
        }
        let link = if flags.target() == Target::Trips {
            crate::trips::link
        } else {
            link::link
        };
        link(
            flags,
            &linker_inputs,
            flags.output.as_deref().unwrap_or(Path::new("a.out")),
        )?;
        timer.lap("linking");
    }
    timer.report();
    Ok(())
}

fn check_inputs(flags: &Flags) -> Result<()> {
    let sources = flags
        .inputs
        .iter()
        .filter(|input| matches!(input, Input::Source(..)))
        .count();
    let has_files = flags
        .inputs
        .iter()
        .any(|input| !matches!(input, Input::LinkerArgument(_)));
    if flags.inputs.is_empty() || flags.stage != Stage::Link && !has_files {
        return Err("no input files".into());
    }
    if flags.output.is_some()
        && sources > 1
        && !matches!(flags.stage, Stage::Link | Stage::SyntaxOnly)
    {
        return Err("cannot specify '-o' with '-c', '-S' or '-E' with multiple files".into());
    }
    if flags.emit_ir && flags.stage == Stage::Link {
        return Err("'-emit-ir' needs '-S' for text or '-c' for bytecode".into());
    }
    for input in &flags.inputs {
        let (Input::Source(path, _) | Input::LinkerFile(path)) = input else {
            continue;
        };
        for output in flags.output.iter().chain(&flags.dependencies.file) {
            system::check_distinct(path, output)?;
        }
        if matches!(input, Input::LinkerFile(_)) && flags.stage != Stage::Link {
            path.metadata()
                .map_err(|error| Error::io("read", path, &error))?;
            flags.warn(format_args!(
                "{}: linker input file unused because linking not done",
                path.display()
            ));
        }
    }
    Ok(())
}

fn is_linked(flags: &Flags, language: Language) -> bool {
    flags.stage == Stage::Link && language != Language::Header
}

/// Assembly is already at the stage of `-S`, and is left alone.
fn makes_output(flags: &Flags, language: Language) -> bool {
    flags.stage != Stage::SyntaxOnly
        && (language, flags.stage) != (Language::Assembly, Stage::Assembly)
}

fn output_path(flags: &Flags, source: &Path, language: Language) -> Result<PathBuf> {
    let rule_file = flags
        .dependencies
        .file
        .as_ref()
        .filter(|_| flags.dependencies.is_only_output);
    let output = match (rule_file.or(flags.output.as_ref()), flags.stage) {
        _ if is_linked(flags, language) => {
            return cleanup::temporary(named_after(source, "o").as_os_str());
        }
        (Some(output), _) => return Ok(output.clone()),
        (None, Stage::Preprocess) => "-".into(),
        (None, Stage::Assembly) if language == Language::AssemblyWithCpp => "-".into(),
        (None, _) if language == Language::Header => source.with_added_extension("gch"),
        (None, Stage::Assembly) => named_after(source, if flags.emit_ir { "pir" } else { "s" }),
        (None, _) => named_after(source, if flags.emit_ir { "pbc" } else { "o" }),
    };
    if output.file_name() == source.file_name() && makes_output(flags, language) {
        system::check_distinct(source, &output)?;
    }
    Ok(output)
}

/// Several files are translated at once, but messages and outputs come in the order of the command
/// line. An error in one does not stop the others.
fn translate_all(flags: &Flags, tasks: &[Task<'_>], timer: &mut Timer) -> Result<()> {
    let translate = |index: usize, timer: &mut Timer| {
        let Task {
            source: path,
            language,
            output,
        } = &tasks[index];
        if flags.dry_run {
            system::say(&system::show_command(
                "planum".as_ref(),
                &["cc".into(), path.into(), "-o".into(), output.into()],
            ));
            return Ok(None);
        }
        Unit {
            flags,
            path,
            language: *language,
            is_last: index + 1 == tasks.len(),
            timer,
        }
        .translate()
    };
    let is_serial =
        flags.time_report || flags.dependencies.is_wanted || flags.stage == Stage::Preprocess;
    let threads = Some(Threads::acquire(if is_serial { 1 } else { tasks.len() }))
        .filter(|threads| threads.extra > 0);
    let done = threads.map(|threads| {
        threads.map(tasks.len(), |index| {
            translate(index, &mut Timer::new(false))
        })
    });
    let (mut done, mut outcome) = (done.into_iter().flatten(), Ok(()));
    for (index, task) in tasks.iter().enumerate() {
        let (product, messages) = done
            .next()
            .unwrap_or_else(|| (translate(index, timer), String::new()));
        system::say(&messages);
        if let Err(error) = product
            .and_then(|product| product.map_or(Ok(()), |bytes| system::write(&task.output, &bytes)))
        {
            error.report();
            outcome = Err(Error::Reported);
        }
        timer.lap("writing the output");
    }
    outcome
}
