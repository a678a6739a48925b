//! The types that each operation on vectors takes and gives.

use crate::{Function, Lane, Type, Value, VectorOp, VectorType};

/// Whether the operation can give a `result` from these arguments.
pub(super) fn takes(op: VectorOp, func: &Function, args: &[Value], result: VectorType) -> bool {
    use VectorOp::*;
    let vector = |at: usize| match func.ty(*args.get(at)?) {
        Type::Vector(vector) => Some(vector),
        _ => None,
    };
    if op == FromScalar {
        return args.len() == 1 && func.ty(args[0]) == result.lane.ty();
    }
    let Some(first) = vector(0) else { return false };
    let is_unary = args.len() == 1;
    let is_binary = args.len() == 2 && vector(1) == Some(first);
    let is_same_size = first.bytes() == result.bytes();
    let from = first.lane;
    let to = result.lane;
    let are_integers =
        from.ty().is_int() && to.ty().is_int() && from != Lane::I128 && to != Lane::I128;
    match op {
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
