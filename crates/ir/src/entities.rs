//! The index types. Each names a row in one table of a function or a module.

use cranelift_entity::{EntityList, entity_impl};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// An instruction, a block parameter or a constant, and the one result that it has.
    Value "v",
    Block "b",
    /// A piece of the stack frame.
    Slot "slot",
    /// One way out of a block.
    EdgeId "edge",
    SigRef "sig",
    AsmRef "asm",
    /// The cases of one `switch`.
    CasesRef "cases",
    /// A function, variable, alias or label of the module.
    GlobalId "global",
    /// A source file of the module.
    FileId "file",
    /// A source position in the function's table.
    Pos "pos",
}

impl SigRef {
    /// Not variadic, with every argument passed by its type. Every function has this signature.
    pub const PLAIN: SigRef = SigRef(0);
}

impl Default for Pos {
    fn default() -> Pos {
        Pos::NONE
    }
}

impl Pos {
    /// The position of code that has none. Front ends record positions only where they are needed.
    pub const NONE: Pos = Pos(0);
}

/// An aggregate type in the function's table. It is 16 bits wide so that a `Type` fits in 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AggregateRef(pub(crate) u16);

impl AggregateRef {
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A list in the function's pool. Copying the handle does not copy the list.
pub type ValueList = EntityList<Value>;

/// The consecutive edges of one terminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Edges {
    pub(crate) start: u32,
    pub(crate) count: u32,
}

impl Edges {
    #[inline]
    pub fn one(edge: EdgeId) -> Edges {
        Edges {
            start: edge.0,
            count: 1,
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.count as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn get(self, index: usize) -> EdgeId {
        debug_assert!(index < self.len());
        EdgeId(self.start + index as u32)
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = EdgeId> + ExactSizeIterator + Clone {
        (self.start..self.start + self.count).map(EdgeId)
    }
}
