//! Places a netlist's instructions on the grid.
//!
//! The most urgent instruction goes first, to the tile where the path through it would end soonest:
//! counting the hops from its producers, the wait for the tile, and the hops on to the register
//! banks, data tiles and control tile that it or its consumers must reach.

use planum_trips_isa::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Form, Instruction, Read, Register, Slot, Target, Tile,
};
use smallvec::SmallVec;

use crate::netlist::{Consumer, Netlist, Unit, delay};

const COLUMNS: usize = 4;
const SLOTS: usize = CHUNK_INSTRUCTIONS / COLUMNS;
/// Registers often come late, from the block before, so their consumers need not take the first
/// slots.
const READ_READY: u32 = 4;
/// How many consumers are followed to find where a value is bound.
const LOOKAHEAD: u32 = 1;

/// The block, and the number that each unit got.
pub fn place(netlist: &Netlist, in_order: bool) -> (Block, Vec<u8>) {
    let rows = netlist.units.len().div_ceil(CHUNK_INSTRUCTIONS);
    let numbers = if in_order {
        (0..netlist.units.len() as u8).rev().collect()
    } else {
        schedule(netlist, rows)
    };
    let write_entries = queue_entries(netlist.writes.iter().copied());
    let target = |consumer: &Consumer| Target {
        slot: consumer.slot,
        number: if consumer.slot == Slot::Write {
            &write_entries
        } else {
            &numbers
        }[consumer.index],
    };
    let mut block = Block {
        instructions: vec![Instruction::NOP; rows * CHUNK_INSTRUCTIONS],
        ..Block::default()
    };
    for (&register, &entry) in netlist.writes.iter().zip(&write_entries) {
        block.writes[usize::from(entry)] = Some(register);
    }
    for (read, entry) in netlist.reads.iter().zip(queue_entries(
        netlist.reads.iter().map(|read| read.register),
    )) {
        block.reads[usize::from(entry)] = Some(Read {
            register: read.register,
            targets: std::array::from_fn(|at| read.consumers.get(at).map(target)),
        });
    }
    for (unit, &number) in netlist.units.iter().zip(&numbers) {
        block.instructions[usize::from(number)] = Instruction {
            targets: std::array::from_fn(|at| unit.consumers.get(at).map(target)),
            ..unit.instruction
        };
        block.store_mask |=
            u32::from(unit.instruction.opcode.form() == Form::Store) << unit.instruction.id;
    }
    (block, numbers)
}

fn queue_entries(registers: impl Iterator<Item = Register>) -> Vec<u8> {
    let mut next: [u8; BANKS] = std::array::from_fn(|bank| bank as u8);
    let entry = |register: Register| {
        next[register.bank()] += BANKS as u8;
        next[register.bank()] - BANKS as u8
    };
    registers.map(entry).collect()
}

/// Where a token is made, or must go.
#[derive(Clone, Copy)]
enum Site {
    Tile(Tile),
    /// The address picks one of the four, so only their column is known.
    DataTiles,
}

impl Site {
    fn hops(self, tile: Tile) -> u32 {
        match self {
            Site::Tile(own) => own.hops(tile),
            Site::DataTiles => tile.column.into(),
        }
    }
}

/// The fixed place that a unit talks to, or failing that its most urgent consumers do.
fn destination(netlist: &Netlist, unit: &Unit, lookahead: u32) -> Option<Site> {
    match unit.instruction.opcode.form() {
        Form::Load | Form::Store => Some(Site::DataTiles),
        Form::DirectBranch | Form::IndirectBranch => Some(Site::Tile(Tile::CONTROL)),
        _ => match *unit
            .consumers
            .iter()
            .max_by_key(|consumer| consumer.height)?
        {
            Consumer {
                slot: Slot::Write,
                index,
                ..
            } => Some(Site::Tile(Tile::of_bank(netlist.writes[index].bank()))),
            Consumer { index, .. } => {
                destination(netlist, &netlist.units[index], lookahead.checked_sub(1)?)
            }
        },
    }
}

/// An execution tile, with the cycles in which its instructions so far are expected to issue.
struct Station {
    tile: Tile,
    /// The number of the next instruction to be put here.
    number: u8,
    issues: SmallVec<[u32; SLOTS]>,
}

impl Station {
    fn new(index: usize) -> Station {
        let number = (index / COLUMNS * CHUNK_INSTRUCTIONS + index % COLUMNS) as u8;
        Station {
            tile: Tile::of_instruction(number),
            number,
            issues: SmallVec::new(),
        }
    }

    /// A tile is sent one instruction a cycle, so a later slot is ready later.
    fn issue_cycle(&self, operands: &[(u32, Site)]) -> u32 {
        let arrivals = operands
            .iter()
            .map(|&(made, from)| made + from.hops(self.tile));
        let mut cycle = arrivals.fold(self.issues.len() as u32, u32::max);
        while self.issues.contains(&cycle) {
            cycle += 1;
        }
        cycle
    }

    fn take(&mut self, issue: u32) -> u8 {
        self.issues.push(issue);
        self.number += COLUMNS as u8;
        self.number - COLUMNS as u8
    }
}

fn schedule(netlist: &Netlist, rows: usize) -> Vec<u8> {
    // For each unit, when and where its operands are made.
    let mut operands = vec![SmallVec::<[(u32, Site); 3]>::new(); netlist.units.len()];
    let send = |operands: &mut [SmallVec<_>], consumers: &[Consumer], made: (u32, Site)| {
        let units = consumers
            .iter()
            .filter(|consumer| consumer.slot != Slot::Write);
        units.for_each(|consumer| operands[consumer.index].push(made));
    };
    for read in &netlist.reads {
        send(
            &mut operands,
            &read.consumers,
            (READ_READY, Site::Tile(Tile::of_bank(read.register.bank()))),
        );
    }
    let mut order: Vec<usize> = (0..netlist.units.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(netlist.units[at].height));
    let mut stations: Vec<Station> = (0..rows * COLUMNS).map(Station::new).collect();
    let mut numbers = vec![0; netlist.units.len()];
    for at in order {
        let (unit, own) = (&netlist.units[at], &operands[at][..]);
        let destination = destination(netlist, unit, LOOKAHEAD);
        // The hops onward count half, since a consumer may make some of them anyway.
        let cost = |station: &&mut Station| {
            (
                2 * station.issue_cycle(own)
                    + destination.map_or(0, |site| site.hops(station.tile)),
                station.issues.len(),
            )
        };
        let open = stations
            .iter_mut()
            .filter(|station| station.issues.len() < SLOTS);
        let station = open
            .min_by_key(cost)
            .expect("there is a slot for each unit");
        let (opcode, issue) = (unit.instruction.opcode, station.issue_cycle(own));
        numbers[at] = station.take(issue);
        let from = if opcode.form() == Form::Load {
            Site::DataTiles
        } else {
            Site::Tile(station.tile)
        };
        send(
            &mut operands,
            &unit.consumers,
            (issue + delay(opcode), from),
        );
    }
    numbers
}
