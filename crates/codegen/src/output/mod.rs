//! Turning compiled functions and a module's data into an ELF object or into assembly text.

mod dwarf;
mod exceptions;
mod order;
mod properties;
mod sections;
mod symbols;
mod text;
mod unit;
mod unwind;

pub use properties::PropertyNote;
pub use sections::{FLAGS_SECTION, IR_SECTION};
pub use text::{Listing, write_assembly};
pub use unit::{build_object, write_object};

use planum_ir::Module;
use planum_object::{Header, Object, RelocKind, SectionKind};
use planum_target::Settings;

use crate::code::{Cfi, FunctionCode};

/// What an object's `.comment` says.
const PRODUCER: &str = concat!("planum ", env!("CARGO_PKG_VERSION"));

/// What the output files need to know of a machine.
pub trait Format {
    fn settings(&self) -> &Settings;
    fn elf(&self) -> ElfFacts;

    /// For a relocation whose target lies in its own section, `distance` bytes on with the addend
    /// counted: fills in the field, if no linker is needed for that.
    fn resolve(&self, kind: RelocKind, field: &mut [u8], distance: i64) -> bool;

    /// Adds the sections that every object of this machine has.
    fn add_sections(&self, _object: &mut Object<'_>) {}

    /// The directives that open an assembly file.
    fn assembly_header(&self) -> String;

    /// Reports the instructions of a function to `listing`, as assembly text.
    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>);
}

#[derive(Clone, Copy, Debug)]
pub struct ElfFacts {
    pub header: Header,
    pub pointer: RelocKind,
    pub absolute32: RelocKind,
    pub relative32: RelocKind,
    /// The offset of a thread-local in its module's block, for debug information.
    pub thread_offset: RelocKind,
    pub table_entry: TableEntry,
    pub got_base: &'static str,
    pub unwind_section: SectionKind,
    pub debug_section: SectionKind,
    /// The DWARF column of the return address.
    pub return_column: u8,
    /// The rules that hold at a function's first instruction.
    pub entry_rules: &'static [Cfi],
}

/// What an entry of a jump table holds.
#[derive(Clone, Copy, Debug)]
pub enum TableEntry {
    /// The distance from the table.
    FromTable,
    /// What this relocation makes of the target, written with this directive.
    Relocated(RelocKind, &'static str),
}

/// Whether the unit holds assembly text, so that its object must come from [`write_assembly`] and
/// `as`.
pub fn needs_assembler(module: &Module, functions: &[FunctionCode]) -> bool {
    module
        .assembly
        .iter()
        .any(|assembly| !assembly.text.trim().is_empty())
        || functions
            .iter()
            .any(|code| code.assembly.iter().any(|statement| !statement.is_encoded))
}
