//! The compiler as a function: [`flags`] and sources go in, objects and messages come out.
//!
//! Nothing here writes a file, starts a process, or touches signals or the environment. What it
//! must read, it asks of a [`Host`]. So the command line and the library are both shells over a
//! [`Session`].

mod assemble;
mod compile;
mod debug;
pub mod depfile;
mod emit;
mod error;
pub mod flags;
mod generate;
mod host;
mod instrument;
pub mod lto;
pub mod modules;
mod optimize;
mod preprocess;
mod session;
mod stack_limits;
mod stored;
mod timing;

pub use error::{Error, Result};
pub use host::{FolderId, Hire, Host, Permit, Resources};
pub use session::{Product, Session, Source};
pub use timing::Timer;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The stack that the documented limits on nesting need.
pub const FULL_STACK_BYTES: usize = planum_c::Options::FULL_STACK_BYTES;
