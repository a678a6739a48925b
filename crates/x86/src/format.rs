//! The x86-64's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, PropertyNote, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode};
use planum_object::RelocKind;
use planum_object::reloc::x86 as reloc;
use planum_object::{Object, SectionKind};
use planum_target::{Rules, Settings};

pub struct X86Format {
    pub settings: Settings,
}

impl X86Format {
    fn property_note(&self) -> PropertyNote {
        const FEATURES_OF_ALL_OBJECTS: u32 = 0xc000_0002;
        let has = |rule| u32::from(self.settings.rules.contains(rule));
        PropertyNote {
            property: FEATURES_OF_ALL_OBJECTS,
            features: has(Rules::MARK_BRANCH_TARGETS) | has(Rules::SHADOW_STACK) << 1,
        }
    }
}

impl Format for X86Format {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            header: crate::assemble::header(),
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

    fn add_sections(&self, object: &mut Object<'_>) {
        self.property_note().add_to(object);
    }

    fn assembly_header(&self) -> String {
        self.property_note().text()
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::text::disassemble(code, listing);
    }
}
