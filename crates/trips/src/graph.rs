//! The dataflow graph of one block, value-numbered as it is built.

use planum_ir::Pos;
use planum_trips_isa::{Form, IMMEDIATES, Opcode, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::program::Symbol;
use crate::range::Range;

/// Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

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
    /// With about the cycle in which it comes.
    Read(Register, u32),
    Operation(Operation),
    /// No instruction: these producers all aim at its consumers.
    Any(SmallVec<[NodeId; 4]>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub pos: Pos,
    pub range: Range,
    /// About the cycle in which it is made.
    pub depth: u32,
    /// How likely the path is that it was made for.
    pub probability: f32,
    /// On every path it fires, and without poison that the source would not have raised.
    pub is_safe: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub register: Register,
    /// How much a cycle's delay of it is expected to delay the program.
    pub weight: f32,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// What new nodes get.
    pub pos: Pos,
    pub probability: f32,
    /// The instructions that stay even with no consumer.
    pub effects: Vec<NodeId>,
    pub writes: Vec<(Write, NodeId)>,
    /// About the longest that a write waits for tests, which prediction would have passed over.
    pub stall: f32,
    numbered: FxHashMap<Operation, NodeId>,
    unions: FxHashMap<SmallVec<[NodeId; 4]>, NodeId>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

/// About the cycles that a load spends going to its data tile and back.
const LOAD_DELAY: u32 = 6;

pub fn delay(opcode: Opcode) -> u32 {
    match opcode.form() {
        Form::Load => opcode.latency() + LOAD_DELAY,
        _ => opcode.latency(),
    }
}

impl Graph {
    /// An empty graph, with room for about this many nodes.
    pub fn with_capacity(nodes: usize) -> Graph {
        let numbered = FxHashMap::with_capacity_and_hasher(nodes, Default::default());
        Graph {
            nodes: Vec::with_capacity(nodes),
            pos: Pos::NONE,
            probability: 1.0,
            effects: Vec::new(),
            writes: Vec::new(),
            stall: 0.0,
            numbered,
            unions: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, kind: Kind, is_safe: bool) -> NodeId {
        let (range, depth) = match &kind {
            Kind::Read(_, depth) => (Range::ANY, *depth),
            Kind::Operation(operation) => (self.range_of(operation), self.depth_of(operation)),
            Kind::Any(all) => {
                let ranges = all.iter().map(|&one| self[one].range);
                let depths = all.iter().map(|&one| self[one].depth);
                (
                    ranges.reduce(Range::union).unwrap_or(Range::ANY),
                    depths.max().unwrap_or(0),
                )
            }
        };
        self.nodes.push(Node {
            kind,
            pos: self.pos,
            range,
            depth,
            probability: self.probability,
            is_safe,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    fn range_of(&self, operation: &Operation) -> Range {
        if operation.symbol.is_some() {
            return Range::extended(31, false);
        }
        let [left, right] = operation
            .inputs
            .map(|input| input.map(|input| self[input].range));
        let constant = operation
            .constant
            .map(|constant| Range::of_constant(constant.into()));
        Range::of_result(
            operation.opcode,
            left.unwrap_or(Range::ANY),
            right.or(constant).unwrap_or(Range::ANY),
        )
    }

    fn depth_of(&self, operation: &Operation) -> u32 {
        let inputs = operation
            .inputs
            .into_iter()
            .flatten()
            .chain(operation.guard.map(|guard| guard.test));
        inputs.map(|input| self[input].depth).max().unwrap_or(0) + delay(operation.opcode)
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
        self.nodes[id.index()].range = Range::of_constant(value);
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

    /// The token of whichever of these exclusive producers fires. Each aims at every consumer.
    pub fn any(&mut self, producers: SmallVec<[NodeId; 4]>, is_safe: bool) -> NodeId {
        if let [only] = producers[..] {
            return only;
        }
        if let Some(&known) = self.unions.get(&producers) {
            return known;
        }
        let any = self.add(Kind::Any(producers.clone()), is_safe);
        self.unions.insert(producers, any);
        any
    }

    /// The same through one move, so that each producer needs one target however many consumers
    /// there are.
    pub fn merge(&mut self, producers: SmallVec<[NodeId; 4]>, is_safe: bool) -> NodeId {
        if let [only] = producers[..] {
            return only;
        }
        let any = self.any(producers, is_safe);
        self.intern(Operation::new(Opcode::Mov, [Some(any), None]))
    }
}
