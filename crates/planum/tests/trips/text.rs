//! Blocks as text: printed, written by hand, and assembled again.

use super::CC;
use super::common::Scratch;

const PROGRAM: &str = "#include <stdio.h>
static int squares[20], *last = &squares[19];
_Thread_local int calls = 3;
__attribute__((weak)) int pick(int n) {
    switch (n) { case 0: return calls++; case 1: return *last; case 2: return 7; case 3: return puts(\"a;\\\"b\"); case 4: return -n * calls; }
    return 0;
}
__attribute__((constructor)) static void fill(void) { for (int i = 0; i < 20; i++) squares[i] = i * i; }
int main(void) { for (int i = 0; i < 6; i++) printf(\"%d \", pick(i)); }";

#[test]
fn every_form_of_text_gives_the_same_code_again() {
    for flags in ["-O0", "-O2", "-O2 -g"] {
        let scratch = Scratch::with(&[("p.c", PROGRAM)]);
        let code = "| sed -n 's/ *;.*//; /bbegin/,/bend$/p'";
        let script = format!(
            "{CC} {flags} -c p.c && {CC} p.o -o direct && planum dis direct {code} > direct.txt &&
            {CC} {flags} -S p.c -o compiled.s && planum dis p.o -o object.s && planum dis direct -o program.s &&
            for name in compiled object program; do
                {CC} $name.s -o $name && planum dis $name {code} | cmp - direct.txt && planum sim $name || exit
            done"
        );
        assert_eq!(
            scratch.shell(&script).ok(),
            "3 361 7 a;\"b\n10 -16 0 ".repeat(3)
        );
    }
}

#[test]
fn one_function_can_be_shown_with_its_lines() {
    let scratch = Scratch::with(&[("p.c", PROGRAM)]);
    let text = scratch
        .shell(&format!(
            "{CC} -O2 -g p.c && planum dis --function fill a.out"
        ))
        .ok();
    assert!(
        text.starts_with("\t.bbegin fill\n") && text.contains("; p.c:8") && !text.contains("pick")
    );
    scratch
        .shell("planum dis --function absent a.out")
        .refused("no function 'absent'");
}

#[test]
fn blocks_can_be_written_by_hand() {
    let outcome = Scratch::with(&[]).shell("planum run --target=trips $ROOT/examples/triangle.s");
    assert_eq!(outcome.status, Some(45), "{outcome:?}");
}

#[test]
fn a_wrong_block_is_explained() {
    for (lines, message) in [
        (
            "N[0] movi 1 W[0] / W[0] write G[4]",
            "p.s:4: in block f: it can end with no branch",
        ),
        (
            "N[0] bro f / N[1] add W[0] / W[0] write G[4]",
            "nothing feeds N[1,0]",
        ),
        (
            "N[0] bro f / N[1] movi 1 W[0] / W[0] write G[5]",
            "G[5] is not in the bank of entry 0",
        ),
        ("N[0] bro f / N[1] bro f", "can fire beside another branch"),
        (
            "N[0] bro f / N[1] movi 256 W[0] / W[0] write G[4]",
            "N[1] has a constant that does not fit",
        ),
        (
            "R[0] read G[4] N[0,p] / N[0] movi_t 1 W[0] / N[1] bro f / W[0] write G[4]",
            "W[0] may get no token",
        ),
        ("N[0] bro f / N[0] bro f", "p.s:3: N[0] is given twice"),
        ("N[128] bro f", "a number from 0 to 127"),
        (
            "N[0] mov4 N[1] N[2] N[3] N[4]",
            "unknown instruction 'mov4'",
        ),
        (
            "N[0] bro f / .byte 1",
            "holds something other than instructions",
        ),
        ("N[0] bro f / .bbegin g", "block f has no '.bend'"),
    ] {
        let text = format!(".bbegin f\n{}\n.bend\n", lines.replace(" / ", "\n"));
        Scratch::with(&[("p.s", &text)])
            .shell(&format!("{CC} -c p.s"))
            .refused(message);
    }
}
