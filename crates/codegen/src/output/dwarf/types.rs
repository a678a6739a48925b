//! The entries of types.

use planum_ir::debug::{
    Count, Encoding, FunctionType, MaybeType, Member, Qualifier, SourceType, VariableId,
};
use planum_target::DwarfVersion;

use super::Fragment;
use super::entries::{At, Form, Key, Tag};
use super::expression::PLUS_UCONST;
use super::units::Writer;

/// Past this many arrays and pointers, the length of an array is left out.
const MAX_VARIABLE_DEPTH: usize = 32;

fn tag_of(qualifier: Qualifier) -> Tag {
    match qualifier {
        Qualifier::Const => Tag::ConstType,
        Qualifier::Volatile => Tag::VolatileType,
        Qualifier::Restrict => Tag::RestrictType,
        Qualifier::Atomic => Tag::AtomicType,
    }
}

fn inner(ty: &SourceType) -> MaybeType {
    match *ty {
        SourceType::Pointer(inner)
        | SourceType::Qualified(_, inner)
        | SourceType::Array { element: inner, .. } => inner,
        _ => None,
    }
}

impl Writer<'_> {
    pub fn source_type(&mut self, ty: &SourceType) {
        let entries = &mut self.entries;
        match ty {
            SourceType::Base {
                name,
                encoding,
                size,
            } => {
                let encoding = match encoding {
                    Encoding::Boolean => 2,
                    Encoding::Complex => 3,
                    Encoding::Float => 4,
                    Encoding::Signed => 5,
                    Encoding::SignedCharacter => 6,
                    Encoding::Unsigned => 7,
                    Encoding::UnsignedCharacter => 8,
                };
                entries
                    .begin(Tag::BaseType)
                    .name(name)
                    .number(At::Encoding, encoding)
                    .number(At::ByteSize, *size)
                    .end();
            }
            SourceType::Pointer(target) => {
                entries
                    .begin(Tag::PointerType)
                    .number(At::ByteSize, self.module.target.pointer_bytes().into())
                    .ty(*target)
                    .end();
            }
            SourceType::Qualified(qualifier, ty) => entries.begin(tag_of(*qualifier)).ty(*ty).end(),
            SourceType::Typedef { name, ty, position } => entries
                .begin(Tag::Typedef)
                .name(name)
                .declared_at(*position)
                .ty(*ty)
                .end(),
            SourceType::Array {
                element,
                count,
                is_vector,
            } => {
                entries
                    .begin(Tag::ArrayType)
                    .flag(At::GnuVector, *is_vector)
                    .ty(*element)
                    .open();
                let range = entries.begin(Tag::SubrangeType);
                if let Count::Fixed(count) = count {
                    range.number(At::Count, *count).end()
                } else {
                    range.end()
                }
                entries.close();
            }
            SourceType::Record {
                name,
                is_union,
                size,
                members,
            } => {
                entries
                    .begin(if *is_union {
                        Tag::UnionType
                    } else {
                        Tag::StructureType
                    })
                    .name(name);
                let Some(size) = size else {
                    return entries.flag(At::Declaration, true).end();
                };
                entries.number(At::ByteSize, *size).open();
                for member in members.iter() {
                    self.member(member);
                }
                self.entries.close();
            }
            SourceType::Enum {
                name,
                underlying,
                size,
                enumerators,
            } => {
                entries
                    .begin(Tag::EnumerationType)
                    .name(name)
                    .number(At::ByteSize, *size)
                    .ty(Some(*underlying))
                    .open();
                for (name, value) in enumerators {
                    entries.begin(Tag::Enumerator).name(name);
                    match u64::try_from(*value) {
                        Ok(value) => _ = entries.number(At::ConstValue, value),
                        Err(_) => entries
                            .attribute(At::ConstValue, Form::Signed)
                            .signed(*value as i64),
                    }
                    entries.end();
                }
                entries.close();
            }
            SourceType::Function(function) => {
                entries
                    .begin(Tag::SubroutineType)
                    .flag(At::Prototyped, function.has_prototype)
                    .ty(function.result)
                    .open();
                for &param in function.params.iter() {
                    entries.begin(Tag::FormalParameter).ty(param).end();
                }
                self.ellipsis(function);
                self.entries.close();
            }
        }
    }

    fn member(&mut self, member: &Member) {
        let entry = self
            .entries
            .begin(Tag::Member)
            .name(&member.name)
            .ty(member.ty);
        match member.bits {
            Some((first, width)) => {
                let position = member.offset.wrapping_mul(8) + u64::from(first);
                entry
                    .number(At::BitSize, width.into())
                    .number(At::DataBitOffset, position)
                    .end();
            }
            None if entry.version == DwarfVersion::V2 => {
                let add_offset = |out: &mut Fragment, _: &mut _| {
                    out.put(&[PLUS_UCONST]);
                    out.unsigned(member.offset);
                };
                entry.expression(At::DataMemberLocation, add_offset).end();
            }
            None => entry.number(At::DataMemberLocation, member.offset).end(),
        }
    }

    pub fn ellipsis(&mut self, function: &FunctionType) {
        if function.is_variadic {
            self.entries.begin(Tag::UnspecifiedParameters).end();
        }
    }
}

/// Types that depend on the values of variables.
impl Writer<'_> {
    /// The type of one copy of a variable. Each array of variable length in it gets an entry of its
    /// own, which names the one that `write_count` makes for that length.
    pub fn local_type(
        &mut self,
        ty: MaybeType,
        mut write_count: impl FnMut(&mut Self, VariableId) -> Option<Key>,
    ) -> Option<Key> {
        let types = &self.debug.types;
        let layers = std::iter::successors(ty, |&ty| inner(&types[ty])).take(MAX_VARIABLE_DEPTH);
        let layers: smallvec::SmallVec<[_; 4]> = layers.map(|ty| &types[ty]).collect();
        let is_variable = |ty: &&SourceType| {
            matches!(
                ty,
                SourceType::Array {
                    count: Count::Variable(_),
                    ..
                }
            )
        };
        let Some(innermost) = layers.iter().rposition(is_variable) else {
            return ty.map(Key::Type);
        };
        let mut key = inner(layers[innermost]).map(Key::Type);
        for &layer in layers[..=innermost].iter().rev() {
            let holder = match *layer {
                SourceType::Array {
                    count: Count::Variable(count),
                    ..
                } => write_count(self, count),
                _ => None,
            };
            key = Some(self.local_layer(layer, key, holder));
        }
        key
    }

    fn local_layer(&mut self, layer: &SourceType, inner: Option<Key>, holder: Option<Key>) -> Key {
        let entries = &mut self.entries;
        let key = entries.define_other();
        match *layer {
            SourceType::Array { count, .. } => {
                entries.begin(Tag::ArrayType).type_key(inner).open();
                entries.begin(Tag::SubrangeType);
                if let Count::Fixed(count) = count {
                    entries.number(At::Count, count);
                } else if let Some(holder) = holder {
                    entries.reference(At::Count, holder);
                }
                entries.end();
                entries.close();
            }
            SourceType::Qualified(qualifier, _) => {
                entries.begin(tag_of(qualifier)).type_key(inner).end()
            }
            _ => {
                let size = self.module.target.pointer_bytes().into();
                entries
                    .begin(Tag::PointerType)
                    .number(At::ByteSize, size)
                    .type_key(inner)
                    .end();
            }
        }
        key
    }
}
