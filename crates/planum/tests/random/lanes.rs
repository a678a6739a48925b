//! Loops and straight-line code for the vectorizers: mixed widths, clamps, strides, floats, totals.

use crate::Random;

const FUNCTIONS: usize = 30;
const INTEGERS: [&str; 12] = [
    "u8", "u8", "u8", "s8", "s16", "s16", "u16", "int", "int", "u32", "s64", "u64",
];
const FLOATS: [&str; 3] = ["float", "float", "double"];
const NUMBERS: [&str; 14] = [
    "0", "1", "3", "5", "26", "77", "127", "128", "255", "-128", "32767", "40000", "-7", "65535",
];

const PRELUDE: &str = r#"
#include <stdio.h>
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16;
typedef unsigned u32; typedef long long s64; typedef unsigned long long u64;
#define MIN(a, b) ({ __auto_type l = a; __auto_type r = b; l < r ? l : r; })
#define MAX(a, b) ({ __auto_type l = a; __auto_type r = b; l > r ? l : r; })
#define CLAMP(a, low, high) ({ __auto_type v = a; v > high ? high : v < low ? low : v; })
#define DISTANCE(a, b) ({ int l = (s16)(a), r = (s16)(b); l > r ? l - r : r - l; })
#define POOL(name, T) static T name[1500]; fill_##T(name, round + __COUNTER__);
#define FILL(T, value) __attribute__((noipa)) void fill_##T(volatile T *cells, u64 state) { \
    for (int i = 0; i < 1500; i++) { \
        state = state * 6364136223846793005u + 1442695040888963407u; \
        cells[i] = value; \
    } }
/* Small numbers and extreme ones are common. */
#define BITS (state >> 62 == 0 ? state >> 20 & 7 : state >> 62 == 1 ? ~(state >> 20 & 131) : state ^ state >> 32)
FILL(u8, BITS) FILL(s8, BITS) FILL(u16, BITS) FILL(s16, BITS) FILL(u32, BITS) FILL(int, BITS)
FILL(u64, BITS) FILL(s64, BITS) FILL(float, (s16)(state >> 40) / 64.0f) FILL(double, (s16)(state >> 40) / 63.0)
__attribute__((noipa)) u64 mix(u64 hash, volatile void *start, int bytes) {
    for (int i = 0; i < bytes; i++) hash = hash * 1099511628211u + ((volatile u8 *)start)[i] + (hash >> 40);
    return hash;
}
#define TRY(f, A, B, C, SOURCE) \
    for (int round = 0; round < 6; round++) { \
        static const int sizes[] = {1, 7, 64, 150, 97, 45}, gaps[] = {0, 0, 700, 700, 0, -5}; \
        POOL(out, A) POOL(first, B) POOL(second, C) \
        u64 hash = f(sizes[round], out + 20, SOURCE, second + 20, 1 + round / 5, round * 37 + 3); \
        printf(#f " %d: %llx\n", round, mix(hash, out, sizeof out)); \
    }
"#;

/// What the statements of one function have in common.
struct Kernel<'r> {
    random: &'r mut Random,
    /// Of `a`, which is written, and of `b` and `c`.
    types: [&'static str; 3],
    /// Their indices. `@` stands for the number of a member.
    indices: [String; 3],
    members: [usize; 3],
}

pub fn program(random: &mut Random) -> String {
    let mut text = PRELUDE.to_string();
    let mut calls = String::new();
    for number in 0..FUNCTIONS {
        let mut kernel = Kernel::new(random);
        let [a, b, c] = kernel.types;
        let overlaps = a == b && kernel.random.one_in(2);
        let source = if overlaps {
            "out + 20 + gaps[round]"
        } else {
            "first + 20"
        };
        let restrict = if !overlaps && kernel.random.one_in(2) {
            "restrict"
        } else {
            ""
        };
        let total = kernel.random.pick(&INTEGERS);
        let code = kernel.code();
        text += &format!(
            "__attribute__((noipa)) u64 f{number}(int n, {a} *{restrict} a, {b} *b, {c} *c, int stride, u8 k) {{
                {total} x = k, y = 1;\n{code}\nreturn x + 3ull * y;\n}}\n"
        );
        calls += &format!("TRY(f{number}, {a}, {b}, {c}, {source})\n");
    }
    text + &format!("int main(void) {{\n{calls}}}\n")
}

impl Kernel<'_> {
    fn new(random: &mut Random) -> Kernel<'_> {
        let mut types = [""; 3];
        let mut indices = [const { String::new() }; 3];
        let mut members = [1; 3];
        let has_floats = random.one_in(3);
        for array in 0..3 {
            types[array] = match random.below(3) {
                0 if array > 0 => types[array - 1],
                1 | 2 if has_floats => random.pick(&FLOATS),
                _ => random.pick(&INTEGERS),
            };
            members[array] = random.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3, 4]);
            let turn = random.pick(&["i", "i", "i", "i", "i", "i", "(n - i)", "i * stride"]);
            indices[array] = format!("{} * {turn} + @", members[array]);
        }
        Kernel {
            random,
            types,
            indices,
            members,
        }
    }

    fn code(&mut self) -> String {
        if self.random.one_in(4) {
            return self.straight_code();
        }
        if self.random.one_in(5) {
            return self.alike_members();
        }
        let mut body = String::new();
        if !self.random.one_in(4) {
            for member in 0..self.members[0] {
                body += &self.store(&self.indices[0].replace('@', &member.to_string()));
            }
        }
        while body.is_empty() || self.random.one_in(3) {
            body += &self.total();
        }
        let limit = self
            .random
            .pick(&["n", "n", "n", "n", "4", "8", "16", "35"]);
        let index = self.random.pick(&["int", "int", "u32", "u64"]);
        let body = body.replace("(n - i)", &format!("({limit} - i)"));
        if self.random.one_in(6) {
            return format!("for ({index} i = {limit}; i > 0; i--) {{\n{body}}}");
        }
        format!("for ({index} i = 0; i < {limit}; i++) {{\n{body}}}")
    }

    /// One statement, written out for several elements. Now and then they differ in a sign.
    fn straight_code(&mut self) -> String {
        self.members = [1; 3];
        let orders = ["i", "i", "i", "(i ^ 1)", "(i & 3)", "(i / 2)", "(15 - i)"];
        self.indices = [(); 3].map(|()| format!("{} + @", self.random.pick(&orders)));
        let statement = if self.random.one_in(3) {
            let depth = self.random.below(3);
            format!("x += 0u + {};\n", self.integer(depth))
        } else {
            self.store("i")
        };
        let alternates = self.random.one_in(3);
        let copy = |i: usize| {
            let text = format!("{{ enum {{ i = {i} }}; {statement} }}\n");
            match alternates && i % 2 == 1 {
                true => text.replacen(") + (", ") - (", 1),
                false => text,
            }
        };
        (0..self.random.pick(&[2, 4, 4, 8, 11, 16]))
            .map(copy)
            .collect()
    }

    /// A loop with one statement for each member of a struct. They differ in some constants.
    fn alike_members(&mut self) -> String {
        let count = self.random.pick(&[2, 3, 3, 4]);
        self.members = [1; 3];
        self.indices = [(); 3].map(|()| format!("{count} * i + m + @"));
        let statement = self.store(&format!("{count} * i + m"));
        let statement = statement
            .replace("(77)", "(77 + 2 * m)")
            .replace("(3)", "(k + m)");
        let statement = statement.replace("0.37f", "(0.37f + m)");
        let copy = |m: usize| format!("{{ enum {{ m = {m} }}; {statement} }}\n");
        let body: String = (0..count).map(copy).collect();
        format!("for (int i = 0; i < n; i++) {{\n{body}}}")
    }

    fn store(&mut self, index: &str) -> String {
        let is_float = FLOATS.contains(&self.types[0]);
        let [value, other] = [3, 1].map(|depth| match is_float {
            true => self.float(depth),
            false => self.integer(depth),
        });
        if self.random.one_in(8) {
            return format!(
                "if ({}) a[{index}] = {value}; else a[{index}] = {other};\n",
                self.test(1)
            );
        }
        format!("a[{index}] = {value};\n")
    }

    fn total(&mut self) -> String {
        let total = self.random.pick(&["x", "y"]);
        let value = self.integer(2);
        match self.random.below(12) {
            0 => format!("{total} = MIN({total}, (typeof(x))({value}));\n"),
            1 => format!("{{ typeof(x) v = {value}; if (v > {total}) {total} = v; }}\n"),
            2 => format!("{total} {}= {value};\n", self.random.pick(&["&", "|", "^"])),
            3 => format!(
                "if ({}) {total} = 0ull + {total} + {value};\n",
                self.test(1)
            ),
            4 => format!(
                "if ({}) {total} = {};\n",
                self.test(1),
                self.random.pick(&["5", "k"])
            ),
            5 => format!("{{ typeof(x) v = {value}; x = 0ull + x + (v ^ y); y = v; }}\n"),
            6 => format!("{total} = 0ull + {total} - {value};\n"),
            _ => format!("{total} = 0ull + {total} + {value};\n"),
        }
    }

    /// An element, and whether it is a float.
    fn element(&mut self) -> (String, bool) {
        let array = self.random.pick(&[0, 1, 1, 1, 2, 2]);
        let member = self.random.below(self.members[array]) + usize::from(self.random.one_in(8));
        let index = self.indices[array].replace('@', &member.to_string());
        let name = ["a", "b", "c"][array];
        (
            format!("{name}[{index}]"),
            FLOATS.contains(&self.types[array]),
        )
    }

    fn test(&mut self, depth: usize) -> String {
        let relation = self.random.pick(&["<", ">", "<=", ">=", "==", "!="]);
        match self.random.below(6) {
            0 => format!("{} {relation} {}", self.float(depth), self.float(0)),
            1 => format!("(u32)({}) - 65 < 26", self.integer(0)),
            2 => format!("{} && {}", self.test(0), self.integer(0)),
            _ => format!("{} {relation} {}", self.integer(depth), self.integer(0)),
        }
    }

    /// What could overflow is done unsigned, and then often taken as signed again.
    fn integer(&mut self, depth: usize) -> String {
        if depth == 0 || self.random.one_in(5) {
            return match (self.random.below(10), self.element()) {
                (0 | 1, _) => format!("({})", self.random.pick(&NUMBERS)),
                (2, _) => self.random.pick(&["k", "i"]).into(),
                (_, (element, true)) => format!("(int)CLAMP({element}, -9e4f, 9e4f)"),
                (_, (element, false)) => element,
            };
        }
        let [a, b] = [(); 2].map(|()| self.integer(depth - 1));
        let count = self.random.pick(&[1, 1, 2, 7, 8, 15, 16, 31]);
        match self.random.below(20) {
            0 | 1 => format!("({a} >> {count})"),
            2 => format!("((u32){a} << {count})"),
            3 => format!("({}){a}", self.random.pick(&INTEGERS)),
            4 => format!(
                "{}({a}, {b})",
                self.random.pick(&["MIN", "MAX", "DISTANCE"])
            ),
            5 | 6 => {
                let bounds = [
                    "0, 255",
                    "-128, 127",
                    "-32768, 32767",
                    "0, 65535",
                    "16, 235",
                    "-9, 300",
                ];
                format!("CLAMP((int){a}, {})", self.random.pick(&bounds))
            }
            7 => format!("({} ? {a} : {b})", self.test(depth - 1)),
            8 => format!("({})", self.test(depth - 1)),
            9 => {
                let divisor = self.random.pick(&[2, 3, 7, 10, 16, 255, 1000]);
                format!("({a} {} {divisor})", self.random.pick(&["/", "/", "%"]))
            }
            10 => format!("(((u16){a} + (u8){b} + {}) >> 1)", self.random.below(2)),
            11 => {
                let builtins = ["bswap16", "bswap32", "bswap64", "popcount"];
                format!("__builtin_{}({a})", self.random.pick(&builtins))
            }
            12 => format!("__builtin_abs((s16){a} - (u8){b})"),
            13 => format!("({a} >> ({} & 7))", self.random.pick(&["k", "k", &b])),
            14 => format!("({a} {} {b})", self.random.pick(&["&", "|", "^"])),
            _ => {
                let kinds = [
                    ("int", "u32"),
                    ("int", "u32"),
                    ("u32", "u32"),
                    ("s64", "u64"),
                ];
                let (result, wide) = self.random.pick(&kinds);
                let op = self.random.pick(&["+", "+", "-", "*", "*"]);
                format!("({result})((({wide}){a}) {op} (({wide}){b}))")
            }
        }
    }

    /// No result is a NaN, whose sign could differ.
    fn float(&mut self, depth: usize) -> String {
        let ty = self.random.pick(&FLOATS);
        if depth == 0 || self.random.one_in(5) {
            return match (self.random.below(6), self.element()) {
                (0, _) => self
                    .random
                    .pick(&["0.0f", "1.5f", "-0.3", "(float)k"])
                    .into(),
                (_, (element, true)) => format!("CLAMP({element}, -9e4f, 9e4f)"),
                (_, (element, false)) => {
                    format!("({ty})({})({element})", self.random.pick(&INTEGERS[..10]))
                }
            };
        }
        let [a, b] = [(); 2].map(|()| self.float(depth - 1));
        match self.random.below(10) {
            0 => format!("{}({a}, {b})", self.random.pick(&["MIN", "MAX"])),
            1 => format!("({} ? {a} : {b})", self.test(depth - 1)),
            2 => format!("({ty})({a} / (1 + __builtin_fabsf({b})))"),
            3 => format!("-({ty})({a})"),
            4 => format!("({a} * {})", self.random.pick(&["0.37f", "3", "-0.5"])),
            _ => format!("(({a}) {} ({b}))", self.random.pick(&["+", "-"])),
        }
    }
}
