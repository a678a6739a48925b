//! What the selector tells the shared passes about itself.

use planum_codegen::{Fold, RegSet, Symbols};
use planum_ir::{BinaryOp, CastOp, Function, Op, Type, UnaryOp, Value};
use planum_target::{MipsIsa, TlsModel};

use super::{constant, integer};
use crate::code::Mips;
use crate::regs::{CALLEE_SAVED, GENERAL, V1};

#[inline(always)]
pub fn selects(machine: &Mips, func: &Function, inst: Value) -> bool {
    use BinaryOp::*;
    let ty = func.ty(inst);
    let is_aligned =
        |ty: Type, access: planum_ir::Access| !ty.is_float() || access.align >= func.align_of(ty);
    match *func.op(inst) {
        Op::Load { access, .. } => is_aligned(ty, access),
        Op::Store { value, access, .. } => is_aligned(func.ty(value), access),
        Op::Binary { op, .. } => match ty {
            Type::I1 => matches!(op, And | Or | Xor),
            Type::I8 | Type::I16 => matches!(op, Add | Sub | Mul | And | Or | Xor | Shl),
            _ => op != RotateLeft || machine.has_release_2(),
        },
        Op::Unary { op, .. } => match op {
            UnaryOp::Clz => ty == Type::I32 && machine.has(MipsIsa::R1),
            UnaryOp::ByteSwap => ty >= Type::I16 && machine.has_release_2(),
            UnaryOp::FNeg | UnaryOp::FAbs => ty == Type::F32 || machine.has_release_2(),
            UnaryOp::FSqrt => machine.has(MipsIsa::II),
            UnaryOp::Ctz | UnaryOp::Popcount => false,
        },
        Op::IntCompare { lhs, .. } => func.ty(lhs) >= Type::I32,
        Op::Cast { op, arg } => match op {
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast => true,
            CastOp::UIntToFloat | CastOp::FloatToUInt => false,
            _ => func.ty(arg) != ty && func.ty(arg).min(ty) >= Type::I32,
        },
        _ => true,
    }
}

#[inline]
pub fn folds(machine: &Mips, func: &Function, operand: Value, user: Value) -> Fold {
    let when = |holds: bool, fold: Fold| if holds { fold } else { Fold::No };
    match (func.op(operand), func.op(user)) {
        (
            Op::Load { .. },
            Op::Cast {
                op: CastOp::ZExt | CastOp::SExt,
                ..
            },
        ) => Fold::Once,
        (&Op::Index { index, .. }, Op::Load { .. }) => {
            when(constant(func, index).is_some(), Fold::Always)
        }
        (&Op::Index { index, .. }, &Op::Store { value, .. }) => when(
            value != operand && constant(func, index).is_some(),
            Fold::Always,
        ),
        (Op::IntCompare { .. } | Op::FloatCompare { .. }, user) => match *user {
            Op::Branch { .. } => Fold::Once,
            Op::Select {
                then, otherwise, ..
            } => when(then != operand && otherwise != operand, Fold::Once),
            Op::Cast {
                op: CastOp::ZExt, ..
            } => Fold::Once,
            _ => Fold::No,
        },
        (
            Op::Binary {
                op: BinaryOp::LShr, ..
            },
            &Op::Binary {
                op: BinaryOp::And,
                lhs,
                rhs,
                ..
            },
        ) => when(
            machine.has_release_2() && integer::bit_field(func, lhs, rhs).is_some(),
            Fold::Once,
        ),
        (
            _,
            &Op::Binary {
                op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr,
                lhs,
                ..
            },
        ) => when(
            lhs != operand && integer::unmasked_count(func, operand).is_some(),
            Fold::Always,
        ),
        _ => Fold::No,
    }
}

pub fn clobbers(func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
    match *func.op(inst) {
        Op::ThreadLocal(global) if symbols[global].tls_model < TlsModel::InitialExec => {
            GENERAL - CALLEE_SAVED
        }
        Op::ThreadLocal(_) => V1.into(),
        _ => RegSet::EMPTY,
    }
}

pub fn is_costly(func: &Function, value: Value, user: Value) -> bool {
    match (*func.op(value), *func.op(user)) {
        (_, Op::Call { .. } | Op::Asm { .. }) => false,
        (Op::Global { .. }, _) => true,
        (Op::Const(_), _) if func.ty(value).is_float() => true,
        (Op::Const(_), user) => constant(func, value).is_some_and(|constant| match user {
            Op::IntCompare { cond, .. } if cond.is_equality() => constant != 0,
            Op::Binary {
                op: BinaryOp::And, ..
            } if (constant & constant.wrapping_add(1)) == 0 => false,
            Op::Binary {
                op: BinaryOp::SMulHigh | BinaryOp::UMulHigh | BinaryOp::Mul,
                ..
            } => true,
            Op::Binary { .. } | Op::IntCompare { .. } | Op::Store { .. } => {
                !(-0x8000..0x1_0000).contains(&constant)
            }
            _ => false,
        }),
        _ => false,
    }
}
