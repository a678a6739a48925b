//! The loops whose control flow and effects allow vectors.

use planum_ir::*;
use rustc_hash::FxHashMap;

use super::obstacle::Obstacle;
use crate::body::Body;
use crate::body::frequency::estimate;
use crate::loops::shape::entry_of;
use crate::vector::{lane_for, scalar_cost};

/// These bound the time that a loop takes to describe, and the depth of its graph.
const MAX_INSTS: usize = 400;
const MAX_BLOCKS: usize = 32;
const MAX_PARAMS: usize = 16;
/// What a branch on data costs, since it is sometimes mispredicted.
const BRANCH_COST: u32 = 3;
/// A loop is minor if it is guessed to take less than this share of its function's time.
const MINOR_SHARE: f32 = 0.03;

/// An innermost loop that is left only at its end.
pub struct Candidate {
    pub header: Block,
    /// Each comes after all that lead to it within a turn.
    pub blocks: Vec<Block>,
    /// Those of the blocks that run in every turn.
    pub sure_blocks: Vec<Block>,
    pub entry: Incoming,
    pub latch: Incoming,
    pub exit: EdgeId,
    /// What one turn costs.
    pub cost: u32,
    pub importance: Importance,
}

/// How much code a loop's speed is worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Importance {
    /// Only an unlikely path leads to it.
    Cold,
    /// It takes little of its function's time, and gets only the plainest vector loop.
    Minor,
    Major,
}

impl Candidate {
    pub fn new(body: &Body, cfg: &Cfg, loops: &LoopForest, each: Loop) -> Result<Self, Obstacle> {
        let header = loops.header(each);
        let blocks = loops.blocks(each);
        if blocks.len() > MAX_BLOCKS || body.params(header).len() > MAX_PARAMS {
            return Err(Obstacle::TooLarge);
        }
        check_instructions(body, blocks)?;
        let (Some(entry), &[_, latch]) = (entry_of(body, cfg, loops, each), cfg.preds(header))
        else {
            return Err(Obstacle::Uncounted);
        };
        let edges = blocks
            .iter()
            .flat_map(|&block| body.out_edges(block).iter());
        let mut exits = edges.filter(|&edge| !loops.contains(each, body.edges[edge].target));
        let exit = exits.next().ok_or(Obstacle::Uncounted)?;
        if exits.next().is_some() || !body.out_edges(latch.from).iter().any(|edge| edge == exit) {
            return Err(Obstacle::SeveralExits);
        }
        let sure_blocks = sure_blocks(body, blocks).ok_or(Obstacle::Uncounted)?;
        Ok(Candidate {
            header,
            blocks: blocks.to_vec(),
            cost: cost_of(body, blocks, &sure_blocks),
            importance: Importance::Major,
            sure_blocks,
            entry,
            latch,
            exit,
        })
    }

    pub fn defines(&self, body: &Body, value: Value) -> bool {
        body.block_of(value)
            .is_some_and(|block| self.blocks.contains(&block))
    }

    pub fn insts(&self, body: &Body) -> Vec<Value> {
        let blocks = self.blocks.iter();
        blocks.flat_map(|&block| body.insts(block)).collect()
    }

    pub fn first_value(&self, body: &Body, param: Value) -> Value {
        body.value_on_edge(self.entry.edge, param)
    }

    pub fn next_value(&self, body: &Body, param: Value) -> Value {
        body.value_on_edge(self.latch.edge, param)
    }
}

fn check_instructions(body: &Body, blocks: &[Block]) -> Result<(), Obstacle> {
    let mut has_access = false;
    for (count, inst) in blocks
        .iter()
        .flat_map(|&block| body.insts(block))
        .enumerate()
    {
        let ty = match *body.op(inst) {
            _ if count == MAX_INSTS => return Err(Obstacle::TooLarge),
            Op::Jump(_) | Op::Branch { .. } => continue,
            Op::Load { access, .. } if access.is_plain() => body.ty(inst),
            Op::Store { access, value, .. } if access.is_plain() => body.ty(value),
            op if op.effect() == Effect::Writes => return Err(Obstacle::Effect(inst)),
            _ => continue,
        };
        lane_for(body, ty).ok_or(Obstacle::Operation(inst))?;
        has_access = true;
    }
    let has_only_a_counter = body.params(blocks[0]).len() < 2;
    if !has_access && has_only_a_counter {
        return Err(Obstacle::NothingToGain);
    }
    Ok(())
}

/// The blocks that no edge jumps over. `None` if there is a cycle within a turn.
fn sure_blocks(body: &Body, blocks: &[Block]) -> Option<Vec<Block>> {
    let mut sure = Vec::new();
    let mut farthest = 0;
    for (place, &block) in blocks.iter().enumerate() {
        if farthest <= place {
            sure.push(block);
        }
        for next in body.successors(block) {
            match blocks.iter().position(|&other| other == next) {
                None | Some(0) => {}
                Some(target) if target <= place => return None,
                Some(target) => farthest = farthest.max(target),
            }
        }
    }
    Some(sure)
}

fn cost_of(body: &Body, blocks: &[Block], sure_blocks: &[Block]) -> u32 {
    let cost_of_block = |block: &Block| {
        let work: u32 = body.insts(*block).map(|inst| scalar_cost(body, inst)).sum();
        let is_last = Some(block) == blocks.last();
        let branches = !is_last && body.out_edges(*block).len() > 1;
        let all = work + u32::from(branches) * BRANCH_COST;
        if sure_blocks.contains(block) {
            all
        } else {
            all.div_ceil(2)
        }
    };
    blocks.iter().map(cost_of_block).sum()
}

pub fn note_importance(body: &mut Body, candidates: &mut [Candidate]) {
    let is_cold = estimate(body).is_cold;
    let time_in =
        |&block: &Block| body.blocks[block].frequency.0 * body.insts(block).count() as f32;
    let whole_time: f32 = body.layout.iter().map(time_in).sum();
    for candidate in candidates {
        let own_time: f32 = candidate.blocks.iter().map(time_in).sum();
        if is_cold[candidate.header.index()] {
            candidate.importance = Importance::Cold;
        } else if own_time < MINOR_SHARE * whole_time {
            candidate.importance = Importance::Minor;
        }
    }
}

/// Gives each loop a block of its own to leave to, whose parameters are all the values of the loop
/// that are used after it. Another way into that block then only has to pass those.
pub fn gather_results(body: &mut Body, candidates: &mut [Candidate]) {
    let mut owners: Vec<Option<usize>> = vec![None; body.blocks.len() + candidates.len()];
    for (number, candidate) in candidates.iter().enumerate() {
        body.block_on_edge(Incoming {
            from: candidate.latch.from,
            edge: candidate.exit,
        });
        for block in &candidate.blocks {
            owners[block.index()] = Some(number);
        }
    }
    let mut params: FxHashMap<Value, Value> = FxHashMap::default();
    let mut escaping = Vec::new();
    body.edit_all(|body, inst| {
        let here = owners[body.home_of(inst).index()];
        body.for_each_use(inst, |value| {
            let owner = body.block_of(value).and_then(|block| owners[block.index()]);
            if let Some(number) = owner
                && owner != here
            {
                escaping.push((value, candidates[number].exit));
            }
        });
        for (value, exit) in escaping.drain(..) {
            let param = *params.entry(value).or_insert_with(|| {
                body.push_arg(exit, value);
                let ty = body.ty(value);
                let after = body.edges[exit].target;
                body.add_param(after, ty)
            });
            body.map_uses(inst, |used| if used == value { param } else { used });
        }
    });
}
