//! The GOT, the PLT, and the relocations that are left to the loader.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::elf::{self, Put, RELOCATION_BYTES, WORD_BYTES};
use crate::formula::{LoaderTask, SlotKind};
use crate::layout::Layout;
use crate::machine::PltShape;
use crate::options::Machine;
use crate::outputs::{DYNAMIC, GOT, GOT_PLT, PLT, RELA_DYN, RELA_PLT, SECOND_PLT};
use crate::sections::SectionId;
use crate::state::State;
use crate::symbols::{Definition, Marks, SymbolId};

/// `.got.plt` starts with the address of the dynamic section, and two words for the loader.
const RESERVED_WORDS: u64 = 3;

/// A word of an input section that the loader must fill with an address.
pub struct WordToLoad {
    pub section: SectionId,
    pub offset: u64,
    pub symbol: SymbolId,
    pub addend: i64,
}

struct LoaderRelocation {
    address: u64,
    task: LoaderTask,
    symbol: Option<SymbolId>,
    addend: u64,
}

/// A word of the GOT: its value, or the addend of the task that the loader has with it.
struct GotWord {
    value: u64,
    task: Option<LoaderTask>,
}

#[derive(Default)]
pub struct Slots {
    /// Whether the PLT must mark the targets of indirect branches.
    pub marks_targets: bool,
    /// Whether code counts from `_GLOBAL_OFFSET_TABLE_`.
    pub needs_table: bool,
    /// The variables of libraries that the loader copies into the program.
    pub copies: Vec<SymbolId>,
    /// For an image in memory, what `__tls_get_addr` is given as the module.
    pub thread_module: u64,
    /// How many of the loader's relocations only move an address. They come first.
    pub move_count: usize,
    plt_shape: PltShape,
    got: Vec<(SymbolId, SlotKind)>,
    got_offsets: FxHashMap<(Option<SymbolId>, SlotKind), u64>,
    plt: Vec<SymbolId>,
    plt_numbers: FxHashMap<SymbolId, u64>,
    words: Vec<WordToLoad>,
}

/// One entry serves for the output's own module, whichever symbol asks.
fn got_key(symbol: SymbolId, kind: SlotKind) -> (Option<SymbolId>, SlotKind) {
    ((kind != SlotKind::OwnModule).then_some(symbol), kind)
}

fn name_to_loader(state: &mut State<'_, '_>, id: SymbolId) {
    let symbol = &mut state.symbols[id];
    if symbol.has(Marks::PREEMPTIBLE) {
        symbol.marks |= Marks::NAMED_TO_LOADER;
    }
}

impl Slots {
    pub fn new(plt_shape: PltShape, marks_targets: bool) -> Slots {
        Slots {
            plt_shape,
            marks_targets,
            ..Slots::default()
        }
    }

    pub fn add_slot(&mut self, state: &mut State<'_, '_>, symbol: SymbolId, kind: SlotKind) {
        let words = match kind {
            SlotKind::Address | SlotKind::ThreadOffset => 1,
            SlotKind::ModuleAndOffset | SlotKind::OwnModule | SlotKind::Descriptor => 2,
        };
        if let Entry::Vacant(entry) = self.got_offsets.entry(got_key(symbol, kind)) {
            self.got.push((symbol, kind));
            name_to_loader(state, symbol);
            entry.insert(state.outputs[GOT].allocate(words * WORD_BYTES, WORD_BYTES));
        }
    }

    pub fn add_plt_entry(&mut self, state: &mut State<'_, '_>, symbol: SymbolId) {
        if !state.symbols[symbol].has(Marks::IN_PLT) {
            state.symbols[symbol].marks |= Marks::IN_PLT;
            name_to_loader(state, symbol);
            self.plt.push(symbol);
        }
    }

    pub fn add_word(&mut self, state: &mut State<'_, '_>, word: WordToLoad) {
        name_to_loader(state, word.symbol);
        self.words.push(word);
    }

    pub fn set_sizes(&mut self, state: &mut State<'_, '_>) {
        // A resolver may call through the PLT, so the other entries must be ready before it runs.
        self.plt.sort_by_key(|&id| state.symbols[id].is_indirect());
        self.plt_numbers = self.plt.iter().copied().zip(0..).collect();
        let count = self.plt.len() as u64;
        if count > 0 {
            state.outputs[PLT].size =
                self.plt_shape.header_bytes + count * self.plt_shape.entry_bytes;
        }
        if self.plt_shape.has_second {
            state.outputs[SECOND_PLT].size = count * self.plt_shape.entry_bytes;
        }
        if count > 0 || self.needs_table || state.is_dynamic() {
            state.outputs[GOT_PLT].size = (RESERVED_WORDS + count) * WORD_BYTES;
        }
        if state.options.is_in_memory() {
            return;
        }
        let mut tasks = self.words.len() + self.copies.len();
        for &(symbol, kind) in &self.got {
            // Which words have tasks does not depend on any address.
            let words = self.got_words(state, &Layout::default(), symbol, kind);
            tasks += words
                .iter()
                .flatten()
                .filter(|word| word.task.is_some())
                .count();
        }
        state.outputs[RELA_DYN].size = tasks as u64 * RELOCATION_BYTES;
        state.outputs[RELA_PLT].size = count * RELOCATION_BYTES;
    }

    pub fn slot_address(&self, state: &State<'_, '_>, symbol: SymbolId, kind: SlotKind) -> u64 {
        state.outputs[GOT].address + self.got_offsets[&got_key(symbol, kind)]
    }

    pub fn plt_address(&self, state: &State<'_, '_>, symbol: SymbolId) -> u64 {
        let first = if self.plt_shape.has_second {
            state.outputs[SECOND_PLT].address
        } else {
            state.outputs[PLT].address + self.plt_shape.header_bytes
        };
        first + self.plt_numbers[&symbol] * self.plt_shape.entry_bytes
    }

    /// The address that code sees for a symbol plus an addend.
    #[inline]
    pub fn address_of(&self, state: &State<'_, '_>, id: SymbolId, addend: i64) -> u64 {
        let symbol = &state.symbols[id];
        if symbol.has(Marks::ADDRESS_IS_PLT) {
            return self.plt_address(state, id).wrapping_add_signed(addend);
        }
        // Where strings are merged, it is the addend that says which one is meant.
        if symbol.kind == elf::STT_SECTION
            && let Definition::Section(section) = symbol.definition
            && let Some(address) = state.address_in(section, addend as u64)
        {
            return address;
        }
        symbol.value.wrapping_add_signed(addend)
    }

    /// The slot of each function that a resolver picks, and that resolver.
    pub fn resolvers(&self, state: &State<'_, '_>) -> Vec<(u64, u64)> {
        let entries = (0..)
            .zip(&self.plt)
            .map(|(number, &id)| (number, &state.symbols[id]));
        let indirect = entries.filter(|(_, symbol)| symbol.is_indirect());
        indirect
            .map(|(number, symbol)| (plt_slot(state, number), symbol.value))
            .collect()
    }

    fn got_words(
        &self,
        state: &State<'_, '_>,
        layout: &Layout,
        id: SymbolId,
        kind: SlotKind,
    ) -> [Option<GotWord>; 2] {
        let options = state.options;
        let symbol = &state.symbols[id];
        let known = |value| Some(GotWord { value, task: None });
        let loaded = |task, value| {
            let task = Some(task);
            Some(GotWord { value, task })
        };
        let module = if options.is_in_memory() {
            known(self.thread_module)
        } else {
            loaded(LoaderTask::Module, 0)
        };
        let is_preemptible = symbol.has(Marks::PREEMPTIBLE);
        let in_block = layout.module_offset(symbol.value);
        match kind {
            SlotKind::Address if is_preemptible => [loaded(LoaderTask::AddressInGot, 0), None],
            SlotKind::Address if options.is_movable() && !symbol.is_absolute() => [
                loaded(LoaderTask::Move, self.address_of(state, id, 0)),
                None,
            ],
            SlotKind::Address => [known(self.address_of(state, id, 0)), None],
            SlotKind::ThreadOffset if is_preemptible => [loaded(LoaderTask::ThreadOffset, 0), None],
            SlotKind::ThreadOffset if options.is_shared() => {
                [loaded(LoaderTask::ThreadOffset, in_block), None]
            }
            SlotKind::ThreadOffset => [known(layout.thread_offset(symbol.value)), None],
            SlotKind::ModuleAndOffset if is_preemptible => {
                [module, loaded(LoaderTask::ModuleOffset, 0)]
            }
            SlotKind::ModuleAndOffset => [module, known(in_block)],
            SlotKind::OwnModule => [module, known(0)],
            SlotKind::Descriptor if is_preemptible => [loaded(LoaderTask::Descriptor, 0), known(0)],
            SlotKind::Descriptor => [loaded(LoaderTask::Descriptor, in_block), known(0)],
        }
    }

    /// Whether code finds thread-local variables at fixed offsets from the thread pointer.
    pub fn has_thread_offsets(&self) -> bool {
        self.got
            .iter()
            .any(|&(_, kind)| kind == SlotKind::ThreadOffset)
    }

    /// `indices` gives each symbol's place in the dynamic symbol table.
    pub fn fill(
        &mut self,
        state: &mut State<'_, '_>,
        layout: &Layout,
        indices: &FxHashMap<SymbolId, u32>,
    ) {
        let mut tasks = self.fill_got(state, layout);
        for word in &self.words {
            let address = state
                .address_in(word.section, word.offset)
                .unwrap_or_default();
            tasks.push(if state.symbols[word.symbol].has(Marks::PREEMPTIBLE) {
                LoaderRelocation {
                    addend: word.addend as u64,
                    ..LoaderRelocation::naming(address, LoaderTask::Address, word.symbol)
                }
            } else {
                let target = self.address_of(state, word.symbol, word.addend);
                LoaderRelocation::of_value(address, LoaderTask::Move, target)
            });
        }
        for &id in &self.copies {
            tasks.push(LoaderRelocation::naming(
                state.symbols[id].value,
                LoaderTask::Copy,
                id,
            ));
        }
        // The loader remembers the last symbol that it has looked up.
        tasks.sort_by_key(|task| {
            (
                task.task != LoaderTask::Move,
                task.symbol.map(SymbolId::as_u32),
            )
        });
        self.move_count = tasks.partition_point(|task| task.task == LoaderTask::Move);
        let plt_tasks = self.fill_plt(state);
        if !state.options.is_in_memory() {
            state.outputs[RELA_DYN].contents = encode(state.options.machine, &tasks, indices);
            state.outputs[RELA_PLT].contents = encode(state.options.machine, &plt_tasks, indices);
        }
    }

    fn fill_got(&self, state: &mut State<'_, '_>, layout: &Layout) -> Vec<LoaderRelocation> {
        let mut table = Vec::new();
        let mut tasks = Vec::with_capacity(self.got.len() + self.words.len());
        for &(id, kind) in &self.got {
            let is_named = state.symbols[id].has(Marks::PREEMPTIBLE) && kind != SlotKind::OwnModule;
            for word in self
                .got_words(state, layout, id, kind)
                .into_iter()
                .flatten()
            {
                if let Some(task) = word.task {
                    tasks.push(LoaderRelocation {
                        address: state.outputs[GOT].address + table.len() as u64,
                        task,
                        symbol: is_named.then_some(id),
                        addend: word.value,
                    });
                }
                table.put_u64(word.value);
            }
        }
        state.outputs[GOT].contents = table;
        tasks
    }

    fn fill_plt(&self, state: &mut State<'_, '_>) -> Vec<LoaderRelocation> {
        let mut tasks = Vec::with_capacity(self.plt.len());
        if state.outputs[GOT_PLT].is_empty() {
            return tasks;
        }
        let mut table = Vec::new();
        if state.is_dynamic() {
            table.put_u64(state.outputs[DYNAMIC].address);
        }
        table.resize((RESERVED_WORDS * WORD_BYTES) as usize, 0);
        let slots: Vec<u64> = (0..self.plt.len() as u64)
            .map(|number| plt_slot(state, number))
            .collect();
        let addresses = [PLT, SECOND_PLT, GOT_PLT].map(|id| state.outputs[id].address);
        let code = match self.plt.is_empty() {
            true => Default::default(),
            false => state
                .options
                .machine
                .plt(addresses, &slots, self.marks_targets),
        };
        for ((&id, slot), lazy_half) in self.plt.iter().zip(slots).zip(code.lazy_targets) {
            let symbol = &state.symbols[id];
            let is_bound = state.options.is_in_memory();
            table.put_u64(if is_bound { symbol.value } else { lazy_half });
            tasks.push(if symbol.is_indirect() {
                LoaderRelocation::of_value(slot, LoaderTask::CallResolver, symbol.value)
            } else {
                LoaderRelocation::naming(slot, LoaderTask::AddressForPlt, id)
            });
        }
        state.outputs[GOT_PLT].contents = table;
        state.outputs[PLT].contents = code.first;
        state.outputs[SECOND_PLT].contents = code.second;
        tasks
    }
}

fn plt_slot(state: &State<'_, '_>, number: u64) -> u64 {
    state.outputs[GOT_PLT].address + (RESERVED_WORDS + number) * WORD_BYTES
}

impl LoaderRelocation {
    fn naming(address: u64, task: LoaderTask, symbol: SymbolId) -> LoaderRelocation {
        LoaderRelocation {
            symbol: Some(symbol),
            ..LoaderRelocation::of_value(address, task, 0)
        }
    }

    fn of_value(address: u64, task: LoaderTask, addend: u64) -> LoaderRelocation {
        LoaderRelocation {
            address,
            task,
            symbol: None,
            addend,
        }
    }
}

fn encode(
    machine: Machine,
    relocations: &[LoaderRelocation],
    indices: &FxHashMap<SymbolId, u32>,
) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(relocations.len() * RELOCATION_BYTES as usize);
    for relocation in relocations {
        bytes.put_u64(relocation.address);
        bytes.put_u32(machine.loader_relocation(relocation.task));
        bytes.put_u32(relocation.symbol.map_or(0, |symbol| indices[&symbol]));
        bytes.put_u64(relocation.addend);
    }
    bytes
}
