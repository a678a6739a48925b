//! The few rules for vectors. What makes them, the vectorizers or a user's intrinsics, has mostly
//! chosen well.

use planum_ir::BinaryOp::*;
use planum_ir::*;

use crate::body::Body;

pub(super) fn fold_vector(body: &Body, op: Op) -> Option<Value> {
    let Op::Binary { op, lhs, rhs, .. } = op else {
        return None;
    };
    let identity = match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr => 0,
        Mul => 1,
        And => -1,
        _ => return None,
    };
    let is_identity =
        |vector| matches!(*body.op(vector), Op::Splat(lane) if body.as_int(lane) == Some(identity));
    if is_identity(rhs) {
        return Some(lhs);
    }
    (op.is_commutative() && is_identity(lhs)).then_some(rhs)
}
