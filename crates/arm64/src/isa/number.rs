//! The operands that are integers.

use super::immediates::{self, ones};
use super::{Size, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// It is a multiple of `step`, and the field holds which.
    Unsigned {
        at: u32,
        width: u32,
        step: u32,
    },
    Signed {
        at: u32,
        width: u32,
        step: u32,
    },
    Exactly(i64),
    Addend {
        is_negated: bool,
    },
    Mask {
        is_inverted: bool,
    },
    /// What one `movz`, or one `movn`, makes.
    Wide {
        is_inverted: bool,
    },
    /// The count of a shift that is a bit-field move.
    Down,
    Up,
    /// The width of a field that is extracted.
    End,
    /// The position and the width of one that is inserted.
    Start,
    Width,
    /// The bit that a branch tests.
    Tested,
    /// How many bits of a fixed-point number follow the point.
    Fraction,
    /// The count of a vector's shift to the right.
    Right,
    Byte,
    ByteMask,
}

fn low_bits(width: u32) -> u32 {
    (1 << width) - 1
}

impl Number {
    pub fn from_code(code: &str, size: Size) -> Option<Number> {
        let unsigned = |at, width, step| Number::Unsigned { at, width, step };
        let signed = |at, width, step| Number::Signed { at, width, step };
        let count_width = size.bits().ilog2();
        Some(match code {
            "0" => Number::Exactly(0),
            "lane" => Number::Exactly(size.bits().into()),
            "imm12" | "-imm12" => Number::Addend {
                is_negated: code != "imm12",
            },
            "mask" | "~mask" => Number::Mask {
                is_inverted: code != "mask",
            },
            "wide" | "~wide" => Number::Wide {
                is_inverted: code != "wide",
            },
            "half" => unsigned(5, 16, 1),
            "offset12" => unsigned(10, 12, size.bytes()),
            "offset9" | "step9" => signed(12, 9, 1),
            "offset7" | "step7" => signed(15, 7, size.bytes()),
            "down" => Number::Down,
            "up" => Number::Up,
            "end" => Number::End,
            "start" => Number::Start,
            "width" => Number::Width,
            "tested" => Number::Tested,
            "fraction" => Number::Fraction,
            "left" => unsigned(16, count_width, 1),
            "right" => Number::Right,
            "byte" => Number::Byte,
            "bytes" => Number::ByteMask,
            _ => match code.split_once('.')? {
                ("bit", at) => unsigned(at.parse().ok()?, count_width, 1),
                (kind, at) => unsigned(at.parse().ok()?, kind.strip_prefix('u')?.parse().ok()?, 1),
            },
        })
    }

    pub fn mask(self, size: Size) -> u32 {
        let count = size.bits() - 1;
        match self {
            Number::Unsigned { at, width, .. } | Number::Signed { at, width, .. } => {
                low_bits(width) << at
            }
            Number::Exactly(_) => 0,
            Number::Addend { .. } => 0x3f_fc00,
            Number::Mask { .. } => 0x7f_fc00,
            Number::Wide { .. } => 0x7f_ffe0,
            Number::Down | Number::Up => count << 16 | count << 10,
            Number::End | Number::Width => count << 10,
            Number::Start | Number::Right => count << 16,
            Number::Tested => 1 << 31 | 31 << 19,
            Number::Fraction => 63 << 10,
            Number::Byte | Number::ByteMask => immediates::split_byte(0xff),
        }
    }

    /// Its bits, in a word that has the operands before it. `None` if it does not fit.
    pub fn encode(self, value: i64, size: Size, word: Word) -> Option<u32> {
        let bits = size.bits();
        let within = |low: u32, high: u32| {
            u32::try_from(value)
                .ok()
                .filter(|own| (low..=high).contains(own))
        };
        // A constant of 32 bits may be written with either sign.
        let pattern = |is_inverted: bool| {
            let fits = size == Size::Double || matches!(value >> 32, 0 | -1);
            fits.then(|| (if is_inverted { !value } else { value }) as u64 & ones(size))
        };
        match self {
            Number::Unsigned { at, width, step } => {
                let own = within(0, low_bits(width) * step)?;
                own.is_multiple_of(step).then_some((own / step) << at)
            }
            Number::Signed { at, width, step } => {
                let steps = value / i64::from(step);
                let fits = value % i64::from(step) == 0 && matches!(steps >> (width - 1), 0 | -1);
                fits.then_some((steps as u32 & low_bits(width)) << at)
            }
            Number::Exactly(only) => (value == only).then_some(0),
            Number::Addend { is_negated: false } => immediates::addend(value),
            Number::Addend { is_negated: true } => immediates::addend(value.checked_neg()?),
            Number::Mask { is_inverted } => immediates::mask(pattern(is_inverted)?, size),
            Number::Wide { is_inverted } => immediates::one_half(pattern(is_inverted)?),
            Number::Down => Some(within(0, bits - 1)? << 16 | (bits - 1) << 10),
            Number::Up => {
                let count = within(0, bits - 1)?;
                Some(((bits - count) % bits) << 16 | (bits - 1 - count) << 10)
            }
            Number::End => {
                let start = word.field(16, 6);
                Some((start + within(1, bits - start)? - 1) << 10)
            }
            Number::Start => Some(((bits - within(0, bits - 1)?) % bits) << 16),
            Number::Width => {
                let start = (bits - word.field(16, 6)) % bits;
                Some((within(1, bits - start)? - 1) << 10)
            }
            Number::Tested => within(0, 63).map(|bit| (bit >> 5) << 31 | (bit & 31) << 19),
            Number::Fraction => Some((64 - within(1, 32 << word.field(31, 1))?) << 10),
            Number::Right => Some((bits - within(1, bits)?) << 16),
            Number::Byte => within(0, 0xff).map(immediates::split_byte),
            Number::ByteMask => immediates::byte_mask(value as u64).map(immediates::split_byte),
        }
    }

    /// `None` if no number gives the bits that the word has.
    pub fn decode(self, size: Size, word: Word) -> Option<i64> {
        let bits = i64::from(size.bits());
        let field = |at, width| i64::from(word.field(at, width));
        let signed = |pattern: u64, is_inverted: bool| {
            let pattern = if is_inverted { !pattern } else { pattern } as i64;
            pattern << (64 - bits) >> (64 - bits)
        };
        let value = match self {
            Number::Unsigned { at, width, step } => field(at, width) * i64::from(step),
            Number::Signed { at, width, step } => {
                (word.signed_field(at, width) * step as i32).into()
            }
            Number::Exactly(only) => only,
            Number::Addend { is_negated: false } => field(10, 12),
            Number::Addend { is_negated: true } => -field(10, 12),
            Number::Mask { is_inverted } => signed(immediates::mask_in(word.0, size)?, is_inverted),
            Number::Wide { is_inverted } => {
                signed((field(5, 16) << (16 * field(21, 2))) as u64, is_inverted)
            }
            Number::Down => field(16, 6),
            Number::Up => bits - 1 - field(10, 6),
            Number::End => field(10, 6) + 1 - field(16, 6),
            Number::Start => (bits - field(16, 6)) % bits,
            Number::Width => field(10, 6) + 1,
            Number::Tested => field(31, 1) << 5 | field(19, 5),
            Number::Fraction => 64 - field(10, 6),
            Number::Right => bits - (field(16, 6) & (bits - 1)),
            Number::Byte => immediates::split_byte_in(word.0).into(),
            Number::ByteMask => {
                let code = immediates::split_byte_in(word.0);
                i64::from_le_bytes(std::array::from_fn(|at| 0xff * (code >> at & 1) as u8))
            }
        };
        (self.encode(value, size, word)? == word.0 & self.mask(size)).then_some(value)
    }
}
