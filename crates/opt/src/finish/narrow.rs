//! Fits the widths of integers to the machine, last of all, since folding would undo it.
//!
//! A back end treats a truncation as a new name for the same register. So a value that is needed at
//! several widths is extended once, and a machine with memory operands tests and updates narrow
//! values in memory directly.

use planum_ir::*;

use crate::body::Body;

pub fn narrow(body: &mut Body) -> bool {
    let narrower = Narrower {
        uses: body.use_counts(),
    };
    let mut changed = false;
    let has_memory_operands = body.target.record().features.has_memory_operands;
    body.edit_all(|body, inst| {
        changed |= match *body.op(inst) {
            Op::Index {
                base,
                index,
                stride,
            } => narrower.prescale(body, inst, (base, index, stride)),
            Op::IntCompare { cond, lhs, rhs } if has_memory_operands => {
                narrower.compare(body, inst, cond, lhs, rhs)
            }
            Op::Store { .. } if has_memory_operands => narrower.update(body, inst),
            Op::Binary {
                op: BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr,
                rhs,
                ..
            } if has_memory_operands => narrower.expose_mask(body, rhs),
            _ => None,
        }
        .is_some()
    });
    extend_once(body, &narrower.uses) || changed
}

/// Extends a loaded or computed value where it is defined, and has all its users take the low bits
/// of that.
fn extend_once(body: &mut Body, uses: &[u32]) -> bool {
    let word = body.index_type();
    let mut widened: Vec<Option<(CastOp, Value)>> = vec![None; body.value_count()];
    let mut extensions = Vec::new();
    body.edit_all(|body, inst| {
        let Op::Cast {
            op: op @ (CastOp::ZExt | CastOp::SExt),
            arg,
        } = *body.op(inst)
        else {
            return;
        };
        let is_free = match *body.op(arg) {
            Op::Load { access, .. } => access.is_plain(),
            Op::Binary { .. } => body.ty(arg) == Type::I32 && op == CastOp::ZExt,
            _ => false,
        };
        if !is_free
            || !body.ty(inst).is_int()
            || body.ty(inst) > word
            || uses.get(arg.index()).is_none_or(|&count| count < 2)
        {
            return;
        }
        let pos = body.pos_of(arg);
        let make = || (op, body.make(Op::Cast { op, arg }, word, pos));
        let (kind, wide) = *widened[arg.index()].get_or_insert_with(make);
        if kind == op {
            extensions.push((inst, wide));
        }
    });
    let mut pending = Vec::new();
    for (narrow, (_, wide)) in widened
        .into_iter()
        .enumerate()
        .filter_map(|(at, wide)| Some((Value::new(at), wide?)))
    {
        body.move_before(body.next(narrow).expect("a terminator follows"));
        let low = body.push(
            Op::Cast {
                op: CastOp::Trunc,
                arg: wide,
            },
            body.ty(narrow),
        );
        body.replace(narrow, low);
        pending.push((wide, low));
    }
    for &(inst, wide) in &extensions {
        if body.ty(inst) == word {
            body.replace_inst(inst, wide);
        } else {
            *body.op_mut(inst) = Op::Cast {
                op: CastOp::Trunc,
                arg: wide,
            };
        }
    }
    // The extensions go in last, since theirs are the only uses that stay.
    body.apply_replacements();
    for (wide, low) in pending {
        let block = body.block_of(low).expect("it was just made");
        body.insert(wide, block, Some(low));
    }
    !extensions.is_empty()
}

struct Narrower {
    uses: Vec<u32>,
}

impl Narrower {
    fn is_used_once(&self, value: Value) -> bool {
        self.uses.get(value.index()) == Some(&1)
    }

    /// The narrow value under an extension that is needed for nothing else.
    fn extended(&self, body: &Body, value: Value) -> Option<(CastOp, Value)> {
        let Op::Cast {
            op: op @ (CastOp::ZExt | CastOp::SExt),
            arg,
        } = *body.op(value)
        else {
            return None;
        };
        (matches!(body.ty(arg), Type::I8 | Type::I16) && self.is_used_once(value))
            .then_some((op, arg))
    }

    /// Scales an index that is a field of a word by shifting and masking it into place.
    fn prescale(
        &self,
        body: &mut Body,
        inst: Value,
        (base, index, stride): (Value, Value, u32),
    ) -> Option<()> {
        let is_in_address_mode = body.target.record().features.has_scaled_index && stride <= 8;
        let field = body.as_cast(index, CastOp::ZExt).unwrap_or(index);
        if stride <= 1 || !stride.is_power_of_two() || is_in_address_mode {
            return None;
        }
        let (shifted, mask) = body.as_binary_imm(field, BinaryOp::And)?;
        let (word, count) = body
            .as_shift(shifted, BinaryOp::LShr)
            .filter(|&(_, count)| count >= stride.ilog2().into())?;
        let mask = mask
            .checked_mul(stride.into())
            .filter(|&mask| u16::try_from(mask).is_ok())?;
        if ![index, field, shifted]
            .into_iter()
            .all(|value| self.is_used_once(value))
        {
            return None;
        }
        body.move_before(inst);
        let shifted = body.binary_imm(BinaryOp::LShr, word, count - i64::from(stride.ilog2()));
        let bytes = body.binary_imm(BinaryOp::And, shifted, mask);
        *body.op_mut(inst) = Op::Index {
            base,
            index: body.cast(CastOp::ZExt, bytes, body.index_type()),
            stride: 1,
        };
        Some(())
    }

    /// Masks a shift's count after extending it, so that the back end sees the mask and can leave
    /// it out.
    fn expose_mask(&self, body: &mut Body, count: Value) -> Option<()> {
        let (narrow, _) = body
            .as_binary_imm(body.as_cast(count, CastOp::ZExt)?, BinaryOp::And)
            .filter(|&(_, mask)| mask == 63)?;
        body.move_before(count);
        let lhs = body.push(
            Op::Cast {
                op: CastOp::ZExt,
                arg: narrow,
            },
            body.ty(count),
        );
        let rhs = body.int(body.ty(count), 63);
        *body.op_mut(count) = Op::Binary {
            op: BinaryOp::And,
            wrap: Wrap::empty(),
            lhs,
            rhs,
        };
        Some(())
    }

    fn compare(
        &self,
        body: &mut Body,
        inst: Value,
        cond: IntCond,
        lhs: Value,
        rhs: Value,
    ) -> Option<()> {
        body.move_before(inst);
        let tests_bits =
            cond.is_equality() && body.as_bits(rhs) == Some(0) && self.is_used_once(lhs);
        if tests_bits && let Some((wide, mask)) = body.as_binary_imm(lhs, BinaryOp::And) {
            let (_, value) = self
                .extended(body, wide)
                .filter(|&(_, value)| mask as u64 <= body.mask_of(body.ty(value)))?;
            let ty = body.ty(value);
            let mask = body.int(body.ty(value), mask);
            *body.op_mut(lhs) = Op::Binary {
                op: BinaryOp::And,
                wrap: Wrap::empty(),
                lhs: value,
                rhs: mask,
            };
            body.set_ty(lhs, ty);
            *body.op_mut(inst) = Op::IntCompare {
                cond,
                lhs,
                rhs: body.int(ty, 0),
            };
            return Some(());
        }
        let (op, value) = self.extended(body, lhs)?;
        let ty = body.ty(value);
        let other = match body.as_int(rhs) {
            // A 16-bit immediate stalls the decoder.
            Some(number)
                if body.range_of(lhs).contains(body.range_of(rhs))
                    && (ty == Type::I8 || i8::try_from(number).is_ok()) =>
            {
                body.int(ty, number)
            }
            _ => body
                .as_cast(rhs, op)
                .filter(|&other| body.ty(other) == ty && self.is_used_once(rhs))?,
        };
        *body.op_mut(inst) = Op::IntCompare {
            cond: if op == CastOp::ZExt {
                cond.unsigned()
            } else {
                cond
            },
            lhs: value,
            rhs: other,
        };
        Some(())
    }

    fn update(&self, body: &mut Body, store: Value) -> Option<()> {
        let Op::Store {
            addr,
            offset,
            value,
            access,
        } = *body.op(store)
        else {
            return None;
        };
        let result = body
            .as_cast(value, CastOp::Trunc)
            .filter(|&result| self.is_used_once(result) && self.is_used_once(value))?;
        let Op::Binary {
            op: op @ (BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor),
            lhs,
            rhs,
            ..
        } = *body.op(result)
        else {
            return None;
        };
        let is_same_place = |old: Value| match *body.op(old) {
            Op::Load {
                addr: from,
                offset: at,
                ..
            } => from == addr && at == offset,
            _ => false,
        };
        let (_, old) = self
            .extended(body, lhs)
            .filter(|&(_, old)| is_same_place(old) && body.ty(old) == body.ty(value))?;
        body.move_before(store);
        let operand = body.cast(CastOp::Trunc, rhs, body.ty(old));
        *body.op_mut(store) = Op::Store {
            addr,
            offset,
            value: body.binary(op, old, operand),
            access,
        };
        Some(())
    }
}
