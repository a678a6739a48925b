//! Passes over calls.

pub mod inline;
pub mod splice;
pub mod tail;
mod unwind;
