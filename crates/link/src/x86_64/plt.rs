//! The code of the PLT, in the layouts that debuggers and disassemblers know.
//!
//! An entry jumps through its slot. Until the loader has looked the symbol up, the slot leads to
//! the entry's *lazy half*, which pushes the entry's number and goes to the header; that calls the
//! loader. Where branch targets are marked, each half starts with `endbr64`, and the jumps through
//! the slots lie apart, in `.plt.sec`.

use crate::elf::{Put, WORD_BYTES};

/// The size of the header, and of each entry.
pub const ENTRY_BYTES: u64 = 16;

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const PUSH_MEMORY: [u8; 2] = [0xff, 0x35];
const JUMP_MEMORY: [u8; 2] = [0xff, 0x25];
const PUSH_NUMBER: u8 = 0x68;
const JUMP: u8 = 0xe9;
const NOP_2: [u8; 2] = [0x66, 0x90];
const NOP_4: [u8; 4] = [0x0f, 0x1f, 0x40, 0x00];
const NOP_6: [u8; 6] = [0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00];

/// Code that will lie at `address`.
pub struct Code {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Code {
    pub fn at(address: u64) -> Code {
        Code {
            address,
            bytes: Vec::new(),
        }
    }

    fn here(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    /// An instruction that ends in the distance to `target`.
    fn reach(&mut self, opcode: &[u8], target: u64) {
        self.bytes.extend_from_slice(opcode);
        let end = self.here() + 4;
        self.bytes.put_u32(target.wrapping_sub(end) as u32);
    }

    /// The loader puts its own data in the table's second word, and its address in the third.
    pub fn header(&mut self, table: u64) {
        self.reach(&PUSH_MEMORY, table + WORD_BYTES);
        self.reach(&JUMP_MEMORY, table + 2 * WORD_BYTES);
        self.bytes.extend(NOP_4);
    }

    fn lazy_half(&mut self, number: u32) {
        self.bytes.push(PUSH_NUMBER);
        self.bytes.put_u32(number);
        self.reach(&[JUMP], self.address);
    }

    /// Returns the address of the lazy half.
    pub fn entry(&mut self, number: u32, slot: u64) -> u64 {
        self.reach(&JUMP_MEMORY, slot);
        let lazy_half = self.here();
        self.lazy_half(number);
        lazy_half
    }

    /// Likewise, with the jump through the slot in `second`.
    pub fn marked_entry(&mut self, second: &mut Code, number: u32, slot: u64) -> u64 {
        second.bytes.extend(ENDBR64);
        second.reach(&JUMP_MEMORY, slot);
        second.bytes.extend(NOP_6);
        let lazy_half = self.here();
        self.bytes.extend(ENDBR64);
        self.lazy_half(number);
        self.bytes.extend(NOP_2);
        lazy_half
    }
}

pub const CIE_BYTES: u64 = 24;

/// A CIE and an FDE for `size` bytes of PLT. The FDE's address is left to be filled in.
pub fn frame_records(size: u64, is_marked: bool) -> Vec<u8> {
    use gimli::constants::*;
    const RSP: u8 = 7;
    const RIP: u8 = 16;
    const MINUS_EIGHT: u8 = 0x78;
    let mut cie = vec![0, 0, 0, 0, 1];
    cie.put_string(b"zR");
    cie.extend([1, MINUS_EIGHT, RIP]);
    cie.extend([1, DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0]);
    cie.extend([DW_CFA_def_cfa.0, RSP, 8, DW_CFA_offset.0 | RIP, 1]);

    let mut fde = Vec::new();
    fde.put_u32(CIE_BYTES as u32 + 4);
    fde.put_u32(0);
    fde.put_u32(size as u32);
    fde.push(0);
    // The header starts with an entry's number on the stack, and pushes one word more.
    fde.extend([DW_CFA_def_cfa_offset.0, 16, DW_CFA_advance_loc.0 | 6]);
    fde.extend([DW_CFA_def_cfa_offset.0, 24, DW_CFA_advance_loc.0 | 10]);
    // In an entry the frame starts at rsp + 8 + ((rip & 15) >= end_of_push ? 8 : 0).
    let end_of_push = if is_marked { 9 } else { 11 };
    let literal = |value: u8| DW_OP_lit0.0 + value;
    let mut expression = vec![DW_OP_breg0.0 + RSP, 8, DW_OP_breg0.0 + RIP, 0];
    expression.extend([literal(15), DW_OP_and.0, literal(end_of_push), DW_OP_ge.0]);
    expression.extend([literal(3), DW_OP_shl.0, DW_OP_plus.0]);
    fde.extend([DW_CFA_def_cfa_expression.0, expression.len() as u8]);
    fde.extend(expression);

    let mut records = Vec::new();
    for mut record in [cie, fde] {
        record.pad_to(4);
        records.put_u32(record.len() as u32);
        records.extend(record);
    }
    records
}
