//! Passes over calls.

pub mod inline;
pub mod shape;
pub mod splice;
pub mod tail;
