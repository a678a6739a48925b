//! Finds a loop's counters, and solves its test for the last index that passes.

use planum_ir::*;
use smallvec::SmallVec;

use super::model::{Place, Symbol};
use super::poly::{Bounds, Poly, Var};
use super::recognize::{Recognizer, Skeleton};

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
        let step = self
            .is_invariant(amount, false, 0)
            .then(|| self.place(amount))??;
        Some((self.place(start)?, &step.offset * factor))
    }

    /// Gives each counter of the loop its meaning, and solves the test for the index.
    pub fn lift_bounds(&mut self, skeleton: Skeleton) -> Option<Bounds> {
        let index = Var::Index(self.scope.len() as u8);
        let params = SmallVec::<[Value; 8]>::from_slice(self.body.params(skeleton.header));
        let counters: Vec<_> = (0..params.len().min(16))
            .filter_map(|at| Some((params[at], self.as_counter(skeleton, at)?)))
            .collect();
        self.commit(&self.scope.clone());
        // A counter that steps by one is the index itself, which keeps `j = i; j < n` a triangle
        // rather than a skew.
        let unit = |(_, (start, step)): &(Value, (Place, Poly))| {
            Some(
                &start.offset
                    * step
                        .as_constant()
                        .filter(|step| step.abs() == 1 && start.base.is_none())?,
            )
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
        [&lower + -1, &upper + (1 << 16)]
            .iter()
            .for_each(|end| self.assume_fits(end, ty, true));
        self.commit(&self.scope.clone());
        (lower.is_affine() && upper.is_affine()).then_some(Bounds {
            index,
            lower,
            upper,
        })
    }

    fn solve_test(&mut self, skeleton: Skeleton, index: Var, lower: &Poly) -> Option<Poly> {
        use IntCond::*;
        let Op::IntCompare { cond, lhs, rhs } = *self.body.op(skeleton.cond) else {
            return None;
        };
        let (cond, ty) = (
            if skeleton.goes_on_if {
                cond
            } else {
                cond.inverse()
            },
            self.body.ty(lhs),
        );
        let (left, right) = (self.place(lhs)?, self.place(rhs)?);
        let gap = Some(&right.offset - &left.offset).filter(|_| left.base == right.base)?;
        // The loop goes on while this is positive.
        let room = match cond.unsigned() {
            ULt => gap,
            ULe => &gap + 1,
            UGt => -&gap,
            UGe => &-&gap + 1,
            Ne => &gap * -gap.factor_of(index).as_constant()?.signum(),
            _ => return None,
        };
        let (pace, at_start) = (
            -room
                .factor_of(index)
                .as_constant()
                .filter(|&factor| factor < 0)?,
            room.substitute(index, lower),
        );
        if cond == Ne {
            self.assume_fits(
                &at_start,
                if ty == Type::Ptr {
                    self.body.index_type()
                } else {
                    ty
                },
                false,
            );
        } else if ty != Type::Ptr {
            [left, right]
                .iter()
                .for_each(|side| self.assume_fits(&side.offset, ty, cond.is_signed()));
        }
        let trips = at_start
            .divided_by(pace)
            .or_else(|| match at_start.as_constant() {
                _ if cond == Ne
                    || at_start.has_index()
                    || !self.sure_blocks.contains(&skeleton.header) =>
                {
                    None
                }
                Some(room) => Some(Poly::constant((room + pace - 1).div_euclid(pace))),
                None => {
                    self.facts.nonempty.push(&at_start + -1);
                    self.symbol(Symbol::Quotient(at_start.clone(), pace))
                }
            })?;
        Some(&(lower + &trips) + -1)
    }
}
