//! Scalar floating point in SSE registers.

use planum_codegen::Width;
use planum_ir::{BinaryOp, CastOp, FloatCond, Op, Type, UnaryOp, Value};

use super::{Emitter, integer, source, x87};
use crate::encode::{Opcode, Rm, Size, XORPS};

/// An SSE operation for a scalar or vector type.
pub fn sse(ty: Type, code: u8) -> Opcode {
    let prefix = match (ty, ty.lane()) {
        (Type::F32, _) => 0xf3,
        (Type::F64, _) => 0xf2,
        (_, Type::F32) => 0,
        _ => 0x66,
    };
    Opcode::prefixed(prefix, code)
}

pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let ty = emitter.func.ty(inst);
    if ty == Type::F80 {
        return x87::binary(emitter, inst, op, lhs, rhs);
    }
    let code = match op {
        BinaryOp::FAdd => 0x58,
        BinaryOp::FMul => 0x59,
        BinaryOp::FSub => 0x5c,
        _ => 0x5e,
    };
    let (lhs, rhs) = if op.is_commutative() {
        integer::in_best_order(emitter, inst, lhs, rhs)
    } else {
        (lhs, rhs)
    };
    let from = source(emitter, rhs);
    let to = emitter.def_from(inst, lhs);
    emitter.machine.op(sse(ty, code), to, from);
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    if ty == Type::F80 {
        return x87::unary(emitter, inst, op, arg);
    }
    let to = emitter.def_from(inst, arg);
    if op == UnaryOp::FSqrt {
        return emitter.machine.op(sse(ty, 0x51), to, to);
    }
    let bits = emitter.func.bits_of(ty.lane());
    let signs = (bits - 1..128)
        .step_by(bits as usize)
        .fold(0u128, |signs, bit| signs | 1 << bit);
    let (opcode, mask) = if op == UnaryOp::FNeg {
        (XORPS, signs)
    } else {
        (Opcode::escaped(0x54), !signs)
    };
    let mask = emitter.machine.pooled(&mask.to_le_bytes());
    emitter.machine.op(opcode, to, mask);
}

pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let from = emitter.func.ty(arg);
    let ty = emitter.func.ty(inst);
    if from == Type::F80 || ty == Type::F80 {
        return x87::convert(emitter, inst, arg);
    }
    let operand = source(emitter, arg);
    let to = emitter.def(inst);
    match op {
        CastOp::FloatConvert => {
            if operand != to.into() {
                emitter.machine.op(XORPS, to, to);
            }
            emitter.machine.op(sse(from, 0x5a), to, operand);
        }
        CastOp::SIntToFloat => {
            // It writes only part of its register, and would wait for the old contents.
            emitter.machine.op(XORPS, to, to);
            emitter
                .machine
                .op(sse(ty, 0x2a).at(Size::of(from)), to, operand);
        }
        CastOp::FloatToSInt => emitter
            .machine
            .op(sse(from, 0x2c).at(Size::of(ty)), to, operand),
        _ => match operand {
            Rm::Mem(mem) => super::memory::read(emitter, to, ty, mem),
            Rm::Reg(reg) if Width::of(ty) == Width::Word => {
                emitter
                    .machine
                    .op(Opcode::prefixed(0x66, 0x7e).at(Size::of(ty)), reg, to)
            }
            Rm::Reg(reg) => {
                emitter
                    .machine
                    .op(Opcode::prefixed(0x66, 0x6e).at(Size::of(ty)), to, reg)
            }
        },
    }
}

/// Emits a select as `min` or `max`, which give their second operand on a tie or a NaN, if it is
/// one.
pub fn minimum_or_maximum(
    emitter: &mut Emitter,
    inst: Value,
    cond: Value,
    then: Value,
    otherwise: Value,
) -> bool {
    let ty = emitter.func.ty(inst);
    let (
        Type::F32 | Type::F64,
        Some(Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        }),
    ) = (ty, emitter.folded(cond))
    else {
        return false;
    };
    // These instructions signal on any NaN.
    if !signals && super::watches_exceptions(emitter.func) {
        return false;
    }
    let cond = if (lhs, rhs) == (otherwise, then) {
        cond.swapped()
    } else {
        cond
    };
    if !matches!(cond, FloatCond::OLt | FloatCond::OGt)
        || ![(then, otherwise), (otherwise, then)].contains(&(lhs, rhs))
    {
        return false;
    }
    let from = source(emitter, otherwise);
    let to = emitter.def_from(inst, then);
    emitter.machine.op(
        sse(ty, if cond == FloatCond::OLt { 0x5d } else { 0x5f }),
        to,
        from,
    );
    true
}
