//! Atomic updates, as loops of `ll` and `sc`.
//!
//! Every register is taken before the loop begins, since no other access may come between the two.
//! A byte or a half is updated within its word, with its neighbours written back as they were.

use planum_codegen::{Bank, Entry, Machine, Reg};
use planum_ir::{AtomicOp, Op, Type, Value};
use planum_target::Endian;

use super::{E, integer, memory};
use crate::isa::*;
use crate::regs::{AT, ZERO};

/// A narrow object's place in its word.
#[derive(Clone, Copy)]
struct Field {
    shift: Reg,
    mask: Reg,
}

pub fn update(e: &mut E, inst: Value) {
    let (op, addr, value, expected, ordering) = match *e.func.op(inst) {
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
    let ty = e.func.ty(inst);
    let signed = matches!(op, AtomicOp::SMin | AtomicOp::SMax);
    let (operand, expected) = (
        extended(e, value, signed),
        expected.map(|expected| extended(e, expected, false)),
    );
    let (addr, field) = locate(e, addr, ty);
    let (word, new, old) = (e.temp(Bank::Int), e.temp(Bank::Int), e.def_early(inst));
    let (retry, done) = (e.new_label(), e.new_label());

    memory::barrier(e, ordering.releases());
    e.m.bind(retry, Entry::Plain);
    e.m.emit(LL.imm(if field.is_some() { word } else { old }, addr, 0));
    if let Some(Field { shift, mask }) = field {
        e.m.emit(AND.regs(old, word, mask));
        e.m.emit(SRLV.regs(old, shift, old));
        if signed {
            integer::sign_extend(e, old, old, ty);
        }
    }
    if let Some(expected) = expected {
        e.m.branch_to(BNE.imm(expected, old, 0), done);
    }
    combine(e, op, new, old, operand);
    if let Some(Field { shift, mask }) = field {
        let merge = [
            SLLV.regs(new, shift, new),
            XOR.regs(new, new, word),
            AND.regs(new, new, mask),
            XOR.regs(new, new, word),
        ];
        merge.into_iter().for_each(|word| e.m.emit(word));
    }
    e.m.emit(SC.imm(new, addr, 0));
    e.m.branch_to(BEQ.imm(ZERO, new, 0), retry);
    e.m.bind(done, Entry::Plain);
    memory::barrier(e, ordering.acquires());
}

/// An operand with known bits above its type.
fn extended(e: &mut E, value: Value, signed: bool) -> Reg {
    let (ty, from) = (e.func.ty(value), e.reg(value));
    if e.func.size_of(ty) == 4 {
        return from;
    }
    let to = e.temp(Bank::Int);
    if signed {
        integer::sign_extend(e, to, from, ty);
    } else {
        e.m.emit(ANDI.imm(to, from, (1 << e.func.bits_of(ty)) - 1));
    }
    to
}

/// The address of the word that holds the object, and the object's place there if it is narrower.
fn locate(e: &mut E, addr: Value, ty: Type) -> (Reg, Option<Field>) {
    let (addr, size) = (e.reg(addr), e.func.size_of(ty) as i32);
    if size == 4 {
        return (addr, None);
    }
    let [word, shift, mask] = [(); 3].map(|()| e.temp(Bank::Int));
    let mirror = if e.func.target.endian() == Endian::Big {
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
    steps.into_iter().for_each(|step| e.m.emit(step));
    (word, Some(Field { shift, mask }))
}

fn combine(e: &mut E, op: AtomicOp, new: Reg, old: Reg, operand: Reg) {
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
    steps.iter().for_each(|&step| e.m.emit(step));
}
