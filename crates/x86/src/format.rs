//! The x86-64's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode};
use planum_object::RelocKind;
use planum_object::reloc::x86 as reloc;
use planum_object::{Object, SectionFlags, SectionKind, SectionName};
use planum_target::{Rules, Settings};

pub struct X86Format {
    pub settings: Settings,
}

const PROPERTIES: &str = ".note.gnu.property";

impl X86Format {
    /// The note that tells the loader which checks of control flow the code is fit for.
    fn property_note(&self) -> Option<[u32; 8]> {
        const PROPERTY_NOTE: u32 = 5;
        const FEATURES_OF_ALL_OBJECTS: u32 = 0xc000_0002;
        let has = |rule| u32::from(self.settings.rules.contains(rule));
        let features = has(Rules::MARK_BRANCH_TARGETS) | has(Rules::SHADOW_STACK) << 1;
        let owner = u32::from_le_bytes(*b"GNU\0");
        // The sizes of the owner's name and of the contents come first. Each property has a size too.
        let note = [
            4,
            16,
            PROPERTY_NOTE,
            owner,
            FEATURES_OF_ALL_OBJECTS,
            4,
            features,
            0,
        ];
        (features != 0).then_some(note)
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
        if let Some(words) = self.property_note() {
            let name = SectionName::new(PROPERTIES, SectionKind::NOTE, SectionFlags::ALLOC);
            let section = object.section(name);
            object.append(section, words.map(u32::to_le_bytes).as_flattened(), 8);
        }
    }

    fn assembly_header(&self) -> String {
        let Some(words) = self.property_note() else {
            return String::new();
        };
        let words = words.map(|word| format!("{word:#x}")).join(",");
        format!("\t.section {PROPERTIES},\"a\",@note\n\t.balign 8\n\t.long {words}\n")
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::text::disassemble(code, listing);
    }
}
