//! The one test of whether a block is legal, for formation and splitting alike.

use planum_target::TripsSettings;
use planum_trips_isa::{BANKS, Register};

use crate::netlist::Netlist;

/// The limit that a finished netlist breaks, if any. Nothing is added to a block after this.
pub fn broken_by(netlist: &Netlist, limits: &TripsSettings) -> Option<&'static str> {
    let crowds_a_bank = |registers: &mut dyn Iterator<Item = Register>| {
        let mut counts = [0; BANKS];
        registers.for_each(|register| counts[register.bank()] += 1);
        counts.iter().any(|&count| count > limits.per_bank)
    };
    let exits = netlist
        .units
        .iter()
        .filter(|unit| unit.instruction.opcode.is_branch())
        .count();
    match () {
        _ if netlist.units.len() > limits.instructions.into() => Some("instructions"),
        _ if netlist.memory_ids > limits.memory_ids.into() => Some("load/store ids"),
        _ if exits > limits.exits.into() => Some("exits"),
        _ if crowds_a_bank(&mut netlist.reads.iter().map(|read| read.register)) => {
            Some("reads of a bank")
        }
        _ if crowds_a_bank(&mut netlist.writes.iter().copied()) => Some("writes to a bank"),
        _ => None,
    }
}
