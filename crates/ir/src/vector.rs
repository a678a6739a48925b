//! The operations that only vectors have. Arithmetic, comparisons and casts that keep the number of
//! lanes are the ordinary instructions.

named_enum! {
    /// Unless it says otherwise, an operation takes two vectors of the result's type.
    pub enum VectorOp {
        /// `(a, b, lane…)`: picks each lane of the result from those of `a` followed by those of
        /// `b`. The lane numbers are `i32` constants, and there may be more or fewer than `a` has.
        Shuffle = "shuffle",
        /// `(mask, a, b)`: `a` in the lanes where the mask has all bits set, `b` where it has none.
        Blend = "blend",
        /// `(scalar)`: a vector with it in lane 0, and zeros in the others.
        FromScalar = "from_scalar",

        SMin = "vector_smin",
        SMax = "vector_smax",
        UMin = "vector_umin",
        UMax = "vector_umax",
        /// `a < b ? a : b`, with a comparison that signals.
        Lesser = "lesser",
        /// `a > b ? a : b`, likewise.
        Greater = "greater",
        /// `(a)`: the least number stays as it is.
        Abs = "vector_abs",
        SAddSaturate = "sadd_saturate",
        UAddSaturate = "uadd_saturate",
        SSubSaturate = "ssub_saturate",
        USubSaturate = "usub_saturate",
        /// `(a + b + 1) / 2` of unsigned lanes, without overflow.
        Average = "average",

        /// `(a)`: its first lanes, as many as the result has, each made wider.
        SExtLow = "sext_low",
        ZExtLow = "zext_low",
        /// `(a)`: its first lanes, converted between `f32`, `f64` and signed `i32`. If the result
        /// has more lanes, the others are zero.
        ConvertLow = "convert_low",
        /// `(a, b)`: the signed lanes of both, clamped to signed lanes of half the width.
        PackSigned = "pack_signed",
        /// The same, clamped to unsigned lanes.
        PackUnsigned = "pack_unsigned",

        /// The products of the low halves of `i64` lanes, which are taken as unsigned.
        UMulLow = "umul_low",
        SMulLow = "smul_low",
        /// `(a, b)`: the products of signed `i16` lanes, added in adjacent pairs to `i32` lanes.
        MulAddPairs = "mul_add_pairs",
        /// `(a, b)`: the distances between unsigned `i8` lanes, added in eights to `i64` lanes.
        SumDistances = "sum_distances",
    }
}

impl VectorOp {
    pub fn is_commutative(self) -> bool {
        use VectorOp::*;
        matches!(
            self,
            SMin | SMax
                | UMin
                | UMax
                | SAddSaturate
                | UAddSaturate
                | Average
                | UMulLow
                | SMulLow
                | MulAddPairs
                | SumDistances
        )
    }
}
