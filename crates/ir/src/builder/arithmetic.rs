//! Making arithmetic, comparisons, casts, aggregates and vectors.

use std::cmp::Ordering;

use super::{Builder, Subject};
use crate::{BinaryOp, CastOp, FloatCond, IntCond, Op, Type, UnaryOp, Value, Wrap};

impl<F: Subject> Builder<F> {
    #[inline]
    pub fn unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        self.emit(Op::Unary { op, arg }, self.read().ty(arg))
    }

    /// An operation that wraps.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.binary_with(op, Wrap::empty(), lhs, rhs)
    }

    #[inline]
    pub fn binary_with(&mut self, op: BinaryOp, wrap: Wrap, lhs: Value, rhs: Value) -> Value {
        self.emit(Op::Binary { op, wrap, lhs, rhs }, self.read().ty(lhs))
    }

    /// An operation on a scalar integer and a constant.
    #[inline]
    pub fn binary_imm(&mut self, op: BinaryOp, lhs: Value, rhs: i64) -> Value {
        self.binary_imm_with(op, Wrap::empty(), lhs, rhs)
    }

    #[inline]
    pub fn binary_imm_with(&mut self, op: BinaryOp, wrap: Wrap, lhs: Value, rhs: i64) -> Value {
        let rhs = self.int(self.read().ty(lhs), rhs);
        self.binary_with(op, wrap, lhs, rhs)
    }

    /// Of a scalar integer.
    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.int(self.read().ty(value), 0);
        self.binary(BinaryOp::Sub, zero, value)
    }

    /// Of a scalar integer.
    pub fn not(&mut self, value: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, value, -1)
    }

    #[inline]
    fn comparison_type(&self, operand: Value) -> Type {
        match self.read().ty(operand) {
            Type::Vector(vector) => Type::Vector(vector.mask()),
            _ => Type::I1,
        }
    }

    #[inline]
    pub fn compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        self.emit(Op::IntCompare { cond, lhs, rhs }, self.comparison_type(lhs))
    }

    #[inline]
    pub fn compare_imm(&mut self, cond: IntCond, lhs: Value, rhs: i64) -> Value {
        let rhs = self.int(self.read().ty(lhs), rhs);
        self.compare(cond, lhs, rhs)
    }

    /// A quiet comparison.
    #[inline]
    pub fn float_compare(&mut self, cond: FloatCond, lhs: Value, rhs: Value) -> Value {
        self.float_compare_with(cond, false, lhs, rhs)
    }

    #[inline]
    pub fn float_compare_with(
        &mut self,
        cond: FloatCond,
        signals: bool,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        self.emit(
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            },
            self.comparison_type(lhs),
        )
    }

    /// Takes no instruction if the value has that type already.
    #[inline]
    pub fn cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Value {
        if self.read().ty(arg) == ty {
            arg
        } else {
            self.emit(Op::Cast { op, arg }, ty)
        }
    }

    #[inline]
    pub fn bitcast(&mut self, arg: Value, ty: Type) -> Value {
        self.cast(CastOp::Bitcast, arg, ty)
    }

    /// Makes an integer narrower, or wider by `extension`, or leaves it as it is.
    #[inline]
    pub fn resize(&mut self, extension: CastOp, arg: Value, ty: Type) -> Value {
        match self.read().ty(arg).cmp(&ty) {
            Ordering::Less => self.cast(extension, arg, ty),
            Ordering::Equal => arg,
            Ordering::Greater => self.cast(CastOp::Trunc, arg, ty),
        }
    }

    #[inline]
    pub fn select(&mut self, cond: Value, then: Value, otherwise: Value) -> Value {
        self.emit(
            Op::Select {
                cond,
                then,
                otherwise,
            },
            self.read().ty(then),
        )
    }

    #[inline]
    pub fn build(&mut self, ty: Type, parts: &[Value]) -> Value {
        let parts = self.write().make_list(parts);
        self.push(Op::Build(parts), ty)
    }

    #[inline]
    pub fn extract(&mut self, from: Value, index: u32) -> Value {
        let func = self.read();
        let ty = match func.ty(from) {
            Type::Aggregate(aggregate) => func.aggregate(aggregate).fields[index as usize].ty,
            vector => vector.lane(),
        };
        self.emit(Op::Extract { from, index }, ty)
    }

    /// An `i1` that says whether `Add`, `Sub` or `Mul` overflowed when it gave the wrapped
    /// `result`.
    pub fn overflowed(
        &mut self,
        op: BinaryOp,
        signed: bool,
        lhs: Value,
        rhs: Value,
        result: Value,
    ) -> Value {
        match (op, signed) {
            (BinaryOp::Add, false) => self.compare(IntCond::ULt, result, lhs),
            (BinaryOp::Sub, false) => self.compare(IntCond::ULt, lhs, rhs),
            // The sign is wrong if it differs from that of `lhs`, where `rhs` cannot explain that.
            (BinaryOp::Add | BinaryOp::Sub, true) => {
                let changed = self.binary(BinaryOp::Xor, result, lhs);
                let witness = if op == BinaryOp::Add { result } else { lhs };
                let unexplained = self.binary(BinaryOp::Xor, witness, rhs);
                let both = self.binary(BinaryOp::And, changed, unexplained);
                self.compare_imm(IntCond::SLt, both, 0)
            }
            (_, false) => {
                let high = self.binary(BinaryOp::UMulHigh, lhs, rhs);
                self.compare_imm(IntCond::Ne, high, 0)
            }
            (_, true) => {
                let width = self.read().bits_of(self.read().ty(result));
                let high = self.binary(BinaryOp::SMulHigh, lhs, rhs);
                let sign = self.binary_imm(BinaryOp::AShr, result, (width - 1).into());
                self.compare(IntCond::Ne, high, sign)
            }
        }
    }
}
