//! What is known about an access to memory.

use crate::AliasTag;

/// A power-of-two alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    pub const BYTE: Align = Align(0);
    pub const MAX: Align = Align(28);

    /// The greatest alignment that divides `bytes`.
    #[inline]
    pub const fn of(bytes: u64) -> Align {
        Align((bytes | 1 << Self::MAX.0).trailing_zeros() as u8)
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self.0
    }

    #[inline]
    pub fn log2(self) -> u8 {
        self.0
    }

    /// The alignment of the address that lies `offset` bytes from one with this alignment.
    #[inline]
    pub fn at(self, offset: i64) -> Align {
        self.min(Align::of(offset as u64))
    }

    #[inline]
    pub fn round_up(self, size: u64) -> u64 {
        let mask = u64::from(self.bytes()) - 1;
        (size + mask) & !mask
    }
}

named_enum! {
    /// C11's memory orders; `consume` is `acquire`.
    #[derive(Default)]
    pub enum Ordering {
        #[default]
        NotAtomic = "plain",
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        Sequential = "seq_cst",
    }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(
            self,
            Ordering::Acquire | Ordering::AcquireRelease | Ordering::Sequential
        )
    }

    /// The value of the `__ATOMIC_` macro, which run-time libraries take.
    pub fn c_number(self) -> i64 {
        match self {
            Ordering::Relaxed => 0,
            Ordering::Acquire => 2,
            Ordering::Release => 3,
            Ordering::AcquireRelease => 4,
            Ordering::Sequential | Ordering::NotAtomic => 5,
        }
    }

    pub fn releases(self) -> bool {
        self >= Ordering::Release
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Of the final address, with the instruction's offset added.
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    pub tag: AliasTag,
}

impl Access {
    /// An ordinary access that may alias anything.
    #[inline]
    pub const fn aligned(align: Align) -> Access {
        Access {
            align,
            volatile: false,
            ordering: Ordering::NotAtomic,
            tag: AliasTag::ANY,
        }
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}

named_enum! {
    pub enum AtomicOp {
        Swap = "swap",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        Nand = "nand",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
    }
}

named_enum! {
    pub enum CopyKind {
        /// The ranges are disjoint or exactly equal, as in a struct assignment or `memcpy`.
        Disjoint = "disjoint",
        /// The ranges may overlap in any way, as in `memmove`.
        Overlapping = "overlapping",
    }
}
