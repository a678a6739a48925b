//! The subcommands other than `cc`.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use planum_target::{OptLevel, Settings, Target};

use crate::arguments::{Arguments, Syntax};
use crate::compile::Discard;
use crate::flags::{self, Flags, IrForm, Language, Stage};
use crate::modules::Stream;
use crate::system::{self, Contents, cleanup};
use crate::{Error, Result, cc, modules, probes, toolchain, trips};

const HELP: &str = include_str!("help/planum.txt");

pub fn main(mut words: Vec<OsString>) -> Result<i32> {
    if words.is_empty() {
        system::say(HELP);
        return Err(Error::Reported);
    }
    let name = words.remove(0);
    let result = match &*name.to_string_lossy() {
        "cc" => return cc::main(words, Target::default()),
        "--help" | "-h" | "help" => system::print(HELP),
        "--version" | "-V" => system::print(probes::version_text()),
        _ if words.first().is_some_and(|word| word == "--help") => system::print(HELP),
        "run" => return run(words),
        "sim" => {
            let syntax = Syntax {
                ends_at_file: true,
                ..Syntax::with_values(&["--stats", "--picture", "--max-blocks"])
            };
            return trips::simulate(&syntax.parse(words)?);
        }
        "as" => assemble(&Syntax::with_values(&["-o"]).parse(words)?),
        "opt" => run_passes(&Syntax::with_values(&["-o", "--passes"]).parse(words)?),
        "dis" => disassemble(
            &Syntax {
                switches: &["--stats"],
                ..Syntax::with_values(&["-o", "--function"])
            }
            .parse(words)?,
        ),
        "link" => link(&Syntax::with_values(&["-o"]).parse(words)?),
        "verify" => verify(&Syntax::default().parse(words)?),
        other => Err(format!(
            "unknown command '{other}'; 'planum --help' lists them, and 'planum cc' compiles"
        )
        .into()),
    };
    result.map(|()| 0)
}

/// The form that a file's name says it has, or else `default`.
fn form_of(path: &Path, default: IrForm) -> IrForm {
    match Language::of_path(path) {
        Ok(Some(Language::Ir(form))) => form,
        _ => default,
    }
}

fn assemble(arguments: &Arguments) -> Result<()> {
    let (path, output) = (
        arguments.only_file()?,
        arguments.output()?.ok_or("name the output with -o")?,
    );
    let module = modules::read(path, form_of(path, IrForm::Text))?;
    system::write(
        output,
        &modules::encode(&module, form_of(output, IrForm::Bytecode))?,
    )
}

fn run_passes(arguments: &Arguments) -> Result<()> {
    let (path, output) = (arguments.only_file()?, arguments.output()?);
    let names = arguments
        .value("--passes")
        .ok_or("name the passes with --passes=A,B")?
        .to_string_lossy();
    let names: Vec<&str> = names.split(',').filter(|name| !name.is_empty()).collect();
    let mut module = modules::read(path, form_of(path, IrForm::Text))?;
    let settings = Settings {
        target: module.target,
        opt_level: OptLevel::O2,
        ..Default::default()
    };
    let options = planum_opt::Options {
        verify: true,
        ..Default::default()
    };
    planum_opt::run_passes(&mut module, &settings, &options, &names)?;
    match output {
        Some(output) => system::write(
            output,
            &modules::encode(&module, form_of(output, IrForm::Text))?,
        ),
        None => system::print(modules::encode(&module, IrForm::Text)?),
    }
}

fn verify(arguments: &Arguments) -> Result<()> {
    let path = arguments.only_file()?;
    let contents = Contents::of(path)?;
    match form_of(path, IrForm::Text) {
        IrForm::Bytecode => Stream::open(path, &contents)?.drain(&mut Discard),
        form => modules::parse(path, &contents, form),
    }
    .map(std::mem::forget)
}

fn disassemble(arguments: &Arguments) -> Result<()> {
    let (path, output) = (arguments.only_file()?, arguments.output()?);
    let contents = Contents::of(path)?;
    if arguments
        .value("--function")
        .and(arguments.value("--stats"))
        .is_some()
    {
        return Err("'--stats' is for a whole module, and cannot go with '--function'".into());
    }
    let text = if let Some(name) = arguments.value("--function") {
        let stream = Stream::open(path, &contents)?;
        planum_ir::print_function(&stream.module, &stream.body_named(&name.to_string_lossy())?)
    } else if arguments.value("--stats").is_some() {
        let stream = Stream::open(path, &contents)?;
        stream
            .reader
            .statistics(&stream.module)
            .map_err(|error| modules::fault(path, error))?
            .to_string()
    } else {
        planum_ir::print_module(&modules::parse(
            path,
            &contents,
            form_of(path, IrForm::Bytecode),
        )?)
    };
    system::write(output.unwrap_or(Path::new("-")), text.as_bytes())
}

fn link(arguments: &Arguments) -> Result<()> {
    let output = arguments.output()?.ok_or("name the output with -o")?;
    let read = |path: &PathBuf| {
        Ok((
            path.display().to_string(),
            modules::read(path, form_of(path, IrForm::Text))?,
        ))
    };
    let module = planum_bytecode::link(arguments.files.iter().map(read).collect::<Result<_>>()?)?;
    planum_ir::verify_module(&module)
        .map_err(|error| format!("the modules do not fit together: {error}"))?;
    system::write(
        output,
        &modules::encode(&module, form_of(output, IrForm::Bytecode))?,
    )
}

/// `planum run FILES [FLAGS] [-- ARGUMENTS]`
fn run(mut words: Vec<OsString>) -> Result<i32> {
    let split = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    let arguments: Vec<OsString> = words.drain(split..).skip(1).collect();
    let mut flags = flags::parse(words, Target::default())?;
    if probes::answer(&flags)? {
        return Ok(0);
    }
    if flags.stage != Stage::Link || !flags.link.kind.is_program() {
        return Err("'planum run' makes a program; use 'planum cc' for other outputs".into());
    }
    let program = match &flags.output {
        Some(output) => Path::new(".").join(output),
        None => cleanup::temporary("program".as_ref())?,
    };
    let mut command = launcher(&flags, &program)?;
    flags.output = Some(program);
    cc::build(&flags)?;
    if flags.dry_run {
        return Ok(0);
    }
    let status = cleanup::run(command.args(arguments))?;
    Ok(status.code().unwrap_or_else(|| {
        system::say(&format!("planum: the program was ended by a {status}\n"));
        128 + status.signal().unwrap_or_default()
    }))
}

fn launcher(flags: &Flags, program: &Path) -> Result<Command> {
    let target = flags.target();
    if toolchain::is_native(target) {
        return Ok(Command::new(program));
    }
    if target == Target::Trips {
        let mut command = Command::new(
            std::env::current_exe()
                .map_err(|error| Error::io("find", "planum".as_ref(), &error))?,
        );
        command.arg0("planum").arg("sim").arg(program);
        return Ok(command);
    }
    let name = format!("qemu-{}", toolchain::machine_name(target));
    let emulator = toolchain::find_on_path(&name)
        .or_else(|| toolchain::find_on_path(format!("{name}-static")));
    let mut command =
        Command::new(emulator.ok_or(format!("cannot find {name}; install the package qemu-user"))?);
    command
        .arg("-L")
        .arg(
            flags
                .sysroot
                .clone()
                .unwrap_or_else(|| format!("/usr/{target}").into()),
        )
        .arg(program);
    Ok(command)
}
