//! What a debugger is told about the source, beyond the positions of instructions.
//!
//! These tables lie beside the code and only point into it, so passes neither read nor update them,
//! and `-g` cannot change what they do. The text and bytecode forms do not hold them.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{GlobalId, Pos, Position, Slot};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// `None` is `void`.
pub type MaybeType = Option<TypeId>;

/// With no types, functions or variables, it still asks for line tables.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// The unit's main file, and the folder that relative paths start from.
    pub path: Vec<u8>,
    pub directory: Vec<u8>,
    pub types: PrimaryMap<TypeId, SourceType>,
    pub functions: Vec<Subprogram>,
    /// The variables at file scope.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug)]
pub enum SourceType {
    Base {
        name: Box<str>,
        encoding: Encoding,
        size: u64,
    },
    Pointer(MaybeType),
    Qualified(Qualifier, MaybeType),
    Typedef {
        name: Box<str>,
        ty: MaybeType,
        position: Option<Position>,
    },
    Array {
        element: MaybeType,
        count: Option<u64>,
        is_vector: bool,
    },
    /// An empty name is none, and an incomplete record has no size.
    Record {
        name: Box<str>,
        is_union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Enum {
        name: Box<str>,
        underlying: TypeId,
        size: u64,
        enumerators: Vec<(Box<str>, i128)>,
    },
    Function(FunctionType),
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    SignedCharacter,
    UnsignedCharacter,
    Float,
    Complex,
}

#[derive(Clone, Copy, Debug)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Box<str>,
    pub ty: MaybeType,
    pub offset: u64,
    /// For a bit-field, how many bits after `offset` it starts, and its width.
    pub bits: Option<(u8, u8)>,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionType {
    pub result: MaybeType,
    pub params: Vec<MaybeType>,
    pub is_variadic: bool,
    pub has_prototype: bool,
}

#[derive(Clone, Debug)]
pub struct Subprogram {
    pub global: GlobalId,
    pub name: Box<str>,
    /// Its `params` are empty: those are among the first scope's variables.
    pub ty: FunctionType,
    /// The function's own scope, then its blocks in the order in which they open.
    pub scopes: Vec<Scope>,
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// Its code has these entries of the function's table of positions. They include those of the
    /// blocks inside it.
    pub positions: Range<Pos>,
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug)]
pub struct SourceVariable {
    pub name: Box<str>,
    pub ty: MaybeType,
    pub position: Option<Position>,
    pub is_parameter: bool,
    pub home: Home,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// It is unused, or the optimizer may have moved it.
    Unknown,
    Slot(Slot),
    /// The slot holds its address.
    Indirect(Slot),
    Global(GlobalId),
}
