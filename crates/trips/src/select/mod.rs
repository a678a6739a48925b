//! Instruction selection. Each operation is computed in temporaries and then copied to its
//! register.
//!
//! All arithmetic is on 64 bits. The bits above a narrower value are unspecified, except that an
//! `i1` is 0 or 1. A `float` is held as its own 32 bits, and widened for each operation.

mod arithmetic;
mod calls;
mod memory;

pub use arithmetic::test_opcode;

use planum_codegen::RelocTarget;
use planum_ir::{BinaryOp, CastOp, Function, Op as Ir, Type, UnaryOp, Value};
use planum_trips_isa::{Opcode, Register};

use crate::code::Trips;
use crate::program::{End, Op, Symbol};
use crate::regs::register;

type Emitter<'a> = planum_codegen::Emitter<'a, Trips>;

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
        Ir::Unary {
            op: UnaryOp::Clz | UnaryOp::Ctz,
            ..
        } => ty >= Type::I32,
        Ir::Unary { op, .. } => matches!(op, UnaryOp::FNeg | UnaryOp::FAbs),
        Ir::Cast {
            op: CastOp::UIntToFloat | CastOp::FloatToUInt,
            ..
        } => false,
        _ => true,
    }
}

pub fn instruction(emitter: &mut Emitter, inst: Value) {
    let result = match *emitter.func.op(inst) {
        Ir::Store {
            addr,
            offset,
            value,
            access,
        } => return memory::store(emitter, value, addr, offset, access),
        Ir::Call { .. } => return calls::call(emitter, inst),
        Ir::Return(value) => return calls::ret(emitter, value),
        Ir::Asm { .. } => return calls::inline_asm(emitter, inst),
        Ir::Intrinsic { kind, args } => {
            calls::intrinsic(emitter, inst, kind, emitter.func.list(args))
        }
        // There is one thread, and blocks commit in order.
        Ir::Fence(_) => None,
        Ir::Unreachable => return emitter.machine.end(End::Abort),
        _ => Some(made(emitter, inst)),
    };
    if let Some(from) = result {
        let to = register(emitter.def(inst));
        emitter.machine.define(inst, to, from);
    }
}

impl Trips {
    /// Puts the result `value` in its register, in the form that its users would like.
    pub fn define(&mut self, value: Value, to: Register, mut from: Register) {
        if self.survey.extends_early(value) {
            from = self.extend(from, Type::I32, !self.survey.prefers_zeros(value));
        }
        self.assign(to, from);
    }
}

/// A register that holds an operand.
pub fn input(emitter: &mut Emitter, value: Value) -> Register {
    if emitter.func.op(value).is_constant()
        || emitter.folded(value).is_some() && emitter.operand(value).is_none()
    {
        made(emitter, value)
    } else {
        register(emitter.reg(value))
    }
}

/// Computes a value, and gives the temporary that holds it.
pub fn made(emitter: &mut Emitter, value: Value) -> Register {
    let ty = emitter.func.ty(value);
    let linked = |emitter: &mut Emitter, target: RelocTarget, offset: i32| {
        emitter.machine.temporary(|to| Op::Address {
            to,
            symbol: Symbol::Linked(target, offset),
        })
    };
    match *emitter.func.op(value) {
        Ir::Undef => emitter.machine.constant(0),
        Ir::Const(bits) => {
            // An integer is extended by its sign, but true is 1.
            let number = match emitter.func.as_int(value) {
                Some(number) if ty != Type::I1 => number,
                _ => bits.low() as i64,
            };
            emitter.machine.constant(number)
        }
        Ir::Global { global, offset } if (0..1 << 24).contains(&offset) => {
            linked(emitter, RelocTarget::Global(global), offset)
        }
        Ir::Global { global, offset } => {
            let base = linked(emitter, RelocTarget::Global(global), 0);
            emitter.machine.with(Opcode::Add, base, offset.into())
        }
        Ir::ThreadLocal(global) => linked(emitter, RelocTarget::Global(global), 0),
        Ir::Routine(routine) => linked(emitter, RelocTarget::Routine(routine), 0),
        Ir::Slot { slot, offset } => {
            let addr = emitter.slot_address(slot, offset);
            emitter.machine.frame_address(addr)
        }
        Ir::Load { .. } => {
            let is_signed = ty == Type::I32 && !emitter.machine.survey.prefers_zeros(value);
            memory::load(emitter, value, is_signed)
        }
        Ir::Atomic { .. } | Ir::CompareSwap { .. } => memory::atomic(emitter, value),
        Ir::Index {
            base,
            index,
            stride,
        } => {
            let base = input(emitter, base);
            let index = input(emitter, index);
            let offset = emitter.machine.with(Opcode::Mul, index, stride.into());
            emitter.machine.binary(Opcode::Add, base, offset)
        }
        Ir::Select {
            cond,
            then,
            otherwise,
        } => {
            let [cond, then, otherwise] =
                [cond, then, otherwise].map(|operand| input(emitter, operand));
            emitter.machine.temporary(|to| Op::Select {
                to,
                cond,
                then,
                otherwise,
            })
        }
        op => arithmetic::compute(emitter, op, ty),
    }
}
