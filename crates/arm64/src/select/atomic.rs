//! Atomic updates: one instruction with LSE, and else a loop of exclusive accesses.
//!
//! A load that acquires and a store that releases are ordered with each other too, so sequential
//! consistency needs no barrier. Every register is taken before a loop begins, since no other access
//! may come between its two.

use planum_codegen::{Bank, Reg};
use planum_ir::{AtomicOp, Ordering, Value};
use planum_target::Extensions;
use smallvec::{SmallVec, smallvec};

use super::{Emitter, integer, reg_or_zero, size_of};
use crate::isa::*;
use crate::regs::IP1;

type Steps = SmallVec<[Word; 4]>;

fn has_lse(emitter: &Emitter) -> bool {
    emitter
        .machine
        .settings
        .extensions
        .contains(Extensions::ARM_LSE)
}

fn ordered(word: Word, [acquire, release]: [u32; 2], ordering: Ordering) -> Word {
    let acquire = if ordering.acquires() { acquire } else { 0 };
    let release = if ordering.releases() { release } else { 0 };
    word.with(acquire | release, 0)
}

/// Loads `old`, runs the steps, and tries to store `new` until that works.
fn emit_loop(
    emitter: &mut Emitter,
    [old, new, addr]: [Reg; 3],
    steps: &[Word],
    size: Size,
    ordering: Ordering,
) {
    let load = if ordering.acquires() { &LDAXR } else { &LDXR };
    let store = if ordering.releases() { &STLXR } else { &STXR };
    let machine = &mut *emitter.machine;
    machine.emit_fixed(load.at(size).dn(old, addr));
    for &step in steps {
        machine.emit_fixed(step);
    }
    machine.emit_fixed(store.at(size).dnm(new, addr, IP1));
    machine.emit_fixed(
        CBNZ.at(Size::Single)
            .d(IP1)
            .skipping(-2 - steps.len() as i32),
    );
}

/// Compares a value that has just been loaded with an operand of the same size.
fn compare(old: Reg, operand: Reg, size: Size, is_signed: bool) -> Steps {
    if size >= Size::Single {
        return smallvec![CMP.at(size).n(old).m(operand)];
    }
    let extension = Extension {
        from: size,
        is_signed,
    };
    let word = CMP_EXTENDED
        .at(Size::Single)
        .with(extension.bits(), 0)
        .m(operand);
    match is_signed {
        true => smallvec![
            integer::extension_word(IP1, old, extension, Size::Single),
            word.n(IP1)
        ],
        false => smallvec![word.n(old)],
    }
}

fn combine(op: AtomicOp, [new, old, operand]: [Reg; 3], size: Size) -> Steps {
    let whole = size.max(Size::Single);
    let plain = |row: &Row| row.at(whole).dnm(new, old, operand);
    let keep_if = |condition: Condition, is_signed: bool| {
        let mut steps = compare(old, operand, size, is_signed);
        steps.push(plain(&CSEL).when(condition));
        steps
    };
    match op {
        AtomicOp::Swap => Steps::new(),
        AtomicOp::Add => smallvec![plain(&ADD)],
        AtomicOp::Sub => smallvec![plain(&SUB)],
        AtomicOp::And => smallvec![plain(&AND)],
        AtomicOp::Or => smallvec![plain(&ORR)],
        AtomicOp::Xor => smallvec![plain(&EOR)],
        AtomicOp::Nand => smallvec![plain(&AND), MVN.at(whole).d(new).m(new)],
        AtomicOp::SMin => keep_if(Condition::Lt, true),
        AtomicOp::SMax => keep_if(Condition::Gt, true),
        AtomicOp::UMin => keep_if(Condition::Lo, false),
        AtomicOp::UMax => keep_if(Condition::Hi, false),
    }
}

/// The instruction of LSE for an update, and any that must change its operand first.
fn single_instruction(op: AtomicOp) -> Option<(&'static Row, Option<&'static Row>)> {
    Some(match op {
        AtomicOp::Swap => (&SWP, None),
        AtomicOp::Add => (&LDADD, None),
        AtomicOp::Sub => (&LDADD, Some(&NEG)),
        AtomicOp::And => (&LDCLR, Some(&MVN)),
        AtomicOp::Or => (&LDSET, None),
        AtomicOp::Xor => (&LDEOR, None),
        AtomicOp::SMin => (&LDSMIN, None),
        AtomicOp::SMax => (&LDSMAX, None),
        AtomicOp::UMin => (&LDUMIN, None),
        AtomicOp::UMax => (&LDUMAX, None),
        AtomicOp::Nand => return None,
    })
}

pub fn update(
    emitter: &mut Emitter,
    inst: Value,
    op: AtomicOp,
    addr: Value,
    value: Value,
    ordering: Ordering,
) {
    let size = size_of(emitter.func, emitter.func.ty(inst));
    let addr = emitter.reg(addr);
    let mut operand = reg_or_zero(emitter, value);
    if has_lse(emitter)
        && let Some((row, change)) = single_instruction(op)
    {
        let old = emitter.def(inst);
        if let Some(change) = change {
            emitter.machine.emit(change.at(size).d(IP1).m(operand));
            operand = IP1;
        }
        let word = row.at(size).dnm(old, addr, operand);
        return emitter
            .machine
            .emit_fixed(ordered(word, mode::UPDATE_ORDER, ordering));
    }
    let new = if op == AtomicOp::Swap {
        operand
    } else {
        emitter.temp(Bank::Int)
    };
    let old = emitter.def_early(inst);
    emit_loop(
        emitter,
        [old, new, addr],
        &combine(op, [new, old, operand], size),
        size,
        ordering,
    );
}

pub fn compare_swap(
    emitter: &mut Emitter,
    inst: Value,
    addr: Value,
    [expected, new]: [Value; 2],
    ordering: Ordering,
) {
    let size = size_of(emitter.func, emitter.func.ty(inst));
    let addr = emitter.reg(addr);
    let new = reg_or_zero(emitter, new);
    let expected = reg_or_zero(emitter, expected);
    let old = emitter.def_early(inst);
    if has_lse(emitter) {
        emitter.machine.emit(MOV.at(size).d(old).m(expected));
        let word = CAS.at(size).dnm(new, addr, old);
        return emitter
            .machine
            .emit_fixed(ordered(word, mode::SWAP_ORDER, ordering));
    }
    let mut steps = compare(old, expected, size, false);
    steps.push(Condition::Ne.branch().skipping(3));
    emit_loop(emitter, [old, new, addr], &steps, size, ordering);
}
