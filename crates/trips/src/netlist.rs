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
    graph
        .effects
        .iter()
        .chain(graph.writes.iter().map(|(_, value)| value))
        .for_each(|id| uses[id.0 as usize] += 1);
    for (at, node) in graph.nodes.iter().enumerate().rev() {
        match &node.kind {
            Kind::Operation(operation) if uses[at] > 0 => {
                inputs(operation).for_each(|(input, _)| uses[input.0 as usize] += 1)
            }
            Kind::Any(all) if uses[at] > 0 => all.iter().for_each(|one| uses[one.0 as usize] += 1),
            _ => {}
        }
    }
    uses
}

impl Netlist {
    pub fn of(graph: Graph) -> Netlist {
        let (mut netlist, mut uses) = (Netlist::default(), count_uses(&graph));
        netlist.units.reserve(graph.nodes.len());
        let (mut consumers, mut accesses) = (vec![Consumers::new(); graph.nodes.len()], Vec::new());
        for (index, &(write, value)) in graph.writes.iter().enumerate() {
            netlist.writes.push(write);
            let height = OUTPUT_URGENCY + (WEIGHTED_URGENCY * write.weight.min(1.0)) as u32;
            consumers[value.0 as usize].push(Consumer {
                slot: Slot::Write,
                index,
                height,
            });
        }
        for (at, node) in graph.nodes.iter().enumerate().rev() {
            let own = std::mem::take(&mut consumers[at]);
            match node.kind {
                _ if uses[at] == 0 => {}
                Kind::Read(register, ready) => {
                    let consumers = netlist.fan_out(own, 2);
                    netlist.reads.push(ReadUnit {
                        ready,
                        register,
                        consumers,
                    });
                }
                Kind::Any(ref all) => all
                    .iter()
                    .for_each(|one| consumers[one.0 as usize].extend_from_slice(&own)),
                Kind::Operation(Operation {
                    opcode: Opcode::Mov,
                    guard: None,
                    inputs: [Some(input), _],
                    ..
                }) if own.len() == 1 => {
                    consumers[input.0 as usize].push(own[0]);
                }
                Kind::Operation(operation) => {
                    let operation = absorb_producer(&graph, operation, &mut uses);
                    let (index, height) = netlist.add(&operation, own);
                    netlist.units[index].pos = node.pos;
                    netlist.units[index].probability = node.probability;
                    inputs(&operation).for_each(|(input, slot)| {
                        consumers[input.0 as usize].push(Consumer {
                            slot,
                            index,
                            height,
                        })
                    });
                    accesses.extend(operation.sequence.map(|sequence| (sequence, index)));
                }
            }
        }
        netlist.stall = graph.stall;
        netlist.give_ids(accesses);
        netlist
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
            let chosen = triple
                .filter(|_| consumers.len() > capacity + 1)
                .unwrap_or([0, 1][..].into());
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
    fn give_ids(&mut self, mut accesses: Vec<(u32, usize)>) {
        accesses.sort_unstable();
        for twins in accesses.chunk_by(|a, b| a.0 == b.0) {
            twins
                .iter()
                .for_each(|&(_, index)| self.units[index].instruction.id = self.memory_ids as u8);
            self.memory_ids += 1;
        }
        let branches = self
            .units
            .iter_mut()
            .rev()
            .filter(|unit| unit.instruction.opcode.is_branch());
        branches
            .zip(0..)
            .for_each(|(unit, id)| unit.instruction.id = id);
    }
}

/// An immediate takes the place of a target. Sending it from a `movi` gives the target back, which
/// takes a move off the path, and is done unless a `mov3` would make the block smaller.
fn gains_from_second_target(consumers: &Consumers) -> bool {
    let are_alike = consumers
        .iter()
        .all(|consumer| consumer.slot == consumers[0].slot);
    consumers.len() > 1 && (consumers.len().is_multiple_of(2) || !are_alike)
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
        .filter(|producer| uses[input.0 as usize] == 1 && is_quick(producer))
    else {
        return operation;
    };
    uses[input.0 as usize] = 0;
    Operation { guard, ..producer }
}
