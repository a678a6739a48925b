//! Reads and writes whole modules, in each of the IR's forms.

use std::path::Path;

use planum_base::activity;
use planum_bytecode::{BodyDecoder, Reader};
use planum_ir::{Function, GlobalId, Module, Sink};

use crate::flags::IrForm;
use crate::system::{self, Contents};
use crate::threads::Threads;
use crate::{Error, Result};

/// A thread that writes bytecode should have this many IR values to itself.
const WORK_PER_THREAD: usize = 20_000;

pub fn fault(path: &Path, error: impl std::fmt::Display) -> Error {
    format!("{}: {error}", path.display()).into()
}

/// Reads and verifies a module. Bytecode is known by its first bytes, whatever its name.
pub fn read(path: &Path, form: IrForm) -> Result<Module> {
    parse(path, &Contents::of(path)?, form)
}

pub fn parse(path: &Path, bytes: &[u8], form: IrForm) -> Result<Module> {
    activity::set_pass("reading IR");
    let at = |line: usize, column: usize, message: String| {
        system::say(&format!(
            "{}:{line}:{column}: error: {message}\n",
            path.display()
        ));
        Error::Reported
    };
    let module = match if bytes.starts_with(planum_bytecode::MAGIC) {
        IrForm::Bytecode
    } else {
        form
    } {
        IrForm::Text => planum_ir::parse_module(bytes)
            .map_err(|error| at(error.line, error.column, error.message))?,
        IrForm::Llvm => planum_llvm::import(bytes)
            .map_err(|error| at(error.line, error.column, error.message))?,
        IrForm::Bytecode => {
            return planum_bytecode::read_module(bytes).map_err(|error| fault(path, error));
        }
    };
    planum_ir::verify_module(&module).map_err(|error| fault(path, error))?;
    Ok(module)
}

pub fn encode(module: &Module, form: IrForm) -> Result<Vec<u8>> {
    activity::set_pass("writing IR");
    match form {
        IrForm::Text => Ok(planum_ir::print_module(module).into_bytes()),
        IrForm::Bytecode => {
            let work: usize = module.functions.iter().map(Function::value_count).sum();
            let threads = Threads::acquire(1 + work / WORK_PER_THREAD);
            Ok(planum_bytecode::write_module(module, 1 + threads.extra)?)
        }
        IrForm::Llvm => Err("planum reads LLVM IR, but does not write it".into()),
    }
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
        let (reader, module) = Reader::open(bytes).map_err(|error| fault(path, error))?;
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
        let found = self.reader.bodies().enumerate().find(is_named);
        let (index, id) = found
            .ok_or_else(|| fault(self.path, format_args!("no function '{name}' is defined")))?;
        let mut body = Function::new(id, self.module.target);
        let verdict =
            self.reader
                .read_body(&self.module, index, &mut BodyDecoder::default(), &mut body);
        verdict.map_err(|error| fault(self.path, error))?;
        Ok(body)
    }

    /// Hands every body to `sink`, once it is verified, and returns the rest of the module.
    pub fn drain(self, sink: &mut dyn Sink) -> Result<Module> {
        let Stream {
            path,
            reader,
            mut module,
        } = self;
        reader
            .read_all(&mut module, |module, body| sink.function(module, body))
            .map_err(|error| fault(path, error))?;
        Ok(module)
    }
}
