//! planum's intermediate representation: SSA with block arguments, in flat arrays.
//!
//! `docs/ir.md` gives its meaning. A [`Module`] holds the globals of one unit. A [`Function`] owns
//! all else that its code refers to, so it can go to another thread as soon as it is built.

#[macro_use]
mod named;

mod alias;
mod analysis;
mod asm;
mod builder;
mod data_writer;
pub mod debug;
mod effect;
mod entities;
mod function;
mod machine;
mod machine_function;
mod memory;
mod module;
mod op;
mod operands;
mod operators;
mod routine;
pub mod slots;
mod text;
mod types;
mod vector;
mod verify;

pub use alias::{AliasClass, AliasPath, AliasTag, Mark};
pub use analysis::{Analyses, Cfg, DomTree, Loop, LoopForest, refill};
pub use asm::{AsmOperand, AsmRole, InlineAsm};
pub use builder::{Builder, Cursor, Division, Subject};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use data_writer::DataWriter;
pub use effect::Effect;
pub use entities::*;
pub use function::graph::{Edge, EdgeTable, Incoming};
pub use function::names::{Local, LocalNames};
pub use function::{
    BlockData, Clause, Frequency, Function, Passing, Position, Signature, SlotData, SlotKind,
};
pub use machine::{MachineOp, RowName};
pub use machine_function::{CType, MachineFunction, MachineFunctions};
pub use memory::{Access, Align, AtomicOp, CopyKind, Ordering};
pub use module::{
    Alias, AllocSize, Assembly, Data, DataReloc, FunctionFlags, FunctionInfo, Global, GlobalKind,
    Linkage, Module, Rank, Sink, Variable, Visibility,
};
pub use op::{Bits, CallFlags, Case, Intrinsic, Likely, Op, SizeQuery};
pub use operators::{BinaryOp, CastOp, FloatCond, IntCond, UnaryOp, Wrap};
pub use routine::Routine;
pub use text::{ParseError, Printer, parse_module, print_function, print_module, read_module};
pub use types::{Aggregate, AggregateKind, Field, Lane, Type, TypeSet, VectorType};
pub use vector::VectorOp;
pub use verify::{
    Claims, Definitions, Verifier, VerifyError, is_settled_by_types, verify_globals, verify_module,
};
