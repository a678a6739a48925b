//! Rules for integer arithmetic.

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::compare::fold_two_tests;
use super::constants::integer_result;
use crate::body::{Body, Context};

impl Context<'_> {
    /// A pointer as something that identifies its base, and a constant offset from that.
    pub(super) fn constant_part(&self, pointer: Value) -> (Op, i64) {
        match *self.op(pointer) {
            Op::Global { global, offset } => (Op::Global { global, offset: 0 }, offset.into()),
            Op::Slot { slot, offset } => (Op::Slot { slot, offset: 0 }, offset.into()),
            Op::Index {
                base,
                index,
                stride: 1,
            } if let Some(bytes) = self.as_int(index) => (Op::Move(base), bytes),
            _ => (Op::Move(pointer), 0),
        }
    }
}

pub(super) fn fold_integer(
    body: &mut Body,
    op: BinaryOp,
    wrap: Wrap,
    lhs: Value,
    rhs: Value,
    ty: Type,
) -> Option<Value> {
    match (*body.op(lhs), *body.op(rhs)) {
        (Op::Const(a), Op::Const(b)) => integer_result(op, a.get(), b.get(), body.bits_of(ty))
            .map(|bits| body.constant(ty, bits)),
        (Op::Undef, _) => {
            let zero = body.int(ty, 0);
            Some(body.binary(op, zero, rhs))
        }
        (_, Op::Undef) if !op.is_division() => Some(body.binary_imm(op, lhs, 0)),
        (Op::Const(_), _) if op.is_commutative() => Some(body.binary_with(op, wrap, rhs, lhs)),
        (Op::Const(a), _)
            if a.get() == 0 && op != Sub || op == AShr && body.as_int(lhs) == Some(-1) =>
        {
            Some(lhs)
        }
        (_, Op::Const(b)) if ty == Type::I128 => match (op, b.get()) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0)
            | (Mul | SDiv | UDiv, 1)
            | (And, u128::MAX) => Some(lhs),
            (And | Mul, 0) => Some(rhs),
            _ => None,
        },
        (_, Op::Const(_)) => fold_with_constant(body, op, wrap, lhs, body.as_int(rhs)?, ty),
        _ if lhs == rhs && matches!(op, And | Or) => Some(lhs),
        _ if lhs == rhs && matches!(op, Sub | Xor) => Some(body.int(ty, 0)),
        _ if ty == Type::I128 => None,
        _ => fold_variables(body, op, wrap, lhs, rhs, ty),
    }
}

fn fold_with_constant(
    body: &mut Body,
    op: BinaryOp,
    wrap: Wrap,
    x: Value,
    c: i64,
    ty: Type,
) -> Option<Value> {
    let width = i64::from(body.bits_of(ty));
    let unsigned = c as u64 & body.mask_of(ty);
    let log2 = unsigned
        .is_power_of_two()
        .then(|| i64::from(unsigned.trailing_zeros()));
    let is_least = log2 == Some(width - 1);
    Some(match (op, c) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft, 0)
        | (Mul | SDiv | UDiv, 1)
        | (And, -1) => x,
        (And | Mul | SMulHigh | UMulHigh, 0) | (SRem | URem, 1) | (SRem, -1) => body.int(ty, 0),
        (Or, -1) => body.int(ty, -1),
        (Mul | SDiv, -1) => body.negate(x),
        (Sub, _) => body.binary_imm_with(
            Add,
            if is_least {
                Wrap::empty()
            } else {
                wrap & Wrap::NO_SIGNED
            },
            x,
            c.wrapping_neg(),
        ),
        (Mul, _) if let Some(count) = log2 => {
            body.binary_imm_with(Shl, if is_least { Wrap::empty() } else { wrap }, x, count)
        }
        (UDiv, _) if let Some(count) = log2 => body.binary_imm_with(LShr, wrap, x, count),
        (URem, _) if log2.is_some() => body.binary_imm(And, x, c.wrapping_sub(1)),
        (SDiv, 1..)
            if let Some(count) = log2
                && wrap.contains(Wrap::EXACT) =>
        {
            body.binary_imm_with(AShr, wrap, x, count)
        }
        (SDiv | SRem, 1..) if body.is_nonnegative(x) => {
            body.binary_imm(if op == SDiv { UDiv } else { URem }, x, c)
        }
        (UDiv, _) if body.possible_bits(x) < unsigned => body.int(ty, 0),
        (URem, _) if body.possible_bits(x) < unsigned => x,
        (SDiv, 1..)
            if body.as_binary_imm(x, Mul).is_some_and(|(_, by)| by == c)
                && body.wrap_of(x).contains(Wrap::NO_SIGNED) =>
        {
            body.as_binary(x, Mul)?.0
        }
        (SDiv, 1..)
            if let Some((y, count)) = body.as_binary_imm(x, Shl)
                && log2 == Some(count)
                && body.wrap_of(x).contains(Wrap::NO_SIGNED) =>
        {
            y
        }
        (Add | Mul | And | Or | Xor, _) if let Some((y, d)) = body.as_binary_imm(x, op) => {
            let both = integer_result(op, c as u128, d as u128, 128)? as i128;
            let fits = both >> (width - 1) == both >> 127;
            let kept = if fits {
                wrap & body.wrap_of(x) & Wrap::NO_SIGNED
            } else {
                Wrap::empty()
            };
            body.binary_imm_with(op, kept, y, both as i64)
        }
        (Add, _)
            if let Some((first, y)) = body.as_binary(x, Sub)
                && let Some(d) = body.as_int(first) =>
        {
            let sum = body.int(ty, c.wrapping_add(d));
            body.binary(Sub, sum, y)
        }
        (Add, 1) if let Some((y, -1)) = body.as_binary_imm(x, Xor) => body.negate(y),
        (Mul, _) if let Some((y, count)) = body.as_shift(x, Shl) => {
            body.binary_imm(Mul, y, c << count)
        }
        (Mul, _)
            if let Some((y, count)) = body.as_shift(x, AShr)
                && body.wrap_of(x).contains(Wrap::EXACT)
                && c.trailing_zeros() >= count as u32 =>
        {
            body.binary_imm(Mul, y, c >> count)
        }
        (And, _) => return fold_mask(body, x, unsigned, ty),
        (Or, _) if body.possible_bits(x) & !unsigned == 0 => body.int(ty, c),
        (Or, _)
            if let y = body.strip_unwanted(x, !unsigned & body.mask_of(ty))
                && y != x =>
        {
            body.binary_imm(Or, y, c)
        }
        (Xor, _) => return fold_flip(body, x, c),
        (Shl | LShr | AShr, 1..) if c < width => return fold_shift(body, op, x, c, ty),
        _ => return None,
    })
}

fn fold_flip(body: &mut Body, x: Value, flipped: i64) -> Option<Value> {
    Some(match *body.op(x) {
        Op::IntCompare { cond, lhs, rhs } => body.compare(cond.inverse(), lhs, rhs),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => body.emit(
            Op::FloatCompare {
                signals,
                cond: cond.inverse(),
                lhs,
                rhs,
            },
            Type::I1,
        ),
        Op::Cast {
            op: CastOp::ZExt,
            arg,
        } if flipped == 1 && body.ty(arg) == Type::I1 => {
            let inverse = body.not(arg);
            body.cast(CastOp::ZExt, inverse, body.ty(x))
        }
        _ => return None,
    })
}

fn fold_mask(body: &mut Body, x: Value, mask: u64, ty: Type) -> Option<Value> {
    let possible = body.possible_bits(x);
    Some(match *body.op(x) {
        _ if possible & mask == 0 => body.int(ty, 0),
        _ if possible & !mask == 0 => x,
        _ if let y = body.strip_unwanted(x, mask)
            && y != x =>
        {
            body.binary_imm(And, y, mask as i64)
        }
        Op::Cast {
            op: CastOp::SExt,
            arg,
        } if mask & !body.mask_of(body.ty(arg)) == 0 => {
            let wide = body.cast(CastOp::ZExt, arg, ty);
            body.binary_imm(And, wide, mask as i64)
        }
        // The bits above a narrowed value are masked off anyway.
        Op::Cast {
            op: CastOp::ZExt,
            arg,
        } if let Some(wide) = body.as_cast(arg, CastOp::Trunc)
            && (ty..=Type::I64).contains(&body.ty(wide)) =>
        {
            let wide = body.resize(CastOp::ZExt, wide, ty);
            body.binary_imm(And, wide, (mask & possible) as i64)
        }
        _ if let Some((y, count)) = body.as_shift(x, AShr)
            && mask & !(body.mask_of(ty) >> count) == 0 =>
        {
            let shifted = body.binary_imm(LShr, y, count);
            body.binary_imm(And, shifted, mask as i64)
        }
        _ if let Some((y, count)) = body.as_shift(x, LShr)
            && let z = body.strip_unwanted(y, mask << count)
            && z != y =>
        {
            let shifted = body.binary_imm(LShr, z, count);
            body.binary_imm(And, shifted, mask as i64)
        }
        _ if body
            .as_binary_imm(x, Or)
            .is_some_and(|(_, set)| mask & !(set as u64) == 0) =>
        {
            body.int(ty, mask as i64)
        }
        _ => return None,
    })
}

fn fold_shift(body: &mut Body, op: BinaryOp, x: Value, count: i64, ty: Type) -> Option<Value> {
    let width = i64::from(body.bits_of(ty));
    let all = body.mask_of(ty);
    let wanted = if op == Shl {
        all >> count
    } else {
        all << count & all
    };
    let possible = body.possible_bits(x);
    let is_exact = body.wrap_of(x).contains(Wrap::EXACT);
    Some(match op {
        _ if possible & wanted == 0 => body.int(ty, 0),
        AShr if possible <= all >> 1 => body.binary_imm(LShr, x, count),
        _ if let y = body.strip_unwanted(x, wanted)
            && y != x =>
        {
            body.binary_imm(op, y, count)
        }
        _ if let Some((y, first)) = body.as_shift(x, op) => match first + count {
            total if total < width || op == AShr => body.binary_imm(op, y, total.min(width - 1)),
            _ => body.int(ty, 0),
        },
        Shl if let Some((y, first)) = body.as_shift(x, LShr).or(body.as_shift(x, AShr))
            && (first == count || is_exact && first < count) =>
        {
            if is_exact {
                body.binary_imm(Shl, y, count - first)
            } else {
                body.binary_imm(And, y, -1 << count)
            }
        }
        Shl if let Some((y, factor)) = body.as_binary_imm(x, Mul) => {
            body.binary_imm(Mul, y, factor << count)
        }
        LShr if let Some((y, first)) = body.as_shift(x, Shl)
            && first == count =>
        {
            body.binary_imm(And, y, (all >> count) as i64)
        }
        AShr if let Some((y, first)) = body.as_shift(x, Shl)
            && first == count =>
        {
            match width - count {
                _ if body.wrap_of(x).contains(Wrap::NO_SIGNED) => y,
                bits @ (8 | 16 | 32) => {
                    let narrow = body.cast(CastOp::Trunc, y, Type::int_of_bytes(bits as u32 / 8)?);
                    body.cast(CastOp::SExt, narrow, ty)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn fold_variables(
    body: &mut Body,
    op: BinaryOp,
    wrap: Wrap,
    a: Value,
    b: Value,
    ty: Type,
) -> Option<Value> {
    match op {
        Sub => fold_difference(body, wrap, a, b),
        Add | And | Or | Xor => {
            fold_commutative(body, op, a, b, ty).or_else(|| fold_commutative(body, op, b, a, ty))
        }
        SDiv | SRem if body.is_nonnegative(a) && body.is_nonnegative(b) => {
            Some(body.binary(if op == SDiv { UDiv } else { URem }, a, b))
        }
        UDiv | URem
            if let Some((one, count)) = body.as_binary(b, Shl)
                && body.as_int(one) == Some(1) =>
        {
            let (op, operand) = if op == UDiv {
                (LShr, count)
            } else {
                (And, body.binary_imm(Add, b, -1))
            };
            Some(body.binary(op, a, operand))
        }
        AShr if body.is_nonnegative(a) => Some(body.binary(LShr, a, b)),
        _ => None,
    }
}

fn fold_difference(body: &mut Body, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
    Some(match (body.as_binary(a, Add), body.as_binary(b, Add)) {
        (Some((x, y)), _) if x == b || y == b => {
            if x == b {
                y
            } else {
                x
            }
        }
        (_, Some((x, y))) if x == a || y == a => body.negate(if x == a { y } else { x }),
        (Some((x, y)), Some((z, w))) if x == z => body.binary(Sub, y, w),
        (_, Some((x, y))) if body.is_constant(a) && body.is_constant(y) => {
            let first = body.binary(Sub, a, y);
            body.binary(Sub, first, x)
        }
        _ if let Some(x) = body.as_negation(b) => {
            body.binary_with(Add, wrap & body.wrap_of(b) & Wrap::NO_SIGNED, a, x)
        }
        _ if let Some((x, y)) = body.as_binary(b, Sub)
            && x == a =>
        {
            y
        }
        _ if let Some((x, y)) = body.as_binary(b, Sub)
            && body.as_bits(a) == Some(0) =>
        {
            body.binary(Sub, y, x)
        }
        _ if let Some((x, y)) = body.as_binary(a, Sub)
            && x == b =>
        {
            body.negate(y)
        }
        _ => {
            return fold_distance(
                body,
                body.as_cast(a, CastOp::Bitcast)?,
                body.as_cast(b, CastOp::Bitcast)?,
            );
        }
    })
}

/// The bytes from one pointer to another that is derived from it.
fn fold_distance(body: &mut Body, to: Value, from: Value) -> Option<Value> {
    if let Op::Index {
        base,
        index,
        stride,
    } = *body.op(to)
        && base == from
    {
        return Some(body.binary_imm_with(Mul, Wrap::NO_SIGNED, index, stride.into()));
    }
    let (a, end) = body.constant_part(to);
    let (b, start) = body.constant_part(from);
    (a == b && body.ty(to) == Type::Ptr).then(|| body.size(end.wrapping_sub(start)))
}

/// Rules that are tried with the operands in both orders.
fn fold_commutative(body: &mut Body, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
    Some(match (op, *body.op(a)) {
        (
            Add,
            Op::Binary {
                op: Sub, lhs, rhs, ..
            },
        ) if rhs == b => lhs,
        (
            Add,
            Op::Binary {
                op: Sub, lhs, rhs, ..
            },
        ) if body.as_bits(lhs) == Some(0) => body.binary(Sub, b, rhs),
        (
            Xor,
            Op::Binary {
                op: Xor, lhs, rhs, ..
            },
        ) if lhs == b || rhs == b => {
            if lhs == b {
                rhs
            } else {
                lhs
            }
        }
        (
            And | Or,
            Op::Binary {
                op: inner @ (And | Or),
                lhs,
                rhs,
                ..
            },
        ) if lhs == b || rhs == b => {
            if inner == op {
                a
            } else {
                b
            }
        }
        (
            Add | Or | Xor,
            Op::Binary {
                op: Shl, lhs, rhs, ..
            },
        ) => return fold_rotation(body, op, lhs, rhs, b),
        (
            And | Or | Xor,
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            },
        ) if body.ty(arg) == Type::I1 => {
            let other = body
                .as_cast(b, CastOp::ZExt)
                .filter(|&other| body.ty(other) == Type::I1)?;
            let both = body.binary(op, arg, other);
            body.cast(CastOp::ZExt, both, ty)
        }
        (
            Or,
            Op::Binary {
                op: And, lhs, rhs, ..
            },
        ) if body.is_constant(rhs) => {
            let (_, other) = body
                .as_binary_imm(b, And)
                .filter(|&(same, _)| same == lhs)?;
            body.binary_imm(And, lhs, body.as_int(rhs)? | other)
        }
        (And | Or, Op::IntCompare { .. }) => return fold_two_tests(body, op == And, a, b),
        _ => return None,
    })
}

/// `x << count` combined with `other`, which may be the bits that fell off.
fn fold_rotation(
    body: &mut Body,
    op: BinaryOp,
    x: Value,
    count: Value,
    other: Value,
) -> Option<Value> {
    let (_, back) = body.as_binary(other, LShr).filter(|&(same, _)| same == x)?;
    let width = i64::from(body.bits_of(body.ty(x)));
    if let (Some(left @ 1..), Some(right @ 1..)) = (body.as_int(count), body.as_int(back)) {
        return (left.wrapping_add(right) == width).then(|| body.binary(RotateLeft, x, count));
    }
    // Only the low bits of a count matter, so masks and extensions of it are looked through.
    let low_bits = |mut value: Value| loop {
        value = match *body.op(value) {
            Op::Cast {
                op: CastOp::ZExt | CastOp::SExt,
                arg,
            } if body.ty(arg) != Type::I1 => arg,
            _ if let Some((inner, mask)) = body.as_binary_imm(value, And)
                && mask == width - 1 =>
            {
                inner
            }
            _ => break value,
        };
    };
    let complements = |a: Value, b: Value| {
        let (total, rest) = body.as_binary(low_bits(a), Sub)?;
        (body.as_int(total)? % width == 0 && low_bits(rest) == low_bits(b)).then_some(())
    };
    // With a count of zero both halves are `x`, which only `or` combines into `x`.
    let is_rotation = op == Or
        && complements(back, count)
            .or(complements(count, back))
            .is_some();
    is_rotation.then(|| body.binary(RotateLeft, x, count))
}
