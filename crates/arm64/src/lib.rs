//! The AArch64 back end: the AAPCS64 calling convention, instruction selection and encoding, for
//! little-endian ARMv8.0 and later.

mod abi;
mod asm;
mod assemble;
mod code;
mod expand;
mod format;
mod intrinsics;
mod isa;
mod machine;
mod own;
mod regs;
mod select;
mod text;

pub use assemble::Arm64Dialect;
pub use intrinsics::find as intrinsic;
use planum_codegen::{Backend, Compiler, Pipeline};
use planum_target::Settings;

pub fn backend(settings: Settings) -> Box<dyn Backend> {
    Box::new(format::Arm64Format { settings })
}

impl Backend for format::Arm64Format {
    fn compiler(&self) -> Box<dyn Compiler + Send> {
        Box::new(Pipeline::new(code::Arm64::new(self.settings)))
    }
}
