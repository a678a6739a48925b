//! What the optimizer does to small C functions, and what it must not do.

mod common;

use common::{LINUX_TARGETS, Scratch};

const DECLARATIONS: &str = "
    #include <setjmp.h>
    #include <stdatomic.h>
    #include <stdlib.h>
    #include <string.h>
    struct s { int x, y; struct s *next; }; union u { int word; unsigned char byte[4]; };
    void g(void), keep(int *); jmp_buf env;";

fn ir_of(body: &str, flags: &str) -> String {
    let parameters =
        "int *p, int *q, float *f, char *c, struct s *s, union u *u, int i, int j, int n";
    let scratch = Scratch::with(&[(
        "a.c",
        &format!("{DECLARATIONS}\nint test({parameters}) {{ {body} }}"),
    )]);
    scratch
        .shell(&format!(
            "planum cc -w -O2 -fno-tree-vectorize {flags} -S -emit-ir a.c -o -"
        ))
        .ok()
}

#[test]
fn loads_and_stores_go_only_where_they_may() {
    for (body, loads, stores) in [
        ("*p = 1; return *p;", 0, 1),
        ("int t = s->next->x; return t + s->next->x;", 2, 0),
        ("p[i] = 1; p[i + 1] = 2; return p[i];", 0, 2),
        ("if (i) { g(); *p = 1; } else *p = 2; return *p;", 0, 2),
        ("for (i = 1; i < n; i++) p[i] += p[i - 1]; return 0;", 2, 1),
        (
            "struct s l; s->x = 5; memcpy(&l, s, sizeof l); s->x = 6; return l.x;",
            0,
            1,
        ),
        ("*p = 1; *f = 2; return *p;", 0, 2),
        ("int l[9]; l[i] = 1; g(); return l[i];", 0, 0),
        ("*p = 1; *p = 2; return 0;", 0, 1),
        ("p[i] = 1; q[i] = 2; free(p); return 0;", 0, 1),
        ("*p = 1; *q = 2; return *p;", 1, 2),
        ("*p = 1; *c = 2; return *p;", 1, 2),
        ("int l; keep(&l); l = 1; g(); return l;", 1, 1),
        ("p[i] = 1; p[j] = 2; return p[i];", 1, 2),
        (
            "int t = *p; while (!atomic_load((atomic_char *)c)); return t + *p;",
            3,
            0,
        ),
        ("volatile int *v = p; *v = 1; return *v;", 1, 1),
        ("*p = 1; g(); *p = 2; return 0;", 0, 2),
        ("*p = 1; int t = *q; *p = 2; return t;", 1, 2),
        ("*p = 1; *f = 2; *p = 1; return 0;", 0, 2),
    ] {
        let ir = ir_of(body, "");
        assert_eq!(
            (ir.matches("= load").count(), ir.matches("  store").count()),
            (loads, stores),
            "{body}\n{ir}"
        );
    }
    assert!(ir_of("*p = 1; *f = 2; return *p;", "-fno-strict-aliasing").contains("= load"));
    assert!(ir_of("*p = 1; return *p;", "-fno-load-elim").contains("= load"));
    assert!(
        ir_of(
            "int *h = calloc(1, 4); if (!setjmp(env)) { *h = 1; g(); } return *h;",
            ""
        )
        .contains("store int32 align 4 i32 1")
    );
}

#[test]
fn bytes_are_forwarded_in_the_order_of_the_target() {
    let body = "u->word = 0x11223344; return u->byte[0];";
    assert!(ir_of(body, "").contains("return i32 68"));
    assert!(ir_of(body, "--target=mips-linux-gnu").contains("return i32 17"));
    assert!(ir_of("memset(s, 1, sizeof *s); return s->x;", "").contains("return i32 16843009"));
}

#[test]
fn remarks_name_what_is_in_the_way() {
    let scratch = Scratch::with(&[(
        "a.c",
        "void g(void);\nint f(int *p) {\n*p = 1;\ng();\nreturn *p + *p; }",
    )]);
    let remarks = scratch
        .shell("planum cc -O2 -c a.c -Rpass=load-elim -Rpass-missed=load-elim")
        .err;
    assert!(
        remarks.contains("remark: load kept: the call of `g` at 4:")
            && remarks.contains("load removed"),
        "{remarks}"
    );
}

#[test]
fn bisection_names_a_pass_and_a_function() {
    let scratch = Scratch::with(&[("a.c", "int f(int x) { return x + 0; }")]);
    assert_eq!(
        scratch
            .shell("planum cc -O2 -c a.c -fopt-bisect-limit=2")
            .err,
        "bisect: pass 2 is `simplify` on function `f`\n"
    );
    scratch
        .shell("planum cc -S -emit-ir a.c -o a.pir && planum opt --passes=nothing a.pir")
        .refused("no pass `nothing`");
    assert!(
        scratch
            .shell("planum opt --passes=promote,simplify a.pir")
            .ok()
            .contains("b0(%0: i32):\n    return %0")
    );
}

#[test]
fn division_by_constants_agrees_with_the_machine() {
    let divisors = "2 3 5 6 7 10 14 16 19 641 1000 65537 0x40000000 0x7fffffff 0x80000001u -2 -7 -8 1000000007 0x123456789abLL";
    let checks: String = divisors
        .split(' ')
        .map(|divisor| format!("ALL({divisor}) "))
        .collect();
    let source = format!(
        "#define ONE(T, d) {{ volatile T v = (T)(d); T x = bits; if (x / (T)(d) != x / v || x % (T)(d) != x % v) return __LINE__; }}
        #define ALL(d) ONE(int, d) ONE(unsigned, d) ONE(long long, d) ONE(unsigned long long, d)
        int main(void) {{
            for (unsigned long long n = 0, state = 1; n < 3000; n++, state = state * 6364136223846793005 + 1) {{
                unsigned long long bits = n < 1024 ? (1ull << n % 64) + n / 64 - 8 : (long long)state >> n % 64;
                {checks}
            }}
        }}"
    );
    let scratch = Scratch::with(&[("a.c", &source)]);
    LINUX_TARGETS.iter().for_each(|target| {
        _ = scratch
            .shell(&format!("planum run -w -O2 --target={target} a.c"))
            .ok()
    });
}

fn check_runs(source: &str) {
    let scratch = Scratch::with(&[(
        "a.c",
        &format!("#define APART __attribute__((noipa))\n{source}"),
    )]);
    LINUX_TARGETS.iter().for_each(|target| {
        _ = scratch
            .shell(&format!("planum run -w -O2 --target={target} a.c"))
            .ok()
    });
}

#[test]
fn sums_that_feed_each_other_are_not_split_into_lanes() {
    check_runs(
        "APART int f(int *p, int n, int a, int b) { for (int i = 0; i < n; i++) a = b = a + b, p[i] = 0; return a; }
        int main(void) { int p[20]; return f(p, 20, 1, 2) != 3 << 19; }",
    );
}

#[test]
fn a_load_stays_under_the_test_of_its_alignment() {
    check_runs(
        "typedef int V __attribute__((vector_size(16))); _Alignas(16) char bytes[64];
        APART int f(char *p, int n) {
            int sum = p[0] + p[31];
            do if ((long)p % 16 < n % 2) sum += *(int *)p * (*(V *)p + n)[1]; while (--n);
            return sum;
        }
        int main(void) { return f(bytes + 1, 9); }",
    );
}

#[test]
fn a_division_stays_behind_the_exit_of_a_cycle_with_two_entries() {
    check_runs(
        "APART int f(int k, int zero, int n) {
            for (int sum = 0;; ) {
                if (k & 1) goto test;
            divide: sum += n / zero;
                if (--k & 2) continue;
            test: if (k < 5) return sum;
                goto divide;
            }
        }
        int main(void) { return f(1, 0, 7); }",
    );
}

#[test]
fn a_cycle_may_lose_both_its_entries_during_a_pass() {
    check_runs(
        "int g, h;
        APART int f(int a, int c) {
            g = 0;
            if (!g) return a;
            if (h) goto middle;
            top: a = c; if (h-- > a) goto bottom;
            middle: if (h-- > a) goto bottom;
            bottom: a++; if (h-- > c) goto top;
            return a + c;
        }
        int main(void) { return f(4, 5) != 4; }",
    );
}

#[test]
fn a_const_function_reads_the_struct_that_it_is_given() {
    check_runs(
        "struct row { long cell[32]; } rows[32];
        __attribute__((const)) APART long last(struct row row) { return row.cell[31]; }
        APART void f(void) { for (int j = 0; j < 32; j++) for (int i = 0; i < 31; i++) rows[i + 1].cell[j] = last(rows[i]) + 1; }
        int main(void) { f(); return rows[31].cell[0] != 1; }",
    );
}

#[test]
fn comparisons_of_floats_decide_later_ones() {
    let dead =
        "if (f[0] < f[1] && f[1] <= f[0]) g(); if (!(f[0] == f[1] || f[0] != f[1])) g(); return 0;";
    assert!(!ir_of(dead, "--target=mips-linux-gnu").contains("call"));
    assert!(ir_of("if (!(f[0] < f[1] || f[0] >= f[1])) g(); return 0;", "").contains("call"));
}

#[test]
fn a_loop_keeps_its_restrict_parameters() {
    let source =
        "static void add(int *restrict p, int *restrict q, int n) { while (n--) p[n] += *q; }
        void f(int *p, int *q, int n) { add(p, q, n); }";
    let remarks = Scratch::with(&[("a.c", source)])
        .shell("planum cc -O2 -c a.c -Rpass=vectorize")
        .err;
    assert!(remarks.contains("vectorized"), "{remarks}");
}

fn vectorizer_remarks(body: &str) -> String {
    let source = format!(
        "#include <string.h>
        struct cell {{ long value; char tag; }};
        void test(char *to, char *from, char *end, struct cell *cells, int *p, int n) {{ {body} }}"
    );
    Scratch::with(&[("a.c", &source)])
        .shell("planum cc -O2 -c a.c -Rpass=vectorize -Rpass-missed=vectorize")
        .err
}

#[test]
fn vectors_are_kept_for_loops_that_gain_by_them() {
    for (body, verdict) in [
        ("for (int i = 0; i < n; i++) p[i] += 3;", "loop vectorized"),
        (
            "if (__builtin_expect(!to, 0)) for (int i = 0; i < n; i++) p[i] += 3;",
            "seldom taken",
        ),
        (
            "for (int i = 0; i < n; i++) cells[i].tag = 0;",
            "about as many instructions",
        ),
        (
            "long ones = 0; for (int i = 0; i < n; i++) ones += __builtin_popcount(p[i]); cells->value = ones;",
            "loop vectorized",
        ),
        ("for (; n >= 255; n -= 255) *to++ = -1;", "too few turns"),
        (
            "do { memcpy(to, from, 8); to += 8; from += 8; } while (to < end);",
            "no array to compute",
        ),
    ] {
        let remarks = vectorizer_remarks(body);
        assert!(remarks.contains(verdict), "{body}: {remarks}");
    }
}

#[test]
fn a_short_inner_loop_is_unrolled_and_not_split_off() {
    let nest = "FOR(j, n) { double s = 0; FOR(i, 8) s += b[i][j]; a[0][j] = s; }";
    assert_eq!(remarks_on(nest), "");
}

#[test]
fn the_second_test_of_a_clamp_is_a_maximum() {
    let source =
        "void f(float *p, int n) { while (n--) p[n] = p[n] > 9 ? 9 : p[n] < 1 ? 1 : p[n]; }";
    let scratch = Scratch::with(&[("a.c", source)]);
    let assembly = scratch.shell("planum cc -O2 -S a.c -o -").ok();
    assert!(assembly.contains("maxps"), "{assembly}");
}

#[test]
fn a_loop_beside_a_far_busier_one_gets_one_vector_loop() {
    let vector_stores = |busier: &str| {
        let source = format!(
            "void g(int, int);
            void test(int *p, int n) {{ for (int i = 0; i < n; i++) p[i] += 3; {busier} }}"
        );
        let text = Scratch::with(&[("a.c", &source)])
            .shell("planum cc -O2 -S a.c -o -")
            .ok();
        text.matches("paddd").count()
    };
    let nest = "for (int a = 0; a < 99; a++) for (int b = 0; b < 99; b++)
        for (int c = 0; c < 99; c++) for (int d = 0; d < 99; d++) g(a + b, c + d);";
    assert!(vector_stores("") > 1);
    assert_eq!(vector_stores(nest), 1);
}

#[test]
fn a_helper_with_many_callers_is_copied_only_into_busy_ones() {
    let inlined_with = |other_calls: usize| {
        let source = format!(
            "static void mix(volatile int *p) {{ {} }}
            void busy(int *p, int n) {{ while (n--) mix(p); }}
            void others(int *p) {{ {} }}",
            "*p += 1;".repeat(7),
            "mix(p);".repeat(other_calls)
        );
        let remarks = Scratch::with(&[("a.c", &source)])
            .shell("planum cc -O2 -c a.c -Rpass=inline")
            .err;
        remarks.matches("`mix` inlined").count()
    };
    assert_eq!(inlined_with(10), 11);
    assert_eq!(inlined_with(500), 1);
}

/// Runs a nest with and without optimization, and gives the remarks of `loop-permute`.
fn remarks_on(nest: &str) -> String {
    let source = format!(
        "#include <stdio.h>
        #define FOR(i, n) for (int i = 0; i < n; i++)
        double a[200][64], b[64][64]; int w[64][64]; static void add(double *restrict x, double *restrict y) {{ *x += *y; }}
        __attribute__((noipa)) double test(int n, int m, int step, double *p, double *q) {{
            double sum = 0; int total = 0; {nest} return sum + total;
        }}
        int main(void) {{
            FOR(round, 3) {{
                FOR(i, 64) FOR(j, 64) *(volatile double *)&a[i][j] = b[i][j] = (i * 7 + j * 3) % 11 + .1, w[i][j] = (i ^ j) << 25;
                printf(\"%a\", test(round ? 40 : 0, round == 1 ? 0 : 40, 64 - round * 64, a[64], a[64] + 63));
                unsigned long long hash = 0;
                FOR(i, sizeof a) hash = hash * 33 + ((volatile char *)a)[i];
                printf(\" %llx\\n\", hash);
            }}
        }}"
    );
    let scratch = Scratch::with(&[("a.c", &source)]);
    let optimized =
        scratch.shell("planum run -w -O2 a.c -lm -Rpass=loop-permute -Rpass-missed=loop-permute");
    assert_eq!(
        optimized.out,
        scratch.shell("planum run -w a.c -lm").ok(),
        "{nest}"
    );
    optimized
        .err
        .lines()
        .filter(|line| line.starts_with("a.c:5:"))
        .collect()
}

#[test]
fn nests_that_other_compilers_got_wrong_keep_their_results() {
    for (nest, remark) in [
        (
            "FOR(k, 3) FOR(j, n) FOR(i, n) a[i + 1][j + 1] = a[i][j + 2] * .5 + a[i + 2][j + 2];",
            "would change places",
        ),
        (
            "FOR(j, n) FOR(i, n) a[0][1] = a[0][1] * .5 + b[i][j];",
            "at distance (<, >)",
        ),
        (
            "FOR(j, n) FOR(i, n) a[0][i + j] = b[i][j] + a[0][63 - j];",
            "not reordered",
        ),
        ("FOR(j, n) FOR(i, n) a[i + j][0] = b[i][j];", ""),
        (
            "FOR(j, n) FOR(i, n) if (b[i][j] > 5) *p = b[i][j] + j;",
            "not reordered",
        ),
        (
            "FOR(i, n) FOR(k, 5) a[4 * i + k][k + 4] = a[4 * i + k][k] + b[k][i];",
            "",
        ),
        (
            "FOR(j, n) for (int i = 0; i != m; i++) a[i][j] += 1;",
            "loops reordered",
        ),
        (
            "FOR(j, n) FOR(i, n) a[i][j] = __builtin_exp(b[i][j]);",
            "loops reordered",
        ),
        (
            "FOR(j, n) FOR(i, n) a[i][j] = __builtin_exp(b[i][j]) * __builtin_sin(j);",
            "must stay in order",
        ),
        (
            "FOR(j, n) FOR(i, n) sum += b[i][j];",
            "rounding depends on the order",
        ),
        (
            "FOR(j, n) FOR(i, n) total += (w[i][j] >> 25) * (j & 1 ? -1 : 1);",
            "loops reordered",
        ),
        (
            "FOR(j, n) FOR(i, n) if (b[i][j] > 9) total = i + j;",
            "carries a variable",
        ),
        (
            "FOR(j, n) FOR(i, n) p[i * step + j] = p[i * step + j + step] * .5 + i;",
            "loops reordered",
        ),
        (
            "FOR(j, n) FOR(i, n) p[(unsigned char)(i * 64 + j)] += i;",
            "",
        ),
        (
            "FOR(j, n) FOR(i, n) { char *at = (char *)a[i] + j * 2; at[1] = *(char *)(at + 127) + at[3]; }",
            "",
        ),
        (
            "FOR(j, n) FOR(i, n) add(p + i * 64 + j, q + i * 64 + j);",
            "loops reordered",
        ),
        (
            "int i = 5, j; for (j = 0; j < n; j++) for (i = 0; i < m; i++) a[i][j] = j; total = j;",
            "loops reordered",
        ),
        (
            "int j = 0; do { int i = 0; do a[i][j] += b[i][j]; while (++i < m); } while (++j < n);",
            "loops reordered",
        ),
        (
            "FOR(j, n) { double s = 0; int i = 0; do s += b[i][j]; while (++i < m); a[0][j] = s; }",
            "one cell",
        ),
        (
            "for (long j = 0, i; j < n; j++) { for (i = 0; i < 9; i++) a[i][j]++; for (; i < m; i++) a[i][j]--; }",
            "",
        ),
        (
            "FOR(j, n) { FOR(i, n) a[i][j] = b[i][j] * 2; FOR(i, n) b[i][j + 1] = a[i][j] * .3; }",
            "fused",
        ),
        (
            "FOR(k, n) FOR(i, n) FOR(j, n) a[i][j] += b[i][k] * b[k][j];",
            "moved next to the innermost",
        ),
        (
            "FOR(i, n) FOR(k, n) FOR(j, n) a[i][j] += b[i][k] * b[k][j];",
            "jammed",
        ),
        (
            "FOR(i, n) { double s = i; FOR(j, m) s += b[i][j] * b[0][j]; a[0][i] = s; }",
            "jammed",
        ),
        (
            "FOR(i, n) { double s = i; FOR(j, m) s += b[i][j] * a[0][j]; a[0][i] = s; }",
            "",
        ),
        (
            "FOR(i, n) FOR(j, i) FOR(k, m) a[i][j] += b[k][i] * b[k][j];",
            "jammed",
        ),
        (
            "FOR(j, n) { double s = 0; FOR(i, 9) s += b[i][j]; a[0][j] = s; }",
            "one cell",
        ),
        (
            "FOR(k, n) FOR(i, n) FOR(j, n) a[i][j] += a[i + 1][j] * b[k][j];",
            "",
        ),
    ] {
        let remarks = remarks_on(nest);
        assert!(remarks.contains(remark), "{nest}: {remarks}");
    }
}

/// The table in McKinley, Carr and Tseng, with eight elements a line.
#[test]
fn matrix_multiplication_has_the_costs_of_the_paper() {
    let loops = ["i", "j", "k"]
        .map(|index| format!("for (int {index} = 0; {index} < 512; {index}++)\n"))
        .concat();
    let source = format!(
        "double a[512][512], b[512][512], c[512][512]; void f(void) {{\n{loops}c[i][j] += a[i][k] * b[k][j]; }}"
    );
    let remarks = Scratch::with(&[("a.c", &source)])
        .shell("planum cc -O2 -c a.c -Rpass=loop-permute")
        .err;
    assert!(
        remarks.contains("from (2:19, 3:19, 4:19) to (2:19, 4:19, 3:19)"),
        "{remarks}"
    );
    assert!(
        remarks.contains("268697600 for 2:19, 33816576 for 3:19, 151257088 for 4:19"),
        "{remarks}"
    );
}
