//! Single loops that carry several scalars, with counters of every width, overlapping arrays and
//! odd ways in and out.

use crate::Random;

const FUNCTIONS: usize = 40;
const SCALARS: [&str; 3] = ["x", "y", "z"];

const PRELUDE: &str = r#"
#include <stdio.h>
typedef unsigned long long u64;
#define TRY(f, T) \
    for (int round = 0; round < 8; round++) { \
        static const int sizes[][2] = {{0, 500}, {1, 500}, {16, 500}, {37, 500}, {64, 1}, {33, -1}, {41, 0}, {50, -3}}; \
        static T pool[1200]; \
        volatile T *cells = pool; \
        for (int i = 0; i < 1200; i++) cells[i] = (i * 2654435761u + round) >> (i % 3 * 12); \
        u64 hash = f(sizes[round][0], pool + 300, pool + 300 + sizes[round][1], round, 3 - round, 77); \
        for (int i = 0; i < 1200; i++) hash = hash * 1099511628211u + cells[i] + (hash >> 40); \
        printf(#f " %d: %llx\n", round, hash); \
    }
"#;

pub fn program(random: &mut Random) -> String {
    let (mut text, mut calls) = (PRELUDE.to_string(), String::new());
    for number in 0..FUNCTIONS {
        let element = random.pick(&[
            "unsigned",
            "unsigned",
            "int",
            "u64",
            "unsigned short",
            "short",
            "unsigned char",
        ]);
        let scalar = if random.one_in(4) {
            random.pick(&["u64", "unsigned char", "int"])
        } else {
            element
        };
        let index = random.pick(&[
            "int",
            "int",
            "unsigned",
            "long",
            "u64",
            "short",
            "unsigned char",
        ]);
        let body: String = (0..1 + random.below(3))
            .map(|_| statement(random))
            .collect();
        let (code, result) = (
            make_loop(random, &body),
            random.pick(&["0", "x", "x + 3ull * y + 5ull * z", "y + 1ull * i"]),
        );
        text += &format!(
            "__attribute__((noipa)) u64 f{number}({index} n, {element} *a, {element} *b, {scalar} x, {scalar} y, {scalar} z) {{
                {index} i = 0; {element} *p = a;\n{code}\nend: return {result};\n}}\n"
        );
        calls += &format!("TRY(f{number}, {element})\n");
    }
    text + &format!("int main(void) {{\n{calls}}}\n")
}

fn make_loop(random: &mut Random, body: &str) -> String {
    let limit = random.pick(&["n", "n", "n", "3", "40"]);
    match random.below(12) {
        0 => format!("for (i = {limit}; i > 0; i--) {{\n{body}}}"),
        1 => format!("for (i = {limit}; i--;) {{\n{body}}}"),
        2 => format!("do {{\n{body}}} while (i++ < {limit});"),
        3 => format!("for (; i <= {limit}; i += 2, p++) {{\n{body}}}"),
        4 => format!("for (; p != a + {limit}; p++) {{\n{body}}}"),
        5 => format!("for (p += {limit}; p > a; p--, i++) {{\n{body}}}"),
        6 => format!(
            "if (x & 1) goto inside;\nfor (; i < {limit}; i++) {{\n{}inside:\n{body}}}",
            statement(random)
        ),
        _ => format!("for (; i < {limit}; i++, p++) {{\n{body}}}"),
    }
}

fn place(random: &mut Random) -> &'static str {
    random.pick(&[
        "a[i]",
        "a[i]",
        "a[i]",
        "b[i]",
        "b[i]",
        "b[i]",
        "a[i + 1]",
        "b[i + 2]",
        "*p",
        "p[-1]",
        "b[0]",
        "a[99 - i]",
    ])
}

/// Arithmetic is unsigned, so that it may wrap.
fn expression(random: &mut Random, depth: usize) -> String {
    if depth == 0 || random.one_in(3) {
        let (scalar, constant) = (
            random.pick(&SCALARS),
            random.pick(&["0", "1", "7", "255", "-2", "40000"]),
        );
        let leaves = [
            place(random),
            place(random),
            place(random),
            scalar,
            constant,
            "i",
        ];
        return random.pick(&leaves).into();
    }
    let [a, b] = [(); 2].map(|()| expression(random, depth - 1));
    let test = random.pick(&["<", ">=", "==", "!="]);
    match random.below(9) {
        0 => format!("({a} >> {})", random.pick(&[1, 7, 15])),
        1 => format!("({a} {test} {b})"),
        2 => format!("({a} {test} {b} ? {} : {b})", expression(random, 0)),
        3 => format!(
            "({}){a}",
            random.pick(&["signed char", "unsigned short", "int"])
        ),
        _ => format!(
            "(({}){a} {} {b})",
            random.pick(&["unsigned", "unsigned", "u64"]),
            random.pick(&["+", "-", "*", "&", "|", "^"])
        ),
    }
}

fn statement(random: &mut Random) -> String {
    let (value, scalar, other) = (
        expression(random, 2),
        random.pick(&SCALARS),
        random.pick(&SCALARS),
    );
    match random.below(16) {
        0..=2 => format!(
            "{scalar} = (0u + {scalar}) {} {value};\n",
            random.pick(&["+", "+", "^", "|"])
        ),
        3 => format!("{scalar} = {other} = (0u + {scalar}) + {other};\n"),
        4 => format!("{scalar} = {value};\n"),
        5 => format!("if ({value} % 3 == 1) {}", statement(random)),
        6 => format!("if ({value} % 32 == 5) goto end;\n"),
        7 => format!(
            "switch ({value} & 7) {{ case 1: {scalar} = 4; case 2: case 5: {other} = 9; break; case 6: continue; }}\n"
        ),
        _ => format!("{} = {value};\n", place(random)),
    }
}
