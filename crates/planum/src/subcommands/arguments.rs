//! The command lines of the subcommands that do not take gcc's flags.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_session::{Result, flags};

use crate::system;

/// The options that a subcommand has.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub with_value: &'static [&'static str],
    pub switches: &'static [&'static str],
    /// Switches that may have a value after `=`.
    pub with_optional_value: &'static [&'static str],
    /// The first file is a program, and all that follows is its own.
    pub ends_at_file: bool,
}

#[derive(Default)]
pub struct Arguments {
    pub files: Vec<PathBuf>,
    options: Vec<(&'static str, OsString)>,
}

impl Syntax {
    pub fn with_values(with_value: &'static [&'static str]) -> Syntax {
        Syntax {
            with_value,
            ..Syntax::default()
        }
    }

    /// Removes its own options, with their values, from among the words of another command.
    pub fn extract(self, words: &mut Vec<OsString>) -> Vec<OsString> {
        let mut own = Vec::new();
        let mut rest = std::mem::take(words).into_iter();
        while let Some(word) = rest.next() {
            let text = word.to_string_lossy().into_owned();
            let stem = text.split('=').next().unwrap_or_default();
            let lists = [self.with_value, self.switches, self.with_optional_value];
            if !lists.concat().contains(&stem) {
                words.push(word);
                continue;
            }
            own.push(word);
            if self.with_value.contains(&&*text) {
                own.extend(rest.next());
            }
        }
        own
    }

    pub fn parse(self, words: Vec<OsString>) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut halves = word.as_bytes().splitn(2, |&byte| byte == b'=');
            let stem = OsStr::from_bytes(halves.next().unwrap_or_default());
            if let Some(&name) = self.with_value.iter().find(|&&known| known == stem) {
                let value = match halves.next() {
                    Some(joined) => OsStr::from_bytes(joined).into(),
                    None => words
                        .next()
                        .ok_or(format!("missing argument to '{name}'"))?,
                };
                arguments.options.push((name, value));
            } else if let Some(&name) = self
                .with_optional_value
                .iter()
                .find(|&&known| known == stem)
            {
                let value = OsStr::from_bytes(halves.next().unwrap_or_default());
                arguments.options.push((name, value.into()));
            } else if let Some(&name) = self.switches.iter().find(|&&known| known == word) {
                arguments.options.push((name, OsString::new()));
            } else if let [b'-', _, ..] = word.as_bytes() {
                return Err(flags::unrecognized(&word.to_string_lossy()));
            } else {
                arguments.files.push(word.into());
                if self.ends_at_file {
                    arguments.files.extend(words.by_ref().map(PathBuf::from));
                }
            }
        }
        Ok(arguments)
    }
}

impl Arguments {
    /// The last value of an option. That of a switch is empty.
    pub fn value(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.options.iter().rfind(|(known, _)| *known == name)?;
        Some(value)
    }

    pub fn only_file(&self) -> Result<&Path> {
        match &self.files[..] {
            [file] => Ok(file),
            _ => Err("expected one input file".into()),
        }
    }

    /// The value of `-o`, which may not be one of the inputs.
    pub fn output(&self) -> Result<Option<&Path>> {
        let Some(output) = self.value("-o").map(Path::new) else {
            return Ok(None);
        };
        for file in &self.files {
            system::check_distinct(file, output)?;
        }
        Ok(Some(output))
    }

    pub fn required_output(&self) -> Result<&Path> {
        Ok(self.output()?.ok_or("name the output with -o")?)
    }
}
