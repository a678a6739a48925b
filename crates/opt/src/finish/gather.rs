//! Words that are put together from single bytes become byte swaps or whole loads.
//!
//! A whole load reads exactly the bytes that the narrow ones did, with no write in between.

use planum_ir::BinaryOp::*;
use planum_ir::*;
use planum_target::Endian;
use smallvec::SmallVec;

use crate::body::Body;

/// Enough for eight bytes in a chain, each with its shift and extension.
const MAX_DEPTH: u32 = 10;
/// How many instructions before their union the loads may lie.
const MAX_DISTANCE: usize = 48;

/// Where one byte of a word comes from: a value, and the byte's significance in it.
type ByteSource = Option<(Value, u32)>;

/// `None` if the byte is a mixture, and `Some(None)` if it is zero.
fn byte_source(body: &Body, value: Value, byte: u32, depth: u32) -> Option<ByteSource> {
    let size = body.size_of(body.ty(value));
    let of = |operand, byte| byte_source(body, operand, byte, depth - 1);
    let whole_bytes = |op| {
        body.as_shift(value, op)
            .filter(|(_, count)| count % 8 == 0)
            .map(|(x, count)| (x, count as u32 / 8))
    };
    match *body.op(value) {
        _ if byte >= size => Some(None),
        _ if depth == 0 || !(Type::I8..=Type::I64).contains(&body.ty(value)) => None,
        Op::Binary {
            op: Or | Add,
            lhs,
            rhs,
            ..
        } if let Some(merged) = merged_byte(body, value, lhs, rhs, byte, depth) => Some(merged),
        _ if let Some((x, count)) = whole_bytes(Shl) => byte
            .checked_sub(count)
            .map_or(Some(None), |byte| of(x, byte)),
        _ if let Some((x, count)) = whole_bytes(LShr) => of(x, byte + count),
        _ if let Some((x, mask)) = body.as_binary_imm(value, And) => {
            match (mask >> (8 * byte)) as u8 {
                0 => Some(None),
                255 => of(x, byte),
                _ => None,
            }
        }
        Op::Cast {
            op: CastOp::ZExt | CastOp::Trunc,
            arg,
        } => of(arg, byte),
        Op::Unary {
            op: UnaryOp::ByteSwap,
            arg,
        } => of(arg, size - 1 - byte),
        _ => Some(Some((value, byte))),
    }
}

fn merged_byte(
    body: &Body,
    value: Value,
    lhs: Value,
    rhs: Value,
    byte: u32,
    depth: u32,
) -> Option<ByteSource> {
    let may_carry = body.as_binary(value, Add).is_some()
        && body.possible_bits(lhs) & body.possible_bits(rhs) != 0;
    match (
        byte_source(body, lhs, byte, depth - 1)?,
        byte_source(body, rhs, byte, depth - 1)?,
    ) {
        (None, only) | (only, None) if !may_carry => Some(only),
        _ => None,
    }
}

/// A byte swap, or one load for a word that was read byte by byte.
pub fn gather_bytes(body: &mut Body, inst: Value) -> Option<Value> {
    let Op::Binary { lhs, rhs, .. } = *body.op(inst) else {
        return None;
    };
    let is_moved = |value| {
        body.as_shift(value, Shl)
            .or(body.as_shift(value, LShr))
            .is_some_and(|(_, count)| count % 8 == 0)
    };
    let is_masked = |value| body.as_binary(value, And).is_some_and(|(x, _)| is_moved(x));
    let is_byte = |value| {
        body.as_cast(value, CastOp::ZExt)
            .is_some_and(|narrow| body.ty(narrow) == Type::I8)
    };
    if ![lhs, rhs]
        .into_iter()
        .any(|value| is_moved(value) || is_masked(value) || is_byte(value))
    {
        return None;
    }
    let ty = body.ty(inst);
    let mut bytes: SmallVec<[ByteSource; 8]> = (0..body.size_of(ty))
        .map(|byte| byte_source(body, inst, byte, MAX_DEPTH))
        .collect::<Option<_>>()?;
    let lowest = bytes.iter().position(Option::is_some)?;
    while bytes.last() == Some(&None) {
        bytes.pop();
    }
    let bytes: SmallVec<[(Value, u32); 8]> =
        bytes[lowest..].iter().copied().collect::<Option<_>>()?;
    let narrow = Type::int_of_bytes(bytes.len() as u32).filter(|&narrow| narrow != Type::I8)?;
    let is_swap = (0..)
        .zip(bytes.iter().rev())
        .all(|(byte, &source)| source == (bytes[0].0, byte) && source.0 != inst);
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
    if body.target.endian() != Endian::Little || !body.target.has_fast_unaligned_access() {
        return None;
    }
    let place = |&(load, byte): &(Value, u32)| match *body.op(load) {
        Op::Load {
            addr,
            offset,
            access,
        } if access.is_plain() => Some((addr, i64::from(offset) + i64::from(byte))),
        _ => None,
    };
    let places: SmallVec<[(Value, i64); 8]> = bytes.iter().map(place).collect::<Option<_>>()?;
    let (addr, start) = places[0];
    let runs = |step: i64| {
        (0..)
            .zip(&places)
            .all(|(index, &place)| place == (addr, start + step * index))
    };
    let is_reversed = runs(-1);
    // Nothing may write between the first of the loads and here.
    let earlier =
        std::iter::successors(body.previous(user), |&inst| body.previous(inst)).take(MAX_DISTANCE);
    let unchanged: SmallVec<[Value; 32]> = earlier
        .take_while(|&inst| !body.writes_memory(inst))
        .collect();
    if !is_reversed && !runs(1)
        || !bytes.iter().all(|(load, _)| unchanged.contains(load))
        || bytes.iter().all(|byte| byte.0 == bytes[0].0)
    {
        return None;
    }
    let word = body.load_at(
        ty,
        addr,
        if is_reversed {
            places[places.len() - 1].1
        } else {
            start
        },
        Access::default(),
    );
    Some(if is_reversed {
        body.unary(UnaryOp::ByteSwap, word)
    } else {
        word
    })
}
