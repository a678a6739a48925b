//! Whether turns may run side by side.
//!
//! A vector turn makes all its loads, and then its stores in any order. That is wrong if a load
//! should have seen a store of one of these turns, or if two stores meet.

use std::ops::RangeInclusive;

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::Plan;
use super::evolution::{Assumption, Sum};
use super::obstacle::Obstacle;
use super::streams::{CellId, StreamId, Streams};
use crate::body::Body;
use crate::vector::Sign;

/// A limit on the turns, under which no narrow counter can wrap around a wide sum as well.
const MAX_TURNS_IF_ASSUMING: i64 = 1 << 32;
const MAX_ASSUMED_STEP: u64 = 1 << 30;

/// For two streams: the distances from the start of `other` to that of `stored` that are unsafe.
struct Danger {
    stored: StreamId,
    other: StreamId,
    distances: RangeInclusive<i64>,
}

impl Streams {
    /// How many turns later than a store of `stored` an access of `other` would run out of order.
    fn risky_delays(
        &self,
        stored: CellId,
        other: CellId,
        lanes: u32,
    ) -> Option<RangeInclusive<i64>> {
        let store = self.cells[stored].first_store?;
        let farthest = i64::from(lanes) - 1;
        let other = &self.cells[other];
        Some(match other.last_load {
            _ if other.first_store.is_some() => -farthest..=farthest,
            Some(load) if load > store => 0..=farthest,
            _ => 1..=farthest,
        })
    }

    /// The distances between the starts of two cells' streams at which they meet with such a delay.
    fn meeting_distances(&self, stored: CellId, other: CellId, delay: i64) -> RangeInclusive<i64> {
        let moved = delay * self.step_of(other);
        let stored = &self.cells[stored];
        let other = &self.cells[other];
        moved + other.offset - stored.end() + 1..=moved + other.end() - stored.offset - 1
    }

    /// Checks the cells that lie a known distance apart.
    pub fn check_distances(&self, lanes: u32) -> Result<(), Obstacle> {
        for (a, stored) in &self.cells {
            let step = self.step_of(a);
            let overlaps_itself = step != 0 && step.unsigned_abs() < stored.lane.bytes().into();
            for (b, other) in self
                .cells
                .iter()
                .filter(|(_, other)| other.stream == stored.stream)
            {
                let Some(mut delays) = self.risky_delays(a, b, lanes) else {
                    break;
                };
                let meets = |delay| self.meeting_distances(a, b, delay).contains(&0);
                if a == b && overlaps_itself || a != b && delays.any(meets) {
                    return Err(Obstacle::Dependence(stored.inst, other.inst));
                }
            }
        }
        Ok(())
    }

    /// One for each pair of streams that must be tested. Only for equal steps do distances matter.
    fn dangers(&self, lanes: u32) -> Vec<Danger> {
        let mut dangers: Vec<Danger> = Vec::new();
        for &(a, b) in &self.suspects {
            let is_stored = |cell| self.cells[cell].first_store.is_some();
            let a_comes_first = self.cells[a].stream.index() < self.cells[b].stream.index();
            let (a, b) = match is_stored(a) && (!is_stored(b) || a_comes_first) {
                true => (a, b),
                false => (b, a),
            };
            let Some(delays) = self.risky_delays(a, b, lanes) else {
                continue;
            };
            let soonest = self.meeting_distances(a, b, *delays.start());
            let latest = self.meeting_distances(a, b, *delays.end());
            let new = Danger {
                stored: self.cells[a].stream,
                other: self.cells[b].stream,
                distances: hull(&soonest, &latest),
            };
            let is_same = |old: &&mut Danger| (old.stored, old.other) == (new.stored, new.other);
            match dangers.iter_mut().find(is_same) {
                Some(old) => old.distances = hull(&old.distances, &new.distances),
                None => dangers.push(new),
            }
        }
        dangers
    }

    /// The lowest address that a stream touches in so many turns, and how many bytes follow.
    fn extent(&self, body: &mut Body, id: StreamId, later_turns: Value) -> (Value, Value) {
        let stream = &self.streams[id];
        let cells = || self.cells.values().filter(|cell| cell.stream == id);
        let low = cells().map(|cell| cell.offset).min().unwrap_or(0);
        let high = cells().map(|cell| cell.end()).max().unwrap_or(0);
        let start = body.bitcast(stream.start, body.index_type());
        let descent = body.binary_imm(Mul, later_turns, stream.step.min(0));
        let lowest = body.binary(Add, start, descent);
        let travel = body.binary_imm(Mul, later_turns, stream.step.abs());
        let lowest = body.binary_imm(Add, lowest, low);
        (lowest, body.binary_imm(Add, travel, high - low))
    }

    fn test(&self, body: &mut Body, danger: &Danger, later_turns: Value) -> Value {
        let stored = &self.streams[danger.stored];
        let other = &self.streams[danger.other];
        if stored.step == other.step {
            let stored = body.bitcast(stored.start, body.index_type());
            let other = body.bitcast(other.start, body.index_type());
            let distance = body.binary(Sub, stored, other);
            let beyond = body.binary_imm(Add, distance, -danger.distances.start());
            let width = danger.distances.end() - danger.distances.start();
            return body.compare_imm(IntCond::UGt, beyond, width);
        }
        // Two ranges meet if one's last byte lies less far past the other's start than both are long.
        let (stored, stored_bytes) = self.extent(body, danger.stored, later_turns);
        let (other, other_bytes) = self.extent(body, danger.other, later_turns);
        let reach = body.binary_imm(Add, stored_bytes, -1);
        let last = body.binary(Add, stored, reach);
        let distance = body.binary(Sub, last, other);
        let both = body.binary(Add, reach, other_bytes);
        body.compare(IntCond::UGe, distance, both)
    }
}

fn hull(a: &RangeInclusive<i64>, b: &RangeInclusive<i64>) -> RangeInclusive<i64> {
    *a.start().min(b.start())..=*a.end().max(b.end())
}

impl Plan<'_> {
    /// What must hold for the vector loop to run, computed at the cursor.
    pub(super) fn tests(&self, body: &mut Body, lanes: u32) -> Result<Vec<Value>, Obstacle> {
        let mut tests = Vec::new();
        for &atom in &self.streams.ones {
            let stride = Sum::of(atom).emit(body);
            tests.push(body.compare_imm(IntCond::Eq, stride, 1));
        }
        let later_turns = body.binary_imm(Add, self.count.turns, -1);
        if !self.evolver.assumptions.is_empty() {
            tests.push(body.compare_imm(IntCond::ULt, later_turns, MAX_TURNS_IF_ASSUMING));
        }
        for assumption in &self.evolver.assumptions {
            tests.push(self.test_assumption(body, assumption, later_turns)?);
        }
        for danger in self.streams.dangers(lanes) {
            tests.push(self.streams.test(body, &danger, later_turns));
        }
        tests.retain(|&test| body.as_bits(test) != Some(1));
        Ok(tests)
    }

    /// An evolution stays within a type if both its ends do.
    fn test_assumption(
        &self,
        body: &mut Body,
        assumption: &Assumption,
        later_turns: Value,
    ) -> Result<Value, Obstacle> {
        let Assumption {
            evolution,
            bits,
            sign,
        } = assumption;
        let step = evolution.step.with_ones(&self.streams.ones);
        let step = step.filter(|step| step.unsigned_abs() < MAX_ASSUMED_STEP);
        let least = if *sign == Sign::Signed {
            -1 << (bits - 1)
        } else {
            0
        };
        let start = evolution.start.emit(body);
        let first = body.binary_imm(Add, start, -least);
        let travel = body.binary_imm(Mul, later_turns, step.ok_or(Obstacle::Uncounted)?);
        let last = body.binary(Add, first, travel);
        let either = body.binary(Or, first, last);
        Ok(body.compare_imm(IntCond::ULt, either, 1 << bits))
    }
}
