//! Moves work to where the selector can make most of it, when optimizing.
//!
//! The selector folds only within a block, so a comparison or an address that is used in another
//! block is computed again there. The opposite holds for a costly constant in a loop, which gets a
//! value of its own before the loop.

use planum_ir::{Block, Builder, EntityRef, Function, Op, SecondaryMap, Type, Value};
use planum_ir::{Cfg, DomTree, Loop, LoopForest};
use planum_target::{OptLevel, Rules};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Fold, Machine, Symbols};

/// How much more often than the block before its loop a use must run, for a register to be worth
/// it.
const HOISTING_GAIN: f32 = 2.0;
/// The share of a loop's turns that may make a call, if it is still to count as making none.
const SELDOM: f32 = 0.25;

pub(crate) fn prepare<M: Machine>(machine: &M, func: &mut Function, symbols: &Symbols) {
    let preheaders = if machine.settings().opt_level == OptLevel::Os {
        Vec::new()
    } else {
        preheaders_of_call_free_loops(func, &Cfg::of(func))
    };
    let mut hoisted = FxHashMap::default();
    for at in 0..func.layout.len() {
        let block = func.layout[at];
        share_high_parts::<M>(func, block);
        let preheader = preheaders.get(block.index()).copied().flatten();
        let preheader = preheader.filter(|&before| {
            func.blocks[block].frequency.0 >= HOISTING_GAIN * func.blocks[before].frequency.0
        });
        // Going backward also visits the copies, whose own operands may fold too.
        let mut next = func.last(block);
        while let Some(inst) = next {
            let mut operands = SmallVec::<[Value; 4]>::new();
            func.for_each_operand(inst, |operand| operands.push(operand));
            for operand in operands {
                let replacement = match (func.block_of(operand), preheader) {
                    (Some(home), _)
                        if home != block && is_worth_repeating(machine, func, operand, inst) =>
                    {
                        repeat_before(func, operand, inst)
                    }
                    (None, Some(preheader)) if machine.is_costly(func, operand, inst, symbols) => {
                        let key = (preheader, *func.op(operand), func.ty(operand));
                        *hoisted
                            .entry(key)
                            .or_insert_with(|| pin(func, operand, preheader))
                    }
                    _ => continue,
                };
                replace_operand(func, inst, operand, replacement);
            }
            next = func.previous(inst);
        }
    }
}

/// Lets the accesses to devices between two calls count from one register.
fn share_high_parts<M: Machine>(func: &mut Function, block: Block) {
    let mut latest: Option<(u64, Value)> = None;
    let mut next = func.first(block);
    while let Some(inst) = next {
        next = func.next(inst);
        let (old, old_offset) = match *func.op(inst) {
            Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } => (addr, offset),
            Op::Call { .. } => {
                latest = None;
                continue;
            }
            _ => continue,
        };
        let address = func
            .as_bits(old)
            .map(|bits| (bits as u64).wrapping_add_signed(old_offset.into()));
        let Some((address, high)) = address.zip(address.and_then(M::high_part)) else {
            continue;
        };
        let base = match latest {
            Some((known, base)) if known == high => base,
            _ => {
                let mut builder = Builder::before(&mut *func, inst);
                let constant = builder.constant(Type::Ptr, high.into());
                builder.push(Op::Move(constant), Type::Ptr)
            }
        };
        latest = Some((high, base));
        if let Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } = func.op_mut(inst) {
            (*addr, *offset) = (base, address.wrapping_sub(high) as i32);
        }
    }
}

fn is_worth_repeating<M: Machine>(
    machine: &M,
    func: &Function,
    operand: Value,
    user: Value,
) -> bool {
    let frequency = |value: Value| {
        func.block_of(value)
            .map_or(0.0, |block| func.blocks[block].frequency.0)
    };
    let rules = machine.settings().rules;
    match *func.op(operand) {
        // Its exception must come before whatever follows it.
        Op::FloatCompare { signals: true, .. } if !rules.contains(Rules::NO_TRAPPING_MATH) => false,
        Op::IntCompare { .. } | Op::FloatCompare { .. } => {
            machine.folds(func, operand, user) != Fold::No
        }
        // In a hotter block, two live registers would cost more than the one addition saves.
        Op::Index { index, .. } => {
            machine.folds(func, operand, user) == Fold::Always
                && (func.op(index).is_constant() || frequency(user) <= frequency(operand))
        }
        _ => false,
    }
}

fn repeat_before(func: &mut Function, value: Value, user: Value) -> Value {
    let copy = func.make(*func.op(value), func.ty(value), func.pos_of(user));
    func.insert(
        copy,
        func.block_of(user).expect("the user is in a block"),
        Some(user),
    );
    copy
}

fn pin(func: &mut Function, constant: Value, block: Block) -> Value {
    let terminator = func.terminator(block);
    let pinned = func.make(
        Op::Move(constant),
        func.ty(constant),
        func.pos_of(terminator),
    );
    func.insert(pinned, block, Some(terminator));
    pinned
}

fn replace_operand(func: &mut Function, inst: Value, old: Value, new: Value) {
    // The arguments on edges come first, and stay as they are.
    let edges = func.op(inst).edges();
    let mut arguments: usize = edges.iter().map(|edge| func.edge_args(edge).len()).sum();
    func.map_uses(inst, |value| {
        let is_operand = arguments == 0;
        arguments = arguments.saturating_sub(1);
        if is_operand && value == old {
            new
        } else {
            value
        }
    });
}

/// For each block in a loop that seldom calls anything, the block that dominates the outermost such
/// loop.
fn preheaders_of_call_free_loops(func: &Function, cfg: &Cfg) -> Vec<Option<Block>> {
    let doms = DomTree::of(func, cfg);
    let loops = LoopForest::of(func, cfg, &doms);
    if loops.is_empty() {
        return Vec::new();
    }
    let frequency = |block: Block| func.blocks[block].frequency.0;
    let mut calls = SecondaryMap::<Loop, f32>::new();
    for &block in cfg.rpo() {
        if let Some(inner) = loops.innermost(block)
            && func
                .insts(block)
                .any(|inst| matches!(func.op(inst), Op::Call { .. }))
        {
            calls[inner] += frequency(block);
        }
    }
    for (inner, outer) in loops
        .iter()
        .filter_map(|inner| Some((inner, loops.parent(inner)?)))
    {
        calls[outer] += calls[inner];
    }
    let mut before = SecondaryMap::<Loop, Option<Block>>::new();
    for each in loops
        .iter()
        .rev()
        .filter(|&each| calls[each] < SELDOM * frequency(loops.header(each)))
    {
        let can_hold_code =
            |&block: &Block| !matches!(func.op(func.terminator(block)), Op::IndirectJump { .. });
        before[each] = loops
            .parent(each)
            .and_then(|outer| before[outer])
            .or(doms.idom(loops.header(each)).filter(can_hold_code));
    }
    func.blocks
        .keys()
        .map(|block| before[loops.innermost(block)?])
        .collect()
}
