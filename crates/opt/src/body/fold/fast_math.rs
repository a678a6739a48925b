//! The rules for floating point that change some results, each under the leave that it needs; and
//! the functions of mathematics that become arithmetic.

use planum_ir::BinaryOp::*;
use planum_ir::*;
use planum_target::Rules;

use super::constants::float;
use crate::body::Body;
use crate::unit::library::Library;

/// A higher power takes more multiplications than a call does.
const MAX_EXPONENT: f64 = 32.0;

/// A constant operand is on the right, if the operation lets it be.
pub(super) fn fold_loosely(body: &mut Body, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
    if !body.follows(Rules::FAST_MATH) || body.follows(Rules::ROUNDING_MATH) {
        return None;
    }
    let ty = body.ty(lhs);
    let is_finite = body.follows(Rules::FINITE_MATH);
    let zeros_are_equal = body.follows(Rules::NO_SIGNED_ZEROS);
    let takes_reciprocals = body.follows(Rules::RECIPROCAL_MATH);
    match (op, body.as_float(lhs), body.as_float(rhs)) {
        (FAdd | FSub, _, Some(0.0)) if zeros_are_equal => Some(lhs),
        (FSub, Some(0.0), _) if zeros_are_equal => Some(body.unary(UnaryOp::FNeg, rhs)),
        (FMul, _, Some(0.0)) if zeros_are_equal && is_finite => Some(rhs),
        (FMul, _, Some(-1.0)) if is_finite => Some(body.unary(UnaryOp::FNeg, lhs)),
        (FSub, ..) if lhs == rhs && is_finite => float(body, ty, 0.0),
        (FDiv, ..) if lhs == rhs && is_finite => float(body, ty, 1.0),
        (FDiv, _, Some(divisor)) if takes_reciprocals && is_ordinary(1.0 / divisor, ty) => {
            let reciprocal = float(body, ty, 1.0 / divisor)?;
            Some(body.binary(FMul, lhs, reciprocal))
        }
        (FSub, _, Some(number)) if body.follows(Rules::ASSOCIATIVE_MATH) => {
            let negated = float(body, ty, -number)?;
            Some(body.binary(FAdd, lhs, negated))
        }
        (FAdd | FMul, _, Some(outer)) if body.follows(Rules::ASSOCIATIVE_MATH) => {
            let (rest, inner) = body.as_binary(lhs, op)?;
            let inner = body.as_float(inner)?;
            let both = if op == FAdd {
                inner + outer
            } else {
                inner * outer
            };
            let cancels = op == FAdd && both == 0.0;
            if !cancels && !is_ordinary(both, ty) {
                return None;
            }
            let both = float(body, ty, both)?;
            Some(body.binary(op, rest, both))
        }
        _ => None,
    }
}

/// Whether the type holds the number with all its digits.
fn is_ordinary(number: f64, ty: Type) -> bool {
    match ty {
        Type::F32 => (number as f32).is_normal(),
        _ => number.is_normal(),
    }
}

/// A call of a function of mathematics with two arguments of its result's type.
pub(super) fn fold_mathematics(
    body: &mut Body,
    routine: Library,
    x: Value,
    y: Value,
) -> Option<Value> {
    let is_ordered = body.follows(Rules::FINITE_MATH) && body.follows(Rules::NO_SIGNED_ZEROS);
    let cond = match routine {
        Library::Power => return power(body, x, body.as_float(y)?),
        Library::Least if is_ordered => FloatCond::OLt,
        Library::Greatest if is_ordered => FloatCond::OGt,
        _ => return None,
    };
    let keeps_first = body.float_compare_with(cond, true, x, y);
    Some(body.select(keeps_first, x, y))
}

/// The powers from -1 to 2 take one rounding, as the library's do. As with gcc, `errno` is then not
/// set on overflow.
fn power(body: &mut Body, base: Value, exponent: f64) -> Option<Value> {
    let ty = body.ty(base);
    let regroups = body.follows(Rules::ASSOCIATIVE_MATH);
    let is_exact = (-1.0..=2.0).contains(&exponent);
    if exponent == 0.5 && body.follows(Rules::FINITE_MATH) && regroups {
        return Some(body.unary(UnaryOp::FSqrt, base));
    }
    if exponent.fract() != 0.0 || !(is_exact || regroups && exponent.abs() <= MAX_EXPONENT) {
        return None;
    }
    let one = float(body, ty, 1.0)?;
    let count = exponent.abs() as u32;
    let mut result = one;
    for bit in (0..u32::BITS - count.leading_zeros()).rev() {
        result = body.binary(FMul, result, result);
        if count >> bit & 1 != 0 {
            result = body.binary(FMul, base, result);
        }
    }
    Some(if exponent < 0.0 {
        body.binary(FDiv, one, result)
    } else {
        result
    })
}
