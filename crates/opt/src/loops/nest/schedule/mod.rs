//! Chooses the new tree: permutation with reversal, distribution, fusion, scalar expansion,
//! tiling and unroll-and-jam.
//!
//! A band is a run of perfectly nested loops. Each band takes the legal order that is nearest to
//! memory order. If its last loop would serve better inside one of the loops below, the band is
//! split over those, or they are fused, so that a longer band arises.

mod distribute;
mod hoist;
mod jam;
mod permute;
mod tile;

use std::cmp::Ordering::{self, Equal, Greater, Less};

use planum_ir::{Op, Pos};

use super::cost::{is_fixed, loop_cost};
use super::dependence::{Analyzer, Dependence, Rows};
use super::model::*;
use super::order::Vector;
use super::poly::Poly;
use crate::body::{Body, Verdict};

/// How many cells of an expanded scalar are in use at a time. They stay in the nearest cache.
pub const STRIP: i64 = 512;
/// Nests with fewer turns than this stay in the cache in any order.
const LEAST_TURNS: f64 = 256.0;
/// A new order must cost less than this share of the old one, to be worth a second version.
const WORTHWHILE: f64 = 0.9;

/// The worst that dependences have cost a nest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// A sum cannot stay in a register.
    Jamming,
    /// A band does not get the order that it wanted.
    Order,
}

pub struct Outcome {
    pub tree: Vec<Node>,
    pub is_changed: bool,
    pub loss: Loss,
    /// None may be negative: what the subscripts rely on, and what makes the change worthwhile.
    pub conditions: Vec<Poly>,
    pub remarks: Vec<(Verdict, Pos, String)>,
}

pub struct Scheduler<'s, 'a> {
    body: &'s Body<'a>,
    nest: &'s Nest,
    analyzer: Analyzer<'s>,
    /// The depths, in the source, of the loops around the present band.
    outer: Vec<usize>,
    outcome: Outcome,
}

/// The perfectly nested loops from `top` inward, without their bodies, and what the last one holds.
fn split_band(mut top: LoopNode) -> (Vec<LoopNode>, Vec<Node>) {
    let mut band = Vec::new();
    loop {
        let mut inside = std::mem::take(&mut top.body);
        band.push(top);
        match inside.pop() {
            Some(Node::Loop(only)) if inside.is_empty() => top = only,
            last => return (band, inside.into_iter().chain(last).collect()),
        }
    }
}

/// The reverse of `split_band`.
fn wrap(band: &[LoopNode], inside: Vec<Node>) -> Vec<Node> {
    band.iter().rev().fold(inside, |body, each| {
        vec![Node::Loop(LoopNode {
            body,
            ..each.clone()
        })]
    })
}

impl<'s, 'a> Scheduler<'s, 'a> {
    pub fn new(body: &'s Body<'a>, nest: &'s Nest, rows: Rows) -> Self {
        let outcome = Outcome {
            tree: Vec::new(),
            is_changed: false,
            loss: Loss::Nothing,
            conditions: Vec::new(),
            remarks: Vec::new(),
        };
        Scheduler {
            body,
            nest,
            analyzer: Analyzer::new(nest, rows),
            outer: Vec::new(),
            outcome,
        }
    }

    pub fn run(mut self) -> Outcome {
        let mut tree = self.schedule(vec![Node::Loop(self.nest.tree.clone())]);
        if self.outcome.is_changed && !self.imports_are_stable() {
            self.outcome.is_changed = false;
            self.outcome.remarks.clear();
            self.note_obstacle(self.nest.tree.pos, |_| {
                let cause = "an inner loop may change a value that was loaded before it";
                format!("loop nest left as it is: {cause}")
            });
        }
        if self.outcome.is_changed {
            self.outcome
                .conditions
                .extend(self.analyzer.row_conditions());
            self.choose_hoisted(&mut tree);
        }
        self.outcome.tree = tree;
        self.outcome
    }

    /// Records that the tree now differs from the source, and how.
    fn note_change(&mut self, pos: Pos, message: impl FnOnce(&Self) -> String) {
        self.outcome.is_changed = true;
        self.remark(Verdict::Done, pos, message);
    }

    /// Records that a dependence stood in the way, and which.
    fn note_obstacle(&mut self, pos: Pos, message: impl FnOnce(&Self) -> String) {
        self.outcome.loss = Loss::Order;
        self.remark(Verdict::Missed, pos, message);
    }

    fn remark(&mut self, verdict: Verdict, pos: Pos, message: impl FnOnce(&Self) -> String) {
        if self.body.wants_remark(super::PASS, verdict) {
            let message = message(self);
            self.outcome.remarks.push((verdict, pos, message));
        }
    }

    fn schedule(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        let mut scheduled = Vec::new();
        for node in nodes {
            match node {
                Node::Loop(top) => scheduled.extend(self.schedule_band(top)),
                statement => scheduled.push(statement),
            }
        }
        scheduled
    }

    fn schedule_band(&mut self, top: LoopNode) -> Vec<Node> {
        let (band, inside) = split_band(top);
        let band = self.permute(band, &inside);
        if are_statements(&inside) {
            let band = self.bring_sum_inward(band, &inside);
            let is_jammed = self.jam(&band, &inside);
            let mut band = self.tile(band, &inside);
            if is_jammed {
                jam::mark_jammed(&mut band);
            }
            return wrap(&band, inside);
        }
        if self.belongs_further_in(&band[band.len() - 1], &inside)
            && let Some(nodes) = self
                .distribute(&band, &inside)
                .or_else(|| self.fuse(&band, &inside))
        {
            return nodes;
        }
        if let Some(nodes) = self.split_for_jam(&band, &inside) {
            return nodes;
        }
        wrap(&band, self.schedule_under(&band, inside))
    }

    fn schedule_under(&mut self, band: &[LoopNode], nodes: Vec<Node>) -> Vec<Node> {
        self.outer.extend(band.iter().map(LoopNode::level));
        let nodes = self.schedule(nodes);
        self.outer.truncate(self.outer.len() - band.len());
        nodes
    }

    fn references(&self, nodes: &[Node]) -> impl Iterator<Item = &'s Reference> + use<'s> {
        let nest = self.nest;
        statements_in(nodes)
            .into_iter()
            .flat_map(move |statement| &nest.statements[statement].references)
    }

    /// A loop that no address depends on only repeats the work. Innermost, it would be one long
    /// recurrence.
    fn cost(&self, inside: &[Node], candidate: &LoopNode) -> f64 {
        let is_used = self
            .references(inside)
            .any(|reference| !is_fixed(reference, candidate));
        if is_used {
            loop_cost(self.nest, inside, candidate)
        } else {
            f64::INFINITY
        }
    }

    /// Whether each turn of a loop adds to one float, and so must wait for the turn before.
    fn is_serial_sum(&self, reference: &Reference, each: &LoopNode) -> bool {
        let stores_float = matches!(*self.body.op(reference.inst),
            Op::Store { value, .. } if self.body.ty(value).is_float());
        stores_float && is_fixed(reference, each)
    }

    fn gains_by_split(&self, last: &LoopNode, inside: &[Node]) -> bool {
        self.belongs_further_in(last, inside) || self.serial_sum_in(last, inside).is_some()
    }

    /// Whether the last loop of a band would serve better as the innermost of some loop inside it.
    fn belongs_further_in(&self, last: &LoopNode, inside: &[Node]) -> bool {
        inside.iter().any(|node| {
            let Node::Loop(child) = node else {
                return false;
            };
            let (band, innermost) = split_band(child.clone());
            let turns = band.iter().map(|each| each.trips).product::<f64>() * last.trips;
            turns >= LEAST_TURNS
                && !child.is_unrolled_later()
                && band.iter().all(|other| {
                    self.cost(&innermost, last) < WORTHWHILE * self.cost(&innermost, other)
                })
        })
    }

    /// The dependences from statements of one list to those of another that no outer loop carries.
    fn open_dependences(
        &mut self,
        first: &[usize],
        second: &[usize],
        band_length: usize,
    ) -> Vec<Dependence> {
        let depth = self.outer.len() + band_length;
        let is_open = |dependence: &&Dependence| {
            self.outer
                .iter()
                .all(|&level| dependence.directions[level] == Equal)
        };
        let mut found = Vec::new();
        for (at, &a) in first.iter().enumerate() {
            // Within one list, each pair is asked once.
            let others = if first == second {
                &second[at..]
            } else {
                second
            };
            for &b in others {
                found.extend(self.analyzer.between(a, b, depth).iter().filter(is_open));
            }
        }
        found
    }

    /// All that ties the turns of a band to an order.
    fn vectors(&mut self, band: &[LoopNode], inside: &[Node]) -> Vec<Vector> {
        let statements = statements_in(inside);
        let mut vectors = Vec::new();
        for dependence in self.open_dependences(&statements, &statements, band.len()) {
            let signs = band.iter().map(|each| direction_in(&dependence, each));
            let signs = match signs.clone().find(|sign| sign.is_ne()) {
                None => continue,
                Some(Greater) => signs.map(Ordering::reverse).collect(),
                Some(_) => signs.collect(),
            };
            vectors.push(Vector {
                signs,
                cause: Some(dependence),
            });
        }
        for level in self.private_cells(inside) {
            let sign = |each: &LoopNode| if each.level() == level { Less } else { Equal };
            let signs: Vec<Ordering> = band.iter().map(sign).collect();
            if signs.contains(&Less) {
                vectors.push(Vector { signs, cause: None });
            }
        }
        vectors
    }

    /// The depths of the loops that carry the cells which these statements set.
    fn private_cells(&self, nodes: &[Node]) -> Vec<usize> {
        let updates = statements_in(nodes)
            .into_iter()
            .flat_map(|statement| &self.nest.statements[statement].updates);
        updates
            .filter_map(|&(cell, _)| self.nest.facts.cells[cell].carried_at)
            .collect()
    }

    /// The loops of a band in some order, for a remark.
    fn names(&self, band: &[LoopNode], order: &[usize]) -> String {
        let name = |&at: &usize| {
            place_of(self.body, band[at].pos) + if band[at].step < 0 { " reversed" } else { "" }
        };
        format!(
            "({})",
            order.iter().map(name).collect::<Vec<_>>().join(", ")
        )
    }

    /// The two accesses of a dependence, for a remark.
    fn describe_ends(&self, dependence: &Dependence) -> [String; 2] {
        dependence
            .ends
            .map(|end| self.body.describe(self.analyzer.reference(end).inst))
    }
}

fn direction_in(dependence: &Dependence, each: &LoopNode) -> Ordering {
    let direction = dependence.directions[each.level()];
    if each.step < 0 {
        direction.reverse()
    } else {
        direction
    }
}
