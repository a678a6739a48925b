//! Integer arithmetic and extensions.

use planum_codegen::{Operand, RegSet};
use planum_ir::{BinaryOp, CastOp, Op, Type, UnaryOp, Value};

use super::{E, compare, immediate, source, widened_source};
use crate::encode::{Alu, Base, LEA, Mem, Opcode, Rm, Shift, Size, UNARY_GROUP};
use crate::regs::{RAX, RCX, RDX};

const NOT: u8 = 2;
const NEG: u8 = 3;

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
pub fn in_best_order(e: &mut E, inst: Value, lhs: Value, rhs: Value) -> (Value, Value) {
    let is_constant = |value: Value| matches!(e.func.op(value), Op::Const(_));
    if is_constant(rhs) {
        return (lhs, rhs);
    }
    let swap = is_constant(lhs)
        || (!e.can_reuse(inst, lhs)
            && (e.can_reuse(inst, rhs) || (e.folded(lhs).is_some() && e.folded(rhs).is_none())));
    if swap { (rhs, lhs) } else { (lhs, rhs) }
}

#[inline]
pub fn binary(e: &mut E, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    use BinaryOp::*;
    let (lhs, rhs) = if op.is_commutative() {
        in_best_order(e, inst, lhs, rhs)
    } else {
        (lhs, rhs)
    };
    match op {
        Shl => shift(e, inst, Shift::Left, lhs, rhs),
        LShr => shift(e, inst, Shift::Logical, lhs, rhs),
        AShr => shift(e, inst, Shift::Arithmetic, lhs, rhs),
        RotateLeft => shift(e, inst, Shift::RotateLeft, lhs, rhs),
        Mul => multiply(e, inst, lhs, rhs),
        SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh => double_width(e, inst, op, lhs, rhs),
        _ => arithmetic(
            e,
            inst,
            alu(op).expect("the other operations are on floats"),
            lhs,
            rhs,
        ),
    }
}

/// `lhs`'s register, if it is in one that the result cannot simply take over.
#[inline]
fn kept_register(e: &mut E, inst: Value, lhs: Value) -> Option<planum_codegen::Reg> {
    if e.can_reuse(inst, lhs) {
        return None;
    }
    match e.operand(lhs)? {
        Operand::Reg(reg) => Some(reg),
        Operand::Frame(_) => None,
    }
}

fn lea(e: &mut E, inst: Value, mem: Mem) {
    let to = e.def(inst);
    e.m.op(LEA.at(Size::of(e.func.ty(inst)).widened()), to, mem);
}

#[inline]
fn arithmetic(e: &mut E, inst: Value, op: Alu, lhs: Value, rhs: Value) {
    let size = Size::of(e.func.ty(inst)).widened();
    let mask = if op == Alu::And {
        e.func.as_bits(rhs)
    } else {
        None
    };
    if let Some(kept @ (0xff | 0xffff | 0xffff_ffff)) =
        mask.filter(|_| e.func.ty(inst) >= Type::I32)
    {
        let (from, to) = (source(e, lhs), e.def(inst));
        return e.m.zero_extend(
            [Size::Byte, Size::Word, Size::Long][kept.count_ones() as usize / 16],
            to,
            from,
        );
    }
    if let Some(imm) = immediate(e.func, rhs) {
        let disp = if op == Alu::Sub {
            imm.checked_neg()
        } else {
            Some(imm).filter(|_| op == Alu::Add)
        };
        if let Some((disp, base)) = disp.and_then(|disp| Some((disp, kept_register(e, inst, lhs)?)))
        {
            return lea(e, inst, Mem::at(base, disp));
        }
        let to = e.def_from(inst, lhs);
        if op == Alu::Xor && imm == -1 {
            return e.m.group(UNARY_GROUP.at(size), NOT, to);
        }
        e.m.alu_imm(op, size, to, imm);
    } else if op == Alu::Sub && e.func.as_bits(lhs) == Some(0) {
        let to = e.def_from(inst, rhs);
        e.m.group(UNARY_GROUP.at(size), NEG, to);
    } else {
        let from = widened_source(e, rhs);
        if let (Alu::Add, Rm::Reg(index)) = (op, from)
            && let Some(base) = kept_register(e, inst, lhs)
        {
            return lea(e, inst, Mem::indexed(base, index, 0));
        }
        let to = e.def_from(inst, lhs);
        e.m.alu(op, size, to, from);
    }
    e.m.zero_flag = (e.func.ty(inst) >= Type::I32).then_some((inst, e.m.body.len()));
}

fn multiply(e: &mut E, inst: Value, lhs: Value, rhs: Value) {
    let size = Size::of(e.func.ty(inst)).widened();
    match immediate(e.func, rhs) {
        Some(factor @ (2 | 3 | 5 | 9)) => {
            let reg = e.reg(lhs);
            lea(e, inst, Mem::indexed(reg, reg, (factor - 1).ilog2() as u8));
        }
        Some(factor) => {
            let (from, to) = (widened_source(e, lhs), e.def(inst));
            let (code, len) = if i8::try_from(factor).is_ok() {
                (0x6b, 1)
            } else {
                (0x69, 4)
            };
            e.m.op_imm(Opcode::plain(code).at(size), to, from, factor, len);
        }
        None => {
            let (from, to) = (widened_source(e, rhs), e.def_from(inst, lhs));
            e.m.op(Opcode::escaped(0xaf).at(size), to, from);
        }
    }
}

fn shift(e: &mut E, inst: Value, shift: Shift, lhs: Value, rhs: Value) {
    let size = Size::of(e.func.ty(inst));
    let size = if shift == Shift::Left {
        size.widened()
    } else {
        size
    };
    let Some(count) = e.func.as_bits(rhs) else {
        let count = if let Some(Op::Binary { lhs, .. }) = e.folded(rhs) {
            lhs
        } else {
            rhs
        };
        e.reg_in(RCX, count);
        let to = e.def_from(inst, lhs);
        return e.m.group(Opcode::plain(0xd3).at(size), shift as u8, to);
    };
    if let (Shift::Left, 1..=3) = (shift, count)
        && let Some(reg) = kept_register(e, inst, lhs)
    {
        let scaled = Mem {
            base: Base::None,
            index: Some((reg, count as u8)),
            disp: 0,
        };
        return lea(
            e,
            inst,
            if count == 1 {
                Mem::indexed(reg, reg, 0)
            } else {
                scaled
            },
        );
    }
    let to = e.def_from(inst, lhs);
    e.m.shift_imm(shift, size, to, count as u8 & 63);
}

/// The operations on `rdx:rax`.
fn double_width(e: &mut E, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    use BinaryOp::*;
    let size = Size::of(e.func.ty(inst));
    e.claim_with(RegSet::of(&[RAX, RDX]), RAX, lhs, rhs);
    let operand = source(e, rhs);
    let extension = match op {
        UMulHigh => 4,
        SMulHigh => 5,
        UDiv | URem => {
            e.m.load_imm(RDX, 0);
            6
        }
        _ => {
            e.m.short(Opcode::plain(0x99).at(size), RAX);
            7
        }
    };
    e.m.group(UNARY_GROUP.at(size), extension, operand);
    e.def_at(inst, if matches!(op, SDiv | UDiv) { RAX } else { RDX });
}

pub fn unary(e: &mut E, inst: Value, op: UnaryOp, arg: Value) {
    let (ty, to) = (e.func.ty(inst), e.def_from(inst, arg));
    let size = Size::of(ty);
    match op {
        UnaryOp::ByteSwap => e.m.short(Opcode::escaped(0xc8).at(size), to),
        // `tzcnt`, which an older processor runs as `bsf`.
        UnaryOp::Ctz => e.m.op(Opcode::prefixed(0xf3, 0xbc).at(size), to, to),
        _ => {
            e.m.op(Opcode::escaped(0xbd).at(size), to, to);
            e.m.alu_imm(Alu::Xor, Size::Long, to, e.func.bits_of(ty) as i32 - 1);
        }
    }
}

#[inline]
pub fn cast(e: &mut E, inst: Value, op: CastOp, arg: Value) {
    let (from, size) = (e.func.ty(arg), Size::of(e.func.ty(inst)).widened());
    match op {
        CastOp::Trunc => {
            let to = e.def_from(inst, arg);
            e.m.alu_imm(Alu::And, Size::Long, to, 1);
        }
        CastOp::ZExt if from == Type::I1 && e.folded(arg).is_some() => {
            compare::boolean(e, inst, arg)
        }
        CastOp::ZExt if is_zero_extended(e, arg) && e.can_reuse(inst, arg) => {
            e.def_from(inst, arg);
        }
        CastOp::SExt if from != Type::I1 => {
            let (source, to) = (source(e, arg), e.def(inst));
            e.m.sign_extend(Size::of(from), size, to, source);
        }
        _ => {
            let (source, to) = (source(e, arg), e.def(inst));
            e.m.zero_extend(Size::of(from), to, source);
            if op == CastOp::SExt {
                e.m.group(UNARY_GROUP.at(size), NEG, to);
            }
        }
    }
}

/// Whether the instruction that made `value` cleared the rest of its register. Moves and spills
/// keep that.
fn is_zero_extended(e: &E, value: Value) -> bool {
    match *e.func.op(value) {
        Op::Load { addr, .. } => e.pinned(addr).is_none(),
        Op::Binary { .. } => e.func.ty(value) == Type::I32,
        _ => false,
    }
}
