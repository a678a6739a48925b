//! Arithmetic, comparisons and conversions.

use planum_ir::{BinaryOp, CastOp, FloatCond, IntCond, Op as Ir, Type, UnaryOp, Value, Wrap};
use planum_trips_isa::Opcode::{self, *};
use planum_trips_isa::Register;

use super::{Emitter, input, memory};
use crate::code::Trips;
use crate::program::{Op, Promise};

/// Of a double.
const FRACTION_BITS: i64 = 52;
const EXPONENT_BIAS: i64 = 1023;

pub fn test_opcode(cond: IntCond) -> Opcode {
    [Teq, Tne, Tlt, Tle, Tgt, Tge, Tltu, Tleu, Tgtu, Tgeu][cond as usize]
}

fn growing_opcode(op: BinaryOp) -> Option<Opcode> {
    match op {
        BinaryOp::Add => Some(Add),
        BinaryOp::Sub => Some(Sub),
        BinaryOp::Mul => Some(Mul),
        _ => None,
    }
}

pub fn compute(emitter: &mut Emitter, op: Ir, ty: Type) -> Register {
    match op {
        Ir::Binary { op, wrap, lhs, rhs }
            if ty == Type::I32
                && let Some(opcode) = growing_opcode(op) =>
        {
            let promise = Promise {
                signed: wrap.contains(Wrap::NO_SIGNED),
                unsigned: wrap.contains(Wrap::NO_UNSIGNED),
            };
            let left = input(emitter, lhs);
            let right = input(emitter, rhs);
            emitter.machine.promised(opcode, left, right, promise)
        }
        Ir::Binary { op, lhs, rhs, .. } => {
            let left = input(emitter, lhs);
            let right = input(emitter, rhs);
            if ty.is_float() {
                emitter.machine.float_binary(op, left, right, ty)
            } else {
                emitter.machine.int_binary(op, left, right, ty)
            }
        }
        // Sign extension keeps the unsigned order too.
        Ir::IntCompare { cond, lhs, rhs } => {
            let survey = &emitter.machine.survey;
            let prefers_zeros = survey.prefers_zeros(lhs) || survey.prefers_zeros(rhs);
            let signed = cond.is_signed() || emitter.func.ty(lhs) == Type::I32 && !prefers_zeros;
            let left = extended(emitter, lhs, signed);
            let right = extended(emitter, rhs, signed);
            emitter.machine.binary(test_opcode(cond), left, right)
        }
        Ir::FloatCompare { cond, lhs, rhs, .. } => {
            let compared = emitter.func.ty(lhs);
            let left = input(emitter, lhs);
            let right = input(emitter, rhs);
            let left = emitter.machine.widen(left, compared);
            let right = emitter.machine.widen(right, compared);
            emitter.machine.float_compare(cond, left, right)
        }
        Ir::Unary {
            op: UnaryOp::Clz,
            arg,
        } => {
            let value = extended(emitter, arg, false);
            emitter.machine.leading_zeros(value, ty)
        }
        Ir::Unary {
            op: UnaryOp::Ctz,
            arg,
        } => {
            let value = input(emitter, arg);
            emitter.machine.trailing_zeros(value)
        }
        Ir::Unary { op, arg } => {
            let bits = input(emitter, arg);
            let sign = 1 << (emitter.func.bits_of(ty) - 1);
            if op == UnaryOp::FNeg {
                emitter.machine.with(Xor, bits, sign)
            } else {
                emitter.machine.with(And, bits, sign.wrapping_sub(1))
            }
        }
        Ir::Cast { op, arg } => cast(emitter, op, arg, ty),
        _ => unreachable!("the legalizer or the emitter has dealt with {op:?}"),
    }
}

fn extended(emitter: &mut Emitter, value: Value, signed: bool) -> Register {
    if matches!(emitter.folded(value), Some(Ir::Load { .. })) && emitter.operand(value).is_none() {
        return memory::load(emitter, value, signed);
    }
    let bits = input(emitter, value);
    emitter.machine.extend(bits, emitter.func.ty(value), signed)
}

fn cast(emitter: &mut Emitter, op: CastOp, arg: Value, ty: Type) -> Register {
    let from = emitter.func.ty(arg);
    let value = match op {
        CastOp::ZExt | CastOp::SExt | CastOp::SIntToFloat => {
            extended(emitter, arg, op != CastOp::ZExt)
        }
        _ => input(emitter, arg),
    };
    let m = &mut *emitter.machine;
    let double = match op {
        CastOp::ZExt | CastOp::SExt | CastOp::Bitcast => return value,
        CastOp::Trunc => return m.with(And, value, 1),
        CastOp::FloatConvert | CastOp::FloatToSInt | CastOp::FloatToUInt => m.widen(value, from),
        CastOp::SIntToFloat | CastOp::UIntToFloat => {
            let value = if (from, ty) == (Type::I64, Type::F32) {
                m.make_exact(value)
            } else {
                value
            };
            m.unary(Fitod, value)
        }
    };
    if ty.is_float() {
        m.narrow(double, ty)
    } else {
        m.unary(Fdtoi, double)
    }
}

impl Trips {
    pub fn extend(&mut self, value: Register, ty: Type, signed: bool) -> Register {
        let opcodes = match ty {
            Type::I1 if signed => return self.with(Mul, value, -1),
            Type::I8 => [Extub, Extsb],
            Type::I16 => [Extuh, Extsh],
            Type::I32 => [Extuw, Extsw],
            _ => return value,
        };
        self.unary(opcodes[usize::from(signed)], value)
    }

    /// The sign and the biased exponent of an integer as a double, which give its highest bit.
    fn exponent(&mut self, value: Register) -> Register {
        let double = self.unary(Fitod, value);
        self.with(Srl, double, FRACTION_BITS)
    }

    fn leading_zeros(&mut self, value: Register, ty: Type) -> Register {
        if ty == Type::I32 {
            let exponent = self.exponent(value);
            let top = self.constant(EXPONENT_BIAS + 31);
            return self.binary(Sub, top, exponent);
        }
        // With the bit below the highest one clear, rounding cannot carry into the exponent.
        let halved = self.with(Srl, value, 1);
        let below = self.binary(And, value, halved);
        let sparse = self.binary(Xor, value, below);
        let exponent = self.exponent(sparse);
        let top = self.constant(EXPONENT_BIAS + 63);
        let count = self.binary(Sub, top, exponent);
        let sign = self.with(Sra, value, 63);
        let unless_negative = self.with(Xor, sign, -1);
        self.binary(And, count, unless_negative)
    }

    fn trailing_zeros(&mut self, value: Register) -> Register {
        let zero = self.constant(0);
        let negated = self.binary(Sub, zero, value);
        let lowest = self.binary(And, value, negated);
        let exponent = self.exponent(lowest);
        // The bias is one less than a multiple of 64, and the mask also drops the sign.
        let unbiased = self.with(Add, exponent, 1);
        self.with(And, unbiased, 63)
    }

    fn widen(&mut self, value: Register, ty: Type) -> Register {
        if ty == Type::F32 {
            self.unary(Fstod, value)
        } else {
            value
        }
    }

    fn narrow(&mut self, value: Register, ty: Type) -> Register {
        if ty == Type::F32 {
            self.unary(Fdtos, value)
        } else {
            value
        }
    }

    /// Folds the low bits of a large integer into one sticky bit, so that it becomes a double
    /// exactly and is rounded only once on its way to a `float`.
    fn make_exact(&mut self, value: Register) -> Register {
        /// The bits of a 64-bit integer that a double may have no room for.
        const EXCESS: i64 = 0x7ff;
        /// A double holds every integer up to this magnitude.
        const EXACT_LIMIT: i64 = 1 << (FRACTION_BITS + 1);
        let low = self.with(And, value, EXCESS);
        let carried = self.with(Add, low, EXCESS);
        let merged = self.binary(Or, value, carried);
        let sticky = self.with(And, merged, !EXCESS);
        let biased = self.with(Add, value, EXACT_LIMIT);
        let cond = self.with(Tgeu, biased, 2 * EXACT_LIMIT);
        self.temporary(|to| Op::Select {
            to,
            cond,
            then: sticky,
            otherwise: value,
        })
    }

    /// A double has more than twice a `float`'s precision, so rounding twice does no harm here.
    fn float_binary(
        &mut self,
        op: BinaryOp,
        left: Register,
        right: Register,
        ty: Type,
    ) -> Register {
        let opcode = match op {
            BinaryOp::FAdd => Fadd,
            BinaryOp::FSub => Fsub,
            BinaryOp::FMul => Fmul,
            _ => Fdiv,
        };
        let left = self.widen(left, ty);
        let right = self.widen(right, ty);
        let result = self.binary(opcode, left, right);
        self.narrow(result, ty)
    }

    fn float_compare(&mut self, cond: FloatCond, left: Register, right: Register) -> Register {
        use FloatCond::*;
        let [first, second] = match cond {
            OEq => return self.binary(Feq, left, right),
            UNe => return self.binary(Fne, left, right),
            OLt => return self.binary(Flt, left, right),
            OLe => return self.binary(Fle, left, right),
            OGt => return self.binary(Fgt, left, right),
            OGe => return self.binary(Fge, left, right),
            ONe => [Flt, Fgt],
            Ordered => [Flt, Fge],
            _ => {
                let opposite = self.float_compare(cond.inverse(), left, right);
                return self.with(Xor, opposite, 1);
            }
        };
        let first = self.binary(first, left, right);
        let second = self.binary(second, left, right);
        self.binary(Or, first, second)
    }

    pub fn int_binary(
        &mut self,
        op: BinaryOp,
        left: Register,
        right: Register,
        ty: Type,
    ) -> Register {
        use BinaryOp as B;
        let signed = matches!(op, B::SDiv | B::SRem | B::AShr | B::SMulHigh);
        let opcode = match op {
            B::Add => return self.binary(Add, left, right),
            B::Sub => return self.binary(Sub, left, right),
            B::Mul => return self.binary(Mul, left, right),
            B::And => return self.binary(And, left, right),
            B::Or => return self.binary(Or, left, right),
            B::Xor => return self.binary(Xor, left, right),
            B::Shl => return self.binary(Sll, left, right),
            B::SMulHigh | B::UMulHigh if ty == Type::I64 => {
                return self.multiply_high(left, right, signed);
            }
            B::SMulHigh | B::UMulHigh => Mul,
            B::LShr | B::AShr => [Srl, Sra][usize::from(signed)],
            _ => [Divu, Divs][usize::from(signed)],
        };
        let left = self.extend(left, ty, signed);
        let right = if matches!(opcode, Srl | Sra) {
            right
        } else {
            self.extend(right, ty, signed)
        };
        let result = self.binary(opcode, left, right);
        match op {
            B::SRem | B::URem => {
                let whole = self.binary(Mul, result, right);
                self.binary(Sub, left, whole)
            }
            B::SMulHigh | B::UMulHigh => self.with(Srl, result, 32),
            _ => result,
        }
    }

    /// Long multiplication on halves; with signs, the upper halves and carries are signed.
    fn multiply_high(&mut self, left: Register, right: Register, signed: bool) -> Register {
        let shift = if signed { Sra } else { Srl };
        let half = self.constant(32);
        let left_low = self.unary(Extuw, left);
        let left_high = self.binary(shift, left, half);
        let right_low = self.unary(Extuw, right);
        let right_high = self.binary(shift, right, half);

        let low_low = self.binary(Mul, left_low, right_low);
        let low_high = self.binary(Mul, left_low, right_high);
        let high_low = self.binary(Mul, left_high, right_low);
        let mut sum = self.binary(Mul, left_high, right_high);

        // The middle column is added in two steps, so that neither overflows.
        let carried = self.binary(Srl, low_low, half);
        let first = self.binary(Add, high_low, carried);
        let kept = self.unary(Extuw, first);
        let second = self.binary(Add, low_high, kept);
        for step in [first, second] {
            let carried = self.binary(shift, step, half);
            sum = self.binary(Add, sum, carried);
        }
        sum
    }
}
