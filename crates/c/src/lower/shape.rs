//! A small struct or union as its source declares it, and the flat [`Aggregate`] for it.
//!
//! An aggregate has no overlapping fields, bit-fields or arrays, but a calling convention may
//! depend on them. So a front end shows the shape to the back end, which picks an aggregate that it
//! will pass as the convention passes the shape.

use std::ops::Range;

use planum_ir::{Aggregate, AggregateKind, Align, Field, Type};
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub struct Shape {
    pub size: u32,
    pub kind: ShapeKind,
}

#[derive(Clone, Debug)]
pub enum ShapeKind {
    /// A scalar or a vector.
    Scalar(Type),
    /// A `_Float16`, which has no type in the IR.
    Half,
    /// The bytes that a bit-field touches.
    BitField,
    /// The members of a struct or union, with their offsets.
    Record(Vec<(u32, Shape)>),
    /// As many of an element as fill the size, which may be none.
    Array(Box<Shape>),
    /// The element of an empty array, if it has more than [`Shape::MAX_BYTES`].
    TooLarge,
}

/// A scalar or bit-field at some depth in a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    pub offset: u32,
    pub size: u32,
    /// `None` for a bit-field.
    pub ty: Option<Type>,
}

pub type Fields = SmallVec<[Field; 4]>;

impl Shape {
    /// No convention passes a larger record in registers of more than one kind.
    pub const MAX_BYTES: u32 = 16;

    /// The aggregate for a convention that looks only at size and alignment. It has the shape's own
    /// scalars wherever they do not overlap, so that the optimizer can keep them apart.
    pub fn aggregate(&self, align: Align) -> Option<Aggregate> {
        let fields = self.fields_in(0..self.size).unwrap_or_else(|| {
            let words = self.eightbytes();
            words
                .flat_map(|bytes| {
                    self.fields_in(bytes.clone())
                        .unwrap_or_else(|| integer_fields(bytes))
                })
                .collect()
        });
        Some(self.with_fields(fields, align))
    }

    pub fn with_fields(&self, fields: Fields, align: Align) -> Aggregate {
        Aggregate {
            kind: AggregateKind::Struct,
            size: self.size,
            align,
            fields,
        }
    }

    /// Its bytes in runs of eight, of which the last may be shorter.
    pub fn eightbytes(&self) -> impl Iterator<Item = Range<u32>> {
        (0..self.size)
            .step_by(8)
            .map(|start| start..self.size.min(start + 8))
    }

    /// The scalars that touch these bytes. `None` if any overlap, stick out or are bit-fields.
    pub fn fields_in(&self, bytes: Range<u32>) -> Option<Fields> {
        let mut fields = Fields::new();
        let mut free = bytes.start;
        for Leaf { offset, size, ty } in self.leaves() {
            if offset >= bytes.end || offset + size <= bytes.start {
                continue;
            }
            if offset < free || offset + size > bytes.end {
                return None;
            }
            fields.push(Field { offset, ty: ty? });
            free = offset + size;
        }
        Some(fields)
    }

    /// By offset, and without repeats.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves);
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    fn collect_leaves(&self, offset: u32, leaves: &mut Vec<Leaf>) {
        let size = self.size;
        match &self.kind {
            _ if size == 0 => {}
            ShapeKind::Scalar(ty) => leaves.push(Leaf {
                offset,
                size,
                ty: Some(*ty),
            }),
            ShapeKind::Half | ShapeKind::BitField | ShapeKind::TooLarge => leaves.push(Leaf {
                offset,
                size,
                ty: None,
            }),
            ShapeKind::Record(members) => {
                for (start, member) in members {
                    member.collect_leaves(offset + start, leaves);
                }
            }
            ShapeKind::Array(element) => {
                for start in (0..size).step_by(element.size as usize) {
                    element.collect_leaves(offset + start, leaves);
                }
            }
        }
    }
}

/// The fewest integers that cover up to eight bytes.
pub fn integer_fields(mut bytes: Range<u32>) -> Fields {
    let mut fields = Fields::new();
    while !bytes.is_empty() {
        let size = 1 << bytes.len().ilog2();
        let ty = Type::int_of_bytes(size).expect("it is a power of two");
        fields.push(Field {
            offset: bytes.start,
            ty,
        });
        bytes.start += size;
    }
    fields
}
