//! Loads, stores and atomics. A misaligned access would fault, so one that may be is made in parts.

use planum_ir::{Access, AtomicOp, BinaryOp, Op as Ir, Type, Value};
use planum_trips_isa::Opcode::*;
use planum_trips_isa::Register;

use super::{Emitter, input};
use crate::code::Trips;
use crate::program::Op;

/// A load in this many parts takes more instructions than two loads of whole words.
const LEAST_PARTS_FOR_WORDS: i64 = 4;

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
    let (size, part) = sizes(emitter, emitter.func.ty(load), access);
    let start = address(emitter, addr, offset);
    let machine = &mut *emitter.machine;
    if size / part >= LEAST_PARTS_FOR_WORDS
        && access.is_plain()
        && machine.survey.is_wanted_whole(load)
    {
        return load_from_words(machine, start, size, signed);
    }
    load_in_parts(machine, start, (size, part), signed, !access.is_plain())
}

/// Takes the value out of the aligned words that hold its first and its last byte. Where those are
/// one word, the two shifts make a rotation.
fn load_from_words(machine: &mut Trips, start: Register, size: i64, signed: bool) -> Register {
    let last = machine.with(Add, start, size - 1);
    let [first_word, last_word] = [start, last].map(|byte| {
        let aligned = machine.with(And, byte, -8);
        machine.load(Ld, aligned, false)
    });
    // A shift takes only the low six bits of its count.
    let bits_before = machine.with(Sll, start, 3);
    let bits_after = machine.with(Mul, start, -8);
    let high = machine.binary(Sll, first_word, bits_before);
    let low = machine.binary(Srl, last_word, bits_after);
    let joined = machine.binary(Or, high, low);
    machine.with(if signed { Sra } else { Srl }, joined, 64 - 8 * size)
}

fn load_in_parts(
    machine: &mut Trips,
    start: Register,
    (size, part): (i64, i64),
    signed: bool,
    volatile: bool,
) -> Register {
    let mut joined = None;
    let mut at = start;
    for offset in (0..size).step_by(part as usize) {
        let opcodes = if signed && offset == 0 {
            [Lbs, Lhs, Lws, Ld]
        } else {
            [Lb, Lh, Lw, Ld]
        };
        // Each address comes from the last, since a temporary does not last through all parts.
        at = machine.with(Add, at, offset.min(part));
        let piece = machine.load(opcodes[part.ilog2() as usize], at, volatile);
        let raised = machine.with(Sll, piece, 8 * (size - part - offset));
        joined = Some(joined.map_or(raised, |earlier| machine.binary(Or, earlier, raised)));
    }
    joined.expect("a value has a part")
}

pub fn store(emitter: &mut Emitter, value: Value, addr: Value, offset: i32, access: Access) {
    let (size, part) = sizes(emitter, emitter.func.ty(value), access);
    let mut value = input(emitter, value);
    let start = address(emitter, addr, offset);
    let machine = &mut *emitter.machine;
    let mut address = machine.with(Add, start, size - part);
    for done in 1..=size / part {
        let opcode = [Sb, Sh, Sw, Sd][part.ilog2() as usize];
        machine.push(Op::Store {
            opcode,
            address,
            value,
        });
        if done < size / part {
            value = machine.with(Srl, value, 8 * part);
            address = machine.with(Sub, address, part);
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
    let ty = emitter.func.ty(inst);
    let width = emitter.func.size_of(ty).ilog2() as usize;
    let address = input(emitter, addr);
    let operand = input(emitter, value);
    let expected = expected.map(|expected| input(emitter, expected));
    let m = &mut *emitter.machine;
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
