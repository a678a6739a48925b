//! What a call may do, as its callers need to know.

use planum_ir::*;

/// A set of alias classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes(u16);

impl Classes {
    pub const NONE: Classes = Classes(0);
    pub const ALL: Classes = Classes(u16::MAX);

    #[inline]
    pub const fn of(class: AliasClass) -> Classes {
        if matches!(class, AliasClass::Any) {
            Classes::ALL
        } else {
            Classes(1 << class as u16)
        }
    }

    #[inline]
    pub fn meets(self, class: AliasClass) -> bool {
        self.0 & Classes::of(class).0 != 0
    }

    pub fn add(&mut self, other: Classes) {
        self.0 |= other.0;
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
    writes: Classes::of(AliasClass::Int32),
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
