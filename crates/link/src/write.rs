//! Puts the file together.

use crate::elf::{self, HEADER_BYTES, Put, SECTION_BYTES, SEGMENT_BYTES, WORD_BYTES, text};
use crate::failure::{Result, unsupported};
use crate::layout::Layout;
use crate::outputs::{self, BUILD_ID, OutputSection, SHSTRTAB};
use crate::properties::note_header;
use crate::sections::{OutputId, Section};
use crate::state::State;

/// A hash of the whole file, of 128 bits.
const BUILD_ID_BYTES: usize = 16;
/// The file is put together in memory.
const LARGEST_FILE: u64 = 1 << 32;

/// Gives the last sections a size, so that they are numbered along with the others.
pub fn make_room_for_notes(state: &mut State<'_, '_>) {
    if state.options.build_id {
        let mut note = note_header(elf::NT_GNU_BUILD_ID, BUILD_ID_BYTES);
        note.extend([0; BUILD_ID_BYTES]);
        state.outputs[BUILD_ID].set(note);
    }
    if !state.options.strip_symbols {
        state.outputs[outputs::SYMTAB].size = elf::SYMBOL_BYTES;
        state.outputs[outputs::STRTAB].size = 1;
    }
    state.outputs[SHSTRTAB].size = 1;
}

/// The sections that get a header.
fn present<'s, 'a>(
    state: &'s State<'_, 'a>,
    layout: &'s Layout,
) -> impl Iterator<Item = (OutputId, &'s OutputSection<'a>)> {
    let all = layout.order.iter().map(|&id| (id, &state.outputs[id]));
    all.filter(|(_, output)| !output.is_empty())
}

/// The file with the bytes of each section in place, and room for the headers.
pub fn copy_sections(state: &mut State<'_, '_>, layout: &Layout) -> Result<Vec<u8>> {
    let mut names = vec![0];
    let mut header_count = 1;
    for (_, output) in present(state, layout) {
        names.put_string(output.name);
        header_count += 1;
    }
    state.outputs[SHSTRTAB].set(names);
    let mut end = layout.loaded_bytes;
    for &id in &layout.order {
        let output = &mut state.outputs[id];
        if !output.has(elf::SHF_ALLOC) && !output.is_empty() {
            output.file_offset = end.next_multiple_of(output.align);
            end = output.file_offset + output.size;
        }
    }
    let size = end.next_multiple_of(WORD_BYTES) + header_count * SECTION_BYTES;
    if size > LARGEST_FILE {
        return unsupported("an output of more than 4 GiB");
    }
    let padding = state.options.machine.code_padding();
    let mut file = vec![0; size as usize];
    for (_, output) in present(state, layout).filter(|(_, output)| output.has_contents()) {
        let bytes = &mut file[output.file_range()];
        bytes[..output.contents.len()].copy_from_slice(&output.contents);
        let mut filled = output.contents.len();
        for &member in &output.members {
            let section = &state.sections[member];
            if output.has(elf::SHF_EXECINSTR) && section.pieces.is_empty() {
                for at in filled..section.offset as usize {
                    bytes[at] = padding[at % padding.len()];
                }
            }
            filled = filled.max(copy_member(section, bytes));
        }
    }
    Ok(file)
}

/// Returns the offset after the last byte that the section has in `bytes`.
fn copy_member(section: &Section<'_>, bytes: &mut [u8]) -> usize {
    if section.pieces.is_empty() {
        bytes[section.offset as usize..][..section.bytes.len()].copy_from_slice(section.bytes);
        return (section.offset + section.size) as usize;
    }
    let mut end = 0;
    for piece in &section.pieces {
        if let Some(offset) = piece.output_offset {
            let source = &section.bytes[piece.input_offset as usize..][..piece.size as usize];
            bytes[offset as usize..][..source.len()].copy_from_slice(source);
            end = end.max(offset as usize + source.len());
        }
    }
    end
}

/// Writes the three tables of headers, and last of all the build id.
pub fn write_headers(state: &State<'_, '_>, layout: &Layout, file: &mut [u8]) -> Result<()> {
    let sections = section_headers(state, layout);
    let sections_start = file.len() - sections.len();
    file[sections_start..].copy_from_slice(&sections);

    let mut start = file_header(state, layout, sections_start as u64)?;
    for segment in &layout.segments {
        start.put_u32(segment.kind);
        start.put_u32(segment.flags);
        start.put_u64(segment.file_offset);
        // The address, and the physical address.
        start.put_u64(segment.address);
        start.put_u64(segment.address);
        start.put_u64(segment.file_size);
        start.put_u64(segment.size);
        start.put_u64(segment.align);
    }
    file[..start.len()].copy_from_slice(&start);

    if state.options.build_id {
        let hash = xxhash_rust::xxh3::xxh3_128(file).to_le_bytes();
        let end = state.outputs[BUILD_ID].file_range().end;
        file[end - BUILD_ID_BYTES..end].copy_from_slice(&hash);
    }
    Ok(())
}

fn entry_address(state: &State<'_, '_>) -> Result<u64> {
    let options = state.options;
    match state.own_symbol(options.entry_name()) {
        Some(id) => Ok(state.symbols[id].value),
        None if !options.is_program() && options.entry.is_none() => Ok(0),
        None => unsupported(format!(
            "the missing entry '{}'",
            text(options.entry_name())
        )),
    }
}

fn file_header(state: &State<'_, '_>, layout: &Layout, sections_start: u64) -> Result<Vec<u8>> {
    let has_gnu_symbols =
        state.symbols.all.values().any(|symbol| {
            symbol.kind == elf::STT_GNU_IFUNC || symbol.binding == elf::STB_GNU_UNIQUE
        });
    let mut header = Vec::from(elf::ELFMAG);
    header.extend([elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT]);
    header.push(if has_gnu_symbols {
        elf::ELFOSABI_GNU
    } else {
        elf::ELFOSABI_NONE
    });
    header.put_u64(0);
    header.put_u16(if state.options.is_movable() {
        elf::ET_DYN
    } else {
        elf::ET_EXEC
    });
    header.put_u16(state.options.machine.number());
    header.put_u32(elf::EV_CURRENT.into());
    header.put_u64(entry_address(state)?);
    header.put_u64(HEADER_BYTES);
    header.put_u64(sections_start);
    // The machine's flags.
    header.put_u32(0);
    header.put_u16(HEADER_BYTES as u16);
    header.put_u16(SEGMENT_BYTES as u16);
    header.put_u16(layout.segments.len() as u16);
    header.put_u16(SECTION_BYTES as u16);
    let last_section = state.outputs[SHSTRTAB].index;
    header.put_u16(last_section + 1);
    header.put_u16(last_section);
    Ok(header)
}

fn section_headers(state: &State<'_, '_>, layout: &Layout) -> Vec<u8> {
    let index_of = |id: OutputId| {
        let output = &state.outputs[id];
        if output.is_empty() {
            0
        } else {
            output.index.into()
        }
    };
    let mut headers = vec![0; SECTION_BYTES as usize];
    let mut name = 1;
    for (id, output) in present(state, layout) {
        let mut link = outputs::linked_to(id).map_or(0, index_of);
        let mut flags = output.flags;
        let mut info = output.info;
        if id == outputs::RELA_PLT {
            flags |= elf::SHF_INFO_LINK;
            info = index_of(outputs::GOT_PLT);
            // A static program has no dynamic symbols.
            if link == 0 {
                link = index_of(outputs::SYMTAB);
            }
        }
        headers.put_u32(name);
        headers.put_u32(output.kind);
        headers.put_u64(flags.into());
        headers.put_u64(output.address);
        headers.put_u64(output.file_offset);
        headers.put_u64(output.size);
        headers.put_u32(link);
        headers.put_u32(info);
        headers.put_u64(output.align);
        headers.put_u64(output.entry_size);
        name += output.name.len() as u32 + 1;
    }
    headers
}
