//! The parts of a loop that several passes need: its way in, its way round, and its counters.

use planum_ir::*;
use planum_target::Rules;
use smallvec::SmallVec;

use crate::body::Body;

/// How many parameters of a header are asked whether they count.
const MAX_PARAMS: usize = 32;

/// Gives each loop one block that comes just before it and leads nowhere else.
pub fn add_preheaders(body: &mut Body) {
    let cfg = body.cfg();
    let loops = body.loops();
    for each in loops.iter() {
        let header = loops.header(each);
        let entries: SmallVec<[Incoming; 4]> = cfg
            .preds(header)
            .iter()
            .copied()
            .filter(|pred| !loops.contains(each, pred.from))
            .collect();
        if entries.iter().any(|entry| body.is_dispatch(entry.from)) {
            continue;
        }
        if let [entry] = entries[..] {
            body.block_on_edge(entry);
            continue;
        }
        let preheader = body.new_block();
        let params = body.copy_params(header, preheader);
        body.move_before_terminator(entries[0].from);
        body.move_into(preheader);
        body.jump(header, &params);
        for entry in entries.iter() {
            body.edges[entry.edge].target = preheader;
        }
    }
}

/// The jump from a loop's preheader, if it has one.
pub fn entry_of(body: &Body, cfg: &Cfg, loops: &LoopForest, each: Loop) -> Option<Incoming> {
    let mut entries = cfg
        .preds(loops.header(each))
        .iter()
        .filter(|pred| !loops.contains(each, pred.from));
    entries.next().copied().filter(|entry| {
        entries.next().is_none() && body.terminator_op(entry.from) == Op::Jump(entry.edge)
    })
}

pub fn is_invariant(body: &Body, loops: &LoopForest, each: Loop, value: Value) -> bool {
    body.block_of(value)
        .is_none_or(|block| !loops.contains(each, block))
}

/// A parameter of a loop's header that changes by one constant on every way round.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub start: Value,
    /// In bytes, for a pointer.
    pub step: i64,
    /// What all of its increments promise.
    pub wrap: Wrap,
}

/// The constant that `value` adds to `base`.
pub fn step_from(body: &Body, base: Value, value: Value) -> Option<(i64, Wrap)> {
    match *body.op(value) {
        Op::Binary {
            op: BinaryOp::Add,
            wrap,
            lhs,
            rhs,
        } if lhs == base => {
            let step = body.as_int(rhs)?;
            Some((
                step,
                if step < 0 {
                    wrap - Wrap::NO_UNSIGNED
                } else {
                    wrap
                },
            ))
        }
        Op::Index {
            base: from,
            index,
            stride: 1,
        } if from == base => {
            let may_wrap = body.follows(Rules::WRAPPING_POINTERS);
            let wrap = if may_wrap {
                Wrap::empty()
            } else {
                Wrap::NO_UNSIGNED
            };
            Some((body.as_int(index)?, wrap))
        }
        _ => None,
    }
}

pub fn counters(
    body: &Body,
    header: Block,
    entry: Incoming,
    preds: &[Incoming],
) -> SmallVec<[Counter; 4]> {
    let counter = |(index, &param): (usize, &Value)| {
        let mut steps = preds
            .iter()
            .filter(|&&pred| pred != entry)
            .map(|pred| step_from(body, param, body.edge_args(pred.edge)[index]));
        let (step, first_wrap) = steps.next()??;
        let wrap = steps.try_fold(first_wrap, |wrap, other| {
            other
                .filter(|other| other.0 == step)
                .map(|other| wrap & other.1)
        })?;
        Some(Counter {
            param,
            start: body.edge_args(entry.edge)[index],
            step,
            wrap,
        })
    };
    body.params(header)
        .iter()
        .enumerate()
        .take(MAX_PARAMS)
        .filter_map(counter)
        .collect()
}
