//! Seeded random programs must print what gcc's builds print, whether planum compiles all of one or
//! only half of its functions. So they test arithmetic, register assignment and the calling
//! conventions at once.
//!
//! `PLANUM_SEEDS=FIRST:LAST` runs other seeds. A program that fails is left in its scratch folder.

#[path = "../common/mod.rs"]
mod common;
mod expression;
mod program;
mod types;

use common::random::{Random, seeds};
use common::{Scratch, emulator};

fn compare(target: &str, usual_count: u64) {
    let (is_x86, emulator) = (target.starts_with("x86_64"), emulator(target));
    let gcc = if is_x86 {
        "gcc".into()
    } else {
        format!("{target}-gcc")
    };
    for seed in seeds(usual_count) {
        let scratch =
            Scratch::with(&[("random.c", &program::generate(Random::seeded(seed), is_x86))]);
        let run = |build: &str| {
            let outcome = scratch.shell(&format!("{build} && timeout 60 {emulator} ./a.out"));
            (outcome.status, outcome.out + &outcome.err)
        };
        let half = |name| {
            format!(
                "{gcc} -w -Wno-psabi -Wno-packed-bitfield-compat -c random.c -DONLY_{name} -o {name}.o"
            )
        };
        let expected = run(&format!(
            "{} && {} && {gcc} EVEN.o ODD.o",
            half("EVEN"),
            half("ODD")
        ));
        assert_eq!(
            expected.0,
            Some(0),
            "gcc fails on seed {seed} in {:?}: {}",
            scratch.0,
            expected.1
        );
        let pairings = [
            "-O0",
            "-O1",
            "-O2",
            "-Os -fno-pic -no-pie",
            "-O0 -DONLY_EVEN ODD.o",
            "-O2 -DONLY_ODD EVEN.o",
        ];
        for flags in pairings {
            let actual = run(&format!("planum cc -w --target={target} random.c {flags}"));
            let difference = expected
                .1
                .lines()
                .zip(actual.1.lines())
                .find(|(a, b)| a != b);
            assert!(
                actual == expected,
                "seed {seed}, {flags} in {:?}: {:?} {difference:?}",
                scratch.0,
                actual.0
            );
        }
    }
}

#[test]
fn x86_64() {
    compare("x86_64-linux-gnu", 12);
}

#[test]
fn aarch64() {
    compare("aarch64-linux-gnu", 4);
}

#[test]
fn mipsel() {
    compare("mipsel-linux-gnu", 4);
}

#[test]
fn mips() {
    compare("mips-linux-gnu", 4);
}
