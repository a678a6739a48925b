//! MIPS's part in ELF.

use planum_codegen::output::{
    ElfFacts, Listing, Object, SectionKind, SectionName, TableEntry, flags,
};
use planum_codegen::{Cfi, Format, FunctionCode, RelocKind};
use planum_ir::Align;
use planum_target::{Endian, MipsIsa, Relocation, Settings};

/// The `R_MIPS_` relocations.
pub mod reloc {
    use planum_codegen::RelocKind;

    pub const ABSOLUTE32: RelocKind = RelocKind(2);
    pub const JUMP26: RelocKind = RelocKind(4);
    pub const HI16: RelocKind = RelocKind(5);
    pub const LO16: RelocKind = RelocKind(6);
    pub const GOT16: RelocKind = RelocKind(9);
    pub const CALL16: RelocKind = RelocKind(11);
    pub const GPREL32: RelocKind = RelocKind(12);
    pub const GOT_HI16: RelocKind = RelocKind(22);
    pub const GOT_LO16: RelocKind = RelocKind(23);
    pub const CALL_HI16: RelocKind = RelocKind(30);
    pub const CALL_LO16: RelocKind = RelocKind(31);
    /// A hint that lets the linker make the jump a direct one.
    pub const JALR: RelocKind = RelocKind(37);
    pub const TLS_DTPREL32: RelocKind = RelocKind(39);
    pub const TLS_GD: RelocKind = RelocKind(42);
    pub const TLS_GOTTPREL: RelocKind = RelocKind(46);
    pub const TLS_TPREL_HI16: RelocKind = RelocKind(49);
    pub const TLS_TPREL_LO16: RelocKind = RelocKind(50);
    pub const PC32: RelocKind = RelocKind(248);
}

/// Whether addresses come from the GOT.
pub fn is_pic(settings: &Settings) -> bool {
    settings.relocation != Relocation::Static && !settings.mips.no_abicalls
}

/// The upper half of a number, such that adding its sign-extended lower half gives it back.
pub fn high_half(value: i32) -> i32 {
    value.wrapping_add(0x8000) >> 16
}

pub fn word_bytes(word: u32, endian: Endian) -> [u8; 4] {
    if endian == Endian::Big {
        word.to_be_bytes()
    } else {
        word.to_le_bytes()
    }
}

pub fn read_word(bytes: [u8; 4], endian: Endian) -> u32 {
    if endian == Endian::Big {
        u32::from_be_bytes(bytes)
    } else {
        u32::from_le_bytes(bytes)
    }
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
        let isa = if self.settings.mips.isa == MipsIsa::R1 {
            0x5000_0000
        } else {
            0x7000_0000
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
            machine: 8,
            flags: self.header_flags(),
            explicit_addends: false,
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
            padding: 0,
            unwind_section: SectionKind::BITS,
            debug_section: SectionKind(0x7000_001e),
            return_column: 31,
            entry_rules: &[Cfi::Cfa(29, 0)],
        }
    }

    fn resolve(&self, _: RelocKind, _: &mut [u8], _: i64) -> bool {
        false
    }

    fn store_addend(&self, kind: RelocKind, field: &mut [u8], addend: i64) {
        let addend = addend as i32;
        let endian = self.settings.target.endian();
        let bits = match kind {
            reloc::HI16 | reloc::GOT16 => high_half(addend) & 0xffff,
            reloc::LO16 => addend & 0xffff,
            reloc::JUMP26 => addend >> 2 & 0x03ff_ffff,
            reloc::ABSOLUTE32 | reloc::GPREL32 | reloc::PC32 | reloc::TLS_DTPREL32 => addend,
            _ => 0,
        };
        let field = field.first_chunk_mut().expect("a relocation covers a word");
        *field = word_bytes(read_word(*field, endian) | bits as u32, endian);
    }

    fn add_sections(&self, object: &mut Object<'_>) {
        let revision = if self.settings.mips.isa == MipsIsa::R1 {
            1
        } else {
            2
        };
        // The loader picks the FPU's mode from the last two: the size of its registers, and FPXX or
        // soft float.
        let (float_size, float_abi) = if self.settings.mips.soft_float {
            (0, 3)
        } else {
            (1, 5)
        };
        let mut abi = [0; 24];
        abi[2..8].copy_from_slice(&[32, revision, 1, float_size, 0, float_abi]);
        let mut registers = [0; 24];
        registers[..4].fill(0xff);
        for (name, kind, align, bytes) in [
            (".MIPS.abiflags", 0x7000_002a, 8, abi),
            (".reginfo", 0x7000_0006, 4, registers),
        ] {
            let section = object.section(SectionName {
                entry_size: 24,
                ..SectionName::new(name, SectionKind(kind), flags::ALLOC)
            });
            object.append(section, &bytes, Align::of(align));
        }
    }

    fn assembly_header(&self) -> String {
        let mips = self.settings.mips;
        let directives = [
            if mips.isa == MipsIsa::R1 {
                ".module arch=mips32"
            } else {
                ".module arch=mips32r2"
            },
            if mips.soft_float {
                ".module softfloat"
            } else {
                ".module fp=xx\n\t.module nooddspreg"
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
