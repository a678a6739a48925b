//! The C front end: it parses, checks and lowers one translation unit to IR.
//!
//! `parse` follows the grammar and calls `check` to build a typed [`tree`] of one function at a
//! time, which `lower` turns into IR. [`types`] and [`globals`] last for the whole unit.

#[macro_use]
mod report;

mod attributes;
mod check;
mod code_options;
mod constant;
mod float;
mod globals;
mod library;
mod list;
mod lower;
mod math;
mod options;
mod parse;
mod stack;
mod tree;
mod types;

pub use options::{AutoInit, Options};
use planum_cpp::{Features, Preprocessor};
use planum_ir::{Module, Sink};

/// The answers to `__has_builtin` and its kin, for the preprocessor's options.
pub fn features() -> Features {
    Features {
        has_builtin: check::has_builtin,
        has_attribute: parse::has_attribute,
        has_c_attribute: parse::has_c_attribute,
    }
}

/// Compiles the unit that `preprocessor` reads, and hands each function's body to `sink`.
///
/// Diagnostics go to the preprocessor's context. If it has errors afterwards, the module is
/// incomplete.
pub fn compile(preprocessor: &mut Preprocessor, options: &Options, sink: &mut dyn Sink) -> Module {
    parse::Parser::new(preprocessor, options, sink).translation_unit()
}
