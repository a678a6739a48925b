//! The one flavour of ELF that is linked here, which is 64-bit and little-endian.

use std::borrow::Cow;

pub use object::LittleEndian as LE;
pub use object::elf::*;

pub type Header = FileHeader64<LE>;
pub type RawSection = SectionHeader64<LE>;
pub type RawSymbol = Sym64<LE>;
pub type RawRelocation = Rela64<LE>;
pub type SectionTable<'a> = object::read::elf::SectionTable<'a, Header>;
pub type SymbolTable<'a> = object::read::elf::SymbolTable<'a, Header>;

pub const WORD_BYTES: u64 = 8;
pub const HEADER_BYTES: u64 = size_of::<Header>() as u64;
pub const SEGMENT_BYTES: u64 = size_of::<ProgramHeader64<LE>>() as u64;
pub const SECTION_BYTES: u64 = size_of::<RawSection>() as u64;
pub const SYMBOL_BYTES: u64 = size_of::<RawSymbol>() as u64;
pub const RELOCATION_BYTES: u64 = size_of::<RawRelocation>() as u64;
pub const DYNAMIC_BYTES: u64 = size_of::<Dyn64<LE>>() as u64;

/// A name, for a message.
pub fn text(name: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(name)
}

/// Whether `name` is `stem`, or is `stem` with a dot and more after it.
pub fn has_stem(name: &[u8], stem: &[u8]) -> bool {
    matches!(name.strip_prefix(stem), Some([] | [b'.', ..]))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Appends the fields of a record.
pub trait Put {
    fn put_u16(&mut self, value: u16);
    fn put_u32(&mut self, value: u32);
    fn put_u64(&mut self, value: u64);
    /// Adds zeros up to a multiple of `align`.
    fn pad_to(&mut self, align: u64);
    /// Adds a name to a table of strings, and returns its offset.
    fn put_string(&mut self, name: &[u8]) -> u32;
}

impl Put for Vec<u8> {
    fn put_u16(&mut self, value: u16) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn put_u64(&mut self, value: u64) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    fn pad_to(&mut self, align: u64) {
        self.resize(self.len().next_multiple_of(align as usize), 0);
    }

    fn put_string(&mut self, name: &[u8]) -> u32 {
        let offset = self.len() as u32;
        self.extend_from_slice(name);
        self.push(0);
        offset
    }
}
