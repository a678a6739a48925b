//! AArch64's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, PropertyNote, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode};
use planum_object::reloc::arm64 as reloc;
use planum_object::{Header, Home, Object, RelocKind, SectionFlags, SectionKind, Symbol};
use planum_target::{Rules, Settings, Target};

use crate::isa::relocations;

pub const HEADER: Header = Header {
    target: Target::Arm64,
    machine: 183,
    flags: 0,
    explicit_addends: true,
    padding: 0,
};

pub struct Arm64Format {
    pub settings: Settings,
}

/// Says that each section for code begins with instructions. The linker looks for sequences that
/// some processors get wrong only behind such a mark.
pub fn mark_code(object: &mut Object<'_>) {
    for (id, section) in object.sections.iter() {
        if section.name.flags.contains(SectionFlags::EXECUTE) && section.size != 0 {
            object.symbols.push(Symbol {
                name: "$x".into(),
                home: Home::Section(id),
                ..Symbol::default()
            });
        }
    }
}

impl Arm64Format {
    fn property_note(&self) -> PropertyNote {
        const FEATURES_OF_ALL_OBJECTS: u32 = 0xc000_0000;
        let has = |rule| u32::from(self.settings.rules.contains(rule));
        PropertyNote {
            property: FEATURES_OF_ALL_OBJECTS,
            features: has(Rules::MARK_BRANCH_TARGETS) | has(Rules::SIGN_RETURNS) << 1,
        }
    }
}

impl Format for Arm64Format {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        ElfFacts {
            header: HEADER,
            pointer: reloc::ABSOLUTE64,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::PREL32,
            thread_offset: reloc::NONE,
            table_entry: TableEntry::FromTable,
            got_base: "_GLOBAL_OFFSET_TABLE_",
            unwind_section: SectionKind::BITS,
            debug_section: SectionKind::BITS,
            return_column: 30,
            entry_rules: &[Cfi::Cfa(31, 0)],
        }
    }

    fn resolve(&self, kind: RelocKind, field: &mut [u8], distance: i64) -> bool {
        relocations::fill(kind, field, distance).is_some()
    }

    fn add_sections(&self, object: &mut Object<'_>) {
        self.property_note().add_to(object);
        mark_code(object);
    }

    fn assembly_header(&self) -> String {
        let enabling = crate::text::enabling(self.settings.extensions);
        format!("\t{enabling}.text\n{}", self.property_note().text())
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::text::disassemble(code, listing);
    }
}
