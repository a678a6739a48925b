//! TRIPS objects are big-endian ELF64, with a machine number and relocations of planum's own.

use planum_codegen::output::{ElfFacts, Listing, SectionKind, TableEntry};
use planum_codegen::{Format, FunctionCode, RelocKind};
use planum_target::Settings;

pub const MACHINE: u16 = 0x7219;
/// Kept in `e_flags`.
pub const VERSION: u32 = 1;

pub mod reloc {
    use planum_codegen::RelocKind;

    pub const ABSOLUTE64: RelocKind = RelocKind(1);
    pub const ABSOLUTE32: RelocKind = RelocKind(2);
    /// The halves of a 32-bit address, in the constants of `genu` and `app`.
    pub const HIGH: RelocKind = RelocKind(3);
    pub const LOW: RelocKind = RelocKind(4);
    pub const BRANCH: RelocKind = RelocKind(5);
    pub const RELATIVE32: RelocKind = RelocKind(6);
}

pub struct TripsFormat {
    pub settings: Settings,
}

impl Format for TripsFormat {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            machine: MACHINE,
            flags: VERSION,
            explicit_addends: true,
            pointer: reloc::ABSOLUTE64,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::RELATIVE32,
            thread_offset: reloc::ABSOLUTE32,
            table_entry: TableEntry::Relocated(reloc::ABSOLUTE32, ".int"),
            got_base: "",
            padding: 0,
            unwind_section: SectionKind::BITS,
            debug_section: SectionKind::BITS,
            return_column: 2,
            entry_rules: &[],
        }
    }

    fn resolve(&self, _: RelocKind, _: &mut [u8], _: i64) -> bool {
        false
    }

    fn assembly_header(&self) -> String {
        String::new()
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::til::disassemble(code, listing);
    }
}
