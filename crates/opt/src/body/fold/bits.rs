//! Which bits of an integer of up to 64 bits can be set, and which operations cannot change some
//! bits.

use planum_ir::*;
use planum_target::Rules;

use crate::body::Context;

/// How many instructions deep a question looks. The work can double with each.
const MAX_DEPTH: u32 = 4;
/// How many operations in a row are looked through.
const MAX_STRIPPED: usize = 6;

/// The bits up to and including the highest that is set.
fn fill_down(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl Context<'_> {
    #[inline]
    pub fn mask_of(&self, ty: Type) -> u64 {
        u64::MAX >> 64u32.saturating_sub(self.bits_of(ty))
    }

    /// The bits that may be set. The others are known to be zero.
    pub fn possible_bits(&self, value: Value) -> u64 {
        self.possible_within(value, MAX_DEPTH)
    }

    pub fn is_nonnegative(&self, value: Value) -> bool {
        let ty = self.ty(value);
        ty.is_int() && ty != Type::I128 && self.possible_bits(value) >> (self.bits_of(ty) - 1) == 0
    }

    fn possible_within(&self, value: Value, depth: u32) -> u64 {
        let ty = self.ty(value);
        let all = self.mask_of(ty);
        let of = |operand| self.possible_within(operand, depth - 1);
        let is_signless = |bits: u64, ty| bits <= self.mask_of(ty) >> 1;
        all & match *self.op(value) {
            Op::Const(bits) => bits.low(),
            _ if depth == 0 || ty == Type::I128 => all,
            Op::Cast {
                op: CastOp::ZExt | CastOp::Trunc,
                arg,
            } => of(arg),
            Op::Cast {
                op: CastOp::SExt,
                arg,
            } => Some(of(arg))
                .filter(|&bits| is_signless(bits, self.ty(arg)))
                .unwrap_or(all),
            Op::Select {
                then, otherwise, ..
            } => of(then) | of(otherwise),
            Op::Unary {
                op: UnaryOp::Popcount,
                ..
            } => fill_down(u64::BITS.into()),
            Op::Binary { op, lhs, rhs, .. } => {
                let count = self
                    .as_bits(rhs)
                    .filter(|&count| count < self.bits_of(ty).into());
                match (op, count) {
                    (BinaryOp::And, _) => of(lhs) & of(rhs),
                    (BinaryOp::Or | BinaryOp::Xor, _) => of(lhs) | of(rhs),
                    (BinaryOp::Shl, Some(count)) => of(lhs) << count,
                    (BinaryOp::LShr, Some(count)) => of(lhs) >> count,
                    (BinaryOp::LShr | BinaryOp::UDiv, _) => fill_down(of(lhs)),
                    (BinaryOp::URem, _) => fill_down(of(rhs)),
                    (BinaryOp::Add, _) => {
                        let a = of(lhs);
                        let b = of(rhs);
                        fill_down(a.saturating_add(b))
                            & u64::MAX << (a | b).trailing_zeros().min(63)
                    }
                    (BinaryOp::Mul, _) => {
                        let a = of(lhs);
                        let b = of(rhs);
                        fill_down(a.saturating_mul(b))
                            & u64::MAX << (a.trailing_zeros() + b.trailing_zeros()).min(63)
                    }
                    _ => all,
                }
            }
            _ => all,
        }
    }

    /// An existing value that agrees with `value` in the `wanted` bits, and is as simple as can be
    /// seen.
    pub(super) fn strip_unwanted(&self, mut value: Value, wanted: u64) -> Value {
        for _ in 0..MAX_STRIPPED {
            let Op::Binary { op, lhs, rhs, .. } = *self.op(value) else {
                break;
            };
            let is_clear =
                |operand, bits: u64| self.possible_within(operand, MAX_DEPTH - 1) & bits == 0;
            value = match op {
                BinaryOp::And
                    if self
                        .as_int(rhs)
                        .is_some_and(|mask| wanted & !(mask as u64) == 0) =>
                {
                    lhs
                }
                BinaryOp::Or | BinaryOp::Xor if is_clear(rhs, wanted) => lhs,
                BinaryOp::Or | BinaryOp::Xor if is_clear(lhs, wanted) => rhs,
                BinaryOp::Add if is_clear(rhs, fill_down(wanted)) => lhs,
                _ => break,
            };
        }
        value
    }

    /// Whether a pointer is the address of something that is sure to exist.
    pub fn is_never_null(&self, value: Value) -> bool {
        match *self.op(value) {
            Op::Slot { .. }
            | Op::Intrinsic {
                kind: Intrinsic::Alloca(_),
                ..
            } => true,
            Op::Global { offset, .. } if offset != 0 && self.follows(Rules::WRAPPING_POINTERS) => {
                false
            }
            Op::Global { .. } if self.follows(Rules::KEEP_NULL_CHECKS) => false,
            Op::Global { global, .. } | Op::ThreadLocal(global) => self
                .unit
                .global(global)
                .is_some_and(|global| global.linkage != Linkage::Weak),
            Op::Index { .. } if self.follows(Rules::WRAPPING_POINTERS) => false,
            Op::Index { base, .. } if self.is_constant(base) => self.is_never_null(base),
            // A member that is not the first. No object wraps round the end of memory.
            Op::Index { index, .. } => {
                self.as_size(index).is_some_and(|count| count > 0)
                    && !self.follows(Rules::KEEP_NULL_CHECKS)
            }
            _ => false,
        }
    }
}
