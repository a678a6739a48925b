//! Addresses in a normal form: a base, up to two scaled variables, and a constant offset.
//!
//! Where all but the offset agree, overlap is a matter of intervals. A projection path such as
//! `p->a.x` is its byte range here, which also serves unions, casts and block copies.

use planum_ir::*;

use super::{Object, Objects};
use crate::body::{Body, Context};

/// How many `index` instructions in a row are taken apart.
const MAX_INDEXES: usize = 8;
/// How many operations with constants are taken out of one index.
const MAX_TERM_STEPS: usize = 6;
/// An `f80` takes sixteen bytes, but an access touches only these.
const F80_BYTES: i64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Value(Value),
    Slot(Slot),
    Global(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub value: Value,
    /// How the value is widened to the size of a pointer, if it is narrower.
    pub extension: Option<CastOp>,
    pub scale: i32,
}

/// An address without its constant offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Anchor {
    pub base: Base,
    pub terms: [Option<Term>; 2],
}

/// A range of bytes, and what is known about the access to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub anchor: Anchor,
    pub offset: i64,
    pub size: i64,
    pub tag: AliasTag,
    pub object: Object,
}

impl Location {
    /// The size of a range that runs on to the end of its object.
    pub const UNBOUNDED: i64 = 1 << 60;

    pub fn new(
        body: &Body,
        objects: &Objects,
        addr: Value,
        offset: i64,
        size: i64,
        tag: AliasTag,
    ) -> Location {
        let anchor = Anchor {
            base: Base::Value(addr),
            terms: [None; 2],
        };
        let mut location = Location {
            anchor,
            offset,
            size,
            tag,
            object: Object::Unknown,
        };
        location.set_base(body, objects, addr);
        location
    }

    /// What a load or a store accesses, or where a copy or a fill writes.
    pub fn of(body: &Body, objects: &Objects, inst: Value) -> Option<Location> {
        let (addr, offset, ty, access) = match *body.op(inst) {
            Op::Load {
                addr,
                offset,
                access,
            } => (addr, offset, body.ty(inst), access),
            Op::Store {
                addr,
                offset,
                value,
                access,
            } => (addr, offset, body.ty(value), access),
            Op::Copy { to, size, .. } | Op::Fill { to, size, .. } => {
                return Some(Location::bytes(body, objects, to, size));
            }
            _ => return None,
        };
        let size = if ty == Type::F80 {
            F80_BYTES
        } else {
            body.size_of(ty).into()
        };
        Some(Location::new(
            body,
            objects,
            addr,
            offset.into(),
            size,
            access.tag,
        ))
    }

    pub fn bytes(body: &Body, objects: &Objects, addr: Value, size: Value) -> Location {
        let size = body
            .as_size(body.resolve(size))
            .unwrap_or(Location::UNBOUNDED);
        Location::new(body, objects, addr, 0, size, AliasTag::ANY)
    }

    fn set_base(&mut self, body: &Body, objects: &Objects, mut addr: Value) {
        addr = body.resolve(addr);
        for _ in 0..MAX_INDEXES {
            let Op::Index {
                base,
                index,
                stride,
            } = *body.op(addr)
            else {
                break;
            };
            if !self.add_term(
                body,
                Term {
                    value: index,
                    extension: None,
                    scale: stride as i32,
                },
            ) {
                break;
            }
            addr = body.resolve(base);
        }
        let (base, more) = match *body.op(addr) {
            Op::Slot { slot, offset } => (Base::Slot(slot), offset),
            Op::Global { global, offset } => (Base::Global(global), offset),
            _ => (Base::Value(addr), 0),
        };
        self.anchor.base = base;
        self.object = objects.origin(body, addr);
        self.offset += i64::from(more);
        self.anchor.terms.sort_unstable();
    }

    /// Adds a term, with its constant parts taken out. False if there is no room for it.
    fn add_term(&mut self, body: &Body, mut term: Term) -> bool {
        const MAX_OFFSET: i64 = 1 << 30;
        let moved = |offset: i64, count: i64, scale: i32| {
            count
                .checked_mul(scale.into())?
                .checked_add(offset)
                .filter(|total| (-MAX_OFFSET..MAX_OFFSET).contains(total))
        };
        let mut offset = self.offset;
        for _ in 0..MAX_TERM_STEPS {
            term.value = body.resolve(term.value);
            let number = |value| match term.extension {
                Some(CastOp::ZExt) => body
                    .as_bits(body.resolve(value))
                    .and_then(|bits| i64::try_from(bits).ok()),
                _ => body.as_int(body.resolve(value)),
            };
            let commutes = |wrap: Wrap| match term.extension {
                Some(CastOp::ZExt) => wrap.contains(Wrap::NO_UNSIGNED),
                Some(_) => wrap.contains(Wrap::NO_SIGNED),
                None => true,
            };
            match *body.op(term.value) {
                Op::Const(_)
                    if let Some(total) =
                        number(term.value).and_then(|count| moved(offset, count, term.scale)) =>
                {
                    self.offset = total;
                    return true;
                }
                Op::Cast {
                    op: op @ (CastOp::SExt | CastOp::ZExt),
                    arg,
                } if term.extension.is_none() => {
                    term = Term {
                        value: body.resolve(arg),
                        extension: Some(op),
                        ..term
                    };
                }
                Op::Binary { op, wrap, lhs, rhs }
                    if commutes(wrap)
                        && let Some(constant) = number(rhs) =>
                {
                    let scaled =
                        |factor: i64| i32::try_from(factor.checked_mul(term.scale.into())?).ok();
                    match op {
                        BinaryOp::Add if let Some(total) = moved(offset, constant, term.scale) => {
                            offset = total
                        }
                        BinaryOp::Mul if let Some(scale) = scaled(constant) => term.scale = scale,
                        BinaryOp::Shl
                            if (0..30).contains(&constant)
                                && let Some(scale) = scaled(1 << constant) =>
                        {
                            term.scale = scale
                        }
                        _ => break,
                    }
                    term.value = body.resolve(lhs);
                }
                _ => break,
            }
        }
        let Some(free) = self.anchor.terms.iter_mut().find(|term| term.is_none()) else {
            return false;
        };
        *free = Some(term);
        self.offset = offset;
        true
    }

    pub fn end(&self) -> i64 {
        self.offset + self.size
    }

    /// How far into this range another lies, if it is wholly inside.
    pub fn offset_of(&self, part: &Location) -> Option<i64> {
        let is_inside =
            self.anchor == part.anchor && self.offset <= part.offset && part.end() <= self.end();
        (is_inside && self.size != Location::UNBOUNDED).then_some(part.offset - self.offset)
    }

    pub fn part(&self, offset: i64, size: i64) -> Location {
        Location {
            offset: self.offset + offset,
            size,
            ..*self
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = Value> {
        let base = if let Base::Value(value) = self.anchor.base {
            Some(value)
        } else {
            None
        };
        base.into_iter().chain(
            self.anchor
                .terms
                .into_iter()
                .flatten()
                .map(|term| term.value),
        )
    }

    /// The same bytes, named as they are on an edge into the block that names them so.
    pub fn translate(&self, body: &Body, objects: &Objects, edge: EdgeId) -> Option<Location> {
        let on_edge = |value| body.value_on_edge(edge, value);
        let mut location = Location {
            anchor: Anchor {
                terms: [None; 2],
                ..self.anchor
            },
            ..*self
        };
        for term in self.anchor.terms.into_iter().flatten() {
            let value = on_edge(term.value);
            if !location.add_term(body, Term { value, ..term }) {
                return None;
            }
        }
        match self.anchor.base {
            Base::Value(base) => location.set_base(body, objects, on_edge(base)),
            _ => location.anchor.terms.sort_unstable(),
        }
        Some(location)
    }

    /// Computes the anchor at the cursor.
    pub fn emit_anchor(&self, body: &mut Body) -> Value {
        let mut addr = match self.anchor.base {
            Base::Value(value) => body.resolve(value),
            Base::Slot(slot) => body.slot_address(slot, 0),
            Base::Global(global) => body.global_address(global, 0),
        };
        for Term {
            value,
            extension,
            scale,
        } in self.anchor.terms.into_iter().flatten()
        {
            let index = body.cast(
                extension.unwrap_or(CastOp::SExt),
                body.resolve(value),
                body.index_type(),
            );
            addr = body.scaled_index(addr, index, scale.into());
        }
        addr
    }

    /// Whether the bytes are there to be read wherever the function stands, by an access that needs
    /// this alignment.
    pub fn cannot_fault(&self, body: &Body, needed: Align) -> bool {
        let extent = match self.anchor.base {
            Base::Slot(slot) => Some((body.slots[slot].size.into(), body.slots[slot].align)),
            Base::Global(id) => body
                .unit
                .variable_size(id)
                .zip(body.unit.global(id).map(|global| global.align)),
            Base::Value(_) => None,
        };
        self.anchor.terms == [None; 2]
            && self.offset >= 0
            && extent
                .is_some_and(|(size, align)| self.end() <= size && align.at(self.offset) >= needed)
    }
}

impl Context<'_> {
    /// The alignment without which a load may trap. A test in the source may be all that ensures
    /// it.
    pub fn needed_align(&self, load: Value) -> Align {
        match *self.op(load) {
            Op::Load { .. }
                if self.target.has_fast_unaligned_access() && self.ty(load).is_scalar() =>
            {
                Align::BYTE
            }
            Op::Load { access, .. } => access.align,
            _ => Align::BYTE,
        }
    }
}
