//! The x86-64's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, SectionKind, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode, RelocKind};
use planum_target::Settings;

/// The `R_X86_64_` relocations.
pub mod reloc {
    use planum_codegen::RelocKind;

    pub const ABSOLUTE64: RelocKind = RelocKind(1);
    pub const PC32: RelocKind = RelocKind(2);
    pub const PLT32: RelocKind = RelocKind(4);
    pub const GOTPCREL: RelocKind = RelocKind(9);
    pub const ABSOLUTE32: RelocKind = RelocKind(10);
    pub const ABSOLUTE32S: RelocKind = RelocKind(11);
    pub const TLSGD: RelocKind = RelocKind(19);
    pub const DTPOFF32: RelocKind = RelocKind(21);
    pub const GOTTPOFF: RelocKind = RelocKind(22);
    pub const TPOFF32: RelocKind = RelocKind(23);
    /// Lets the linker make the call a direct one.
    pub const GOTPCRELX: RelocKind = RelocKind(41);
    /// Lets the linker turn the load into a `lea`.
    pub const REX_GOTPCRELX: RelocKind = RelocKind(42);
}

pub struct X86Format {
    pub settings: Settings,
}

impl Format for X86Format {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            machine: 62,
            flags: 0,
            explicit_addends: true,
            pointer: reloc::ABSOLUTE64,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::PC32,
            thread_offset: reloc::DTPOFF32,
            table_entry: TableEntry::FromTable,
            got_base: "_GLOBAL_OFFSET_TABLE_",
            padding: 0x90,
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
