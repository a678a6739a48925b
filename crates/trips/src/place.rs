//! Places a netlist's instructions on the grid.
//!
//! The most urgent instruction goes first, to the tile where the path through it would end soonest:
//! counting the hops from its producers, the wait for the tile, and the hops on to the register
//! banks, data tiles and control tile that it or its consumers must reach.

use planum_trips_isa::{BANKS, Block, CHUNK_INSTRUCTIONS, Form, Instruction, Read, Register, Slot, Target, Tile};
use smallvec::SmallVec;

use crate::netlist::{Consumer, Netlist, Unit, delay};

const COLUMNS: usize = 4;
const SLOTS: usize = CHUNK_INSTRUCTIONS / COLUMNS;

/// The block, and the number that each unit got.
pub fn place(netlist: &Netlist, in_order: bool) -> (Block, Vec<u8>) {
    let rows = netlist.units.len().div_ceil(CHUNK_INSTRUCTIONS);
    let numbers = if in_order { (0..netlist.units.len() as u8).rev().collect() } else { schedule(netlist, rows) };
    let write_entries = queue_entries(netlist.writes.iter().copied());
    let target = |consumer: &Consumer| Target {
        slot: consumer.slot,
        number: if consumer.slot == Slot::Write { &write_entries } else { &numbers }[consumer.index],
    };
    let mut block = Block { instructions: vec![Instruction::NOP; rows * CHUNK_INSTRUCTIONS], ..Block::default() };
    for (&register, &entry) in netlist.writes.iter().zip(&write_entries) {
        block.writes[usize::from(entry)] = Some(register);
    }
    for (read, entry) in netlist.reads.iter().zip(queue_entries(netlist.reads.iter().map(|read| read.register))) {
        block.reads[usize::from(entry)] = Some(Read {
            register: read.register,
            targets: std::array::from_fn(|at| read.consumers.get(at).map(target)),
        });
    }
    for (unit, &number) in netlist.units.iter().zip(&numbers) {
        block.instructions[usize::from(number)] =
            Instruction { targets: std::array::from_fn(|at| unit.consumers.get(at).map(target)), ..unit.instruction };
        block.store_mask |= u32::from(unit.instruction.opcode.form() == Form::Store) << unit.instruction.id;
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

/// The hops from `tile` to the fixed place that a unit talks to, or failing that its consumers do.
fn hops_onward(netlist: &Netlist, unit: &Unit, tile: Tile, depth: u32) -> u32 {
    let onward = |consumer: &Consumer| match consumer.slot {
        Slot::Write => tile.hops(Tile::of_bank(netlist.writes[consumer.index].bank())),
        _ if depth > 0 => hops_onward(netlist, &netlist.units[consumer.index], tile, depth - 1),
        _ => 0,
    };
    match unit.instruction.opcode.form() {
        Form::Load | Form::Store => tile.column.into(),
        Form::DirectBranch | Form::IndirectBranch => tile.hops(Tile::CONTROL),
        _ => unit.consumers.iter().max_by_key(|consumer| consumer.height).map_or(0, onward),
    }
}

fn schedule(netlist: &Netlist, rows: usize) -> Vec<u8> {
    const LOOKAHEAD: u32 = 2;
    // For each unit, when and where its operands are made.
    let mut sources = vec![SmallVec::<[(u32, Tile); 3]>::new(); netlist.units.len()];
    let send = |sources: &mut [SmallVec<_>], consumers: &[Consumer], made: (u32, Tile)| {
        consumers
            .iter()
            .filter(|consumer| consumer.slot != Slot::Write)
            .for_each(|consumer| sources[consumer.index].push(made));
    };
    netlist.reads.iter().for_each(|read| send(&mut sources, &read.consumers, (1, Tile::of_bank(read.register.bank()))));
    let mut order: Vec<usize> = (0..netlist.units.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(netlist.units[at].height));
    // For each tile, the cycles in which its instructions are expected to issue.
    let (mut busy, mut numbers) = (vec![SmallVec::<[u32; SLOTS]>::new(); rows * COLUMNS], vec![0; netlist.units.len()]);
    for at in order {
        let unit = &netlist.units[at];
        let candidate = |(index, taken): (usize, &SmallVec<[u32; SLOTS]>)| {
            let number = (index / COLUMNS * CHUNK_INSTRUCTIONS + taken.len() * COLUMNS + index % COLUMNS) as u8;
            let tile = Tile::of_instruction(number);
            let ready =
                sources[at].iter().map(|&(made, from)| made + from.hops(tile)).fold(taken.len() as u32, u32::max);
            let issue = (ready..).find(|cycle| !taken.contains(cycle)).unwrap_or(ready);
            (issue + hops_onward(netlist, unit, tile, LOOKAHEAD), taken.len(), index, number, issue)
        };
        let open = busy.iter().enumerate().filter(|(_, taken)| taken.len() < SLOTS);
        let (_, _, index, number, issue) = open.map(candidate).min().expect("there is a slot for each unit");
        busy[index].push(issue);
        numbers[at] = number;
        let (opcode, tile) = (unit.instruction.opcode, Tile::of_instruction(number));
        let from = if opcode.form() == Form::Load { Tile { column: 0, ..tile } } else { tile };
        send(&mut sources, &unit.consumers, (issue + delay(opcode), from));
    }
    numbers
}
