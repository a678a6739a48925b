//! Reads and writes whole modules, in each of the IR's forms.

use std::path::Path;

use planum_base::activity;
use planum_ir::Module;

use crate::flags::IrForm;
use crate::{Error, Result, system};

/// Reads and verifies a module.
pub fn read(path: &Path, form: IrForm) -> Result<Module> {
    activity::set_pass("reading IR");
    let bytes = system::read(path)?;
    let module = match form {
        IrForm::Text => planum_ir::parse_module(&bytes).map_err(|error| {
            system::say(&format!("{}:{}:{}: error: {}\n", path.display(), error.line, error.column, error.message));
            Error::Reported
        })?,
        IrForm::Bytecode | IrForm::Llvm => {
            return Err(format!("{}: this form of IR cannot be read", path.display()).into());
        }
    };
    planum_ir::verify_module(&module).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(module)
}

pub fn encode(module: &Module, form: IrForm) -> Result<Vec<u8>> {
    match form {
        IrForm::Text => Ok(planum_ir::print_module(module).into_bytes()),
        IrForm::Bytecode | IrForm::Llvm => Err("this form of IR cannot be written".into()),
    }
}
