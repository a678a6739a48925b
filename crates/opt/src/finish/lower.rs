//! The last rewrites of arithmetic, which would hide its meaning from earlier passes: division by
//! constants, and words that are put together from single bytes.

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::gather::gather_bytes;
use crate::body::Body;
use crate::body::cleanup::cleanup;

pub fn lower_arithmetic(body: &mut Body) -> bool {
    let mut changed = false;
    body.edit_all(|body, inst| {
        body.resolve_uses(inst);
        let Op::Binary { op, wrap, lhs, rhs } = *body.op(inst) else {
            return;
        };
        body.move_before(inst);
        let lowered = match op {
            _ if !(Type::I8..=Type::I64).contains(&body.ty(inst)) => None,
            SDiv | UDiv | SRem | URem if body.as_bits(rhs).is_some() => {
                body.divide_by_constant(Division {
                    op,
                    wrap,
                    dividend: lhs,
                    divisor: rhs,
                    possible_bits: body.possible_bits(lhs),
                    wants_small_code: body.wants_small_code(),
                })
            }
            Or | Add => gather_bytes(body, inst),
            _ => None,
        };
        if let Some(value) = lowered {
            body.replace_inst(inst, value);
            changed = true;
        }
    });
    changed && cleanup(body)
}
