//! The optimizer: a short, fixed pipeline of passes whose work is in proportion to the function.
//!
//! `docs/passes.md` describes the passes. Nothing here knows C or any machine's instructions.

mod body;
mod cleanup;
mod conditions;
mod copy;
mod duplicate;
mod emit;
mod fold;
mod inline;
mod layout;
mod loops;
mod lower;
mod memory;
mod module;
mod narrow;
mod options;
mod pipeline;
mod plan;
mod promote;
mod references;
mod select;
mod share;
mod simplify;
mod sink;
mod ssa;
mod streaming;
mod tail;
mod thread;
mod unit;

pub use module::{optimize, run_passes};
pub use options::{Options, Remark, Report};
pub use pipeline::pass_names;
pub use streaming::Streamer;
