//! Seeded random programs must print the same with and without optimization.
//!
//! `PLANUM_SEEDS=FIRST:LAST` runs other seeds. A program that fails is left in its scratch folder.

mod accesses;
#[path = "../common/mod.rs"]
mod common;
mod jumps;
mod lanes;
mod loops;
mod nests;
mod vector_operations;

use common::Scratch;
use common::random::{Random, seeds};

/// Gives the remarks of all the programs.
fn compare(generate: fn(&mut Random) -> String, usual_count: u64, pass: &str) -> String {
    let mut remarks = String::new();
    for seed in seeds(usual_count) {
        let scratch = Scratch::with(&[("random.c", &generate(&mut Random::seeded(seed)))]);
        let target = if seed % 4 == 0 {
            "mips-linux-gnu"
        } else {
            "x86_64-linux-gnu"
        };
        let level = if seed % 7 == 0 { "-Os" } else { "-O2" };
        let run = |flags: &str| {
            scratch.shell(&format!("planum run -w --target={target} random.c {flags}"))
        };
        let (expected, actual) = (
            run("-O0").ok(),
            run(&format!(
                "{level} -fverify-ir -Rpass={pass} -Rpass=vectorize"
            )),
        );
        let difference = expected
            .lines()
            .zip(actual.out.lines())
            .find(|(a, b)| a != b);
        let errors: String = actual
            .err
            .lines()
            .filter(|line| !line.contains("remark:"))
            .take(3)
            .collect();
        assert!(
            expected == actual.out,
            "seed {seed}, {level} for {target} in {:?}: {difference:?} {errors}",
            scratch.0
        );
        remarks += &actual.err;
    }
    remarks
}

#[test]
fn memory_accesses_keep_their_meaning() {
    let remarks = compare(accesses::program, 12, "load-elim");
    for kind in [
        "an earlier store or load",
        "every path",
        "the one path",
        "put together",
        "nothing reads it",
    ] {
        assert!(remarks.contains(kind), "no program had a case of '{kind}'");
    }
}

#[test]
fn tangled_jumps_keep_their_meaning() {
    assert!(compare(jumps::program, 8, "load-elim").contains("every path"));
}

#[test]
fn single_loops_keep_their_meaning() {
    assert!(compare(loops::program, 8, "vectorize").contains("vectorized"));
}

#[test]
fn vectors_compute_what_scalars_do() {
    let remarks = compare(lanes::program, 16, "vectorize");
    for kind in ["loop vectorized", "stores vectorized", "sum vectorized"] {
        assert!(remarks.contains(kind), "no program had a case of '{kind}'");
    }
}

#[test]
fn loop_nests_keep_their_meaning() {
    let remarks = compare(nests::program, 12, "loop-permute");
    for kind in [
        "reordered",
        "reversed",
        "split",
        "one cell",
        "tiles",
        "vectorized",
    ] {
        assert!(remarks.contains(kind), "no program had a case of '{kind}'");
    }
}

/// Every block is also verified as it is made, and checked by the simulator as it runs.
#[test]
fn trips_blocks_are_split_to_any_limits() {
    for seed in 1..=6u64 {
        let random = &mut Random::seeded(seed);
        let scratch = Scratch::with(&[("random.c", &accesses::program(random))]);
        let limits = [
            ("instructions", [12, 16, 40]),
            ("memory-ids", [1, 2, 32]),
            ("exits", [2, 3, 8]),
            ("bank-ports", [3, 4, 8]),
        ];
        let flags: Vec<String> = limits
            .iter()
            .map(|(name, sizes)| format!("-mblock-{name}={}", random.pick(sizes)))
            .collect();
        let run = |flags: &str| {
            scratch
                .shell(&format!("planum run -w --target=trips random.c {flags}"))
                .ok()
        };
        let expected = run("-O0");
        assert_eq!(
            run(&format!("-O{} {}", seed % 3, flags.join(" "))),
            expected,
            "seed {seed}, {flags:?}"
        );
    }
}
