//! Writes `.cargo/planum.profdata`, the profile that guides rustc in a release build.
//!
//! It is recorded on other programs than those whose compile times the manual reports.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::corpus::{PROGRAMS, Program};
use crate::{Result, cargo, output, packages, root, run, target_folder};

/// It must be no older than the LLVM inside rustc.
const LLVM_VERSION: u32 = 22;

/// These are built for the host.
const TRAINING: [&str; 8] = [
    "opus",
    "mozjpeg",
    "secp256k1",
    "yyjson",
    "chipmunk",
    "janet",
    "kissat",
    "xz",
];
/// These are built for the other targets too.
const PORTABLE: [&str; 3] = ["yyjson", "janet", "kissat"];

/// Each run counts by its work, and `-O0` takes little. So it comes several times.
const HOST_FLAGS: [&str; 7] = [
    "",
    "",
    "",
    "-g -Wall -Wextra",
    "-O2",
    "-O2 -g",
    "-fsanitize=address,undefined",
];
const CROSS_FLAGS: [&str; 5] = [
    "--target=mipsel-linux-gnu",
    "--target=mips-linux-gnu",
    "--target=mipsel-linux-gnu -Os",
    "--target=aarch64-linux-gnu",
    "--target=aarch64-linux-gnu -O2",
];
/// So that what a small file does once is not taken for rare.
const HELLO_RUNS: usize = 200;

pub fn main() -> Result<()> {
    packages::install(packages::FOR_TESTS)?;
    packages::install(&[&format!("llvm-{LLVM_VERSION}")])?;
    let folder = target_folder().join("profile");
    let counts = folder.join("counts");
    let trainer = Trainer::build(&folder, &counts)?;
    if counts.exists() {
        fs::remove_dir_all(&counts)?;
    }
    for program in PROGRAMS {
        if TRAINING.contains(&program.name) {
            trainer.train_on(program)?;
        }
    }
    for _ in 0..HELLO_RUNS {
        output(trainer.cc("").arg(root().join("examples/hello.c")))?;
    }
    let mut merge = Command::new(format!("llvm-profdata-{LLVM_VERSION}"));
    // Functions that never ran are left out, and so are not taken for cold.
    merge.args(["merge", "--sparse", "-o"]);
    run(merge.arg(root().join(".cargo/planum.profdata")).arg(counts))
}

/// A planum that counts what it does.
struct Trainer {
    planum: PathBuf,
    scratch: PathBuf,
}

impl Trainer {
    fn build(folder: &Path, counts: &Path) -> Result<Trainer> {
        let mut build = cargo();
        build.args(["build", "--release", "--bin", "planum", "--target-dir"]);
        run(build.arg(folder).env("PLANUM_RECORD_PROFILE", counts))?;
        let scratch = folder.join("scratch");
        fs::create_dir_all(&scratch)?;
        let planum = folder.join("release/planum");
        Ok(Trainer { planum, scratch })
    }

    fn cc(&self, flags: &str) -> Command {
        let mut command = Command::new(&self.planum);
        command.arg("cc").args(flags.split_whitespace());
        command.current_dir(&self.scratch);
        command
    }

    fn train_on(&self, program: &Program) -> Result<()> {
        eprintln!("Training on {}", program.name);
        for flags in HOST_FLAGS {
            output(program.build(&mut self.cc(flags), Path::new("program"))?)?;
        }
        if !PORTABLE.contains(&program.name) {
            return Ok(());
        }
        for flags in CROSS_FLAGS {
            let mut compile = self.cc(flags);
            output(
                compile
                    .arg("-c")
                    .args(program.flags()?)
                    .args(program.sources()?),
            )?;
        }
        for target in ["", "--target=mipsel-linux-gnu"] {
            self.go_through_bytecode(program, target)?;
        }
        Ok(())
    }

    fn go_through_bytecode(&self, program: &Program, target: &str) -> Result<()> {
        for source in program.sources()? {
            let mut store = self.cc(target);
            store.args(["-c", "-emit-ir", "-o", "module.pbc"]);
            output(store.args(program.flags()?).arg(source))?;
            output(self.cc(target).args(["-c", "module.pbc"]))?;
        }
        Ok(())
    }
}
