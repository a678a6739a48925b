//! The test that planum builds real programs, and that they then do what gcc's builds do.

use std::process::Command;

use crate::corpus::{PROGRAMS, Program};
use crate::{Result, cargo, output, run, target_folder};

const NAMES: [&str; 2] = ["lua", "bzip2"];
const LEVELS: [&str; 3] = ["-O0", "-O2", "-Os"];
/// The argument that scales each driver's work.
const WORK: &str = "2";

pub fn test() -> Result<()> {
    run(cargo().args(["build", "--bin", "planum"]))?;
    let planum = target_folder().join("debug/planum");
    for program in PROGRAMS
        .iter()
        .filter(|program| NAMES.contains(&program.name))
    {
        let expected = build_and_run(Command::new("gcc").arg("-O0"), program)?;
        for level in LEVELS {
            let printed = build_and_run(Command::new(&planum).args(["cc", level]), program)?;
            let name = program.name;
            if printed != expected {
                return Err(
                    format!("{name} at {level} prints\n{printed}\nand not\n{expected}").into(),
                );
            }
            println!("{name} at {level} ... ok");
        }
    }
    Ok(())
}

/// Gives what the program prints.
fn build_and_run(compiler: &mut Command, program: &Program) -> Result<String> {
    let binary = target_folder().join("corpus").join(program.name);
    run(program.build(compiler, &binary)?)?;
    output(Command::new(binary).arg(WORK))
}
