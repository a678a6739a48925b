//! The versions that the output defines, those that it needs, and the one of each symbol.

use std::os::unix::ffi::OsStrExt;

use rustc_hash::FxHashMap;

use crate::elf::{self, Put};
use crate::exports::FIRST_OWN_VERSION;
use crate::failure::{Result, unsupported};
use crate::outputs::{NEEDED_VERSIONS, OWN_VERSIONS, VERSIONS};
use crate::sections::LibraryId;
use crate::state::State;
use crate::symbol_table::needed_version;
use crate::symbols::SymbolId;

const DEFINITION_BYTES: u32 = 20;
const DEFINITION_NAME_BYTES: u32 = 8;
/// The size of a library's record, and of that for each of its versions.
const NEED_BYTES: u32 = 16;

/// `symbols` are the dynamic ones, but for the null one, each with the offset of its name.
pub fn make_tables(
    state: &mut State<'_, '_>,
    symbols: &[(SymbolId, u32)],
    strings: &mut Vec<u8>,
) -> Result<()> {
    let first_needed = usize::from(FIRST_OWN_VERSION) + state.version_script.nodes.len();
    let mut needed: Vec<(LibraryId, &[u8])> = Vec::new();
    let mut numbers = Vec::new();
    numbers.put_u16(elf::VER_NDX_LOCAL);
    for &(id, _) in symbols {
        let symbol = &state.symbols[id];
        let (Some(import), Some(version)) = (symbol.import, needed_version(state, symbol)) else {
            numbers.put_u16(symbol.version);
            continue;
        };
        let need = (import.library, version);
        let place = needed
            .iter()
            .position(|&known| known == need)
            .unwrap_or_else(|| {
                needed.push(need);
                needed.len() - 1
            });
        numbers.put_u16((first_needed + place) as u16);
    }
    if first_needed + needed.len() > elf::VERSYM_VERSION.into() {
        return unsupported("so many versions");
    }
    let defines_versions = state.version_script.has_versions() && state.has_loader();
    if defines_versions {
        define_versions(state, symbols, strings);
    }
    if !needed.is_empty() {
        list_needs(state, &needed, first_needed, strings);
    }
    if defines_versions || !needed.is_empty() {
        state.outputs[VERSIONS].set(numbers);
    }
    Ok(())
}

/// Each record gives the distance to the next, or 0 if it is the last.
fn distance_to_next(place: usize, count: usize, size: u32) -> u32 {
    if place + 1 == count { 0 } else { size }
}

fn define_versions(state: &mut State<'_, '_>, symbols: &[(SymbolId, u32)], strings: &mut Vec<u8>) {
    let options = state.options;
    let file_name = options.output.and_then(|path| path.file_name());
    let own_name = options.soname.or(file_name.map(OsStrExt::as_bytes));
    // Each version's name, and then those of its parents.
    let mut versions = vec![vec![own_name.unwrap_or_default()]];
    for node in &state.version_script.nodes {
        versions.push([&[node.name], &node.parents[..]].concat());
    }
    // Tools know the symbol for a version by its sharing the version's string.
    let absolute = symbols
        .iter()
        .filter(|(id, _)| state.symbols[*id].is_absolute());
    let known: FxHashMap<_, _> = absolute
        .map(|&(id, at)| (state.symbols[id].name, at))
        .collect();
    let mut table = Vec::new();
    for (place, names) in versions.iter().enumerate() {
        let size = DEFINITION_BYTES + names.len() as u32 * DEFINITION_NAME_BYTES;
        table.put_u16(elf::VER_DEF_CURRENT);
        table.put_u16(if place == 0 { elf::VER_FLG_BASE } else { 0 });
        table.put_u16(elf::VER_NDX_GLOBAL + place as u16);
        table.put_u16(names.len() as u16);
        table.put_u32(elf::hash(names[0]));
        table.put_u32(DEFINITION_BYTES);
        table.put_u32(distance_to_next(place, versions.len(), size));
        for (place, name) in names.iter().enumerate() {
            let offset = known.get(name).copied();
            table.put_u32(offset.unwrap_or_else(|| strings.put_string(name)));
            table.put_u32(distance_to_next(place, names.len(), DEFINITION_NAME_BYTES));
        }
    }
    state.outputs[OWN_VERSIONS].info = versions.len() as u32;
    state.outputs[OWN_VERSIONS].set(table);
}

fn list_needs(
    state: &mut State<'_, '_>,
    needed: &[(LibraryId, &[u8])],
    first_number: usize,
    strings: &mut Vec<u8>,
) {
    let mut numbered: Vec<_> = (first_number..).zip(needed).collect();
    numbered.sort_by_key(|(_, (library, _))| *library);
    let libraries: Vec<_> = numbered.chunk_by(|(_, a), (_, b)| a.0 == b.0).collect();
    let mut table = Vec::new();
    for (place, versions) in libraries.iter().enumerate() {
        let (_, &(library, _)) = versions[0];
        let size = (1 + versions.len() as u32) * NEED_BYTES;
        table.put_u16(elf::VER_NEED_CURRENT);
        table.put_u16(versions.len() as u16);
        table.put_u32(strings.put_string(&state.libraries[library].soname));
        table.put_u32(NEED_BYTES);
        table.put_u32(distance_to_next(place, libraries.len(), size));
        for (place, &(number, &(_, name))) in versions.iter().enumerate() {
            table.put_u32(elf::hash(name));
            // It has no flags.
            table.put_u16(0);
            table.put_u16(number as u16);
            table.put_u32(strings.put_string(name));
            table.put_u32(distance_to_next(place, versions.len(), NEED_BYTES));
        }
    }
    state.outputs[NEEDED_VERSIONS].info = libraries.len() as u32;
    state.outputs[NEEDED_VERSIONS].set(table);
}
