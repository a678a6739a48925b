//! Reads and writes whole modules, in each of the IR's forms.

use std::path::Path;

use planum_base::activity;
use planum_bytecode::{BodyDecoder, Reader};
use planum_ir::{Function, GlobalId, Module, Position, Sink};
use planum_llvm::Needs;

use crate::error::{Error, Result};
use crate::flags::{IrForm, refuse_bitcode};
use crate::host::Hire;

/// A thread that writes bytecode should have this many IR values to itself.
const WORK_PER_THREAD: usize = 20_000;

const LLVM_BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Fails if a file is LLVM bitcode, whatever its name.
pub fn check_not_bitcode(path: &Path, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(LLVM_BITCODE_MAGIC) {
        return Err(refuse_bitcode(path));
    }
    Ok(())
}

/// Reads and verifies a module. Bytecode is known by its first bytes, whatever `form` says.
pub fn parse(path: &Path, bytes: &[u8], form: IrForm) -> Result<Module> {
    parse_with_needs(path, bytes, form).map(|(module, _)| module)
}

/// Also gives the settings that the module asks for. Only LLVM's IR can ask.
pub fn parse_with_needs(path: &Path, bytes: &[u8], mut form: IrForm) -> Result<(Module, Needs)> {
    activity::set_pass("reading IR");
    check_not_bitcode(path, bytes)?;
    if bytes.starts_with(planum_bytecode::MAGIC) {
        form = IrForm::Bytecode;
    }
    let at = |line: usize, column: usize, message: String| {
        let path = path.display();
        Error::Lines(format!("{path}:{line}:{column}: error: {message}\n"))
    };
    let mut needs = Needs::default();
    let module = match form {
        IrForm::Text => {
            let module = planum_ir::read_module(bytes)
                .map_err(|error| at(error.line, error.column, error.message))?;
            return Ok((module, needs));
        }
        IrForm::Llvm => {
            let imported = planum_llvm::import(bytes)
                .map_err(|error| at(error.line, error.column, error.message))?;
            needs = imported.needs;
            imported.module
        }
        // This reader verifies as it goes.
        IrForm::Bytecode => {
            let module =
                planum_bytecode::read_module(bytes).map_err(|error| Error::in_file(path, error))?;
            return Ok((module, needs));
        }
    };
    planum_ir::verify_module(&module).map_err(|error| Error::in_file(path, error))?;
    Ok((module, needs))
}

pub fn encode(module: &Module, form: IrForm, hire: Hire) -> Result<Vec<u8>> {
    activity::set_pass("writing IR");
    match form {
        IrForm::Text => Ok(planum_ir::print_module(module).into_bytes()),
        IrForm::Bytecode => {
            let permit = hire(1 + value_count(module) / WORK_PER_THREAD);
            Ok(planum_bytecode::write_module(module, permit.threads)?)
        }
        IrForm::Llvm => Err("planum reads LLVM IR, but does not write it".into()),
    }
}

pub(crate) fn value_count(module: &Module) -> usize {
    module.functions.iter().map(Function::value_count).sum()
}

/// `FILE:LINE:COLUMN`, if the position is known.
pub(crate) fn place(module: &Module, position: Position) -> Option<String> {
    if position.line == 0 {
        return None;
    }
    let file = String::from_utf8_lossy(module.files.get(position.file)?);
    Some(format!("{file}:{}:{}", position.line, position.column))
}

/// A sink for bodies that are only to be checked.
pub struct Discard;

impl Sink for Discard {
    fn function(&mut self, _: &mut Module, _: &mut Function) {}
}

/// Bytecode whose bodies are read one at a time, into storage that stays in the cache.
pub struct Stream<'a> {
    pub path: &'a Path,
    pub reader: Reader<'a>,
    pub module: Module,
}

impl<'a> Stream<'a> {
    pub fn open(path: &'a Path, bytes: &'a [u8]) -> Result<Stream<'a>> {
        activity::set_pass("reading IR");
        check_not_bitcode(path, bytes)?;
        let (reader, module) = Reader::open(bytes).map_err(|error| Error::in_file(path, error))?;
        Ok(Stream {
            path,
            reader,
            module,
        })
    }

    /// Reads and verifies the body of one function.
    pub fn body_named(&self, name: &str) -> Result<Function> {
        let is_named =
            |&(_, id): &(usize, GlobalId)| self.module.globals[id].name.as_deref() == Some(name);
        let Some((index, id)) = self.reader.bodies().enumerate().find(is_named) else {
            let reason = format!("no function '{name}' is defined");
            return Err(Error::in_file(self.path, reason));
        };
        let mut body = Function::new(id, self.module.target);
        self.reader
            .read_body(&self.module, index, &mut BodyDecoder::default(), &mut body)
            .map_err(|error| Error::in_file(self.path, error))?;
        Ok(body)
    }

    /// Hands every body to `sink`, once it is verified, and returns the rest of the module.
    pub fn drain(mut self, sink: &mut dyn Sink) -> Result<Module> {
        self.reader
            .read_all(&mut self.module, |module, body| sink.function(module, body))
            .map_err(|error| Error::in_file(self.path, error))?;
        Ok(self.module)
    }
}
