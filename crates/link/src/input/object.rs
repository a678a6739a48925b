//! Relocatable objects.

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{SectionIndex, SymbolIndex};

use crate::elf::{self, Header, LE, RawSection, RawSymbol, SectionTable, SymbolTable, text};
use crate::failure::{Failure, Result, unsupported};
use crate::sections::{ObjectId, Section};

/// A huge page. The system's linker gets whatever asks for more.
pub const LARGEST_ALIGNMENT: u64 = 2 << 20;
/// With this, sums of sizes cannot overflow. Code reaches only 2 GiB anyway.
pub const LARGEST_SIZE: u64 = 1 << 32;

/// The flags that a section may have.
const KNOWN_FLAGS: u32 = elf::SHF_WRITE
    | elf::SHF_ALLOC
    | elf::SHF_EXECINSTR
    | elf::SHF_MERGE
    | elf::SHF_STRINGS
    | elf::SHF_GROUP
    | elf::SHF_TLS
    | elf::SHF_GNU_RETAIN;

/// Sections that a linker must treat in ways that this one does not.
const UNSUPPORTED_STEMS: [&[u8]; 6] = [
    b".ctors",
    b".dtors",
    b".gnu.linkonce",
    b".sframe",
    b".stab",
    b".note.GNU-split-stack",
];

pub struct ObjectFile<'a> {
    pub name: String,
    pub bytes: &'a [u8],
    headers: SectionTable<'a>,
    pub symbols: SymbolTable<'a>,
}

/// Sections that are kept only from the first object that has their signature.
pub struct Group<'a> {
    /// `None` if every object's are kept.
    pub signature: Option<&'a [u8]>,
    pub members: Vec<usize>,
}

/// Where a symbol of an object lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Undefined,
    Absolute,
    Common,
    Section(usize),
}

/// What the sections of an object hold. Those that only speak to the linker are not kept.
#[derive(Default)]
pub struct Contents<'a> {
    /// One for each header.
    pub sections: Vec<Section<'a>>,
    pub groups: Vec<Group<'a>>,
    /// `None` if the object does not say whether its stack must be executable.
    pub executable_stack: Option<bool>,
    pub property_notes: &'a [u8],
    /// The symbols whose use draws a warning, each with its text.
    pub warnings: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> ObjectFile<'a> {
    pub fn parse(name: String, bytes: &'a [u8]) -> Result<ObjectFile<'a>> {
        let damaged = |error| Failure::damaged(&name, error);
        let header = Header::parse(bytes).map_err(damaged)?;
        let headers = header.sections(LE, bytes).map_err(damaged)?;
        let symbols = headers
            .symbols(LE, bytes, elf::SHT_SYMTAB)
            .map_err(damaged)?;
        Ok(ObjectFile {
            name,
            bytes,
            headers,
            symbols,
        })
    }

    #[cold]
    pub fn damaged(&self, what: impl std::fmt::Display) -> Failure {
        Failure::damaged(&self.name, what)
    }

    fn checked<T>(&self, result: object::Result<T>) -> Result<T> {
        result.map_err(|error| self.damaged(error))
    }

    pub fn symbol_name(&self, symbol: &RawSymbol) -> Result<&'a [u8]> {
        self.checked(self.symbols.symbol_name(LE, symbol))
    }

    pub fn home_of(&self, index: usize, symbol: &RawSymbol) -> Result<Home> {
        match symbol.st_shndx(LE) {
            elf::SHN_UNDEF => return Ok(Home::Undefined),
            elf::SHN_ABS => return Ok(Home::Absolute),
            elf::SHN_COMMON => return Ok(Home::Common),
            _ => {}
        }
        match self.checked(self.symbols.symbol_section(LE, symbol, SymbolIndex(index)))? {
            Some(SectionIndex(section)) if section < self.headers.len() => {
                Ok(Home::Section(section))
            }
            Some(_) => Err(self.damaged("a symbol lies in a section that does not exist")),
            None => unsupported(format!("a special kind of symbol in {}", self.name)),
        }
    }

    /// Whether the object gives a global variable a value, which a common symbol does not.
    pub fn defines_variable(&self, name: &[u8]) -> bool {
        self.symbols.iter().any(|symbol| {
            symbol.st_bind() == elf::STB_GLOBAL
                && symbol.st_type() != elf::STT_FUNC
                && !symbol.is_undefined(LE)
                && !symbol.is_common(LE)
                && self.symbols.symbol_name(LE, symbol) == Ok(name)
        })
    }

    pub fn contents(&self, id: ObjectId) -> Result<Contents<'a>> {
        let mut contents = Contents::default();
        contents.sections.reserve(self.headers.len());
        for header in self.headers.iter() {
            let mut section = self.section(id, header)?;
            section.is_kept = self.sort_out(header, &section, &mut contents)?;
            contents.sections.push(section);
        }
        for header in self.headers.iter() {
            if let Some((relocations, _)) = self.checked(header.rela(LE, self.bytes))? {
                match contents.sections.get_mut(header.sh_info(LE) as usize) {
                    Some(target) if target.relocations.is_empty() => {
                        target.relocations = relocations;
                    }
                    _ => return Err(self.damaged("relocations have no section of their own")),
                }
            }
        }
        Ok(contents)
    }

    fn section(&self, object: ObjectId, header: &RawSection) -> Result<Section<'a>> {
        let name = self.checked(self.headers.section_name(LE, header))?;
        let align = header.sh_addralign(LE).max(1);
        if !align.is_power_of_two() {
            return Err(self.damaged("an alignment is not a power of two"));
        }
        let bytes = match header.sh_type(LE) {
            elf::SHT_NULL => &[],
            _ => self.checked(header.data(LE, self.bytes))?,
        };
        Ok(Section {
            kind: header.sh_type(LE),
            flags: header.sh_flags(LE) as u32,
            bytes,
            entry_size: header.sh_entsize(LE),
            ..Section::room(object, name, header.sh_size(LE), align)
        })
    }

    /// Says whether a section goes into the output, and notes what the others have to say.
    fn sort_out(
        &self,
        header: &RawSection,
        section: &Section<'a>,
        contents: &mut Contents<'a>,
    ) -> Result<bool> {
        let refuse = || {
            unsupported(format!(
                "the section {} of {}",
                text(section.name),
                self.name
            ))
        };
        match section.kind {
            elf::SHT_NULL
            | elf::SHT_SYMTAB
            | elf::SHT_SYMTAB_SHNDX
            | elf::SHT_STRTAB
            | elf::SHT_RELA => return Ok(false),
            elf::SHT_GROUP => {
                contents.groups.push(self.group(header)?);
                return Ok(false);
            }
            _ if section.has(elf::SHF_EXCLUDE) && !section.is_loaded() => return Ok(false),
            elf::SHT_PROGBITS
            | elf::SHT_NOBITS
            | elf::SHT_NOTE
            | elf::SHT_INIT_ARRAY
            | elf::SHT_FINI_ARRAY
            | elf::SHT_PREINIT_ARRAY
            | elf::SHT_X86_64_UNWIND => {}
            _ => return refuse(),
        }
        match section.name {
            b".note.GNU-stack" => contents.executable_stack = Some(section.has(elf::SHF_EXECINSTR)),
            b".note.gnu.property" if contents.property_notes.is_empty() => {
                contents.property_notes = section.bytes;
            }
            b".note.gnu.property" | b".gnu.warning" => return refuse(),
            b".gnu_debuglink" | b".note.gnu.build-id" => {}
            name if let Some(symbol) = name.strip_prefix(b".gnu.warning.") => {
                contents.warnings.push((symbol, section.bytes));
            }
            name => {
                let is_known = header.sh_flags(LE) & !u64::from(KNOWN_FLAGS) == 0
                    && section.align <= LARGEST_ALIGNMENT
                    && section.size <= LARGEST_SIZE
                    && !name.starts_with(b".zdebug")
                    && !UNSUPPORTED_STEMS
                        .iter()
                        .any(|stem| elf::has_stem(name, stem));
                return if is_known { Ok(true) } else { refuse() };
            }
        }
        Ok(false)
    }

    fn group(&self, header: &RawSection) -> Result<Group<'a>> {
        let group = self.checked(header.group(LE, self.bytes))?;
        let (flags, members) = group.unwrap_or_default();
        let members: Vec<usize> = members.iter().map(|index| index.get(LE) as usize).collect();
        if members.iter().any(|&index| index >= self.headers.len()) {
            return Err(self.damaged("a group holds a section that does not exist"));
        }
        let index = header.sh_info(LE) as usize;
        let symbol = self.checked(self.symbols.symbol(SymbolIndex(index)))?;
        let signature = match self.home_of(index, symbol)? {
            Home::Section(section) if symbol.st_type() == elf::STT_SECTION => {
                let header = self.checked(self.headers.section(SectionIndex(section)))?;
                self.checked(self.headers.section_name(LE, header))?
            }
            _ => self.symbol_name(symbol)?,
        };
        Ok(Group {
            signature: (flags & elf::GRP_COMDAT != 0).then_some(signature),
            members,
        })
    }
}
