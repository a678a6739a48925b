//! Atomic updates, as loops of `ll` and `sc`.
//!
//! Every register is taken before the loop begins, since no other access may come between the two.
//! A byte or a half is updated within its word, with its neighbours written back as they were.

use planum_codegen::{Bank, Entry, Machine, Reg};
use planum_ir::{AtomicOp, Op, Type, Value};
use planum_target::Endian;

use super::{Emitter, integer, memory};
use crate::isa::*;
use crate::regs::{AT, ZERO};

/// A narrow object's place in its word.
#[derive(Clone, Copy)]
struct Field {
    shift: Reg,
    mask: Reg,
}

pub fn update(emitter: &mut Emitter, inst: Value) {
    let (op, addr, value, expected, ordering) = match *emitter.func.op(inst) {
        Op::Atomic {
            op,
            addr,
            value,
            ordering,
        } => (op, addr, value, None, ordering),
        Op::CompareSwap {
            addr,
            expected,
            new,
            ordering,
        } => (AtomicOp::Swap, addr, new, Some(expected), ordering),
        _ => unreachable!("the instruction is atomic"),
    };
    if !emitter.machine.has(planum_target::MipsIsa::II) {
        emitter.refuse(inst, "MIPS I has no instructions for atomic updates");
    }
    let ty = emitter.func.ty(inst);
    let signed = matches!(op, AtomicOp::SMin | AtomicOp::SMax);
    let operand = extended(emitter, value, signed);
    let expected = expected.map(|expected| extended(emitter, expected, false));
    let (addr, field) = locate(emitter, addr, ty);
    let word = emitter.temp(Bank::Int);
    let new = emitter.temp(Bank::Int);
    let old = emitter.def_early(inst);
    let retry = emitter.new_label();
    let done = emitter.new_label();

    memory::barrier(emitter, ordering.releases());
    emitter.machine.bind(retry, Entry::Plain);
    emitter
        .machine
        .emit(LL.imm(if field.is_some() { word } else { old }, addr, 0));
    if let Some(Field { shift, mask }) = field {
        emitter.machine.emit(AND.regs(old, word, mask));
        emitter.machine.emit(SRLV.regs(old, shift, old));
        if signed {
            integer::sign_extend(emitter, old, old, ty);
        }
    }
    if let Some(expected) = expected {
        emitter.machine.branch_to(BNE.imm(expected, old, 0), done);
    }
    combine(emitter, op, new, old, operand);
    if let Some(Field { shift, mask }) = field {
        let merge = [
            SLLV.regs(new, shift, new),
            XOR.regs(new, new, word),
            AND.regs(new, new, mask),
            XOR.regs(new, new, word),
        ];
        for word in merge {
            emitter.machine.emit(word);
        }
    }
    emitter.machine.emit(SC.imm(new, addr, 0));
    emitter.machine.branch_to(BEQ.imm(ZERO, new, 0), retry);
    emitter.machine.bind(done, Entry::Plain);
    memory::barrier(emitter, ordering.acquires());
}

/// An operand with known bits above its type.
fn extended(emitter: &mut Emitter, value: Value, signed: bool) -> Reg {
    let ty = emitter.func.ty(value);
    let from = emitter.reg(value);
    if emitter.func.size_of(ty) == 4 {
        return from;
    }
    let to = emitter.temp(Bank::Int);
    if signed {
        integer::sign_extend(emitter, to, from, ty);
    } else {
        emitter
            .machine
            .emit(ANDI.imm(to, from, (1 << emitter.func.bits_of(ty)) - 1));
    }
    to
}

/// The address of the word that holds the object, and the object's place there if it is narrower.
fn locate(emitter: &mut Emitter, addr: Value, ty: Type) -> (Reg, Option<Field>) {
    let addr = emitter.reg(addr);
    let size = emitter.func.size_of(ty) as i32;
    if size == 4 {
        return (addr, None);
    }
    let [word, shift, mask] = [(); 3].map(|()| emitter.temp(Bank::Int));
    let mirror = if emitter.func.target.endian() == Endian::Big {
        4 - size
    } else {
        0
    };
    let steps = [
        ANDI.imm(shift, addr, 3),
        XOR.regs(word, addr, shift),
        XORI.imm(shift, shift, mirror),
        SLL.shift(shift, shift, 3),
        ORI.imm(mask, ZERO, (1 << (8 * size)) - 1),
        SLLV.regs(mask, shift, mask),
    ];
    for step in steps {
        emitter.machine.emit(step);
    }
    (word, Some(Field { shift, mask }))
}

fn combine(emitter: &mut Emitter, op: AtomicOp, new: Reg, old: Reg, operand: Reg) {
    let choose = |less: Opcode, take: Opcode| {
        [
            less.regs(AT, operand, old),
            MOVE.regs(new, old, ZERO),
            take.regs(new, operand, AT),
        ]
    };
    let steps: &[Word] = match op {
        AtomicOp::Swap => &[MOVE.regs(new, operand, ZERO)],
        AtomicOp::Add => &[ADDU.regs(new, old, operand)],
        AtomicOp::Sub => &[SUBU.regs(new, old, operand)],
        AtomicOp::And => &[AND.regs(new, old, operand)],
        AtomicOp::Or => &[OR.regs(new, old, operand)],
        AtomicOp::Xor => &[XOR.regs(new, old, operand)],
        AtomicOp::Nand => &[AND.regs(new, old, operand), NOR.regs(new, new, ZERO)],
        AtomicOp::SMin => &choose(SLT, MOVN),
        AtomicOp::SMax => &choose(SLT, MOVZ),
        AtomicOp::UMin => &choose(SLTU, MOVN),
        AtomicOp::UMax => &choose(SLTU, MOVZ),
    };
    for &step in steps.iter() {
        emitter.machine.emit(step);
    }
}
