//! The scalars that the loops of a nest carry, other than counters. Each becomes a cell.
//!
//! One that starts afresh before an innermost loop ties only that loop's turns together. One that
//! runs through the whole nest must be an integer reduction, whose steps may come in any order.

use planum_ir::*;

use super::model::{Cell, CellId, Refusal};
use super::recognize::{Recognizer, Skeleton};

/// How many operations one turn of a reduction may take.
const MAX_STEPS: u32 = 6;

impl Recognizer<'_, '_> {
    /// Makes a cell of each parameter that is no counter, and gives what the loop's last statement
    /// must store.
    pub fn lift_scalars(
        &mut self,
        each: Loop,
        skeleton: Skeleton,
    ) -> Result<Vec<(CellId, Value)>, Refusal> {
        let is_innermost = !self.around.loops.has_children(each);
        for at in 0..self.body.params(skeleton.header).len() {
            let param = self.body.params(skeleton.header)[at];
            if self.facts.counters.contains_key(&param) || self.facts.cell_of.contains_key(&param) {
                continue;
            }
            let ty = self.body.ty(param);
            let is_private = is_innermost && ty.is_scalar() && ty != Type::I1;
            let carriers = match each == self.root {
                true => self.reduction_chain(each, at),
                false => is_private.then(|| vec![param]),
            };
            let carriers = carriers.ok_or(if ty.is_float() {
                Refusal::FloatSum(skeleton.test)
            } else {
                Refusal::Scalar(skeleton.test)
            })?;
            let cell = self.facts.cells.push(Cell {
                ty,
                carried_at: (each != self.root).then(|| self.scope.len() - 1),
            });
            self.facts
                .cell_of
                .extend(carriers.into_iter().map(|param| (param, cell)));
        }
        Ok(if is_innermost {
            self.cell_values(skeleton.header, skeleton.back, false)
        } else {
            Vec::new()
        })
    }

    /// What an edge into a header gives its cells.
    pub fn cell_values(
        &self,
        header: Block,
        pred: Incoming,
        only_private: bool,
    ) -> Vec<(CellId, Value)> {
        let pairs = self
            .body
            .params(header)
            .iter()
            .zip(self.body.edge_args(pred.edge));
        let cells = pairs.filter_map(|(param, &arg)| Some((*self.facts.cell_of.get(param)?, arg)));
        cells
            .filter(|&(cell, _)| !only_private || self.facts.cells[cell].carried_at.is_some())
            .collect()
    }

    /// The cell that holds a value of a loop that has ended. It lasts for the turn of the loop
    /// around that one.
    pub fn final_cell(&self, value: Value) -> Option<CellId> {
        let inner = self
            .loop_of(value)
            .filter(|each| self.ended.contains(each))?;
        self.around
            .loops
            .parent(inner)
            .filter(|outer| !self.ended.contains(outer))?;
        match self.skeleton(inner).ok()? {
            Skeleton {
                tests_at_bottom: true,
                header,
                back,
                ..
            } => self
                .cell_values(header, back, true)
                .into_iter()
                .find(|last| last.1 == value)
                .map(|last| last.0),
            _ => self.facts.cell_of.get(&value).copied(),
        }
    }

    fn uses_in_nest(&self, value: Value) -> usize {
        let mut count = 0;
        for &inst in self.insts.iter() {
            self.body
                .for_each_use(inst, |used| count += usize::from(used == value));
        }
        count
    }

    /// The parameters through which an integer reduction passes, from this loop to an innermost
    /// one.
    fn reduction_chain(&self, each: Loop, at: usize) -> Option<Vec<Value>> {
        let body = &*self.body;
        let skeleton = self
            .skeleton(each)
            .ok()
            .filter(|skeleton| !skeleton.tests_at_bottom)?;
        let param = body.params(skeleton.header)[at];
        let next = body.edge_args(skeleton.back.edge)[at];
        // Each parameter also goes to the loop around it, or out of the nest.
        let exits = body.out_edges(skeleton.header).iter().filter(|&edge| {
            !self
                .around
                .loops
                .contains(self.root, body.edges[edge].target)
        });
        let handed_on = exits
            .flat_map(|edge| body.edge_args(edge))
            .filter(|&&arg| arg == param)
            .count()
            + usize::from(each != self.root);
        let uses = self.uses_in_nest(param).checked_sub(handed_on)?;
        if !self.around.loops.has_children(each) {
            let is_reduction = (Type::I8..=Type::I64).contains(&body.ty(param))
                && self.reducing_uses(param, next, None, 0) == Some(uses);
            return is_reduction.then(|| vec![param]);
        }
        let child = self
            .around
            .loops
            .headed_by(body.block_of(next)?)
            .filter(|&child| self.around.loops.parent(child) == Some(each))?;
        let inner = self.skeleton(child).ok()?;
        let position = body.param_index(body.block_of(next)?, next)?;
        if uses != 1 || body.edge_args(inner.entry.edge)[position] != param {
            return None;
        }
        let mut chain = self.reduction_chain(child, position)?;
        chain.push(param);
        Some(chain)
    }

    /// How often `sum` is used on the way to `value`, if all steps are one operation whose order
    /// does not matter.
    fn reducing_uses(
        &self,
        sum: Value,
        value: Value,
        kind: Option<BinaryOp>,
        depth: u32,
    ) -> Option<usize> {
        use BinaryOp::*;
        match *self.body.op(value) {
            _ if value == sum => Some(1),
            _ if depth == MAX_STEPS || self.uses_in_nest(value) != 1 => None,
            Op::Binary {
                op: op @ (Add | Sub | Mul | And | Or | Xor),
                lhs,
                rhs,
                ..
            } => {
                let own = Some(if op == Sub { Add } else { op })
                    .filter(|&own| kind.is_none_or(|kind| kind == own))?;
                let through = |operand| self.reducing_uses(sum, operand, Some(own), depth + 1);
                through(lhs).or_else(|| if op == Sub { None } else { through(rhs) })
            }
            Op::Select {
                cond,
                then,
                otherwise,
            } if depth == 0 && (then == sum) != (otherwise == sum) => {
                let other = if then == sum { otherwise } else { then };
                let is_extreme = match *self.body.op(cond) {
                    Op::IntCompare {
                        cond: test,
                        lhs,
                        rhs,
                    } => {
                        !test.is_equality()
                            && ([lhs, rhs] == [sum, other] || [rhs, lhs] == [sum, other])
                    }
                    _ => false,
                };
                if is_extreme && self.uses_in_nest(cond) == 1 {
                    Some(2)
                } else {
                    Some(1 + self.reducing_uses(sum, other, kind, 1)?)
                }
            }
            _ => None,
        }
    }
}
