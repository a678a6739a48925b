//! Lays out tables for run-time libraries, as a C compiler would lay out their structs.

use planum_target::{Endian, Target};

use crate::{Data, DataReloc, GlobalId};

/// Each field is put at the next multiple of its size.
pub struct DataWriter {
    target: Target,
    bytes: Vec<u8>,
    relocs: Vec<DataReloc>,
}

impl DataWriter {
    pub fn new(target: Target) -> DataWriter {
        DataWriter {
            target,
            bytes: Vec::new(),
            relocs: Vec::new(),
        }
    }

    /// Starts a struct that is aligned as a pointer is, and gives its offset.
    pub fn start_struct(&mut self) -> i32 {
        self.align(self.target.pointer_bytes() as usize);
        self.bytes.len() as i32
    }

    fn align(&mut self, bytes: usize) {
        self.bytes
            .resize(self.bytes.len().next_multiple_of(bytes), 0);
    }

    /// An integer of up to eight bytes.
    pub fn integer(&mut self, size: usize, value: u64) {
        self.align(size);
        match self.target.endian() {
            Endian::Little => self.bytes.extend(&value.to_le_bytes()[..size]),
            Endian::Big => self
                .bytes
                .extend(&value.to_be_bytes()[size_of::<u64>() - size..]),
        }
    }

    /// An integer as wide as a pointer.
    pub fn word(&mut self, value: u64) {
        self.integer(self.target.pointer_bytes() as usize, value);
    }

    pub fn pointer(&mut self, target: GlobalId, addend: i32) {
        let offset = self.start_struct() as u64;
        self.relocs.push(DataReloc {
            offset,
            size: self.target.pointer_bytes() as u8,
            target,
            addend: addend.into(),
            minus: None,
        });
        self.word(0);
    }

    /// Adds a string with its terminator, and gives its offset.
    pub fn text(&mut self, text: &[u8]) -> i32 {
        let offset = self.bytes.len() as i32;
        self.bytes.extend(text);
        self.bytes.push(0);
        offset
    }

    pub fn finish(self) -> Data {
        Data {
            size: self.bytes.len() as u64,
            bytes: self.bytes,
            relocs: self.relocs,
        }
    }
}
