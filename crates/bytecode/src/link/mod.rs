//! Merges modules by the rules of C and ELF.
//!
//! Of the globals that share a name, the strongest definition wins: a plain one, then the largest
//! common one, then the first weak one, then a body that is only for inlining. Internal globals
//! never merge, and are renamed on a clash.

mod debug;

use planum_ir::debug::{Formula, Meaning};
use planum_ir::{
    Data, EntityRef, FileId, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op,
    PrimaryMap, Rank, Value, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakReference,
    Reference,
    InlineOnly,
    Weak,
    Common(u64),
    Strong,
}

fn strength(global: &Global) -> Strength {
    match (global.linkage, &global.kind) {
        (Linkage::InlineOnly, _) => Strength::InlineOnly,
        (Linkage::Weak, _) if global.is_defined() => Strength::Weak,
        (Linkage::Weak, _) => Strength::WeakReference,
        (
            Linkage::Common,
            GlobalKind::Variable(Variable {
                data: Some(data), ..
            }),
        ) => Strength::Common(data.size),
        _ if global.is_defined() => Strength::Strong,
        _ => Strength::Reference,
    }
}

fn is_thread_local(global: &Global) -> Option<bool> {
    match &global.kind {
        GlobalKind::Variable(variable) => Some(variable.thread_local.is_some()),
        GlobalKind::Function(_) | GlobalKind::Label => Some(false),
        GlobalKind::Alias(_) => None,
    }
}

/// Which module's global a global of the result is.
type Origin = (usize, GlobalId);

/// Merges verified modules, each given with the name by which messages call it.
pub fn link(inputs: Vec<(String, Module)>) -> Result<Module, String> {
    let (first_name, target) = inputs
        .first()
        .map(|(name, module)| (name, module.target))
        .ok_or("there is nothing to link")?;
    if let Some((name, other)) = inputs.iter().find(|(_, module)| module.target != target) {
        return Err(format!(
            "{name} is for {}, but {first_name} is for {target}",
            other.target
        ));
    }
    let (origins, maps) = resolve(&inputs)?;
    let mut result = Module::new(target);
    for _ in origins.keys() {
        result
            .globals
            .push(Global::new(None, GlobalKind::Label, Linkage::Internal));
    }
    let mut losers = Vec::new();
    let has_several_folders = debug::have_several_folders(&inputs);
    let mut first_rank = Rank::default();
    for (index, ((_, mut module), map)) in inputs.into_iter().zip(maps).enumerate() {
        keep_aliased_losers(&mut module, |id| origins[map[id]] == (index, id));
        first_rank = shift_ranks(&mut module, first_rank);
        let mut map = map;
        while map.len() < module.globals.len() {
            map.push(
                result
                    .globals
                    .push(Global::new(None, GlobalKind::Label, Linkage::Internal)),
            );
        }
        let wins = |id: GlobalId| {
            origins
                .get(map[id])
                .is_none_or(|&origin| origin == (index, id))
        };
        let first_file = result.files.len();
        if has_several_folders {
            debug::make_paths_absolute(module.debug.as_deref(), &mut module.files);
        }
        if let Some(own) = module.debug {
            let renumbered = |id| wins(id).then(|| map[id]);
            debug::append(
                result.debug.get_or_insert_default(),
                *own,
                first_file,
                renumbered,
            );
        }
        for (_, path) in module.files {
            result.files.push(path);
        }
        result.assembly.extend(module.assembly);
        let mut lost_labels = FxHashSet::default();
        for mut func in module.functions {
            if wins(func.id) {
                renumber_body(&mut func, &map, first_file);
                result.functions.push(func);
            } else {
                lost_labels.extend(func.labels.iter().map(|&(label, _)| label));
            }
        }
        for (id, mut global) in module.globals {
            if wins(id) {
                renumber_global(&mut global, &map, &lost_labels);
                result.globals[map[id]] = global;
            } else {
                losers.push((map[id], global));
            }
        }
    }
    for (id, loser) in losers {
        let winner = &mut result.globals[id];
        winner.visibility = winner.visibility.max(loser.visibility);
        winner.used |= loser.used;
        if loser.linkage == Linkage::Common {
            winner.align = winner.align.max(loser.align);
        }
    }
    rename_clashes(&mut result);
    Ok(result)
}

/// Moves the module's ranks up to start at `first`, and gives the first rank of the next module.
fn shift_ranks(module: &mut Module, first: Rank) -> Rank {
    let of_globals = module.globals.values_mut().map(|global| &mut global.rank);
    let of_assembly = module
        .assembly
        .iter_mut()
        .map(|assembly| &mut assembly.rank);
    let mut last = first;
    for rank in of_globals.chain(of_assembly) {
        rank.0 = rank.0.saturating_add(first.0);
        last = last.max(*rank);
    }
    // Modules that use no ranks keep none.
    if last == Rank::default() {
        last
    } else {
        Rank(last.0.saturating_add(1))
    }
}

type Renumbering = PrimaryMap<GlobalId, GlobalId>;

fn resolve(
    inputs: &[(String, Module)],
) -> Result<(PrimaryMap<GlobalId, Origin>, Vec<Renumbering>), String> {
    let mut origins: PrimaryMap<GlobalId, Origin> = PrimaryMap::new();
    let mut by_name: FxHashMap<&str, GlobalId> = FxHashMap::default();
    let mut maps = Vec::new();
    for (index, (file, module)) in inputs.iter().enumerate() {
        let mut map = Renumbering::new();
        for (id, global) in &module.globals {
            let name = match global.name.as_deref() {
                Some(name) if global.linkage != Linkage::Internal => name,
                _ => {
                    map.push(origins.push((index, id)));
                    continue;
                }
            };
            let merged = *by_name
                .entry(name)
                .or_insert_with(|| origins.push((index, id)));
            map.push(merged);
            let holder_file = &inputs[origins[merged].0].0;
            let holder = &inputs[origins[merged].0].1.globals[origins[merged].1];
            if origins[merged].0 != index
                && strength(global).min(strength(holder)) == Strength::Strong
            {
                return Err(format!(
                    "'{name}' is defined in both {holder_file} and {file}"
                ));
            }
            if is_thread_local(global)
                .zip(is_thread_local(holder))
                .is_some_and(|(a, b)| a != b)
            {
                return Err(format!(
                    "'{name}' is thread-local in only one of {holder_file} and {file}"
                ));
            }
            if strength(global) > strength(holder) {
                origins[merged] = (index, id);
            }
        }
        maps.push(map);
    }
    Ok((origins, maps))
}

/// An alias names a definition, not a symbol. If another module takes the symbol, the definition
/// lives on unnamed.
fn keep_aliased_losers(module: &mut Module, wins: impl Fn(GlobalId) -> bool) {
    let mut copies: FxHashMap<GlobalId, GlobalId> = FxHashMap::default();
    let mut pending: Vec<GlobalId> = module.globals.keys().filter(|&id| wins(id)).collect();
    while let Some(id) = pending.pop() {
        let GlobalKind::Alias(mut alias) = module.globals[id].kind else {
            continue;
        };
        if !wins(alias.target) {
            alias.target = *copies.entry(alias.target).or_insert_with(|| {
                let copy = Global {
                    name: None,
                    linkage: Linkage::Internal,
                    ..module.globals[alias.target].clone()
                };
                pending.push(module.globals.next_key());
                module.globals.push(copy)
            });
            module.globals[id].kind = GlobalKind::Alias(alias);
        }
    }
    for func in &mut module.functions {
        func.id = copies.get(&func.id).copied().unwrap_or(func.id);
    }
}

fn renumber_body(func: &mut Function, map: &Renumbering, first_file: usize) {
    func.id = map[func.id];
    for value in (0..func.value_count()).map(Value::new) {
        if let Op::Global { global, .. } | Op::ThreadLocal(global) = func.op_mut(value) {
            *global = map[*global];
        }
    }
    for (label, _) in func.labels.iter_mut() {
        *label = map[*label];
    }
    for term in func
        .tracking
        .iter_mut()
        .flat_map(|tracking| tracking.terms.values_mut())
    {
        if let Meaning::Formula(Formula::Global(global, _)) = &mut term.meaning {
            *global = map[*global];
        }
    }
    for position in func.positions.values_mut().skip(1) {
        position.file = FileId::new(first_file + position.file.index());
        position.inlined = position
            .inlined
            .map(|(function, call)| (map[function], call));
    }
}

/// A table of labels outlives the body that has lost, and is left empty.
fn renumber_global(global: &mut Global, map: &Renumbering, lost_labels: &FxHashSet<GlobalId>) {
    match &mut global.kind {
        GlobalKind::Variable(Variable {
            data: Some(Data { relocs, .. }),
            ..
        }) => {
            relocs.retain(|reloc| !lost_labels.contains(&reloc.target));
            for reloc in relocs {
                reloc.target = map[reloc.target];
                reloc.minus = reloc.minus.map(|minus| map[minus]);
            }
        }
        GlobalKind::Alias(alias) => alias.target = map[alias.target],
        GlobalKind::Variable(_) | GlobalKind::Function(_) | GlobalKind::Label => {}
    }
}

fn rename_clashes(module: &mut Module) {
    let is_internal = |global: &Global| global.linkage == Linkage::Internal;
    let mut taken: FxHashSet<Box<str>> = module
        .globals
        .values()
        .filter(|global| !is_internal(global))
        .filter_map(|global| global.name.clone())
        .collect();
    for (id, global) in module
        .globals
        .iter_mut()
        .filter(|(_, global)| is_internal(global))
    {
        let Some(name) = &mut global.name else {
            continue;
        };
        while !taken.insert(name.clone()) {
            *name = format!("{name}.{}", id.index()).into();
        }
    }
}
