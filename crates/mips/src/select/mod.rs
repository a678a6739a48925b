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

use planum_codegen::{Bank, Reg};
use planum_ir::{Function, Intrinsic, Op, Ordering, Type, Value};

use crate::code::Mips;
use crate::isa::ADDIU;
use crate::regs::ZERO;

type Emitter<'a> = planum_codegen::Emitter<'a, Mips>;

#[inline]
pub fn instruction(emitter: &mut Emitter, inst: Value) {
    let op = emitter.func.op(inst);
    let is_float = emitter.func.ty(inst).is_float();
    match *op {
        Op::Load { .. } => memory::load(emitter, inst, inst, false),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => memory::store(emitter, value, addr, offset, access),
        Op::Call { .. } => calls::call(emitter, inst),
        Op::Return(value) => {
            if let Some(fault) = emitter.machine.fault_of_interrupt(value.is_some()) {
                emitter.refuse(inst, fault);
            }
            calls::ret(emitter, value)
        }
        Op::Index {
            base,
            index,
            stride,
        } => memory::index(emitter, inst, base, index, stride),
        Op::Select {
            cond,
            then,
            otherwise,
        } => compare::select(emitter, inst, cond, then, otherwise),
        Op::Binary { op, lhs, rhs, .. } if is_float => float::binary(emitter, inst, op, lhs, rhs),
        Op::Binary { op, lhs, rhs, .. } => integer::binary(emitter, inst, op, lhs, rhs),
        Op::Unary { op, arg } if is_float => float::unary(emitter, inst, op, arg),
        Op::Unary { op, arg } => integer::unary(emitter, inst, op, arg),
        Op::Cast { op, arg } if is_float || emitter.func.ty(arg).is_float() => {
            float::cast(emitter, inst, op, arg)
        }
        Op::Cast { op, arg } => integer::cast(emitter, inst, op, arg),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(emitter, inst, inst),
        Op::Atomic { .. } | Op::CompareSwap { .. } => atomic::update(emitter, inst),
        Op::Fence(Ordering::NotAtomic | Ordering::Relaxed) => {}
        Op::Fence(_) => emitter.machine.fence(),
        Op::ThreadLocal(global) => calls::thread_local(emitter, inst, global),
        Op::Intrinsic {
            kind: Intrinsic::Machine(op),
            args,
        } if matches!(emitter.func.ty(inst), Type::Aggregate(_)) => {
            integer::whole_product(emitter, inst, op, emitter.func.list(args))
        }
        Op::Intrinsic { kind, args } => {
            calls::intrinsic(emitter, inst, kind, emitter.func.list(args))
        }
        Op::Asm { .. } => emitter.inline_asm(inst),
        // A return address must stay inside its function, which only the last block could spoil.
        Op::Unreachable if emitter.func.block_of(inst) == emitter.func.layout.last().copied() => {
            emitter.machine.trap()
        }
        Op::Unreachable => emitter.machine.gp.falls_through = false,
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
fn reg(emitter: &mut Emitter, value: Value) -> Reg {
    if constant(emitter.func, value) == Some(0) {
        ZERO
    } else {
        emitter.reg(value)
    }
}

#[inline]
pub fn materialize(emitter: &mut Emitter, to: Reg, value: Value) {
    match *emitter.func.op(value) {
        Op::Const(bits) if to.bank() == Bank::Float => {
            float::constant(emitter, to, emitter.func.ty(value), bits.low())
        }
        Op::Const(_) => emitter
            .machine
            .load_imm(to, constant(emitter.func, value).unwrap_or_default()),
        Op::Load {
            addr,
            offset,
            access,
        } => {
            let from = memory::address(emitter, addr, offset);
            memory::read(emitter, to, emitter.func.ty(value), from, access, false);
        }
        Op::Slot { .. } | Op::Global { .. } | Op::Routine(_) | Op::Index { .. } => {
            let address = memory::computed(emitter, value, 0);
            emitter.machine.access(ADDIU, to, address);
        }
        Op::Undef if emitter.func.ty(value) == Type::I1 => emitter.machine.load_imm(to, 0),
        Op::Undef => {}
        op => unreachable!("{op:?} is folded only where its user expects it"),
    }
}
