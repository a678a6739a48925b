//! The optimizer: a short, fixed pipeline of passes whose work is in proportion to the function.
//!
//! `docs/passes.md` describes the passes. Nothing here knows C or any machine's encodings.
//!
//! From the top down: `module` drives the pipeline over all functions. `pipeline` has the table of
//! passes and their order, and is the place to add one. The passes are in `finish`, `loops`,
//! `calls`, `scalar` and `memory`. Each edits a `body::Body`, and may ask the `unit` about other
//! globals.

mod body;
mod calls;
mod finish;
pub mod instrument;
mod loops;
mod memory;
mod module;
mod options;
mod pipeline;
mod scalar;
mod unit;
mod vector;

pub use module::streaming::Streamer;
pub use module::{optimize, run_passes};
pub use options::{Options, Remark, Report};
pub use pipeline::pass_names;
