//! What the type of an access says about the others that it can overlap.

named_enum! {
    /// The kind of scalar. Accesses of two different classes, neither of them `Any`, do not
    /// overlap.
    #[derive(Default)]
    pub enum AliasClass {
        /// Characters, `may_alias` types, members reached through a union, and whole aggregates.
        #[default]
        Any = "any",
        Int16 = "int16",
        Int32 = "int32",
        Int64 = "int64",
        Int128 = "int128",
        Float = "float",
        Double = "double",
        LongDouble = "long_double",
        Pointer = "pointer",
    }
}

/// A small number that a front end derives from a type, in the same way in every module.
///
/// Different marks prove that two things differ. Equal ones prove nothing, so a collision costs
/// only precision, and no table of types has to be stored or merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mark(pub u8);

impl Mark {
    pub const UNKNOWN: Mark = Mark(0);

    /// A mark that is never unknown.
    pub fn from_hash(hash: u64) -> Mark {
        Mark(1 + (hash % u64::from(u8::MAX)) as u8)
    }

    #[inline]
    pub fn is_known(self) -> bool {
        self != Mark::UNKNOWN
    }

    #[inline]
    fn excludes(self, other: Mark) -> bool {
        self != other && self.is_known() && other.is_known()
    }

    fn common(self, other: Mark) -> Mark {
        if self == other { self } else { Mark::UNKNOWN }
    }
}

/// The end of the path to a scalar. For `p->low.a`, `member` stands for `a` in its struct and
/// `outer` for `low` in its own. An element of an array member has the path of the array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasPath {
    pub member: Mark,
    pub outer: Mark,
    /// For a pointer, the type that it points to.
    pub pointee: Mark,
}

impl AliasPath {
    pub const UNKNOWN: AliasPath = AliasPath::from_marks([Mark::UNKNOWN; 3]);
    /// How the text calls each of the `marks`.
    pub const NAMES: [&str; 3] = ["member", "outer", "pointee"];

    pub const fn from_marks([member, outer, pointee]: [Mark; 3]) -> AliasPath {
        AliasPath {
            member,
            outer,
            pointee,
        }
    }

    #[inline]
    pub fn marks(self) -> [Mark; 3] {
        [self.member, self.outer, self.pointee]
    }

    /// The path of a member of what this path leads to.
    pub fn then(self, member: Mark) -> AliasPath {
        AliasPath::from_marks([member, self.member, Mark::UNKNOWN])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasTag {
    pub class: AliasClass,
    pub path: AliasPath,
}

impl AliasTag {
    pub const ANY: AliasTag = AliasTag::of(AliasClass::Any);

    pub const fn of(class: AliasClass) -> AliasTag {
        AliasTag {
            class,
            path: AliasPath::UNKNOWN,
        }
    }

    /// Whether accesses with the two tags may overlap.
    #[inline]
    pub fn meets(self, other: AliasTag) -> bool {
        if self.class == AliasClass::Any || other.class == AliasClass::Any {
            return true;
        }
        self.class == other.class
            && !self.path.member.excludes(other.path.member)
            && !self.path.outer.excludes(other.path.outer)
            && !self.path.pointee.excludes(other.path.pointee)
    }

    /// A tag that meets all that either does.
    pub fn common(self, other: AliasTag) -> AliasTag {
        if self.class != other.class {
            return AliasTag::ANY;
        }
        let path = AliasPath {
            member: self.path.member.common(other.path.member),
            outer: self.path.outer.common(other.path.outer),
            pointee: self.path.pointee.common(other.path.pointee),
        };
        AliasTag { path, ..self }
    }
}
