//! The changes to blocks and slots that come before instructions are rewritten.

use planum_ir::Cfg;
use planum_ir::{
    Access, Align, Block, Builder, EntityRef, Frequency, Function, IntCond, Intrinsic, Likely, Op,
    Pos, Routine, SecondaryMap, Slot, SlotData, SlotKind, Type, Value,
};
use planum_target::{OptLevel, Settings, StackProtector};

use crate::lowered::Lowered;
use crate::machine::Machine;

pub(super) fn prepare<M: Machine>(machine: &M, func: &mut Function, lowered: &mut Lowered) {
    if wants_canary(func, machine.settings()) {
        add_canary(func);
    }
    let stack = Align::of(func.target.max_align().into());
    if func.slots.values().any(|slot| slot.align > stack) {
        lowered.has_aligned_slots = true;
        let most = M::MOST_REALIGNMENT.unwrap_or(stack);
        lowered.rounded_slots = enlarge_slots(func, most, stack);
        round_addresses(func, &lowered.rounded_slots);
    }
    if !func.labels.is_empty() {
        isolate_indirect_jump(func);
    }
}

/// Drops the blocks that nothing reaches, or empties them if they have labels.
pub(super) fn drop_unreachable_blocks(func: &mut Function, cfg: &Cfg) {
    let mut kept = SecondaryMap::<Block, bool>::new();
    for at in 0..func.labels.len() {
        let block = func.labels[at].1;
        if cfg.is_reachable(block) {
            continue;
        }
        // Nothing jumps to its address, which may still be printed or compared.
        if let Some(&Op::Jump(edge)) = func.first(block).map(|first| func.op(first))
            && cfg.is_reachable(func.edges[edge].target)
        {
            func.labels[at].1 = func.edges[edge].target;
        } else {
            while let Some(inst) = func.first(block) {
                func.remove(inst);
            }
            func.append(block, Op::Unreachable, Type::Void, Pos::NONE);
            kept[block] = true;
        }
    }
    func.layout
        .retain(|&block| cfg.is_reachable(block) || kept[block]);
}

/// Gives the indirect jump a block of its own, with the address as a parameter.
fn isolate_indirect_jump(func: &mut Function) {
    let found = func.layout.iter().enumerate().find_map(|(at, &block)| {
        match *func.op(func.terminator(block)) {
            Op::IndirectJump { addr, edges } => Some((at, block, addr, edges)),
            _ => None,
        }
    });
    let Some((at, block, addr, edges)) = found else {
        return;
    };
    let jump = func.terminator(block);
    if func.first(block) == Some(jump) && func.params(block).contains(&addr) && at != 0 {
        return;
    }
    let own = func.make_block();
    let param = func.add_param(own, Type::Ptr);
    func.append(
        own,
        Op::IndirectJump { addr: param, edges },
        Type::Void,
        func.pos_of(jump),
    );
    *func.op_mut(jump) = Op::Jump(func.make_edge(own, &[addr]));
    func.blocks[own].frequency = func.blocks[block].frequency;
    func.layout.insert(at + 1, own);
}

/// Makes each slot that is aligned to more than `most` so large that an aligned part of it will
/// do. Gives those slots, with the alignment that they had.
fn enlarge_slots(func: &mut Function, most: Align, stack: Align) -> Vec<(Slot, Align)> {
    let mut enlarged = Vec::new();
    for (slot, data) in func.slots.iter_mut() {
        if data.align > most {
            enlarged.push((slot, data.align));
            data.size = data.size.saturating_add(data.align.bytes() - stack.bytes());
            data.align = stack;
        }
    }
    enlarged
}

/// Rounds the address of each such slot up on entry, and makes all addresses in it count from that.
fn round_addresses(func: &mut Function, slots: &[(Slot, Align)]) {
    let old_values = (0..func.value_count()).map(Value::new);
    let first = func.first(func.entry());
    let first = first.expect("the entry block is finished");
    let mut builder = Builder::before(func, first);
    let mut bases = SecondaryMap::<Slot, Option<Value>>::new();
    for &(slot, align) in slots {
        let start = builder.slot_address(slot, 0);
        bases[slot] = Some(builder.align_pointer(start, align));
    }
    for address in old_values {
        if let Op::Slot { slot, offset } = *builder.op(address)
            && let Some(base) = bases[slot]
        {
            let index = builder.size(offset.into());
            let stride = 1;
            *builder.op_mut(address) = Op::Index {
                base,
                index,
                stride,
            };
            let entry = builder.block;
            builder.insert(address, entry, Some(first));
        }
    }
}

fn wants_canary(func: &Function, settings: &Settings) -> bool {
    let level = settings.stack_protector;
    let slot_of = |value: Value| {
        if let Op::Slot { slot, .. } = *func.op(value) {
            Some(func.slots[slot])
        } else {
            None
        }
    };
    let is_at_risk = |inst: Value| {
        let mut addresses = 0;
        let mut at_risk = false;
        func.for_each_use(inst, |value| {
            let kind = slot_of(value).map(|slot| slot.kind);
            addresses += usize::from(kind.is_some());
            at_risk |= kind == Some(SlotKind::Buffer)
                || (kind == Some(SlotKind::Array) && level == StackProtector::Strong);
        });
        let accessed = match *func.op(inst) {
            Op::Load { addr, .. } | Op::Store { addr, .. } => usize::from(slot_of(addr).is_some()),
            Op::Intrinsic {
                kind: Intrinsic::Alloca(_),
                ..
            } => return true,
            _ => 0,
        };
        at_risk || (level == StackProtector::Strong && addresses > accessed)
    };
    // As in gcc, at `-O0` even one that nothing uses counts.
    let keeps_buffer = || {
        let mut slots = func.slots.values();
        settings.opt_level == OptLevel::O0 && slots.any(|slot| slot.kind == SlotKind::Buffer)
    };
    match level {
        StackProtector::Off => false,
        StackProtector::All => true,
        _ if keeps_buffer() => true,
        StackProtector::Buffers | StackProtector::Strong => func
            .layout
            .iter()
            .flat_map(|&block| func.insts(block))
            .any(is_at_risk),
    }
}

/// The canary is the last slot and counts as a buffer, which puts it above all other buffers.
fn add_canary(func: &mut Function) {
    let word = func.index_type();
    let size = func.target.pointer_bytes();
    let access = Access {
        volatile: true,
        ..Access::aligned(Align::of(size.into()))
    };
    let first = func
        .first(func.entry())
        .expect("the entry block is finished");
    let mut b = Builder::before(func, first);
    b.pos = b.func.pos;
    let canary = b.new_slot(SlotData {
        size,
        align: access.align,
        kind: SlotKind::Buffer,
    });
    let guard = b.make(Op::Routine(Routine::StackCheckGuard), Type::Ptr, Pos::NONE);
    let secret = b.load(word, guard, 0, access);
    b.store(secret, canary, 0, access);

    let failure = b.make_block();
    for block in std::mem::take(&mut b.layout) {
        b.start_block(block);
        let last = b.terminator(block);
        if matches!(b.op(last), Op::Return(_)) {
            let exit = b.make_block();
            b.remove(last);
            b.insert(last, exit, None);
            b.pos = b.pos_of(last);
            let found = b.load(word, canary, 0, access);
            let secret = b.load(word, guard, 0, access);
            let intact = b.compare(IntCond::Eq, found, secret);
            b.branch(intact, exit, failure, Likely::Then);
            b.blocks[exit].frequency = b.blocks[block].frequency;
            b.layout.push(exit);
        }
    }
    b.start_block(failure);
    b.blocks[failure].frequency = Frequency(0.0);
    b.call_routine(Type::Void, Routine::StackCheckFail, &[]);
    b.push(Op::Unreachable, Type::Void);
}
