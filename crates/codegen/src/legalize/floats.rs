//! Floating-point operations that the machine lacks. Most become calls into libgcc.

use planum_ir::{BinaryOp, CastOp, FloatCond, IntCond, Routine, Type, UnaryOp, Value};

use super::Legalizer;
use crate::Machine;

/// What libgcc's names call a type.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "di",
        Type::I128 => "ti",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        Type::F128 => "tf",
        _ => "si",
    }
}

/// The bits of `2^exponent`.
fn power_of_two(ty: Type, exponent: u32) -> u128 {
    let exponent = u128::from(exponent);
    match ty {
        Type::F32 => (127 + exponent) << 23,
        Type::F64 => (1023 + exponent) << 52,
        Type::F80 => (16383 + exponent) << 64 | 1 << 63,
        _ => (16383 + exponent) << 112,
    }
}

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn call_runtime(&mut self, name: &str, args: &[Value], result: Type) -> Value {
        let Some(routine) = Routine::from_name(name) else {
            self.refuse(&format!(
                "this target has no routine '{name}' for an operation that it lacks"
            ));
            return self.builder.undef(result);
        };
        self.builder.call_routine(result, routine, args)
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        let ty = self.builder.ty(arg);
        if op == UnaryOp::FSqrt {
            return self.builder.call_routine(
                ty,
                if ty == Type::F32 {
                    Routine::SqrtF
                } else {
                    Routine::Sqrt
                },
                &[arg],
            );
        }
        let int = self.int_type(self.builder.size_of(ty));
        let sign = 1u128 << (self.builder.bits_of(ty) - 1);
        let (op, mask) = if op == UnaryOp::FNeg {
            (BinaryOp::Xor, sign)
        } else {
            (BinaryOp::And, !sign)
        };
        let bits = self.builder.bitcast(arg, int);
        let mask = self.builder.constant(int, mask);
        let changed = self.builder.binary(op, bits, mask);
        self.builder.bitcast(changed, ty)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.builder.ty(lhs);
        self.call_runtime(
            &format!("__{}{}3", op.name().trim_start_matches('f'), mode(ty)),
            &[lhs, rhs],
            ty,
        )
    }

    pub(super) fn float_compare(&mut self, cond: FloatCond, lhs: Value, rhs: Value) -> Value {
        use FloatCond::*;
        // For a NaN each routine gives a result that fails the test of its own name.
        let (routine, test) = match cond {
            OEq => ("eq", IntCond::Eq),
            UNe => ("eq", IntCond::Ne),
            OLt => ("lt", IntCond::SLt),
            UGe => ("lt", IntCond::SGe),
            OLe => ("le", IntCond::SLe),
            UGt => ("le", IntCond::SGt),
            OGt => ("gt", IntCond::SGt),
            ULe => ("gt", IntCond::SLe),
            OGe => ("ge", IntCond::SGe),
            ULt => ("ge", IntCond::SLt),
            Ordered => ("unord", IntCond::Eq),
            Unordered => ("unord", IntCond::Ne),
            UEq | ONe => {
                let (conds, op) = if cond == UEq {
                    ([Unordered, OEq], BinaryOp::Or)
                } else {
                    ([Ordered, UNe], BinaryOp::And)
                };
                let [order, equality] =
                    conds.map(|cond| self.builder.float_compare(cond, lhs, rhs));
                return self.builder.binary(op, order, equality);
            }
        };
        let sign = self.call_runtime(
            &format!("__{routine}{}2", mode(self.builder.ty(lhs))),
            &[lhs, rhs],
            Type::I32,
        );
        self.builder.compare_imm(test, sign, 0)
    }

    pub(super) fn convert(&mut self, op: CastOp, arg: Value, to: Type) -> Value {
        let from = self.builder.ty(arg);
        if op == CastOp::FloatConvert {
            let verb = if from < to { "extend" } else { "trunc" };
            return if from == to {
                arg
            } else {
                self.call_runtime(&format!("__{verb}{}{}2", mode(from), mode(to)), &[arg], to)
            };
        }
        let (int, float) = if from.is_int() {
            (from, to)
        } else {
            (to, from)
        };
        let unsigned = matches!(op, CastOp::UIntToFloat | CastOp::FloatToUInt);
        let in_hardware =
            self.machine.is_legal(int) && self.machine.is_legal(float) && float != Type::F128;
        let word = self.builder.index_type();
        if int < Type::I32 || (in_hardware && int < word) {
            // A wider signed integer holds every value.
            let wider = if int < Type::I32 { Type::I32 } else { word };
            if from.is_int() {
                let wide = self.builder.cast(
                    if unsigned { CastOp::ZExt } else { CastOp::SExt },
                    arg,
                    wider,
                );
                return self.builder.cast(CastOp::SIntToFloat, wide, to);
            }
            let wide = self.builder.cast(CastOp::FloatToSInt, arg, wider);
            return self.builder.cast(CastOp::Trunc, wide, to);
        }
        let verb = match op {
            CastOp::UIntToFloat if in_hardware => return self.unsigned_to_float(arg, to),
            CastOp::FloatToUInt if in_hardware => return self.float_to_unsigned(arg, to),
            CastOp::SIntToFloat => "float",
            CastOp::UIntToFloat => "floatun",
            CastOp::FloatToSInt => "fix",
            _ => "fixuns",
        };
        self.call_runtime(&format!("__{verb}{}{}", mode(from), mode(to)), &[arg], to)
    }

    fn unsigned_to_float(&mut self, arg: Value, ty: Type) -> Value {
        let bits = self.builder.bits_of(self.builder.ty(arg));
        let plain = self.builder.cast(CastOp::SIntToFloat, arg, ty);
        let large = if self.builder.bits_of(ty) > bits {
            // The conversion was exact, and only 2^bits short.
            let correction = self.builder.constant(ty, power_of_two(ty, bits));
            self.builder.binary(BinaryOp::FAdd, plain, correction)
        } else {
            // Convert half of it, with the lost bit kept as a sticky one so that it rounds only
            // once.
            let half = self.builder.binary_imm(BinaryOp::LShr, arg, 1);
            let odd = self.builder.binary_imm(BinaryOp::And, arg, 1);
            let half = self.builder.binary(BinaryOp::Or, half, odd);
            let half = self.builder.cast(CastOp::SIntToFloat, half, ty);
            self.builder.binary(BinaryOp::FAdd, half, half)
        };
        let is_large = self.builder.compare_imm(IntCond::SLt, arg, 0);
        self.builder.select(is_large, large, plain)
    }

    fn float_to_unsigned(&mut self, arg: Value, ty: Type) -> Value {
        let float = self.builder.ty(arg);
        let top = self.builder.bits_of(ty) - 1;
        let limit = self.builder.constant(float, power_of_two(float, top));
        let zero = self.builder.constant(float, 0);
        let is_large = self.builder.float_compare(FloatCond::OGe, arg, limit);
        let excess = self.builder.select(is_large, limit, zero);
        let reduced = self.builder.binary(BinaryOp::FSub, arg, excess);
        let signed = self.builder.cast(CastOp::FloatToSInt, reduced, ty);
        let top_bit = self.builder.cast(CastOp::ZExt, is_large, ty);
        let top_bit = self.builder.binary_imm(BinaryOp::Shl, top_bit, top.into());
        self.builder.binary(BinaryOp::Xor, signed, top_bit)
    }
}
