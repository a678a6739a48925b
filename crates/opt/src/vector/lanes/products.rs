//! Multiplication. Machines are good at it in 16-bit lanes, and in ways that widen.

use planum_ir::*;
use planum_target::VectorAbilities as Able;

use super::Emitter;
use super::resize::join_halves;
use crate::vector::graph::{Arithmetic, Node};
use crate::vector::machine::NARROW_BYTES;
use crate::vector::range::{Range, Sign};
use crate::vector::writer::{Parts, Writer, vector_of};

/// Factors that leave the upper half of a 32-bit lane empty, even if it is read as signed halves.
const SHORT_AND_POSITIVE: Range = Range {
    low: 0,
    high: i16::MAX as i128,
};

fn high_half(sign: Sign) -> BinaryOp {
    sign.pick(BinaryOp::SMulHigh, BinaryOp::UMulHigh)
}

/// Multiplies the signed 16-bit halves of 32-bit lanes, and adds the two products.
pub fn multiply_halves(out: &mut Writer, a: Value, b: Value) -> Value {
    let a = out.view(a, Lane::I16);
    let b = out.view(b, Lane::I16);
    let result = vector_of(Lane::I32, out.shape(a).bytes());
    out.vector_op(VectorOp::MulAddPairs, &[a, b], result)
}

impl Emitter<'_, '_, '_> {
    pub(super) fn product(&mut self, a: Node, b: Node, lane: Lane) -> Option<Parts> {
        let factor = self.graph.as_constant(b);
        match lane {
            _ if let Some(factor) = factor
                && self.graph.is_power_of_two(b) =>
            {
                let count = factor.trailing_zeros();
                self.map(a, lane, |out, part| out.shift(BinaryOp::Shl, part, count))
            }
            Lane::I32 if let Some(parts) = self.short_product(a, b) => Some(parts),
            Lane::I64 if let Some(sign) = self.low_product_sign(a, b) => {
                let op = sign.pick(VectorOp::SMulLow, VectorOp::UMulLow);
                let a = self.without_extension(a);
                let b = self.without_extension(b);
                self.zip(a, b, lane, |out, a, b| out.lanewise(op, a, b))
            }
            Lane::I32 | Lane::I64 if let Some(terms) = factor.and_then(as_two_shifts) => {
                let (high, op, low) = terms;
                self.map(a, lane, |out, part| {
                    let high = out.shift(BinaryOp::Shl, part, high);
                    let low = out.shift(BinaryOp::Shl, part, low);
                    out.binary(op, high, low)
                })
            }
            Lane::I64 => self.zip(a, b, lane, long_product),
            _ => self.zip(a, b, lane, |out, a, b| out.binary(BinaryOp::Mul, a, b)),
        }
    }

    fn low_product_sign(&self, a: Node, b: Node) -> Option<Sign> {
        let both = self.graph[a].range.union(self.graph[b].range);
        if both.fits(Lane::I32, Sign::Unsigned) {
            return Some(Sign::Unsigned);
        }
        let has_signed = self.out.machine.can(Able::MULTIPLY_32);
        (has_signed && both.fits(Lane::I32, Sign::Signed)).then_some(Sign::Signed)
    }

    /// For an instruction that reads only the low halves of 64-bit lanes.
    fn without_extension(&self, node: Node) -> Node {
        let inner = self.graph.unwrapped(node, 32);
        if self.graph[inner].floor == Some(Lane::I64) {
            inner
        } else {
            node
        }
    }

    /// A 32-bit product of 16-bit factors.
    fn short_product(&mut self, a: Node, b: Node) -> Option<Parts> {
        let sign = self.graph.common_sign(a, b, Lane::I16)?;
        let is_wide = |node: Node| {
            self.graph[node]
                .floor
                .is_none_or(|floor| floor >= Lane::I32)
        };
        let is_positive = |node: Node| self.graph[node].range.is_within(SHORT_AND_POSITIVE);
        // Joining halves is slow in wide vectors, and extending is quick.
        let has_wide_parts = self.out.part_type(Lane::I32).bytes() > NARROW_BYTES;
        let stays_wide = has_wide_parts || is_wide(a) && is_wide(b);
        if stays_wide && sign == Sign::Signed && (is_positive(a) || is_positive(b)) {
            return self.zip(a, b, Lane::I32, multiply_halves);
        }
        if stays_wide && self.out.machine.can(Able::MULTIPLY_32) {
            return None;
        }
        let low = self.zip(a, b, Lane::I16, |out, a, b| out.binary(BinaryOp::Mul, a, b))?;
        let high = self.zip(a, b, Lane::I16, |out, a, b| {
            out.binary(high_half(sign), a, b)
        })?;
        Some(self.join(low, high))
    }

    fn join(&mut self, low: Parts, high: Parts) -> Parts {
        let pairs = low.into_iter().zip(high);
        pairs
            .flat_map(|(low, high)| join_halves(&mut self.out, low, high, Lane::I32))
            .collect()
    }

    /// The factors of a product, if both are signed 16-bit numbers that come in narrow lanes.
    pub fn short_factors(&self, node: Node) -> Option<(Node, Node)> {
        let (a, b) = self.graph.as_arithmetic(node, Arithmetic::Mul)?;
        let is_short = self.graph.common_sign(a, b, Lane::I16) == Some(Sign::Signed);
        (is_short && self.graph.exact_lane(&[a, b]) <= Lane::I16).then_some((a, b))
    }

    /// Whether `a + b` is a sum of two such products, which is one instruction.
    pub(super) fn are_paired_products(&self, a: Node, b: Node, lane: Lane) -> bool {
        lane == Lane::I32
            && self.out.part_type(lane).bytes() == NARROW_BYTES
            && self.short_factors(a).is_some()
            && self.short_factors(b).is_some()
    }

    pub(super) fn paired_products(&mut self, first: Node, second: Node) -> Option<Parts> {
        let (a, b) = self.short_factors(first)?;
        let (c, d) = self.short_factors(second)?;
        let [a, b, c, d] = [a, b, c, d].map(|node| self.lanes(node, Lane::I16));
        let left = self.join(a?, c?);
        let right = self.join(b?, d?);
        let pairs = left.into_iter().zip(right);
        Some(
            pairs
                .map(|(a, b)| multiply_halves(&mut self.out, a, b))
                .collect(),
        )
    }

    /// Whether `shifted`, a right shift of `product`, can be had from the product's 16-bit halves.
    pub(super) fn has_short_high_half(&self, product: Node, shifted: Node, wanted: Lane) -> bool {
        let Some((a, b)) = self.graph.as_arithmetic(product, Arithmetic::Mul) else {
            return false;
        };
        !self.graph[shifted].is_fixed
            && self.graph.common_sign(a, b, Lane::I16).is_some()
            && self.graph[product].range.narrowest() == Lane::I32
            && wanted.min(self.graph[shifted].range.narrowest()) <= Lane::I16
    }

    pub(super) fn shifted_product(&mut self, product: Node, count: u32) -> Option<Parts> {
        let (a, b) = self.graph.as_arithmetic(product, Arithmetic::Mul)?;
        let sign = self.graph.common_sign(a, b, Lane::I16)?;
        self.zip(a, b, Lane::I16, |out, a, b| {
            let high = out.binary(high_half(sign), a, b);
            if count >= 16 {
                return out.shift(sign.pick(BinaryOp::AShr, BinaryOp::LShr), high, count - 16);
            }
            let low = out.binary(BinaryOp::Mul, a, b);
            let upper_bits = out.shift(BinaryOp::Shl, high, 16 - count);
            let lower_bits = out.shift(BinaryOp::LShr, low, count);
            out.binary(BinaryOp::Or, upper_bits, lower_bits)
        })
    }
}

/// A factor as the sum or the difference of two powers of two, by their exponents.
fn as_two_shifts(factor: i128) -> Option<(u32, BinaryOp, u32)> {
    let lowest = factor & -factor;
    let ways = [
        (factor - lowest, BinaryOp::Add),
        (factor + lowest, BinaryOp::Sub),
    ];
    let (rest, op) = ways
        .into_iter()
        .find(|(rest, _)| *rest > 0 && rest.count_ones() == 1)?;
    Some((rest.trailing_zeros(), op, lowest.trailing_zeros()))
}

/// The low 64 bits of a product, from three products of halves.
fn long_product(out: &mut Writer, a: Value, b: Value) -> Value {
    let a_high = out.shift(BinaryOp::LShr, a, 32);
    let b_high = out.shift(BinaryOp::LShr, b, 32);
    let first_cross = out.lanewise(VectorOp::UMulLow, a_high, b);
    let second_cross = out.lanewise(VectorOp::UMulLow, a, b_high);
    let crosses = out.binary(BinaryOp::Add, first_cross, second_cross);
    let high = out.shift(BinaryOp::Shl, crosses, 32);
    let low = out.lanewise(VectorOp::UMulLow, a, b);
    out.binary(BinaryOp::Add, low, high)
}
