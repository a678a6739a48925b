//! Sixteen-byte vectors, as far as SSE2 has instructions for them.

use planum_codegen::Bank;
use planum_ir::{BinaryOp, CastOp, FloatCond, Function, IntCond, Op, Type, Value};

use super::{Emitter, float, float_constant, integer, memory, source};
use crate::encode::{Opcode, Size};

const fn packed(code: u8) -> Opcode {
    Opcode::prefixed(0x66, code)
}

const PSHUFD: Opcode = packed(0x70);
const PMULUDQ: Opcode = packed(0xf4);

/// The opcode of an integer operation that is one instruction.
fn integer_code(op: BinaryOp, lane: Type) -> Option<u8> {
    let by_lane = |codes: [u8; 4]| Some(codes[Size::of(lane) as usize]);
    match op {
        BinaryOp::Add => by_lane([0xfc, 0xfd, 0xfe, 0xd4]),
        BinaryOp::Sub => by_lane([0xf8, 0xf9, 0xfa, 0xfb]),
        BinaryOp::And => Some(0xdb),
        BinaryOp::Or => Some(0xeb),
        BinaryOp::Xor => Some(0xef),
        BinaryOp::Mul if lane == Type::I16 => Some(0xd5),
        BinaryOp::SMulHigh if lane == Type::I16 => Some(0xe5),
        BinaryOp::UMulHigh if lane == Type::I16 => Some(0xe4),
        _ => None,
    }
}

/// The opcode's extension and the count, for a shift of every lane by one constant.
fn constant_shift(func: &Function, op: BinaryOp, rhs: Value) -> Option<(u8, i32)> {
    let Op::Splat(count) = *func.op(rhs) else {
        return None;
    };
    let extension = match (op, func.ty(count)) {
        (_, Type::I8) | (BinaryOp::AShr, Type::I64) => return None,
        (BinaryOp::LShr, _) => 2,
        (BinaryOp::AShr, _) => 4,
        (BinaryOp::Shl, _) => 6,
        _ => return None,
    };
    Some((extension, func.as_bits(count)? as i32 & 0xff))
}

/// The predicate of `cmpps`, and whether the operands change places.
fn float_predicate(cond: FloatCond) -> Option<(i32, bool)> {
    use FloatCond::*;
    let predicate = |cond| {
        [OEq, OLt, OLe, Unordered, UNe, UGe, UGt, Ordered]
            .iter()
            .position(|&known| known == cond)
    };
    predicate(cond)
        .map(|at| (at as i32, false))
        .or_else(|| Some((predicate(cond.swapped())? as i32, true)))
}

/// The bits of a vector that is made of constants.
fn constant_bits(func: &Function, inst: Value) -> Option<u128> {
    let bits = func.bits_of(func.ty(inst).lane());
    let lane = |at: u32| match *func.op(inst) {
        Op::Splat(lane) => func.as_bits(lane),
        Op::Build(lanes) => func.as_bits(func.list(lanes)[at as usize]),
        _ => None,
    };
    (0..128 / bits).try_fold(0, |all, at| Some(all | lane(at)? << (at * bits)))
}

/// Whether an instruction that gives a vector can be selected.
pub fn selects(func: &Function, inst: Value) -> bool {
    let lane = func.ty(inst).lane();
    match *func.op(inst) {
        Op::Binary { op, rhs, .. } => {
            op.is_float()
                || integer_code(op, lane).is_some()
                || constant_shift(func, op, rhs).is_some()
                || (op, lane) == (BinaryOp::Mul, Type::I32)
        }
        Op::Unary { .. } => lane.is_float(),
        Op::IntCompare { cond, .. } => {
            lane != Type::I64 && (cond.is_signed() || cond.is_equality())
        }
        Op::FloatCompare { cond, signals, .. } => {
            // SSE has each inequality only as a signalling one, and the rest only as quiet ones.
            use FloatCond::*;
            let is_inequality = !matches!(cond, OEq | UNe | Ordered | Unordered);
            let raises_the_same = signals == is_inequality || !super::watches_exceptions(func);
            float_predicate(cond).is_some() && raises_the_same
        }
        Op::Cast {
            op: CastOp::Bitcast,
            ..
        } => true,
        Op::Cast { op, arg } => matches!(
            (op, func.ty(arg).lane(), lane),
            (CastOp::SIntToFloat, Type::I32, Type::F32)
                | (CastOp::FloatToSInt, Type::F32, Type::I32)
        ),
        Op::Build(_) => constant_bits(func, inst).is_some(),
        _ => true,
    }
}

pub fn instruction(emitter: &mut Emitter, inst: Value) {
    let ty = emitter.func.ty(inst);
    match *emitter.func.op(inst) {
        Op::Extract { from, index } => extract(emitter, inst, from, index),
        Op::Build(_) | Op::Splat(_) if let Some(bits) = constant_bits(emitter.func, inst) => {
            let to = emitter.def(inst);
            float_constant(emitter, to, ty, bits);
        }
        Op::Splat(lane) => splat(emitter, inst, lane),
        Op::Unary { op, arg } => float::unary(emitter, inst, op, arg),
        Op::Binary { op, lhs, rhs, .. } if op.is_float() => {
            float::binary(emitter, inst, op, lhs, rhs)
        }
        Op::Binary { op, lhs, rhs, .. } => binary(emitter, inst, op, lhs, rhs),
        Op::IntCompare { cond, lhs, rhs } => compare(emitter, inst, cond, lhs, rhs),
        Op::FloatCompare { cond, lhs, rhs, .. } => {
            let (predicate, swap) =
                float_predicate(cond).expect("the legalizer has checked the condition");
            let (lhs, rhs) = if swap { (rhs, lhs) } else { (lhs, rhs) };
            let from = source(emitter, rhs);
            let to = emitter.def_from(inst, lhs);
            emitter.machine.op_imm(
                float::sse(emitter.func.ty(lhs), 0xc2),
                to,
                from,
                predicate,
                1,
            );
        }
        Op::Cast { op, arg } => {
            let from = source(emitter, arg);
            let to = emitter.def(inst);
            emitter.machine.op(
                Opcode::prefixed(if op == CastOp::FloatToSInt { 0xf3 } else { 0 }, 0x5b),
                to,
                from,
            );
        }
        op => unreachable!("{op:?} is not a vector instruction"),
    }
}

fn extract(emitter: &mut Emitter, inst: Value, vector: Value, index: u32) {
    let ty = emitter.func.ty(inst);
    if ty.is_float() {
        let from = source(emitter, vector);
        let to = emitter.def(inst);
        let order = if ty == Type::F64 {
            0x04 + 0x0a * index
        } else {
            index
        };
        return emitter.machine.op_imm(PSHUFD, to, from, order as i32, 1);
    }
    let slot = emitter.in_memory(vector);
    let to = emitter.def(inst);
    memory::read(
        emitter,
        to,
        ty,
        slot.plus((index * emitter.func.size_of(ty)) as i32).into(),
    );
}

fn splat(emitter: &mut Emitter, inst: Value, lane: Value) {
    let size = Size::of(emitter.func.ty(lane));
    let mut from = emitter.reg(lane);
    let to = emitter.def(inst);
    if from.bank() == Bank::Int {
        emitter
            .machine
            .op(packed(0x6e).at(size.widened()), to, from);
        from = to;
    }
    // Each unpack doubles a narrow lane.
    for step in [(Size::Byte, 0x60), (Size::Word, 0x61)]
        .iter()
        .filter(|step| size <= step.0)
    {
        emitter.machine.op(packed(step.1), to, to);
    }
    emitter.machine.op_imm(
        PSHUFD,
        to,
        from,
        if size == Size::Quad { 0x44 } else { 0 },
        1,
    );
}

fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let lane = emitter.func.ty(inst).lane();
    if let Some((extension, count)) = constant_shift(emitter.func, op, rhs) {
        let to = emitter.def_from(inst, lhs);
        return emitter.machine.group_imm(
            packed(0x70 + Size::of(lane) as u8),
            extension,
            to,
            count,
            1,
        );
    }
    let (lhs, rhs) = if op.is_commutative() {
        integer::in_best_order(emitter, inst, lhs, rhs)
    } else {
        (lhs, rhs)
    };
    if let Some(code) = integer_code(op, lane) {
        let from = source(emitter, rhs);
        let to = emitter.def_from(inst, lhs);
        return emitter.machine.op(packed(code), to, from);
    }
    // SSE2 multiplies only the even 32-bit lanes, so the odd ones take a second turn.
    const ODD_TO_EVEN: i32 = 0xf5;
    const EVEN_TO_LOW: i32 = 0x08;
    let from = emitter.reg(rhs);
    let odd = emitter.temp(Bank::Float);
    let other_odd = emitter.temp(Bank::Float);
    let to = emitter.def_from(inst, lhs);
    emitter.machine.op_imm(PSHUFD, odd, to, ODD_TO_EVEN, 1);
    emitter
        .machine
        .op_imm(PSHUFD, other_odd, from, ODD_TO_EVEN, 1);
    for (product, factor) in [(to, from), (odd, other_odd)] {
        emitter.machine.op(PMULUDQ, product, factor);
        emitter
            .machine
            .op_imm(PSHUFD, product, product, EVEN_TO_LOW, 1);
    }
    emitter.machine.op(packed(0x62), to, odd);
}

fn compare(emitter: &mut Emitter, inst: Value, cond: IntCond, lhs: Value, rhs: Value) {
    let negated = matches!(cond, IntCond::Ne | IntCond::SLe | IntCond::SGe);
    let (lhs, rhs) = if matches!(cond, IntCond::SLt | IntCond::SGe) {
        (rhs, lhs)
    } else {
        (lhs, rhs)
    };
    let ones = negated.then(|| emitter.temp(Bank::Float));
    let from = source(emitter, rhs);
    let to = emitter.def_from(inst, lhs);
    let first = if cond.is_equality() { 0x74 } else { 0x64 };
    emitter.machine.op(
        packed(first + Size::of(emitter.func.ty(inst).lane()) as u8),
        to,
        from,
    );
    if let Some(ones) = ones {
        emitter.machine.op(packed(0x76), ones, ones);
        emitter.machine.op(packed(0xef), to, ones);
    }
}
