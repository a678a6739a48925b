//! The two ways in which a link can end without an output.

use std::fmt::Display;

#[derive(Debug)]
pub enum Failure {
    /// The link needs something that this linker does not have, or its meaning is in doubt. The
    /// system's linker may well manage it. The text says what was met.
    Unsupported(String),
    /// The link is wrong. The text is whole lines, ready to be shown.
    Errors(String),
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn unsupported<T>(what: impl Display) -> Result<T> {
    Err(Failure::Unsupported(what.to_string()))
}

impl Failure {
    pub(crate) fn error(message: impl Display) -> Failure {
        Failure::Errors(format!("planum: error: {message}\n"))
    }

    pub(crate) fn damaged(file: impl Display, what: impl Display) -> Failure {
        Failure::error(format_args!("{file} is damaged: {what}"))
    }
}
