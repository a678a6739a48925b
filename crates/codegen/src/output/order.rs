//! The order of a unit's definitions, where a program can tell it. See [`Rank`].

use planum_ir::{GlobalId, Module, Rank};

use crate::code::FunctionCode;

/// What takes a place in the output.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Assembly(&'a str),
    Code(&'a FunctionCode),
    /// Its data, and its entries among the constructors and destructors.
    Global(GlobalId),
}

/// The globals by rising rank. Few have one, so only those are sorted.
pub(super) fn globals(module: &Module) -> impl Iterator<Item = GlobalId> {
    let is_ranked = |id: &GlobalId| module.globals[*id].rank != Rank::default();
    let mut ranked: Vec<GlobalId> = module.globals.keys().filter(is_ranked).collect();
    ranked.sort_by_key(|&id| module.globals[id].rank);
    let unranked = module.globals.keys().filter(move |id| !is_ranked(id));
    unranked.chain(ranked)
}

pub(super) fn functions<'a>(module: &Module, code: &'a [FunctionCode]) -> Vec<&'a FunctionCode> {
    let mut sorted: Vec<&FunctionCode> = code.iter().collect();
    sorted.sort_by_key(|code| module.globals[code.id].rank);
    sorted
}

pub(super) fn items<'a>(module: &'a Module, code: &'a [FunctionCode]) -> Vec<Item<'a>> {
    let mut ranked = Vec::new();
    for assembly in &module.assembly {
        ranked.push((assembly.rank, Item::Assembly(&assembly.text)));
    }
    for code in code {
        ranked.push((module.globals[code.id].rank, Item::Code(code)));
    }
    for (id, global) in &module.globals {
        ranked.push((global.rank, Item::Global(id)));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}
