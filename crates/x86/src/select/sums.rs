//! Sums that take in the work of a term: by `lea` a third term or a scaled one, and by `adc` a
//! carry. Also the small products that `lea` can make.

use planum_codegen::Bank;
use planum_ir::{BinaryOp, CastOp, Function, IntCond, Op, Type, Value};
use planum_x86_isa::Size;
use planum_x86_isa::table::LEA;

use super::{Emitter, immediate, source};
use crate::code::{Alu, Base, Mem, Shift, operand_size};

/// A term as an index register, and the logarithm of its scale.
fn as_scaled(func: &Function, term: Value) -> Option<(Value, u8)> {
    match *func.op(term) {
        Op::Binary {
            op: BinaryOp::Shl,
            lhs,
            rhs,
            ..
        } if let Some(count @ 1..=3) = func.as_bits(rhs) => Some((lhs, count as u8)),
        _ => None,
    }
}

/// A sum of two values that are in registers anyway.
fn as_plain_sum(func: &Function, term: Value) -> Option<(Value, Value)> {
    let Op::Binary {
        op: BinaryOp::Add,
        lhs,
        rhs,
        ..
    } = *func.op(term)
    else {
        return None;
    };
    // Otherwise it may fold an operand of its own.
    let is_plain = |value: Value| {
        let op = func.op(value);
        let may_fold = matches!(op, Op::Load { .. }) || as_scaled(func, value).is_some();
        !op.is_constant() && !may_fold && as_carry(func, value).is_none()
    };
    (is_plain(lhs) && is_plain(rhs)).then_some((lhs, rhs))
}

/// Whether one `lea` does both a sum and its `term`.
pub fn joins_sum(func: &Function, term: Value, sum: Value) -> bool {
    let Op::Binary { lhs, rhs, .. } = *func.op(sum) else {
        return false;
    };
    let other = if term == lhs { rhs } else { lhs };
    let is_loaded = |value: Value| matches!(func.op(value), Op::Load { .. });
    if !matches!(func.ty(sum), Type::I32 | Type::I64)
        || lhs == rhs
        || is_loaded(other)
        || as_carry(func, other).is_some()
    {
        return false;
    }
    match as_scaled(func, term) {
        Some(_) => term == lhs || as_scaled(func, lhs).is_none(),
        None => as_plain_sum(func, term).is_some() && immediate(func, other).is_some(),
    }
}

/// Emits a sum with a folded term, if it has one.
#[inline]
pub fn with_folded_term(emitter: &mut Emitter, inst: Value, lhs: Value, rhs: Value) -> Option<()> {
    let func = emitter.func;
    let is_folded = |term: Value| matches!(emitter.folded(term), Some(Op::Binary { .. }));
    let (term, other) = [(lhs, rhs), (rhs, lhs)]
        .into_iter()
        .find(|&(term, _)| is_folded(term))?;
    let mem = match (as_scaled(func, term), immediate(func, other)) {
        (Some((index, scale)), Some(disp)) => Mem {
            base: Base::None,
            index: Some((emitter.reg(index), scale)),
            disp,
        },
        (Some((index, scale)), None) => {
            let base = emitter.reg(other);
            Mem::indexed(base, emitter.reg(index), scale)
        }
        (None, disp) => {
            let (first, second) = as_plain_sum(func, term)?;
            let base = emitter.reg(first);
            let index = emitter.reg(second);
            Mem {
                disp: disp?,
                ..Mem::indexed(base, index, 0)
            }
        }
    };
    let to = emitter.def(inst);
    emitter
        .machine
        .op(LEA.at(operand_size(func.ty(inst))), to, mem);
    Some(())
}

/// The comparison of a term that is 1 if one unsigned number is below another, and else 0.
fn as_carry(func: &Function, term: Value) -> Option<Value> {
    match *func.op(term) {
        Op::Cast {
            op: CastOp::ZExt,
            arg,
        } => match *func.op(arg) {
            Op::IntCompare {
                cond: IntCond::ULt, ..
            } => Some(arg),
            Op::IntCompare {
                cond: IntCond::UGt,
                rhs,
                ..
            } if !func.op(rhs).is_constant() => Some(arg),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a sum or a difference can take its `term` from the carry flag.
pub fn is_carry_of(func: &Function, term: Value, user: Value) -> bool {
    let Op::Binary { op, lhs, rhs, .. } = *func.op(user) else {
        return false;
    };
    let is_taken = match op {
        BinaryOp::Add => term == rhs || as_carry(func, rhs).is_none(),
        BinaryOp::Sub => term == rhs,
        _ => false,
    };
    let other = if term == lhs { rhs } else { lhs };
    is_taken
        && lhs != rhs
        && matches!(func.ty(user), Type::I32 | Type::I64)
        && !matches!(func.op(other), Op::Load { .. })
        && as_carry(func, term).is_some()
}

/// Emits a sum or a difference with a folded carry, if it has one.
#[inline]
pub fn with_carry(
    emitter: &mut Emitter,
    inst: Value,
    op: Alu,
    lhs: Value,
    rhs: Value,
) -> Option<()> {
    let func = emitter.func;
    let is_folded = |term: Value| matches!(emitter.folded(term), Some(Op::Cast { .. }));
    let (term, other) = [(rhs, lhs), (lhs, rhs)]
        .into_iter()
        .find(|&(term, _)| is_folded(term))?;
    let comparison = as_carry(func, term)?;
    let size = operand_size(func.ty(inst));
    let Some(Op::IntCompare { cond, lhs, rhs }) = emitter.folded(comparison) else {
        let bit = emitter.temp(Bank::Int);
        let from = source(emitter, comparison);
        emitter.machine.zero_extend(Size::Byte, bit, from);
        let to = emitter.def_from(inst, other);
        let plain = if op == Alu::AddWithCarry {
            Alu::Add
        } else {
            Alu::Sub
        };
        emitter.machine.alu(plain, size, to, bit);
        return Some(());
    };
    let (below, above) = if cond == IntCond::ULt {
        (lhs, rhs)
    } else {
        (rhs, lhs)
    };
    let compared = operand_size(func.ty(below));
    let left = emitter.reg(below);
    if let Some(limit) = immediate(func, above) {
        emitter.machine.alu_imm(Alu::Cmp, compared, left, limit);
    } else {
        let right = source(emitter, above);
        emitter.machine.alu(Alu::Cmp, compared, left, right);
    }
    emitter.machine.flags_live = true;
    let to = emitter.def_from(inst, other);
    emitter.machine.alu_imm(op, size, to, 0);
    emitter.machine.flags_live = false;
    Some(())
}

/// Emits a product as two steps of one cycle each, where `imul` takes three.
pub fn multiply_in_two_steps(
    emitter: &mut Emitter,
    inst: Value,
    lhs: Value,
    factor: i32,
) -> Option<()> {
    let scale_for = |factor: i32| matches!(factor, 3 | 5 | 9).then(|| (factor - 1).ilog2() as u8);
    let divides = |first: &i32| factor > 0 && factor % first == 0;
    let is_easy =
        |first: &i32| (factor / first).count_ones() == 1 || scale_for(factor / first).is_some();
    let first = [3, 5, 9].into_iter().filter(divides).find(is_easy)?;
    let second = factor / first;
    let lea = LEA.at(operand_size(emitter.func.ty(inst)).widened());
    let from = emitter.reg(lhs);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    machine.op(lea, to, Mem::indexed(from, from, scale_for(first)?));
    match scale_for(second) {
        Some(scale) => machine.op(lea, to, Mem::indexed(to, to, scale)),
        None => {
            let size = operand_size(emitter.func.ty(inst)).widened();
            machine.unary_imm(
                Shift::Left.by_immediate().at(size),
                to,
                second.ilog2() as i32,
                1,
            );
        }
    }
    Some(())
}
