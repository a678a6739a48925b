//! The parts of DWARF that both the compiler and the assembler write.

pub mod frame;
pub mod line;
