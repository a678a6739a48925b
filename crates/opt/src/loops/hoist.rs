//! Loop-invariant code motion, from the inner loops outward.
//!
//! A hoisted value holds a register throughout the loop. So only code that runs in a good share of
//! the turns moves, which leaves the arms of an interpreter alone, and cheap operations stay if the
//! loop makes calls or the code is to be small. A load moves if nothing in the loop may write it
//! and it cannot newly fault.

use planum_ir::*;
use planum_target::Rules;

use super::shape::{add_preheaders, entry_of, is_invariant};
use crate::body::Body;
use crate::body::frequency::estimate;
use crate::memory::{Location, Objects};

/// No load leaves a loop with more writes, since each would have to be asked.
const MAX_WRITES: usize = 64;
/// A loop is walked once for each that lies around it.
const MAX_DEPTH: u32 = 12;
/// The share of its turns in which a loop may make calls before registers count as dear.
const OFTEN_CALLING: f32 = 0.3;
/// How many values may leave a loop: about the registers that calls keep, or else twice all.
const ROOM_IF_CRAMPED: u32 = 6;
const ROOM: u32 = 32;
/// How many instructions of the preheader are searched for an access of the same bytes.
const MAX_RECENT: usize = 32;
/// The least share of a loop's turns in which an instruction must run.
const OFTEN: f32 = 0.2;

pub fn hoist_invariants(body: &mut Body) -> bool {
    add_preheaders(body);
    estimate(body);
    let cfg = body.cfg();
    let doms = body.doms();
    let loops = body.loops();
    let objects = Objects::new(body);
    for each in loops.iter().filter(|&each| loops.depth(each) <= MAX_DEPTH) {
        if let Some(entry) = entry_of(body, &cfg, &loops, each) {
            Hoister::new(body, &loops, each, entry.from).run(body, &cfg, &doms, &objects);
        }
    }
    true
}

struct Hoister<'l> {
    loops: &'l LoopForest,
    each: Loop,
    preheader: Block,
    /// At most one more than the limit.
    writes: Vec<Value>,
    /// Registers are dear: the loop often makes calls, or the code is to be small and spills take
    /// room.
    is_cramped: bool,
    /// Something in the loop may test the exception flags, or change the rounding mode.
    may_stop: bool,
    /// How many more values may be moved.
    room: u32,
}

impl<'l> Hoister<'l> {
    fn new(body: &Body, loops: &'l LoopForest, each: Loop, preheader: Block) -> Hoister<'l> {
        let insts = || {
            loops
                .blocks(each)
                .iter()
                .flat_map(|&block| body.insts(block))
        };
        let writes = insts()
            .filter(|&inst| body.writes_memory(inst))
            .take(MAX_WRITES + 1)
            .collect();
        let calls = |block: &&Block| {
            body.insts(**block)
                .any(|inst| matches!(body.op(inst), Op::Call { .. }))
        };
        let calling: f32 = loops
            .blocks(each)
            .iter()
            .filter(calls)
            .map(|&block| body.blocks[block].frequency.0)
            .sum();
        let is_cramped = body.wants_small_code()
            || calling > OFTEN_CALLING * body.blocks[loops.header(each)].frequency.0;
        Hoister {
            loops,
            each,
            preheader,
            writes,
            is_cramped,
            may_stop: insts().any(|inst| body.may_stop(inst)),
            room: if is_cramped { ROOM_IF_CRAMPED } else { ROOM },
        }
    }

    fn run(mut self, body: &mut Body, cfg: &Cfg, doms: &DomTree, objects: &Objects) {
        let loops = self.loops;
        let each = self.each;
        let header = loops.header(each);
        let latches = cfg
            .preds(header)
            .iter()
            .map(|pred| pred.from)
            .filter(|&from| loops.contains(each, from));
        let before_all_latches = latches
            .reduce(|a, b| doms.common_dominator(a, b))
            .unwrap_or(header);
        // Whether the first turn is sure to get this far. Unless some cycle has two ways in, blocks
        // come after all that can precede them in a turn.
        let mut is_reached = true;
        for &block in loops.blocks(each) {
            let is_own = loops.innermost(block) == Some(each);
            is_reached &= block == header || is_own && !loops.is_irreducible();
            if is_own && body.blocks[block].frequency.0 >= OFTEN * body.blocks[header].frequency.0 {
                let is_on_every_turn = doms.dominates(block, before_all_latches);
                body.edit_block(block, |body, inst| {
                    self.consider(body, objects, inst, is_reached && is_on_every_turn);
                    is_reached &= !body.may_stop(inst);
                });
            } else {
                is_reached = is_reached && !body.insts(block).any(|inst| body.may_stop(inst));
            }
            is_reached &= body
                .successors(block)
                .all(|next| loops.contains(each, next));
        }
    }

    fn consider(&mut self, body: &mut Body, objects: &Objects, inst: Value, is_sure_to_run: bool) {
        let mut has_invariant_operands = self.room > 0;
        body.for_each_operand(inst, |value| {
            has_invariant_operands &= is_invariant(body, self.loops, self.each, value)
        });
        if !has_invariant_operands {
            return self.take_reciprocal(body, inst);
        }
        let moves = match *body.op(inst) {
            Op::Load { access, .. } if access.is_plain() && !self.is_cramped => {
                Location::of(body, objects, inst).is_some_and(|location| {
                    (is_sure_to_run
                        || self.cannot_fault(body, objects, &location, body.needed_align(inst)))
                        && self.writes.len() <= MAX_WRITES
                        && !self
                            .writes
                            .iter()
                            .any(|&write| objects.may_write(body, write, &location))
                })
            }
            Op::Binary { op, .. } if op.is_division() => is_sure_to_run,
            _ if body.may_raise(inst) => is_sure_to_run && !self.may_stop,
            Op::Binary {
                op: BinaryOp::Mul | BinaryOp::FDiv | BinaryOp::FMul,
                ..
            }
            | Op::ThreadLocal(_) => true,
            // A constant offset is free in an address, so it is not worth a register.
            Op::Index { index, .. } if body.is_constant(index) => return self.move_out(body, inst),
            op => op.effect() == Effect::None && !self.is_cramped,
        };
        if moves {
            self.room -= 1;
            self.move_out(body, inst);
        }
    }

    /// Where the function's rules allow it, `x / fixed` becomes `x * (1 / fixed)`.
    fn take_reciprocal(&self, body: &mut Body, inst: Value) {
        if let Some((dividend, divisor)) = body.as_binary(inst, BinaryOp::FDiv)
            && body.ty(inst).is_scalar()
            && body.follows(Rules::RECIPROCAL_MATH)
            && !body.may_raise(inst)
            && is_invariant(body, self.loops, self.each, divisor)
        {
            body.move_before_terminator(self.preheader);
            let one = body.int(Type::I32, 1);
            let one = body.cast(CastOp::SIntToFloat, one, body.ty(inst));
            *body.op_mut(inst) = Op::Binary {
                op: BinaryOp::FMul,
                wrap: Wrap::empty(),
                lhs: dividend,
                rhs: body.binary(BinaryOp::FDiv, one, divisor),
            };
        }
    }

    fn move_out(&self, body: &mut Body, inst: Value) {
        if !self.is_cramped || !matches!(body.op(inst), Op::Index { .. }) {
            body.move_to_end(inst, self.preheader);
        }
    }

    /// Whether the bytes are always there, or the preheader has touched them or others on both
    /// sides of them.
    fn cannot_fault(
        &self,
        body: &Body,
        objects: &Objects,
        location: &Location,
        needed: Align,
    ) -> bool {
        if location.cannot_fault(body, needed) {
            return true;
        }
        let recent = body
            .insts_backward(self.preheader)
            .take(MAX_RECENT)
            .take_while(|&inst| !matches!(body.op(inst), Op::Call { .. }));
        let mut start = i64::MAX;
        let mut end = i64::MIN;
        let mut known = Align::BYTE;
        for inst in recent {
            if let Op::Load { access, .. } | Op::Store { access, .. } = *body.op(inst)
                && let Some(other) = Location::of(body, objects, inst)
                    .filter(|other| other.anchor == location.anchor)
            {
                start = start.min(other.offset);
                end = end.max(other.end());
                known = known.max(access.align.at(location.offset - other.offset));
            }
        }
        start <= location.offset && location.end() <= end && known >= needed
    }
}
