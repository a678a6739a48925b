//! Loads, stores and atomics.

use planum_codegen::{Bank, Entry, Machine, Reg, Width};
use planum_ir::{Access, AtomicOp, IntCond, Op, Ordering, Routine, Type, Value};

use super::{E, address, immediate, integer, x87};
use crate::encode::{Alu, Cc, LOCK, MOV_LOAD, MOV_STORE, Mem, Opcode, Size, UNARY_GROUP};
use crate::machine::float_move;
use crate::regs::RAX;

/// Where glibc keeps the stack protector's secret, in the thread's control block.
const GUARD_OFFSET: i32 = 40;
const CMPXCHG: Opcode = Opcode::escaped(0xb1);

#[inline]
pub fn read(e: &mut E, to: Reg, ty: Type, from: Mem) {
    match Width::of(ty) {
        Width::Word => e.m.zero_extend(Size::of(ty), to, from),
        width => e.m.op(float_move(width, false), to, from),
    }
}

#[inline]
pub fn load(e: &mut E, inst: Value, addr: Value, offset: i32) {
    let ty = e.func.ty(inst);
    if matches!(e.func.op(addr), Op::Routine(Routine::StackCheckGuard)) {
        let to = e.def(inst);
        return e.m.load_from_thread(to, GUARD_OFFSET);
    }
    let from = address::of(e, addr, offset);
    if ty == Type::F80 {
        return x87::load(e, inst, from);
    }
    let to = e.def(inst);
    read(e, to, ty, from);
}

#[inline]
pub fn store(e: &mut E, value: Value, addr: Value, offset: i32, access: Access) {
    let (ty, to) = (e.func.ty(value), address::of(e, addr, offset));
    if let Some(imm) = immediate(e.func, value) {
        e.m.store_imm(Size::of(ty), to, imm);
    } else if let Some(Op::Binary { op, rhs, .. }) = e.folded(value) {
        let op = integer::alu(op).expect("only these operations are folded into a store");
        match immediate(e.func, rhs) {
            Some(imm) => e.m.alu_imm(op, Size::of(ty), to, imm),
            None => {
                let rhs = e.reg(rhs);
                e.m.alu_to(op, Size::of(ty), to, rhs);
            }
        }
    } else if ty == Type::F80 {
        x87::store(e, value, to);
    } else {
        let from = e.reg(value);
        e.m.op(
            if from.bank() == Bank::Int {
                MOV_STORE.at(Size::of(ty))
            } else {
                float_move(Width::of(ty), true)
            },
            from,
            to,
        );
    }
    fence(e, access.ordering);
}

#[inline]
pub fn fence(e: &mut E, ordering: Ordering) {
    // The hardware keeps every order but that of a store before a later load.
    if ordering == Ordering::Sequential {
        e.m.bytes(&[0x0f, 0xae, 0xf0]);
    }
}

pub fn compare_swap(e: &mut E, inst: Value, addr: Value, expected: Value, new: Value) {
    e.claim(RAX.into());
    e.put_in(RAX, expected);
    let (at, new) = (address::of(e, addr, 0), e.reg(new));
    e.m.bytes(&[LOCK]);
    e.m.op(CMPXCHG.at(Size::of(e.func.ty(inst))), new, at);
    e.def_at(inst, RAX);
}

pub fn atomic(e: &mut E, inst: Value, op: AtomicOp, addr: Value, value: Value) {
    if !matches!(op, AtomicOp::Swap | AtomicOp::Add | AtomicOp::Sub) {
        return retry_loop(e, inst, op, addr, value);
    }
    let (size, at, reg) = (
        Size::of(e.func.ty(inst)),
        address::of(e, addr, 0),
        e.def_early(inst),
    );
    e.put_in(reg, value);
    if op == AtomicOp::Swap {
        return e.m.op(Opcode::plain(0x87).at(size), reg, at);
    }
    if op == AtomicOp::Sub {
        e.m.group(UNARY_GROUP.at(size), 3, reg);
    }
    e.m.bytes(&[LOCK]);
    e.m.op(Opcode::escaped(0xc1).at(size), reg, at);
}

fn retry_loop(e: &mut E, inst: Value, op: AtomicOp, addr: Value, value: Value) {
    e.claim(RAX.into());
    let (size, at, operand, new) = (
        Size::of(e.func.ty(inst)),
        address::of(e, addr, 0),
        e.reg(value),
        e.temp(Bank::Int),
    );
    let retry = e.new_label();
    e.m.zero_extend(size, RAX, at);
    e.m.bind(retry, Entry::Plain);
    e.m.op(MOV_LOAD.at(Size::Quad), new, RAX);
    let mut replace_if = |cond: IntCond| {
        e.m.alu(Alu::Cmp, size, new, operand);
        e.m.op(
            Opcode::escaped(0x40 | Cc::of(cond).0).at(Size::Quad),
            new,
            operand,
        );
    };
    match op {
        AtomicOp::SMin => replace_if(IntCond::SGt),
        AtomicOp::SMax => replace_if(IntCond::SLt),
        AtomicOp::UMin => replace_if(IntCond::UGt),
        AtomicOp::UMax => replace_if(IntCond::ULt),
        AtomicOp::Or => e.m.alu(Alu::Or, Size::Quad, new, operand),
        AtomicOp::Xor => e.m.alu(Alu::Xor, Size::Quad, new, operand),
        _ => e.m.alu(Alu::And, Size::Quad, new, operand),
    }
    if op == AtomicOp::Nand {
        e.m.group(UNARY_GROUP.at(Size::Quad), 2, new);
    }
    e.m.bytes(&[LOCK]);
    e.m.op(CMPXCHG.at(size), new, at);
    e.m.jump_if(Some(Cc::NOT_EQUAL), retry);
    e.def_at(inst, RAX);
}
