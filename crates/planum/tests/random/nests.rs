//! Loop nests in many styles, over arrays that may overlap, with sizes that include zero.

use crate::Random;

const FUNCTIONS: usize = 24;
const INDICES: [&str; 3] = ["i", "j", "k"];

const PRELUDE: &str = r#"
#include <stdio.h>
#include <stddef.h>
#define ROW 80
static union { double d[16384]; unsigned long long bits[16384]; } pool;
static unsigned long long hash(void) {
    unsigned long long sum = 0;
    for (int i = 0; i < 16384; i++) sum = (sum ^ ((volatile unsigned long long *)pool.bits)[i]) * 1099511628211u + (sum >> 40);
    return sum;
}
#define TRY(f, T) \
    for (int round = 0; round < 6; round++) { \
        static const int sizes[][5] = {{11, 13, ROW, 4000, 8000}, {35, 33, 45, 4000, 8000}, {0, 5, ROW, 4000, 8000}, \
                                       {6, 0, ROW, 4000, 8000}, {9, 10, ROW, 1, ROW + 1}, {12, 12, 7, 4000, 0}}; \
        const int *size = sizes[round]; \
        T *base = (T *)pool.d + 1000; \
        for (int i = 0; i < 16384; i++) ((volatile T *)pool.d)[i] = (i * 7 + round) % 23; \
        unsigned result = f(size[0], size[1], size[2], base, base + size[3], base + size[4]); \
        printf(#f " %d: %x %llx\n", round, result, hash()); \
    }
"#;

pub fn program(random: &mut Random) -> String {
    let (mut text, mut calls) = (PRELUDE.to_string(), String::new());
    for number in 0..FUNCTIONS {
        let element = random.pick(&[
            "double",
            "double",
            "float",
            "unsigned",
            "unsigned short",
            "unsigned long long",
            "unsigned char",
        ]);
        let index = random.pick(&["int", "int", "unsigned", "size_t", "long"]);
        let (depth, is_flat) = (random.pick(&[1, 2, 2, 2, 3, 3]), random.one_in(2));
        let (is_tame, has_do_loops) = (!random.one_in(3), random.one_in(4));
        let nest = Writer {
            random,
            element,
            index,
            depth,
            is_flat,
            is_tame,
            has_do_loops,
        }
        .nest(0);
        text += &format!(
            "__attribute__((noipa)) unsigned f{number}({index} n, {index} m, {index} ld, {element} *a, {element} *b, {element} *c) {{\n"
        );
        text += &format!(
            "{index} i = 1, j = 2, k = 3; unsigned total = 1;\n{nest}return total + {};\n}}\n",
            random.pick(&["0", "0", "i", "j"])
        );
        calls += &format!("TRY(f{number}, {element})\n");
    }
    text + &format!("int main(void) {{\n{calls}}}\n")
}

struct Writer<'r> {
    random: &'r mut Random,
    element: &'static str,
    index: &'static str,
    depth: usize,
    /// Rows are `ld` long rather than `ROW`.
    is_flat: bool,
    /// It mostly writes one array and reads others, so that many orders are legal.
    is_tame: bool,
    has_do_loops: bool,
}

impl Writer<'_> {
    fn header(&mut self, level: usize) -> String {
        let (i, limit) = (
            INDICES[level],
            self.random.pick(&["n", "m", "n", "m", "20"]),
        );
        let outer = if level == 0 {
            limit
        } else {
            INDICES[self.random.below(level)]
        };
        match self.random.below(14) {
            0 => format!("for ({i} = 1; {i} <= {limit}; {i}++)"),
            1 => format!("for ({i} = 0; {i} != {limit}; {i}++)"),
            2 => format!("for ({i} = {limit}; {i} > 0; {i}--)"),
            3 => format!("for ({i} = {limit}; {i}-- > 0;)"),
            4 => format!(
                "for ({i} = 0; {i} < {limit}; {i} += {})",
                2 + self.random.below(2)
            ),
            5 => format!(
                "for ({i} = 0; {i} {} {outer}; {i}++)",
                self.random.pick(&["<", "<="])
            ),
            6 if level > 0 => format!(
                "for ({i} = {outer} + {}; {i} < {limit}; {i}++)",
                self.random.below(2)
            ),
            _ => format!("for ({i} = 0; {i} < {limit}; {i}++)"),
        }
    }

    fn make_loop(&mut self, level: usize, body: &str) -> String {
        let (i, limit) = (INDICES[level], self.random.pick(&["n", "m", "20"]));
        let outer = if level == 0 {
            "0"
        } else {
            INDICES[self.random.below(level)]
        };
        match self.random.below(if self.has_do_loops { 6 } else { 100 }) {
            0 => format!("{i} = 0; do {{\n{body}}} while (++{i} < {limit});\n"),
            1 => format!("{i} = {limit} + 1; do {{\n{body}}} while (--{i});\n"),
            2 => format!(
                "{i} = {outer}; do {{\n{body}}} while (({i} += {}) <= {limit});\n",
                1 + self.random.below(2)
            ),
            3 => format!("{i} = 0; do {{\n{body}}} while ({i}++ < {limit});\n"),
            // It goes on from where the last loop with this index ended.
            4 => format!("for (; {i} < {limit}; {i}++) {{\n{body}}}\n"),
            _ => format!("{} {{\n{body}}}\n", self.header(level)),
        }
    }

    fn subscript(&mut self, levels: usize, usual: usize) -> String {
        let i = INDICES[if self.random.one_in(4) {
            self.random.below(levels)
        } else {
            usual
        }];
        match self.random.below(if self.is_tame { 24 } else { 10 }) {
            0 | 1 => format!("({i} + {})", 1 + self.random.below(2)),
            2 if matches!(self.index, "int" | "long") => format!("({i} - 1)"),
            3 => format!("({i} + {})", INDICES[self.random.below(levels)]),
            4 => format!("2 * {i}"),
            5 => self.random.pick(&["0", "n"]).into(),
            _ => i.into(),
        }
    }

    /// Rows usually go with the inner index, which is the order that wants changing.
    fn access(&mut self, levels: usize, is_written: bool) -> String {
        let array = self.random.pick(if !self.is_tame {
            &["a", "a", "b"]
        } else if is_written {
            &["a", "a", "a"]
        } else {
            &["b", "c", "b"]
        });
        let usual = self.random.below(levels.max(2) - 1);
        let (row, column) = (
            self.subscript(levels, levels - 1),
            self.subscript(levels, usual),
        );
        self.element_of(array, &row, &column)
    }

    fn element_of(&self, array: &str, row: &str, column: &str) -> String {
        match self.is_flat {
            true => format!("{array}[{row} * ld + {column}]"),
            false => format!("(({} (*)[ROW]){array})[{row}][{column}]", self.element),
        }
    }

    /// Floats shrink, so that they stay finite, and round differently in any other order.
    fn expression(&mut self, levels: usize) -> String {
        let [x, y] = [(); 2].map(|()| self.access(levels, false));
        let factor = if self.element.starts_with("unsigned") {
            "3u".into()
        } else {
            format!("({})0.3", self.element)
        };
        match self.random.below(6) {
            0 => x,
            1 => format!("{x} * {factor} + (int){}", INDICES[levels - 1]),
            2 => format!("({x} > {y} ? {y} : 5)"),
            _ => format!("{x} * {factor} + {y} * {factor}"),
        }
    }

    fn statement(&mut self, levels: usize) -> String {
        let (target, value) = (self.access(levels, true), self.expression(levels));
        match self.random.below(10) {
            0 => format!(
                "if ({} > 9) {target} = {value};\n",
                self.access(levels, false)
            ),
            1 => format!(
                "total {}= {} > 7;\n",
                self.random.pick(&["+", "^", "+", "-"]),
                self.access(levels, false)
            ),
            2 => format!(
                "total = {};\n",
                self.random
                    .pick(&["total * 3 + i", "total + (i ^ 5)", "total > i ? total : i"])
            ),
            3..=5 if self.is_tame => format!("{target} += {value};\n"),
            _ => format!("{target} = {value};\n"),
        }
    }

    /// A product of matrices, with its three loops in any order.
    fn product(&mut self) -> String {
        let mut roles = [0, 1, 2];
        roles.rotate_left(self.random.below(3));
        roles.swap(0, self.random.below(2));
        let [row, column, term] = roles.map(|level| self.subscript(3, level));
        let target = self.element_of("a", &row, &column);
        let left_array = self.random.pick(&["b", "b", "b", "a"]);
        let left = self.element_of(left_array, &row, &term);
        let right = self.element_of("c", &term, &column);
        let statement = format!("{target} = {target} / 2 + ({left} + {right}) / 4;\n");
        let levels = (0..3).rev();
        levels.fold(statement, |body, level| self.make_loop(level, &body))
    }

    fn nest(&mut self, level: usize) -> String {
        if level == 0 && self.depth == 3 && self.random.one_in(2) {
            return self.product();
        }
        let levels = level + 1;
        let body = match self.random.below(9) {
            _ if levels == self.depth => (0..1 + self.random.below(3) / 2)
                .map(|_| self.statement(levels))
                .collect(),
            0 => self.statement(levels) + &self.nest(levels),
            1 => self.nest(levels) + &self.statement(levels),
            2 => self.nest(levels) + &self.nest(levels),
            3 | 4 if levels + 1 == self.depth => {
                let (start, term) = (
                    self.access(levels, self.is_tame),
                    self.expression(levels + 1),
                );
                let step = self
                    .random
                    .pick(&["sum = sum + {};", "sum = sum / 2 + {};"])
                    .replace("{}", &term);
                let (inner, target) = (self.make_loop(levels, &step), self.access(levels, true));
                format!(
                    "{} sum = {start};\n{inner}{target} = sum / 64;\n",
                    self.element
                )
            }
            5 if levels + 1 == self.depth => {
                let (start, target) = (self.access(levels, false), self.access(levels + 1, true));
                let inner = self.make_loop(levels, &format!("{target} += scale;"));
                format!("{} scale = {start} / 32;\n{inner}", self.element)
            }
            _ => self.nest(levels),
        };
        self.make_loop(level, &body)
    }
}
