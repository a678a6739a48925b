//! Describes a small record as a flat aggregate, from which a back end can tell how it is passed.

use planum_ir::{self as ir, Aggregate, AggregateKind, Field};
use smallvec::SmallVec;

use crate::types::{Class, Length, Type, Types};

const MAX_DIRECT_BYTES: u64 = 16;

/// A scalar or vector in a record, or the bytes of a bit-field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Leaf {
    offset: u32,
    size: u32,
    /// `Void` for a bit-field.
    ty: ir::Type,
}

fn collect_leaves(types: &Types, ty: Type, offset: u32, leaves: &mut Vec<Leaf>) {
    let size = types.size(ty) as u32;
    match types.class(ty) {
        _ if size == 0 => {}
        Class::Struct | Class::Union => {
            for member in types.members_of(ty).of(&types.members) {
                let offset = offset + member.offset as u32;
                match member.bits {
                    Some(bits) if bits.width == 0 => {}
                    Some(bits) => leaves.push(Leaf {
                        offset,
                        size: bits.bytes(),
                        ty: ir::Type::Void,
                    }),
                    None => collect_leaves(types, member.ty, offset, leaves),
                }
            }
        }
        Class::Array | Class::Complex => {
            let (element, count) = (
                types.base(ty),
                if let Some(Length::Fixed(count)) = types.length(ty) {
                    count
                } else {
                    2
                },
            );
            collect_leaves(types, element, offset, leaves);
            let later = leaves.len();
            for index in 1..count {
                collect_leaves(
                    types,
                    element,
                    offset + (index * types.size(element)) as u32,
                    leaves,
                );
            }
            // gcc classifies an array by its first element, so a later one that is misaligned still
            // goes in registers.
            for leaf in leaves[later..]
                .iter_mut()
                .filter(|leaf| leaf.offset % leaf.size != 0)
            {
                leaf.ty = ir::Type::Void;
            }
        }
        _ => leaves.push(Leaf {
            offset,
            size,
            ty: types[ty].ir,
        }),
    }
}

/// The x86-64 ABI's class of an eightbyte.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Eightbyte {
    Empty,
    Integer,
    Sse,
    X87,
    Memory,
}

/// The ABI merges members' classes in order, which matters only where a `long double` overlaps
/// other members.
fn classify(types: &Types, ty: Type, offset: u64) -> [Eightbyte; 2] {
    use Eightbyte::*;
    let over = |offset: u64, size: u64, class| {
        [0, 8].map(|start| {
            if size > 0 && offset < start + 8 && offset + size > start {
                class
            } else {
                Empty
            }
        })
    };
    let merge = |whole: [Eightbyte; 2], part: [Eightbyte; 2]| {
        [0, 1].map(|index| match (whole[index], part[index]) {
            (class, Empty) | (Empty, class) => class,
            (Memory, _) | (_, Memory) | (Sse, X87) | (X87, Sse) => Memory,
            (Integer, _) | (_, Integer) => Integer,
            (same, _) => same,
        })
    };
    let (data, element) = (&types[ty], types.base(ty));
    let classes = match data.class {
        _ if data.size == 0 => [Empty; 2],
        Class::Struct | Class::Union => {
            let classes = types
                .members_of(ty)
                .of(&types.members)
                .iter()
                .map(|member| match member.bits {
                    Some(bits) => over(offset + member.offset, bits.bytes().into(), Integer),
                    None => classify(types, member.ty, offset + member.offset),
                });
            classes.fold([Empty; 2], merge)
        }
        Class::Array => (0..data.size)
            .step_by(types.size(element) as usize)
            .map(|at| classify(types, element, offset + at))
            .fold([Empty; 2], merge),
        _ if data.ir == ir::Type::F80 => [X87; 2],
        class => over(
            offset,
            data.size,
            if data.ir.is_float() || class == Class::Vector {
                Sse
            } else {
                Integer
            },
        ),
    };
    if classes.contains(&Memory) || classes[1] == X87 && classes[0] != X87 {
        [Memory; 2]
    } else {
        classes
    }
}

/// `None` if the record must be passed in memory.
pub fn flatten(types: &Types, record: Type) -> Option<Aggregate> {
    let size = Some(types.size(record)).filter(|&size| size <= MAX_DIRECT_BYTES)? as u32;
    let mut leaves = Vec::new();
    collect_leaves(types, record, 0, &mut leaves);
    leaves.sort_unstable();
    leaves.dedup();
    let are_distinct = |leaves: &[Leaf]| {
        leaves.iter().all(|leaf| leaf.ty != ir::Type::Void)
            && leaves
                .windows(2)
                .all(|pair| pair[0].offset + pair[0].size <= pair[1].offset)
    };
    let field = |leaf: &Leaf| Field {
        offset: leaf.offset,
        ty: leaf.ty,
    };
    let mut aggregate = Aggregate {
        kind: AggregateKind::Struct,
        size,
        align: types.align(record),
        fields: SmallVec::new(),
    };
    if are_distinct(&leaves) {
        aggregate.fields.extend(leaves.iter().map(field));
        return Some(aggregate);
    }
    if leaves
        .iter()
        .any(|leaf| leaf.ty != ir::Type::Void && leaf.offset % leaf.size != 0)
    {
        return None;
    }
    if leaves.iter().any(|leaf| leaf.ty == ir::Type::F80)
        && classify(types, record, 0)[0] == Eightbyte::Memory
    {
        return None;
    }
    let is_sse = |leaf: &Leaf| {
        matches!(
            leaf.ty,
            ir::Type::F32 | ir::Type::F64 | ir::Type::F128 | ir::Type::Vector(_)
        )
    };
    if leaves
        .iter()
        .all(|leaf| is_sse(leaf) && (leaf.size == 16 || leaf.offset + leaf.size <= 8))
        && leaves.iter().any(|leaf| leaf.size == 16)
    {
        aggregate.fields.extend(
            leaves
                .last()
                .filter(|leaf| leaf.size == 16)
                .or(leaves.iter().find(|leaf| leaf.size == 16))
                .map(field),
        );
        return Some(aggregate);
    }
    // Each eightbyte gets the class that the x86-64 ABI merges from those of its leaves.
    for start in (0..size).step_by(8) {
        let end = size.min(start + 8);
        let inside: Vec<Leaf> = leaves
            .iter()
            .filter(|leaf| leaf.offset < end && leaf.offset + leaf.size > start)
            .copied()
            .collect();
        if are_distinct(&inside) && inside.iter().all(|leaf| leaf.size <= 8) {
            aggregate.fields.extend(inside.iter().map(field));
        } else if inside.iter().all(|leaf| is_sse(leaf) && leaf.size >= 4)
            && (end - start).is_multiple_of(4)
        {
            aggregate.fields.push(Field {
                offset: start,
                ty: if end - start == 8 {
                    ir::Type::F64
                } else {
                    ir::Type::F32
                },
            });
        } else if inside
            .iter()
            .all(|leaf| is_sse(leaf) || leaf.ty == ir::Type::F80)
        {
            return None;
        } else {
            cover_with_integers(&mut aggregate, start, end);
        }
    }
    Some(aggregate)
}

fn cover_with_integers(aggregate: &mut Aggregate, mut offset: u32, end: u32) {
    while offset < end {
        let bytes = 1 << (end - offset).ilog2();
        aggregate.fields.push(Field {
            offset,
            ty: ir::Type::int_of_bytes(bytes).expect("a power of two"),
        });
        offset += bytes;
    }
}
