//! The program of a call frame entry (DWARF 5, section 6.4), and the pointers of `.eh_frame`.

use crate::bytes::Bytes;

// The instructions, without `DW_CFA_`.
const ADVANCE: u8 = 0x40;
pub const OFFSET: u8 = 0x80;
pub const RESTORE: u8 = 0xc0;
const ADVANCE_1: u8 = 0x02;
const ADVANCE_2: u8 = 0x03;
const ADVANCE_4: u8 = 0x04;
pub const OFFSET_EXTENDED: u8 = 0x05;
pub const RESTORE_EXTENDED: u8 = 0x06;
pub const UNDEFINED: u8 = 0x07;
pub const SAME_VALUE: u8 = 0x08;
pub const REGISTER: u8 = 0x09;
pub const REMEMBER_STATE: u8 = 0x0a;
pub const RESTORE_STATE: u8 = 0x0b;
pub const NEGATE_RA_STATE: u8 = 0x2d;
pub const DEF_CFA: u8 = 0x0c;
pub const DEF_CFA_REGISTER: u8 = 0x0d;
pub const DEF_CFA_OFFSET: u8 = 0x0e;
pub const OFFSET_EXTENDED_SF: u8 = 0x11;
pub const DEF_CFA_SF: u8 = 0x12;
pub const DEF_CFA_OFFSET_SF: u8 = 0x13;
pub const VAL_OFFSET_SF: u8 = 0x15;
/// The numbers that fit in the code of an instruction.
pub const SHORT: std::ops::Range<u64> = 0..0x40;

// The encodings of pointers, without `DW_EH_PE_`.
pub const OMITTED: u8 = 0xff;
pub const RELATIVE: u8 = 0x10;
pub const SIGNED_4: u8 = 0x0b;

/// Makes the next rule hold from so many bytes of code after the last.
#[inline]
pub fn advance(out: &mut Bytes, distance: u32) {
    match distance {
        0 => {}
        1..0x40 => out.data.push(ADVANCE | distance as u8),
        0x40..0x100 => out.data.extend_from_slice(&[ADVANCE_1, distance as u8]),
        0x100..0x1_0000 => {
            out.data.push(ADVANCE_2);
            out.u16(distance as u16);
        }
        _ => {
            out.data.push(ADVANCE_4);
            out.u32(distance);
        }
    }
}
