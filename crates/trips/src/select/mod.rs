//! Instruction selection. Each operation is computed in temporaries and then copied to its
//! register.
//!
//! All arithmetic is on 64 bits. The bits above a narrower value are unspecified, except that an
//! `i1` is 0 or 1. A `float` is held as its own 32 bits, and widened for each operation.

mod arithmetic;
mod calls;
mod memory;

pub use arithmetic::test_opcode;

use planum_codegen::{Emitter, RelocTarget};
use planum_ir::{BinaryOp, CastOp, Function, Op as Ir, Type, UnaryOp, Value};
use planum_trips_isa::{Opcode, Register};

use crate::machine::Trips;
use crate::program::{End, Op, Symbol};
use crate::regs::register;

type E<'a> = Emitter<'a, Trips>;

pub fn selects(func: &Function, inst: Value) -> bool {
    let ty = func.ty(inst);
    match *func.op(inst) {
        Ir::Binary { op, .. } if ty == Type::I1 => {
            matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
        }
        Ir::Binary {
            op: BinaryOp::SMulHigh | BinaryOp::UMulHigh,
            ..
        } => ty >= Type::I32,
        Ir::Binary { op, .. } => op != BinaryOp::RotateLeft,
        Ir::Unary { op, .. } => matches!(op, UnaryOp::FNeg | UnaryOp::FAbs),
        Ir::Cast {
            op: CastOp::UIntToFloat | CastOp::FloatToUInt,
            ..
        } => false,
        _ => true,
    }
}

pub fn instruction(e: &mut E, inst: Value) {
    let result = match *e.func.op(inst) {
        Ir::Store {
            addr,
            offset,
            value,
            access,
        } => return memory::store(e, value, addr, offset, access),
        Ir::Call { .. } => return calls::call(e, inst),
        Ir::Return(value) => return calls::ret(e, value),
        Ir::Asm { .. } => return calls::inline_asm(e, inst),
        Ir::Intrinsic { kind, args } => calls::intrinsic(e, inst, kind, e.func.list(args)),
        // There is one thread, and blocks commit in order.
        Ir::Fence(_) => None,
        Ir::Unreachable => return e.m.end(End::Abort),
        _ => Some(made(e, inst)),
    };
    if let Some(from) = result {
        let to = register(e.def(inst));
        e.m.assign(to, from);
    }
}

/// A register that holds an operand.
pub fn input(e: &mut E, value: Value) -> Register {
    if e.func.op(value).is_constant() || e.folded(value).is_some() && e.operand(value).is_none() {
        made(e, value)
    } else {
        register(e.reg(value))
    }
}

/// Computes a value, and gives the temporary that holds it.
pub fn made(e: &mut E, value: Value) -> Register {
    let ty = e.func.ty(value);
    let linked = |e: &mut E, target: RelocTarget, offset: i32| {
        e.m.temporary(|to| Op::Address {
            to,
            symbol: Symbol::Linked(target, offset),
        })
    };
    match *e.func.op(value) {
        Ir::Undef => e.m.constant(0),
        Ir::Const(bits) => e.m.constant(
            e.func
                .as_int(value)
                .filter(|_| ty != Type::I1)
                .unwrap_or(bits.low() as i64),
        ),
        Ir::Global { global, offset } if (0..1 << 24).contains(&offset) => {
            linked(e, RelocTarget::Global(global), offset)
        }
        Ir::Global { global, offset } => {
            let base = linked(e, RelocTarget::Global(global), 0);
            e.m.with(Opcode::Add, base, offset.into())
        }
        Ir::ThreadLocal(global) => linked(e, RelocTarget::Global(global), 0),
        Ir::Routine(routine) => linked(e, RelocTarget::Routine(routine), 0),
        Ir::Slot { slot, offset } => {
            let addr = e.slot_address(slot, offset);
            e.m.frame_address(addr)
        }
        Ir::Load { .. } => memory::load(e, value, ty == Type::I32),
        Ir::Atomic { .. } | Ir::CompareSwap { .. } => memory::atomic(e, value),
        Ir::Index {
            base,
            index,
            stride,
        } => {
            let (base, index) = (input(e, base), input(e, index));
            let offset = e.m.with(Opcode::Mul, index, stride.into());
            e.m.binary(Opcode::Add, base, offset)
        }
        Ir::Select {
            cond,
            then,
            otherwise,
        } => {
            let [cond, then, otherwise] = [cond, then, otherwise].map(|operand| input(e, operand));
            e.m.temporary(|to| Op::Select {
                to,
                cond,
                then,
                otherwise,
            })
        }
        op => arithmetic::compute(e, op, ty),
    }
}
