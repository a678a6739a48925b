//! The x86-64 back end: the System V calling convention, instruction selection and encoding.

mod abi;
mod asm;
mod assemble;
mod code;
mod expand;
mod format;
mod intrinsics;
mod machine;
mod own;
mod padding;
mod regs;
mod select;
mod text;
mod upper_halves;

pub use assemble::X86Dialect;
pub use intrinsics::find as intrinsic;
use planum_codegen::{Backend, Compiler, Pipeline};
use planum_target::Settings;

pub fn backend(settings: Settings) -> Box<dyn Backend> {
    Box::new(format::X86Format { settings })
}

impl Backend for format::X86Format {
    fn compiler(&self) -> Box<dyn Compiler + Send> {
        Box::new(Pipeline::new(code::X86::new(self.settings)))
    }
}
