//! Cuts copies, fills and accesses of aggregates into scalar accesses: the "expand" of Swift's
//! pass.
//!
//! All loads come before the first store, so the ends of a copy may overlap.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

/// An aggregate with more fields is moved whole.
const MAX_EXPANDED_FIELDS: usize = 64;

/// The pieces of a transfer: an offset from its start, and a type.
pub type Pieces = SmallVec<[(u32, Type); 8]>;

/// The words of a copy or a fill that is no more than a few moves.
pub fn small_pieces(body: &Body, inst: Value) -> Option<Pieces> {
    let (Op::Copy { size, align, .. } | Op::Fill { size, align, .. }) = *body.op(inst) else {
        return None;
    };
    let size = body.as_size(size)? as u32;
    let word = body.target.pointer_bytes();
    if size.is_power_of_two() && size <= word {
        return Some([(0, Type::int_of_bytes(size)?)].into_iter().collect());
    }
    // Larger pieces of bytes are better moved as vectors, but a struct of two words is usually used
    // by word.
    let is_words = size.is_multiple_of(word) && size <= 2 * word && align.bytes() >= word;
    let ty = body.index_type();
    (size == 0 || is_words).then(|| (0..size / word).map(|index| (index * word, ty)).collect())
}

/// Replaces a copy or a fill by accesses of its pieces, which it gives. All loads come first.
pub fn split_transfer(
    body: &mut Body,
    inst: Value,
    pieces: &[(u32, Type)],
) -> SmallVec<[Value; 8]> {
    body.move_before(inst);
    let (Op::Copy {
        to,
        from: source,
        align,
        ..
    }
    | Op::Fill {
        to,
        byte: source,
        align,
        ..
    }) = *body.op(inst)
    else {
        unreachable!("only copies and fills are split")
    };
    let access = |offset: u32| Access::aligned(align.at(offset.into()));
    let is_copy = body.ty(source) == Type::Ptr;
    let mut read = |&(offset, ty): &(u32, Type)| match is_copy {
        true => body.load_at(ty, source, offset.into(), access(offset)),
        false => body.repeat_byte(source, ty),
    };
    let values: SmallVec<[Value; 8]> = pieces.iter().map(&mut read).collect();
    let mut made = if is_copy {
        values.clone()
    } else {
        SmallVec::new()
    };
    for (&(offset, _), value) in pieces.iter().zip(values) {
        made.push(body.store_at(value, to, offset.into(), access(offset)));
    }
    body.remove(inst);
    made
}

/// Replaces a plain load or store of an aggregate by one for each field.
#[inline]
pub fn expand_aggregate_access(body: &mut Body, inst: Value) -> bool {
    let (addr, offset, access, stored) = match *body.op(inst) {
        Op::Load {
            addr,
            offset,
            access,
        } => (addr, offset, access, None),
        Op::Store {
            addr,
            offset,
            access,
            value,
        } => (addr, offset, access, Some(value)),
        _ => return false,
    };
    let ty @ Type::Aggregate(id) = body.ty(stored.unwrap_or(inst)) else {
        return false;
    };
    if !access.is_plain() || body.aggregate(id).fields.len() > MAX_EXPANDED_FIELDS {
        return false;
    }
    body.move_before(inst);
    let mut loaded = SmallVec::<[Value; 4]>::new();
    for (index, field) in (0..).zip(body.aggregate(id).fields.clone()) {
        let access = Access {
            align: access.align.at(field.offset.into()),
            ..access
        };
        let offset = i64::from(offset) + i64::from(field.offset);
        if let Some(whole) = stored {
            let leaf = body.extract(whole, index);
            body.store_at(leaf, addr, offset, access);
        } else {
            loaded.push(body.load_at(field.ty, addr, offset, access));
        }
    }
    if stored.is_none() {
        let whole = body.build(ty, &loaded);
        body.replace(inst, whole);
    }
    body.remove(inst);
    true
}
