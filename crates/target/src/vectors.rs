//! What a vectorizer may count on.

use crate::extensions::Extensions;
use crate::settings::Settings;

bitflags::bitflags! {
    /// What some vector units do in one instruction, and others do not.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct VectorAbilities: u16 {
        /// Any order of the bytes of one vector; also the magnitude of integers.
        const SHUFFLE_BYTES = 1;
        /// Extending lanes, from memory too, and packing 32-bit lanes as unsigned.
        const EXTEND = 1 << 1;
        const BLEND = 1 << 2;
        /// Minima and maxima of either sign, in lanes of up to 32 bits.
        const ALL_EXTREMES = 1 << 3;
        /// Products of 32-bit lanes: their low halves, and whole signed ones.
        const MULTIPLY_32 = 1 << 4;
        const COMPARE_64 = 1 << 5;
        /// Each condition, both quiet and signalling.
        const ALL_FLOAT_COMPARISONS = 1 << 6;
        /// Shifts with a count for each lane; also copying a narrow lane to all.
        const SHIFT_EACH = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorUnit {
    /// The size of the widest vectors that are worth using.
    pub bytes: u32,
    pub abilities: VectorAbilities,
}

/// What each instruction set of x86-64 adds.
const ADDED_ABILITIES: [(Extensions, VectorAbilities); 5] = [
    (Extensions::SSSE3, VectorAbilities::SHUFFLE_BYTES),
    (
        Extensions::SSE4_1,
        VectorAbilities::EXTEND
            .union(VectorAbilities::BLEND)
            .union(VectorAbilities::ALL_EXTREMES)
            .union(VectorAbilities::MULTIPLY_32),
    ),
    (Extensions::SSE4_2, VectorAbilities::COMPARE_64),
    (Extensions::AVX, VectorAbilities::ALL_FLOAT_COMPARISONS),
    (Extensions::AVX2, VectorAbilities::SHIFT_EACH),
];

impl Settings {
    /// Vectors of 64 bytes are left to intrinsics, as in gcc and clang: they lower the clock of
    /// some processors, and leave long tails.
    pub fn vector_unit(&self) -> Option<VectorUnit> {
        let least = self.target.vector_bytes()?;
        let has_wide_integers = self.extensions.contains(Extensions::AVX2);
        let abilities = ADDED_ABILITIES
            .iter()
            .filter(|(set, _)| self.extensions.contains(*set))
            .map(|&(_, abilities)| abilities)
            .collect();
        Some(VectorUnit {
            bytes: if has_wide_integers { 32 } else { least },
            abilities,
        })
    }
}
