//! The small values that stand for types: an index with qualifiers, and the classes.

use planum_target::{Half, LongDouble, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Quals: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        const ATOMIC = 8;
    }
}

/// What sort of type something is. An enum has the class of the integer type that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Void,
    // Integers, by rank. Each unsigned class follows its signed one.
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    Int128,
    UInt128,
    // Real floating types, in the order in which the usual arithmetic conversions prefer them.
    /// Arm's `__fp16`. It is a `Float16` that is promoted to `float` wherever it is used.
    Fp16,
    /// Held as the bits of an `i16`, and worked on as a `float`.
    Float16,
    Float,
    Float32,
    Float32x,
    Double,
    Float64,
    Float64x,
    LongDouble,
    Float128,
    Complex,
    Pointer,
    Vector,
    Array,
    Function,
    Struct,
    Union,
}

impl Class {
    pub const BASIC: [Class; 25] = {
        use Class::*;
        [
            Void, Bool, Char, SChar, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong,
            ULongLong, Int128, UInt128, Fp16, Float16, Float, Float32, Float32x, Double, Float64,
            Float64x, LongDouble, Float128,
        ]
    };

    pub fn exists_on(self, target: Target) -> bool {
        match self {
            Class::Int128 | Class::UInt128 => target.has_int128(),
            Class::Fp16 => target.record().layout.half == Some(Half::WithFp16),
            Class::Float16 => target.record().layout.half.is_some(),
            Class::Float128 => target.has_float128(),
            Class::Float64x => target.long_double() != LongDouble::Double,
            _ => true,
        }
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        (Class::Bool..=Class::UInt128).contains(&self)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Class::Fp16..=Class::Float128).contains(&self)
    }

    #[inline]
    pub fn is_half(self) -> bool {
        matches!(self, Class::Fp16 | Class::Float16)
    }

    #[inline]
    pub fn is_real(self) -> bool {
        (Class::Bool..=Class::Float128).contains(&self)
    }

    #[inline]
    pub fn is_arithmetic(self) -> bool {
        (Class::Bool..=Class::Complex).contains(&self)
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        (Class::Bool..=Class::Pointer).contains(&self)
    }

    #[inline]
    pub fn is_record(self) -> bool {
        self >= Class::Struct
    }

    #[inline]
    pub fn is_character(self) -> bool {
        (Class::Char..=Class::UChar).contains(&self)
    }
}

impl Type {
    pub const VOID: Type = Type::basic(Class::Void);
    pub const BOOL: Type = Type::basic(Class::Bool);
    pub const CHAR: Type = Type::basic(Class::Char);
    pub const SCHAR: Type = Type::basic(Class::SChar);
    pub const UCHAR: Type = Type::basic(Class::UChar);
    pub const SHORT: Type = Type::basic(Class::Short);
    pub const USHORT: Type = Type::basic(Class::UShort);
    pub const INT: Type = Type::basic(Class::Int);
    pub const UINT: Type = Type::basic(Class::UInt);
    pub const LONG: Type = Type::basic(Class::Long);
    pub const ULONG: Type = Type::basic(Class::ULong);
    pub const LONG_LONG: Type = Type::basic(Class::LongLong);
    pub const ULONG_LONG: Type = Type::basic(Class::ULongLong);
    pub const INT128: Type = Type::basic(Class::Int128);
    pub const UINT128: Type = Type::basic(Class::UInt128);
    pub const FLOAT: Type = Type::basic(Class::Float);
    pub const DOUBLE: Type = Type::basic(Class::Double);
    pub const LONG_DOUBLE: Type = Type::basic(Class::LongDouble);
    pub const FLOAT128: Type = Type::basic(Class::Float128);
    pub const VOID_POINTER: Type = Type::at(Class::BASIC.len());
    /// C23's `nullptr_t`, which is held as a pointer to void of its own.
    pub const NULLPTR: Type = Type::at(Class::BASIC.len() + 1);

    /// The type of a class from `Void` to `Float128`.
    #[inline]
    pub const fn basic(class: Class) -> Type {
        Type::at(class as usize)
    }

    #[inline]
    pub(super) const fn at(index: usize) -> Type {
        Type((index as u32) << 4)
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 >> 4) as usize
    }

    #[inline]
    pub fn quals(self) -> Quals {
        Quals::from_bits_retain(self.0 as u8 & 15)
    }

    #[inline]
    pub fn is(self, quals: Quals) -> bool {
        self.quals().intersects(quals)
    }

    /// Adds qualifiers to a type that is not an array.
    #[inline]
    pub fn with(self, quals: Quals) -> Type {
        Type(self.0 | u32::from(quals.bits()))
    }

    #[inline]
    pub fn unqualified(self) -> Type {
        Type(self.0 & !15)
    }
}
