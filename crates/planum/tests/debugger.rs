//! Debug information, as gdb and binutils read it.

mod common;

use common::{LINUX_TARGETS, Scratch};

const PROGRAM: &str = r#"#include <stdio.h>
typedef struct { unsigned small : 3; union { int whole; float real; }; long items[3]; } record;
enum colour { RED, GREEN };
static _Thread_local int own = 7;
static inline int leaf(int v) { return printf("%d\n", v) + 1; }
static inline int middle(int v) { return leaf(v * 2) + 3; }
__attribute__((noinline)) int work(record r, enum colour c) {
    int sum = 0;
    for (int i = 2; i < 4; i++) {
        int square = i * i;
        sum += middle(square) + r.small;
    } { { { int later = sum; sum += later; } } }
#ifdef WITH_ASSEMBLY
    __asm__ volatile(".rept 3\n nop\n .endr");
#endif
    return sum + own++ + c;
}
int main(int count, char **words) { return work((record){5, {9}, {1, 2, 3}}, count) == 0; }
"#;

fn gdb(flags: &str, commands: &[&str]) -> String {
    let commands: String = commands
        .iter()
        .map(|command| format!(" -ex '{command}'"))
        .collect();
    let script = format!("planum cc -g {flags} a.c -o a && gdb -batch -nx{commands} ./a 2>&1");
    Scratch::with(&[("a.c", PROGRAM)]).shell(&script).out
}

#[track_caller]
fn assert_shows(output: &str, wanted: &[&str]) {
    assert!(
        wanted.iter().all(|text| output.contains(text)),
        "expected {wanted:?} in:\n{output}"
    );
}

#[test]
fn variables_are_shown_from_objects_and_through_the_assembler() {
    let variants = [
        "",
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-5",
        "-fno-asynchronous-unwind-tables",
    ];
    for flags in variants
        .into_iter()
        .flat_map(|flag| [flag.into(), format!("{flag} -DWITH_ASSEMBLY")])
    {
        let shown = gdb(
            &flags,
            &[
                "break 11",
                "run",
                "info locals",
                "print r",
                "print own",
                "whatis r",
            ],
        );
        assert_shows(
            &shown,
            &[
                "c=GREEN",
                "square = 4",
                "sum = 0",
                "$2 = 7",
                "type = record",
            ],
        );
        assert_shows(&shown, &["{small = 5, {whole = 9, ", "items = {1, 2, 3}}"]);
    }
}

#[test]
fn a_backtrace_has_the_inlined_frames() {
    for flags in [
        "-O2",
        "-O2 -gdwarf-5",
        "-O2 -gdwarf-5 -DWITH_ASSEMBLY",
        "-O2 -fno-asynchronous-unwind-tables",
    ] {
        let shown = gdb(flags, &["break printf", "run", "backtrace"]);
        assert_shows(
            &shown,
            &["leaf () at a.c:5", "middle () at a.c:6", "a.c:11", "a.c:18"],
        );
    }
}

#[test]
fn the_version_is_the_one_asked_for() {
    let scratch = Scratch::with(&[("a.c", PROGRAM)]);
    for (target, version) in LINUX_TARGETS
        .into_iter()
        .flat_map(|target| (2..=5).map(move |version| (target, version)))
    {
        let script = format!(
            "planum cc --target={target} -O2 -gdwarf-{version} a.c && readelf --debug-dump a.out"
        );
        let dump = scratch.shell(&script).ok();
        let unit = dump.split_once("Compilation Unit @").unwrap().1;
        let line = unit.lines().find(|line| line.contains("Version:")).unwrap();
        assert!(
            line.ends_with(&format!(" {version}"))
                && dump.contains(".debug_rnglists") == (version == 5),
            "{dump}"
        );
    }
}

#[test]
fn debug_information_does_not_change_the_code() {
    let scratch = Scratch::with(&[("a.c", PROGRAM)]);
    for (target, level) in LINUX_TARGETS
        .into_iter()
        .flat_map(|target| [(target, "-O0"), (target, "-O2")])
    {
        let code = |flag| {
            format!("planum cc --target={target} {level} {flag} -c a.c && readelf -x .text a.o")
        };
        assert_eq!(
            scratch.shell(&code("-g0")).ok(),
            scratch.shell(&code("-g")).ok(),
            "{target} {level}"
        );
        assert_shows(
            &scratch
                .shell("readelf --debug-dump=info,line a.o 2>&1")
                .ok(),
            &["GREEN", "a.c"],
        );
    }
}
