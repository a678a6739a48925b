//! Code for processors and systems other than the one that runs the tests.

mod common;

use common::Scratch;

/// Runs some of `tests/programs`, built with `flags`, under `emulator`.
fn run_programs(flags: &str, emulator: &str) {
    let each =
        format!("planum cc {flags} -w $ROOT/tests/programs/$name.c -lm -o p && {emulator} ./p");
    let names = "machine_arithmetic machine_control conversions calls vectors";
    Scratch::with(&[])
        .shell(&format!("for name in {names}; do {each} || exit 1; done"))
        .ok();
}

#[test]
fn x86_code_keeps_to_its_instruction_sets() {
    run_programs("-O2", "qemu-x86_64 -cpu qemu64,-pni");
    run_programs("-O2 -march=nehalem", "qemu-x86_64 -cpu Nehalem");
    run_programs("-O2 -march=sandybridge", "qemu-x86_64 -cpu SandyBridge");
}

#[test]
fn a_clone_is_picked_that_the_processor_can_run() {
    let build = "planum cc -O2 $ROOT/tests/programs/clones.c -o p";
    Scratch::with(&[])
        .shell(&format!("{build} && qemu-x86_64 -cpu qemu64 ./p"))
        .ok();
}

#[test]
fn old_mips_code_runs() {
    for flags in ["-O2 -march=r3000", "-O0 -march=r3000", "-O2 -march=vr4300"] {
        let flags = format!("--target=mipsel-linux-gnu {flags}");
        run_programs(&flags, "qemu-mipsel -L /usr/mipsel-linux-gnu");
    }
}

/// qemu does not notice a value that is used too soon.
#[test]
fn mips_1_waits_for_loads_and_products() {
    let source = "int twice(int **p) { return **p; } int cube(int x) { return x * x * x; }";
    let text = Scratch::with(&[("a.c", source)])
        .shell("planum cc --target=mipsel-none-elf -march=r3000 -O2 -S a.c -o -")
        .ok();
    let names: Vec<&str> = text
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(!names.windows(2).any(|pair| pair == ["lw", "lw"]), "{text}");
    let is_too_soon = |three: &[&str]| three[0] == "mflo" && three[1..].contains(&"mult");
    assert!(!names.windows(3).any(is_too_soon), "{text}");
}

#[test]
fn a_program_for_bare_metal_boots_and_takes_interrupts() {
    for (machine, level) in [("mipsel", "-O2"), ("mips", "-O0 -mlong-calls")] {
        let build = format!(
            "planum cc --target={machine}-none-elf {level} -G8 -msoft-float -nostdlib \
             -T $ROOT/examples/malta/malta.ld $ROOT/examples/malta/clock.c -o clock"
        );
        let boot = format!(
            "timeout 60 qemu-system-{machine} -M malta -nographic -vga none -nic none -no-reboot \
             -kernel clock </dev/null"
        );
        let said = Scratch::with(&[]).shell(&format!("{build} && {boot}")).ok();
        assert_eq!(said.matches("tick").count(), 3);
    }
}

#[test]
fn a_musl_triple_takes_that_library() {
    let source =
        "#include <stdio.h>\n#ifdef __GLIBC__\n#error\n#endif\nint main(void) { puts(\"hi\"); }";
    for flags in ["", "-static"] {
        let script = format!("planum cc --target=x86_64-linux-musl {flags} a.c -o p && ./p");
        assert_eq!(
            Scratch::with(&[("a.c", source)]).shell(&script).ok(),
            "hi\n"
        );
    }
}

#[test]
fn control_flow_protection_marks_c_and_assembly() {
    let files = [
        ("a.c", "void f(void) {}"),
        ("b.S", "#include <cet.h>\ng: _CET_ENDBR\nret\n"),
    ];
    let script =
        "planum cc -fcf-protection -shared -nostdlib a.c b.S -o p && readelf -n p && objdump -d p";
    let text = Scratch::with(&files).shell(script).ok();
    assert!(
        text.contains("IBT, SHSTK") && text.matches("endbr64").count() >= 2,
        "{text}"
    );
}
