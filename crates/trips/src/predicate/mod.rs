//! Dataflow predication: turns a region into one dataflow graph.
//!
//! Arithmetic and loads run unguarded, beside the tests that decide whether they matter; poison
//! makes that safe. Guards go on stores, branches, nested tests, and the moves where values meet.
//! A nested test fires only on its own path, so each conditional edge has a condition of its own
//! with no AND. Any set of paths is named by the edges on which its outcome is first certain.

mod outputs;

use planum_target::TripsSettings;
use planum_trips_isa::{Opcode, Register, Service};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::graph::{Condition, Graph, Kind, NodeId, Operation};
use crate::netlist::Netlist;
use crate::program::{BlockId, Callee, End, LoadKind, Op, Program, Symbol};
use crate::region::{MAX_NODES, Region, shares};
use crate::regs::{Live, bit, members};

/// About the cycles by which a register comes late if it is fresh, and more if a loop carries it.
const FRESH_DELAY: f32 = 5.0;
const CARRIED_DELAY: f32 = 10.0;
/// About how many graph nodes a basic block needs for its reads, guards and branch.
const NODES_BEYOND_OPS: usize = 4;

/// Bit `2 * node + side` stands for that way out of that node.
type Edges = u64;
/// The ways that are taken when a test holds.
const TAKEN_EDGES: Edges = 0x5555_5555_5555_5555;

/// The registers that a path has changed.
#[derive(Clone)]
struct Values {
    changed: Live,
    nodes: [NodeId; Register::COUNT],
}

#[derive(Clone, Copy, Default)]
struct Below {
    /// The nodes that may run from here on, those that must, and the exits that may be taken.
    possible: u32,
    certain: u32,
    exits: Edges,
}

struct Exit {
    edge: Edges,
    node: usize,
    live: Live,
    branch: Operation,
    /// Values that its target takes from spare registers.
    parked: SmallVec<[(Register, NodeId); 2]>,
}

struct Builder<'a> {
    program: &'a Program,
    region: &'a Region,
    graph: Graph,
    below: Vec<Below>,
    /// How likely each node is to run, and the block to be its own successor.
    reached: [f32; MAX_NODES],
    repeats: f32,
    written: Live,
    reads: [Option<NodeId>; Register::COUNT],
    conditions: FxHashMap<Edges, Condition>,
    accesses: u32,
    /// For each node so far: its guard, its test, and the registers as it leaves them.
    guards: Vec<Option<Condition>>,
    tests: Vec<Option<NodeId>>,
    outputs: Vec<Values>,
    exits: Vec<Exit>,
}

pub fn netlist_of(
    program: &Program,
    region: &Region,
    limits: &TripsSettings,
    is_hot: bool,
) -> Netlist {
    let all_ops = region
        .nodes
        .iter()
        .flat_map(|node| &program[node.block].ops);
    let written = all_ops.fold(0, |all, (op, _)| all | op.writes());
    let mut builder = Builder {
        program,
        region,
        graph: Graph::with_capacity(
            region
                .nodes
                .iter()
                .map(|node| program[node.block].ops.len() + NODES_BEYOND_OPS)
                .sum(),
        ),
        below: survey(region),
        reached: region.probabilities(program),
        repeats: region.chance_to_repeat(program),
        written,
        reads: [None; Register::COUNT],
        conditions: FxHashMap::default(),
        accesses: 0,
        guards: Vec::new(),
        tests: Vec::new(),
        outputs: Vec::with_capacity(region.nodes.len()),
        exits: Vec::new(),
    };
    for node in 0..region.nodes.len() {
        builder.node(node);
    }
    let mut detours = Vec::new();
    let mut spare_ids = 0;
    if is_hot {
        detours = builder.plan_detours(limits);
        spare_ids = usize::from(limits.memory_ids).saturating_sub(builder.accesses as usize);
    }
    builder.outputs();
    Netlist {
        detours,
        ..Netlist::of(&builder.graph, spare_ids)
    }
}

fn edge(node: usize, side: usize) -> Edges {
    1 << (2 * node + side)
}

fn survey(region: &Region) -> Vec<Below> {
    let mut below = vec![Below::default(); region.nodes.len()];
    for (at, node) in region.nodes.iter().enumerate().rev() {
        let mut own = Below {
            possible: 0,
            certain: u32::MAX,
            exits: 0,
        };
        for (side, link) in node.links.iter().enumerate() {
            let next = link.map_or(
                Below {
                    exits: edge(at, side),
                    ..Below::default()
                },
                |next| below[next],
            );
            own = Below {
                possible: own.possible | next.possible,
                certain: own.certain & next.certain,
                exits: own.exits | next.exits,
            };
        }
        below[at] = Below {
            possible: own.possible | 1 << at,
            certain: own.certain | 1 << at,
            ..own
        };
    }
    below
}

/// Conditions.
impl Builder<'_> {
    /// The edges on which a path comes to a point that `is_settled`, where that stays so along the
    /// path; none if the root is such a point. Only edges out of nodes before `limit` count.
    fn settling_edges(&self, limit: usize, is_settled: impl Fn(Below) -> bool) -> Edges {
        let mut edges = 0;
        for (at, node) in self.region.nodes[..limit].iter().enumerate() {
            for (side, link) in node.links.iter().enumerate() {
                let exit = Below {
                    exits: edge(at, side),
                    ..Below::default()
                };
                if !is_settled(self.below[at])
                    && is_settled(link.map_or(exit, |next| self.below[next]))
                {
                    edges |= edge(at, side);
                }
            }
        }
        edges
    }

    fn edges_to_exits(&self, exits: Edges) -> Edges {
        self.settling_edges(self.region.nodes.len(), |below| below.exits & !exits == 0)
    }

    /// Guards of which one holds if one of these exclusive, conditional edges is taken. A guard has
    /// one polarity, so there may be two. With no edges, there is one that is no guard.
    fn guards_on(&mut self, edges: Edges) -> SmallVec<[Option<Condition>; 2]> {
        if edges == 0 {
            return smallvec![None];
        }
        let sides = [edges & TAKEN_EDGES, edges & !TAKEN_EDGES];

        sides
            .into_iter()
            .filter(|&side| side != 0)
            .map(|side| self.guard_on(side))
            .collect()
    }

    /// The same as one guard, which may take a few instructions more.
    fn guard_on(&mut self, edges: Edges) -> Option<Condition> {
        if edges == 0 || self.conditions.contains_key(&edges) {
            return self.conditions.get(&edges).copied();
        }
        let sides = [edges & TAKEN_EDGES, edges & !TAKEN_EDGES];
        let condition = if sides.contains(&0) {
            let nodes = (0..self.tests.len()).filter(|&at| edges >> (2 * at) & 3 != 0);
            let tests = nodes.filter_map(|at| self.tests[at]).collect();
            Condition {
                test: self.graph.any(tests, false),
                when: sides[1] == 0,
            }
        } else {
            let one = self.graph.constant(1);
            let guards = sides.map(|side| self.guard_on(side));
            let producers = guards
                .into_iter()
                .map(|guard| self.graph.guarded(one, guard))
                .collect();
            Condition {
                test: self.graph.merge(producers, false),
                when: true,
            }
        };
        self.conditions.insert(edges, condition);
        Some(condition)
    }

    /// The producers that send `value`, or else a null, if one of `edges` is taken.
    fn send_on(&mut self, edges: Edges, value: Option<NodeId>) -> SmallVec<[NodeId; 4]> {
        let guards = self.guards_on(edges);
        let producer = |guard| match value {
            Some(value) => self.graph.guarded(value, guard),
            None => self.graph.intern(Operation {
                guard,
                ..Operation::new(Opcode::Null, [None; 2])
            }),
        };
        guards.into_iter().map(producer).collect()
    }

    fn probability_of(&self, edges: Edges) -> f32 {
        let mut sum = 0.0;
        for (at, node) in self.region.nodes.iter().enumerate() {
            if edges & edge(at, 0) != 0 && node.links.len() == 1 {
                sum += self.reached[at];
            } else if edges & (edge(at, 0) | edge(at, 1)) != 0 {
                let taken = shares(self.program, node.block)
                    .enumerate()
                    .filter(|(side, _)| edges & edge(at, *side) != 0);
                sum += self.reached[at] * taken.map(|(_, (_, share))| share).sum::<f32>();
            }
        }
        sum
    }
}

/// Nodes.
impl Builder<'_> {
    fn read(&mut self, register: Register) -> NodeId {
        let is_fresh = self.program[self.region.nodes[0].block].fresh & bit(register) != 0;
        let mut depth = if is_fresh { FRESH_DELAY } else { 0.0 };
        if self.written & bit(register) != 0 {
            depth += self.repeats * CARRIED_DELAY;
        }
        *self.reads[register.index()]
            .get_or_insert_with(|| self.graph.add(Kind::Read(register, depth as u32), true))
    }

    fn starts_function(&self) -> bool {
        self.region.nodes[0].block == BlockId::ENTRY
    }

    fn value(&mut self, node: usize, register: Register) -> NodeId {
        let values = &self.outputs[node];
        if values.changed & bit(register) != 0 {
            values.nodes[register.index()]
        } else {
            self.read(register)
        }
    }

    fn set(&mut self, node: usize, register: Register, value: NodeId) {
        self.graph.nodes[value.index()].is_safe |= self.guards[node].is_none();
        let values = &mut self.outputs[node];
        values.nodes[register.index()] = value;
        values.changed = if self.reads[register.index()] == Some(value) {
            values.changed & !bit(register)
        } else {
            values.changed | bit(register)
        };
    }

    fn node(&mut self, at: usize) {
        let block = &self.program[self.region.nodes[at].block];
        self.graph.probability = self.reached[at];
        let guard = self.guard_on(self.settling_edges(at, |below| below.certain >> at & 1 != 0));
        self.guards.push(guard);
        self.join(at, block.live_in);
        for &(op, pos) in &block.ops {
            self.graph.pos = pos;
            self.op(at, op);
        }
        self.graph.pos = block.end_pos;
        let test = if let End::Branch { cond, .. } = block.end {
            Some(self.value(at, cond))
        } else {
            None
        };
        let test = test.map(|test| self.graph.guarded(test, guard));
        self.tests.push(test);
        self.ending(at, &block.end);
    }

    /// Finds the registers on entry to a node, with a merge where its predecessors disagree.
    fn join(&mut self, at: usize, live: Live) {
        let ways_in = |(from, node): (usize, &crate::region::Node)| {
            let sides = node
                .links
                .iter()
                .enumerate()
                .filter(|(_, link)| **link == Some(at))
                .fold(0, |all, (side, _)| all | edge(from, side));
            (sides != 0).then_some((from, sides, sides.count_ones() as usize == node.links.len()))
        };
        let incoming: SmallVec<[(usize, Edges, bool); 4]> = self
            .region
            .nodes
            .iter()
            .enumerate()
            .filter_map(ways_in)
            .collect();
        let first = incoming
            .first()
            .map(|&(from, ..)| self.outputs[from].clone());
        self.outputs.push(first.unwrap_or(Values {
            changed: 0,
            nodes: [NodeId(0); Register::COUNT],
        }));
        let changed = incoming
            .iter()
            .fold(0, |all, &(from, ..)| all | self.outputs[from].changed);
        for register in members(if incoming.len() > 1 {
            changed & live
        } else {
            0
        }) {
            let values: SmallVec<[NodeId; 4]> = incoming
                .iter()
                .map(|&(from, ..)| self.value(from, register))
                .collect();
            if values.iter().all(|&value| value == values[0]) {
                continue;
            }
            let producer = |(&(from, sides, always), value): (&(usize, Edges, bool), NodeId)| {
                let guard = if always {
                    self.guards[from]
                } else {
                    self.guard_on(sides)
                };
                self.graph.probability = self.probability_of(sides);
                self.graph.guarded(value, guard)
            };
            let producers = incoming.iter().zip(values).map(producer).collect();
            self.graph.probability = self.reached[at];
            let merged = self.graph.merge(producers, false);
            self.set(at, register, merged);
        }
    }

    fn access(&mut self, at: usize, opcode: Opcode, address: Register) -> Operation {
        let address = self.value(at, address);
        let (base, offset) = self.graph.base_and_offset(address);
        self.accesses += 1;
        Operation {
            inputs: [Some(base), None],
            sequence: Some(self.accesses),
            ..Operation::source(opcode, offset.into())
        }
    }

    fn op(&mut self, at: usize, op: Op) {
        let (to, value) = match op {
            Op::Copy { to, from } => (to, self.value(at, from)),
            Op::Constant { to, value } => (to, self.graph.constant(value)),
            Op::Address { to, symbol } => (to, self.graph.address(symbol)),
            Op::Compute {
                opcode,
                to,
                left,
                right,
                ..
            } => {
                match (
                    self.value(at, left),
                    right.map(|right| self.value(at, right)),
                ) {
                    (left, Some(right)) => (to, self.graph.binary(opcode, left, right)),
                    (left, None) => (to, self.graph.unary(opcode, left)),
                }
            }
            Op::Select {
                to,
                cond,
                then,
                otherwise,
            } => {
                let [test, then, otherwise] =
                    [cond, then, otherwise].map(|register| self.value(at, register));
                (to, self.graph.select(test, then, otherwise))
            }
            // No edge leads to the entry, so a block that starts there read what it saved.
            Op::Load {
                to,
                kind: LoadKind::Restore,
                ..
            } if self.starts_function() => (to, self.read(to)),
            Op::Load {
                opcode,
                to,
                address,
                kind,
            } => {
                let volatile = kind == LoadKind::Volatile;
                let load = Operation {
                    guard: if volatile { self.guards[at] } else { None },
                    ..self.access(at, opcode, address)
                };
                let load = self.graph.intern(load);
                if volatile {
                    self.graph.effects.push(load);
                }
                (to, load)
            }
            Op::Store {
                opcode,
                address,
                value,
            } => return self.store(at, opcode, address, value),
        };
        self.set(at, to, value);
    }

    /// Every path must deliver the store's id, so those that miss its node fire a store of nulls.
    fn store(&mut self, at: usize, opcode: Opcode, address: Register, value: Register) {
        let mut store = Operation {
            guard: self.guards[at],
            ..self.access(at, opcode, address)
        };
        let value = self.value(at, value);
        store.inputs[1] = Some(self.graph.low_bits(value, 8 * opcode.access_bytes() as u32));
        let mut stores: SmallVec<[Operation; 2]> = smallvec![store];
        if store.guard.is_some() {
            let missed = self.settling_edges(at, |below| below.possible >> at & 1 == 0);
            self.graph.probability = 1.0 - self.reached[at];
            let nulls = self.send_on(missed, None);
            let null = self.graph.merge(nulls, false);
            self.graph.probability = self.reached[at];
            stores.push(Operation {
                inputs: [Some(null); 2],
                guard: None,
                ..store
            });
        }
        for store in stores {
            let store = self.graph.intern(store);
            self.graph.effects.push(store);
        }
    }

    fn ending(&mut self, at: usize, end: &End) {
        let direct = |opcode: Opcode, symbol: Option<Symbol>| Operation {
            symbol,
            ..Operation::source(opcode, 0)
        };
        let jump = |to: BlockId| direct(Opcode::Bro, Some(Symbol::Block(to)));
        let mut indirect = |opcode: Opcode, register: Register| {
            Operation::new(opcode, [Some(self.value(at, register)), None])
        };
        let branch = match *end {
            End::Jump(_) | End::Branch { .. } => {
                let ways = end
                    .direct_successors()
                    .into_iter()
                    .enumerate()
                    .filter(|&(side, _)| self.region.nodes[at].links[side].is_none());
                return self.exits.extend(ways.map(|(side, to)| Exit {
                    edge: edge(at, side),
                    node: at,
                    live: self.program[to].live_in,
                    branch: jump(to),
                    parked: SmallVec::new(),
                }));
            }
            End::Indirect { address, .. } => indirect(Opcode::Br, address),
            End::Return { .. } => indirect(Opcode::Ret, Register::RETURN_ADDRESS),
            End::Call {
                callee: Callee::At(address),
                next,
                ..
            } => indirect(next.map_or(Opcode::Br, |_| Opcode::Call), address),
            End::Call {
                callee: Callee::Named(name),
                next,
                ..
            } => direct(
                next.map_or(Opcode::Bro, |_| Opcode::Callo),
                Some(Symbol::Linked(name, 0)),
            ),
            End::Abort => direct(Opcode::Scall, None),
        };
        match *end {
            End::Call {
                next: Some(next), ..
            } => self.op(
                at,
                Op::Address {
                    to: Register::RETURN_ADDRESS,
                    symbol: Symbol::Block(next),
                },
            ),
            End::Abort => self.op(
                at,
                Op::Constant {
                    to: Register::SERVICE,
                    value: Service::Abort.number() as i64,
                },
            ),
            _ => {}
        }
        self.exits.push(Exit {
            edge: edge(at, 0),
            node: at,
            live: self.program.live_after(end),
            branch,
            parked: SmallVec::new(),
        });
    }
}
