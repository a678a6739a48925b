//! A block's instructions with their consumers: dead code gone, fan-out added and ids given.

use planum_ir::Pos;
use planum_trips_isa::{Form, Guard, Instruction, Opcode, Register, Slot};
use smallvec::{SmallVec, smallvec};

use crate::graph::{Graph, Kind, NodeId, Operation, Write, delay};
use crate::program::{Detour, Symbol};

/// What a write gains in urgency if it surely holds up the program.
const WEIGHTED_URGENCY: f32 = 16.0;
/// Later blocks wait for writes, and for a branch that was mispredicted, but seldom for stores.
const OUTPUT_URGENCY: u32 = 4;
/// A consumer with this many cycles more ahead of it than any other is worth a target of its own.
const CLEAR_LEAD: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Consumer {
    pub slot: Slot,
    /// Into the writes if the slot says so, else into the units.
    pub index: usize,
    pub height: u32,
}

type Consumers = SmallVec<[Consumer; 3]>;

pub struct Unit {
    /// It has no targets yet.
    pub instruction: Instruction,
    pub symbol: Option<Symbol>,
    /// Moves that only fan a value out have none.
    pub pos: Pos,
    pub probability: f32,
    pub consumers: Consumers,
    /// The cycles from here to the end of the block, by the longest way.
    pub height: u32,
}

pub struct ReadUnit {
    /// About the cycle in which the register comes.
    pub ready: u32,
    pub register: Register,
    pub consumers: Consumers,
}

#[derive(Default)]
pub struct Netlist {
    /// Consumers come before their producers.
    pub units: Vec<Unit>,
    pub reads: Vec<ReadUnit>,
    pub writes: Vec<Write>,
    pub memory_ids: usize,
    pub stall: f32,
    pub detours: Vec<Detour>,
}

fn inputs(operation: &Operation) -> impl Iterator<Item = (NodeId, Slot)> + use<> {
    let operands = operation
        .inputs
        .into_iter()
        .zip([Slot::Left, Slot::Right])
        .filter_map(|(input, slot)| Some((input?, slot)));
    operands.chain(operation.guard.map(|guard| (guard.test, Slot::Predicate)))
}

/// How many live nodes use each node. An effect counts as a use.
fn count_uses(graph: &Graph) -> Vec<u32> {
    let mut uses = vec![0; graph.nodes.len()];
    let written = graph.writes.iter().map(|(_, value)| value);
    for output in graph.effects.iter().chain(written) {
        uses[output.index()] += 1;
    }
    for (at, node) in graph.nodes.iter().enumerate().rev() {
        match &node.kind {
            _ if uses[at] == 0 => {}
            Kind::Operation(operation) => {
                for (input, _) in inputs(operation) {
                    uses[input.index()] += 1;
                }
            }
            Kind::Any(all) => {
                for one in all {
                    uses[one.index()] += 1;
                }
            }
            Kind::Read(..) => {}
        }
    }
    uses
}

/// Walks a graph from its outputs back, so that each node's consumers are known when it is met.
struct Wiring<'a> {
    graph: &'a Graph,
    netlist: Netlist,
    uses: Vec<u32>,
    consumers: Vec<Consumers>,
    accesses: Vec<Access>,
    /// How many more loads may be made twice.
    spare_ids: usize,
}

/// These sort into the order of the source.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    sequence: u32,
    is_repeat: bool,
    unit: usize,
}

impl Wiring<'_> {
    fn node(&mut self, id: NodeId) {
        let own = std::mem::take(&mut self.consumers[id.index()]);
        match self.graph[id].kind {
            _ if self.uses[id.index()] == 0 => {}
            Kind::Read(register, ready) => {
                let consumers = self.netlist.fan_out(own, 2);
                self.netlist.reads.push(ReadUnit {
                    ready,
                    register,
                    consumers,
                });
            }
            Kind::Any(ref all) => {
                for one in all {
                    self.consumers[one.index()].extend_from_slice(&own);
                }
            }
            Kind::Operation(Operation {
                opcode: Opcode::Mov,
                guard: None,
                inputs: [Some(input), _],
                ..
            }) if own.len() == 1 => self.consumers[input.index()].push(own[0]),
            Kind::Operation(operation) => self.operation(id, operation, own),
        }
    }

    fn operation(&mut self, id: NodeId, operation: Operation, mut own: Consumers) {
        let operation = absorb_producer(self.graph, operation, &mut self.uses);
        // The verifier could not tell that two loads decide their guards alike.
        let is_test = own.iter().any(|each| each.slot == Slot::Predicate);
        if own.len() > 1 && !is_test && self.may_load_twice(id, &operation) {
            self.spare_ids -= 1;
            own.sort_by_key(|consumer| consumer.height);
            let most_urgent = own.pop().into_iter().collect();
            self.unit(id, &operation, own, true);
            own = most_urgent;
        }
        self.unit(id, &operation, own, false);
    }

    /// A load has one target. A second load takes the move after it off the path, provided that
    /// what makes the address has a target to spare.
    fn may_load_twice(&self, id: NodeId, operation: &Operation) -> bool {
        let (Form::Load, [Some(address), _]) = (operation.opcode.form(), operation.inputs) else {
            return false;
        };
        let has_two_targets = match self.graph[address].kind {
            Kind::Read(..) => true,
            Kind::Operation(maker) => maker.opcode.form() == Form::Integer,
            Kind::Any(_) => false,
        };
        self.spare_ids > 0
            && has_two_targets
            && self.uses[address.index()] == 1
            && !self.graph.effects.contains(&id)
    }

    fn unit(&mut self, id: NodeId, operation: &Operation, own: Consumers, is_repeat: bool) {
        let (index, height) = self.netlist.add(operation, own);
        self.netlist.units[index].pos = self.graph[id].pos;
        self.netlist.units[index].probability = self.graph[id].probability;
        for (input, slot) in inputs(operation) {
            self.consumers[input.index()].push(Consumer {
                slot,
                index,
                height,
            });
        }
        if let Some(sequence) = operation.sequence {
            self.accesses.push(Access {
                sequence,
                is_repeat,
                unit: index,
            });
        }
    }
}

impl Netlist {
    /// `spare_ids` load/store ids may be used beyond those of the graph's accesses.
    pub fn of(graph: &Graph, spare_ids: usize) -> Netlist {
        let mut wiring = Wiring {
            graph,
            netlist: Netlist {
                units: Vec::with_capacity(graph.nodes.len()),
                writes: graph.writes.iter().map(|&(write, _)| write).collect(),
                stall: graph.stall,
                ..Netlist::default()
            },
            uses: count_uses(graph),
            consumers: vec![Consumers::new(); graph.nodes.len()],
            accesses: Vec::new(),
            spare_ids,
        };
        for (index, &(write, value)) in graph.writes.iter().enumerate() {
            let height = OUTPUT_URGENCY + (WEIGHTED_URGENCY * write.weight.min(1.0)) as u32;
            wiring.consumers[value.index()].push(Consumer {
                slot: Slot::Write,
                index,
                height,
            });
        }
        for at in (0..graph.nodes.len()).rev() {
            wiring.node(NodeId(at as u32));
        }
        wiring.netlist.give_ids(wiring.accesses);
        wiring.netlist
    }

    /// The position of each unit. One that has none takes its first consumer's, or else `default`.
    pub fn positions(&self, default: Pos) -> Vec<Pos> {
        let mut positions: Vec<Pos> = Vec::with_capacity(self.units.len());
        for unit in &self.units {
            let consumer = unit
                .consumers
                .iter()
                .find(|consumer| consumer.slot != Slot::Write);
            positions.push(match unit.pos {
                Pos::NONE => consumer.map_or(default, |consumer| positions[consumer.index]),
                own => own,
            });
        }
        positions
    }

    fn add(&mut self, operation: &Operation, consumers: Consumers) -> (usize, u32) {
        let guard = operation.guard.map_or(Guard::None, |guard| {
            if guard.when {
                Guard::IfTrue
            } else {
                Guard::IfFalse
            }
        });
        let instruction = Instruction {
            guard,
            constant: operation.constant,
            ..Instruction::new(operation.opcode)
        };
        if let Some(constant) = instruction.constant
            && operation.opcode.form() == Form::Integer
            && gains_from_second_target(&consumers)
        {
            let consumers = self.fan_out(consumers, 2);
            let (index, height) = self.push(
                Instruction {
                    constant: None,
                    ..instruction
                },
                None,
                consumers,
            );
            let source = Instruction {
                constant: Some(constant),
                ..Instruction::new(Opcode::Movi)
            };
            self.push(
                source,
                None,
                smallvec![Consumer {
                    slot: Slot::Right,
                    index,
                    height
                }],
            );
            return (index, height);
        }
        let consumers = self.fan_out(consumers, instruction.capacity());
        self.push(instruction, operation.symbol, consumers)
    }

    fn push(
        &mut self,
        instruction: Instruction,
        symbol: Option<Symbol>,
        consumers: Consumers,
    ) -> (usize, u32) {
        let least = if instruction.opcode.is_branch() {
            OUTPUT_URGENCY
        } else {
            0
        };
        let height = delay(instruction.opcode)
            + consumers
                .iter()
                .map(|consumer| consumer.height)
                .fold(least, u32::max);
        self.units.push(Unit {
            instruction,
            symbol,
            pos: Pos::NONE,
            probability: 1.0,
            consumers,
            height,
        });
        (self.units.len() - 1, height)
    }

    /// Puts moves before the least urgent consumers until only `capacity` are left.
    fn fan_out(&mut self, mut consumers: Consumers, capacity: usize) -> Consumers {
        while consumers.len() > capacity {
            consumers.sort_by_key(|consumer| consumer.height);
            let alike = |slot: Slot| {
                consumers
                    .iter()
                    .enumerate()
                    .filter(move |(_, consumer)| consumer.slot == slot)
                    .map(|(at, _)| at)
                    .take(3)
            };
            let triple = consumers
                .iter()
                .take(2)
                .map(|consumer| alike(consumer.slot).collect::<SmallVec<[usize; 3]>>())
                .find(|found| found.len() == 3);
            let chosen = match triple {
                Some(triple) if consumers.len() > capacity + 1 => triple,
                _ => [0, 1][..].into(),
            };
            let served: Consumers = chosen
                .iter()
                .rev()
                .map(|&at| consumers.remove(at))
                .collect();
            let (index, height) = self.push(
                Instruction::new(if served.len() == 3 {
                    Opcode::Mov3
                } else {
                    Opcode::Mov
                }),
                None,
                served,
            );
            consumers.push(Consumer {
                slot: Slot::Left,
                index,
                height,
            });
        }
        consumers
    }

    /// Accesses are numbered in the order of the source, and a store shares its id with its null
    /// twin.
    fn give_ids(&mut self, mut accesses: Vec<Access>) {
        accesses.sort_unstable();
        let share_id =
            |a: &Access, b: &Access| (a.sequence, a.is_repeat) == (b.sequence, b.is_repeat);
        for twins in accesses.chunk_by(share_id) {
            for access in twins {
                self.units[access.unit].instruction.id = self.memory_ids as u8;
            }
            self.memory_ids += 1;
        }
        let instructions = self.units.iter_mut().map(|unit| &mut unit.instruction);
        let branches = instructions.rev().filter(|each| each.opcode.is_branch());
        for (branch, id) in branches.zip(0..) {
            branch.id = id;
        }
    }
}

/// An immediate takes the place of a target. Sending it from a `movi` gives the target back, which
/// takes a move off the path. A `mov3` is preferred if that makes the block smaller, and no
/// consumer is clearly the most urgent.
fn gains_from_second_target(consumers: &Consumers) -> bool {
    let are_alike = consumers
        .iter()
        .all(|consumer| consumer.slot == consumers[0].slot);
    let mut heights: SmallVec<[u32; 8]> = consumers.iter().map(|each| each.height).collect();
    heights.sort_unstable();
    let [.., second, first] = heights[..] else {
        return false;
    };
    consumers.len().is_multiple_of(2) || !are_alike || first - second >= CLEAR_LEAD
}

/// Puts the guard of a move on the quick instruction that feeds only it, which saves the move.
fn absorb_producer(graph: &Graph, operation: Operation, uses: &mut [u32]) -> Operation {
    let Operation {
        opcode: Opcode::Mov,
        guard: guard @ Some(_),
        inputs: [Some(input), _],
        ..
    } = operation
    else {
        return operation;
    };
    let is_quick = |producer: &Operation| {
        producer.guard.is_none() && producer.opcode.can_be_guarded() && delay(producer.opcode) == 1
    };
    let Some(producer) = graph
        .operation(input)
        .filter(|producer| uses[input.index()] == 1 && is_quick(producer))
    else {
        return operation;
    };
    uses[input.index()] = 0;
    Operation { guard, ..producer }
}
