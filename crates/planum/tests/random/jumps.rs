//! Small functions of labels and jumps, so that most cycles have several entries. Many of their
//! conditions are settled only while a pass is at work, which leaves parts of those cycles dead.

use crate::Random;

const FUNCTIONS: usize = 150;
const PLACES: [&str; 9] = ["a", "b", "c", "a", "b", "g", "h", "*p", "cells[a & 3]"];

pub fn program(random: &mut Random) -> String {
    let mut text =
        "int printf(const char *, ...); unsigned g, h, cells[4]; int fuel;\n".to_string();
    let mut calls = String::new();
    for number in 0..FUNCTIONS {
        let head = format!("unsigned f{number}(unsigned a, unsigned b, unsigned c, unsigned *p)");
        text += &format!(
            "__attribute__((noinline)) {head} {{\n{}return a + 3 * b + 5 * c;\n}}\n",
            body(random)
        );
        calls += &format!("fuel = 20; sum = f{number}(k, 2, k / 2, k & 1 ? &h : cells + 1);\n");
        calls += &format!(
            "printf(\"f{number} %u %u %u %u\\n\", sum, g, h, cells[0] + cells[1] + cells[2] + cells[3]);\n"
        );
    }
    text + &format!("int main(void) {{ for (unsigned k = 0, sum; k < 4; k++) {{\n{calls}}} }}\n")
}

fn body(random: &mut Random) -> String {
    let labels = 2 + random.below(6);
    let mut text = format!("g = {};\n", random.below(2));
    for label in 0..labels {
        text += &format!("l{label}:");
        for _ in 0..random.below(3) {
            text += &format!(
                " {} {} {};",
                random.pick(&PLACES),
                random.pick(&["=", "=", "+=", "^="]),
                operand(random)
            );
        }
        let (first, second) = (jump(random, label, labels), jump(random, label, labels));
        let condition = format!(
            "{} {} {}",
            random.pick(&PLACES),
            random.pick(&["==", "!=", "<", "&"]),
            operand(random)
        );
        text += &match random.below(6) {
            0 => format!(" if ({}g) {first}\n", random.pick(&["", "!"])),
            1 => format!(" if ({condition}) {first} else {second}\n"),
            2 => format!(
                " switch ({} & 3) {{ case 0: {first} case 2: {second} }}\n",
                random.pick(&PLACES)
            ),
            _ => format!(" if ({condition}) {first}\n"),
        };
    }
    text + &format!("l{labels}: ")
}

fn operand(random: &mut Random) -> String {
    match random.below(4) {
        0 => random.below(3).to_string(),
        1 => format!("({} + 1)", random.pick(&PLACES)),
        _ => random.pick(&PLACES).into(),
    }
}

/// Going back takes fuel, so that every function ends.
fn jump(random: &mut Random, from: usize, last: usize) -> String {
    let to = random.below(last + 1);
    if to > from {
        format!("goto l{to};")
    } else {
        format!("{{ if (fuel-- > 0) goto l{to}; }}")
    }
}
