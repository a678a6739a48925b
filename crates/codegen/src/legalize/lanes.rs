//! Vector operations done on each lane alone. This is also the definition of each in plain IR.

use planum_ir::{
    BinaryOp, CastOp, FloatCond, IntCond, Intrinsic, Lane, Op, Type, Value, VectorOp, VectorType,
};

use super::Legalizer;
use super::parts::Parts;
use crate::machine::Machine;

fn extension(is_signed: bool) -> CastOp {
    if is_signed {
        CastOp::SExt
    } else {
        CastOp::ZExt
    }
}

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn lane_by_lane(&mut self, op: Op, args: &[Value], result: VectorType) -> Value {
        let mut lanes = Parts::new();
        for at in 0..result.lanes() {
            lanes.push(match op {
                Op::Intrinsic {
                    kind: Intrinsic::Vector(op),
                    ..
                } => self.lane_of_vector_op(op, args, at, result.lane),
                _ => self.lane_of_instruction(op, args, at, result.lane.ty()),
            });
        }
        self.join_lanes(result, &lanes)
    }

    fn lane_of_instruction(&mut self, op: Op, args: &[Value], at: u32, ty: Type) -> Value {
        let own: Parts = args.iter().map(|&arg| self.lane(arg, at)).collect();
        let builder = &mut self.builder;
        let holds = match op {
            Op::Unary { op, .. } => return builder.unary(op, own[0]),
            Op::Cast { op, .. } => return builder.cast(op, own[0], ty),
            Op::Binary { op, .. } => return builder.binary(op, own[0], own[1]),
            Op::IntCompare { cond, .. } => builder.compare(cond, own[0], own[1]),
            Op::FloatCompare { cond, signals, .. } => {
                builder.float_compare_with(cond, signals, own[0], own[1])
            }
            _ => unreachable!("no other instruction computes a vector"),
        };
        builder.cast(CastOp::SExt, holds, ty)
    }

    fn lane_of_vector_op(&mut self, op: VectorOp, args: &[Value], at: u32, lane: Lane) -> Value {
        use VectorOp::*;
        let ty = lane.ty();
        if op == FromScalar {
            return if at == 0 {
                args[0]
            } else {
                self.builder.constant(ty, 0)
            };
        }
        let count = self.vector_type(args[0]).lanes();
        match op {
            Shuffle => {
                let pick = self
                    .builder
                    .as_bits(args[2 + at as usize])
                    .unwrap_or_default() as u32;
                self.lane(args[(pick / count) as usize], pick % count)
            }
            ConvertLow if at >= count => self.builder.constant(ty, 0),
            PackSigned | PackUnsigned => {
                let wide = self.lane(args[(at / count) as usize], at % count);
                self.saturate(wide, op == PackSigned, ty)
            }
            MulAddPairs | SumDistances => {
                let group = lane.bytes() / self.vector_type(args[0]).lane.bytes();
                let mut sum = self.builder.int(Type::I32, 0);
                for source in at * group..(at + 1) * group {
                    let term = self.term_of_sum(op, args, source);
                    sum = self.builder.binary(BinaryOp::Add, sum, term);
                }
                self.builder.resize(CastOp::ZExt, sum, ty)
            }
            _ => {
                let own: Parts = args.iter().map(|&arg| self.lane(arg, at)).collect();
                self.on_scalars(op, &own, ty)
            }
        }
    }

    fn term_of_sum(&mut self, op: VectorOp, args: &[Value], at: u32) -> Value {
        let is_product = op == VectorOp::MulAddPairs;
        let [a, b] = [args[0], args[1]].map(|arg| {
            let lane = self.lane(arg, at);
            self.promote(lane, is_product)
        });
        if is_product {
            return self.builder.binary(BinaryOp::Mul, a, b);
        }
        let difference = self.builder.binary(BinaryOp::Sub, a, b);
        self.on_scalars(VectorOp::Abs, &[difference], Type::I32)
    }

    /// An operation whose lanes depend on no others.
    fn on_scalars(&mut self, op: VectorOp, args: &[Value], ty: Type) -> Value {
        use VectorOp::*;
        let a = args[0];
        let b = args[args.len() - 1];
        let builder = &mut self.builder;
        let prefers_first = match op {
            SMin => builder.compare(IntCond::SLt, a, b),
            SMax => builder.compare(IntCond::SGt, a, b),
            UMin => builder.compare(IntCond::ULt, a, b),
            UMax => builder.compare(IntCond::UGt, a, b),
            Lesser => builder.float_compare_with(FloatCond::OLt, true, a, b),
            Greater => builder.float_compare_with(FloatCond::OGt, true, a, b),
            Blend => {
                let is_set = builder.compare_imm(IntCond::SLt, a, 0);
                return builder.select(is_set, args[1], b);
            }
            Abs => {
                let is_negative = builder.compare_imm(IntCond::SLt, a, 0);
                let negated = builder.negate(a);
                return builder.select(is_negative, negated, a);
            }
            SExtLow | ZExtLow => return builder.cast(extension(op == SExtLow), a, ty),
            ConvertLow => {
                let cast = match (builder.ty(a), ty) {
                    (Type::I32, _) => CastOp::SIntToFloat,
                    (_, Type::I32) => CastOp::FloatToSInt,
                    _ => CastOp::FloatConvert,
                };
                return builder.cast(cast, a, ty);
            }
            UMulLow | SMulLow => {
                let [a, b] = [a, b].map(|factor| {
                    let low = builder.cast(CastOp::Trunc, factor, Type::I32);
                    builder.cast(extension(op == SMulLow), low, ty)
                });
                return builder.binary(BinaryOp::Mul, a, b);
            }
            SAddSaturate | UAddSaturate | SSubSaturate | USubSaturate | Average => {
                return self.without_overflow(op, a, b);
            }
            Shuffle | FromScalar | PackSigned | PackUnsigned | MulAddPairs | SumDistances => {
                unreachable!("its lanes move")
            }
        };
        builder.select(prefers_first, a, b)
    }

    /// Works on narrow lanes in 32 bits.
    fn without_overflow(&mut self, op: VectorOp, a: Value, b: Value) -> Value {
        use VectorOp::*;
        let ty = self.builder.ty(a);
        let is_signed = matches!(op, SAddSaturate | SSubSaturate);
        let a = self.promote(a, is_signed);
        let b = self.promote(b, is_signed);
        let exact = match op {
            SSubSaturate | USubSaturate => self.builder.binary(BinaryOp::Sub, a, b),
            _ => self.builder.binary(BinaryOp::Add, a, b),
        };
        if op != Average {
            return self.saturate(exact, is_signed, ty);
        }
        let rounded = self.builder.binary_imm(BinaryOp::Add, exact, 1);
        let half = self.builder.binary_imm(BinaryOp::LShr, rounded, 1);
        self.builder.cast(CastOp::Trunc, half, ty)
    }

    /// Clamps a signed number to the range of a narrower type.
    fn saturate(&mut self, value: Value, is_signed: bool, ty: Type) -> Value {
        let wide = self.builder.ty(value);
        let span = 1i64 << self.builder.bits_of(ty);
        let least = if is_signed { -span / 2 } else { 0 };
        let floor = self.builder.int(wide, least);
        let ceiling = self.builder.int(wide, least + span - 1);
        let raised = self.on_scalars(VectorOp::SMax, &[value, floor], wide);
        let clamped = self.on_scalars(VectorOp::SMin, &[raised, ceiling], wide);
        self.builder.cast(CastOp::Trunc, clamped, ty)
    }
}
