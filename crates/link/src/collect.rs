//! `--gc-sections`: drops the loaded sections that no root leads to.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::elf::{self, RawRelocation, has_stem};
use crate::failure::Result;
use crate::frames::Frames;
use crate::sections::{Section, SectionId, is_identifier, section_marked_by};
use crate::state::State;
use crate::symbols::{Definition, Marks, SymbolId};

/// The sections that the C library or the loader goes through, though nothing names them.
const ROOT_STEMS: [&[u8]; 5] = [
    b".init",
    b".fini",
    b".init_array",
    b".fini_array",
    b".preinit_array",
];

struct Marker<'s, 'l, 'a> {
    state: &'s State<'l, 'a>,
    live: EntitySet<SectionId>,
    unvisited: Vec<SectionId>,
    /// The sections that a symbol `__start_NAME` or `__stop_NAME` would keep.
    by_name: FxHashMap<&'a [u8], Vec<SectionId>>,
}

pub fn drop_unused_sections(state: &mut State<'_, '_>, frames: &Frames) -> Result<()> {
    let mut marker = Marker {
        state,
        live: EntitySet::new(),
        unvisited: Vec::new(),
        by_name: FxHashMap::default(),
    };
    marker.keep_roots();
    let frames_of = frames.relocations_by_function(state);
    while let Some(id) = marker.unvisited.pop() {
        let section = &state.sections[id];
        if let Some(next) = section.next_in_group {
            marker.keep(next);
        }
        // Debug information and unwind tables describe code, but are no reason to keep it.
        if section.is_loaded() && !section.holds_frames() {
            marker.follow(section, section.relocations)?;
        }
        for relocations in frames_of.get(&id).into_iter().flatten() {
            marker.follow(section, relocations)?;
        }
    }
    let live = marker.live;
    for (id, section) in state.sections.iter_mut() {
        section.is_kept &= live.contains(id) || !section.is_loaded() || section.holds_frames();
    }
    Ok(())
}

fn is_root(section: &Section<'_>) -> bool {
    section.has(elf::SHF_GNU_RETAIN)
        || section.kind == elf::SHT_NOTE && section.next_in_group.is_none()
        || ROOT_STEMS.iter().any(|stem| has_stem(section.name, stem))
}

impl Marker<'_, '_, '_> {
    fn keep_roots(&mut self) {
        let state = self.state;
        for (id, section) in state.sections.iter() {
            if is_root(section) {
                self.keep(id);
            } else if is_identifier(section.name) {
                self.by_name.entry(section.name).or_default().push(id);
            }
        }
        let options = state.options;
        let implied = [options.entry_name(), b"_init", b"_fini"];
        for name in options.wanted.iter().chain(&implied) {
            if let Some(symbol) = state.symbols.find(name) {
                self.keep_symbol(symbol);
            }
        }
        for &symbol in &state.symbols.globals {
            if state.symbols[symbol].has(Marks::EXPORTED) {
                self.keep_symbol(symbol);
            }
        }
    }

    fn keep(&mut self, id: SectionId) {
        if self.state.sections[id].is_kept && !self.live.contains(id) {
            self.live.insert(id);
            self.unvisited.push(id);
        }
    }

    fn keep_symbol(&mut self, id: SymbolId) {
        let symbol = &self.state.symbols[id];
        if let Definition::Section(section) = symbol.definition {
            self.keep(section);
        } else if let Some(name) = section_marked_by(symbol.name) {
            for section in self.by_name.remove(name).unwrap_or_default() {
                self.keep(section);
            }
        }
    }

    fn follow(&mut self, section: &Section<'_>, relocations: &[RawRelocation]) -> Result<()> {
        let object = &self.state.objects[section.object];
        for relocation in relocations {
            self.keep_symbol(object.target_of(relocation)?);
        }
        Ok(())
    }
}
