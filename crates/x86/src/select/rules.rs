//! What the selector tells the shared passes about itself.

use planum_codegen::{Fold, RegSet, Symbols, Width};
use planum_ir::{BinaryOp, CastOp, Function, Intrinsic, Op, Type, UnaryOp, Value};
use planum_target::{Relocation, TlsModel};

use super::{address, immediate, integer, vector};
use crate::machine::X86;
use crate::regs::{ALL, CALLEE_SAVED, RAX, RCX, RDX};

#[inline(always)]
pub fn selects(func: &Function, inst: Value) -> bool {
    use BinaryOp::*;
    let ty = func.ty(inst);
    match *func.op(inst) {
        Op::Load { .. } | Op::Store { .. } | Op::Index { .. } => true,
        _ if matches!(ty, Type::Vector(_)) => vector::selects(func, inst),
        Op::Binary { op, .. } => match ty {
            Type::I1 => matches!(op, And | Or | Xor),
            Type::I8 | Type::I16 => !op.is_division() && !matches!(op, SMulHigh | UMulHigh),
            _ => ty != Type::F128,
        },
        Op::Unary { op, .. } => {
            op != UnaryOp::Popcount
                && ty >= Type::I32
                && !(op == UnaryOp::FSqrt && ty == Type::F128)
        }
        Op::IntCompare { lhs, .. } => func.ty(lhs) != Type::I1,
        Op::FloatCompare { lhs, .. } => func.ty(lhs) != Type::F128,
        Op::Cast { op, arg } => {
            let from = func.ty(arg);
            match op {
                CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast => true,
                CastOp::UIntToFloat | CastOp::FloatToUInt => false,
                _ => from != ty && from.min(ty) >= Type::I32 && from.max(ty) != Type::F128,
            }
        }
        _ => true,
    }
}

#[inline]
pub fn folds(func: &Function, operand: Value, user: Value) -> Fold {
    let when = |holds: bool, fold: Fold| if holds { fold } else { Fold::No };
    match (*func.op(operand), *func.op(user)) {
        (Op::Load { .. }, _) => when(reads_from_memory(func, operand, user), Fold::Once),
        (
            Op::Index {
                base,
                index,
                stride,
            },
            user,
        ) => {
            let is_address = match user {
                Op::Load { .. } => true,
                Op::Store { value, .. } => value != operand,
                // Chains are folded two at a time, which bounds the work for each.
                Op::Index { index: outer, .. } => {
                    (func.op(index).is_constant() || func.op(outer).is_constant())
                        && !matches!(func.op(base), Op::Index { .. })
                }
                _ => false,
            };
            when(
                is_address,
                if matches!(stride, 1 | 2 | 4 | 8) || func.op(index).is_constant() {
                    Fold::Always
                } else {
                    Fold::Once
                },
            )
        }
        (Op::IntCompare { .. } | Op::FloatCompare { .. }, user) if func.ty(operand) == Type::I1 => {
            match user {
                Op::Branch { .. } => Fold::Always,
                Op::Select {
                    then, otherwise, ..
                } => when(then != operand && otherwise != operand, Fold::Always),
                Op::Cast {
                    op: CastOp::ZExt, ..
                } => Fold::Once,
                _ => Fold::No,
            }
        }
        (
            Op::Binary {
                op: BinaryOp::And, ..
            },
            Op::IntCompare { cond, rhs, .. },
        ) => when(
            cond.is_equality() && func.as_bits(rhs) == Some(0),
            Fold::Once,
        ),
        (
            Op::Binary {
                op: BinaryOp::And, ..
            },
            Op::Binary { lhs, rhs, .. },
        ) if rhs == operand && lhs != operand => when(
            shift_count(func, user).is_some_and(|count| count != operand),
            Fold::Always,
        ),
        (
            Op::Binary { op, lhs, .. },
            Op::Store {
                addr,
                offset,
                access,
                ..
            },
        ) => {
            let updates = matches!(*func.op(lhs), Op::Load { addr: from, offset: at, access }
                if at == offset && access.is_plain() && address::is_same(func, from, addr));
            let is_adjacent = || {
                std::iter::successors(func.next(lhs), |&inst| func.next(inst))
                    .take(8)
                    .find(|&inst| func.op(inst).effect() == planum_ir::Effect::Writes)
                    == Some(user)
            };
            let is_local = matches!(func.op(addr), Op::Slot { .. });
            when(
                updates
                    && access.is_plain()
                    && !is_local
                    && integer::alu(op).is_some()
                    && func.ty(operand).is_int()
                    && is_adjacent(),
                Fold::Once,
            )
        }
        (
            Op::Splat(lane),
            Op::Binary {
                op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr,
                lhs,
                ..
            },
        ) => when(lhs != operand && func.as_bits(lane).is_some(), Fold::Always),
        _ => Fold::No,
    }
}

/// The variable count of a shift, without a mask that the machine applies anyway.
pub fn shift_count(func: &Function, inst: Value) -> Option<Value> {
    use BinaryOp::*;
    let Op::Binary {
        op: Shl | LShr | AShr | RotateLeft,
        rhs,
        ..
    } = *func.op(inst)
    else {
        return None;
    };
    let ty = func.ty(inst);
    match *func.op(rhs) {
        _ if !ty.is_int() || func.as_bits(rhs).is_some() => None,
        Op::Binary {
            op: And, lhs, rhs, ..
        } if ty >= Type::I32 && func.as_int(rhs) == Some(i64::from(func.bits_of(ty)) - 1) => {
            Some(lhs)
        }
        _ => Some(rhs),
    }
}

/// Whether `user` can take a loaded value straight from memory.
#[inline]
fn reads_from_memory(func: &Function, load: Value, user: Value) -> bool {
    let ty = func.ty(load);
    if Width::of(ty) == Width::Quad {
        return false;
    }
    match *func.op(user) {
        Op::Cast { op, .. } => {
            matches!(op, CastOp::ZExt | CastOp::SExt)
                || (op != CastOp::Trunc && func.ty(user) != Type::F80)
        }
        Op::IntCompare { .. } | Op::FloatCompare { .. } => true,
        Op::Binary { op, rhs, .. } => {
            let is_updated = || {
                func.next(user).is_some_and(
                    |next| matches!(*func.op(next), Op::Store { value, .. } if value == user),
                )
            };
            let takes_memory = op.is_float() || op == BinaryOp::Mul || integer::alu(op).is_some();
            takes_memory && (rhs == load || op.is_commutative() || is_updated())
        }
        _ => false,
    }
}

pub fn clobbers(func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
    use BinaryOp::*;
    match *func.op(inst) {
        Op::Binary {
            op: SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh,
            ..
        } => RegSet::of(&[RAX, RDX]),
        Op::Binary {
            op: Shl | LShr | AShr | RotateLeft,
            rhs,
            ..
        } if func.ty(inst).is_int() && func.as_bits(rhs).is_none() => RCX.into(),
        Op::Atomic { .. } | Op::CompareSwap { .. } => RAX.into(),
        Op::ThreadLocal(global) if symbols[global].tls_model < TlsModel::InitialExec => {
            ALL - CALLEE_SAVED
        }
        _ => RegSet::EMPTY,
    }
}

pub fn is_costly(
    machine: &X86,
    func: &Function,
    constant: Value,
    user: Value,
    symbols: &Symbols,
) -> bool {
    let ty = func.ty(constant);
    match (*func.op(constant), *func.op(user)) {
        (
            _,
            Op::Call { .. }
            | Op::Asm { .. }
            | Op::Splat(_)
            | Op::Build(_)
            | Op::Intrinsic {
                kind: Intrinsic::Prefetch,
                ..
            },
        ) => false,
        (Op::Const(_), Op::Binary { .. } | Op::IntCompare { .. }) if ty == Type::I64 => {
            immediate(func, constant).is_none()
        }
        // Three such operands in memory made a loop that misses the cache a quarter slower.
        (Op::Const(_), Op::Binary { .. } | Op::FloatCompare { .. }) => {
            matches!(ty, Type::F32 | Type::F64)
        }
        (Op::Global { global, .. }, user) => {
            let is_indexed = matches!(user, Op::Index { .. })
                && machine.settings.relocation != Relocation::Static;
            is_indexed || !address::is_direct(machine, symbols[global])
        }
        _ => false,
    }
}
