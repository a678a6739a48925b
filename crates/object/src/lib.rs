//! A relocatable object: its sections, symbols and relocations, and the ELF file that holds them.
//!
//! The compiler and the assembler both fill an [`Object`]. Nothing here knows IR or instructions.

mod bytes;
pub mod dwarf;
mod elf;
mod ids;
mod object;
pub mod reloc;
mod section;
mod symbol;

pub use bytes::Bytes;
pub use elf::TooLarge;
pub use ids::{SectionId, SymbolId};
pub use object::{Header, Object};
pub use reloc::{Referent, Reloc, RelocKind};
pub use section::{Group, Section, SectionFlags, SectionKind, SectionName};
pub use symbol::{Binding, Home, Symbol, SymbolKind, Visibility};
