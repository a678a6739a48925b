//! The checks of overflow, division, shifts and conversions.

use planum_base::Loc;
use planum_ir::{BinaryOp, CastOp, FloatCond, IntCond, Value};
use planum_target::Probes;

use super::report::{Fault, Field};
use crate::code_options::SignedOverflow;
use crate::float::{Exactness, Float};
use crate::lower::function::FunctionLowering;
use crate::tree::{ExprFlags, ExprId, ExprKind, Operator};
use crate::types::{Class, Type};

impl FunctionLowering<'_, '_, '_> {
    pub(super) fn checks_overflow(&self, ty: Type) -> bool {
        self.checks(Probes::SIGNED_OVERFLOW)
            && self.overflow != SignedOverflow::Wraps
            && self.types.class(ty).is_integer()
            && self.types.is_signed(ty)
    }

    pub(super) fn checked_binary(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        ty: Type,
        loc: Loc,
    ) -> Value {
        if matches!(op, Operator::Shl | Operator::Shr) {
            return self.checked_shift(op, left, right, ty, loc);
        }
        let a = self.value(left);
        let b = self.value(right);
        let (instruction, handler) = match op {
            Operator::Add if self.checks_overflow(ty) => (BinaryOp::Add, "add_overflow"),
            Operator::Sub if self.checks_overflow(ty) => (BinaryOp::Sub, "sub_overflow"),
            Operator::Mul if self.checks_overflow(ty) => (BinaryOp::Mul, "mul_overflow"),
            Operator::Div | Operator::Rem => {
                self.check_division(a, b, ty, loc);
                return self.arithmetic(op, a, b, ty);
            }
            _ => return self.arithmetic(op, a, b, ty),
        };
        let result = self.b.binary(instruction, a, b);
        let overflowed = self.b.overflowed(instruction, true, a, b, result);
        self.report_if(
            overflowed,
            Fault::new(Probes::SIGNED_OVERFLOW, handler, loc),
            &[Field::Type(ty)],
            &[a, b],
        );
        result
    }

    pub(super) fn checked_negation(&mut self, operand: ExprId, ty: Type, loc: Loc) -> Value {
        let value = self.value(operand);
        let overflows = self.is_least(value, ty);
        let fault = Fault::new(Probes::SIGNED_OVERFLOW, "negate_overflow", loc);
        self.report_if(overflows, fault, &[Field::Type(ty)], &[value]);
        self.b.negate(value)
    }

    /// Whether a signed integer has the one value that cannot be negated.
    fn is_least(&mut self, value: Value, ty: Type) -> Value {
        let least = self
            .b
            .constant(self.types[ty].ir, 1 << (self.types.bits(ty) - 1));
        self.b.compare(IntCond::Eq, value, least)
    }

    fn check_division(&mut self, dividend: Value, divisor: Value, ty: Type, loc: Loc) {
        let fault = |probe| Fault::new(probe, "divrem_overflow", loc);
        let fields = [Field::Type(ty)];
        let operands = [dividend, divisor];
        let zero = self.b.constant(self.types[ty].ir, 0);
        if self.types.class(ty).is_float() {
            if self.checks(Probes::FLOAT_DIVIDE) {
                let is_zero = self.b.float_compare(FloatCond::OEq, divisor, zero);
                self.report_if(is_zero, fault(Probes::FLOAT_DIVIDE), &fields, &operands);
            }
            return;
        }
        if self.b.as_int(divisor).is_some_and(|known| known > 0) {
            return;
        }
        let can_overflow = self.checks(Probes::SIGNED_OVERFLOW) && self.types.is_signed(ty);
        let has_both = can_overflow
            && self.checks(Probes::INTEGER_DIVIDE)
            && self.calls_library(Probes::INTEGER_DIVIDE);
        let record = has_both.then(|| self.record_address(loc, &fields));
        let fault = |probe| fault(probe).with_record(record);
        if self.checks(Probes::INTEGER_DIVIDE) {
            let is_zero = self.b.compare(IntCond::Eq, divisor, zero);
            self.report_if(is_zero, fault(Probes::INTEGER_DIVIDE), &fields, &operands);
        }
        // Even where signed arithmetic wraps, the machine may trap on this.
        if can_overflow {
            let is_least = self.is_least(dividend, ty);
            let negates = self.b.compare_imm(IntCond::Eq, divisor, -1);
            let overflows = self.b.binary(BinaryOp::And, is_least, negates);
            self.report_if(
                overflows,
                fault(Probes::SIGNED_OVERFLOW),
                &fields,
                &operands,
            );
        }
    }

    fn checked_shift(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        ty: Type,
        loc: Loc,
    ) -> Value {
        // The count has been converted to the shifted type, which may have lost its upper bits.
        let written = match self.tree[right].kind {
            ExprKind::Convert(count) if !self.tree[right].flags.contains(ExprFlags::CAST) => count,
            _ => right,
        };
        let count_type = self.tree[written].ty;
        let value = self.value(left);
        let count = self.value(written);
        let converted = self.convert(count, count_type, ty);

        let fault = |probe| Fault::new(probe, "shift_out_of_bounds", loc);
        let fields = [Field::Type(ty), Field::Type(count_type)];
        let last_bit = i64::from(self.types.bits(ty)) - 1;
        let is_count_good = self
            .b
            .as_int(count)
            .is_some_and(|count| (0..=last_bit).contains(&count));
        if self.checks(Probes::SHIFT_EXPONENT) && !is_count_good {
            let is_too_far = self.b.compare_imm(IntCond::UGt, count, last_bit);
            self.report_if(
                is_too_far,
                fault(Probes::SHIFT_EXPONENT),
                &fields,
                &[value, count],
            );
        }
        let can_overflow = op == Operator::Shl
            && self.types.is_signed(ty)
            && !self.types.has_odd_width(ty)
            && self.overflow != SignedOverflow::Wraps;
        if self.checks(Probes::SHIFT_BASE) && can_overflow {
            // No bit may reach the sign, or be there already.
            let last = self.b.int(self.types[ty].ir, last_bit);
            let room = self.b.binary(BinaryOp::Sub, last, converted);
            let lost = self.b.binary(BinaryOp::LShr, value, room);
            let loses_bits = self.b.compare_imm(IntCond::Ne, lost, 0);
            let is_in_range = self.b.compare_imm(IntCond::ULe, count, last_bit);
            let overflows = self.b.binary(BinaryOp::And, loses_bits, is_in_range);
            self.report_if(
                overflows,
                fault(Probes::SHIFT_BASE),
                &fields,
                &[value, count],
            );
        }
        self.arithmetic(op, value, converted, ty)
    }

    pub(super) fn checks_conversion(&self, operand: ExprId, to: Type) -> bool {
        let class = self.types.class(to);
        self.checks(Probes::FLOAT_CAST)
            && self.types[self.tree[operand].ty].ir.is_float()
            && class.is_integer()
            && class != Class::Bool
    }

    /// A floating number fits if it lies strictly between one less than the least integer and one
    /// more than the greatest.
    pub(super) fn checked_conversion(&mut self, operand: ExprId, to: Type, loc: Loc) -> Value {
        let from = self.tree[operand].ty;
        let format = self.types[from].ir;
        let is_signed = self.types.is_signed(to);
        let number = |value: i128| Float::from_integer(format, value, true).0;
        let value_bits = self.types.bits(to) - u32::from(is_signed);
        let half = Float::from_integer(format, 1 << (value_bits - 1), false).0;
        let above = half.apply(Operator::Add, half).0;
        let least = if is_signed {
            above.with_sign(true)
        } else {
            number(0)
        };
        let (is_below, below) = match least.apply(Operator::Sub, number(1)) {
            (below, Exactness::Exact) => (FloatCond::ULe, below),
            _ => (FloatCond::ULt, least),
        };

        let value = self.value(operand);
        let below = self.b.constant(format, below.bits);
        let above = self.b.constant(format, above.bits);
        let is_too_small = self.b.float_compare(is_below, value, below);
        let is_too_large = self.b.float_compare(FloatCond::UGe, value, above);
        let is_outside = self.b.binary(BinaryOp::Or, is_too_small, is_too_large);
        let fault = Fault::new(Probes::FLOAT_CAST, "float_cast_overflow", loc);
        self.report_if(
            is_outside,
            fault,
            &[Field::Type(from), Field::Type(to)],
            &[value],
        );
        self.convert(value, from, to)
    }

    /// `base + index * stride`, which must not wrap around.
    pub(super) fn checked_offset(
        &mut self,
        base: Value,
        index: Value,
        stride: u32,
        loc: Loc,
    ) -> Value {
        if self.checks(Probes::POINTER_OVERFLOW) && self.b.as_int(index) != Some(0) {
            // On integers, since the optimizer may assume that pointers do not wrap.
            let word = self.b.index_type();
            let start = self.b.cast(CastOp::Bitcast, base, word);
            let bytes = self.b.binary_imm(BinaryOp::Mul, index, stride.into());
            let end = self.b.binary(BinaryOp::Add, start, bytes);
            let went_down = self.b.compare(IntCond::ULt, end, start);
            let is_negative = self.b.compare_imm(IntCond::SLt, bytes, 0);
            let wraps = self.b.binary(BinaryOp::Xor, went_down, is_negative);
            self.report_if(
                wraps,
                Fault::new(Probes::POINTER_OVERFLOW, "pointer_overflow", loc),
                &[],
                &[start, end],
            );
        }
        self.b.index(base, index, stride)
    }
}
