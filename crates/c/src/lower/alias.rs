//! Gives accesses the tags by which the optimizer tells them apart.
//!
//! Marks depend only on layout, so they agree between modules, and two structs that are laid out
//! alike may stand for one another.

use planum_ir::{self as ir, AliasClass, AliasPath, AliasTag, Mark};

use crate::types::{Class, Length, Type, Types};

/// A struct is known by its size, its number of members, and the first few of those.
const TELLING_MEMBERS: usize = 8;

/// The tag of an access to a `ty` that `path` leads to.
pub fn tag_of(types: &Types, ty: Type, mut path: AliasPath) -> AliasTag {
    let data = &types[ty];
    if !data.class.is_scalar() || data.class == Class::Complex {
        return AliasTag::ANY;
    }
    let class = match data.ir {
        ir::Type::Ptr => AliasClass::Pointer,
        ir::Type::I16 => AliasClass::Int16,
        ir::Type::I32 => AliasClass::Int32,
        ir::Type::I64 => AliasClass::Int64,
        ir::Type::I128 => AliasClass::Int128,
        ir::Type::F32 => AliasClass::Float,
        ir::Type::F64 => AliasClass::Double,
        ir::Type::F80 | ir::Type::F128 => AliasClass::LongDouble,
        _ => return AliasTag::ANY,
    };
    if data.class == Class::Pointer {
        path.pointee = pointee_mark(types, ty);
    }
    AliasTag { class, path }
}

/// The path of the member of type `ty` at `offset` in the struct that `path` leads to.
pub fn member_path(
    types: &Types,
    path: AliasPath,
    record: Type,
    offset: u64,
    ty: Type,
) -> AliasPath {
    // Programs use an empty array as another name for the members after it.
    if types.length(ty) == Some(Length::Fixed(0)) {
        return AliasPath::UNKNOWN;
    }
    let members = types.members_of(record).of(&types.members);
    let mut hash = mix(types.size(record), members.len() as u64);
    for member in members.iter().take(TELLING_MEMBERS) {
        hash = mix(hash, member.offset);
    }
    // Members that lie near each other never collide.
    path.then(Mark::from_hash((hash >> 32) + offset))
}

/// Pointers to `void`, to characters and to functions serve programs as pointers to anything.
fn pointee_mark(types: &Types, pointer: Type) -> Mark {
    let mut depth = 0;
    let mut base = pointer;
    while matches!(types.class(base), Class::Pointer | Class::Array) {
        depth += u64::from(types.class(base) == Class::Pointer);
        base = types.base(base);
    }
    let class = types.class(base);
    let kind = match types.size(base) {
        _ if class.is_record() => 0,
        size @ 2.. if class.is_float() => size + 1,
        size @ 2.. if class.is_integer() => size,
        _ => return Mark::UNKNOWN,
    };
    Mark::from_hash(32 * depth + kind)
}

fn mix(hash: u64, number: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (hash.rotate_left(23) ^ number).wrapping_mul(GOLDEN_RATIO)
}
