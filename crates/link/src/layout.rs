//! Gives each output section its address and its place in the file, and makes the segments.
//!
//! There are up to four segments to load: the loader's own tables, code, constants, and data. With
//! small pages, code shares no page of the file with anything else. The data starts with what the loader makes
//! read-only when it is done (RELRO), which is shifted so that it ends with a page.

use crate::elf::{self, HEADER_BYTES, SEGMENT_BYTES};
use crate::failure::{Result, unsupported};
use crate::outputs::{self, OutputSection};
use crate::sections::OutputId;
use crate::state::State;
use crate::symbols::Definition;

/// Code cannot reach further than this, in the code model that compilers use by default.
const LARGEST_IMAGE: u64 = 1 << 31;
const STACK_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Default)]
pub struct Segment {
    /// One of `PT_*`.
    pub kind: u32,
    /// The bits `PF_*`.
    pub flags: u32,
    pub file_offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub size: u64,
    pub align: u64,
}

#[derive(Default)]
pub struct Layout {
    /// All the output sections, in the order of the file.
    pub order: Vec<OutputId>,
    pub segments: Vec<Segment>,
    pub base: u64,
    /// The address after all that is loaded, and the alignment that the base needs.
    pub end: u64,
    pub align: u64,
    /// The offset in the file after all that is loaded.
    pub loaded_bytes: u64,
    /// The block of thread-local variables.
    pub thread_block: Segment,
    /// Where a program's block starts, from the thread pointer.
    thread_block_offset: u64,
    pub page_bytes: u64,
}

/// The first standard section of each segment that is loaded, and the segment's rights.
const PARTS: [(OutputId, u32); 4] = [
    (outputs::INTERP, elf::PF_R),
    (outputs::INIT, elf::PF_R | elf::PF_X),
    (outputs::RODATA, elf::PF_R),
    (outputs::TDATA, elf::PF_R | elf::PF_W),
];

/// The segments that only tell the loader or the unwinder where some sections are.
const TABLE_SEGMENTS: [(u32, &[OutputId]); 3] = [
    (elf::PT_TLS, &[outputs::TDATA, outputs::TBSS]),
    (elf::PT_GNU_PROPERTY, &[outputs::PROPERTIES]),
    (elf::PT_GNU_EH_FRAME, &[outputs::FRAME_INDEX]),
];

impl Layout {
    pub fn new(state: &mut State<'_, '_>, base: u64) -> Result<Layout> {
        let mut order: Vec<OutputId> = state.outputs.keys().collect();
        order.sort_by_key(|&id| state.outputs[id].anchor);
        if order.len() >= elf::SHN_LORESERVE.into() {
            return unsupported("so many sections");
        }
        let page_bytes = state.options.machine.page_bytes();
        let mut layout = Layout {
            order,
            base,
            align: page_bytes,
            page_bytes,
            ..Layout::default()
        };
        layout.number_sections(state);
        // The thread's block is aligned as a whole.
        let thread_align = state.outputs[outputs::TBSS].align;
        state.outputs[outputs::TDATA].align = state.outputs[outputs::TDATA].align.max(thread_align);
        // The headers come first, so their number must be known before any address.
        let count = layout.make_segments(state).len() as u64;
        layout.assign_addresses(state, HEADER_BYTES + count * SEGMENT_BYTES);
        if layout.end - base > LARGEST_IMAGE {
            return unsupported("an output of more than 2 GiB");
        }
        layout.segments = layout.make_segments(state);
        let mut segments = layout.segments.iter();
        let thread_block = segments.find(|segment| segment.kind == elf::PT_TLS);
        layout.thread_block = thread_block.copied().unwrap_or_default();
        let Segment { size, align, .. } = layout.thread_block;
        layout.thread_block_offset = state
            .options
            .machine
            .thread_block_offset(size, align.max(1));
        Ok(layout)
    }

    /// A thread-local variable's offset in the block, from its address in the image.
    pub fn module_offset(&self, address: u64) -> u64 {
        address.wrapping_sub(self.thread_block.address)
    }

    pub fn thread_offset(&self, address: u64) -> u64 {
        self.module_offset(address)
            .wrapping_add(self.thread_block_offset)
    }

    fn number_sections(&self, state: &mut State<'_, '_>) {
        let mut count = 0;
        for &id in &self.order {
            let output = &mut state.outputs[id];
            count += u16::from(!output.is_empty());
            output.index = count.max(1);
        }
    }

    /// The sections whose anchors run from `first` up to `end`.
    fn between(&self, state: &State<'_, '_>, first: OutputId, end: OutputId) -> &[OutputId] {
        let place_of = |anchor| {
            self.order
                .partition_point(|&id| state.outputs[id].anchor < anchor)
        };
        &self.order[place_of(first)..place_of(end)]
    }

    fn part(&self, state: &State<'_, '_>, number: usize) -> &[OutputId] {
        let end = PARTS
            .get(number + 1)
            .map_or(outputs::COMMENT, |part| part.0);
        self.between(state, PARTS[number].0, end)
    }

    /// The sections that become read-only once the loader is done with them.
    fn relro(&self, state: &State<'_, '_>) -> &[OutputId] {
        let end = match state.options {
            options if options.no_relro => outputs::TDATA,
            options if options.bind_now => outputs::DATA,
            _ => outputs::GOT_PLT,
        };
        self.between(state, outputs::TDATA, end)
    }

    fn assign_addresses(&mut self, state: &mut State<'_, '_>, header_bytes: u64) {
        let mut address = self.base + header_bytes;
        let mut file_end = header_bytes;
        for (number, (first, _)) in PARTS.into_iter().enumerate() {
            let sections = self.part(state, number).to_vec();
            let align = alignment_of(state, &sections).max(self.page_bytes);
            self.align = self.align.max(align);
            let mut relro: &[OutputId] = &[];
            // An address less this is an offset in the file.
            let mut shift = self.base;
            if number > 0 {
                address = address.next_multiple_of(align);
                let mut offset = file_end.next_multiple_of(align);
                if first == outputs::TDATA {
                    relro = self.relro(state);
                    let lead = lead_of_relro(state, relro);
                    address += lead;
                    // Constants may share a page of the file with data, but code may not.
                    let follows_constants = has_any(state, self.part(state, number - 1));
                    offset += lead;
                    if follows_constants && offset >= file_end + align {
                        offset -= align;
                    }
                } else if !state.options.machine.separates_code() {
                    offset = file_end;
                    address += file_end % align;
                }
                shift = address.wrapping_sub(offset);
            }
            address = place_in_turn(state, relro, address);
            if has_any(state, relro) {
                address = address.next_multiple_of(self.page_bytes);
            }
            address = place_in_turn(state, &sections[relro.len()..], address);
            for id in sections {
                let output = &mut state.outputs[id];
                output.file_offset = output.address.wrapping_sub(shift);
                if output.has_contents() && !output.is_empty() {
                    file_end = output.file_offset + output.size;
                }
            }
        }
        self.end = address;
        self.loaded_bytes = file_end;
    }

    fn make_segments(&self, state: &State<'_, '_>) -> Vec<Segment> {
        let over = |kind, flags, sections: &[OutputId]| cover(state, kind, flags, sections);
        let read_write = elf::PF_R | elf::PF_W;
        let mut segments = Vec::new();
        if let Some(loader) = over(elf::PT_INTERP, elf::PF_R, &[outputs::INTERP]) {
            let table_bytes = loader.file_offset.saturating_sub(HEADER_BYTES);
            segments.push(Segment {
                kind: elf::PT_PHDR,
                flags: elf::PF_R,
                file_offset: HEADER_BYTES,
                address: self.base + HEADER_BYTES,
                file_size: table_bytes,
                size: table_bytes,
                align: elf::WORD_BYTES,
            });
            segments.push(loader);
        }
        segments.extend((0..PARTS.len()).filter_map(|number| self.loaded_segment(state, number)));
        segments.extend(over(elf::PT_DYNAMIC, read_write, &[outputs::DYNAMIC]));
        for &id in self.part(state, 0) {
            if state.outputs[id].kind == elf::SHT_NOTE {
                segments.extend(over(elf::PT_NOTE, elf::PF_R, &[id]));
            }
        }
        for (kind, sections) in TABLE_SEGMENTS {
            segments.extend(over(kind, elf::PF_R, sections));
        }
        let runs_stack = state.options.executable_stack == Some(true);
        segments.push(Segment {
            kind: elf::PT_GNU_STACK,
            flags: read_write | if runs_stack { elf::PF_X } else { 0 },
            size: state.options.stack_size,
            align: STACK_ALIGNMENT,
            ..Segment::default()
        });
        if let Some(mut relro) = over(elf::PT_GNU_RELRO, elf::PF_R, self.relro(state)) {
            // The loader protects only whole pages.
            relro.size =
                (relro.address + relro.size).next_multiple_of(self.page_bytes) - relro.address;
            relro.align = 1;
            segments.push(relro);
        }
        segments
    }

    fn loaded_segment(&self, state: &State<'_, '_>, number: usize) -> Option<Segment> {
        let sections = self.part(state, number);
        let mut segment = cover(state, elf::PT_LOAD, PARTS[number].1, sections);
        // The first also holds the headers, and so exists even with no section.
        if number == 0 {
            let last = &state.outputs[*sections.last()?];
            let first = segment.get_or_insert_default();
            first.kind = elf::PT_LOAD;
            first.flags = elf::PF_R;
            first.address = self.base;
            first.file_offset = 0;
            first.file_size = last.file_offset + last.size;
            first.size = first.file_size;
        }
        let mut segment = segment?;
        segment.align = segment.align.max(self.page_bytes);
        Some(segment)
    }
}

/// Whether a section takes room in the image. The zeros of `.tbss` are only in each thread's copy.
fn takes_room(output: &OutputSection<'_>) -> bool {
    !output.is_empty() && output.anchor != outputs::TBSS
}

fn has_any(state: &State<'_, '_>, sections: &[OutputId]) -> bool {
    sections.iter().any(|&id| takes_room(&state.outputs[id]))
}

fn alignment_of(state: &State<'_, '_>, sections: &[OutputId]) -> u64 {
    let outputs = sections.iter().map(|&id| &state.outputs[id]);
    let present = outputs.filter(|output| !output.is_empty());
    present.map(|output| output.align).max().unwrap_or(1)
}

/// Gives the sections addresses from `address` on, and returns the one after them.
fn place_in_turn(state: &mut State<'_, '_>, sections: &[OutputId], mut address: u64) -> u64 {
    for &id in sections {
        let output = &mut state.outputs[id];
        output.address = address;
        if !output.is_empty() {
            output.address = address.next_multiple_of(output.align);
        }
        if takes_room(output) {
            address = output.end();
        }
    }
    address
}

/// How far into a page the sections must start, to end as near as they can to the end of one.
fn lead_of_relro(state: &mut State<'_, '_>, sections: &[OutputId]) -> u64 {
    let size = place_in_turn(state, sections, 0);
    let slack = size.next_multiple_of(state.options.machine.page_bytes()) - size;
    slack - slack % alignment_of(state, sections)
}

/// The segment that holds these sections, unless all are empty.
fn cover(state: &State<'_, '_>, kind: u32, flags: u32, sections: &[OutputId]) -> Option<Segment> {
    let outputs = sections.iter().map(|&id| &state.outputs[id]);
    let counts = |output: &&OutputSection<'_>| match kind {
        elf::PT_TLS => !output.is_empty(),
        _ => takes_room(output),
    };
    let mut present = outputs.filter(counts).peekable();
    let first = present.peek()?;
    let mut segment = Segment {
        kind,
        flags,
        file_offset: first.file_offset,
        address: first.address,
        align: alignment_of(state, sections),
        ..Segment::default()
    };
    for output in present {
        segment.size = output.end().saturating_sub(segment.address);
        if output.has_contents() {
            segment.file_size = segment.size;
        }
    }
    Some(segment)
}

pub fn give_symbols_addresses(state: &mut State<'_, '_>, base: u64) {
    for id in state.symbols.all.keys() {
        let symbol = &state.symbols[id];
        let address = match symbol.definition {
            Definition::Section(section) => state.address_in(section, symbol.value).unwrap_or(0),
            Definition::FileStart => base,
            Definition::StartOf(output) => state.outputs[output].address + symbol.value,
            Definition::EndOf(output) => state.outputs[output].end(),
            Definition::Absolute | Definition::Elsewhere => symbol.value,
            Definition::Undefined | Definition::Common(_) => 0,
        };
        state.symbols[id].value = address;
    }
}
