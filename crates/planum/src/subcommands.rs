//! The subcommands other than `cc`.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use planum_target::Target;

use crate::compile::Discard;
use crate::flags::{self, Flags, IrForm, Language, LinkKind, Stage};
use crate::modules::Stream;
use crate::system::{self, Contents, cleanup};
use crate::{Error, Result, cc, modules, probes, toolchain};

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
        "sim" => return crate::trips::simulate(words),
        "as" => assemble(&Arguments::parse(words, &["-o"], &[])?),
        "opt" => run_passes(&Arguments::parse(words, &["-o", "--passes"], &[])?),
        "dis" => disassemble(&Arguments::parse(words, &["-o", "--function"], &["--stats"])?),
        "link" => link(&Arguments::parse(words, &["-o"], &[])?),
        "verify" => verify(&Arguments::parse(words, &[], &[])?),
        other => Err(format!("unknown command '{other}'; 'planum --help' lists them, and 'planum cc' compiles").into()),
    };
    result.map(|()| 0)
}

/// The files and options of a subcommand.
struct Arguments {
    files: Vec<PathBuf>,
    options: Vec<(&'static str, OsString)>,
}

impl Arguments {
    fn parse(words: Vec<OsString>, with_value: &[&'static str], switches: &[&'static str]) -> Result<Arguments> {
        let mut arguments = Arguments { files: Vec::new(), options: Vec::new() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let (name, joined) =
                text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value.into())));
            if let Some(&name) = with_value.iter().find(|&&known| known == name) {
                let value = joined.or_else(|| words.next()).ok_or(format!("missing argument to '{name}'"))?;
                arguments.options.push((name, value));
            } else if let Some(&name) = switches.iter().find(|&&known| known == text) {
                arguments.options.push((name, OsString::new()));
            } else if text.len() > 1 && text.starts_with('-') {
                return Err(format!("unrecognized command-line option '{text}'").into());
            } else {
                arguments.files.push(word.into());
            }
        }
        Ok(arguments)
    }

    fn value(&self, name: &str) -> Option<&OsStr> {
        self.options.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| value.as_os_str())
    }

    fn only_file(&self) -> Result<&Path> {
        match &self.files[..] {
            [file] => Ok(file),
            _ => Err("expected one input file".into()),
        }
    }

    fn output(&self) -> Result<Option<&Path>> {
        let output = self.value("-o").map(Path::new);
        match self.files.iter().find(|file| output.is_some_and(|output| system::is_same_file(output, file))) {
            Some(file) => Err(format!("input file '{}' is the same as the output file", file.display()).into()),
            None => Ok(output),
        }
    }
}

/// The form that a file's name says it has, or else `default`.
fn form_of(path: &Path, default: IrForm) -> IrForm {
    match Language::of_path(path) {
        Ok(Some(Language::Ir(form))) => form,
        _ => default,
    }
}

fn assemble(arguments: &Arguments) -> Result<()> {
    let (path, output) = (arguments.only_file()?, arguments.output()?.ok_or("name the output with -o")?);
    let module = modules::read(path, form_of(path, IrForm::Text))?;
    system::write(output, &modules::encode(&module, form_of(output, IrForm::Bytecode))?)
}

fn run_passes(arguments: &Arguments) -> Result<()> {
    let (path, output) = (arguments.only_file()?, arguments.output()?);
    let names = arguments.value("--passes").ok_or("name the passes with --passes=A,B")?.to_string_lossy();
    let names: Vec<&str> = names.split(',').filter(|name| !name.is_empty()).collect();
    let mut module = modules::read(path, form_of(path, IrForm::Text))?;
    let settings =
        planum_target::Settings { target: module.target, opt_level: planum_target::OptLevel::O2, ..Default::default() };
    let options = planum_opt::Options { verify: true, ..Default::default() };
    planum_opt::run_passes(&mut module, &settings, &options, &names)?;
    match output {
        Some(output) => system::write(output, &modules::encode(&module, form_of(output, IrForm::Text))?),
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
    let text = if let Some(name) = arguments.value("--function") {
        let stream = Stream::open(path, &contents)?;
        planum_ir::print_function(&stream.module, &stream.body_named(&name.to_string_lossy())?)
    } else if arguments.value("--stats").is_some() {
        let stream = Stream::open(path, &contents)?;
        stream.reader.statistics(&stream.module).map_err(|error| modules::fault(path, error))?.to_string()
    } else {
        planum_ir::print_module(&modules::parse(path, &contents, form_of(path, IrForm::Bytecode))?)
    };
    system::write(output.unwrap_or(Path::new("-")), text.as_bytes())
}

fn link(arguments: &Arguments) -> Result<()> {
    let output = arguments.output()?.ok_or("name the output with -o")?;
    let read = |path: &PathBuf| Ok((path.display().to_string(), modules::read(path, form_of(path, IrForm::Text))?));
    let module = planum_bytecode::link(arguments.files.iter().map(read).collect::<Result<_>>()?)?;
    planum_ir::verify_module(&module).map_err(|error| format!("the modules do not fit together: {error}"))?;
    system::write(output, &modules::encode(&module, form_of(output, IrForm::Bytecode))?)
}

/// `planum run FILES [FLAGS] [-- ARGUMENTS]`
fn run(mut words: Vec<OsString>) -> Result<i32> {
    let split = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let arguments: Vec<OsString> = words.drain(split..).skip(1).collect();
    let mut flags = flags::parse(words, Target::default())?;
    if flags.stage != Stage::Link || matches!(flags.link.kind, LinkKind::Shared | LinkKind::Relocatable) {
        return Err("'planum run' makes a program; use 'planum cc' for other outputs".into());
    }
    let program = match &flags.output {
        Some(output) => Path::new(".").join(output),
        None => cleanup::temporary("program".as_ref())?,
    };
    let mut command = launcher(&flags, &program)?;
    flags.output = Some(program);
    cc::build(&flags)?;
    let status = system::run(command.args(arguments), None);
    let status = status.map_err(|error| Error::io("run", command.get_program().as_ref(), &error))?;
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
        let mut command =
            Command::new(std::env::current_exe().map_err(|error| Error::io("find", "planum".as_ref(), &error))?);
        command.arg0("planum").arg("sim").arg(program);
        return Ok(command);
    }
    let name = format!("qemu-{}", target.triple().split('-').next().unwrap_or_default());
    let emulator = toolchain::find_on_path(&name).or_else(|| toolchain::find_on_path(format!("{name}-static")));
    let mut command = Command::new(emulator.ok_or(format!("cannot find {name}; install the package qemu-user"))?);
    command.arg("-L").arg(flags.sysroot.clone().unwrap_or_else(|| format!("/usr/{target}").into())).arg(program);
    Ok(command)
}
