//! Files that each version of the stored formats wrote. They never change, and must always open.
//!
//! Each folder holds what these commands made of `program.c`:
//!
//! ```sh
//! planum cc -O1 -g -fstack-protector-strong -c -emit-ir program.c -o program.pbc
//! planum cc -O1 -g -fstack-protector-strong -S -emit-ir program.c -o program.pir
//! planum cc -O2 -g -flto -c program.c -o lto.o
//! planum cc -O2 --target=trips -c program.c -o trips.o
//! planum cc -O2 --target=trips program.c -o program.trips
//! ```
//!
//! The paths in them were mapped away with `-ffile-prefix-map=$PWD=.`.

#[path = "../common/mod.rs"]
mod common;

use common::{Outcome, Scratch};

const VERSIONS: [&str; 2] = ["version-1", "version-2"];
const OUTPUT: &str = "two\n";

/// Runs a script for each version, with `$FROM` as its folder.
fn with_each_version(script: &str) -> [Outcome; 2] {
    VERSIONS.map(|version| {
        let folder = format!("$ROOT/crates/planum/tests/stored/{version}");
        Scratch::with(&[]).shell(&format!("FROM={folder}; {script}"))
    })
}

#[track_caller]
fn check(script: &str) {
    for outcome in with_each_version(script) {
        assert_eq!(outcome.ok(), OUTPUT);
    }
}

#[test]
fn bytecode_and_text_compile() {
    check("planum run $FROM/program.pbc");
    check("planum run -O2 -g $FROM/program.pbc");
    check("planum run $FROM/program.pir");
}

#[test]
fn bytecode_and_text_hold_the_same_module() {
    check(
        "planum dis $FROM/program.pbc -o a.pir && planum as $FROM/program.pir -o b.pbc &&
         planum dis b.pbc | cmp - a.pir && planum run a.pir",
    );
}

#[test]
fn the_bytecode_of_an_object_is_used() {
    check("planum cc -O2 -flto $FROM/lto.o && ! nm a.out | grep classify && ./a.out");
}

#[test]
fn trips_objects_link_and_executables_run() {
    check("planum run --target=trips $FROM/trips.o");
    check("planum sim $FROM/program.trips");
}

#[test]
fn a_trips_executable_that_is_cut_short_is_refused() {
    for outcome in with_each_version("head -c 900 $FROM/program.trips > cut && planum sim cut") {
        outcome.refused("it is damaged");
    }
}
