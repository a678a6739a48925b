//! Division by constants, after Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication".

use super::{Builder, Subject};
use crate::BinaryOp::{self, *};
use crate::{CastOp, IntCond, Value, Wrap};

/// A division or a remainder of integers of up to 64 bits.
#[derive(Clone, Copy)]
pub struct Division {
    pub op: BinaryOp,
    pub wrap: Wrap,
    pub dividend: Value,
    pub divisor: Value,
    /// The bits that the dividend may have set.
    pub possible_bits: u64,
    pub wants_small_code: bool,
}

impl<F: Subject> Builder<F> {
    /// Makes shifts and products that give the same result, if the divisor is a constant and they pay.
    pub fn divide_by_constant(&mut self, division: Division) -> Option<Value> {
        let Division {
            op,
            wrap,
            dividend: x,
            divisor,
            ..
        } = division;
        let ty = self.read().ty(x);
        let is_signed = matches!(op, SDiv | SRem);
        let magnitude = if is_signed {
            self.read().as_int(divisor)?.unsigned_abs()
        } else {
            self.read().as_bits(divisor)? as u64
        };
        let is_in_library = self.read().size_of(ty) > self.read().target.pointer_bytes();
        let is_short = magnitude.is_power_of_two() || wrap.contains(Wrap::EXACT);
        if magnitude < 2 || !is_short && (is_in_library || division.wants_small_code) {
            return None;
        }
        if op == URem && magnitude.is_power_of_two() {
            return Some(self.binary_imm(And, x, (magnitude - 1) as i64));
        }
        let mut quotient = match is_signed {
            _ if wrap.contains(Wrap::EXACT) && matches!(op, SDiv | UDiv) => {
                self.exact_quotient(x, magnitude, is_signed)
            }
            true => self.signed_quotient(x, magnitude),
            false => self.unsigned_quotient(x, magnitude, division.possible_bits),
        };
        if matches!(op, SRem | URem) {
            let product = self.binary_imm(Mul, quotient, magnitude as i64);
            return Some(self.binary(Sub, x, product));
        }
        if is_signed && self.read().as_int(divisor)? < 0 {
            quotient = self.negate(quotient);
        }
        Some(quotient)
    }

    /// Multiplies by the inverse of the divisor's odd part, which Newton's method finds.
    fn exact_quotient(&mut self, x: Value, divisor: u64, is_signed: bool) -> Value {
        let odd = divisor >> divisor.trailing_zeros();
        // The odd number is its own inverse to three bits, and each step doubles that.
        let inverse = (0..5).fold(odd, |guess, _| {
            guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess)))
        });
        let shifted = self.binary_imm(
            if is_signed { AShr } else { LShr },
            x,
            divisor.trailing_zeros().into(),
        );
        self.binary_imm(Mul, shifted, inverse as i64)
    }

    /// `x * multiplier >> shift` for a shift of at least the width, in one wide multiplication if a
    /// register holds it.
    fn multiply_high(&mut self, x: Value, multiplier: i128, shift: u32, is_signed: bool) -> Value {
        let ty = self.read().ty(x);
        let width = self.read().bits_of(self.read().ty(x));
        let (extension, high, down) = if is_signed {
            (CastOp::SExt, SMulHigh, AShr)
        } else {
            (CastOp::ZExt, UMulHigh, LShr)
        };
        if ty < self.read().index_type() {
            let wide = self.cast(extension, x, self.read().index_type());
            let product = self.binary_imm(Mul, wide, multiplier as i64);
            let shifted = self.binary_imm(down, product, shift.into());
            return self.cast(CastOp::Trunc, shifted, ty);
        }
        let mut product = self.binary_imm(high, x, multiplier as i64);
        // A signed multiplier with its top bit set was read as negative.
        if is_signed && multiplier >> (width - 1) != 0 {
            product = self.binary(Add, product, x);
        }
        self.binary_imm(down, product, (shift - width).into())
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64, possible_bits: u64) -> Value {
        let width = self.read().bits_of(self.read().ty(x));
        if divisor.is_power_of_two() {
            return self.binary_imm(LShr, x, divisor.trailing_zeros().into());
        }
        if divisor >> (width - 1) != 0 {
            let reaches = self.compare_imm(IntCond::UGe, x, divisor as i64);
            return self.cast(CastOp::ZExt, reaches, self.read().ty(x));
        }
        let bits = (64 - possible_bits.leading_zeros()).max(1);
        let (multiplier, shift) = magic(divisor, bits, width);
        if multiplier >> width == 0 {
            return self.multiply_high(x, multiplier as i128, shift, false);
        }
        // The multiplier has one bit too many, so its top bit is added apart, without overflow.
        let high = self.multiply_high(x, (multiplier - (1 << width)) as i128, width, false);
        let rest = self.binary(Sub, x, high);
        let half = self.binary_imm(LShr, rest, 1);
        let sum = self.binary(Add, half, high);
        self.binary_imm(LShr, sum, (shift - width - 1).into())
    }

    fn signed_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let width = self.read().bits_of(self.read().ty(x));
        let sign = self.binary_imm(AShr, x, (width - 1).into());
        if divisor.is_power_of_two() {
            let count = divisor.trailing_zeros();
            let bias = self.binary_imm(
                LShr,
                if count == 1 { x } else { sign },
                (width - count).into(),
            );
            let biased = self.binary(Add, x, bias);
            return self.binary_imm(AShr, biased, count.into());
        }
        let (multiplier, shift) = magic(divisor, width - 1, width);
        let floor = self.multiply_high(x, multiplier as i128, shift, true);
        self.binary(Sub, floor, sign)
    }
}

/// The least shift, from `width` up, and its multiplier, that divide all numbers below `2^bits`
/// exactly.
fn magic(divisor: u64, bits: u32, width: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidate = |shift: u32| {
        let multiplier = (u128::MAX >> (128 - shift)) / divisor + 1;
        let error = multiplier.wrapping_mul(divisor) & (u128::MAX >> (128 - shift));
        (error <= 1 << (shift - bits)).then_some((multiplier, shift))
    };
    (width..=128)
        .find_map(candidate)
        .expect("twice the width is always enough")
}
