//! Integers that are twice as wide as some other, as a low and a high half.

use planum_ir::{BinaryOp, CastOp, IntCond, Intrinsic, Op, Type, UnaryOp, Value};

use super::Legalizer;
use crate::machine::{Machine, WideSteps};
use BinaryOp::*;

#[derive(Clone, Copy)]
struct Halves {
    low: Value,
    high: Value,
}

impl<M: Machine> Legalizer<'_, M> {
    fn halves(&mut self, value: Value) -> Halves {
        let parts = self.parts(value);
        Halves {
            low: parts[0],
            high: parts[1],
        }
    }

    fn half_bits(&self, halves: Halves) -> i64 {
        self.builder.bits_of(self.builder.ty(halves.low)).into()
    }

    fn like(&mut self, value: Value, constant: i64) -> Value {
        let ty = self.builder.ty(value);
        self.builder.int(ty, constant)
    }

    /// An operation on halves, which are often zero or all ones.
    fn fold(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        match (op, self.builder.as_int(lhs), self.builder.as_int(rhs)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0))
            | (And, _, Some(-1))
            | (And | Mul | Shl | LShr, Some(0), _) => lhs,
            (Add | Or | Xor, Some(0), _) | (And | Mul, _, Some(0)) => rhs,
            _ => self.builder.binary(op, lhs, rhs),
        }
    }

    fn fold_imm(&mut self, op: BinaryOp, lhs: Value, rhs: i64) -> Value {
        let rhs = self.like(lhs, rhs);
        self.fold(op, lhs, rhs)
    }

    pub(super) fn wide_cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Value {
        if op == CastOp::Trunc {
            let low = self.halves(arg).low;
            return self.builder.resize(op, low, ty);
        }
        let half = self.fields(ty)[0].ty;
        let low = self.builder.resize(op, arg, half);
        let high = if op == CastOp::SExt {
            self.sign(low)
        } else {
            self.like(low, 0)
        };
        self.join(ty, &[low, high])
    }

    /// The sign of `value` in every bit.
    fn sign(&mut self, value: Value) -> Value {
        let bits = self.builder.bits_of(self.builder.ty(value));
        self.builder.binary_imm(AShr, value, (bits - 1).into())
    }

    pub(super) fn wide_unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        let ty = self.builder.ty(arg);
        let a = self.halves(arg);
        let of_low = self.builder.unary(op, a.low);
        let of_high = self.builder.unary(op, a.high);
        let count = match op {
            UnaryOp::ByteSwap => return self.join(ty, &[of_high, of_low]),
            UnaryOp::Popcount => self.builder.binary(Add, of_low, of_high),
            _ => {
                let (first, of_first, of_second) = if op == UnaryOp::Clz {
                    (a.high, of_high, of_low)
                } else {
                    (a.low, of_low, of_high)
                };
                let bits = self.half_bits(a);
                let empty = self.builder.compare_imm(IntCond::Eq, first, 0);
                let beyond = self.builder.binary_imm(Add, of_second, bits);
                self.builder.select(empty, beyond, of_first)
            }
        };
        self.builder.cast(CastOp::ZExt, count, ty)
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.builder.ty(lhs);
        let a = self.halves(lhs);
        let b = self.halves(rhs);
        let halves = match op {
            And | Or | Xor => [self.fold(op, a.low, b.low), self.fold(op, a.high, b.high)],
            Add | Sub => self.add(op, a, b),
            Mul => self.multiply(a, b),
            Shl | LShr | AShr => self.shift(op, a, b.low),
            SMulHigh | UMulHigh => return self.multiply_high(op, lhs, rhs),
            _ => {
                let name = op
                    .name()
                    .replace("sdiv", "div")
                    .replace("srem", "mod")
                    .replace("rem", "mod");
                return self.call_runtime(
                    &format!("__{name}{}3", super::floats::mode(ty)),
                    &[lhs, rhs],
                    ty,
                );
            }
        };
        self.join(ty, &halves)
    }

    /// Does a sum or a difference, or the whole product of the low halves, by the machine's own
    /// instructions for it.
    fn by_machine(&mut self, op: BinaryOp, a: Halves, b: Halves) -> Option<[Value; 2]> {
        let half = self.builder.ty(a.low);
        let push = |this: &mut Self, op, args: [Value; 2], ty| {
            let kind = Intrinsic::Machine(op);
            let args = this.builder.make_list(&args);
            this.push_final(Op::Intrinsic { kind, args }, ty)
        };
        if half != self.builder.index_type() {
            return None;
        }
        match self.machine.wide_steps(op)? {
            WideSteps::Chained([first, second]) => {
                let low = push(self, first, [a.low, b.low], half);
                let high = push(self, second, [a.high, b.high], half);
                Some([low, high])
            }
            WideSteps::Together(only) => {
                let pair = self.tuple([half, half].into_iter());
                let both = push(self, only, [a.low, b.low], pair);
                let halves = self.take_apart(both, 2);
                Some([halves[0], halves[1]])
            }
        }
    }

    /// `op` is the one that gives the high half.
    fn whole_product(&mut self, op: BinaryOp, a: Halves, b: Halves) -> [Value; 2] {
        self.by_machine(op, a, b).unwrap_or_else(|| {
            let low = self.fold(Mul, a.low, b.low);
            [low, self.builder.binary(op, a.low, b.low)]
        })
    }

    /// Adds a whole product by multiplying again, which usually leaves the first product unused.
    fn accumulate(&mut self, total: Halves, product: Halves) -> Option<[Value; 2]> {
        let source = |half: Value, wanted: u32| match *self.builder.op(half) {
            Op::Extract { from, index } if index == wanted => Some(from),
            _ => None,
        };
        let both = source(product.low, 0).filter(|&both| source(product.high, 1) == Some(both))?;
        let Op::Intrinsic {
            kind: Intrinsic::Machine(op),
            args,
        } = *self.builder.op(both)
        else {
            return None;
        };
        let kind = Intrinsic::Machine(self.machine.accumulating(op)?);
        let &[left, right] = self.builder.list(args) else {
            return None;
        };
        let args = self
            .builder
            .make_list(&[left, right, total.low, total.high]);
        let sum = self.push_final(Op::Intrinsic { kind, args }, self.builder.ty(both));
        let halves = self.take_apart(sum, 2);
        Some([halves[0], halves[1]])
    }

    fn add(&mut self, op: BinaryOp, a: Halves, b: Halves) -> [Value; 2] {
        if op == Add
            && let Some(sum) = self.accumulate(a, b).or_else(|| self.accumulate(b, a))
        {
            return sum;
        }
        let may_carry = self.builder.as_bits(b.low) != Some(0);
        if may_carry && let Some(halves) = self.by_machine(op, a, b) {
            return halves;
        }
        let low = self.fold(op, a.low, b.low);
        let carry = if op == Add {
            self.builder.compare(IntCond::ULt, low, a.low)
        } else {
            self.builder.compare(IntCond::ULt, a.low, b.low)
        };
        let half = self.builder.ty(low);
        let carry = self.builder.cast(CastOp::ZExt, carry, half);
        let high = self.fold(op, a.high, b.high);
        [low, self.fold(op, high, carry)]
    }

    fn is_sign_extended(&self, halves: Halves) -> bool {
        match (
            *self.builder.op(halves.high),
            self.builder.as_int(halves.low),
        ) {
            (
                Op::Binary {
                    op: AShr, lhs, rhs, ..
                },
                _,
            ) => lhs == halves.low && self.builder.as_int(rhs) == Some(self.half_bits(halves) - 1),
            (_, Some(low)) => self.builder.as_int(halves.high) == Some(low >> 63),
            _ => false,
        }
    }

    fn multiply(&mut self, a: Halves, b: Halves) -> [Value; 2] {
        if self.is_sign_extended(a) && self.is_sign_extended(b) {
            return self.whole_product(SMulHigh, a, b);
        }
        let [low, mut high] = self.whole_product(UMulHigh, a, b);
        for (x, y) in [(a.low, b.high), (a.high, b.low)] {
            let cross = self.fold(Mul, x, y);
            high = self.fold(Add, high, cross);
        }
        [low, high]
    }

    /// Long multiplication on four products of halves.
    fn multiply_high(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        let ty = self.builder.ty(lhs);
        let a = self.halves(lhs);
        let b = self.halves(rhs);
        let bits = self.half_bits(a);
        let [a0, a1, b0, b1] =
            [a.low, a.high, b.low, b.high].map(|half| self.builder.cast(CastOp::ZExt, half, ty));
        let [p00, p01, p10, p11] =
            [(a0, b0), (a0, b1), (a1, b0), (a1, b1)].map(|(x, y)| self.builder.binary(Mul, x, y));
        let carried = self.builder.binary_imm(LShr, p00, bits);
        let first = self.builder.binary(Add, p10, carried);
        let mask = self.builder.constant(ty, (1 << bits) - 1);
        let kept = self.builder.binary(And, first, mask);
        let second = self.builder.binary(Add, p01, kept);
        let mut high = p11;
        for column in [first, second] {
            let carried = self.builder.binary_imm(LShr, column, bits);
            high = self.builder.binary(Add, high, carried);
        }
        if op == SMulHigh {
            // A negative factor counted as 2^n too much.
            for (factor, other) in [(lhs, rhs), (rhs, lhs)] {
                let sign = self.sign(factor);
                let excess = self.builder.binary(And, sign, other);
                high = self.builder.binary(Sub, high, excess);
            }
        }
        high
    }

    fn shift(&mut self, op: BinaryOp, a: Halves, count: Value) -> [Value; 2] {
        let bits = self.half_bits(a);
        // Bits leave the `from` half for the `to` half.
        let (from, to, onward, back) = if op == Shl {
            (a.low, a.high, Shl, LShr)
        } else {
            (a.high, a.low, LShr, Shl)
        };
        let fill = |this: &mut Self| {
            if op == AShr {
                this.sign(from)
            } else {
                this.like(from, 0)
            }
        };
        let (from, to) = match self
            .builder
            .as_bits(count)
            .map(|count| count as i64 & (2 * bits - 1))
        {
            Some(0) => (from, to),
            Some(count) if count >= bits => (fill(self), self.fold_imm(op, from, count - bits)),
            Some(count) => {
                let stays = self.fold_imm(onward, to, count);
                let crosses = self.fold_imm(back, from, bits - count);
                (
                    self.fold_imm(op, from, count),
                    self.fold(Or, stays, crosses),
                )
            }
            None => {
                let near = self.builder.binary_imm(And, count, bits - 1);
                // Two steps, since a count of zero would otherwise need a shift by the whole width.
                let by_one = self.fold_imm(back, from, 1);
                let inverse = self.builder.binary_imm(Xor, count, -1);
                let rest = self.builder.binary_imm(And, inverse, bits - 1);
                let stays = self.fold(onward, to, near);
                let crosses = self.fold(back, by_one, rest);
                let shifted = self.fold(op, from, near);
                let merged = self.fold(Or, stays, crosses);
                let fill = fill(self);
                let far = self.builder.binary_imm(And, count, bits);
                let far = self.builder.compare_imm(IntCond::Ne, far, 0);
                (
                    self.builder.select(far, fill, shifted),
                    self.builder.select(far, shifted, merged),
                )
            }
        };
        if op == Shl { [from, to] } else { [to, from] }
    }

    pub(super) fn wide_compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        use IntCond::*;
        let a = self.halves(lhs);
        let b = self.halves(rhs);
        if cond.is_equality() {
            let low = self.fold(Xor, a.low, b.low);
            let high = self.fold(Xor, a.high, b.high);
            let difference = self.fold(Or, low, high);
            return self.builder.compare_imm(cond, difference, 0);
        }
        let by_high = self.builder.compare(cond, a.high, b.high);
        if matches!(
            (cond, self.builder.as_int(b.low)),
            (SLt | SGe | ULt | UGe, Some(0)) | (SLe | SGt | ULe | UGt, Some(-1))
        ) {
            return by_high;
        }
        let by_low = self.builder.compare(cond.unsigned(), a.low, b.low);
        let tied = self.builder.compare(Eq, a.high, b.high);
        self.builder.select(tied, by_low, by_high)
    }
}
