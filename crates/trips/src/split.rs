//! The block splitter: it makes every hyperblock obey every limit.
//!
//! **Cutting** divides a basic block that is illegal by itself. **Reverse if-conversion** gives
//! back the nodes of a grown region, the last one first, so that each becomes an exit again.
//!
//! Both end. Every cut moves at least one operation, or the block's own ending, out of what is
//! left, and adds only a jump. One operation with a jump is legal under the least limits that the
//! driver accepts: it has at most three reads, one write, one access and eight instructions, and so
//! has an ending alone. Reverse if-conversion drops a node each time, and a root alone is legal
//! once blocks have been cut. Registers were assigned beforehand, so spill code is measured like
//! any other, and a cut needs no new register: there is no loop between splitting and allocation.
//! Each basic block is the root of at most one hyperblock, of bounded size, so the time is linear.

use planum_ir::Pos;
use planum_target::TripsSettings;

use planum_trips_isa::Ending;

use crate::limits::{broken_by, things_of};
use crate::netlist::Netlist;
use crate::predicate::netlist_of;
use crate::program::{BasicBlock, BlockId, End, Program};
use crate::region::Region;

/// More operations than this are never tried in one block.
const MOST_OPS: usize = 512;

/// What one more block costs: its fetch, and the way of its values through the registers.
const BLOCK_CYCLES: f32 = 14.0;

pub struct Splitter<'a> {
    pub program: &'a mut Program,
    pub limits: TripsSettings,
    /// Whether the next block is worth detours, and a search for its best size.
    pub is_hot: bool,
    /// What was done, for `-Rpass=block-split`.
    pub remarks: Vec<(Pos, String)>,
}

impl Splitter<'_> {
    fn measure(&self, region: &Region) -> Result<Netlist, Ending> {
        let netlist = netlist_of(self.program, region, &self.limits, self.is_hot);
        broken_by(&netlist, &self.limits).map_or(Ok(netlist), Err)
    }

    fn limit_broken_by(&self, block: BlockId) -> Option<Ending> {
        if self.program[block].ops.len() > MOST_OPS {
            return Some(Ending::Instructions);
        }
        self.measure(&Region::of(self.program, block)).err()
    }

    fn remark(&mut self, block: BlockId, text: impl FnOnce() -> String) {
        if self.limits.remarks {
            self.remarks.push((self.program[block].pos, text()));
        }
    }

    /// Cuts pieces off the end of `block` until the rest is legal.
    pub fn cut(&mut self, block: BlockId) {
        let mut pieces = 1;
        let mut reason = None;
        while let Some(limit) = self.limit_broken_by(block) {
            reason.get_or_insert(limit);
            self.cut_off_end(block);
            self.program.blocks[block.0].cut_for = Some(limit);
            pieces += 1;
        }
        if let Some(limit) = reason {
            self.remark(block, || {
                format!(
                    "a basic block has too many {}, and is cut in {pieces}",
                    things_of(limit)
                )
            });
        }
    }

    fn cut_off_end(&mut self, block: BlockId) {
        let count = self.program[block].ops.len();
        let piece = BlockId(self.program.blocks.len());
        let end = std::mem::replace(&mut self.program.blocks[block.0].end, End::Jump(piece));
        let least = usize::from(matches!(end, End::Jump(_)));
        // What is live before the last `n` operations, for each `n`.
        let mut live = vec![self.program.live_before(&end)];
        for (op, _) in self.program[block].ops.iter().rev().take(MOST_OPS) {
            live.push(op.live_before(live[live.len() - 1]));
        }
        self.program.blocks.push(BasicBlock {
            ops: Vec::new(),
            end,
            live_in: 0,
            ..self.program[block]
        });
        let mut is_legal = |taken: usize| {
            self.program.blocks[piece.0].ops = self.program[block].ops[count - taken..].to_vec();
            self.measure(&Region::of(self.program, piece)).is_ok()
        };
        let (mut longest, mut too_many) = (least, live.len());
        while too_many - longest > 1 {
            let middle = longest.midpoint(too_many);
            if is_legal(middle) {
                longest = middle;
            } else {
                too_many = middle;
            }
        }
        // Near the limit, the best place is where the fewest values cross.
        let near = (longest - longest / 2).max(least)..=longest;
        let narrowest = near
            .rev()
            .min_by_key(|&taken| live[taken].count_ones())
            .unwrap_or(longest);
        let taken = [narrowest, longest]
            .into_iter()
            .find(|&taken| is_legal(taken))
            .expect("one operation is a legal block");
        self.program.blocks[piece.0].live_in = live[taken];
        self.program.blocks[block.0].ops.truncate(count - taken);
    }

    /// The largest of a region's steps of growth that is legal, and the limit that the next breaks.
    pub fn shrink(&mut self, mut steps: Vec<Region>) -> (Region, Netlist, Option<Ending>) {
        let root = steps[0].nodes[0].block;
        let grown = steps.len();
        let mut reason = None;
        // Most regions overshoot by several nodes, so halve the range rather than step through it.
        let mut best = None;
        let mut legal = 0;
        let mut illegal = grown + 1;
        let mut trial = grown;
        while trial > legal {
            match self.measure(&steps[trial - 1]) {
                Ok(netlist) => (best, legal) = (Some(netlist), trial),
                Err(limit) => (reason, illegal) = (Some(limit), trial),
            }
            trial = legal.midpoint(illegal);
        }
        if let Some(limit) = reason {
            self.remark(root, || {
                format!(
                    "a hyperblock of {grown} basic blocks has too many {}, and gives back {}",
                    things_of(limit),
                    grown - legal
                )
            });
        }
        let Some(netlist) = best else {
            // It was cut to fit without the extras that a hot block gets.
            assert!(self.is_hot, "a basic block that has been cut is legal");
            self.is_hot = false;
            steps.truncate(1);
            return self.shrink(steps);
        };
        steps.truncate(legal);
        if self.is_hot
            && let Some((count, smaller)) = self.quicker_step(&steps, &netlist)
        {
            return (steps.swap_remove(count - 1), smaller, Some(Ending::Stall));
        }
        (steps.swap_remove(legal - 1), netlist, reason)
    }

    /// An earlier step that gets more done in a cycle than the last, whose netlist is `largest`.
    /// Between blocks the predictor passes over a test; within one, a write must wait for it.
    fn quicker_step(&self, steps: &[Region], largest: &Netlist) -> Option<(usize, Netlist)> {
        let cost =
            |region: &Region, stall: f32| (BLOCK_CYCLES + stall) / region.progress(self.program);
        let (last, earlier) = steps.split_last()?;
        let mut least = cost(last, largest.stall);
        let mut best = None;
        for (index, region) in earlier.iter().enumerate().rev() {
            if cost(region, 0.0) >= least {
                break;
            }
            if let Ok(netlist) = self.measure(region)
                && cost(region, netlist.stall) < least
            {
                least = cost(region, netlist.stall);
                best = Some((index + 1, netlist));
            }
        }
        best
    }
}
