//! Every symbol of the link, local ones too, in one table.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::elf;
use crate::sections::{LibraryId, ObjectId, OutputId, SectionId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    Undefined,
    /// In a shared library, at [`Symbol::import`], or else in the program that loads the output.
    Elsewhere,
    /// Its value is its alignment. It gets a section once all inputs are read.
    Common(ObjectId),
    Section(SectionId),
    Absolute,
    /// The linker defines it, at the start of the file or from an edge of an output section.
    FileStart,
    StartOf(OutputId),
    EndOf(OutputId),
}

/// A symbol of a shared library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Import {
    pub library: LibraryId,
    pub index: u32,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Marks: u16 {
        /// An object, or the command line, refers to it.
        const REFERENCED = 1 << 0;
        /// At least one such reference is not weak.
        const REQUIRED = 1 << 1;
        /// A shared library refers to it.
        const REFERENCED_BY_LIBRARY = 1 << 2;
        /// At least one such reference is neither weak nor tied to a version.
        const REQUIRED_BY_LIBRARY = 1 << 3;
        /// A relocation in a section that is kept names it.
        const USED = 1 << 4;
        /// A version script or `--exclude-libs` keeps it in.
        const KEPT_LOCAL = 1 << 5;
        const EXPORTED = 1 << 6;
        /// The loader decides which definition it means.
        const PREEMPTIBLE = 1 << 7;
        /// Its entry in the PLT stands for it wherever its address is taken.
        const ADDRESS_IS_PLT = 1 << 8;
        /// It is a variable of a shared library, of which the program holds the one copy.
        const COPIED = 1 << 9;
        /// A relocation that the loader applies names it.
        const NAMED_TO_LOADER = 1 << 10;
        /// It has an entry in the PLT.
        const IN_PLT = 1 << 11;
        /// Each use of it draws a warning.
        const WARNS = 1 << 12;
        /// The linker has defined it.
        const PROVIDED = 1 << 13;
    }
}

pub struct Symbol<'a> {
    /// With `@VERSION` after it, if it names a version that is not the default.
    pub name: &'a [u8],
    pub definition: Definition,
    pub import: Option<Import>,
    /// An offset in its section, until addresses are known. Then it is the address.
    pub value: u64,
    pub size: u64,
    /// One of `STT_*`.
    pub kind: u8,
    /// One of `STB_*`, for the definition.
    pub binding: u8,
    /// One of `STV_*`: the strictest that any object gives it.
    pub visibility: u8,
    pub marks: Marks,
    /// For an export, its entry in the table of versions.
    pub version: u16,
}

impl<'a> Symbol<'a> {
    pub fn undefined(name: &'a [u8]) -> Symbol<'a> {
        Symbol {
            name,
            definition: Definition::Undefined,
            import: None,
            value: 0,
            size: 0,
            kind: elf::STT_NOTYPE,
            binding: elf::STB_GLOBAL,
            visibility: elf::STV_DEFAULT,
            marks: Marks::empty(),
            version: elf::VER_NDX_GLOBAL,
        }
    }

    pub fn has(&self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    pub fn is_undefined(&self) -> bool {
        self.definition == Definition::Undefined
    }

    /// Whether the output itself defines it.
    pub fn is_own(&self) -> bool {
        !matches!(
            self.definition,
            Definition::Undefined | Definition::Elsewhere
        )
    }

    /// Whether it makes an archive give up the member that defines it.
    pub fn is_wanted(&self) -> bool {
        self.is_undefined() && self.has(Marks::REQUIRED | Marks::REQUIRED_BY_LIBRARY)
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.visibility, elf::STV_HIDDEN | elf::STV_INTERNAL)
    }

    /// Whether its value is the same wherever the output is loaded.
    pub fn is_absolute(&self) -> bool {
        !self.is_own() || self.definition == Definition::Absolute
    }

    /// Whether the output's own resolver picks its address when the program starts.
    pub fn is_indirect(&self) -> bool {
        self.kind == elf::STT_GNU_IFUNC && self.is_own() && !self.has(Marks::PREEMPTIBLE)
    }

    pub fn is_function(&self) -> bool {
        matches!(self.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC)
    }

    /// The name without its version, and the version if there is one.
    pub fn split_name(&self) -> (&'a [u8], Option<&'a [u8]>) {
        match memchr::memchr(b'@', self.name) {
            Some(at) => (&self.name[..at], Some(&self.name[at + 1..])),
            None => (self.name, None),
        }
    }

    pub fn restrict_visibility(&mut self, visibility: u8) {
        // Past the default, which is 0, a lower number is stricter.
        if self.visibility == elf::STV_DEFAULT
            || visibility != elf::STV_DEFAULT && visibility < self.visibility
        {
            self.visibility = visibility;
        }
    }
}

#[derive(Default)]
pub struct Symbols<'a> {
    pub all: PrimaryMap<SymbolId, Symbol<'a>>,
    /// The symbols that are not local, in the order in which they were first named.
    pub globals: Vec<SymbolId>,
    by_name: FxHashMap<&'a [u8], SymbolId>,
}

impl<'a> Symbols<'a> {
    /// The global symbol of that name, which is made if need be.
    pub fn intern(&mut self, name: &'a [u8]) -> SymbolId {
        *self.by_name.entry(name).or_insert_with(|| {
            let id = self.all.push(Symbol::undefined(name));
            self.globals.push(id);
            id
        })
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }
}

impl<'a> std::ops::Index<SymbolId> for Symbols<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self.all[id]
    }
}

impl<'a> std::ops::IndexMut<SymbolId> for Symbols<'a> {
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol<'a> {
        &mut self.all[id]
    }
}
