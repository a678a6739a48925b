//! An object that is being put together.

use cranelift_entity::PrimaryMap;
use planum_target::Target;
use rustc_hash::FxHashMap;

use crate::ids::{SectionId, SymbolId};
use crate::reloc::Reloc;
use crate::section::{Section, SectionFlags, SectionKind, SectionName};
use crate::symbol::Symbol;

/// What holds for the whole file.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub target: Target,
    /// ELF's `e_machine`.
    pub machine: u16,
    /// ELF's `e_flags`.
    pub flags: u32,
    /// RELA, as against REL.
    pub explicit_addends: bool,
    /// What fills the gaps in code.
    pub padding: u8,
}

pub struct Object<'a> {
    pub header: Header,
    pub sections: PrimaryMap<SectionId, Section<'a>>,
    /// Each section also has a symbol of its own, which is not among these.
    pub symbols: PrimaryMap<SymbolId, Symbol<'a>>,
    by_name: FxHashMap<String, SectionId>,
}

impl<'a> Object<'a> {
    pub fn new(header: Header) -> Object<'a> {
        Object {
            header,
            sections: PrimaryMap::new(),
            symbols: PrimaryMap::new(),
            by_name: FxHashMap::default(),
        }
    }

    /// The section of this name, made if there is none.
    pub fn section(&mut self, name: SectionName<'a>) -> SectionId {
        if let Some(&id) = self.by_name.get(&*name.name) {
            self.sections[id].name.flags |= name.flags;
            return id;
        }
        let key = name.name.to_string();
        let id = self.sections.push(Section::new(name));
        self.by_name.insert(key, id);
        id
    }

    /// Adds bytes to a section, and gives their offset.
    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: u32) -> u64 {
        self.append_padded(section, bytes, bytes.len() as u64, align)
    }

    /// Adds `size` bytes that begin with `bytes` and go on with zeros.
    pub fn append_padded(&mut self, id: SectionId, bytes: &[u8], size: u64, align: u32) -> u64 {
        let section = &mut self.sections[id];
        let offset = section.size.next_multiple_of(align.into());
        section.align = section.align.max(align);
        section.size = offset + size;
        if section.name.kind != SectionKind::ZEROS {
            let is_code = section.name.flags.contains(SectionFlags::EXECUTE);
            let gap = if is_code { self.header.padding } else { 0 };
            section.bytes.resize(offset as usize, gap);
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(section.size as usize, 0);
        }
        offset
    }

    #[inline]
    pub fn relocate(&mut self, section: SectionId, reloc: Reloc) {
        self.sections[section].relocs.push(reloc);
    }
}
