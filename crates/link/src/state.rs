//! What every stage of a link works on.

use cranelift_entity::{EntityRef, PrimaryMap};
use object::read::elf::Rela;
use rustc_hash::FxHashMap;

use crate::elf::{LE, RawRelocation};
use crate::failure::{Failure, Result};
use crate::files::OpenFiles;
use crate::input::library::{Library, Role};
use crate::input::version_script::VersionScript;
use crate::options::Options;
use crate::outputs::{self, OutputSection};
use crate::sections::{LibraryId, ObjectId, OutputId, Section, SectionId};
use crate::symbols::{Definition, SymbolId, Symbols};

pub struct Object<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    pub sections: std::ops::Range<usize>,
    /// What each of its own symbols has become.
    pub symbols: Vec<SymbolId>,
    /// `None` if it does not say whether its stack must be executable.
    pub executable_stack: Option<bool>,
    pub property_notes: &'a [u8],
    /// Whether `--exclude-libs` names its archive.
    pub is_excluded: bool,
}

impl Object<'_> {
    pub fn section_ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        self.sections.clone().map(SectionId::new)
    }

    /// The symbol that one of its relocations names.
    #[inline]
    pub fn target_of(&self, relocation: &RawRelocation) -> Result<SymbolId> {
        let symbol = self
            .symbols
            .get(Rela::r_sym(relocation, LE, false) as usize);
        let missing = || self.damaged("a relocation names a symbol that does not exist");
        symbol.copied().ok_or_else(missing)
    }

    #[cold]
    pub fn damaged(&self, what: &str) -> Failure {
        Failure::damaged(&self.name, what)
    }
}

pub struct State<'l, 'a> {
    pub options: &'l Options<'a>,
    pub files: &'l OpenFiles<'a>,
    pub objects: PrimaryMap<ObjectId, Object<'a>>,
    pub sections: PrimaryMap<SectionId, Section<'a>>,
    pub outputs: PrimaryMap<OutputId, OutputSection<'a>>,
    pub libraries: PrimaryMap<LibraryId, Library<'a>>,
    /// The libraries that the output names, in the order in which they came to be needed.
    pub needed: Vec<LibraryId>,
    pub symbols: Symbols<'a>,
    pub version_script: VersionScript<'a>,
    /// The version of each symbol that an object defines as `NAME@@VERSION`.
    pub default_versions: FxHashMap<SymbolId, &'a [u8]>,
    /// What is to be said where a symbol of this name is used, if its definition is in that
    /// object, or else in a library.
    pub symbol_warnings: FxHashMap<&'a [u8], (Option<ObjectId>, &'a [u8])>,
    /// Each archive that was searched, for advice on an undefined symbol.
    pub archives: Vec<(std::path::PathBuf, &'a [u8])>,
    /// Lines for the user.
    pub warnings: String,
}

impl<'l, 'a> State<'l, 'a> {
    pub fn new(options: &'l Options<'a>, files: &'l OpenFiles<'a>) -> State<'l, 'a> {
        State {
            options,
            files,
            objects: PrimaryMap::new(),
            sections: PrimaryMap::new(),
            outputs: outputs::standard(),
            libraries: PrimaryMap::new(),
            needed: Vec::new(),
            symbols: Symbols::default(),
            version_script: VersionScript::default(),
            default_versions: FxHashMap::default(),
            symbol_warnings: FxHashMap::default(),
            archives: Vec::new(),
            warnings: String::new(),
        }
    }

    pub fn needed_libraries(&self) -> impl Iterator<Item = (LibraryId, &Library<'a>)> {
        self.needed.iter().map(|&id| (id, &self.libraries[id]))
    }

    /// The libraries that will be loaded with the output.
    pub fn loaded_libraries(&self) -> impl Iterator<Item = &Library<'a>> {
        let libraries = self.libraries.values();
        libraries.filter(|library| library.role != Role::Unneeded)
    }

    /// Whether the output has a dynamic section. One that is a static PIE reads its own.
    pub fn is_dynamic(&self) -> bool {
        self.options.is_movable() || self.options.is_program() && !self.needed.is_empty()
    }

    /// Whether the system's loader will look up symbols for the output.
    pub fn has_loader(&self) -> bool {
        self.options.is_shared() || self.options.loader.is_some() && self.is_dynamic()
    }

    /// The object that defines a symbol.
    pub fn owner_of(&self, symbol: SymbolId) -> Option<ObjectId> {
        match self.symbols[symbol].definition {
            Definition::Section(section) => Some(self.sections[section].object),
            Definition::Common(object) => Some(object),
            _ => None,
        }
    }

    /// The address of a byte of an input section, unless it is left out.
    #[inline]
    pub fn address_in(&self, section: SectionId, offset: u64) -> Option<u64> {
        let section = &self.sections[section];
        let start = self.outputs[section.output?].address;
        Some(start.wrapping_add(section.output_offset(offset)?))
    }

    /// The symbol of that name, if the output defines it.
    pub fn own_symbol(&self, name: &[u8]) -> Option<SymbolId> {
        let id = self.symbols.find(name)?;
        (self.symbols[id].is_own() && !self.is_dropped(id)).then_some(id)
    }

    /// Whether a symbol lies in a section that does not go into the output.
    pub fn is_dropped(&self, symbol: SymbolId) -> bool {
        match self.symbols[symbol].definition {
            Definition::Section(section) => !self.sections[section].is_kept,
            _ => false,
        }
    }
}
