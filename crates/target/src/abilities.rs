//! Where vector units differ.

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
