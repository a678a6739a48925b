//! The optimizer: a short, fixed pipeline of passes whose work is in proportion to the function.
//!
//! `docs/passes.md` describes the passes. Nothing here knows C or any machine's encodings.
//!
//! `pipeline` has the table of passes and their order, and is the place to add one. `module` drives
//! it over all functions. A pass edits a `body::Body`, whose new instructions go through the rules
//! in `fold`. The passes themselves are in `scalar`, `memory`, `calls`, `loops` and `finish`.

mod body;
mod calls;
mod finish;
mod fold;
mod loops;
mod memory;
mod module;
mod options;
mod pipeline;
mod scalar;

pub use module::streaming::Streamer;
pub use module::{optimize, run_passes};
pub use options::{Options, Remark, Report};
pub use pipeline::pass_names;
