//! The built-in assembler, beside GNU `as`.

#[path = "../common/mod.rs"]
mod common;

use common::{LINUX_TARGETS, Scratch};

const FOLDER: &str = "$ROOT/crates/planum/tests/assembler";

/// Compiles with the built-in assembler alone.
fn compile(scratch: &Scratch, arguments: &str) {
    let said = scratch
        .shell(&format!("planum cc -v {arguments} 2>&1"))
        .ok();
    assert!(!said.contains("system's assembler"), "{said}");
}

/// The contents, frames, relocations and symbols of `a.o`, without what is free to differ.
fn description(scratch: &Scratch, target: &str) -> Vec<String> {
    let script = format!(
        "{target}-objdump -dr a.o; {target}-objdump -s -j .data -j .strings -j .data.once a.o
        {target}-objdump -r -j .data -j .data.once a.o
        {target}-objdump -t a.o | grep -v ' d  \\|_GLOBAL_\\|_gp_disp' | sort
        readelf --debug-dump=frames-interp a.o 2>/dev/null | grep -v 'CIE\\|FDE' | sed -E 's/^.{{8}} //'"
    );
    let text = scratch.shell(&script).ok();
    // GNU `as` pads the ends of MIPS's sections.
    let is_padding = |line: &&str| line.ends_with("nop") || line.trim() == "...";
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    text.lines()
        .filter(|line| !is_padding(line))
        .map(words)
        .collect()
}

#[test]
fn objects_are_those_of_gnu_as() {
    for target in LINUX_TARGETS {
        let (file, flags) = match target {
            "mipsel-linux-gnu" | "mips-linux-gnu" => ("mips.s", "-Wa,-O1,--no-pad-sections"),
            "aarch64-linux-gnu" => ("arm64.s", "-fno-integrated-as"),
            _ => ("x86.s", "-fno-integrated-as"),
        };
        let scratch = Scratch::with(&[]);
        let arguments = format!("--target={target} -I{FOLDER} -c {FOLDER}/{file} -o a.o");
        compile(&scratch, &arguments);
        let ours = description(&scratch, target);
        scratch
            .shell(&format!("planum cc -w {flags} {arguments}"))
            .ok();
        let theirs = description(&scratch, target);
        let difference = ours
            .iter()
            .zip(&theirs)
            .find(|(ours, theirs)| ours != theirs);
        assert_eq!(difference, None, "{target}");
        assert_eq!(ours.len(), theirs.len(), "{target}");
    }
}

#[test]
fn inline_assembly_needs_no_other_program() {
    let source = r#"__asm__(".macro seven to; .long 7, \\to - .; .endm");
        int main(void) { __asm__(".pushsection .rodata; seven main; .popsection; nop"); }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for target in LINUX_TARGETS {
        compile(&scratch, &format!("--target={target} -g -c a.c"));
        let lines = scratch.shell("readelf --debug-dump=decodedline a.o").ok();
        assert!(lines.contains("a.c  "), "{lines}");
    }
}

#[test]
fn a_file_of_assembly_gets_its_own_lines() {
    let scratch = Scratch::with(&[(
        "a.S",
        "#define LEAVE ret\n.globl main\nmain: xor %eax, %eax\n\nLEAVE\n",
    )]);
    compile(&scratch, "-g -Wa,--noexecstack -c a.S");
    let script = "addr2line -s -e a.o 2 && gcc a.o && ./a.out";
    assert_eq!(scratch.shell(script).ok(), "a.S:5\n");
}

#[test]
fn what_is_unknown_goes_to_gnu_as() {
    let scratch = Scratch::with(&[("a.s", "nop\n.intel_syntax noprefix\nmov eax, 1\n")]);
    let said = scratch.shell("planum cc -v -c a.s 2>&1").ok();
    assert!(
        said.contains("a.s:2: unknown directive '.intel_syntax'"),
        "{said}"
    );
    assert!(scratch.shell("objdump -d a.o").ok().contains("$0x1,%eax"));
}

#[test]
fn a_fault_is_reported_at_its_line_of_c() {
    let scratch = Scratch::with(&[("a.c", "void f(void) {\n\n    __asm__(\"frobnicate\");\n}\n")]);
    scratch.shell("planum cc -c a.c").refused("a.c:3: Error");
    assert!(!scratch.has("a.o"));
}
