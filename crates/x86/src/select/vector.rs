//! Vectors that are constant, or have one value in every lane. `expand` has made rows of the other
//! operations on vectors.

use planum_codegen::{Bank, Reg, Width};
use planum_ir::{Function, Lane, Op, Type, Value};
use planum_target::Extensions;
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row, Size};

use super::{Emitter, source};
use crate::code::{NO_SOURCE, Rm, X86, operand_size};
use crate::expand::has_variable_count;
use crate::own::constant_bytes;

/// Whether an instruction that gives a vector can be selected.
pub fn selects(machine: &X86, func: &Function, inst: Value) -> bool {
    match *func.op(inst) {
        Op::Build(_) | Op::Splat(_) if constant_bytes(func, inst).is_some() => true,
        Op::Splat(_) => {
            func.size_of(func.ty(inst)) == 16 || broadcast(machine, func.ty(inst)).is_some()
        }
        Op::Cast { op, .. } => op == planum_ir::CastOp::Bitcast,
        Op::Intrinsic { .. } => !has_variable_count(func, inst),
        Op::Build(_) | Op::Unary { .. } | Op::Binary { .. } => false,
        Op::IntCompare { .. } | Op::FloatCompare { .. } => false,
        _ => true,
    }
}

/// The rows that repeat a lane from a vector or memory, and from a general register, if the first
/// is allowed.
pub fn broadcast(machine: &X86, ty: Type) -> Option<(&'static Row, Option<&'static Row>, Length)> {
    let Type::Vector(vector) = ty else {
        return None;
    };
    let length = Length::holding(vector.bytes());
    let (row, from_general) = match vector.lane {
        Lane::I8 => (&VPBROADCASTB, Some(&VPBROADCASTB_FROM)),
        Lane::I16 => (&VPBROADCASTW, Some(&VPBROADCASTW_FROM)),
        Lane::I32 => (&VPBROADCASTD, Some(&VPBROADCASTD_FROM)),
        Lane::I64 | Lane::I128 => (&VPBROADCASTQ, Some(&VPBROADCASTQ_FROM)),
        Lane::F32 => (&VBROADCASTSS, None),
        Lane::F64 if length == Length::X => (&MOVDDUP, None),
        Lane::F64 => (&VBROADCASTSD, None),
    };
    let is_allowed = |row: &&Row| {
        row.scheme_for(length, machine.settings.extensions)
            .is_some()
    };
    is_allowed(&row).then(|| (row, from_general.filter(is_allowed), length))
}

pub fn constant(machine: &mut X86, to: Reg, bytes: &[u8], width: Width) {
    let length = Length::holding(bytes.len() as u32);
    let can_compare = length == Length::X || (length == Length::Y && machine.has(Extensions::AVX2));
    if bytes.iter().all(|&byte| byte == 0) {
        machine.clear_vector(to);
    } else if can_compare && bytes.len() >= 16 && bytes.iter().all(|&byte| byte == 0xff) {
        machine.simd(machine.form(&PCMPEQD, length), to, to, to);
    } else {
        let mem = machine.pooled(bytes);
        machine.load_vector(to, mem, width);
    }
}

/// A `Build` or a `Splat`.
pub fn instruction(emitter: &mut Emitter, inst: Value) {
    match (constant_bytes(emitter.func, inst), *emitter.func.op(inst)) {
        (Some(bytes), _) => {
            let to = emitter.def(inst);
            constant(
                emitter.machine,
                to,
                &bytes,
                Width::of(emitter.func.ty(inst)),
            );
        }
        (None, Op::Splat(lane)) => splat(emitter, inst, lane),
        (None, op) => unreachable!("{op:?} has been expanded"),
    }
}

/// Moves a lane that is in a general register to `to`, and gives the register that it is in.
fn in_vector_register(machine: &mut X86, to: Reg, from: Reg, size: Size) -> Reg {
    if from.bank() == Bank::Float {
        return from;
    }
    let row = if size == Size::Quad {
        &MOVQ_FROM_GENERAL
    } else {
        &MOVD
    };
    machine.simd_unary(row, Length::X, to, from);
    to
}

fn splat(emitter: &mut Emitter, inst: Value, lane: Value) {
    let size = operand_size(emitter.func.ty(lane));
    let Some((row, from_general, length)) = broadcast(emitter.machine, emitter.func.ty(inst))
    else {
        return splat_by_shuffles(emitter, inst, lane);
    };
    let from = source(emitter, lane);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    let (row, from) = match (from, from_general) {
        (Rm::Reg(_), Some(direct)) => (direct, from),
        (Rm::Reg(reg), None) => (row, in_vector_register(machine, to, reg, size).into()),
        (Rm::Mem(_), _) => (row, from),
    };
    machine.simd_unary(row, length, to, from);
}

fn splat_by_shuffles(emitter: &mut Emitter, inst: Value, lane: Value) {
    const FIRST_QUAD_TWICE: u8 = 0x44;
    let size = operand_size(emitter.func.ty(lane));
    let from = emitter.reg(lane);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    let from = in_vector_register(machine, to, from, size);
    // Each unpack doubles a narrow lane.
    for (widest, row) in [(Size::Byte, &PUNPCKLBW), (Size::Word, &PUNPCKLWD)] {
        if size <= widest {
            machine.simd(machine.sse(row), to, to, to);
        }
    }
    let order = if size == Size::Quad {
        FIRST_QUAD_TWICE
    } else {
        0
    };
    machine.simd(machine.sse(&PSHUFD).with(order), to, NO_SOURCE, from);
}
