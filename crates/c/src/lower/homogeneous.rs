//! Records under the AAPCS64, which passes up to four floats or vectors of one kind in vector
//! registers, and any other small record in general ones.

use planum_ir::{self as ir, Aggregate, AggregateKind, Align, Field};

use super::shape::{Shape, integer_fields};
use crate::types::{Class, Length, Type, Types};

const MOST_MEMBERS: u64 = 4;
const MOST_BYTES: u64 = 64;

/// The aggregate for a record, if that is homogeneous.
pub fn aggregate(types: &Types, record: Type) -> Option<Aggregate> {
    if types.size(record) > MOST_BYTES || types.is_variable_length(record) {
        return None;
    }
    let mut kind = None;
    let count = count_members(types, record, &mut kind)?;
    if !(1..=MOST_MEMBERS).contains(&count) {
        return None;
    }
    let (ty, bytes) = kind?;
    let offsets = (0..count * bytes).step_by(bytes as usize);
    Some(Aggregate {
        kind: AggregateKind::Struct,
        size: (count * bytes) as u32,
        align: natural_align(types, record),
        fields: offsets
            .map(|offset| Field {
                offset: offset as u32,
                ty,
            })
            .collect(),
    })
}

/// Whether it is homogeneous, with members that the IR takes for integers.
pub fn is_of_halves(types: &Types, record: Type) -> bool {
    aggregate(types, record).is_some_and(|own| own.fields[0].ty == ir::Type::I16)
}

/// The aggregate for any other small record. It must not look homogeneous to the back end.
pub fn other_aggregate(types: &Types, record: Type, shape: &Shape) -> Aggregate {
    let align = natural_align(types, record);
    let is_integer = |field: &Field| field.ty.is_int() || field.ty == ir::Type::Ptr;
    let own = shape
        .aggregate(align)
        .filter(|own| own.fields.iter().any(is_integer));
    own.unwrap_or_else(|| {
        shape.with_fields(shape.eightbytes().flat_map(integer_fields).collect(), align)
    })
}

/// What its members ask for. An attribute on the record itself does not count.
fn natural_align(types: &Types, record: Type) -> Align {
    let members = types.members_of(record).of(&types.members);
    let asked = members.iter().map(|member| member.align).max();
    asked.unwrap_or_default().min(types.align(record))
}

/// How many floats or vectors fill a type with no gap. All must be of one `kind`, which is a type
/// with its size.
fn count_members(types: &Types, ty: Type, kind: &mut Option<(ir::Type, u64)>) -> Option<u64> {
    let size = types.size(ty);
    let count = match types.class(ty) {
        Class::Array if size == 0 && !matches!(types.length(ty), Some(Length::Fixed(1..))) => {
            return None;
        }
        Class::Array | Class::Complex => {
            let element = types.base(ty);
            count_members(types, element, kind)?
                * size.checked_div(types.size(element)).unwrap_or(0)
        }
        class @ (Class::Struct | Class::Union) => {
            let mut count = 0;
            for member in types.members_of(ty).of(&types.members) {
                let own = match member.bits {
                    Some(bits) if bits.width == 0 => 0,
                    _ => count_members(types, member.ty, kind)?,
                };
                count = if class == Class::Union {
                    own.max(count)
                } else {
                    own + count
                };
            }
            count
        }
        class => {
            let own = types[ty].ir;
            let is_vector = class == Class::Vector && matches!(size, 8 | 16);
            let (first, first_size) = *kind.get_or_insert((own, size));
            let is_alike = first_size == size && first.is_float() == own.is_float();
            ((class.is_float() || is_vector) && is_alike).then_some(1)?
        }
    };
    (count * kind.map_or(0, |kind| kind.1) == size).then_some(count)
}
