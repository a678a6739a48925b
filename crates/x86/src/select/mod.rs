//! Instruction selection.
//!
//! The bits of a register above its value's type are unspecified, except that an `i1` is 0 or 1 in
//! its low 32 bits. An `f80` lives in memory or in a vector register, and visits the x87 only for
//! each operation on it.

mod address;
mod calls;
mod compare;
mod float;
mod integer;
mod memory;
mod row;
mod rules;
mod sums;
mod vector;
mod wide;
pub mod x87;

pub use address::is_near_and_direct;
pub use compare::{Test, test};
pub use rules::{clobbers, folds, hints, is_costly, selects, shift_count, shifts_by_cl};
pub use wide::steps as wide_steps;

use planum_codegen::{Bank, Reg, Width};
use planum_ir::{Function, Intrinsic, Op, Type, Value};
use planum_x86_isa::Size;
use planum_x86_isa::table::{LEA, UD2};

use crate::code::{Mem, Rm, X86, operand_size};
use crate::own::{constant_bytes, is_filled_with, watches_exceptions};

type Emitter<'a> = planum_codegen::Emitter<'a, X86>;

#[inline]
pub fn instruction(emitter: &mut Emitter, inst: Value) {
    let op = emitter.func.op(inst);
    let ty = emitter.func.ty(inst);
    let is_int = || ty.is_int() || ty == Type::Ptr;
    match *op {
        Op::Load { addr, offset, .. } => memory::load(emitter, inst, addr, offset),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => memory::store(emitter, value, addr, offset, access),
        Op::Call { .. } => calls::call(emitter, inst),
        Op::Return(value) => calls::ret(emitter, inst, value),
        Op::Index { .. } => address::index(emitter, inst),
        Op::Select {
            cond,
            then,
            otherwise,
        } => compare::select(emitter, inst, cond, then, otherwise),
        Op::Build(_) | Op::Splat(_) => vector::instruction(emitter, inst),
        Op::Binary { op, lhs, rhs, .. } if is_int() => integer::binary(emitter, inst, op, lhs, rhs),
        Op::Binary { op, lhs, rhs, .. } => float::binary(emitter, inst, op, lhs, rhs),
        Op::Unary { op, arg } if is_int() => integer::unary(emitter, inst, op, arg),
        Op::Unary { op, arg } => float::unary(emitter, inst, op, arg),
        Op::Cast { op, arg } if is_int() && emitter.func.ty(arg).is_int() => {
            integer::cast(emitter, inst, op, arg)
        }
        Op::Cast { op, arg } => float::cast(emitter, inst, op, arg),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(emitter, inst, inst),
        Op::Atomic {
            op, addr, value, ..
        } => memory::atomic(emitter, inst, op, addr, value),
        Op::CompareSwap {
            addr,
            expected,
            new,
            ..
        } => memory::compare_swap(emitter, inst, addr, expected, new),
        Op::Fence(ordering) => memory::fence(emitter, ordering),
        Op::ThreadLocal(global) => address::thread_local(emitter, inst, global),
        Op::Intrinsic {
            kind: Intrinsic::Machine(_),
            ..
        } => match wide::Step::of(emitter.func, inst) {
            Some(step) => step.emit(emitter, inst),
            None => row::instruction(emitter, inst),
        },
        Op::Intrinsic { kind, args } => {
            calls::intrinsic(emitter, inst, kind, emitter.func.list(args))
        }
        Op::Asm { .. } => emitter.inline_asm(inst),
        // It keeps a return address inside the function, and a stray path from running on.
        Op::Unreachable => emitter.machine.bare(&UD2),
        _ => unreachable!("the legalizer or the emitter has dealt with {op:?}"),
    }
}

/// A constant of at most 64 bits, if it can be an instruction's 32-bit immediate.
#[inline]
pub fn immediate(func: &Function, value: Value) -> Option<i32> {
    let Op::Const(bits) = *func.op(value) else {
        return None;
    };
    match func.ty(value) {
        Type::I8 => Some((bits.low() as i8).into()),
        Type::I16 => Some((bits.low() as i16).into()),
        Type::I1 | Type::I32 | Type::F32 => Some(bits.low() as i32),
        Type::I64 | Type::Ptr | Type::F64 => i32::try_from(bits.low() as i64).ok(),
        _ => None,
    }
}

/// An operand that is read at the size of its own type, from wherever it is.
#[inline]
fn source(emitter: &mut Emitter, value: Value) -> Rm {
    if let Some(operand) = emitter.operand(value) {
        return operand.into();
    }
    match *emitter.func.op(value) {
        Op::Load { addr, offset, .. } => address::of(emitter, addr, offset).into(),
        Op::Const(bits) if emitter.func.ty(value).is_float() => {
            pooled(emitter, emitter.func.ty(value), bits.get()).into()
        }
        // Zero is made in a register for nothing.
        Op::Build(_) | Op::Splat(_)
            if !is_filled_with(emitter.func, value, 0)
                && let Some(bytes) = constant_bytes(emitter.func, value) =>
        {
            emitter.machine.pooled(&bytes).into()
        }
        _ => emitter.reg(value).into(),
    }
}

/// An integer operand that is read as 32 bits even if it is narrower.
#[inline]
fn widened_source(emitter: &mut Emitter, value: Value) -> Rm {
    if operand_size(emitter.func.ty(value)) < Size::Long {
        emitter.reg(value).into()
    } else {
        source(emitter, value)
    }
}

fn pooled(emitter: &mut Emitter, ty: Type, bits: u128) -> Mem {
    emitter
        .machine
        .pooled(&bits.to_le_bytes()[..emitter.func.size_of(ty) as usize])
}

#[inline]
pub fn materialize(emitter: &mut Emitter, reg: Reg, value: Value) {
    let ty = emitter.func.ty(value);
    match *emitter.func.op(value) {
        Op::Const(bits) if reg.bank() == Bank::Int => emitter.machine.load_imm(reg, bits.low()),
        Op::Const(bits) => {
            let bytes = &bits.get().to_le_bytes()[..emitter.func.size_of(ty) as usize];
            vector::constant(emitter.machine, reg, bytes, Width::of(ty));
        }
        Op::Build(_) | Op::Splat(_) if let Some(bytes) = constant_bytes(emitter.func, value) => {
            vector::constant(emitter.machine, reg, &bytes, Width::of(ty));
        }
        Op::Load { addr, offset, .. } => {
            let mem = address::of(emitter, addr, offset);
            memory::read(emitter, reg, ty, mem);
        }
        Op::Slot { .. } | Op::Index { .. } => {
            let mem = address::computed(emitter, value, 0);
            emitter.machine.op(LEA.at(Size::Quad), reg, mem);
        }
        Op::Global { .. } | Op::Routine(_) => address::symbol(emitter, reg, value),
        Op::Undef if ty == Type::I1 => emitter.machine.load_imm(reg, 0),
        Op::Undef => {}
        ref op => unreachable!("{op:?} is folded only where its user expects it"),
    }
}
