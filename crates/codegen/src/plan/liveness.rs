//! The exact live range of each value, as sorted intervals of points.

use std::ops::Range;

use planum_ir::{Block, EntityRef, Function, Value};

use super::groups::Groups;
use super::refill;
use super::survey::Survey;
use crate::uses::{Flags, Point, Uses};

/// The blocks that all values together may be live in, for each point of the function.
const BLOCKS_PER_POINT: usize = 24;
/// What one value may take once that is spent.
const BLOCKS_PER_VALUE: usize = 8;

/// From a definition up to a last use, where another value may begin in the same register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub from: Point,
    pub to: Point,
}

#[derive(Clone, Copy, Default)]
struct Visit {
    /// The value that this record is about, plus one.
    stamp: u32,
    /// How far into the block it is live.
    until: Point,
}

#[derive(Default)]
pub(super) struct Liveness {
    intervals: Vec<Interval>,
    /// Empty for a value that was too costly to follow.
    of_value: Vec<Range<u32>>,
    /// What is live into each block that has several ways in, or parameters.
    pub live_in: Vec<(Block, Value)>,
    predecessors: Groups<Block>,
    uses: Groups<(Block, Point)>,
    block_end: Vec<Point>,
    visits: Vec<Visit>,
    reached: Vec<Block>,
}

impl Liveness {
    #[inline]
    pub fn of(&self, value: Value) -> Option<&[Interval]> {
        let Range { start, end } = self.of_value[value.index()];
        (start < end).then(|| &self.intervals[start as usize..end as usize])
    }

    pub fn compute(&mut self, func: &Function, uses: &Uses, survey: &Survey) {
        self.prepare(func, uses, survey);
        let mut budget = BLOCKS_PER_POINT * uses.end as usize;
        for &value in &survey.order {
            let info = &uses.values[value.index()];
            let from = survey.usage[value.index()].defined_at;
            let start = self.intervals.len() as u32;
            if !info.flags.contains(Flags::CROSSES) {
                self.intervals.push(Interval {
                    from,
                    to: info.last_use,
                });
            } else {
                if self.explore(func, value, budget.max(BLOCKS_PER_VALUE)) {
                    self.record(func, uses, value, from);
                }
                budget = budget.saturating_sub(self.reached.len());
            }
            self.of_value[value.index()] = start..self.intervals.len() as u32;
        }
    }

    fn prepare(&mut self, func: &Function, uses: &Uses, survey: &Survey) {
        self.intervals.clear();
        self.live_in.clear();
        refill(&mut self.of_value, func.value_count(), 0..0);
        refill(&mut self.visits, func.blocks.len(), Visit::default());
        refill(&mut self.block_end, func.blocks.len(), uses.end);
        for pair in func.layout.windows(2) {
            self.block_end[pair[0].index()] = uses.blocks[pair[1].index()].start;
        }
        let edges = |&block: &Block| {
            func.out_edges(block)
                .iter()
                .map(move |edge| (func.edges[edge].target.index(), block))
        };
        self.predecessors
            .fill(func.blocks.len(), func.layout.iter().flat_map(edges));
        self.uses.fill(
            func.value_count(),
            survey
                .crossing_uses
                .iter()
                .map(|&(value, block, point)| (value.index(), (block, point))),
        );
    }

    /// Finds the blocks that `value` is live in, unless there are more than `limit`.
    fn explore(&mut self, func: &Function, value: Value, limit: usize) -> bool {
        let home = func.block_of(value);
        let stamp = value.index() as u32 + 1;
        let Liveness {
            visits, reached, ..
        } = self;
        reached.clear();
        let mut reach = |reached: &mut Vec<Block>, block: Block, until: Point| {
            let visit = &mut visits[block.index()];
            if visit.stamp != stamp {
                *visit = Visit { stamp, until };
                reached.push(block);
            }
            visit.until = visit.until.max(until);
        };
        for &(block, point) in self.uses.get(value.index()).iter() {
            reach(reached, block, point);
        }
        let mut next = 0;
        while let Some(&block) = reached.get(next) {
            next += 1;
            if Some(block) == home {
                continue;
            }
            let predecessors = self.predecessors.get(block.index());
            if reached.len().max(predecessors.len()) > limit {
                return false;
            }
            for &before in predecessors.iter() {
                reach(reached, before, self.block_end[before.index()]);
            }
        }
        true
    }

    fn record(&mut self, func: &Function, uses: &Uses, value: Value, defined_at: Point) {
        self.reached
            .sort_unstable_by_key(|block| uses.blocks[block.index()].start);
        let first = self.intervals.len();
        for &block in &self.reached {
            let info = uses.blocks[block.index()];
            let to = self.visits[block.index()].until;
            let is_home = func.block_of(value) == Some(block);
            if !is_home && !info.inherits(func, block) {
                self.live_in.push((block, value));
            }
            let from = if is_home { defined_at } else { info.start };
            match self.intervals[first..].last_mut() {
                Some(last) if last.to == from => last.to = to,
                _ => self.intervals.push(Interval { from, to }),
            }
        }
    }
}
