//! The last rewrites of arithmetic, which would hide its meaning from earlier passes: division by
//! constants, and words that are put together from single bytes.

use planum_ir::BinaryOp::*;
use planum_ir::*;
use planum_target::Endian;
use smallvec::SmallVec;

use crate::body::Body;
use crate::cleanup::cleanup;

pub fn lower_arithmetic(body: &mut Body) -> bool {
    let mut changed = false;
    body.edit_all(|body, inst| {
        body.resolve_uses(inst);
        let Op::Binary { op, wrap, lhs, rhs } = *body.op(inst) else { return };
        body.move_before(inst);
        let lowered = match op {
            _ if !(Type::I8..=Type::I64).contains(&body.ty(inst)) => None,
            SDiv | UDiv | SRem | URem => divide(body, op, wrap, lhs, rhs),
            Or | Add => gather_bytes(body, inst),
            _ => None,
        };
        if let Some(value) = lowered {
            body.replace_inst(inst, value);
            changed = true;
        }
    });
    changed && cleanup(body)
}

/// After Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
fn divide(body: &mut Body, op: BinaryOp, wrap: Wrap, x: Value, divisor: Value) -> Option<Value> {
    let (ty, is_signed) = (body.ty(x), matches!(op, SDiv | SRem));
    let magnitude = if is_signed { body.as_int(divisor)?.unsigned_abs() } else { body.as_bits(divisor)? as u64 };
    let is_in_library = body.size_of(ty) > body.target.pointer_bytes();
    let is_short = magnitude.is_power_of_two() || wrap.contains(Wrap::EXACT);
    if magnitude < 2 || !is_short && (is_in_library || body.wants_small_code()) {
        return None;
    }
    let mut quotient = match is_signed {
        _ if wrap.contains(Wrap::EXACT) && matches!(op, SDiv | UDiv) => exact_quotient(body, x, magnitude, is_signed),
        true => signed_quotient(body, x, magnitude),
        false => unsigned_quotient(body, x, magnitude),
    };
    if matches!(op, SRem | URem) {
        let product = body.binary_imm(Mul, quotient, magnitude as i64);
        return Some(body.binary(Sub, x, product));
    }
    if is_signed && body.as_int(divisor)? < 0 {
        quotient = body.negate(quotient);
    }
    Some(quotient)
}

/// Multiplies by the inverse of the divisor's odd part, which Newton's method finds.
fn exact_quotient(body: &mut Body, x: Value, divisor: u64, is_signed: bool) -> Value {
    let odd = divisor >> divisor.trailing_zeros();
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    let shifted = body.binary_imm(if is_signed { AShr } else { LShr }, x, divisor.trailing_zeros().into());
    body.binary_imm(Mul, shifted, inverse as i64)
}

/// The least shift, from `width` up, and its multiplier, that divide all numbers below `2^bits` exactly.
fn magic(divisor: u64, bits: u32, width: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidate = |shift: u32| {
        let multiplier = (u128::MAX >> (128 - shift)) / divisor + 1;
        let error = multiplier.wrapping_mul(divisor) & (u128::MAX >> (128 - shift));
        (error <= 1 << (shift - bits)).then_some((multiplier, shift))
    };
    (width..=128).find_map(candidate).expect("twice the width is always enough")
}

/// `x * multiplier >> shift` for a shift of at least the width, in one wide multiplication if a register holds it.
fn multiply_high(body: &mut Body, x: Value, multiplier: i128, shift: u32, is_signed: bool) -> Value {
    let (ty, width) = (body.ty(x), body.bits_of(body.ty(x)));
    let (extension, high, down) =
        if is_signed { (CastOp::SExt, SMulHigh, AShr) } else { (CastOp::ZExt, UMulHigh, LShr) };
    if ty < body.index_type() {
        let wide = body.cast(extension, x, body.index_type());
        let product = body.binary_imm(Mul, wide, multiplier as i64);
        let shifted = body.binary_imm(down, product, shift.into());
        return body.cast(CastOp::Trunc, shifted, ty);
    }
    let mut product = body.binary_imm(high, x, multiplier as i64);
    // A signed multiplier with its top bit set was read as negative.
    if is_signed && multiplier >> (width - 1) != 0 {
        product = body.binary(Add, product, x);
    }
    body.binary_imm(down, product, (shift - width).into())
}

fn unsigned_quotient(body: &mut Body, x: Value, divisor: u64) -> Value {
    let width = body.bits_of(body.ty(x));
    if divisor.is_power_of_two() {
        return body.binary_imm(LShr, x, divisor.trailing_zeros().into());
    }
    if divisor >> (width - 1) != 0 {
        let reaches = body.compare_imm(IntCond::UGe, x, divisor as i64);
        return body.cast(CastOp::ZExt, reaches, body.ty(x));
    }
    let bits = (64 - body.possible_bits(x).leading_zeros()).max(1);
    let (multiplier, shift) = magic(divisor, bits, width);
    if multiplier >> width == 0 {
        return multiply_high(body, x, multiplier as i128, shift, false);
    }
    // The multiplier has one bit too many, so its top bit is added apart, without overflow.
    let high = multiply_high(body, x, (multiplier - (1 << width)) as i128, width, false);
    let rest = body.binary(Sub, x, high);
    let half = body.binary_imm(LShr, rest, 1);
    let sum = body.binary(Add, half, high);
    body.binary_imm(LShr, sum, (shift - width - 1).into())
}

fn signed_quotient(body: &mut Body, x: Value, divisor: u64) -> Value {
    let width = body.bits_of(body.ty(x));
    let sign = body.binary_imm(AShr, x, (width - 1).into());
    if divisor.is_power_of_two() {
        let count = divisor.trailing_zeros();
        let bias = body.binary_imm(LShr, if count == 1 { x } else { sign }, (width - count).into());
        let biased = body.binary(Add, x, bias);
        return body.binary_imm(AShr, biased, count.into());
    }
    let (multiplier, shift) = magic(divisor, width - 1, width);
    let floor = multiply_high(body, x, multiplier as i128, shift, true);
    body.binary(Sub, floor, sign)
}

/// Where one byte of a word comes from: a value, and the byte's significance in it.
type ByteSource = Option<(Value, u32)>;

/// `None` if the byte is a mixture, and `Some(None)` if it is zero.
fn byte_source(body: &Body, value: Value, byte: u32, depth: u32) -> Option<ByteSource> {
    let size = body.size_of(body.ty(value));
    let of = |operand, byte| byte_source(body, operand, byte, depth - 1);
    let whole_bytes =
        |op| body.as_shift(value, op).filter(|(_, count)| count % 8 == 0).map(|(x, count)| (x, count as u32 / 8));
    match *body.op(value) {
        _ if byte >= size => Some(None),
        _ if depth == 0 || !(Type::I8..=Type::I64).contains(&body.ty(value)) => None,
        Op::Binary { op: Or | Add, lhs, rhs, .. }
            if let Some(merged) = merged_byte(body, value, lhs, rhs, byte, depth) =>
        {
            Some(merged)
        }
        _ if let Some((x, count)) = whole_bytes(Shl) => byte.checked_sub(count).map_or(Some(None), |byte| of(x, byte)),
        _ if let Some((x, count)) = whole_bytes(LShr) => of(x, byte + count),
        _ if let Some((x, mask)) = body.as_binary_imm(value, And) => match (mask >> (8 * byte)) as u8 {
            0 => Some(None),
            255 => of(x, byte),
            _ => None,
        },
        Op::Cast { op: CastOp::ZExt | CastOp::Trunc, arg } => of(arg, byte),
        Op::Unary { op: UnaryOp::ByteSwap, arg } => of(arg, size - 1 - byte),
        _ => Some(Some((value, byte))),
    }
}

fn merged_byte(body: &Body, value: Value, lhs: Value, rhs: Value, byte: u32, depth: u32) -> Option<ByteSource> {
    let may_carry = body.as_binary(value, Add).is_some() && body.possible_bits(lhs) & body.possible_bits(rhs) != 0;
    match (byte_source(body, lhs, byte, depth - 1)?, byte_source(body, rhs, byte, depth - 1)?) {
        (None, only) | (only, None) if !may_carry => Some(only),
        _ => None,
    }
}

/// A byte swap, or one load for a word that was read byte by byte.
fn gather_bytes(body: &mut Body, inst: Value) -> Option<Value> {
    let Op::Binary { lhs, rhs, .. } = *body.op(inst) else { return None };
    let is_moved =
        |value| body.as_shift(value, Shl).or(body.as_shift(value, LShr)).is_some_and(|(_, count)| count % 8 == 0);
    let is_masked = |value| body.as_binary(value, And).is_some_and(|(x, _)| is_moved(x));
    let is_byte = |value| body.as_cast(value, CastOp::ZExt).is_some_and(|narrow| body.ty(narrow) == Type::I8);
    if ![lhs, rhs].into_iter().any(|value| is_moved(value) || is_masked(value) || is_byte(value)) {
        return None;
    }
    let ty = body.ty(inst);
    let mut bytes: SmallVec<[ByteSource; 8]> =
        (0..body.size_of(ty)).map(|byte| byte_source(body, inst, byte, 10)).collect::<Option<_>>()?;
    let lowest = bytes.iter().position(Option::is_some)?;
    while bytes.last() == Some(&None) {
        bytes.pop();
    }
    let bytes: SmallVec<[(Value, u32); 8]> = bytes[lowest..].iter().copied().collect::<Option<_>>()?;
    let narrow = Type::int_of_bytes(bytes.len() as u32).filter(|&narrow| narrow != Type::I8)?;
    let is_swap = (0..).zip(bytes.iter().rev()).all(|(byte, &source)| source == (bytes[0].0, byte) && source.0 != inst);
    let word = if is_swap && narrow != Type::I16 {
        let word = body.cast(CastOp::Trunc, bytes[0].0, narrow);
        body.unary(UnaryOp::ByteSwap, word)
    } else {
        load_word(body, inst, &bytes, narrow)?
    };
    let word = body.cast(CastOp::ZExt, word, ty);
    Some(body.binary_imm(Shl, word, 8 * lowest as i64))
}

fn load_word(body: &mut Body, user: Value, bytes: &[(Value, u32)], ty: Type) -> Option<Value> {
    let is_little = body.target.endian() == Endian::Little;
    let place = |&(load, byte): &(Value, u32)| match *body.op(load) {
        Op::Load { addr, offset, access } if access.is_plain() && is_little => {
            Some((addr, i64::from(offset) + i64::from(byte)))
        }
        _ => None,
    };
    let places: SmallVec<[(Value, i64); 8]> =
        bytes.iter().map(place).collect::<Option<_>>().filter(|_| body.target.has_fast_unaligned_access())?;
    let (addr, start) = places[0];
    let runs = |step: i64| (0..).zip(&places).all(|(index, &place)| place == (addr, start + step * index));
    let is_reversed = runs(-1);
    // Nothing may write between the first of the loads and here.
    let earlier = std::iter::successors(body.previous(user), |&inst| body.previous(inst)).take(48);
    let unchanged: SmallVec<[Value; 32]> = earlier.take_while(|&inst| !body.writes_memory(inst)).collect();
    if !is_reversed && !runs(1)
        || !bytes.iter().all(|(load, _)| unchanged.contains(load))
        || bytes.iter().all(|byte| byte.0 == bytes[0].0)
    {
        return None;
    }
    let word = body.load(ty, addr, if is_reversed { places[places.len() - 1].1 } else { start }, Access::default());
    Some(if is_reversed { body.unary(UnaryOp::ByteSwap, word) } else { word })
}
