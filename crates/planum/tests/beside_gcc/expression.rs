//! Random expressions. None has a side effect or undefined behaviour, or shows the bits of a NaN.

use crate::Random;
use crate::types::{Place, Scalar, Types};

pub struct Expressions<'a> {
    pub random: &'a mut Random,
    pub types: &'a Types,
    pub places: &'a [Place],
}

impl Expressions<'_> {
    pub fn of(&mut self, ty: Scalar, depth: usize) -> String {
        let text = match (depth, self.random.below(12), ty) {
            (0, 0..=2, _) => self.constant(ty),
            (0, _, _) | (_, 0, _) if !self.places.is_empty() => self.read(ty),
            (0, _, _) => self.constant(ty),
            (_, 1, _) => {
                let from = self.types.scalar(self.random);
                converted(&self.of(from, depth - 1), from, ty)
            }
            (_, 2, _) => format!(
                "{} ? {} : {}",
                self.condition(depth - 1),
                self.of(ty, depth - 1),
                self.of(ty, 0)
            ),
            (_, 3, _) => self.condition(depth - 1),
            (_, _, Scalar::Int { bits, signed }) => self.integer(bits, signed, depth - 1),
            (_, _, Scalar::Float(_)) => self.float(ty, depth - 1),
        };
        format!("({})({text})", ty.name())
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let ty = self.types.scalar(self.random);
        let (lhs, rhs) = (self.of(ty, depth), self.of(ty, 0));
        let compared = format!(
            "({lhs} {} {rhs})",
            self.random.pick(&["<", "<=", ">", ">=", "==", "!="])
        );
        match self.random.below(8) {
            0 => format!("!{compared}"),
            1 | 2 => format!(
                "({compared} {} {})",
                self.random.pick(&["&&", "||", "&", "|", "^"]),
                self.condition(0)
            ),
            _ => compared,
        }
    }

    fn read(&mut self, ty: Scalar) -> String {
        let tries = [(); 3].map(|()| self.random.pick(self.places));
        let place = tries
            .iter()
            .find(|place| place.ty == ty)
            .unwrap_or(&tries[0]);
        converted(&place.text, place.ty, ty)
    }

    fn constant(&mut self, ty: Scalar) -> String {
        let sign = self.random.pick(&["", "", "-"]);
        let Scalar::Int { bits, .. } = ty else {
            return format!(
                "{sign}{}",
                self.random.pick(&[
                    "0.0",
                    "1.0",
                    "0.5",
                    "2.0",
                    "3.3",
                    "0.1L",
                    "1e9",
                    "16777217.0"
                ])
            );
        };
        match self.random.below(3) {
            0 => format!("{sign}{}", self.random.below(12)),
            1 => format!("{sign}{}", self.random.below(1 << 30)),
            _ => format!(
                "{sign}((u{bits})1 << {}) - {}u",
                self.random.below(bits as usize),
                self.random.below(2)
            ),
        }
    }

    fn integer(&mut self, bits: u32, signed: bool, depth: usize) -> String {
        let (ty, wrapping) = (Scalar::Int { bits, signed }, format!("(u{})", bits.max(32)));
        let other_depth = self.random.below(depth + 1);
        let (lhs, rhs) = (self.of(ty, depth), self.of(ty, other_depth));
        let count = |mask: u32| format!("({rhs} & {mask})");
        match self.random.below(14) {
            0 => format!("{lhs} >> {}", count(bits - 1)),
            1 => format!("{wrapping}{lhs} << {}", count(bits - 1)),
            2 => format!(
                "{}({}, {lhs}, {rhs})",
                self.random.pick(&["QUOTIENT", "REMAINDER"]),
                ty.name()
            ),
            3 => format!(
                "{lhs} {} {}",
                self.random.pick(&["/", "%"]),
                self.random.pick(&[3, 4, 7, 10, 64, 641, 1000000007])
            ),
            4 => format!("{}{wrapping}{lhs}", self.random.pick(&["-", "~"])),
            5 => format!("ROTATE(u{bits}, {lhs}, {rhs})"),
            6 => {
                let builtin = self.random.pick(&[
                    "popcount", "clzll", "ctzll", "ffs", "parityll", "bswap16", "bswap32",
                    "bswap64",
                ]);
                format!("__builtin_{builtin}({lhs} | {})", 1 << self.random.below(7))
            }
            7 => format!(
                "OVERFLOWS({}, {}, {lhs}, {rhs})",
                self.random.pick(&["add", "sub", "mul"]),
                ty.name()
            ),
            _ => format!(
                "{wrapping}{lhs} {} {rhs}",
                self.random.pick(&["+", "+", "-", "*", "&", "|", "^"])
            ),
        }
    }

    fn float(&mut self, ty: Scalar, depth: usize) -> String {
        let lhs = self.of(ty, depth);
        match self.random.below(8) {
            0 => format!("-{lhs}"),
            1 => format!("__builtin_fabs({lhs})"),
            // gcc takes `0.0 - x` for `-x` if `x` was an integer, so the sign of a zero must never
            // decide anything.
            2 => format!("RATIO({}, {lhs}, {})", ty.name(), self.of(ty, 0)),
            _ => format!(
                "{lhs} {} {}",
                self.random.pick(&["+", "-", "*"]),
                self.of(ty, depth)
            ),
        }
    }
}

pub fn converted(text: &str, from: Scalar, to: Scalar) -> String {
    match (from, to) {
        (Scalar::Float(name), Scalar::Int { bits, signed }) => {
            let (low, high) = if signed {
                (format!("-0x1p{}", bits - 1), bits - 1)
            } else {
                ("-1".into(), bits)
            };
            format!(
                "TRUNCATED({name}, {}, {low}, 0x1p{high}, {text})",
                to.name()
            )
        }
        _ => format!("({}){text}", to.name()),
    }
}
