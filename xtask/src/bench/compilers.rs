//! The compilers that are compared.

use std::path::PathBuf;
use std::process::Command;

use crate::{Result, output, release_binary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Planum,
    Tcc,
    Clang,
    Gcc,
}

#[derive(Clone)]
pub struct Compiler {
    pub family: Family,
    pub name: &'static str,
    program: PathBuf,
    flags: Vec<String>,
}

impl Compiler {
    fn new(family: Family, name: &'static str, program: impl Into<PathBuf>) -> Compiler {
        Compiler {
            family,
            name,
            program: program.into(),
            flags: Vec::new(),
        }
    }

    pub fn with(mut self, flags: &[&str]) -> Compiler {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags);
        command
    }

    /// As the variable `CC` would name it.
    pub fn command_line(&self) -> String {
        format!("{} {}", self.program.display(), self.flags.join(" "))
    }
}

pub fn planum() -> Result<Compiler> {
    Ok(Compiler::new(Family::Planum, "planum", release_binary()?).with(&["cc"]))
}

pub fn gcc() -> Compiler {
    Compiler::new(Family::Gcc, "gcc", "gcc")
}

pub fn clang() -> Option<Compiler> {
    let is_installed = |name: &&str| output(Command::new(name).arg("--version")).is_ok();
    let program = ["clang-22", "clang"].into_iter().find(is_installed);
    if program.is_none() {
        eprintln!("clang is not installed, and is left out.");
    }
    Some(Compiler::new(Family::Clang, "clang", program?))
}

/// planum and then its peers, each with these flags. tcc is among them unless the flags optimize.
pub fn all_with(flags: &[&str]) -> Result<Vec<Compiler>> {
    let mut compilers = vec![planum()?];
    let level = flags.iter().rfind(|flag| flag.starts_with("-O"));
    if level.is_none_or(|&level| level == "-O0") {
        compilers.push(Compiler::new(Family::Tcc, "tcc", "tcc"));
    }
    compilers.extend(clang());
    compilers.push(gcc());
    let with_flags = compilers.into_iter().map(|compiler| compiler.with(flags));
    Ok(with_flags.collect())
}
