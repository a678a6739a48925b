//! Why a command failed.

use std::fmt::Display;
use std::path::Path;

#[derive(Debug)]
pub enum Error {
    /// A fault that has no place in a source file.
    Message(String),
    /// Whole lines, which start with their places.
    Lines(String),
    /// The reason is among the messages already.
    Reported,
}

pub type Result<T> = std::result::Result<T, Error>;

impl<T: Into<String>> From<T> for Error {
    fn from(message: T) -> Error {
        Error::Message(message.into())
    }
}

impl Error {
    /// `action` is a verb, such as `read`.
    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Error {
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default();
        format!("cannot {action} {}: {reason}", path.display()).into()
    }

    pub fn in_file(path: &Path, reason: impl Display) -> Error {
        format!("{}: {reason}", path.display()).into()
    }

    /// What is left to tell the user.
    pub fn into_text(self) -> String {
        match self {
            Error::Message(message) => format!("planum: error: {message}\n"),
            Error::Lines(lines) => lines,
            Error::Reported => String::new(),
        }
    }
}
