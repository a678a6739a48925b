//! Making the nodes of integer arithmetic, each in its simplest form. Constants go on the right.

use planum_ir::Lane;

use super::graph::Arithmetic::{self, *};
use super::graph::{Graph, Kind, Node};
use super::range::{INTEGER_LANES, Range, Sign};

impl Graph {
    pub fn arithmetic(&mut self, op: Arithmetic, a: Node, b: Node) -> Node {
        if op != Sub && self[a].is_fixed && !self[b].is_fixed {
            return self.arithmetic(op, b, a);
        }
        self.fold_arithmetic(op, a, b)
            .unwrap_or_else(|| self.node(Kind::Arithmetic(op, a, b)))
    }

    pub fn arithmetic_imm(&mut self, op: Arithmetic, a: Node, number: i128) -> Node {
        let b = self.constant(number);
        self.arithmetic(op, a, b)
    }

    pub fn negate(&mut self, node: Node) -> Node {
        let zero = self.constant(0);
        self.arithmetic(Sub, zero, node)
    }

    pub fn not(&mut self, node: Node) -> Node {
        self.arithmetic_imm(Xor, node, -1)
    }

    pub fn as_arithmetic(&self, node: Node, wanted: Arithmetic) -> Option<(Node, Node)> {
        match self[node].kind {
            Kind::Arithmetic(op, a, b) if op == wanted => Some((a, b)),
            _ => None,
        }
    }

    pub fn as_arithmetic_imm(&self, node: Node, wanted: Arithmetic) -> Option<(Node, i128)> {
        let (a, b) = self.as_arithmetic(node, wanted)?;
        Some((a, self.as_constant(b)?))
    }

    pub fn as_negation(&self, node: Node) -> Option<Node> {
        let (zero, negated) = self.as_arithmetic(node, Sub)?;
        (self.as_constant(zero) == Some(0)).then_some(negated)
    }

    fn fold_arithmetic(&mut self, op: Arithmetic, a: Node, b: Node) -> Option<Node> {
        let left = self.as_constant(a);
        let right = self.as_constant(b);
        Some(match (op, left, right) {
            (_, _, Some(number)) if number == op.identity() => a,
            (_, Some(number), _) if number == op.identity() && op != Sub => b,
            (And, Some(x), Some(y)) => self.constant(x & y),
            (Or, Some(x), Some(y)) => self.constant(x | y),
            (Xor, Some(x), Some(y)) => self.constant(x ^ y),
            (And, _, Some(mask)) if self.keeps_all_bits(a, mask) => a,
            (Xor, _, Some(-1)) if let Some((inner, -1)) = self.as_arithmetic_imm(a, Xor) => inner,
            (Add, ..) if let Some(negated) = self.as_negation(b) => {
                self.arithmetic(Sub, a, negated)
            }
            (Sub, ..) if let Some(negated) = self.as_negation(b) => {
                self.arithmetic(Add, a, negated)
            }
            // A truth value as 0 or 1 is a negated mask.
            (Mul, ..) if let Some(mask) = self.as_negated_mask(a) => self.keep_where(mask, b),
            (Mul, ..) if let Some(mask) = self.as_negated_mask(b) => self.keep_where(mask, a),
            (Mul, ..) if self[b].is_fixed => return self.scale_counter(a, b),
            _ => return None,
        })
    }

    fn keeps_all_bits(&self, node: Node, mask: i128) -> bool {
        mask >= 0 && mask & (mask + 1) == 0 && self[node].range.is_within(Range::new(0, mask))
    }

    fn as_negated_mask(&self, node: Node) -> Option<Node> {
        self.as_negation(node)
            .filter(|&mask| self[mask].range == Range::MASK)
    }

    /// `node` where the mask is set, and zero elsewhere.
    pub fn keep_where(&mut self, mask: Node, node: Node) -> Node {
        let zero = self.constant(0);
        self.select(mask, node, zero)
    }

    /// `(start + step * turn) * factor` is another counter, which takes no multiplication.
    fn scale_counter(&mut self, counter: Node, factor: Node) -> Option<Node> {
        match self[counter].kind {
            Kind::Ramp(step) => {
                let step = self.arithmetic(Mul, step, factor);
                Some(self.node(Kind::Ramp(step)))
            }
            Kind::Arithmetic(Add, ramp, start) if self[start].is_fixed => {
                let ramp = self.scale_counter(ramp, factor)?;
                let start = self.arithmetic(Mul, start, factor);
                Some(self.arithmetic(Add, ramp, start))
            }
            _ => None,
        }
    }

    /// The number that the low `bits` of a node stand for.
    pub fn wrap(&mut self, node: Node, bits: u32, sign: Sign) -> Node {
        let all = Range::of(bits, sign);
        if self[node].range.is_within(all) {
            return node;
        }
        match self[node].kind {
            Kind::Constant(number) => {
                self.constant((number - all.low).rem_euclid(1 << bits) + all.low)
            }
            Kind::Wrap(inner, more_bits, _) if more_bits >= bits => self.wrap(inner, bits, sign),
            _ if bits == 1 && self[node].range == Range::MASK => self.negate(node),
            _ if bits == 1 => {
                let bit = self.arithmetic_imm(And, node, 1);
                sign.pick(self.negate(bit), bit)
            }
            _ => self.node(Kind::Wrap(node, bits, sign)),
        }
    }

    pub fn shift_left(&mut self, node: Node, count: u32) -> Node {
        self.arithmetic_imm(Mul, node, 1 << count)
    }

    pub fn shift_right(&mut self, node: Node, count: u32) -> Node {
        let kind = self[node].kind;
        match kind {
            _ if count == 0 => node,
            Kind::ShiftRight(inner, more) if count + more < i64::BITS => {
                self.shift_right(inner, count + more)
            }
            Kind::Arithmetic(Add, a, b)
                if count == 1
                    && let Some(average) = self.half_of_sum(a, b) =>
            {
                average
            }
            _ => self.node(Kind::ShiftRight(node, count)),
        }
    }

    /// `(a + b) >> 1` with no need for wider lanes.
    fn half_of_sum(&mut self, a: Node, b: Node) -> Option<Node> {
        let rounded_up = match self.as_constant(b) {
            Some(1) => self.as_arithmetic(a, Add),
            _ if let Some((a, 1)) = self.as_arithmetic_imm(a, Add) => Some((a, b)),
            _ => None,
        };
        let (a, b) = rounded_up.unwrap_or((a, b));
        let lane = self.exact_lane(&[a, b]);
        let has_room = self[a].range.sum(self[b].range).high < (1 << lane.bits().min(64)) - 1;
        if lane > Lane::I16 || self[a].range.low < 0 || self[b].range.low < 0 || has_room {
            return None;
        }
        let average = self.node(Kind::Average(a, b));
        if rounded_up.is_some() {
            return Some(average);
        }
        let differing = self.arithmetic(Xor, a, b);
        let is_odd = self.arithmetic_imm(And, differing, 1);
        let rounded_down = self.arithmetic(Sub, average, is_odd);
        // This changes no value, but restores the bounds.
        Some(self.wrap(rounded_down, lane.bits(), Sign::Unsigned))
    }

    /// Rounds toward zero. The divisor is positive.
    pub fn divide(&mut self, node: Node, divisor: i128) -> Option<Node> {
        let range = self[node].range;
        let zero = self.constant(0);
        let is_negative = self.greater(zero, node);
        if divisor.count_ones() == 1 {
            let bias = self.arithmetic_imm(And, is_negative, divisor - 1);
            let sum = self.arithmetic(Add, node, bias);
            // The bias goes only to negative numbers, so the sum needs no more bits.
            let lane = range.narrowest();
            let sum = self.wrap(sum, lane.bits(), range.sign_in(lane)?);
            return Some(self.shift_right(sum, divisor.trailing_zeros()));
        }
        let (multiplier, shift) = reciprocal(divisor, range)?;
        let floor = self.scale(node, multiplier, shift);
        Some(self.arithmetic(Sub, floor, is_negative))
    }

    /// `node * multiplier >> shift`. If the multiplier is one bit too long for the node's lanes,
    /// that bit is added apart.
    fn scale(&mut self, node: Node, multiplier: i128, shift: u32) -> Node {
        let range = self[node].range;
        let lane = range.narrowest().max(Lane::I16);
        let both = range.union(Range::exactly(multiplier));
        if both.sign_in(lane).is_some() || shift <= lane.bits() {
            let product = self.arithmetic_imm(Mul, node, multiplier);
            return self.shift_right(product, shift);
        }
        let product = self.arithmetic_imm(Mul, node, multiplier - (1 << lane.bits()));
        let high = self.shift_right(product, lane.bits());
        // No wrap here changes a value: they restore bounds that the ranges lose.
        if range.low < 0 {
            let sum = self.arithmetic(Add, high, node);
            let sum = self.wrap(sum, lane.bits(), Sign::Signed);
            return self.shift_right(sum, shift - lane.bits());
        }
        // The sum would take one more bit than the lanes have, but its half does not.
        let gap = self.arithmetic(Sub, node, high);
        let gap = self.wrap(gap, lane.bits(), Sign::Unsigned);
        let half_gap = self.shift_right(gap, 1);
        let half_sum = self.arithmetic(Add, half_gap, high);
        let half_sum = self.wrap(half_sum, lane.bits(), Sign::Unsigned);
        self.shift_right(half_sum, shift - lane.bits() - 1)
    }

    /// Counts the set bits of a number that is not negative, in ever wider fields.
    pub fn count_ones(&mut self, node: Node) -> Node {
        let holds = |lane: &Lane| self[node].range.fits(*lane, Sign::Unsigned);
        let lane = INTEGER_LANES.into_iter().find(holds).unwrap_or(Lane::I64);
        let mut counts = node;
        for field_bits in (0..lane.bits().ilog2()).map(|round| 1 << round) {
            let every_other_field = ((1i128 << lane.bits()) - 1) / ((1 << field_bits) + 1);
            let even = self.arithmetic_imm(And, counts, every_other_field);
            let shifted = self.shift_right(counts, field_bits);
            let odd = self.arithmetic_imm(And, shifted, every_other_field);
            counts = self.arithmetic(Add, even, odd);
        }
        counts
    }
}

/// The least shift, and its multiplier, with which `x * multiplier >> shift` is `x / divisor` for
/// every `x` in the range. For negative `x` it is one too small.
fn reciprocal(divisor: i128, range: Range) -> Option<(i128, u32)> {
    if range.magnitude().high > u32::MAX.into() {
        return None;
    }
    (1..=i64::BITS).find_map(|shift| {
        let multiplier = (1 << shift) / divisor + 1;
        let error = multiplier * divisor - (1 << shift);
        let is_exact = error * range.high < 1 << shift && error * -range.low <= 1 << shift;
        is_exact.then_some((multiplier, shift))
    })
}
