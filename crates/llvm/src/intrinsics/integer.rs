//! The intrinsics on integers: overflow, saturation, order, and the counting and moving of bits.

use planum_ir::{BinaryOp, CastOp, IntCond, UnaryOp, Value, Wrap};

use crate::Result;
use crate::body::{Body, Val};
use crate::constants::{Constant, mask};
use crate::types::Ty;

impl Body<'_, '_> {
    /// `None` if the name is not one of these.
    pub(super) fn integer_intrinsic(
        &mut self,
        name: &str,
        result: Ty,
        operands: &[Val],
    ) -> Result<Option<Val>> {
        let Some(ty @ Ty::Int(bits)) = operands.first().map(|first| self.m.types.lane(first.ty))
        else {
            return Ok(None);
        };
        let op = |name: &str| {
            crate::body::arithmetic::binary_op(name.as_bytes())
                .filter(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))
        };
        let is_signed = name.starts_with('s');
        if let (Some(op), [lhs, rhs]) = (
            name.strip_suffix(".with.overflow")
                .and_then(|name| op(name.get(1..)?)),
            operands,
        ) {
            let (mut wrapped, overflowed) = self.checked(op, is_signed, lhs, rhs)?;
            wrapped.parts.push(overflowed);
            return Ok(Some(Val {
                ty: result,
                ..wrapped
            }));
        }
        if let ("experimental.cttz.elts", [mask, _]) = (name, operands) {
            return self.first_set_lane(mask, result).map(Some);
        }
        let arity = match name {
            "expect" | "expect.with.probability" | "annotation" => {
                return Ok(operands.first().cloned());
            }
            "ctpop" | "bswap" | "bitreverse" | "abs" | "ctlz" | "cttz" => 1,
            "smin" | "smax" | "umin" | "umax" | "scmp" | "ucmp" | "uadd.sat" | "usub.sat"
            | "sadd.sat" | "ssub.sat" => 2,
            "fshl" | "fshr" => 3,
            _ => return Ok(None),
        };
        let Some(inputs) = operands
            .get(..arity)
            .filter(|inputs| inputs.iter().all(|input| input.ty == inputs[0].ty))
        else {
            return self.mismatch();
        };
        if let ("abs" | "smin" | "smax" | "umin" | "umax", Ty::Int(_)) = (name, inputs[0].ty)
            && self.m.types.is_wide(bits)
        {
            return self.wide_choice(name, inputs).map(Some);
        }
        let is_zero_excluded = operands
            .get(1)
            .and_then(|flag| self.b.as_bits(*flag.parts.first()?))
            == Some(1);
        let inputs = Vec::from_iter(inputs);
        let result_lane = self.m.types.lane(result);
        let expand = |this: &mut Self, lane: &[Value]| match (name, lane) {
            ("ctpop" | "ctlz" | "cttz", &[value]) => {
                Ok(this.count_bits(name, bits, value, is_zero_excluded))
            }
            ("bswap" | "bitreverse", &[value]) => {
                Ok(this.reverse(name == "bitreverse", bits, value))
            }
            ("abs", &[value]) => {
                let zero = this.b.func.int(this.b.func.ty(value), 0);
                let negated = this.int_binary(BinaryOp::Sub, Wrap::empty(), bits, zero, value);
                let is_negative = this.int_compare(IntCond::SLt, bits, value, zero);
                Ok(this.b.select(is_negative, negated, value))
            }
            ("smin" | "smax" | "umin" | "umax" | "scmp" | "ucmp", &[a, b]) => {
                this.order(name, bits, a, b, result_lane)
            }
            (_, &[a, b]) => {
                let op = if name.ends_with("add.sat") {
                    BinaryOp::Add
                } else {
                    BinaryOp::Sub
                };
                this.saturated(op, is_signed, &Val::one(ty, a), &Val::one(ty, b))
            }
            _ => Ok(this.funnel_shift(name == "fshl", bits, lane[0], lane[1], lane[2])),
        };
        self.map_lanes(result, &inputs, expand).map(Some)
    }

    /// The number of the first lane that is not zero, or else the count of lanes.
    fn first_set_lane(&mut self, vector: &Val, result: Ty) -> Result<Val> {
        let lanes = self.lanes(vector);
        let mut first = self.materialize(result, &Constant::Bits(lanes.len() as u128))?;
        for (index, lane) in lanes.into_iter().enumerate().rev() {
            let is_set = Val::one(Ty::Int(1), self.b.compare_imm(IntCond::Ne, lane, 0));
            let here = self.materialize(result, &Constant::Bits(index as u128))?;
            first = self.select(&is_set, &here, &first)?;
        }
        Ok(first)
    }

    /// A minimum or maximum of integers in limbs. An absolute value is the greater of a number and
    /// its negation.
    fn wide_choice(&mut self, name: &str, inputs: &[Val]) -> Result<Val> {
        let a = &inputs[0];
        let zero = self.materialize(inputs[0].ty, &Constant::Zero)?;
        let b = &inputs
            .get(1)
            .cloned()
            .map_or_else(|| self.binary(BinaryOp::Sub, Wrap::empty(), &zero, a), Ok)?;
        let is_less = self.compare(
            if name.starts_with('u') {
                IntCond::ULt
            } else {
                IntCond::SLt
            },
            a,
            b,
        )?;
        if name.ends_with("min") {
            self.select(&is_less, a, b)
        } else {
            self.select(&is_less, b, a)
        }
    }

    /// The wrapped result, and whether it differs from the true one.
    fn checked(
        &mut self,
        op: BinaryOp,
        is_signed: bool,
        lhs: &Val,
        rhs: &Val,
    ) -> Result<(Val, Value)> {
        let (Ty::Int(bits), wrapped) = (lhs.ty, self.binary(op, Wrap::empty(), lhs, rhs)?) else {
            return self.mismatch();
        };
        if matches!(bits, 32 | 64) {
            let overflowed =
                self.b
                    .overflowed(op, is_signed, lhs.parts[0], rhs.parts[0], wrapped.parts[0]);
            return Ok((wrapped, overflowed));
        }
        let roomy = Ty::Int(
            if op == BinaryOp::Mul {
                2 * bits
            } else {
                bits + 1
            }
            .max(32),
        );
        let lhs = self.cast_integer(lhs, roomy, is_signed)?;
        let rhs = self.cast_integer(rhs, roomy, is_signed)?;
        let exact = self.binary(op, Wrap::empty(), &lhs, &rhs)?;
        let extended = self.cast_integer(&wrapped, roomy, is_signed)?;
        Ok((
            wrapped,
            self.compare(IntCond::Ne, &exact, &extended)?.parts[0],
        ))
    }

    fn saturated(&mut self, op: BinaryOp, is_signed: bool, lhs: &Val, rhs: &Val) -> Result<Value> {
        let bits = self.m.types.bits(lhs.ty);
        let (wrapped, overflowed) = self.checked(op, is_signed, lhs, rhs)?;
        let limit = if is_signed {
            let sign = self.with_constant(BinaryOp::AShr, lhs, (bits - 1).into())?;
            self.with_constant(BinaryOp::Xor, &sign, mask(bits) >> 1)?
        } else {
            self.materialize(
                lhs.ty,
                &Constant::Bits(if op == BinaryOp::Add { mask(bits) } else { 0 }),
            )?
        };
        Ok(self.b.select(overflowed, limit.parts[0], wrapped.parts[0]))
    }

    fn order(&mut self, name: &str, bits: u32, a: Value, b: Value, result: Ty) -> Result<Value> {
        let less = if name.starts_with('s') {
            IntCond::SLt
        } else {
            IntCond::ULt
        };
        let is_less = self.int_compare(less, bits, a, b);
        if !name.ends_with("cmp") {
            return Ok(if name.ends_with("min") {
                self.b.select(is_less, a, b)
            } else {
                self.b.select(is_less, b, a)
            });
        }
        let is_greater = self.int_compare(less, bits, b, a);
        let greater = self.cast_integer(&Val::one(Ty::Int(1), is_greater), result, false)?;
        let less = self.cast_integer(&Val::one(Ty::Int(1), is_less), result, false)?;
        Ok(self
            .binary(BinaryOp::Sub, Wrap::empty(), &greater, &less)?
            .parts[0])
    }

    fn count_bits(&mut self, name: &str, bits: u32, value: Value, is_zero_excluded: bool) -> Value {
        let ty = self.b.ty(value);
        let value = self.numeric(value);
        let (op, unused) = match name {
            "ctpop" => (UnaryOp::Popcount, 0),
            "cttz" => (UnaryOp::Ctz, 0),
            _ => (UnaryOp::Clz, self.width(value) - bits),
        };
        let mut count = self.b.unary(op, value);
        if unused > 0 {
            count = self.b.binary_imm(BinaryOp::Sub, count, unused.into());
        }
        if op != UnaryOp::Popcount && !is_zero_excluded {
            let is_zero = self.b.compare_imm(IntCond::Eq, value, 0);
            let all = self.b.func.int(self.b.func.ty(value), bits.into());
            count = self.b.select(is_zero, all, count);
        }
        self.b.resize(CastOp::ZExt, count, ty)
    }

    /// Reverses the bytes, and if `bits_too` the bits in each.
    fn reverse(&mut self, bits_too: bool, bits: u32, value: Value) -> Value {
        let ty = self.b.ty(value);
        let width = self.width(value);
        let mut reversed = if width > 8 {
            self.b.unary(UnaryOp::ByteSwap, value)
        } else {
            value
        };
        if bits_too && bits > 1 {
            // Swaps the halves of each byte, then of each half, then of each quarter.
            for (distance, pattern) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
                let keep = self.b.constant(ty, u128::from_le_bytes([pattern; 16]));
                let low = self.b.binary(BinaryOp::And, reversed, keep);
                let high = self.b.binary_imm(BinaryOp::LShr, reversed, distance);
                let up = self.b.binary_imm(BinaryOp::Shl, low, distance);
                let down = self.b.binary(BinaryOp::And, high, keep);
                reversed = self.b.binary(BinaryOp::Or, up, down);
            }
        }
        if width > bits {
            self.b
                .binary_imm(BinaryOp::LShr, reversed, (width - bits).into())
        } else {
            reversed
        }
    }

    fn funnel_shift(
        &mut self,
        is_left: bool,
        bits: u32,
        high: Value,
        low: Value,
        count: Value,
    ) -> Value {
        let ty = self.b.ty(high);
        if bits == 1 {
            return if is_left { high } else { low };
        }
        if high == low && bits == self.width(high) {
            let zero = self.b.int(ty, 0);
            let count = match self.b.as_bits(count) {
                _ if is_left => count,
                Some(known) => self.b.constant(ty, known.wrapping_neg() % u128::from(bits)),
                None => self.b.binary(BinaryOp::Sub, zero, count),
            };
            return self.b.binary(BinaryOp::RotateLeft, high, count);
        }
        let (kept, toward, other, back) = if is_left {
            (high, BinaryOp::Shl, low, BinaryOp::LShr)
        } else {
            (low, BinaryOp::LShr, high, BinaryOp::Shl)
        };
        let (near, far) = match self
            .b
            .as_bits(count)
            .map(|count| (count % u128::from(bits)) as i64)
        {
            Some(0) => return kept,
            Some(count) => (
                self.b.binary_imm(toward, kept, count),
                self.b.binary_imm(back, other, i64::from(bits) - count),
            ),
            None => {
                // Two steps, since the whole width is no valid count.
                let count = self.b.binary_imm(BinaryOp::URem, count, bits.into());
                let most = self.b.int(ty, (bits - 1).into());
                let other = self.b.binary_imm(back, other, 1);
                let rest = self.b.binary(BinaryOp::Sub, most, count);
                (
                    self.b.binary(toward, kept, count),
                    self.b.binary(back, other, rest),
                )
            }
        };
        let joined = self.b.binary(BinaryOp::Or, near, far);
        self.masked(joined, bits)
    }
}
