//! The subcommands that work on IR text and bytecode.

use std::ffi::OsString;
use std::path::Path;

use planum_host::Contents;
use planum_ir::Module;
use planum_session::flags::{IrForm, Language};
use planum_session::modules::{self, Discard, Stream};
use planum_session::{Error, Result};
use planum_target::{OptLevel, Settings};

use super::arguments::Syntax;
use crate::system;

/// The form that a file's name says it has, or else `default`.
fn form_of(path: &Path, default: IrForm) -> IrForm {
    match Language::of_path(path) {
        Ok(Some(Language::Ir(form))) => form,
        _ => default,
    }
}

fn read(path: &Path) -> Result<Module> {
    modules::parse(path, &Contents::of(path)?, form_of(path, IrForm::Text))
}

fn write(path: &Path, module: &Module, default: IrForm) -> Result<()> {
    let bytes = modules::encode(module, form_of(path, default), system::threads::hire)?;
    system::write(path, &bytes)
}

/// `planum as IN -o OUT`
pub fn assemble(words: Vec<OsString>) -> Result<()> {
    let arguments = Syntax::with_values(&["-o"]).parse(words)?;
    let path = arguments.only_file()?;
    let output = arguments.required_output()?;
    write(output, &read(path)?, IrForm::Bytecode)
}

/// `planum opt --passes=A,B IN [-o OUT]`
pub fn run_passes(words: Vec<OsString>) -> Result<()> {
    let arguments = Syntax::with_values(&["-o", "--passes"]).parse(words)?;
    let path = arguments.only_file()?;
    let output = arguments.output()?.unwrap_or(Path::new("-"));
    let list = arguments.value("--passes");
    let list = list.ok_or("name the passes with --passes=A,B")?;
    let list = list.to_string_lossy();
    let names: Vec<&str> = list.split(',').filter(|name| !name.is_empty()).collect();
    let mut module = read(path)?;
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
    write(output, &module, IrForm::Text)
}

/// `planum verify IN`
pub fn verify(words: Vec<OsString>) -> Result<()> {
    let arguments = Syntax::default().parse(words)?;
    let path = arguments.only_file()?;
    let contents = Contents::of(path)?;
    let module = match form_of(path, IrForm::Text) {
        IrForm::Bytecode => Stream::open(path, &contents)?.drain(&mut Discard)?,
        form => modules::parse(path, &contents, form)?,
    };
    // The process ends now.
    std::mem::forget(module);
    Ok(())
}

/// `planum dis IN [-o OUT] [--function NAME] [--stats]`
pub fn disassemble(words: Vec<OsString>) -> Result<()> {
    let syntax = Syntax {
        switches: &["--stats"],
        ..Syntax::with_values(&["-o", "--function"])
    };
    let arguments = syntax.parse(words)?;
    let path = arguments.only_file()?;
    let output = arguments.output()?.unwrap_or(Path::new("-"));
    let contents = Contents::of(path)?;
    let text = match (arguments.value("--function"), arguments.value("--stats")) {
        (Some(_), Some(_)) => {
            return Err("'--stats' is for a whole module, and cannot go with '--function'".into());
        }
        (function, stats) if planum_trips::is_trips_file(&contents) => {
            if stats.is_some() {
                return Err(
                    "'--stats' is for bytecode; 'planum sim --stats' times a TRIPS program".into(),
                );
            }
            let function = function.map(|name| name.to_string_lossy());
            planum_trips::disassemble(&path.to_string_lossy(), &contents, function.as_deref())?
        }
        (Some(name), None) => {
            let stream = Stream::open(path, &contents)?;
            let body = stream.body_named(&name.to_string_lossy())?;
            planum_ir::print_function(&stream.module, &body)
        }
        (None, Some(_)) => {
            let stream = Stream::open(path, &contents)?;
            let statistics = stream.reader.statistics(&stream.module);
            let statistics = statistics.map_err(|error| Error::in_file(path, error))?;
            statistics.to_string()
        }
        (None, None) => {
            let module = modules::parse(path, &contents, form_of(path, IrForm::Bytecode))?;
            planum_ir::print_module(&module)
        }
    };
    system::write(output, text.as_bytes())
}

/// `planum link INS -o OUT`
pub fn link(words: Vec<OsString>) -> Result<()> {
    let arguments = Syntax::with_values(&["-o"]).parse(words)?;
    let output = arguments.required_output()?;
    let mut parts = Vec::new();
    for path in &arguments.files {
        parts.push((path.display().to_string(), read(path)?));
    }
    let module = planum_bytecode::link(parts)?;
    planum_ir::verify_module(&module)
        .map_err(|error| format!("the modules do not fit together: {error}"))?;
    write(output, &module, IrForm::Bytecode)
}
