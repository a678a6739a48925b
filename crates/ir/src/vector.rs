//! The operations that only vectors have. Arithmetic, comparisons and casts that keep the number of
//! lanes are the ordinary instructions.

use crate::{Function, Lane, Type, Value, VectorType};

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

    /// Whether the operation can give a `result` from these arguments.
    pub(crate) fn takes(self, func: &Function, args: &[Value], result: VectorType) -> bool {
        use VectorOp::*;
        let vector = |at: usize| match func.ty(*args.get(at)?) {
            Type::Vector(vector) => Some(vector),
            _ => None,
        };
        if self == FromScalar {
            return args.len() == 1 && func.ty(args[0]) == result.lane.ty();
        }
        let Some(first) = vector(0) else { return false };
        let is_unary = args.len() == 1;
        let is_binary = args.len() == 2 && vector(1) == Some(first);
        let is_same_size = first.bytes() == result.bytes();
        let (from, to) = (first.lane, result.lane);
        let are_integers =
            from.ty().is_int() && to.ty().is_int() && from != Lane::I128 && to != Lane::I128;
        match self {
            FromScalar => false,
            Shuffle => {
                let is_lane = |&lane: &Value| {
                    func.ty(lane) == Type::I32
                        && func
                            .as_bits(lane)
                            .is_some_and(|lane| lane < u128::from(2 * first.lanes()))
                };
                vector(1) == Some(first)
                    && from == to
                    && args.len() == 2 + result.lanes() as usize
                    && args[2..].iter().all(is_lane)
            }
            Blend => {
                args.len() == 3
                    && first == result.mask()
                    && vector(1) == Some(result)
                    && vector(2) == Some(result)
            }
            SMin | SMax | UMin | UMax => is_binary && first == result && are_integers,
            Lesser | Greater => is_binary && first == result && to.ty().is_float(),
            Abs => is_unary && first == result && are_integers,
            SAddSaturate | UAddSaturate | SSubSaturate | USubSaturate | Average => {
                is_binary && first == result && matches!(to, Lane::I8 | Lane::I16)
            }
            SExtLow | ZExtLow => {
                is_unary && are_integers && from < to && result.lanes() <= first.lanes()
            }
            ConvertLow => {
                is_unary
                    && matches!(
                        (from, to),
                        (Lane::F32 | Lane::I32, Lane::F64) | (Lane::F64, Lane::F32 | Lane::I32)
                    )
            }
            PackSigned | PackUnsigned => {
                is_binary
                    && is_same_size
                    && matches!((from, to), (Lane::I16, Lane::I8) | (Lane::I32, Lane::I16))
            }
            UMulLow | SMulLow => is_binary && first == result && to == Lane::I64,
            MulAddPairs => is_binary && is_same_size && (from, to) == (Lane::I16, Lane::I32),
            SumDistances => is_binary && is_same_size && (from, to) == (Lane::I8, Lane::I64),
        }
    }
}
