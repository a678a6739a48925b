//! Describes scalar IR as nodes.

use planum_ir::*;

use super::graph::{Arithmetic, Graph, Kind, Node};
use super::range::{Range, Sign};
use crate::body::Body;

/// The lane that holds a value of this type, if one does.
pub fn lane_for(func: &Function, ty: Type) -> Option<Lane> {
    match ty {
        Type::I1 => Some(Lane::I8),
        Type::I128 => None,
        Type::Ptr => Lane::of(func.index_type()),
        _ => Lane::of(ty),
    }
}

/// The bounds of a scalar integer, read as signed.
fn range_of(body: &Body, value: Value) -> Range {
    let bits = |value| body.bits_of(body.ty(value));
    match *body.op(value) {
        _ if let Some(number) = body.as_int(value) => Range::exactly(number.into()),
        _ if body.is_nonnegative(value) => Range::new(0, body.possible_bits(value).into()),
        _ if let Some(narrow) = body.as_cast(value, CastOp::SExt) => {
            Range::of(bits(narrow), Sign::Signed)
        }
        _ => Range::of(bits(value), Sign::Signed),
    }
}

impl Graph {
    /// A scalar that is the same in every lane.
    pub fn uniform(&mut self, body: &Body, value: Value) -> Option<Node> {
        let lane = lane_for(body, body.ty(value))?;
        let kind = Kind::Uniform(value);
        Some(match body.as_int(value) {
            _ if lane.is_float() => self.fixed_leaf(kind, Some(lane), Range::ANY),
            Some(number) => self.constant(number.into()),
            None if body.is_undef(value) => self.constant(0),
            None => self.fixed_leaf(kind, None, range_of(body, value)),
        })
    }

    /// A scalar for each lane. They all have one type.
    pub fn scalars(&mut self, body: &Body, values: &[Value]) -> Option<Node> {
        let lane = lane_for(body, body.ty(values[0]))?;
        let kind = Kind::Scalars(self.scalars.push(values.to_vec()));
        if lane.is_float() {
            return Some(self.varying_leaf(kind, lane, Range::ANY));
        }
        let ranges = values.iter().map(|&value| range_of(body, value));
        let range = ranges.reduce(Range::union)?;
        if values.iter().all(|&value| body.as_int(value).is_some()) {
            return Some(self.fixed_leaf(kind, None, range));
        }
        Some(self.varying_leaf(kind, lane, range))
    }

    pub fn float(&mut self, body: &mut Body, lane: Lane, number: f32) -> Node {
        let bits = match lane {
            Lane::F32 => number.to_bits().into(),
            _ => f64::from(number).to_bits().into(),
        };
        let value = body.constant(lane.ty(), bits);
        self.fixed_leaf(Kind::Uniform(value), Some(lane), Range::ANY)
    }

    /// What a pure instruction makes of the nodes for its operands. `None` if it has no vector form.
    pub fn operation(&mut self, body: &mut Body, inst: Value, operands: &[Node]) -> Option<Node> {
        let ty = body.ty(inst);
        let lane = lane_for(body, ty)?;
        let bits = body.bits_of(ty);
        Some(match (*body.op(inst), operands) {
            (Op::Move(_), &[a]) => a,
            (Op::Unary { op, .. }, &[a]) => self.unary(op, a, lane)?,
            (Op::Binary { op, .. }, &[a, b]) if op.is_float() => {
                self.node(Kind::FloatBinary(op, a, b))
            }
            (Op::Binary { op, .. }, &[a, b]) => self.binary(op, a, b, bits, lane)?,
            (Op::IntCompare { cond, lhs, .. }, &[a, b]) => {
                self.compare(cond, a, b, body.bits_of(body.ty(lhs)))
            }
            (Op::FloatCompare { cond, signals, .. }, &[a, b]) => {
                self.node(Kind::FloatCompare(cond, signals, a, b))
            }
            (Op::Cast { op, arg }, &[a]) => {
                let from_bits = body.bits_of(body.ty(arg));
                self.cast(body, op, a, from_bits, lane)?
            }
            (Op::Select { .. }, &[cond, then, otherwise]) => {
                let mask = self.as_mask(cond);
                self.choose(mask, then, otherwise, bits)
            }
            (Op::Index { stride, .. }, &[base, index]) => {
                let bytes = self.arithmetic_imm(Arithmetic::Mul, index, stride.into());
                self.arithmetic(Arithmetic::Add, base, bytes)
            }
            _ => return None,
        })
    }

    /// The mask for a node that stands for an `i1`.
    pub fn as_mask(&mut self, cond: Node) -> Node {
        self.wrap(cond, 1, Sign::Signed)
    }

    fn unary(&mut self, op: UnaryOp, a: Node, lane: Lane) -> Option<Node> {
        match op {
            UnaryOp::FNeg | UnaryOp::FAbs | UnaryOp::FSqrt => {
                Some(self.node(Kind::FloatUnary(op, a)))
            }
            UnaryOp::ByteSwap => Some(self.node(Kind::ByteSwap(lane, a))),
            UnaryOp::Popcount => {
                let whole = self.wrap(a, lane.bits(), Sign::Unsigned);
                Some(self.count_ones(whole))
            }
            UnaryOp::Clz | UnaryOp::Ctz => None,
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Node, b: Node, bits: u32, lane: Lane) -> Option<Node> {
        use BinaryOp::*;
        let sign = match op {
            SMulHigh | SDiv | SRem | AShr => Sign::Signed,
            _ => Sign::Unsigned,
        };
        let count = self
            .as_constant(b)
            .map(|count| count.rem_euclid(bits.into()) as u32);
        let whole = self.wrap(a, bits, sign);
        Some(match (op, count) {
            (Add, _) => self.arithmetic(Arithmetic::Add, a, b),
            (Sub, _) => self.arithmetic(Arithmetic::Sub, a, b),
            (Mul, _) => self.arithmetic(Arithmetic::Mul, a, b),
            (And, _) => self.arithmetic(Arithmetic::And, a, b),
            (Or, _) => self.arithmetic(Arithmetic::Or, a, b),
            (Xor, _) => self.arithmetic(Arithmetic::Xor, a, b),
            (Shl, Some(count)) => self.shift_left(a, count),
            (LShr | AShr, Some(count)) => self.shift_right(whole, count),
            (Shl, None) => self.node(Kind::Shift(op, lane, a, b)),
            (LShr | AShr, None) => self.node(Kind::Shift(op, lane, whole, b)),
            (RotateLeft, Some(count)) => {
                let high = self.shift_left(a, count);
                let low = self.shift_right(whole, bits - count);
                self.arithmetic(Arithmetic::Or, high, low)
            }
            (SMulHigh | UMulHigh, _) => {
                let factor = self.wrap(b, bits, sign);
                let product = self.arithmetic(Arithmetic::Mul, whole, factor);
                self.shift_right(product, bits)
            }
            (SDiv | UDiv | SRem | URem, Some(_)) => {
                let divisor = self.wrap(b, bits, sign);
                let divisor = self.as_constant(divisor).filter(|&divisor| divisor > 0)?;
                let quotient = self.divide(whole, divisor)?;
                if matches!(op, SDiv | UDiv) {
                    return Some(quotient);
                }
                let multiple = self.arithmetic_imm(Arithmetic::Mul, quotient, divisor);
                self.arithmetic(Arithmetic::Sub, whole, multiple)
            }
            _ => return None,
        })
    }

    fn compare(&mut self, cond: IntCond, a: Node, b: Node, bits: u32) -> Node {
        use IntCond::*;
        let is_unsigned_already = self[a].range.low >= 0 && self[b].range.low >= 0;
        let sign = match cond {
            Eq | Ne if is_unsigned_already => Sign::Unsigned,
            Eq | Ne | SLt | SLe | SGt | SGe => Sign::Signed,
            ULt | ULe | UGt | UGe => Sign::Unsigned,
        };
        let a = self.wrap(a, bits, sign);
        let b = self.wrap(b, bits, sign);
        match cond {
            Eq => self.equal(a, b),
            Ne => {
                let is_equal = self.equal(a, b);
                self.not(is_equal)
            }
            SGt | UGt => self.greater(a, b),
            SLt | ULt => self.greater(b, a),
            SGe | UGe => self.at_least(a, b),
            SLe | ULe => self.at_least(b, a),
        }
    }

    fn cast(&mut self, body: &mut Body, op: CastOp, a: Node, bits: u32, to: Lane) -> Option<Node> {
        Some(match op {
            CastOp::Trunc => a,
            CastOp::ZExt => self.wrap(a, bits, Sign::Unsigned),
            CastOp::SExt => self.wrap(a, bits, Sign::Signed),
            CastOp::Bitcast if to.is_float() == self[a].float.is_some() => a,
            CastOp::Bitcast => self.node(Kind::Bitcast(to, a)),
            CastOp::FloatConvert => self.node(Kind::Convert(to, a)),
            CastOp::SIntToFloat => {
                let whole = self.wrap(a, bits, Sign::Signed);
                self.integer_to_float(body, whole, to)?
            }
            CastOp::UIntToFloat => {
                let whole = self.wrap(a, bits, Sign::Unsigned);
                self.integer_to_float(body, whole, to)?
            }
            CastOp::FloatToSInt if to <= Lane::I32 => self.node(Kind::Convert(Lane::I32, a)),
            CastOp::FloatToUInt if to < Lane::I32 => self.node(Kind::Convert(Lane::I32, a)),
            CastOp::FloatToSInt | CastOp::FloatToUInt => return None,
        })
    }

    fn integer_to_float(&mut self, body: &mut Body, number: Node, to: Lane) -> Option<Node> {
        if self[number].range.sign_in(Lane::I32)? == Sign::Signed {
            return Some(self.node(Kind::Convert(to, number)));
        }
        // Both halves convert exactly, so only their sum is rounded.
        let high = self.shift_right(number, 16);
        let high = self.node(Kind::Convert(to, high));
        let scale = self.float(body, to, 65536.0);
        let high = self.node(Kind::FloatBinary(BinaryOp::FMul, high, scale));
        let low = self.arithmetic_imm(Arithmetic::And, number, 0xffff);
        let low = self.node(Kind::Convert(to, low));
        Some(self.node(Kind::FloatBinary(BinaryOp::FAdd, high, low)))
    }
}
