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
mod rules;
mod vector;
pub mod x87;

pub use compare::{Test, test};
pub use rules::{clobbers, folds, is_costly, selects, shift_count};

use planum_codegen::{Bank, Emitter, Reg};
use planum_ir::{Function, Op, Type, Value};

use crate::encode::{LEA, Mem, Rm, Size, XORPS};
use crate::machine::{X86, float_move};

type E<'a> = Emitter<'a, X86>;

#[inline]
pub fn instruction(e: &mut E, inst: Value) {
    let (op, ty) = (*e.func.op(inst), e.func.ty(inst));
    let is_int = ty.is_int() || ty == Type::Ptr;
    match op {
        Op::Load { addr, offset, .. } => memory::load(e, inst, addr, offset),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => memory::store(e, value, addr, offset, access),
        Op::Call { .. } => calls::call(e, inst),
        Op::Return(value) => calls::ret(e, value),
        Op::Index { .. } => address::index(e, inst),
        Op::Select {
            cond,
            then,
            otherwise,
        } => compare::select(e, inst, cond, then, otherwise),
        Op::Build(_) | Op::Splat(_) | Op::Extract { .. } => vector::instruction(e, inst),
        Op::Unary { .. }
        | Op::Binary { .. }
        | Op::IntCompare { .. }
        | Op::FloatCompare { .. }
        | Op::Cast { .. }
            if matches!(ty, Type::Vector(_)) =>
        {
            vector::instruction(e, inst)
        }
        Op::Binary { op, lhs, rhs, .. } if is_int => integer::binary(e, inst, op, lhs, rhs),
        Op::Binary { op, lhs, rhs, .. } => float::binary(e, inst, op, lhs, rhs),
        Op::Unary { op, arg } if is_int => integer::unary(e, inst, op, arg),
        Op::Unary { op, arg } => float::unary(e, inst, op, arg),
        Op::Cast { op, arg } if is_int && e.func.ty(arg).is_int() => {
            integer::cast(e, inst, op, arg)
        }
        Op::Cast { op, arg } => float::cast(e, inst, op, arg),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(e, inst, inst),
        Op::Atomic {
            op, addr, value, ..
        } => memory::atomic(e, inst, op, addr, value),
        Op::CompareSwap {
            addr,
            expected,
            new,
            ..
        } => memory::compare_swap(e, inst, addr, expected, new),
        Op::Fence(ordering) => memory::fence(e, ordering),
        Op::ThreadLocal(global) => address::thread_local(e, inst, global),
        Op::Intrinsic { kind, args } => calls::intrinsic(e, inst, kind, e.func.list(args)),
        Op::Asm { .. } => e.inline_asm(inst),
        // It keeps a return address inside the function, and a stray path from running on.
        Op::Unreachable => e.m.bytes(&UD2),
        _ => unreachable!("the legalizer or the emitter has dealt with {op:?}"),
    }
}

const UD2: [u8; 2] = [0x0f, 0x0b];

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
fn source(e: &mut E, value: Value) -> Rm {
    if let Some(operand) = e.operand(value) {
        return operand.into();
    }
    match *e.func.op(value) {
        Op::Load { addr, offset, .. } => address::of(e, addr, offset).into(),
        Op::Const(bits) if e.func.ty(value).is_float() => {
            pooled(e, e.func.ty(value), bits.get()).into()
        }
        _ => e.reg(value).into(),
    }
}

/// An integer operand that is read as 32 bits even if it is narrower.
#[inline]
fn widened_source(e: &mut E, value: Value) -> Rm {
    if Size::of(e.func.ty(value)) < Size::Long {
        e.reg(value).into()
    } else {
        source(e, value)
    }
}

fn pooled(e: &mut E, ty: Type, bits: u128) -> Mem {
    e.m.pooled(&bits.to_le_bytes()[..e.func.size_of(ty) as usize])
}

#[inline]
pub fn materialize(e: &mut E, reg: Reg, value: Value) {
    let ty = e.func.ty(value);
    match *e.func.op(value) {
        Op::Const(bits) if reg.bank() == Bank::Int => e.m.load_imm(reg, bits.low()),
        Op::Const(bits) => float_constant(e, reg, ty, bits.get()),
        Op::Load { addr, offset, .. } => {
            let mem = address::of(e, addr, offset);
            memory::read(e, reg, ty, mem);
        }
        Op::Slot { .. } | Op::Index { .. } => {
            let mem = address::computed(e, value, 0);
            e.m.op(LEA.at(Size::Quad), reg, mem);
        }
        Op::Global { .. } | Op::Routine(_) => address::symbol(e, reg, value),
        Op::Undef if ty == Type::I1 => e.m.load_imm(reg, 0),
        Op::Undef => {}
        op => unreachable!("{op:?} is folded only where its user expects it"),
    }
}

fn float_constant(e: &mut E, reg: Reg, ty: Type, bits: u128) {
    if bits == 0 {
        return e.m.op(XORPS, reg, reg);
    }
    let mem = pooled(e, ty, bits);
    e.m.op(float_move(planum_codegen::Width::of(ty), false), reg, mem);
}
