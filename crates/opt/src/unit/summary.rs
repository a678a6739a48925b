//! What a call may do, as its callers need to know.

use planum_ir::*;

/// A set of alias tags, which knows their classes and, roughly, their members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes {
    /// A bit for each class that is accessed as no known member.
    anywhere: u16,
    /// A bit for each class that is accessed as one of the `members`.
    in_members: u16,
    /// A bit for each mark. Several marks share one.
    members: u64,
}

impl Classes {
    pub const NONE: Classes = Classes {
        anywhere: 0,
        in_members: 0,
        members: 0,
    };
    pub const ALL: Classes = Classes {
        anywhere: u16::MAX,
        ..Classes::NONE
    };

    #[inline]
    pub const fn of(tag: AliasTag) -> Classes {
        let class = 1 << tag.class as u16;
        match tag.path.member {
            _ if matches!(tag.class, AliasClass::Any) => Classes::ALL,
            Mark::UNKNOWN => Classes {
                anywhere: class,
                ..Classes::NONE
            },
            Mark(mark) => Classes {
                anywhere: 0,
                in_members: class,
                members: 1 << (mark as u32 % u64::BITS),
            },
        }
    }

    #[inline]
    pub fn meets(self, tag: AliasTag) -> bool {
        let other = Classes::of(tag);
        self.anywhere & (other.anywhere | other.in_members) != 0
            || self.in_members & other.anywhere != 0
            || self.in_members & other.in_members != 0 && self.members & other.members != 0
    }

    pub fn add(&mut self, other: Classes) {
        self.anywhere |= other.anywhere;
        self.in_members |= other.in_members;
        self.members |= other.members;
    }
}

/// What a function does with the object that one of its parameters points into.
#[derive(Clone, Copy, Debug)]
pub struct ParamUse {
    pub reads: Classes,
    pub writes: Classes,
    /// The bytes from the pointer that all writes lie in, if that is known.
    pub written_range: Option<(i32, i32)>,
    /// It keeps or returns the pointer.
    pub is_captured: bool,
}

pub const UNUSED: ParamUse = ParamUse {
    reads: Classes::NONE,
    writes: Classes::NONE,
    written_range: None,
    is_captured: false,
};
pub const READ: ParamUse = ParamUse {
    reads: Classes::ALL,
    ..UNUSED
};
pub const CHANGED: ParamUse = ParamUse {
    writes: Classes::ALL,
    ..READ
};
/// The object escapes, so the effects on shared memory cover it.
pub const CAPTURED: ParamUse = ParamUse {
    is_captured: true,
    ..UNUSED
};
pub const TRACKED_PARAMS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The classes that it touches in globals and in memory that has escaped.
    pub reads: Classes,
    pub writes: Classes,
    pub params: [ParamUse; TRACKED_PARAMS],
    /// It comes back, and has no effect but on memory.
    pub always_returns: bool,
}

pub const UNKNOWN: Summary = Summary {
    reads: Classes::ALL,
    writes: Classes::ALL,
    params: [CAPTURED; TRACKED_PARAMS],
    always_returns: false,
};
pub const PURE: Summary = Summary {
    writes: Classes::NONE,
    always_returns: true,
    ..UNKNOWN
};
pub const CONST: Summary = Summary {
    reads: Classes::NONE,
    ..PURE
};
pub const READS_ARGUMENTS: Summary = Summary {
    params: [READ; TRACKED_PARAMS],
    ..CONST
};
pub const SETS_ERRNO: Summary = Summary {
    writes: Classes::of(AliasTag::of(AliasClass::Int32)),
    ..CONST
};
pub const FREES: Summary = Summary {
    params: [CHANGED; TRACKED_PARAMS],
    ..CONST
};

impl Summary {
    #[inline]
    pub fn param(&self, index: usize) -> &ParamUse {
        self.params.get(index).unwrap_or(&CAPTURED)
    }

    pub fn touches_nothing(&self) -> bool {
        self.writes_nothing()
            && self.reads == Classes::NONE
            && self.params.iter().all(|param| param.reads == Classes::NONE)
    }

    pub fn writes_nothing(&self) -> bool {
        self.writes == Classes::NONE
            && self
                .params
                .iter()
                .all(|param| param.writes == Classes::NONE)
    }
}
