//! Unroll-and-jam: several turns of the loop around the innermost one share one run of it.
//!
//! ```text
//! for k:                          for k by 4:
//!     for j:           becomes        for j:
//!         c[j] += a[k] * b[k][j]          c[j] += a[k] * b[k][j]; ...; c[j] += a[k + 3] * b[k + 3][j]
//! ```
//!
//! Each sum takes its terms in the old order, but stays in a register for four of them. If it is the
//! inner loop that sums, four sums no longer wait for one another. A loop that sums from further
//! out first moves next to the innermost.

use std::cmp::Ordering::{Equal, Greater};

use planum_ir::Value;

use super::super::cost::{is_fixed, is_near};
use super::super::model::{CellId, LoopNode, Node, Reference, statements_in};
use super::super::order::{Vector, nearest_legal_order, with_new_bounds};
use super::{LEAST_TURNS, Loss, Scheduler};

/// Four additions hide the wait for one, and their factors leave most registers free.
const JAMMED_TURNS: i64 = 4;
/// A processor overlaps shorter sums by itself, and the split then only costs.
const LEAST_SUMMED_TURNS: i64 = 32;
/// A longer body has enough to do while it waits, and would run out of registers.
const MAX_ACCESSES: usize = 6;
const MAX_INSTS: usize = 40;

impl Scheduler<'_, '_> {
    /// Puts last but one a loop that can be jammed there, if the one in that place cannot.
    pub(super) fn bring_sum_inward(
        &mut self,
        band: Vec<LoopNode>,
        inside: &[Node],
    ) -> Vec<LoopNode> {
        let [around @ .., _, inner] = &band[..] else {
            return band;
        };
        // Otherwise the loop that gives way may be the one that uses up the cache lines.
        let follows_rows = |reference| is_near(reference, inner) || is_fixed(reference, inner);
        let sums = |each: &LoopNode| self.keeps_sum(each, inner, inside);
        let Some(summing) = around.iter().rposition(sums) else {
            return band;
        };
        if !self.references(inside).all(follows_rows) || self.can_jam(&band, inside) {
            return band;
        }
        let mut wanted: Vec<usize> = (0..band.len()).collect();
        wanted[summing..band.len() - 1].rotate_left(1);
        let (order, obstacle) = nearest_legal_order(&wanted, &self.vectors(&band, inside));
        if obstacle.is_some() {
            self.note_lost_jam();
            return band;
        }
        let Some(moved) = with_new_bounds(&band, &order) else {
            return band;
        };
        if !self.can_jam(&moved, inside) {
            return band;
        }
        self.note_change(band[summing].pos, |_| {
            "loop moved next to the innermost, so that its sum can stay in a register".into()
        });
        moved
    }

    pub(super) fn jam(&mut self, band: &[LoopNode], inside: &[Node]) -> bool {
        if !self.can_jam(band, inside) {
            return false;
        }
        self.note_change(band[band.len() - 2].pos, |_| {
            format!("{JAMMED_TURNS} turns of the loop jammed into the one inside it")
        });
        true
    }

    /// Splits a band so that its last loop can be jammed into one that sums in a variable, as in a
    /// product of a matrix and a vector.
    pub(super) fn split_for_jam(
        &mut self,
        band: &[LoopNode],
        inside: &[Node],
    ) -> Option<Vec<Node>> {
        let inner = self.serial_sum_in(band.last()?, inside)?;
        let Some(nodes) = self.distribute(band, inside) else {
            self.note_lost_jam();
            return None;
        };
        let later_turns = &inner.uppers[0] - &inner.lowers[0];
        if !later_turns.has_index() {
            self.outcome
                .conditions
                .push(&later_turns + (1 - LEAST_SUMMED_TURNS));
        }
        Some(nodes)
    }

    /// A loop among the nodes whose every turn waits for a floating-point variable, and into which
    /// `around` could be jammed.
    pub(super) fn serial_sum_in<'n>(
        &self,
        around: &LoopNode,
        inside: &'n [Node],
    ) -> Option<&'n LoopNode> {
        inside.iter().filter_map(Node::as_loop).find(|inner| {
            inner.is_innermost()
                && inner.trips >= LEAST_SUMMED_TURNS as f64
                && self.carries_float(inner, &inner.body)
                && self.has_shape_for_jam(around, inner, &inner.body)
        })
    }

    fn carries_float(&self, each: &LoopNode, inside: &[Node]) -> bool {
        let is_its_float = |&(cell, _): &(CellId, Value)| {
            let cell = &self.nest.facts.cells[cell];
            cell.ty.is_float() && cell.carried_at == Some(each.level())
        };
        let statements = statements_in(inside).into_iter();
        let mut updates = statements.flat_map(|at| &self.nest.statements[at].updates);
        updates.any(is_its_float)
    }

    fn has_shape_for_jam(&self, middle: &LoopNode, inner: &LoopNode, inside: &[Node]) -> bool {
        let is_long =
            middle.trips >= 2.0 * JAMMED_TURNS as f64 && middle.trips * inner.trips >= LEAST_TURNS;
        let mut ends = inner.lowers.iter().chain(&inner.uppers);
        !self.body.wants_small_code()
            && is_long
            && !ends.any(|end| end.uses(middle.index))
            && self.is_small(inside)
    }

    fn can_jam(&mut self, band: &[LoopNode], inside: &[Node]) -> bool {
        let [.., middle, inner] = band else {
            return false;
        };
        if !self.has_shape_for_jam(middle, inner, inside) || !self.keeps_sum(middle, inner, inside)
        {
            return false;
        }
        // As if the two loops changed places, which only a dependence that neither keeps can forbid.
        let forbids = |vector: &Vector| {
            let (outer, own) = vector.signs.split_at(band.len() - 2);
            outer.iter().all(|&sign| sign == Equal) && own[1] == Greater
        };
        if self.vectors(band, inside).iter().any(forbids) {
            self.note_lost_jam();
            return false;
        }
        true
    }

    fn note_lost_jam(&mut self) {
        self.outcome.loss = self.outcome.loss.max(Loss::Jamming);
    }

    fn is_small(&self, inside: &[Node]) -> bool {
        let statements = statements_in(inside).into_iter();
        let blocks = statements.flat_map(|statement| &self.nest.statements[statement].blocks);
        let insts: usize = blocks.map(|&block| self.body.insts(block).count()).sum();
        insts <= MAX_INSTS && self.references(inside).count() <= MAX_ACCESSES
    }

    /// Whether an element is written again and again by one of the two loops, and only that one.
    fn keeps_sum(&self, middle: &LoopNode, inner: &LoopNode, inside: &[Node]) -> bool {
        let is_sum = |reference: &Reference| {
            let is_fixed_in = |each: &LoopNode| is_fixed(reference, each);
            reference.is_write
                && (is_fixed_in(middle) && !is_fixed_in(inner)
                    || self.is_serial_sum(reference, inner) && !is_fixed_in(middle))
        };
        self.references(inside).any(is_sum)
            || self.private_cells(inside).contains(&middle.level())
            || self.carries_float(inner, inside)
    }
}

/// Marks the last but one loop of a band.
pub(super) fn mark_jammed(band: &mut [LoopNode]) {
    band[band.len() - 2].jammed_turns = JAMMED_TURNS;
}
