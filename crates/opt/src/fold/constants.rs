//! Operations on constants, and the few rules that are exact for floating point.
//!
//! Nothing that takes or gives a NaN is folded, since targets differ in which NaN that is. Nor is
//! what overflows, underflows or divides by zero, since the program may test for those exceptions.

use planum_ir::*;
use planum_target::Rules;

use crate::body::Body;

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// `None` where the machine would trap, or where the result is better left to it.
pub fn integer_result(op: BinaryOp, a: u128, b: u128, width: u32) -> Option<u128> {
    let (sa, sb) = (signed(a, width), signed(b, width));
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

impl Body<'_> {
    /// A constant `f32` or `f64` that is not a NaN. A double holds either exactly.
    fn as_float(&self, value: Value) -> Option<f64> {
        let number = match (self.ty(value), self.as_bits(value)?) {
            (Type::F32, bits) => f32::from_bits(bits as u32).into(),
            (Type::F64, bits) => f64::from_bits(bits as u64),
            _ => return None,
        };
        (!number.is_nan()).then_some(number)
    }

    /// Rounding twice is harmless for the results of `+ - * /` and roots of floats.
    fn float(&mut self, ty: Type, number: f64) -> Option<Value> {
        match ty {
            _ if number.is_nan() || self.follows(Rules::ROUNDING_MATH) => None,
            Type::F32 => Some(self.constant(ty, (number as f32).to_bits().into())),
            Type::F64 => Some(self.constant(ty, number.to_bits().into())),
            _ => None,
        }
    }

    /// The result of an operation on constants, unless it must raise an exception when it runs.
    /// `may_underflow` is false for sums, whose tiny results are exact.
    fn float_result(
        &mut self,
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
        if raises && !self.follows(Rules::NO_TRAPPING_MATH) {
            return None;
        }
        self.float(ty, number)
    }

    pub(super) fn fold_unary(&mut self, op: UnaryOp, arg: Value, ty: Type) -> Option<Value> {
        let width = self.bits_of(ty);
        let Some(bits) = self.as_bits(arg) else {
            return match (op, *self.op(arg)) {
                (UnaryOp::FNeg | UnaryOp::ByteSwap, Op::Unary { op: inner, arg })
                    if inner == op =>
                {
                    Some(arg)
                }
                (
                    UnaryOp::FAbs,
                    Op::Unary {
                        op: UnaryOp::FNeg | UnaryOp::FAbs,
                        arg,
                    },
                ) => Some(self.unary(op, arg)),
                _ => None,
            };
        };
        let result = match op {
            UnaryOp::FNeg => bits ^ 1 << (width - 1),
            UnaryOp::FAbs => bits & !(1 << (width - 1)),
            UnaryOp::FSqrt => return self.float(ty, self.as_float(arg)?.sqrt()),
            UnaryOp::Clz => (bits.leading_zeros() - (128 - width)).into(),
            UnaryOp::Ctz => bits.trailing_zeros().min(width).into(),
            UnaryOp::Popcount => bits.count_ones().into(),
            UnaryOp::ByteSwap => bits.swap_bytes() >> (128 - width),
        };
        Some(self.constant(ty, result))
    }

    pub(super) fn fold_float(
        &mut self,
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
        ty: Type,
    ) -> Option<Value> {
        match (op, self.as_float(lhs), self.as_float(rhs)) {
            (BinaryOp::FAdd, Some(a), Some(b)) => self.float_result(ty, a + b, &[a, b], false),
            (BinaryOp::FSub, Some(a), Some(b)) => self.float_result(ty, a - b, &[a, b], false),
            (BinaryOp::FMul, Some(a), Some(b)) => self.float_result(ty, a * b, &[a, b], true),
            (BinaryOp::FDiv, Some(a), Some(b)) => self.float_result(ty, a / b, &[a, b], true),
            (BinaryOp::FAdd | BinaryOp::FMul, Some(_), None) if !self.is_constant(rhs) => {
                Some(self.binary(op, rhs, lhs))
            }
            (BinaryOp::FMul | BinaryOp::FDiv, None, Some(1.0)) => Some(lhs),
            (BinaryOp::FMul, None, Some(2.0)) => Some(self.binary(BinaryOp::FAdd, lhs, lhs)),
            // The reciprocal of a power of two is exact.
            (BinaryOp::FDiv, None, Some(b))
                if b.to_bits() << 12 == 0 && (1e-30..1e30).contains(&b.abs()) =>
            {
                let reciprocal = self.float(ty, 1.0 / b)?;
                Some(self.binary(BinaryOp::FMul, lhs, reciprocal))
            }
            _ => None,
        }
    }

    pub(super) fn fold_float_compare(
        &mut self,
        cond: FloatCond,
        signals: bool,
        lhs: Value,
        rhs: Value,
    ) -> Option<Value> {
        use FloatCond::*;
        if self.is_constant(lhs) && !self.is_constant(rhs) {
            return Some(self.emit(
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
            self.as_bits(value).is_some()
                && self.ty(value) <= Type::F64
                && self.as_float(value).is_none()
        };
        if is_nan(lhs) || is_nan(rhs) {
            let raises = signals && !self.follows(Rules::NO_TRAPPING_MATH);
            return (!raises).then(|| self.boolean(cond >= UEq));
        }
        let b = self.as_float(rhs)?;
        let is_magnitude = matches!(
            self.op(lhs),
            Op::Unary {
                op: UnaryOp::FAbs,
                ..
            }
        );
        if is_magnitude && b <= 0.0 && matches!(cond, OLt | UGe) {
            return Some(self.boolean(cond == UGe));
        }
        let a = self.as_float(lhs)?;
        Some(self.boolean(match cond {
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

    pub(super) fn cast_constant(&mut self, op: CastOp, arg: Value, ty: Type) -> Option<Value> {
        let bits = self.as_bits(arg).filter(|_| ty.is_scalar())?;
        let (number, width) = (signed(bits, self.bits_of(self.ty(arg))), self.bits_of(ty));
        match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast => Some(self.constant(ty, bits)),
            CastOp::SExt => Some(self.constant(ty, number as u128)),
            CastOp::FloatConvert => {
                let number = self.as_float(arg)?;
                let is_exact = f64::from(number as f32) == number;
                self.float_result(ty, number, &[number], ty == Type::F32 && !is_exact)
            }
            CastOp::SIntToFloat => self.float(
                ty,
                if ty == Type::F32 {
                    (number as f32).into()
                } else {
                    number as f64
                },
            ),
            CastOp::UIntToFloat => self.float(
                ty,
                if ty == Type::F32 {
                    (bits as f32).into()
                } else {
                    bits as f64
                },
            ),
            // What does not fit is unspecified; gcc takes the nearest number.
            CastOp::FloatToSInt => {
                let nearest = (self.as_float(arg)? as i128)
                    .clamp(i128::MIN >> (128 - width), i128::MAX >> (128 - width));
                Some(self.constant(ty, nearest as u128))
            }
            CastOp::FloatToUInt => Some(self.constant(
                ty,
                (self.as_float(arg)? as u128).min(u128::MAX >> (128 - width)),
            )),
        }
    }
}
