//! Blocks as text, in the style of TASL: with placement and fan-out, and all that the bytes hold.

mod assemble;
mod files;
mod print;

pub use assemble::TripsDialect;
pub use files::{disassemble, is_trips_file};
pub use print::list_function;
