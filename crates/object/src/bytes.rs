//! Numbers in a target's byte order and word size.

use planum_target::{Endian, Target};

#[derive(Clone, Debug)]
pub struct Bytes {
    pub data: Vec<u8>,
    endian: Endian,
    word_bytes: u32,
}

impl Bytes {
    pub fn new(target: Target) -> Bytes {
        Bytes {
            data: Vec::new(),
            endian: target.endian(),
            word_bytes: target.pointer_bytes(),
        }
    }

    /// Adds the low `size` bytes of `value`.
    #[inline]
    pub fn number(&mut self, value: u64, size: usize) {
        match self.endian {
            Endian::Little => self.data.extend_from_slice(&value.to_le_bytes()[..size]),
            Endian::Big => self
                .data
                .extend_from_slice(&value.to_be_bytes()[8 - size..]),
        }
    }

    #[inline]
    pub fn u16(&mut self, value: u16) {
        self.number(value.into(), 2);
    }

    #[inline]
    pub fn u32(&mut self, value: u32) {
        self.number(value.into(), 4);
    }

    #[inline]
    pub fn word(&mut self, value: u64) {
        match self.word_bytes {
            8 => self.number(value, 8),
            _ => self.number(value, 4),
        }
    }

    pub fn set_u32(&mut self, at: usize, value: u32) {
        Bytes::store(&mut self.data[at..at + 4], value.into(), self.endian);
    }

    /// Fills `field` with the low bytes of `value`.
    pub fn store(field: &mut [u8], value: u64, endian: Endian) {
        let size = field.len();
        match endian {
            Endian::Little => field.copy_from_slice(&value.to_le_bytes()[..size]),
            Endian::Big => field.copy_from_slice(&value.to_be_bytes()[8 - size..]),
        }
    }

    /// The number in a field of at most eight bytes.
    pub fn load(field: &[u8], endian: Endian) -> u64 {
        let shift_in = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        match endian {
            Endian::Little => field.iter().rev().fold(0, shift_in),
            Endian::Big => field.iter().fold(0, shift_in),
        }
    }

    /// Adds a number in LEB128.
    #[inline]
    pub fn unsigned(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.data.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.data.push(value as u8);
    }

    pub fn signed(&mut self, mut value: i64) {
        while !(-0x40..0x40).contains(&value) {
            self.data.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.data.push(value as u8 & 0x7f);
    }

    pub fn word_bytes(&self) -> u32 {
        self.word_bytes
    }

    /// Pads with zeros to a multiple of `bytes`, and gives the new length.
    pub fn align(&mut self, bytes: u32) -> u64 {
        let length = self.data.len().next_multiple_of(bytes as usize);
        self.data.resize(length, 0);
        length as u64
    }
}
