//! Lays out a unit's code and data in sections, and collects their relocations.

use cranelift_entity::packed_option::PackedOption;
use planum_ir::{Data, DataReloc, GlobalId, GlobalKind, Linkage, Module, SecondaryMap};
use planum_object::{
    Bytes, Object, Referent, Reloc, RelocKind, Section, SectionId, SectionKind, SectionName,
    SymbolId,
};

use super::symbols::Address;
use super::{ElfFacts, Format, PRODUCER, TableEntry, dwarf, order, sections, unwind};
use crate::code::{FunctionCode, RelocTarget};
use crate::references::aliased;
use crate::refusal::Refusal;

/// The most bytes that an object file may hold; it is built in memory.
const MAX_STORED_BYTES: u64 = 1 << 31;

#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
}

/// A module on its way into an object.
pub(super) struct Unit<'a> {
    pub format: &'a dyn Format,
    pub facts: ElfFacts,
    pub module: &'a Module,
    pub object: Object<'a>,
    pub places: SecondaryMap<GlobalId, Option<Placement>>,
    pub symbols: SecondaryMap<GlobalId, PackedOption<SymbolId>>,
    pub runtime_symbols: Vec<(&'static str, Referent)>,
}

/// The ELF object of a unit whose functions are `functions`.
pub fn write_object(
    format: &dyn Format,
    module: &Module,
    functions: &[FunctionCode],
) -> Result<Vec<u8>, Refusal> {
    let object = build_object(format, module, functions)?;
    let file = object.write_elf();
    file.map_err(|error| Refusal::new(error.to_string()))
}

pub fn build_object<'a>(
    format: &'a dyn Format,
    module: &'a Module,
    functions: &[FunctionCode],
) -> Result<Object<'a>, Refusal> {
    let facts = format.elf();
    let mut unit = Unit {
        format,
        facts,
        module,
        object: Object::new(facts.header),
        places: SecondaryMap::with_capacity(module.globals.len()),
        symbols: SecondaryMap::with_capacity(module.globals.len()),
        runtime_symbols: Vec::new(),
    };
    unit.place_functions(functions);
    unit.place_variables()?;
    unit.place_aliases()?;
    unit.add_defined_symbols();
    for code in functions {
        unit.relocate_function(code);
    }
    unit.relocate_variables()?;
    if let Some(home) = unwind::Home::of(format, module, functions) {
        unwind::add_section(&mut unit, functions, home);
    }
    if let Some(debug) = &module.debug {
        dwarf::add_sections(&mut unit, debug, functions);
    }
    let mut object = unit.object;
    if !format.settings().no_ident {
        let comment = object.section(SectionName::strings(".comment"));
        object.append_padded(comment, PRODUCER.as_bytes(), PRODUCER.len() as u64 + 1, 1);
    }
    object.section(sections::stack_note(functions));
    format.add_sections(&mut object);
    Ok(object)
}

impl Unit<'_> {
    #[inline]
    pub fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        kind: RelocKind,
        address: Address,
        addend: i64,
    ) {
        let (referent, base) = self.referent(address);
        let reloc = Reloc {
            offset: offset as u32,
            kind,
            referent,
            addend: base.wrapping_add(addend),
        };
        self.object.relocate(section, reloc);
    }

    /// The section and offset of a global that this unit defines.
    pub fn place_of(&self, global: GlobalId) -> Option<(SectionId, u64)> {
        self.places[global].map(|place| (place.section, place.offset))
    }

    fn place_functions(&mut self, functions: &[FunctionCode]) {
        let settings = self.format.settings();
        let text = self.object.section(SectionName::conventional(".text"));
        let room = functions
            .iter()
            .map(|code| code.text.len() + code.align.bytes() as usize)
            .sum();
        self.object.sections[text].bytes.reserve(room);
        for code in order::functions(self.module, functions) {
            let global = &self.module.globals[code.id];
            let section = self.object.section(sections::of_function(global, settings));
            let align = code.align.max(global.align).bytes();
            let offset = self.object.append(section, &code.text, align);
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
        for id in order::globals(self.module) {
            let global = &self.module.globals[id];
            let GlobalKind::Variable(variable) = &global.kind else {
                continue;
            };
            let Some(data) = &variable.data else { continue };
            if !global.is_defined() || global.linkage == Linkage::Common {
                continue;
            }
            let section = self.object.section(sections::of_variable(
                global,
                variable,
                data,
                self.format.settings(),
            ));
            let Section { name, size, .. } = &self.object.sections[section];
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
            let offset =
                self.object
                    .append_padded(section, &data.bytes, data.size, global.align.bytes());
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
            let (address, base) = match reloc.target {
                RelocTarget::Global(global) => (Address::Global(global), 0),
                RelocTarget::Routine(routine) => (Address::Routine(routine), 0),
                RelocTarget::GotBase => (Address::GotBase, 0),
                RelocTarget::Text => (Address::Section(text), start),
                RelocTarget::Pool => pool.expect("the code refers to its pool"),
            };
            let offset = start + u64::from(reloc.offset);
            let addend = base as i64 + i64::from(reloc.addend);
            if !self.resolve_locally(text, offset, reloc.kind, address, addend) {
                self.relocate(text, offset, reloc.kind, address, addend);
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
        address: Address,
        addend: i64,
    ) -> bool {
        let Address::Global(global) = address else {
            return false;
        };
        let Some(place) = self.places[global].filter(|place| place.section == section) else {
            return false;
        };
        let field = &mut self.object.sections[section].bytes[offset as usize..];
        self.module.globals[global].linkage == Linkage::Internal
            && self
                .format
                .resolve(kind, field, place.offset as i64 + addend - offset as i64)
    }

    fn place_pool(&mut self, code: &FunctionCode, text: SectionId, start: u64) -> (Address, u64) {
        let section = self.object.section(sections::of_pool(
            &self.module.globals[code.id],
            self.format.settings(),
        ));
        let base = self
            .object
            .append(section, &code.pool, code.pool_align.bytes());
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
                    Address::Section(text),
                    addend,
                );
            }
        }
        (Address::Section(section), base)
    }

    fn relocate_variables(&mut self) -> Result<(), Refusal> {
        let pointer = self.module.target.pointer_bytes() as usize;
        for id in order::globals(self.module) {
            let global = &self.module.globals[id];
            if let GlobalKind::Variable(variable) = &global.kind
                && let (Some(Data { relocs, .. }), Some((section, start))) =
                    (&variable.data, self.place_of(id))
            {
                for reloc in relocs {
                    self.relocate_data(section, start + reloc.offset, reloc)?;
                }
            }
            for array in sections::of_startup(global) {
                let section = self.object.section(array);
                let offset = self
                    .object
                    .append(section, &[0; 8][..pointer], pointer as u32);
                self.relocate(section, offset, self.facts.pointer, Address::Global(id), 0);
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
                Address::Global(reloc.target),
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
        let field = &mut self.object.sections[section].bytes[offset as usize..][..size];
        Bytes::store(field, difference, self.module.target.endian());
        Ok(())
    }
}
