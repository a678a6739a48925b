//! Links ELF objects into a program, a shared library, or an image in a running process.
//!
//! It takes GNU ld's command line and follows that linker's rules. Whatever it does not know, or
//! has doubts about, ends the link with [`Failure::Unsupported`], so that the caller can hand the
//! whole of it to `ld`. It reads only through [`Files`], and writes nothing.
//!
//! [`Linker::link`] calls the stages in their order. All that is particular to a machine is in
//! `x86_64` and `arm64`, behind `machine`: what each relocation means, how code is rewritten, and the PLT.

mod arm64;
mod collect;
mod dynamic;
mod elf;
mod explain;
mod exports;
mod failure;
mod files;
mod formula;
mod frames;
mod input;
mod instruction;
mod layout;
mod machine;
mod memory;
mod options;
mod outputs;
mod place;
mod properties;
mod provided;
mod reach;
mod relocate;
mod resolve;
mod scan;
mod search;
mod sections;
mod slots;
mod state;
mod symbol_table;
mod symbols;
mod write;
mod x86_64;

use std::path::PathBuf;

pub use failure::Failure;
pub use files::Files;
pub use memory::{Access, Image, Process, Region, ThreadData};
pub use options::{Argument, Options, OutputKind};
pub use resolve::Replacement;

use crate::dynamic::Dynamic;
use crate::failure::{Result, unsupported};
use crate::files::OpenFiles;
use crate::frames::Frames;
use crate::layout::Layout;
use crate::slots::Slots;
use crate::state::State;
use crate::symbols::Marks;

/// Where a program starts that cannot be moved.
const FIXED_BASE: u64 = 0x40_0000;

pub struct Linker<'a> {
    options: Options<'a>,
    files: OpenFiles<'a>,
    /// `__wrap_NAME` and `__real_NAME`, for each name of `--wrap`.
    wrap_names: Vec<[Vec<u8>; 2]>,
}

pub struct Output {
    pub bytes: Vec<u8>,
    /// Whole lines, ready to be shown.
    pub warnings: String,
}

/// What link-time optimization must know of a link.
pub struct Survey<'a> {
    /// The name and the bytes of each object and archive member that goes into the output.
    pub objects: Vec<(String, &'a [u8])>,
    /// The symbols that are exported, or that the command line names.
    pub wanted: Vec<Vec<u8>>,
}

impl<'a> Linker<'a> {
    pub fn new(options: Options<'a>, files: &'a dyn Files) -> Linker<'a> {
        let spellings =
            |name: &&[u8]| [b"__wrap_", b"__real_"].map(|start| [start, *name].concat());
        Linker {
            wrap_names: options.wrapped.iter().map(spellings).collect(),
            options,
            files: OpenFiles::new(files),
        }
    }

    pub fn options(&self) -> &Options<'a> {
        &self.options
    }

    /// The files that have been read.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files.paths()
    }

    /// Goes only as far as to know what is linked, and what is seen from outside.
    pub fn survey(&'a self) -> Result<Survey<'a>> {
        let mut state = self.resolve(None)?;
        exports::decide(&mut state)?;
        let globals = state.symbols.globals.iter().map(|&id| &state.symbols[id]);
        let exported = globals.filter(|symbol| symbol.has(Marks::EXPORTED));
        let mut wanted: Vec<&[u8]> = exported.map(|symbol| symbol.name).collect();
        wanted.extend(&self.options.wanted);
        wanted.extend([self.options.entry_name(), b"_init", b"_fini"]);
        let objects = state.objects.values();
        Ok(Survey {
            objects: objects
                .map(|object| (object.name.clone(), object.bytes))
                .collect(),
            wanted: wanted.into_iter().map(Vec::from).collect(),
        })
    }

    /// Makes a program or a shared library.
    pub fn link(&'a self, replacement: Option<Replacement<'a>>) -> Result<Output> {
        let mut state = self.resolve(replacement)?;
        let base = match self.options.kind {
            OutputKind::Fixed => FIXED_BASE,
            _ => 0,
        };
        let mut tables = Tables::gather(&mut state)?;
        let layout = Layout::new(&mut state, base)?;
        let bytes = tables.write(&mut state, &layout)?;
        if self.options.fatal_warnings && !state.warnings.is_empty() {
            state.warnings += "planum: error: warnings of the linker are fatal\n";
            return Err(Failure::Errors(state.warnings));
        }
        Ok(Output {
            bytes,
            warnings: state.warnings,
        })
    }

    /// Makes an image for a place that `process` picks. The kind must be [`OutputKind::Memory`].
    pub fn link_in_memory(&'a self, process: &mut dyn Process) -> Result<Image> {
        let mut state = self.resolve(None)?;
        memory::bind_to_process(&mut state, process)?;
        let mut tables = Tables::gather(&mut state)?;
        // The size must be known before there is an address to lay the image out for.
        let trial = Layout::new(&mut state, 0)?;
        let base = process
            .reserve(trial.end, trial.align)
            .map_err(Failure::error)?;
        let layout = Layout::new(&mut state, base)?;
        tables.slots.thread_module = process.thread_module();
        let bytes = tables.write(&mut state, &layout)?;
        memory::describe(&state, &layout, &tables.slots, bytes)
    }

    fn resolve(&'a self, replacement: Option<Replacement<'a>>) -> Result<State<'a, 'a>> {
        let mut state = State::new(&self.options, &self.files);
        for path in &self.options.version_scripts {
            let text = self.files.open(path).ok();
            if text
                .and_then(|text| state.version_script.read(text))
                .is_none()
            {
                return unsupported(format!("the version script {}", path.display()));
            }
        }
        resolve::resolve(&mut state, &self.wrap_names, replacement)?;
        Ok(state)
    }
}

/// What the linker adds to the sections of its inputs.
struct Tables {
    frames: Frames,
    slots: Slots,
    dynamic: Dynamic,
}

impl Tables {
    /// Decides all that goes into the output, and so the size of each section that is loaded.
    fn gather(state: &mut State<'_, '_>) -> Result<Tables> {
        properties::check_stacks(state)?;
        exports::decide(state)?;
        let mut frames = Frames::split(state)?;
        if state.options.collect_garbage {
            collect::drop_unused_sections(state, &frames)?;
        }
        place::place_sections(state)?;
        frames.place(state)?;
        provided::define(state);
        exports::mark_preemptible(state)?;
        let marks_targets = properties::merge(state)?;
        let mut slots = scan::scan(state, marks_targets)?;
        slots.set_sizes(state);
        frames.finish_placing(state, &slots);
        let dynamic = Dynamic::gather(state, &slots)?;
        write::make_room_for_notes(state);
        Ok(Tables {
            frames,
            slots,
            dynamic,
        })
    }

    fn write(&mut self, state: &mut State<'_, '_>, layout: &Layout) -> Result<Vec<u8>> {
        layout::give_symbols_addresses(state, layout.base);
        self.slots.fill(state, layout, &self.dynamic.indices);
        self.dynamic.fill(state, layout, &self.slots);
        symbol_table::fill(state, layout);
        let mut file = write::copy_sections(state, layout)?;
        relocate::apply_all(state, layout, &self.slots, &mut file)?;
        self.frames.write(state, &mut file);
        write::write_headers(state, layout, &mut file)?;
        Ok(file)
    }
}
