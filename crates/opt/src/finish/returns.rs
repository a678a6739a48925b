//! Has a block that jumps to a bare return, and does so often, return by itself.

use planum_ir::*;

use crate::body::Body;
use crate::body::cleanup::remove_unreachable;
use crate::body::frequency::estimate;

/// The share of calls that must leave this way, to pay for an epilogue that restores registers.
const OFTEN: f32 = 0.1;

pub fn split_returns(body: &mut Body) -> bool {
    let jumps: Vec<(Block, Option<Value>)> = body
        .layout
        .iter()
        .filter_map(|&block| Some((block, returned_after(body, block)?)))
        .collect();
    if jumps.is_empty() {
        return false;
    }
    let is_leaf = !body
        .values()
        .any(|(_, op, _)| matches!(op, Op::Call { .. }));
    if !is_leaf {
        estimate(body);
    }
    for (block, result) in jumps {
        if is_leaf || body.blocks[block].frequency.0 >= OFTEN {
            body.set_terminator(block, Op::Return(result));
        }
    }
    remove_unreachable(body);
    true
}

/// What the function returns, if the block jumps to one that does nothing else.
fn returned_after(body: &Body, block: Block) -> Option<Option<Value>> {
    let Op::Jump(edge) = body.terminator_op(block) else {
        return None;
    };
    let target = body.edges[edge].target;
    match body.terminator_op(target) {
        Op::Return(result) if body.is_bare(target) => {
            Some(result.map(|result| body.value_on_edge(edge, result)))
        }
        _ => None,
    }
}
