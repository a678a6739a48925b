//! The first pass over the relocations. It finds what they need: entries in the GOT and the PLT,
//! copies of variables, work for the loader, and symbols that nothing defines.

use object::read::elf::{Rela, Sym};

use crate::elf::{self, LE, RawRelocation, has_stem, text};
use crate::explain::{self, Use};
use crate::failure::{Result, unsupported};
use crate::formula::{Formula, SlotKind};
use crate::input::object::{LARGEST_ALIGNMENT, LARGEST_SIZE};
use crate::machine;
use crate::outputs::{BSS, RELRO_DATA};
use crate::sections::SectionId;
use crate::slots::{Slots, WordToLoad};
use crate::state::State;
use crate::symbols::{Definition, Import, Marks, SymbolId};

struct Scanner<'s, 'l, 'a> {
    state: &'s mut State<'l, 'a>,
    slots: Slots,
    undefined: Vec<Use>,
}

pub fn scan(state: &mut State<'_, '_>, marks_targets: bool) -> Result<Slots> {
    for (name, &(origin, _)) in &state.symbol_warnings {
        if let Some(id) = state.symbols.find(name)
            && state.owner_of(id) == origin
        {
            state.symbols[id].marks |= Marks::WARNS;
        }
    }
    let mut scanner = Scanner {
        slots: Slots::new(
            state.options.machine.plt_shape(marks_targets),
            marks_targets,
        ),
        undefined: Vec::new(),
        state,
    };
    // A function that is looked up in an image needs an address, though no code names it.
    if scanner.state.options.is_in_memory() {
        for id in scanner.state.symbols.globals.clone() {
            scanner.give_address_if_indirect(id);
        }
    }
    let mut outcome = Ok(());
    for id in scanner.state.sections.keys() {
        let section = &scanner.state.sections[id];
        if section.is_kept && section.is_loaded() {
            // An undefined symbol is the better thing to report, so the search goes on.
            outcome = outcome.and(scanner.scan_section(id));
        }
    }
    if !scanner.undefined.is_empty() {
        return Err(explain::undefined(scanner.state, &scanner.undefined));
    }
    outcome.map(|()| scanner.slots)
}

impl Scanner<'_, '_, '_> {
    fn scan_section(&mut self, id: SectionId) -> Result<()> {
        let mut relocations = self.state.sections[id].relocations.iter();
        while let Some(relocation) = relocations.next() {
            let section = &self.state.sections[id];
            let offset = relocation.r_offset(LE);
            if section.output_offset(offset).is_none() {
                continue;
            }
            let symbol = self.state.objects[section.object].target_of(relocation)?;
            let place = Use {
                symbol,
                section: id,
                offset,
            };
            if self.scan_relocation(place, relocation)? {
                relocations.next();
            }
        }
        Ok(())
    }

    /// Says whether the next relocation is to be passed over.
    #[inline(always)]
    fn scan_relocation(&mut self, place: Use, relocation: &RawRelocation) -> Result<bool> {
        let state = &mut *self.state;
        let id = place.symbol;
        state.symbols[id].marks |= Marks::USED;
        let symbol = &state.symbols[id];
        if symbol.is_undefined() && symbol.has(Marks::REQUIRED) {
            let may_come_later = state.options.is_shared()
                && !state.options.no_undefined
                && symbol.has(Marks::PREEMPTIBLE);
            if !may_come_later {
                self.undefined.push(place);
                return Ok(false);
            }
        }
        let section = &state.sections[place.section];
        if state.is_dropped(id) {
            // The table of a function that has been dropped is never read.
            if has_stem(section.name, b".gcc_except_table") {
                return Ok(false);
            }
            return refuse(state, place, "a reference to the dropped");
        }
        let Some(plan) = machine::plan(state.options, section, relocation, symbol) else {
            let kind = Rela::r_type(relocation, LE, false);
            return refuse(
                state,
                place,
                &format!("a relocation of type {kind} against"),
            );
        };
        if symbol.has(Marks::WARNS) {
            state.warnings += &explain::warning(state, place);
            state.symbols[id].marks -= Marks::WARNS;
        }
        self.give_address_if_indirect(id);
        let state = &mut *self.state;
        match plan.formula {
            Formula::Address | Formula::Distance => {
                if state.symbols[id].definition == Definition::Elsewhere {
                    self.bring_near(place, plan.formula)?;
                }
            }
            Formula::MovedAddress | Formula::LoadersAddress => {
                let word = WordToLoad {
                    section: place.section,
                    offset: place.offset,
                    symbol: id,
                    addend: plan.addend,
                };
                self.slots.add_word(state, word);
            }
            Formula::DistanceToPlt => {
                if let Some(Import { library, index, .. }) = state.symbols[id].import
                    && state
                        .options
                        .machine
                        .has_own_convention(state.libraries[library].symbol(index))
                {
                    return refuse(state, place, "a call with a convention of its own to");
                }
                self.slots.add_plt_entry(state, id);
            }
            Formula::SlotFromTablePage => self.slots.add_slot(state, id, SlotKind::Address),
            Formula::DistanceToSlot(kind) => self.slots.add_slot(state, id, kind),
            Formula::DistanceToTable | Formula::OffsetFromTable => self.slots.needs_table = true,
            Formula::Nothing | Formula::ThreadOffset | Formula::ModuleOffset => {}
        }
        Ok(plan.drops_next_relocation())
    }

    /// The entry in the PLT stands for a function that a resolver picks.
    #[inline(always)]
    fn give_address_if_indirect(&mut self, id: SymbolId) {
        if self.state.symbols[id].is_indirect() {
            self.slots.add_plt_entry(self.state, id);
            self.state.symbols[id].marks |= Marks::ADDRESS_IS_PLT;
        }
    }

    /// Gives a symbol of a library an address within the program, which all modules will share.
    fn bring_near(&mut self, place: Use, formula: Formula) -> Result<()> {
        let state = &mut *self.state;
        let symbol = &state.symbols[place.symbol];
        if state.options.is_in_memory() {
            // The process's own address serves, or else the field proves too short.
            return Ok(());
        }
        let Some(import) = symbol.import else {
            return refuse(state, place, "a reference to");
        };
        let original = state.libraries[import.library].symbol(import.index);
        // The library would go on using its own. And a missing weak function must stay null.
        let is_protected = original.st_visibility() == elf::STV_PROTECTED;
        if is_protected || formula == Formula::Distance && !symbol.has(Marks::REQUIRED) {
            return refuse(state, place, "a direct reference to the library's");
        }
        if !symbol.is_function() {
            return self.copy_variable(place, import);
        }
        self.slots.add_plt_entry(state, place.symbol);
        state.symbols[place.symbol].marks |= Marks::ADDRESS_IS_PLT;
        Ok(())
    }

    fn copy_variable(&mut self, place: Use, import: Import) -> Result<()> {
        let state = &mut *self.state;
        let library = &state.libraries[import.library];
        let original = library.symbol(import.index);
        let size = original.st_size(LE);
        let align = library.alignment_of(original);
        if size == 0 || size > LARGEST_SIZE || align > LARGEST_ALIGNMENT {
            return refuse(state, place, "a copy of");
        }
        let is_constant = library.is_read_only(original.st_value(LE));
        let output = if is_constant { RELRO_DATA } else { BSS };
        let offset = state.outputs[output].allocate(size, align);
        self.slots.copies.push(place.symbol);

        // The library may use the variable under another name, as glibc does `environ`.
        let mut names = vec![(place.symbol, import.index)];
        for (index, alias) in library.aliases_of(original) {
            names.push((state.symbols.intern(library.name_of(alias)), index));
        }
        for (id, index) in names {
            let import = Import { index, ..import };
            let symbol = &mut state.symbols[id];
            if symbol.is_own() || symbol.import.is_some_and(|other| other != import) {
                continue;
            }
            let alias = library.symbol(index);
            symbol.definition = Definition::StartOf(output);
            symbol.value = offset;
            symbol.import = Some(import);
            symbol.size = alias.st_size(LE);
            symbol.kind = alias.st_type();
            symbol.binding = alias.st_bind();
            symbol.marks |= Marks::COPIED | Marks::EXPORTED | Marks::PREEMPTIBLE;
        }
        Ok(())
    }
}

#[cold]
fn refuse<T>(state: &State<'_, '_>, place: Use, what: &str) -> Result<T> {
    let name = text(explain::name_of(state, place.symbol));
    let object = &state.objects[state.sections[place.section].object].name;
    unsupported(format!("{what} '{name}' in {object}"))
}
