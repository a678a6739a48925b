//! The x86-64's instructions: one table, and what reads it.
//!
//! The selector names rows of the [`table`] and encodes their [`Opcode`]s. Assembly is parsed into
//! an [`Instruction`], which is encoded by the same means, and `-S` decodes and prints one.

mod decode;
mod instruction;
mod matching;
mod notation;
mod opcode;
mod print;
mod register;
mod row;
pub mod table;

pub use decode::{Decoded, decode};
pub use instruction::{Arg, Field, Instruction, Layout, Memory};
pub use matching::{Written, is_mnemonic};
pub use opcode::{
    Address, Base, Cc, Decorations, Fields, Length, Opcode, Rm, Rounding, Scheme, Size, put,
};
pub use print::Symbols;
pub use register::{Kind, Register};
pub use row::{Class, Form, Operand, Place, Row, Traits};

/// The prefixes that assembly writes as words of their own.
pub mod prefix {
    pub const LOCK: u8 = 0xf0;
    pub const REPEAT: u8 = 0xf3;
    pub const REPEAT_WHILE_UNEQUAL: u8 = 0xf2;
    pub const OPERAND_SIZE: u8 = 0x66;
    pub const ADDRESS_SIZE: u8 = 0x67;
    pub const REX_W: u8 = 0x48;
    /// An indirect jump that need not land on a mark.
    pub const NO_TRACK: u8 = 0x3e;
    pub const CS: u8 = 0x2e;
    pub const FS: u8 = 0x64;
    pub const GS: u8 = 0x65;
    /// By the numbers of the segment registers.
    pub const SEGMENTS: [u8; 6] = [0x26, CS, 0x36, 0x3e, FS, GS];

    pub fn named(name: &str) -> Option<u8> {
        Some(match name {
            "lock" => LOCK,
            "rep" | "repe" | "repz" | "xrelease" => REPEAT,
            "repne" | "repnz" | "xacquire" | "bnd" => REPEAT_WHILE_UNEQUAL,
            "notrack" | "ds" => NO_TRACK,
            "data16" => OPERAND_SIZE,
            "addr32" => ADDRESS_SIZE,
            "rex64" => REX_W,
            "cs" => CS,
            "fs" => FS,
            "gs" => GS,
            _ => return None,
        })
    }
}
