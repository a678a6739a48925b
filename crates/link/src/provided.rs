//! The symbols that the linker defines, where an object uses one and none defines it.

use rustc_hash::FxHashMap;

use crate::elf::{STT_NOTYPE, STV_DEFAULT, STV_HIDDEN, STV_PROTECTED};
use crate::outputs::*;
use crate::sections::section_marked_by;
use crate::state::State;
use crate::symbols::Definition::{self, EndOf, FileStart, StartOf};
use crate::symbols::Marks;

/// Programs have these whether or not they use them.
const IN_EVERY_PROGRAM: [&[u8]; 3] = [b"__bss_start", b"_edata", b"_end"];

/// A symbol's place and its visibility.
fn standard(state: &State<'_, '_>, name: &[u8]) -> Option<(Definition, u8)> {
    let is_program = state.options.is_program();
    let hidden = |definition| (definition, STV_HIDDEN);
    let visible = |definition| (definition, STV_DEFAULT);
    Some(match name {
        b"_GLOBAL_OFFSET_TABLE_" => hidden(StartOf(state.options.machine.table())),
        b"_DYNAMIC" if state.is_dynamic() => hidden(StartOf(DYNAMIC)),
        b"__ehdr_start" => hidden(FileStart),
        b"__GNU_EH_FRAME_HDR" if state.options.frame_index => hidden(StartOf(FRAME_INDEX)),
        b"etext" | b"_etext" | b"__etext" => visible(EndOf(FINI)),
        b"edata" | b"_edata" | b"__bss_start" => visible(StartOf(BSS)),
        b"end" | b"_end" => visible(StartOf(IMAGE_END)),
        _ if !is_program => return None,
        b"__executable_start" => visible(FileStart),
        b"__tdata_start" => hidden(StartOf(TDATA)),
        b"__preinit_array_start" => hidden(StartOf(PREINIT_ARRAY)),
        b"__preinit_array_end" => hidden(EndOf(PREINIT_ARRAY)),
        b"__init_array_start" => hidden(StartOf(INIT_ARRAY)),
        b"__init_array_end" => hidden(EndOf(INIT_ARRAY)),
        b"__fini_array_start" => hidden(StartOf(FINI_ARRAY)),
        b"__fini_array_end" => hidden(EndOf(FINI_ARRAY)),
        // The C library applies the relocations between these two, if no dynamic section lists
        // them.
        b"__rela_iplt_start" => hidden(StartOf(RELA_PLT)),
        b"__rela_iplt_end" if state.is_dynamic() => hidden(StartOf(RELA_PLT)),
        b"__rela_iplt_end" => hidden(EndOf(RELA_PLT)),
        _ => return None,
    })
}

pub fn define(state: &mut State<'_, '_>) {
    if state.options.is_program() {
        for name in IN_EVERY_PROGRAM {
            let id = state.symbols.intern(name);
            state.symbols[id].marks |= Marks::REFERENCED;
        }
    }
    let orphans = state
        .outputs
        .iter()
        .filter(|(id, output)| output.anchor != *id);
    let orphans: FxHashMap<_, _> = orphans.map(|(id, output)| (output.name, id)).collect();
    let edge_of_orphan = |name: &[u8]| {
        let output = *orphans.get(section_marked_by(name)?)?;
        let is_start = name.starts_with(b"__start_");
        let edge = if is_start { StartOf } else { EndOf };
        Some((edge(output), STV_PROTECTED))
    };
    for index in 0..state.symbols.globals.len() {
        let id = state.symbols.globals[index];
        let symbol = &state.symbols[id];
        let is_supplied = symbol.definition == Definition::Elsewhere && symbol.import.is_none();
        if symbol.is_own() || is_supplied || !symbol.has(Marks::REFERENCED) {
            continue;
        }
        let found = standard(state, symbol.name).or_else(|| edge_of_orphan(symbol.name));
        if let Some((definition, visibility)) = found {
            let symbol = &mut state.symbols[id];
            symbol.definition = definition;
            symbol.import = None;
            symbol.kind = STT_NOTYPE;
            symbol.size = 0;
            symbol.restrict_visibility(visibility);
            symbol.marks |= Marks::PROVIDED;
        }
    }
}

/// Whether [`define`] may give a symbol of this name a definition.
pub fn may_define(state: &State<'_, '_>, name: &[u8]) -> bool {
    standard(state, name).is_some() || section_marked_by(name).is_some()
}
