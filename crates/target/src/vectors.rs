//! What a vectorizer may count on.

use crate::abilities::VectorAbilities;
use crate::extensions::Extensions;
use crate::settings::Settings;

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
            .chain([self.target.record().features.vector_abilities])
            .collect();
        Some(VectorUnit {
            bytes: if has_wide_integers { 32 } else { least },
            abilities,
        })
    }

    /// Whether one instruction counts the set bits of a scalar.
    pub fn counts_ones(&self) -> bool {
        self.extensions.contains(Extensions::POPCNT)
    }
}
