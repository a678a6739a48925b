//! Improves a placement by simulated annealing.
//!
//! In each round the weights of the edges stand still, so a move is judged by a few sums. Between
//! rounds the block is timed again, and the best placement seen is kept. The moves come from a
//! generator with a fixed seed, so the result depends on the block alone.

use std::sync::LazyLock;

use planum_trips_isa::Tile;
use smallvec::SmallVec;

use super::paths::{COLUMNS, End, Paths, SLOTS, Station, distance};

/// Beside the weight of the heaviest unit, and what is left of that at the end.
const FIRST_TEMPERATURE: f32 = 0.15;
const COOLING: f32 = 0.03;
/// In each round.
const MOVES_A_UNIT: usize = 8;
/// Beside the weight of the heaviest unit.
const LEAST_MOVER_WEIGHT: f32 = 0.02;
/// How far the weights follow the latest timing.
const NEW_WEIGHT_SHARE: f32 = 0.5;
/// Units of one tile clash if they are ready within this time, and lose this share of their weights.
const CLASH_CYCLES: f32 = 0.9;
const CLASH_SHARE: f32 = 0.3;

type PerStation = [f32; Station::COUNT];

/// What draws a unit to some tiles.
#[derive(Clone, Default)]
struct Ties {
    /// The cost, at each tile, of its edges to places that do not move.
    fixed: PerStation,
    neighbours: SmallVec<[(usize, f32); 6]>,
    issue: f32,
    weight: f32,
}

struct Annealer {
    stations: Vec<Station>,
    /// A tile holds one too many in the middle of an exchange.
    residents: Vec<SmallVec<[usize; SLOTS + 1]>>,
    ties: Vec<Ties>,
    /// The units whose places matter. The others move only to make room.
    movers: Vec<usize>,
    /// Those of the edges, averaged over the rounds so that the placement settles.
    weights: Vec<f32>,
    random: u64,
}

pub fn improve(
    paths: &mut Paths<'_>,
    start: Vec<Station>,
    rows: usize,
    rounds: u32,
) -> Vec<Station> {
    let mut least_cost = paths.analyze(&start);
    let mut annealer = Annealer::new(paths, &start, rows);
    let mut best = start;
    let heaviest = paths
        .units
        .iter()
        .map(|unit| unit.weight)
        .fold(0.0, f32::max);
    for round in 0..rounds {
        annealer.take_weights(paths);
        annealer.movers = (0..best.len())
            .filter(|&unit| annealer.ties[unit].weight >= LEAST_MOVER_WEIGHT * heaviest)
            .collect();
        let progress = round as f32 / rounds as f32;
        let temperature = heaviest * FIRST_TEMPERATURE * COOLING.powf(progress);
        for _ in 0..MOVES_A_UNIT * annealer.movers.len() {
            annealer.try_move(temperature);
        }
        let cost = paths.analyze(&annealer.stations);
        if cost < least_cost {
            least_cost = cost;
            best.clone_from(&annealer.stations);
        }
    }
    best
}

impl Annealer {
    fn new(paths: &Paths<'_>, stations: &[Station], rows: usize) -> Annealer {
        let mut residents = vec![SmallVec::new(); rows * COLUMNS];
        for (unit, station) in stations.iter().enumerate() {
            residents[station.index()].push(unit);
        }
        Annealer {
            stations: stations.to_vec(),
            residents,
            ties: vec![Ties::default(); stations.len()],
            movers: Vec::new(),
            weights: paths.edges.iter().map(|edge| edge.weight).collect(),
            random: 1,
        }
    }

    fn take_weights(&mut self, paths: &Paths<'_>) {
        for (unit, times) in paths.units.iter().enumerate() {
            self.ties[unit] = Ties {
                issue: times.issue,
                weight: times.weight,
                ..Ties::default()
            };
            if let Some(errand) = paths.errand(unit) {
                self.ties[unit].anchor(errand, times.weight);
            }
        }
        for (edge, weight) in paths.edges.iter().zip(&mut self.weights) {
            *weight += NEW_WEIGHT_SHARE * (edge.weight - *weight);
            match (edge.from, edge.to) {
                (End::Unit(from), End::Unit(to)) => {
                    self.ties[from].neighbours.push((to, *weight));
                    self.ties[to].neighbours.push((from, *weight));
                }
                (End::Unit(unit), other) | (other, End::Unit(unit)) => {
                    self.ties[unit].anchor(other, *weight)
                }
                _ => {}
            }
        }
    }

    /// A number below `limit`.
    fn draw(&mut self, limit: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        ((self.random >> 32) as usize * limit) >> 32
    }

    /// Most good moves are to the tile of a neighbour, or one step away.
    fn draw_station(&mut self, unit: usize) -> Station {
        let own = self.stations[unit].index();
        let choice = self.draw(4 + self.ties[unit].neighbours.len());
        let index = match choice {
            0 => own.wrapping_sub(1),
            1 => own + 1,
            2 => own.wrapping_sub(COLUMNS),
            3 => own + COLUMNS,
            _ => return self.stations[self.ties[unit].neighbours[choice - 4].0],
        };
        if index < self.residents.len() {
            Station(index as u8)
        } else {
            Station(self.draw(self.residents.len()) as u8)
        }
    }

    /// What a unit would cost at a tile, with all others where they are.
    fn cost(&self, unit: usize, station: Station) -> f32 {
        let ties = &self.ties[unit];
        let hops = hops_from(End::Fixed(station.tile()));
        let mut cost = ties.fixed[station.index()];
        for &(other, weight) in &ties.neighbours {
            cost += weight * hops[self.stations[other].index()];
        }
        // Of two that are ready in the same cycle, one must wait.
        for &other in &self.residents[station.index()] {
            let rival = &self.ties[other];
            if other != unit && (rival.issue - ties.issue).abs() < CLASH_CYCLES {
                cost += CLASH_SHARE * (rival.weight + ties.weight);
            }
        }
        cost
    }

    /// Moves a unit, and gives the change in cost.
    fn shift(&mut self, unit: usize, to: Station) -> f32 {
        let from = self.stations[unit];
        let change = self.cost(unit, to) - self.cost(unit, from);
        self.put(unit, to);
        change
    }

    fn put(&mut self, unit: usize, to: Station) {
        let from = std::mem::replace(&mut self.stations[unit], to);
        self.residents[from.index()].retain(|other| *other != unit);
        self.residents[to.index()].push(unit);
    }

    /// Moves a unit to some slot, and what was in that slot to the unit's tile.
    fn try_move(&mut self, temperature: f32) {
        const STEPS: usize = 1 << 16;
        let mover = self.draw(self.movers.len());
        let unit = self.movers[mover];
        let from = self.stations[unit];
        let to = self.draw_station(unit);
        if to == from {
            return;
        }
        let allowance = 2.0 * temperature * self.draw(STEPS) as f32 / STEPS as f32;
        if self.residents[to.index()].len() < SLOTS {
            if self.cost(unit, to) - self.cost(unit, from) < allowance {
                self.put(unit, to);
            }
            return;
        }
        let slot = self.draw(SLOTS);
        let other = self.residents[to.index()][slot];
        let change = self.shift(other, from) + self.shift(unit, to);
        if change >= allowance {
            self.put(unit, from);
            self.put(other, to);
        }
    }
}

/// The hops from a place that does not move to each station.
fn hops_from(place: End) -> &'static PerStation {
    const SIDE: usize = COLUMNS + 1;
    /// For each tile of the chip, and last for the data tiles.
    static HOPS: LazyLock<[PerStation; SIDE * SIDE + 1]> = LazyLock::new(|| {
        std::array::from_fn(|index| {
            let tile = Tile {
                row: (index / SIDE) as u8,
                column: (index % SIDE) as u8,
            };
            let place = if index < SIDE * SIDE {
                End::Fixed(tile)
            } else {
                End::DataTiles
            };
            std::array::from_fn(|station| distance(End::Unit(0), place, |_| Station(station as u8)))
        })
    });
    match place {
        End::Fixed(tile) => &HOPS[usize::from(tile.row) * SIDE + usize::from(tile.column)],
        _ => &HOPS[SIDE * SIDE],
    }
}

impl Ties {
    fn anchor(&mut self, place: End, weight: f32) {
        for (cost, hops) in self.fixed.iter_mut().zip(hops_from(place)) {
            *cost += weight * hops;
        }
    }
}
