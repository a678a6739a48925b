//! Lays out a unit's code and data in sections, and collects their relocations.

use planum_ir::{
    Align, Data, DataReloc, GlobalId, GlobalKind, Linkage, Module, Routine, SecondaryMap,
};
use planum_target::Endian;
use rustc_hash::FxHashMap;

use super::sections::{self, SectionKind, SectionName};
use super::{ElfFacts, Format, TableEntry, dwarf, elf, unwind};
use crate::references::aliased;
use crate::{FunctionCode, Refusal, RelocKind, RelocTarget};

/// The most bytes that an object file may hold; it is built in memory.
const MAX_STORED_BYTES: u64 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionId(pub(super) u32);

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Global(GlobalId),
    Section(SectionId),
    Routine(Routine),
    GotBase,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SectionReloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub referent: Referent,
    pub addend: i64,
}

pub(super) struct Section<'a> {
    pub name: SectionName<'a>,
    pub align: Align,
    /// Empty in a section of zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub relocs: Vec<SectionReloc>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
}

/// An object file whose code and data have their places. More sections can be added before it is
/// written.
pub struct Object<'a> {
    pub(super) format: &'a dyn Format,
    pub(super) facts: ElfFacts,
    pub(super) module: &'a Module,
    pub(super) sections: Vec<Section<'a>>,
    pub(super) places: SecondaryMap<GlobalId, Option<Placement>>,
    by_name: FxHashMap<String, SectionId>,
}

/// The ELF object of a unit whose functions are `functions`.
pub fn write_object(
    format: &dyn Format,
    module: &Module,
    functions: &[FunctionCode],
) -> Result<Vec<u8>, Refusal> {
    Object::new(format, module, functions)?.finish()
}

impl<'a> Object<'a> {
    pub fn new(
        format: &'a dyn Format,
        module: &'a Module,
        functions: &[FunctionCode],
    ) -> Result<Object<'a>, Refusal> {
        let mut places = SecondaryMap::new();
        places.resize(module.globals.len());
        let mut object = Object {
            format,
            facts: format.elf(),
            module,
            sections: Vec::new(),
            places,
            by_name: FxHashMap::default(),
        };
        object.place_functions(functions);
        object.place_variables()?;
        object.place_aliases()?;
        for code in functions.iter() {
            object.relocate_function(code);
        }
        object.relocate_variables()?;
        if let Some(home) = unwind::Home::of(format, module) {
            unwind::add_section(&mut object, functions, home);
        }
        if let Some(debug) = &module.debug {
            dwarf::add_sections(&mut object, debug, functions);
        }
        object.section(SectionName::new(".note.GNU-stack", SectionKind::BITS, 0));
        format.add_sections(&mut object);
        Ok(object)
    }

    pub fn finish(self) -> Result<Vec<u8>, Refusal> {
        elf::write(self)
    }

    /// The section of this name, made if there is none.
    pub fn section(&mut self, name: SectionName<'a>) -> SectionId {
        if let Some(&id) = self.by_name.get(&*name.name) {
            self.sections[id.0 as usize].name.flags |= name.flags;
            return id;
        }
        let id = SectionId(self.sections.len() as u32);
        self.by_name.insert(name.name.to_string(), id);
        self.sections.push(Section {
            name,
            align: Align::BYTE,
            bytes: Vec::new(),
            size: 0,
            relocs: Vec::new(),
        });
        id
    }

    /// Adds bytes to a section, and gives their offset.
    pub fn append(&mut self, section: SectionId, bytes: &[u8], align: Align) -> u64 {
        self.append_padded(section, bytes, bytes.len() as u64, align)
    }

    /// Adds `size` bytes that begin with `bytes` and go on with zeros.
    fn append_padded(&mut self, section: SectionId, bytes: &[u8], size: u64, align: Align) -> u64 {
        let section = &mut self.sections[section.0 as usize];
        let offset = align.round_up(section.size);
        section.align = section.align.max(align);
        section.size = offset + size;
        if section.name.kind != SectionKind::ZEROS {
            let is_code = section.name.flags & sections::flags::EXECUTE != 0;
            section.bytes.resize(
                offset as usize,
                if is_code { self.facts.padding } else { 0 },
            );
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(section.size as usize, 0);
        }
        offset
    }

    pub fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        kind: RelocKind,
        referent: Referent,
        addend: i64,
    ) {
        self.sections[section.0 as usize].relocs.push(SectionReloc {
            offset: offset as u32,
            kind,
            referent,
            addend,
        });
    }

    /// The section and offset of a global that this unit defines.
    pub fn place_of(&self, global: GlobalId) -> Option<(SectionId, u64)> {
        self.places[global].map(|place| (place.section, place.offset))
    }

    fn place_functions(&mut self, functions: &[FunctionCode]) {
        let settings = self.format.settings();
        let text = self.section(SectionName::new(
            ".text",
            SectionKind::BITS,
            sections::flags::ALLOC | sections::flags::EXECUTE,
        ));
        let room = functions
            .iter()
            .map(|code| code.text.len() + code.align.bytes() as usize)
            .sum();
        self.sections[text.0 as usize].bytes.reserve(room);
        for code in functions {
            let global = &self.module.globals[code.id];
            let section = self.section(sections::of_function(global, settings));
            let offset = self.append(section, &code.text, code.align.max(global.align));
            self.places[code.id] = Some(Placement {
                section,
                offset,
                size: code.text.len() as u64,
            });
            for &(label, at) in &code.labels {
                self.places[label] = Some(Placement {
                    section,
                    offset: offset + u64::from(at),
                    size: 0,
                });
            }
        }
    }

    fn place_variables(&mut self) -> Result<(), Refusal> {
        let address_space = 1u64 << (8 * self.module.target.pointer_bytes() - 1);
        for (id, global) in self.module.globals.iter() {
            let GlobalKind::Variable(variable) = &global.kind else {
                continue;
            };
            let Some(data) = variable
                .data
                .as_ref()
                .filter(|_| global.is_defined() && global.linkage != Linkage::Common)
            else {
                continue;
            };
            let section = self.section(sections::of_variable(
                global,
                variable,
                data,
                self.format.settings(),
            ));
            let Section { name, size, .. } = &self.sections[section.0 as usize];
            let limit = if name.kind == SectionKind::ZEROS {
                address_space
            } else {
                MAX_STORED_BYTES
            };
            if size.saturating_add(data.size) >= limit {
                return Err(Refusal::new(format!(
                    "the section '{}' would be larger than {limit} bytes",
                    name.name
                )));
            }
            let offset = self.append_padded(section, &data.bytes, data.size, global.align);
            self.places[id] = Some(Placement {
                section,
                offset,
                size: data.size,
            });
        }
        Ok(())
    }

    fn place_aliases(&mut self) -> Result<(), Refusal> {
        for (id, global) in self
            .module
            .globals
            .iter()
            .filter(|(_, global)| matches!(global.kind, GlobalKind::Alias(_)))
        {
            let placed = aliased(self.module, id)
                .and_then(|(target, offset)| Some((self.places[target]?, offset)));
            let Some((place, offset)) = placed else {
                let name = global.name.as_deref().unwrap_or_default();
                return Err(Refusal::new(format!(
                    "'{name}' is an alias of a symbol that is not defined here"
                )));
            };
            self.places[id] = Some(Placement {
                offset: place.offset.wrapping_add_signed(offset),
                ..place
            });
        }
        Ok(())
    }

    fn relocate_function(&mut self, code: &FunctionCode) {
        let Some((text, start)) = self.place_of(code.id) else {
            return;
        };
        let pool = (!code.pool.is_empty()).then(|| self.place_pool(code, text, start));
        for reloc in &code.relocs {
            let (referent, base) = match reloc.target {
                RelocTarget::Global(global) => (Referent::Global(global), 0),
                RelocTarget::Routine(routine) => (Referent::Routine(routine), 0),
                RelocTarget::GotBase => (Referent::GotBase, 0),
                RelocTarget::Text => (Referent::Section(text), start),
                RelocTarget::Pool => pool.expect("the code refers to its pool"),
            };
            let offset = start + u64::from(reloc.offset);
            let addend = base as i64 + i64::from(reloc.addend);
            if !self.resolve_locally(text, offset, reloc.kind, referent, addend) {
                self.relocate(text, offset, reloc.kind, referent, addend);
            }
        }
    }

    /// Settles a reference to a static function or label in the same section, such as most calls
    /// are.
    fn resolve_locally(
        &mut self,
        section: SectionId,
        offset: u64,
        kind: RelocKind,
        referent: Referent,
        addend: i64,
    ) -> bool {
        let Referent::Global(global) = referent else {
            return false;
        };
        let Some(place) = self.places[global].filter(|place| place.section == section) else {
            return false;
        };
        let field = &mut self.sections[section.0 as usize].bytes[offset as usize..];
        self.module.globals[global].linkage == Linkage::Internal
            && self
                .format
                .resolve(kind, field, place.offset as i64 + addend - offset as i64)
    }

    fn place_pool(&mut self, code: &FunctionCode, text: SectionId, start: u64) -> (Referent, u64) {
        let section = self.section(sections::of_pool(
            &self.module.globals[code.id],
            self.format.settings(),
        ));
        let base = self.append(section, &code.pool, code.pool_align);
        for table in &code.tables {
            for (entry, &target) in (0u64..).step_by(4).zip(&table.targets) {
                let (kind, bias) = match self.facts.table_entry {
                    TableEntry::FromTable => (self.facts.relative32, entry),
                    TableEntry::Relocated(kind, _) => (kind, 0),
                };
                let addend = (start + u64::from(target) + bias) as i64;
                self.relocate(
                    section,
                    base + u64::from(table.offset) + entry,
                    kind,
                    Referent::Section(text),
                    addend,
                );
            }
        }
        (Referent::Section(section), base)
    }

    fn relocate_variables(&mut self) -> Result<(), Refusal> {
        let pointer = self.module.target.pointer_bytes() as usize;
        for (id, global) in self.module.globals.iter() {
            if let GlobalKind::Variable(variable) = &global.kind
                && let (Some(Data { relocs, .. }), Some((section, start))) =
                    (&variable.data, self.place_of(id))
            {
                relocs.iter().try_for_each(|reloc| {
                    self.relocate_data(section, start + reloc.offset, reloc)
                })?;
            }
            for array in sections::of_startup(global) {
                let section = self.section(array);
                let offset = self.append(section, &[0; 8][..pointer], Align::of(pointer as u64));
                self.relocate(section, offset, self.facts.pointer, Referent::Global(id), 0);
            }
        }
        Ok(())
    }

    fn relocate_data(
        &mut self,
        section: SectionId,
        offset: u64,
        reloc: &DataReloc,
    ) -> Result<(), Refusal> {
        let Some(minus) = reloc.minus else {
            self.relocate(
                section,
                offset,
                self.facts.pointer,
                Referent::Global(reloc.target),
                reloc.addend,
            );
            return Ok(());
        };
        let difference = match (self.places[reloc.target], self.places[minus]) {
            (Some(a), Some(b)) if a.section == b.section => a
                .offset
                .wrapping_sub(b.offset)
                .wrapping_add_signed(reloc.addend),
            _ => {
                return Err(Refusal::new(
                    "a difference of addresses needs two labels of one function",
                ));
            }
        };
        let size = usize::from(reloc.size);
        let field = &mut self.sections[section.0 as usize].bytes[offset as usize..][..size];
        match self.module.target.endian() {
            Endian::Little => field.copy_from_slice(&difference.to_le_bytes()[..size]),
            Endian::Big => field.copy_from_slice(&difference.to_be_bytes()[8 - size..]),
        }
        Ok(())
    }
}
