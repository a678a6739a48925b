//! Has one multiplication give both halves of a product that is two words wide.

use planum_ir::*;
use rustc_hash::FxHashMap;

use crate::body::Body;

pub fn join_products(body: &mut Body) -> bool {
    let is_high_half = |op: &Op| high_half(op).is_some();
    if !body.values().any(|(_, op, _)| is_high_half(op)) {
        return false;
    }
    let mut changed = false;
    for block in body.layout.clone() {
        let mut seen = FxHashMap::<(Value, Value), Value>::default();
        body.edit_block(block, |body, inst| {
            if let Op::Binary {
                op: BinaryOp::Mul | BinaryOp::UMulHigh | BinaryOp::SMulHigh,
                lhs,
                rhs,
                ..
            } = *body.op(inst)
                && body.ty(inst) == body.index_type()
                && let Some(first) = seen.insert((lhs.min(rhs), lhs.max(rhs)), inst)
            {
                changed |= join(body, first, inst).is_some();
            }
        });
    }
    changed
}

/// How the factors are extended, if it is the high half of a product.
fn high_half(op: &Op) -> Option<CastOp> {
    match op {
        Op::Binary {
            op: BinaryOp::UMulHigh,
            ..
        } => Some(CastOp::ZExt),
        Op::Binary {
            op: BinaryOp::SMulHigh,
            ..
        } => Some(CastOp::SExt),
        _ => None,
    }
}

/// Nothing is folded here, since that would part the halves again.
fn join(body: &mut Body, first: Value, second: Value) -> Option<()> {
    let (low, high) = match high_half(body.op(first)) {
        Some(_) => (second, first),
        None => (first, second),
    };
    let extension = high_half(body.op(high))?;
    let (lhs, rhs) = body.as_binary(low, BinaryOp::Mul)?;
    let wide = Type::int_of_bytes(2 * body.size_of(body.ty(low)))?;
    let binary = |op, lhs, rhs| Op::Binary {
        op,
        wrap: Wrap::empty(),
        lhs,
        rhs,
    };
    body.move_before(first);
    let [lhs, rhs] = [lhs, rhs].map(|arg| body.push(Op::Cast { op: extension, arg }, wide));
    let product = body.push(binary(BinaryOp::Mul, lhs, rhs), wide);
    let count = body.bits_of(body.ty(low));
    let count = body.int(wide, count.into());
    let upper = body.push(binary(BinaryOp::LShr, product, count), wide);
    for (half, arg) in [(low, product), (high, upper)] {
        *body.op_mut(half) = Op::Cast {
            op: CastOp::Trunc,
            arg,
        };
    }
    Some(())
}
