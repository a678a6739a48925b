//! Passes over values and branches.

mod conditions;
pub mod if_convert;
pub mod object_size;
pub mod simplify;
pub mod switches;
pub mod thread;
