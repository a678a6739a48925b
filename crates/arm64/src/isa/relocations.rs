//! The relocations that instructions can have, and how assembly text asks for each.

use planum_object::RelocKind;
use planum_object::reloc::arm64::*;

use super::{Size, Word};

/// A field that can hold part of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Jump,
    Call,
    /// Of a conditional branch.
    Near,
    /// Of a branch that tests a bit.
    Close,
    Literal,
    Address,
    Page,
    Addend,
    Offset(Size),
    Half,
}

/// Each with the operator that stands between colons before the symbol, and any bits that it sets.
const RELOCATIONS: [(Site, &str, RelocKind, u32); 30] = [
    (Site::Jump, "", JUMP26, 0),
    (Site::Call, "", CALL26, 0),
    (Site::Near, "", CONDBR19, 0),
    (Site::Close, "", TSTBR14, 0),
    (Site::Literal, "", LD_PREL_LO19, 0),
    (Site::Address, "", ADR_PREL_LO21, 0),
    (Site::Page, "", ADR_PREL_PG_HI21, 0),
    (Site::Page, "got", ADR_GOT_PAGE, 0),
    (Site::Page, "gottprel", TLSIE_PAGE, 0),
    (Site::Page, "tlsdesc", TLSDESC_PAGE, 0),
    (Site::Addend, "lo12", ADD_LO12, 0),
    (Site::Addend, "tprel_hi12", TLSLE_HI12, 1 << 22),
    (Site::Addend, "tprel_lo12", TLSLE_LO12, 0),
    (Site::Addend, "tprel_lo12_nc", TLSLE_LO12_NC, 0),
    (Site::Addend, "tlsdesc_lo12", TLSDESC_ADD_LO12, 0),
    (Site::Offset(Size::Byte), "lo12", LDST8_LO12, 0),
    (Site::Offset(Size::Half), "lo12", LDST16_LO12, 0),
    (Site::Offset(Size::Single), "lo12", LDST32_LO12, 0),
    (Site::Offset(Size::Double), "lo12", LDST64_LO12, 0),
    (Site::Offset(Size::Quad), "lo12", LDST128_LO12, 0),
    (Site::Offset(Size::Double), "got_lo12", GOT_LO12, 0),
    (Site::Offset(Size::Double), "gottprel_lo12", TLSIE_LO12, 0),
    (
        Site::Offset(Size::Double),
        "tlsdesc_lo12",
        TLSDESC_LD64_LO12,
        0,
    ),
    (Site::Half, "abs_g0", MOVW_G0, 0),
    (Site::Half, "abs_g0_nc", MOVW_G0_NC, 0),
    (Site::Half, "abs_g1", MOVW_G1, 1 << 21),
    (Site::Half, "abs_g1_nc", MOVW_G1_NC, 1 << 21),
    (Site::Half, "abs_g2", MOVW_G2, 2 << 21),
    (Site::Half, "abs_g2_nc", MOVW_G2_NC, 2 << 21),
    (Site::Half, "abs_g3", MOVW_G3, 3 << 21),
];

impl Site {
    pub fn from_code(code: &str) -> Option<Site> {
        Some(match code {
            "jump" => Site::Jump,
            "call" => Site::Call,
            "near" => Site::Near,
            "close" => Site::Close,
            "literal" => Site::Literal,
            "adr" => Site::Address,
            "page" => Site::Page,
            _ => return None,
        })
    }

    /// The relocation for an operator, and the bits that go with it.
    pub fn relocation(self, operator: &str) -> Option<(RelocKind, u32)> {
        let row = RELOCATIONS
            .iter()
            .find(|row| row.0 == self && row.1 == operator)?;
        Some((row.2, row.3))
    }

    /// The position and the width of a distance in instructions.
    fn distance_field(self) -> Option<(u32, u32)> {
        match self {
            Site::Jump | Site::Call => Some((0, 26)),
            Site::Near | Site::Literal | Site::Address => Some((5, 19)),
            Site::Close => Some((5, 14)),
            Site::Page | Site::Addend | Site::Offset(_) | Site::Half => None,
        }
    }

    /// The bits for a distance in bytes. `None` if it does not reach, or holds no distance.
    pub fn encode(self, distance: i64) -> Option<u32> {
        let (at, width) = self.distance_field()?;
        let odd_bytes = distance as u32 & 3;
        let fits =
            matches!(distance >> (width + 1), 0 | -1) && (odd_bytes == 0 || self == Site::Address);
        fits.then(|| {
            Word(odd_bytes << 29)
                .with_signed((distance >> 2) as i32, at, width)
                .0
        })
    }

    pub fn decode(self, word: Word) -> Option<i32> {
        let (at, width) = self.distance_field()?;
        let odd_bytes = if self == Site::Address {
            word.field(29, 2)
        } else {
            0
        };
        Some(4 * word.signed_field(at, width) + odd_bytes as i32)
    }

    pub fn mask(self) -> u32 {
        let like = if self == Site::Page {
            Site::Address
        } else {
            self
        };
        like.encode(-1).or(like.encode(-4)).unwrap_or_default()
    }
}

/// Where a relocation goes, and its operator.
pub fn spelling(kind: RelocKind) -> Option<(Site, &'static str)> {
    let row = RELOCATIONS.iter().find(|row| row.2 == kind)?;
    Some((row.0, row.1))
}

/// Whether it is a plain distance, which needs no linker within one section.
pub fn is_distance(kind: RelocKind) -> bool {
    spelling(kind).is_some_and(|(site, _)| site.distance_field().is_some())
}

/// Adds a distance to the instruction that `field` begins with, or gives `None` if it cannot.
pub fn fill(kind: RelocKind, field: &mut [u8], distance: i64) -> Option<()> {
    let bits = spelling(kind)?.0.encode(distance)?;
    let bytes = field.first_chunk_mut()?;
    *bytes = (u32::from_le_bytes(*bytes) | bits).to_le_bytes();
    Some(())
}

/// The relocation for the low bits of an address in a load or store.
pub fn low_bits_for(size: Size) -> RelocKind {
    [
        LDST8_LO12,
        LDST16_LO12,
        LDST32_LO12,
        LDST64_LO12,
        LDST128_LO12,
    ][size as usize]
}
