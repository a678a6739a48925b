//! `planum run FILES [FLAGS] [-- ARGUMENTS]` and `planum run [FLAGS] SCRIPT [ARGUMENTS]`

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use planum_session::flags::{Flags, Input, Stage};
use planum_session::{Result, Timer};
use planum_target::Target;

use super::simulate;
use crate::link::Operand;
use crate::system::{self, cleanup};
use crate::{cc, link, tools};

/// A command line, parted into planum's words and the program's.
struct Words {
    own: Vec<OsString>,
    arguments: Vec<OsString>,
    script: Option<PathBuf>,
}

impl Words {
    /// The kernel puts a script's arguments right after its name, with no `--` between.
    fn part(mut words: Vec<OsString>) -> Words {
        let mut script = None;
        let mut arguments = Vec::new();
        if let Some(last) = words
            .iter()
            .position(|word| word == "--" || is_script(word))
        {
            arguments = words.split_off(last + 1);
            if let Some(path) = words.pop().filter(|word| word != "--") {
                script = Some(PathBuf::from(&path));
                // Libraries come after the file that uses them.
                let first = ["-xc".into(), path, "-xnone".into()];
                words.splice(0..0, first);
            }
        }
        Words {
            own: words,
            arguments,
            script,
        }
    }
}

fn is_script(word: &OsString) -> bool {
    let path = Path::new(word);
    // Reading from a pipe would take the bytes away from the compiler.
    if word.as_bytes().starts_with(b"-") || !path.is_file() {
        return false;
    }
    let mut start = [0; 2];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *b"#!"
}

pub fn run(words: Vec<OsString>) -> Result<i32> {
    let Words {
        mut own,
        arguments,
        script,
    } = Words::part(words);
    let simulator_words = simulate::SYNTAX.extract(&mut own);
    let Some(mut flags) = cc::read_flags(own, Target::default())? else {
        return Ok(0);
    };
    if flags.stage != Stage::Link || !flags.link.kind.is_program() {
        return Err("'planum run' makes a program; use 'planum cc' for other outputs".into());
    }
    let is_simulated = flags.target().record().system.is_none();
    if let Some(word) = simulator_words.first()
        && !is_simulated
    {
        return Err(format!(
            "'{}' is for the simulator, and needs --target=trips",
            word.display()
        )
        .into());
    }
    let simulator_options = simulate::SYNTAX.parse(simulator_words)?;
    flags.script = script;
    let mut timer = Timer::new(flags.time_report);
    let operands = cc::translate(&flags, &mut timer)?;
    let name = program_name(&flags).to_owned();
    let name = name.as_path();
    let image = match link_without_libgcc(&mut flags, &operands, name, &mut timer) {
        None => link::in_memory(&flags, &operands, name, &mut timer)?,
        image => image,
    };
    timer.lap("linking");
    if let Some(image) = &image
        && is_simulated
        && !flags.dry_run
    {
        if let Some(output) = &flags.output {
            link::write(&flags, output, image)?;
        }
        system::say(&timer.report());
        let mut command = vec![name.as_os_str()];
        command.extend(arguments.iter().map(OsString::as_os_str));
        let inputs: Vec<&Path> = input_files(&flags).chain([name]).collect();
        return simulate::run(&simulator_options, image, &command, &inputs);
    }
    if let Some(image) = &image
        && flags.target().is_host()
        && flags.output.is_none()
        && !flags.dry_run
    {
        system::say(&timer.report());
        timer = Timer::new(false);
        // This returns only where the system forbids programs that have no file.
        system::become_program(image, name, &arguments);
    }
    let program = match &flags.output {
        Some(output) => Path::new(".").join(output),
        None => cleanup::temporary("program")?,
    };
    match image {
        Some(_) if flags.dry_run => {}
        Some(image) => link::write(&flags, &program, &image)?,
        None => link::with_system_linker(&flags, operands, &program, &mut timer)?,
    }
    timer.lap("linking");
    system::say(&timer.report());
    if flags.dry_run {
        return Ok(0);
    }
    let status = cleanup::run(launcher(&flags, &program, name)?.args(arguments))?;
    Ok(status.code().unwrap_or_else(|| {
        system::say(&format!("planum: the program was ended by a {status}\n"));
        128 + status.signal().unwrap_or_default()
    }))
}

/// Few programs need libgcc, and reading it is a third of a small link. If the link fails without
/// it, the usual one follows and gives the messages.
fn link_without_libgcc(
    flags: &mut Flags,
    operands: &[Operand],
    name: &Path,
    timer: &mut Timer,
) -> Option<Vec<u8>> {
    // The static C library needs libgcc. The others would be done or shown twice.
    if !flags.target().is_host() || flags.link.is_static || flags.lto || flags.verbose {
        return None;
    }
    flags.link.no_libgcc = true;
    let outcome = link::in_memory(flags, operands, name, timer);
    flags.link.no_libgcc = false;
    outcome.ok().flatten()
}

/// What the program finds in `argv[0]`: the name of its file, or else of its first input.
fn program_name(flags: &Flags) -> &Path {
    let named = flags.output.as_deref().or(input_files(flags).next());
    named.unwrap_or(Path::new("a.out"))
}

fn input_files(flags: &Flags) -> impl Iterator<Item = &Path> {
    flags.inputs.iter().filter_map(|input| match input {
        Input::Source(path, _) | Input::LinkerFile(path) => Some(path.as_path()),
        Input::LinkerArgument(_) => None,
    })
}

/// The command that runs a program for the target on this machine.
fn launcher(flags: &Flags, program: &Path, name: &Path) -> Result<Command> {
    let target = flags.target();
    if target.is_host() {
        let mut command = Command::new(program);
        command.arg0(name);
        return Ok(command);
    }
    let system = tools::system_of(target)?;
    let name = format!("qemu-{}", system.machine);
    let emulator = tools::find_on_path(&name)
        .or_else(|| tools::find_on_path(&format!("{name}-static")))
        .ok_or(format!("cannot find {name}; install the package qemu-user"))?;
    let libraries = flags.sysroot.clone();
    let libraries = libraries.unwrap_or_else(|| format!("/usr/{target}").into());
    let mut command = Command::new(emulator);
    command.arg("-L").arg(libraries).arg(program);
    Ok(command)
}
