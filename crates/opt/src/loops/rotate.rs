//! Loop rotation: a loop that tests at its top gets a copy of that test as a guard, and from then
//! on tests at its bottom. That saves a jump in each turn, and makes the body sure to run once
//! entered. Small code is rotated only where the guard folds away.

use planum_ir::*;

use super::shape::step_from;
use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::body::duplicate::{Duplicator, is_copyable};

/// The size of the largest header that is copied.
const MAX_HEADER_SIZE: u32 = 14;
const MAX_HEADER_SIZE_IF_SMALL: u32 = 1;

pub fn rotate_loops(body: &mut Body) -> bool {
    let cfg = body.cfg();
    let loops = body.loops();
    let limit = if body.wants_small_code() {
        MAX_HEADER_SIZE_IF_SMALL
    } else {
        MAX_HEADER_SIZE
    };
    let mut duplicator = Duplicator::default();
    let mut chosen = Vec::new();
    for each in loops.iter() {
        let header = loops.header(each);
        let exits = |block: Block| {
            body.successors(block)
                .any(|next| !loops.contains(each, next))
        };
        let is_inside = |pred: &&Incoming| loops.contains(each, pred.from);
        let tests_at_bottom = cfg
            .preds(header)
            .iter()
            .filter(is_inside)
            .all(|latch| exits(latch.from));
        if matches!(body.terminator_op(header), Op::Branch { .. })
            && exits(header)
            && !tests_at_bottom
            && !cfg
                .preds(header)
                .iter()
                .any(|pred| body.is_dispatch(pred.from))
            && (!body.wants_small_code() || guard_folds(body, &cfg, header))
            && is_copyable(body, header, limit)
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
        for entry in cfg
            .preds(loops.header(each))
            .iter()
            .filter(|pred| !loops.contains(each, pred.from))
        {
            body.edges[entry.edge].target = guard;
        }
    }
    duplicator.restore_ssa(body);
    cleanup(body);
    let cfg = body.cfg();
    let loops = body.loops();
    let mut has_merged = false;
    for each in loops.iter() {
        has_merged |= merge_counters(body, &cfg, loops.header(each)).is_some();
    }
    if has_merged {
        cleanup(body);
    }
    true
}

/// Rotating `while (n--)` leaves two parameters that differ by a constant on every edge. One is
/// then a sum.
fn merge_counters(body: &mut Body, cfg: &Cfg, header: Block) -> Option<()> {
    /// Every pair of the first parameters is compared.
    const MAX_COMPARED: usize = 8;
    /// A sum with a larger constant may take more than an instruction.
    const MAX_GAP: i64 = 64;
    let count = body.params(header).len().min(MAX_COMPARED);
    let difference = |base: usize, ahead: usize| {
        let mut gaps = cfg.preds(header).iter().map(|pred| {
            let [from, to] = [base, ahead].map(|at| body.edge_args(pred.edge)[at]);
            let fixed = || {
                Some((
                    body.as_int(to)?.checked_sub(body.as_int(from)?)?,
                    Wrap::NO_SIGNED,
                ))
            };
            if body.ty(from) != body.ty(to) || body.ty(to) < Type::I32 {
                return None;
            }
            step_from(body, from, to).or_else(fixed)
        });
        let first = gaps.next()??;
        gaps.try_fold(first, |(step, wrap), gap| {
            gap.filter(|gap| gap.0 == step)
                .map(|gap| (step, wrap & gap.1))
        })
    };
    let pairs = (0..count).flat_map(|base| (0..count).map(move |ahead| (base, ahead)));
    let (base, ahead, (step, wrap)) = pairs
        .filter(|&(base, ahead)| base != ahead && body.ty(body.params(header)[base]).is_int())
        .find_map(|(base, ahead)| {
            Some((
                base,
                ahead,
                difference(base, ahead).filter(|gap| (-MAX_GAP..=MAX_GAP).contains(&gap.0))?,
            ))
        })?;
    let [base, ahead] = [base, ahead].map(|at| body.params(header)[at]);
    body.move_to_start(header);
    let sum = body.binary_imm_with(BinaryOp::Add, wrap, base, step);
    body.replace(ahead, sum);
    Some(())
}

/// Whether the first test compares constants, so that the guard costs nothing.
fn guard_folds(body: &Body, cfg: &Cfg, header: Block) -> bool {
    let Op::Branch { cond, .. } = body.terminator_op(header) else {
        return false;
    };
    let Op::IntCompare { lhs, rhs, .. } = *body.op(cond) else {
        return false;
    };
    let entry = cfg.preds(header)[0].edge;
    [lhs, rhs]
        .into_iter()
        .all(|value| body.is_constant(body.value_on_edge(entry, value)))
}
