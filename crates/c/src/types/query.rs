//! Questions about types, and the promotions and conversions between them.

use planum_ir::Align;

use super::{
    Class, Detail, Enumerator, Length, Member, Prototype, Quals, Tag, Type, TypeData, TypeFlags,
    Types, wrap_to_width,
};
use crate::list::List;

impl Types {
    #[inline]
    pub fn class(&self, ty: Type) -> Class {
        self[ty].class
    }

    #[inline]
    pub fn base(&self, ty: Type) -> Type {
        self[ty].base
    }

    /// The type of a value read from an object of this type.
    #[inline]
    pub fn plain(&self, ty: Type) -> Type {
        self[ty].plain
    }

    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        self[ty].size
    }

    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        self[ty].size as u32 * 8
    }

    #[inline]
    pub fn has_odd_width(&self, ty: Type) -> bool {
        self.has(ty, TypeFlags::ODD_WIDTH)
    }

    /// How many bits of an integer or pointer hold its value.
    #[inline]
    pub fn width(&self, ty: Type) -> u32 {
        match self[ty].detail {
            Detail::Width(width) => width.into(),
            _ => self.bits(ty),
        }
    }

    #[inline]
    pub fn align(&self, ty: Type) -> Align {
        let TypeData { align, size, .. } = self[ty];
        if ty.is(Quals::ATOMIC) && size.is_power_of_two() && size <= self.target.max_align().into()
        {
            return align.max(Align::of(size));
        }
        align
    }

    #[inline]
    pub fn has(&self, ty: Type, flags: TypeFlags) -> bool {
        self[ty].flags.intersects(flags)
    }

    #[inline]
    pub fn is_signed(&self, ty: Type) -> bool {
        self.has(ty, TypeFlags::SIGNED)
    }

    #[inline]
    pub fn is_complete(&self, ty: Type) -> bool {
        self.has(ty, TypeFlags::COMPLETE)
    }

    /// Whether its size is known only at run time.
    #[inline]
    pub fn is_variable_length(&self, ty: Type) -> bool {
        self.has(ty, TypeFlags::VARIABLY_MODIFIED)
            && match self.length(ty) {
                Some(Length::Variable { .. } | Length::Unspecified) => true,
                Some(Length::Fixed(_) | Length::Unknown) => self.is_variable_length(self.base(ty)),
                None => self.size_variable(ty).is_some(),
            }
    }

    /// The local that holds the size of an array of variable length, or of a record with one in it.
    pub fn size_variable(&self, ty: Type) -> Option<crate::ids::LocalId> {
        match self[ty].detail {
            Detail::Array(Length::Variable { size, .. }) => Some(size),
            Detail::Tag(tag) => self.tags[tag].variable_size,
            _ => None,
        }
    }

    #[inline]
    pub fn length(&self, ty: Type) -> Option<Length> {
        if let Detail::Array(length) = self[ty].detail {
            Some(length)
        } else {
            None
        }
    }

    #[inline]
    pub fn prototype(&self, function: Type) -> Prototype {
        let Detail::Function(prototype) = self[function].detail else {
            unreachable!("only functions have prototypes")
        };
        prototype
    }

    #[inline]
    pub fn tag(&self, ty: Type) -> Option<&Tag> {
        if let Detail::Tag(tag) = self[ty].detail {
            Some(&self.tags[tag])
        } else {
            None
        }
    }

    pub fn tag_mut(&mut self, ty: Type) -> Option<&mut Tag> {
        if let Detail::Tag(tag) = self[ty].detail {
            Some(&mut self.tags[tag])
        } else {
            None
        }
    }

    #[inline]
    pub fn is_enum(&self, ty: Type) -> bool {
        self.class(ty).is_integer() && matches!(self[ty].detail, Detail::Tag(_))
    }

    #[inline]
    pub fn members_of(&self, record: Type) -> List<Member> {
        self.tag(record).map_or(List::EMPTY, |tag| tag.members)
    }

    pub fn ends_in_flexible_array(&self, ty: Type) -> bool {
        let last = self.members_of(ty).of(&self.members).last();
        last.is_some_and(|member| self.length(member.ty) == Some(Length::Unknown))
    }

    pub fn lanes(&self, vector: Type) -> u64 {
        self.size(vector) / self.size(self.base(vector))
    }

    #[inline]
    pub fn value_of(&self, enumerator: &Enumerator) -> i128 {
        if self.is_signed(enumerator.ty) {
            (enumerator.value as i64).into()
        } else {
            enumerator.value.into()
        }
    }

    /// The type of a complex number's parts or a vector's lanes; any other type is its own.
    #[inline]
    pub fn component(&self, ty: Type) -> Type {
        if matches!(self.class(ty), Class::Complex | Class::Vector) {
            self.base(ty)
        } else {
            ty
        }
    }

    /// The unsigned type of the same rank.
    pub fn unsigned(&self, ty: Type) -> Type {
        match self.class(ty) {
            Class::Char => Type::UCHAR,
            class if self.is_signed(ty) => Type::at(class as usize + 1),
            class => Type::basic(class),
        }
    }

    /// The first standard integer type of a size, as gcc picks it.
    pub fn integer(&self, bytes: u64, signed: bool) -> Option<Type> {
        let candidates = [
            Type::INT,
            Type::SCHAR,
            Type::SHORT,
            Type::LONG,
            Type::LONG_LONG,
            Type::INT128,
        ];
        let found = candidates.into_iter().find(|&ty| self.size(ty) == bytes)?;
        let exists = bytes < 16 || self.target.has_int128();
        exists.then(|| if signed { found } else { self.unsigned(found) })
    }

    /// The integer promotions (C11 6.3.1.1p2). Other types are only made plain.
    #[inline]
    pub fn promoted(&self, ty: Type) -> Type {
        match self.class(ty) {
            Class::Bool
            | Class::Char
            | Class::SChar
            | Class::UChar
            | Class::Short
            | Class::UShort => Type::INT,
            Class::Int => Type::INT,
            Class::Fp16 => Type::FLOAT,
            class if class.is_real() && !self.has_odd_width(ty) => Type::basic(class),
            _ => self.plain(ty),
        }
    }

    /// The default argument promotions (C11 6.5.2.2p6).
    pub fn argument_type(&self, ty: Type) -> Type {
        match self.promoted(ty) {
            Type::FLOAT => Type::DOUBLE,
            promoted => promoted,
        }
    }

    /// The usual arithmetic conversions (C11 6.3.1.8), of two real types that are already promoted.
    #[inline]
    pub fn common_real(&self, a: Type, b: Type) -> Type {
        if a == b {
            return a;
        }
        if self.has_odd_width(a) || self.has_odd_width(b) {
            return self.common_with_odd_width(a, b);
        }
        let (low, high) = if self.class(a) <= self.class(b) {
            (a, b)
        } else {
            (b, a)
        };
        let needs_unsigned =
            self.is_signed(high) && !self.is_signed(low) && self.size(low) == self.size(high);
        if needs_unsigned {
            self.unsigned(high)
        } else {
            high
        }
    }

    /// A floating type wins, then the wider integer, and then the unsigned one.
    #[cold]
    fn common_with_odd_width(&self, a: Type, b: Type) -> Type {
        std::cmp::max_by_key(a, b, |&ty| {
            (
                self.class(ty).is_float(),
                self.width(ty),
                !self.is_signed(ty),
            )
        })
    }

    /// The value that an integer or pointer type makes of `value`.
    #[inline]
    pub fn wrap(&self, ty: Type, value: i128) -> i128 {
        wrap_to_width(value, self.width(ty), self.is_signed(ty))
    }

    /// The largest size that an object may have.
    pub fn max_size(&self) -> u64 {
        u64::MAX >> (65 - 8 * self.target.pointer_bytes())
    }
}
