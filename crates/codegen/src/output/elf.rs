//! Writes an [`Object`] as an ELF relocatable file, in either class and byte order.
//!
//! This is not left to a library because the order of MIPS relocations carries meaning, and because
//! a general writer's hashing and sorting of names would show in the time of an `-O0` compile.

use planum_ir::{Global, GlobalId, GlobalKind, Linkage, SecondaryMap, Variable, Visibility};
use planum_target::{Endian, Target};

use super::object::{Object, Referent, SectionId, SectionReloc};
use super::sections::{SectionKind, flags};
use crate::Refusal;
use crate::references::aliased;

const SYMTAB: SectionKind = SectionKind(2);
const STRTAB: SectionKind = SectionKind(3);
const RELA: SectionKind = SectionKind(4);
const REL: SectionKind = SectionKind(9);
const SYMTAB_INDICES: SectionKind = SectionKind(18);

const FIRST_RESERVED_INDEX: u32 = 0xff00;
const COMMON_INDEX: u16 = 0xfff2;
const EXTENDED_INDEX: u16 = 0xffff;

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Local = 0,
    Global = 1,
    Weak = 2,
}

#[derive(Clone, Copy, PartialEq)]
enum SymbolKind {
    None = 0,
    Object = 1,
    Function = 2,
    Section = 3,
    ThreadLocal = 6,
}

/// Bytes in a target's order and word size.
pub(super) struct Bytes {
    pub data: Vec<u8>,
    big_endian: bool,
    wide: bool,
}

impl Bytes {
    pub fn new(target: Target) -> Bytes {
        Bytes {
            data: Vec::new(),
            big_endian: target.endian() == Endian::Big,
            wide: target.pointer_bytes() == 8,
        }
    }

    pub fn u16(&mut self, value: u16) {
        self.data.extend_from_slice(&if self.big_endian {
            value.to_be_bytes()
        } else {
            value.to_le_bytes()
        });
    }

    pub fn u32(&mut self, value: u32) {
        self.data.extend_from_slice(&if self.big_endian {
            value.to_be_bytes()
        } else {
            value.to_le_bytes()
        });
    }

    pub fn set_u32(&mut self, at: usize, value: u32) {
        self.data[at..at + 4].copy_from_slice(&if self.big_endian {
            value.to_be_bytes()
        } else {
            value.to_le_bytes()
        });
    }

    pub fn word(&mut self, value: u64) {
        if self.wide {
            self.data.extend_from_slice(&if self.big_endian {
                value.to_be_bytes()
            } else {
                value.to_le_bytes()
            });
        } else {
            self.u32(value as u32);
        }
    }

    fn word_bytes(&self) -> u32 {
        if self.wide { 8 } else { 4 }
    }

    fn align(&mut self, bytes: u32) -> u64 {
        self.data
            .resize(self.data.len().next_multiple_of(bytes as usize), 0);
        self.data.len() as u64
    }
}

#[derive(Clone, Copy)]
enum Home {
    Undefined,
    Common,
    Section(SectionId),
}

#[derive(Clone, Copy)]
struct Symbol<'a> {
    name: &'a str,
    binding: Binding,
    kind: SymbolKind,
    visibility: Visibility,
    home: Home,
    value: u64,
    size: u64,
}

impl Symbol<'_> {
    const NULL: Symbol<'static> = Symbol {
        name: "",
        binding: Binding::Local,
        kind: SymbolKind::None,
        visibility: Visibility::Default,
        home: Home::Undefined,
        value: 0,
        size: 0,
    };
}

/// The symbol table: the null symbol, one for each section, the other locals, then the globals.
struct Symbols {
    table: Bytes,
    /// The section of each symbol, for a file with too many for 16 bits.
    extended: Option<Bytes>,
    names: Vec<u8>,
    count: u32,
    first_global: u32,
    /// Zero for a global that has no symbol yet.
    of_global: SecondaryMap<GlobalId, u32>,
    of_runtime: Vec<(&'static str, u32)>,
}

impl Symbols {
    fn new(object: &Object<'_>) -> Symbols {
        let target = object.module.target;
        let mut symbols = Symbols {
            table: Bytes::new(target),
            extended: (object.sections.len() as u32 + 1 >= FIRST_RESERVED_INDEX)
                .then(|| Bytes::new(target)),
            names: vec![0],
            count: 0,
            first_global: 0,
            of_global: SecondaryMap::new(),
            of_runtime: Vec::new(),
        };
        symbols.add(Symbol::NULL);
        for section in (0..object.sections.len() as u32).map(SectionId) {
            symbols.add(Symbol {
                kind: SymbolKind::Section,
                home: Home::Section(section),
                ..Symbol::NULL
            });
        }
        let globals = &object.module.globals;
        for (id, global) in globals
            .iter()
            .filter(|(_, global)| global.linkage == Linkage::Internal)
        {
            // A linker finds a mergeable item by its own symbol, and a thread-local by its symbol's
            // type.
            let needs_symbol = |section: SectionId| {
                object.sections[section.0 as usize].name.flags & (flags::MERGE | flags::TLS) != 0
            };
            if object.places[id]
                .is_some_and(|place| global.name.is_some() || needs_symbol(place.section))
            {
                symbols.add_global(object, id);
            }
        }
        symbols.first_global = symbols.count;
        for (id, global) in globals
            .iter()
            .filter(|(_, global)| global.linkage != Linkage::Internal)
        {
            if object.places[id].is_some() || global.linkage == Linkage::Common {
                symbols.add_global(object, id);
            }
        }
        symbols
    }

    fn add(&mut self, symbol: Symbol<'_>) -> u32 {
        let name = if symbol.name.is_empty() {
            0
        } else {
            add_name(&mut self.names, "", symbol.name)
        };
        let (index, extended) = match symbol.home {
            Home::Undefined => (0, 0),
            Home::Common => (COMMON_INDEX, 0),
            Home::Section(section) if section.0 + 1 < FIRST_RESERVED_INDEX => {
                (section.0 as u16 + 1, 0)
            }
            Home::Section(section) => (EXTENDED_INDEX, section.0 + 1),
        };
        let visibility = match symbol.visibility {
            Visibility::Default => 0,
            Visibility::Internal => 1,
            Visibility::Hidden => 2,
            Visibility::Protected => 3,
        };
        let table = &mut self.table;
        let extent = |table: &mut Bytes| {
            for word in [symbol.value, symbol.size] {
                table.word(word);
            }
        };
        table.u32(name);
        if !table.wide {
            extent(table);
        }
        table
            .data
            .extend_from_slice(&[(symbol.binding as u8) << 4 | symbol.kind as u8, visibility]);
        table.u16(index);
        if table.wide {
            extent(table);
        }
        if let Some(indices) = &mut self.extended {
            indices.u32(extended);
        }
        self.count += 1;
        self.count - 1
    }

    fn add_global(&mut self, object: &Object<'_>, id: GlobalId) -> u32 {
        let global = &object.module.globals[id];
        let (home, value, size) = match (object.places[id], &global.kind) {
            (Some(place), _) => (Home::Section(place.section), place.offset, place.size),
            (
                None,
                GlobalKind::Variable(Variable {
                    data: Some(data), ..
                }),
            ) if global.linkage == Linkage::Common => {
                (Home::Common, global.align.bytes().into(), data.size)
            }
            (None, _) => (Home::Undefined, 0, 0),
        };
        let binding = match (global.linkage, home) {
            (Linkage::Internal, Home::Section(_)) => Binding::Local,
            (Linkage::Weak, _) => Binding::Weak,
            _ => Binding::Global,
        };
        let kind = symbol_kind(
            &object.module.globals[aliased(object.module, id).map_or(id, |(target, _)| target)],
            home,
        );
        let name = global.name.as_deref().unwrap_or(".L");
        self.of_global[id] = self.add(Symbol {
            name,
            binding,
            kind,
            visibility: global.visibility,
            home,
            value,
            size,
        });
        self.of_global[id]
    }

    /// The symbol that stands for `referent`, and what to add to it. Undefined symbols are made on
    /// first use.
    fn find(&mut self, object: &Object<'_>, referent: Referent) -> (u32, i64) {
        match referent {
            Referent::Section(section) => (section.0 + 1, 0),
            Referent::Global(id) if self.of_global[id] != 0 => (self.of_global[id], 0),
            Referent::Global(id) => match object.places[id] {
                Some(place) => (place.section.0 + 1, place.offset as i64),
                None => (self.add_global(object, id), 0),
            },
            Referent::Routine(routine) => (self.runtime(object, routine.name()), 0),
            Referent::GotBase => (self.runtime(object, object.facts.got_base), 0),
        }
    }

    fn runtime(&mut self, object: &Object<'_>, name: &'static str) -> u32 {
        if let Some(&(_, index)) = self.of_runtime.iter().find(|(known, _)| *known == name) {
            return index;
        }
        let mut globals = object.module.globals.iter();
        let index = match globals.find(|(_, global)| {
            global.linkage != Linkage::Internal && global.name.as_deref() == Some(name)
        }) {
            Some((id, _)) => self.find(object, Referent::Global(id)).0,
            None => self.add(Symbol {
                name,
                binding: Binding::Global,
                ..Symbol::NULL
            }),
        };
        self.of_runtime.push((name, index));
        index
    }
}

fn symbol_kind(global: &Global, home: Home) -> SymbolKind {
    match (&global.kind, home) {
        (GlobalKind::Variable(variable), _) if variable.thread_local.is_some() => {
            SymbolKind::ThreadLocal
        }
        (_, Home::Undefined) | (GlobalKind::Label | GlobalKind::Alias(_), _) => SymbolKind::None,
        (GlobalKind::Variable(_), _) => SymbolKind::Object,
        (GlobalKind::Function(_), _) => SymbolKind::Function,
    }
}

fn add_name(names: &mut Vec<u8>, prefix: &str, name: &str) -> u32 {
    let offset = names.len() as u32;
    names.extend_from_slice(prefix.as_bytes());
    names.extend_from_slice(name.as_bytes());
    names.push(0);
    offset
}

#[derive(Clone, Copy, Default)]
struct Header {
    name: u32,
    kind: u32,
    flags: u32,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u32,
    entry_size: u32,
}

/// The file as it grows. Sections come in this order: contents, symbols, symbol names, relocations,
/// section names.
struct File {
    out: Bytes,
    headers: Vec<Header>,
    names: Vec<u8>,
}

impl File {
    fn add(&mut self, name: &str, kind: SectionKind, align: u32, bytes: &[u8]) -> &mut Header {
        // A linker needs no more than word alignment in the file itself.
        let offset = self.out.align(align.min(8));
        self.out.data.extend_from_slice(bytes);
        let name = add_name(&mut self.names, "", name);
        self.headers.push_mut(Header {
            name,
            kind: kind.0,
            offset,
            size: bytes.len() as u64,
            align,
            ..Header::default()
        })
    }

    /// Writes the relocations of one section, and gives their header.
    fn add_relocs(&mut self, object: &Object<'_>, symbols: &mut Symbols, index: usize) -> Header {
        let section = &object.sections[index];
        let explicit = object.facts.explicit_addends;
        let word = self.out.word_bytes();
        let contents = self.headers[index + 1].offset as usize;
        let offset = self.out.align(word);
        for &SectionReloc {
            offset,
            kind,
            referent,
            addend,
        } in &section.relocs
        {
            let (symbol, base) = symbols.find(object, referent);
            self.out.word(offset.into());
            self.out
                .word(u64::from(symbol) << if self.out.wide { 32 } else { 8 } | u64::from(kind.0));
            if explicit {
                self.out.word(base.wrapping_add(addend) as u64);
            } else {
                object.format.store_addend(
                    kind,
                    &mut self.out.data[contents + offset as usize..],
                    base.wrapping_add(addend),
                );
            }
        }
        Header {
            name: add_name(
                &mut self.names,
                if explicit { ".rela" } else { ".rel" },
                &section.name.name,
            ),
            kind: if explicit { RELA.0 } else { REL.0 },
            flags: flags::INFO_LINK,
            offset,
            size: self.out.data.len() as u64 - offset,
            link: object.sections.len() as u32 + 1,
            info: index as u32 + 1,
            align: word,
            entry_size: word * if explicit { 3 } else { 2 },
        }
    }

    fn add_symbols(&mut self, symbols: &Symbols) {
        let table = self.headers.len() as u32;
        let word = self.out.word_bytes();
        let header = self.add(".symtab", SYMTAB, word, &symbols.table.data);
        header.link = table + 1;
        header.info = symbols.first_global;
        header.entry_size = 8 + 2 * word;
        self.add(".strtab", STRTAB, 1, &symbols.names);
        if let Some(indices) = &symbols.extended {
            let header = self.add(".symtab_shndx", SYMTAB_INDICES, 4, &indices.data);
            header.link = table;
            header.entry_size = 4;
        }
    }

    /// Adds the section names and headers, and fills in the file header.
    fn finish(mut self, object: &Object<'_>) -> Vec<u8> {
        let name = add_name(&mut self.names, "", ".shstrtab");
        let names = std::mem::take(&mut self.names);
        self.add("", STRTAB, 1, &names).name = name;
        let count = self.headers.len() as u32;
        let word = self.out.word_bytes();
        let extended = count >= FIRST_RESERVED_INDEX;
        if extended {
            self.headers[0].size = count.into();
            self.headers[0].link = count - 1;
        }
        let table = self.out.align(word);
        for header in &self.headers {
            for field in [header.name, header.kind] {
                self.out.u32(field);
            }
            for field in [header.flags.into(), 0, header.offset, header.size] {
                self.out.word(field);
            }
            for field in [header.link, header.info] {
                self.out.u32(field);
            }
            for field in [header.align, header.entry_size] {
                self.out.word(field.into());
            }
        }

        const RELOCATABLE: u16 = 1;
        let mut head = Bytes::new(object.module.target);
        head.data.extend_from_slice(&[
            0x7f,
            b'E',
            b'L',
            b'F',
            1 + u8::from(head.wide),
            1 + u8::from(head.big_endian),
            1,
        ]);
        head.align(16);
        for field in [RELOCATABLE, object.facts.machine] {
            head.u16(field);
        }
        head.u32(1);
        for field in [0, 0, table] {
            head.word(field);
        }
        head.u32(object.facts.flags);
        let (count, names) = if extended {
            (0, EXTENDED_INDEX)
        } else {
            (count as u16, count as u16 - 1)
        };
        for field in [
            header_bytes(word) as u16,
            0,
            0,
            16 + 6 * word as u16,
            count,
            names,
        ] {
            head.u16(field);
        }
        self.out.data[..head.data.len()].copy_from_slice(&head.data);
        self.out.data
    }
}

fn header_bytes(word: u32) -> usize {
    40 + 3 * word as usize
}

pub(super) fn write(object: Object<'_>) -> Result<Vec<u8>, Refusal> {
    let mut symbols = Symbols::new(&object);
    let mut file = File {
        out: Bytes::new(object.module.target),
        headers: vec![Header::default()],
        names: vec![0],
    };
    let contents: usize = object
        .sections
        .iter()
        .map(|section| section.bytes.len() + 24 * section.relocs.len() + 256)
        .sum();
    file.out
        .data
        .reserve(contents + 64 * object.module.globals.len() + 1024);
    file.out.data.resize(header_bytes(file.out.word_bytes()), 0);
    for section in &object.sections {
        let header = file.add(
            &section.name.name,
            section.name.kind,
            section.align.bytes(),
            &section.bytes,
        );
        header.flags = section.name.flags;
        header.size = section.size;
        header.entry_size = section.name.entry_size;
    }
    let relocated =
        (0..object.sections.len()).filter(|&index| !object.sections[index].relocs.is_empty());
    let relocs: Vec<Header> = relocated
        .map(|index| file.add_relocs(&object, &mut symbols, index))
        .collect();
    file.add_symbols(&symbols);
    file.headers.extend(relocs);
    if u32::try_from(file.out.data.len()).is_err() {
        return Err(Refusal::new("the object file would be larger than 4 GiB"));
    }
    Ok(file.finish(&object))
}
