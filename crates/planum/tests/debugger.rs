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
            &[
                "leaf (v=8) at a.c:5",
                "middle (v=4) at a.c:6",
                "a.c:11",
                "a.c:18",
            ],
        );
    }
}

/// At each `stop`, the program prints what a debugger should then show.
const CHANGING: &str = r#"#include <stdio.h>
struct pair { int low; long high; };
volatile int five = 5;
__attribute__((noipa)) void stop(long wanted) { printf("wanted %ld\n", wanted); fflush(stdout); }
static inline void relay(int v) { long shown = v * 3; stop(shown); }
__attribute__((noipa)) void forgets(long shown) { stop(shown); stop(77); five = 5; }
int main(void) {
    int n = five;
    { long shown = 42; stop(shown); shown = n + 1; stop(n + 1); }
    for (long shown = 0; shown < n; shown++) stop(shown);
    for (int shown = 10; shown < 13; shown++) stop(shown);
    { signed char shown = n * 40; stop(shown); }
    { long shown = 1; if (n > 3) shown = five * 7; stop(shown); stop(shown); }
    { struct pair pair = {n, n * 2}; long shown = pair.high - pair.low; stop(pair.high - n); }
    relay(n); relay(2);
    forgets(77);
}
"#;

#[test]
fn optimized_variables_have_their_right_values() {
    let commands = "break stop\ncommands\nsilent\nup-silently\nprintf \"shown %ld\\n\", shown\ncontinue\nend\nrun\n";
    let scratch = Scratch::with(&[("a.c", CHANGING), ("commands", commands)]);
    for build in [
        "planum cc -g -Og a.c",
        "planum cc -g -O1 -gdwarf-2 a.c",
        "planum cc -g -O2 a.c",
        "planum cc -g -O2 -gdwarf-5 -gz a.c",
        "planum cc -g -O2 -gsplit-dwarf -c a.c && planum cc a.o && test -s a.dwo",
        "planum cc -g -O2 -gsplit-dwarf -S a.c && planum cc -gsplit-dwarf -g a.s -c && planum cc a.o",
        "planum cc -g -O2 -S a.c && planum cc a.s",
        "planum cc -g -O2 -flto -c a.c && planum cc -flto a.o",
        "planum cc -g -O2 -emit-ir -c a.c -o a.pbc && planum cc -g -O2 a.pbc",
    ] {
        let said = scratch
            .shell(&format!(
                "{build} && gdb -batch -nx -x commands ./a.out 2>&1"
            ))
            .ok();
        let values = |kind| said.lines().filter_map(move |line| line.strip_prefix(kind));
        assert!(
            values("wanted ").count() == 18 && values("shown ").eq(values("wanted ")),
            "{build}:\n{said}"
        );
    }
}

#[test]
fn the_variables_of_an_unoptimized_leaf_are_shown_and_can_be_changed() {
    // With two parameters it has no prologue at all.
    for (param, arg, shown_param) in [("", "", ""), (", long c", ", 3", ", c=3")] {
        let source = format!(
            "int sum(int a, char b{param}) {{
                int total = a + b;
                return total + b;
            }}
            int main(void) {{ return sum(1, 2{arg}); }}"
        );
        let commands = "-ex 'break sum' -ex run -ex 'set var a = 20' -ex next \
            -ex 'set var b = 100' -ex 'p total' -ex bt -ex finish";
        let script = format!("planum cc -g a.c && gdb -batch -nx {commands} a.out 2>&1");
        let shown = Scratch::with(&[("a.c", &source)]).shell(&script).out;
        let stop = format!("(a=1, b=2 '\\002'{shown_param}) at a.c:2");
        assert_shows(
            &shown,
            &[&stop, "$1 = 22", "in main () at a.c:5", "$2 = 122"],
        );
    }
}

#[test]
fn a_value_that_is_gone_is_never_shown_as_another() {
    let source = "__attribute__((noipa)) void use(long n) {}
        static inline void inlined(int n) { int items[n]; use((long)items);
            use((long)items); }
        __attribute__((noipa)) void work(int x) {
            int y = x - 2;
            y = y * y * y + y;
            use(x + y);
            inlined(x + 1); inlined(x + 2);
        }
        int main(int count, char **words) { volatile int six = 5 + count; work(six); return 0; }";
    let commands = "-ex 'break 7' -ex 'break 3' -ex run -ex 'p y' -ex c -ex 'p sizeof items'";
    let script = format!("planum cc -g -O2 a.c && gdb -batch -nx {commands} a.out 2>&1");
    let shown = Scratch::with(&[("a.c", source)]).shell(&script).out;
    assert_shows(&shown, &["$1 = 68"]);
    let size = shown.lines().find_map(|line| line.strip_prefix("$2 = "));
    assert!(matches!(size, None | Some("28" | "0")), "{shown}");
}

#[test]
fn labels_lengths_macros_and_named_types_are_known() {
    let source = "#define LIMIT(n) (n + 40)
        struct header { int length; }; enum { EXTRA = 9 };
        int main(int n, char **words) {
            int grid[n + 1][n + 2];
            for (int i = 0; i < 6; i++) grid[i / 3][i % 3] = i;
            goto out;
        out:
            return ((struct header *)words)->length == EXTRA + grid[0][n];
        }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for flags in ["", "-Og -gdwarf-5", "-gsplit-dwarf", "-fsanitize=address"] {
        let commands = "-ex 'break main:out' -ex run -ex 'p grid' -ex 'p LIMIT(2)' -ex 'p EXTRA + 0' -ex 'ptype struct header'";
        let shown = scratch
            .shell(&format!(
                "planum cc -g3 {flags} a.c && gdb -batch -nx {commands} a.out 2>&1"
            ))
            .out;
        assert_shows(
            &shown,
            &[
                "a.c:8",
                "{{0, 1, 2}, {3, 4, 5}}",
                "$2 = 42",
                "$3 = 9",
                "int length",
            ],
        );
    }
}

#[test]
fn each_file_keeps_its_own_statics_under_link_time_optimization() {
    let first =
        "static int count = 1; int other(void); int main(void) { return count++ + other(); }";
    let second = "static int count = 2; __attribute__((noipa)) int other(void) { return count++; }";
    let scratch = Scratch::with(&[("a.c", first), ("b.c", second)]);
    let commands = "-ex 'break other' -ex run -ex 'p count' -ex up -ex 'info source'";
    let script = format!("planum cc -g -O2 -flto a.c b.c && gdb -batch -nx {commands} a.out 2>&1");
    assert_shows(
        &scratch.shell(&script).out,
        &["$1 = 2", "file is a.c", "-g -O2 -flto"],
    );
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
