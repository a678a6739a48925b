//! The first placement. The most urgent instruction goes first, to the tile where the path through
//! it would end soonest: counting the hops from its producers, the wait for the tile, and the hops
//! on to the bank, data tile or control tile that it or its consumer must reach.

use planum_trips_isa::{Form, Slot, Tile};
use smallvec::SmallVec;

use super::paths::{COLUMNS, SLOTS, Station};
use crate::graph::delay;
use crate::netlist::{Consumer, Netlist, Unit};

/// How many consumers are followed to find where a value is bound.
const LOOKAHEAD: u32 = 1;

/// Where a token is made, or must go.
#[derive(Clone, Copy)]
enum Site {
    Tile(Tile),
    /// The address picks one of the four, so only their column is known.
    DataTiles,
}

/// When and where each operand of a unit is made.
type Operands = SmallVec<[(u32, Site); 3]>;

/// The cycles in which a tile's instructions so far are expected to issue.
type Issues = SmallVec<[u32; SLOTS]>;

impl Site {
    fn hops(self, station: Station) -> u32 {
        match self {
            Site::Tile(own) => own.hops(station.tile()),
            Site::DataTiles => station.tile().column.into(),
        }
    }
}

pub fn place(netlist: &Netlist, rows: usize) -> Vec<Station> {
    let mut operands = vec![Operands::new(); netlist.units.len()];
    for read in &netlist.reads {
        let bank = Site::Tile(Tile::of_bank(read.register.bank()));
        send(&mut operands, &read.consumers, (read.ready, bank));
    }
    let mut order: Vec<usize> = (0..netlist.units.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(netlist.units[at].height));
    let mut issues = vec![Issues::new(); rows * COLUMNS];
    let mut stations = vec![Station(0); netlist.units.len()];
    for at in order {
        let unit = &netlist.units[at];
        let destination = destination(netlist, unit, LOOKAHEAD);
        let open = (0..)
            .map(Station)
            .zip(&issues)
            .filter(|(_, taken)| taken.len() < SLOTS);
        let choices = open.map(|(station, taken)| {
            let issue = issue_cycle(station, taken, &operands[at]);
            // The hops onward count half, since a consumer may make some of them anyway.
            let cost = 2 * issue + destination.map_or(0, |site| site.hops(station));
            (cost, taken.len(), station, issue)
        });
        let (.., station, issue) = choices.min().expect("there is a slot for each unit");
        stations[at] = station;
        issues[station.index()].push(issue);
        let opcode = unit.instruction.opcode;
        let from = if opcode.form() == Form::Load {
            Site::DataTiles
        } else {
            Site::Tile(station.tile())
        };
        send(
            &mut operands,
            &unit.consumers,
            (issue + delay(opcode), from),
        );
    }
    stations
}

fn send(operands: &mut [Operands], consumers: &[Consumer], made: (u32, Site)) {
    for consumer in consumers
        .iter()
        .filter(|consumer| consumer.slot != Slot::Write)
    {
        operands[consumer.index].push(made);
    }
}

/// A tile is sent one instruction a cycle, so a later slot is ready later.
fn issue_cycle(station: Station, taken: &Issues, operands: &Operands) -> u32 {
    let arrivals = operands
        .iter()
        .map(|&(made, from)| made + from.hops(station));
    let mut cycle = arrivals.fold(taken.len() as u32, u32::max);
    while taken.contains(&cycle) {
        cycle += 1;
    }
    cycle
}

/// The fixed place that a unit talks to, or failing that its most urgent consumers do.
fn destination(netlist: &Netlist, unit: &Unit, lookahead: u32) -> Option<Site> {
    match unit.instruction.opcode.form() {
        Form::Load | Form::Store => return Some(Site::DataTiles),
        Form::DirectBranch | Form::IndirectBranch => return Some(Site::Tile(Tile::CONTROL)),
        _ => {}
    }
    let consumer = unit
        .consumers
        .iter()
        .max_by_key(|consumer| consumer.height)?;
    if consumer.slot == Slot::Write {
        return Some(Site::Tile(Tile::of_bank(
            netlist.writes[consumer.index].register.bank(),
        )));
    }
    destination(
        netlist,
        &netlist.units[consumer.index],
        lookahead.checked_sub(1)?,
    )
}
