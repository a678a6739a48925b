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
    run_programs(
        "-O2 -march=sandybridge",
        "qemu-x86_64 -cpu SandyBridge,-x2apic,-tsc-deadline",
    );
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
    let script = "planum cc -fcf-protection -Wa,--noexecstack -shared -nostdlib a.c b.S -o p && readelf -n p && objdump -d p";
    let text = Scratch::with(&files).shell(script).ok();
    assert!(
        text.contains("IBT, SHSTK") && text.matches("endbr64").count() >= 2,
        "{text}"
    );
}

/// Ciphers keep their keys in vector registers between statements of assembly.
#[test]
fn a_function_can_keep_out_of_the_vector_registers() {
    let source = r#"
        struct block { long words[4]; };
        static int third(int x) { return x / 3.0; }
        #pragma GCC push_options
        #pragma GCC target("no-sse")
        static int next(int x) { return x + 1; }
        int copy(struct block *to, struct block *from, int x) { *to = *from; return third(x); }
        #pragma GCC pop_options
        double later(int x) { return next(x); }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in ["-O0", "-O2"] {
        let list = "objdump --disassemble=copy a.o";
        let text = scratch
            .shell(&format!("planum cc {level} -c a.c && {list}"))
            .ok();
        assert!(text.contains("0x18(") && !text.contains("xmm"), "{text}");
    }
}

const KERNEL: &str = "planum cc -mcmodel=kernel -fno-pie -mno-sse -mno-red-zone -S -o - a.c";

/// Linux looks for `%gs` in this function before it turns the protector on.
#[test]
fn a_buffer_that_nothing_uses_is_guarded_without_optimization() {
    let scratch = Scratch::with(&[("a.c", "int f(void) { char room[200]; return 3; }")]);
    let text = scratch.shell(&format!("{KERNEL} -fstack-protector")).ok();
    assert!(text.contains("%gs:40"), "{text}");
}

#[test]
fn a_kernel_gets_the_addresses_that_it_was_linked_for() {
    let source = "extern char text[]; char *f(void) { return text + 8; }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in ["-O0", "-O2"] {
        let text = scratch.shell(&format!("{KERNEL} {level}")).ok();
        assert!(text.contains("text") && !text.contains("%rip"), "{text}");
    }
}

/// Tools that follow the stack pointer lose it if it goes through another register.
#[test]
fn assembly_that_updates_the_stack_pointer_costs_no_move() {
    let source = r#"
        register unsigned long stack __asm__("rsp");
        int f(int x) { __asm__ volatile("call g # %2" : "+r"(stack), "+D"(x) : "i"(7)); return x; }"#;
    let text = Scratch::with(&[("a.c", source)])
        .shell(&format!("{KERNEL} -O2"))
        .ok();
    assert!(text.contains("call g # $7"), "{text}");
    let moves_it = |line: &str| line.contains("mov") && line.ends_with(",%rsp");
    assert!(!text.lines().any(moves_it), "{text}");
}

#[test]
fn start_up_code_takes_in_its_helpers_and_ends_at_calls_that_never_return() {
    let source = r#"
        void *early(int, int, int, int, int), after(void);
        _Noreturn void halt(void);
        static inline void *helper(int x) { return early(x, 1, 2, 3, 4); }
        __attribute__((noinline)) static void fail(void) { halt(); }
        __attribute__((cold, section(".init.text"))) void start(int x) {
            helper(x), helper(x + 1), fail(), after();
        }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in ["-O2", "-Os"] {
        let text = scratch.shell(&format!("{KERNEL} {level}")).ok();
        assert!(
            !text.contains("helper") && !text.contains("after"),
            "{text}"
        );
    }
}

/// Linux makes sure of this by a call that must not be linked.
#[test]
fn a_state_that_ends_a_loop_is_no_case_inside_it() {
    let source = "
        void impossible(void);
        int step(int);
        void f(void) {
            for (int state = 3; state != 0;) {
                while (step(0)) {}
                switch (state) {
                    case 0: impossible(); break;
                    case 1: state = step(1); break;
                    case 3: state = step(3); break;
                }
            }
        }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in ["-O2", "-Os"] {
        let text = scratch.shell(&format!("{KERNEL} {level}")).ok();
        assert!(!text.contains("impossible"), "{text}");
    }
}

fn mips_instructions(source: &str, function: &str) -> Vec<String> {
    let text = Scratch::with(&[("a.c", source)])
        .shell("planum cc --target=mipsel-linux-gnu -Os -S a.c -o -")
        .ok();
    let (_, body) = text.split_once(&format!("\n{function}:")).unwrap();
    let lines = body.lines().map(str::trim);
    let lines = lines.take_while(|line| !line.starts_with(".size"));
    let instructions = lines.filter(|line| !line.is_empty() && !line.starts_with('.'));
    instructions.map(str::to_owned).collect()
}

#[test]
fn static_mips_functions_share_the_global_pointer() {
    let source = "
        #define APART __attribute__((noinline)) static
        extern int count;
        int outside(void);
        APART int called(void) { return count; }
        APART int taken(void) { return count + 1; }
        APART int jumps_out(void) { return outside(); }
        int (*pointer)(void) = taken;
        int keeps(void) { return called() + taken() + count; }
        int loses(void) { return jumps_out() + count; }";
    let count = |function, start: &str| {
        let instructions = mips_instructions(source, function);
        instructions
            .iter()
            .filter(|line| line.starts_with(start))
            .count()
    };
    assert_eq!(
        (count("called", "lui $28"), count("taken", "lui $28")),
        (0, 1)
    );
    assert_eq!((count("keeps", "lw $28"), count("loses", "lw $28")), (0, 1));
}

#[test]
fn mips_delay_slots_take_what_only_one_way_needs() {
    let source = "
        int first(int), second(int);
        int f(int x, int y) { return x ? first(y) + 1 : second(y) + 2; }";
    let instructions = mips_instructions(source, "f");
    let after_branch = instructions
        .iter()
        .skip_while(|line| !line.starts_with(['b']));
    assert_ne!(
        after_branch.clone().nth(1).unwrap(),
        "nop",
        "{instructions:#?}"
    );
}
