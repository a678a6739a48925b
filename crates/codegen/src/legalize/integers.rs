//! Integer operations that the machine lacks, in terms of simpler or wider ones.

use planum_ir::{BinaryOp, CasesRef, CastOp, Edges, IntCond, Op, Type, UnaryOp, Value};

use super::Legalizer;
use crate::Machine;
use BinaryOp::*;

impl<M: Machine> Legalizer<'_, M> {
    /// A narrow integer as an `i32`.
    pub(super) fn promote(&mut self, value: Value, signed: bool) -> Value {
        match (self.builder.as_int(value), self.builder.as_bits(value)) {
            (Some(constant), _) if signed => self.builder.int(Type::I32, constant),
            (_, Some(bits)) => self.builder.constant(Type::I32, bits),
            _ => self.builder.cast(
                if signed { CastOp::SExt } else { CastOp::ZExt },
                value,
                Type::I32,
            ),
        }
    }

    pub(super) fn int_unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        let ty = self.builder.ty(arg);
        let bits = i64::from(self.builder.bits_of(ty));
        if !self.machine.is_legal(ty) {
            return self.wide_unary(op, arg);
        }
        if ty < Type::I32 {
            let wide = self.promote(arg, false);
            let mut result = self.builder.unary(op, wide);
            match op {
                UnaryOp::Clz => result = self.builder.binary_imm(Sub, result, 32 - bits),
                UnaryOp::ByteSwap => result = self.builder.binary_imm(LShr, result, 32 - bits),
                _ => {}
            }
            return self.builder.cast(CastOp::Trunc, result, ty);
        }
        match op {
            UnaryOp::Popcount => self.popcount(arg, bits),
            UnaryOp::ByteSwap => self.byte_swap(arg, bits),
            UnaryOp::Clz => {
                // Every bit below the highest set one is set too, and the others are counted.
                let smeared = (0..bits.ilog2()).fold(arg, |value, step| {
                    let lower = self.builder.binary_imm(LShr, value, 1 << step);
                    self.builder.binary(Or, value, lower)
                });
                let zeros = self.builder.binary_imm(Xor, smeared, -1);
                self.builder.unary(UnaryOp::Popcount, zeros)
            }
            _ => {
                // The lowest set bit alone has as many leading zeros as it lacks trailing ones.
                let zero = self.builder.int(ty, 0);
                let negated = self.builder.binary(Sub, zero, arg);
                let lowest = self.builder.binary(And, arg, negated);
                let leading = self.builder.unary(UnaryOp::Clz, lowest);
                self.builder.binary_imm(Xor, leading, bits - 1)
            }
        }
    }

    /// The mask of the lower of each two neighbouring fields of `width` bits.
    fn alternate_fields(width: i64) -> i64 {
        (u64::MAX / ((1 << width) + 1)) as i64
    }

    fn popcount(&mut self, mut sums: Value, bits: i64) -> Value {
        for width in [1, 2, 4] {
            let upper = self.builder.binary_imm(LShr, sums, width);
            let [upper, lower] = [upper, sums].map(|fields| {
                self.builder
                    .binary_imm(And, fields, Self::alternate_fields(width))
            });
            sums = self.builder.binary(Add, upper, lower);
        }
        let total = self.builder.binary_imm(Mul, sums, 0x0101_0101_0101_0101);
        self.builder.binary_imm(LShr, total, bits - 8)
    }

    fn byte_swap(&mut self, mut value: Value, bits: i64) -> Value {
        for width in [8, 16, 32].into_iter().filter(|&width| width < bits) {
            let upper = self.builder.binary_imm(LShr, value, width);
            let [upper, lower] = [upper, value].map(|fields| {
                self.builder
                    .binary_imm(And, fields, Self::alternate_fields(width))
            });
            let raised = self.builder.binary_imm(Shl, lower, width);
            value = self.builder.binary(Or, upper, raised);
        }
        value
    }

    pub(super) fn int_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.builder.ty(lhs);
        if op == RotateLeft {
            return self.rotate(lhs, rhs);
        }
        if !self.machine.is_legal(ty) {
            return self.wide_binary(op, lhs, rhs);
        }
        let signed = matches!(op, SDiv | SRem | AShr | SMulHigh);
        let [lhs, rhs] = [lhs, rhs].map(|operand| self.promote(operand, signed));
        let result = if matches!(op, SMulHigh | UMulHigh) {
            let product = self.builder.binary(Mul, lhs, rhs);
            let bits = self.builder.bits_of(ty);
            self.builder.binary_imm(LShr, product, bits.into())
        } else {
            self.builder.binary(op, lhs, rhs)
        };
        self.builder.cast(CastOp::Trunc, result, ty)
    }

    fn rotate(&mut self, value: Value, count: Value) -> Value {
        let ty = self.builder.ty(value);
        let mask = i64::from(self.builder.bits_of(ty)) - 1;
        let [left, right] = match self.builder.as_bits(count) {
            Some(count) => [count as i64, (count as i64).wrapping_neg()]
                .map(|count| self.builder.int(ty, count & mask)),
            None => {
                let zero = self.builder.int(ty, 0);
                let negated = self.builder.binary(Sub, zero, count);
                [count, negated].map(|count| self.builder.binary_imm(And, count, mask))
            }
        };
        let upper = self.builder.binary(Shl, value, left);
        let lower = self.builder.binary(LShr, value, right);
        self.builder.binary(Or, upper, lower)
    }

    pub(super) fn int_compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        if !self.machine.is_legal(self.builder.ty(lhs)) {
            return self.wide_compare(cond, lhs, rhs);
        }
        let [lhs, rhs] = [lhs, rhs].map(|operand| self.promote(operand, cond.is_signed()));
        self.builder.compare(cond, lhs, rhs)
    }

    /// Makes a switch's value an `i32`.
    pub(super) fn switch(&mut self, value: Value, cases: CasesRef, edges: Edges) {
        let mut table = self.builder.cases[cases].clone();
        let value = if self.builder.ty(value) < Type::I32 {
            self.promote(value, true)
        } else {
            // It is wider than a register, so switch on the number of the case that matches.
            let mut number = self.builder.int(Type::I32, -1);
            for (index, case) in (0..).zip(&mut table) {
                let matches = if case.low == case.high {
                    self.builder.compare_imm(IntCond::Eq, value, case.low)
                } else {
                    let distance = self.builder.binary_imm(Sub, value, case.low);
                    self.builder.compare_imm(
                        IntCond::ULe,
                        distance,
                        case.high.wrapping_sub(case.low),
                    )
                };
                let this = self.builder.int(Type::I32, index);
                number = self.builder.select(matches, this, number);
                case.low = index;
                case.high = index;
            }
            number
        };
        let cases = self.builder.cases.push(table);
        self.builder.push(
            Op::Switch {
                value,
                cases,
                edges,
            },
            Type::Void,
        );
    }
}
