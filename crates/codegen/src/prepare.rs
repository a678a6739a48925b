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
        share_long_constants::<M>(func);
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
                        *hoisted.entry(key).or_insert_with(|| {
                            pin_before(func, operand, func.terminator(preheader))
                        })
                    }
                    _ => continue,
                };
                replace_operand(func, inst, operand, replacement);
            }
            next = func.previous(inst);
        }
    }
}

/// Makes a constant that takes two instructions once, above all its uses. Even from the stack it
/// then takes only one.
fn share_long_constants<M: Machine>(func: &mut Function) {
    /// With fewer, a store and the loads would take as much as they save.
    const LEAST_USES: usize = 4;
    let mut uses: Vec<(u128, Value, Value)> = Vec::new();
    for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
        if let Op::Binary { rhs, .. } | Op::IntCompare { rhs, .. } = *func.op(inst)
            && func.ty(rhs) == Type::I32
            && let Some(bits) = func.as_bits(rhs)
            && M::is_long_constant(bits as u32)
        {
            uses.push((bits, rhs, inst));
        }
    }
    if uses.len() < LEAST_USES {
        return;
    }
    uses.sort_by_key(|&(bits, ..)| bits);
    let cfg = Cfg::of(func);
    let doms = DomTree::of(func, &cfg);
    uses.retain(|&(_, _, user)| {
        func.block_of(user)
            .is_some_and(|block| cfg.is_reachable(block))
    });
    for uses in uses
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|uses| uses.len() >= LEAST_USES)
    {
        let homes = uses.iter().filter_map(|&(_, _, user)| func.block_of(user));
        let Some(block) = homes.reduce(|a, b| doms.common_dominator(a, b)) else {
            continue;
        };
        if matches!(func.op(func.terminator(block)), Op::IndirectJump { .. }) {
            continue;
        }
        let mut users = uses.iter().map(|&(_, _, user)| user);
        let first_user = users.find(|&user| func.block_of(user) == Some(block));
        let shared = pin_before(
            func,
            uses[0].1,
            first_user.unwrap_or(func.terminator(block)),
        );
        for &(_, constant, user) in uses {
            replace_operand(func, user, constant, shared);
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

fn pin_before(func: &mut Function, constant: Value, inst: Value) -> Value {
    let block = func.block_of(inst).expect("the instruction is in a block");
    let pinned = func.make(Op::Move(constant), func.ty(constant), func.pos_of(inst));
    func.insert(pinned, block, Some(inst));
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
