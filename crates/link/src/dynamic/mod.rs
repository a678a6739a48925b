//! The tables that the loader reads: the dynamic section, and the symbols with their hash tables
//! and versions.

mod hash;
mod versions;

use rustc_hash::FxHashMap;

use crate::elf::{self, DYNAMIC_BYTES, Put, RELOCATION_BYTES, SYMBOL_BYTES};
use crate::exports::FIRST_OWN_VERSION;
use crate::failure::{Result, unsupported};
use crate::layout::Layout;
use crate::options::{OutputKind, Symbolic};
use crate::outputs::*;
use crate::sections::OutputId;
use crate::slots::Slots;
use crate::state::State;
use crate::symbol_table::{self, Entry};
use crate::symbols::{Definition, Marks, Symbol, SymbolId};

#[derive(Default)]
pub struct Dynamic {
    /// Each symbol's place in the table.
    pub indices: FxHashMap<SymbolId, u32>,
    /// The symbols after the null one, each with the offset of its name.
    symbols: Vec<(SymbolId, u32)>,
    /// The entries of the dynamic section whose values are strings.
    named_entries: Vec<(u32, u64)>,
}

impl Dynamic {
    /// Makes the tables that hold no address, and sets the sizes of the others.
    pub fn gather(state: &mut State<'_, '_>, slots: &Slots) -> Result<Dynamic> {
        let mut dynamic = Dynamic::default();
        if !state.is_dynamic() {
            return Ok(dynamic);
        }
        let options = state.options;
        if let Some(loader) = options.loader
            && !options.is_shared()
        {
            state.outputs[INTERP].set([loader, b"\0"].concat());
        }
        let mut strings = vec![0];
        dynamic.name_libraries(state, &mut strings)?;
        add_symbols_for_versions(state)?;
        let (imports, exports) = choose_symbols(state);
        let first_hashed = 1 + imports.len();
        let (exports, gnu_table) = hash::gnu_table(state, exports, first_hashed);
        let all = [imports, exports].concat();
        for (index, &id) in (1..).zip(&all) {
            let name = strings.put_string(state.symbols[id].split_name().0);
            dynamic.symbols.push((id, name));
            dynamic.indices.insert(id, index);
        }
        if options.gnu_hash {
            state.outputs[GNU_HASH].set(gnu_table);
        }
        if options.sysv_hash {
            let table = hash::system_v_table(state, &all);
            state.outputs[HASH].set(table);
        }
        versions::make_tables(state, &dynamic.symbols, &mut strings)?;
        state.outputs[DYNSTR].set(strings);
        state.outputs[DYNSYM].size = (1 + all.len() as u64) * SYMBOL_BYTES;
        // Only the null symbol is local.
        state.outputs[DYNSYM].info = 1;
        state.outputs[DYNAMIC].size = dynamic.entries(state, slots).len() as u64 * DYNAMIC_BYTES;
        Ok(dynamic)
    }

    fn name_libraries(&mut self, state: &State<'_, '_>, strings: &mut Vec<u8>) -> Result<()> {
        let options = state.options;
        let mut add = |tag, text: &[u8]| {
            self.named_entries
                .push((tag, strings.put_string(text).into()));
        };
        for (_, library) in state.needed_libraries() {
            add(elf::DT_NEEDED, &library.soname);
        }
        if let Some(soname) = options.soname {
            add(elf::DT_SONAME, soname);
        }
        let mut paths = Vec::new();
        for &path in &options.run_paths {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        if !paths.is_empty() {
            let tag = if options.has_old_run_path {
                elf::DT_RPATH
            } else {
                elf::DT_RUNPATH
            };
            add(tag, &paths.join(&b':'));
        } else if !state.files.files.paths_in("LD_RUN_PATH").is_empty() {
            return unsupported("the variable LD_RUN_PATH");
        }
        Ok(())
    }

    pub fn fill(&self, state: &mut State<'_, '_>, layout: &Layout, slots: &Slots) {
        if !state.is_dynamic() {
            return;
        }
        let mut table = Vec::with_capacity(state.outputs[DYNSYM].size as usize);
        Entry::default().put(&mut table);
        for &(id, name) in &self.symbols {
            let symbol = &state.symbols[id];
            let mut entry = Entry::of(state, layout, symbol, name);
            // Other modules must take the same address for the function.
            if symbol.has(Marks::ADDRESS_IS_PLT) {
                entry.value = slots.plt_address(state, id);
                entry.kind = elf::STT_FUNC;
            }
            entry.put(&mut table);
        }
        state.outputs[DYNSYM].contents = table;
        let mut section = Vec::new();
        for (tag, value) in self.entries(state, slots) {
            section.put_u64(tag.into());
            section.put_u64(value);
        }
        state.outputs[DYNAMIC].contents = section;
    }

    /// The tag and the value of each entry of the dynamic section.
    fn entries(&self, state: &State<'_, '_>, slots: &Slots) -> Vec<(u32, u64)> {
        let mut entries = self.named_entries.clone();
        for (tag, name) in [(elf::DT_INIT, b"_init"), (elf::DT_FINI, b"_fini")] {
            if let Some(id) = state.own_symbol(name) {
                entries.push((tag, state.symbols[id].value));
            }
        }
        for &(id, address_tag, others) in TABLES {
            let output = &state.outputs[id];
            if output.is_empty() {
                continue;
            }
            entries.push((address_tag, output.address));
            entries.extend(others.iter().map(|&(tag, fact)| match fact {
                Fact::Size => (tag, output.size),
                Fact::Count => (tag, output.info.into()),
                Fact::Moves => (tag, slots.move_count as u64),
                Fact::Is(value) => (tag, value),
            }));
        }
        if state.options.is_program() {
            entries.push((elf::DT_DEBUG, 0));
        }
        let flags = flags(state, slots)
            .into_iter()
            .filter(|&(_, bits)| bits != 0);
        entries.extend(flags.map(|(tag, bits)| (tag, bits.into())));
        entries.push((elf::DT_NULL, 0));
        entries
    }
}

/// What an entry of the dynamic section says of a table.
#[derive(Clone, Copy)]
enum Fact {
    Size,
    Count,
    /// How many of the relocations only move an address.
    Moves,
    Is(u64),
}

type Table = (OutputId, u32, &'static [(u32, Fact)]);

/// Each table, the tag for its address, and the other entries that describe it.
#[rustfmt::skip]
const TABLES: &[Table] = &[
    (PREINIT_ARRAY, elf::DT_PREINIT_ARRAY, &[(elf::DT_PREINIT_ARRAYSZ, Fact::Size)]),
    (INIT_ARRAY, elf::DT_INIT_ARRAY, &[(elf::DT_INIT_ARRAYSZ, Fact::Size)]),
    (FINI_ARRAY, elf::DT_FINI_ARRAY, &[(elf::DT_FINI_ARRAYSZ, Fact::Size)]),
    (HASH, elf::DT_HASH, &[]),
    (GNU_HASH, elf::DT_GNU_HASH, &[]),
    (DYNSTR, elf::DT_STRTAB, &[(elf::DT_STRSZ, Fact::Size)]),
    (DYNSYM, elf::DT_SYMTAB, &[(elf::DT_SYMENT, Fact::Is(SYMBOL_BYTES))]),
    (GOT_PLT, elf::DT_PLTGOT, &[]),
    (RELA_PLT, elf::DT_JMPREL, &[
        (elf::DT_PLTRELSZ, Fact::Size),
        (elf::DT_PLTREL, Fact::Is(elf::DT_RELA as u64)),
    ]),
    (RELA_DYN, elf::DT_RELA, &[
        (elf::DT_RELASZ, Fact::Size),
        (elf::DT_RELAENT, Fact::Is(RELOCATION_BYTES)),
        (elf::DT_RELACOUNT, Fact::Moves),
    ]),
    (OWN_VERSIONS, elf::DT_VERDEF, &[(elf::DT_VERDEFNUM, Fact::Count)]),
    (NEEDED_VERSIONS, elf::DT_VERNEED, &[(elf::DT_VERNEEDNUM, Fact::Count)]),
    (VERSIONS, elf::DT_VERSYM, &[]),
];

fn flags(state: &State<'_, '_>, slots: &Slots) -> [(u32, u32); 2] {
    let options = state.options;
    let mut flags = 0;
    let mut more_flags = options.loader_flags;
    if options.bind_now {
        flags |= elf::DF_BIND_NOW;
        more_flags |= elf::DF_1_NOW;
    }
    if more_flags & elf::DF_1_ORIGIN != 0 {
        flags |= elf::DF_ORIGIN;
    }
    if options.is_shared() && options.symbolic == Symbolic::All {
        flags |= elf::DF_SYMBOLIC;
    }
    if options.is_shared() && slots.has_thread_offsets() {
        flags |= elf::DF_STATIC_TLS;
    }
    if options.kind == OutputKind::Pie {
        more_flags |= elf::DF_1_PIE;
    }
    [(elf::DT_FLAGS, flags), (elf::DT_FLAGS_1, more_flags)]
}

/// GNU ld exports a symbol for each version, and the lists of symbols that distributions keep have
/// those too.
fn add_symbols_for_versions(state: &mut State<'_, '_>) -> Result<()> {
    if !state.version_script.has_versions() || !state.has_loader() {
        return Ok(());
    }
    for (version, node) in (FIRST_OWN_VERSION..).zip(&state.version_script.nodes) {
        if state.symbols.find(node.name).is_some() {
            return unsupported("a symbol that has the name of a version");
        }
        let id = state.symbols.intern(node.name);
        state.symbols[id] = Symbol {
            definition: Definition::Absolute,
            kind: elf::STT_OBJECT,
            marks: Marks::EXPORTED,
            version,
            ..Symbol::undefined(node.name)
        };
    }
    Ok(())
}

/// The symbols that the loader only looks for elsewhere, and those that it can find here.
fn choose_symbols(state: &State<'_, '_>) -> (Vec<SymbolId>, Vec<SymbolId>) {
    let mut imports = Vec::new();
    let mut exports = Vec::new();
    for &id in &state.symbols.globals {
        let symbol = &state.symbols[id];
        if !symbol.has(Marks::EXPORTED | Marks::PREEMPTIBLE) || !symbol_table::is_listed(state, id)
        {
            continue;
        }
        if symbol.has(Marks::EXPORTED | Marks::ADDRESS_IS_PLT) {
            exports.push(id);
        } else if symbol.has(Marks::NAMED_TO_LOADER)
            || symbol.import.is_some()
            || state.options.is_shared()
        {
            imports.push(id);
        }
    }
    (imports, exports)
}
