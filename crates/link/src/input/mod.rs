//! Readers for each kind of input. They check all that they read, and know nothing of each other.

pub mod archive;
pub mod library;
pub mod object;
pub mod script;
mod tokens;
pub mod version_script;
