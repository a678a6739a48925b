//! Scalar floating point, and moves between the banks.

use planum_codegen::Reg;
use planum_ir::{BinaryOp, CastOp, Type, UnaryOp, Value};

use super::{Emitter, size_of, vector};
use crate::code::{Arm64, one_move};
use crate::isa::*;
use crate::regs::IP1;

pub fn constant(machine: &mut Arm64, to: Reg, bits: u128, size: Size) {
    let low = bits as u64;
    if bits == 0 || size == Size::Quad {
        vector::constant(machine, to, &bits.to_le_bytes());
    } else if let Some(code) = immediates::small_float_of_bits(low, size) {
        machine.emit(FMOV_IMM.at(size).d(to).with(code, 13));
    } else if size == Size::Single || one_move(low, size).is_some() {
        machine.load_imm(IP1, low, size);
        machine.move_across(to, IP1, size);
    } else {
        machine.load_pooled(to, &low.to_le_bytes());
    }
}

pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let row = match op {
        BinaryOp::FAdd => &FADD,
        BinaryOp::FSub => &FSUB,
        BinaryOp::FMul => &FMUL,
        _ => &FDIV,
    };
    let size = size_of(emitter.func, emitter.func.ty(inst));
    let left = emitter.reg(lhs);
    let right = emitter.reg(rhs);
    let to = emitter.def(inst);
    emitter.machine.emit(row.at(size).dnm(to, left, right));
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let row = match op {
        UnaryOp::FNeg => &FNEG,
        UnaryOp::FAbs => &FABS,
        _ => &FSQRT,
    };
    let size = size_of(emitter.func, emitter.func.ty(inst));
    let from = emitter.reg(arg);
    let to = emitter.def(inst);
    emitter.machine.emit(row.at(size).dn(to, from));
}

pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    let size = size_of(emitter.func, ty);
    let from_size = size_of(emitter.func, emitter.func.ty(arg));
    let converting = |row: &Row, float: Size, integer: Size| {
        row.at(float).with((integer == Size::Double).into(), 31)
    };
    let from = emitter.reg(arg);
    let to = emitter.def(inst);
    let word = match op {
        CastOp::FloatConvert if ty == Type::F64 => FCVT_UP.word(),
        CastOp::FloatConvert => FCVT_DOWN.word(),
        CastOp::SIntToFloat => converting(&SCVTF, size, from_size),
        CastOp::UIntToFloat => converting(&UCVTF, size, from_size),
        CastOp::FloatToSInt => converting(&FCVTZS, from_size, size),
        CastOp::FloatToUInt => converting(&FCVTZU, from_size, size),
        _ => return emitter.machine.move_across(to, from, size),
    };
    emitter.machine.emit(word.dn(to, from));
}
