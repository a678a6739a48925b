//! `long double`. Each operation loads its operands from memory, and leaves the x87's stack empty.

use planum_codegen::Bank;
use planum_ir::{Align, BinaryOp, Op, Type, UnaryOp, Value};

use super::{E, pooled};
use crate::encode::{Alu, MOV_STORE, Mem, Opcode, Size};

/// The opcode for a type in memory, with its extensions for loading and for storing with a pop.
fn encoding(ty: Type) -> (Opcode, u8, u8) {
    let (code, load, store) = match ty {
        Type::F32 => (0xd9, 0, 3),
        Type::F64 => (0xdd, 0, 3),
        Type::I32 => (0xdb, 0, 3),
        Type::I64 => (0xdf, 5, 7),
        _ => (0xdb, 5, 7),
    };
    (Opcode::plain(code), load, store)
}

fn push_from(e: &mut E, ty: Type, from: Mem) {
    let (opcode, load, _) = encoding(ty);
    e.m.group(opcode, load, from);
}

fn pop_to(e: &mut E, ty: Type, to: Mem) {
    let (opcode, _, store) = encoding(ty);
    e.m.group(opcode, store, to);
}

pub fn push(e: &mut E, value: Value) {
    let ty = e.func.ty(value);
    let from = match *e.func.op(value) {
        Op::Const(bits) => pooled(e, ty, bits.get()),
        _ => e.in_memory(value).into(),
    };
    push_from(e, ty, from);
}

pub fn pop(e: &mut E, value: Value) {
    let to = e.def_in_memory(value);
    pop_to(e, e.func.ty(value), to.into());
}

pub fn discard(e: &mut E) {
    e.m.bytes(&[0xdd, 0xd8]);
}

pub fn load(e: &mut E, inst: Value, from: Mem) {
    push_from(e, Type::F80, from);
    pop(e, inst);
}

pub fn store(e: &mut E, value: Value, to: Mem) {
    push(e, value);
    pop_to(e, Type::F80, to);
}

pub fn binary(e: &mut E, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    push(e, lhs);
    push(e, rhs);
    let code = match op {
        BinaryOp::FAdd => 0xc1,
        BinaryOp::FMul => 0xc9,
        BinaryOp::FSub => 0xe9,
        _ => 0xf9,
    };
    e.m.bytes(&[0xde, code]);
    pop(e, inst);
}

pub fn unary(e: &mut E, inst: Value, op: UnaryOp, arg: Value) {
    push(e, arg);
    let code = match op {
        UnaryOp::FNeg => 0xe0,
        UnaryOp::FAbs => 0xe1,
        _ => 0xfa,
    };
    e.m.bytes(&[0xd9, code]);
    pop(e, inst);
}

pub fn compare(e: &mut E, lhs: Value, rhs: Value) {
    push(e, rhs);
    push(e, lhs);
    e.m.bytes(&[0xdf, 0xe9]);
    discard(e);
}

pub fn convert(e: &mut E, inst: Value, arg: Value) {
    const LOAD_CONTROL: u8 = 5;
    const STORE_CONTROL: u8 = 7;
    const TOWARD_ZERO: i32 = 0xc00;
    push(e, arg);
    if e.func.ty(inst).is_float() {
        return pop(e, inst);
    }
    let (control, saved, temp) = (
        Opcode::plain(0xd9),
        e.frame().allocate(4, Align::of(4)),
        e.temp(Bank::Int),
    );
    e.m.group(control, STORE_CONTROL, saved);
    e.m.zero_extend(Size::Word, temp, saved);
    e.m.alu_imm(Alu::Or, Size::Long, temp, TOWARD_ZERO);
    e.m.op(MOV_STORE.at(Size::Word), temp, saved.plus(2));
    e.m.group(control, LOAD_CONTROL, saved.plus(2));
    pop(e, inst);
    e.m.group(control, LOAD_CONTROL, saved);
}
