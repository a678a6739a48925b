//! planum's compiler inside another program.
//!
//! A [`Program`] compiles C, assembly or IR, and loads it into this process:
//!
//! ```
//! let mut program = planum::Program::new(["-O2"])?;
//! program.add("twice.c", "int twice(int x) { return 2 * x; }")?;
//! // SAFETY: the code has no constructor, and `twice` has the type that it is given here.
//! let twice: extern "C" fn(i32) -> i32 = unsafe {
//!     program.load()?;
//!     std::mem::transmute(program.lookup("twice").unwrap())
//! };
//! assert_eq!(twice(21), 42);
//! # Ok::<(), planum::Error>(())
//! ```
//!
//! [`compile`] returns an object, for any target.
//!
//! Nothing here prints, writes a file, or starts a process or a thread. The compiler runs on a
//! stack of its own, so the caller's may be small. It is no sandbox: loaded code has the rights of
//! its host, and `#include` reads the host's files.

#![warn(missing_docs)]

mod error;
mod guard;
mod load;
mod program;
mod unit;

pub use error::Error;
pub use program::Program;
pub use unit::{Output, compile};
