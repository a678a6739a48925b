//! Writes an [`Object`] as an ELF relocatable file, in either class and byte order.
//!
//! Sections come in this order: groups, contents, symbols, symbol names, relocations, and section
//! names. Symbols come in this one: the null symbol, one for each section, locals, and globals.
//!
//! The `object` crate's writers are slower: `docs/architecture.md` has the figures.

use std::fmt;

use cranelift_entity::{EntityRef, SecondaryMap};
use planum_target::Endian;
use rustc_hash::FxHashMap;

use crate::bytes::Bytes;
use crate::ids::{SectionId, SymbolId};
use crate::object::Object;
use crate::reloc::Referent;
use crate::section::{Group, SectionFlags, SectionKind};
use crate::symbol::{Binding, Home, Symbol, SymbolKind};

const SYMTAB: SectionKind = SectionKind(2);
const STRTAB: SectionKind = SectionKind(3);
const RELA: SectionKind = SectionKind(4);
const REL: SectionKind = SectionKind(9);
const GROUP: SectionKind = SectionKind(17);
const SYMTAB_INDICES: SectionKind = SectionKind(18);

const FIRST_RESERVED_INDEX: u32 = 0xff00;
const ABSOLUTE_INDEX: u16 = 0xfff1;
const COMMON_INDEX: u16 = 0xfff2;
const EXTENDED_INDEX: u16 = 0xffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the object file would be larger than 4 GiB")
    }
}

impl Object<'_> {
    pub fn write_elf(&self) -> Result<Vec<u8>, TooLarge> {
        let groups = groups_of(self);
        let mut file = File::new(self, groups.len() as u32);
        let symbols = SymbolTable::new(&file);
        file.add_contents();
        let mut reloc_headers = Vec::new();
        for (id, section) in self.sections.iter() {
            if !section.relocs.is_empty() {
                reloc_headers.push((id, file.add_relocs(&symbols, id)));
            }
        }
        file.add_symbols(&symbols);
        let mut relocs_of = SecondaryMap::new();
        for (id, header) in reloc_headers {
            relocs_of[id] = Some(file.headers.len() as u32);
            file.headers.push(header);
        }
        for (at, (group, members)) in groups.iter().enumerate() {
            file.headers[1 + at] = file.add_group(&symbols, *group, members, &relocs_of);
        }
        if u32::try_from(file.out.data.len()).is_err() {
            return Err(TooLarge);
        }
        Ok(file.finish())
    }
}

fn groups_of(object: &Object<'_>) -> Vec<(Group, Vec<SectionId>)> {
    let mut groups: Vec<(Group, Vec<SectionId>)> = Vec::new();
    let mut positions = FxHashMap::default();
    for (id, section) in object.sections.iter() {
        let Some(group) = section.group else { continue };
        let at = *positions.entry(group).or_insert(groups.len());
        if at == groups.len() {
            groups.push((group, Vec::new()));
        }
        groups[at].1.push(id);
    }
    groups
}

struct SymbolTable {
    entries: Bytes,
    /// The section of each symbol, for a file with too many for 16 bits.
    extended: Option<Bytes>,
    names: Vec<u8>,
    count: u32,
    first_global: u32,
    indices: SecondaryMap<SymbolId, u32>,
}

impl SymbolTable {
    fn new(file: &File<'_>) -> SymbolTable {
        let object = file.object;
        let target = object.header.target;
        let is_extended = file.symbols_index() >= FIRST_RESERVED_INDEX;
        let mut table = SymbolTable {
            entries: Bytes::new(target),
            extended: is_extended.then(|| Bytes::new(target)),
            names: vec![0],
            count: 0,
            first_global: 0,
            indices: SecondaryMap::with_capacity(object.symbols.len()),
        };
        table.add(file, &Symbol::default());
        for section in object.sections.keys() {
            let symbol = Symbol {
                kind: SymbolKind::Section,
                home: Home::Section(section),
                ..Symbol::default()
            };
            table.add(file, &symbol);
        }
        table.add_all(file, |binding| binding == Binding::Local);
        table.first_global = table.count;
        table.add_all(file, |binding| binding != Binding::Local);
        table
    }

    fn add_all(&mut self, file: &File<'_>, is_chosen: impl Fn(Binding) -> bool) {
        for (id, symbol) in file.object.symbols.iter() {
            if is_chosen(symbol.binding) {
                self.indices[id] = self.count;
                self.add(file, symbol);
            }
        }
    }

    fn add(&mut self, file: &File<'_>, symbol: &Symbol<'_>) {
        let name = match &*symbol.name {
            "" => 0,
            name => add_name(&mut self.names, "", name),
        };
        let (index, extended_index) = match symbol.home {
            Home::Undefined => (0, 0),
            Home::Absolute => (ABSOLUTE_INDEX, 0),
            Home::Common => (COMMON_INDEX, 0),
            Home::Section(section) => match file.index_of(section) {
                index @ ..FIRST_RESERVED_INDEX => (index as u16, 0),
                index => (EXTENDED_INDEX, index),
            },
        };
        let entries = &mut self.entries;
        let is_wide = entries.word_bytes() == 8;
        entries.u32(name);
        if !is_wide {
            entries.word(symbol.value);
            entries.word(symbol.size);
        }
        let info = (symbol.binding as u8) << 4 | symbol.kind as u8;
        entries.data.extend([info, symbol.visibility as u8]);
        entries.u16(index);
        if is_wide {
            entries.word(symbol.value);
            entries.word(symbol.size);
        }
        if let Some(indices) = &mut self.extended {
            indices.u32(extended_index);
        }
        self.count += 1;
    }

    fn index_of(&self, referent: Referent) -> u32 {
        match referent {
            Referent::Nothing => 0,
            Referent::Section(section) => section.index() as u32 + 1,
            Referent::Symbol(symbol) => self.indices[symbol],
        }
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
struct SectionHeader {
    name: u32,
    kind: u32,
    flags: SectionFlags,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u32,
    entry_size: u32,
}

/// The file as it grows.
struct File<'a> {
    object: &'a Object<'a>,
    group_count: u32,
    out: Bytes,
    headers: Vec<SectionHeader>,
    names: Vec<u8>,
}

impl<'a> File<'a> {
    fn new(object: &'a Object<'a>, group_count: u32) -> File<'a> {
        let mut out = Bytes::new(object.header.target);
        let sections = object.sections.values();
        let contents: usize = sections
            .map(|section| section.bytes.len() + 24 * section.relocs.len() + 256)
            .sum();
        out.data
            .reserve(contents + 64 * object.symbols.len() + 1024);
        out.data.resize(file_header_bytes(out.word_bytes()), 0);
        File {
            object,
            group_count,
            out,
            headers: vec![SectionHeader::default(); 1 + group_count as usize],
            names: vec![0],
        }
    }

    fn index_of(&self, section: SectionId) -> u32 {
        1 + self.group_count + section.index() as u32
    }

    fn symbols_index(&self) -> u32 {
        1 + self.group_count + self.object.sections.len() as u32
    }

    fn write(&mut self, name: &str, kind: SectionKind, align: u32, bytes: &[u8]) -> SectionHeader {
        // A linker needs no more than word alignment in the file itself.
        let offset = self.out.align(align.min(8));
        self.out.data.extend_from_slice(bytes);
        SectionHeader {
            name: add_name(&mut self.names, "", name),
            kind: kind.0,
            offset,
            size: bytes.len() as u64,
            align,
            ..SectionHeader::default()
        }
    }

    fn add_contents(&mut self) {
        for section in self.object.sections.values() {
            let name = &section.name;
            let header = SectionHeader {
                flags: name.flags,
                size: section.size,
                entry_size: name.entry_size,
                link: section.follows.map_or(0, |other| self.index_of(other)),
                ..self.write(&name.name, name.kind, section.align, &section.bytes)
            };
            self.headers.push(header);
        }
    }

    /// Writes the relocations of one section, and gives their header.
    fn add_relocs(&mut self, symbols: &SymbolTable, id: SectionId) -> SectionHeader {
        let section = &self.object.sections[id];
        let is_explicit = self.object.header.explicit_addends;
        let endian = self.object.header.target.endian();
        let word = self.out.word_bytes();
        let symbol_shift = if word == 8 { 32 } else { 8 };
        let contents = self.headers[self.index_of(id) as usize].offset as usize;
        let offset = self.out.align(word);
        for reloc in &section.relocs {
            let symbol = u64::from(symbols.index_of(reloc.referent));
            self.out.word(reloc.offset.into());
            self.out
                .word(symbol << symbol_shift | u64::from(reloc.kind.number()));
            if is_explicit {
                self.out.word(reloc.addend as u64);
            } else {
                let field = &mut self.out.data[contents + reloc.offset as usize..];
                reloc.kind.store_addend(field, reloc.addend, endian);
            }
        }
        let (prefix, kind, words) = match is_explicit {
            true => (".rela", RELA, 3),
            false => (".rel", REL, 2),
        };
        SectionHeader {
            name: add_name(&mut self.names, prefix, &section.name.name),
            kind: kind.0,
            flags: SectionFlags::INFO_LINK | (section.name.flags & SectionFlags::GROUP),
            offset,
            size: self.out.data.len() as u64 - offset,
            link: self.symbols_index(),
            info: self.index_of(id),
            align: word,
            entry_size: words * word,
        }
    }

    fn add_symbols(&mut self, symbols: &SymbolTable) {
        let word = self.out.word_bytes();
        let table = SectionHeader {
            link: self.symbols_index() + 1,
            info: symbols.first_global,
            entry_size: 8 + 2 * word,
            ..self.write(".symtab", SYMTAB, word, &symbols.entries.data)
        };
        let names = self.write(".strtab", STRTAB, 1, &symbols.names);
        self.headers.extend([table, names]);
        if let Some(indices) = &symbols.extended {
            let header = SectionHeader {
                link: self.symbols_index(),
                entry_size: 4,
                ..self.write(".symtab_shndx", SYMTAB_INDICES, 4, &indices.data)
            };
            self.headers.push(header);
        }
    }

    fn add_group(
        &mut self,
        symbols: &SymbolTable,
        group: Group,
        members: &[SectionId],
        relocs_of: &SecondaryMap<SectionId, Option<u32>>,
    ) -> SectionHeader {
        let mut words = Bytes::new(self.object.header.target);
        words.u32(group.is_comdat.into());
        for &member in members {
            words.u32(self.index_of(member));
            if let Some(relocs) = relocs_of[member] {
                words.u32(relocs);
            }
        }
        SectionHeader {
            link: self.symbols_index(),
            info: symbols.indices[group.signature],
            entry_size: 4,
            ..self.write(".group", GROUP, 4, &words.data)
        }
    }

    /// Adds the section names and headers, and fills in the file header.
    fn finish(mut self) -> Vec<u8> {
        let name = add_name(&mut self.names, "", ".shstrtab");
        let names = std::mem::take(&mut self.names);
        let header = self.write("", STRTAB, 1, &names);
        self.headers.push(SectionHeader { name, ..header });
        let count = self.headers.len() as u32;
        if count >= FIRST_RESERVED_INDEX {
            self.headers[0].size = count.into();
            self.headers[0].link = count - 1;
        }
        let table = self.out.align(self.out.word_bytes());
        for header in &self.headers {
            self.out.u32(header.name);
            self.out.u32(header.kind);
            for field in [header.flags.bits().into(), 0, header.offset, header.size] {
                self.out.word(field);
            }
            self.out.u32(header.link);
            self.out.u32(header.info);
            self.out.word(header.align.into());
            self.out.word(header.entry_size.into());
        }
        let head = self.file_header(table, count);
        self.out.data[..head.len()].copy_from_slice(&head);
        self.out.data
    }

    fn file_header(&self, table: u64, count: u32) -> Vec<u8> {
        const VERSION: u8 = 1;
        const RELOCATABLE: u16 = 1;
        const GNU_ABI: u8 = 3;
        let header = self.object.header;
        let mut head = Bytes::new(header.target);
        let word = head.word_bytes();
        let class = 1 + u8::from(word == 8);
        let order = 1 + u8::from(header.target.endian() == Endian::Big);
        let abi = if self.uses_gnu_extensions() {
            GNU_ABI
        } else {
            0
        };
        head.data.extend(*b"\x7fELF");
        head.data.extend([class, order, VERSION, abi]);
        head.align(16);
        head.u16(RELOCATABLE);
        head.u16(header.machine);
        head.u32(VERSION.into());
        for field in [0, 0, table] {
            head.word(field);
        }
        head.u32(header.flags);
        let (count, names) = match count {
            ..FIRST_RESERVED_INDEX => (count as u16, count as u16 - 1),
            _ => (0, EXTENDED_INDEX),
        };
        let entry_size = 16 + 6 * word as u16;
        for field in [
            file_header_bytes(word) as u16,
            0,
            0,
            entry_size,
            count,
            names,
        ] {
            head.u16(field);
        }
        head.data
    }

    fn uses_gnu_extensions(&self) -> bool {
        let is_special = |symbol: &Symbol<'_>| {
            symbol.kind == SymbolKind::IndirectFunction || symbol.binding == Binding::Unique
        };
        let mut sections = self.object.sections.values();
        self.object.symbols.values().any(is_special)
            || sections.any(|section| section.name.flags.contains(SectionFlags::RETAIN))
    }
}

fn file_header_bytes(word: u32) -> usize {
    40 + 3 * word as usize
}
