//! Integer arithmetic and extensions.

use planum_codegen::{Bank, Reg};
use planum_ir::BinaryOp::{self, *};
use planum_ir::{CastOp, Op, Type, UnaryOp, Value};

use super::patterns::{self, Insertion, Shifted};
use super::{Emitter, Output, compare, constant, memory, reg_or_zero, register_size, size_of};
use crate::isa::*;
use crate::regs::{IP1, ZR};

/// The last operand of a sum or a comparison, with its bits.
#[derive(Clone, Copy)]
pub enum Addend {
    Shifted(u32),
    /// With this one, the first operand cannot be the zero register.
    Extended(u32),
}

/// What a pattern finds in a value, if that is folded.
#[inline]
pub fn absorbed<T>(
    emitter: &Emitter,
    value: Value,
    pattern: fn(&planum_ir::Function, Value) -> Option<T>,
) -> Option<T> {
    emitter.folded(value)?;
    pattern(emitter.func, value)
}

/// `value`, shifted left by `count`, as the last operand of a sum.
#[inline]
pub fn addend(emitter: &mut Emitter, value: Value, count: u32) -> Addend {
    const MOST_EXTENDED_SHIFT: u32 = 4;
    if count <= MOST_EXTENDED_SHIFT
        && let Some((source, extension)) = absorbed(emitter, value, patterns::extended)
    {
        return Addend::Extended(
            Word(extension.bits())
                .with(count, 10)
                .m(emitter.reg(source))
                .0,
        );
    }
    match absorbed(emitter, value, Shifted::of).filter(|_| count == 0) {
        Some(Shifted {
            source,
            shift: Shift::Left,
            count: count @ 1..,
        }) => addend(emitter, source, count),
        Some(shifted) if shifted.shift != Shift::Rotate => {
            Addend::Shifted(Word(shifted.bits()).m(emitter.reg(shifted.source)).0)
        }
        _ => Addend::Shifted(Word(count << 10).m(reg_or_zero(emitter, value)).0),
    }
}

impl Addend {
    /// The instruction, from its two rows. It lacks its other registers.
    #[inline]
    pub fn word(self, [shifted, extended]: [&Row; 2], size: Size) -> Word {
        match self {
            Addend::Shifted(bits) => shifted.at(size).with(bits, 0),
            Addend::Extended(bits) => extended.at(size).with(bits, 0),
        }
    }
}

/// Whether the last operand of an instruction could do the work of this value.
#[inline]
pub fn belongs_last(emitter: &Emitter, value: Value) -> bool {
    constant(emitter.func, value).is_some()
        || matches!(
            emitter.folded(value),
            Some(Op::Binary { .. } | Op::Cast { .. })
        )
}

#[inline]
pub fn binary(emitter: &mut Emitter, output: Output, inst: Value) {
    let Op::Binary {
        op,
        mut lhs,
        mut rhs,
        ..
    } = *emitter.func.op(inst)
    else {
        unreachable!("the instruction has two operands")
    };
    if op.is_commutative() && belongs_last(emitter, lhs) && !belongs_last(emitter, rhs) {
        (lhs, rhs) = (rhs, lhs);
    }
    let ty = emitter.func.ty(inst);
    let size = register_size(ty);
    let word = match op {
        Add | Sub => return sum(emitter, output, op == Sub, [lhs, rhs], size),
        Or if insert_field(emitter, output, inst) => return,
        Or if let Some(word) = funnel(emitter, lhs, rhs) => word,
        And | Or | Xor => logical(emitter, op, lhs, rhs),
        _ if let Some(shifted) = Shifted::of(emitter.func, inst) => {
            shift_by_constant(emitter, shifted, size)
        }
        Mul => product(emitter, lhs, rhs, size),
        Shl | LShr | AShr | RotateLeft => shift(emitter, op, lhs, rhs, size),
        _ => return quotient_or_high_half(emitter, output, op, [lhs, rhs], size),
    };
    let to = output.take(emitter);
    emitter.machine.emit(word.d(to));
}

#[inline]
fn sum(emitter: &mut Emitter, output: Output, subtracts: bool, [lhs, rhs]: [Value; 2], size: Size) {
    if let Some(number) =
        constant(emitter.func, rhs).filter(|number| number.unsigned_abs() < 1 << 24)
    {
        let from = emitter.reg(lhs);
        let to = output.take(emitter);
        return emitter.machine.add_constant(
            to,
            from,
            if subtracts { -number } else { number },
            size,
        );
    }
    let word = match emitter.folded(rhs) {
        Some(Op::Binary {
            op: Mul,
            lhs: first,
            rhs: second,
            ..
        }) if Shifted::of(emitter.func, rhs).is_none() => {
            let word = multiply_add(emitter, first, second, size);
            word.with(subtracts.into(), 15).a(reg_or_zero(emitter, lhs))
        }
        _ => {
            let right = addend(emitter, rhs, 0);
            let left = match right {
                Addend::Shifted(_) => reg_or_zero(emitter, lhs),
                Addend::Extended(_) => emitter.reg(lhs),
            };
            let rows = if subtracts {
                [&SUB, &SUB_EXTENDED]
            } else {
                [&ADD, &ADD_EXTENDED]
            };
            right.word(rows, size).n(left)
        }
    };
    let to = output.take(emitter);
    emitter.machine.emit(word.d(to));
}

/// A `madd` or its kin, which lacks its addend and its result.
fn multiply_add(emitter: &mut Emitter, lhs: Value, rhs: Value, size: Size) -> Word {
    for (is_signed, row) in [(true, &SMADDL), (false, &UMADDL)] {
        let narrow = |factor: Value| {
            let is_at_hand =
                emitter.folded(factor).is_some() || constant(emitter.func, factor).is_some();
            patterns::narrow_factor(emitter.func, factor, is_signed).filter(|_| is_at_hand)
        };
        if size == Size::Double
            && let (Some(lhs), Some(rhs)) = (narrow(lhs), narrow(rhs))
        {
            let left = emitter.reg(lhs);
            return row.word().n(left).m(emitter.reg(rhs));
        }
    }
    let left = emitter.reg(lhs);
    MADD.at(size).n(left).m(emitter.reg(rhs))
}

fn product(emitter: &mut Emitter, lhs: Value, rhs: Value, size: Size) -> Word {
    if let Some(factor @ 2..) = constant(emitter.func, rhs)
        && (factor - 1).count_ones() == 1
    {
        let from = emitter.reg(lhs);
        return ADD
            .at(size)
            .n(from)
            .m(from)
            .with((factor - 1).trailing_zeros(), 10);
    }
    multiply_add(emitter, lhs, rhs, size).a(ZR)
}

fn logical(emitter: &mut Emitter, op: BinaryOp, lhs: Value, mut rhs: Value) -> Word {
    let ty = emitter.func.ty(lhs);
    let size = register_size(ty);
    let [with_mask, plain, inverting] = match op {
        And => [&AND_MASK, &AND, &BIC],
        Or => [&ORR_MASK, &ORR, &ORN],
        _ => [&EOR_MASK, &EOR, &EON],
    };
    if let Some(mask) = constant(emitter.func, rhs) {
        if op == And
            && let Some(word) = extract_field(emitter, lhs, mask, size)
        {
            return word;
        }
        if (op, mask) == (Xor, -1) {
            return MVN.at(size).m(emitter.reg(lhs));
        }
        if let Some(bits) = patterns::logical_bits(emitter.func, ty, mask) {
            return with_mask.at(size).with(bits, 0).n(emitter.reg(lhs));
        }
    }
    let mut word = plain.at(size);
    if let Some(source) = absorbed(emitter, rhs, patterns::inverted) {
        (word, rhs) = (inverting.at(size), source);
    } else if let Some(shifted) = absorbed(emitter, rhs, Shifted::of) {
        (word, rhs) = (word.with(shifted.bits(), 0), shifted.source);
    }
    let right = emitter.reg(rhs);
    word.m(right).n(emitter.reg(lhs))
}

/// `extr`, if an `or` joins the low bits of one register to the high bits of another.
fn funnel(emitter: &mut Emitter, lhs: Value, rhs: Value) -> Option<Word> {
    let ty = emitter.func.ty(lhs);
    let size = register_size(ty);
    let first = absorbed(emitter, lhs, Shifted::of)?;
    let second = absorbed(emitter, rhs, Shifted::of)?;
    let (high, low) = match (first.shift, second.shift) {
        (Shift::Left, Shift::Right) => (first, second),
        (Shift::Right, Shift::Left) => (second, first),
        _ => return None,
    };
    if ty < Type::I32 || high.count + low.count != size.bits() {
        return None;
    }
    let upper = emitter.reg(high.source);
    let lower = emitter.reg(low.source);
    Some(EXTR.at(size).n(upper).m(lower).with(low.count, 10))
}

/// `ubfx` for the low bits of a shift to the right, or `ubfiz` for those of one to the left.
fn extract_field(emitter: &mut Emitter, shifted: Value, mask: i64, size: Size) -> Option<Word> {
    let Shifted {
        source,
        shift,
        count,
    } = absorbed(emitter, shifted, Shifted::of)?;
    let mask = mask as u64 & immediates::ones(size);
    let (rotation, last_bit) = match shift {
        Shift::Right => (
            count,
            (count + patterns::low_mask_width(mask)?).min(size.bits()) - 1,
        ),
        Shift::Arithmetic => (
            count,
            Some(count + patterns::low_mask_width(mask)? - 1).filter(|&last| last < size.bits())?,
        ),
        Shift::Left => (
            (size.bits() - count) % size.bits(),
            patterns::low_mask_width(mask >> count)? - 1,
        ),
        Shift::Rotate => return None,
    };
    Some(
        UBFM.at(size)
            .bit_field(rotation, last_bit)
            .n(emitter.reg(source)),
    )
}

/// Emits a `bfi`, if that is what an `or` comes to.
fn insert_field(emitter: &mut Emitter, output: Output, inst: Value) -> bool {
    let (Output::Defines(_), Some(insertion)) = (output, Insertion::of(emitter.func, inst)) else {
        return false;
    };
    if insertion
        .parts
        .iter()
        .any(|&part| emitter.folded(part).is_none())
    {
        return false;
    }
    let size = register_size(emitter.func.ty(inst));
    let from = emitter.reg(insertion.source);
    let old = emitter.reg(insertion.old);
    let to = match emitter.folded(insertion.old).is_some()
        || emitter.func.op(insertion.old).is_constant()
    {
        true => {
            let to = emitter.def_early(inst);
            emitter.machine.move_general(to, old, size);
            to
        }
        false => emitter.def_from(inst, insertion.old),
    };
    let rotation = (size.bits() - insertion.start) % size.bits();
    emitter.machine.emit(
        BFM.at(size)
            .dn(to, from)
            .bit_field(rotation, insertion.width - 1),
    );
    true
}

/// All but a rotation are bit-field moves, which can also extend or mask their operand.
fn shift_by_constant(emitter: &mut Emitter, shifted: Shifted, size: Size) -> Word {
    let Shifted {
        mut source,
        shift,
        count,
    } = shifted;
    let bits = size.bits();
    if shift == Shift::Rotate {
        let from = emitter.reg(source);
        return EXTR.at(size).n(from).m(from).with(count, 10);
    }
    // The operand is the low `width` bits of `source`, extended.
    let (mut width, mut is_signed) = (bits, shift == Shift::Arithmetic);
    let mut rotation = if shift == Shift::Left {
        (bits - count) % bits
    } else {
        count
    };
    if let Some((narrow, extension)) = absorbed(emitter, source, patterns::extended)
        && (shift == Shift::Left
            || (count < extension.from.bits() && (is_signed || !extension.is_signed)))
    {
        (source, width, is_signed) = (narrow, extension.from.bits(), extension.is_signed);
    } else if let Some((whole, mask)) = absorbed(emitter, source, patterns::masked)
        && let (Shift::Left, Some(kept)) = (shift, patterns::low_mask_width(mask))
    {
        (source, width) = (whole, kept);
    } else if let Some(inner) = absorbed(emitter, source, Shifted::of)
        && inner.shift == Shift::Left
        && shift != Shift::Left
    {
        (source, width) = (inner.source, bits - inner.count);
        rotation = (bits + count - inner.count) % bits;
    }
    if shift == Shift::Left {
        width = width.min(bits - count);
    }
    let row = if is_signed { &SBFM } else { &UBFM };
    row.at(size)
        .bit_field(rotation, width - 1)
        .n(emitter.reg(source))
}

fn shift(emitter: &mut Emitter, op: BinaryOp, lhs: Value, mut count: Value, size: Size) -> Word {
    // The machine masks the count anyway.
    if let Some((whole, mask)) = absorbed(emitter, count, patterns::masked)
        && mask == u64::from(size.bits() - 1)
    {
        count = whole;
    }
    let left = emitter.reg(lhs);
    let mut right = emitter.reg(count);
    if op == RotateLeft {
        emitter.machine.emit(NEG.at(Size::Single).d(IP1).m(right));
        right = IP1;
    }
    let row = match op {
        Shl => &LSL,
        LShr => &LSR,
        AShr => &ASR,
        _ => &ROR,
    };
    row.at(size).n(left).m(right)
}

fn quotient_or_high_half(
    emitter: &mut Emitter,
    output: Output,
    op: BinaryOp,
    [lhs, rhs]: [Value; 2],
    size: Size,
) {
    let left = emitter.reg(lhs);
    let right = emitter.reg(rhs);
    let to = output.take(emitter);
    let row = match (op, size) {
        (SDiv | SRem, _) => &SDIV,
        (UDiv | URem, _) => &UDIV,
        (SMulHigh, Size::Double) => &SMULH,
        (SMulHigh, _) => &SMULL,
        (_, Size::Double) => &UMULH,
        _ => &UMULL,
    };
    let second = match op {
        SRem | URem => MSUB.at(size).dnm(to, IP1, right).a(left),
        SMulHigh | UMulHigh if size == Size::Single => {
            UBFM.at(Size::Double).dn(to, IP1).bit_field(32, 63)
        }
        _ => return emitter.machine.emit(row.at(size).dnm(to, left, right)),
    };
    emitter.machine.emit(row.at(size).dnm(IP1, left, right));
    emitter.machine.emit(second);
}

pub fn unary(emitter: &mut Emitter, inst: Value, op: UnaryOp, arg: Value) {
    let ty = emitter.func.ty(inst);
    let size = register_size(ty);
    let from = emitter.reg(arg);
    if op == UnaryOp::Popcount {
        let bytes = Shape::new(Size::Byte, Length::Short);
        let counts = emitter.temp(Bank::Float);
        let to = emitter.def(inst);
        emitter.machine.move_across(counts, from, size);
        emitter.machine.emit(V_CNT.shaped(bytes).dn(counts, counts));
        emitter
            .machine
            .emit(V_ADDV.shaped(bytes).dn(counts, counts));
        return emitter.machine.move_across(to, counts, Size::Single);
    }
    let to = emitter.def(inst);
    let word = match (op, ty) {
        (UnaryOp::Clz, _) => CLZ.at(size).dn(to, from),
        (UnaryOp::Ctz, _) => {
            emitter.machine.emit(RBIT.at(size).dn(to, from));
            CLZ.at(size).dn(to, to)
        }
        (_, Type::I16) => REV16.at(size).dn(to, from),
        (_, Type::I32) => REV_SINGLE.at(size).dn(to, from),
        _ => REV_DOUBLE.at(size).dn(to, from),
    };
    emitter.machine.emit(word);
}

/// Extends a narrow integer to `size`.
#[inline]
pub fn extension_word(to: Reg, from: Reg, extension: Extension, size: Size) -> Word {
    let last_bit = extension.from.bits() - 1;
    match extension {
        Extension {
            is_signed: true, ..
        } => SBFM.at(size).dn(to, from).bit_field(0, last_bit),
        Extension {
            from: Size::Single, ..
        } => MOV.at(Size::Single).d(to).m(from),
        _ => UBFM.at(Size::Single).dn(to, from).bit_field(0, last_bit),
    }
}

#[inline]
pub fn cast(emitter: &mut Emitter, output: Output, inst: Value) {
    let Op::Cast { op, arg } = *emitter.func.op(inst) else {
        unreachable!("the instruction is a cast")
    };
    let from_type = emitter.func.ty(arg);
    let size = register_size(emitter.func.ty(inst));
    let is_signed = op == CastOp::SExt;
    match (op, emitter.folded(arg), output) {
        (CastOp::Trunc, ..) => {}
        (_, Some(Op::Load { .. }), _) => {
            return memory::load(emitter, output, arg, Some((is_signed, size)));
        }
        (CastOp::ZExt, Some(_), _) if from_type == Type::I1 => {
            return compare::boolean(emitter, output, arg);
        }
        (CastOp::ZExt, None, Output::Defines(_))
            if patterns::is_zero_extended(emitter.func, arg) && emitter.can_reuse(inst, arg) =>
        {
            emitter.def_from(inst, arg);
            return;
        }
        _ => {}
    }
    let from = emitter.reg(arg);
    let to = output.take(emitter);
    let extension = Extension {
        from: size_of(emitter.func, from_type),
        is_signed,
    };
    emitter.machine.emit(match op {
        CastOp::Trunc => UBFM.at(Size::Single).dn(to, from).bit_field(0, 0),
        CastOp::SExt if from_type == Type::I1 => NEG.at(size).d(to).m(from),
        _ => extension_word(to, from, extension, size),
    });
}
