//! Which variables a second return of `setjmp` could find changed.
//!
//! The graph has no edges for `longjmp`. So a variable that is written after `setjmp` has returned,
//! and read after it without being written first, stays in memory, where every call may reach it.
//! C would let it be lost unless it is `volatile`, but gcc keeps it, and programs rely on that.

use planum_ir::*;

use crate::body::Body;

/// What each block does to each slot would take too much room beyond this.
const MAX_TABLE_SIZE: usize = 1 << 22;

pub fn returns_twice(op: &Op) -> bool {
    matches!(op, Op::Call { flags, .. } if flags.contains(CallFlags::RETURNS_TWICE))
}

/// For each slot, whether it must stay in memory.
pub fn slots_seen_again(body: &mut Body) -> Vec<bool> {
    if body.blocks.len() * body.slots.len() > MAX_TABLE_SIZE {
        return vec![true; body.slots.len()];
    }
    let cfg = body.cfg();
    let is_written = written_after_setjmp(body, &cfg);
    let mut seen_again = live_after_setjmp(body, &cfg);
    for (is_live, is_written) in seen_again.iter_mut().zip(is_written) {
        *is_live &= is_written;
    }
    seen_again
}

fn slot_of(body: &Body, addr: Value) -> Option<Slot> {
    match *body.op(body.resolve(addr)) {
        Op::Slot { slot, .. } => Some(slot),
        _ => None,
    }
}

fn written_after_setjmp(body: &Body, cfg: &Cfg) -> Vec<bool> {
    let mut is_written = vec![false; body.slots.len()];
    let mut is_reached = vec![false; body.blocks.len()];
    let insts = cfg.rpo().iter().flat_map(|&block| body.insts(block));
    let mut starts: Vec<Value> = insts.filter(|&inst| returns_twice(body.op(inst))).collect();
    while let Some(start) = starts.pop() {
        let rest = std::iter::successors(Some(start), |&inst| body.next(inst));
        for inst in rest {
            if let Op::Store { addr: to, .. } | Op::Copy { to, .. } | Op::Fill { to, .. } =
                *body.op(inst)
                && let Some(slot) = slot_of(body, to)
            {
                is_written[slot.index()] = true;
            }
        }
        for next in body.successors(body.home_of(start)) {
            if !std::mem::replace(&mut is_reached[next.index()], true) {
                starts.extend(body.first(next));
            }
        }
    }
    is_written
}

fn live_after_setjmp(body: &Body, cfg: &Cfg) -> Vec<bool> {
    let nothing = vec![false; body.slots.len()];
    let mut live_after = nothing.clone();
    let mut live_in = vec![nothing.clone(); body.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in cfg.rpo().iter().rev() {
            let mut live = nothing.clone();
            for next in body.successors(block) {
                include(&mut live, &live_in[next.index()]);
            }
            for inst in body.insts_backward(block) {
                if returns_twice(body.op(inst)) {
                    include(&mut live_after, &live);
                }
                step_back(body, inst, &mut live);
            }
            has_changed |= live != live_in[block.index()];
            live_in[block.index()] = live;
        }
    }
    live_after
}

fn include(all: &mut [bool], more: &[bool]) {
    for (all, more) in all.iter_mut().zip(more) {
        *all |= more;
    }
}

fn step_back(body: &Body, inst: Value, live: &mut [bool]) {
    match *body.op(inst) {
        Op::Store { addr, value, .. } => {
            if let Some(slot) = slot_of(body, addr)
                && body.size_of(body.ty(value)) == body.slots[slot].size
            {
                live[slot.index()] = false;
            }
        }
        Op::Load { addr: from, .. } | Op::Copy { from, .. } => {
            if let Some(slot) = slot_of(body, from) {
                live[slot.index()] = true;
            }
        }
        _ => {}
    }
}
