//! Puts the loops of a band in the legal order that is nearest to memory order.

use std::cmp::Ordering::{self, Equal, Less};

use super::super::cost::{is_fixed, likely_stride};
use super::super::model::{LoopNode, Node, place_of};
use super::super::order::{Vector, nearest_legal_order, with_new_bounds};
use super::super::recognize::UNKNOWN_TRIPS;
use super::{LEAST_TURNS, Scheduler, WORTHWHILE};

/// Waiting for an addition takes about as long as fetching a line from the second-level cache.
const SERIAL_SUM_LINES: f64 = 1.0;

/// Whether an order is enough better than the source's. What the innermost two loops touch decides
/// the speed, and of those the inner one that changes.
fn gains(order: &[usize], costs: &[f64]) -> bool {
    let mut innermost_two = order.iter().enumerate().rev().take(2);
    let change = innermost_two.find(|&(old, &new)| old != new);
    change.is_some_and(|(old, &new)| costs[old].is_finite() && costs[new] < WORTHWHILE * costs[old])
}

impl Scheduler<'_, '_> {
    pub(super) fn permute(&mut self, band: Vec<LoopNode>, inside: &[Node]) -> Vec<LoopNode> {
        let turns: f64 = band.iter().map(|each| each.trips).product();
        let cost = |each| self.cost(inside, each) + self.waiting_cost(&band, inside, each);
        let costs: Vec<f64> = band.iter().map(|each| turns * cost(each)).collect();
        let wanted = self.memory_order(&band, inside, &costs);
        if !gains(&wanted, &costs) || turns < LEAST_TURNS {
            return band;
        }
        let vectors = self.vectors(&band, inside);
        let (order, obstacle) = nearest_legal_order(&wanted, &vectors);
        let legal: Vec<usize> = order.iter().map(|&(at, _)| at).collect();
        let permuted = if gains(&legal, &costs) {
            with_new_bounds(&band, &order)
        } else {
            None
        };
        let falls_short = legal.last() != wanted.last() || permuted.is_none();
        if falls_short && let Some(obstacle) = obstacle {
            self.note_obstacle(band[0].pos, |this| {
                let goal = this.names(&band, &wanted);
                let cause = this.describe_vector(&band, &vectors[obstacle]);
                format!("loops not reordered to {goal}: {cause}")
            });
        }
        let Some(permuted) = permuted else {
            return band;
        };
        self.note_change(band[0].pos, |this| {
            let all: Vec<usize> = (0..band.len()).collect();
            let old = this.names(&band, &all);
            let new = this.names(&permuted, &all);
            let costs = this.describe_costs(&band, &costs);
            format!("loops reordered from {old} to {new}; {costs}")
        });
        permuted
    }

    /// The costliest loop first. Of two that cost the same, the one with the longer strides is
    /// first: then the nest walks through memory in one direction, which prefetchers follow.
    fn memory_order(&self, band: &[LoopNode], inside: &[Node], costs: &[f64]) -> Vec<usize> {
        let strides_in = |each: &LoopNode| {
            let stride = |reference| likely_stride(reference, each.index);
            self.references(inside).map(stride).sum()
        };
        let strides: Vec<f64> = band.iter().map(strides_in).collect();
        let mut order: Vec<usize> = (0..band.len()).collect();
        order.sort_by(|&a, &b| {
            let by_cost = costs[b].total_cmp(&costs[a]);
            by_cost.then(strides[b].total_cmp(&strides[a]))
        });
        order
    }

    /// What it costs to move a floating-point sum innermost. That counts only if the nest comes
    /// back to all its data, so that the cache serves most lines and arithmetic sets the pace.
    fn waiting_cost(&self, band: &[LoopNode], inside: &[Node], candidate: &LoopNode) -> f64 {
        let is_innermost = candidate.index == band[band.len() - 1].index;
        let is_reused = |reference| band.iter().any(|each| is_fixed(reference, each));
        let is_serial = |reference| self.is_serial_sum(reference, candidate);
        let waits =
            self.references(inside).any(is_serial) && self.references(inside).all(is_reused);
        if waits && !is_innermost {
            SERIAL_SUM_LINES
        } else {
            0.0
        }
    }

    fn describe_costs(&self, band: &[LoopNode], costs: &[f64]) -> String {
        let entry = |(each, cost): (&LoopNode, &f64)| {
            format!("{cost:.0} for {}", place_of(self.body, each.pos))
        };
        let entries: Vec<String> = band.iter().zip(costs).map(entry).collect();
        let mut text = format!(
            "cache lines touched with each loop innermost: {}",
            entries.join(", ")
        );
        if band.iter().any(|each| each.trips == UNKNOWN_TRIPS) {
            text += &format!(", taking unknown trip counts as {UNKNOWN_TRIPS}");
        }
        text
    }

    fn describe_vector(&self, band: &[LoopNode], vector: &Vector) -> String {
        let Some(dependence) = &vector.cause else {
            return "a variable is carried from turn to turn".into();
        };
        let depth = self.outer.len() + band.len();
        let entry = |(each, &sign): (&LoopNode, &Ordering)| match (
            sign,
            self.analyzer.distance(dependence, depth, each.level()),
        ) {
            (Equal, _) => "0".to_string(),
            (Less, Some(distance)) => distance.to_string(),
            (_, Some(distance)) => (-distance).to_string(),
            (Less, None) => "<".to_string(),
            (_, None) => ">".to_string(),
        };
        let distances: Vec<String> = band.iter().zip(&vector.signs).map(entry).collect();
        let distances = distances.join(", ");
        let [a, b] = self.describe_ends(dependence);
        format!(
            "{a} and {b} touch the same element at distance ({distances}), and would change places"
        )
    }
}
