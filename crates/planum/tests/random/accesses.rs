//! Functions that read and write through overlapping pointers, unions and aggregates, under
//! branches and loops. Each is called with several patterns of overlap. None has undefined
//! behaviour.

use crate::Random;

const FUNCTIONS: usize = 24;

const PRELUDE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef unsigned u32;
struct pair { u32 a, b; };
union word { unsigned long long whole; u32 half[2]; unsigned short quarter[4]; unsigned char byte[8]; struct pair pair; double real; };
struct tagged { union word u; unsigned long long tag; };
struct record { struct pair low, high; union word u; u32 x : 3, y : 11, z : 18; u32 list[4]; struct record *next; };
static u32 words[16], hidden, shared, *kept = &shared;
static struct record records[3];
static float reals[4];
__attribute__((noipa)) static void opaque(u32 x) { *kept += x; words[x & 7] ^= 1; records[1].low.b += 3; }
__attribute__((noipa)) static void keep(u32 *p) { kept = p; }
__attribute__((noinline)) static void set_second(struct pair *p, u32 x) { p->b = x; }
__attribute__((noinline)) static u32 peek(const u32 *p) { return *p + hidden; }
__attribute__((noinline)) static void bump(void) { hidden++; }
__attribute__((noinline)) static u32 *same(u32 *p) { return p; }
__attribute__((noinline)) static u32 by_value(struct record r) { r.low.a++; return r.low.a + r.list[1]; }
static struct pair swap(struct pair p) { return (struct pair){p.b, p.a}; }
static struct tagged tag(u32 x) { struct tagged t = {{0}, x & 3}; t.u.half[x & 1] = x; return t; }
static u32 hash(const void *data, size_t size) {
    u32 sum = 0;
    for (const volatile unsigned char *p = data; size--; p++) sum = sum * 31 + *p;
    return sum;
}
"#;

const LOCALS: &str =
    "u32 x = k * 7, y = k >> 1, i = k & 1, cell = 5, local[4] = {1, k}, *walk = q, *heap = calloc(4, 4);
struct pair pair = {k, 2}; union word w = {k}; struct record own = {.next = s}; struct tagged t = tag(k);";

const DRIVER: &str = r#"
int main(void) {
    for (int f = 0; f < sizeof all / sizeof *all; f++)
        for (u32 k = 0; k < 12; k++) {
            for (int i = 0; i < 16; i++) words[i] = i * 0x01020305 + k;
            memset(records, k + 1, sizeof records);
            for (int i = 0; i < 3; i++) records[i].next = records + (i + k) % 3;
            u32 *p = k % 3 ? words + k % 2 : records->list, *q = k % 4 ? words + k % 3 : records[k / 4].list;
            u32 result = all[f](p, q, records + k % 2, records + k % 3, (unsigned char *)words + k % 5, reals, k * 37);
            for (int i = 0; i < 3; i++) records[i].next = 0;
            printf("f%d %u: %x %x %x %x %x\n", f, k, result, hash(words, sizeof words), hash(records, sizeof records), hidden, shared);
        }
}
"#;

pub fn program(random: &mut Random) -> String {
    let mut text = PRELUDE.to_string();
    let parameters =
        "u32 *p, u32 *q, struct record *r, struct record *s, unsigned char *c, float *f, u32 k";
    for number in 0..FUNCTIONS {
        // A few places, used again and again, make for many redundancies.
        let places = (0..2 + random.below(7)).map(|_| place(random)).collect();
        let body = Writer { random, places }.block(3, 10);
        text += &format!("u32 f{number}({parameters}) {{\n{LOCALS}\n{body}kept = &shared;\n");
        text += "x += y * 3 + heap[1] + pair.a + t.u.half[1];\nfree(heap);\nreturn x;\n}\n";
    }
    let names: Vec<String> = (0..FUNCTIONS).map(|number| format!("f{number}")).collect();
    text + &format!(
        "u32 (*volatile all[])({parameters}) = {{{}}};\n{DRIVER}",
        names.join(", ")
    )
}

fn record(random: &mut Random) -> &'static str {
    random.pick(&[
        "r->",
        "r->",
        "s->",
        "own.",
        "own.",
        "r->next->",
        "records[1].",
    ])
}

fn union(random: &mut Random) -> String {
    if random.one_in(2) {
        random.pick(&["w", "t.u"]).into()
    } else {
        format!("{}u", record(random))
    }
}

fn pair(random: &mut Random) -> String {
    if random.one_in(3) {
        "pair".into()
    } else {
        format!("{}{}", record(random), random.pick(&["low", "high"]))
    }
}

fn place(random: &mut Random) -> String {
    let index = random.pick(&["0", "1", "2", "i", "i + 1", "x & 3"]);
    match random.below(8) {
        0..=2 => format!(
            "{}[{index}]",
            random.pick(&["p", "q", "p", "words", "local", "heap", "c"])
        ),
        3 => format!("{}.{}", pair(random), random.pick(&["a", "b"])),
        4 => format!(
            "{}{}",
            record(random),
            random.pick(&["x", "y", "z", "list[1]", "list[i]"])
        ),
        5 | 6 => format!(
            "{}.{}",
            union(random),
            random.pick(&[
                "whole",
                "half[0]",
                "half[1]",
                "quarter[1]",
                "quarter[2]",
                "byte[2]",
                "byte[7]",
                "pair.b"
            ])
        ),
        _ => random
            .pick(&["hidden", "shared", "cell", "*walk", "*kept"])
            .into(),
    }
}

struct Writer<'r> {
    random: &'r mut Random,
    places: Vec<String>,
}

impl Writer<'_> {
    fn place(&mut self) -> String {
        if self.random.one_in(6) {
            place(self.random)
        } else {
            self.random.pick(&self.places)
        }
    }

    fn value(&mut self) -> String {
        match self.random.below(6) {
            0 => self.random.pick(&["0", "7", "0x11223344"]).into(),
            1 => self.random.pick(&["x", "y", "k"]).into(),
            2 => format!("x * 3 + {}", self.place()),
            _ => format!("(u32){}", self.place()),
        }
    }

    fn block(&mut self, depth: usize, most: usize) -> String {
        (0..1 + most / 3 + self.random.below(most))
            .map(|_| self.statement(depth) + "\n")
            .collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let bit = 1 << self.random.below(5);
        match self.random.below(if depth == 0 { 13 } else { 17 }) {
            0..=4 => format!("{} = {};", self.place(), self.value()),
            5..=8 => format!(
                "{0} = {0} * 5 + {1};",
                self.random.pick(&["x", "y"]),
                self.place()
            ),
            9 | 10 => self.transfer(),
            11 | 12 => self.other(),
            13 => format!("if (k & {bit}) {{\n{}}}", self.block(depth - 1, 2)),
            14 => format!(
                "if ({} & {bit}) {{\n{}}} else {{\n{}}}",
                self.value(),
                self.block(depth - 1, 2),
                self.block(depth - 1, 2)
            ),
            15 => format!(
                "for (int i = 0; i < (int)(k % {}); i++) {{\n{}}}",
                3 + bit % 2,
                self.block(depth - 1, 3)
            ),
            _ => {
                let [a, b, c] = [(); 3].map(|()| self.block(depth - 1, 1));
                format!("switch (k % 5) {{\ncase 0: {a}case 1: {b}break;\ncase 3: {c}}}")
            }
        }
    }

    fn transfer(&mut self) -> String {
        let random = &mut *self.random;
        let [to, from] =
            [(); 2].map(|()| random.pick(&["p", "q", "local", "heap", "r->list", "own.list"]));
        let (size, [a, b]) = (
            random.pick(&["4", "8", "12", "6", "k % 9"]),
            [(); 2].map(|()| record(random)),
        );
        match random.below(8) {
            0 => format!("{} = {};", pair(random), pair(random)),
            1 => format!("{} = swap({});", pair(random), pair(random)),
            2 => format!("{} = {};", union(random), union(random)),
            3 => format!("memmove({to} + {}, {from}, {size});", random.below(2)),
            4 => format!(
                "memset({to} + {}, {}, {size});",
                random.below(2),
                random.pick(&["0", "1", "k"])
            ),
            5 => format!(
                "memmove(&{a}low, &{b}low, {});",
                random.pick(&["16", "24", "44"])
            ),
            6 => random
                .pick(&[
                    "own = *r;",
                    "*s = own;",
                    "*r = *s;",
                    "{ struct record copy = *r; *s = copy; }",
                ])
                .into(),
            _ => format!("memcpy(&y, (char *){from} + {}, 4);", random.below(7)),
        }
    }

    fn other(&mut self) -> String {
        let pointer = self.random.pick(&[
            "p",
            "q + 1",
            "&cell",
            "local + 1",
            "heap",
            "&pair.b",
            "&shared",
        ]);
        match self.random.below(11) {
            0 => "opaque(x);".into(),
            1 => format!("keep({pointer});"),
            2 => format!("set_second(&{}, y);", pair(self.random)),
            3 => format!("x += peek({pointer});"),
            4 => "bump();".into(),
            5 => format!("*same({pointer}) = x;"),
            6 => format!("walk = k & 4 ? {pointer} : walk;"),
            7 => format!("y += by_value({});", self.random.pick(&["own", "*r"])),
            8 => "t = tag(y);".into(),
            9 => "*(volatile u32 *)p += 1;".into(),
            _ => "f[i] = k;".into(),
        }
    }
}
