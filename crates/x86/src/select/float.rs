//! Scalar floating point in SSE registers.

use planum_codegen::Width;
use planum_ir::{BinaryOp, CastOp, FloatCond, Op, Type, UnaryOp, Value};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row, Size};

use super::{Emitter, integer, memory, source, watches_exceptions, x87};
use crate::code::{NO_SOURCE, Rm, operand_size};

/// The one of two rows that is for `f32` or for `f64`.
#[inline]
pub fn by_precision(ty: Type, single: &'static Row, double: &'static Row) -> &'static Row {
    if ty == Type::F32 { single } else { double }
}

/// Defines `inst` by a row with two sources, of which the second has its place already.
#[inline]
fn combine(emitter: &mut Emitter, inst: Value, row: &'static Row, first: Value, second: Rm) {
    if !emitter.machine.has(planum_target::Extensions::AVX) {
        let to = emitter.def_from(inst, first);
        return emitter.machine.op(row.opcode, to, second);
    }
    let first = emitter.reg(first);
    let to = emitter.def(inst);
    let simd = emitter.machine.sse(row);
    emitter.machine.simd(simd, to, first, second);
}

pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let ty = emitter.func.ty(inst);
    if ty == Type::F80 {
        return x87::binary(emitter, inst, op, lhs, rhs);
    }
    let row = match op {
        BinaryOp::FAdd => by_precision(ty, &ADDSS, &ADDSD),
        BinaryOp::FMul => by_precision(ty, &MULSS, &MULSD),
        BinaryOp::FSub => by_precision(ty, &SUBSS, &SUBSD),
        _ => by_precision(ty, &DIVSS, &DIVSD),
    };
    let (lhs, rhs) = if op.is_commutative() {
        integer::in_best_order(emitter, inst, lhs, rhs)
    } else {
        (lhs, rhs)
    };
    let from = source(emitter, rhs);
    combine(emitter, inst, row, lhs, from);
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    if ty == Type::F80 {
        return x87::unary(emitter, inst, op, arg);
    }
    if op == UnaryOp::FSqrt {
        let to = emitter.def_from(inst, arg);
        let simd = emitter.machine.sse(by_precision(ty, &SQRTSS, &SQRTSD));
        return emitter.machine.simd(simd, to, to, to);
    }
    let sign = 1u128 << (emitter.func.bits_of(ty) - 1);
    let (row, mask) = match op {
        UnaryOp::FNeg => (&XORPS, sign),
        _ => (&ANDPS, !sign),
    };
    let mask = emitter.machine.pooled(&mask.to_le_bytes());
    combine(emitter, inst, row, arg, mask.into());
}

pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let from = emitter.func.ty(arg);
    let ty = emitter.func.ty(inst);
    if from == Type::F80 || ty == Type::F80 {
        return x87::convert(emitter, inst, arg);
    }
    let operand = source(emitter, arg);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    let is_quad = operand_size(ty) == Size::Quad;
    match (op, operand) {
        (CastOp::FloatConvert | CastOp::SIntToFloat, _) => {
            let simd = match op {
                CastOp::FloatConvert => machine.sse(by_precision(from, &CVTSS2SD, &CVTSD2SS)),
                _ => machine
                    .sse(by_precision(ty, &CVTSI2SS, &CVTSI2SD))
                    .at(operand_size(from)),
            };
            // It writes only part of its register, and would wait for the old contents.
            if operand != to.into() {
                machine.clear_vector(to);
            }
            machine.simd(simd, to, to, operand);
        }
        (CastOp::FloatToSInt, _) => {
            let simd = machine.sse(by_precision(from, &CVTTSS2SI, &CVTTSD2SI));
            machine.simd(simd.at(operand_size(ty)), to, NO_SOURCE, operand);
        }
        (_, Rm::Mem(mem)) => memory::read(emitter, to, ty, mem),
        (_, Rm::Reg(reg)) if Width::of(ty) == Width::Word => {
            let row = if is_quad { &MOVQ_TO_GENERAL } else { &MOVD_TO };
            machine.simd_unary(row, Length::X, reg, to);
        }
        (_, Rm::Reg(reg)) => {
            let row = if is_quad { &MOVQ_FROM_GENERAL } else { &MOVD };
            machine.simd_unary(row, Length::X, to, reg);
        }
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
    if !signals && watches_exceptions(emitter.func) {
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
    let row = match cond {
        FloatCond::OLt => by_precision(ty, &MINSS, &MINSD),
        _ => by_precision(ty, &MAXSS, &MAXSD),
    };
    combine(emitter, inst, row, then, from);
    true
}
