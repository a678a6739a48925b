//! Rules for casts.

use planum_ir::CastOp::*;
use planum_ir::*;

use super::constants::cast_constant;
use crate::body::Body;

pub(super) fn fold_cast(body: &mut Body, op: CastOp, arg: Value, ty: Type) -> Option<Value> {
    let from = body.ty(arg);
    let definition = *body.op(arg);
    match definition {
        _ if from == ty => return Some(arg),
        Op::Const(_) => return cast_constant(body, op, arg, ty),
        Op::Undef if matches!(op, Bitcast | Trunc) => return Some(body.undef(ty)),
        Op::Undef if ty.is_scalar() => return Some(body.int(ty, 0)),
        Op::Cast {
            op: inner,
            arg: source,
        } if let Some(value) = fold_two_casts(body, inner, op, source, from, ty) => {
            return Some(value);
        }
        _ if !ty.is_scalar() => return None,
        _ => {}
    }
    match op {
        Trunc if from != Type::I128 => fold_truncation(body, arg, ty),
        Trunc => fold_high_half(body, arg, ty),
        SExt if body.is_nonnegative(arg) => Some(body.cast(ZExt, arg, ty)),
        // This brings the constant of `a[i + 1]` out to where it can join the address.
        SExt if ty == body.index_type()
            && from == Type::I32
            && body.wrap_of(arg).contains(Wrap::NO_SIGNED) =>
        {
            let (rest, constant) = body.as_binary_imm(arg, BinaryOp::Add)?;
            let is_counter =
                matches!(body.op(rest), Op::Param) || body.wrap_of(rest).contains(Wrap::NO_SIGNED);
            let wide = is_counter.then(|| body.cast(SExt, rest, ty))?;
            Some(body.binary_imm_with(BinaryOp::Add, Wrap::NO_SIGNED, wide, constant))
        }
        UIntToFloat if body.is_nonnegative(arg) => Some(body.cast(SIntToFloat, arg, ty)),
        _ => None,
    }
}

fn fold_two_casts(
    body: &mut Body,
    inner: CastOp,
    outer: CastOp,
    source: Value,
    middle: Type,
    ty: Type,
) -> Option<Value> {
    let from = body.ty(source);
    Some(match (inner, outer) {
        // An `f80` would lose its padding on the way.
        (Bitcast, Bitcast) if middle != Type::F80 => body.bitcast(source, ty),
        _ if !ty.is_scalar() => return None,
        (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) => body.cast(inner, source, ty),
        (ZExt | SExt, Trunc) => body.resize(inner, source, ty),
        (Trunc, ZExt)
            if from != Type::I128 && body.possible_bits(source) & !body.mask_of(middle) == 0 =>
        {
            body.resize(ZExt, source, ty)
        }
        (FloatConvert, FloatConvert) if from < middle => body.cast(outer, source, ty),
        (SIntToFloat, FloatToSInt) if from <= Type::I32 && middle != Type::F32 => {
            body.resize(SExt, source, ty)
        }
        _ => return None,
    })
}

fn fold_truncation(body: &mut Body, arg: Value, ty: Type) -> Option<Value> {
    let wanted = body.mask_of(ty);
    let stripped = body.strip_unwanted(arg, wanted);
    if stripped != arg {
        return Some(body.cast(Trunc, stripped, ty));
    }
    let Op::Binary { op, lhs, rhs, .. } = *body.op(arg) else {
        return None;
    };
    if body.possible_bits(arg) & wanted == 0 {
        return Some(body.int(ty, 0));
    }
    if let Some((x, count)) = body.as_shift(arg, BinaryOp::LShr) {
        let stripped = body.strip_unwanted(x, wanted << count);
        let shifted = (stripped != x).then(|| body.binary_imm(BinaryOp::LShr, stripped, count))?;
        return Some(body.cast(Trunc, shifted, ty));
    }
    // Arithmetic on operands that were only just widened is done narrow, if machines do that
    // well.
    let was_narrow = |value| match *body.op(value) {
        Op::Cast {
            op: ZExt | SExt,
            arg,
        } => body.ty(arg) <= ty,
        other => other.is_constant(),
    };
    let is_low_to_high = matches!(
        op,
        BinaryOp::Add
            | BinaryOp::Sub
            | BinaryOp::Mul
            | BinaryOp::And
            | BinaryOp::Or
            | BinaryOp::Xor
    );
    let is_free = body.target.pointer_bytes() == 4 || was_narrow(lhs) && was_narrow(rhs);
    // A running sum of wide products, as in fixed-point code, then needs no extension between steps.
    let is_extension = |value| was_narrow(value) && !body.is_constant(value);
    let spares_extension =
        matches!(op, BinaryOp::Add | BinaryOp::Sub) && (is_extension(lhs) || is_extension(rhs));
    (ty == Type::I32 && is_low_to_high && (is_free || spares_extension)).then(|| {
        let lhs = body.cast(Trunc, lhs, ty);
        let rhs = body.cast(Trunc, rhs, ty);
        body.binary(op, lhs, rhs)
    })
}

/// Either half of a 64-by-64-bit product that was written with 128 bits.
fn fold_high_half(body: &mut Body, arg: Value, ty: Type) -> Option<Value> {
    let shifted = body
        .as_binary(arg, BinaryOp::LShr)
        .or(body.as_binary(arg, BinaryOp::AShr));
    let high = shifted.filter(|&(_, count)| body.as_bits(count) == Some(64));
    if ty != Type::I64 {
        return None;
    }
    let product = high.map_or(arg, |(product, _)| product);
    let (a, b) = body.as_binary(product, BinaryOp::Mul)?;
    let comes_by = |extension, value| {
        body.as_cast(value, extension)
            .is_some_and(|narrow| body.ty(narrow) == ty)
    };
    let op = match high {
        None => BinaryOp::Mul,
        Some(_) if comes_by(SExt, a) && comes_by(SExt, b) => BinaryOp::SMulHigh,
        Some(_)
            if comes_by(ZExt, a)
                && (comes_by(ZExt, b) || body.as_bits(b).is_some_and(|bits| bits >> 64 == 0)) =>
        {
            BinaryOp::UMulHigh
        }
        Some(_) => return None,
    };
    let a = body.cast(Trunc, a, ty);
    let b = body.cast(Trunc, b, ty);
    Some(body.binary(op, a, b))
}
