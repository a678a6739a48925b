//! Loop rotation: a loop that tests at its top gets a copy of that test as a guard, and from then on
//! tests at its bottom. That saves a jump in each turn, and makes the body sure to run once entered.

use planum_ir::*;

use crate::body::Body;
use crate::body::duplicate::{Duplicator, copyable_size};
use crate::scalar::cleanup::cleanup;

pub fn rotate_loops(body: &mut Body) -> bool {
    let (cfg, loops) = (body.cfg(), body.loops());
    let limit = if body.wants_small_code() { 1 } else { 14 };
    let mut duplicator = Duplicator::default();
    let mut chosen = Vec::new();
    for each in loops.iter() {
        let header = loops.header(each);
        let exits = |block: Block| body.successors(block).any(|next| !loops.contains(each, next));
        let is_inside = |pred: &&Incoming| loops.contains(each, pred.from);
        let tests_at_bottom = cfg.preds(header).iter().filter(is_inside).all(|latch| exits(latch.from));
        if matches!(body.terminator_op(header), Op::Branch { .. })
            && exits(header)
            && !tests_at_bottom
            && !cfg.preds(header).iter().any(|pred| body.is_dispatch(pred.from))
            && copyable_size(body, header, limit).is_some()
        {
            chosen.push(each);
        }
    }
    if chosen.is_empty() {
        return false;
    }
    // Later headers go first, so that the copy of an earlier one already leads to their guards.
    chosen.sort_by_key(|&each| std::cmp::Reverse(cfg.rpo_number(loops.header(each))));
    for each in chosen {
        let guard = duplicator.block(body, loops.header(each), None);
        for entry in cfg.preds(loops.header(each)).iter().filter(|pred| !loops.contains(each, pred.from)) {
            body.edges[entry.edge].target = guard;
        }
    }
    duplicator.restore_ssa(body);
    cleanup(body)
}
