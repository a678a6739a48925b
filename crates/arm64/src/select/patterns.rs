//! The shapes of integer arithmetic that one instruction, or one operand, can stand for.

use planum_ir::{BinaryOp, CastOp, Function, Op, Type, Value};

use super::{constant, register_size, size_of};
use crate::isa::{Extension, Shift, Size, immediates};

/// A value shifted by a constant.
#[derive(Clone, Copy)]
pub struct Shifted {
    pub source: Value,
    pub shift: Shift,
    pub count: u32,
}

impl Shifted {
    #[inline]
    pub fn of(func: &Function, value: Value) -> Option<Shifted> {
        let Op::Binary { op, lhs, rhs, .. } = *func.op(value) else {
            return None;
        };
        let number = constant(func, rhs)?;
        let last_bit = register_size(func.ty(value)).bits() - 1;
        let (shift, count) = match op {
            BinaryOp::Shl => (Shift::Left, number as u32),
            BinaryOp::LShr => (Shift::Right, number as u32),
            BinaryOp::AShr => (Shift::Arithmetic, number as u32),
            BinaryOp::RotateLeft => (Shift::Rotate, number.wrapping_neg() as u32),
            BinaryOp::Mul if number > 0 && number.count_ones() == 1 => {
                (Shift::Left, number.trailing_zeros())
            }
            _ => return None,
        };
        Some(Shifted {
            source: lhs,
            shift,
            count: count & last_bit,
        })
    }

    /// In their place in an instruction that has it as its last operand.
    pub fn bits(self) -> u32 {
        (self.shift as u32) << 22 | self.count << 10
    }
}

/// The narrow value that an integer is an extension of.
#[inline]
pub fn extended(func: &Function, value: Value) -> Option<(Value, Extension)> {
    let Op::Cast {
        op: op @ (CastOp::ZExt | CastOp::SExt),
        arg,
    } = *func.op(value)
    else {
        return None;
    };
    let ty = func.ty(arg);
    let extension = Extension {
        from: size_of(func, ty),
        is_signed: op == CastOp::SExt,
    };
    matches!(ty, Type::I8 | Type::I16 | Type::I32).then_some((arg, extension))
}

/// The left operand of an operation whose right one is a constant, and that constant.
#[inline]
pub fn with_constant(func: &Function, value: Value, wanted: BinaryOp) -> Option<(Value, i64)> {
    match *func.op(value) {
        Op::Binary { op, lhs, rhs, .. } if op == wanted => Some((lhs, constant(func, rhs)?)),
        _ => None,
    }
}

pub fn inverted(func: &Function, value: Value) -> Option<Value> {
    let (source, mask) = with_constant(func, value, BinaryOp::Xor)?;
    (mask == -1).then_some(source)
}

pub fn negated(func: &Function, value: Value) -> Option<Value> {
    match *func.op(value) {
        Op::Binary {
            op: BinaryOp::Sub,
            lhs,
            rhs,
            ..
        } if constant(func, lhs) == Some(0) => Some(rhs),
        _ => None,
    }
}

pub fn incremented(func: &Function, value: Value) -> Option<Value> {
    let (source, addend) = with_constant(func, value, BinaryOp::Add)?;
    (addend == 1).then_some(source)
}

/// The operand of an `and` with a constant, and the bits that it keeps.
pub fn masked(func: &Function, value: Value) -> Option<(Value, u64)> {
    let (source, mask) = with_constant(func, value, BinaryOp::And)?;
    Some((source, mask as u64 & all_bits(func, value)))
}

fn all_bits(func: &Function, value: Value) -> u64 {
    immediates::ones(size_of(func, func.ty(value)))
}

/// How many low bits are set, if no others are.
pub fn low_mask_width(mask: u64) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
}

/// The bits of a logical instruction for a constant. Above a narrow type any will do.
#[inline]
pub fn logical_bits(func: &Function, ty: Type, mask: i64) -> Option<u32> {
    let size = register_size(ty);
    let own = immediates::ones(size_of(func, ty));
    let narrow = mask as u64 & own;
    immediates::mask(narrow, size).or_else(|| match ty {
        Type::I8 | Type::I16 => immediates::mask(narrow * (u64::MAX / own), size),
        _ => None,
    })
}

/// The low bits of one value, put in place of a field of another.
#[derive(Clone, Copy)]
pub struct Insertion {
    pub old: Value,
    pub source: Value,
    pub start: u32,
    pub width: u32,
    /// The instructions that it takes in, besides the `or`.
    pub parts: [Value; 3],
}

impl Insertion {
    pub fn of(func: &Function, value: Value) -> Option<Insertion> {
        let Op::Binary {
            op: BinaryOp::Or,
            lhs,
            rhs,
            ..
        } = *func.op(value)
        else {
            return None;
        };
        Insertion::into_first(func, lhs, rhs).or_else(|| Insertion::into_first(func, rhs, lhs))
    }

    fn into_first(func: &Function, cleared: Value, field: Value) -> Option<Insertion> {
        let (old, kept) = masked(func, cleared)?;
        let hole = !kept & all_bits(func, cleared);
        let start = hole.trailing_zeros() % 64;
        let width = low_mask_width(hole >> start)?;
        let raised = |value| {
            Shifted::of(func, value).filter(|own| own.shift == Shift::Left && own.count == start)
        };
        let (source, inner) = match masked(func, field) {
            Some((source, mask)) if mask == hole && start == 0 => (source, field),
            Some((inner, mask)) if mask == hole => (raised(inner)?.source, inner),
            _ => {
                let inner = raised(field)?.source;
                (
                    masked(func, inner).filter(|own| own.1 == hole >> start)?.0,
                    inner,
                )
            }
        };
        Some(Insertion {
            old,
            source,
            start,
            width,
            parts: [cleared, field, inner],
        })
    }
}

/// Whether the register of an integer has only zeros above its type.
pub fn is_zero_extended(func: &Function, value: Value) -> bool {
    let ty = func.ty(value);
    match *func.op(value) {
        _ if ty == Type::I1 => true,
        // A slot of 4 bytes may live in a register.
        Op::Load { addr, .. } => ty < Type::I32 || !matches!(func.op(addr), Op::Slot { .. }),
        Op::Cast {
            op: CastOp::ZExt, ..
        } => true,
        // Adding zero may take no instruction.
        Op::Binary { lhs, rhs, .. }
            if [lhs, rhs].iter().any(|&own| constant(func, own) == Some(0)) =>
        {
            false
        }
        // Only a mask that fits the instruction as it is has no ones above a narrow type.
        Op::Binary { .. } if ty < Type::I32 => with_constant(func, value, BinaryOp::And)
            .is_some_and(|(_, mask)| {
                mask > 0 && immediates::mask(mask as u64, Size::Single).is_some()
            }),
        Op::Binary { .. } | Op::Unary { .. } | Op::Select { .. } => ty == Type::I32,
        _ => false,
    }
}

/// The 32-bit operand, if a factor of a 64-bit product is the extension of one with this sign.
pub fn narrow_factor(func: &Function, factor: Value, is_signed: bool) -> Option<Value> {
    if let Some(number) = constant(func, factor) {
        let fits = if is_signed {
            i32::try_from(number).is_ok()
        } else {
            u32::try_from(number).is_ok()
        };
        return fits.then_some(factor);
    }
    let (source, extension) = extended(func, factor)?;
    (extension
        == Extension {
            from: Size::Single,
            is_signed,
        })
    .then_some(source)
}
