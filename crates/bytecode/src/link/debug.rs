//! Merges what modules say of their sources. Each keeps its own units and types.

use planum_ir::debug::{
    DebugInfo, MacroEvent, SourceType, SourceVariable, Storage, TypeId, UnitId,
};
use planum_ir::{EntityRef, FileId, GlobalId, Module, Position, PrimaryMap};

fn folder_of(debug: Option<&DebugInfo>) -> Option<&[u8]> {
    Some(&debug?.units.values().next()?.directory)
}

pub fn have_several_folders(inputs: &[(String, Module)]) -> bool {
    let mut folders = inputs
        .iter()
        .filter_map(|(_, module)| folder_of(module.debug.as_deref()));
    let first = folders.next();
    folders.any(|folder| Some(folder) != first)
}

/// Code may be inlined into a unit whose paths start from another folder.
pub fn make_paths_absolute(debug: Option<&DebugInfo>, files: &mut PrimaryMap<FileId, Vec<u8>>) {
    let Some(folder) = folder_of(debug).filter(|folder| folder.starts_with(b"/")) else {
        return;
    };
    for path in files.values_mut().filter(|path| !path.starts_with(b"/")) {
        *path = [folder, b"/", path].concat();
    }
}

/// The files of `own` now start at `first_file`. `renumbered` gives `None` for a definition that has
/// lost to another module's.
pub fn append(
    all: &mut DebugInfo,
    own: DebugInfo,
    first_file: usize,
    renumbered: impl Fn(GlobalId) -> Option<GlobalId>,
) {
    let first_type = all.types.len();
    let first_unit = all.units.len();
    let shift_type = |ty: &mut TypeId| *ty = TypeId::new(first_type + ty.index());
    let shift_file = |file: &mut FileId| *file = FileId::new(first_file + file.index());
    let shift_position = |position: &mut Position| shift_file(&mut position.file);
    let shift_variable = |variable: &mut SourceVariable| {
        if let Some(ty) = &mut variable.ty {
            shift_type(ty);
        }
        if let Some(position) = &mut variable.position {
            shift_position(position);
        }
        if let Storage::Static(global) = &mut variable.storage {
            *global = global.and_then(&renumbered);
        }
    };
    for (_, mut ty) in own.types {
        ty.for_each_part_mut(shift_type);
        if let SourceType::Typedef {
            position: Some(position),
            ..
        } = &mut ty
        {
            shift_position(position);
        }
        all.types.push(ty);
    }
    for (_, mut unit) in own.units {
        unit.variables.iter_mut().for_each(shift_variable);
        unit.variables
            .retain(|variable| variable.storage != Storage::Static(None));
        unit.named_types.iter_mut().for_each(shift_type);
        for event in &mut unit.macros {
            if let MacroEvent::Enter { file, .. } = event {
                shift_file(file);
            }
        }
        all.units.push(unit);
    }
    for mut function in own.functions {
        let Some(global) = renumbered(function.global) else {
            continue;
        };
        function.global = global;
        function.unit = UnitId::new(first_unit + function.unit.index());
        let ty = &mut function.ty;
        ty.params
            .iter_mut()
            .flatten()
            .chain(&mut ty.result)
            .for_each(shift_type);
        function.variables.values_mut().for_each(shift_variable);
        for label in &mut function.labels {
            shift_position(&mut label.position);
        }
        all.functions.push(function);
    }
}
