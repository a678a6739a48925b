//! Classifies values by their eightbytes (psABI, section 3.2.3), with gcc's reading of the cases
//! that the document leaves open.

use planum_ir::{Aggregate, Align, Field, Type};
use smallvec::{SmallVec, smallvec};

use super::shape::{Fields, Shape, ShapeKind, integer_fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    None,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
}

/// One class for each eightbyte that something touches. Where there are none at all, it is MEMORY.
pub type Classes = SmallVec<[Class; 2]>;

impl Class {
    fn merge(self, other: Class) -> Option<Class> {
        match (self, other) {
            _ if self == other => Some(self),
            (only, Class::None) | (Class::None, only) => Some(only),
            (Class::Integer, _) | (_, Class::Integer) => Some(Class::Integer),
            (Class::X87 | Class::X87Up, _) | (_, Class::X87 | Class::X87Up) => None,
            _ => Some(Class::Sse),
        }
    }
}

/// The classes of a scalar or vector of `size` bytes.
pub fn scalar_classes(ty: Type, size: u32) -> Option<&'static [Class]> {
    Some(match (ty, size) {
        (Type::I128, _) => &[Class::Integer, Class::Integer],
        (Type::F80, _) => &[Class::X87, Class::X87Up],
        (Type::Vector(vector), ..16) if vector.lanes() == 1 && ty.lane().is_float() => return None,
        (_, 16) => &[Class::Sse, Class::SseUp],
        (Type::F32 | Type::F64, _) | (Type::Vector(_), 8) => &[Class::Sse],
        _ => &[Class::Integer],
    })
}

/// The classes of a shape that lies `offset` bytes into the whole, from its first eightbyte on.
fn classify(shape: &Shape, offset: u32) -> Option<Classes> {
    let count = (offset % 8).saturating_add(shape.size).div_ceil(8) as usize;
    if count > 2 {
        return None;
    }
    let mut classes: Classes = smallvec![Class::None; count];
    match &shape.kind {
        _ if count == 0 => {}
        ShapeKind::TooLarge => return None,
        ShapeKind::BitField => classes.fill(Class::Integer),
        ShapeKind::Scalar(_) | ShapeKind::Half if !offset.is_multiple_of(shape.size) => {
            return None;
        }
        ShapeKind::Half => classes.fill(Class::Sse),
        ShapeKind::Scalar(ty) => classes.copy_from_slice(scalar_classes(*ty, shape.size)?),
        // Only the first element is looked at. So a later one may be misaligned, and an empty
        // array counts if it starts inside an eightbyte.
        ShapeKind::Array(element) => {
            let first = classify(element, offset)?;
            for (class, &repeated) in classes.iter_mut().zip(first.iter().cycle()) {
                *class = repeated;
            }
        }
        ShapeKind::Record(members) => {
            for (start, member) in members {
                let own = classify(member, offset + start)?;
                let skipped = (offset % 8 + start) as usize / 8;
                for (class, own) in classes.iter_mut().skip(skipped).zip(own) {
                    *class = class.merge(own)?;
                }
            }
        }
    }
    match classes[..] {
        [first, Class::X87Up] if first != Class::X87 => None,
        [first, Class::SseUp] if first != Class::Sse => Some(smallvec![first, Class::Sse]),
        _ => Some(classes),
    }
}

/// Whether a vector register would hold two or six of its bytes, as no field of an aggregate can.
pub fn ends_in_odd_half(record: &Shape) -> bool {
    record.size % 4 == 2 && classify(record, 0).is_some_and(|own| own.last() == Some(&Class::Sse))
}

/// An aggregate that is passed as the record is; `None` if that is by a copy in memory.
pub fn record_aggregate(record: &Shape, align: Align) -> Option<Aggregate> {
    let classes = classify(record, 0);
    if let Some(fields) = record.fields_in(0..record.size)
        && classify_fields(record, &fields) == classes
    {
        return Some(record.with_fields(fields, align));
    }
    let classes = classes?;
    let whole = |ty| record.with_fields(smallvec![Field { offset: 0, ty }], align);
    match classes[..] {
        [Class::X87, _] => return Some(whole(Type::F80)),
        [_, Class::SseUp] => {
            let widest = record.leaves().into_iter().max_by_key(|leaf| leaf.size);
            return Some(whole(widest?.ty?));
        }
        _ => {}
    }
    let mut fields = Fields::new();
    for (index, bytes) in record.eightbytes().enumerate() {
        let has_class = |own: &Fields| {
            classify_fields(record, own).is_some_and(|own| own[index] == classes[index])
        };
        match (
            record.fields_in(bytes.clone()).filter(has_class),
            classes[index],
        ) {
            (Some(own), _) => fields.extend(own),
            (None, Class::Sse) => {
                let ty = if bytes.len() == 8 {
                    Type::F64
                } else {
                    Type::F32
                };
                fields.push(Field {
                    offset: bytes.start,
                    ty,
                });
            }
            (None, _) => fields.extend(integer_fields(bytes)),
        }
    }
    Some(record.with_fields(fields, align))
}

/// The classes that a record would have, if it held only these of its scalars.
fn classify_fields(record: &Shape, fields: &[Field]) -> Option<Classes> {
    let leaves = record.leaves();
    let members = fields.iter().filter_map(|&Field { offset, ty }| {
        let size = leaves.iter().find(|leaf| leaf.offset == offset)?.size;
        Some((
            offset,
            Shape {
                size,
                kind: ShapeKind::Scalar(ty),
            },
        ))
    });
    classify(
        &Shape {
            size: record.size,
            kind: ShapeKind::Record(members.collect()),
        },
        0,
    )
}
