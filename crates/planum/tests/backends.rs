//! The native back ends' outputs and variants. `tests/programs` has the programs that check
//! instructions.

mod common;

use common::{LINUX_TARGETS, Scratch, emulator};

#[test]
fn assembly_text_makes_the_same_program() {
    for target in LINUX_TARGETS {
        for flags in ["-O0 -fno-pic", "-O2 -fPIC"] {
            let each = format!(
                "planum cc --target={target} {flags} -w -S $f -o p.s && planum run --target={target} -no-pie p.s"
            );
            Scratch::with(&[])
                .shell(&format!(
                    "for f in $ROOT/tests/programs/machine_[acm]*.c; do {each} || exit 1; done"
                ))
                .ok();
        }
    }
}

#[test]
fn thread_locals_work_in_every_model() {
    let library = "__thread int shared = 5; static __thread int own = 7; int bump(void) { return ++shared + own++; }";
    let main = "extern __thread int shared; __thread int mine = 1; int bump(void);
        int main(void) { int first = bump(); mine += shared; return first != 13 || bump() != 15 || mine != 7; }";
    for target in LINUX_TARGETS {
        for (level, form) in [("-O0", "-c"), ("-O2", "-S")] {
            let (cc, unit) = (
                format!("planum cc --target={target} {level}"),
                if form == "-S" { "lib.s" } else { "lib.o" },
            );
            let build = format!(
                "{cc} -fPIC {form} lib.c && {cc} -shared {unit} -o lib.so && {cc} main.c ./lib.so -o shared"
            );
            let run = format!(
                "{0} ./shared && {cc} -fno-pic -no-pie main.c {unit} -o whole && {0} ./whole",
                emulator(target)
            );
            Scratch::with(&[("lib.c", library), ("main.c", main)])
                .shell(&format!("{build} && {run}"))
                .ok();
        }
    }
}

#[test]
fn frames_of_every_shape_unwind() {
    let source = "#include <unwind.h>
        #define OPAQUE __attribute__((noinline, noipa))
        static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *count) { return ++*(int *)count, _URC_NO_REASON; }
        OPAQUE int depth(volatile char *p) { int count = 0; _Unwind_Backtrace(step, &count); return count; }
        OPAQUE int large(int n) { volatile char room[90000]; return n ? depth(room) + 1 : 0; }
        OPAQUE int dynamic(int n) { volatile char room[n]; room[0] = 0; if (n > 99) return 0; return large(n) + room[0]; }
        OPAQUE int saves(int n, double x) { int below = dynamic(n); return below + n * x - 6; }
        int main(void) { return saves(3, 2) - depth(0) != 4; }";
    for target in LINUX_TARGETS {
        for level in ["-O0", "-O2", "-O2 -fstack-clash-protection"] {
            let level = format!("{level} -funwind-tables");
            Scratch::with(&[("p.c", source)])
                .shell(&format!("planum run --target={target} {level} p.c"))
                .ok();
        }
    }
}

/// Debian's routines take float registers, so the program brings its own, which show what they were
/// given.
#[test]
fn soft_float_calls_routines_and_uses_no_fpu() {
    let source = "typedef unsigned long long Bits;
        Bits __adddf3(Bits a, Bits b) { return a == 0x3ff8000000000000 && b == 0x4000000000000000 ? 0x400c000000000000 : 0; }
        int __fixdfsi(Bits a) { return a == 0x400c000000000000 ? 3 : 0; }
        int __ltsf2(int a, int b) { return a - b; }
        __attribute__((noipa)) double add(int skipped, double a, double b) { return a + b; }
        volatile float small = 1, large = 2;
        void __start(void) {
            register int status __asm__(\"$4\") = (int)add(0, 1.5, 2) != 3 || !(small < large);
            register int call __asm__(\"$2\") = 4001;
            __asm__ volatile(\"syscall\" : : \"r\"(call), \"r\"(status));
        }";
    for target in ["mipsel-linux-gnu", "mips-linux-gnu"] {
        for level in ["-O0", "-O2"] {
            let scratch = Scratch::with(&[("p.c", source)]);
            let cc = format!("planum cc --target={target} {level} -w -msoft-float -mno-abicalls");
            scratch
                .shell(&format!(
                    "{cc} -S p.c && {cc} -nostdlib -static p.c && {} ./a.out",
                    emulator(target)
                ))
                .ok();
            assert!(!scratch.text("p.s").contains("$f"));
        }
    }
}

#[test]
fn release_1_gets_no_later_instruction() {
    let scratch = Scratch::with(&[]);
    let each = "planum cc --target=mips-linux-gnu -march=mips32 -O2 -w -S $f -o p.s && mips-linux-gnu-as p.s";
    scratch
        .shell(&format!(
            "for f in $ROOT/tests/programs/machine_[acm]*.c; do {each} || exit 1; done"
        ))
        .ok();
    assert!(scratch.text("p.s").contains(".module arch=mips32\n"));
}

#[test]
fn tail_calls_take_no_stack() {
    let source = "int odd(unsigned); int (*volatile next)(unsigned) = odd;
        __attribute__((noinline)) int even(unsigned n) { return n ? next(n - 1) : 1; }
        __attribute__((noinline)) int odd(unsigned n) { return n ? even(n - 1) : 0; }
        int main(void) { return !even(3000000); }";
    for target in LINUX_TARGETS.into_iter().chain(["trips"]) {
        Scratch::with(&[("p.c", source)])
            .shell(&format!("planum run --target={target} -O2 p.c"))
            .ok();
    }
}

#[test]
fn what_cannot_be_compiled_is_refused_by_name() {
    let cases = [
        (
            "void f(int x) { __asm__(\"\" : : \"i\"(x)); }",
            "impossible constraint",
        ),
        (
            "void f(void) { __asm__(\"nop\" : : : \"nowhere\"); }",
            "unknown register name 'nowhere'",
        ),
        (
            "void f(void) { __asm__(\"nop\" : : : \"rbp\"); }",
            "needs for its frame",
        ),
    ];
    for (source, message) in cases {
        Scratch::with(&[("p.c", source)])
            .shell("planum cc -c p.c")
            .refused(message);
    }
}

#[test]
fn functions_are_aligned_as_asked() {
    let source = "int a(void) { return 1; } int b(void) { return 2; }
        int (*volatile table[])(void) = {a, b};
        int main(void) { return ((long)table[0] | (long)table[1]) % 64; }";
    let scratch = Scratch::with(&[("p.c", source)]);
    for target in LINUX_TARGETS {
        let script = format!("planum run --target={target} -falign-functions=64 p.c");
        scratch.shell(&script).ok();
    }
}

#[test]
fn calls_can_avoid_the_plt() {
    let source = "int puts(const char *); __thread int own;
        int main(void) { own = 1; return puts(\"\") < own - 1; }";
    let scratch = Scratch::with(&[("p.c", source)]);
    for (target, flags) in LINUX_TARGETS.into_iter().zip(["-fPIC", "-fno-pic -no-pie"]) {
        let cc = format!("planum cc --target={target} {flags} -O2 -fno-plt");
        for build in [format!("{cc} p.c"), format!("{cc} -S p.c && {cc} p.s")] {
            let script = format!(
                "{build} && {} ./a.out && readelf -rW a.out",
                emulator(target)
            );
            let relocations = scratch.shell(&script).ok();
            let is_in_plt = |line: &str| line.contains("JUMP_SLO") && line.contains("puts");
            assert!(!relocations.lines().any(is_in_plt), "{relocations}");
        }
    }
}
