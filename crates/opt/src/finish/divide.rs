//! Division by constants, after Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication".

use planum_ir::BinaryOp::*;
use planum_ir::*;

use crate::body::Body;

pub fn divide(
    body: &mut Body,
    op: BinaryOp,
    wrap: Wrap,
    x: Value,
    divisor: Value,
) -> Option<Value> {
    let ty = body.ty(x);
    let is_signed = matches!(op, SDiv | SRem);
    let magnitude = if is_signed {
        body.as_int(divisor)?.unsigned_abs()
    } else {
        body.as_bits(divisor)? as u64
    };
    let is_in_library = body.size_of(ty) > body.target.pointer_bytes();
    let is_short = magnitude.is_power_of_two() || wrap.contains(Wrap::EXACT);
    if magnitude < 2 || !is_short && (is_in_library || body.wants_small_code()) {
        return None;
    }
    let mut quotient = match is_signed {
        _ if wrap.contains(Wrap::EXACT) && matches!(op, SDiv | UDiv) => {
            exact_quotient(body, x, magnitude, is_signed)
        }
        true => signed_quotient(body, x, magnitude),
        false => unsigned_quotient(body, x, magnitude),
    };
    if matches!(op, SRem | URem) {
        let product = body.binary_imm(Mul, quotient, magnitude as i64);
        return Some(body.binary(Sub, x, product));
    }
    if is_signed && body.as_int(divisor)? < 0 {
        quotient = body.negate(quotient);
    }
    Some(quotient)
}

/// Multiplies by the inverse of the divisor's odd part, which Newton's method finds.
fn exact_quotient(body: &mut Body, x: Value, divisor: u64, is_signed: bool) -> Value {
    let odd = divisor >> divisor.trailing_zeros();
    // The odd number is its own inverse to three bits, and each step doubles that.
    let inverse = (0..5).fold(odd, |guess, _| {
        guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess)))
    });
    let shifted = body.binary_imm(
        if is_signed { AShr } else { LShr },
        x,
        divisor.trailing_zeros().into(),
    );
    body.binary_imm(Mul, shifted, inverse as i64)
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

/// `x * multiplier >> shift` for a shift of at least the width, in one wide multiplication if a
/// register holds it.
fn multiply_high(
    body: &mut Body,
    x: Value,
    multiplier: i128,
    shift: u32,
    is_signed: bool,
) -> Value {
    let ty = body.ty(x);
    let width = body.bits_of(body.ty(x));
    let (extension, high, down) = if is_signed {
        (CastOp::SExt, SMulHigh, AShr)
    } else {
        (CastOp::ZExt, UMulHigh, LShr)
    };
    if ty < body.index_type() {
        let wide = body.cast(extension, x, body.index_type());
        let product = body.binary_imm(Mul, wide, multiplier as i64);
        let shifted = body.binary_imm(down, product, shift.into());
        return body.cast(CastOp::Trunc, shifted, ty);
    }
    let mut product = body.binary_imm(high, x, multiplier as i64);
    // A signed multiplier with its top bit set was read as negative.
    if is_signed && multiplier >> (width - 1) != 0 {
        product = body.binary(Add, product, x);
    }
    body.binary_imm(down, product, (shift - width).into())
}

fn unsigned_quotient(body: &mut Body, x: Value, divisor: u64) -> Value {
    let width = body.bits_of(body.ty(x));
    if divisor.is_power_of_two() {
        return body.binary_imm(LShr, x, divisor.trailing_zeros().into());
    }
    if divisor >> (width - 1) != 0 {
        let reaches = body.compare_imm(IntCond::UGe, x, divisor as i64);
        return body.cast(CastOp::ZExt, reaches, body.ty(x));
    }
    let bits = (64 - body.possible_bits(x).leading_zeros()).max(1);
    let (multiplier, shift) = magic(divisor, bits, width);
    if multiplier >> width == 0 {
        return multiply_high(body, x, multiplier as i128, shift, false);
    }
    // The multiplier has one bit too many, so its top bit is added apart, without overflow.
    let high = multiply_high(body, x, (multiplier - (1 << width)) as i128, width, false);
    let rest = body.binary(Sub, x, high);
    let half = body.binary_imm(LShr, rest, 1);
    let sum = body.binary(Add, half, high);
    body.binary_imm(LShr, sum, (shift - width - 1).into())
}

fn signed_quotient(body: &mut Body, x: Value, divisor: u64) -> Value {
    let width = body.bits_of(body.ty(x));
    let sign = body.binary_imm(AShr, x, (width - 1).into());
    if divisor.is_power_of_two() {
        let count = divisor.trailing_zeros();
        let bias = body.binary_imm(
            LShr,
            if count == 1 { x } else { sign },
            (width - count).into(),
        );
        let biased = body.binary(Add, x, bias);
        return body.binary_imm(AShr, biased, count.into());
    }
    let (multiplier, shift) = magic(divisor, width - 1, width);
    let floor = multiply_high(body, x, multiplier as i128, shift, true);
    body.binary(Sub, floor, sign)
}
