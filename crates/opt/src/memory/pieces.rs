//! Cuts copies, fills and accesses of aggregates into scalar accesses: the "expand" of Swift's
//! pass.
//!
//! All loads come before the first store, so the ends of a copy may overlap.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

/// The pieces of a transfer: an offset from its start, and a type.
pub type Pieces = SmallVec<[(u32, Type); 8]>;

/// The words of a copy or a fill that is no more than a few moves.
pub fn small_pieces(body: &Body, inst: Value) -> Option<Pieces> {
    let (Op::Copy { size, align, .. } | Op::Fill { size, align, .. }) = *body.op(inst) else {
        return None;
    };
    let (size, word) = (body.as_size(size)? as u32, body.target.pointer_bytes());
    if size.is_power_of_two() && size <= word {
        return Some([(0, Type::int_of_bytes(size)?)].into_iter().collect());
    }
    // Larger pieces of bytes are better moved as vectors, but a struct of two words is usually used
    // by word.
    let is_words = size % word == 0 && size <= 2 * word && align.bytes() >= word;
    let ty = body.index_type();
    (size == 0 || is_words).then(|| (0..size / word).map(|index| (index * word, ty)).collect())
}

impl Body<'_> {
    /// Replaces a copy or a fill by accesses of its pieces, which it gives. All loads come first.
    pub fn split_transfer(&mut self, inst: Value, pieces: &[(u32, Type)]) -> SmallVec<[Value; 8]> {
        self.move_before(inst);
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
        }) = *self.op(inst)
        else {
            unreachable!("only copies and fills are split")
        };
        let access = |offset: u32| Access::aligned(align.at(offset.into()));
        let is_copy = self.ty(source) == Type::Ptr;
        let mut read = |&(offset, ty): &(u32, Type)| match is_copy {
            true => self.load(ty, source, offset.into(), access(offset)),
            false => self.repeat_byte(source, ty),
        };
        let values: SmallVec<[Value; 8]> = pieces.iter().map(&mut read).collect();
        let mut made = if is_copy {
            values.clone()
        } else {
            SmallVec::new()
        };
        for (&(offset, _), value) in pieces.iter().zip(values) {
            made.push(self.store(value, to, offset.into(), access(offset)));
        }
        self.remove(inst);
        made
    }

    /// Replaces a plain load or store of an aggregate by one for each field.
    #[inline]
    pub fn expand_aggregate_access(&mut self, inst: Value) -> bool {
        let (addr, offset, access, stored) = match *self.op(inst) {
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
        let ty @ Type::Aggregate(id) = self.ty(stored.unwrap_or(inst)) else {
            return false;
        };
        if !access.is_plain() || self.aggregate(id).fields.len() > 64 {
            return false;
        }
        self.move_before(inst);
        let mut loaded = SmallVec::<[Value; 4]>::new();
        for (index, field) in (0..).zip(self.aggregate(id).fields.clone()) {
            let access = Access {
                align: access.align.at(field.offset.into()),
                ..access
            };
            let offset = i64::from(offset) + i64::from(field.offset);
            if let Some(whole) = stored {
                let leaf = self.extract(whole, index, field.ty);
                self.store(leaf, addr, offset, access);
            } else {
                loaded.push(self.load(field.ty, addr, offset, access));
            }
        }
        if stored.is_none() {
            let whole = self.build(ty, &loaded);
            self.replace(inst, whole);
        }
        self.remove(inst);
        true
    }
}
