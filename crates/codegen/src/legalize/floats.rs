//! Floating-point operations that the machine lacks. Most become calls into libgcc.
//!
//! What takes the place of an operation raises the same exceptions as it does, and no others.

use planum_ir::{BinaryOp, CastOp, FloatCond, IntCond, Routine, Type, UnaryOp, Value};
use planum_target::Rules;

use super::Legalizer;
use crate::machine::Machine;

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
        let sign = 1u128 << (self.builder.bits_of(ty) - 1);
        let (op, mask) = match (op, ty) {
            (UnaryOp::FNeg, _) => (BinaryOp::Xor, sign),
            (UnaryOp::FAbs, _) => (BinaryOp::And, !sign),
            (_, Type::F32) => return self.builder.call_routine(ty, Routine::SqrtF, &[arg]),
            _ => return self.builder.call_routine(ty, Routine::Sqrt, &[arg]),
        };
        let int = self.int_type(self.builder.size_of(ty));
        let bits = self.builder.bitcast(arg, int);
        let mask = self.builder.constant(int, mask);
        let changed = self.builder.binary(op, bits, mask);
        self.builder.bitcast(changed, ty)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.builder.ty(lhs);
        let verb = op.name().trim_start_matches('f');
        self.call_runtime(&format!("__{verb}{}3", mode(ty)), &[lhs, rhs], ty)
    }

    /// libgcc's `eq` and `unord` are quiet, and its four inequalities signal. For a NaN each gives
    /// a result that fails the test of its own name.
    pub(super) fn float_compare(
        &mut self,
        cond: FloatCond,
        signals: bool,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        use FloatCond::*;
        let is_watched = !self
            .machine
            .settings()
            .rules
            .contains(Rules::NO_TRAPPING_MATH);
        let mut combined = |op: BinaryOp, conds: [FloatCond; 2]| {
            let first = self.builder.float_compare_with(conds[0], signals, lhs, rhs);
            let second = self.builder.float_compare_with(conds[1], signals, lhs, rhs);
            self.builder.binary(op, first, second)
        };
        let (routine, test) = match cond {
            UEq => return combined(BinaryOp::Or, [Unordered, OEq]),
            ONe => return combined(BinaryOp::And, [Ordered, UNe]),
            Ordered if signals => return combined(BinaryOp::Or, [OLe, OGt]),
            Unordered if signals => return combined(BinaryOp::And, [ULe, UGt]),
            Ordered => ("unord", IntCond::Eq),
            Unordered => ("unord", IntCond::Ne),
            OEq => (if signals { "le" } else { "eq" }, IntCond::Eq),
            UNe => (if signals { "le" } else { "eq" }, IntCond::Ne),
            _ if is_watched && !signals => return self.quiet_inequality(cond, lhs, rhs),
            OLt => ("lt", IntCond::SLt),
            UGe => ("lt", IntCond::SGe),
            OLe => ("le", IntCond::SLe),
            UGt => ("le", IntCond::SGt),
            OGt => ("gt", IntCond::SGt),
            ULe => ("gt", IntCond::SLe),
            OGe => ("ge", IntCond::SGe),
            ULt => ("ge", IntCond::SLt),
        };
        let name = format!("__{routine}{}2", mode(self.builder.ty(lhs)));
        let sign = self.call_runtime(&name, &[lhs, rhs], Type::I32);
        self.builder.compare_imm(test, sign, 0)
    }

    /// Lets the signalling comparison see zeros in place of a NaN.
    fn quiet_inequality(&mut self, cond: FloatCond, lhs: Value, rhs: Value) -> Value {
        use FloatCond::*;
        let builder = &mut self.builder;
        let ty = builder.ty(lhs);
        let zero = builder.constant(ty, 0);
        let is_unordered = builder.float_compare(Unordered, lhs, rhs);
        let lhs = builder.select(is_unordered, zero, lhs);
        let rhs = builder.select(is_unordered, zero, rhs);
        let if_ordered = builder.float_compare_with(cond, true, lhs, rhs);
        let if_unordered = builder.constant(Type::I1, matches!(cond, ULt | ULe | UGt | UGe).into());
        builder.select(is_unordered, if_unordered, if_ordered)
    }

    pub(super) fn convert(&mut self, op: CastOp, arg: Value, to: Type) -> Value {
        let from = self.builder.ty(arg);
        let (int, float) = if from.is_int() {
            (from, to)
        } else {
            (to, from)
        };
        let in_hardware =
            self.machine.is_legal(int) && self.machine.is_legal(float) && float != Type::F128;
        let word = self.builder.index_type();
        let name = match op {
            CastOp::FloatConvert if from == to => return arg,
            CastOp::FloatConvert => {
                let verb = if from < to { "extend" } else { "trunc" };
                format!("__{verb}{}{}2", mode(from), mode(to))
            }
            _ if int < Type::I32 => return self.convert_through(Type::I32, op, arg, to),
            _ if in_hardware && int < word => return self.convert_through(word, op, arg, to),
            CastOp::UIntToFloat if in_hardware => return self.unsigned_to_float(arg, to),
            CastOp::FloatToUInt if in_hardware => return self.float_to_unsigned(arg, to),
            CastOp::SIntToFloat => format!("__float{}{}", mode(from), mode(to)),
            CastOp::UIntToFloat => format!("__floatun{}{}", mode(from), mode(to)),
            CastOp::FloatToSInt => format!("__fix{}{}", mode(from), mode(to)),
            _ => format!("__fixuns{}{}", mode(from), mode(to)),
        };
        self.call_runtime(&name, &[arg], to)
    }

    /// Converts by way of a `wider` signed integer, which holds every value.
    fn convert_through(&mut self, wider: Type, op: CastOp, arg: Value, to: Type) -> Value {
        let (first, second) = match op {
            CastOp::UIntToFloat => (CastOp::ZExt, CastOp::SIntToFloat),
            CastOp::SIntToFloat => (CastOp::SExt, CastOp::SIntToFloat),
            _ => (CastOp::FloatToSInt, CastOp::Trunc),
        };
        let wide = self.builder.cast(first, arg, wider);
        self.builder.cast(second, wide, to)
    }

    /// A number is *large* if it would be negative as a signed one.
    fn unsigned_to_float(&mut self, arg: Value, ty: Type) -> Value {
        let builder = &mut self.builder;
        let bits = builder.bits_of(builder.ty(arg));
        let is_large = builder.compare_imm(IntCond::SLt, arg, 0);
        if builder.bits_of(ty) > bits {
            // The signed conversion is exact, and for a large number only 2^bits short.
            let signed = builder.cast(CastOp::SIntToFloat, arg, ty);
            let shortfall = builder.constant(ty, power_of_two(ty, bits));
            let zero = builder.constant(ty, 0);
            let correction = builder.select(is_large, shortfall, zero);
            return builder.binary(BinaryOp::FAdd, signed, correction);
        }
        // Convert half of a large one, with the lost bit kept as a sticky one so that it rounds
        // only once. Doubling is always exact.
        let half = builder.binary_imm(BinaryOp::LShr, arg, 1);
        let odd = builder.binary_imm(BinaryOp::And, arg, 1);
        let half = builder.binary(BinaryOp::Or, half, odd);
        let small = builder.select(is_large, half, arg);
        let converted = builder.cast(CastOp::SIntToFloat, small, ty);
        let doubled = builder.binary(BinaryOp::FAdd, converted, converted);
        builder.select(is_large, doubled, converted)
    }

    /// Takes the top bit's worth off a number that has it, which is exact, and puts the bit back.
    fn float_to_unsigned(&mut self, arg: Value, ty: Type) -> Value {
        let builder = &mut self.builder;
        let float = builder.ty(arg);
        let top = builder.bits_of(ty) - 1;
        let limit = builder.constant(float, power_of_two(float, top));
        let zero = builder.constant(float, 0);
        let is_large = builder.float_compare(FloatCond::OGe, arg, limit);
        let excess = builder.select(is_large, limit, zero);
        let reduced = builder.binary(BinaryOp::FSub, arg, excess);
        let signed = builder.cast(CastOp::FloatToSInt, reduced, ty);
        let top_bit = builder.cast(CastOp::ZExt, is_large, ty);
        let top_bit = builder.binary_imm(BinaryOp::Shl, top_bit, top.into());
        builder.binary(BinaryOp::Xor, signed, top_bit)
    }
}
