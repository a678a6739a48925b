//! Integers that are wider than any of the target's, as 64-bit limbs with the lowest first.
//!
//! They come from groups of bit-fields, merged copies and overflow checks. Division is left out.

use planum_ir::{BinaryOp, CastOp, IntCond, Type, Value};

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::types::Ty;

/// How many bits of the top limb are used.
fn top_bits(bits: u32) -> u32 {
    (bits - 1) % 64 + 1
}

impl Body<'_, '_> {
    /// An integer of any width as `count` limbs, extended as `is_signed` says.
    fn limbs(&mut self, operand: &Val, count: usize, is_signed: bool) -> Parts {
        let bits = self.m.types.bits(operand.ty);
        let mut limbs = operand.parts.clone();
        if let [whole] = limbs[..] {
            let extension = if is_signed && bits == 1 {
                CastOp::SExt
            } else {
                CastOp::ZExt
            };
            limbs[0] = self.resize(extension, whole, Type::I64);
            if bits > 64 {
                let high = self.b.binary_imm(BinaryOp::LShr, whole, 64);
                limbs.push(self.resize(CastOp::ZExt, high, Type::I64));
            }
        }
        let top = limbs.len() - 1;
        let mut fill = self.b.int(Type::I64, 0);
        if is_signed {
            limbs[top] = self.signed(limbs[top], top_bits(bits));
            fill = self.b.binary_imm(BinaryOp::AShr, limbs[top], 63);
        }
        limbs.resize(count, fill);
        limbs
    }

    /// The integer of `bits` bits that exactly enough limbs make.
    fn join_limbs(&mut self, mut limbs: Parts, bits: u32) -> Val {
        let top = limbs.len() - 1;
        limbs[top] = self.masked(limbs[top], top_bits(bits));
        let Some(ty) = self.m.types.single(Ty::Int(bits)) else {
            return Val {
                ty: Ty::Int(bits),
                parts: limbs,
            };
        };
        let mut whole = self.resize(CastOp::ZExt, limbs[0], ty);
        if let Some(&high) = limbs.get(1) {
            let high = self.resize(CastOp::ZExt, high, ty);
            let high = self.b.binary_imm(BinaryOp::Shl, high, 64);
            whole = self.b.binary(BinaryOp::Or, whole, high);
        }
        Val::one(Ty::Int(bits), whole)
    }

    pub fn wide_cast(&mut self, operand: &Val, bits: u32, is_signed: bool) -> Val {
        let limbs = self.limbs(operand, bits.div_ceil(64) as usize, is_signed);
        self.join_limbs(limbs, bits)
    }

    pub fn wide_binary(&mut self, op: BinaryOp, lhs: &Val, rhs: &Val) -> Result<Val> {
        let bits = self.m.types.bits(lhs.ty);
        let limbs = match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                let parts = lhs
                    .parts
                    .iter()
                    .zip(&rhs.parts)
                    .map(|(&a, &b)| self.b.binary(op, a, b))
                    .collect();
                return Ok(Val { ty: lhs.ty, parts });
            }
            BinaryOp::Add | BinaryOp::Sub => self.carry_chain(op, &lhs.parts, &rhs.parts),
            BinaryOp::Mul => self.product(&lhs.parts, &rhs.parts)?,
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let mut limbs = self.limbs(lhs, lhs.parts.len() + 1, op == BinaryOp::AShr);
                let fill = limbs.pop().expect("one more limb was asked for");
                self.shifted(limbs, fill, op == BinaryOp::Shl, rhs.parts[0])
            }
            _ => {
                return self
                    .m
                    .unsupported(format_args!("'{}' on i{bits}", op.name()));
            }
        };
        Ok(self.join_limbs(limbs, bits))
    }

    fn carry_chain(&mut self, op: BinaryOp, lhs: &[Value], rhs: &[Value]) -> Parts {
        let mut carry = self.b.int(Type::I64, 0);
        let step = |(&a, &b): (&Value, &Value)| {
            let partial = self.b.binary(op, a, b);
            let limb = self.b.binary(op, partial, carry);
            let first = self.b.overflowed(op, false, a, b, partial);
            let second = self.b.overflowed(op, false, partial, carry, limb);
            let either = self.b.binary(BinaryOp::Or, first, second);
            carry = self.b.cast(CastOp::ZExt, either, Type::I64);
            limb
        };
        lhs.iter().zip(rhs).map(step).collect()
    }

    fn product(&mut self, lhs: &[Value], rhs: &[Value]) -> Result<Parts> {
        self.m.spend(1024 * (lhs.len() as u64).pow(2))?;
        let mut total: Parts = smallvec::smallvec![self.b.int(Type::I64, 0); lhs.len()];
        for (place, &factor) in rhs.iter().enumerate() {
            for (op, place) in [(BinaryOp::Mul, place), (BinaryOp::UMulHigh, place + 1)] {
                let row: Parts = lhs[..lhs.len() - place]
                    .iter()
                    .map(|&limb| self.b.binary(op, limb, factor))
                    .collect();
                let sum = self.carry_chain(BinaryOp::Add, &total[place..], &row);
                total[place..].copy_from_slice(&sum);
            }
        }
        Ok(total)
    }

    /// A shift by a variable is one by each power of two, taken or not.
    fn shifted(&mut self, mut limbs: Parts, fill: Value, is_left: bool, count: Value) -> Parts {
        if let Some(count) = self.b.as_bits(count) {
            return self.shifted_by(&limbs, fill, is_left, count.min(1 << 20) as usize);
        }
        for bit in 0..=(64 * limbs.len() - 1).ilog2() {
            let is_set = self.b.binary_imm(BinaryOp::And, count, 1 << bit);
            let is_set = self.b.compare_imm(IntCond::Ne, is_set, 0);
            let moved = self.shifted_by(&limbs, fill, is_left, 1 << bit);
            limbs = moved
                .into_iter()
                .zip(limbs)
                .map(|(moved, kept)| self.b.select(is_set, moved, kept))
                .collect();
        }
        limbs
    }

    fn shifted_by(&mut self, limbs: &[Value], fill: Value, is_left: bool, count: usize) -> Parts {
        let whole = count / 64;
        let rest = (count % 64) as i64;
        let source = |place: usize, distance: usize| {
            let from = if is_left {
                place.checked_sub(distance)
            } else {
                Some(place + distance)
            };
            from.and_then(|from| limbs.get(from).copied())
                .unwrap_or(fill)
        };
        let (toward, back) = if is_left {
            (BinaryOp::Shl, BinaryOp::LShr)
        } else {
            (BinaryOp::LShr, BinaryOp::Shl)
        };
        let limb = |place: usize| {
            if rest == 0 {
                return source(place, whole);
            }
            let near = self.b.binary_imm(toward, source(place, whole), rest);
            let far = self.b.binary_imm(back, source(place, whole + 1), 64 - rest);
            self.b.binary(BinaryOp::Or, near, far)
        };
        (0..limbs.len()).map(limb).collect()
    }

    /// The highest limbs that differ decide.
    pub fn wide_compare(&mut self, cond: IntCond, lhs: &Val, rhs: &Val) -> Value {
        let [lhs, rhs] =
            [lhs, rhs].map(|operand| self.limbs(operand, operand.parts.len(), cond.is_signed()));
        let mut holds = self.b.compare(cond.unsigned(), lhs[0], rhs[0]);
        for place in 1..lhs.len() {
            let is_equal = self.b.compare(IntCond::Eq, lhs[place], rhs[place]);
            let here = self.b.compare(
                if place + 1 == lhs.len() {
                    cond
                } else {
                    cond.unsigned()
                },
                lhs[place],
                rhs[place],
            );
            holds = self.b.select(is_equal, holds, here);
        }
        holds
    }
}
