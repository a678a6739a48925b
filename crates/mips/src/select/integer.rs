//! Integer arithmetic and extensions.

use planum_codegen::Reg;
use planum_ir::{BinaryOp, CastOp, Function, Op, Type, UnaryOp, Value};

use super::{E, compare, constant, memory, reg};
use crate::isa::*;
use crate::regs::{AT, ZERO};
use BinaryOp::*;

#[inline]
pub fn binary(e: &mut E, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let (lhs, rhs) = if op.is_commutative() && constant(e.func, lhs).is_some() {
        (rhs, lhs)
    } else {
        (lhs, rhs)
    };
    if let Some((source, position, size)) = e
        .folded(lhs)
        .filter(|_| op == And)
        .and_then(|_| bit_field(e.func, lhs, rhs))
    {
        let (from, to) = (e.reg(source), e.def(inst));
        return e.m.emit(EXT.bit_field(to, from, position, size));
    }
    if constant(e.func, rhs).is_some_and(|constant| with_constant(e, inst, op, lhs, constant)) {
        return;
    }
    let (left, right, to) = (reg(e, lhs), reg(e, rhs), e.def(inst));
    let word = match op {
        Add => ADDU.regs(to, left, right),
        Sub => SUBU.regs(to, left, right),
        Mul => MUL.regs(to, left, right),
        And => AND.regs(to, left, right),
        Or => OR.regs(to, left, right),
        Xor => XOR.regs(to, left, right),
        Shl => SLLV.regs(to, right, left),
        LShr => SRLV.regs(to, right, left),
        AShr => SRAV.regs(to, right, left),
        RotateLeft => {
            e.m.emit(SUBU.regs(AT, ZERO, right));
            ROTRV.regs(to, AT, left)
        }
        _ => {
            let opcode = match op {
                SMulHigh => MULT,
                UMulHigh => MULTU,
                SDiv | SRem => DIV,
                _ => DIVU,
            };
            e.m.emit(opcode.regs(ZERO, left, right));
            // The hardware does not trap by itself.
            if op.is_division()
                && !e.m.settings.mips.no_zero_division_check
                && constant(e.func, rhs).is_none_or(|divisor| divisor == 0)
            {
                e.m.emit(TEQ_DIVISION.regs(ZERO, right, ZERO));
            }
            if matches!(op, SDiv | UDiv) {
                MFLO
            } else {
                MFHI
            }
            .regs(to, ZERO, ZERO)
        }
    };
    e.m.emit(word);
}

/// For `(x >> position) & mask`: `x`, the position and the size of the field.
pub fn bit_field(func: &Function, shifted: Value, mask: Value) -> Option<(Value, u32, u32)> {
    let Op::Binary {
        op: LShr, lhs, rhs, ..
    } = *func.op(shifted)
    else {
        return None;
    };
    let (position, size) = (
        constant(func, rhs)? as u32,
        low_mask_size(constant(func, mask)?)?,
    );
    (position < 32).then(|| (lhs, position, size.min(32 - position)))
}

/// How many low bits are set, if no others are.
fn low_mask_size(mask: i32) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
}

/// Emits the operation in a form that needs no register for the constant, if there is one.
#[inline]
fn with_constant(e: &mut E, inst: Value, op: BinaryOp, lhs: Value, constant: i32) -> bool {
    let (ty, release_2) = (e.func.ty(inst), e.m.has_release_2());
    let unsigned = if ty < Type::I32 {
        constant & 0xffff
    } else {
        constant
    };
    let (addend, fits_unsigned) = (
        if op == Sub {
            constant.wrapping_neg()
        } else {
            constant
        },
        u16::try_from(unsigned).is_ok(),
    );
    let hole = (!constant).trailing_zeros() & 31;
    if op == And
        && release_2
        && !fits_unsigned
        && i16::try_from(constant).is_err()
        && low_mask_size(constant).is_none()
        && let Some(size) = low_mask_size((!constant as u32 >> hole) as i32)
    {
        let to = e.def_from(inst, lhs);
        e.m.emit(INS.bit_field(to, ZERO, hole, size));
        return true;
    }
    let make: &dyn Fn(Reg, Reg) -> Word = match op {
        Add | Sub if i16::try_from(addend).is_ok() => &|to, from| ADDIU.imm(to, from, addend),
        And if fits_unsigned => &|to, from| ANDI.imm(to, from, unsigned),
        Or if fits_unsigned => &|to, from| ORI.imm(to, from, unsigned),
        Xor if fits_unsigned => &|to, from| XORI.imm(to, from, unsigned),
        Xor if constant == -1 => &|to, from| NOR.regs(to, from, ZERO),
        And if release_2 && low_mask_size(constant).is_some() => {
            &|to, from| EXT.bit_field(to, from, 0, constant.count_ones())
        }
        Shl => &|to, from| SLL.shift(to, from, constant as u32),
        LShr => &|to, from| SRL.shift(to, from, constant as u32),
        AShr => &|to, from| SRA.shift(to, from, constant as u32),
        RotateLeft => &|to, from| ROTR.shift(to, from, constant.wrapping_neg() as u32),
        Mul if (constant as u32).is_power_of_two() => {
            &|to, from| SLL.shift(to, from, constant.trailing_zeros())
        }
        _ => return false,
    };
    let (from, to) = (reg(e, lhs), e.def(inst));
    e.m.emit(make(to, from));
    true
}

/// A register that holds `from * factor`: `from` itself, or else `temp`.
pub fn scale(e: &mut E, temp: Reg, from: Reg, factor: u32) -> Reg {
    if factor == 1 {
        return from;
    }
    if factor.is_power_of_two() {
        e.m.emit(SLL.shift(temp, from, factor.trailing_zeros()));
    } else {
        e.m.load_imm(temp, factor as i32);
        e.m.emit(MUL.regs(temp, from, temp));
    }
    temp
}

pub fn unary(e: &mut E, inst: Value, op: UnaryOp, arg: Value) {
    let (from, to) = (e.reg(arg), e.def(inst));
    if op == UnaryOp::Clz {
        return e.m.emit(CLZ.regs(to, from, to));
    }
    e.m.emit(WSBH.regs(to, ZERO, from));
    if e.func.ty(inst) == Type::I32 {
        e.m.emit(ROTR.shift(to, to, 16));
    }
}

#[inline]
pub fn cast(e: &mut E, inst: Value, op: CastOp, arg: Value) {
    let ty = e.func.ty(arg);
    match e.folded(arg) {
        Some(Op::Load { .. }) if op != CastOp::Trunc => {
            return memory::load(e, inst, arg, op == CastOp::SExt);
        }
        Some(Op::IntCompare { .. } | Op::FloatCompare { .. }) => {
            return compare::boolean(e, inst, arg);
        }
        _ => {}
    }
    if op == CastOp::ZExt && (ty == Type::I1 || matches!(e.func.op(arg), Op::Load { .. })) {
        // It is extended already.
        e.def_from(inst, arg);
        return;
    }
    let (from, to) = (e.reg(arg), e.def(inst));
    match (op, ty) {
        (CastOp::Trunc, _) => e.m.emit(ANDI.imm(to, from, 1)),
        (CastOp::ZExt, _) => {
            e.m.emit(ANDI.imm(to, from, if ty == Type::I8 { 0xff } else { 0xffff }))
        }
        (_, Type::I1) => e.m.emit(SUBU.regs(to, ZERO, from)),
        _ => sign_extend(e, to, from, ty),
    }
}

pub fn sign_extend(e: &mut E, to: Reg, from: Reg, ty: Type) {
    if e.m.has_release_2() {
        return e
            .m
            .emit(if ty == Type::I8 { SEB } else { SEH }.regs(to, ZERO, from));
    }
    let unused = 32 - e.func.bits_of(ty);
    e.m.emit(SLL.shift(to, from, unused));
    e.m.emit(SRA.shift(to, to, unused));
}
