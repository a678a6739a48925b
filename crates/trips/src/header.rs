//! TRIPS objects are big-endian ELF64, with a machine number and relocations of planum's own.

use planum_object::Header;
use planum_target::Target;

pub const MACHINE: u16 = 0x7219;
/// Kept in `e_flags`. The blocks of version 1 do not say what ended them.
pub const VERSION: u32 = 2;

pub const HEADER: Header = Header {
    target: Target::Trips,
    machine: MACHINE,
    flags: VERSION,
    explicit_addends: true,
    padding: 0,
};
