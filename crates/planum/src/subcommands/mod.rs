//! `planum COMMAND`

mod arguments;
mod modules;
mod run;
mod simulate;

use std::ffi::OsString;

use planum_session::{Error, Result};
use planum_target::Target;

use crate::{cc, system};

const HELP: &str = include_str!("../help/planum.txt");

pub fn main(mut words: Vec<OsString>) -> Result<i32> {
    if words.is_empty() {
        return Err(Error::Lines(HELP.into()));
    }
    let name = words.remove(0);
    match &*name.to_string_lossy() {
        "cc" => return cc::main(words, Target::default()),
        "--help" | "-h" | "help" => system::print(HELP)?,
        "--version" | "-V" => system::print(cc::version_text())?,
        _ if words.first().is_some_and(|word| word == "--help") => system::print(HELP)?,
        "run" => return run::run(words),
        "sim" => return simulate::simulate(words),
        "as" => modules::assemble(words)?,
        "opt" => modules::run_passes(words)?,
        "dis" => modules::disassemble(words)?,
        "link" => modules::link(words)?,
        "verify" => modules::verify(words)?,
        other => {
            let advice = "'planum --help' lists them, and 'planum cc' compiles";
            return Err(format!("unknown command '{other}'; {advice}").into());
        }
    }
    Ok(0)
}
