//! Relocations, and the kinds of them that each architecture has.

use planum_target::{Architecture, Endian};

use crate::bytes::Bytes;
use crate::ids::{SectionId, SymbolId};

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    Symbol(SymbolId),
    Section(SectionId),
    /// Address zero.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub referent: Referent,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelocKind {
    X86(x86::Kind),
    Mips(mips::Kind),
    Trips(trips::Kind),
    Arm64(arm64::Kind),
}

/// Each row has the name that ELF gives a kind, after the architecture's prefix, its number, and
/// the bytes of its field.
macro_rules! kinds {
    ($variant:ident: $($(#[$doc:meta])* $name:ident $spelling:literal $number:literal $bytes:literal;)*) => {
        use super::RelocKind;

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        pub enum Kind {
            $($name = $number,)*
        }

        impl Kind {
            pub(super) fn field_bytes(self) -> usize {
                match self {
                    $(Kind::$name => $bytes,)*
                }
            }
        }

        $($(#[$doc])* pub const $name: RelocKind = RelocKind::$variant(Kind::$name);)*
        pub(super) const ALL: &[(RelocKind, &str)] = &[$(($name, $spelling),)*];
    };
}

/// The `R_X86_64_` relocations.
pub mod x86 {
    kinds! { X86:
        NONE "NONE" 0 0;
        ABSOLUTE64 "64" 1 8;
        PC32 "PC32" 2 4;
        GOT32 "GOT32" 3 4;
        PLT32 "PLT32" 4 4;
        GOTPCREL "GOTPCREL" 9 4;
        ABSOLUTE32 "32" 10 4;
        ABSOLUTE32S "32S" 11 4;
        ABSOLUTE16 "16" 12 2;
        PC16 "PC16" 13 2;
        ABSOLUTE8 "8" 14 1;
        PC8 "PC8" 15 1;
        DTPOFF64 "DTPOFF64" 17 8;
        TPOFF64 "TPOFF64" 18 8;
        TLSGD "TLSGD" 19 4;
        TLSLD "TLSLD" 20 4;
        DTPOFF32 "DTPOFF32" 21 4;
        GOTTPOFF "GOTTPOFF" 22 4;
        TPOFF32 "TPOFF32" 23 4;
        PC64 "PC64" 24 8;
        GOTOFF64 "GOTOFF64" 25 8;
        GOTPC32 "GOTPC32" 26 4;
        /// Lets the linker make the call a direct one.
        GOTPCRELX "GOTPCRELX" 41 4;
        /// Lets the linker turn the load into a `lea`.
        REX_GOTPCRELX "REX_GOTPCRELX" 42 4;
    }
}

/// The `R_MIPS_` relocations.
pub mod mips {
    kinds! { Mips:
        NONE "NONE" 0 0;
        ABSOLUTE16 "16" 1 2;
        ABSOLUTE32 "32" 2 4;
        JUMP26 "26" 4 4;
        HI16 "HI16" 5 4;
        LO16 "LO16" 6 4;
        GPREL16 "GPREL16" 7 4;
        GOT16 "GOT16" 9 4;
        PC16 "PC16" 10 4;
        CALL16 "CALL16" 11 4;
        GPREL32 "GPREL32" 12 4;
        GOT_HI16 "GOT_HI16" 22 4;
        GOT_LO16 "GOT_LO16" 23 4;
        CALL_HI16 "CALL_HI16" 30 4;
        CALL_LO16 "CALL_LO16" 31 4;
        /// A hint that lets the linker make the jump a direct one.
        JALR "JALR" 37 4;
        TLS_DTPREL32 "TLS_DTPREL32" 39 4;
        TLS_GD "TLS_GD" 42 4;
        TLS_LDM "TLS_LDM" 43 4;
        TLS_DTPREL_HI16 "TLS_DTPREL_HI16" 44 4;
        TLS_DTPREL_LO16 "TLS_DTPREL_LO16" 45 4;
        TLS_GOTTPREL "TLS_GOTTPREL" 46 4;
        TLS_TPREL_HI16 "TLS_TPREL_HI16" 49 4;
        TLS_TPREL_LO16 "TLS_TPREL_LO16" 50 4;
        PC32 "PC32" 248 4;
    }

    /// The upper half of a number, such that adding its sign-extended lower half gives it back.
    #[inline]
    pub fn high_half(value: i32) -> i32 {
        value.wrapping_add(0x8000) >> 16
    }
}

/// The `R_AARCH64_` relocations.
pub mod arm64 {
    kinds! { Arm64:
        NONE "NONE" 0 0;
        ABSOLUTE64 "ABS64" 257 8;
        ABSOLUTE32 "ABS32" 258 4;
        ABSOLUTE16 "ABS16" 259 2;
        PREL64 "PREL64" 260 8;
        PREL32 "PREL32" 261 4;
        PREL16 "PREL16" 262 2;
        MOVW_G0 "MOVW_UABS_G0" 263 4;
        MOVW_G0_NC "MOVW_UABS_G0_NC" 264 4;
        MOVW_G1 "MOVW_UABS_G1" 265 4;
        MOVW_G1_NC "MOVW_UABS_G1_NC" 266 4;
        MOVW_G2 "MOVW_UABS_G2" 267 4;
        MOVW_G2_NC "MOVW_UABS_G2_NC" 268 4;
        MOVW_G3 "MOVW_UABS_G3" 269 4;
        LD_PREL_LO19 "LD_PREL_LO19" 273 4;
        ADR_PREL_LO21 "ADR_PREL_LO21" 274 4;
        ADR_PREL_PG_HI21 "ADR_PREL_PG_HI21" 275 4;
        ADD_LO12 "ADD_ABS_LO12_NC" 277 4;
        LDST8_LO12 "LDST8_ABS_LO12_NC" 278 4;
        TSTBR14 "TSTBR14" 279 4;
        CONDBR19 "CONDBR19" 280 4;
        JUMP26 "JUMP26" 282 4;
        CALL26 "CALL26" 283 4;
        LDST16_LO12 "LDST16_ABS_LO12_NC" 284 4;
        LDST32_LO12 "LDST32_ABS_LO12_NC" 285 4;
        LDST64_LO12 "LDST64_ABS_LO12_NC" 286 4;
        LDST128_LO12 "LDST128_ABS_LO12_NC" 299 4;
        ADR_GOT_PAGE "ADR_GOT_PAGE" 311 4;
        GOT_LO12 "LD64_GOT_LO12_NC" 312 4;
        TLSIE_PAGE "TLSIE_ADR_GOTTPREL_PAGE21" 541 4;
        TLSIE_LO12 "TLSIE_LD64_GOTTPREL_LO12_NC" 542 4;
        TLSLE_HI12 "TLSLE_ADD_TPREL_HI12" 549 4;
        TLSLE_LO12 "TLSLE_ADD_TPREL_LO12" 550 4;
        TLSLE_LO12_NC "TLSLE_ADD_TPREL_LO12_NC" 551 4;
        TLSDESC_PAGE "TLSDESC_ADR_PAGE21" 562 4;
        TLSDESC_LD64_LO12 "TLSDESC_LD64_LO12" 563 4;
        TLSDESC_ADD_LO12 "TLSDESC_ADD_LO12" 564 4;
        TLSDESC_CALL "TLSDESC_CALL" 569 4;
    }
}

/// planum's own relocations for TRIPS. Stored objects hold these numbers.
pub mod trips {
    kinds! { Trips:
        ABSOLUTE64 "64" 1 8;
        ABSOLUTE32 "32" 2 4;
        /// The halves of a 32-bit address, in the constants of `genu` and `app`.
        HIGH "HIGH" 3 4;
        LOW "LOW" 4 4;
        BRANCH "BRANCH" 5 4;
        RELATIVE32 "PC32" 6 4;
    }
}

impl RelocKind {
    /// The prefix of an architecture's names, and its kinds.
    fn family(architecture: Architecture) -> (&'static str, &'static [(RelocKind, &'static str)]) {
        match architecture {
            Architecture::X86_64 => ("R_X86_64_", x86::ALL),
            Architecture::Mips => ("R_MIPS_", mips::ALL),
            Architecture::Trips => ("R_TRIPS_", trips::ALL),
            Architecture::Arm64 => ("R_AARCH64_", arm64::ALL),
        }
    }

    pub fn from_number(architecture: Architecture, number: u32) -> Option<RelocKind> {
        let (_, kinds) = RelocKind::family(architecture);
        let mut kinds = kinds.iter().map(|&(kind, _)| kind);
        kinds.find(|kind| kind.number() == number)
    }

    /// From a name such as `R_MIPS_JALR`.
    pub fn from_name(architecture: Architecture, name: &str) -> Option<RelocKind> {
        let (prefix, kinds) = RelocKind::family(architecture);
        let name = name.strip_prefix(prefix)?;
        let row = kinds.iter().find(|&&(_, known)| known == name);
        row.map(|&(kind, _)| kind)
    }

    #[inline]
    pub fn number(self) -> u32 {
        match self {
            RelocKind::X86(kind) => kind as u32,
            RelocKind::Mips(kind) => kind as u32,
            RelocKind::Trips(kind) => kind as u32,
            RelocKind::Arm64(kind) => kind as u32,
        }
    }

    pub fn field_bytes(self) -> usize {
        match self {
            RelocKind::X86(kind) => kind.field_bytes(),
            RelocKind::Mips(kind) => kind.field_bytes(),
            RelocKind::Trips(kind) => kind.field_bytes(),
            RelocKind::Arm64(kind) => kind.field_bytes(),
        }
    }

    pub fn is_for_thread_local(self) -> bool {
        match self {
            RelocKind::X86(_) => {
                (x86::DTPOFF64.number()..=x86::TPOFF32.number()).contains(&self.number())
            }
            RelocKind::Mips(_) => (mips::TLS_DTPREL32.number()..=mips::TLS_TPREL_LO16.number())
                .contains(&self.number()),
            RelocKind::Trips(_) => false,
            RelocKind::Arm64(_) => self.number() >= arm64::TLSIE_PAGE.number(),
        }
    }

    /// Writes an addend into the field that `bytes` begins with, for a file that has no other place
    /// for it.
    pub fn store_addend(self, bytes: &mut [u8], addend: i64, endian: Endian) {
        let addend = addend as i32;
        let bits = match self {
            mips::HI16 | mips::GOT16 | mips::TLS_DTPREL_HI16 | mips::TLS_TPREL_HI16 => {
                mips::high_half(addend) & 0xffff
            }
            mips::LO16 | mips::GPREL16 | mips::TLS_DTPREL_LO16 | mips::TLS_TPREL_LO16 => {
                addend & 0xffff
            }
            mips::PC16 => addend >> 2 & 0xffff,
            mips::JUMP26 => addend >> 2 & 0x03ff_ffff,
            mips::ABSOLUTE16 | mips::ABSOLUTE32 | mips::GPREL32 | mips::PC32 => addend,
            mips::TLS_DTPREL32 => addend,
            _ => 0,
        };
        if bits == 0 {
            return;
        }
        let field = &mut bytes[..self.field_bytes()];
        let old = Bytes::load(field, endian);
        Bytes::store(field, old | u64::from(bits as u32), endian);
    }
}
