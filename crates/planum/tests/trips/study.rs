//! Seeing what the machine did, and changing it.

use super::CC;
use super::common::Scratch;

const WALK: &str = "long table[4096];
__attribute__((noinline)) long walk(long n) {
    long sum = 0;
    for (long i = 0; i < n; i++)
        if (table[(i * 67 + sum) & 4095] < i % 3) sum += i * i; /* <b>&</b> */
    return sum;
}
int main(void) { return walk(3000) == 1; }";

fn built() -> Scratch {
    let scratch = Scratch::with(&[("p.c", WALK)]);
    scratch.shell(&format!("{CC} -O2 -g p.c")).ok();
    scratch
}

fn cycles(scratch: &Scratch, machine: &str) -> u64 {
    let run = "planum sim --machine m.toml --stats s.json a.out";
    let command = format!("printf '{machine}' > m.toml && {run} && grep -m1 '\"cycles' s.json");
    let line = scratch.shell(&command).ok();
    line.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .unwrap()
}

#[test]
fn a_trace_shows_blocks_and_instructions() {
    let scratch = built();
    let trace = scratch
        .shell("planum sim --trace=- --trace-function walk a.out")
        .ok();
    assert!(
        [" fetch  #", " commit #", " flush  "]
            .iter()
            .all(|event| trace.contains(event))
    );
    assert!(!trace.contains("main:") && !trace.contains("N["));
    let detail = scratch
        .shell("planum run --target=trips -O2 p.c --trace-instructions --trace-blocks 5:6")
        .err;
    assert_eq!(detail.matches(" commit #").count(), 2, "{detail}");
    assert!(
        ["#5 ", "#6 ", " E0,0 ", "read G[", " to N["]
            .iter()
            .all(|part| detail.contains(part))
    );
    scratch
        .shell("planum sim --trace-function absent a.out")
        .refused("no function 'absent'");
    scratch
        .shell("planum sim --trace-blocks 9:2 a.out")
        .refused("needs a range");
    scratch
        .shell("planum run --trace p.c")
        .refused("needs --target=trips");
}

#[test]
fn spans_on_one_track_for_perfetto_do_not_overlap() {
    let scratch = built();
    scratch
        .shell("planum sim --trace=t.json --trace-instructions --trace-blocks :99 a.out")
        .ok();
    let text = scratch.text("t.json");
    assert!(text.starts_with("{\"traceEvents\":[") && text.ends_with("}\n]}\n"));
    let mut spans = Vec::new();
    for line in text.lines().filter(|line| line.contains("\"ph\":\"X\"")) {
        let field = |key| {
            line.split_once(&format!("\"{key}\":"))
                .unwrap()
                .1
                .split(',')
                .next()
                .unwrap()
        };
        spans.push(["tid", "ts", "dur"].map(|key| field(key).parse::<u64>().unwrap()));
    }
    spans.sort_unstable();
    assert!(spans.len() > 1000);
    for [[track, start, length], [next_track, next_start, _]] in spans.array_windows() {
        assert!(track != next_track || start + length <= *next_start);
    }
}

#[test]
fn the_report_names_causes_lines_and_limits() {
    let scratch = built();
    scratch
        .shell("planum sim --report r.html a.out '<script>'")
        .ok();
    let page = scratch.text("r.html");
    for part in [
        "Operand hops",
        "<code>walk$",
        "p.c:5",
        "&#60;b&#62;&#38;",
        "<b>the limit on ",
        "#dc2626",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href='http"));
    scratch
        .shell("planum sim --report a.out a.out")
        .refused("a.out");
    scratch
        .shell("planum sim --report absent/r.html a.out")
        .refused("does not exist");
}

#[test]
fn a_machine_file_changes_the_timing() {
    let scratch = built();
    let usual = cycles(&scratch, "");
    let printed = scratch.shell("planum sim --print-machine").ok();
    assert_eq!(cycles(&scratch, &printed.replace('\'', "")), usual);
    for slower in [
        "core.blocks_in_flight = 1",
        "[latency]\\r\\nmultiply = 500",
        "memory.latency = 1_000",
        "data_cache = { bytes = 128, latency = 40 }",
    ] {
        assert!(cycles(&scratch, slower) > usual, "{slower}");
    }
    assert!(cycles(&scratch, "predictor.kind = \"perfect\"") < usual);
}

#[test]
fn a_wrong_machine_file_is_explained() {
    for (text, message) in [
        (
            "[core]\nblocks = 4",
            "m.toml:2: error: unknown key 'core.blocks'",
        ),
        ("[cache]", "'cache' is no table"),
        (
            "core.blocks_in_flight = 0",
            "'core.blocks_in_flight' must be a whole number from 1",
        ),
        ("latency.divide = -1", "'latency.divide' must be"),
        (
            "data_cache.bytes = 3000",
            "'data_cache.bytes' must be a power of two",
        ),
        (
            "data_cache.bytes = 64",
            "'data_cache.bytes' must be at least 128",
        ),
        ("predictor.kind = 3", "must be one of \"tournament\""),
        ("\n\n[core", "m.toml:3: error: "),
    ] {
        let scratch = Scratch::with(&[("m.toml", text)]);
        scratch
            .shell("planum sim --machine m.toml --print-machine")
            .refused(message);
    }
}

#[test]
fn a_fault_names_its_line_and_its_callers() {
    let source = "__attribute__((noipa)) int divide(int a, int b) {
        a += 5;
        return a / b;
    }
    int main(int count) {
        return divide(1, 1) +
            divide(7, count - 1);
    }";
    for level in ["-O0", "-O2"] {
        let command = format!("planum run --target=trips -g -w {level} p.c");
        let said = Scratch::with(&[("p.c", source)]).shell(&command).err;
        assert!(said.contains(", at p.c:3: N["), "{said}");
        assert!(
            said.ends_with("division by zero\np.c:7: note: called from main\n"),
            "{said}"
        );
    }
}
