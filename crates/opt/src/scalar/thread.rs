//! Jump threading: where the edge into a small block already decides its branch, that edge gets a
//! copy of the block that jumps straight on.
//!
//! Loop headers are left alone, since threading through one would give the loop a second entry.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::body::duplicate::{Duplicator, is_copyable};
use crate::body::fold::compare_bits;
use crate::scalar::conditions::follows;
use crate::scalar::simplify::edge_for;

/// The size of the largest block that is copied to save a branch.
const MAX_COPIED_SIZE: u32 = 8;
const MAX_COPIED_SIZE_IF_SMALL: u32 = 1;
/// How many copies of a block are searched for one that takes the same edge.
const MAX_COPIES_SEARCHED: usize = 16;
/// How many casts and masks a constant is followed through.
const MAX_DEPTH: u32 = 2;
/// How many branches above an edge are asked what they have tested.
const MAX_TESTS_ABOVE: usize = 4;

/// Control that comes into `block` by `edge` is sure to leave by `taken`.
#[derive(Clone, Copy)]
struct Thread {
    block: Block,
    edge: EdgeId,
    taken: EdgeId,
}

pub fn thread_jumps(body: &mut Body) -> bool {
    // All edges are judged on the graph as it is. What holds on an edge also holds on its copies.
    let threads = find_threads(body);
    if threads.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::default();
    // Later blocks go first, so that the copy of an earlier one inherits their shortcuts.
    for group in threads.chunk_by(|a, b| a.block == b.block).rev() {
        let mut copies = SmallVec::<[(EdgeId, Block); 2]>::new();
        for &Thread { block, edge, taken } in group {
            let mut recent = copies.iter().rev().take(MAX_COPIES_SEARCHED);
            body.edges[edge].target = match recent.find(|copy| copy.0 == taken) {
                Some(&(_, copy)) => copy,
                None => {
                    let copy = duplicator.block(body, block, Some(taken));
                    copies.push((taken, copy));
                    copy
                }
            };
        }
    }
    duplicator.restore_ssa(body);
    cleanup(body)
}

fn find_threads(body: &mut Body) -> Vec<Thread> {
    let cfg = body.cfg();
    let limit = if body.wants_small_code() {
        MAX_COPIED_SIZE_IF_SMALL
    } else {
        MAX_COPIED_SIZE
    };
    let mut threads = Vec::new();
    for &block in cfg.rpo() {
        let preds = cfg.preds(block);
        let is_test = matches!(
            body.terminator_op(block),
            Op::Branch { .. } | Op::Switch { .. }
        );
        if preds.len() < 2 || !is_test || cfg.is_header(block) || !is_copyable(body, block, limit) {
            continue;
        }
        for &pred in preds.iter().filter(|pred| !body.is_dispatch(pred.from)) {
            let entry = Entry {
                body,
                cfg: &cfg,
                block,
                pred,
            };
            if let Some(taken) = entry.taken_edge() {
                threads.push(Thread {
                    block,
                    edge: pred.edge,
                    taken,
                });
            }
        }
    }
    threads
}

/// One way into a block.
struct Entry<'e, 'a> {
    body: &'e Body<'a>,
    cfg: &'e Cfg,
    block: Block,
    pred: Incoming,
}

impl Entry<'_, '_> {
    fn taken_edge(&self) -> Option<EdgeId> {
        match self.body.terminator_op(self.block) {
            Op::Branch { cond, edges, .. } => Some(edges.get(usize::from(!self.truth(cond)?))),
            Op::Switch {
                value,
                cases,
                edges,
            } => Some(edges.get(edge_for(
                &self.body.cases[cases],
                self.body.as_int(self.on_edge(value)?)?,
            ))),
            _ => None,
        }
    }

    /// The name that a value has on the edge, unless the block computes it.
    fn on_edge(&self, value: Value) -> Option<Value> {
        match self.body.param_index(self.block, value) {
            Some(index) => Some(self.body.edge_args(self.pred.edge)[index]),
            None => (self.body.block_of(value) != Some(self.block)).then_some(value),
        }
    }

    /// The bits of a value that is constant on this edge, seen through a few casts and masks.
    fn bits(&self, value: Value, depth: u32) -> Option<u128> {
        let body = self.body;
        match (self.on_edge(value), *body.op(value)) {
            (Some(outer), _) => body.as_bits(outer),
            (
                _,
                Op::Cast {
                    op: CastOp::ZExt | CastOp::Trunc,
                    arg,
                },
            ) if depth > 0 && body.ty(value) < Type::I128 => {
                Some(self.bits(arg, depth - 1)? & u128::from(body.mask_of(body.ty(value))))
            }
            (
                _,
                Op::Binary {
                    op: BinaryOp::And,
                    lhs,
                    rhs,
                    ..
                },
            ) if depth > 0 => Some(self.bits(lhs, depth - 1)? & body.as_bits(rhs)?),
            _ => None,
        }
    }

    fn truth(&self, test: Value) -> Option<bool> {
        let body = self.body;
        if let Some(bit) = self.bits(test, MAX_DEPTH) {
            return Some(bit != 0);
        }
        let (cond, lhs, rhs) = match (self.on_edge(test), *body.op(test)) {
            (Some(outer), _) if let Op::IntCompare { cond, lhs, rhs } = *body.op(outer) => {
                (cond, lhs, rhs)
            }
            (Some(outer), _) => {
                return self
                    .tests_above()
                    .find(|&(above, _)| above == outer)
                    .map(|(_, holds)| holds);
            }
            (None, Op::IntCompare { cond, lhs, rhs }) => {
                match (self.bits(lhs, MAX_DEPTH), self.bits(rhs, MAX_DEPTH)) {
                    (Some(a), Some(b)) => {
                        return Some(compare_bits(cond, a, b, body.bits_of(body.ty(lhs))));
                    }
                    _ => (cond, self.on_edge(lhs)?, self.on_edge(rhs)?),
                }
            }
            _ => return None,
        };
        self.by_definition(cond, lhs, rhs).or_else(|| {
            self.tests_above()
                .find_map(|(above, holds)| match *body.op(above) {
                    Op::IntCompare {
                        cond: known,
                        lhs: subject,
                        rhs: other,
                    } if subject == lhs => follows(
                        body,
                        (if holds { known } else { known.inverse() }, other),
                        (cond, rhs),
                    ),
                    _ => None,
                })
        })
    }

    fn by_definition(&self, cond: IntCond, lhs: Value, rhs: Value) -> Option<bool> {
        let body = self.body;
        let (cond, lhs, rhs) = if body.is_constant(rhs) {
            (cond, lhs, rhs)
        } else {
            (cond.swapped(), rhs, lhs)
        };
        let limit = body.as_int(rhs)? as u64 & body.mask_of(body.ty(rhs));
        match body.ty(lhs) {
            Type::Ptr => (limit == 0 && cond.is_equality() && body.is_never_null(lhs))
                .then_some(cond == IntCond::Ne),
            _ => body.range_of(lhs).decides(cond, limit),
        }
    }

    /// The conditions of the nearest branches that control must have passed to take the edge.
    fn tests_above(&self) -> impl Iterator<Item = (Value, bool)> {
        let only_way_in = |pred: &Incoming| {
            if let [only] = self.cfg.preds(pred.from) {
                Some(*only)
            } else {
                None
            }
        };
        std::iter::successors(Some(self.pred), only_way_in)
            .take(MAX_TESTS_ABOVE)
            .filter_map(|pred| match self.body.terminator_op(pred.from) {
                Op::Branch { cond, edges, .. } => Some((cond, pred.edge == edges.get(0))),
                _ => None,
            })
    }
}
