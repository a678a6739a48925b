//! Describes a small record for the calling convention, which chooses the form that it travels in.

use planum_ir::Aggregate;
use planum_target::Architecture;

use super::homogeneous;
use super::shape::{Shape, ShapeKind};
use crate::types::{Class, Length, Type, TypeFlags, Types};

/// `None` if the record must be passed in memory.
pub fn aggregate_for(types: &Types, record: Type) -> Option<Aggregate> {
    let architecture = types.target.architecture();
    if architecture == Architecture::Arm64
        && let Some(aggregate) = homogeneous::aggregate(types, record)
    {
        return Some(aggregate);
    }
    if types.size(record) > Shape::MAX_BYTES.into() || types.is_variable_length(record) {
        return None;
    }
    let shape = shape_of(types, record);
    let align = types.align(record);
    match architecture {
        Architecture::Arm64 => Some(homogeneous::other_aggregate(types, record, &shape)),
        Architecture::X86_64 => super::eightbytes::record_aggregate(&shape, align),
        Architecture::Mips | Architecture::Trips => shape.aggregate(align),
    }
}

/// What sort of record it is, if it has halves that no aggregate can pass as the convention says.
pub fn unpassable_halves(types: &Types, record: Type) -> Option<&'static str> {
    match types.target.architecture() {
        Architecture::Arm64 => homogeneous::is_of_halves(types, record)
            .then_some("a small struct of nothing but '__fp16' or '_Float16'"),
        Architecture::X86_64 => {
            let is_odd = types.size(record) % 4 == 2
                && super::eightbytes::ends_in_odd_half(&shape_of(types, record));
            is_odd.then_some("a struct that ends in an odd '_Float16'")
        }
        Architecture::Mips | Architecture::Trips => None,
    }
}

fn shape_of(types: &Types, ty: Type) -> Shape {
    let size = types.size(ty).try_into().unwrap_or(u32::MAX);
    let kind = match types.class(ty) {
        _ if size > Shape::MAX_BYTES => ShapeKind::TooLarge,
        Class::Struct | Class::Union => ShapeKind::Record(member_shapes(types, ty)),
        Class::Array | Class::Complex => {
            ShapeKind::Array(Box::new(shape_of(types, types.base(ty))))
        }
        Class::Fp16 | Class::Float16 => ShapeKind::Half,
        _ => ShapeKind::Scalar(types[ty].ir),
    };
    Shape { size, kind }
}

fn member_shapes(types: &Types, record: Type) -> Vec<(u32, Shape)> {
    let mut shapes = Vec::new();
    for member in types.members_of(record).of(&types.members) {
        let is_flexible = types.length(member.ty) == Some(Length::Unknown);
        let is_empty = types.size(member.ty) == 0 && !types.has(member.ty, TypeFlags::HAS_ARRAY);
        let shape = match member.bits {
            Some(bits) if bits.width == 0 => continue,
            Some(bits) => Shape {
                size: bits.bytes(),
                kind: ShapeKind::BitField,
            },
            None if is_flexible || is_empty => continue,
            None => shape_of(types, member.ty),
        };
        shapes.push((member.offset as u32, shape));
    }
    shapes
}
