//! Unrolls completely the small loops of one block that run a few times known at compile time.
//! Their indices then are constants, so local arrays can become values.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shape::{counters, step_from};
use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::body::duplicate::is_copyable;
use crate::body::fold::compare_bits;
use crate::body::track;
use crate::unit::shape::lacks_constant;
use crate::vector::Machine;

/// A longer loop predicts well enough, and indexes an array that is too large to become values.
const MAX_TURNS: u32 = 16;
const MAX_UNROLLED_SIZE: u32 = 96;
/// About the size of the counting that goes.
const MAX_UNROLLED_SIZE_IF_SMALL: u32 = 8;
/// Enough for a filter of five by five, or a product of matrices of four by four.
const MAX_UNROLLED_SIZE_FOR_VECTORS: u32 = 256;
/// A longer loop is better vectorized by itself.
pub const MAX_TURNS_FOR_VECTORS: u32 = 8;
/// For a loop whose assembly compiles only if it is unrolled.
const MAX_UNROLLED_SIZE_IF_NEEDED: u32 = 10_000;
/// The step and the test, which the copies lose.
const COUNTING_SIZE: u32 = 2;

/// A loop of one block that makes a known number of turns.
struct ShortLoop {
    block: Block,
    entry: Incoming,
    back: Incoming,
    turns: u32,
}

pub fn unroll_loops(body: &mut Body) -> bool {
    let limit = if body.wants_small_code() {
        MAX_UNROLLED_SIZE_IF_SMALL
    } else {
        MAX_UNROLLED_SIZE
    };
    unroll_where(body, |body, short| short.fits(body, limit))
}

/// Unrolls the loops that stand in the way of vectors. Their statements can then share lanes, or
/// the loop around them becomes an innermost one.
pub fn unroll_for_vectors(body: &mut Body) -> bool {
    if Machine::of(body).is_none() {
        return false;
    }
    unroll_where(body, |body, short| {
        // The lanes of its own vectors could not keep a floating-point total.
        let carries_float = body
            .params(short.block)
            .iter()
            .any(|&param| body.ty(param).is_float());
        let has_effect = |inst| match *body.op(inst) {
            Op::Store { access, .. } => !access.is_plain(),
            op => op.effect() == Effect::Writes && !op.is_terminator(),
        };
        (short.turns <= MAX_TURNS_FOR_VECTORS || carries_float)
            && short.fits(body, MAX_UNROLLED_SIZE_FOR_VECTORS)
            && !body.insts(short.block).any(has_effect)
    })
}

fn unroll_where(body: &mut Body, is_wanted: impl Fn(&Body, &ShortLoop) -> bool) -> bool {
    let cfg = body.cfg();
    let loops = body.loops();
    let mut changed = false;
    body.refresh_tracking();
    for each in loops.iter() {
        if let (&[block], &[entry, back]) = (loops.blocks(each), cfg.preds(loops.header(each)))
            && let Some(turns) = count_turns(body, block, entry, back)
        {
            let short = ShortLoop {
                block,
                entry,
                back,
                turns,
            };
            if is_wanted(body, &short) {
                unroll(body, short);
                changed = true;
            }
        }
    }
    changed && cleanup(body)
}

impl ShortLoop {
    fn fits(&self, body: &Body, mut unrolled_size: u32) -> bool {
        if body
            .insts(self.block)
            .any(|inst| lacks_constant(body, inst))
        {
            unrolled_size = MAX_UNROLLED_SIZE_IF_NEEDED;
        }
        is_copyable(body, self.block, unrolled_size / self.turns + COUNTING_SIZE)
    }
}

fn count_turns(body: &Body, block: Block, entry: Incoming, back: Incoming) -> Option<u32> {
    let Op::Branch { cond, edges, .. } = body.terminator_op(block) else {
        return None;
    };
    let Op::IntCompare { cond, lhs, rhs } = *body.op(cond) else {
        return None;
    };
    let goes_on = if back.edge == edges.get(0) {
        cond
    } else {
        cond.inverse()
    };
    let limit = body.as_bits(rhs)?;
    let ty = body.ty(lhs);
    counters(body, block, entry, &[back])
        .iter()
        .find_map(|counter| {
            let ahead = if lhs == counter.param {
                0
            } else {
                step_from(body, counter.param, lhs)?.0
            };
            let first = body.as_int(counter.start)?.wrapping_add(ahead);
            let tested = |turn: u32| {
                first.wrapping_add(counter.step.wrapping_mul((turn - 1).into())) as u64
                    & body.mask_of(ty)
            };
            (1..=MAX_TURNS)
                .find(|&turn| !compare_bits(goes_on, tested(turn).into(), limit, body.bits_of(ty)))
        })
}

/// Puts all turns but the last before the block's own code, which thus keeps its names for later
/// uses.
fn unroll(body: &mut Body, short: ShortLoop) {
    let ShortLoop {
        block,
        entry,
        back,
        turns,
    } = short;
    let insts: Vec<Value> = body.insts(block).collect();
    let params = SmallVec::<[Value; 8]>::from_slice(body.params(block));
    let mut args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(entry.edge));
    body.move_before(insts[0]);
    for _ in 1..turns {
        let mut copies: FxHashMap<Value, Value> = params.iter().copied().zip(args).collect();
        for &inst in &insts[..insts.len() - 1] {
            body.pos = body.pos_of(inst);
            let op = *body.op(inst);
            let op = body.unshare(op);
            let copy = body.push(op, body.ty(inst));
            body.map_uses(copy, |value| copies.get(&value).copied().unwrap_or(value));
            copies.insert(inst, copy);
        }
        if body.tracking.is_some() {
            let originals = params.iter().chain(&insts[..insts.len() - 1]);
            let pairs: Vec<_> = originals.map(|&value| (value, copies[&value])).collect();
            track::note_copies(body, &pairs);
        }
        args = body
            .edge_args(back.edge)
            .iter()
            .map(|arg| copies.get(arg).copied().unwrap_or(*arg))
            .collect();
    }
    for (&param, arg) in params.iter().zip(args) {
        body.replace(param, arg);
    }
    let exit = body
        .out_edges(block)
        .iter()
        .find(|&edge| edge != back.edge)
        .expect("a branch has two edges");
    body.set_terminator(block, Op::Jump(exit));
}
