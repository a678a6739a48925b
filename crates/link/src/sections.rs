//! The sections of the inputs.

use cranelift_entity::entity_impl;

use crate::elf::{self, RawRelocation};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectId(u32);
entity_impl!(ObjectId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LibraryId(u32);
entity_impl!(LibraryId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionId(u32);
entity_impl!(SectionId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OutputId(pub u32);
entity_impl!(OutputId);

/// A string, a constant or a record of a section whose parts are placed one by one.
#[derive(Clone, Copy)]
pub struct Piece {
    pub input_offset: u32,
    pub size: u32,
    /// `None` if it is left out.
    pub output_offset: Option<u64>,
}

pub struct Section<'a> {
    pub object: ObjectId,
    pub name: &'a [u8],
    /// One of `SHT_*`.
    pub kind: u32,
    /// The bits `SHF_*`.
    pub flags: u32,
    /// Empty for a section that takes no room in the file.
    pub bytes: &'a [u8],
    pub size: u64,
    pub align: u64,
    pub entry_size: u64,
    pub relocations: &'a [RawRelocation],
    /// Whether it goes into the output.
    pub is_kept: bool,
    /// The sections of a group form a ring, and are kept or dropped together.
    pub next_in_group: Option<SectionId>,
    pub output: Option<OutputId>,
    /// Its place in the output section.
    pub offset: u64,
    /// In the order of the input. Empty if the section is placed whole.
    pub pieces: Vec<Piece>,
}

impl<'a> Section<'a> {
    /// Zeros that the linker sets aside for a variable.
    pub fn room(object: ObjectId, name: &'a [u8], size: u64, align: u64) -> Section<'a> {
        Section {
            object,
            name,
            kind: elf::SHT_NOBITS,
            flags: elf::SHF_ALLOC | elf::SHF_WRITE,
            bytes: &[],
            size,
            align,
            entry_size: 0,
            relocations: &[],
            is_kept: true,
            next_in_group: None,
            output: None,
            offset: 0,
            pieces: Vec::new(),
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn is_loaded(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub fn holds_frames(&self) -> bool {
        self.name == b".eh_frame"
    }

    /// Where the byte at `offset` lies in the output section, unless it is left out.
    #[inline]
    pub fn output_offset(&self, offset: u64) -> Option<u64> {
        if self.pieces.is_empty() {
            return Some(self.offset.wrapping_add(offset));
        }
        let starts_by = |piece: &Piece| u64::from(piece.input_offset) <= offset;
        let piece = self.pieces[..self.pieces.partition_point(starts_by)].last()?;
        let into_piece = offset - u64::from(piece.input_offset);
        // The end of the last piece may be pointed at, but nothing beyond it.
        if into_piece > piece.size.into() {
            return None;
        }
        Some(piece.output_offset? + into_piece)
    }
}

/// Whether a section's name can follow `__start_` in C.
pub fn is_identifier(name: &[u8]) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    !name.is_empty() && name.iter().all(is_in_word)
}

/// The section whose edge a symbol such as `__start_NAME` stands for.
pub fn section_marked_by(symbol: &[u8]) -> Option<&[u8]> {
    let name = symbol.strip_prefix(b"__start_");
    let name = name.or_else(|| symbol.strip_prefix(b"__stop_"))?;
    is_identifier(name).then_some(name)
}
