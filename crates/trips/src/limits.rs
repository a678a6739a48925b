//! The one test of whether a block is legal, for formation and splitting alike.

use planum_target::TripsSettings;
use planum_trips_isa::{BANKS, Ending, Register};

use crate::netlist::Netlist;

/// The limit that a finished netlist breaks, if any. Nothing is added to a block after this.
pub fn broken_by(netlist: &Netlist, limits: &TripsSettings) -> Option<Ending> {
    let units = netlist.units.iter();
    let exits = units
        .filter(|unit| unit.instruction.opcode.is_branch())
        .count();
    let reads = most_in_a_bank(netlist.reads.iter().map(|read| read.register));
    let writes = most_in_a_bank(netlist.writes.iter().map(|write| write.register));
    let counts = [
        (
            Ending::Instructions,
            netlist.units.len(),
            limits.instructions,
        ),
        (Ending::MemoryIds, netlist.memory_ids, limits.memory_ids),
        (Ending::Exits, exits, limits.exits),
        (Ending::Reads, reads, limits.per_bank),
        (Ending::Writes, writes, limits.per_bank),
    ];
    let broken = counts
        .into_iter()
        .find(|&(_, count, limit)| count > limit.into());
    broken.map(|(ending, ..)| ending)
}

/// What a block that broke this limit has too many of.
pub fn things_of(limit: Ending) -> &'static str {
    limit.meaning().trim_start_matches("the limit on ")
}

fn most_in_a_bank(registers: impl Iterator<Item = Register>) -> usize {
    let mut counts = [0; BANKS];
    for register in registers {
        counts[register.bank()] += 1;
    }
    counts.into_iter().max().unwrap_or(0)
}
