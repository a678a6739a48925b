//! Rules for casts.

use planum_ir::CastOp::*;
use planum_ir::*;

use crate::body::Body;

impl Body<'_> {
    pub(super) fn fold_cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Option<Value> {
        let from = self.ty(arg);
        let definition = *self.op(arg);
        match definition {
            _ if from == ty => return Some(arg),
            Op::Const(_) => return self.cast_constant(op, arg, ty),
            Op::Undef if matches!(op, Bitcast | Trunc) => return Some(self.undef(ty)),
            Op::Undef if ty.is_scalar() => return Some(self.int(ty, 0)),
            Op::Cast {
                op: inner,
                arg: source,
            } if let Some(value) = self.fold_two_casts(inner, op, source, from, ty) => {
                return Some(value);
            }
            _ if !ty.is_scalar() => return None,
            _ => {}
        }
        match op {
            Trunc if from != Type::I128 => self.fold_truncation(arg, ty),
            Trunc => self.fold_high_half(arg, ty),
            SExt if self.is_nonnegative(arg) => Some(self.cast(ZExt, arg, ty)),
            // This brings the constant of `a[i + 1]` out to where it can join the address.
            SExt if ty == self.index_type()
                && from == Type::I32
                && self.wrap_of(arg).contains(Wrap::NO_SIGNED) =>
            {
                let (rest, constant) = self.as_binary_imm(arg, BinaryOp::Add)?;
                let is_counter = matches!(self.op(rest), Op::Param)
                    || self.wrap_of(rest).contains(Wrap::NO_SIGNED);
                let wide = is_counter.then(|| self.cast(SExt, rest, ty))?;
                Some(self.binary_imm_with(BinaryOp::Add, Wrap::NO_SIGNED, wide, constant))
            }
            UIntToFloat if self.is_nonnegative(arg) => Some(self.cast(SIntToFloat, arg, ty)),
            _ => None,
        }
    }

    fn fold_two_casts(
        &mut self,
        inner: CastOp,
        outer: CastOp,
        source: Value,
        middle: Type,
        ty: Type,
    ) -> Option<Value> {
        let from = self.ty(source);
        Some(match (inner, outer) {
            // An `f80` would lose its padding on the way.
            (Bitcast, Bitcast) if middle != Type::F80 => self.bitcast(source, ty),
            _ if !ty.is_scalar() => return None,
            (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) => self.cast(inner, source, ty),
            (ZExt | SExt, Trunc) => self.resize(inner, source, ty),
            (Trunc, ZExt)
                if from != Type::I128
                    && self.possible_bits(source) & !self.mask_of(middle) == 0 =>
            {
                self.resize(ZExt, source, ty)
            }
            (FloatConvert, FloatConvert) if from < middle => self.cast(outer, source, ty),
            (SIntToFloat, FloatToSInt) if from <= Type::I32 && middle != Type::F32 => {
                self.resize(SExt, source, ty)
            }
            _ => return None,
        })
    }

    fn fold_truncation(&mut self, arg: Value, ty: Type) -> Option<Value> {
        let wanted = self.mask_of(ty);
        let stripped = self.strip_unwanted(arg, wanted);
        if stripped != arg {
            return Some(self.cast(Trunc, stripped, ty));
        }
        let Op::Binary { op, lhs, rhs, .. } = *self.op(arg) else {
            return None;
        };
        if self.possible_bits(arg) & wanted == 0 {
            return Some(self.int(ty, 0));
        }
        if let Some((x, count)) = self.as_shift(arg, BinaryOp::LShr) {
            let stripped = self.strip_unwanted(x, wanted << count);
            let shifted =
                (stripped != x).then(|| self.binary_imm(BinaryOp::LShr, stripped, count))?;
            return Some(self.cast(Trunc, shifted, ty));
        }
        // Arithmetic on operands that were only just widened is done narrow, if machines do that
        // well.
        let was_narrow = |value| match *self.op(value) {
            Op::Cast {
                op: ZExt | SExt,
                arg,
            } => self.ty(arg) <= ty,
            other => other.is_constant(),
        };
        let is_low_to_high = matches!(
            op,
            BinaryOp::Add
                | BinaryOp::Sub
                | BinaryOp::Mul
                | BinaryOp::And
                | BinaryOp::Or
                | BinaryOp::Xor
        );
        let is_free = self.target.pointer_bytes() == 4 || was_narrow(lhs) && was_narrow(rhs);
        (ty == Type::I32 && is_low_to_high && is_free).then(|| {
            let (lhs, rhs) = (self.cast(Trunc, lhs, ty), self.cast(Trunc, rhs, ty));
            self.binary(op, lhs, rhs)
        })
    }

    /// Either half of a 64-by-64-bit product that was written with 128 bits.
    fn fold_high_half(&mut self, arg: Value, ty: Type) -> Option<Value> {
        let shifted = self
            .as_binary(arg, BinaryOp::LShr)
            .or(self.as_binary(arg, BinaryOp::AShr));
        let high = shifted.filter(|&(_, count)| self.as_bits(count) == Some(64));
        let (a, b) = self
            .as_binary(high.map_or(arg, |(product, _)| product), BinaryOp::Mul)
            .filter(|_| ty == Type::I64)?;
        let comes_by = |extension, value| {
            self.as_cast(value, extension)
                .is_some_and(|narrow| self.ty(narrow) == ty)
        };
        let op = match high {
            None => BinaryOp::Mul,
            Some(_) if comes_by(SExt, a) && comes_by(SExt, b) => BinaryOp::SMulHigh,
            Some(_)
                if comes_by(ZExt, a)
                    && (comes_by(ZExt, b)
                        || self.as_bits(b).is_some_and(|bits| bits >> 64 == 0)) =>
            {
                BinaryOp::UMulHigh
            }
            Some(_) => return None,
        };
        let (a, b) = (self.cast(Trunc, a, ty), self.cast(Trunc, b, ty));
        Some(self.binary(op, a, b))
    }
}
