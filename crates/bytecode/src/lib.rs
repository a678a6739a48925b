//! The `.pbc` format, which `docs/bytecode.md` specifies, and the linking of modules.
//!
//! The writer numbers what bodies share (`slots`), drafts each body as shapes and payloads
//! (`write_body`), and then gives the most frequent shapes the shortest codes. The reader decodes
//! any body alone, from any thread.

mod bytes;
mod codes;
mod debug;
mod globals;
mod link;
mod read;
mod shape;
mod shared;
mod slots;
mod write;

use planum_ir::VerifyError;

pub use link::link;
pub use read::{BodyDecoder, Reader, Statistics, read_module};
pub use write::{Omit, reseal, write_module, write_without};

pub const MAGIC: &[u8; 4] = b"\x7fPBC";
/// Each version only gives meaning to what the one before refused, so one reader serves all.
const VERSION: u64 = 2;

/// Why a file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Fault {
    Malformed {
        offset: usize,
        message: String,
    },
    /// The bytes spell IR that breaks its rules.
    Invalid(VerifyError),
}

impl Error {
    #[cold]
    fn new(offset: usize, message: impl Into<String>) -> Error {
        Error(Box::new(Fault::Malformed {
            offset,
            message: message.into(),
        }))
    }
}

impl From<VerifyError> for Error {
    fn from(error: VerifyError) -> Error {
        Error(Box::new(Fault::Invalid(error)))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.0 {
            Fault::Malformed { offset, message } => write!(f, "at offset {offset}: {message}"),
            Fault::Invalid(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;

/// The sections that every file has, in their order. Their ids count from 1.
#[derive(Clone, Copy)]
enum Section {
    Globals,
    Data,
    Shared,
    Index,
}

const SECTION_NAMES: [&str; 4] = ["globals", "data", "shared tables", "body index"];
