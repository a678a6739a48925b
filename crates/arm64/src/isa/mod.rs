//! The table of instructions, which encodes, prints and parses.
//!
//! ```text
//! name   bits        sizing  shapes        syntax
//! V_QADD 0x0e20_0c00 Lanes   "bhsBHSD1248" "?qadd v.d v.n v.m";
//! ```
//!
//! A row stands for one *form* in each of its shapes. A digit is a scalar of so many bytes, and `q`
//! one of 16. A small letter is a vector of 8 bytes with such lanes, and a capital one of 16. The
//! [`Sizing`] says which bits tell the shapes apart. The codes of operands are listed in
//! [`operand`], and the signs in a mnemonic in [`forms`].
//!
//! Where several rows fit a word or a statement the first wins, so an alias stands before the row
//! that it is a case of.

pub mod forms;
mod general;
pub mod immediates;
mod names;
mod number;
pub mod operand;
mod register;
pub mod relocations;
mod vector;

pub use general::*;
use planum_codegen::Reg;
use planum_target::Extensions;
pub use vector::*;

/// Of a scalar or a lane. Its number is the logarithm of its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Half,
    Single,
    Double,
    Quad,
}

impl Size {
    pub const ALL: [Size; 5] = [
        Size::Byte,
        Size::Half,
        Size::Single,
        Size::Double,
        Size::Quad,
    ];

    #[inline]
    pub fn of_bytes(bytes: u32) -> Size {
        Size::ALL[bytes.trailing_zeros() as usize]
    }

    #[inline]
    pub fn log2(self) -> u32 {
        self as u32
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        1 << self.log2()
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 << self.log2()
    }

    pub fn doubled(self) -> Size {
        Size::ALL[self as usize + 1]
    }
}

/// How much of a register an operand takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Scalar,
    /// A vector of 8 bytes.
    Short,
    Full,
}

/// One of the forms of a row. Where lanes of two sizes meet, it has the narrow one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: Size,
    pub length: Length,
    /// It counts only if the mnemonic has a `?`.
    pub is_unsigned: bool,
}

impl Shape {
    #[inline]
    pub const fn new(size: Size, length: Length) -> Shape {
        Shape {
            size,
            length,
            is_unsigned: false,
        }
    }

    pub fn unsigned_if(self, is_unsigned: bool) -> Shape {
        Shape {
            is_unsigned,
            ..self
        }
    }

    fn letter(self) -> char {
        let letters = match self.length {
            Length::Scalar => b"1248q",
            Length::Short => b"bhsd-",
            Length::Full => b"BHSD-",
        };
        letters[self.size as usize].into()
    }
}

/// Where a word holds its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizing {
    Fixed,
    General,
    BitField,
    Float,
    Access,
    FloatAccess,
    Pair,
    FloatPair,
    /// Only the length of a vector. All that follow hold that too.
    Whole,
    Lanes,
    FloatLanes,
    NarrowFloats,
    Shift,
    Element,
    Structure,
    OneLane,
}

impl Sizing {
    #[inline(always)]
    fn bits(self, shape: Shape) -> u32 {
        let size = shape.size.log2();
        let is_double = u32::from(shape.size == Size::Double);
        let length = match shape.length {
            Length::Scalar => 0x5000_0000,
            Length::Short => 0,
            Length::Full => 1 << 30,
        };
        match self {
            Sizing::Fixed => 0,
            Sizing::General | Sizing::Pair => is_double << 31,
            Sizing::BitField => is_double << 31 | is_double << 22,
            Sizing::Float => is_double << 22,
            Sizing::Access => size << 30,
            Sizing::FloatAccess => (size & 3) << 30 | (size >> 2) << 23,
            Sizing::FloatPair => (size - 2) << 30,
            Sizing::Whole => length,
            Sizing::Lanes => length | size << 22,
            Sizing::FloatLanes => length | is_double << 22,
            Sizing::NarrowFloats => length | (size - 1) << 22,
            Sizing::Shift => length | 1 << (19 + size),
            Sizing::Element => length | 1 << (16 + size),
            Sizing::Structure => length | size << 10,
            Sizing::OneLane => [0, 0x4000, 0x8000, 0x8400][size as usize],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Stored files name an instruction by this, in small letters.
    pub name: &'static str,
    bits: u32,
    sizing: Sizing,
    shapes: &'static str,
    syntax: &'static str,
    pub needs: Extensions,
}

impl Row {
    /// Its word for a scalar, with all operands zero.
    #[inline(always)]
    pub fn at(&self, size: Size) -> Word {
        self.shaped(Shape::new(size, Length::Scalar))
    }

    #[inline(always)]
    pub fn shaped(&self, shape: Shape) -> Word {
        let is_unsigned = shape.is_unsigned && self.has_signs();
        Word(self.bits | self.sizing.bits(shape) | u32::from(is_unsigned) << 29)
    }

    /// The word of a row that has one form.
    #[inline(always)]
    pub const fn word(&self) -> Word {
        Word(self.bits)
    }

    pub fn has(&self, shape: Shape) -> bool {
        self.shapes.contains(shape.letter())
    }

    /// Whether it neither touches memory nor branches, nor speaks to the system.
    pub fn only_computes(&self) -> bool {
        let is_access = self.bits & 0x0a00_0000 == 0x0800_0000;
        let is_control = self.bits & 0x1c00_0000 == 0x1400_0000;
        !is_access && !is_control
    }

    fn has_signs(&self) -> bool {
        self.syntax.contains('?')
    }
}

macro_rules! rows {
    ($table:ident needs $needs:expr; $($name:ident $bits:literal $sizing:ident $shapes:literal $syntax:literal;)*) => {
        $(pub const $name: Row = Row {
            name: stringify!($name),
            bits: $bits,
            sizing: Sizing::$sizing,
            shapes: $shapes,
            syntax: $syntax,
            needs: $needs,
        };)*

        pub(super) static $table: &[Row] = &[$($name),*];
    };
}
use rows;

pub fn all_rows() -> impl Iterator<Item = &'static Row> {
    let tables = [
        general::INTEGERS,
        general::ACCESSES,
        general::CONTROL,
        general::FLOATS,
        general::ATOMICS,
        general::CHECKSUMS,
        vector::VECTORS,
        vector::STRUCTURES,
        vector::CIPHERS,
        vector::HASHES,
    ];
    tables.into_iter().flatten()
}

/// An instruction. Its fields for registers bear the letters of the manual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

impl Word {
    #[inline(always)]
    pub const fn with(self, value: u32, at: u32) -> Word {
        Word(self.0 | value << at)
    }

    /// Adds the low bits of a number that may be negative.
    #[inline(always)]
    pub const fn with_signed(self, value: i32, at: u32, width: u32) -> Word {
        self.with(value as u32 & ((1 << width) - 1), at)
    }

    #[inline(always)]
    pub const fn field(self, at: u32, width: u32) -> u32 {
        self.0 >> at & ((1 << width) - 1)
    }

    #[inline(always)]
    pub const fn signed_field(self, at: u32, width: u32) -> i32 {
        (self.0 << (32 - at - width)) as i32 >> (32 - width)
    }

    #[inline(always)]
    pub const fn d(self, reg: Reg) -> Word {
        self.with(reg.number() as u32, 0)
    }

    #[inline(always)]
    pub const fn n(self, reg: Reg) -> Word {
        self.with(reg.number() as u32, 5)
    }

    #[inline(always)]
    pub const fn a(self, reg: Reg) -> Word {
        self.with(reg.number() as u32, 10)
    }

    #[inline(always)]
    pub const fn m(self, reg: Reg) -> Word {
        self.with(reg.number() as u32, 16)
    }

    #[inline(always)]
    pub const fn dn(self, to: Reg, from: Reg) -> Word {
        self.d(to).n(from)
    }

    #[inline(always)]
    pub const fn dnm(self, to: Reg, left: Reg, right: Reg) -> Word {
        self.d(to).n(left).m(right)
    }

    /// The condition of a select or of a conditional comparison.
    #[inline(always)]
    pub const fn when(self, condition: Condition) -> Word {
        self.with(condition as u32, 12)
    }

    /// The two numbers of a bit-field move.
    #[inline(always)]
    pub const fn bit_field(self, rotation: u32, last_bit: u32) -> Word {
        self.with(rotation, 16).with(last_bit, 10)
    }

    /// The position and the width of the distance, if it is a branch to a label.
    #[inline]
    pub fn distance_field(self) -> (u32, u32) {
        match self.field(25, 6) {
            0b00_1010 | 0b00_1011 => (0, 26),
            0b01_1011 => (5, 14),
            _ => (5, 19),
        }
    }

    /// A branch that goes this many instructions on.
    #[inline]
    pub fn skipping(self, count: i32) -> Word {
        let (at, width) = self.distance_field();
        self.with_signed(count, at, width)
    }

    #[inline]
    pub fn tests_flags(self) -> bool {
        self.field(24, 8) == B_IF.word().field(24, 8)
    }

    /// The conditional branch that is taken when this one is not.
    #[inline]
    pub fn inverse(self) -> Word {
        Word(self.0 ^ if self.tests_flags() { 1 } else { 1 << 24 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

impl Condition {
    #[inline]
    pub fn inverse(self) -> Condition {
        use Condition::*;
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt][self as usize]
    }

    #[inline]
    pub fn branch(self) -> Word {
        B_IF.word().with(self as u32, 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    Arithmetic,
    Rotate,
}

/// How the last operand of a sum, or an index, is made as wide as the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension {
    pub from: Size,
    pub is_signed: bool,
}

impl Extension {
    pub const NONE: Extension = Extension {
        from: Size::Double,
        is_signed: false,
    };

    /// In its place in a word.
    #[inline]
    pub fn bits(self) -> u32 {
        (u32::from(self.is_signed) << 2 | self.from.log2()) << 13
    }
}

/// What a load or store adds to the bits of its row, which are those for an offset in bytes.
pub mod mode {
    pub const SCALED: u32 = 1 << 24;
    pub const STEP_AFTER: u32 = 0x400;
    pub const STEP_BEFORE: u32 = 0xc00;
    pub const INDEXED: u32 = 0x20_0800;
    pub const PAIR_STEP_AFTER: u32 = 1 << 23;
    pub const PAIR_OFFSET: u32 = 2 << 23;
    pub const PAIR_STEP_BEFORE: u32 = 3 << 23;
    /// The bits that make an atomic update acquire and release, and those for a `cas`.
    pub const UPDATE_ORDER: [u32; 2] = [1 << 23, 1 << 22];
    pub const SWAP_ORDER: [u32; 2] = [1 << 22, 1 << 15];
}

#[cfg(test)]
mod tests;
