//! Floating point, in a form that runs whether the registers have 32 bits or 64.

use planum_codegen::{Bank, Reg, RelocTarget};
use planum_ir::{BinaryOp, CastOp, Type, UnaryOp, Value};
use planum_target::{Endian, MipsIsa};

use super::{Emitter, reg};
use crate::code::{Address, Symbol};
use crate::isa::*;
use crate::item::Item;
use crate::regs::{AT, ZERO, r};

pub fn format(ty: Type) -> Format {
    match ty {
        Type::F32 => Format::Single,
        Type::F64 => Format::Double,
        _ => Format::Word,
    }
}

pub fn constant(emitter: &mut Emitter, to: Reg, ty: Type, bits: u64) {
    let through_register = |emitter: &mut Emitter, opcode: Opcode, word: i32| {
        if word != 0 {
            emitter.machine.load_imm(AT, word);
        }
        emitter
            .machine
            .emit(opcode.across(if word == 0 { ZERO } else { AT }, to));
    };
    if ty == Type::F32 {
        through_register(emitter, MTC1, bits as i32);
    } else if bits << 16 == 0 && emitter.machine.has_release_2() {
        through_register(emitter, MTC1, 0);
        through_register(emitter, MTHC1, (bits >> 32) as i32);
    } else {
        let bytes = if emitter.func.target.endian() == Endian::Big {
            bits.to_be_bytes()
        } else {
            bits.to_le_bytes()
        };
        let offset = emitter.machine.code.pool_constant(&bytes);
        emitter.machine.access(
            LDC1,
            to,
            Address::Symbol(Symbol::local(RelocTarget::Pool, offset as i32)),
        );
    }
}

pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let opcode = match op {
        BinaryOp::FAdd => FADD,
        BinaryOp::FSub => FSUB,
        BinaryOp::FMul => FMUL,
        _ => FDIV,
    };
    let left = emitter.reg(lhs);
    let right = emitter.reg(rhs);
    let to = emitter.def(inst);
    emitter.machine.emit(
        opcode
            .of(format(emitter.func.ty(inst)))
            .floats(to, left, right),
    );
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    if op == UnaryOp::FSqrt {
        let from = emitter.reg(arg);
        let to = emitter.def(inst);
        return emitter
            .machine
            .emit(FSQRT.of(format(ty)).floats(to, from, ZERO));
    }
    // `neg` and `abs` count as arithmetic on a NaN, so the sign is changed in an integer register.
    let word = emitter.temp(Bank::Int);
    let to = emitter.def_from(inst, arg);
    let (read, write) = if ty == Type::F32 {
        (MFC1, MTC1)
    } else {
        (MFHC1, MTHC1)
    };
    let change = match op {
        UnaryOp::FNeg => [LUI.imm(AT, ZERO, 0x8000), XOR.regs(word, word, AT)],
        _ => [SLL.shift(word, word, 1), SRL.shift(word, word, 1)],
    };
    for word in [
        read.across(word, to),
        change[0],
        change[1],
        write.across(word, to),
    ] {
        emitter.machine.emit(word);
    }
}

/// MIPS I can only round as its control register says.
fn truncate(emitter: &mut Emitter, to: Reg, from: Reg, ty: Type) {
    const CONTROL: Reg = r(31);
    if emitter.machine.has(MipsIsa::II) {
        return emitter
            .machine
            .emit(TRUNC_W.of(format(ty)).floats(to, from, ZERO));
    }
    let control = emitter.temp(Bank::Int);
    // The first read may come before an operation in progress has set its flags. A rounding mode of
    // 1 is toward zero.
    let words = [
        CFC1.regs(CONTROL, ZERO, control),
        CFC1.regs(CONTROL, ZERO, control),
        NOP.bare(),
        ORI.imm(AT, control, 3),
        XORI.imm(AT, AT, 2),
        CTC1.regs(CONTROL, ZERO, AT),
        NOP.bare(),
        CVT_W.of(format(ty)).floats(to, from, ZERO),
        CTC1.regs(CONTROL, ZERO, control),
        NOP.bare(),
    ];
    emitter.machine.items.extend(words.map(Item::Fixed));
}

pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let from_type = emitter.func.ty(arg);
    let ty = emitter.func.ty(inst);
    let mut from = if from_type.is_float() {
        emitter.reg(arg)
    } else {
        reg(emitter, arg)
    };
    if op == CastOp::FloatToSInt {
        let truncated = emitter.temp(Bank::Float);
        truncate(emitter, truncated, from, from_type);
        from = truncated;
    }
    let to = emitter.def(inst);
    if !ty.is_float() {
        return emitter.machine.emit(MFC1.across(to, from));
    }
    if !from_type.is_float() {
        emitter.machine.emit(MTC1.across(from, to));
        from = to;
    }
    if op != CastOp::Bitcast {
        emitter.machine.emit(
            if ty == Type::F32 { CVT_S } else { CVT_D }
                .of(format(from_type))
                .floats(to, from, ZERO),
        );
    }
}
