//! Integer arithmetic and extensions.

use planum_codegen::{Operand, RegSet};
use planum_ir::{BinaryOp, CastOp, Op, Type, UnaryOp, Value};
use planum_target::{Extensions, OptLevel};
use planum_x86_isa::Size;
use planum_x86_isa::table::*;

use super::{Emitter, compare, immediate, source, sums, widened_source};
use crate::code::{Alu, Base, Mem, NO_SOURCE, Rm, Shift, operand_size};
use crate::regs::{RAX, RCX, RDX};

#[inline]
pub fn alu(op: BinaryOp) -> Option<Alu> {
    match op {
        BinaryOp::Add => Some(Alu::Add),
        BinaryOp::Sub => Some(Alu::Sub),
        BinaryOp::And => Some(Alu::And),
        BinaryOp::Or => Some(Alu::Or),
        BinaryOp::Xor => Some(Alu::Xor),
        _ => None,
    }
}

/// The operands of a commutative operation, with first the one that the result had best replace.
#[inline]
pub fn in_best_order(emitter: &mut Emitter, inst: Value, lhs: Value, rhs: Value) -> (Value, Value) {
    let is_constant = |value: Value| matches!(emitter.func.op(value), Op::Const(_));
    if is_constant(rhs) {
        return (lhs, rhs);
    }
    let swap = is_constant(lhs)
        || (!emitter.can_reuse(inst, lhs)
            && (emitter.can_reuse(inst, rhs)
                || (emitter.folded(lhs).is_some() && emitter.folded(rhs).is_none())));
    if swap { (rhs, lhs) } else { (lhs, rhs) }
}

#[inline]
pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    use BinaryOp::*;
    let (lhs, rhs) = if op.is_commutative() {
        in_best_order(emitter, inst, lhs, rhs)
    } else {
        (lhs, rhs)
    };
    match op {
        Shl => shift(emitter, inst, Shift::Left, lhs, rhs),
        LShr => shift(emitter, inst, Shift::Logical, lhs, rhs),
        AShr => shift(emitter, inst, Shift::Arithmetic, lhs, rhs),
        RotateLeft => shift(emitter, inst, Shift::RotateLeft, lhs, rhs),
        And if by_bit_manipulation(emitter, inst, lhs, rhs).is_some() => {}
        Add if sums::with_folded_term(emitter, inst, lhs, rhs).is_some() => {}
        Add if sums::with_carry(emitter, inst, Alu::AddWithCarry, lhs, rhs).is_some() => {}
        Sub if sums::with_carry(emitter, inst, Alu::SubWithBorrow, lhs, rhs).is_some() => {}
        Mul => multiply(emitter, inst, lhs, rhs),
        SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh => {
            double_width(emitter, inst, op, lhs, rhs)
        }
        _ => arithmetic(
            emitter,
            inst,
            alu(op).expect("the other operations are on floats"),
            lhs,
            rhs,
        ),
    }
}

/// Emits an `and` whose operand has been folded as one instruction of BMI, if it has such a one.
#[inline]
fn by_bit_manipulation(emitter: &mut Emitter, inst: Value, lhs: Value, rhs: Value) -> Option<()> {
    let folded = |value: Value| match emitter.folded(value) {
        Some(Op::Binary { op, lhs, .. }) => Some((op, lhs)),
        _ => None,
    };
    let ((op, inner), other) = folded(lhs)
        .map(|own| (own, rhs))
        .or(folded(rhs).map(|own| (own, lhs)))?;
    let size = operand_size(emitter.func.ty(inst));
    let negated = (op == BinaryOp::Xor).then(|| emitter.reg(inner));
    let from = source(emitter, other);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    match negated {
        Some(negated) => machine.simd(machine.sse(&ANDN).at(size), to, negated, from),
        None => machine.encode_simd(
            machine.sse(&BLSR).at(size),
            BLSR.opcode.digit,
            to.number(),
            from,
        ),
    }
    Some(())
}

/// `lhs`'s register, if it is in one that the result cannot simply take over.
#[inline]
fn kept_register(emitter: &mut Emitter, inst: Value, lhs: Value) -> Option<planum_codegen::Reg> {
    if emitter.can_reuse(inst, lhs) {
        return None;
    }
    match emitter.operand(lhs)? {
        Operand::Reg(reg) => Some(reg),
        Operand::Frame(_) => None,
    }
}

fn lea(emitter: &mut Emitter, inst: Value, mem: Mem) {
    let to = emitter.def(inst);
    emitter.machine.op(
        LEA.at(operand_size(emitter.func.ty(inst)).widened()),
        to,
        mem,
    );
}

#[inline]
fn arithmetic(emitter: &mut Emitter, inst: Value, op: Alu, lhs: Value, rhs: Value) {
    let size = operand_size(emitter.func.ty(inst)).widened();
    if op == Alu::And
        && emitter.func.ty(inst) >= Type::I32
        && let Some(kept @ (0xff | 0xffff | 0xffff_ffff)) = emitter.func.as_bits(rhs)
    {
        let from = source(emitter, lhs);
        let to = emitter.def(inst);
        return emitter.machine.zero_extend(
            [Size::Byte, Size::Word, Size::Long][kept.count_ones() as usize / 16],
            to,
            from,
        );
    }
    if let Some(imm) = immediate(emitter.func, rhs) {
        let disp = match op {
            Alu::Add => Some(imm),
            Alu::Sub => imm.checked_neg(),
            _ => None,
        };
        if let Some((disp, base)) =
            disp.and_then(|disp| Some((disp, kept_register(emitter, inst, lhs)?)))
        {
            return lea(emitter, inst, Mem::at(base, disp));
        }
        let to = emitter.def_from(inst, lhs);
        if op == Alu::Xor && imm == -1 {
            return emitter.machine.unary(NOT.at(size), to);
        }
        emitter.machine.alu_imm(op, size, to, imm);
    } else if op == Alu::Sub && emitter.func.as_bits(lhs) == Some(0) {
        let to = emitter.def_from(inst, rhs);
        emitter.machine.unary(NEG.at(size), to);
    } else {
        let from = widened_source(emitter, rhs);
        if let (Alu::Add, Rm::Reg(index)) = (op, from)
            && let Some(base) = kept_register(emitter, inst, lhs)
        {
            return lea(emitter, inst, Mem::indexed(base, index, 0));
        }
        let to = emitter.def_from(inst, lhs);
        emitter.machine.alu(op, size, to, from);
    }
    emitter.machine.zero_flag =
        (emitter.func.ty(inst) >= Type::I32).then_some((inst, emitter.machine.body.len()));
}

fn multiply(emitter: &mut Emitter, inst: Value, lhs: Value, rhs: Value) {
    let size = operand_size(emitter.func.ty(inst)).widened();
    match immediate(emitter.func, rhs) {
        Some(factor @ (2 | 3 | 5 | 9)) => {
            let reg = emitter.reg(lhs);
            lea(
                emitter,
                inst,
                Mem::indexed(reg, reg, (factor - 1).ilog2() as u8),
            );
        }
        Some(factor)
            if emitter.machine.settings.opt_level == OptLevel::O2
                && sums::multiply_in_two_steps(emitter, inst, lhs, factor).is_some() => {}
        Some(factor) => {
            let from = widened_source(emitter, lhs);
            let to = emitter.def(inst);
            let (row, len) = if i8::try_from(factor).is_ok() {
                (&IMUL_SHORT, 1)
            } else {
                (&IMUL_IMM, 4)
            };
            emitter.machine.op_imm(row.at(size), to, from, factor, len);
        }
        None => {
            let from = widened_source(emitter, rhs);
            let to = emitter.def_from(inst, lhs);
            emitter.machine.op(IMUL.at(size), to, from);
        }
    }
}

fn shift(emitter: &mut Emitter, inst: Value, shift: Shift, lhs: Value, rhs: Value) {
    let size = operand_size(emitter.func.ty(inst));
    let size = if shift == Shift::Left {
        size.widened()
    } else {
        size
    };
    let Some(count) = emitter.func.as_bits(rhs) else {
        let count = match emitter.folded(rhs) {
            Some(Op::Binary { lhs: count, .. } | Op::Cast { arg: count, .. }) => count,
            _ => rhs,
        };
        if !super::shifts_by_cl(emitter.machine, emitter.func, inst)
            && let Some(row) = shift.by_register()
        {
            let count = emitter.reg(count);
            let from = source(emitter, lhs);
            let to = emitter.def(inst);
            let simd = emitter.machine.sse(row).at(size);
            return emitter.machine.simd(simd, to, count, from);
        }
        emitter.reg_in(RCX, count);
        let to = emitter.def_from(inst, lhs);
        return emitter.machine.unary(shift.by_cl().at(size), to);
    };
    if let (Shift::Left, 1..=3) = (shift, count)
        && let Some(reg) = kept_register(emitter, inst, lhs)
    {
        let scaled = Mem {
            base: Base::None,
            index: Some((reg, count as u8)),
            disp: 0,
        };
        return lea(
            emitter,
            inst,
            if count == 1 {
                Mem::indexed(reg, reg, 0)
            } else {
                scaled
            },
        );
    }
    if shift == Shift::RotateLeft && size >= Size::Long && emitter.machine.has(Extensions::BMI2) {
        let from = source(emitter, lhs);
        let to = emitter.def(inst);
        let right = (count as u8).wrapping_neg() % (8 * size.bytes() as u8);
        let simd = emitter.machine.sse(&RORX).at(size).with(right);
        return emitter.machine.simd(simd, to, NO_SOURCE, from);
    }
    let to = emitter.def_from(inst, lhs);
    let opcode = shift.by_immediate().at(size);
    emitter.machine.unary_imm(opcode, to, count as i32 & 63, 1);
}

/// The operations on `rdx:rax`.
fn double_width(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    use BinaryOp::*;
    let size = operand_size(emitter.func.ty(inst));
    emitter.claim_with(RegSet::of(&[RAX, RDX]), RAX, lhs, rhs);
    let operand = source(emitter, rhs);
    let row = match op {
        UMulHigh => &MUL,
        SMulHigh => &IMUL_WIDE,
        UDiv | URem => {
            emitter.machine.load_imm(RDX, 0);
            &DIV
        }
        _ => {
            emitter
                .machine
                .bare(if size == Size::Quad { &CQTO } else { &CLTD });
            &IDIV
        }
    };
    emitter.machine.unary(row.at(size), operand);
    emitter.def_at(inst, if matches!(op, SDiv | UDiv) { RAX } else { RDX });
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    let to = emitter.def_from(inst, arg);
    let size = operand_size(ty);
    match op {
        UnaryOp::ByteSwap => emitter.machine.short(BSWAP.at(size), to),
        // `tzcnt`, which an older processor runs as `bsf`.
        UnaryOp::Ctz => emitter.machine.op(TZCNT.at(size), to, to),
        UnaryOp::Popcount => emitter.machine.op(POPCNT.at(size), to, to),
        _ if emitter.machine.has(Extensions::LZCNT) => emitter.machine.op(LZCNT.at(size), to, to),
        _ => {
            emitter.machine.op(BSR.at(size), to, to);
            emitter.machine.alu_imm(
                Alu::Xor,
                Size::Long,
                to,
                emitter.func.bits_of(ty) as i32 - 1,
            );
        }
    }
}

#[inline]
pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let from = emitter.func.ty(arg);
    let size = operand_size(emitter.func.ty(inst)).widened();
    match op {
        CastOp::Trunc => {
            let to = emitter.def_from(inst, arg);
            emitter.machine.alu_imm(Alu::And, Size::Long, to, 1);
        }
        CastOp::ZExt if from == Type::I1 && emitter.folded(arg).is_some() => {
            compare::boolean(emitter, inst, arg)
        }
        CastOp::ZExt if is_zero_extended(emitter, arg) && emitter.can_reuse(inst, arg) => {
            emitter.def_from(inst, arg);
        }
        CastOp::SExt if from != Type::I1 => {
            let source = source(emitter, arg);
            let to = emitter.def(inst);
            emitter
                .machine
                .sign_extend(operand_size(from), size, to, source);
        }
        _ => {
            let source = source(emitter, arg);
            let to = emitter.def(inst);
            emitter.machine.zero_extend(operand_size(from), to, source);
            if op == CastOp::SExt {
                emitter.machine.unary(NEG.at(size), to);
            }
        }
    }
}

/// Whether the instruction that made `value` cleared the rest of its register. Moves and spills
/// keep that.
fn is_zero_extended(emitter: &Emitter, value: Value) -> bool {
    match *emitter.func.op(value) {
        Op::Load { addr, .. } => emitter.pinned(addr).is_none(),
        Op::IntCompare { .. } | Op::FloatCompare { .. } => true,
        Op::Binary { .. }
        | Op::Cast {
            op: CastOp::ZExt | CastOp::SExt,
            ..
        } => emitter.func.ty(value) == Type::I32,
        _ => false,
    }
}
