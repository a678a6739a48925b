//! The C front end: it parses, checks and lowers one translation unit to IR.
//!
//! Three jobs take turns in one pass over the tokens, and each has its own state:
//!
//! | Job | State | Knows nothing of |
//! |---|---|---|
//! | [`parse`] follows the grammar | the next tokens | the tree, the IR |
//! | [`check`] gives meaning, and builds a function's typed [`tree`] | scopes, types | tokens |
//! | [`lower`] turns each finished tree into IR | the module | tokens, scopes |
//!
//! The parser calls the checker as it goes, because C's grammar depends on what names mean. The
//! tables in [`types`] and [`globals`] last for the whole unit.

#[macro_use]
mod report;

mod attributes;
mod check;
mod code_options;
mod constant;
mod float;
mod globals;
mod ids;
mod input;
mod library;
mod list;
mod lower;
mod math;
mod options;
mod parse;
mod stack;
mod tree;
mod types;
mod unit;

use check::Checker;
use lower::{Lowering, Output};
pub use options::{AutoInit, Options};
use parse::Parser;
use planum_cpp::{Features, Preprocessor};
use planum_ir::{Module, Sink};
use stack::StackLimit;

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
    let stack_limit = StackLimit::new(options.stack_bytes);
    let mut output = Output::new(&preprocessor.options.settings, sink);
    let mut parser = Parser::new(Checker::new(preprocessor, options), stack_limit);
    while !parser.is_finished() {
        let mark = parser.check.begin_external_declaration();
        if let Some((function, body)) = parser.external_declaration()
            && let Some(unit) = parser.check.sound_unit()
        {
            Lowering::new(unit, options, stack_limit, &mut output)
                .function_and_its_needs(function, body);
        }
        parser.check.end_external_declaration(&mark);
    }
    parser.check.finish_declarations();
    if let Some(unit) = parser.check.sound_unit() {
        Lowering::new(unit, options, stack_limit, &mut output).finish_unit();
    }
    output.module
}
