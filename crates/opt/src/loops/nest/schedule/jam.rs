//! Unroll-and-jam: several turns of the loop around the innermost one share one run of it.
//!
//! ```text
//! for k:                          for k by 4:
//!     for j:           becomes        for j:
//!         c[j] += a[k] * b[k][j]          c[j] += a[k] * b[k][j]; ...; c[j] += a[k + 3] * b[k + 3][j]
//! ```
//!
//! Each sum takes its terms in the old order, but stays in a register for four of them. If it is the
//! inner loop that sums, four sums no longer wait for one another.

use std::cmp::Ordering::{Equal, Greater};

use super::super::cost::stride_of;
use super::super::model::{LoopNode, Node, Reference, statements_in};
use super::super::order::Vector;
use super::{LEAST_TURNS, Scheduler};

/// Four additions hide the wait for one, and their factors leave most registers free.
const JAMMED_TURNS: i64 = 4;
/// A longer body has enough to do while it waits, and would run out of registers.
const MAX_ACCESSES: usize = 6;
const MAX_INSTS: usize = 40;

impl Scheduler<'_, '_> {
    pub(super) fn jam(&mut self, band: &[LoopNode], inside: &[Node]) -> bool {
        let [.., middle, inner] = band else {
            return false;
        };
        let is_long =
            middle.trips >= 2.0 * JAMMED_TURNS as f64 && middle.trips * inner.trips >= LEAST_TURNS;
        let mut ends = inner.lowers.iter().chain(&inner.uppers);
        if self.body.wants_small_code()
            || !is_long
            || ends.any(|end| end.uses(middle.index))
            || !self.is_small(inside)
            || !self.keeps_sum(middle, inner, inside)
        {
            return false;
        }
        // As if the two loops changed places, which only a dependence that neither keeps can forbid.
        let forbids = |vector: &Vector| {
            let (outer, own) = vector.signs.split_at(band.len() - 2);
            outer.iter().all(|&sign| sign == Equal) && own[1] == Greater
        };
        if self.vectors(band, inside).iter().any(forbids) {
            return false;
        }
        self.note_change(middle.pos, |_| {
            format!("{JAMMED_TURNS} turns of the loop jammed into the one inside it")
        });
        true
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
            let is_fixed_in = |each: &LoopNode| stride_of(reference, each.index) == Some(0);
            reference.is_write
                && (is_fixed_in(middle) && !is_fixed_in(inner)
                    || self.is_serial_sum(reference, inner) && !is_fixed_in(middle))
        };
        self.references(inside).any(is_sum) || self.private_cells(inside).contains(&middle.level())
    }
}

/// Marks the last but one loop of a band.
pub(super) fn mark_jammed(band: &mut [LoopNode]) {
    band[band.len() - 2].jammed_turns = JAMMED_TURNS;
}
