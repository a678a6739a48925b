//! Instruction selection.
//!
//! The bits of a register above its value's type are unspecified, except that an `i1` is 0 or 1.
//!
//! Whatever can be folded can also be computed on its own when its user asks for it in a register.
//! So a user takes in what suits it, and the rules of folding decide only how good the code is.

mod atomic;
mod calls;
mod compare;
mod float;
mod integer;
mod memory;
mod patterns;
mod row;
mod rules;
mod vector;

pub use compare::{condition_of, test};
use planum_codegen::{Bank, Machine, Reg};
use planum_ir::{Function, Intrinsic, Op, Ordering, Type, Value};
pub use row::hints;
pub use rules::{clobbers, folds, is_costly, selects};

use crate::code::{Arm64, Transfer};
use crate::isa::{DMB_ALL, DMB_LOADS, Size};
use crate::regs::ZR;

type Emitter<'a> = planum_codegen::Emitter<'a, Arm64>;

/// Where a result goes.
#[derive(Clone, Copy)]
enum Output {
    Defines(Value),
    /// The instruction is folded, and its user wants it here.
    Into(Reg),
}

impl Output {
    /// Comes after all inputs have been asked for, and is written after they have been read.
    #[inline]
    fn take(self, emitter: &mut Emitter) -> Reg {
        match self {
            Output::Defines(value) => emitter.def(value),
            Output::Into(reg) => reg,
        }
    }
}

/// The size at which a general register is worked on for a type.
#[inline]
pub fn register_size(ty: Type) -> Size {
    if ty <= Type::I32 {
        Size::Single
    } else {
        Size::Double
    }
}

#[inline]
fn size_of(func: &Function, ty: Type) -> Size {
    Size::of_bytes(func.size_of(ty))
}

/// An integer constant, extended by its sign. True is 1.
#[inline]
fn constant(func: &Function, value: Value) -> Option<i64> {
    let Op::Const(bits) = *func.op(value) else {
        return None;
    };
    Some(match func.ty(value) {
        Type::I8 => (bits.low() as i8).into(),
        Type::I16 => (bits.low() as i16).into(),
        Type::I32 => (bits.low() as i32).into(),
        _ => bits.low() as i64,
    })
}

/// An integer operand, for a field in which 31 means zero.
#[inline]
fn reg_or_zero(emitter: &mut Emitter, value: Value) -> Reg {
    match constant(emitter.func, value) {
        Some(0) => ZR,
        _ => emitter.reg(value),
    }
}

#[inline]
pub fn instruction(emitter: &mut Emitter, inst: Value) {
    let op = *emitter.func.op(inst);
    let ty = emitter.func.ty(inst);
    let output = Output::Defines(inst);
    match op {
        Op::Load { .. } => memory::load(emitter, output, inst, None),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => memory::store(emitter, value, addr, offset, access),
        Op::Call { .. } => calls::call(emitter, inst),
        Op::Return(value) => calls::ret(emitter, value),
        Op::Index { .. } => memory::index(emitter, output, inst),
        Op::Select {
            cond,
            then,
            otherwise,
        } => compare::select(emitter, inst, cond, then, otherwise),
        Op::Binary { op, lhs, rhs, .. } if ty.is_float() => {
            float::binary(emitter, inst, op, lhs, rhs)
        }
        Op::Binary { .. } if compare::is_chain(emitter, inst) => {
            compare::boolean(emitter, output, inst)
        }
        Op::Binary { .. } => integer::binary(emitter, output, inst),
        Op::Unary { op, arg } if ty.is_float() => float::unary(emitter, inst, op, arg),
        Op::Unary { op, arg } => integer::unary(emitter, inst, op, arg),
        Op::Cast { arg, .. } if ty.is_int() && emitter.func.ty(arg).is_int() => {
            integer::cast(emitter, output, inst)
        }
        Op::Cast { op, arg } => float::cast(emitter, inst, op, arg),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(emitter, output, inst),
        Op::Build(_) | Op::Splat(_) => vector::make(emitter, inst),
        Op::Extract { from, index } => vector::extract(emitter, inst, from, index),
        Op::Atomic {
            op,
            addr,
            value,
            ordering,
        } => atomic::update(emitter, inst, op, addr, value, ordering),
        Op::CompareSwap {
            addr,
            expected,
            new,
            ordering,
        } => atomic::compare_swap(emitter, inst, addr, [expected, new], ordering),
        Op::Fence(Ordering::NotAtomic | Ordering::Relaxed) => {}
        Op::Fence(Ordering::Acquire) => emitter.machine.emit_fixed(DMB_LOADS.word()),
        Op::Fence(_) => emitter.machine.emit_fixed(DMB_ALL.word()),
        Op::ThreadLocal(global) => calls::thread_local(emitter, inst, global),
        Op::Intrinsic {
            kind: Intrinsic::Machine(op),
            args,
        } => row::instruction(emitter, inst, op, emitter.func.list(args)),
        Op::Intrinsic { kind, args } => {
            calls::intrinsic(emitter, inst, kind, emitter.func.list(args))
        }
        Op::Asm { .. } => emitter.inline_asm(inst),
        // A return address must stay inside its function, which only the last block could spoil.
        Op::Unreachable if emitter.func.block_of(inst) == emitter.func.layout.last().copied() => {
            calls::trap(emitter)
        }
        Op::Unreachable => {}
        _ => unreachable!("the legalizer or the emitter has dealt with {op:?}"),
    }
}

#[inline]
pub fn materialize(emitter: &mut Emitter, to: Reg, value: Value) {
    let ty = emitter.func.ty(value);
    let output = Output::Into(to);
    match *emitter.func.op(value) {
        Op::Const(bits) if to.bank() == Bank::Float => {
            float::constant(emitter.machine, to, bits.get(), size_of(emitter.func, ty))
        }
        Op::Const(bits) => emitter.machine.load_imm(to, bits.low(), register_size(ty)),
        Op::Load { .. } => memory::load(emitter, output, value, None),
        Op::Slot { .. } | Op::Global { .. } | Op::Routine(_) => {
            let address =
                memory::fixed_address(emitter, value, 0).expect("it is a constant address");
            emitter.machine.access(Transfer::Address, to, address);
        }
        Op::Index { .. } => memory::index(emitter, output, value),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => compare::boolean(emitter, output, value),
        Op::Binary { .. } if compare::is_chain(emitter, value) => {
            compare::boolean(emitter, output, value)
        }
        Op::Binary { .. } => integer::binary(emitter, output, value),
        Op::Cast { .. } => integer::cast(emitter, output, value),
        Op::Undef if ty == Type::I1 => _ = emitter.machine.clear(to),
        Op::Undef => {}
        op => unreachable!("{op:?} is never folded"),
    }
}
