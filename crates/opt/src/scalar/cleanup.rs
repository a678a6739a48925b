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
    let (mut sole, mut undef) = (None, None);
    for pred in preds {
        match body.resolve(body.edge_args(pred.edge)[index]) {
            arg if arg == param || Some(arg) == sole => {}
            arg if body.is_undef(arg) => undef = Some(arg),
            arg if sole.is_none() => sole = Some(arg),
            _ => return None,
        }
    }
    // A value that one edge lacks need not dominate the block, unless it is there from the start.
    let is_everywhere =
        |&value: &Value| body.block_of(value).is_none_or(|home| home == body.entry());
    if undef.is_some() && sole.is_some() {
        sole.filter(|v| is_everywhere(v) && is_settled(body, *v))
    } else {
        sole.or(undef)
    }
}

/// An instruction that waits for its block is not a constant, although it has no block either.
fn is_settled(body: &Body, value: Value) -> bool {
    body.is_constant(value) || body.block_of(value).is_some()
}

/// Finds the parameters that only pass one value round a cycle, by assuming so until an edge shows
/// otherwise.
pub fn replace_cyclic_params(body: &mut Body) {
    const MAX_ROUNDS: usize = 6;
    let cfg = body.cfg();
    let joins = || {
        cfg.rpo()[1..]
            .iter()
            .copied()
            .filter(|&block| !body.params(block).is_empty())
    };
    if !joins().any(|block| {
        cfg.preds(block)
            .last()
            .is_some_and(|pred| cfg.rpo_number(pred.from) >= cfg.rpo_number(block))
    }) {
        return;
    }
    let mut equals: Vec<Option<Value>> = (0..body.value_count())
        .map(|index| Some(Value::new(index)))
        .collect();
    joins()
        .flat_map(|block| body.params(block))
        .for_each(|param| equals[param.index()] = None);
    let mut refine = || {
        let mut changed = false;
        for (block, (index, &param)) in joins().flat_map(|block| {
            body.params(block)
                .iter()
                .enumerate()
                .map(move |param| (block, param))
        }) {
            let mut args = cfg
                .preds(block)
                .iter()
                .filter_map(|pred| equals[body.resolve(body.edge_args(pred.edge)[index]).index()]);
            let sole = args.next().map(|first| {
                if args.all(|other| other == first) {
                    first
                } else {
                    param
                }
            });
            changed |= std::mem::replace(&mut equals[param.index()], sole) != sole;
        }
        changed
    };
    if (0..MAX_ROUNDS).any(|_| !refine()) {
        let found: Vec<_> = joins()
            .flat_map(|block| body.params(block))
            .filter_map(|&param| {
                Some((
                    param,
                    equals[param.index()].filter(|&value| value != param)?,
                ))
            })
            .collect();
        found
            .into_iter()
            .for_each(|(param, value)| body.replace(param, value));
    }
}

fn replace_trivial_params(body: &mut Body) {
    let cfg = body.cfg();
    for _ in 0..4 {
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
        (0..)
            .zip(body.params(block))
            .for_each(|(index, param)| param_index[param.index()] = index);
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
            (Op::Param, Some(block)) => cfg.preds(block).iter().for_each(|pred| {
                mark(
                    &mut uses,
                    &mut work,
                    body.edge_args(pred.edge)[param_index[value.index()] as usize],
                );
            }),
            _ => body.for_each_operand(value, |operand| mark(&mut uses, &mut work, operand)),
        }
    }
    optional
        .into_iter()
        .filter(|inst| uses[inst.index()] == 0)
        .for_each(|inst| body.remove(inst));
    for &block in &cfg.rpo()[1..] {
        if body
            .params(block)
            .iter()
            .any(|param| uses[param.index()] == 0)
        {
            retain_params(body, block, cfg.preds(block), |param| {
                uses[param.index()] != 0
            });
        }
    }
    uses
}

fn retain_params(body: &mut Body, block: Block, preds: &[Incoming], keep: impl Fn(Value) -> bool) {
    let params = SmallVec::<[Value; 16]>::from_slice(body.params(block));
    let func = &mut body.func;
    let retain = |list: &mut ValueList, pool: &mut _| {
        let values = list.as_mut_slice(pool);
        let mut kept = 0;
        for index in (0..params.len()).filter(|&index| keep(params[index])) {
            values[kept] = values[index];
            kept += 1;
        }
        list.truncate(kept, pool);
    };
    retain(&mut func.blocks[block].params, &mut func.lists);
    preds
        .iter()
        .for_each(|pred| retain(&mut func.edges[pred.edge].args, &mut func.lists));
    params
        .iter()
        .filter(|&&param| !keep(param))
        .for_each(|&param| func.detach_param(param));
}

/// Sends edges past blocks that only jump. Says whether a branch became a jump.
fn bypass_empty_blocks(body: &mut Body, uses: &[u32]) -> bool {
    let cfg = body.cfg();
    let mut lost_branch = false;
    // The counts of uses are stale for the parameters of these.
    let mut is_redirected = vec![false; body.blocks.len()];
    for &block in cfg.rpo().iter().rev() {
        let op = body.terminator_op(block);
        let mut edges = op.edges().iter();
        if let (Op::Branch { .. } | Op::Switch { .. }, Some(first)) = (op, edges.next())
            && edges.all(|edge| body.same_destination(first, edge))
        {
            body.set_terminator(block, Op::Jump(first));
            body.cfg_changed();
            lost_branch = true;
        }
        let preds = cfg.preds(block);
        let (Op::Jump(onward), true, Some(last)) =
            (body.terminator_op(block), body.is_bare(block), preds.last())
        else {
            continue;
        };
        let (params, args) = (body.params(block), body.edge_args(onward));
        let is_header = cfg.rpo_number(last.from) >= cfg.rpo_number(block);
        let multiplies_moves =
            preds.len() > 1 && preds.len() * args.len() > 64 || params.len() > 16;
        let only_passes_on = |param: &Value| {
            !is_redirected[block.index()]
                && args.iter().filter(|&arg| arg == param).count() == uses[param.index()] as usize
        };
        if is_header
            || multiplies_moves
            || body.is_dispatch(last.from)
            || !params.iter().all(only_passes_on)
        {
            continue;
        }
        for pred in preds {
            let given = |&arg: &Value| {
                body.param_index(block, arg)
                    .map_or(arg, |index| body.edge_args(pred.edge)[index])
            };
            let args: SmallVec<[Value; 8]> = body.edge_args(onward).iter().map(given).collect();
            body.redirect(pred.edge, body.edges[onward].target, &args);
            is_redirected[pred.from.index()] = true;
        }
        body.cfg_changed();
    }
    lost_branch
}

fn merge_blocks(body: &mut Body) {
    // Edges lead only to blocks that are still in use, but bypassed blocks have edges too.
    let mut ways_in = vec![0u32; body.blocks.len()];
    ways_in[body.entry().index()] = 1;
    let mut layout = std::mem::take(&mut body.layout);
    for &block in &layout {
        if ways_in[block.index()] != 0 {
            body.successors(block)
                .for_each(|target| ways_in[target.index()] += 1);
        }
    }
    layout.retain(|&block| {
        if ways_in[block.index()] == 0 {
            return body
                .last(block)
                .is_some_and(|last| *body.op(last) == Op::Unreachable);
        }
        while let Op::Jump(edge) = body.terminator_op(block)
            && let next = body.edges[edge].target
            && ways_in[next.index()] == 1
        {
            for index in 0..body.params(next).len() {
                body.replace(body.params(next)[index], body.edge_args(edge)[index]);
            }
            let jump = body.terminator(block);
            body.remove(jump);
            body.move_tail(body.first(next), block);
            ways_in[next.index()] = 0;
            body.cfg_changed();
        }
        true
    });
    body.layout = layout;
}
