//! Loads, stores and atomics. A misaligned access would fault, so one that may be is made in parts.

use planum_ir::{Access, AtomicOp, BinaryOp, Op as Ir, Type, Value};
use planum_trips_isa::Opcode::*;
use planum_trips_isa::Register;

use super::{Emitter, input};
use crate::program::Op;

fn address(emitter: &mut Emitter, addr: Value, offset: i32) -> Register {
    let base = input(emitter, addr);
    emitter.machine.with(Add, base, offset.into())
}

/// The size of a value, and of the parts that it can be accessed in.
fn sizes(emitter: &Emitter, ty: Type, access: Access) -> (i64, i64) {
    let size = emitter.func.size_of(ty);
    (size.into(), size.min(access.align.bytes()).into())
}

/// Gives the value extended to 64 bits, as `signed` says.
pub fn load(emitter: &mut Emitter, load: Value, signed: bool) -> Register {
    let Ir::Load {
        addr,
        offset,
        access,
    } = *emitter.func.op(load)
    else {
        unreachable!("the instruction is a load")
    };
    let ((size, part), mut at) = (
        sizes(emitter, emitter.func.ty(load), access),
        address(emitter, addr, offset),
    );
    let opcode = |signed: bool| {
        [[Lb, Lh, Lw, Ld], [Lbs, Lhs, Lws, Ld]][usize::from(signed)][part.ilog2() as usize]
    };
    let mut value = emitter.machine.load(opcode(signed), at, !access.is_plain());
    for _ in 1..size / part {
        at = emitter.machine.with(Add, at, part);
        let (next, raised) = (
            emitter.machine.load(opcode(false), at, !access.is_plain()),
            emitter.machine.with(Sll, value, 8 * part),
        );
        value = emitter.machine.binary(Or, raised, next);
    }
    value
}

pub fn store(emitter: &mut Emitter, value: Value, addr: Value, offset: i32, access: Access) {
    let (size, part) = sizes(emitter, emitter.func.ty(value), access);
    let (mut value, mut at) = (input(emitter, value), address(emitter, addr, offset));
    at = emitter.machine.with(Add, at, size - part);
    for done in 1..=size / part {
        emitter.machine.push(Op::Store {
            opcode: [Sb, Sh, Sw, Sd][part.ilog2() as usize],
            address: at,
            value,
        });
        if done < size / part {
            (value, at) = (
                emitter.machine.with(Srl, value, 8 * part),
                emitter.machine.with(Sub, at, part),
            );
        }
    }
}

/// With one thread and no signals, a load and a store will do.
pub fn atomic(emitter: &mut Emitter, inst: Value) -> Register {
    let (op, addr, value, expected) = match *emitter.func.op(inst) {
        Ir::Atomic {
            op, addr, value, ..
        } => (op, addr, value, None),
        Ir::CompareSwap {
            addr,
            expected,
            new,
            ..
        } => (AtomicOp::Swap, addr, new, Some(expected)),
        _ => unreachable!("the instruction is atomic"),
    };
    let (ty, address, operand, expected) = (
        emitter.func.ty(inst),
        input(emitter, addr),
        input(emitter, value),
        expected.map(|expected| input(emitter, expected)),
    );
    let (m, width) = (
        &mut *emitter.machine,
        emitter.func.size_of(ty).ilog2() as usize,
    );
    let old = m.load([Lbs, Lhs, Lws, Ld][width], address, true);
    let mut replace_if = |test, against: Register| {
        let against = m.extend(against, ty, true);
        let cond = m.binary(test, against, old);
        m.temporary(|to| Op::Select {
            to,
            cond,
            then: operand,
            otherwise: old,
        })
    };
    let value = match op {
        AtomicOp::Swap => expected.map_or(operand, |expected| replace_if(Teq, expected)),
        AtomicOp::SMin => replace_if(Tlt, operand),
        AtomicOp::SMax => replace_if(Tgt, operand),
        AtomicOp::UMin => replace_if(Tltu, operand),
        AtomicOp::UMax => replace_if(Tgtu, operand),
        AtomicOp::Nand => {
            let both = m.binary(And, old, operand);
            m.with(Xor, both, -1)
        }
        _ => m.int_binary(
            BinaryOp::from_name(op.name()).expect("the others are named like their arithmetic"),
            old,
            operand,
            ty,
        ),
    };
    m.push(Op::Store {
        opcode: [Sb, Sh, Sw, Sd][width],
        address,
        value,
    });
    old
}
