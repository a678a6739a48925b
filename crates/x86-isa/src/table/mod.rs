//! Every instruction, as a constant that bears its name. `notation.rs` says how to read a row.

mod floats;
mod general;
mod integers;
mod masks;
mod system;
mod x87;

pub use floats::*;
pub use general::*;
pub use integers::*;
pub use masks::*;
pub use system::*;
pub use x87::*;

use crate::row::Row;

pub fn all() -> impl Iterator<Item = &'static Row> {
    let parts = [
        general::ROWS,
        system::ROWS,
        x87::ROWS,
        floats::ROWS,
        integers::ROWS,
        masks::ROWS,
    ];
    parts.into_iter().flatten()
}
