//! Keeps a total in a vector round an outer loop, when each turn adds the lanes of a vector to it.
//!
//! Adding up lanes is linear, so `total += lanes_of(v)` becomes `vector += v` with
//! `total = first + lanes_of(vector)`. Only the last turn's total is then needed, and `sink` takes
//! its computation out of the loop.

use planum_ir::*;

use super::writer::as_permutation;
use crate::body::Body;

/// A sum of lanes, by the instructions that read the vector.
struct LaneSum {
    vector: Value,
    shuffle: Value,
    addition: Value,
}

pub fn carry_totals(body: &mut Body) -> bool {
    if !body
        .values()
        .any(|(_, _, ty)| matches!(ty, Type::Vector(_)))
    {
        return false;
    }
    let cfg = body.cfg();
    let loops = body.loops();
    let uses = body.use_counts();
    let mut changed = false;
    for each in loops.iter() {
        let header = loops.header(each);
        let &[entry, latch] = cfg.preds(header) else {
            continue;
        };
        if loops.contains(each, entry.from) || !loops.contains(each, latch.from) {
            continue;
        }
        for index in 0..body.params(header).len() {
            let next = body.edge_args(latch.edge)[index];
            let is_read_inside = |body: &Body| {
                let mut insts = loops
                    .blocks(each)
                    .iter()
                    .flat_map(|&block| body.insts(block));
                insts.any(|inst| body.has_operand(inst, next))
            };
            if let Some(sum) = added_lanes(body, &uses, body.params(header)[index], next)
                && loops.innermost(body.home_of(next)) == Some(each)
                && !is_read_inside(body)
            {
                carry(body, [entry, latch], index, sum);
                changed = true;
            }
        }
    }
    changed
}

/// What `next` adds to `total`, if that is a sum of lanes which nothing else needs.
fn added_lanes(body: &Body, uses: &[u32], total: Value, next: Value) -> Option<LaneSum> {
    let is_used = |value: Value, times: u32| uses.get(value.index()) == Some(&times);
    let (kept, term) = body.as_binary(next, BinaryOp::Add)?;
    let lane = body.as_cast(term, CastOp::Trunc).unwrap_or(term);
    let Op::Extract { from, .. } = *body.op(lane) else {
        return None;
    };
    if kept != total
        || ![total, term, lane, from]
            .iter()
            .all(|&value| is_used(value, 1))
    {
        return None;
    }
    let step = |addition: Value| {
        let (vector, shuffle) = body.as_binary(addition, BinaryOp::Add)?;
        let (source, _) = as_permutation(body, shuffle)?;
        let is_here = [shuffle, addition]
            .iter()
            .all(|&inst| body.block_of(inst) == body.block_of(next));
        (source == vector && is_used(shuffle, 1) && is_here).then_some(LaneSum {
            vector,
            shuffle,
            addition,
        })
    };
    // The next step uses the vector in its addition, and twice in its shuffle.
    let earlier = |sum: &LaneSum| is_used(sum.vector, 3).then(|| step(sum.vector))?;
    std::iter::successors(step(from), earlier).last()
}

fn carry(body: &mut Body, [entry, latch]: [Incoming; 2], index: usize, sum: LaneSum) {
    let header = body.edges[entry.edge].target;
    let ty = body.ty(sum.vector);
    body.move_before_terminator(entry.from);
    let zero = body.int(ty.lane(), 0);
    let zeros = body.push(Op::Splat(zero), ty);
    let carried = body.add_param(header, ty);
    body.move_before(sum.shuffle);
    let grown = body.binary(BinaryOp::Add, carried, sum.vector);
    body.push_arg(entry.edge, zeros);
    body.push_arg(latch.edge, grown);
    for inst in [sum.shuffle, sum.addition] {
        body.map_uses(
            inst,
            |value| if value == sum.vector { grown } else { value },
        );
    }
    let next = body.edge_args(latch.edge)[index];
    let first = body.edge_args(entry.edge)[index];
    if let Op::Binary { lhs, wrap, .. } = body.op_mut(next) {
        *lhs = first;
        *wrap = Wrap::empty();
    }
}
