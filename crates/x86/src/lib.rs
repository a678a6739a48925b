//! The x86-64 back end: the System V calling convention, instruction selection and encoding.

mod abi;
mod asm;
mod encode;
mod format;
mod frame;
mod layout;
mod machine;
mod padding;
mod regs;
mod select;
mod short_asm;
mod text;

use planum_codegen::{Backend, Compiler, Pipeline};
use planum_target::Settings;

pub fn backend(settings: Settings) -> Box<dyn Backend> {
    Box::new(format::X86Format { settings })
}

impl Backend for format::X86Format {
    fn compiler(&self) -> Box<dyn Compiler + Send> {
        Box::new(Pipeline::new(machine::X86::new(self.settings)))
    }
}
