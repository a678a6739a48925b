//! Orders the blocks so that likely edges fall through.
//!
//! Each block comes after its dominator, the blocks of a loop stay together, and cold blocks go to
//! the end.

use planum_ir::*;
use smallvec::SmallVec;

use super::frequency::{Estimates, estimate};
use crate::body::Body;

pub fn lay_out(body: &mut Body) -> bool {
    let Estimates {
        probabilities,
        mut is_cold,
    } = estimate(body);
    // A block that is out of line needs a jump back.
    if body.wants_small_code() {
        is_cold.fill(false);
    }
    let (cfg, loops) = (body.cfg(), body.loops());
    let is_forward = |from, to| cfg.rpo_number(from) < cfg.rpo_number(to);
    let mut waiting_for = vec![0u32; body.blocks.len()];
    for &block in cfg.rpo().iter().filter(|block| !is_cold[block.index()]) {
        body.successors(block)
            .filter(|&next| is_forward(block, next))
            .for_each(|next| waiting_for[next.index()] += 1);
    }
    // The blocks whose predecessors are all placed: one stack for each loop, and a last for the
    // function.
    let mut ready: Vec<SmallVec<[Block; 4]>> = vec![SmallVec::new(); loops.len() + 1];
    let stack_of = |around: Option<Loop>| around.map_or(loops.len(), Loop::index);
    let (mut order, mut next) = (Vec::with_capacity(body.layout.len()), Some(body.entry()));
    while let Some(block) = next {
        order.push(block);
        let mut edges: SmallVec<[EdgeId; 2]> = body.out_edges(block).iter().rev().collect();
        edges.sort_by(|a, b| probabilities[a.index()].total_cmp(&probabilities[b.index()]));
        for target in edges
            .iter()
            .map(|&edge| body.edges[edge].target)
            .filter(|&to| is_forward(block, to) && !is_cold[to.index()])
        {
            waiting_for[target.index()] -= 1;
            if waiting_for[target.index()] == 0 {
                ready[stack_of(
                    loops
                        .headed_by(target)
                        .map_or(loops.innermost(target), |own| loops.parent(own)),
                )]
                .push(target);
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
