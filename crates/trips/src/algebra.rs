//! Simplifies arithmetic as it is added to a block's graph.
//!
//! A block's time is the length of its longest chain, so the aim is a shallow graph first and a
//! small one second.

use planum_trips_isa::Opcode::{self, *};
use planum_trips_isa::{Form, IMMEDIATES};

use crate::graph::{Condition, Graph, NodeId, Operation};
use crate::range::{kept_bits, low_mask};

/// How many operations deep a search goes, which keeps each step's time constant.
const MOST_LEVELS: u32 = 8;
const MOST_ADDRESS_LEVELS: u32 = 3;

/// The operation that gives the same result with its operands exchanged.
fn mirrored(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Add | Mul | And | Or | Xor | Teq | Tne => opcode,
        Tlt => Tgt,
        Tgt => Tlt,
        Tle => Tge,
        Tge => Tle,
        Tltu => Tgtu,
        Tgtu => Tltu,
        Tleu => Tgeu,
        Tgeu => Tleu,
        _ => return None,
    })
}

/// An unguarded operation, as the rules see it.
#[derive(Clone, Copy)]
enum Shape {
    Unary(Opcode, NodeId),
    WithConstant(Opcode, NodeId, i64),
    Binary(Opcode, NodeId, NodeId),
    Other,
}

impl Graph {
    fn shape(&self, id: NodeId) -> Shape {
        let Some(Operation {
            opcode,
            inputs: [Some(left), right],
            constant,
            guard: None,
            ..
        }) = self.operation(id)
        else {
            return Shape::Other;
        };
        let constant = constant
            .map(i64::from)
            .or(right.and_then(|right| self[right].range.known));
        match (opcode.form(), constant, right) {
            (Form::Unary, ..) => Shape::Unary(opcode, left),
            (Form::Integer, Some(constant), _) => Shape::WithConstant(opcode, left, constant),
            (Form::Integer, None, Some(right)) => Shape::Binary(opcode, left, right),
            _ => Shape::Other,
        }
    }

    pub fn unary(&mut self, opcode: Opcode, mut input: NodeId) -> NodeId {
        let known = self[input].range.known;
        if let Some(value) = known.and_then(|value| opcode.evaluate(value as u64, 0)) {
            return self.constant(value as i64);
        }
        if let Some((bits, is_signed)) = kept_bits(opcode) {
            if !self[input].range.is_extended(bits, is_signed) {
                input = self.low_bits(input, bits);
            }
            if self[input].range.is_extended(bits, is_signed) {
                return input;
            }
        }
        self.intern(Operation::new(opcode, [Some(input), None]))
    }

    pub fn binary(&mut self, opcode: Opcode, left: NodeId, right: NodeId) -> NodeId {
        let is_integer = opcode.form() == Form::Integer;
        match (self[left].range.known, self[right].range.known) {
            _ if !is_integer => {}
            (_, Some(constant)) => return self.with_constant(opcode, left, constant),
            (Some(constant), None) if let Some(mirrored) = mirrored(opcode) => {
                return self.with_constant(mirrored, right, constant);
            }
            _ if let Some(balanced) = self.balance(opcode, left, right) => return balanced,
            _ => {}
        }
        self.intern(Operation::new(opcode, [Some(left), Some(right)]))
    }

    fn with_constant(&mut self, opcode: Opcode, mut left: NodeId, constant: i64) -> NodeId {
        let range = self[left].range;
        if let Some(value) = range
            .known
            .and_then(|left| opcode.evaluate(left as u64, constant as u64))
        {
            return self.constant(value as i64);
        }
        match (opcode, constant, self.shape(left)) {
            (Add | Sub | Or | Xor | Sll | Srl | Sra, 0, _) | (Mul, 1, _) => return left,
            (And, ..) if range.ones & !constant as u64 == 0 => return left,
            (Sub, ..) => return self.with_constant(Add, left, constant.wrapping_neg()),
            (Mul, 2.., _) if constant.count_ones() == 1 => {
                return self.with_constant(Sll, left, constant.trailing_zeros().into());
            }
            (And, 0xff, _) => return self.unary(Extub, left),
            (And, 0xffff, _) => return self.unary(Extuh, left),
            (And, 0xffff_ffff, _) => return self.unary(Extuw, left),
            (And, 0.., _) => left = self.low_bits(left, 64 - constant.leading_zeros()),
            (Add, _, Shape::WithConstant(Add, base, offset))
                if IMMEDIATES.contains(&offset.wrapping_add(constant)) =>
            {
                return self.with_constant(Add, base, offset.wrapping_add(constant));
            }
            (Sll | Srl, 0..64, Shape::WithConstant(inner, base, first @ 0..64))
                if inner == opcode && first + constant < 64 =>
            {
                return self.with_constant(opcode, base, first + constant);
            }
            (Tne, 0, _) if range.ones == 1 => return left,
            _ => {}
        }
        if IMMEDIATES.contains(&constant) {
            return self.intern(Operation {
                inputs: [Some(left), None],
                ..Operation::source(opcode, constant)
            });
        }
        let right = self.constant(constant);
        self.intern(Operation::new(opcode, [Some(left), Some(right)]))
    }

    /// Turns `(late op early) op other` into `late op (early op other)`, if that is ready sooner.
    fn balance(&mut self, opcode: Opcode, left: NodeId, right: NodeId) -> Option<NodeId> {
        if !matches!(opcode, Add | And | Or | Xor) {
            return None;
        }
        let by_depth = |a: NodeId, b: NodeId| {
            if self[a].depth >= self[b].depth {
                (a, b)
            } else {
                (b, a)
            }
        };
        let (inner, other) = by_depth(left, right);
        let Shape::Binary(inner_opcode, first, second) = self.shape(inner) else {
            return None;
        };
        let (late, early) = by_depth(first, second);
        if inner_opcode != opcode || self[late].depth <= self[early].depth.max(self[other].depth) {
            return None;
        }
        let rest = self.binary(opcode, early, other);
        Some(self.intern(Operation::new(opcode, [Some(late), Some(rest)])))
    }

    /// `test ? then : otherwise`. A total that grows only if a test holds need not pass through the
    /// choice: `test ? total + step : total` becomes `total + (test ? step : 0)`.
    pub fn select(&mut self, test: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        for (grown, total, when) in [(then, otherwise, true), (otherwise, then, false)] {
            if self[total].depth >= self[test].depth
                && let Some((opcode, step)) = self.step_between(total, grown)
            {
                let zero = self.constant(0);
                let step = self.choose(Condition { test, when }, step, zero);
                return self.binary(opcode, total, step);
            }
        }
        self.choose(Condition { test, when: true }, then, otherwise)
    }

    /// How `grown` is made from `total`, if a step of zero would leave that as it is.
    fn step_between(&mut self, total: NodeId, grown: NodeId) -> Option<(Opcode, NodeId)> {
        match self.shape(grown) {
            Shape::WithConstant(opcode @ (Add | Or | Xor), left, step) if left == total => {
                Some((opcode, self.constant(step)))
            }
            Shape::Binary(opcode @ (Add | Sub | Or | Xor), left, step) if left == total => {
                Some((opcode, step))
            }
            Shape::Binary(opcode @ (Add | Or | Xor), step, right) if right == total => {
                Some((opcode, step))
            }
            _ => None,
        }
    }

    fn choose(&mut self, condition: Condition, then: NodeId, otherwise: NodeId) -> NodeId {
        let opposite = Condition {
            when: !condition.when,
            ..condition
        };
        let arms = [
            self.guarded(then, Some(condition)),
            self.guarded(otherwise, Some(opposite)),
        ];
        let inputs = [condition.test, then, otherwise];
        let is_safe = inputs.iter().all(|&input| self[input].is_safe);
        self.merge(arms[..].into(), is_safe)
    }

    /// The simplest value whose lowest `count` bits are those of `id`.
    pub fn low_bits(&mut self, id: NodeId, count: u32) -> NodeId {
        let (source, shift) = self.source_of(id, 0, count);
        self.with_constant(Srl, source, shift.into())
    }

    /// Where the `count` bits from `shift` up in a value come from, and their place there.
    fn source_of(&self, mut id: NodeId, mut shift: u32, count: u32) -> (NodeId, u32) {
        for _ in 0..MOST_LEVELS {
            let field = low_mask(count) << shift;
            match self.shape(id) {
                Shape::Unary(opcode, input)
                    if kept_bits(opcode).is_some_and(|(kept, _)| shift + count <= kept) =>
                {
                    id = input
                }
                Shape::WithConstant(And, input, mask) if field & !mask as u64 == 0 => id = input,
                Shape::WithConstant(Srl | Sra, input, by @ 1..64)
                    if shift + count + by as u32 <= 64 =>
                {
                    id = input;
                    shift += by as u32;
                }
                Shape::WithConstant(Sll, input, by @ 1..64) if by as u32 <= shift => {
                    id = input;
                    shift -= by as u32;
                }
                Shape::Binary(Or, input, other) | Shape::Binary(Or, other, input)
                    if self[other].range.ones & field == 0 =>
                {
                    id = input
                }
                _ => break,
            }
        }
        (id, shift)
    }

    /// An address as a base and an offset that fits an access. Accesses near each other get the
    /// same base.
    pub fn base_and_offset(&mut self, address: NodeId) -> (NodeId, i32) {
        let (base, offset) = self.without_offset(address, MOST_ADDRESS_LEVELS);
        let near = offset << 55 >> 55;
        (
            self.with_constant(Add, base, offset.wrapping_sub(near)),
            near as i32,
        )
    }

    /// A value as some other plus a constant.
    fn without_offset(&mut self, id: NodeId, levels: u32) -> (NodeId, i64) {
        let Some(levels) = levels.checked_sub(1) else {
            return (id, 0);
        };
        let is_near = |offset: i64| offset != 0 && IMMEDIATES.contains(&offset);
        match self.shape(id) {
            Shape::WithConstant(Add, input, constant) => {
                let (base, offset) = self.without_offset(input, levels);
                (base, offset.wrapping_add(constant))
            }
            Shape::WithConstant(opcode @ (Sll | Mul), input, constant) => {
                let (base, offset) = self.without_offset(input, levels);
                let scaled = opcode
                    .evaluate(offset as u64, constant as u64)
                    .unwrap_or_default() as i64;
                if is_near(scaled) {
                    (self.with_constant(opcode, base, constant), scaled)
                } else {
                    (id, 0)
                }
            }
            Shape::Binary(Add, left, right) => {
                let (left, left_offset) = self.without_offset(left, levels);
                let (right, right_offset) = self.without_offset(right, levels);
                let offset = left_offset.wrapping_add(right_offset);
                if is_near(offset) {
                    (self.binary(Add, left, right), offset)
                } else {
                    (id, 0)
                }
            }
            _ => (id, 0),
        }
    }
}
