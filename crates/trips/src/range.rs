//! What is known of the 64 bits of a value.

use planum_trips_isa::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// As a signed number it fits in this many bits.
    bits: u32,
    /// The bits that may be set.
    pub ones: u64,
    pub known: Option<i64>,
}

/// A mask of the lowest `count` bits, from 0 to 64.
pub fn low_mask(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// The bits that an extension or a load keeps, and whether it fills the rest with the sign.
pub fn kept_bits(opcode: Opcode) -> Option<(u32, bool)> {
    use Opcode::*;
    match opcode {
        Extsb | Lbs => Some((8, true)),
        Extsh | Lhs => Some((16, true)),
        Extsw | Lws => Some((32, true)),
        Extub | Lb => Some((8, false)),
        Extuh | Lh => Some((16, false)),
        Extuw | Lw => Some((32, false)),
        _ => None,
    }
}

impl Range {
    pub const ANY: Range = Range {
        bits: 64,
        ones: u64::MAX,
        known: None,
    };

    fn new(bits: u32, ones: u64) -> Range {
        let bits = bits.clamp(1, 64);
        if ones >> 63 != 0 {
            return Range {
                bits,
                ones,
                known: None,
            };
        }
        let ones = ones & low_mask(bits - 1);
        Range {
            bits: 65 - ones.leading_zeros(),
            ones,
            known: None,
        }
    }

    pub fn of_constant(value: i64) -> Range {
        Range {
            bits: 65 - (value ^ value >> 63).leading_zeros(),
            ones: value as u64,
            known: Some(value),
        }
    }

    /// Any number of that width.
    pub fn extended(bits: u32, is_signed: bool) -> Range {
        if is_signed {
            Range::new(bits, u64::MAX)
        } else {
            Range::new(64, low_mask(bits))
        }
    }

    /// Whether extending it from that width would change nothing.
    pub fn is_extended(self, bits: u32, is_signed: bool) -> bool {
        if is_signed {
            self.bits <= bits
        } else {
            self.ones & !low_mask(bits) == 0
        }
    }

    /// This range, given that the number also fits 32 bits.
    pub fn within_word(self, is_signed: bool) -> Range {
        let word = Range::extended(32, is_signed);
        Range::new(self.bits.min(word.bits), self.ones & word.ones)
    }

    fn is_natural(self) -> bool {
        self.ones >> 63 == 0
    }

    /// Either of the two.
    pub fn union(self, other: Range) -> Range {
        Range::new(self.bits.max(other.bits), self.ones | other.ones)
    }

    /// The result of an instruction. An operand that it lacks may be anything.
    pub fn of_result(opcode: Opcode, left: Range, right: Range) -> Range {
        let wider = left.bits.max(right.bits);
        let count = right.known.map(|count| count as u32 & 63);
        // Where nothing overflows, natural operands give a natural result.
        let growing = |bits: u32| {
            let is_natural = left.is_natural() && right.is_natural() && bits <= 64;
            Range::new(bits, u64::MAX >> u32::from(is_natural))
        };
        match (opcode, count) {
            _ if let Some((bits, is_signed)) = kept_bits(opcode) => {
                Range::extended(bits, is_signed)
            }
            _ if opcode.is_test() => Range::extended(1, false),
            (Opcode::Mov, _) => Range {
                known: None,
                ..left
            },
            (Opcode::Movi | Opcode::Gens | Opcode::Genu, _) => Range {
                known: None,
                ..right
            },
            (Opcode::And, _) => Range::new(wider, left.ones & right.ones),
            (Opcode::Or | Opcode::Xor, _) => left.union(right),
            (Opcode::Add, _) => growing(wider + 1),
            (Opcode::Mul, _) => growing(left.bits + right.bits),
            (Opcode::Sub, _) => Range::new(wider + 1, u64::MAX),
            (Opcode::Sll, Some(count)) => Range::new(left.bits + count, left.ones << count),
            (Opcode::Srl, Some(count)) => Range::new(64, left.ones >> count),
            (Opcode::Sra, Some(count)) => Range::new(
                left.bits.saturating_sub(count),
                (left.ones as i64 >> count) as u64,
            ),
            (Opcode::Srl | Opcode::Divu, _) if left.is_natural() => {
                Range::new(left.bits, u64::MAX >> 1)
            }
            (Opcode::Sra, _) => Range::new(left.bits, u64::MAX >> u32::from(left.is_natural())),
            _ => Range::ANY,
        }
    }
}

#[test]
fn results_lie_in_their_ranges() {
    let numbers = [
        0,
        1,
        -1,
        3,
        63,
        127,
        -128,
        255,
        0x7fff_ffff,
        -0x8000_0000,
        0xffff_ffff,
        1 << 62,
        i64::MIN,
        i64::MAX,
    ];
    for opcode in (1..44).filter_map(Opcode::from_number) {
        for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
            let Some(result) = opcode.evaluate(a as u64, b as u64) else {
                continue;
            };
            let exact = Range::of_constant(result as i64);
            for right in [
                Range::of_constant(b),
                Range::of_constant(b).union(Range::of_constant(0)),
            ] {
                let range = Range::of_result(opcode, Range::of_constant(a), right);
                assert!(
                    exact.bits <= range.bits && exact.ones & !range.ones == 0,
                    "{opcode:?} {a} {b}"
                );
            }
        }
    }
}
