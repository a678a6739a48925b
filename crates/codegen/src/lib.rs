//! What the native back ends share: legalizing, register assignment, frames, and the output files.
//!
//! A driver takes a [`Backend`] from `backend(settings)` in a machine's crate, and makes one
//! [`Compiler`] a thread. For each body it takes [`References`] on the thread that has the module,
//! and compiles the body on any thread. The results go, in source order, to [`write_object`] or
//! [`write_assembly`].

mod abi;
mod assign;
mod code;
mod frame;
mod handlers;
mod label;
mod legalize;
mod lowered;
mod machine;
pub mod output;
mod pipeline;
mod plan;
mod prepare;
mod references;
mod refusal;
mod regs;
mod row;
mod uses;
mod variables;
mod vectors;

pub use abi::{Abi, ArgCursor, ArgLayout, IrBuilder, Piece, Pieces, Place, RegisterSaves, VarArgs};
pub use assign::{AsmBase, AsmDialect, AsmPlace, AsmStack, CallSite, Emitter, Operand, Selector};
pub use code::{
    AsmPiece, AsmStatement, AsmText, Cfi, DebugCode, FunctionCode, JumpTable, Reloc, RelocId,
    RelocTarget, SlotLocation, StackUsage,
};
pub use frame::{Area, Frame, FrameAddr};
pub use machine::{
    Entry, Fold, Hint, Label, Legality, Machine, Reserved, Shape, SwitchRegs, WideSteps,
};
pub use output::{Format, build_object, needs_assembler, write_assembly, write_object};
pub use pipeline::{Compiler, Pipeline};
pub use references::{Reach, References, SymbolFacts, Symbols};
pub use refusal::Refusal;
pub use regs::{Bank, Reg, RegSet, Width};
pub use row::ArgumentRow;
pub use vectors::{VectorBytes, constant_bytes, uncast};

/// A machine, set up for one compilation.
pub trait Backend: Format + Sync {
    fn compiler(&self) -> Box<dyn Compiler + Send>;

    /// Looks at a whole optimized module before its bodies are compiled, and may flag functions.
    fn survey(&self, _module: &mut planum_ir::Module) {}
}
