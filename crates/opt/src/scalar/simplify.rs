//! One walk down the dominator tree that folds instructions, numbers values, uses what dominating
//! branches have tested, and follows only the edges that can still be taken. With `load-elim` it
//! also replaces loads as it goes, so that a forwarded pointer exposes the next load.
//!
//! Every use is met after its definition, so one walk is enough. Folded branches leave the
//! dominator tree stale, which is safe: taking edges away only adds to what a block dominates.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::cleanup::{cleanup, replace_cyclic_params, sole_argument};
use crate::body::fold::fold;
use crate::body::fold::fold_library_call;
use crate::body::fold::fold_load;
use crate::body::{Body, LiveEdges};
use crate::memory::expand_aggregate_access;
use crate::memory::split_transfer;
use crate::memory::{LoadEliminator, small_pieces};
use crate::scalar::conditions::Conditions;
use crate::scalar::object_size::{bound_objects, exact_size};
use crate::unit::Turn;

#[derive(Clone, Copy, Default)]
struct Mode {
    /// Values may be shared between statements.
    numbers: bool,
    /// `IsConstant` and `ObjectSize` get their last chance.
    settles: bool,
}

pub fn simplify(body: &mut Body) -> bool {
    walk(
        body,
        Mode {
            numbers: true,
            settles: false,
        },
        None,
    )
}

/// Shares no value between statements, so that unoptimized code can still be stepped through.
pub fn fold_only(body: &mut Body) -> bool {
    walk(body, Mode::default(), None)
}

/// Answers every question that is left, if need be with "unknown".
pub fn settle_builtins(body: &mut Body) -> bool {
    let is_open = |op: &Op| matches!(op, Op::Intrinsic { kind, .. } if is_question(*kind));
    if !body.values().any(|(_, op, _)| is_open(op)) {
        return false;
    }
    bound_objects(body);
    walk(
        body,
        Mode {
            numbers: false,
            settles: true,
        },
        None,
    )
}

/// What a program may ask of the optimizer.
pub fn is_question(kind: Intrinsic) -> bool {
    matches!(
        kind,
        Intrinsic::IsConstant
            | Intrinsic::ObjectSize { .. }
            | Intrinsic::VaPack
            | Intrinsic::VaPackLength
    )
}

pub fn eliminate_loads(body: &mut Body) -> bool {
    if body.turn == Turn::LAST {
        replace_cyclic_params(body);
        body.apply_replacements();
    }
    let loads = LoadEliminator::new(body);
    walk(
        body,
        Mode {
            numbers: true,
            settles: false,
        },
        Some(loads),
    )
}

struct Walk {
    mode: Mode,
    edges: LiveEdges,
    conditions: Conditions,
    loads: Option<LoadEliminator>,
}

fn walk(body: &mut Body, mode: Mode, loads: Option<LoadEliminator>) -> bool {
    let cfg = body.cfg();
    let doms = body.doms();
    let edges = LiveEdges::new(body, cfg);
    let mut walk = Walk {
        mode,
        edges,
        conditions: Conditions::new(body),
        loads,
    };
    let mut preds = Vec::new();
    for &block in doms.preorder() {
        preds.clear();
        preds.extend(walk.edges.preds(block));
        if block == body.entry() || preds.iter().any(|pred| !doms.dominates(block, pred.from)) {
            walk.block(body, block, &preds);
        } else {
            walk.edges.kill(body.out_edges(block), None);
        }
    }
    body.stop_numbering();
    if let Some(loads) = walk.loads.take() {
        loads.finish(body);
    }
    // Tables that nothing else holds are computed again in place.
    drop((walk, doms));
    cleanup(body)
}

impl Walk {
    fn block(&mut self, body: &mut Body, block: Block, preds: &[Incoming]) {
        if self.edges.is_entered_from_before(block) {
            merge_params(body, block, preds);
            if let ([pred], true) = (preds, self.mode.numbers) {
                self.conditions.learn_from_edge(body, *pred, block);
            }
        }
        if let Some(loads) = &mut self.loads {
            loads.start_block(block);
        }
        let mut next = body.first(block);
        while let Some(inst) = next {
            next = body.next(inst);
            let previous = body.previous(inst);
            body.resolve_uses(inst);
            self.conditions.substitute(body, block, inst);
            body.move_before(inst);
            if self.mode.numbers {
                body.number_before(inst);
            }
            if self.expand(body, inst) {
                next = previous.map_or(body.first(block), |previous| body.next(previous));
            } else {
                self.inst(body, block, inst);
            }
            if body.block_of(next.unwrap_or(inst)).is_none() {
                break;
            }
        }
    }

    /// Replaces an instruction by several that the walk must see too.
    fn expand(&mut self, body: &mut Body, inst: Value) -> bool {
        let expanded = match *body.op(inst) {
            Op::Load { .. } | Op::Store { .. } => expand_aggregate_access(body, inst),
            Op::Copy {
                volatile: false, ..
            }
            | Op::Fill {
                volatile: false, ..
            } => self.expand_transfer(body, inst),
            Op::Call { callee, args, .. } if let Some(routine) = body.library_routine(callee) => {
                let args = SmallVec::<[Value; 4]>::from_slice(body.list(args));
                let result = fold_library_call(body, routine, &args, body.ty(inst));
                if let Some(result) = result {
                    body.replace_inst(inst, result);
                }
                result.is_some()
            }
            _ => false,
        };
        if expanded && let Some(loads) = &mut self.loads {
            loads.note_expansion(inst);
        }
        expanded
    }

    fn expand_transfer(&mut self, body: &mut Body, inst: Value) -> bool {
        let known = self
            .loads
            .as_mut()
            .and_then(|loads| loads.known_pieces(body, inst));
        let Some(pieces) = known.or_else(|| small_pieces(body, inst)) else {
            return false;
        };
        split_transfer(body, inst, &pieces);
        true
    }

    fn inst(&mut self, body: &mut Body, block: Block, inst: Value) {
        let op = *body.op(inst);
        let ty = body.ty(inst);
        let replacement = match op {
            Op::Load {
                addr,
                offset,
                access,
            } => {
                let (addr, offset) = body.split_address(addr, offset.into());
                *body.op_mut(inst) = Op::Load {
                    addr,
                    offset,
                    access,
                };
                self.conditions
                    .learn_from_access(body, block, addr, offset, access);
                let constant = if access.is_plain() {
                    fold_load(body, addr, offset.into(), ty)
                } else {
                    None
                };
                constant.or_else(|| self.memory(body, inst))
            }
            Op::Store {
                addr,
                offset,
                value,
                access,
            } => {
                let (addr, offset) = body.split_address(addr, offset.into());
                *body.op_mut(inst) = Op::Store {
                    addr,
                    offset,
                    value,
                    access,
                };
                self.conditions
                    .learn_from_access(body, block, addr, offset, access);
                if access.is_plain() && body.is_undef(value) {
                    body.remove(inst);
                }
                self.memory(body, inst)
            }
            Op::Call { sig, .. } => {
                if body.never_returns(inst) && body.signatures[sig].clause_count() == 0 {
                    self.end_block_after(body, block, inst);
                }
                self.memory(body, inst)
            }
            Op::Intrinsic { kind, args } if is_question(kind) => self.answer(body, kind, args),
            Op::Intrinsic {
                kind: Intrinsic::MemberBound,
                ..
            } => None,
            Op::Copy { .. }
            | Op::Fill { .. }
            | Op::Atomic { .. }
            | Op::CompareSwap { .. }
            | Op::Fence(_) => self.memory(body, inst),
            Op::Asm { .. } | Op::Intrinsic { .. } => self.memory(body, inst),
            Op::Restrict(_) => None,
            _ if op.is_terminator() => return self.terminator(body, block, inst),
            _ if let Some(value) = fold(body, op, ty) => Some(value),
            _ if let Some(value) = self.conditions.decide(body, block, op) => Some(value),
            _ if let Some(value) = self.conditions.without_sign(body, block, op, ty) => Some(value),
            _ => {
                self.conditions.strengthen(body, block, inst);
                body.number(inst)
            }
        };
        if let Some(value) = replacement {
            body.replace_inst(inst, value);
        }
    }

    /// The answer to a question, if more optimization cannot change it or this is the last chance.
    fn answer(&self, body: &mut Body, question: Intrinsic, args: ValueList) -> Option<Value> {
        let is_final = self.mode.settles;
        match (question, body.list(args)) {
            (Intrinsic::IsConstant, &[value]) => {
                let is_known = matches!(body.op(value), Op::Const(_));
                (is_known || is_final).then(|| body.boolean(is_known))
            }
            (Intrinsic::ObjectSize(query), &[pointer]) => {
                let unknown = if query.contains(SizeQuery::MINIMUM) {
                    0
                } else {
                    -1
                };
                let bytes = exact_size(body, query, pointer).or(is_final.then_some(unknown))?;
                Some(body.size(bytes))
            }
            _ => is_final.then(|| body.int(Type::I32, 0)),
        }
    }

    fn memory(&mut self, body: &mut Body, inst: Value) -> Option<Value> {
        self.loads.as_mut()?.visit(body, &self.edges, inst)
    }

    fn end_block_after(&mut self, body: &mut Body, block: Block, call: Value) {
        if body
            .next(call)
            .is_some_and(|next| *body.op(next) != Op::Unreachable)
        {
            self.edges.kill(body.out_edges(block), None);
            while let Some(next) = body.next(call) {
                body.remove(next);
            }
            body.move_into(block);
            body.push(Op::Unreachable, Type::Void);
        }
    }

    fn terminator(&mut self, body: &mut Body, block: Block, inst: Value) {
        let (edges, taken) = match *body.op(inst) {
            Op::Branch { cond, edges, .. } => {
                let known = body
                    .as_bits(cond)
                    .map(|bit| bit != 0)
                    .or(body.is_undef(cond).then_some(false));
                let known = known.or_else(|| self.conditions.truth(body, block, cond));
                (edges, known.map(|holds| usize::from(!holds)))
            }
            Op::Switch {
                value,
                cases,
                edges,
            } => (
                edges,
                body.as_int(value)
                    .map(|number| edge_for(&body.cases[cases], number)),
            ),
            _ => return,
        };
        // Nothing is lost by never taking an edge to a block that cannot be reached.
        let is_futile = |index| {
            body.insts(body.edges[edges.get(index)].target)
                .all(|inst| *body.op(inst) == Op::Unreachable)
        };
        let taken =
            taken.or_else(|| (0..2).find(|&index| edges.len() == 2 && is_futile(1 - index)));
        if let Some(taken) = taken.map(|index| edges.get(index)) {
            self.edges.kill(edges, Some(taken));
            *body.op_mut(inst) = Op::Jump(taken);
        }
    }
}

/// The index of the edge that a switch takes for a number.
pub fn edge_for(cases: &[Case], number: i64) -> usize {
    let case = cases.get(cases.partition_point(|case| case.high < number));
    case.filter(|case| case.low <= number)
        .map_or(0, |case| case.edge as usize)
}

/// Replaces the parameters that always get one value, or the same values as another parameter.
fn merge_params(body: &mut Body, block: Block, preds: &[Incoming]) {
    /// Twins are made together, so they lie close.
    const MAX_COMPARED: usize = 12;
    for index in 0..body.params(block).len() {
        let param = body.params(block)[index];
        let twin = (index.saturating_sub(MAX_COMPARED)..index).find(|&other| {
            let arg =
                |pred: &Incoming, index: usize| body.resolve(body.edge_args(pred.edge)[index]);
            preds
                .iter()
                .all(|pred| arg(pred, other) == arg(pred, index))
        });
        let value = sole_argument(body, param, index, preds)
            .or(twin.map(|other| body.params(block)[other]));
        if let Some(value) = value
            && body.resolve(param) == param
        {
            body.replace(param, value);
        }
    }
}
