//! Dataflow predication: turns a region into one dataflow graph.
//!
//! Arithmetic and loads run unguarded, beside the tests that decide whether they matter; poison
//! makes that safe. Guards go on stores, branches, nested tests, and the moves where values meet.
//! A nested test fires only on its own path, so each conditional edge has a condition of its own
//! with no AND. Any set of paths is named by the edges on which its outcome is first certain.

use planum_ir::Pos;
use planum_trips_isa::{Opcode, Register, Service};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::graph::{Condition, Graph, Kind, NodeId, Operation};
use crate::netlist::Netlist;
use crate::program::{BlockId, Callee, End, Op, Program, Symbol};
use crate::region::Region;
use crate::regs::{Live, bit, members};

/// About how many graph nodes a basic block needs for its reads, guards and branch.
const NODES_BEYOND_OPS: usize = 4;

/// Bit `2 * node + side` stands for that way out of that node.
type Edges = u64;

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
}

struct Builder<'a> {
    program: &'a Program,
    region: &'a Region,
    graph: Graph,
    below: Vec<Below>,
    reads: [Option<NodeId>; Register::COUNT],
    conditions: FxHashMap<Edges, Condition>,
    accesses: u32,
    /// For each node so far: its guard, its test, and the registers as it leaves them.
    guards: Vec<Option<Condition>>,
    tests: Vec<Option<NodeId>>,
    outputs: Vec<Values>,
    exits: Vec<Exit>,
}

pub fn netlist_of(program: &Program, region: &Region) -> Netlist {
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
        reads: [None; Register::COUNT],
        conditions: FxHashMap::default(),
        accesses: 0,
        guards: Vec::new(),
        tests: Vec::new(),
        outputs: Vec::with_capacity(region.nodes.len()),
        exits: Vec::new(),
    };
    (0..region.nodes.len()).for_each(|node| builder.node(node));
    builder.branches();
    let written = builder.exits.iter().fold(0, |all, exit| {
        all | exit.live & builder.outputs[exit.node].changed
    });
    members(written).for_each(|register| builder.write(register));
    Netlist::of(builder.graph)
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
    /// The condition under which a path comes to a point that `is_settled`, where that stays so
    /// along the path; `None` if the root is such a point. Only edges out of nodes before `limit`
    /// count.
    fn on_settling(
        &mut self,
        limit: usize,
        is_settled: impl Fn(Below) -> bool,
    ) -> Option<Condition> {
        let mut edges = 0;
        for (at, node) in self.region.nodes[..limit]
            .iter()
            .enumerate()
            .filter(|&(at, _)| !is_settled(self.below[at]))
        {
            for (side, link) in node.links.iter().enumerate() {
                let next = link.map_or(
                    Below {
                        exits: edge(at, side),
                        ..Below::default()
                    },
                    |next| self.below[next],
                );
                edges |= if is_settled(next) { edge(at, side) } else { 0 };
            }
        }
        (edges != 0).then(|| self.on_edges(edges))
    }

    /// The condition that one of these exclusive, conditional edges is taken.
    fn on_edges(&mut self, edges: Edges) -> Condition {
        if let Some(&known) = self.conditions.get(&edges) {
            return known;
        }
        let mut on_side = |side: usize| {
            let tests: SmallVec<[NodeId; 4]> = (0..self.tests.len())
                .filter(|&at| edges & edge(at, side) != 0)
                .filter_map(|at| self.tests[at])
                .collect();
            let test = if tests.len() > 1 {
                self.graph.add(Kind::Any(tests), false)
            } else {
                *tests.first()?
            };
            Some(Condition {
                test,
                when: side == 0,
            })
        };
        let condition = match [on_side(0), on_side(1)] {
            [Some(only), None] | [None, Some(only)] => only,
            // One guard has one polarity, so each side makes a fresh predicate.
            sides => {
                let one = self.graph.constant(1);
                let producers = sides
                    .into_iter()
                    .map(|side| self.graph.guarded(one, side))
                    .collect();
                Condition {
                    test: self.graph.merge(producers, false),
                    when: true,
                }
            }
        };
        self.conditions.insert(edges, condition);
        condition
    }

    fn on_exits(&mut self, exits: Edges) -> Option<Condition> {
        self.on_settling(self.region.nodes.len(), |below| below.exits & !exits == 0)
    }

    fn null(&mut self, guard: Option<Condition>) -> NodeId {
        self.graph.intern(Operation {
            guard,
            ..Operation::new(Opcode::Null, [None; 2])
        })
    }
}

/// Nodes.
impl Builder<'_> {
    fn read(&mut self, register: Register) -> NodeId {
        *self.reads[register.index()]
            .get_or_insert_with(|| self.graph.add(Kind::Read(register), true))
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
        self.graph.nodes[value.0 as usize].is_safe |= self.guards[node].is_none();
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
        let guard = self.on_settling(at, |below| below.certain >> at & 1 != 0);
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
                    Some(self.on_edges(sides))
                };
                self.graph.guarded(value, guard)
            };
            let producers = incoming.iter().zip(values).map(producer).collect();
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
                let arms = [(then, true), (otherwise, false)]
                    .map(|(arm, when)| self.graph.guarded(arm, Some(Condition { test, when })));
                (
                    to,
                    self.graph.merge(
                        arms[..].into(),
                        [test, then, otherwise]
                            .iter()
                            .all(|&input| self.graph[input].is_safe),
                    ),
                )
            }
            Op::Load {
                opcode,
                to,
                address,
                volatile,
            } => {
                let load = Operation {
                    guard: self.guards[at].filter(|_| volatile),
                    ..self.access(at, opcode, address)
                };
                let load = self.graph.intern(load);
                self.graph.effects.extend(volatile.then_some(load));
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
        store.inputs[1] = Some(self.value(at, value));
        let mut stores: SmallVec<[Operation; 2]> = smallvec![store];
        if store.guard.is_some() {
            let missed = self.on_settling(at, |below| below.possible >> at & 1 == 0);
            stores.push(Operation {
                inputs: [Some(self.null(missed)); 2],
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
        });
    }
}

/// Adds `edges` to the group with this key.
fn group<K: PartialEq>(groups: &mut SmallVec<[(K, Edges); 8]>, key: K, edges: Edges) {
    match groups.iter_mut().find(|(known, _)| *known == key) {
        Some((_, all)) => *all |= edges,
        None => groups.push((key, edges)),
    }
}

/// Outputs.
impl Builder<'_> {
    fn branches(&mut self) {
        let mut groups = SmallVec::new();
        self.exits
            .iter()
            .for_each(|exit| group(&mut groups, exit.branch, exit.edge));
        for (branch, exits) in groups {
            let first_node = exits.trailing_zeros() as usize / 2;
            self.graph.pos = self.program[self.region.nodes[first_node].block].end_pos;
            let guard = self.on_exits(exits);
            let branch = self.graph.intern(Operation { guard, ..branch });
            self.graph.effects.push(branch);
        }
    }

    /// Gives a register's write one token on every path: its new value, or a null.
    fn write(&mut self, register: Register) {
        self.graph.pos = Pos::NONE;
        let (mut groups, mut indifferent) = (SmallVec::new(), 0);
        for exit in &self.exits {
            let values = &self.outputs[exit.node];
            if exit.live & bit(register) == 0 {
                indifferent |= exit.edge;
            } else {
                group(
                    &mut groups,
                    (values.changed & bit(register) != 0).then_some(values.nodes[register.index()]),
                    exit.edge,
                );
            }
        }
        if indifferent != 0 {
            let harmless = groups
                .iter()
                .filter_map(|group| group.0)
                .find(|&value| self.graph[value].is_safe);
            group(&mut groups, harmless, indifferent);
        }
        let producer = |(value, exits): (Option<NodeId>, Edges)| {
            let guard = self.on_exits(exits);
            if let Some(value) = value {
                self.graph.guarded(value, guard)
            } else {
                self.null(guard)
            }
        };
        let producers = groups.into_iter().map(producer).collect();
        let any = self.graph.add(Kind::Any(producers), true);
        self.graph.writes.push((register, any));
    }
}
