//! What a machine's rules ask about vectors.

use planum_ir::{CastOp, Function, Op, Type, Value};
use smallvec::SmallVec;

/// A vector without the casts that only give it other lanes.
pub fn uncast(func: &Function, mut value: Value) -> Value {
    while let Op::Cast {
        op: CastOp::Bitcast,
        arg,
    } = *func.op(value)
        && matches!(
            (func.ty(arg), func.ty(value)),
            (Type::Vector(_), Type::Vector(_))
        )
    {
        value = arg;
    }
    value
}

pub type VectorBytes = SmallVec<[u8; 64]>;

/// The bytes of a vector that is made of constants.
pub fn constant_bytes(func: &Function, value: Value) -> Option<VectorBytes> {
    let value = uncast(func, value);
    let Type::Vector(vector) = func.ty(value) else {
        return None;
    };
    let mut bytes = VectorBytes::new();
    for at in 0..vector.lanes() as usize {
        let lane = match *func.op(value) {
            Op::Splat(lane) => lane,
            Op::Build(lanes) => func.list(lanes)[at],
            _ => return None,
        };
        let bits = if *func.op(lane) == Op::Undef {
            0
        } else {
            func.as_bits(lane)?
        };
        bytes.extend_from_slice(&bits.to_le_bytes()[..vector.lane.bytes() as usize]);
    }
    Some(bytes)
}
