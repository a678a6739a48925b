//! The dataflow graph of one block, simplified and value-numbered as it is built.

use planum_ir::Pos;
use planum_trips_isa::{Form, IMMEDIATES, Opcode, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::program::Symbol;

/// Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

/// Holds when `test` sends a token whose lowest bit is `when`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub test: NodeId,
    pub when: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub opcode: Opcode,
    pub inputs: [Option<NodeId>; 2],
    pub constant: Option<i32>,
    /// What the linker is to put in its constant field.
    pub symbol: Option<Symbol>,
    pub guard: Option<Condition>,
    /// For an access, its place in the order of the source.
    pub sequence: Option<u32>,
}

impl Operation {
    pub fn new(opcode: Opcode, inputs: [Option<NodeId>; 2]) -> Operation {
        Operation {
            opcode,
            inputs,
            constant: None,
            symbol: None,
            guard: None,
            sequence: None,
        }
    }

    pub fn source(opcode: Opcode, constant: i64) -> Operation {
        Operation {
            constant: Some(constant as i32),
            ..Operation::new(opcode, [None; 2])
        }
    }
}

#[derive(Clone, Debug)]
pub enum Kind {
    Read(Register),
    Operation(Operation),
    /// No instruction: these producers all aim at its consumers.
    Any(SmallVec<[NodeId; 4]>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub pos: Pos,
    pub known: Option<i64>,
    /// As a signed number it fits in this many bits; and whether it cannot be negative.
    bits: u32,
    is_natural: bool,
    /// On every path it fires, and without poison that the source would not have raised.
    pub is_safe: bool,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// The position that new nodes get.
    pub pos: Pos,
    /// The instructions that stay even with no consumer.
    pub effects: Vec<NodeId>,
    pub writes: Vec<(Register, NodeId)>,
    numbered: FxHashMap<Operation, NodeId>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

/// The bits that an extension or a load keeps, and whether it fills the rest with zeros.
fn kept_bits(opcode: Opcode) -> Option<(u32, bool)> {
    use Opcode::*;
    match opcode {
        Extsb | Lbs => Some((8, false)),
        Extsh | Lhs => Some((16, false)),
        Extsw | Lws => Some((32, false)),
        Extub | Lb => Some((8, true)),
        Extuh | Lh => Some((16, true)),
        Extuw | Lw => Some((32, true)),
        _ => None,
    }
}

/// The operation that gives the same result with its operands exchanged.
fn mirrored(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    let pairs = [(Tlt, Tgt), (Tle, Tge), (Tltu, Tgtu), (Tleu, Tgeu)];
    let other = pairs
        .into_iter()
        .find_map(|(a, b)| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == opcode))
        .map(|pair| pair.1);
    other.or(matches!(opcode, Add | Mul | And | Or | Xor | Teq | Tne).then_some(opcode))
}

impl Graph {
    /// An empty graph, with room for about this many nodes.
    pub fn with_capacity(nodes: usize) -> Graph {
        let numbered = FxHashMap::with_capacity_and_hasher(nodes, Default::default());
        Graph {
            nodes: Vec::with_capacity(nodes),
            pos: Pos::NONE,
            effects: Vec::new(),
            writes: Vec::new(),
            numbered,
        }
    }

    pub fn add(&mut self, kind: Kind, is_safe: bool) -> NodeId {
        let (bits, is_natural) = match &kind {
            Kind::Read(_) => (64, false),
            Kind::Operation(operation) => self.range(operation),
            Kind::Any(all) => all.iter().fold((1, true), |(bits, natural), &one| {
                (bits.max(self[one].bits), natural && self[one].is_natural)
            }),
        };
        self.nodes.push(Node {
            kind,
            pos: self.pos,
            known: None,
            bits,
            is_natural,
            is_safe,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    fn range(&self, operation: &Operation) -> (u32, bool) {
        let of_constant = |constant: i32| {
            (
                33 - (constant ^ constant >> 31).leading_zeros(),
                constant >= 0,
            )
        };
        let of_input = |at: usize| {
            operation.inputs[at].map(|input| (self[input].bits, self[input].is_natural))
        };
        let [(a, a_natural), (b, b_natural)] = [
            of_input(0),
            of_input(1).or(operation.constant.map(of_constant)),
        ]
        .map(|range| range.unwrap_or((64, false)));
        let (bits, natural) = match (
            operation.opcode,
            operation.constant.map(|count| count as u32 & 63),
        ) {
            (opcode, _) if let Some((bits, zero_filled)) = kept_bits(opcode) => {
                (bits + u32::from(zero_filled), zero_filled)
            }
            (opcode, _) if opcode.is_test() => (2, true),
            _ if operation.symbol.is_some() => (32, true),
            (Opcode::Mov, _) => (a, a_natural),
            (Opcode::Movi | Opcode::Gens | Opcode::Genu, _) => (b, b_natural),
            (Opcode::And, _) if a_natural || b_natural => (
                (if a_natural { a } else { 64 }).min(if b_natural { b } else { 64 }),
                true,
            ),
            (Opcode::And | Opcode::Or | Opcode::Xor, _) => (a.max(b), a_natural && b_natural),
            (Opcode::Add, _) => (a.max(b) + 1, a_natural && b_natural),
            (Opcode::Sub, _) => (a.max(b) + 1, false),
            (Opcode::Sll, Some(count)) => (a + count, a_natural),
            (Opcode::Srl, Some(count @ 1..)) if !a_natural => (65 - count, true),
            (Opcode::Srl | Opcode::Sra, count) if a_natural || operation.opcode == Opcode::Sra => {
                (a.saturating_sub(count.unwrap_or(0)).max(1), a_natural)
            }
            _ => (64, false),
        };
        (bits.min(64), natural && bits <= 64)
    }

    pub fn operation(&self, id: NodeId) -> Option<Operation> {
        if let Kind::Operation(operation) = self[id].kind {
            Some(operation)
        } else {
            None
        }
    }

    /// The one node for this operation.
    pub fn intern(&mut self, operation: Operation) -> NodeId {
        let next = NodeId(self.nodes.len() as u32);
        let id = *self.numbered.entry(operation).or_insert(next);
        if id != next {
            return id;
        }
        let may_trap = operation.opcode.form() == Form::Load
            || matches!(operation.opcode, Opcode::Divs | Opcode::Divu);
        let is_safe = operation.guard.is_none()
            && !may_trap
            && operation
                .inputs
                .iter()
                .flatten()
                .all(|&input| self[input].is_safe);
        self.add(Kind::Operation(operation), is_safe)
    }

    pub fn constant(&mut self, value: i64) -> NodeId {
        let operation = match value {
            _ if IMMEDIATES.contains(&value) => Operation::source(Opcode::Movi, value),
            -0x8000..0x8000 => Operation::source(Opcode::Gens, value),
            0x8000..0x1_0000 => Operation::source(Opcode::Genu, value),
            _ => Operation {
                inputs: [Some(self.constant(value >> 16)), None],
                ..Operation::source(Opcode::App, value & 0xffff)
            },
        };
        let id = self.intern(operation);
        let node = &mut self.nodes[id.0 as usize];
        (node.known, node.bits, node.is_natural) = (
            Some(value),
            65 - (value ^ value >> 63).leading_zeros(),
            value >= 0,
        );
        id
    }

    pub fn address(&mut self, symbol: Symbol) -> NodeId {
        let symbol = Some(symbol);
        let high = self.intern(Operation {
            symbol,
            ..Operation::source(Opcode::Genu, 0)
        });
        self.intern(Operation {
            symbol,
            inputs: [Some(high), None],
            ..Operation::source(Opcode::App, 0)
        })
    }

    /// A value as some other plus a constant that fits an immediate.
    pub fn base_and_offset(&self, id: NodeId) -> (NodeId, i32) {
        match self.operation(id) {
            Some(Operation {
                opcode: Opcode::Add,
                inputs: [Some(base), None],
                constant: Some(offset),
                guard: None,
                ..
            }) => (base, offset),
            _ => (id, 0),
        }
    }

    pub fn unary(&mut self, opcode: Opcode, input: NodeId) -> NodeId {
        if let Some(value) = self[input]
            .known
            .and_then(|value| opcode.evaluate(value as u64, 0))
        {
            return self.constant(value as i64);
        }
        let Node {
            bits, is_natural, ..
        } = self[input];
        match kept_bits(opcode) {
            Some((kept, zero_filled))
                if bits <= kept + u32::from(zero_filled) && (is_natural || !zero_filled) =>
            {
                input
            }
            _ => self.intern(Operation::new(opcode, [Some(input), None])),
        }
    }

    pub fn binary(&mut self, opcode: Opcode, left: NodeId, right: NodeId) -> NodeId {
        use Opcode::*;
        let is_integer = opcode.form() == Form::Integer;
        match (opcode, self[left].known, self[right].known) {
            (_, Some(a), Some(b))
                if let Some(value) = opcode.evaluate(a as u64, b as u64).filter(|_| is_integer) =>
            {
                self.constant(value as i64)
            }
            (_, Some(_), None) if let Some(mirrored) = mirrored(opcode) => {
                self.binary(mirrored, right, left)
            }
            (Add | Sub | Or | Xor | Sll | Srl | Sra, _, Some(0))
            | (Mul, _, Some(1))
            | (And, _, Some(-1)) => left,
            (Mul, _, Some(factor @ 2..)) if factor.count_ones() == 1 => {
                self.with_immediate(Sll, left, factor.trailing_zeros().into())
            }
            (And, _, Some(0xffff)) => self.unary(Extuh, left),
            (And, _, Some(0xffff_ffff)) => self.unary(Extuw, left),
            (Add | Sub, _, Some(addend))
                if IMMEDIATES.contains(&addend) && addend != IMMEDIATES.start =>
            {
                let (addend, (base, offset)) = (
                    if opcode == Sub { -addend } else { addend },
                    self.base_and_offset(left),
                );
                match addend + i64::from(offset) {
                    0 => base,
                    sum if IMMEDIATES.contains(&sum) => self.with_immediate(Add, base, sum),
                    _ => self.with_immediate(Add, left, addend),
                }
            }
            (_, _, Some(immediate)) if is_integer && IMMEDIATES.contains(&immediate) => {
                self.with_immediate(opcode, left, immediate)
            }
            _ => self.intern(Operation::new(opcode, [Some(left), Some(right)])),
        }
    }

    fn with_immediate(&mut self, opcode: Opcode, left: NodeId, immediate: i64) -> NodeId {
        self.intern(Operation {
            inputs: [Some(left), None],
            ..Operation::source(opcode, immediate)
        })
    }

    /// `value`, sent on only if `guard` holds.
    pub fn guarded(&mut self, value: NodeId, guard: Option<Condition>) -> NodeId {
        match self.operation(value) {
            _ if guard.is_none() => value,
            // Making these again is no dearer than a move.
            Some(
                operation @ Operation {
                    guard: None,
                    opcode,
                    ..
                },
            ) if opcode == Opcode::Movi || opcode.is_test() => {
                self.intern(Operation { guard, ..operation })
            }
            _ => self.intern(Operation {
                guard,
                ..Operation::new(Opcode::Mov, [Some(value), None])
            }),
        }
    }

    /// The value of whichever of these exclusive producers fires.
    pub fn merge(&mut self, producers: SmallVec<[NodeId; 4]>, is_safe: bool) -> NodeId {
        let any = self.add(Kind::Any(producers), is_safe);
        // Through one move, each producer needs one target however many consumers there are.
        self.intern(Operation::new(Opcode::Mov, [Some(any), None]))
    }
}
