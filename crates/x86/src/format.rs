//! The x86-64's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode};
use planum_object::RelocKind;
use planum_object::reloc::x86 as reloc;
use planum_object::{Header, SectionKind};
use planum_target::Settings;

pub struct X86Format {
    pub settings: Settings,
}

impl Format for X86Format {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            header: Header {
                target: self.settings.target,
                machine: 62,
                flags: 0,
                explicit_addends: true,
                padding: 0x90,
            },
            pointer: reloc::ABSOLUTE64,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::PC32,
            thread_offset: reloc::DTPOFF32,
            table_entry: TableEntry::FromTable,
            got_base: "_GLOBAL_OFFSET_TABLE_",
            unwind_section: SectionKind::BITS,
            debug_section: SectionKind::BITS,
            return_column: 16,
            entry_rules: &[Cfi::Cfa(7, 8), Cfi::Saved(16, 8)],
        }
    }

    fn resolve(&self, kind: RelocKind, field: &mut [u8], distance: i64) -> bool {
        let relative = kind == reloc::PC32 || kind == reloc::PLT32;
        if relative {
            field[..4].copy_from_slice(&(distance as i32).to_le_bytes());
        }
        relative
    }

    fn assembly_header(&self) -> String {
        String::new()
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::text::disassemble(code, listing);
    }
}
