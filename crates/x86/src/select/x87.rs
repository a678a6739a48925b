//! `long double`. Each operation loads its operands from memory, and leaves the x87's stack empty.

use planum_codegen::{Bank, Reg};
use planum_ir::{Align, BinaryOp, Op, Type, UnaryOp, Value};
use planum_x86_isa::table::*;
use planum_x86_isa::{Opcode, Size};

use super::{Emitter, pooled};
use crate::code::{Alu, Mem};

/// The rows that load a type from memory, and that store it with a pop.
fn transfers(ty: Type) -> [Opcode; 2] {
    match ty {
        Type::F32 => [FLDS.opcode, FSTPS.opcode],
        Type::F64 => [FLDL.opcode, FSTPL.opcode],
        Type::I32 => [FILDL.opcode, FISTPL.opcode],
        Type::I64 => [FILDLL.opcode, FISTPLL.opcode],
        _ => [FLDT.opcode, FSTPT.opcode],
    }
}

fn push_from(emitter: &mut Emitter, ty: Type, from: Mem) {
    emitter.machine.unary(transfers(ty)[0], from);
}

fn pop_to(emitter: &mut Emitter, ty: Type, to: Mem) {
    emitter.machine.unary(transfers(ty)[1], to);
}

/// The register that lies this far below the top of the stack.
const fn stacked(depth: u8) -> Reg {
    Reg::int(depth)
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
    emitter.machine.unary(FSTP.opcode, stacked(0));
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
    let row = match op {
        BinaryOp::FAdd => &FADDP,
        BinaryOp::FMul => &FMULP,
        BinaryOp::FSub => &FSUBRP,
        _ => &FDIVRP,
    };
    emitter.machine.bare(row);
    pop(emitter, inst);
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    push(emitter, arg);
    let row = match op {
        UnaryOp::FNeg => &FCHS,
        UnaryOp::FAbs => &FABS,
        _ => &FSQRT,
    };
    emitter.machine.bare(row);
    pop(emitter, inst);
}

pub fn compare(emitter: &mut Emitter, signals: bool, lhs: Value, rhs: Value) {
    push(emitter, rhs);
    push(emitter, lhs);
    let row = if signals { &FCOMIP } else { &FUCOMIP };
    emitter.machine.unary(row.opcode, stacked(1));
    discard(emitter);
}

pub fn convert(emitter: &mut Emitter, inst: Value, arg: Value) {
    const TOWARD_ZERO: i32 = 0xc00;
    push(emitter, arg);
    if emitter.func.ty(inst).is_float() {
        return pop(emitter, inst);
    }
    let saved = emitter.frame().allocate(4, Align::of(4));
    let temp = emitter.temp(Bank::Int);
    emitter.machine.unary(FNSTCW.opcode, saved);
    emitter.machine.zero_extend(Size::Word, temp, saved);
    emitter
        .machine
        .alu_imm(Alu::Or, Size::Long, temp, TOWARD_ZERO);
    emitter
        .machine
        .op(MOV_TO.at(Size::Word), temp, saved.plus(2));
    emitter.machine.unary(FLDCW.opcode, saved.plus(2));
    pop(emitter, inst);
    emitter.machine.unary(FLDCW.opcode, saved);
}
