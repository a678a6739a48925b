//! Integer arithmetic and extensions.

use planum_codegen::Reg;
use planum_ir::{BinaryOp, CastOp, Function, MachineOp, Op, RowName, Type, UnaryOp, Value};

use super::{Emitter, compare, constant, memory, reg};
use crate::isa::*;
use crate::regs::{AT, ZERO};
use BinaryOp::*;

#[inline]
pub fn binary(emitter: &mut Emitter, inst: Value, op: BinaryOp, lhs: Value, rhs: Value) {
    let (lhs, rhs) = if op.is_commutative() && constant(emitter.func, lhs).is_some() {
        (rhs, lhs)
    } else {
        (lhs, rhs)
    };
    if op == And
        && emitter.folded(lhs).is_some()
        && let Some((source, position, size)) = bit_field(emitter.func, lhs, rhs)
    {
        let from = emitter.reg(source);
        let to = emitter.def(inst);
        return emitter
            .machine
            .emit(EXT.bit_field(to, from, position, size));
    }
    if constant(emitter.func, rhs)
        .is_some_and(|constant| with_constant(emitter, inst, op, lhs, constant))
    {
        return;
    }
    let rhs = match emitter.folded(rhs) {
        Some(_) => unmasked_count(emitter.func, rhs).unwrap_or(rhs),
        None => rhs,
    };
    let left = reg(emitter, lhs);
    let right = reg(emitter, rhs);
    let to = emitter.def(inst);
    let word = match op {
        Add => ADDU.regs(to, left, right),
        Sub => SUBU.regs(to, left, right),
        Mul => return emitter.machine.multiply(to, left, right),
        And => AND.regs(to, left, right),
        Or => OR.regs(to, left, right),
        Xor => XOR.regs(to, left, right),
        Shl => SLLV.regs(to, right, left),
        LShr => SRLV.regs(to, right, left),
        AShr => SRAV.regs(to, right, left),
        RotateLeft => {
            emitter.machine.emit(SUBU.regs(AT, ZERO, right));
            ROTRV.regs(to, AT, left)
        }
        _ => {
            let opcode = match op {
                SMulHigh => MULT,
                UMulHigh => MULTU,
                SDiv | SRem => DIV,
                _ => DIVU,
            };
            emitter.machine.emit(opcode.regs(ZERO, left, right));
            // The hardware does not trap by itself.
            if op.is_division()
                && !emitter.machine.settings.mips.no_zero_division_check
                && constant(emitter.func, rhs).is_none_or(|divisor| divisor == 0)
            {
                match emitter.machine.has(planum_target::MipsIsa::II) {
                    true => emitter.machine.emit(TEQ_DIVISION.regs(ZERO, right, ZERO)),
                    false => emitter
                        .machine
                        .emit_unless(BNE.imm(ZERO, right, 0), BREAK_DIVISION.bare()),
                }
            }
            if matches!(op, SDiv | UDiv) {
                MFLO
            } else {
                MFHI
            }
            .regs(to, ZERO, ZERO)
        }
    };
    emitter.machine.emit(word);
}

/// For the count `x & 31`: `x`, since a shift reads no other bits.
pub fn unmasked_count(func: &Function, count: Value) -> Option<Value> {
    match *func.op(count) {
        // The shift of a bit-field folds into its mask, and so has no register.
        Op::Binary {
            op: And, lhs, rhs, ..
        } if constant(func, rhs) == Some(31) && bit_field(func, lhs, rhs).is_none() => Some(lhs),
        _ => None,
    }
}

/// For `(x >> position) & mask`: `x`, the position and the size of the field.
pub fn bit_field(func: &Function, shifted: Value, mask: Value) -> Option<(Value, u32, u32)> {
    let Op::Binary {
        op: LShr, lhs, rhs, ..
    } = *func.op(shifted)
    else {
        return None;
    };
    let position = constant(func, rhs)? as u32;
    let size = low_mask_size(constant(func, mask)?)?;
    (position < 32).then(|| (lhs, position, size.min(32 - position)))
}

/// How many low bits are set, if no others are.
fn low_mask_size(mask: i32) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
}

/// Emits the operation in a form that needs no register for the constant, if there is one.
#[inline]
fn with_constant(
    emitter: &mut Emitter,
    inst: Value,
    op: BinaryOp,
    lhs: Value,
    constant: i32,
) -> bool {
    let ty = emitter.func.ty(inst);
    let release_2 = emitter.machine.has_release_2();
    let unsigned = if ty < Type::I32 {
        constant & 0xffff
    } else {
        constant
    };
    let addend = if op == Sub {
        constant.wrapping_neg()
    } else {
        constant
    };
    let fits_unsigned = u16::try_from(unsigned).is_ok();
    let hole = (!constant).trailing_zeros() & 31;
    if op == And
        && release_2
        && !fits_unsigned
        && i16::try_from(constant).is_err()
        && low_mask_size(constant).is_none()
        && let Some(size) = low_mask_size((!constant as u32 >> hole) as i32)
    {
        let to = emitter.def_from(inst, lhs);
        emitter.machine.emit(INS.bit_field(to, ZERO, hole, size));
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
    let from = reg(emitter, lhs);
    let to = emitter.def(inst);
    emitter.machine.emit(make(to, from));
    true
}

/// A register that holds `from * factor`: `from` itself, or else `temp`.
pub fn scale(emitter: &mut Emitter, temp: Reg, from: Reg, factor: u32) -> Reg {
    if factor == 1 {
        return from;
    }
    if factor.is_power_of_two() {
        emitter
            .machine
            .emit(SLL.shift(temp, from, factor.trailing_zeros()));
    } else {
        emitter.machine.load_imm(temp, factor as i32);
        emitter.machine.multiply(temp, from, temp);
    }
    temp
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let from = emitter.reg(arg);
    let to = emitter.def(inst);
    if op == UnaryOp::Clz {
        return emitter.machine.emit(CLZ.regs(to, from, to));
    }
    emitter.machine.emit(WSBH.regs(to, ZERO, from));
    if emitter.func.ty(inst) == Type::I32 {
        emitter.machine.emit(ROTR.shift(to, to, 16));
    }
}

#[inline]
pub fn cast(emitter: &mut Emitter, inst: Value, op: CastOp, arg: Value) {
    let ty = emitter.func.ty(arg);
    match emitter.folded(arg) {
        Some(Op::Load { .. }) if op != CastOp::Trunc => {
            return memory::load(emitter, inst, arg, op == CastOp::SExt);
        }
        Some(Op::IntCompare { .. } | Op::FloatCompare { .. }) => {
            return compare::boolean(emitter, inst, arg);
        }
        _ => {}
    }
    if op == CastOp::ZExt && (ty == Type::I1 || matches!(emitter.func.op(arg), Op::Load { .. })) {
        // It is extended already.
        emitter.def_from(inst, arg);
        return;
    }
    let from = emitter.reg(arg);
    let to = emitter.def(inst);
    match (op, ty) {
        (CastOp::Trunc, _) => emitter.machine.emit(ANDI.imm(to, from, 1)),
        (CastOp::ZExt, _) => {
            emitter
                .machine
                .emit(ANDI.imm(to, from, if ty == Type::I8 { 0xff } else { 0xffff }))
        }
        (_, Type::I1) => emitter.machine.emit(SUBU.regs(to, ZERO, from)),
        _ => sign_extend(emitter, to, from, ty),
    }
}

pub fn sign_extend(emitter: &mut Emitter, to: Reg, from: Reg, ty: Type) {
    if emitter.machine.has_release_2() {
        return emitter
            .machine
            .emit(if ty == Type::I8 { SEB } else { SEH }.regs(to, ZERO, from));
    }
    let unused = 32 - emitter.func.bits_of(ty);
    emitter.machine.emit(SLL.shift(to, from, unused));
    emitter.machine.emit(SRA.shift(to, to, unused));
}

/// Defines both words of a product, plus any two words that follow the factors.
pub fn whole_product(emitter: &mut Emitter, inst: Value, op: MachineOp, factors: &[Value]) {
    let is_signed = Some(op.row) == RowName::new("mult");
    if !emitter.results(inst).any(|half| emitter.is_used(half)) {
        return;
    }
    for (&addend, put) in factors[2..].iter().zip([MTLO, MTHI]) {
        let from = emitter.reg(addend);
        emitter.machine.emit(put.regs(ZERO, from, ZERO));
    }
    let left = emitter.reg(factors[0]);
    let right = emitter.reg(factors[1]);
    let opcode = match (factors.len() > 2, is_signed) {
        (false, true) => MULT,
        (false, false) => MULTU,
        (true, true) => MADD,
        (true, false) => MADDU,
    };
    emitter.machine.emit(opcode.regs(ZERO, left, right));
    for (half, fetch) in emitter.results(inst).zip([MFLO, MFHI]) {
        if emitter.is_used(half) {
            let to = emitter.def(half);
            emitter.machine.emit(fetch.regs(to, ZERO, ZERO));
        }
    }
}
