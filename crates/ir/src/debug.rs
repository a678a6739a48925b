//! What a debugger is told about the source, beyond the positions of instructions.
//!
//! [`DebugInfo`] describes the source, and no pass changes it. Each function's [`Tracking`] says
//! where the variables are. Both lie beside the code and only point into it, so `-g` cannot change
//! what a pass does. Bytecode holds them, and the text form does not.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::function::tracking::indices;
pub use crate::function::tracking::{
    Binding, Formula, Local, LocalId, Meaning, Moment, Renaming, Renumbering, ScopeId, Site, Term,
    TermId, Tracking, VariableId,
};
use crate::{FileId, GlobalId, Position};

indices! {
    UnitId "unit",
    TypeId "type",
}

/// `None` is `void`.
pub type MaybeType = Option<TypeId>;

/// With no types or functions, it still asks for line tables.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// There are several once modules have been linked.
    pub units: PrimaryMap<UnitId, SourceUnit>,
    pub types: PrimaryMap<TypeId, SourceType>,
    /// A function that is not here counts as one of the first unit.
    pub functions: Vec<Subprogram>,
    /// Under `-gsplit-dwarf`, the file that is to hold all but the lines and addresses.
    pub split_path: Option<Vec<u8>>,
}

impl DebugInfo {
    /// The first unit, which is made if there is none.
    pub fn first_unit(&mut self) -> &mut SourceUnit {
        if self.units.is_empty() {
            self.units.push(SourceUnit::default());
        }
        &mut self.units[UnitId::default()]
    }
}

#[derive(Clone, Debug, Default)]
pub struct SourceUnit {
    /// The main file, and the folder that relative paths start from.
    pub path: Vec<u8>,
    pub directory: Vec<u8>,
    /// The flags that it was compiled with.
    pub flags: Vec<u8>,
    /// The variables at file scope.
    pub variables: Vec<SourceVariable>,
    /// Types to describe even if no variable has them.
    pub named_types: Vec<TypeId>,
    pub macros: Vec<MacroEvent>,
}

/// A step of the preprocessor. Lines are those of the file that was entered last, and are 0 for
/// what comes before the main file.
#[derive(Clone, Debug)]
pub enum MacroEvent {
    /// With what follows `#define`.
    Define {
        line: u32,
        text: Vec<u8>,
    },
    Undefine {
        line: u32,
        name: Vec<u8>,
    },
    Enter {
        line: u32,
        file: FileId,
    },
    Leave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Unknown,
    Fixed(u64),
    /// A nameless variable holds it, in the function that declares the array.
    Variable(VariableId),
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
        count: Count,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    SignedCharacter,
    UnsignedCharacter,
    Float,
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl SourceType {
    /// Visits the types that it is made of.
    pub fn for_each_part_mut(&mut self, mut visit: impl FnMut(&mut TypeId)) {
        match self {
            SourceType::Base { .. } => {}
            SourceType::Pointer(ty)
            | SourceType::Qualified(_, ty)
            | SourceType::Typedef { ty, .. }
            | SourceType::Array { element: ty, .. } => ty.iter_mut().for_each(visit),
            SourceType::Record { members, .. } => {
                members
                    .iter_mut()
                    .flat_map(|member| &mut member.ty)
                    .for_each(visit);
            }
            SourceType::Enum { underlying, .. } => visit(underlying),
            SourceType::Function(function) => {
                let params = function.params.iter_mut().flatten();
                params.chain(&mut function.result).for_each(visit);
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Subprogram {
    pub global: GlobalId,
    pub unit: UnitId,
    pub name: Box<str>,
    /// Its `params` are empty: those are the first of the variables.
    pub ty: FunctionType,
    /// For each scope, the one around it. The function's own names itself.
    pub scopes: PrimaryMap<ScopeId, ScopeId>,
    pub variables: PrimaryMap<VariableId, SourceVariable>,
    pub labels: Vec<SourceLabel>,
}

#[derive(Clone, Debug)]
pub struct SourceVariable {
    pub name: Box<str>,
    pub ty: MaybeType,
    pub position: Option<Position>,
    pub scope: ScopeId,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Parameter,
    Automatic,
    /// With no global, it is unused.
    Static(Option<GlobalId>),
}

#[derive(Clone, Debug)]
pub struct SourceLabel {
    pub name: Box<str>,
    pub position: Position,
    /// The line of the first code that follows it.
    pub code_line: u32,
}
