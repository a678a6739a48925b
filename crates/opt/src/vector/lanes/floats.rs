//! Operations on floats, and conversions.

use planum_ir::*;

use super::Emitter;
use crate::vector::graph::{Extreme, Kind, Node};
use crate::vector::machine::NARROW_BYTES;
use crate::vector::writer::{Parts, Writer, vector_of};

impl Emitter<'_, '_, '_> {
    /// A node that gives or takes floats, in its own lanes.
    pub(super) fn with_floats(&mut self, node: Node) -> Option<Parts> {
        let kind = self.graph[node].kind;
        let float = self.graph[kind.operands()[0]].float;
        // Lanes that mean nothing could still raise exceptions.
        let mut floats = [float, self.graph[node].float].into_iter().flatten();
        if !floats.all(|lane| self.out.fills_parts(lane)) {
            return None;
        }
        match kind {
            Kind::FloatUnary(op, a) => self.map(a, float?, |out, arg| {
                out.make(Op::Unary { op, arg }, out.body.ty(arg))
            }),
            Kind::FloatBinary(op, a, b) => self.zip(a, b, float?, |out, a, b| out.binary(op, a, b)),
            Kind::FloatExtreme(which, a, b) => {
                self.zip(a, b, float?, |out, a, b| float_extreme(out, which, a, b))
            }
            Kind::FloatCompare(cond, signals, a, b) => self.zip(a, b, float?, |out, lhs, rhs| {
                let compare = Op::FloatCompare {
                    cond,
                    signals,
                    lhs,
                    rhs,
                };
                out.make(compare, Type::Vector(out.shape(lhs).mask()))
            }),
            Kind::Bitcast(to, a) => {
                let from = float.unwrap_or(to.as_integer());
                self.map(a, from, |out, part| out.view(part, to))
            }
            Kind::Convert(to, a) => {
                let parts = self.lanes(a, float.unwrap_or(Lane::I32))?;
                Some(convert(&mut self.out, &parts, to))
            }
            _ => unreachable!("{kind:?} has nothing to do with floats"),
        }
    }
}

pub fn float_extreme(out: &mut Writer, which: Extreme, a: Value, b: Value) -> Value {
    match which {
        Extreme::Min => out.lanewise(VectorOp::Lesser, a, b),
        Extreme::Max => out.lanewise(VectorOp::Greater, a, b),
    }
}

fn convert(out: &mut Writer, parts: &[Value], to: Lane) -> Parts {
    let result = Type::Vector(out.part_type(to));
    let op = match (out.shape(parts[0]).lane, to) {
        (Lane::F64, _) => return from_doubles(out, parts, to),
        (_, Lane::F64) => return to_doubles(out, parts),
        (_, Lane::F32) => CastOp::SIntToFloat,
        _ => CastOp::FloatToSInt,
    };
    parts
        .iter()
        .map(|&part| out.cast(op, part, result))
        .collect()
}

fn to_doubles(out: &mut Writer, parts: &[Value]) -> Parts {
    let result = out.part_type(Lane::F64);
    let source_lanes = out.shape(parts[0]).lanes();
    let first_lanes = (0..out.lanes).step_by(result.lanes() as usize);
    let convert = |first_lane: u32| {
        let part = parts[(first_lane / source_lanes) as usize];
        let start = first_lane % source_lanes;
        let picks = (0..NARROW_BYTES / Lane::F32.bytes()).map(|at| start + at % result.lanes());
        let low = match start {
            0 if source_lanes * Lane::F32.bytes() == NARROW_BYTES => part,
            _ => out.shuffle(part, part, picks),
        };
        out.vector_op(VectorOp::ConvertLow, &[low], result)
    };
    first_lanes.map(convert).collect()
}

fn from_doubles(out: &mut Writer, parts: &[Value], to: Lane) -> Parts {
    let piece = vector_of(to, NARROW_BYTES);
    let converted = out.shape(parts[0]).lanes();
    let convert = |two: &[Value]| {
        let low = out.vector_op(VectorOp::ConvertLow, &[two[0]], piece);
        let Some(&second) = two.get(1) else {
            return low;
        };
        let high = out.vector_op(VectorOp::ConvertLow, &[second], piece);
        let high_lanes = piece.lanes()..piece.lanes() + converted;
        out.shuffle(low, high, (0..converted).chain(high_lanes))
    };
    parts.chunks(2).map(convert).collect()
}
