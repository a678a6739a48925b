//! TRIPS's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, TableEntry};
use planum_codegen::{Format, FunctionCode};

use planum_object::reloc::trips as reloc;
use planum_object::{RelocKind, SectionKind};
use planum_target::Settings;

use crate::header::HEADER;

pub struct TripsFormat {
    pub settings: Settings,
}

impl Format for TripsFormat {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            header: HEADER,
            pointer: reloc::ABSOLUTE64,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::RELATIVE32,
            thread_offset: reloc::ABSOLUTE32,
            table_entry: TableEntry::Relocated(reloc::ABSOLUTE32, ".int"),
            got_base: "",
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
        crate::text::list_function(code, listing);
    }
}
