//! Places a netlist's instructions on the grid.
//!
//! Nearly half of a typical critical path is operands on their way between tiles. `greedy` makes a
//! first placement, `paths` finds how much each operand's journey matters to the block's outputs,
//! and `anneal` moves instructions to shorten the journeys that matter.

mod anneal;
mod greedy;
mod paths;

use planum_trips_isa::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Form, Instruction, Read, Register, Slot, Target,
};

use self::paths::{COLUMNS, Paths, Station};
use crate::netlist::{Consumer, Netlist};

#[derive(Clone, Copy)]
pub enum Effort {
    /// In the order of the dataflow, without regard to the grid.
    InOrder,
    /// Greedily, and then with this many rounds of annealing.
    Rounds(u32),
}

/// The block, and the number that each unit got.
pub fn place(netlist: &Netlist, effort: Effort) -> (Block, Vec<u8>) {
    let rows = netlist.units.len().div_ceil(CHUNK_INSTRUCTIONS);
    let mut reads: Vec<usize> = (0..netlist.reads.len()).collect();
    let numbers = match effort {
        Effort::InOrder => (0..netlist.units.len() as u8).rev().collect(),
        Effort::Rounds(rounds) => {
            let mut paths = Paths::new(netlist);
            let mut stations = greedy::place(netlist, rows);
            if rounds > 0 {
                stations = anneal::improve(&mut paths, stations, rows, rounds);
            }
            paths.analyze(&stations);
            // A bank serves its reads in the order of their entries.
            reads.sort_by(|&a, &b| paths.weight_of_read(b).total_cmp(&paths.weight_of_read(a)));
            number_by_issue(&paths, &stations)
        }
    };
    (assemble(netlist, rows, &numbers, &reads), numbers)
}

/// A tile is sent one instruction a cycle, so those that are wanted first get the first slots.
fn number_by_issue(paths: &Paths<'_>, stations: &[Station]) -> Vec<u8> {
    let mut order: Vec<usize> = (0..stations.len()).collect();
    order.sort_by(|&a, &b| paths.deadline(a).total_cmp(&paths.deadline(b)));
    let mut next: [u8; Station::COUNT] =
        std::array::from_fn(|index| Station(index as u8).first_number());
    let mut numbers = vec![0; stations.len()];
    for unit in order {
        numbers[unit] = next[stations[unit].index()];
        next[stations[unit].index()] += COLUMNS as u8;
    }
    numbers
}

/// `reads` gives the order of the reads.
fn assemble(netlist: &Netlist, rows: usize, numbers: &[u8], reads: &[usize]) -> Block {
    let write_entries = queue_entries(netlist.writes.iter().map(|write| write.register));
    let target = |consumer: &Consumer| {
        let numbers = if consumer.slot == Slot::Write {
            &write_entries
        } else {
            numbers
        };
        Target {
            slot: consumer.slot,
            number: numbers[consumer.index],
        }
    };
    let mut block = Block {
        instructions: vec![Instruction::NOP; rows * CHUNK_INSTRUCTIONS],
        ..Block::default()
    };
    for (write, &entry) in netlist.writes.iter().zip(&write_entries) {
        block.writes[usize::from(entry)] = Some(write.register);
    }
    let reads = reads.iter().map(|&index| &netlist.reads[index]);
    let read_entries = queue_entries(reads.clone().map(|read| read.register));
    for (read, entry) in reads.zip(read_entries) {
        block.reads[usize::from(entry)] = Some(Read {
            register: read.register,
            targets: std::array::from_fn(|at| read.consumers.get(at).map(target)),
        });
    }
    for (unit, &number) in netlist.units.iter().zip(numbers) {
        block.instructions[usize::from(number)] = Instruction {
            targets: std::array::from_fn(|at| unit.consumers.get(at).map(target)),
            ..unit.instruction
        };
        if unit.instruction.opcode.form() == Form::Store {
            block.store_mask |= 1 << unit.instruction.id;
        }
    }
    block
}

fn queue_entries(registers: impl Iterator<Item = Register>) -> Vec<u8> {
    let mut next: [u8; BANKS] = std::array::from_fn(|bank| bank as u8);
    let mut entries = Vec::new();
    for register in registers {
        entries.push(next[register.bank()]);
        next[register.bank()] += BANKS as u8;
    }
    entries
}
