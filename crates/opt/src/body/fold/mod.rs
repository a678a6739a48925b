//! Constant folding and algebraic rules, which look at an instruction and the few that feed it.
//!
//! A rule gives the value that replaces the instruction, and may make new ones at the cursor.
//! Constants end up on the right, a subtracted constant becomes an addition, and constant
//! offsets move to the outside of an address. An `undef` operand of arithmetic counts as zero.

mod bits;
mod builtins;
mod casts;
mod compare;
mod constants;
mod fast_math;
mod integer;
mod vectors;

pub use builtins::{fold_library_call, fold_load};
pub use compare::{Range, implies, test_range};
pub use constants::compare_bits;
use planum_ir::*;

use self::casts::fold_cast;
use self::compare::fold_compare;
use self::constants::fold_float;
use self::constants::fold_float_compare;
use self::constants::fold_unary;
use self::integer::fold_integer;
use crate::body::{Body, Context};

impl Context<'_> {
    #[inline]
    pub fn as_binary(&self, value: Value, wanted: BinaryOp) -> Option<(Value, Value)> {
        match *self.op(value) {
            Op::Binary { op, lhs, rhs, .. } if op == wanted => Some((lhs, rhs)),
            _ => None,
        }
    }

    #[inline]
    pub fn as_binary_imm(&self, value: Value, wanted: BinaryOp) -> Option<(Value, i64)> {
        let (lhs, rhs) = self.as_binary(value, wanted)?;
        Some((lhs, self.as_int(rhs)?))
    }

    /// A shift by a constant that is less than the width.
    #[inline]
    pub fn as_shift(&self, value: Value, wanted: BinaryOp) -> Option<(Value, i64)> {
        self.as_binary_imm(value, wanted)
            .filter(|(_, count)| (0..self.bits_of(self.ty(value)).into()).contains(count))
    }

    #[inline]
    pub fn as_cast(&self, value: Value, wanted: CastOp) -> Option<Value> {
        match *self.op(value) {
            Op::Cast { op, arg } if op == wanted => Some(arg),
            _ => None,
        }
    }

    pub fn as_negation(&self, value: Value) -> Option<Value> {
        self.as_binary(value, BinaryOp::Sub)
            .filter(|&(lhs, _)| self.as_bits(lhs) == Some(0))
            .map(|(_, rhs)| rhs)
    }

    #[inline]
    pub fn wrap_of(&self, value: Value) -> Wrap {
        if let Op::Binary { wrap, .. } = *self.op(value) {
            wrap
        } else {
            Wrap::empty()
        }
    }
}

/// A simpler value for a pure operation, if there is one.
#[inline]
pub fn fold(body: &mut Body, op: Op, ty: Type) -> Option<Value> {
    /// Rules make instructions, which are folded in their turn. This ends any circle of rules.
    const MAX_DEPTH: u32 = 12;
    if body.fold_depth == MAX_DEPTH {
        return None;
    }
    body.fold_depth += 1;
    let folded = apply_rules(body, op, ty);
    body.fold_depth -= 1;
    folded
}

fn apply_rules(body: &mut Body, op: Op, ty: Type) -> Option<Value> {
    match op {
        Op::Cast { op, arg } => fold_cast(body, op, arg, ty),
        Op::Select {
            cond,
            then,
            otherwise,
        } => fold_select(body, cond, then, otherwise),
        Op::Extract { from, index } => fold_extract(body, from, index, ty),
        Op::Build(parts) => reduce(body, parts, ty),
        Op::Move(value) => Some(value),
        _ if !ty.is_scalar() => vectors::fold_vector(body, op),
        Op::Unary { op, arg } => fold_unary(body, op, arg, ty),
        Op::Binary { op, lhs, rhs, .. } if op.is_float() => fold_float(body, op, lhs, rhs, ty),
        Op::Binary { op, wrap, lhs, rhs } => fold_integer(body, op, wrap, lhs, rhs, ty),
        Op::IntCompare { cond, lhs, rhs } => fold_compare(body, cond, lhs, rhs),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => fold_float_compare(body, cond, signals, lhs, rhs),
        Op::Index {
            base,
            index,
            stride,
        } => fold_index(body, base, index, stride),
        _ => None,
    }
}

fn fold_extract(body: &mut Body, from: Value, index: u32, ty: Type) -> Option<Value> {
    match *body.op(from) {
        Op::Build(parts) => Some(body.list(parts)[index as usize]),
        Op::Splat(value) => Some(value),
        Op::Undef => Some(body.undef(ty)),
        _ => None,
    }
}

/// A whole that is built from its own fields, each in its own place, is that whole.
fn reduce(body: &mut Body, parts: ValueList, ty: Type) -> Option<Value> {
    let parts = body.list(parts);
    let Op::Extract { from, .. } = *body.op(*parts.first()?) else {
        return None;
    };
    let is_own = |(index, &part): (u32, &Value)| *body.op(part) == Op::Extract { from, index };
    (body.ty(from) == ty && (0..).zip(parts).all(is_own)).then_some(from)
}

fn fold_select(body: &mut Body, cond: Value, then: Value, otherwise: Value) -> Option<Value> {
    if let Some(holds) = body.as_bits(cond) {
        return Some(if holds != 0 { then } else { otherwise });
    }
    if then == otherwise || body.is_undef(otherwise) || body.is_undef(cond) {
        return Some(then);
    }
    if body.is_undef(then) {
        return Some(otherwise);
    }
    if let Some((inverse, -1)) = body.as_binary_imm(cond, BinaryOp::Xor) {
        return Some(body.select(inverse, otherwise, then));
    }
    let ty = body.ty(then);
    if !ty.is_int() || ty == Type::I128 {
        return None;
    }
    if let Op::IntCompare {
        cond: test @ (IntCond::Eq | IntCond::Ne),
        lhs,
        rhs,
    } = *body.op(cond)
        && ((lhs, rhs) == (then, otherwise) || (rhs, lhs) == (then, otherwise))
    {
        return Some(if test == IntCond::Eq { otherwise } else { then });
    }
    select_as_arithmetic(body, cond, then, otherwise)
}

/// A choice between truth values, or between integers that a bit tells apart.
fn select_as_arithmetic(
    body: &mut Body,
    cond: Value,
    then: Value,
    otherwise: Value,
) -> Option<Value> {
    let ty = body.ty(then);
    Some(match (body.as_int(then), body.as_int(otherwise)) {
        (_, Some(0)) if ty == Type::I1 => body.binary(BinaryOp::And, cond, then),
        (Some(-1), _) if ty == Type::I1 => body.binary(BinaryOp::Or, cond, otherwise),
        (Some(0), _) if ty == Type::I1 => {
            let inverse = body.not(cond);
            body.binary(BinaryOp::And, inverse, otherwise)
        }
        (_, Some(-1)) if ty == Type::I1 => {
            let inverse = body.not(cond);
            body.binary(BinaryOp::Or, inverse, then)
        }
        (Some(a), Some(b)) => {
            let is_step = |high: i64, low: i64| {
                high.wrapping_sub(low) == 1 || low == 0 && high > 0 && high.count_ones() == 1
            };
            let (test, high, low) = match (is_step(a, b), is_step(b, a)) {
                (true, _) => (cond, a, b),
                (_, true) => (body.not(cond), b, a),
                _ => return None,
            };
            let bit = body.cast(CastOp::ZExt, test, ty);
            let step = body.binary_imm(BinaryOp::Mul, bit, high.wrapping_sub(low));
            body.binary_imm(BinaryOp::Add, step, low)
        }
        _ if let Some((count, 1)) = body.as_binary_imm(then, BinaryOp::Add)
            && count == otherwise =>
        {
            let bit = body.cast(CastOp::ZExt, cond, ty);
            body.binary(BinaryOp::Add, count, bit)
        }
        _ => return None,
    })
}

fn fold_index(body: &mut Body, base: Value, index: Value, stride: u32) -> Option<Value> {
    if stride == 0 || body.is_undef(index) {
        return Some(base);
    }
    if let Some(count) = body.as_int(index) {
        return fold_offset(body, base, count.wrapping_mul(stride.into()), stride == 1);
    }
    if let Some((rest, more)) = body.as_binary_imm(index, BinaryOp::Add) {
        let inner = body.index(base, rest, stride);
        return Some(body.offset(inner, more.wrapping_mul(stride.into())));
    }
    // `table[byte + 256]`
    if let Some(narrow) = body.as_cast(index, CastOp::ZExt)
        && let Some((rest, more @ 1..)) = body.as_binary_imm(narrow, BinaryOp::Add)
        && body.possible_bits(rest) <= body.mask_of(body.ty(rest)) - more as u64
    {
        let rest = body.cast(CastOp::ZExt, rest, body.ty(index));
        let inner = body.index(base, rest, stride);
        return Some(body.offset(inner, more.wrapping_mul(stride.into())));
    }
    if let Op::Index {
        base: start,
        index: bytes,
        stride: 1,
    } = *body.op(base)
        && let Some(bytes) = body.as_int(bytes)
    {
        let inner = body.index(start, index, stride);
        return Some(body.offset(inner, bytes));
    }
    // Address modes scale by up to eight.
    if let Some((rest, count @ 1..=3)) = body.as_shift(index, BinaryOp::Shl)
        && stride <= 8 >> count
    {
        return Some(body.index(base, rest, stride << count));
    }
    // `p + (q - p)` must stay: it points into the object of `p`. Only the scaling cancels.
    if let Some((bytes, count)) = body.as_shift(index, BinaryOp::AShr)
        && body.wrap_of(index).contains(Wrap::EXACT)
        && stride > 1
        && 1 << count == u64::from(stride)
    {
        return Some(body.index(base, bytes, 1));
    }
    None
}

fn fold_offset(body: &mut Body, base: Value, bytes: i64, is_canonical: bool) -> Option<Value> {
    let total = |offset: i32| i32::try_from(bytes.checked_add(offset.into())?).ok();
    Some(match *body.op(base) {
        _ if bytes == 0 => base,
        Op::Global { global, offset } if let Some(offset) = total(offset) => {
            body.intern(Op::Global { global, offset }, Type::Ptr)
        }
        Op::Slot { slot, offset } if let Some(offset) = total(offset) => {
            body.intern(Op::Slot { slot, offset }, Type::Ptr)
        }
        Op::Const(bits) => body.int(Type::Ptr, bytes.wrapping_add(bits.low() as i64)),
        Op::Index {
            base,
            index,
            stride: 1,
        } if let Some(more) = body.as_int(index) => body.offset(base, bytes.wrapping_add(more)),
        _ if is_canonical => return None,
        _ => body.offset(base, bytes),
    })
}
