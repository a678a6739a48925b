//! Undoes C's promotion to `int` where a machine can test or update a narrow value in memory directly.

use planum_ir::*;
use planum_target::Target;

use crate::body::Body;

pub fn narrow(body: &mut Body) -> bool {
    if body.target != Target::X86_64 {
        return false;
    }
    let uses = body.use_counts();
    let mut narrower = Narrower { uses, changed: false };
    body.edit_all(|body, inst| match *body.op(inst) {
        Op::IntCompare { cond, lhs, rhs } => _ = narrower.compare(body, inst, cond, lhs, rhs),
        Op::Store { .. } => _ = narrower.update(body, inst),
        _ => {}
    });
    narrower.changed
}

struct Narrower {
    uses: Vec<u32>,
    changed: bool,
}

impl Narrower {
    fn is_used_once(&self, value: Value) -> bool {
        self.uses.get(value.index()) == Some(&1)
    }

    /// The narrow value under an extension that is needed for nothing else.
    fn extended(&self, body: &Body, value: Value) -> Option<(CastOp, Value)> {
        let Op::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), arg } = *body.op(value) else { return None };
        (matches!(body.ty(arg), Type::I8 | Type::I16) && self.is_used_once(value)).then_some((op, arg))
    }

    fn compare(&mut self, body: &mut Body, inst: Value, cond: IntCond, lhs: Value, rhs: Value) -> Option<()> {
        body.move_before(inst);
        let masked = body
            .as_binary_imm(lhs, BinaryOp::And)
            .filter(|_| cond.is_equality() && body.as_bits(rhs) == Some(0) && self.is_used_once(lhs));
        if let Some((wide, mask)) = masked {
            let (_, value) =
                self.extended(body, wide).filter(|&(_, value)| mask as u64 <= body.mask_of(body.ty(value)))?;
            let (ty, mask) = (body.ty(value), body.int(body.ty(value), mask));
            *body.op_mut(lhs) = Op::Binary { op: BinaryOp::And, wrap: Wrap::empty(), lhs: value, rhs: mask };
            body.set_ty(lhs, ty);
            *body.op_mut(inst) = Op::IntCompare { cond, lhs, rhs: body.int(ty, 0) };
            self.changed = true;
            return Some(());
        }
        let (op, value) = self.extended(body, lhs)?;
        let ty = body.ty(value);
        let other = match body.as_int(rhs) {
            // A 16-bit immediate stalls the decoder.
            Some(number)
                if body.range_of(lhs).contains(body.range_of(rhs))
                    && (ty == Type::I8 || (-128..128).contains(&number)) =>
            {
                body.int(ty, number)
            }
            _ => body.as_cast(rhs, op).filter(|&other| body.ty(other) == ty && self.is_used_once(rhs))?,
        };
        *body.op_mut(inst) =
            Op::IntCompare { cond: if op == CastOp::ZExt { cond.unsigned() } else { cond }, lhs: value, rhs: other };
        self.changed = true;
        Some(())
    }

    fn update(&mut self, body: &mut Body, store: Value) -> Option<()> {
        let Op::Store { addr, offset, value, access } = *body.op(store) else { return None };
        let result = body
            .as_cast(value, CastOp::Trunc)
            .filter(|&result| self.is_used_once(result) && self.is_used_once(value))?;
        let Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), lhs, rhs, .. } =
            *body.op(result)
        else {
            return None;
        };
        let is_same_place = |old: Value| matches!(*body.op(old), Op::Load { addr: from, offset: at, .. } if (from, at) == (addr, offset));
        let (_, old) =
            self.extended(body, lhs).filter(|&(_, old)| is_same_place(old) && body.ty(old) == body.ty(value))?;
        body.move_before(store);
        let operand = body.cast(CastOp::Trunc, rhs, body.ty(old));
        *body.op_mut(store) = Op::Store { addr, offset, value: body.binary(op, old, operand), access };
        self.changed = true;
        Some(())
    }
}
