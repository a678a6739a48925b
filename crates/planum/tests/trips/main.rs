//! The TRIPS target, from the command line.

#[path = "../common/mod.rs"]
mod common;
mod study;
mod text;

use common::Scratch;

const CC: &str = "planum cc --target=trips -w";
const LOOP: &str = "volatile int sink; int values[500];
    int main(void) { for (int n = 0; n < 20; n++) for (int i = 0; i < 500; i++) if (values[i] < n) values[i] += i & 7; else sink = i; return 0; }";

fn total(scratch: &Scratch, flags: &str, name: &str) -> u64 {
    scratch
        .shell(&format!(
            "{CC} -O2 {flags} p.c && planum sim --stats s.json a.out"
        ))
        .ok();
    let text = scratch.text("s.json");
    text.split(&format!("\"{name}\": "))
        .nth(1)
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn the_c_library_agrees_with_glibc() {
    for name in ["library.c", "posix.c"] {
        let run = |flags: &str| {
            let command =
                format!("planum run -w {flags} $ROOT/crates/planum/tests/trips/{name} -lm -- word");
            Scratch::with(&[]).shell(&command).ok()
        };
        assert_eq!(run("--target=trips -O2"), run("-O0"));
    }
}

#[test]
fn hyperblocks_and_placement_save_cycles() {
    let scratch = Scratch::with(&[("p.c", LOOP)]);
    let cycles = total(&scratch, "", "cycles");
    assert!(cycles < total(&scratch, "-fno-hyperblocks", "cycles"));
    assert!(cycles < total(&scratch, "-mplacement=in-order", "cycles"));
    assert!(
        scratch
            .text("s.json")
            .contains("{\"name\": \"main\", \"blocks\": ")
    );
}

#[test]
fn the_study_in_the_manual_ends_with_a_faster_loop() {
    let scratch = Scratch::with(&[("p.c", include_str!("../../../../examples/hash.c"))]);
    let before = total(&scratch, "", "cycles");
    let printed = scratch.shell("planum sim a.out").ok();
    assert!(total(&scratch, "-DBY_FOURS", "cycles") < before * 3 / 4);
    assert_eq!(scratch.shell("planum sim a.out").ok(), printed);
}

#[test]
fn a_recursive_function_is_not_copied_again_and_again() {
    let source = "struct tree { struct tree *left, *middle, *right; };
        static long count(struct tree *t) { return t ? count(t->left) * 3 ^ count(t->middle) * 5 ^ count(t->right) * 7 : 1; }
        long twice(struct tree *a, struct tree *b, long (*more)(void)) { return count(a) + count(b) + more(); }";
    let text = Scratch::with(&[("p.c", source)])
        .shell(&format!("{CC} -O2 -S -emit-ir p.c -o -"))
        .ok();
    assert_eq!(text.matches("call @count").count(), 5, "{text}");
}

#[test]
fn a_spilled_condition_makes_a_block_that_verifies() {
    const COUNT: usize = 100;
    let mut text =
        String::from("target \"trips\"\nfunction @g external\ndefine @f -> i64 {\nb0(%p: ptr):\n");
    for n in 0..COUNT {
        let offset = 8 * n;
        text += &format!("%v{n}: i64 = load volatile align 8 [%p, {offset}]\n");
        text += &format!("%c{n}: i1 = trunc %v{n}\n");
    }
    text += "%x0: i64 = call @g()\n";
    for n in 0..COUNT {
        text += &format!("%r{n}: i64 = call @g(%x{n})\n");
        text += &format!("%x{}: i64 = select %c{n}, %r{n}, %x{n}\n", n + 1);
    }
    text += &format!("return %x{COUNT}\n}}\n");
    Scratch::with(&[("p.pir", &text)])
        .shell(&format!("{CC} -O2 -S p.pir && {CC} -c p.s"))
        .ok();
}

#[test]
fn limits_are_kept_and_reported() {
    let scratch = Scratch::with(&[("p.c", LOOP)]);
    assert!(
        total(&scratch, "-mblock-instructions=12", "fetched")
            <= 12 * total(&scratch, "-mblock-instructions=12", "blocks")
    );
    let said = scratch
        .shell(&format!(
            "{CC} -O2 -mblock-exits=2 -Rpass=block-split -c p.c"
        ))
        .err;
    assert!(
        said.contains("p.c:2:") && said.contains("[-Rpass=block-split]"),
        "{said}"
    );
    scratch
        .shell(&format!("{CC} -mblock-instructions=11 p.c"))
        .refused("needs a number from 12 to 128");
}

#[test]
fn faults_name_the_block_and_instruction() {
    let cases = [
        (
            "int main(int n) { return 7 / (n - 1); }",
            "divs: division by zero",
        ),
        (
            "int main(int n) { return *(int *)(long)(n - 1); }",
            "0x0 cannot be read",
        ),
        (
            "int main(int n) { *(char *)((long)n << 40) = 0; }",
            "sb: 0x10000000000 cannot be written",
        ),
        (
            "int main(int n) { *(volatile char *)\"text\" = 0; }",
            "cannot be written",
        ),
        (
            "long a[2]; int main(int n) { return *(long *)((char *)a + n); }",
            "is misaligned",
        ),
        (
            "int main(int n) { ((void (*)(void))((char *)main + 128 * n))(); }",
            "no block starts here",
        ),
        ("int main(void) { for (;;); }", "stopped after 1000 blocks"),
    ];
    for (source, message) in cases {
        let outcome = Scratch::with(&[("p.c", source)])
            .shell(&format!("{CC} p.c && planum sim --max-blocks 1000 a.out"));
        assert!(
            outcome.status == Some(134)
                && outcome.err.contains(message)
                && outcome.err.contains("block main"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_fault_on_an_untaken_path_is_harmless() {
    let source = "__attribute__((noipa)) int f(int *p, int d) { return p ? *p / d : 5; } int main(void) { return f(0, 0) != 5; }";
    Scratch::with(&[("p.c", source)])
        .shell("planum run --target=trips -O2 p.c")
        .ok();
}

#[test]
fn objects_and_archives_link_by_the_usual_rules() {
    let scratch = Scratch::with(&[
        (
            "p.c",
            "int used(void); __attribute__((weak)) int value = 1, absent(void); int main(void) { return used() != 2 || absent; }",
        ),
        ("used.c", "int value = 2; int used(void) { return value; }"),
        (
            "unused.c",
            "int missing(void); int unused(void) { return missing(); }",
        ),
    ]);
    scratch
        .shell(&format!(
            "{CC} -c used.c unused.c && ar rcS libx.a unused.o used.o && {CC} p.c -L. -lx && planum sim a.out"
        ))
        .ok();
    scratch
        .shell(&format!("{CC} p.c used.o unused.o"))
        .refused("undefined reference to 'missing'");
    scratch
        .shell(&format!("{CC} p.c used.o used.o"))
        .refused("multiple definition");
    scratch
        .shell(&format!("planum cc -c used.c && {CC} p.c used.o"))
        .refused("not an object for trips");
}

#[test]
fn blocks_can_be_drawn() {
    let scratch = Scratch::with(&[("p.c", LOOP)]);
    let picture = scratch
        .shell(&format!(
            "{CC} -O2 p.c && planum sim --picture 'main$1' a.out"
        ))
        .ok();
    assert!(
        picture.starts_with("<svg") && picture.contains("main$1: ") && picture.contains("bank 3")
    );
    scratch
        .shell("planum sim --picture 'main$999' a.out")
        .refused("no block 999");
}
