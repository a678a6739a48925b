//! Operations on constants, and the few rules that are exact for floating point.
//!
//! Nothing that takes or gives a NaN is folded, since targets differ in which NaN that is. Nor is
//! what overflows, underflows or divides by zero, since the program may test for those exceptions.

use planum_ir::*;
use planum_target::Rules;

use super::fast_math::fold_loosely;
use crate::body::{Body, Context};

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// `None` where the machine would trap, or where the result is better left to it.
pub fn integer_result(op: BinaryOp, a: u128, b: u128, width: u32) -> Option<u128> {
    let sa = signed(a, width);
    let sb = signed(b, width);
    // An oversized count gives an unspecified value; this is the one that machines give.
    let count = (b % u128::from(width)) as u32;
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHigh if width <= 64 => ((sa * sb) >> width) as u128,
        BinaryOp::UMulHigh if width <= 64 => (a * b) >> width,
        BinaryOp::SDiv => sa.checked_div(sb)? as u128,
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::SRem => sa.checked_rem(sb)? as u128,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (sa >> count) as u128,
        BinaryOp::RotateLeft => a << count | a >> ((width - count) % width),
        _ => return None,
    })
}

/// Whether it is a power of two whose reciprocal even a `float` holds.
fn has_exact_reciprocal(number: f64) -> bool {
    let fraction = number.to_bits() & ((1 << (f64::MANTISSA_DIGITS - 1)) - 1);
    fraction == 0 && (1e-30..1e30).contains(&number.abs())
}

pub fn compare_bits(cond: IntCond, a: u128, b: u128, width: u32) -> bool {
    let order = if cond.is_signed() {
        signed(a, width).cmp(&signed(b, width))
    } else {
        a.cmp(&b)
    };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::SLt | IntCond::ULt => order.is_lt(),
        IntCond::SLe | IntCond::ULe => order.is_le(),
        IntCond::SGt | IntCond::UGt => order.is_gt(),
        IntCond::SGe | IntCond::UGe => order.is_ge(),
    }
}

impl Context<'_> {
    /// A constant `f32` or `f64` that is not a NaN. A double holds either exactly.
    pub fn as_float(&self, value: Value) -> Option<f64> {
        let number = match (self.ty(value), self.as_bits(value)?) {
            (Type::F32, bits) => f32::from_bits(bits as u32).into(),
            (Type::F64, bits) => f64::from_bits(bits as u64),
            _ => return None,
        };
        (!number.is_nan()).then_some(number)
    }
}

/// Rounding twice is harmless for the results of `+ - * /` and roots of floats.
pub(super) fn float(body: &mut Body, ty: Type, number: f64) -> Option<Value> {
    match ty {
        _ if number.is_nan() || body.follows(Rules::ROUNDING_MATH) => None,
        Type::F32 => Some(body.constant(ty, (number as f32).to_bits().into())),
        Type::F64 => Some(body.constant(ty, number.to_bits().into())),
        _ => None,
    }
}

/// The result of an operation on constants, unless it must raise an exception when it runs.
/// `may_underflow` is false for sums, whose tiny results are exact.
fn float_result(
    body: &mut Body,
    ty: Type,
    number: f64,
    operands: &[f64],
    may_underflow: bool,
) -> Option<Value> {
    let (is_infinite, is_tiny) = match ty {
        Type::F32 => (
            (number as f32).is_infinite(),
            number.abs() < f32::MIN_POSITIVE.into(),
        ),
        _ => (number.is_infinite(), number.abs() < f64::MIN_POSITIVE),
    };
    let are_finite = operands.iter().all(|operand| operand.is_finite());
    let underflows = may_underflow && is_tiny && !operands.contains(&0.0);
    let raises = are_finite && (is_infinite || underflows);
    if raises && !body.follows(Rules::NO_TRAPPING_MATH) {
        return None;
    }
    float(body, ty, number)
}

pub(super) fn fold_unary(body: &mut Body, op: UnaryOp, arg: Value, ty: Type) -> Option<Value> {
    let width = body.bits_of(ty);
    let Some(bits) = body.as_bits(arg) else {
        return match (op, *body.op(arg)) {
            (UnaryOp::FNeg | UnaryOp::ByteSwap, Op::Unary { op: inner, arg }) if inner == op => {
                Some(arg)
            }
            (
                UnaryOp::FAbs,
                Op::Unary {
                    op: UnaryOp::FNeg | UnaryOp::FAbs,
                    arg,
                },
            ) => Some(body.unary(op, arg)),
            _ => None,
        };
    };
    let result = match op {
        UnaryOp::FNeg => bits ^ 1 << (width - 1),
        UnaryOp::FAbs => bits & !(1 << (width - 1)),
        UnaryOp::FSqrt => return float(body, ty, body.as_float(arg)?.sqrt()),
        UnaryOp::Clz => (bits.leading_zeros() - (128 - width)).into(),
        UnaryOp::Ctz => bits.trailing_zeros().min(width).into(),
        UnaryOp::Popcount => bits.count_ones().into(),
        UnaryOp::ByteSwap => bits.swap_bytes() >> (128 - width),
    };
    Some(body.constant(ty, result))
}

pub(super) fn fold_float(
    body: &mut Body,
    op: BinaryOp,
    lhs: Value,
    rhs: Value,
    ty: Type,
) -> Option<Value> {
    match (op, body.as_float(lhs), body.as_float(rhs)) {
        (BinaryOp::FAdd, Some(a), Some(b)) => float_result(body, ty, a + b, &[a, b], false),
        (BinaryOp::FSub, Some(a), Some(b)) => float_result(body, ty, a - b, &[a, b], false),
        (BinaryOp::FMul, Some(a), Some(b)) => float_result(body, ty, a * b, &[a, b], true),
        (BinaryOp::FDiv, Some(a), Some(b)) => float_result(body, ty, a / b, &[a, b], true),
        (BinaryOp::FAdd | BinaryOp::FMul, Some(_), None) if !body.is_constant(rhs) => {
            Some(body.binary(op, rhs, lhs))
        }
        (BinaryOp::FMul | BinaryOp::FDiv, None, Some(1.0))
            if !body.follows(planum_target::Rules::SIGNALING_NANS) =>
        {
            Some(lhs)
        }
        (BinaryOp::FMul, None, Some(2.0)) => Some(body.binary(BinaryOp::FAdd, lhs, lhs)),
        (BinaryOp::FDiv, None, Some(b)) if has_exact_reciprocal(b) => {
            let reciprocal = float(body, ty, 1.0 / b)?;
            Some(body.binary(BinaryOp::FMul, lhs, reciprocal))
        }
        _ => absorb_negation(body, op, lhs, rhs).or_else(|| fold_loosely(body, op, lhs, rhs)),
    }
}

/// Lets a sum or a difference do the work of a negation. Only the sign of a NaN can tell.
fn absorb_negation(body: &mut Body, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    let opposite = match op {
        BinaryOp::FAdd => BinaryOp::FSub,
        BinaryOp::FSub => BinaryOp::FAdd,
        _ => return None,
    };
    if let Some(rhs) = without_negation(body, rhs) {
        return Some(body.binary(opposite, lhs, rhs));
    }
    let lhs = (op == BinaryOp::FAdd).then(|| without_negation(body, lhs))??;
    Some(body.binary(BinaryOp::FSub, rhs, lhs))
}

/// The opposite of a negation, or of a product with a negated factor.
fn without_negation(body: &mut Body, value: Value) -> Option<Value> {
    let negated = |value: Value| match *body.op(value) {
        Op::Unary {
            op: UnaryOp::FNeg,
            arg,
        } => Some(arg),
        _ => None,
    };
    if let Some(arg) = negated(value) {
        return Some(arg);
    }
    // Rounding towards an infinity treats the two signs differently.
    if body.follows(Rules::ROUNDING_MATH) || body.watches_floats() {
        return None;
    }
    let (a, b) = body.as_binary(value, BinaryOp::FMul)?;
    let (a, b) = match (negated(a), negated(b)) {
        (Some(a), _) => (a, b),
        (_, b) => (a, b?),
    };
    Some(body.binary(BinaryOp::FMul, a, b))
}

pub(super) fn fold_float_compare(
    body: &mut Body,
    cond: FloatCond,
    signals: bool,
    lhs: Value,
    rhs: Value,
) -> Option<Value> {
    use FloatCond::*;
    if body.is_constant(lhs) && !body.is_constant(rhs) {
        return Some(body.emit(
            Op::FloatCompare {
                cond: cond.swapped(),
                signals,
                lhs: rhs,
                rhs: lhs,
            },
            Type::I1,
        ));
    }
    let is_nan = |value| {
        body.as_bits(value).is_some()
            && body.ty(value) <= Type::F64
            && body.as_float(value).is_none()
    };
    if is_nan(lhs) || is_nan(rhs) {
        // As in gcc the known result wins, unless the unit may look for the exception.
        let raises = signals && !body.follows(Rules::NO_TRAPPING_MATH) && body.watches_floats();
        return (!raises).then(|| body.boolean(cond >= UEq));
    }
    if matches!(cond, Ordered | Unordered) && body.follows(Rules::FINITE_MATH) {
        return Some(body.boolean(cond == Ordered));
    }
    let b = body.as_float(rhs)?;
    let is_magnitude = matches!(
        body.op(lhs),
        Op::Unary {
            op: UnaryOp::FAbs,
            ..
        }
    );
    if is_magnitude && b <= 0.0 && matches!(cond, OLt | UGe) {
        return Some(body.boolean(cond == UGe));
    }
    let a = body.as_float(lhs)?;
    Some(body.boolean(match cond {
        OEq | UEq => a == b,
        ONe | UNe => a != b,
        OLt | ULt => a < b,
        OLe | ULe => a <= b,
        OGt | UGt => a > b,
        OGe | UGe => a >= b,
        Ordered => true,
        Unordered => false,
    }))
}

pub(super) fn cast_constant(body: &mut Body, op: CastOp, arg: Value, ty: Type) -> Option<Value> {
    if !ty.is_scalar() {
        return None;
    }
    let bits = body.as_bits(arg)?;
    let number = signed(bits, body.bits_of(body.ty(arg)));
    let width = body.bits_of(ty);
    match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast => Some(body.constant(ty, bits)),
        CastOp::SExt => Some(body.constant(ty, number as u128)),
        CastOp::FloatConvert => {
            let number = body.as_float(arg)?;
            let is_exact = f64::from(number as f32) == number;
            float_result(body, ty, number, &[number], ty == Type::F32 && !is_exact)
        }
        CastOp::SIntToFloat => float(
            body,
            ty,
            if ty == Type::F32 {
                (number as f32).into()
            } else {
                number as f64
            },
        ),
        CastOp::UIntToFloat => float(
            body,
            ty,
            if ty == Type::F32 {
                (bits as f32).into()
            } else {
                bits as f64
            },
        ),
        // What does not fit is unspecified; gcc takes the nearest number.
        CastOp::FloatToSInt => {
            let nearest = (body.as_float(arg)? as i128)
                .clamp(i128::MIN >> (128 - width), i128::MAX >> (128 - width));
            Some(body.constant(ty, nearest as u128))
        }
        CastOp::FloatToUInt => Some(body.constant(
            ty,
            (body.as_float(arg)? as u128).min(u128::MAX >> (128 - width)),
        )),
    }
}
