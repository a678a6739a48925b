//! Machine registers and sets of them.

use std::fmt;
use std::num::NonZeroU8;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use planum_ir::Type;

/// Integer registers are 0 to 31 and floating-point ones 32 to 63, each bank in the machine's own
/// order. A bit above that index is set, so that an `Option<Reg>` takes one byte.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(NonZeroU8);

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reg({})", self.index())
    }
}

impl Reg {
    pub const COUNT: usize = 64;

    #[inline]
    const fn at(index: u8) -> Reg {
        Reg(NonZeroU8::new(Self::COUNT as u8 | index).expect("a bit is set"))
    }

    #[inline]
    pub const fn int(number: u8) -> Reg {
        Reg::at(number & 31)
    }

    #[inline]
    pub const fn float(number: u8) -> Reg {
        Reg::at(32 | number & 31)
    }

    /// Its number in its bank, as instructions encode it.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0.get() & 31
    }

    #[inline]
    pub const fn index(self) -> usize {
        (self.0.get() & 63) as usize
    }

    #[inline]
    pub const fn bank(self) -> Bank {
        if self.index() < 32 {
            Bank::Int
        } else {
            Bank::Float
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    Int,
    Float,
}

impl Bank {
    #[inline]
    pub const fn regs(self) -> RegSet {
        match self {
            Bank::Int => RegSet(0xffff_ffff),
            Bank::Float => RegSet(0xffff_ffff << 32),
        }
    }
}

/// How a value is moved and spilled. Integers always move as whole registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Word,
    Single,
    Double,
    /// Sixteen bytes: a vector, an `f80` or an `f128`.
    Quad,
    Vector32,
    Vector64,
}

impl Width {
    #[inline]
    pub fn of(ty: Type) -> Width {
        // Out of line, the rarer types leave a test here, and not an indirect jump.
        if ty.is_float() || matches!(ty, Type::Vector(_)) {
            Width::of_float_or_vector(ty)
        } else {
            Width::Word
        }
    }

    #[inline(never)]
    fn of_float_or_vector(ty: Type) -> Width {
        match ty {
            Type::F32 => Width::Single,
            Type::F64 => Width::Double,
            Type::Vector(vector) => match vector.bytes() {
                8 => Width::Double,
                32 => Width::Vector32,
                64 => Width::Vector64,
                _ => Width::Quad,
            },
            _ => Width::Quad,
        }
    }

    #[inline]
    pub fn bank(self) -> Bank {
        if self == Width::Word {
            Bank::Int
        } else {
            Bank::Float
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const ALL: RegSet = RegSet(u64::MAX);

    pub const fn of(regs: &[Reg]) -> RegSet {
        let mut set = 0;
        let mut at = 0;
        while at < regs.len() {
            set |= 1 << regs[at].index();
            at += 1;
        }
        RegSet(set)
    }

    /// From one mask for each bank.
    pub const fn from_masks(int: u32, float: u32) -> RegSet {
        RegSet(int as u64 | (float as u64) << 32)
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.index() & 1 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg::at(self.0.trailing_zeros() as u8))
    }

    #[inline]
    pub fn last(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg::at(63 - self.0.leading_zeros() as u8))
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.index())
    }
}

impl FromIterator<Reg> for RegSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        regs.into_iter().fold(RegSet::EMPTY, |set, reg| set | reg)
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: T) -> RegSet {
        RegSet(self.0 | other.into().0)
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = RegSet;

    #[inline]
    fn sub(self, other: T) -> RegSet {
        RegSet(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}
