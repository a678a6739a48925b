//! Attributes and flags of gcc's that few programs use, and exceptions from other languages.

mod common;

use common::Scratch;

const LEVELS: [&str; 2] = ["-O0", "-O2"];

#[test]
fn naked_and_indirect_functions_run() {
    let source = r#"
        __attribute__((naked)) static int twice(int x) { __asm__("lea (%rdi,%rdi), %eax\n ret"); }
        static int (*pick(void))(int) { return twice; }
        int picked(int) __attribute__((ifunc("pick")));
        int main(void) { return picked(21) != 42; }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for flags in ["-O0", "-O2", "-O2 -flto -fPIC"] {
        let script = format!("planum cc -Werror -Wall {flags} a.c && ./a.out");
        scratch.shell(&script).ok();
    }
}

#[test]
fn what_is_retained_outlives_the_collection_of_sections() {
    let source = "__attribute__((retain)) int kept = 1; int dropped = 2; int main(void) {}";
    let script = "planum cc -O2 -fdata-sections -Wl,--gc-sections a.c && nm a.out";
    let symbols = Scratch::with(&[("a.c", source)]).shell(script).ok();
    assert!(symbols.contains("kept") && !symbols.contains("dropped"));
}

#[test]
fn flags_shape_the_code() {
    let source = "
        static inline int unused(void) { return 1; }
        int zero = 0;
        void call(int);
        void choose(int x) {
            switch (x) {
                case 0: call(9); case 1: call(7); case 2: call(5); case 3: call(8); case 4: call(2);
            }
        }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for (flag, text, comes) in [
        ("-fno-jump-tables", ".rodata", false),
        ("-fkeep-inline-functions", "unused:", true),
        ("-fno-zero-initialized-in-bss", ".bss", false),
        ("-fzero-call-used-regs=all", "%xmm15", true),
    ] {
        let holds = |flag| {
            let script = format!("planum cc -O2 -S -o - {flag} a.c");
            scratch.shell(&script).ok().contains(text)
        };
        assert_eq!((holds(""), holds(flag)), (!comes, comes), "{flag}");
    }
}

#[test]
fn stages_and_the_use_of_stack_are_written_down() {
    let source = "void use(char *);\nvoid f(int n) { char room[n]; use(room); }";
    let scratch = Scratch::with(&[("a.c", source)]);
    scratch
        .shell("planum cc -c -save-temps -fstack-usage a.c")
        .ok();
    assert!(scratch.text("a.i").contains("room") && scratch.text("a.s").contains("use"));
    let usage = scratch.text("a.su");
    assert!(
        usage.starts_with("a.c:2:") && usage.ends_with("dynamic\n"),
        "{usage}"
    );
}

#[test]
fn a_panic_unwinds_through_rust_and_c() {
    let rust = r#"
        use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static DROPS: AtomicU32 = AtomicU32::new(0);
        struct Counted(u32);
        impl Drop for Counted {
            fn drop(&mut self) { DROPS.fetch_add(self.0, Relaxed); }
        }
        unsafe extern "C-unwind" { fn through(callback: extern "C-unwind" fn()); static cleaned: i32; }
        extern "C-unwind" fn fail() { let _inner = Counted(1); panic!("expected") }
        fn main() {
            let caught = std::panic::catch_unwind(|| { let _outer = Counted(10); unsafe { through(fail) } });
            assert!(caught.is_err() && DROPS.load(Relaxed) == 11 && unsafe { cleaned } == 5);
        }"#;
    let c = "
        int cleaned;
        static void clean(int *value) { cleaned = *value; }
        void through(void (*callback)(void)) { __attribute__((cleanup(clean))) int x = 5; callback(); }";
    let scratch = Scratch::with(&[("a.rs", rust), ("b.c", c)]);
    for (level, number) in LEVELS.into_iter().zip([0, 2]) {
        let script = format!(
            "rustc --edition 2021 -C opt-level={number} -C prefer-dynamic --emit=llvm-ir a.rs
             libraries=$(rustc --print target-libdir)
             planum cc {level} -fexceptions a.ll b.c $libraries/libstd-*.so -Wl,-rpath,$libraries
             ./a.out 2> /dev/null"
        );
        scratch.shell(&script).ok();
    }
}
