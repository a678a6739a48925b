//! Times a placed block, and finds how much each operand matters.
//!
//! The cost of a block is the sum of the times of its outputs, each with a weight that says how
//! likely it is to hold up the program. An instruction waits for a soft maximum of its operands,
//! since cache misses and late registers move their times. The weight of an edge is the derivative
//! of the cost by its length, and flows back from the outputs.

use planum_trips_isa::{CHUNK_INSTRUCTIONS, Form, Slot, Tile};

use crate::netlist::{Consumer, Netlist};

/// Of an output, if it fires. A branch counts when it is mispredicted, and a store seldom does.
const ONLY_BRANCH_WEIGHT: f32 = 0.2;
const BRANCH_WEIGHT: f32 = 0.6;
const STORE_WEIGHT: f32 = 0.05;
/// An operand that comes this many cycles before the last still matters a third as much.
const SOFTNESS: f32 = 3.0;
/// When a typical instruction reaches its tile.
const DISPATCH_DELAY: f32 = 2.0;
/// Two instructions that seem to want one cycle do not always meet.
const WAIT_SHARE: f32 = 0.7;
/// Only waits that start before this cycle are counted, so a tile's calendar fits in 128 bits.
const CALENDAR_CYCLES: f32 = 100.0;

pub const COLUMNS: usize = 4;
/// The instructions that a tile holds of one block.
pub const SLOTS: usize = CHUNK_INSTRUCTIONS / COLUMNS;
/// The cycles of a load in its data tile.
const CACHE_DELAY: f32 = 2.0;

/// An execution tile, counted row by row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Station(pub u8);

impl Station {
    pub const COUNT: usize = 16;

    pub fn index(self) -> usize {
        usize::from(self.0) % Station::COUNT
    }

    pub fn first_number(self) -> u8 {
        (self.index() / COLUMNS * CHUNK_INSTRUCTIONS + self.index() % COLUMNS) as u8
    }

    pub fn tile(self) -> Tile {
        Tile::of_instruction(self.first_number())
    }
}

/// One end of an edge.
#[derive(Clone, Copy)]
pub enum End {
    Unit(usize),
    Fixed(Tile),
    /// The address picks one of the four.
    DataTiles,
}

/// The hops between two ends, on average.
pub fn distance(from: End, to: End, station_of: impl Fn(usize) -> Station) -> f32 {
    let tile_of = |end: End| match end {
        End::Unit(unit) => Some(station_of(unit).tile()),
        End::Fixed(tile) => Some(tile),
        End::DataTiles => None,
    };
    match (tile_of(from), tile_of(to)) {
        (Some(from), Some(to)) => from.hops(to) as f32,
        (Some(tile), None) | (None, Some(tile)) => {
            f32::from(tile.column) + [2.5, 1.5, 1.0, 1.0, 1.5][usize::from(tile.row)]
        }
        (None, None) => 0.0,
    }
}

/// Where an edge takes its time from.
#[derive(Clone, Copy)]
enum Source {
    Read(usize),
    Unit(usize),
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: End,
    pub to: End,
    pub weight: f32,
    source: Source,
    consumer: Consumer,
    /// How often it is this producer, of those for one slot, that fires.
    share: f32,
    arrival: f32,
}

#[derive(Clone, Default)]
pub struct UnitTimes {
    /// Its inputs, among the edges.
    inputs: std::ops::Range<usize>,
    /// For each kind of slot, when the token comes.
    arrivals: [f32; 4],
    pub issue: f32,
    done: f32,
    pub weight: f32,
}

pub struct Paths<'a> {
    netlist: &'a Netlist,
    /// Those into writes come first.
    pub edges: Vec<Edge>,
    write_edges: usize,
    pub units: Vec<UnitTimes>,
    read_weights: Vec<f32>,
    /// The weight of a branch, if it fires.
    branch_weight: f32,
}

impl<'a> Paths<'a> {
    pub fn new(netlist: &'a Netlist) -> Paths<'a> {
        let mut edges = all_edges(netlist);
        edges.sort_by_key(|edge| {
            (
                edge.consumer.slot != Slot::Write,
                edge.consumer.index,
                edge.consumer.slot,
            )
        });
        let is_same_slot = |a: &Edge, b: &Edge| {
            (a.consumer.slot, a.consumer.index) == (b.consumer.slot, b.consumer.index)
        };
        for rivals in edges.chunk_by_mut(is_same_slot) {
            let total: f32 = rivals.iter().map(|edge| edge.share).sum();
            for edge in rivals {
                edge.share /= total;
            }
        }
        let write_edges = edges.partition_point(|edge| edge.consumer.slot == Slot::Write);
        let start_of = |unit: usize| {
            write_edges + edges[write_edges..].partition_point(|edge| edge.consumer.index < unit)
        };
        let times = |unit| UnitTimes {
            inputs: start_of(unit)..start_of(unit + 1),
            ..UnitTimes::default()
        };
        let branches = netlist
            .units
            .iter()
            .filter(|unit| unit.instruction.opcode.is_branch());
        let is_certain = branches.count() == 1;
        Paths {
            netlist,
            units: (0..netlist.units.len()).map(times).collect(),
            edges,
            write_edges,
            read_weights: vec![0.0; netlist.reads.len()],
            branch_weight: if is_certain {
                ONLY_BRANCH_WEIGHT
            } else {
                BRANCH_WEIGHT
            },
        }
    }

    pub fn weight_of_read(&self, read: usize) -> f32 {
        self.read_weights[read]
    }

    /// About the cycle by which a unit should be in its tile.
    pub fn deadline(&self, unit: usize) -> f32 {
        let UnitTimes { issue, weight, .. } = self.units[unit];
        issue - SOFTNESS * weight.max(1e-4).ln()
    }

    /// The fixed place that a unit itself must reach.
    pub fn errand(&self, unit: usize) -> Option<End> {
        match self.netlist.units[unit].instruction.opcode.form() {
            Form::Load | Form::Store => Some(End::DataTiles),
            Form::DirectBranch | Form::IndirectBranch => Some(End::Fixed(Tile::CONTROL)),
            _ => None,
        }
    }

    /// Finds the times and the weights, and gives the cost.
    pub fn analyze(&mut self, stations: &[Station]) -> f32 {
        self.find_times(stations);
        self.find_weights()
    }

    fn find_times(&mut self, stations: &[Station]) {
        // For each tile, the early cycles in which it is taken.
        let mut taken = [0u128; Station::COUNT];
        for unit in (0..self.units.len()).rev() {
            let mut arrivals = [0.0; 4];
            for index in self.units[unit].inputs.clone() {
                let edge = self.time_edge(index, stations);
                arrivals[edge.consumer.slot as usize] += edge.share * edge.arrival;
            }
            // No unit has a write slot, so that entry stands for its dispatch.
            arrivals[Slot::Write as usize] = DISPATCH_DELAY;
            let mut issue = soft_maximum(arrivals);
            let calendar = &mut taken[stations[unit].index()];
            if issue < CALENDAR_CYCLES {
                let wait = (*calendar >> issue as u32).trailing_ones();
                *calendar |= 1 << (issue as u32 + wait);
                issue += WAIT_SHARE * wait as f32;
            }
            let opcode = self.netlist.units[unit].instruction.opcode;
            let mut done = issue + opcode.latency() as f32;
            if let Some(errand) = self.errand(unit) {
                done += distance(End::Unit(unit), errand, |unit| stations[unit]);
            }
            if opcode.form() == Form::Load {
                done += CACHE_DELAY;
            }
            let times = &mut self.units[unit];
            (times.arrivals, times.issue, times.done) = (arrivals, issue, done);
        }
        for index in 0..self.write_edges {
            self.time_edge(index, stations);
        }
    }

    fn time_edge(&mut self, index: usize, stations: &[Station]) -> Edge {
        let edge = &mut self.edges[index];
        let made = match edge.source {
            Source::Read(read) => self.netlist.reads[read].ready as f32 + 1.0,
            Source::Unit(unit) => self.units[unit].done,
        };
        edge.arrival = made + distance(edge.from, edge.to, |unit| stations[unit]);
        *edge
    }

    fn find_weights(&mut self) -> f32 {
        let mut cost = 0.0;
        self.read_weights.fill(0.0);
        for (times, unit) in self.units.iter_mut().zip(&self.netlist.units) {
            times.weight = match unit.instruction.opcode.form() {
                Form::Store => unit.probability * STORE_WEIGHT,
                Form::DirectBranch | Form::IndirectBranch => unit.probability * self.branch_weight,
                _ => 0.0,
            };
            cost += times.weight * times.done;
        }
        for index in 0..self.write_edges {
            let edge = self.edges[index];
            let weight = edge.share * self.netlist.writes[edge.consumer.index].weight;
            cost += weight * edge.arrival;
            self.set_weight(index, weight);
        }
        for unit in 0..self.units.len() {
            let UnitTimes {
                inputs,
                arrivals,
                weight,
                ..
            } = self.units[unit].clone();
            let pulls = pulls(arrivals);
            let total: f32 = pulls.iter().sum();
            for index in inputs {
                let Edge {
                    share, consumer, ..
                } = self.edges[index];
                self.set_weight(
                    index,
                    weight * share * pulls[consumer.slot as usize] / total,
                );
            }
        }
        cost
    }

    fn set_weight(&mut self, index: usize, weight: f32) {
        self.edges[index].weight = weight;
        match self.edges[index].source {
            Source::Read(read) => self.read_weights[read] += weight,
            Source::Unit(unit) => self.units[unit].weight += weight,
        }
    }
}

fn all_edges(netlist: &Netlist) -> Vec<Edge> {
    /// So that producers that never fire still share a slot.
    const LEAST_SHARE: f32 = 0.01;
    let mut edges = Vec::new();
    let mut add = |source: Source, from: End, share: f32, consumers: &[Consumer]| {
        for &consumer in consumers {
            let to = match consumer.slot {
                Slot::Write => End::Fixed(Tile::of_bank(
                    netlist.writes[consumer.index].register.bank(),
                )),
                _ => End::Unit(consumer.index),
            };
            edges.push(Edge {
                from,
                to,
                weight: 0.0,
                source,
                consumer,
                share,
                arrival: 0.0,
            });
        }
    };
    for (index, read) in netlist.reads.iter().enumerate() {
        add(
            Source::Read(index),
            End::Fixed(Tile::of_bank(read.register.bank())),
            1.0,
            &read.consumers,
        );
    }
    for (index, unit) in netlist.units.iter().enumerate() {
        let is_load = unit.instruction.opcode.form() == Form::Load;
        let from = if is_load {
            End::DataTiles
        } else {
            End::Unit(index)
        };
        add(
            Source::Unit(index),
            from,
            unit.probability.max(LEAST_SHARE),
            &unit.consumers,
        );
    }
    edges
}

/// How much each arrival counts towards their soft maximum. Zero stands for an absent one.
fn pulls(arrivals: [f32; 4]) -> [f32; 4] {
    let latest = arrivals.into_iter().fold(0.0, f32::max);
    arrivals.map(|arrival| {
        if arrival > 0.0 {
            ((arrival - latest) / SOFTNESS).exp()
        } else {
            0.0
        }
    })
}

fn soft_maximum(arrivals: [f32; 4]) -> f32 {
    let latest = arrivals.into_iter().fold(0.0, f32::max);
    latest + SOFTNESS * pulls(arrivals).iter().sum::<f32>().ln()
}
