//! Runs every program in `tests/programs` on each target at each level. A program passes by exiting
//! with 0.
//!
//! A line `// flags: FLAGS` adds flags, and `// targets: x86_64 mipsel` narrows the targets.
//! `PROGRAM=text cargo test --test programs` runs only those whose name holds that text.

mod common;

use std::process::Command;

use common::{Outcome, PLANUM, repository};

fn directive<'a>(source: &'a str, name: &str) -> Option<Vec<&'a str>> {
    source
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.split_whitespace().collect()))
}

fn run_all(target: &str, flags: &[&str]) {
    let machine = target.split('-').next().unwrap();
    let filter = std::env::var("PROGRAM").unwrap_or_default();
    let folder = repository().join("tests/programs");
    let mut paths: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| {
        path.extension() == Some("c".as_ref()) && path.to_string_lossy().contains(&filter)
    });
    paths.sort();
    assert!(!paths.is_empty(), "no program's name holds '{filter}'");
    let mut failures = String::new();
    for path in paths {
        let source = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        if directive(&source, "// targets:").is_some_and(|targets| !targets.contains(&machine)) {
            continue;
        }
        let mut command = Command::new("timeout");
        command
            .args(["60", PLANUM, "run", "-w", &format!("--target={target}")])
            .args(flags)
            .arg(&path);
        let outcome = Outcome::of(
            command
                .args(directive(&source, "// flags:").unwrap_or_default())
                .arg("-lm"),
        );
        if outcome.status != Some(0) {
            failures += &format!(
                "{}: status {:?}\n{}{}",
                path.display(),
                outcome.status,
                outcome.out,
                outcome.err
            );
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! suites {
    ($($name:ident $target:literal $($flag:literal)*,)*) => {$(
        #[test]
        fn $name() {
            run_all($target, &[$($flag),*]);
        }
    )*};
}

suites! {
    x86_64_o0 "x86_64-linux-gnu" "-O0",
    x86_64_o1 "x86_64-linux-gnu" "-O1",
    x86_64_o2 "x86_64-linux-gnu" "-O2",
    x86_64_os_lto "x86_64-linux-gnu" "-Os" "-flto",
    aarch64_o0 "aarch64-linux-gnu" "-O0",
    aarch64_o2 "aarch64-linux-gnu" "-O2",
    aarch64_hardened "aarch64-linux-gnu" "-Os" "-fPIC" "-march=armv8.1-a" "-mbranch-protection=standard" "-fstack-clash-protection",
    mipsel_o0 "mipsel-linux-gnu" "-O0",
    mipsel_o2 "mipsel-linux-gnu" "-O2",
    mipsel_os "mipsel-linux-gnu" "-Os",
    mips_o0 "mips-linux-gnu" "-O0",
    mips_o1 "mips-linux-gnu" "-O1",
    mips_o2 "mips-linux-gnu" "-O2",
    mips_release_1_fixed "mips-linux-gnu" "-Os" "-march=mips32" "-fno-pic" "-no-pie",
    mipsel_large_got "mipsel-linux-gnu" "-O1" "-mxgot" "-fPIC",
    x86_64_static "x86_64-linux-gnu" "-O2" "-fno-pic" "-static",
    trips_o0 "trips" "-O0",
    trips_o2 "trips" "-O2",
}
