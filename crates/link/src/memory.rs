//! Links for one place in a running process.
//!
//! Every address is known beforehand, so the image needs no loader: it is an ELF program at a fixed
//! address, whose GOT is already filled. A debugger can read it as it is.

use std::ops::Range;
use std::path::Path;

use crate::elf;
use crate::failure::{Failure, Result};
use crate::layout::{Layout, Segment};
use crate::outputs::{FINI, FINI_ARRAY, FRAMES, INIT, INIT_ARRAY};
use crate::provided;
use crate::sections::OutputId;
use crate::slots::Slots;
use crate::state::State;
use crate::symbols::{Definition, Marks};

/// The process that an image is for. An error is a message for the user.
pub trait Process {
    /// Makes the symbols of a shared library known to [`Process::address_of`].
    fn open_library(&mut self, path: &Path) -> std::result::Result<(), String>;

    fn address_of(&mut self, name: &[u8], version: Option<&[u8]>) -> Option<u64>;

    /// Sets aside `size` bytes of address space, and returns their address.
    fn reserve(&mut self, size: u64, align: u64) -> std::result::Result<u64, String>;

    /// What the image is to pass to `__tls_get_addr` as its module.
    fn thread_module(&self) -> u64;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadAndRun,
}

/// Whole pages that the program may not write.
pub struct Region {
    pub addresses: Range<u64>,
    pub access: Access,
}

/// What each thread's copy of the thread-local variables starts as.
#[derive(Clone, Copy, Default)]
pub struct ThreadData {
    /// The place and the size of the part that is not zeros.
    pub address: u64,
    pub initialized_size: u64,
    pub size: u64,
    pub align: u64,
}

pub struct Image {
    /// An ELF file.
    pub file: Vec<u8>,
    /// The bytes of the file that go into memory, each run with its address. The rest is zeros.
    pub contents: Vec<(u64, Range<usize>)>,
    pub regions: Vec<Region>,
    /// The words that must be filled with what a function returns, each with that function.
    pub resolvers: Vec<(u64, u64)>,
    /// The addresses of `.init_array`, `.fini_array` and `.eh_frame`.
    pub constructors: Range<u64>,
    pub destructors: Range<u64>,
    pub frames: Range<u64>,
    pub thread_data: ThreadData,
    /// The global symbols, but for thread-local variables.
    pub symbols: Vec<(Vec<u8>, u64)>,
    /// Each thread-local global, with its offset in the block.
    pub thread_symbols: Vec<(Vec<u8>, u64)>,
    /// Whole lines, ready to be shown.
    pub warnings: String,
}

/// Gives each symbol that the objects lack its address in the process, if it has one there.
pub fn bind_to_process(state: &mut State<'_, '_>, process: &mut dyn Process) -> Result<()> {
    for (_, library) in state.needed_libraries() {
        process
            .open_library(&library.path)
            .map_err(Failure::error)?;
    }
    for index in 0..state.symbols.globals.len() {
        let id = state.symbols.globals[index];
        let symbol = &state.symbols[id];
        // The process has its own `_end`, and its own sections.
        let is_linkers = symbol.is_undefined() && provided::may_define(state, symbol.name);
        if symbol.is_own() || !symbol.has(Marks::REFERENCED) || is_linkers {
            continue;
        }
        let (name, version) = symbol.split_name();
        let address = process.address_of(name, version);
        let symbol = &mut state.symbols[id];
        symbol.import = None;
        symbol.value = address.unwrap_or(0);
        symbol.definition = match address {
            Some(_) => Definition::Elsewhere,
            None => Definition::Undefined,
        };
    }
    Ok(())
}

pub fn describe(
    state: &State<'_, '_>,
    layout: &Layout,
    slots: &Slots,
    file: Vec<u8>,
) -> Result<Image> {
    if !state.outputs[INIT].is_empty() || !state.outputs[FINI].is_empty() {
        return Err(Failure::error("code in .init or .fini cannot be loaded"));
    }
    let addresses_of = |id: OutputId| state.outputs[id].address..state.outputs[id].end();
    let block = layout.thread_block;
    let mut image = Image {
        file,
        contents: Vec::new(),
        regions: Vec::new(),
        resolvers: slots.resolvers(state),
        constructors: addresses_of(INIT_ARRAY),
        destructors: addresses_of(FINI_ARRAY),
        frames: addresses_of(FRAMES),
        thread_data: ThreadData {
            address: block.address,
            initialized_size: block.file_size,
            size: block.size,
            align: block.align,
        },
        symbols: Vec::new(),
        thread_symbols: Vec::new(),
        warnings: state.warnings.clone(),
    };
    // No code reads the first segment, which holds the headers.
    for segment in &layout.segments {
        if segment.address != layout.base {
            image.add_segment(segment, layout.page_bytes);
        }
    }
    image.add_symbols(state, layout, slots);
    Ok(image)
}

impl Image {
    fn add_segment(&mut self, segment: &Segment, page_bytes: u64) {
        if segment.kind == elf::PT_LOAD && segment.file_size > 0 {
            let start = segment.file_offset as usize;
            let in_file = start..start + segment.file_size as usize;
            self.contents.push((segment.address, in_file));
        }
        let is_mapped = matches!(segment.kind, elf::PT_LOAD | elf::PT_GNU_RELRO);
        if !is_mapped || segment.flags & elf::PF_W != 0 {
            return;
        }
        let access = match segment.flags & elf::PF_X {
            0 => Access::Read,
            _ => Access::ReadAndRun,
        };
        let start = segment.address - segment.address % page_bytes;
        let end = (segment.address + segment.size).next_multiple_of(page_bytes);
        match self.regions.last_mut() {
            // Neighbours with the same rights cost one system call.
            Some(last) if last.access == access => last.addresses.end = end,
            _ => self.regions.push(Region {
                addresses: start..end,
                access,
            }),
        }
    }

    fn add_symbols(&mut self, state: &State<'_, '_>, layout: &Layout, slots: &Slots) {
        for &id in &state.symbols.globals {
            let symbol = &state.symbols[id];
            if !symbol.is_own() || state.is_dropped(id) {
                continue;
            }
            let name = symbol.name.to_vec();
            if symbol.kind == elf::STT_TLS {
                let offset = layout.module_offset(symbol.value);
                self.thread_symbols.push((name, offset));
            } else {
                self.symbols.push((name, slots.address_of(state, id, 0)));
            }
        }
    }
}
