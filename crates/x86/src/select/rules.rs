//! What the selector tells the shared passes about itself.

use planum_codegen::{Fold, Hint, RegSet, Symbols, Width};
use planum_ir::{BinaryOp, CastOp, Function, Intrinsic, Op, Type, UnaryOp, Value};
use planum_target::{Extensions, OptLevel, Relocation, TlsModel};

use super::wide::Step;
use super::{address, immediate, integer, row, sums, vector};
use crate::code::X86;
use crate::own::{RowOp, constant_bytes};
use crate::regs::{ALL, CALLEE_SAVED, RAX, RCX, RDX};

#[inline(always)]
pub fn selects(machine: &X86, func: &Function, inst: Value) -> bool {
    use BinaryOp::*;
    let ty = func.ty(inst);
    match *func.op(inst) {
        Op::Load { .. } | Op::Store { .. } | Op::Index { .. } => true,
        _ if matches!(ty, Type::Vector(_)) => vector::selects(machine, func, inst),
        Op::Extract { .. } => false,
        Op::Binary { op, .. } => match ty {
            Type::I1 => matches!(op, And | Or | Xor),
            Type::I8 | Type::I16 => !op.is_division() && !matches!(op, SMulHigh | UMulHigh),
            _ => ty != Type::F128,
        },
        Op::Unary { op, .. } => {
            (op != UnaryOp::Popcount || machine.has(Extensions::POPCNT))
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
pub fn folds(machine: &X86, func: &Function, operand: Value, user: Value) -> Fold {
    let when = |holds: bool, fold: Fold| if holds { fold } else { Fold::No };
    match (func.op(operand), func.op(user)) {
        (Op::Build(_) | Op::Splat(_), _) => {
            when(constant_bytes(func, operand).is_some(), Fold::Always)
        }
        (
            &Op::Binary {
                op: BinaryOp::And,
                lhs,
                rhs,
                ..
            },
            _,
        ) if machine.has(Extensions::BMI)
            && (is_bit_manipulation(func, lhs, operand)
                || is_bit_manipulation(func, rhs, operand)) =>
        {
            Fold::No
        }
        (
            Op::Load { .. } | Op::Index { .. },
            Op::Intrinsic {
                kind: Intrinsic::Machine(_),
                ..
            },
        ) => match Step::of(func, user) {
            Some(step) => step.folds(func, operand),
            None => row::folds(machine, func, operand, user),
        },
        (Op::Intrinsic { .. }, Op::Branch { .. }) => {
            let is_condition =
                RowOp::of(func, operand).is_some_and(|(op, _)| op.condition.is_some());
            when(is_condition, Fold::Once)
        }
        (Op::Load { .. }, Op::Splat(_)) => when(
            vector::broadcast(machine, func.ty(user)).is_some(),
            Fold::Once,
        ),
        (Op::Load { .. }, _) => when(reads_from_memory(func, operand, user), Fold::Once),
        (
            &Op::Index {
                base,
                index,
                stride,
            },
            user,
        ) => {
            let is_address = match *user {
                Op::Load { .. }
                | Op::Intrinsic {
                    kind: Intrinsic::Prefetch,
                    ..
                } => true,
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
            match *user {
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
            &Op::IntCompare { cond, rhs, .. },
        ) => when(
            cond.is_equality() && func.as_bits(rhs) == Some(0),
            Fold::Once,
        ),
        (Op::Binary { .. } | Op::Cast { .. }, &Op::Binary { lhs, rhs, .. })
            if rhs == operand
                && lhs != operand
                && shift_count(func, user).is_some_and(|count| count != operand) =>
        {
            Fold::Always
        }
        (
            Op::Binary { .. },
            Op::Binary {
                op: BinaryOp::And, ..
            },
        ) => when(
            machine.has(Extensions::BMI) && is_bit_manipulation(func, operand, user),
            Fold::Once,
        ),
        (Op::Cast { .. }, Op::Binary { .. }) if machine.settings.opt_level != OptLevel::O0 => {
            when(sums::is_carry_of(func, operand, user), Fold::Once)
        }
        (
            Op::Binary { .. },
            Op::Binary {
                op: BinaryOp::Add, ..
            },
        ) if machine.settings.opt_level != OptLevel::O0 => {
            when(sums::joins_sum(func, operand, user), Fold::Once)
        }
        (
            &Op::Binary { op, lhs, .. },
            &Op::Store {
                addr,
                offset,
                access,
                ..
            },
        ) => {
            /// Looking no further for the store keeps the walk over a block linear.
            const MOST_BETWEEN: usize = 8;
            let updates = matches!(*func.op(lhs), Op::Load { addr: from, offset: at, access }
                if at == offset && access.is_plain() && address::is_same(func, from, addr));
            let is_adjacent = || {
                std::iter::successors(func.next(lhs), |&inst| func.next(inst))
                    .take(MOST_BETWEEN)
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
        _ => Fold::No,
    }
}

/// Whether an `and` and its operand are `andn` or `blsr`. The `and` must keep an instruction of its
/// own, and the operand must be the first such one.
fn is_bit_manipulation(func: &Function, operand: Value, user: Value) -> bool {
    let Op::Binary { lhs, rhs, .. } = *func.op(user) else {
        return false;
    };
    let fits = |inner: Value, other: Value| match *func.op(inner) {
        Op::Binary { op, lhs, rhs, .. } if func.as_int(rhs) == Some(-1) => {
            op == BinaryOp::Xor || (op == BinaryOp::Add && lhs == other)
        }
        _ => false,
    };
    let is_chosen = match operand == lhs {
        true => fits(lhs, rhs),
        false => fits(rhs, lhs) && !fits(lhs, rhs),
    };
    let has_constant = func.op(lhs).is_constant() || func.op(rhs).is_constant();
    matches!(func.ty(user), Type::I32 | Type::I64) && lhs != rhs && is_chosen && !has_constant
}

/// Whether a shift by a variable count needs that in `cl`.
pub fn shifts_by_cl(machine: &X86, func: &Function, inst: Value) -> bool {
    let is_rotation = matches!(
        func.op(inst),
        Op::Binary {
            op: BinaryOp::RotateLeft,
            ..
        }
    );
    !machine.has(Extensions::BMI2) || is_rotation || func.ty(inst) < Type::I32
}

pub fn hints(machine: &X86, func: &Function, inst: Value, index: usize, report: impl FnMut(Hint)) {
    match Step::of(func, inst) {
        Some(step) => step.hints(index, report),
        None => row::hints(machine, func, inst, report),
    }
}

/// The variable count of a shift, without a mask or an extension, since the machine reads only its
/// low bits.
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
        // A load extends as it goes.
        Op::Cast {
            op: CastOp::ZExt | CastOp::SExt,
            arg,
        } if func.ty(arg) != Type::I1 && !matches!(func.op(arg), Op::Load { .. }) => Some(arg),
        _ => Some(rhs),
    }
}

/// Whether `user` can take a loaded value straight from memory.
#[inline]
fn reads_from_memory(func: &Function, load: Value, user: Value) -> bool {
    let ty = func.ty(load);
    if !matches!(Width::of(ty), Width::Word | Width::Single | Width::Double) {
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

pub fn clobbers(machine: &X86, func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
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
        } if func.as_bits(rhs).is_none() && shifts_by_cl(machine, func, inst) => RCX.into(),
        Op::Intrinsic {
            kind: Intrinsic::Machine(_),
            ..
        } => {
            Step::of(func, inst).map_or_else(|| row::clobbers(machine, func, inst), Step::clobbers)
        }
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
        (Op::Const(_), Op::Binary { .. } | Op::FloatCompare { .. } | Op::Select { .. }) => {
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
