//! `.eh_frame`, and the index of it that unwinders search.
//!
//! The section is a list of records, each with its length and then an id. A record whose id is 0
//! is a CIE, which holds what many functions share. Any other is an FDE: its id is the distance
//! back to its CIE, and the address of its function follows. A length of 0 ends the list. The FDEs
//! of dropped functions are left out, and equal CIEs are merged.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::elf::{LE, Put, RawRelocation, u32_at};
use crate::failure::{Result, unsupported};
use crate::outputs::{FRAME_INDEX, FRAMES, PLT};
use crate::sections::{Piece, SectionId};
use crate::slots::Slots;
use crate::state::State;
use crate::symbols::{Definition, SymbolId};
use crate::x86_64::plt;

const ID_OFFSET: u64 = 4;
const FUNCTION_OFFSET: u64 = 8;
const TERMINATOR_BYTES: u64 = 4;
/// Version 1, and the forms of the three fields: 4 bytes from the field itself, a count in 4
/// bytes, and pairs of 4 bytes from the start of the index.
const INDEX_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
const INDEX_HEADER_BYTES: u64 = 12;
const INDEX_ENTRY_BYTES: u64 = 8;

/// A record, by its place among the pieces of its section and among that section's relocations.
#[derive(Clone)]
struct Record {
    piece: usize,
    relocations: Range<usize>,
}

struct Fde {
    section: SectionId,
    own: Record,
    cie: Record,
    /// Its function starts at this symbol, plus the addend of its first relocation.
    function: SymbolId,
}

#[derive(Default)]
pub struct Frames {
    fdes: Vec<Fde>,
    /// The sections and pieces that end a list.
    terminators: Vec<(SectionId, usize)>,
    /// The offset and the bytes of the CIE and the FDE for the PLT.
    of_plt: Option<(u64, Vec<u8>)>,
}

impl Frames {
    pub fn split(state: &mut State<'_, '_>) -> Result<Frames> {
        let mut frames = Frames::default();
        for id in state.sections.keys() {
            if state.sections[id].is_kept && state.sections[id].holds_frames() {
                state.sections[id].pieces = frames.split_section(state, id)?;
            }
        }
        Ok(frames)
    }

    fn split_section(&mut self, state: &State<'_, '_>, id: SectionId) -> Result<Vec<Piece>> {
        let section = &state.sections[id];
        let object = &state.objects[section.object];
        let odd = || unsupported(format!("the unwind tables of {}", object.name));
        let offset_of = |relocation: &RawRelocation| relocation.r_offset.get(LE) as usize;
        if !section.relocations.is_sorted_by_key(offset_of) {
            return odd();
        }
        let mut pieces = Vec::new();
        let mut cies: Vec<(usize, Record)> = Vec::new();
        let mut start = 0;
        let mut first = 0;
        while start < section.bytes.len() {
            let length = u32_at(section.bytes, start).unwrap_or(u32::MAX) as usize;
            let end = start + ID_OFFSET as usize + length;
            if end > section.bytes.len() || !length.is_multiple_of(4) {
                return odd();
            }
            let rest = section.relocations[first..].iter();
            let count = rest.take_while(|next| offset_of(next) < end).count();
            let own = Record {
                piece: pieces.len(),
                relocations: first..first + count,
            };
            let id_field = start + ID_OFFSET as usize;
            match u32_at(&section.bytes[..end], id_field) {
                None => self.terminators.push((id, own.piece)),
                Some(0) => cies.push((start, own)),
                // `ld -r` leaves the FDE of a dropped function with no relocations.
                Some(_) if count == 0 => {}
                Some(distance) => {
                    let cie_start = id_field.wrapping_sub(distance as usize);
                    let cie = cies.binary_search_by_key(&cie_start, |(start, _)| *start);
                    let function = &section.relocations[first];
                    let is_in_place = offset_of(function) == start + FUNCTION_OFFSET as usize;
                    let (Ok(cie), true) = (cie, is_in_place) else {
                        return odd();
                    };
                    self.fdes.push(Fde {
                        section: id,
                        own,
                        cie: cies[cie].1.clone(),
                        function: object.target_of(function)?,
                    });
                }
            }
            pieces.push(Piece {
                input_offset: start as u32,
                size: (end - start) as u32,
                output_offset: None,
            });
            start = end;
            first += count;
        }
        Ok(pieces)
    }

    /// For each section of code, the relocations that lead to its handlers and their tables.
    pub fn relocations_by_function<'a>(
        &self,
        state: &State<'_, 'a>,
    ) -> FxHashMap<SectionId, Vec<&'a [RawRelocation]>> {
        let mut lists: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for fde in &self.fdes {
            let all = state.sections[fde.section].relocations;
            let own = &all[fde.own.relocations.clone()][1..];
            let shared = &all[fde.cie.relocations.clone()];
            if let Some(code) = code_of(state, fde)
                && own.len() + shared.len() > 0
            {
                lists.entry(code).or_default().extend([own, shared]);
            }
        }
        lists
    }

    /// Gives the records that stay their places, in the order of the inputs.
    pub fn place(&mut self, state: &mut State<'_, '_>) -> Result<()> {
        let is_kept = |fde: &Fde| code_of(state, fde).is_some_and(|id| state.sections[id].is_kept);
        self.fdes.retain(is_kept);
        let mut fdes = self.fdes.iter().peekable();
        let mut cie_offsets = FxHashMap::default();
        let output = &mut state.outputs[FRAMES];
        for id in output.members.clone() {
            let section = &mut state.sections[id];
            // A static program finds the list by a symbol in an empty section.
            section.offset = output.size;
            while let Some(fde) = fdes.next_if(|fde| fde.section == id) {
                let cie = &mut section.pieces[fde.cie.piece];
                if cie.output_offset.is_none() {
                    let mut targets = Vec::new();
                    for relocation in &section.relocations[fde.cie.relocations.clone()] {
                        let symbol = state.objects[section.object].target_of(relocation)?;
                        targets.push((symbol, relocation.r_addend.get(LE)));
                    }
                    let bytes = &section.bytes[cie.input_offset as usize..][..cie.size as usize];
                    let known = cie_offsets.entry((bytes, targets));
                    let offset = known.or_insert_with(|| output.allocate(cie.size.into(), 4));
                    cie.output_offset = Some(*offset);
                }
                let own = &mut section.pieces[fde.own.piece];
                own.output_offset = Some(output.allocate(own.size.into(), 4));
            }
        }
        Ok(())
    }

    /// Adds what comes after the records of the inputs, and makes room for the index.
    pub fn finish_placing(&mut self, state: &mut State<'_, '_>, slots: &Slots) {
        let plt_bytes = state.outputs[PLT].size;
        let describes_plt = plt_bytes > 0 && state.has_loader();
        let output = &mut state.outputs[FRAMES];
        if describes_plt
            && let Some(records) = state
                .options
                .machine
                .plt_frames(plt_bytes, slots.marks_targets)
        {
            self.of_plt = Some((output.allocate(records.len() as u64, 4), records));
        }
        if output.is_empty() && self.terminators.is_empty() {
            return;
        }
        let end = output.allocate(TERMINATOR_BYTES, 4);
        for &(section, piece) in &self.terminators {
            state.sections[section].pieces[piece].output_offset = Some(end);
        }
        if state.options.frame_index {
            let count = self.fdes.len() + usize::from(self.of_plt.is_some());
            state.outputs[FRAME_INDEX].size = INDEX_HEADER_BYTES + count as u64 * INDEX_ENTRY_BYTES;
        }
    }

    /// Points each FDE at its CIE, and writes the index.
    pub fn write(&self, state: &State<'_, '_>, file: &mut [u8]) {
        let output = &state.outputs[FRAMES];
        let bytes = &mut file[output.file_range()];
        // The address of each function, and the offset of its FDE.
        let mut entries = Vec::with_capacity(self.fdes.len() + 1);
        for fde in &self.fdes {
            let section = &state.sections[fde.section];
            let offset_of = |record: &Record| section.pieces[record.piece].output_offset;
            let own = offset_of(&fde.own).unwrap_or_default();
            let cie = offset_of(&fde.cie).unwrap_or_default();
            set_field(bytes, own + ID_OFFSET, own + ID_OFFSET - cie);
            let addend = section.relocations[fde.own.relocations.start].r_addend;
            let symbol = state.symbols[fde.function].value;
            entries.push((symbol.wrapping_add_signed(addend.get(LE)), own));
        }
        if let Some((start, records)) = &self.of_plt {
            bytes[*start as usize..][..records.len()].copy_from_slice(records);
            let own = start + plt::CIE_BYTES;
            let code = state.outputs[PLT].address;
            let field = own + FUNCTION_OFFSET;
            set_field(bytes, field, code.wrapping_sub(output.address + field));
            entries.push((code, own));
        }
        let index = &state.outputs[FRAME_INDEX];
        if index.is_empty() {
            return;
        }
        entries.sort_unstable();
        let mut table = Vec::from(INDEX_HEADER);
        table.put_u32((output.address - (index.address + INDEX_HEADER.len() as u64)) as u32);
        table.put_u32(entries.len() as u32);
        for (function, offset) in entries {
            table.put_u32(function.wrapping_sub(index.address) as u32);
            table.put_u32((output.address + offset - index.address) as u32);
        }
        file[index.file_range()].copy_from_slice(&table);
    }
}

/// The section that holds an FDE's function, unless another object's has replaced it.
fn code_of(state: &State<'_, '_>, fde: &Fde) -> Option<SectionId> {
    let Definition::Section(code) = state.symbols[fde.function].definition else {
        return None;
    };
    (state.sections[code].object == state.sections[fde.section].object).then_some(code)
}

fn set_field(bytes: &mut [u8], offset: u64, value: u64) {
    bytes[offset as usize..][..4].copy_from_slice(&(value as u32).to_le_bytes());
}
