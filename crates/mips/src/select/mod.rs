//! Instruction selection.
//!
//! The bits of a register above its value's type are unspecified, except that an `i1` is 0 or 1.

mod atomic;
mod calls;
mod compare;
mod float;
mod integer;
mod memory;
mod rules;

pub use compare::test;
pub use rules::{clobbers, folds, is_costly, selects};

use planum_codegen::{Bank, Emitter, Reg};
use planum_ir::{Function, Op, Ordering, Type, Value};

use crate::isa::{ADDIU, SYNC, TEQ};
use crate::machine::Mips;
use crate::regs::ZERO;

type E<'a> = Emitter<'a, Mips>;

#[inline]
pub fn instruction(e: &mut E, inst: Value) {
    let (op, is_float) = (*e.func.op(inst), e.func.ty(inst).is_float());
    match op {
        Op::Load { .. } => memory::load(e, inst, inst, false),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => memory::store(e, value, addr, offset, access),
        Op::Call { .. } => calls::call(e, inst),
        Op::Return(value) => calls::ret(e, value),
        Op::Index {
            base,
            index,
            stride,
        } => memory::index(e, inst, base, index, stride),
        Op::Select {
            cond,
            then,
            otherwise,
        } => compare::select(e, inst, cond, then, otherwise),
        Op::Binary { op, lhs, rhs, .. } if is_float => float::binary(e, inst, op, lhs, rhs),
        Op::Binary { op, lhs, rhs, .. } => integer::binary(e, inst, op, lhs, rhs),
        Op::Unary { op, arg } if is_float => float::unary(e, inst, op, arg),
        Op::Unary { op, arg } => integer::unary(e, inst, op, arg),
        Op::Cast { op, arg } if is_float || e.func.ty(arg).is_float() => {
            float::cast(e, inst, op, arg)
        }
        Op::Cast { op, arg } => integer::cast(e, inst, op, arg),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(e, inst, inst),
        Op::Atomic { .. } | Op::CompareSwap { .. } => atomic::update(e, inst),
        Op::Fence(Ordering::NotAtomic | Ordering::Relaxed) => {}
        Op::Fence(_) => e.m.emit(SYNC.bare()),
        Op::ThreadLocal(global) => calls::thread_local(e, inst, global),
        Op::Intrinsic { kind, args } => calls::intrinsic(e, inst, kind, e.func.list(args)),
        Op::Asm { .. } => e.inline_asm(inst),
        // A return address must stay inside its function, which only the last block could spoil.
        Op::Unreachable if e.func.block_of(inst) == e.func.layout.last().copied() => {
            e.m.emit(TEQ.bare())
        }
        Op::Unreachable => e.m.gp.falls_through = false,
        _ => unreachable!("the legalizer or the emitter has dealt with {op:?}"),
    }
}

/// An integer constant as a register would hold it.
#[inline]
fn constant(func: &Function, value: Value) -> Option<i32> {
    let Op::Const(bits) = *func.op(value) else {
        return None;
    };
    Some(match func.ty(value) {
        Type::I8 => (bits.low() as i8).into(),
        Type::I16 => (bits.low() as i16).into(),
        _ => bits.low() as i32,
    })
}

/// An integer operand.
#[inline]
fn reg(e: &mut E, value: Value) -> Reg {
    if constant(e.func, value) == Some(0) {
        ZERO
    } else {
        e.reg(value)
    }
}

#[inline]
pub fn materialize(e: &mut E, to: Reg, value: Value) {
    match *e.func.op(value) {
        Op::Const(bits) if to.bank() == Bank::Float => {
            float::constant(e, to, e.func.ty(value), bits.low())
        }
        Op::Const(_) => {
            e.m.load_imm(to, constant(e.func, value).unwrap_or_default())
        }
        Op::Load {
            addr,
            offset,
            access,
        } => {
            let from = memory::address(e, addr, offset);
            memory::read(e, to, e.func.ty(value), from, access, false);
        }
        Op::Slot { .. } | Op::Global { .. } | Op::Routine(_) | Op::Index { .. } => {
            let address = memory::computed(e, value, 0);
            e.m.access(ADDIU, to, address);
        }
        Op::Undef if e.func.ty(value) == Type::I1 => e.m.load_imm(to, 0),
        Op::Undef => {}
        op => unreachable!("{op:?} is folded only where its user expects it"),
    }
}
