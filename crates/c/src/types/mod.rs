//! C's types. A [`Type`] is an index into one table, with the qualifiers in its low bits.

mod compatible;
mod display;
mod handle;
mod layout;
mod query;

use cranelift_entity::{PrimaryMap, entity_impl};
pub use handle::{Class, Quals, Type};
pub use layout::{DeclaredMember, LayoutRules};
use planum_base::{Loc, Symbol};
use planum_cpp::Language;
use planum_ir::{self as ir, Align};
use planum_target::Target;
use rustc_hash::FxHashMap;

use crate::attributes::Availability;
use crate::ids::LocalId;
use crate::list::List;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TypeFlags: u16 {
        const COMPLETE = 1 << 0;
        const SIGNED = 1 << 1;
        const VARIABLY_MODIFIED = 1 << 2;
        const MAY_ALIAS = 1 << 3;
        const TRANSPARENT = 1 << 4;
        /// A member at some depth is `const`, so the whole cannot be assigned.
        const CONST_MEMBER = 1 << 5;
        const VOLATILE_MEMBER = 1 << 6;
        const HAS_ARRAY = 1 << 7;
        /// It is an integer that uses only some of its bits. Its detail says how many.
        const ODD_WIDTH = 1 << 8;
        /// An attribute set the alignment.
        const USER_ALIGNED = 1 << 9;
        /// Variables of this type draw no warning when they are unused.
        const MAYBE_UNUSED = 1 << 10;

        /// What a record or array inherits from its members or elements.
        const HELD = Self::CONST_MEMBER.bits() | Self::VOLATILE_MEMBER.bits()
            | Self::HAS_ARRAY.bits() | Self::VARIABLY_MODIFIED.bits();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// Locals hold the size of the whole array in bytes, and the number of its elements.
    Variable {
        size: LocalId,
        count: LocalId,
    },
    /// `[*]`
    Unspecified,
}

#[derive(Clone, Copy, Debug)]
pub struct Prototype {
    /// Adjusted and unqualified.
    pub params: List<Type>,
    pub variadic: bool,
    /// False for `int f()` and old-style definitions, where `params` holds the promoted types if
    /// they are known.
    pub is_declared: bool,
    /// `ms_abi`
    pub is_microsoft: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Detail {
    None,
    /// A struct, union or enum.
    Tag(TagId),
    Array(Length),
    Function(Prototype),
    /// The bits of an integer with an odd width.
    Width(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct TypeData {
    pub class: Class,
    pub align: Align,
    pub flags: TypeFlags,
    /// How a value is held. Records and arrays are held by their address; a complex number has its
    /// part's type here.
    pub ir: ir::Type,
    /// What it points to, holds or returns.
    pub base: Type,
    /// The same type without the typedef or attributes that made this variant of it.
    pub plain: Type,
    pub size: u64,
    pub detail: Detail,
    /// How many types lie on the longest path of bases and members, which bounds every recursion
    /// over types.
    pub depth: u16,
    /// The length of the longest array of characters that it is or holds, for the stack protector.
    pub longest_text: u16,
    /// The pointers to this type and to its `const` version; `VOID` until they are made.
    pointers: [Type; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TagId(u32);
entity_impl!(TagId, "tag");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MemberId(u32);
entity_impl!(MemberId, "member");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct EnumeratorId(u32);
entity_impl!(EnumeratorId, "enumerator");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Struct,
    Union,
    Enum,
}

impl TagKind {
    pub fn keyword(self) -> &'static str {
        match self {
            TagKind::Struct => "struct",
            TagKind::Union => "union",
            TagKind::Enum => "enum",
        }
    }
}

pub struct Tag {
    pub kind: TagKind,
    pub name: Symbol,
    /// The first typedef name of a type that has no tag, for messages.
    pub alias: Symbol,
    pub loc: Loc,
    /// Its body has been opened.
    pub is_defined: bool,
    pub availability: Availability,
    pub members: List<Member>,
    pub enumerators: List<Enumerator>,
    /// The local that holds its size, if a member's is variable.
    pub variable_size: Option<LocalId>,
    /// The variants that were made while it was incomplete, and that its completion must update.
    early_variants: Vec<Type>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Empty for an anonymous struct or union and for a bit-field that only pads.
    pub name: Symbol,
    pub ty: Type,
    /// For a bit-field, of the first byte that it touches.
    pub offset: u64,
    /// After a member of variable size, the local that holds the offset from which its own counts.
    pub base: Option<LocalId>,
    pub bits: Option<BitField>,
    /// What the member's address is aligned to, if the record's is aligned as it should be.
    pub align: Align,
    pub availability: Availability,
}

/// A bit-field's place. Bits are counted in the order in which the target fills them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// From 0 to 7.
    pub first_bit: u8,
    pub width: u8,
    /// How many bytes before the field's first, and from it on, hold only adjacent bit-fields or
    /// padding. An access may touch those and no others (C11 3.14).
    pub room_before: u8,
    pub room_after: u8,
}

impl BitField {
    pub fn bytes(self) -> u32 {
        (u32::from(self.first_bit) + u32::from(self.width)).div_ceil(8)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Enumerator {
    pub name: Symbol,
    pub ty: Type,
    /// The enum that declares it.
    pub owner: Type,
    /// Extended as its type says.
    pub value: u64,
    pub availability: Availability,
    pub is_marked_unused: bool,
}

/// The typedef that a variant stands for. These are recorded only for debug information.
#[derive(Clone, Copy)]
pub struct Typedef {
    pub name: Symbol,
    pub ty: Type,
    pub loc: Loc,
}

pub struct Types {
    pub target: Target,
    data: Vec<TypeData>,
    pub tags: PrimaryMap<TagId, Tag>,
    pub members: Vec<Member>,
    pub enumerators: Vec<Enumerator>,
    pub params: Vec<Type>,
    pub typedefs: FxHashMap<Type, Typedef>,
    /// Those that a debugger is to know although no variable may have them.
    pub mentioned: Vec<Type>,
    /// The types that are too rare for a link from their base: by class, base and size.
    interned: FxHashMap<(Class, Type, u64), Type>,
    pub size_t: Type,
    pub ptrdiff_t: Type,
    pub wchar_t: Type,
}

impl std::ops::Index<Type> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: Type) -> &TypeData {
        &self.data[ty.index()]
    }
}

impl std::ops::Index<EnumeratorId> for Types {
    type Output = Enumerator;

    #[inline]
    fn index(&self, enumerator: EnumeratorId) -> &Enumerator {
        &self.enumerators[enumerator.as_u32() as usize]
    }
}

impl std::ops::Index<MemberId> for Types {
    type Output = Member;

    #[inline]
    fn index(&self, member: MemberId) -> &Member {
        &self.members[member.as_u32() as usize]
    }
}

impl Types {
    pub const MAX_DEPTH: u16 = 1024;

    pub fn new(target: Target, language: &Language) -> Types {
        let is_64_bit = target.pointer_bytes() == 8;
        let mut types = Types {
            target,
            data: Vec::with_capacity(2048),
            tags: PrimaryMap::with_capacity(128),
            members: Vec::with_capacity(1024),
            enumerators: Vec::new(),
            params: Vec::with_capacity(2048),
            typedefs: FxHashMap::default(),
            mentioned: Vec::new(),
            interned: FxHashMap::default(),
            size_t: if is_64_bit { Type::ULONG } else { Type::UINT },
            ptrdiff_t: if is_64_bit { Type::LONG } else { Type::INT },
            wchar_t: if language.short_wchar {
                Type::USHORT
            } else if target.record().layout.wchar_is_unsigned {
                Type::UINT
            } else {
                Type::INT
            },
        };
        for class in Class::BASIC {
            types.add_basic(class, language.unsigned_char);
        }
        types.pointer_to(Type::VOID);
        types.add_pointer(Type::VOID);
        types
    }

    pub fn all(&self) -> impl Iterator<Item = Type> + use<> {
        (0..self.data.len()).map(Type::at)
    }

    fn add_basic(&mut self, class: Class, unsigned_char: bool) {
        use Class::*;
        let (ir, size) = match class {
            Void => (ir::Type::Void, 1),
            Bool | Char | SChar | UChar => (ir::Type::I8, 1),
            Short | UShort | Fp16 | Float16 => (ir::Type::I16, 2),
            Long | ULong if self.target.pointer_bytes() == 4 => (ir::Type::I32, 4),
            Int | UInt => (ir::Type::I32, 4),
            Long | ULong | LongLong | ULongLong => (ir::Type::I64, 8),
            Int128 | UInt128 => (ir::Type::I128, 16),
            Float | Float32 => (ir::Type::F32, 4),
            Float64x | LongDouble => match self.target.long_double() {
                planum_target::LongDouble::Double => (ir::Type::F64, 8),
                planum_target::LongDouble::X87 => (ir::Type::F80, 16),
                planum_target::LongDouble::Quad => (ir::Type::F128, 16),
            },
            Float128 => (ir::Type::F128, 16),
            _ => (ir::Type::F64, 8),
        };
        let mut flags = if class == Void {
            TypeFlags::empty()
        } else {
            TypeFlags::COMPLETE
        };
        let is_signed = matches!(class, SChar | Short | Int | Long | LongLong | Int128);
        flags.set(
            TypeFlags::SIGNED,
            is_signed || class == Char && !unsigned_char,
        );
        self.add(TypeData {
            flags,
            ir,
            size,
            align: Align::of(size),
            ..self.blank(class)
        });
    }

    #[inline]
    fn blank(&self, class: Class) -> TypeData {
        TypeData {
            class,
            align: Align::BYTE,
            flags: TypeFlags::empty(),
            ir: ir::Type::Ptr,
            base: Type::VOID,
            plain: Type::at(self.data.len()),
            size: 0,
            detail: Detail::None,
            depth: 0,
            longest_text: 0,
            pointers: [Type::VOID; 2],
        }
    }

    #[inline]
    fn derived(&self, class: Class, base: Type) -> TypeData {
        let depth = self[base].depth.saturating_add(1);
        let flags = self[base].flags & TypeFlags::VARIABLY_MODIFIED;
        TypeData {
            base,
            depth,
            flags,
            ..self.blank(class)
        }
    }

    #[inline]
    fn add(&mut self, data: TypeData) -> Type {
        self.data.push(data);
        Type::at(self.data.len() - 1)
    }

    #[inline]
    pub fn pointer_to(&mut self, base: Type) -> Type {
        match self[base].pointers.get(usize::from(base.quals().bits())) {
            Some(&pointer) if pointer != Type::VOID => pointer,
            _ => self.new_pointer(base),
        }
    }

    fn new_pointer(&mut self, base: Type) -> Type {
        if !(base.quals() - Quals::CONST).is_empty() {
            return self.intern((Class::Pointer, base, 0), |types| types.add_pointer(base));
        }
        let pointer = self.add_pointer(base);
        self.data[base.index()].pointers[usize::from(base.quals().bits())] = pointer;
        pointer
    }

    fn add_pointer(&mut self, base: Type) -> Type {
        let data = self.derived(Class::Pointer, base);
        let size = self.target.pointer_bytes().into();
        self.add(TypeData {
            size,
            align: Align::of(size),
            flags: data.flags | TypeFlags::COMPLETE,
            ..data
        })
    }

    fn intern(&mut self, key: (Class, Type, u64), make: impl FnOnce(&mut Types) -> Type) -> Type {
        if let Some(&known) = self.interned.get(&key) {
            return known;
        }
        let ty = make(self);
        self.interned.insert(key, ty);
        ty
    }

    /// The type of a bit-field that is at least as wide as `int`.
    pub fn integer_of_width(&mut self, width: u8, is_signed: bool) -> Type {
        let bytes = u64::from(width).next_power_of_two() / 8;
        let holder = self
            .integer(bytes, is_signed)
            .expect("the field's declared type holds it");
        if self.bits(holder) == width.into() {
            return holder;
        }
        self.intern((self.class(holder), holder, width.into()), |types| {
            types.add(TypeData {
                flags: types[holder].flags | TypeFlags::ODD_WIDTH,
                plain: Type::at(types.data.len()),
                detail: Detail::Width(width),
                pointers: [Type::VOID; 2],
                ..types[holder]
            })
        })
    }

    pub fn complex_of(&mut self, part: Type) -> Type {
        self.intern((Class::Complex, part, 0), |types| {
            let TypeData {
                size, align, ir, ..
            } = types[part];
            let flags = TypeFlags::COMPLETE;
            types.add(TypeData {
                size: 2 * size,
                align,
                ir,
                flags,
                ..types.derived(Class::Complex, part)
            })
        })
    }

    /// `None` if there can be no such vector.
    pub fn vector_of(&mut self, lane: Type, lanes: u64) -> Option<Type> {
        let vector = ir::VectorType::new(ir::Lane::of(self[lane].ir)?, lanes.try_into().ok()?)?;
        let size = u64::from(vector.bytes());
        // gcc may align a vector even past what the stack promises.
        let align = Align::of(size.min(self.target.record().layout.max_vector_align.into()));
        Some(self.intern((Class::Vector, lane, lanes), |types| {
            let ir = ir::Type::Vector(vector);
            let flags = TypeFlags::COMPLETE | types[lane].flags & TypeFlags::SIGNED;
            types.add(TypeData {
                size,
                align,
                ir,
                flags,
                ..types.derived(Class::Vector, lane)
            })
        }))
    }

    /// An array carries its elements' qualifiers too. The caller has checked that its size fits.
    pub fn array_of(&mut self, element: Type, length: Length) -> Type {
        let mut data = self.derived(Class::Array, element);
        data.flags |= self[element].flags & TypeFlags::HELD | TypeFlags::HAS_ARRAY;
        data.flags
            .set(TypeFlags::COMPLETE, length != Length::Unknown);
        match length {
            Length::Fixed(count) => data.size = self.size(element).saturating_mul(count),
            Length::Unknown => {}
            Length::Variable { .. } | Length::Unspecified => {
                data.flags |= TypeFlags::VARIABLY_MODIFIED
            }
        }
        data.longest_text = if self.class(element).is_character() {
            data.size.min(u16::MAX.into()) as u16
        } else {
            self[element].longest_text
        };
        let array = self.add(TypeData {
            align: self.align(element),
            detail: Detail::Array(length),
            ..data
        });
        array.with(element.quals() - Quals::ATOMIC)
    }

    #[inline]
    pub fn function_returning(&mut self, result: Type, prototype: Prototype) -> Type {
        let mut data = self.derived(Class::Function, result);
        for &param in prototype.params.of(&self.params) {
            data.depth = data.depth.max(self[param].depth.saturating_add(1));
        }
        self.add(TypeData {
            size: 1,
            detail: Detail::Function(prototype),
            ..data
        })
    }

    pub fn function_of(&mut self, result: Type, params: &[Type], variadic: bool) -> Type {
        let params = List::append(&mut self.params, params);
        self.function_returning(
            result,
            Prototype {
                params,
                variadic,
                is_declared: true,
                is_microsoft: false,
            },
        )
    }

    pub fn function_without_prototype(&mut self, result: Type) -> Type {
        self.function_returning(
            result,
            Prototype {
                params: List::EMPTY,
                variadic: false,
                is_declared: false,
                is_microsoft: false,
            },
        )
    }

    /// An incomplete struct, union or enum.
    pub fn new_tag(&mut self, kind: TagKind, name: Symbol, loc: Loc) -> Type {
        let tag = self.tags.push(Tag {
            kind,
            name,
            alias: Symbol::EMPTY,
            loc,
            is_defined: false,
            availability: Availability::Available,
            members: List::EMPTY,
            enumerators: List::EMPTY,
            variable_size: None,
            early_variants: Vec::new(),
        });
        let data = match kind {
            TagKind::Struct => self.blank(Class::Struct),
            TagKind::Union => self.blank(Class::Union),
            TagKind::Enum => TypeData {
                ir: ir::Type::I32,
                size: 4,
                align: Align::of(4),
                ..self.blank(Class::UInt)
            },
        };
        self.add(TypeData {
            detail: Detail::Tag(tag),
            ..data
        })
    }

    /// Gives an enum the representation of an integer type.
    pub fn complete_enum(&mut self, ty: Type, underlying: Type) {
        let TypeData {
            class,
            align,
            flags,
            ir,
            size,
            ..
        } = self[underlying];
        self.complete(
            ty,
            TypeData {
                class,
                align,
                flags,
                ir,
                size,
                ..self[ty]
            },
        );
    }

    fn complete(&mut self, ty: Type, data: TypeData) {
        self.data[ty.index()] = data;
        let Detail::Tag(tag) = data.detail else {
            return;
        };
        for variant in std::mem::take(&mut self.tags[tag].early_variants) {
            let old = self[variant];
            let align = if old.flags.contains(TypeFlags::USER_ALIGNED) {
                old.align.max(data.align)
            } else {
                data.align
            };
            self.data[variant.index()] = TypeData {
                align,
                flags: old.flags | data.flags,
                pointers: old.pointers,
                ..data
            };
        }
    }

    /// A type that is compatible with `ty`, but has more flags or another alignment.
    pub fn variant(&mut self, ty: Type, flags: TypeFlags, align: Option<Align>) -> Type {
        let mut data = TypeData {
            pointers: [Type::VOID; 2],
            flags: self[ty].flags | flags,
            ..self[ty]
        };
        if let Some(align) = align {
            data.align = align;
            data.flags |= TypeFlags::USER_ALIGNED;
        }
        let variant = self.add(data);
        if let Detail::Tag(tag) = data.detail
            && !data.flags.contains(TypeFlags::COMPLETE)
        {
            self.tags[tag].early_variants.push(variant);
        }
        variant.with(ty.quals())
    }

    pub fn add_flags(&mut self, ty: Type, flags: TypeFlags) {
        self.data[ty.index()].flags |= flags;
    }

    /// Adds qualifiers to any type. Those of an array go to its elements (C11 6.7.3p9).
    #[inline]
    pub fn qualify(&mut self, ty: Type, quals: Quals) -> Type {
        if ty.quals().contains(quals) {
            return ty;
        }
        match self[ty].class {
            Class::Array => self.requalify_array(ty, |element| element.with(quals)),
            Class::Function => ty,
            _ => ty.with(quals),
        }
    }

    /// Removes the qualifiers of any type, and so those of an array's elements.
    pub fn strip_quals(&mut self, ty: Type) -> Type {
        if self.class(ty) == Class::Array {
            self.requalify_array(ty, Type::unqualified)
        } else {
            ty.unqualified()
        }
    }

    fn requalify_array(&mut self, ty: Type, change: impl Fn(Type) -> Type + Copy) -> Type {
        let TypeData {
            base,
            detail: Detail::Array(length),
            align,
            ..
        } = self[ty]
        else {
            return change(ty);
        };
        let element = self.requalify_array(base, change);
        let array = self.array_of(element, length);
        self.data[array.index()].align = align;
        array
    }
}

/// The low `width` bits of `value`, extended.
#[inline]
pub fn wrap_to_width(value: i128, width: u32, signed: bool) -> i128 {
    let unused = 128 - width;
    if signed {
        value << unused >> unused
    } else {
        ((value as u128) << unused >> unused) as i128
    }
}
