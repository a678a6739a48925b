//! Minima, maxima, clamps and magnitudes.

use planum_ir::*;
use planum_target::VectorAbilities as Able;

use super::Emitter;
use super::resize::saturate;
use crate::vector::graph::{Arithmetic, Extreme, Kind, Node};
use crate::vector::range::{Range, Sign};
use crate::vector::writer::Parts;

impl Emitter<'_, '_, '_> {
    /// What lies under a minimum or a maximum with a constant, or under both.
    fn clamped(&self, node: Node) -> Option<Node> {
        let bounded = |node: Node| match self.graph[node].kind {
            Kind::Extreme(_, inner, bound) => self.graph.as_constant(bound).map(|_| inner),
            _ => None,
        };
        let inner = bounded(node)?;
        Some(bounded(inner).unwrap_or(inner))
    }

    /// The saturating instruction that gives a sum or a difference as far as the clamp needs it.
    fn saturating_op(&self, node: Node, lane: Lane) -> Option<(VectorOp, Sign, Node, Node)> {
        let inner = self.clamped(node)?;
        let Kind::Arithmetic(op, a, b) = self.graph[inner].kind else {
            return None;
        };
        let floor = self.graph[inner].floor.unwrap_or(Lane::I8);
        if lane > Lane::I16 || floor > lane || self.graph[inner].range.sign_in(lane).is_some() {
            return None;
        }
        let all = [node, a, b].map(|node| self.graph[node].range);
        let sign = all.into_iter().reduce(Range::union)?.sign_in(lane)?;
        let op = match op {
            Arithmetic::Add => sign.pick(VectorOp::SAddSaturate, VectorOp::UAddSaturate),
            Arithmetic::Sub => sign.pick(VectorOp::SSubSaturate, VectorOp::USubSaturate),
            _ => return None,
        };
        Some((op, sign, a, b))
    }

    /// The signed lanes from which packing can clamp a node to `lane`.
    fn packed_from(&self, node: Node, lane: Lane) -> Option<Lane> {
        let inner = self.clamped(node)?;
        let least = self.graph.exact_lane(&[inner]);
        let holds =
            |&from: &Lane| from >= least && self.graph[inner].range.fits(from, Sign::Signed);
        let from = [Lane::I16, Lane::I32].into_iter().find(holds)?;
        (lane < least).then_some(from)
    }

    pub(super) fn extreme_lane(&self, node: Node, wanted: Lane) -> Lane {
        let narrowest = self.graph[node].range.narrowest();
        let packed = wanted.max(narrowest);
        match self.graph[node].kind {
            _ if self.saturating_op(node, narrowest).is_some() => narrowest,
            _ if self.packed_from(node, packed).is_some() => packed,
            kind => self.graph.exact_lane(&kind.operands()),
        }
    }

    pub(super) fn extreme(&mut self, node: Node, lane: Lane) -> Option<Parts> {
        if let Some((op, sign, a, b)) = self.saturating_op(node, lane) {
            let parts = self.zip(a, b, lane, |out, a, b| out.lanewise(op, a, b))?;
            return self.finish_clamp(node, parts, sign);
        }
        if let Some(from) = self.packed_from(node, lane) {
            let sign = self.best_sign(self.graph[node].range, lane)?;
            let wide = self.lanes(self.clamped(node)?, from)?;
            let parts = saturate(&mut self.out, wide, lane, sign);
            return self.finish_clamp(node, parts, sign);
        }
        let Kind::Extreme(which, a, b) = self.graph[node].kind else {
            return None;
        };
        let sign = self.best_sign(self.graph[a].range.union(self.graph[b].range), lane)?;
        self.zip(a, b, lane, |out, a, b| out.extreme(which, sign, a, b))
    }

    /// A way to read the lanes, if possible one for which the machine has a minimum and a maximum.
    pub fn best_sign(&self, range: Range, lane: Lane) -> Option<Sign> {
        let is_good =
            |&sign: &Sign| range.fits(lane, sign) && self.out.machine.has_extremes(lane, sign);
        Sign::BOTH.into_iter().find(is_good).or(range.sign_in(lane))
    }

    /// Applies the bounds of a clamp that are tighter than those of the lanes.
    fn finish_clamp(&mut self, node: Node, mut parts: Parts, sign: Sign) -> Option<Parts> {
        let shape = self.out.shape(parts[0]);
        let held = Range::of(shape.lane.bits(), sign);
        let given = self.graph[self.clamped(node)?].range;
        let wanted = self.graph[node].range;
        let bounds = [
            (Extreme::Max, wanted.low, held.low.max(given.low)),
            (Extreme::Min, wanted.high, held.high.min(given.high)),
        ];
        for (which, bound, bound_so_far) in bounds {
            if bound != bound_so_far {
                let bound = self.out.number(shape, bound);
                for part in &mut parts {
                    *part = self.out.extreme(which, sign, *part, bound);
                }
            }
        }
        Some(parts)
    }

    pub(super) fn magnitude(&mut self, node: Node, lane: Lane) -> Option<Parts> {
        if !self.graph[node].range.fits(lane, Sign::Signed) {
            return self.lanes(node, lane);
        }
        self.map(node, lane, |out, part| {
            let shape = out.shape(part);
            if lane < Lane::I64 && out.machine.can(Able::SHUFFLE_BYTES) {
                return out.vector_op(VectorOp::Abs, &[part], shape);
            }
            if lane > Lane::I16 {
                let sign = out.sign_of(part);
                let flipped = out.binary(BinaryOp::Xor, part, sign);
                return out.binary(BinaryOp::Sub, flipped, sign);
            }
            let zero = out.number(shape, 0);
            let negated = out.binary(BinaryOp::Sub, zero, part);
            match lane {
                Lane::I8 => out.extreme(Extreme::Min, Sign::Unsigned, negated, part),
                _ => out.extreme(Extreme::Max, Sign::Signed, negated, part),
            }
        })
    }

    pub(super) fn distance(&mut self, a: Node, b: Node, lane: Lane) -> Option<Parts> {
        let sign = self.best_sign(self.graph[a].range.union(self.graph[b].range), lane)?;
        self.zip(a, b, lane, |out, a, b| {
            if out.machine.has_extremes(lane, sign) {
                let greater = out.extreme(Extreme::Max, sign, a, b);
                let lesser = out.extreme(Extreme::Min, sign, a, b);
                return out.binary(BinaryOp::Sub, greater, lesser);
            }
            if lane == Lane::I16 {
                let upward = out.lanewise(VectorOp::USubSaturate, a, b);
                let downward = out.lanewise(VectorOp::USubSaturate, b, a);
                return out.binary(BinaryOp::Or, upward, downward);
            }
            let is_less = out.greater(sign, b, a);
            let difference = out.binary(BinaryOp::Sub, a, b);
            let flipped = out.binary(BinaryOp::Xor, difference, is_less);
            out.binary(BinaryOp::Sub, flipped, is_less)
        })
    }
}
