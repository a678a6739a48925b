//! MIPS's part in ELF.

use planum_codegen::output::{ElfFacts, Listing, TableEntry};
use planum_codegen::{Cfi, Format, FunctionCode};
use planum_object::RelocKind;
use planum_object::reloc::mips as reloc;
use planum_object::{Header, Object, SectionFlags, SectionKind, SectionName};
use planum_target::{MipsIsa, Relocation, Settings};

/// Whether addresses come from the GOT.
pub fn is_pic(settings: &Settings) -> bool {
    settings.relocation != Relocation::Static && !settings.mips.no_abicalls
}

pub struct MipsFormat {
    pub settings: Settings,
}

impl MipsFormat {
    fn header_flags(&self) -> u32 {
        const NO_REORDER: u32 = 1;
        const PIC: u32 = 2;
        const CALLS_PIC: u32 = 4;
        const O32: u32 = 0x1000;
        let calls = if self.settings.mips.no_abicalls {
            0
        } else {
            CALLS_PIC
        };
        let isa = match self.settings.mips.isa {
            MipsIsa::I => 0,
            MipsIsa::II => 0x1000_0000,
            MipsIsa::R1 => 0x5000_0000,
            MipsIsa::R2 => 0x7000_0000,
        };
        NO_REORDER | O32 | calls | isa | if is_pic(&self.settings) { PIC } else { 0 }
    }
}

impl Format for MipsFormat {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn elf(&self) -> ElfFacts {
        let pic = is_pic(&self.settings);
        ElfFacts {
            header: Header {
                target: self.settings.target,
                machine: 8,
                flags: self.header_flags(),
                explicit_addends: false,
                padding: 0,
            },
            pointer: reloc::ABSOLUTE32,
            absolute32: reloc::ABSOLUTE32,
            relative32: reloc::PC32,
            thread_offset: reloc::TLS_DTPREL32,
            table_entry: if pic {
                TableEntry::Relocated(reloc::GPREL32, ".gpword")
            } else {
                TableEntry::Relocated(reloc::ABSOLUTE32, ".word")
            },
            got_base: if pic { "_gp_disp" } else { "__gnu_local_gp" },
            unwind_section: SectionKind::BITS,
            debug_section: SectionKind(0x7000_001e),
            return_column: 31,
            entry_rules: &[Cfi::Cfa(29, 0)],
        }
    }

    fn resolve(&self, _: RelocKind, _: &mut [u8], _: i64) -> bool {
        false
    }

    fn add_sections(&self, object: &mut Object<'_>) {
        let mips = self.settings.mips;
        let (level, revision) = mips.isa.level_and_revision();
        // The loader picks the FPU's mode from the last two: the size of its registers, and soft
        // float, pairs or FPXX.
        let (float_size, float_abi) = match (mips.soft_float, mips.has_paired_floats) {
            (true, _) => (0, 3),
            (false, true) => (1, 1),
            (false, false) => (1, 5),
        };
        let mut abi = [0; 24];
        abi[2..8].copy_from_slice(&[level, revision, 1, float_size, 0, float_abi]);
        let mut registers = [0; 24];
        registers[..4].fill(0xff);
        for (name, kind, align, bytes) in [
            (".MIPS.abiflags", 0x7000_002a, 8, abi),
            (".reginfo", 0x7000_0006, 4, registers),
        ] {
            let section = object.section(SectionName {
                entry_size: 24,
                ..SectionName::new(name, SectionKind(kind), SectionFlags::ALLOC)
            });
            object.append(section, &bytes, align);
        }
    }

    fn assembly_header(&self) -> String {
        let mips = self.settings.mips;
        let directives = [
            &*format!(".module arch={}", mips.isa.name()),
            match (mips.soft_float, mips.has_paired_floats) {
                (true, _) => ".module softfloat",
                (false, true) => ".module fp=32\n\t.module nooddspreg",
                (false, false) => ".module fp=xx\n\t.module nooddspreg",
            },
            if mips.no_abicalls { "" } else { ".abicalls" },
            if is_pic(&self.settings) {
                ""
            } else {
                ".option pic0"
            },
        ];
        directives
            .iter()
            .filter(|line| !line.is_empty())
            .map(|line| format!("\t{line}\n"))
            .collect()
    }

    fn disassemble(&self, code: &FunctionCode, listing: &mut Listing<'_>) {
        crate::text::disassemble(code, self.settings.target.endian(), listing);
    }
}
