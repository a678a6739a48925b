//! Orders the blocks so that likely edges fall through.
//!
//! Each block comes after its dominator, the blocks of a loop stay together, and cold blocks go to
//! the end. A join waits for all the blocks that lead to it, unless one edge into it is far likelier
//! than the rest, as the first `continue` of a search is.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::frequency::{Estimates, estimate};

pub fn lay_out(body: &mut Body) -> bool {
    let Estimates {
        probabilities,
        mut is_cold,
    } = estimate(body);
    // A block that is out of line needs a jump back.
    if body.wants_small_code() {
        is_cold.fill(false);
    }
    let cfg = body.cfg();
    let loops = body.loops();
    let is_forward = |from, to| !cfg.is_retreating(from, to);
    let mut waiting_for = vec![0u32; body.blocks.len()];
    for &block in cfg.rpo().iter().filter(|block| !is_cold[block.index()]) {
        for next in body
            .successors(block)
            .filter(|&next| is_forward(block, next))
        {
            waiting_for[next.index()] += 1;
        }
    }
    // The blocks whose predecessors are all placed: one stack for each loop, and a last for the
    // function.
    let mut ready: Vec<SmallVec<[Block; 4]>> = vec![SmallVec::new(); loops.len() + 1];
    let stack_of = |around: Option<Loop>| around.map_or(loops.len(), Loop::index);
    let mut order = Vec::with_capacity(body.layout.len());
    let mut next = Some(body.entry());
    while let Some(block) = next {
        order.push(block);
        let hasty = hasty_join(body, &cfg, &loops, &probabilities, block);
        let mut edges: SmallVec<[EdgeId; 2]> = body.out_edges(block).iter().rev().collect();
        edges.sort_by(|a, b| probabilities[a.index()].total_cmp(&probabilities[b.index()]));
        for target in edges
            .iter()
            .map(|&edge| body.edges[edge].target)
            .filter(|&to| is_forward(block, to) && !is_cold[to.index()])
        {
            let waiting = &mut waiting_for[target.index()];
            if *waiting == 0 {
                continue;
            }
            *waiting = if hasty == Some(target) {
                0
            } else {
                *waiting - 1
            };
            if *waiting == 0 {
                // A header is entered from the loop around its own.
                let around = match loops.headed_by(target) {
                    Some(own) => loops.parent(own),
                    None => loops.innermost(target),
                };
                ready[stack_of(around)].push(target);
            }
        }
        let mut around = std::iter::successors(Some(loops.innermost(block)), |&inner| {
            Some(loops.parent(inner?))
        });
        next = around.find_map(|around| ready[stack_of(around)].pop());
    }
    order.extend(loops.order().iter().filter(|block| is_cold[block.index()]));
    order.extend(
        body.layout
            .iter()
            .filter(|&&block| !cfg.is_reachable(block)),
    );
    body.layout = order;
    true
}

/// The join that had better come right after `block`. The other way out of the block, and the one
/// that would have fallen into the join, then each need a jump.
fn hasty_join(
    body: &Body,
    cfg: &Cfg,
    loops: &LoopForest,
    probabilities: &[f32],
    block: Block,
) -> Option<Block> {
    /// The jumps that are saved must outweigh the new ones by this much.
    const MARGIN: f32 = 1.3;
    const MAX_PREDECESSORS: usize = 16;
    let Op::Branch { edges, .. } = body.terminator_op(block) else {
        return None;
    };
    let share = |edge: EdgeId| probabilities[edge.index()];
    let likely = edges
        .iter()
        .max_by(|&a, &b| share(a).total_cmp(&share(b)))?;
    let join = body.edges[likely].target;
    let preds = cfg.preds(join);
    let is_in_same_loop = loops
        .innermost(block)
        .is_some_and(|own| loops.innermost(join) == Some(own));
    if !is_in_same_loop
        || loops.headed_by(join).is_some()
        || preds.len() > MAX_PREDECESSORS
        || body.wants_small_code()
    {
        return None;
    }
    let flow = |pred: &Incoming| body.blocks[pred.from].frequency.0 * share(pred.edge);
    let others = preds.iter().filter(|pred| pred.edge != likely);
    let last = others.max_by_key(|pred| cfg.rpo_number(pred.from))?;
    let frequency = body.blocks[block].frequency.0;
    let saved = frequency * share(likely);
    let added = frequency - saved + flow(last);
    (saved > MARGIN * added).then_some(join)
}
