//! Gives variables the redzones of the address sanitizer, and tells libasan of them at start-up.

use planum_ir::*;

use super::editor::{Moment, Runtime, add_data, add_initializer, set_data};

/// Before any constructor of the program's own, whose priorities start at 101.
const PRIORITY: u16 = 99;
/// A protected variable starts at a multiple of this, and is followed by at least as much.
const REDZONE: u64 = 32;
/// What the library takes for "this variable cannot be defined twice".
const NO_INDICATOR: u64 = u64::MAX;

/// The variable that may be made longer. Those in a named section are often read as one array.
fn protectable(global: &mut Global) -> Option<&mut Variable> {
    let is_only_definition = matches!(global.linkage, Linkage::External | Linkage::Internal);
    let GlobalKind::Variable(variable) = &mut global.kind else {
        return None;
    };
    let has_bytes = variable.data.as_ref().is_some_and(|data| data.size > 0);
    // Nameless variables that can be written are the compiler's own tables.
    let is_programs = global.name.is_some() || variable.constant;
    let is_plain = global.section.is_none() && variable.thread_local.is_none();
    (is_only_definition && has_bytes && is_programs && is_plain).then_some(variable)
}

/// Gives the constructor, and the destructor if there is anything to undo.
pub fn add_redzones(module: &mut Module, runtime: &mut Runtime) -> Vec<Function> {
    let ids = module.globals.keys();
    let table = add_data(module, Data::default());
    let texts = add_data(module, Data::default());
    let mut entries = DataWriter::new(module.target);
    let mut names = DataWriter::new(module.target);
    let unit = names.text(module.files.values().next().map_or(b"<unit>", |path| path));
    let mut count = 0;
    for id in ids {
        let Some((size, padded)) = pad(&mut module.globals[id]) else {
            continue;
        };
        let name = module.globals[id]
            .name
            .clone()
            .unwrap_or("<literal>".into());
        let is_shared = module.globals[id].linkage == Linkage::External;
        // A variable of another library may take this one's symbol, but not its redzone.
        let start = if is_shared {
            private_alias(module, id)
        } else {
            id
        };
        entries.pointer(start, 0);
        entries.word(size);
        entries.word(padded);
        entries.pointer(texts, names.text(name.as_bytes()));
        entries.pointer(texts, unit);
        // It has no dynamic initializer, and no known place in the source.
        entries.word(0);
        entries.word(0);
        if is_shared {
            entries.pointer(add_indicator(module, id, &name), 0);
        } else {
            entries.word(NO_INDICATOR);
        }
        count += 1;
    }
    set_data(module, table, entries.finish());
    set_data(module, texts, names.finish());

    let mut bodies = vec![add_initializer(
        module,
        runtime,
        Moment::Start(PRIORITY),
        |editor| {
            editor.notify("__asan_init", &[]);
            editor.notify("__asan_version_mismatch_check_v8", &[]);
            if count > 0 {
                let args = [editor.b.global_address(table, 0), editor.b.size(count)];
                editor.notify("__asan_register_globals", &args);
            }
        },
    )];
    if count > 0 {
        bodies.push(add_initializer(
            module,
            runtime,
            Moment::End(PRIORITY),
            |editor| {
                let args = [editor.b.global_address(table, 0), editor.b.size(count)];
                editor.notify("__asan_unregister_globals", &args);
            },
        ));
    }
    bodies
}

/// Gives the size of a variable before and after.
fn pad(global: &mut Global) -> Option<(u64, u64)> {
    let variable = protectable(global)?;
    variable.mergeable = false;
    let data = variable.data.as_mut()?;
    let size = data.size;
    let padded = size.next_multiple_of(REDZONE) + REDZONE;
    data.size = padded;
    global.align = global.align.max(Align::of(REDZONE));
    Some((size, padded))
}

fn private_alias(module: &mut Module, target: GlobalId) -> GlobalId {
    let alias = GlobalKind::Alias(Alias { target, offset: 0 });
    module
        .globals
        .push(Global::new(None, alias, Linkage::Internal))
}

/// A byte that the library sets, and so notices when two libraries define one variable.
fn add_indicator(module: &mut Module, variable: GlobalId, name: &str) -> GlobalId {
    let indicator = add_data(
        module,
        Data {
            size: 1,
            ..Data::default()
        },
    );
    let visibility = module.globals[variable].visibility;
    let global = &mut module.globals[indicator];
    global.name = Some(format!("__odr_asan.{name}").into());
    global.linkage = Linkage::External;
    global.visibility = visibility;
    indicator
}
