//! Rules for integer comparisons, and what one comparison says about another.

use planum_ir::BinaryOp::*;
use planum_ir::IntCond::*;
use planum_ir::*;

use super::constants::compare_bits;
use crate::body::{Body, Context};

/// The numbers from `start` up to `start + extent`, wrapping round at `mask`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub start: u64,
    pub extent: u64,
    pub mask: u64,
}

impl Range {
    /// The numbers for which `x cond limit` holds, if there are any.
    pub fn satisfying(cond: IntCond, limit: u64, mask: u64) -> Option<Range> {
        let least = if cond.is_signed() { mask / 2 + 1 } else { 0 };
        let below = limit.wrapping_sub(least) & mask;
        let (start, extent) = match cond.unsigned() {
            Eq => (limit, 0),
            Ne => (limit.wrapping_add(1), mask - 1),
            ULt => (least, below.checked_sub(1)?),
            ULe => (least, below),
            UGt => (limit.wrapping_add(1), (mask - below).checked_sub(1)?),
            _ => (limit, mask - below),
        };
        Some(Range {
            start: start & mask,
            extent,
            mask,
        })
    }

    pub fn contains(self, other: Range) -> bool {
        let gap = other.start.wrapping_sub(self.start) & self.mask;
        self.extent == self.mask || gap <= self.extent && other.extent <= self.extent - gap
    }

    pub fn complement(self) -> Option<Range> {
        let start = self.start.wrapping_add(self.extent).wrapping_add(1) & self.mask;
        Some(Range {
            start,
            extent: (self.mask - self.extent).checked_sub(1)?,
            ..self
        })
    }

    /// Both together, if they touch and `other` starts in or just after this one.
    fn extended_by(self, other: Range) -> Option<Range> {
        let gap = other.start.wrapping_sub(self.start) & self.mask;
        let extent = self
            .extent
            .max(gap.saturating_add(other.extent))
            .min(self.mask);
        (gap <= self.extent.saturating_add(1)).then_some(Range { extent, ..self })
    }

    pub fn union(self, other: Range) -> Option<Range> {
        self.extended_by(other).or(other.extended_by(self))
    }

    /// What `x cond limit` gives for all of these numbers, if they agree.
    pub fn decides(self, cond: IntCond, limit: u64) -> Option<bool> {
        let always = |cond| {
            Range::satisfying(cond, limit, self.mask).is_some_and(|range| range.contains(self))
        };
        if always(cond) {
            Some(true)
        } else {
            always(cond.inverse()).then_some(false)
        }
    }
}

/// What `a wanted b` gives if `a known b` holds.
pub fn implies(known: IntCond, wanted: IntCond) -> Option<bool> {
    let entails = |wanted: IntCond| {
        known == wanted
            || matches!(
                (known, wanted),
                (Eq, SLe | SGe | ULe | UGe) | (SLt | SGt | ULt | UGt, Ne)
            )
            || matches!(
                (known, wanted),
                (SLt, SLe) | (SGt, SGe) | (ULt, ULe) | (UGt, UGe)
            )
    };
    if entails(wanted) {
        Some(true)
    } else {
        entails(wanted.inverse()).then_some(false)
    }
}

impl Context<'_> {
    /// The numbers that an integer of up to 64 bits can be, judged from its definition.
    pub fn range_of(&self, value: Value) -> Range {
        let mask = self.mask_of(self.ty(value));
        match *self.op(value) {
            Op::Const(bits) => Range {
                start: bits.low(),
                extent: 0,
                mask,
            },
            Op::Cast {
                op: CastOp::SExt,
                arg,
            } => {
                let extent = self.mask_of(self.ty(arg));
                Range {
                    start: !(extent / 2) & mask,
                    extent,
                    mask,
                }
            }
            _ if let Some((x, step)) = self.as_binary_imm(value, Add) => Range {
                start: step as u64 & mask,
                extent: self.possible_bits(x),
                mask,
            },
            _ if self
                .as_binary_imm(value, Or)
                .is_some_and(|(_, set)| set != 0)
                && self.possible_bits(value) == mask =>
            {
                Range {
                    start: 1,
                    extent: mask - 1,
                    mask,
                }
            }
            _ => Range {
                start: 0,
                extent: self.possible_bits(value),
                mask,
            },
        }
    }

    /// A test as the value that it looks at, and the numbers that pass.
    pub fn as_range_test(&self, test: Value) -> Option<(Value, Range)> {
        let Op::IntCompare { cond, lhs, rhs } = *self.op(test) else {
            return None;
        };
        let mask = self.mask_of(self.ty(lhs));
        let range = Range::satisfying(cond, self.as_int(rhs)? as u64 & mask, mask)?;
        Some(match self.as_binary_imm(lhs, Add) {
            Some((x, step)) if !cond.is_equality() => (
                x,
                Range {
                    start: range.start.wrapping_sub(step as u64) & mask,
                    ..range
                },
            ),
            _ => (lhs, range),
        })
    }
}

pub(super) fn fold_compare(
    body: &mut Body,
    cond: IntCond,
    lhs: Value,
    rhs: Value,
) -> Option<Value> {
    let ty = body.ty(lhs);
    match (*body.op(lhs), *body.op(rhs)) {
        (Op::Const(a), Op::Const(b)) => {
            Some(body.boolean(compare_bits(cond, a.get(), b.get(), body.bits_of(ty))))
        }
        _ if lhs == rhs => Some(body.boolean(compare_bits(cond, 0, 0, 8))),
        (Op::Const(_), _) => Some(body.compare(cond.swapped(), rhs, lhs)),
        (Op::Undef, _) => Some(body.compare_imm(cond.swapped(), rhs, 0)),
        (a, b) if a.is_constant() && !b.is_constant() => {
            Some(body.compare(cond.swapped(), rhs, lhs))
        }
        _ if ty == Type::I128 => None,
        _ if ty == Type::Ptr => fold_pointers(body, cond, lhs, rhs),
        (_, Op::Const(_)) => fold_compare_with_constant(body, cond, lhs, body.as_int(rhs)?),
        (Op::Cast { op, arg: a }, Op::Cast { op: other, arg: b })
            if op == other && body.ty(a) == body.ty(b) =>
        {
            match op {
                CastOp::ZExt if body.ty(a) == Type::I32 => {
                    Some(body.compare(cond.unsigned(), a, b))
                }
                CastOp::SExt if body.ty(a) == Type::I32 => Some(body.compare(cond, a, b)),
                _ => None,
            }
        }
        (
            Op::Binary {
                op: Add,
                wrap,
                lhs: x,
                rhs: step,
            },
            _,
        ) if x == rhs => (cond.is_equality() || cond.is_signed() && wrap.contains(Wrap::NO_SIGNED))
            .then(|| body.compare_imm(cond, step, 0)),
        (
            _,
            Op::Binary {
                op: Add, lhs: x, ..
            },
        ) if x == lhs => fold_compare(body, cond.swapped(), rhs, lhs),
        _ => None,
    }
}

fn fold_pointers(body: &mut Body, cond: IntCond, lhs: Value, rhs: Value) -> Option<Value> {
    if body.as_bits(rhs) == Some(0) && cond.is_equality() {
        return body.is_never_null(lhs).then(|| body.boolean(cond == Ne));
    }
    let (a, x) = body.constant_part(lhs);
    let (b, y) = body.constant_part(rhs);
    if a == b && (cond.is_equality() || body.is_constant(lhs) && x >= 0 && y >= 0) {
        return Some(body.boolean(compare_bits(cond, x as u128, y as u128, 128)));
    }
    // One past the end of an object may be the start of another.
    let is_inside = |base, offset: i64| match base {
        Op::Slot { slot, .. } => (0..body.slots[slot].size.into()).contains(&offset),
        Op::Global { global, .. } => body
            .unit
            .distinct_size(global)
            .is_some_and(|size| (0..size).contains(&offset)),
        _ => false,
    };
    (cond.is_equality() && is_inside(a, x) && is_inside(b, y)).then(|| body.boolean(cond == Ne))
}

fn fold_compare_with_constant(body: &mut Body, cond: IntCond, x: Value, c: i64) -> Option<Value> {
    let ty = body.ty(x);
    let limit = c as u64 & body.mask_of(ty);
    if let Some(holds) = body.range_of(x).decides(cond, limit) {
        return Some(body.boolean(holds));
    }
    Some(match (cond, c, *body.op(x)) {
        _ if ty == Type::I1 => {
            if (cond == Eq) == (c != 0) {
                x
            } else {
                body.not(x)
            }
        }
        // Both outcomes are possible, so the one for a set bit tells which this is.
        (
            _,
            _,
            Op::Cast {
                op: op @ (CastOp::ZExt | CastOp::SExt),
                arg,
            },
        ) if body.ty(arg) == Type::I1 => {
            let set = if op == CastOp::ZExt {
                1
            } else {
                body.mask_of(ty)
            };
            if compare_bits(cond, set.into(), limit.into(), body.bits_of(ty)) {
                arg
            } else {
                body.not(arg)
            }
        }
        (ULt, 1, _) | (ULe, 0, _) => body.compare_imm(Eq, x, 0),
        (UGe, 1, _) | (UGt, 0, _) => body.compare_imm(Ne, x, 0),
        (
            _,
            _,
            Op::Select {
                cond: test,
                then,
                otherwise,
            },
        ) if body.is_constant(then) && body.is_constant(otherwise) => {
            let then = body.compare_imm(cond, then, c);
            let otherwise = body.compare_imm(cond, otherwise, c);
            body.select(test, then, otherwise)
        }
        (
            _,
            _,
            Op::Cast {
                op: CastOp::SExt,
                arg,
            },
        ) if body.ty(arg) == Type::I32 && i32::try_from(c).is_ok() => {
            body.compare_imm(cond, arg, c)
        }
        (
            _,
            _,
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            },
        ) if body.ty(arg) == Type::I32 && u32::try_from(c).is_ok() => {
            body.compare_imm(cond.unsigned(), arg, c)
        }
        (
            Eq | Ne,
            0,
            Op::Binary {
                op: Sub | Xor,
                lhs,
                rhs,
                ..
            },
        ) => body.compare(cond, lhs, rhs),
        (
            Eq | Ne,
            _,
            Op::Binary {
                op: Xor, lhs, rhs, ..
            },
        ) => body.compare_imm(cond, lhs, c ^ body.as_int(rhs)?),
        (Eq | Ne, _, _) if limit & !body.possible_bits(x) != 0 => body.boolean(cond == Ne),
        (Eq | Ne, _, Op::Binary { op: And, rhs, .. })
            if body.as_int(rhs) == Some(c) && limit.is_power_of_two() =>
        {
            body.compare_imm(cond.inverse(), x, 0)
        }
        (
            Eq | Ne,
            0,
            Op::Binary {
                op: And, lhs, rhs, ..
            },
        ) => {
            let (y, count) = body.as_shift(lhs, LShr)?;
            let mask = body.as_int(rhs)?;
            // Every machine has immediates of this size.
            let is_short = mask > 0 && (i128::from(mask) << count) <= i16::MAX.into();
            let moved = is_short.then(|| body.binary_imm(And, y, mask << count))?;
            body.compare_imm(cond, moved, 0)
        }
        (
            Eq | Ne,
            0,
            Op::Binary {
                op: SRem, lhs, rhs, ..
            },
        ) => {
            let divisor = body
                .as_int(rhs)
                .filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
            let low = body.binary_imm(And, lhs, divisor - 1);
            body.compare_imm(cond, low, 0)
        }
        _ => return None,
    })
}

pub fn test_range(body: &mut Body, value: Value, range: Range) -> Value {
    match range.complement() {
        _ if range.extent == 0 => body.compare_imm(Eq, value, range.start as i64),
        None => body.boolean(true),
        Some(rest) if rest.extent < range.extent => {
            let outside = test_range(body, value, rest);
            body.not(outside)
        }
        Some(_) => {
            let offset = body.binary_imm(Sub, value, range.start as i64);
            body.compare_imm(ULe, offset, range.extent as i64)
        }
    }
}

/// The conjunction or disjunction of two tests of one value against constants.
pub(super) fn fold_two_tests(
    body: &mut Body,
    needs_both: bool,
    a: Value,
    b: Value,
) -> Option<Value> {
    let (x, first) = body.as_range_test(a)?;
    let (y, second) = body.as_range_test(b)?;
    if x != y || !body.ty(x).is_int() || body.ty(x) == Type::I1 {
        return None;
    }
    let passing = match needs_both {
        true => first
            .complement()?
            .union(second.complement()?)?
            .complement(),
        false => Some(first.union(second)?),
    };
    Some(match passing {
        Some(range) => test_range(body, x, range),
        None => body.boolean(false),
    })
}
