//! Calls the intrinsics that gcc's headers declare, as far as this processor has them. Both compilers
//! must get the same results. `PLANUM_EVERY=1` tries them all, and not just a sample.

mod common;

use std::fmt::Write;

use common::Scratch;
use planum_target::Extensions;

/// Parts of the names of those that have no result to compare, or need the kernel's leave.
const PASSED_OVER: &str = "\
    undefined _ps128_ps _pd128_pd castps128 castpd128 castsi128_si2 castsi128_si5 ps256_ps512 \
    pd256_pd512 castsi256_si512 csr _MM_ save rstor etbv rdtsc rdpmc rdrand rdseed eflags sbase \
    monitor mwait malloc _free wbinvd";

const PRELUDE: &str = r#"
#include <stdio.h>
#include <string.h>
#include <x86intrin.h>
static _Alignas(64) unsigned char bits[8][512], memory[1024];
static _Alignas(64) long long small[8][64];
static _Alignas(64) float floats[8][128];
static _Alignas(64) double doubles[8][64];
static unsigned long long state = 1, sum;
static unsigned next(void) { return (state = state * 6364136223846793005 + 1) >> 33; }
static void mix(const void *p, size_t size) {
    sum = sum * 31 + size;
    while (size--) sum = sum * 1000003 + ((const unsigned char *)p)[size];
}
static void try(const char *name, void (*call)(void)) {
    sum = state = 1;
    for (int round = 0; round < 6; round++) {
        for (int row = 0; row < 8; row++) for (int i = 0; i < 64; i++) {
            bits[row][i] = round % 3 == 2 ? (i % 8 ? 0 : next() % 3) : next();
            small[row][i] = next() % 24;
            floats[row][i] = round % 3 == 2 ? next() % 3 : (int)(next() % 4001 - 2000) / 16.0;
            doubles[row][i] = round % 3 == 2 ? next() % 3 : (int)(next() % 4001 - 2000) / 7.0;
        }
        for (int i = 0; i < 1024; i++) memory[i] = next() & 0x3f;
        call();
        _mm_empty();
        mix(memory, sizeof memory);
    }
    printf("%s %llx\n", name, sum);
}
"#;

struct Prototype {
    name: String,
    is_void: bool,
    /// Their types.
    parameters: Vec<String>,
}

/// The functions of the preprocessed headers that need no further instruction set.
fn prototypes(headers: &str) -> Vec<Prototype> {
    let mut depth = 0;
    let mut text = String::new();
    for line in headers.lines() {
        match line {
            "#pragma GCC push_options" => depth += 1,
            "#pragma GCC pop_options" => depth -= 1,
            _ if depth == 0 && !line.starts_with('#') => write!(text, "{line} ").unwrap(),
            _ => {}
        }
    }
    let definitions = text.split("extern __inline").skip(1);
    let heads = definitions.filter_map(|definition| definition.split_once('{'));
    heads.filter_map(|(head, _)| prototype(head)).collect()
}

fn prototype(head: &str) -> Option<Prototype> {
    let (front, list) = head.trim().strip_suffix(')')?.rsplit_once('(')?;
    let name = front.trim().rsplit([' ', ')', '*']).next()?;
    let type_of = |parameter: &str| {
        let name_start = parameter.trim_end().rfind([' ', '*'])? + 1;
        Some(
            parameter[..name_start]
                .replace("const", "")
                .trim()
                .to_owned(),
        )
    };
    let is_tried = name.starts_with('_')
        && front.contains("artificial")
        && !PASSED_OVER
            .split_whitespace()
            .any(|part| name.contains(part));
    is_tried.then(|| Prototype {
        name: name.into(),
        is_void: front.split_whitespace().any(|word| word == "void"),
        parameters: list
            .split(',')
            .filter_map(type_of)
            .filter(|ty| !ty.is_empty())
            .collect(),
    })
}

/// A constant that gcc takes for this parameter.
fn immediate(name: &str, ty: &str, is_last: bool) -> &'static str {
    let has = |parts: &str| parts.split(' ').any(|part| name.contains(part));
    match ty {
        _ if is_last
            && has("_round")
            && !has("_mm_round_ 256_round_ roundscale_p roundscale_s _ph") =>
        {
            let only_quiet =
                "cvtt cmp comi max min get scale_ reduce range fixup ps_pd ss_sd ph_ps";
            if has(only_quiet) { "8" } else { "10" }
        }
        _ if is_last && has("roundph") => "8",
        _ if has("gather scatter") => "4",
        "_MM_MANTISSA_NORM_ENUM" => "2",
        _ if has(
            "ternary shuffle_epi32 shuffle_ps shufflel shuffleh permutex_ x64_ 128_ dp_ affine",
        ) =>
        {
            if has("extract insert") {
                "1"
            } else {
                "0x63"
            }
        }
        _ if has("extract insert prefetch getmant clmul") => "1",
        _ if has("cmpestr") && !is_last => "5",
        _ => "3",
    }
}

fn argument(function: &Prototype, index: usize) -> String {
    let (name, ty) = (&function.name, &function.parameters[index]);
    let is_number = matches!(&**ty, "int" | "unsigned int" | "unsigned")
        || ty.contains("_MM_")
        || ty.contains("_mm_hint");
    let takes_data = [
        "set", "cvtsi", "cvti", "cvtu3", "crc32", "popcnt", "int2mask", "sh_ss",
    ]
    .iter()
    .any(|part| name.contains(part));
    if is_number && !takes_data && (name.starts_with("_m") || !name.ends_with("_u32")) {
        return immediate(name, ty, index + 1 == function.parameters.len()).into();
    }
    let pool = match &**ty {
        _ if ty.ends_with('*') => return format!("(void *)(memory + {})", 128 * (index + 1)),
        "float" | "__m128" | "__m256" | "__m512" => "floats",
        "double" | "__m128d" | "__m256d" | "__m512d" => "doubles",
        _ if ty.ends_with('i') && (name.contains("gather") || name.contains("scatter")) => "small",
        _ => "bits",
    };
    format!("(({ty} *){pool}[{}])[{}]", index % 8, index / 8)
}

fn program(functions: &[&Prototype]) -> String {
    let mut text = String::from(PRELUDE);
    let mut calls = String::new();
    for (number, function) in functions.iter().enumerate() {
        let args = (0..function.parameters.len()).map(|index| argument(function, index));
        let call = format!("{}({})", function.name, args.collect::<Vec<_>>().join(", "));
        let body = match function.is_void {
            true => call,
            false => format!("__auto_type result = {call}; mix(&result, sizeof result)"),
        };
        writeln!(text, "static void call_{number}(void) {{ {body}; }}").unwrap();
        writeln!(calls, "try(\"{}\", call_{number});", function.name).unwrap();
    }
    format!("{text}int main(void) {{\n{calls}}}\n")
}

#[test]
fn intrinsics_give_what_gcc_s_do() {
    let sets = Extensions::of_processor("native").unwrap().names();
    let flags: String = sets.map(|name| format!(" -m{name}")).collect();
    let scratch = Scratch::with(&[("all.c", "#include <x86intrin.h>\n")]);
    let all = prototypes(&scratch.shell(&format!("gcc -O1 {flags} -E all.c")).ok());
    assert!(all.len() > 500, "only {} functions", all.len());

    let step = std::env::var("PLANUM_EVERY").map_or(11, |step| step.parse().unwrap());
    scratch.write(
        "a.c",
        program(&all.iter().step_by(step).collect::<Vec<_>>()),
    );
    let run = |compiler: &str| {
        let script = format!("{compiler} -w -fno-strict-aliasing {flags} a.c && ./a.out");
        scratch.shell(&script).ok()
    };
    let expected = run("gcc -O1");
    for compiler in ["planum cc -O0", "planum cc -O2"] {
        let printed = run(compiler);
        let pairs = printed.lines().zip(expected.lines());
        let wrong: Vec<_> = pairs.filter(|(ours, theirs)| ours != theirs).collect();
        assert!(wrong.is_empty(), "{compiler}: {wrong:?}");
        assert_eq!(printed.len(), expected.len());
    }
}

#[test]
fn an_intrinsic_needs_its_instruction_set() {
    let source = "#include <immintrin.h>
        ATTRIBUTE void f(__m256i *p) { *p = _mm256_add_epi32(*p, *p); }";
    let scratch = Scratch::with(&[("a.c", source)]);
    let compile = |flags: &str| scratch.shell(&format!("planum cc -c a.c {flags}"));
    compile("-DATTRIBUTE= -mavx").refused("a.c:2:45: error: '_mm256_add_epi32' needs -mavx2");
    compile("-DATTRIBUTE= -mavx2").ok();
    compile("'-DATTRIBUTE=__attribute__((target(\"avx2\")))'").ok();
    compile("'-DATTRIBUTE=_Pragma(\"GCC target(\\\"arch=haswell\\\")\")'").ok();
    compile("'-DATTRIBUTE=__attribute__((target(\"avx3\")))'")
        .refused("unknown target option 'avx3'");
}

#[test]
fn a_dot_product_has_the_encoding_of_the_set_that_is_allowed() {
    let source = "#include <immintrin.h>
        __m256i f(__m256i a, __m256i b) { return _mm256_dpbusd_epi32(a, a, b); }";
    let scratch = Scratch::with(&[("a.c", source)]);
    for (flags, first_byte) in [("-mavxvnni", "c4"), ("-mavx512vnni -mavx512vl", "62")] {
        let listing = scratch.shell(&format!(
            "planum cc -O2 {flags} -S a.c && planum cc -c a.s && objdump -d a.o | grep vpdpbusd"
        ));
        let listing = listing.ok();
        assert!(listing.contains(&format!(":\t{first_byte} ")), "{listing}");
    }
}

#[test]
fn intrinsics_are_single_instructions() {
    let source = "#include <immintrin.h>
        static inline __m128i left(__m128i a, int n) { return _mm_slli_epi32(a, n); }
        __m128i f(__m128i a, __m128i *p) { return left(_mm_shuffle_epi8(a, _mm_load_si128(p)), 7); }";
    let scratch = Scratch::with(&[("a.c", source)]);
    let text = scratch.shell("planum cc -O2 -mssse3 -S a.c -o -").ok();
    assert!(
        text.contains("\tpshufb (%rdi),%xmm0\n\tpslld $7,%xmm0\n\tret\n"),
        "{text}"
    );
}
