//! `planum run FILES [FLAGS] [-- ARGUMENTS]`

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;

use planum_session::flags::{Flags, Stage};
use planum_session::{Error, Result, Timer};
use planum_target::Target;

use crate::system::{self, cleanup};
use crate::{cc, link, tools};

pub fn run(mut words: Vec<OsString>) -> Result<i32> {
    let split = words.iter().position(|word| word == "--");
    let arguments: Vec<OsString> = words
        .drain(split.unwrap_or(words.len())..)
        .skip(1)
        .collect();
    let Some(flags) = cc::read_flags(words, Target::default())? else {
        return Ok(0);
    };
    if flags.stage != Stage::Link || !flags.link.kind.is_program() {
        return Err("'planum run' makes a program; use 'planum cc' for other outputs".into());
    }
    let program = match &flags.output {
        Some(output) => Path::new(".").join(output),
        None => cleanup::temporary("program")?,
    };
    let mut command = launcher(&flags, &program)?;
    let mut timer = Timer::new(flags.time_report);
    let operands = cc::translate(&flags, &mut timer)?;
    link::link(&flags, operands, &program, &mut timer)?;
    system::say(&timer.report());
    if flags.dry_run {
        return Ok(0);
    }
    let status = cleanup::run(command.args(arguments))?;
    Ok(status.code().unwrap_or_else(|| {
        system::say(&format!("planum: the program was ended by a {status}\n"));
        128 + status.signal().unwrap_or_default()
    }))
}

/// The command that runs a program for the target on this machine.
fn launcher(flags: &Flags, program: &Path) -> Result<Command> {
    let target = flags.target();
    if target.is_host() {
        return Ok(Command::new(program));
    }
    let Some(system) = &target.record().system else {
        let planum = std::env::current_exe();
        let planum = planum.map_err(|error| Error::io("find", "planum".as_ref(), &error))?;
        let mut command = Command::new(planum);
        command.arg0("planum").arg("sim").arg(program);
        return Ok(command);
    };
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
