//! The MIPS32 back end: the O32 calling convention, instruction selection and encoding, for both
//! byte orders, MIPS I, II and MIPS32, and hard (FPXX) or soft floating point.

mod abi;

mod asm;
mod assemble;
mod code;
mod delay;
mod format;
mod hazards;
mod isa;
mod item;
mod layout;
mod machine;
mod regs;
mod select;
mod survey;
mod text;
mod tidy;

pub use assemble::MipsDialect;
use planum_codegen::{Backend, Compiler, Pipeline};
use planum_ir::Module;
use planum_target::{OptLevel, Settings};

pub fn backend(settings: Settings) -> Box<dyn Backend> {
    Box::new(format::MipsFormat { settings })
}

impl Backend for format::MipsFormat {
    fn compiler(&self) -> Box<dyn Compiler + Send> {
        Box::new(Pipeline::new(code::Mips::new(self.settings)))
    }

    fn survey(&self, module: &mut Module) {
        let is_thorough = matches!(self.settings.opt_level, OptLevel::O2 | OptLevel::Os);
        if is_thorough && format::is_pic(&self.settings) {
            survey::mark_functions(module);
        }
    }
}
