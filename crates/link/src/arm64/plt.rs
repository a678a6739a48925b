//! The code of the PLT, in the layout that debuggers and disassemblers know.
//!
//! An entry jumps through its slot, with the slot's address in `x16`. Until the loader has looked the
//! symbol up, the slot leads to the header, which saves that address and calls the loader.

use super::NOP;
use crate::elf::{Put, WORD_BYTES};
use crate::instruction::page_distance_bits;

pub const HEADER_BYTES: u64 = 32;

const MARK: u32 = 0xd503_245f; // bti c
const SAVE: u32 = 0xa9bf_7bf0; // stp x16, x30, [sp, #-16]!
const FIND_PAGE: u32 = 0x9000_0010; // adrp x16, SLOT
const LOAD: u32 = 0xf940_0211; // ldr x17, [x16, :lo12:SLOT]
const FIND_SLOT: u32 = 0x9100_0210; // add x16, x16, :lo12:SLOT
const JUMP: u32 = 0xd61f_0220; // br x17

pub fn entry_bytes(marks_targets: bool) -> u64 {
    if marks_targets { 24 } else { 16 }
}

/// The PLT that lies at `address`. The loader puts its own address in the third word of the `table`.
pub fn code(address: u64, table: u64, slots: &[u64], marks_targets: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut add = |first: Option<u32>, slot: u64, size: u64| {
        let end = bytes.len() + size as usize;
        for word in marks_targets.then_some(MARK).into_iter().chain(first) {
            bytes.put_u32(word);
        }
        let pages = page_distance_bits(address + bytes.len() as u64, slot)
            .expect("an output is smaller than 2 GiB");
        let low = slot as u32 & 0xfff;
        for word in [
            FIND_PAGE | pages,
            LOAD | (low / 8) << 10,
            FIND_SLOT | low << 10,
            JUMP,
        ] {
            bytes.put_u32(word);
        }
        while bytes.len() < end {
            bytes.put_u32(NOP);
        }
    };
    add(Some(SAVE), table + 2 * WORD_BYTES, HEADER_BYTES);
    for &slot in slots {
        add(None, slot, entry_bytes(marks_targets));
    }
    bytes
}
