//! Orders the blocks so that likely edges fall through.
//!
//! Each block comes after its dominator, the blocks of a loop stay together, and cold blocks go to
//! the end.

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
        let mut edges: SmallVec<[EdgeId; 2]> = body.out_edges(block).iter().rev().collect();
        edges.sort_by(|a, b| probabilities[a.index()].total_cmp(&probabilities[b.index()]));
        for target in edges
            .iter()
            .map(|&edge| body.edges[edge].target)
            .filter(|&to| is_forward(block, to) && !is_cold[to.index()])
        {
            waiting_for[target.index()] -= 1;
            if waiting_for[target.index()] == 0 {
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
