//! Removes what is dead or trivial: unreachable blocks, unused instructions, parameters that are
//! unused or always get one value, blocks that only jump, and jumps that are a block's only way in.
//!
//! It puts pending replacements into effect, and leaves the layout in reverse postorder.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

pub fn cleanup(body: &mut Body) -> bool {
    // Removing a branch can leave its condition dead and its arms empty, which takes another round.
    const MAX_ROUNDS: usize = 6;
    for _ in 0..MAX_ROUNDS {
        remove_unreachable(body);
        replace_trivial_params(body);
        let uses = remove_dead_code(body);
        let lost_branch = bypass_empty_blocks(body, &uses);
        merge_blocks(body);
        if !lost_branch {
            break;
        }
    }
    body.apply_replacements();
    true
}

/// A labelled block stays, without its code, since data may still hold its address.
pub fn remove_unreachable(body: &mut Body) {
    let cfg = body.cfg();
    body.layout.clear();
    body.layout.extend_from_slice(cfg.rpo());
    let mut lost: Vec<Block> = body
        .labels
        .iter()
        .map(|label| label.1)
        .filter(|&b| !cfg.is_reachable(b))
        .collect();
    lost.sort_unstable();
    lost.dedup();
    for block in lost {
        body.edit_block(block, |body, inst| body.remove(inst));
        body.append(block, Op::Unreachable, Type::Void, Pos::NONE);
        body.layout.push(block);
    }
}

/// The one value other than itself that a parameter gets on these edges. It dominates the block.
pub fn sole_argument(body: &Body, param: Value, index: usize, preds: &[Incoming]) -> Option<Value> {
    let mut sole = None;
    let mut undef = None;
    for pred in preds {
        match body.resolve(body.edge_args(pred.edge)[index]) {
            arg if arg == param || Some(arg) == sole => {}
            arg if body.is_undef(arg) => undef = Some(arg),
            arg if sole.is_none() => sole = Some(arg),
            _ => return None,
        }
    }
    match (sole, undef) {
        // A value that one edge lacks need not dominate the block, unless it is there from the
        // start.
        (Some(value), Some(_)) => {
            let is_everywhere =
                body.is_constant(value) || body.block_of(value) == Some(body.entry());
            is_everywhere.then_some(value)
        }
        _ => sole.or(undef),
    }
}

/// Finds the parameters that only pass one value round a cycle, by assuming so until an edge shows
/// otherwise.
pub fn replace_cyclic_params(body: &mut Body) {
    /// Each level of nested loops takes a round.
    const MAX_ROUNDS: usize = 6;
    let cfg = body.cfg();
    let joins: Vec<Block> = cfg.rpo()[1..]
        .iter()
        .copied()
        .filter(|&block| !body.params(block).is_empty())
        .collect();
    if !joins.iter().any(|&block| cfg.is_header(block)) {
        return;
    }
    let params: Vec<Value> = joins
        .iter()
        .flat_map(|&block| body.params(block))
        .copied()
        .collect();
    // What each value is believed to equal. `None` agrees with anything.
    let mut equals: Vec<Option<Value>> = (0..body.value_count())
        .map(|index| Some(Value::new(index)))
        .collect();
    for param in &params {
        equals[param.index()] = None;
    }
    let is_stable = (0..MAX_ROUNDS).any(|_| !refine_equals(body, &cfg, &joins, &mut equals));
    if !is_stable {
        return;
    }
    for param in params {
        if let Some(value) = equals[param.index()]
            && value != param
        {
            body.replace(param, value);
        }
    }
}

/// Says whether any belief changed.
fn refine_equals(body: &Body, cfg: &Cfg, joins: &[Block], equals: &mut [Option<Value>]) -> bool {
    let mut changed = false;
    for &block in joins {
        for (index, &param) in body.params(block).iter().enumerate() {
            let believed =
                |pred: &Incoming| equals[body.resolve(body.edge_args(pred.edge)[index]).index()];
            let mut args = cfg.preds(block).iter().filter_map(believed);
            let first = args.next();
            let sole = if args.all(|other| Some(other) == first) {
                first
            } else {
                Some(param)
            };
            changed |= equals[param.index()] != sole;
            equals[param.index()] = sole;
        }
    }
    changed
}

fn replace_trivial_params(body: &mut Body) {
    /// Replacing one parameter can make another trivial, but seldom a long chain of them.
    const MAX_ROUNDS: usize = 4;
    let cfg = body.cfg();
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &block in &cfg.rpo()[1..] {
            for index in 0..body.params(block).len() {
                let param = body.params(block)[index];
                if body.resolve(param) == param
                    && let Some(value) = sole_argument(body, param, index, cfg.preds(block))
                {
                    body.replace(param, value);
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
    }
}

/// Marks from the instructions that must run, so that dead cycles go too. Gives the counts of uses.
fn remove_dead_code(body: &mut Body) -> Vec<u32> {
    let cfg = body.cfg();
    let mut uses = vec![0u32; body.value_count()];
    let mut param_index = vec![0u32; body.value_count()];
    let mut work = Vec::new();
    let mut optional = Vec::new();
    let mark = |uses: &mut [u32], work: &mut Vec<Value>, value: Value| {
        uses[value.index()] += 1;
        if uses[value.index()] == 1 {
            work.push(value);
        }
    };
    for &block in cfg.rpo() {
        for (index, param) in (0..).zip(body.params(block)) {
            param_index[param.index()] = index;
        }
        body.edit_block(block, |body, inst| {
            body.resolve_uses(inst);
            if body.must_run(inst) {
                uses[inst.index()] += 1;
                body.for_each_operand(inst, |value| mark(&mut uses, &mut work, value));
            } else {
                optional.push(inst);
            }
        });
    }
    body.forget_replacements();
    while let Some(value) = work.pop() {
        match (body.op(value), body.block_of(value)) {
            (Op::Param, Some(block)) => {
                let index = param_index[value.index()] as usize;
                for pred in cfg.preds(block) {
                    mark(&mut uses, &mut work, body.edge_args(pred.edge)[index]);
                }
            }
            _ => body.for_each_operand(value, |operand| mark(&mut uses, &mut work, operand)),
        }
    }
    for inst in optional.into_iter().filter(|inst| uses[inst.index()] == 0) {
        body.remove(inst);
    }
    for &block in &cfg.rpo()[1..] {
        if body
            .params(block)
            .iter()
            .any(|param| uses[param.index()] == 0)
        {
            body.retain_params(block, cfg.preds(block), |param| uses[param.index()] != 0);
        }
    }
    uses
}

/// Sends edges past blocks that only jump. Says whether a branch became a jump.
fn bypass_empty_blocks(body: &mut Body, uses: &[u32]) -> bool {
    let cfg = body.cfg();
    let mut lost_branch = false;
    // The counts of uses are stale for the parameters of these.
    let mut is_redirected = vec![false; body.blocks.len()];
    for &block in cfg.rpo().iter().rev() {
        lost_branch |= remove_futile_branch(body, block);
        let Op::Jump(onward) = body.terminator_op(block) else {
            continue;
        };
        let has_stale_params = is_redirected[block.index()] && !body.params(block).is_empty();
        if has_stale_params || !can_bypass(body, &cfg, uses, block, onward) {
            continue;
        }
        let target = body.edges[onward].target;
        for pred in cfg.preds(block) {
            let given = |&arg: &Value| body.value_on_edge(pred.edge, arg);
            let args: SmallVec<[Value; 8]> = body.edge_args(onward).iter().map(given).collect();
            body.redirect(pred.edge, target, &args);
            is_redirected[pred.from.index()] = true;
        }
    }
    lost_branch
}

/// Makes a jump of a branch or a switch whose edges are all alike.
fn remove_futile_branch(body: &mut Body, block: Block) -> bool {
    let (Op::Branch { edges, .. } | Op::Switch { edges, .. }) = body.terminator_op(block) else {
        return false;
    };
    let first = edges.get(0);
    let is_futile = edges
        .iter()
        .skip(1)
        .all(|edge| body.same_destination(first, edge));
    if is_futile {
        body.set_terminator(block, Op::Jump(first));
    }
    is_futile
}

fn can_bypass(body: &Body, cfg: &Cfg, uses: &[u32], block: Block, onward: EdgeId) -> bool {
    /// Each way in gets a copy of the arguments, and each of those may cost a move.
    const MAX_MOVES: usize = 64;
    /// Looking up a parameter takes a search.
    const MAX_PARAMS: usize = 16;
    let preds = cfg.preds(block);
    let Some(last) = preds.last() else {
        return false;
    };
    if !body.is_bare(block) || cfg.is_header(block) || body.is_dispatch(last.from) {
        return false;
    }
    let params = body.params(block);
    let args = body.edge_args(onward);
    let multiplies_moves = preds.len() > 1 && preds.len() * args.len() > MAX_MOVES;
    let is_only_passed_on = |param: &Value| {
        args.iter().filter(|&arg| arg == param).count() == uses[param.index()] as usize
    };
    !multiplies_moves && params.len() <= MAX_PARAMS && params.iter().all(is_only_passed_on)
}

/// Joins each block with the one that it jumps to, if that has no other way in.
fn merge_blocks(body: &mut Body) {
    // Edges lead only to blocks that are still in use, but bypassed blocks have edges too.
    let mut ways_in = vec![0u32; body.blocks.len()];
    ways_in[body.entry().index()] = 1;
    let old_layout = std::mem::take(&mut body.layout);
    for &block in &old_layout {
        if ways_in[block.index()] != 0 {
            for target in body.successors(block) {
                ways_in[target.index()] += 1;
            }
        }
    }
    body.layout.reserve_exact(old_layout.len());
    for block in old_layout {
        if ways_in[block.index()] == 0 {
            let is_lost_label = body
                .last(block)
                .is_some_and(|last| *body.op(last) == Op::Unreachable);
            if is_lost_label {
                body.layout.push(block);
            }
            continue;
        }
        while let Op::Jump(edge) = body.terminator_op(block)
            && let next = body.edges[edge].target
            && ways_in[next.index()] == 1
        {
            absorb_successor(body, block, edge);
            ways_in[next.index()] = 0;
        }
        body.layout.push(block);
    }
}

fn absorb_successor(body: &mut Body, block: Block, edge: EdgeId) {
    let next = body.edges[edge].target;
    for index in 0..body.params(next).len() {
        let param = body.params(next)[index];
        let arg = body.edge_args(edge)[index];
        body.replace(param, arg);
    }
    let jump = body.terminator(block);
    body.remove(jump);
    let first = body.first(next);
    body.move_tail(first, block);
}
