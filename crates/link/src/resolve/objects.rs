//! Adds an object's sections and symbols to the link.

use cranelift_entity::EntityRef;
use object::read::elf::Sym;

use super::Resolver;
use crate::elf::{self, LE, RawSymbol, text};
use crate::explain;
use crate::failure::{Result, unsupported};
use crate::input::library::VersionChoice;
use crate::input::object::{Contents, Home, LARGEST_ALIGNMENT, LARGEST_SIZE, ObjectFile};
use crate::sections::{ObjectId, Section, SectionId};
use crate::state::Object;
use crate::symbols::{Definition, Marks, Symbol, SymbolId};

/// Of two definitions, the stronger wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    None,
    Weak,
    Common,
    Strong,
}

fn strength(symbol: &Symbol<'_>) -> Strength {
    match symbol.definition {
        Definition::Undefined | Definition::Elsewhere => Strength::None,
        Definition::Common(_) => Strength::Common,
        _ if symbol.binding == elf::STB_WEAK => Strength::Weak,
        _ => Strength::Strong,
    }
}

impl<'a> Resolver<'_, '_, 'a> {
    pub(super) fn add_object(
        &mut self,
        name: String,
        bytes: &'a [u8],
        is_excluded: bool,
    ) -> Result<()> {
        if self.replaced.contains(&bytes.as_ptr()) {
            return match self.replacement.take() {
                Some(merged) => self.add_object("<merged>".into(), merged, false),
                None => Ok(()),
            };
        }
        let file = ObjectFile::parse(name, bytes)?;
        let id = self.state.objects.next_key();
        let mut contents = file.contents(id)?;
        let first_section = self.state.sections.len();
        self.settle_groups(&mut contents, first_section);
        for mut section in contents.sections {
            if self.state.options.strip_debug && section.name.starts_with(b".debug_") {
                section.is_kept &= section.is_loaded();
            }
            self.state.sections.push(section);
        }
        for (symbol, text) in contents.warnings {
            self.state.symbol_warnings.insert(symbol, (Some(id), text));
        }
        self.state.objects.push(Object {
            name: file.name.clone(),
            bytes,
            sections: first_section..self.state.sections.len(),
            symbols: Vec::with_capacity(file.symbols.len()),
            executable_stack: contents.executable_stack,
            property_notes: contents.property_notes,
            is_excluded,
        });
        self.state.symbols.all.reserve(file.symbols.len());
        for (index, raw) in file.symbols.iter().enumerate() {
            let symbol = self.read_symbol(&file, id, index, raw)?;
            let symbol = if raw.is_local() {
                self.state.symbols.all.push(symbol)
            } else {
                self.add_global(id, symbol)?
            };
            self.state.objects[id].symbols.push(symbol);
        }
        Ok(())
    }

    /// Drops each group that an earlier object had too, and joins the others in rings.
    fn settle_groups(&mut self, contents: &mut Contents<'a>, first_section: usize) {
        for group in &contents.groups {
            let is_first = group
                .signature
                .is_none_or(|name| self.signatures.insert(name));
            let following = group.members.iter().cycle().skip(1);
            for (&member, &next) in group.members.iter().zip(following) {
                let section = &mut contents.sections[member];
                section.is_kept &= is_first;
                section.next_in_group = Some(SectionId::new(first_section + next));
            }
        }
    }

    fn read_symbol(
        &self,
        file: &ObjectFile<'a>,
        object: ObjectId,
        index: usize,
        raw: &RawSymbol,
    ) -> Result<Symbol<'a>> {
        let name = file.symbol_name(raw)?;
        let value = raw.st_value(LE);
        let size = raw.st_size(LE);
        let definition = match file.home_of(index, raw)? {
            // The first symbol stands for none, and so for the address 0.
            Home::Undefined if raw.is_local() => Definition::Absolute,
            Home::Undefined => Definition::Undefined,
            Home::Absolute => Definition::Absolute,
            Home::Common => {
                let is_plain = !raw.is_local()
                    && raw.st_type() != elf::STT_TLS
                    && value.is_power_of_two()
                    && value <= LARGEST_ALIGNMENT
                    && size <= LARGEST_SIZE
                    // This marks an object that holds only gcc's own IR.
                    && name != b"__gnu_lto_slim";
                if !is_plain {
                    return unsupported(format!("the symbol '{}' of {}", text(name), file.name));
                }
                Definition::Common(object)
            }
            Home::Section(section) => {
                let id = SectionId::new(self.state.objects[object].sections.start + section);
                let section = &self.state.sections[id];
                // The copy of the group that was kept defines it.
                if !raw.is_local() && !section.is_kept && section.next_in_group.is_some() {
                    Definition::Undefined
                } else {
                    Definition::Section(id)
                }
            }
        };
        Ok(Symbol {
            definition,
            value,
            size,
            kind: match raw.st_type() {
                elf::STT_COMMON => elf::STT_OBJECT,
                kind => kind,
            },
            binding: raw.st_bind(),
            visibility: raw.st_visibility(),
            ..Symbol::undefined(name)
        })
    }

    fn add_global(&mut self, object: ObjectId, new: Symbol<'a>) -> Result<SymbolId> {
        let (name, default_version) = match new.split_name() {
            (name, Some([b'@', version @ ..])) => (name, Some(version)),
            _ if new.is_undefined() => (*self.renames.get(new.name).unwrap_or(&new.name), None),
            _ => (new.name, None),
        };
        let id = self.state.symbols.intern(name);
        let symbol = &mut self.state.symbols[id];
        symbol.restrict_visibility(new.visibility);
        let has_clash = symbol.is_own()
            && (default_version.is_some() || self.state.default_versions.contains_key(&id));
        let changes_storage = (symbol.kind == elf::STT_TLS) != (new.kind == elf::STT_TLS)
            && symbol.kind != elf::STT_NOTYPE
            && new.kind != elf::STT_NOTYPE;
        if has_clash && new.is_own() || changes_storage {
            return unsupported(format!("two kinds of symbol named '{}'", text(name)));
        }
        if new.is_undefined() {
            self.add_reference(id, &new);
        } else {
            self.add_definition(object, id, new);
            if let Some(version) = default_version {
                self.state.default_versions.insert(id, version);
            }
        }
        Ok(id)
    }

    fn add_reference(&mut self, id: SymbolId, reference: &Symbol<'a>) {
        let symbol = &mut self.state.symbols[id];
        if symbol.is_undefined() && reference.kind != elf::STT_NOTYPE {
            symbol.kind = reference.kind;
        }
        // A hidden symbol must be the output's own, whatever a library has offered.
        if symbol.import.is_some() && symbol.visibility != elf::STV_DEFAULT {
            symbol.definition = Definition::Undefined;
            symbol.import = None;
            self.undefined.push(id);
            self.wanted.push(id);
        }
        let mut marks = Marks::REFERENCED;
        marks.set(Marks::REQUIRED, reference.binding != elf::STB_WEAK);
        self.refer(id, marks);
    }

    fn add_definition(&mut self, object: ObjectId, id: SymbolId, new: Symbol<'a>) {
        let old = &mut self.state.symbols[id];
        match (strength(old), strength(&new)) {
            (Strength::Common, Strength::Common) => {
                old.size = old.size.max(new.size);
                old.value = old.value.max(new.value);
            }
            (Strength::Strong, Strength::Strong) => {
                let is_absolute = |symbol: &Symbol<'_>| symbol.definition == Definition::Absolute;
                let is_same = is_absolute(old) && is_absolute(&new) && old.value == new.value;
                if !is_same && !self.state.options.allow_duplicates {
                    self.duplicates.push((id, object, new));
                }
            }
            (old_strength, new_strength) if new_strength > old_strength => {
                *old = Symbol {
                    name: old.name,
                    visibility: old.visibility,
                    marks: old.marks,
                    ..new
                };
                if new_strength == Strength::Common {
                    self.wanted.push(id);
                }
            }
            _ => {}
        }
    }

    /// A reference from the command line.
    pub(super) fn require(&mut self, name: &'a [u8]) {
        let id = self.state.symbols.intern(name);
        self.refer(id, Marks::REFERENCED | Marks::REQUIRED);
    }

    pub(super) fn refer(&mut self, id: SymbolId, marks: Marks) {
        let symbol = &mut self.state.symbols[id];
        let is_new = symbol.marks.is_empty();
        let was_wanted = symbol.is_wanted();
        symbol.marks |= marks;
        if is_new && symbol.is_undefined() {
            self.bind_to_any_library(id);
            self.undefined.push(id);
        }
        if !was_wanted && self.state.symbols[id].is_wanted() {
            self.wanted.push(id);
        }
    }

    pub(super) fn check_duplicates(&self) -> Result<()> {
        if self.duplicates.is_empty() {
            return Ok(());
        }
        Err(explain::duplicates(self.state, &self.duplicates))
    }

    pub(super) fn make_room_for_commons(&mut self) -> Result<()> {
        let symbols = &mut self.state.symbols;
        for &id in &symbols.globals {
            let symbol = &mut symbols.all[id];
            if let Definition::Common(object) = symbol.definition {
                // Which of the two wins depends on the order, the sizes and the library's section.
                let mut libraries = self.state.libraries.values();
                if libraries
                    .any(|library| library.find(symbol.name, VersionChoice::Default).is_some())
                {
                    let name = text(symbol.name);
                    return unsupported(format!(
                        "the common symbol '{name}', which a library has too"
                    ));
                }
                let room = Section::room(object, b".bss", symbol.size, symbol.value);
                symbol.definition = Definition::Section(self.state.sections.push(room));
                symbol.value = 0;
            }
        }
        Ok(())
    }
}
