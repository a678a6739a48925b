//! Making lanes wider and narrower.

use planum_ir::*;
use planum_target::VectorAbilities as Able;
use smallvec::SmallVec;

use super::Emitter;
use crate::vector::graph::{Kind, Node};
use crate::vector::machine::NARROW_BYTES;
use crate::vector::range::{Range, Sign};
use crate::vector::writer::{Parts, Writer, vector_of};

pub fn half_of(lane: Lane) -> Lane {
    match lane {
        Lane::I64 => Lane::I32,
        Lane::I32 => Lane::I16,
        _ => Lane::I8,
    }
}

impl Emitter<'_, '_, '_> {
    /// A node that narrower lanes hold whole.
    pub(super) fn widen(&mut self, node: Node, to: Lane) -> Option<Parts> {
        if let Some(parts) = self.load_extended(node, to) {
            return Some(parts);
        }
        let from = half_of(to);
        let parts = self.lanes(node, from)?;
        let range = self.graph[node].range;
        range.sign_in(from)?;
        let mut wide = Parts::new();
        for part in parts {
            wide.extend(extend(&mut self.out, part, range, to));
        }
        Some(wide)
    }

    /// Extends each part as it is loaded, if the machine can.
    fn load_extended(&mut self, node: Node, to: Lane) -> Option<Parts> {
        let (input, op) = match self.graph[node].kind {
            Kind::Wrap(input, bits, Sign::Unsigned) if bits == self.own_lane(input).bits() => {
                (input, VectorOp::ZExtLow)
            }
            _ => (node, VectorOp::SExtLow),
        };
        let address = *self.in_memory.get(&input)?;
        if !self.out.machine.can(Able::EXTEND) {
            return None;
        }
        let from = self.own_lane(input);
        let count = self.out.lanes_per_part(to);
        let shape = self.out.part_type(to);
        let parts = 0..self.out.part_count(to);
        let load = |part: u32| {
            let distance = part * count * from.bytes();
            let narrow = self.out.load_lanes(from, count, address, distance.into());
            self.out.vector_op(op, &[narrow], shape)
        };
        Some(parts.map(load).collect())
    }

    /// The low bits of a node that is best computed in wider lanes.
    pub(super) fn narrow(&mut self, node: Node, mut from: Lane, to: Lane) -> Option<Parts> {
        let mut parts = self.lanes(node, from)?;
        if from == Lane::I64 {
            parts = low_halves(&mut self.out, &parts);
            from = Lane::I32;
        }
        if from == to {
            return Some(parts);
        }
        // Packing saturates, so the numbers must be made to fit first.
        let packs_unsigned = to == Lane::I8 || self.out.machine.can(Able::EXTEND);
        let usual_sign = if packs_unsigned {
            Sign::Unsigned
        } else {
            Sign::Signed
        };
        let own_sign = self.graph[node].range.sign_in(to);
        let fitting_sign = own_sign.filter(|&sign| sign == Sign::Signed || packs_unsigned);
        if fitting_sign.is_none() {
            for part in &mut parts {
                *part = keep_bits(&mut self.out, *part, to.bits(), usual_sign);
            }
        }
        let sign = fitting_sign.unwrap_or(usual_sign);
        Some(saturate(&mut self.out, parts, to, sign))
    }
}

/// Extends the low `bits` of each lane to the whole lane.
pub fn keep_bits(out: &mut Writer, part: Value, bits: u32, sign: Sign) -> Value {
    if sign == Sign::Unsigned {
        return out.binary_imm(BinaryOp::And, part, (1 << bits) - 1);
    }
    let spare = out.shape(part).lane.bits() - bits;
    // Bits that were only just shifted down need not all go up again.
    let raised = match *out.body.op(part) {
        Op::Binary { op, lhs, rhs, .. }
            if matches!(op, BinaryOp::LShr | BinaryOp::AShr)
                && let Op::Splat(count) = *out.body.op(rhs)
                && let Some(count) = out.body.as_bits(count)
                && count <= spare.into() =>
        {
            out.shift(BinaryOp::Shl, lhs, spare - count as u32)
        }
        _ => out.shift(BinaryOp::Shl, part, spare),
    };
    out.shift(BinaryOp::AShr, raised, spare)
}

/// One or two parts with lanes of twice the width.
fn extend(out: &mut Writer, part: Value, range: Range, to: Lane) -> Parts {
    let narrow = out.shape(part);
    let wide = out.part_type(to);
    let splits = out.part_count(to) > out.part_count(narrow.lane);
    let op = match range.low {
        0.. => VectorOp::ZExtLow,
        _ => VectorOp::SExtLow,
    };
    if wide.bytes() > NARROW_BYTES || !splits && out.machine.can(Able::EXTEND) {
        let pieces = narrow_pieces(out, part);
        let extended = pieces
            .iter()
            .map(|&piece| out.vector_op(op, &[piece], wide));
        return extended.collect();
    }
    let high_halves = match range {
        Range::MASK => part,
        _ if range.low >= 0 => out.number(narrow, 0),
        _ => out.sign_of(part),
    };
    join_halves(out, part, high_halves, to)
}

/// Lanes of twice the width, from their low and their high halves.
pub fn join_halves(out: &mut Writer, low: Value, high: Value, to: Lane) -> Parts {
    let narrow = out.shape(low);
    let per_part = out.part_type(to).lanes();
    let count = out.part_count(to) / out.part_count(narrow.lane);
    let zip = |part: u32| {
        let lanes = part * per_part..(part + 1) * per_part;
        let zipped = out.shuffle(low, high, lanes.flat_map(|at| [at, narrow.lanes() + at]));
        out.view(zipped, to)
    };
    (0..count).map(zip).collect()
}

/// A vector in pieces of the smallest size.
pub fn narrow_pieces(out: &mut Writer, vector: Value) -> Parts {
    let shape = out.shape(vector);
    let per_piece = NARROW_BYTES / shape.lane.bytes();
    let starts = (0..shape.lanes()).step_by(per_piece as usize);
    starts
        .map(|start| out.shuffle(vector, vector, start..start + per_piece))
        .collect()
}

/// The two vectors that go into each part of a value with lanes of half the width.
fn pairs(out: &mut Writer, parts: &[Value]) -> SmallVec<[(Value, Value); 4]> {
    let parts = match *parts {
        [only] => narrow_pieces(out, only),
        _ => Parts::from_slice(parts),
    };
    let pair = |two: &[Value]| (two[0], two[two.len() - 1]);
    parts.chunks(2).map(pair).collect()
}

fn low_halves(out: &mut Writer, parts: &[Value]) -> Parts {
    let pairs = pairs(out, parts);
    let pick = |(a, b)| {
        let a = out.view(a, Lane::I32);
        let b = out.view(b, Lane::I32);
        out.shuffle(a, b, (0..out.shape(a).lanes()).map(|at| 2 * at))
    };
    pairs.into_iter().map(pick).collect()
}

/// Clamps signed lanes of up to 32 bits to narrower ones.
pub fn saturate(out: &mut Writer, parts: Parts, to: Lane, sign: Sign) -> Parts {
    let from = out.shape(parts[0]).lane;
    if from == to {
        return parts;
    }
    let half = half_of(from);
    let op = match sign {
        Sign::Unsigned if half == to => VectorOp::PackUnsigned,
        _ => VectorOp::PackSigned,
    };
    let pairs = pairs(out, &parts);
    let pack = |(a, b)| out.vector_op(op, &[a, b], vector_of(half, out.shape(a).bytes()));
    let packed = pairs.into_iter().map(pack).collect();
    saturate(out, packed, to, sign)
}
