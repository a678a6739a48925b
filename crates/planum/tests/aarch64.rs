//! What AArch64's code must be, where running it under qemu cannot tell; and its intrinsics, beside
//! gcc's.

mod common;

use common::{Scratch, emulator};

const CC: &str = "planum cc --target=aarch64-linux-gnu";

/// The mnemonics of a unit's instructions, with spaces between them. Moves are left out.
fn mnemonics(source: &str, flags: &str) -> String {
    let mut words = all_mnemonics(source, flags);
    words.retain(|word| word != "mov");
    words.join(" ")
}

fn count(mnemonic: &str, source: &str) -> usize {
    let words = all_mnemonics(source, "");
    words.iter().filter(|word| *word == mnemonic).count()
}

fn all_mnemonics(source: &str, flags: &str) -> Vec<String> {
    let scratch = Scratch::with(&[("a.c", source)]);
    let text = scratch.shell(&format!("{CC} -O2 {flags} -S a.c -o -")).ok();
    let lines = text.lines().filter_map(|line| line.strip_prefix('\t'));
    let words = lines.filter_map(|line| line.split(' ').next());
    let words = words.filter(|word| !word.starts_with('.'));
    words.map(String::from).collect()
}

#[test]
fn a_resolver_chooses_a_function() {
    let source = r#"static int twice(int x) { return 2 * x; }
        static int (*pick(void))(int) { return twice; }
        int picked(int) __attribute__((ifunc("pick")));
        int (*volatile address)(int) = picked;
        int main(void) { return picked(1) + address(20) != 42 || address != picked; }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    let run = emulator("aarch64-linux-gnu");
    for flags in ["-O0", "-O2 -static", "-O2 -flto -fPIC", "-fno-pic -no-pie"] {
        scratch
            .shell(&format!("{CC} {flags} a.c && {run} ./a.out"))
            .ok();
    }
}

#[test]
fn atomics_have_the_barriers_that_gcc_gives_them() {
    for (call, plain, with_lse) in [
        ("__atomic_load_n(p, __ATOMIC_RELAXED)", "ldr", "ldr"),
        ("__atomic_load_n(p, __ATOMIC_ACQUIRE)", "ldar", "ldar"),
        ("__atomic_load_n(p, __ATOMIC_SEQ_CST)", "ldar", "ldar"),
        ("__atomic_store_n(p, a, __ATOMIC_RELEASE)", "stlr", "stlr"),
        ("__atomic_store_n(p, a, __ATOMIC_SEQ_CST)", "stlr", "stlr"),
        (
            "__atomic_exchange_n(p, a, __ATOMIC_ACQUIRE)",
            "ldaxr stxr cbnz",
            "swpa",
        ),
        (
            "__atomic_fetch_or(p, a, __ATOMIC_RELEASE)",
            "ldxr orr stlxr cbnz",
            "ldsetl",
        ),
        (
            "__atomic_fetch_add(p, a, __ATOMIC_SEQ_CST)",
            "ldaxr add stlxr cbnz",
            "ldaddal",
        ),
        (
            "__sync_fetch_and_add(p, a)",
            "ldaxr add stlxr cbnz dmb",
            "ldaddal dmb",
        ),
        (
            "__sync_val_compare_and_swap(p, a, 0)",
            "ldaxr cmp b.ne stlxr cbnz dmb",
            "casal dmb",
        ),
        ("__atomic_thread_fence(__ATOMIC_RELEASE)", "dmb", "dmb"),
    ] {
        let source = format!("void f(int *p, int a) {{ {call}; }}");
        assert_eq!(mnemonics(&source, ""), format!("{plain} ret"), "{call}");
        assert_eq!(
            mnemonics(&source, "-march=armv8.1-a"),
            format!("{with_lse} ret"),
            "{call}"
        );
    }
}

#[test]
fn one_instruction_does_what_it_can() {
    for (source, expected) in [
        ("long f(long *p) { return p[0] ^ p[1]; }", "ldp eor"),
        (
            "long f(volatile long *p) { return p[0] ^ p[1]; }",
            "ldr ldr eor",
        ),
        ("float f(float a) { return __builtin_floorf(a); }", "frintm"),
        (
            "double f(double a) { return __builtin_fma(a, a, a); }",
            "fmadd",
        ),
        ("int f(int *p, int i) { return p[i]; }", "ldr"),
        ("int *f(int *p, long i) { return p - i; }", "sub"),
        (
            "long f(unsigned long a, long b) { return a >> 52 | b << 12; }",
            "extr",
        ),
        (
            "int f(unsigned char *p) { return (*p & 3) == 2; }",
            "ldrb and cmp cset",
        ),
        ("unsigned f(unsigned a) { return a >> 3 & 31; }", "ubfx"),
        (
            "unsigned f(unsigned a, unsigned b) { return (a & ~0xf0u) | (b & 15) << 4; }",
            "bfi",
        ),
        (
            "long f(long a, int b, int c) { return a + (long)b * c; }",
            "smaddl",
        ),
        (
            "int f(int a, int b, int c) { return a < b ? c : 1; }",
            "cmp csinc",
        ),
        (
            "double f(double a, double b, double c) { return a * b + c; }",
            "fmul fadd",
        ),
    ] {
        assert_eq!(mnemonics(source, ""), format!("{expected} ret"), "{source}");
    }
}

#[test]
fn what_a_register_holds_is_not_made_again() {
    let far = "struct s { char gap[70000]; int a, b; };
        int f(struct s *p) { return p->a ? p->b : 0; }";
    assert_eq!(count("add", far), 1);
    let flags = "int f(int a, int b, int *p) { if (a == b) return *p; return a > b; }";
    assert_eq!(count("cmp", flags), 1);
    let constant = "void f(int *p, int *q) { *p = 0x12345; if (q) *q = 0x12345; }";
    assert_eq!(count("movk", constant), 1);
    let past_call = "void g(void); void f(int *p) { *p = 0x12345; g(); *p = 0x12345; }";
    assert_eq!(count("movk", past_call), 2);
}

#[test]
fn paths_share_their_ends_but_not_their_calls() {
    let stores = "void g(void), h(void), k(void);
        void f(int a, volatile int *v, int *p) {
            if (a) { g(); *p ^= 1; } else { h(); *p ^= 1; }
            k(); *v = 0;
        }";
    assert_eq!(count("eor", stores), 1);
    let calls = "void g(int), k(void);
        void f(int a, volatile int *v) { if (a) { *v = 1; g(3); } else { k(); g(3); } *v = 0; }";
    assert_eq!(count("bl", calls), 3);
}

#[test]
fn a_small_frame_is_made_in_one_step_unless_it_has_a_canary() {
    let source = "int g(char *); int f(void) { char text[32]; return -g(text); }";
    assert_eq!(mnemonics(source, ""), "stp add bl neg ldp ret");
    assert!(mnemonics(source, "-fstack-protector").starts_with("stp sub "));
}

#[test]
fn the_last_possible_case_is_not_tested() {
    let source = "void g(void), h(void), k(void);
        void f(int a) {
            switch (a) {
            case 4: g(); break;
            case 50: h(); break;
            case 600: k(); break;
            default: __builtin_unreachable();
            }
        }";
    assert_eq!(count("cmp", source), 2);
}

#[test]
fn branch_protection_signs_and_marks() {
    let source = "int g(void); int leaf(void) { return 1; } int f(void) { return -g(); }";
    let flags = "-mbranch-protection=standard";
    assert_eq!(
        mnemonics(source, flags),
        "bti ret paciasp stp bl neg ldp autiasp ret"
    );
    let scratch = Scratch::with(&[("a.c", source)]);
    let notes = scratch
        .shell(&format!("{CC} {flags} -c a.c && readelf -n a.o"))
        .ok();
    assert!(notes.contains("AArch64 feature: BTI, PAC"), "{notes}");
}

#[test]
fn what_is_lacking_is_refused() {
    let halves = "struct pair { __fp16 a, b; }; struct pair f(struct pair p) { return p; }";
    let checksum = "#include <arm_acle.h>\nint f(int a) { return __crc32b(a, 1); }";
    let scratch = Scratch::with(&[("halves.c", halves), ("crc.c", checksum)]);
    for (arguments, message) in [
        ("halves.c", "nothing but '__fp16'"),
        ("crc.c", "'crc32b' is not enabled"),
        (
            "crc.c -march=armv8.2-a+sve",
            "lacks one of those instruction sets",
        ),
        ("crc.c -mbig-endian", "-mbig-endian"),
    ] {
        scratch
            .shell(&format!("{CC} -c {arguments}"))
            .refused(message);
    }
}

#[test]
fn planum_links_each_kind_of_output_with_thread_locals() {
    let library = "__thread int shared = 2; static __thread int own = 3; int data = 4;
        int get(void) { return own++ + shared + data; }";
    let main = "extern __thread int shared; extern int data; __thread int mine __attribute__((aligned(64))) = 5;
        int get(void); void missing(void) __attribute__((weak));
        int main(void) { if (missing) missing(); shared += mine; data++; return get() != 15 || get() != 16; }";
    let scratch = Scratch::with(&[("library.c", library), ("main.c", main)]);
    let run = emulator("aarch64-linux-gnu");
    for (output, flags) in [
        ("libown.so", "-shared -fPIC library.c"),
        ("a.out", "main.c libown.so"),
        ("a.out", "main.c libown.so -fPIC"),
        ("a.out", "main.c libown.so -fno-pic -no-pie"),
        ("a.out", "main.c library.c -fPIC -static"),
        ("a.out", "main.c library.c -static-pie"),
    ] {
        scratch
            .shell(&format!(
                "{CC} -O2 {flags} -o {output} && grep -q 'Linker: planum' {output}"
            ))
            .ok();
        if output == "a.out" {
            scratch
                .shell(&format!("{run} -E LD_LIBRARY_PATH=. ./a.out"))
                .ok();
        }
    }
}

/// A function of gcc's header.
struct Prototype<'a> {
    result: &'a str,
    name: &'a str,
    /// Their types.
    parameters: Vec<String>,
}

/// Those that need no instruction set that planum lacks.
fn prototypes(header: &str) -> Vec<Prototype<'_>> {
    let mut found = Vec::new();
    let mut is_lacking = false;
    let mut pushed = Vec::new();
    for region in header.split("#pragma GCC ") {
        let pragma = region.lines().next().unwrap_or_default();
        let is_known = |set: &str| pragma.contains(&format!("(\"+nothing+{set}\")"));
        match pragma.split(' ').next() {
            Some("push_options") => pushed.push(is_lacking),
            Some("pop_options") => is_lacking = pushed.pop().unwrap(),
            Some("target") => is_lacking = !["simd", "crypto", "crc"].into_iter().any(is_known),
            _ => {}
        }
        if is_lacking {
            continue;
        }
        for definition in region.split("__inline ").skip(1) {
            let Some((result, rest)) = definition.split_once("__attribute__") else {
                continue;
            };
            let (name, rest) = rest.split_once("))").unwrap().1.split_once('(').unwrap();
            let without_name = |text: &str| {
                text.trim()
                    .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_')
                    .trim()
                    .to_owned()
            };
            let parameters = rest
                .split_once(')')
                .unwrap()
                .0
                .split(',')
                .map(without_name)
                .collect();
            found.push(Prototype {
                result: result.trim(),
                name: name.trim(),
                parameters,
            });
        }
    }
    found.retain(|own| own.name.starts_with('v') || own.name.starts_with("__crc"));
    // gcc writes these as a product and a sum, and so fuses them only where it may contract.
    found.retain(|own| !matches!(own.name, "vfma_n_f64" | "vfms_n_f64"));
    found
}

impl Prototype<'_> {
    /// A function that calls it on scattered operands, and prints what comes of that.
    fn trial(&self) -> String {
        let Prototype {
            result,
            name,
            parameters,
        } = self;
        let has_one_lane = parameters.iter().any(|ty| ty.contains("x1"));
        let picks_lane = name.contains("lane") || name.starts_with("vext");
        let mut text = format!("static void try_{name}(void) {{\n");
        let mut args = Vec::new();
        for (at, ty) in parameters.iter().enumerate() {
            let ty = ty.trim_start_matches("__").trim_start_matches("const ");
            let float_bytes =
                4 * usize::from(ty.contains("float32")) + 8 * usize::from(ty.contains("float64"));
            if ty.contains('*') {
                args.push("(void *)memory".into());
            } else if ty == "int" || ty == "int const" {
                args.push(u8::from(!(picks_lane && has_one_lane)).to_string());
            } else {
                text += &format!("{ty} a{at}; scatter(&a{at}, sizeof a{at}, {float_bytes});\n");
                args.push(format!("a{at}"));
            }
        }
        let call = format!("{name}({})", args.join(", "));
        text + &match *result {
            "void" => format!("{call}; show(\"{name}\", memory, sizeof memory); }}\n"),
            _ => format!("{result} r = {call}; show(\"{name}\", &r, sizeof r); }}\n"),
        }
    }
}

const HEADERS: &str = "#include <arm_neon.h>\n#include <arm_acle.h>\n";
const SUPPORT: &str = r#"
#include <stdio.h>
static unsigned char memory[64] __attribute__((aligned(16)));
static unsigned long state = 1;
static unsigned next(void) { return (state = state * 6364136223846793005 + 1) >> 33; }
__attribute__((noipa)) static void scatter(void *to, int size, int float_bytes) {
    for (int at = 0; at < size; at += float_bytes ? float_bytes : 1) {
        double number = ((int)(next() % 2001) - 1000) / 7.0 + 0.01;
        if (float_bytes == 8) ((double *)to)[at / 8] = number;
        else if (float_bytes == 4) ((float *)to)[at / 4] = number;
        else ((unsigned char *)to)[at] = next() % 3 ? next() : next() % 40;
    }
}
__attribute__((noipa)) static void show(const char *name, void *bytes, int size) {
    printf("%s ", name);
    for (int at = 0; at < size; at++) printf("%02x", ((unsigned char *)bytes)[at]);
    puts("");
}
"#;

/// `PLANUM_SEEDS` of any value asks for all of them, and not for a sample.
#[test]
fn intrinsics_give_what_gccs_do() {
    const FLAGS: &str = "-w -march=armv8-a+crypto+crc -ffp-contract=off -fno-strict-aliasing";
    let step = if std::env::var_os("PLANUM_SEEDS").is_some() {
        1
    } else {
        11
    };
    let scratch = Scratch::with(&[("headers.c", HEADERS)]);
    let header = scratch
        .shell(&format!("aarch64-linux-gnu-gcc {FLAGS} -E -P headers.c"))
        .ok();
    let all = prototypes(&header);
    assert!(all.len() > 3000, "only {} were found", all.len());

    let chosen: Vec<&Prototype<'_>> = all.iter().step_by(step).collect();
    let trials: String = chosen.iter().map(|own| own.trial()).collect();
    let names: String = chosen
        .iter()
        .map(|own| format!("try_{},\n", own.name))
        .collect();
    let main = "int main(void) {
        for (int at = 0; at < 3 * sizeof trials / sizeof *trials; at++)
            scatter(memory, sizeof memory, 0), trials[at / 3]();
    }";
    scratch.write(
        "all.c",
        format!("{HEADERS}{SUPPORT}{trials}void (*trials[])(void) = {{{names}}};\n{main}\n"),
    );
    let run = emulator("aarch64-linux-gnu");
    let output_of = |cc: &str| {
        scratch
            .shell(&format!("{cc} {FLAGS} all.c && {run} ./a.out"))
            .ok()
    };
    let expected = output_of("aarch64-linux-gnu-gcc -O1");
    for level in ["-O0", "-O2"] {
        let actual = output_of(&format!("{CC} {level}"));
        let differing: Vec<_> = actual
            .lines()
            .zip(expected.lines())
            .filter(|(ours, theirs)| ours != theirs)
            .collect();
        assert!(actual == expected, "{level}: {differing:#?}");
    }
}
