//! Making comparisons and selects, and knowing minima, maxima and magnitudes when they are written
//! as those.

use planum_ir::{FloatCond, Lane};

use super::graph::Arithmetic::*;
use super::graph::{Extreme, Graph, Kind, Node};
use super::range::{Range, Sign};

/// Comparisons.
impl Graph {
    pub fn equal(&mut self, a: Node, b: Node) -> Node {
        let difference = self[a].range.difference(self[b].range);
        if difference.low > 0 || difference.high < 0 {
            return self.constant(0);
        }
        self.node(Kind::Equal(a, b))
    }

    pub fn greater(&mut self, a: Node, b: Node) -> Node {
        let difference = self[a].range.difference(self[b].range);
        if difference.low > 0 || difference.high <= 0 {
            return self.constant(-i128::from(difference.low > 0));
        }
        let kind = match (self.as_constant(a), self.as_constant(b)) {
            (Some(limit), _) => Kind::Greater(a, self.narrow_range_test(b, limit)),
            (_, Some(most)) => Kind::Greater(self.narrow_range_test(a, most + 1), b),
            _ => Kind::Greater(a, b),
        };
        self.node(kind)
    }

    pub fn at_least(&mut self, a: Node, b: Node) -> Node {
        if let Some(least) = self.as_constant(b) {
            let below = self.constant(least - 1);
            return self.greater(a, below);
        }
        if let Some(most) = self.as_constant(a) {
            let above = self.constant(most + 1);
            return self.greater(above, b);
        }
        let is_less = self.greater(b, a);
        self.not(is_less)
    }

    /// `(unsigned)(c - 'a') < 26` tells just as well in 8 bits as in 32 if `c` is a byte.
    fn narrow_range_test(&mut self, tested: Node, limit: i128) -> Node {
        let Kind::Wrap(inner, bits, Sign::Unsigned) = self[tested].kind else {
            return tested;
        };
        let tells_the_same = |&fewer: &u32| {
            let harmless = Range::new(limit - (1 << fewer), (1 << fewer) - 1);
            fewer < bits && limit < 1 << fewer && self[inner].range.is_within(harmless)
        };
        match [8, 16, 32].into_iter().find(tells_the_same) {
            Some(fewer) => self.wrap(inner, fewer, Sign::Unsigned),
            None => tested,
        }
    }

    pub fn extreme(&mut self, which: Extreme, a: Node, b: Node) -> Node {
        let difference = self[a].range.difference(self[b].range);
        match which {
            Extreme::Min if difference.high <= 0 => a,
            Extreme::Max if difference.low >= 0 => a,
            _ if difference.high <= 0 || difference.low >= 0 => b,
            _ if self.as_constant(a).is_some() => self.node(Kind::Extreme(which, b, a)),
            _ => self.node(Kind::Extreme(which, a, b)),
        }
    }

    fn magnitude(&mut self, node: Node) -> Node {
        match self.as_arithmetic(node, Sub) {
            Some((a, b)) if self.exact_lane(&[a, b]) < self.exact_lane(&[node]) => {
                self.node(Kind::Distance(a, b))
            }
            _ => self.node(Kind::Abs(node)),
        }
    }
}

/// A select whose result matters only in its low `bits`.
#[derive(Clone, Copy)]
struct Choice {
    mask: Node,
    then: Node,
    otherwise: Node,
    bits: u32,
}

/// Selects.
impl Graph {
    /// A select that keeps the chosen value whole.
    pub fn select(&mut self, mask: Node, then: Node, otherwise: Node) -> Node {
        if let Some(holds) = self.as_constant(mask) {
            return if holds != 0 { then } else { otherwise };
        }
        if let Some((inverse, -1)) = self.as_arithmetic_imm(mask, Xor) {
            return self.select(inverse, otherwise, then);
        }
        match (self.as_constant(then), self.as_constant(otherwise)) {
            _ if then == otherwise => then,
            (Some(-1), _) if self[otherwise].range.is_within(Range::MASK) => {
                self.arithmetic(Or, mask, otherwise)
            }
            _ if let Some(extreme) = self.as_float_extreme(mask, then, otherwise) => extreme,
            _ => self.node(Kind::Select(mask, then, otherwise)),
        }
    }

    fn as_float_extreme(&mut self, mask: Node, then: Node, otherwise: Node) -> Option<Node> {
        let Kind::FloatCompare(cond, true, a, b) = self[mask].kind else {
            return None;
        };
        let (which, if_holds, if_not) = match cond {
            FloatCond::OLt => (Extreme::Min, then, otherwise),
            FloatCond::OGt => (Extreme::Max, then, otherwise),
            FloatCond::UGe => (Extreme::Min, otherwise, then),
            FloatCond::ULe => (Extreme::Max, otherwise, then),
            _ => return None,
        };
        if (if_holds, if_not) == (a, b) {
            return Some(self.node(Kind::FloatExtreme(which, a, b)));
        }
        ((if_holds, if_not) == (b, a))
            .then(|| self.node(Kind::FloatExtreme(which.opposite(), b, a)))
    }

    /// A select between values of a type with this many bits.
    pub fn choose(&mut self, mask: Node, then: Node, otherwise: Node, bits: u32) -> Node {
        if let Some((inverse, -1)) = self.as_arithmetic_imm(mask, Xor) {
            return self.choose(inverse, otherwise, then, bits);
        }
        if self[then].float.is_some() || self.as_constant(mask).is_some() {
            return self.select(mask, then, otherwise);
        }
        let choice = Choice {
            mask,
            then,
            otherwise,
            bits,
        };
        self.by_order(choice)
            .or_else(|| self.as_masked_update(choice))
            .unwrap_or_else(|| self.select(mask, then, otherwise))
    }

    /// What a choice comes to that is made by comparing the very numbers which it chooses among.
    fn by_order(&mut self, choice: Choice) -> Option<Node> {
        let Kind::Greater(high, low) = self[choice.mask].kind else {
            return None;
        };
        // `x > 4` also says `x >= 5`, and it does not matter which way equal numbers go.
        let nearer = match (self.as_constant(high), self.as_constant(low)) {
            (Some(number), _) => Some((self.constant(number - 1), low)),
            (_, Some(number)) => Some((high, self.constant(number + 1))),
            _ => None,
        };
        let mut readings = [Some((high, low)), nearer].into_iter().flatten();
        readings.find_map(|(high, low)| {
            self.as_extreme(choice, high, low)
                .or_else(|| self.as_clamp(choice, high, low))
                .or_else(|| self.as_difference(choice, high, low))
        })
    }

    /// `a > b ? a : b`, or the other way round.
    fn as_extreme(&mut self, choice: Choice, high: Node, low: Node) -> Option<Node> {
        let chooses = |then, otherwise| {
            self.agree(choice.then, then, choice.bits)
                && self.agree(choice.otherwise, otherwise, choice.bits)
        };
        let which = match (chooses(high, low), chooses(low, high)) {
            (true, _) => Extreme::Max,
            (_, true) => Extreme::Min,
            _ => return None,
        };
        Some(self.extreme(which, high, low))
    }

    /// `x > 255 ? 255 : max(x, 0)` and its mirror images.
    fn as_clamp(&mut self, choice: Choice, high: Node, low: Node) -> Option<Node> {
        let limit_is_high = self.as_constant(high).is_some();
        let (limit, tested) = if limit_is_high {
            (high, low)
        } else {
            (low, high)
        };
        let limit_comes_first = self.agree(choice.then, limit, choice.bits);
        let (at_limit, rest) = if limit_comes_first {
            (choice.then, choice.otherwise)
        } else {
            (choice.otherwise, choice.then)
        };
        let which = if limit_is_high == limit_comes_first {
            Extreme::Max
        } else {
            Extreme::Min
        };
        let rest = self.unwrapped(rest, choice.bits);
        let Kind::Extreme(inner, value, other_limit) = self[rest].kind else {
            return None;
        };
        let gap = self.as_constant(limit)? - self.as_constant(other_limit)?;
        let limits_are_in_order = if which == Extreme::Min {
            gap >= 0
        } else {
            gap <= 0
        };
        let is_clamp = inner == which.opposite()
            && value == tested
            && limits_are_in_order
            && self.agree(at_limit, limit, choice.bits);
        is_clamp.then(|| self.extreme(which, rest, limit))
    }

    /// `a > b ? a - b : b - a`, and the same with zero for either difference.
    fn as_difference(&mut self, choice: Choice, high: Node, low: Node) -> Option<Node> {
        let upward = self.subtract(high, low);
        let downward = self.subtract(low, high);
        let zero = self.constant(0);
        let chooses = |then, otherwise| {
            self.agree(choice.then, then, choice.bits)
                && self.agree(choice.otherwise, otherwise, choice.bits)
        };
        if chooses(upward, downward) {
            let is_negation = self.as_negation(upward).is_some();
            return Some(self.magnitude(if is_negation { downward } else { upward }));
        }
        // Machines saturate only in narrow lanes.
        let saturates = self.exact_lane(&[high, low]) <= Lane::I16;
        match (chooses(upward, zero), chooses(zero, downward)) {
            (true, _) if saturates => Some(self.extreme(Extreme::Max, upward, zero)),
            (_, true) if saturates => Some(self.extreme(Extreme::Max, downward, zero)),
            _ => None,
        }
    }

    /// A difference in the form that the scalar folder leaves it in.
    fn subtract(&mut self, a: Node, b: Node) -> Node {
        match self.as_constant(b) {
            Some(number) => self.arithmetic_imm(Add, a, -number),
            None if self.as_constant(a) == Some(0)
                && let Some((first, second)) = self.as_arithmetic(b, Sub)
                && self.as_constant(first).is_none() =>
            {
                self.arithmetic(Sub, second, first)
            }
            None => self.arithmetic(Sub, a, b),
        }
    }

    /// `m ? x + y : x` is `x + (m ? y : 0)`, which takes no blend.
    fn as_masked_update(&mut self, choice: Choice) -> Option<Node> {
        let inverse = self.not(choice.mask);
        let ways = [
            (choice.mask, choice.then, choice.otherwise),
            (inverse, choice.otherwise, choice.then),
        ];
        ways.into_iter().find_map(|(mask, updated, old)| {
            let updated = self.unwrapped(updated, choice.bits);
            let Kind::Arithmetic(op @ (Add | Sub | Or | Xor), a, b) = self[updated].kind else {
                return None;
            };
            let (kept, change) = match op {
                _ if self.agree(a, old, choice.bits) => (a, b),
                Add | Or | Xor if self.agree(b, old, choice.bits) => (b, a),
                _ => return None,
            };
            let change = self.keep_where(mask, change);
            Some(self.arithmetic(op, kept, change))
        })
    }

    /// A node with the same low `bits`, without the wraps that leave those alone.
    pub fn unwrapped(&self, node: Node, bits: u32) -> Node {
        match self[node].kind {
            Kind::Wrap(inner, kept, _) if kept >= bits => self.unwrapped(inner, bits),
            _ => node,
        }
    }

    /// Whether two nodes plainly have the same low `bits`.
    fn agree(&self, a: Node, b: Node, bits: u32) -> bool {
        let agree_as_operands = |a, b| self.agree_at_once(a, b, bits);
        let kinds = [a, b].map(|node| self[self.unwrapped(node, bits)].kind);
        match kinds {
            [Kind::Arithmetic(op, a, b), Kind::Arithmetic(other, c, d)] => {
                op == other && agree_as_operands(a, c) && agree_as_operands(b, d)
            }
            _ => self.agree_at_once(a, b, bits),
        }
    }

    fn agree_at_once(&self, a: Node, b: Node, bits: u32) -> bool {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => (a - b) % (1 << bits) == 0,
            _ => self.unwrapped(a, bits) == self.unwrapped(b, bits),
        }
    }
}
