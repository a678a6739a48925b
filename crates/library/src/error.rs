//! Why a call failed.

use std::fmt;

/// The messages of a call that failed, as the command line would print them.
#[derive(Clone, Debug)]
pub struct Error {
    messages: String,
    is_internal: bool,
}

impl Error {
    pub(crate) fn from_lines(messages: String) -> Error {
        Error {
            messages,
            is_internal: false,
        }
    }

    pub(crate) fn new(error: impl Into<planum_session::Error>) -> Error {
        Error::from_lines(error.into().into_text())
    }

    pub(crate) fn internal(messages: String) -> Error {
        Error {
            messages,
            is_internal: true,
        }
    }

    /// Whole lines, each with its line end.
    pub fn messages(&self) -> &str {
        &self.messages
    }

    /// Whether the fault is in planum itself, and not in what it was given.
    pub fn is_internal(&self) -> bool {
        self.is_internal
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.messages.trim_end())
    }
}

impl std::error::Error for Error {}
