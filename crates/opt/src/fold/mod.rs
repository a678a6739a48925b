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
mod integer;

pub use compare::{Range, implies};
pub use constants::compare_bits;
use planum_ir::*;

use crate::body::Body;

impl Body<'_> {
    /// A simpler value for a pure operation, if there is one.
    #[inline]
    pub fn fold(&mut self, op: Op, ty: Type) -> Option<Value> {
        const MAX_DEPTH: u32 = 12;
        if self.fold_depth == MAX_DEPTH {
            return None;
        }
        self.fold_depth += 1;
        let folded = self.apply_rules(op, ty);
        self.fold_depth -= 1;
        folded
    }

    fn apply_rules(&mut self, op: Op, ty: Type) -> Option<Value> {
        match op {
            Op::Cast { op, arg } => self.fold_cast(op, arg, ty),
            Op::Select {
                cond,
                then,
                otherwise,
            } => self.fold_select(cond, then, otherwise),
            Op::Extract { from, index } => self.fold_extract(from, index, ty),
            Op::Build(parts) => self.reduce(parts, ty),
            Op::Move(value) => Some(value),
            _ if !ty.is_scalar() => None,
            Op::Unary { op, arg } => self.fold_unary(op, arg, ty),
            Op::Binary { op, lhs, rhs, .. } if op.is_float() => self.fold_float(op, lhs, rhs, ty),
            Op::Binary { op, wrap, lhs, rhs } => self.fold_integer(op, wrap, lhs, rhs, ty),
            Op::IntCompare { cond, lhs, rhs } => self.fold_compare(cond, lhs, rhs),
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => self.fold_float_compare(cond, signals, lhs, rhs),
            Op::Index {
                base,
                index,
                stride,
            } => self.fold_index(base, index, stride),
            _ => None,
        }
    }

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

    fn fold_extract(&mut self, from: Value, index: u32, ty: Type) -> Option<Value> {
        match *self.op(from) {
            Op::Build(parts) => Some(self.list(parts)[index as usize]),
            Op::Splat(value) => Some(value),
            Op::Undef => Some(self.undef(ty)),
            _ => None,
        }
    }

    /// A whole that is built from its own fields, each in its own place, is that whole.
    fn reduce(&mut self, parts: ValueList, ty: Type) -> Option<Value> {
        let parts = self.list(parts);
        let Op::Extract { from, .. } = *self.op(*parts.first()?) else {
            return None;
        };
        let is_own = |(index, &part): (u32, &Value)| *self.op(part) == Op::Extract { from, index };
        (self.ty(from) == ty && (0..).zip(parts).all(is_own)).then_some(from)
    }

    fn fold_select(&mut self, cond: Value, then: Value, otherwise: Value) -> Option<Value> {
        if let Some(holds) = self.as_bits(cond) {
            return Some(if holds != 0 { then } else { otherwise });
        }
        if then == otherwise || self.is_undef(otherwise) || self.is_undef(cond) {
            return Some(then);
        }
        if self.is_undef(then) {
            return Some(otherwise);
        }
        if let Some((inverse, -1)) = self.as_binary_imm(cond, BinaryOp::Xor) {
            return Some(self.select(inverse, otherwise, then));
        }
        let ty = self.ty(then);
        if !ty.is_int() || ty == Type::I128 {
            return None;
        }
        if let Op::IntCompare {
            cond: test @ (IntCond::Eq | IntCond::Ne),
            lhs,
            rhs,
        } = *self.op(cond)
            && ((lhs, rhs) == (then, otherwise) || (rhs, lhs) == (then, otherwise))
        {
            return Some(if test == IntCond::Eq { otherwise } else { then });
        }
        Some(match (self.as_int(then), self.as_int(otherwise)) {
            (_, Some(0)) if ty == Type::I1 => self.binary(BinaryOp::And, cond, then),
            (Some(-1), _) if ty == Type::I1 => self.binary(BinaryOp::Or, cond, otherwise),
            (Some(0), _) if ty == Type::I1 => {
                let inverse = self.not(cond);
                self.binary(BinaryOp::And, inverse, otherwise)
            }
            (_, Some(-1)) if ty == Type::I1 => {
                let inverse = self.not(cond);
                self.binary(BinaryOp::Or, inverse, then)
            }
            (Some(a), Some(b)) => {
                let is_step = |high: i64, low: i64| {
                    high.wrapping_sub(low) == 1 || low == 0 && high > 0 && high.count_ones() == 1
                };
                let (test, high, low) = match (is_step(a, b), is_step(b, a)) {
                    (true, _) => (cond, a, b),
                    (_, true) => (self.not(cond), b, a),
                    _ => return None,
                };
                let bit = self.cast(CastOp::ZExt, test, ty);
                let step = self.binary_imm(BinaryOp::Mul, bit, high.wrapping_sub(low));
                self.binary_imm(BinaryOp::Add, step, low)
            }
            _ if let Some((count, 1)) = self.as_binary_imm(then, BinaryOp::Add)
                && count == otherwise =>
            {
                let bit = self.cast(CastOp::ZExt, cond, ty);
                self.binary(BinaryOp::Add, count, bit)
            }
            _ => return None,
        })
    }

    fn fold_index(&mut self, base: Value, index: Value, stride: u32) -> Option<Value> {
        if stride == 0 || self.is_undef(index) {
            return Some(base);
        }
        if let Some(count) = self.as_int(index) {
            return self.fold_offset(base, count.wrapping_mul(stride.into()), stride == 1);
        }
        if let Some((rest, more)) = self.as_binary_imm(index, BinaryOp::Add) {
            let inner = self.index(base, rest, stride);
            return Some(self.offset(inner, more.wrapping_mul(stride.into())));
        }
        if let Op::Index {
            base: start,
            index: bytes,
            stride: 1,
        } = *self.op(base)
            && let Some(bytes) = self.as_int(bytes)
        {
            let inner = self.index(start, index, stride);
            return Some(self.offset(inner, bytes));
        }
        if let Some((rest, count @ 1..=3)) = self.as_shift(index, BinaryOp::Shl)
            && stride <= 8 >> count
        {
            return Some(self.index(base, rest, stride << count));
        }
        // `p + (q - p)` must stay: it points into the object of `p`. Only the scaling cancels.
        if let Some((bytes, count)) = self.as_shift(index, BinaryOp::AShr)
            && self.wrap_of(index).contains(Wrap::EXACT)
            && stride > 1
            && 1 << count == u64::from(stride)
        {
            return Some(self.index(base, bytes, 1));
        }
        None
    }

    fn fold_offset(&mut self, base: Value, bytes: i64, is_canonical: bool) -> Option<Value> {
        let total = |offset: i32| i32::try_from(bytes.checked_add(offset.into())?).ok();
        Some(match *self.op(base) {
            _ if bytes == 0 => base,
            Op::Global { global, offset } if let Some(offset) = total(offset) => {
                self.intern(Op::Global { global, offset }, Type::Ptr)
            }
            Op::Slot { slot, offset } if let Some(offset) = total(offset) => {
                self.intern(Op::Slot { slot, offset }, Type::Ptr)
            }
            Op::Const(bits) => self.int(Type::Ptr, bytes.wrapping_add(bits.low() as i64)),
            Op::Index {
                base,
                index,
                stride: 1,
            } if let Some(more) = self.as_int(index) => self.offset(base, bytes.wrapping_add(more)),
            _ if is_canonical => return None,
            _ => self.offset(base, bytes),
        })
    }
}
