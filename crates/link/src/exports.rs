//! Which symbols other modules can see, under which versions, and which they can replace.

use crate::elf::{self, text};
use crate::failure::{Result, unsupported};
use crate::input::library::VersionChoice;
use crate::options::Symbolic;
use crate::state::State;
use crate::symbols::{Marks, SymbolId};

/// Entries 0 and 1 of the table of versions stand for "local" and for the output itself.
pub const FIRST_OWN_VERSION: u16 = 2;

pub fn decide(state: &mut State<'_, '_>) -> Result<()> {
    for index in 0..state.symbols.globals.len() {
        decide_one(state, state.symbols.globals[index])?;
    }
    Ok(())
}

fn decide_one(state: &mut State<'_, '_>, id: SymbolId) -> Result<()> {
    let symbol = &state.symbols[id];
    if !symbol.is_own() || symbol.is_hidden() {
        return Ok(());
    }
    // What is loaded into a process is there to be looked up.
    if state.options.is_in_memory() {
        state.symbols[id].marks |= Marks::EXPORTED;
        return Ok(());
    }
    if !state.has_loader() || !is_asked_for(state, id) {
        return Ok(());
    }
    let owner = state.owner_of(id);
    let is_excluded = owner.is_some_and(|object| state.objects[object].is_excluded);
    let version = version_of(state, id)?;
    let symbol = &mut state.symbols[id];
    match version {
        Some(version) if !is_excluded => {
            symbol.version = version;
            symbol.marks |= Marks::EXPORTED;
        }
        _ => symbol.marks |= Marks::KEPT_LOCAL,
    }
    Ok(())
}

/// A program exports what its libraries use, and what they define too, since it replaces that.
fn is_asked_for(state: &State<'_, '_>, id: SymbolId) -> bool {
    let symbol = &state.symbols[id];
    let mut libraries = state.loaded_libraries();
    state.options.is_shared()
        || state.options.export_all
        || symbol.has(Marks::REFERENCED_BY_LIBRARY)
        || libraries.any(|library| library.find(symbol.name, VersionChoice::Default).is_some())
}

/// A symbol's entry in the table of versions, or `None` if the script keeps it in.
fn version_of(state: &State<'_, '_>, id: SymbolId) -> Result<Option<u16>> {
    let script = &state.version_script;
    let number_of = |node: usize| match script.nodes[node].name {
        b"" => elf::VER_NDX_GLOBAL,
        _ => FIRST_OWN_VERSION + node as u16,
    };
    let (name, old_version) = state.symbols[id].split_name();
    let Some(version) = old_version.or(state.default_versions.get(&id).copied()) else {
        return Ok(match script.verdict(name) {
            Some(verdict) => verdict.is_global.then(|| number_of(verdict.node)),
            None => Some(elf::VER_NDX_GLOBAL),
        });
    };
    // GNU ld has special rules for a name that is defined both with a version and without.
    let plain = state.own_symbol(name);
    let has_plain_twin = plain.is_some_and(|plain| !state.default_versions.contains_key(&plain));
    let node = match script.node_named(version) {
        Some(node) if !has_plain_twin && !version.is_empty() => node,
        _ => return unsupported(format!("the version {} of '{}'", text(version), text(name))),
    };
    if script.node_hides(node, name) {
        return Ok(None);
    }
    let hidden_bit = old_version.map_or(0, |_| elf::VERSYM_HIDDEN);
    Ok(Some(number_of(node) | hidden_bit))
}

/// Marks the symbols whose meaning the loader decides. The linker's own must be defined by now.
pub fn mark_preemptible(state: &mut State<'_, '_>) -> Result<()> {
    if !state.has_loader() {
        if state.options.is_program() && !state.needed.is_empty() {
            return unsupported("shared libraries in a program that has no loader");
        }
        return Ok(());
    }
    for index in 0..state.symbols.globals.len() {
        let id = state.symbols.globals[index];
        if state.symbols[id].has(Marks::PROVIDED) {
            decide_one(state, id)?;
        }
        let symbol = &mut state.symbols[id];
        if symbol.is_undefined() && symbol.split_name().1.is_some() {
            return unsupported(format!("the reference to '{}'", text(symbol.name)));
        }
        let is_bound = match state.options.symbolic {
            Symbolic::None => false,
            Symbolic::Functions => symbol.is_function(),
            Symbolic::All => true,
        };
        let can_be_replaced = state.options.is_shared() && symbol.has(Marks::EXPORTED) && !is_bound;
        if symbol.visibility == elf::STV_DEFAULT && (can_be_replaced || !symbol.is_own()) {
            symbol.marks |= Marks::PREEMPTIBLE;
        }
    }
    Ok(())
}
