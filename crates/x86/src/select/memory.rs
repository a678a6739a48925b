//! Loads, stores and atomics.

use planum_codegen::{Bank, Entry, Machine, Reg, Width};
use planum_ir::{Access, AtomicOp, IntCond, Op, Ordering, Routine, Type, Value};
use planum_x86_isa::table::{CMOV, CMPXCHG, MFENCE, MOV, MOV_TO, NEG, NOT, XADD, XCHG};
use planum_x86_isa::{Cc, Size, prefix};

use super::{Emitter, address, immediate, integer, x87};
use crate::code::{Alu, Mem, condition_code, operand_size};
use crate::regs::RAX;

/// Where glibc keeps the stack protector's secret, in the thread's control block.
const GUARD_OFFSET: i32 = 40;

#[inline]
pub fn read(emitter: &mut Emitter, to: Reg, ty: Type, from: Mem) {
    match Width::of(ty) {
        Width::Word => emitter.machine.zero_extend(operand_size(ty), to, from),
        width => emitter.machine.load_vector(to, from, width),
    }
}

#[inline]
pub fn load(emitter: &mut Emitter, inst: Value, addr: Value, offset: i32) {
    let ty = emitter.func.ty(inst);
    if matches!(emitter.func.op(addr), Op::Routine(Routine::StackCheckGuard)) {
        let to = emitter.def(inst);
        return emitter.machine.load_from_thread(to, GUARD_OFFSET);
    }
    let from = address::of(emitter, addr, offset);
    if ty == Type::F80 {
        return x87::load(emitter, inst, from);
    }
    let to = emitter.def(inst);
    read(emitter, to, ty, from);
}

#[inline]
pub fn store(emitter: &mut Emitter, value: Value, addr: Value, offset: i32, access: Access) {
    let ty = emitter.func.ty(value);
    let to = address::of(emitter, addr, offset);
    if let Some(imm) = immediate(emitter.func, value) {
        emitter.machine.store_imm(operand_size(ty), to, imm);
    } else if let Some(Op::Binary { op, rhs, .. }) = emitter.folded(value) {
        let op = integer::alu(op).expect("only these operations are folded into a store");
        match immediate(emitter.func, rhs) {
            Some(imm) => emitter.machine.alu_imm(op, operand_size(ty), to, imm),
            None => {
                let rhs = emitter.reg(rhs);
                emitter.machine.alu_to(op, operand_size(ty), to, rhs);
            }
        }
    } else if ty == Type::F80 {
        x87::store(emitter, value, to);
    } else {
        let from = emitter.reg(value);
        match Width::of(ty) {
            Width::Word => emitter.machine.op(MOV_TO.at(operand_size(ty)), from, to),
            width => emitter.machine.store_vector(to, from, width),
        }
    }
    fence(emitter, access.ordering);
}

#[inline]
pub fn fence(emitter: &mut Emitter, ordering: Ordering) {
    // The hardware keeps every order but that of a store before a later load.
    if ordering == Ordering::Sequential {
        emitter.machine.bare(&MFENCE);
    }
}

pub fn compare_swap(emitter: &mut Emitter, inst: Value, addr: Value, expected: Value, new: Value) {
    emitter.claim(RAX.into());
    emitter.put_in(RAX, expected);
    let at = address::of(emitter, addr, 0);
    let new = emitter.reg(new);
    emitter.machine.prefix(prefix::LOCK);
    emitter
        .machine
        .op(CMPXCHG.at(operand_size(emitter.func.ty(inst))), new, at);
    emitter.def_at(inst, RAX);
}

pub fn atomic(emitter: &mut Emitter, inst: Value, op: AtomicOp, addr: Value, value: Value) {
    if !matches!(op, AtomicOp::Swap | AtomicOp::Add | AtomicOp::Sub) {
        return retry_loop(emitter, inst, op, addr, value);
    }
    let size = operand_size(emitter.func.ty(inst));
    let at = address::of(emitter, addr, 0);
    let reg = emitter.def_early(inst);
    emitter.put_in(reg, value);
    if op == AtomicOp::Swap {
        return emitter.machine.op(XCHG.at(size), reg, at);
    }
    if op == AtomicOp::Sub {
        emitter.machine.unary(NEG.at(size), reg);
    }
    emitter.machine.prefix(prefix::LOCK);
    emitter.machine.op(XADD.at(size), reg, at);
}

fn retry_loop(emitter: &mut Emitter, inst: Value, op: AtomicOp, addr: Value, value: Value) {
    emitter.claim(RAX.into());
    let size = operand_size(emitter.func.ty(inst));
    let at = address::of(emitter, addr, 0);
    let operand = emitter.reg(value);
    let new = emitter.temp(Bank::Int);
    let retry = emitter.new_label();
    emitter.machine.zero_extend(size, RAX, at);
    emitter.machine.bind(retry, Entry::Plain);
    emitter.machine.op(MOV.at(Size::Quad), new, RAX);
    let mut replace_if = |cond: IntCond| {
        emitter.machine.alu(Alu::Cmp, size, new, operand);
        emitter.machine.op(
            CMOV.opcode.when(condition_code(cond)).at(Size::Quad),
            new,
            operand,
        );
    };
    match op {
        AtomicOp::SMin => replace_if(IntCond::SGt),
        AtomicOp::SMax => replace_if(IntCond::SLt),
        AtomicOp::UMin => replace_if(IntCond::UGt),
        AtomicOp::UMax => replace_if(IntCond::ULt),
        AtomicOp::Or => emitter.machine.alu(Alu::Or, Size::Quad, new, operand),
        AtomicOp::Xor => emitter.machine.alu(Alu::Xor, Size::Quad, new, operand),
        _ => emitter.machine.alu(Alu::And, Size::Quad, new, operand),
    }
    if op == AtomicOp::Nand {
        emitter.machine.unary(NOT.at(Size::Quad), new);
    }
    emitter.machine.prefix(prefix::LOCK);
    emitter.machine.op(CMPXCHG.at(size), new, at);
    emitter.machine.jump_if(Some(Cc::NOT_EQUAL), retry);
    emitter.def_at(inst, RAX);
}
