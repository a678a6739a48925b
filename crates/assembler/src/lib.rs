//! An assembler for GNU syntax: sections, symbols, expressions, macros and debug information.
//! Instructions are left to a machine's [`Dialect`].
//!
//! Statements are read once, into *fragments*: runs of known bytes that each end in something whose
//! size is still open. Those sizes are then settled, and last the fields that name symbols are
//! filled in or become relocations.
//!
//! Whatever is not understood for certain is a [`Failure`], never a guess, so that the caller can
//! give the text to GNU `as`.

mod cursor;
mod data;
mod dialect;
mod evaluate;
mod expression;
mod frames;
mod ids;
mod layout;
mod lines;
mod macros;
mod output;
mod parse;
mod program;
mod reader;
mod sections;
mod source;
mod symbol_directives;
mod symbols;

use std::fmt;

pub use cursor::Cursor;
pub use dialect::{Dialect, FrameFacts, Syntax};
pub use expression::{Expr, Operator};
pub use ids::SymbolId;
pub use lines::DebugOptions;
use planum_object::Object;
pub use program::{Branch, Field, Mark, Program};
pub use reader::Options;
use reader::Reader;
pub use source::Outcome;

/// Why some text was not assembled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// As `file:line`.
    pub place: String,
    pub reason: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.reason)
    }
}

/// The object for the text of a file that messages call `name`.
pub fn assemble(
    dialect: &mut dyn Dialect,
    name: &str,
    text: &[u8],
    options: &Options<'_>,
) -> Result<Object<'static>, Failure> {
    let mut reader = Reader::new(dialect, options);
    let outcome = reader.read_file(name, text).and_then(|()| reader.finish());
    outcome.map_err(|reason| Failure {
        place: reader.program.describe_place(),
        reason,
    })
}

/// The bytes of some statements, if they are the same wherever they stand and leave nothing else
/// behind.
pub fn assemble_alone(dialect: &mut dyn Dialect, text: &str) -> Option<Vec<u8>> {
    let options = Options::default();
    let mut reader = Reader::new(dialect, &options);
    reader.is_alone = true;
    reader.read_file("", text.as_bytes()).ok()?;
    reader.finish_alone()
}
