//! Entries of symbol tables, and the table that debuggers read.

use crate::elf::{self, Put, SYMBOL_BYTES};
use crate::layout::Layout;
use crate::outputs::{STRTAB, SYMTAB};
use crate::state::State;
use crate::symbols::{Definition, Marks, Symbol, SymbolId};

#[derive(Default)]
pub struct Entry {
    pub name: u32,
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Entry {
    /// `name` is an offset in the table of strings.
    pub fn of(state: &State<'_, '_>, layout: &Layout, symbol: &Symbol<'_>, name: u32) -> Entry {
        let section = match symbol.definition {
            Definition::Undefined | Definition::Elsewhere | Definition::Common(_) => {
                let is_weak = !symbol.has(Marks::REQUIRED);
                return Entry {
                    name,
                    binding: if is_weak {
                        elf::STB_WEAK
                    } else {
                        elf::STB_GLOBAL
                    },
                    kind: symbol.kind,
                    ..Entry::default()
                };
            }
            Definition::Absolute => elf::SHN_ABS,
            Definition::FileStart => 1,
            Definition::StartOf(output) | Definition::EndOf(output) => state.outputs[output].index,
            Definition::Section(section) => {
                let output = state.sections[section].output;
                output.map_or(elf::SHN_ABS, |output| state.outputs[output].index)
            }
        };
        Entry {
            name,
            binding: symbol.binding,
            kind: symbol.kind,
            visibility: symbol.visibility,
            section,
            value: match symbol.kind {
                elf::STT_TLS => layout.module_offset(symbol.value),
                _ => symbol.value,
            },
            size: symbol.size,
        }
    }

    pub fn put(&self, table: &mut Vec<u8>) {
        let mut bytes = [0; SYMBOL_BYTES as usize];
        bytes[0..4].copy_from_slice(&self.name.to_le_bytes());
        bytes[4] = self.binding << 4 | self.kind;
        bytes[5] = self.visibility;
        bytes[6..8].copy_from_slice(&self.section.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.value.to_le_bytes());
        bytes[16..24].copy_from_slice(&self.size.to_le_bytes());
        table.extend_from_slice(&bytes);
    }
}

/// Whether a global symbol goes into the symbol tables at all.
pub fn is_listed(state: &State<'_, '_>, id: SymbolId) -> bool {
    let symbol = &state.symbols[id];
    if symbol.is_own() {
        return !state.is_dropped(id);
    }
    symbol.has(Marks::USED) || symbol.has(Marks::REFERENCED) && !state.options.collect_garbage
}

/// The version of a library's symbol that the output asks for.
pub fn needed_version<'a>(state: &State<'_, 'a>, symbol: &Symbol<'_>) -> Option<&'a [u8]> {
    let import = symbol.import?;
    state.libraries[import.library].version_of(import.index)
}

pub fn fill(state: &mut State<'_, '_>, layout: &Layout) {
    if state.options.strip_symbols {
        return;
    }
    let mut table = Vec::with_capacity((1 + state.symbols.all.len()) * SYMBOL_BYTES as usize);
    let mut names = vec![0];
    Entry::default().put(&mut table);
    for (id, symbol) in state.symbols.all.iter() {
        if is_listed_local(symbol) && !state.is_dropped(id) {
            Entry::of(state, layout, symbol, names.put_string(symbol.name)).put(&mut table);
        }
    }
    // A file with no name keeps the symbols after it from seeming to belong to the last object.
    let nameless_file = Entry {
        kind: elf::STT_FILE,
        section: elf::SHN_ABS,
        ..Entry::default()
    };
    nameless_file.put(&mut table);
    let mut globals = Vec::with_capacity(state.symbols.globals.len() * SYMBOL_BYTES as usize);
    for &id in &state.symbols.globals {
        let symbol = &state.symbols[id];
        if !is_listed(state, id) || symbol.is_hidden() && !symbol.is_own() {
            continue;
        }
        let mut entry = Entry::of(
            state,
            layout,
            symbol,
            put_global_name(state, id, &mut names),
        );
        if symbol.is_hidden() || symbol.has(Marks::KEPT_LOCAL) {
            entry.binding = elf::STB_LOCAL;
            entry.visibility = elf::STV_DEFAULT;
            entry.put(&mut table);
        } else {
            entry.put(&mut globals);
        }
    }
    state.outputs[SYMTAB].info = (table.len() as u64 / SYMBOL_BYTES) as u32;
    table.extend(globals);
    state.outputs[SYMTAB].set(table);
    state.outputs[STRTAB].set(names);
}

fn is_listed_local(symbol: &Symbol<'_>) -> bool {
    symbol.binding == elf::STB_LOCAL
        && symbol.kind != elf::STT_SECTION
        && !symbol.name.is_empty()
        && !symbol.name.starts_with(b".L")
}

/// As GNU ld does, this spells out the version of a symbol that has one.
fn put_global_name(state: &State<'_, '_>, id: SymbolId, names: &mut Vec<u8>) -> u32 {
    let symbol = &state.symbols[id];
    let (mark, version): (&[u8], _) = match needed_version(state, symbol) {
        Some(version) => (b"@", Some(version)),
        None => (b"@@", state.default_versions.get(&id).copied()),
    };
    match version {
        Some(version) => names.put_string(&[symbol.split_name().0, mark, version].concat()),
        None => names.put_string(symbol.name),
    }
}
