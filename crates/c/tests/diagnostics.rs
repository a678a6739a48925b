//! Invalid and suspicious C, and what is said about it.

use planum_base::{DiagnosticOptions, WarningChange};
use planum_c::Options;
use planum_cpp::{Preprocessor, Standard};
use planum_ir::{Function, Module, Sink};

struct Discard;

impl Sink for Discard {
    fn function(&mut self, _: &mut Module, _: &mut Function) {}
}

/// The lines that hold an error or a warning, with the warning groups in `groups` turned on.
fn messages(source: &str, groups: &[&str]) -> Vec<String> {
    messages_in(Standard::default(), source, groups)
}

fn messages_in(standard: Standard, source: &str, groups: &[&str]) -> Vec<String> {
    let mut diagnostics = DiagnosticOptions::default();
    for group in groups {
        diagnostics.levels.change(group, WarningChange::Enable);
    }
    let mut options = planum_cpp::Options::default();
    options.language.dialect.standard = standard;
    options.settings.opt_level = planum_target::OptLevel::O2;
    let mut preprocessor = Preprocessor::from_source(source, options, diagnostics);
    planum_c::compile(&mut preprocessor, &Options::default(), &mut Discard);
    let output = preprocessor.context.diagnostics.take_output();
    output
        .lines()
        .filter(|line| line.contains("error: ") || line.contains("warning: "))
        .map(String::from)
        .collect()
}

/// Each line of `cases` is a program, ` => `, and part of the one message that it must get.
fn check(cases: &str, groups: &[&str], severity: &str) {
    check_in(Standard::default(), cases, groups, severity);
}

fn check_in(standard: Standard, cases: &str, groups: &[&str], severity: &str) {
    let faults: Vec<String> = (cases.lines().filter_map(|line| line.trim().split_once(" => ")))
        .map(|(source, wanted)| (source, wanted, messages_in(standard, source, groups)))
        .filter(|(_, wanted, said)| !matches!(&said[..], [only] if only.contains(severity) && only.contains(wanted)))
        .map(|(source, _, said)| format!("{source}\n    {said:?}\n"))
        .collect();
    assert!(faults.is_empty(), "{}", faults.concat());
}

#[test]
fn declarations_are_checked() {
    let cases = r#"
        int f(int); long f(int); => conflicting types for 'f'
        int x; static int x; => static declaration of 'x' follows
        int x = 1; int x = 2; => redefinition of 'x'
        typedef int t; int t; => redeclaration of 't'
        void f(int a) { int a; } => redeclaration of 'a'
        long char c; => invalid combination
        extern static int x; => multiple storage classes
        int restrict x; => 'restrict' needs a pointer
        struct s x; => 'x' has incomplete type
        int a[-1]; => is negative
        int a[2][]; => elements of incomplete type
        int n; int a[n]; => must be constant
        int f(void)[2]; => cannot return 'int[2]'
        void f(void, int); => must be the only parameter
        struct s { int a; struct { int a; }; }; => duplicate member 'a'
        struct s { char a : 9; }; => width of bit-field 'a'
        struct s { int a[]; int b; }; => not at the end
        struct s; union s *p; => another kind of tag
        _Alignas(1) int x; => cannot reduce
        _Static_assert(0, "no"); => static assertion failed: no
        int g(void); int x = g(); => not a constant
        _Thread_local int t; int *p = &t; => not a constant
        int a[2] = {[2] = 1}; => outside the array
        struct t { int n, a[]; } v[1] = {{1, {2}}}; => inside another object
        int a[2] = "a"; => an array needs a list
        void f(int n) { int a[n] = {1}; } => cannot be initialized
        void f(int n) { char a[][n] = {""}; } => cannot be initialized
        struct { int a; } s = {{1}, {2}}; => after the last member
        char s[] = {"a", "b"}; => only one string
        void f() {} void f(int); => conflicting types for 'f'
        inline struct s; => declares no function
        register struct s; => cannot be 'auto' or 'register'
        typedef _Alignas(0) int t; => not allowed on a typedef
    "#;
    check(cases, &[], "error: ");
}

#[test]
fn expressions_and_statements_are_checked() {
    let cases = r#"
        void f(const int n) { n++; } => is read-only
        struct s { const int x; } a, b; void f(void) { a = b; } => has a const member
        void f(int x) { (int)x = 1; } => is not an lvalue
        void f(register int x) { &x; } => register variable 'x'
        int g(int); int x = sizeof g(1, 2); => too many arguments to 'g'
        int *f(int *p) { return p + p; } => invalid operands to '+'
        long f(int *p, char *q) { return p - q; } => invalid operands to '-'
        double f(int *p) { return (double)p; } => cannot cast
        struct s { int x; } v; int f(void) { return !v; } => where a scalar is needed
        void g(void); int f(void) { return g(); } => is void
        int x = _Generic(1, long: 1); => no association
        void f(int x) { switch (x) { case 1 ... 3: case 2:; } } => duplicate case
        void f(int x) { switch (x) { case x:; } } => integer constant
        void f(void) { continue; } => not within a loop
        void f(void) { a: a:; } => duplicate label
        void f(int n) { goto in; int a[n]; in:; } => jump into the scope
        void f(void) { goto in; ({ in:; }); } => jump into a statement expression
        void f(int x) { switch (x) { ({ x++; x++; case 1:; }); case 2:; } } => jump into a statement expression
        void f(const int x) { asm("" : "=m"(x)); } => is read-only
        short v __attribute__((vector_size(16))); void f(int x) { v = v + x; } => may not fit the lanes
        int f(_Atomic int *p) { return __builtin_add_overflow(1, 2, p); } => a place for an integer result
        double d = __builtin_log(-1); => not a constant
        static inline int f(void) { return missing; } => 'missing' is undeclared
    "#;
    check(cases, &[], "error: ");
}

#[test]
fn attributes_are_checked() {
    let cases = r#"
        void f(void) __attribute__((noreturn(1))); => takes no arguments
        void *f(int) __attribute__((alloc_size)); => needs an argument
        void f(int, ...) __attribute__((format(printf, 1, 2))); => is not a string
        void f(const char *, int, ...) __attribute__((format(printf, 1, 2))); => which is not '...'
        void f(void) __attribute__((cold)) {} => must come before the declarator
        typedef int t __attribute__((unavailable)); t x; => 't' is unavailable
        struct { int m __attribute__((unavailable)); } s; int *p = &s.m; => 'm' is unavailable
        enum { A __attribute__((unavailable)) }; int x = A; => 'A' is unavailable
    "#;
    check(cases, &[], "error: ");
    let cases = r#"
        void f(const char *, ...) __attribute__((format(printf, 2, 3))); => does not exist
        int x __attribute__((unheard_of(1))); => unknown attribute 'unheard_of'
    "#;
    check(cases, &[], "warning: ");
}

#[test]
fn extensions_are_named_on_request() {
    let cases = r#"
        int x = 0b1; => binary constants before C23
        _Complex int z; => complex integers
        __int128 x; => '__int128'
        _Static_assert(1); => without a message
        struct s { int n, a[]; }; struct s two[2]; => flexible array member inside
        struct s { int n, a[]; } v = {1, {2}}; => an initializer for a flexible array member
        struct { int : 1; } s; => no named members
        int a[] = {[0] 1}; => without '='
        void f(void) { l: int x; } => a label before a declaration
        void *f(void) { return (void *)f; } => a function pointer and an object pointer
        int f(int *p) { return p > 0; } => ordered comparison of a pointer with zero
        void f(int x) { x ? f(0) : 0; } => only one void arm
    "#;
    check(cases, &["pedantic"], "warning: ");
    let cases = r#"
        long long x; => -Wlong-long
        int x = 1LL; => -Wlong-long
        _Bool b; => '_Bool' before C99
        enum { A, }; => a comma at the end
        struct { char c : 1; } s; => a bit-field of a type other than 'int'
        void f(int x) { int a[1] = {x}; } => a value that is not constant
        void f(int a[static 1]); => in an array's brackets
        double d = 0x1p0; => hexadecimal floating constants
    "#;
    check_in(Standard::C89, cases, &["pedantic"], "warning: ");
    let marked =
        "__extension__ typedef long long wide; __extension__ __int128 x; int y = __alignof__(int);";
    assert_eq!(messages_in(Standard::C89, marked, &["pedantic"]), [""; 0]);
}

#[test]
fn what_is_not_supported_is_named() {
    let cases = r#"
        unsigned _BitInt(7) b; => '_BitInt' is not supported
        _Decimal64 d; => '_Decimal64' is not supported
        __m256i v; => '__m256i' is not supported
        _Complex _Float16 h; => '_Complex _Float16' is not supported
    "#;
    check(cases, &[], "error: ");
}

#[test]
fn close_names_are_suggested() {
    let cases = r#"
        int count; int f(void) { return conut; } => did you mean 'count'?
        struct s { int length; } v; int f(void) { return v.lenght; } => did you mean 'length'?
        struct s { int x; } *p; int f(void) { return p.x; } => did you mean '->'?
        struct node; node *p; => did you mean 'struct node'?
        size_t n; => #include <stddef.h>
    "#;
    check(cases, &[], "error: ");
}

#[test]
fn parsing_goes_on_after_an_error() {
    let source = "int f(void) {\n int a = 1 +;\n if (b) { a++; }\n return a + b\n}\n\
        int g(void) { return *1; }";
    let said = messages(source, &[]);
    let lines: Vec<&str> = said
        .iter()
        .map(|message| message.split(':').nth(1).unwrap())
        .collect();
    assert_eq!(lines, ["2", "3", "6"], "{said:?}");
}

#[test]
fn deep_nesting_is_refused() {
    let sum = format!("int f(int x) {{ return x{}; }}", "+x".repeat(200_000));
    for source in [
        format!("int x = {}1;", "(".repeat(200_000)),
        sum,
        format!("int {}p;", "*".repeat(2000)),
    ] {
        let said = messages(&source, &[]);
        assert!(
            matches!(&said[..], [only] if only.contains("nested")),
            "{said:?}"
        );
    }
}

#[test]
fn mistakes_are_warned_of() {
    let cases = r#"
        int f(void) { return g(); } => implicit-function-declaration
        int *f(long *p) { return p; } => incompatible-pointer-types
        char *f(const char *p) { return p; } => discarded-qualifiers
        int *f(void) { int a[2] = {0}; return a + 1; } => return-local-addr
        char c = 300; => -Woverflow
        int f(int x) { return x << 32; } => shift-count-overflow
        int f(int x) { return x << -1; } => shift-count-negative
        int printf(const char *, ...); void f(long x) { printf("%d", x); } => takes 'int', but argument 2 has type 'long'
        int scanf(const char *, ...); void f(double *x) { scanf("%f", x); } => takes 'float *'
        int f(int x) { if (x) return 1; } => return-type
        int f(void) { int x; return x; } => -Wuninitialized
        void f(void) { int x; x = 1; } => unused-but-set-variable
        static void f(void) {} => unused-function
        void f(int x) { x == 1; } => unused-value
        int f(int a, int b) { return a & b == 1; } => -Wparentheses
        enum e { A, B }; void f(enum e x) { switch (x) { case A:; } } => does not handle 'B'
        int f(int x, unsigned y) { return x < y; } => sign-compare
        int f(unsigned x) { return x >= 0; } => always true
        int f(int x) { switch (x) { case 1: x++; case 2: x++; } return x; } => implicit-fallthrough
        int a[2]; int f(void) { return a[2]; } => array-bounds
        void f(int *p) { __builtin_memset(p, 0, sizeof p); } => sizeof-pointer-memaccess
        struct { int a, b; } v = {1 + 1}; => missing-field-initializers
    "#;
    check(cases, &["all", "extra"], "warning: ");
    let said = messages(
        "void f(int *p) {\n  if (*p)\n    p[1] = 0;\n    p[2] = 0;\n}",
        &["all"],
    );
    assert!(
        matches!(&said[..], [only] if only.contains("misleading-indentation")),
        "{said:?}"
    );
    let set_apart = messages(
        "void f(int *p) {\n  if (*p)\n    p[1] = 0;\n  // if (p[1])\n    p[2] = 0;\n}",
        &["all"],
    );
    assert!(set_apart.is_empty(), "{set_apart:?}");
    let jumped =
        "int f(int x) { switch (x) { case 1: x++; goto in; in: default: x--; } return x; }";
    assert_eq!(messages(jumped, &["extra"]), [""; 0]);
}

#[test]
fn plain_bugs_are_warned_of() {
    let cases = r#"
        int g(int); int f(int a) { int r; if (a > 3) r = g(a); return g(r); } => maybe-uninitialized
        int f(int n) { int sum; for (int i = 0; i < n; i++) sum += i; return sum; } => uninitialized
        void free(void *); int f(int *p) { free(p); return *p; } => use-after-free
        void free(void *); void f(void) { char b[4]; free(b); } => free-nonheap-object
        char b[4]; void f(void) { __builtin_strcpy(b, "four"); } => stringop-overflow
        char b[4]; void f(char *to) { __builtin_memcpy(to, b, 5); } => stringop-overread
        char b[4]; void f(int n) { __builtin_sprintf(b, "n = %d", n); } => format-overflow
        void f(char *s) { __builtin_memset(s, 10, 0); } => memset-transposed-args
        int a[4]; void f(void) { __builtin_memset(a, 0, 4); } => memset-elt-size
        int f(int a) { a = a++ + 1; return a; } => sequence-point
        int f(int *p) { return sizeof p / sizeof p[0]; } => sizeof-pointer-div
        int f(float x) { return *(int *)&x; } => strict-aliasing
        enum a { A }; enum b { B }; int f(enum a x) { return x == B; } => enum-compare
        enum a { A }; enum b { B }; enum a f(void) { return B; } => enum-conversion
        int f(int a, int b) { return !a == b; } => logical-not-parentheses
        int f(int a) { return (a & 4) == 3; } => tautological-compare
        int f(_Bool c) { return c == 2; } => bool-compare
        int f(_Bool c) { return ~c; } => bool-operation
        int f(int a) { return a << 2 ? 5 : 6; } => int-in-bool-context
        int f(int a, int b) { if (a) if (b) return 1; else return 2; return 0; } => dangling-else
    "#;
    check(cases, &["all", "extra"], "warning: ");
    let source = "#define TWICE(x) x++; x++\nint f(int a) { if (a) TWICE(a); return a; }";
    let said = messages(source, &["all"]);
    assert!(
        matches!(&said[..], [only] if only.contains("multistatement-macros")),
        "{said:?}"
    );
    let related = "int g(int); int f(int a) { int r; if (a) r = g(a); g(0); return a ? r : 0; }";
    assert_eq!(messages(related, &["all"]), [""; 0]);
}

#[test]
fn missing_punctuation_is_named() {
    let cases = r#"
        struct a { int x; } int f(void); => ';'
        int f(void) { return 1 } => ';'
        int f(void) { if (1) { return 1; } => '}'
    "#;
    check(cases, &[], "error: ");
}

#[test]
fn sound_code_draws_no_warning() {
    let source = r#"
        struct pair { int a, b; } zero = {0}, half = {.a = 1};
        int table[2], *end = &table[2];
        unsigned char mask = ~1;
        _Noreturn void stop(void);
        int scaled(int x) { return x * 100 ?: 125; }
        int shifted(int x) { return (x << 0) + (int)sizeof(x << -1); }
        void start(const void *data) { void (*run)(void) = data; run(); }
        #define SAME(x) (x)
        int f(int x, unsigned char c, unsigned u, int unused) {
            (void)unused;
            switch (x) {
            case 1: x++; /* fall through */
            case 2: x++; __attribute__((fallthrough));
            case 3: if ((x = c)) return c < u && (x & 7) < u; else stop();
            case 4: return sizeof(long) == 4 ? 1 << 40 : 0;
            case 5: if (c) case 6: return SAME(u <= u);
            }
            for (;;) {}
        }
    "#;
    assert_eq!(messages(source, &["all", "extra"]), [""; 0]);
}
