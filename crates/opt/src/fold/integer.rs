//! Rules for integer arithmetic.

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::constants::integer_result;
use crate::body::Body;

impl Body<'_> {
    pub(super) fn fold_integer(
        &mut self,
        op: BinaryOp,
        wrap: Wrap,
        lhs: Value,
        rhs: Value,
        ty: Type,
    ) -> Option<Value> {
        match (*self.op(lhs), *self.op(rhs)) {
            (Op::Const(a), Op::Const(b)) => integer_result(op, a.get(), b.get(), self.bits_of(ty))
                .map(|bits| self.constant(ty, bits)),
            (Op::Undef, _) => {
                let zero = self.int(ty, 0);
                Some(self.binary(op, zero, rhs))
            }
            (_, Op::Undef) if !op.is_division() => Some(self.binary_imm(op, lhs, 0)),
            (Op::Const(_), _) if op.is_commutative() => Some(self.binary_with(op, wrap, rhs, lhs)),
            (Op::Const(a), _)
                if a.get() == 0 && op != Sub || op == AShr && self.as_int(lhs) == Some(-1) =>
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
            (_, Op::Const(_)) => self.fold_with_constant(op, wrap, lhs, self.as_int(rhs)?, ty),
            _ if lhs == rhs && matches!(op, And | Or) => Some(lhs),
            _ if lhs == rhs && matches!(op, Sub | Xor) => Some(self.int(ty, 0)),
            _ if ty == Type::I128 => None,
            _ => self.fold_variables(op, wrap, lhs, rhs, ty),
        }
    }

    fn fold_with_constant(
        &mut self,
        op: BinaryOp,
        wrap: Wrap,
        x: Value,
        c: i64,
        ty: Type,
    ) -> Option<Value> {
        let (width, unsigned) = (i64::from(self.bits_of(ty)), c as u64 & self.mask_of(ty));
        let log2 = unsigned
            .is_power_of_two()
            .then(|| i64::from(unsigned.trailing_zeros()));
        let is_least = log2 == Some(width - 1);
        Some(match (op, c) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft, 0)
            | (Mul | SDiv | UDiv, 1)
            | (And, -1) => x,
            (And | Mul | SMulHigh | UMulHigh, 0) | (SRem | URem, 1) | (SRem, -1) => self.int(ty, 0),
            (Or, -1) => self.int(ty, -1),
            (Mul | SDiv, -1) => self.negate(x),
            (Sub, _) => self.binary_imm_with(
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
                self.binary_imm_with(Shl, if is_least { Wrap::empty() } else { wrap }, x, count)
            }
            (UDiv, _) if let Some(count) = log2 => self.binary_imm_with(LShr, wrap, x, count),
            (URem, _) if log2.is_some() => self.binary_imm(And, x, c.wrapping_sub(1)),
            (SDiv, 1..)
                if let Some(count) = log2
                    && wrap.contains(Wrap::EXACT) =>
            {
                self.binary_imm_with(AShr, wrap, x, count)
            }
            (SDiv | SRem, 1..) if self.is_nonnegative(x) => {
                self.binary_imm(if op == SDiv { UDiv } else { URem }, x, c)
            }
            (UDiv, _) if self.possible_bits(x) < unsigned => self.int(ty, 0),
            (URem, _) if self.possible_bits(x) < unsigned => x,
            (SDiv, 1..)
                if self.as_binary_imm(x, Mul).is_some_and(|(_, by)| by == c)
                    && self.wrap_of(x).contains(Wrap::NO_SIGNED) =>
            {
                self.as_binary(x, Mul)?.0
            }
            (Add | Mul | And | Or | Xor, _) if let Some((y, d)) = self.as_binary_imm(x, op) => {
                let both = integer_result(op, c as u128, d as u128, 128)? as i128;
                let fits = both >> (width - 1) == both >> 127;
                let kept = if fits {
                    wrap & self.wrap_of(x) & Wrap::NO_SIGNED
                } else {
                    Wrap::empty()
                };
                self.binary_imm_with(op, kept, y, both as i64)
            }
            (Add, _)
                if let Some((first, y)) = self.as_binary(x, Sub)
                    && let Some(d) = self.as_int(first) =>
            {
                let sum = self.int(ty, c.wrapping_add(d));
                self.binary(Sub, sum, y)
            }
            (Add, 1) if let Some((y, -1)) = self.as_binary_imm(x, Xor) => self.negate(y),
            (Mul, _) if let Some((y, count)) = self.as_shift(x, Shl) => {
                self.binary_imm(Mul, y, c << count)
            }
            (Mul, _)
                if let Some((y, count)) = self.as_shift(x, AShr)
                    && self.wrap_of(x).contains(Wrap::EXACT)
                    && c.trailing_zeros() >= count as u32 =>
            {
                self.binary_imm(Mul, y, c >> count)
            }
            (And, _) => return self.fold_mask(x, unsigned, ty),
            (Or, _) if self.possible_bits(x) & !unsigned == 0 => self.int(ty, c),
            (Or, _)
                if let y = self.strip_unwanted(x, !unsigned & self.mask_of(ty))
                    && y != x =>
            {
                self.binary_imm(Or, y, c)
            }
            (Xor, _) => return self.fold_flip(x, c),
            (Shl | LShr | AShr, 1..) if c < width => return self.fold_shift(op, x, c, ty),
            _ => return None,
        })
    }

    fn fold_flip(&mut self, x: Value, flipped: i64) -> Option<Value> {
        Some(match *self.op(x) {
            Op::IntCompare { cond, lhs, rhs } => self.compare(cond.inverse(), lhs, rhs),
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => self.emit(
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
            } if flipped == 1 && self.ty(arg) == Type::I1 => {
                let inverse = self.not(arg);
                self.cast(CastOp::ZExt, inverse, self.ty(x))
            }
            _ => return None,
        })
    }

    fn fold_mask(&mut self, x: Value, mask: u64, ty: Type) -> Option<Value> {
        let possible = self.possible_bits(x);
        Some(match *self.op(x) {
            _ if possible & mask == 0 => self.int(ty, 0),
            _ if possible & !mask == 0 => x,
            _ if let y = self.strip_unwanted(x, mask)
                && y != x =>
            {
                self.binary_imm(And, y, mask as i64)
            }
            Op::Cast {
                op: CastOp::SExt,
                arg,
            } if mask & !self.mask_of(self.ty(arg)) == 0 => {
                let wide = self.cast(CastOp::ZExt, arg, ty);
                self.binary_imm(And, wide, mask as i64)
            }
            // The bits above a narrowed value are masked off anyway.
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            } if let Some(wide) = self.as_cast(arg, CastOp::Trunc)
                && self.ty(wide) == ty =>
            {
                self.binary_imm(And, wide, (mask & possible) as i64)
            }
            _ if let Some((y, count)) = self.as_shift(x, AShr)
                && mask & !(self.mask_of(ty) >> count) == 0 =>
            {
                let shifted = self.binary_imm(LShr, y, count);
                self.binary_imm(And, shifted, mask as i64)
            }
            _ if let Some((y, count)) = self.as_shift(x, LShr)
                && let z = self.strip_unwanted(y, mask << count)
                && z != y =>
            {
                let shifted = self.binary_imm(LShr, z, count);
                self.binary_imm(And, shifted, mask as i64)
            }
            _ if self
                .as_binary_imm(x, Or)
                .is_some_and(|(_, set)| mask & !(set as u64) == 0) =>
            {
                self.int(ty, mask as i64)
            }
            _ => return None,
        })
    }

    fn fold_shift(&mut self, op: BinaryOp, x: Value, count: i64, ty: Type) -> Option<Value> {
        let (width, all) = (i64::from(self.bits_of(ty)), self.mask_of(ty));
        let wanted = if op == Shl {
            all >> count
        } else {
            all << count & all
        };
        let possible = self.possible_bits(x);
        let is_exact = self.wrap_of(x).contains(Wrap::EXACT);
        Some(match op {
            _ if possible & wanted == 0 => self.int(ty, 0),
            AShr if possible <= all >> 1 => self.binary_imm(LShr, x, count),
            _ if let y = self.strip_unwanted(x, wanted)
                && y != x =>
            {
                self.binary_imm(op, y, count)
            }
            _ if let Some((y, first)) = self.as_shift(x, op) => match first + count {
                total if total < width || op == AShr => {
                    self.binary_imm(op, y, total.min(width - 1))
                }
                _ => self.int(ty, 0),
            },
            Shl if let Some((y, first)) = self.as_shift(x, LShr).or(self.as_shift(x, AShr))
                && (first == count || is_exact && first < count) =>
            {
                if is_exact {
                    self.binary_imm(Shl, y, count - first)
                } else {
                    self.binary_imm(And, y, -1 << count)
                }
            }
            Shl if let Some((y, factor)) = self.as_binary_imm(x, Mul) => {
                self.binary_imm(Mul, y, factor << count)
            }
            LShr if let Some((y, first)) = self.as_shift(x, Shl)
                && first == count =>
            {
                self.binary_imm(And, y, (all >> count) as i64)
            }
            AShr if let Some((y, first)) = self.as_shift(x, Shl)
                && first == count =>
            {
                match width - count {
                    _ if self.wrap_of(x).contains(Wrap::NO_SIGNED) => y,
                    bits @ (8 | 16 | 32) => {
                        let narrow =
                            self.cast(CastOp::Trunc, y, Type::int_of_bytes(bits as u32 / 8)?);
                        self.cast(CastOp::SExt, narrow, ty)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn fold_variables(
        &mut self,
        op: BinaryOp,
        wrap: Wrap,
        a: Value,
        b: Value,
        ty: Type,
    ) -> Option<Value> {
        match op {
            Sub => self.fold_difference(wrap, a, b),
            Add | And | Or | Xor => self
                .fold_commutative(op, a, b, ty)
                .or_else(|| self.fold_commutative(op, b, a, ty)),
            SDiv | SRem if self.is_nonnegative(a) && self.is_nonnegative(b) => {
                Some(self.binary(if op == SDiv { UDiv } else { URem }, a, b))
            }
            UDiv | URem
                if let Some((one, count)) = self.as_binary(b, Shl)
                    && self.as_int(one) == Some(1) =>
            {
                let (op, operand) = if op == UDiv {
                    (LShr, count)
                } else {
                    (And, self.binary_imm(Add, b, -1))
                };
                Some(self.binary(op, a, operand))
            }
            AShr if self.is_nonnegative(a) => Some(self.binary(LShr, a, b)),
            _ => None,
        }
    }

    fn fold_difference(&mut self, wrap: Wrap, a: Value, b: Value) -> Option<Value> {
        Some(match (self.as_binary(a, Add), self.as_binary(b, Add)) {
            (Some((x, y)), _) if x == b || y == b => {
                if x == b {
                    y
                } else {
                    x
                }
            }
            (_, Some((x, y))) if x == a || y == a => self.negate(if x == a { y } else { x }),
            (Some((x, y)), Some((z, w))) if x == z => self.binary(Sub, y, w),
            (_, Some((x, y))) if self.is_constant(a) && self.is_constant(y) => {
                let first = self.binary(Sub, a, y);
                self.binary(Sub, first, x)
            }
            _ if let Some(x) = self.as_negation(b) => {
                self.binary_with(Add, wrap & self.wrap_of(b) & Wrap::NO_SIGNED, a, x)
            }
            _ if let Some((x, y)) = self.as_binary(b, Sub)
                && x == a =>
            {
                y
            }
            _ if let Some((x, y)) = self.as_binary(b, Sub)
                && self.as_bits(a) == Some(0) =>
            {
                self.binary(Sub, y, x)
            }
            _ if let Some((x, y)) = self.as_binary(a, Sub)
                && x == b =>
            {
                self.negate(y)
            }
            _ => {
                return self.fold_distance(
                    self.as_cast(a, CastOp::Bitcast)?,
                    self.as_cast(b, CastOp::Bitcast)?,
                );
            }
        })
    }

    /// The bytes from one pointer to another that is derived from it.
    fn fold_distance(&mut self, to: Value, from: Value) -> Option<Value> {
        if let Op::Index {
            base,
            index,
            stride,
        } = *self.op(to)
            && base == from
        {
            return Some(self.binary_imm_with(Mul, Wrap::NO_SIGNED, index, stride.into()));
        }
        let ((a, end), (b, start)) = (self.constant_part(to), self.constant_part(from));
        (a == b && self.ty(to) == Type::Ptr).then(|| self.size(end.wrapping_sub(start)))
    }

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

    /// Rules that are tried with the operands in both orders.
    fn fold_commutative(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Option<Value> {
        Some(match (op, *self.op(a)) {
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
            ) if self.as_bits(lhs) == Some(0) => self.binary(Sub, b, rhs),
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
            ) => return self.fold_rotation(op, lhs, rhs, b),
            (
                And | Or | Xor,
                Op::Cast {
                    op: CastOp::ZExt,
                    arg,
                },
            ) if self.ty(arg) == Type::I1 => {
                let other = self
                    .as_cast(b, CastOp::ZExt)
                    .filter(|&other| self.ty(other) == Type::I1)?;
                let both = self.binary(op, arg, other);
                self.cast(CastOp::ZExt, both, ty)
            }
            (
                Or,
                Op::Binary {
                    op: And, lhs, rhs, ..
                },
            ) if self.is_constant(rhs) => {
                let (_, other) = self
                    .as_binary_imm(b, And)
                    .filter(|&(same, _)| same == lhs)?;
                self.binary_imm(And, lhs, self.as_int(rhs)? | other)
            }
            (And | Or, Op::IntCompare { .. }) => return self.fold_two_tests(op == And, a, b),
            _ => return None,
        })
    }

    /// `x << count` combined with `other`, which may be the bits that fell off.
    fn fold_rotation(
        &mut self,
        op: BinaryOp,
        x: Value,
        count: Value,
        other: Value,
    ) -> Option<Value> {
        let (_, back) = self.as_binary(other, LShr).filter(|&(same, _)| same == x)?;
        let width = i64::from(self.bits_of(self.ty(x)));
        if let (Some(left @ 1..), Some(right @ 1..)) = (self.as_int(count), self.as_int(back)) {
            return (left.wrapping_add(right) == width).then(|| self.binary(RotateLeft, x, count));
        }
        // Only the low bits of a count matter, so masks and extensions of it are looked through.
        let low_bits = |mut value: Value| loop {
            value = match *self.op(value) {
                Op::Cast {
                    op: CastOp::ZExt | CastOp::SExt,
                    arg,
                } if self.ty(arg) != Type::I1 => arg,
                _ if let Some((inner, mask)) = self.as_binary_imm(value, And)
                    && mask == width - 1 =>
                {
                    inner
                }
                _ => break value,
            };
        };
        let complements = |a: Value, b: Value| {
            let (total, rest) = self.as_binary(low_bits(a), Sub)?;
            (self.as_int(total)? % width == 0 && low_bits(rest) == low_bits(b)).then_some(())
        };
        // With a count of zero both halves are `x`, which only `or` combines into `x`.
        complements(back, count)
            .or(complements(count, back))
            .filter(|()| op == Or)?;
        Some(self.binary(RotateLeft, x, count))
    }
}
