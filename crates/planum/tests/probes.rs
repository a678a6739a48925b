//! Sanitizers, coverage and profiling, with gcc's libraries and tools.

mod common;

use common::{LINUX_TARGETS, Outcome, Scratch};

#[track_caller]
fn assert_reports(outcome: &Outcome, wanted: &[&str]) {
    let is_said = |text: &&str| outcome.err.contains(text);
    assert!(
        wanted.iter().all(is_said),
        "expected {wanted:?} in {outcome:?}"
    );
}

/// Each argument picks a fault, and none picks code that is right.
const MEMORY_FAULTS: &str = r#"
#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline))
int table[5];
char *volatile kept;
static jmp_buf landing;
APART static void keep(void *p) { kept = p; }
APART static void leave_pointer(void) { char gone[8]; keep(gone); }
APART static void jump_out(void) { char left[300]; keep(left); longjmp(landing, 1); }
APART static int fill_stack(void) { char wide[2000]; keep(wide); memset(kept, 1, 2000); return *kept; }
__attribute__((no_sanitize("address"))) static int peek(volatile char *p) { return *p; }
int main(int count, char **words) {
    char local[10] = "";
    char *heap = calloc(10, 1);
    keep(heap);
    switch (count > 1 ? words[1][0] : 0) {
    case 'h': return kept[10];
    case 'f': free(heap); return *kept;
    case 's': keep(local); return kept[8 + count];
    case 'g': return table[3 + count];
    case 'b': { char inner[4] = ""; keep(inner); } return *kept;
    case 'r': leave_pointer(); return *kept;
    case 'v': { char varying[count]; keep(varying); return kept[count]; }
    case 'p': ASAN_POISON_MEMORY_REGION(heap, 10); return *kept;
    }
    for (int size = 1; size < 100; size++) { char varying[size]; keep(varying); kept[size - 1] = 0; }
    if (!setjmp(landing)) jump_out();
    peek(heap + 10);
    free(heap);
    return fill_stack() - 1;
}
"#;

#[test]
fn the_address_sanitizer_finds_each_kind_of_fault() {
    let faults = [
        ("h", "heap-buffer-overflow"),
        ("f", "heap-use-after-free"),
        ("s", "stack-buffer-overflow"),
        ("s", "'local' (line"),
        ("g", "global variable 'table'"),
        ("b", "stack-use-after-scope"),
        ("r", "stack-use-after-return"),
        ("v", "dynamic-stack-buffer-overflow"),
        ("p", "use-after-poison"),
    ];
    let scratch = Scratch::with(&[("a.c", MEMORY_FAULTS)]);
    let options = "ASAN_OPTIONS=detect_stack_use_after_return=1:symbolize=0";
    for level in ["-O0", "-O2"] {
        scratch
            .shell(&format!("planum cc {level} -g -fsanitize=address a.c -o a"))
            .ok();
        scratch.shell(&format!("./a && {options} ./a")).ok();
        for (choice, report) in faults {
            assert_reports(
                &scratch.shell(&format!("{options} ./a {choice}")),
                &[report],
            );
        }
    }
}

/// A statement, and the start of what is said of it.
const UNDEFINED: &[(&str, &str)] = &[
    (
        "sink = most + one;",
        "signed integer overflow: 2147483647 + 1",
    ),
    ("sink = -least;", "negation of -2147483648"),
    (
        "sink = wide * wide;",
        "signed integer overflow: 1099511627776 * 1099511627776",
    ),
    (
        "sink = one << wide;",
        "shift exponent 1099511627776 is too large",
    ),
    (
        "sink = most << one;",
        "left shift of 2147483647 by 1 places",
    ),
    (
        "sink = box.items[one + 1];",
        "index 2 out of bounds for type 'int[2]'",
    ),
    (
        "sink = *(int *)(bytes + one);",
        "load of misaligned address",
    ),
    ("sink = *(_Bool *)bytes;", "load of value 2"),
    ("sink = (int)huge;", "1e+30 is outside the range"),
    ("huge /= one - 1;", "division by zero"),
    ("sink = __builtin_clz(one - 1);", "passing zero to clz()"),
    (
        "{ int none[one - 1]; }",
        "variable length array bound evaluates to non-positive value 0",
    ),
    ("take(null);", "null pointer passed as argument 1"),
    ("give();", ""),
    ("null = bytes - wide * 1000;", "pointer index expression"),
    (
        "sink = ((struct box *)0 + (one - 1))->after;",
        "member access within null pointer",
    ),
];

const UNDEFINED_PRELUDE: &str = "\
    volatile int most = 0x7fffffff, least = -0x7fffffff - 1, one = 1; volatile long long sink, wide = 1LL << 40;\
    volatile double huge = 1e30; char *volatile null; _Alignas(8) char bytes[16] = {2};\
    struct box { int items[2], after; } box;\
    __attribute__((nonnull)) void take(void *p) {}\
    __attribute__((returns_nonnull)) void *give(void) { return null; } int main(void) {\n";

#[test]
fn undefined_behaviour_is_reported_at_its_line() {
    let lines: Vec<&str> = UNDEFINED.iter().map(|&(statement, _)| statement).collect();
    let scratch = Scratch::with(&[(
        "a.c",
        &format!("{UNDEFINED_PRELUDE}{}\n}}", lines.join("\n")),
    )]);
    for level in ["-O0", "-O2"] {
        let checks = "undefined,float-cast-overflow,float-divide-by-zero";
        let outcome = scratch.shell(&format!(
            "planum cc {level} -fsanitize={checks} a.c -o a && ./a"
        ));
        for (line, (_, report)) in (2..)
            .zip(UNDEFINED)
            .filter(|(_, (_, report))| !report.is_empty())
        {
            let is_it =
                |said: &str| said.starts_with(&format!("a.c:{line}:")) && said.contains(report);
            assert!(
                outcome.err.lines().any(is_it),
                "expected '{report}' in {outcome:?}"
            );
        }
        assert_reports(&outcome, &["null pointer returned from function"]);
    }
    let stopped =
        scratch.shell("planum cc -fsanitize=undefined -fno-sanitize-recover a.c -o a && ./a");
    assert_eq!((stopped.status, stopped.err.lines().count()), (Some(1), 1));
}

#[test]
fn only_a_declared_array_needs_a_positive_length() {
    let source = "long total(int n, int items[n]) { struct { int none[n]; } s; return sizeof s + sizeof(int[n]); }
        int main(int count, char **words) { return total(count - 1, 0); }";
    Scratch::with(&[("a.c", source)])
        .shell("planum run -fsanitize=vla-bound -fsanitize-undefined-trap-on-error a.c")
        .ok();
}

#[test]
fn the_trapping_form_needs_no_library() {
    let source = "int main(int count, char **words) { volatile int n = 0x7ffffffe; n += count; }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for target in LINUX_TARGETS.into_iter().chain(["trips"]) {
        let run = format!(
            "planum run --target={target} -fsanitize=undefined -fsanitize-undefined-trap-on-error a.c"
        );
        scratch.shell(&run).ok();
        assert_ne!(
            scratch.shell(&format!("ulimit -c 0; {run} -- more")).status,
            Some(0),
            "{target}"
        );
    }
    scratch
        .shell("planum cc --target=mipsel-linux-gnu -fsanitize=undefined a.c")
        .refused("install the package libubsan1");
}

#[test]
fn the_thread_sanitizer_tells_a_race_from_an_order() {
    let source = "#include <pthread.h>
        int shared; _Atomic int ready;
        void *work(void *unused) { shared = 1; __atomic_store_n(&ready, 1, ORDER); return 0; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, work, 0);
            while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)) {}
            shared++;
            return pthread_join(thread, 0) + (ready++ != 1);
        }";
    let scratch = Scratch::with(&[("a.c", source)]);
    // This libtsan cannot work with the address randomization of newer kernels.
    let run = |order| {
        scratch.shell(&format!(
            "planum cc -O1 -fsanitize=thread -DORDER={order} a.c -o a && setarch -R ./a"
        ))
    };
    run("__ATOMIC_RELEASE").ok();
    assert_reports(&run("__ATOMIC_RELAXED"), &["data race"]);
}

const COUNTED: &str = "#include <stdlib.h>
static int odd(int n) {
    if (n % 2)
        return 1;
    return 0;
}
int main(void) {
    int sum = 0;
    for (int i = 0; i < 5; i++)
        sum += odd(i);
    if (sum == 2)
        exit(0);
    return 1;
}
";

#[test]
fn gcov_reads_the_counts_of_lines_and_branches() {
    for level in ["-O0", "-O2"] {
        let scratch = Scratch::with(&[("a.c", COUNTED)]);
        let script = format!(
            "planum cc {level} --coverage -c a.c && planum cc --coverage a.o && ./a.out && gcov -bct a.o"
        );
        let listing = scratch.shell(&script).ok();
        let lines = listing
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0.trim()));
        let counts: Vec<&str> = lines.filter(|&count| count != "-").collect();
        assert_eq!(counts.join(" "), "5 5 2 3 1 1 6 5 1 1 #####", "{listing}");
        assert!(
            listing.contains("branch  0 taken 2") && listing.contains("branch  1 taken 3"),
            "{listing}"
        );
    }
}

#[test]
fn hooks_are_called() {
    let source = r#"#include <stdio.h>
        #define HOOK __attribute__((no_instrument_function, no_sanitize_coverage))
        static int entered, left, blocks, wanted;
        __attribute__((noinline)) int is_magic(int n) { return n == 1234; }
        HOOK int main(int count, char **words) {
            is_magic(count);
            printf("%d %d %d %d", entered, left, blocks > 0, wanted);
        }
        HOOK void __cyg_profile_func_enter(void *function, void *caller) { entered += function == is_magic; }
        HOOK void __cyg_profile_func_exit(void *function, void *caller) { left++; }
        HOOK void __sanitizer_cov_trace_pc(void) { blocks++; }
        HOOK void __sanitizer_cov_trace_const_cmp4(int constant, int value) { wanted = constant; }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in ["-O0", "-O2"] {
        let flags = "-finstrument-functions -fsanitize-coverage=trace-pc,trace-cmp";
        let said = scratch
            .shell(&format!("planum cc {level} {flags} a.c -o a && ./a"))
            .ok();
        assert_eq!(said, "1 1 1 1234", "{level}");
    }
}

#[test]
fn gprof_reads_the_call_graph() {
    let scratch = Scratch::with(&[("a.c", COUNTED)]);
    let profile = scratch
        .shell("planum cc -pg a.c -o a && ./a && gprof -bq a")
        .ok();
    assert!(
        profile.contains("5/5") && profile.contains("odd"),
        "{profile}"
    );
}
