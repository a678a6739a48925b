//! The fields of AArch64's instructions.

use crate::elf::u32_at;

const PAGE_BYTES: u64 = 0x1000;

/// Which bits of a value an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Nothing,
    /// A distance in instructions, of this many bits.
    Steps(u8),
    /// A distance in bytes, as `adr` has it.
    Bytes,
    /// The value is a distance. These are the pages between its ends, and the offset of its far end
    /// in its page, divided by 2 to this power.
    Page,
    InPage(u8),
    /// The value has at most `limit` bits. Twelve of them from this one on.
    Twelve {
        from: u8,
        limit: u8,
    },
    /// Likewise sixteen.
    Sixteen {
        from: u8,
        limit: u8,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Instruction {
    pub part: Part,
    /// The linker puts this in the place of the instruction.
    pub replacement: Option<u32>,
}

/// The low bits of a number, if it has no more than these as a signed one.
fn signed(value: i64, width: u8) -> Option<u32> {
    matches!(value >> (width - 1), 0 | -1).then_some(value as u32 & ((1 << width) - 1))
}

fn split_distance(distance: i64) -> Option<u32> {
    signed(distance, 21).map(|bits| (bits & 3) << 29 | (bits >> 2) << 5)
}

/// The bits of an `adrp` at `place` that finds the page of `target`.
pub fn page_distance_bits(place: u64, target: u64) -> Option<u32> {
    split_distance((target as i64 >> 12) - (place as i64 >> 12))
}

/// Whether a Cortex-A53 could get the address wrong (its erratum 843419), given the code that starts
/// with an `adrp` in the last 8 bytes of a page: an access follows, and then within two instructions
/// one that counts from that page.
fn may_meet_erratum(code: &[u8]) -> bool {
    let word = |index: usize| u32_at(code, 4 * index).unwrap_or_default();
    let counts_from_page =
        |access: u32| access & 0x3b00_0000 == 0x3900_0000 && access >> 5 & 31 == word(0) & 31;
    word(1) & 0x0a00_0000 == 0x0800_0000 && (counts_from_page(word(2)) || counts_from_page(word(3)))
}

impl Instruction {
    /// `code` starts with the instruction, which lies at `place`. `None` if the value does not fit.
    pub fn fill(self, code: &mut [u8], value: u64, place: u64) -> Option<()> {
        const ADR_OR_ADRP: u32 = 1 << 31;
        const SPLIT_DISTANCE: u32 = 0x60ff_ffe0;
        let mut word = self.replacement.or(u32_at(code, 0))?;
        let target = value.wrapping_add(place);
        let piece = |from: u8, limit: u8, mask: u32| {
            let fits = value.checked_shr(limit.into()).unwrap_or(0) == 0;
            fits.then_some((value >> from) as u32 & mask)
        };
        let (mask, bits) = match self.part {
            Part::Nothing => (0, 0),
            Part::Steps(_) if !value.is_multiple_of(4) => return None,
            Part::Steps(width) => {
                let at = if width == 26 { 0 } else { 5 };
                (
                    ((1 << width) - 1) << at,
                    signed(value as i64 >> 2, width)? << at,
                )
            }
            Part::Bytes => (SPLIT_DISTANCE, split_distance(value as i64)?),
            Part::Page if place % PAGE_BYTES >= PAGE_BYTES - 8 && may_meet_erratum(code) => {
                word &= !ADR_OR_ADRP;
                let page = target - target % PAGE_BYTES;
                (
                    SPLIT_DISTANCE,
                    split_distance(page.wrapping_sub(place) as i64)?,
                )
            }
            Part::Page => (SPLIT_DISTANCE, page_distance_bits(place, target)?),
            Part::InPage(scale) if !target.is_multiple_of(1 << scale) => return None,
            Part::InPage(scale) => (0xfff << 10, ((target % PAGE_BYTES) as u32 >> scale) << 10),
            Part::Twelve { from, limit } => (0xfff << 10, piece(from, limit, 0xfff)? << 10),
            Part::Sixteen { from, limit } => (0xffff << 5, piece(from, limit, 0xffff)? << 5),
        };
        *code.first_chunk_mut()? = (word & !mask | bits).to_le_bytes();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills in the first of `adrp x0; str x1, [x2]; ldr x3, [x0]`.
    fn page_at(place: u64, distance: u64) -> Option<u32> {
        let mut code = [0x9000_0000u32, 0xf900_0041, 0xf940_0003]
            .map(u32::to_le_bytes)
            .concat();
        Instruction {
            part: Part::Page,
            replacement: None,
        }
        .fill(&mut code, distance, place)?;
        u32_at(&code, 0)
    }

    #[test]
    fn a_sequence_that_meets_the_erratum_loses_its_adrp() {
        assert_eq!(page_at(0xff4, 0x10), Some(0xb000_0000));
        assert_eq!(page_at(0xff8, 0x10), Some(0x1000_0040));
        assert_eq!(page_at(0xff8, 0x20_0000), None);
    }
}
