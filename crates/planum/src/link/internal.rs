//! Has planum's own linker do a link, if it can.

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_host::{LinkerFiles, RealHost};
use planum_link::{Argument, Failure, Linker, Options, Replacement};
use planum_session::flags::{Flags, response};
use planum_session::{Error, Result, Timer, depfile};
use planum_target::Architecture;

use super::command::Frame;
use super::lto;
use super::operand::Operand;
use crate::{system, tools};

/// The bytes of the output, or else why the system's linker must do the link.
type Attempt = std::result::Result<Vec<u8>, String>;

/// The bytes of the output, which are none under `-###`. `None` if the link is one for the system's
/// linker.
pub fn link(
    flags: &Flags,
    operands: &[Operand],
    output: &Path,
    timer: &mut Timer,
) -> Result<Option<Vec<u8>>> {
    let attempt = match reason_to_decline(flags) {
        Some(reason) => Err(reason),
        None => attempt(flags, operands, output, timer)?,
    };
    if let Err(reason) = &attempt
        && flags.verbose
    {
        system::say(&format!(
            "planum: the system's linker runs, because of {reason}\n"
        ));
    }
    Ok(attempt.ok())
}

fn reason_to_decline(flags: &Flags) -> Option<String> {
    let target = flags.target();
    if !matches!(
        target.architecture(),
        Architecture::X86_64 | Architecture::Arm64
    ) {
        return Some(format!("the target {target}"));
    }
    if let Some(flavor) = &flags.link.flavor {
        return Some(format!("-fuse-ld={flavor}"));
    }
    tools::find_chosen(flags, "ld").map(|_| "-B or COMPILER_PATH".into())
}

fn attempt(
    flags: &Flags,
    operands: &[Operand],
    output: &Path,
    timer: &mut Timer,
) -> Result<Attempt> {
    let frame = Frame::new(flags, output)?;
    // For each operand, the words that it stands for if it names a response file.
    let mut expansions: Vec<Vec<OsString>> = Vec::with_capacity(operands.len());
    for operand in operands {
        expansions.push(match operand {
            Operand::Word(word) => response::expand(vec![word.clone()], &RealHost)?,
            Operand::Object { .. } => Vec::new(),
        });
    }
    let mut arguments: Vec<Argument<'_>> = as_arguments(&frame.before).collect();
    for (operand, words) in operands.iter().zip(&expansions) {
        arguments.extend(as_arguments(words));
        if let Operand::Object { name, bytes } = operand {
            arguments.push(Argument::Object { name, bytes });
        }
    }
    arguments.extend(as_arguments(&frame.after));

    let outcome = match Options::parse(&arguments) {
        Ok(_) if flags.dry_run => Ok(Vec::new()),
        Ok(options) => run(flags, options, output, timer)?,
        Err(failure) => Err(failure),
    };
    if flags.verbose && !matches!(outcome, Err(Failure::Unsupported(_))) {
        show_command(flags, &arguments);
    }
    match outcome {
        Ok(bytes) => Ok(Ok(bytes)),
        Err(Failure::Unsupported(reason)) => Ok(Err(reason)),
        Err(Failure::Errors(lines)) => Err(Error::Lines(lines)),
    }
}

fn as_arguments(words: &[OsString]) -> impl Iterator<Item = Argument<'_>> {
    words.iter().map(|word| Argument::Word(word))
}

fn run(
    flags: &Flags,
    options: Options<'_>,
    output: &Path,
    timer: &mut Timer,
) -> Result<std::result::Result<Vec<u8>, Failure>> {
    planum_base::activity::set_pass("linking");
    // The process ends soon after, which unmaps all the files in one step.
    let files = ManuallyDrop::new(LinkerFiles::default());
    let linker = Linker::new(options, &*files);
    let merged = lto::optimize(flags, &linker, timer)?;
    let replacement = merged.as_ref().map(|(replaced, object)| Replacement {
        replaced: replaced.clone(),
        object,
    });
    let linked = match linker.link(replacement) {
        Ok(linked) => linked,
        Err(failure) => return Ok(Err(failure)),
    };
    system::say(&linked.warnings);
    if let Some(path) = linker.options().dependency_file {
        let inputs = linker.inputs();
        let inputs = inputs.iter().map(|input| input.as_os_str().as_bytes());
        system::write(path, &depfile::link_rule(output, inputs))?;
    }
    Ok(Ok(linked.bytes))
}

/// CMake and libtool learn the library folders from a line that starts with the linker's name.
fn show_command(flags: &Flags, arguments: &[Argument<'_>]) {
    let as_word = |argument: &Argument<'_>| match *argument {
        Argument::Word(word) => word.into(),
        Argument::Object { name, .. } => name.into(),
    };
    let words: Vec<OsString> = arguments.iter().map(as_word).collect();
    let program = tools::find(flags, "ld").unwrap_or("ld".into());
    system::say("planum: the built-in linker runs, in place of this command:\n");
    system::say(&tools::show_command(program.as_os_str(), &words));
}
