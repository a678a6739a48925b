//! The program of a line table (DWARF 5, section 6.2).

use crate::bytes::Bytes;

// The standard opcodes, without `DW_LNS_`.
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
pub const SET_FILE: u8 = 4;
pub const SET_COLUMN: u8 = 5;
pub const NEGATE_STATEMENT: u8 = 6;
pub const END_PROLOGUE: u8 = 10;
pub const BEGIN_EPILOGUE: u8 = 11;
const OPERANDS_OF_OPCODES: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

// The extended ones, without `DW_LNE_`. Each follows a zero and its length.
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;

// The opcodes from `OPCODE_BASE` on add a row in one byte, for a step of `LINE_BASE` lines or one
// of the next. The numbers are those of GNU `as`.
const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
const OPCODE_BASE: i64 = 13;

/// What a table's header holds between its length and its folders.
pub fn parameters(version: u16) -> Vec<u8> {
    const LEAST_INSTRUCTION_BYTES: u8 = 1;
    const OPERATIONS_IN_AN_INSTRUCTION: u8 = 1;
    const ROWS_ARE_STATEMENTS: u8 = 1;
    let mut bytes = vec![LEAST_INSTRUCTION_BYTES];
    if version >= 4 {
        bytes.push(OPERATIONS_IN_AN_INSTRUCTION);
    }
    bytes.push(ROWS_ARE_STATEMENTS);
    bytes.extend([LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
    bytes.extend(OPERANDS_OF_OPCODES);
    bytes
}

/// What comes before the address at which a sequence of rows starts.
pub fn start_of_sequence(word_bytes: u32) -> [u8; 3] {
    [0, 1 + word_bytes as u8, SET_ADDRESS]
}

/// Adds a row that lies so many bytes and lines after the last.
#[inline]
pub fn add_row(out: &mut Bytes, bytes: u64, mut lines: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&lines) {
        out.data.push(ADVANCE_LINE);
        out.signed(lines);
        lines = 0;
    }
    let in_place = OPCODE_BASE + lines - LINE_BASE;
    match u8::try_from(in_place + LINE_RANGE * bytes as i64) {
        Ok(opcode) => out.data.push(opcode),
        Err(_) => {
            out.data.push(ADVANCE_PC);
            out.unsigned(bytes);
            out.data.push(in_place as u8);
        }
    }
}

/// Ends a sequence so many bytes after its last row.
pub fn end_sequence(out: &mut Bytes, bytes: u64) {
    out.data.push(ADVANCE_PC);
    out.unsigned(bytes);
    out.data.extend([0, 1, END_SEQUENCE]);
}
