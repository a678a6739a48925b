//! Measures planum beside other compilers, and prints the tables of `docs/performance.md`.

mod chart;
mod compilers;
mod loops;
mod programs;
mod table;
mod timing;
mod whole_build;

use crate::corpus::{PROGRAMS, Program};
use crate::{Result, packages};

pub fn main(arguments: &[String]) -> Result<()> {
    let (flags, words): (Vec<&str>, Vec<&str>) = arguments
        .iter()
        .map(String::as_str)
        .partition(|word| word.starts_with('-'));
    packages::install(packages::FOR_BENCHMARKS)?;
    match words.as_slice() {
        ["chart"] => chart::main(),
        ["kernels"] => loops::nests(&flags),
        ["vectors"] => loops::vectors(&flags),
        ["build", source] => whole_build::main(source.as_ref(), &flags),
        ["run", names @ ..] => programs::run_times(&flags, &chosen(names)?),
        names => programs::compile_times(&flags, &chosen(names)?),
    }
}

/// No names mean all programs.
fn chosen(names: &[&str]) -> Result<Vec<&'static Program>> {
    if names.is_empty() {
        return Ok(PROGRAMS.iter().collect());
    }
    let find = |name: &&str| {
        let program = PROGRAMS.iter().find(|program| program.name == *name);
        program.ok_or_else(|| format!("there is no program '{name}'").into())
    };
    names.iter().map(find).collect()
}
