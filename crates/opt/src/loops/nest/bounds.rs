//! Finds a loop's counters, and solves its test for the last index that passes.

use planum_ir::*;
use smallvec::SmallVec;

use super::model::{Place, Symbol};
use super::poly::{Bounds, Poly, Var};
use super::recognize::{Recognizer, Skeleton};

/// How many parameters of a header are asked whether they count.
const MAX_COUNTERS: usize = 16;
/// An index may pass its last value by a tile, and none is larger than this.
const MAX_OVERSHOOT: i64 = 1 << 16;

impl Recognizer<'_, '_> {
    /// The start of a parameter, and the amount that each turn adds to it, if that is fixed.
    fn as_counter(&mut self, skeleton: Skeleton, index: usize) -> Option<(Place, Poly)> {
        let param = self.body.params(skeleton.header)[index];
        let [start, next] =
            [skeleton.entry, skeleton.back].map(|pred| self.body.edge_args(pred.edge)[index]);
        let (amount, factor) = match *self.body.op(next) {
            Op::Binary {
                op: BinaryOp::Add,
                lhs,
                rhs,
                ..
            } if lhs == param || rhs == param => (if lhs == param { rhs } else { lhs }, 1),
            Op::Binary {
                op: BinaryOp::Sub,
                lhs,
                rhs,
                ..
            } if lhs == param => (rhs, -1),
            Op::Index {
                base,
                index,
                stride,
            } if base == param => (index, stride.into()),
            _ => return None,
        };
        if !self.is_invariant(amount, false, 0) {
            return None;
        }
        let step = self.place(amount)?;
        Some((self.place(start)?, &step.offset * factor))
    }

    /// Gives each counter of the loop its meaning, and solves the test for the index.
    pub fn lift_bounds(&mut self, skeleton: Skeleton) -> Option<Bounds> {
        let index = Var::Index(self.scope.len() as u8);
        let params = SmallVec::<[Value; 8]>::from_slice(self.body.params(skeleton.header));
        let counters: Vec<_> = (0..params.len().min(MAX_COUNTERS))
            .filter_map(|at| Some((params[at], self.as_counter(skeleton, at)?)))
            .collect();
        self.commit(&self.scope.clone());
        // A counter that steps by one is the index itself, which keeps `j = i; j < n` a triangle
        // rather than a skew.
        let unit = |(_, (start, step)): &(Value, (Place, Poly))| {
            let step = step.as_constant()?;
            (step.abs() == 1 && start.base.is_none()).then(|| &start.offset * step)
        };
        let lower = counters.iter().find_map(unit).unwrap_or_default();
        for (param, (start, step)) in counters {
            let offset = &start.offset + &(&step * &(&Poly::var(index) - &lower));
            self.facts.counters.insert(
                param,
                Place {
                    base: start.base,
                    offset,
                },
            );
        }
        let upper = self.solve_test(skeleton, index, &lower)?;
        // The test runs once more than the body does.
        for poly in std::mem::take(&mut self.pending) {
            self.pending.extend([
                poly.substitute(index, &lower),
                poly.substitute(index, &(&upper + 1)),
            ]);
        }
        // The new indices are as wide as a pointer.
        let ty = self.body.index_type();
        self.assume_fits(&(&lower + -1), ty, true);
        self.assume_fits(&(&upper + MAX_OVERSHOOT), ty, true);
        self.commit(&self.scope.clone());
        (lower.is_affine() && upper.is_affine()).then_some(Bounds {
            index,
            lower,
            upper,
        })
    }

    /// The last index that passes the test. For `i < n` from 2, the room is `n - i`: that is
    /// `n - 2` at the start and shrinks by 1 in each turn, so the last index is `n - 1`.
    fn solve_test(&mut self, skeleton: Skeleton, index: Var, lower: &Poly) -> Option<Poly> {
        use IntCond::*;
        let Op::IntCompare { cond, lhs, rhs } = *self.body.op(skeleton.cond) else {
            return None;
        };
        let cond = if skeleton.goes_on_if {
            cond
        } else {
            cond.inverse()
        };
        let ty = self.body.ty(lhs);
        let left = self.place(lhs)?;
        let right = self.place(rhs)?;
        if left.base != right.base {
            return None;
        }
        let gap = &right.offset - &left.offset;
        // The loop goes on while this is positive.
        let room = match cond.unsigned() {
            ULt => gap,
            ULe => &gap + 1,
            UGt => -&gap,
            UGe => &-&gap + 1,
            Ne => &gap * -gap.factor_of(index).as_constant()?.signum(),
            _ => return None,
        };
        let pace = -room
            .factor_of(index)
            .as_constant()
            .filter(|&factor| factor < 0)?;
        let at_start = room.substitute(index, lower);
        if cond == Ne {
            let ty = if ty == Type::Ptr {
                self.body.index_type()
            } else {
                ty
            };
            self.assume_fits(&at_start, ty, false);
        } else if ty != Type::Ptr {
            self.assume_fits(&left.offset, ty, cond.is_signed());
            self.assume_fits(&right.offset, ty, cond.is_signed());
        }
        let trips = match at_start.divided_by(pace) {
            Some(exact) => exact,
            // A test for inequality would step over its limit.
            None if cond == Ne || !self.sure_blocks.contains(&skeleton.header) => return None,
            None => self.rounded_quotient(at_start, pace)?,
        };
        Some(&(lower + &trips) + -1)
    }

    /// `room / pace`, rounded up.
    fn rounded_quotient(&mut self, room: Poly, pace: i64) -> Option<Poly> {
        if let Some(room) = room.as_constant() {
            return Some(Poly::constant((room + pace - 1).div_euclid(pace)));
        }
        if room.has_index() {
            return None;
        }
        self.facts.nonempty.push(&room + -1);
        self.symbol(Symbol::Quotient(room, pace))
    }
}
