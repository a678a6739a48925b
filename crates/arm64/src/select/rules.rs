//! What the selector tells the shared passes about itself.

use planum_codegen::{Fold, RegSet, Symbols, constant_bytes};
use planum_ir::BinaryOp::*;
use planum_ir::{CastOp, Function, Intrinsic, Op, Type, UnaryOp, Value};
use planum_target::{Rules, TlsModel};

use super::patterns::{self, Insertion, Shifted};
use super::{calls, compare, constant, memory, register_size};
use crate::code::Arm64;
use crate::isa::{Shift, Size, immediates};

#[inline(always)]
pub fn selects(machine: &Arm64, func: &Function, inst: Value) -> bool {
    let ty = func.ty(inst);
    match *func.op(inst) {
        Op::Load { .. } | Op::Store { .. } | Op::Index { .. } => true,
        op if matches!(ty, Type::Vector(_)) => match op {
            Op::Build(_) => constant_bytes(func, inst).is_some(),
            Op::Cast { op, .. } => op == CastOp::Bitcast,
            Op::Intrinsic { kind, .. } => matches!(kind, Intrinsic::Machine(_)),
            Op::Unary { .. }
            | Op::Binary { .. }
            | Op::IntCompare { .. }
            | Op::FloatCompare { .. } => false,
            _ => true,
        },
        Op::Binary { op, .. } => match ty {
            Type::I1 => matches!(op, And | Or | Xor),
            Type::I8 | Type::I16 => matches!(op, Add | Sub | Mul | And | Or | Xor | Shl),
            _ => ty != Type::F128,
        },
        Op::Unary { op, .. } => match op {
            UnaryOp::Popcount => ty >= Type::I32 && !machine.follows(Rules::NO_IMPLICIT_FLOAT),
            UnaryOp::ByteSwap => ty >= Type::I16,
            _ => ty >= Type::I32 && ty != Type::F128,
        },
        Op::IntCompare { lhs, .. } => func.ty(lhs) != Type::I1,
        Op::FloatCompare { lhs, .. } => func.ty(lhs) != Type::F128,
        Op::Cast { op, arg } => {
            let from = func.ty(arg);
            let keeps_bits = matches!(
                op,
                CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast
            );
            keeps_bits || (from != ty && from.min(ty) >= Type::I32 && from.max(ty) != Type::F128)
        }
        _ => true,
    }
}

#[inline]
fn when(holds: bool, fold: Fold) -> Fold {
    if holds { fold } else { Fold::No }
}

#[inline]
pub fn folds(func: &Function, operand: Value, user: Value) -> Fold {
    let ty = func.ty(operand);
    match (*func.op(operand), *func.op(user)) {
        (
            Op::Load { .. },
            Op::Cast {
                op: CastOp::ZExt | CastOp::SExt,
                ..
            },
        ) => Fold::Once,
        (Op::Load { .. }, Op::IntCompare { cond, .. }) => {
            when(ty < Type::I32 && cond.is_signed(), Fold::Once)
        }
        (Op::Index { index, stride, .. }, user_op) => {
            let (accessed, offset) = match user_op {
                Op::Load { offset, access, .. } if !access.ordering.acquires() => (user, offset),
                Op::Store {
                    value,
                    offset,
                    access,
                    ..
                } if value != operand && !access.ordering.releases() => (value, offset),
                _ => return Fold::No,
            };
            let is_near = memory::constant_step(func, index, stride)
                .is_some_and(|step| (-0x100..0x1000).contains(&step));
            let is_indexed = offset == 0
                && (stride == 1 || stride == func.size_of(func.ty(accessed)))
                && constant(func, index).is_none();
            when(is_near || is_indexed, Fold::Always)
        }
        (
            Op::IntCompare { .. } | Op::FloatCompare { .. } | Op::Binary { op: And | Or, .. },
            user_op,
        ) if ty == Type::I1 => folds_condition(func, operand, user_op),
        (Op::Cast { .. }, _) => when(folds_extension(func, operand, user), Fold::Once),
        (Op::Binary { .. }, _) if ty.is_int() && ty != Type::I1 => {
            when(folds_arithmetic(func, operand, user), Fold::Once)
        }
        _ => Fold::No,
    }
}

fn folds_condition(func: &Function, operand: Value, user: Op) -> Fold {
    let is_whole_comparison = |value: Value| matches!(*func.op(value), Op::IntCompare { lhs, .. } if func.ty(lhs) >= Type::I32);
    let fold = match *func.op(operand) {
        Op::Binary { lhs, rhs, .. } => when(
            is_whole_comparison(lhs) || is_whole_comparison(rhs),
            Fold::Once,
        ),
        // A repeated comparison would repeat all that is folded into it.
        Op::IntCompare { lhs, rhs, .. }
            if folds(func, lhs, operand) != Fold::No || folds(func, rhs, operand) != Fold::No =>
        {
            Fold::Once
        }
        _ => Fold::Always,
    };
    match user {
        Op::Branch { .. } => fold,
        Op::Select {
            then, otherwise, ..
        } => when(then != operand && otherwise != operand, fold),
        Op::Cast {
            op: CastOp::ZExt, ..
        } => when(fold != Fold::No, Fold::Once),
        Op::Binary { op: And | Or, .. } => when(is_whole_comparison(operand), Fold::Once),
        _ => Fold::No,
    }
}

#[inline]
fn folds_extension(func: &Function, operand: Value, user: Value) -> bool {
    let Some((source, extension)) = patterns::extended(func, operand) else {
        return false;
    };
    // A load extends for nothing.
    if matches!(*func.op(source), Op::Load { addr, .. } if !matches!(func.op(addr), Op::Slot { .. }))
    {
        return false;
    }
    match *func.op(user) {
        Op::Index { .. } => extension.from == Size::Single,
        Op::IntCompare { lhs, rhs, .. } => constant(func, lhs).or(constant(func, rhs)).is_none(),
        Op::Binary { op: Add, rhs, .. } => constant(func, rhs).is_none(),
        Op::Binary { op: Sub, rhs, .. } => rhs == operand,
        Op::Binary { .. } if let Some(shifted) = Shifted::of(func, user) => {
            shifted.shift != Shift::Rotate
        }
        Op::Binary {
            op: Mul, lhs, rhs, ..
        } => {
            let is_narrow =
                |factor| patterns::narrow_factor(func, factor, extension.is_signed).is_some();
            is_narrow(lhs) && is_narrow(rhs)
        }
        _ => false,
    }
}

/// A chain of folded instructions stays short: what is folded into a constant shift or a mask has
/// no such thing folded into it in turn.
#[inline]
fn folds_arithmetic(func: &Function, operand: Value, user: Value) -> bool {
    let Op::Binary { op, .. } = *func.op(operand) else {
        return false;
    };
    let shifted = Shifted::of(func, operand);
    let is_plain_shift = shifted.is_some_and(|own| own.shift != Shift::Rotate);
    let is_changed = || {
        patterns::inverted(func, operand)
            .or(patterns::negated(func, operand))
            .or(patterns::incremented(func, operand))
            .is_some()
    };
    let starts_chain = || {
        let source = shifted
            .map(|own| own.source)
            .or(patterns::masked(func, operand).map(|own| own.0));
        source.is_some_and(|source| {
            Shifted::of(func, source).is_none() && patterns::masked(func, source).is_none()
        })
    };
    match *func.op(user) {
        Op::Index { stride, .. } if patterns::negated(func, operand).is_some() => {
            stride.is_power_of_two()
        }
        Op::Index { stride, .. } => is_plain_shift && stride == 1,
        Op::Select { .. } => is_changed(),
        Op::IntCompare { cond, rhs, .. } => match constant(func, rhs) {
            Some(limit) => op == And && limit == 0 && cond.is_equality(),
            None => is_plain_shift && func.ty(operand) >= Type::I32,
        },
        Op::Binary { op: outer, rhs, .. } => match (outer, constant(func, rhs)) {
            (Add, None) => is_plain_shift || is_product(func, operand),
            (Sub, None) => rhs == operand && (is_plain_shift || is_product(func, operand)),
            (Or, None) if op == And => Insertion::of(func, user).is_some(),
            (And | Or | Xor, None) => {
                shifted.is_some() || patterns::inverted(func, operand).is_some()
            }
            (Shl | LShr | AShr | RotateLeft, None) => {
                rhs == operand && patterns::masked(func, operand).is_some()
            }
            (And, Some(_)) => is_plain_shift && starts_chain(),
            (Shl, Some(_)) => op == And && starts_chain(),
            (LShr | AShr, Some(_)) => op == Shl && starts_chain(),
            _ => false,
        },
        _ => false,
    }
}

/// Whether it takes a real multiplication.
fn is_product(func: &Function, value: Value) -> bool {
    let is_cheap = |factor: i64| factor.wrapping_sub(1).count_ones() == 1;
    matches!(*func.op(value), Op::Binary { op: Mul, rhs, .. } if !constant(func, rhs).is_some_and(is_cheap))
}

pub fn clobbers(func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
    match *func.op(inst) {
        Op::ThreadLocal(global) if symbols[global].tls_model < TlsModel::InitialExec => {
            calls::DESCRIPTOR_REGISTERS
        }
        _ => RegSet::EMPTY,
    }
}

pub fn is_costly(func: &Function, value: Value, user: Value) -> bool {
    let ty = func.ty(value);
    match (*func.op(value), *func.op(user)) {
        (
            _,
            Op::Call { .. } | Op::Asm { .. } | Op::Splat(_) | Op::Build(_) | Op::Intrinsic { .. },
        ) => false,
        (Op::Global { .. }, _) | (Op::Slot { .. }, Op::Index { .. }) => true,
        (Op::Const(bits), user) if ty.is_float() => {
            bits.get() != 0 || matches!(user, Op::Binary { .. } | Op::Select { .. })
        }
        (Op::Const(_), user_op) => match (constant(func, value).unwrap_or_default(), user_op) {
            (0, _) => false,
            (number, Op::IntCompare { cond, .. }) => {
                ty >= Type::I32 && compare::with_limit(cond, number, register_size(ty)).is_none()
            }
            (number, Op::Binary { op, rhs, .. }) => match op {
                Add | Sub if rhs == value => immediates::addend(number.wrapping_abs()).is_none(),
                And | Or | Xor => {
                    number != -1 && patterns::logical_bits(func, ty, number).is_none()
                }
                _ if Shifted::of(func, user).is_some() => false,
                Mul => is_product(func, user),
                _ => true,
            },
            (number, Op::Select { .. }) => number.unsigned_abs() > 1,
            (_, Op::Store { .. }) => true,
            _ => false,
        },
        _ => false,
    }
}
