//! A translation unit: its globals, and the bodies of its functions.

use cranelift_entity::PrimaryMap;
use planum_target::{Probes, Target, TlsModel};

use crate::{Align, FileId, Function, GlobalId};

#[derive(Clone, Debug)]
pub struct Module {
    pub target: Target,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// In the order of their code. At `-O0` bodies go to a [`Sink`] one by one and never rest here.
    pub functions: Vec<Function>,
    /// The paths that positions refer to.
    pub files: PrimaryMap<FileId, Vec<u8>>,
    pub assembly: Vec<Assembly>,
    /// Present if the output is to have debug information.
    pub debug: Option<Box<crate::debug::DebugInfo>>,
}

impl Module {
    pub fn new(target: Target) -> Module {
        Module {
            target,
            globals: PrimaryMap::new(),
            functions: Vec::new(),
            files: PrimaryMap::new(),
            assembly: Vec::new(),
            debug: None,
        }
    }
}

/// An `asm` outside a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Assembly {
    pub text: String,
    pub rank: Rank,
}

/// The place of a definition in its source, where a program can tell: for constructors, variables
/// in named sections, and whatever lies beside assembly. Such things are emitted by rising rank.
/// Among equal ranks assembly comes first, and the rest keep the module's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u32);

/// Takes functions from a front end as they are finished.
///
/// A global's kind, whether it is internal and whether it is thread-local must be final before a
/// body that names it arrives. An `ALWAYS_INLINE` body arrives before those of its callers, if it
/// comes before them in the source.
pub trait Sink {
    /// Takes the body, and leaves in its place storage for the front end to reset and use again.
    fn function(&mut self, module: &mut Module, body: &mut Function);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// The symbol, unique in the module. Only internal globals may have none.
    pub name: Option<Box<str>>,
    pub kind: GlobalKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub align: Align,
    pub section: Option<Box<str>>,
    /// Kept even if nothing refers to it.
    pub used: bool,
    pub rank: Rank,
}

impl Global {
    /// A linker keeps this section even if nothing names it, and so all that it points to.
    pub const RETAINED_SECTION: &str = ".data.rel.ro.retained";

    pub fn is_thread_local(&self) -> bool {
        matches!(&self.kind, GlobalKind::Variable(variable) if variable.thread_local.is_some())
    }

    pub fn new(name: Option<Box<str>>, kind: GlobalKind, linkage: Linkage) -> Global {
        Global {
            name,
            kind,
            linkage,
            visibility: Visibility::Default,
            align: Align::BYTE,
            section: None,
            used: false,
            rank: Rank::default(),
        }
    }

    /// Whether this module gives it a place in the program.
    pub fn is_defined(&self) -> bool {
        match &self.kind {
            GlobalKind::Function(info) => info.has_body && self.linkage != Linkage::InlineOnly,
            GlobalKind::Variable(variable) => {
                variable.data.is_some() && self.linkage != Linkage::InlineOnly
            }
            GlobalKind::Alias(_) | GlobalKind::Label => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    Function(FunctionInfo),
    Variable(Variable),
    Alias(Alias),
    /// The address of a block, which the `labels` of some function name. It is internal.
    Label,
}

named_enum! {
    pub enum Linkage {
        External = "external",
        Internal = "internal",
        /// A definition that another may replace, or a reference that may stay null.
        Weak = "weak",
        /// A tentative definition under `-fcommon`.
        Common = "common",
        /// A copy of a definition that lives elsewhere, to inline but never to emit.
        InlineOnly = "inline_only",
    }
}

named_enum! {
    pub enum Visibility {
        Default = "default",
        Protected = "protected",
        Hidden = "hidden",
        Internal = "internal",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionInfo {
    pub has_body: bool,
    pub flags: FunctionFlags,
    /// Runs before `main`, at this priority; 65535 is the default.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// From `attribute((error))`: the message for a call that is still there after optimization.
    pub call_error: Option<Box<str>>,
    /// The same from `attribute((warning))`.
    pub call_warning: Option<Box<str>>,
    pub alloc_size: Option<AllocSize>,
}

/// The arguments, counted from 0, whose product is the size of the object that a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocSize {
    pub size: u8,
    pub count: Option<u8>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        const INLINE_HINT = 1 << 0;
        const ALWAYS_INLINE = 1 << 1;
        const NO_INLINE = 1 << 2;
        const NO_RETURN = 1 << 3;
        /// Touches no memory that can change.
        const CONST = 1 << 4;
        /// Reads memory but writes none.
        const PURE = 1 << 5;
        /// Returns fresh memory that nothing else points to.
        const MALLOC = 1 << 6;
        const COLD = 1 << 7;
        const HOT = 1 << 8;
        /// It is the C library's function of this name, and passes may rely on what that does.
        const LIBRARY = 1 << 9;
        /// Callers may assume nothing from its body, as under `attribute((noipa))`.
        const OPAQUE = 1 << 10;
        const NO_STACK_PROTECTOR = 1 << 11;
        const NO_ADDRESS_CHECKS = 1 << 12;
        const NO_THREAD_CHECKS = 1 << 13;
        const NO_TRACES = 1 << 14;
        const NO_COUNTS = 1 << 15;
        const NO_HOOKS = 1 << 16;
        /// Only direct calls from its own unit enter it, so the pointer to the GOT is set already.
        const INHERITS_GOT = 1 << 26;
        /// That pointer is valid again when it returns.
        const RESTORES_GOT = 1 << 27;
        /// It may lie beyond the reach of a plain call; or it does not, whatever the command line says.
        const FAR = 1 << 28;
        const NEAR = 1 << 29;
    }
}

impl FunctionFlags {
    /// All but those that a back end finds for itself.
    pub const STORED: FunctionFlags = FunctionFlags::all()
        .difference(FunctionFlags::INHERITS_GOT)
        .difference(FunctionFlags::RESTORES_GOT);

    /// The flags that keep instrumentation out of a function.
    pub const EXEMPTIONS: [(FunctionFlags, Probes); 5] = [
        (FunctionFlags::NO_ADDRESS_CHECKS, Probes::ADDRESS),
        (FunctionFlags::NO_THREAD_CHECKS, Probes::THREAD),
        (FunctionFlags::NO_TRACES, Probes::TRACES),
        (FunctionFlags::NO_COUNTS, Probes::ARC_COUNTS),
        (
            FunctionFlags::NO_HOOKS,
            Probes::FUNCTION_HOOKS.union(Probes::CALL_GRAPH),
        ),
    ];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// `None` for a declaration.
    pub data: Option<Data>,
    /// For a declaration, the size that its type promises. Only object sizes rely on it.
    pub declared_size: Option<u64>,
    /// Never written once the program has been loaded.
    pub constant: bool,
    /// Its address does not matter, so equal ones may share their bytes: a string literal.
    pub mergeable: bool,
    /// For a thread-local, the most general model that it may use.
    pub thread_local: Option<TlsModel>,
}

/// The first contents of a variable, in the target's byte order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub size: u64,
    /// The first bytes; the rest, up to `size`, are zero. So are those under a relocation.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocs: Vec<DataReloc>,
}

/// `size` bytes at `offset` that hold `target + addend - minus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataReloc {
    pub offset: u64,
    /// That of a pointer, except in a difference.
    pub size: u8,
    pub target: GlobalId,
    pub addend: i64,
    /// For `&&a - &&b`: a label of the same function as `target`.
    pub minus: Option<GlobalId>,
}

/// Another name for a place in a global that this module defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alias {
    pub target: GlobalId,
    pub offset: i64,
}
