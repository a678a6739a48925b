//! `long double`. Each operation loads its operands from memory, and leaves the x87's stack empty.

use planum_codegen::Bank;
use planum_ir::{Align, BinaryOp, Op, Type, UnaryOp, Value};

use super::{Emitter, pooled};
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

fn push_from(emitter: &mut Emitter, ty: Type, from: Mem) {
    let (opcode, load, _) = encoding(ty);
    emitter.machine.group(opcode, load, from);
}

fn pop_to(emitter: &mut Emitter, ty: Type, to: Mem) {
    let (opcode, _, store) = encoding(ty);
    emitter.machine.group(opcode, store, to);
}

pub fn push(emitter: &mut Emitter, value: Value) {
    let ty = emitter.func.ty(value);
    let from = match *emitter.func.op(value) {
        Op::Const(bits) => pooled(emitter, ty, bits.get()),
        _ => emitter.in_memory(value).into(),
    };
    push_from(emitter, ty, from);
}

pub fn pop(emitter: &mut Emitter, value: Value) {
    let to = emitter.def_in_memory(value);
    pop_to(emitter, emitter.func.ty(value), to.into());
}

pub fn discard(emitter: &mut Emitter) {
    emitter.machine.bytes(&[0xdd, 0xd8]);
}

pub fn load(emitter: &mut Emitter, inst: Value, from: Mem) {
    push_from(emitter, Type::F80, from);
    pop(emitter, inst);
}

pub fn store(emitter: &mut Emitter, value: Value, to: Mem) {
    push(emitter, value);
    pop_to(emitter, Type::F80, to);
}

pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    push(emitter, lhs);
    push(emitter, rhs);
    let code = match op {
        BinaryOp::FAdd => 0xc1,
        BinaryOp::FMul => 0xc9,
        BinaryOp::FSub => 0xe9,
        _ => 0xf9,
    };
    emitter.machine.bytes(&[0xde, code]);
    pop(emitter, inst);
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    push(emitter, arg);
    let code = match op {
        UnaryOp::FNeg => 0xe0,
        UnaryOp::FAbs => 0xe1,
        _ => 0xfa,
    };
    emitter.machine.bytes(&[0xd9, code]);
    pop(emitter, inst);
}

pub fn compare(emitter: &mut Emitter, signals: bool, lhs: Value, rhs: Value) {
    push(emitter, rhs);
    push(emitter, lhs);
    emitter
        .machine
        .bytes(&[0xdf, if signals { 0xf1 } else { 0xe9 }]);
    discard(emitter);
}

pub fn convert(emitter: &mut Emitter, inst: Value, arg: Value) {
    const LOAD_CONTROL: u8 = 5;
    const STORE_CONTROL: u8 = 7;
    const TOWARD_ZERO: i32 = 0xc00;
    push(emitter, arg);
    if emitter.func.ty(inst).is_float() {
        return pop(emitter, inst);
    }
    let control = Opcode::plain(0xd9);
    let saved = emitter.frame().allocate(4, Align::of(4));
    let temp = emitter.temp(Bank::Int);
    emitter.machine.group(control, STORE_CONTROL, saved);
    emitter.machine.zero_extend(Size::Word, temp, saved);
    emitter
        .machine
        .alu_imm(Alu::Or, Size::Long, temp, TOWARD_ZERO);
    emitter
        .machine
        .op(MOV_STORE.at(Size::Word), temp, saved.plus(2));
    emitter.machine.group(control, LOAD_CONTROL, saved.plus(2));
    pop(emitter, inst);
    emitter.machine.group(control, LOAD_CONTROL, saved);
}
