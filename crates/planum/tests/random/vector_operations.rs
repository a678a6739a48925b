//! Random operations on vectors of every size, as IR text. MIPS does each lane alone, so what it
//! prints is what every x86-64 instruction set must.

use std::fmt::Write;

use crate::common::Scratch;
use crate::common::random::{Random, seeds};

const CASES: usize = 500;

/// Calls each case on a few inputs, and prints a hash of its results.
const DRIVER: &str = r#"
int printf(const char *, ...);
static unsigned state = 1;
static unsigned next(void) { return (state = state * 1664525 + 1013904223) >> 8; }
static void run(int number, void (*f)(void *, void *), char kind) {
    unsigned hash = 0;
    for (int round = 0; round < 6; round++) {
        _Alignas(64) union { unsigned char b[512]; float f[128]; double d[64]; } in, out = {0};
        for (int i = 0; i < 512; i++) {
            if (kind == 'f') in.f[i / 4] = (int)(next() % 64 + 1) / 4.f;
            else if (kind == 'd') in.d[i / 8] = (int)(next() % 64 + 1) / 4.;
            else in.b[i] = round % 2 ? next() : "\0\0\1\x7f\x80\xff\xff\xff"[next() % 8];
        }
        f(&in, &out);
        for (int i = 0; i < 256; i++) hash = hash * 31 + out.b[i];
    }
    printf("%d %x\n", number, hash);
}
"#;

#[derive(Clone, Copy, PartialEq)]
struct Vector {
    is_float: bool,
    bits: usize,
    lanes: usize,
}

impl Vector {
    fn lane(self) -> String {
        format!("{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }

    fn name(self) -> String {
        format!("<{} x {}>", self.lanes, self.lane())
    }

    fn integers(self, bits: usize, lanes: usize) -> Vector {
        let is_float = false;
        Vector {
            is_float,
            bits,
            lanes,
        }
    }
}

/// A body that has loaded `%2` and `%3`.
struct Case<'a> {
    random: &'a mut Random,
    text: String,
    count: usize,
    of: Vector,
}

impl Case<'_> {
    fn add(&mut self, ty: &str, instruction: &str) -> String {
        self.count += 1;
        writeln!(self.text, "    %{}: {ty} = {instruction}", self.count).unwrap();
        format!("%{}", self.count)
    }

    fn word(&mut self, words: &str) -> String {
        self.random
            .pick(&words.split(' ').collect::<Vec<_>>())
            .into()
    }

    fn shuffle(&mut self) -> (Vector, String) {
        let count = self.of.lanes;
        let lanes = self
            .random
            .pick(&[count, count, count, count, count / 2, 2 * count]);
        let piece = (128 / self.of.bits).min(count);
        let step = self.random.below(piece);
        let group = self.random.pick(&[1, 2, 4]).min(piece);
        let style = self.random.below(12);
        let order: Vec<usize> = (0..128).map(|_| self.random.below(2 * count)).collect();
        let pick = |at: usize| match style {
            0 => order[at],
            1 => order[at] % count,
            2 => 2 * at + step % 2,
            3 => at / 2 + at % 2 * count + step % 2 * count / 2,
            4 => at + step,
            5 => at ^ (count - 1),
            6 => at ^ step,
            7 => at % count + order[at % piece] / count * count,
            8 => order[at / group] / group * group + at % group,
            9 => at / piece * piece + order[at % piece] % piece + order[at % piece] / count * count,
            10 => at + step % 2 * count / 2,
            _ => step / 2,
        };
        let picks = (0..lanes).map(|at| format!(", i32 {}", pick(at) % (2 * count)));
        let picks: String = picks.collect();
        let second = match self.random.below(6) {
            0 if !self.of.is_float => {
                self.add(&self.of.name(), &format!("splat {} 0", self.of.lane()))
            }
            1 => "%2".into(),
            _ => "%3".into(),
        };
        (
            Vector { lanes, ..self.of },
            format!("shuffle (%2, {second}{picks})"),
        )
    }

    fn rebuild(&mut self) -> (Vector, String) {
        let of = self.of;
        let mut lanes = Vec::new();
        for at in 0..of.lanes {
            let other = self.random.below(of.lanes);
            let from = if self.random.one_in(3) {
                format!("%3, {other}")
            } else {
                format!("%2, {at}")
            };
            lanes.push(self.add(&of.lane(), &format!("extract {from}")));
        }
        let last = &lanes[of.lanes - 1];
        let choices = [
            format!("build ({})", lanes.join(", ")),
            format!("splat {last}"),
            format!("from_scalar ({last})"),
        ];
        (of, self.random.pick(&choices))
    }

    fn shift(&mut self) -> (Vector, String) {
        let (name, lane) = (self.of.name(), self.of.lane());
        let limit = self.add(&name, &format!("splat {lane} {}", self.of.bits - 1));
        let own = self.add(&name, &format!("and %3, {limit}"));
        let first = self.add(&lane, &format!("extract {own}, 1"));
        let constant = self.random.pick(&[1, 3, 7, 8, 16, 32, 63]) % self.of.bits;
        let counts = match self.random.below(4) {
            0 => own,
            1 => self.add(&name, &format!("splat {first}")),
            _ => self.add(&name, &format!("splat {lane} {constant}")),
        };
        (
            self.of,
            format!("{} %2, {counts}", self.word("shl lshr ashr rotl")),
        )
    }

    fn compare(&mut self) -> (Vector, String) {
        let mask = self.of.integers(self.of.bits, self.of.lanes);
        let test = match self.of.is_float {
            true => format!("fcmp {}", self.word("oeq une olt ole ogt oge one ult")),
            false => format!(
                "icmp {}",
                self.word("eq ne slt sle sgt sge ult ule ugt uge")
            ),
        };
        let test = format!("{test} %2, %3");
        match self.random.one_in(3) {
            true => (
                self.of,
                format!("blend ({}, %3, %2)", self.add(&mask.name(), &test)),
            ),
            false => (mask, test),
        }
    }

    fn convert(&mut self) -> (Vector, String) {
        let of = self.of;
        let bits = self.random.pick(&[8, 16, 32, 64]);
        let lanes = (of.lanes * of.bits / bits).clamp(1, of.lanes);
        let is_float = bits >= 32 && self.random.one_in(2);
        let to = Vector {
            is_float,
            bits,
            ..of
        };
        let kinds = [of.lane(), to.lane()].join(" ");
        let takes_low = ["f32 f64", "i32 f64", "f64 f32", "f64 i32"].contains(&&*kinds);
        let cast = match (of.is_float, is_float) {
            _ if takes_low && self.random.one_in(2) => {
                let lanes = of.lanes * of.bits / bits;
                return (Vector { lanes, ..to }, "convert_low (%2)".into());
            }
            _ if of == to => return self.rebuild(),
            (true, true) => "fconvert".into(),
            (true, false) => self.word("ftos ftou"),
            (false, true) => self.word("stof utof"),
            _ if bits < of.bits => "trunc".into(),
            _ if self.random.one_in(2) => self.word("sext zext"),
            _ => {
                return (
                    of.integers(bits, lanes),
                    self.word("sext_low zext_low") + " (%2)",
                );
            }
        };
        (to, cast + " %2")
    }

    fn arithmetic(&mut self) -> (Vector, String) {
        let of = self.of;
        let bytes = of.lanes * of.bits / 8;
        let special = match (of.is_float, of.bits) {
            (true, _) => "fneg fabs fsqrt fadd fsub fmul fdiv lesser greater",
            (_, 8) if bytes >= 8 => "sadd_saturate usub_saturate average sum_distances",
            (_, 16) => {
                "uadd_saturate ssub_saturate pack_signed pack_unsigned mul_add_pairs umulhigh"
            }
            (_, 32) => "pack_signed pack_unsigned bswap popcount",
            (_, 64) => "umul_low smul_low bswap",
            _ => "average",
        };
        let common =
            "add sub mul and or xor vector_smin vector_smax vector_umin vector_umax vector_abs";
        let name = match of.is_float || self.random.one_in(2) {
            true => self.word(special),
            false => self.word(common),
        };
        let to = match &*name {
            "sum_distances" => of.integers(64, of.lanes / 8),
            "mul_add_pairs" => of.integers(32, of.lanes / 2),
            "pack_signed" | "pack_unsigned" => of.integers(of.bits / 2, 2 * of.lanes),
            _ => of,
        };
        let operands = match &*name {
            "fneg" | "fabs" | "fsqrt" | "bswap" | "popcount" => "%2",
            "vector_abs" => "(%2)",
            "lesser" | "greater" | "average" => "(%2, %3)",
            _ if name.contains('_') => "(%2, %3)",
            _ => "%2, %3",
        };
        (to, format!("{name} {operands}"))
    }
}

/// The body of one case, and the kind of its input.
fn case(random: &mut Random) -> (String, char) {
    let bits = random.pick(&[8, 16, 32, 64]);
    let bytes = random.pick(&[4, 8, 16, 16, 16, 32, 32, 64]);
    let of = Vector {
        is_float: bits >= 32 && random.one_in(3),
        bits,
        lanes: (8 * bytes / bits).max(2),
    };
    let text = "b0(%0: ptr, %1: ptr):\n".into();
    let mut case = Case {
        random,
        text,
        count: 1,
        of,
    };
    case.add(&of.name(), "load align 16 [%0]");
    case.add(&of.name(), "load align 8 [%0, 136]");
    let (to, instruction) = match case.random.below(10) {
        0..3 => case.shuffle(),
        3 => case.rebuild(),
        4 => case.compare(),
        5 | 6 => case.convert(),
        7 if !of.is_float => case.shift(),
        _ => case.arithmetic(),
    };
    let mut result = case.add(&to.name(), &instruction);
    if to.lanes * to.bits > 2048 {
        result = case.add(&to.lane(), &format!("extract {result}, {}", to.lanes - 1));
    }
    let kind = if of.is_float {
        ['f', 'd'][bits / 64]
    } else {
        'i'
    };
    (
        case.text + &format!("    store align 16 {result}, [%1]\n    return\n"),
        kind,
    )
}

#[test]
fn every_instruction_set_agrees_with_the_lanes() {
    for seed in seeds(1) {
        let random = &mut Random::seeded(seed);
        let cases: Vec<_> = (0..CASES).map(|_| case(random)).collect();
        let mut declarations = String::new();
        let mut bodies = String::new();
        let mut main = format!("{DRIVER}int main(void) {{\n");
        for (number, (body, kind)) in cases.iter().enumerate() {
            writeln!(declarations, "function @f{number} external defined").unwrap();
            writeln!(bodies, "define @f{number} -> void {{\n{body}}}").unwrap();
            writeln!(
                main,
                "void f{number}(void *, void *); run({number}, f{number}, '{kind}');"
            )
            .unwrap();
        }
        let scratch = Scratch::with(&[("main.c", &(main + "}\n"))]);
        let run = |target: &str, flags: &str| {
            scratch.write(
                "cases.pir",
                format!("target \"{target}\"\n{declarations}{bodies}"),
            );
            let command = format!("planum run --target={target} main.c cases.pir {flags} -lm");
            scratch.shell(&command).ok()
        };
        let expected = run("mipsel-linux-gnu", "-O0");
        for (level, flags) in crate::common::instruction_sets().iter().enumerate() {
            let flags = format!("{flags} -O{}", 2 * ((level as u64 + seed) % 2));
            let actual = run("x86_64-linux-gnu", &flags);
            let mut lines = expected.lines().zip(actual.lines()).zip(&cases);
            if let Some((_, (body, _))) = lines.find(|((a, b), _)| a != b) {
                panic!("seed {seed}, {flags}:\n{body}");
            }
            assert_eq!(expected, actual);
        }
    }
}
