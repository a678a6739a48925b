//! The text form of a module (`.pir`), which `docs/ir.md` describes.

mod callees;
mod floats;
mod lexer;
mod names;
mod parse;
mod parse_body;
mod print;
mod print_body;
mod read;

pub use parse::{ParseError, parse_module};
pub use print::{Printer, print_function, print_module};
pub use read::read_module;
