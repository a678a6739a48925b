//! Chooses the new tree: permutation with reversal, distribution, fusion, scalar expansion and
//! tiling.
//!
//! A band is a run of perfectly nested loops. Each band takes the legal order that is nearest to
//! memory order. If its last loop would serve better inside one of the loops below, the band is
//! split over those, or they are fused, so that a longer band arises.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use planum_ir::{Pos, Value};

use super::cost::{LINE_BYTES, loop_cost, stride_of};
use super::dependence::{Analyzer, Dependence};
use super::model::*;
use super::order::{Vector, nearest_legal_order, strip_mine, with_new_bounds};
use super::poly::{Bounds, Poly, Var};
use super::recognize::UNKNOWN_TRIPS;
use crate::body::{Body, Verdict};

/// How many cells of an expanded scalar are in use at a time.
pub const STRIP: i64 = 512;
/// Nests with fewer turns than this stay in the cache in any order.
const LEAST_TURNS: f64 = 256.0;
const CACHE_BYTES: f64 = (512 << 10) as f64;

pub struct Outcome {
    pub tree: Vec<Node>,
    pub is_changed: bool,
    /// Some dependence kept a band from the order that it wanted.
    pub is_obstructed: bool,
    /// What the subscripts rely on.
    pub rows: Vec<Poly>,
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

fn wrap(band: &[LoopNode], inside: Vec<Node>) -> Vec<Node> {
    band.iter().rev().fold(inside, |body, each| {
        vec![Node::Loop(LoopNode {
            body,
            ..each.clone()
        })]
    })
}

impl<'s, 'a> Scheduler<'s, 'a> {
    pub fn new(body: &'s Body<'a>, nest: &'s Nest, splits_constants: bool) -> Self {
        let outcome = Outcome {
            tree: Vec::new(),
            is_changed: false,
            is_obstructed: false,
            rows: Vec::new(),
            remarks: Vec::new(),
        };
        Scheduler {
            body,
            nest,
            analyzer: Analyzer::new(nest, splits_constants),
            outer: Vec::new(),
            outcome,
        }
    }

    pub fn run(mut self) -> Outcome {
        self.outcome.tree = self.schedule(vec![Node::Loop(self.nest.tree.clone())]);
        if self.outcome.is_changed && !self.imports_are_stable() {
            self.outcome.remarks = vec![(
                Verdict::Missed,
                self.nest.tree.pos,
                "loop nest left as it is: an inner loop may change a value that was loaded before it".into(),
            )];
            (self.outcome.is_changed, self.outcome.is_obstructed) = (false, true);
        }
        if self.outcome.is_changed {
            self.outcome.rows = self.analyzer.row_conditions();
            let mut tree = std::mem::take(&mut self.outcome.tree);
            self.choose_hoisted(&mut tree);
            self.outcome.tree = tree;
        }
        self.outcome
    }

    fn remark(&mut self, verdict: Verdict, pos: Pos, message: impl FnOnce(&Self) -> String) {
        self.outcome.is_obstructed |= verdict == Verdict::Missed;
        self.outcome.is_changed |= verdict == Verdict::Done;
        if self.body.wants_remark(super::PASS, verdict) {
            let message = message(self);
            self.outcome.remarks.push((verdict, pos, message));
        }
    }

    fn schedule(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        let one = |node| match node {
            Node::Loop(top) => self.schedule_band(top),
            statement => vec![statement],
        };
        nodes.into_iter().flat_map(one).collect()
    }

    fn schedule_band(&mut self, top: LoopNode) -> Vec<Node> {
        let (band, inside) = split_band(top);
        let band = self.permute(band, &inside);
        if inside.iter().all(|node| matches!(node, Node::Statement(_))) {
            return wrap(&self.tile(band, &inside), inside);
        }
        if self.belongs_further_in(&band[band.len() - 1], &inside)
            && let Some(nodes) = self
                .distribute(&band, &inside)
                .or_else(|| self.fuse(&band, &inside))
        {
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
            .any(|reference| stride_of(reference, candidate.index) != Some(0));
        if is_used {
            loop_cost(self.nest, inside, candidate)
        } else {
            f64::INFINITY
        }
    }

    fn belongs_further_in(&self, last: &LoopNode, inside: &[Node]) -> bool {
        inside.iter().any(|node| {
            let Node::Loop(child) = node else {
                return false;
            };
            let (band, innermost) = split_band(child.clone());
            let turns = band.iter().map(|each| each.trips).product::<f64>() * last.trips;
            turns >= LEAST_TURNS
                && band
                    .iter()
                    .all(|other| self.cost(&innermost, last) < 0.9 * self.cost(&innermost, other))
        })
    }

    /// The dependences from statements of one list to those of another that no outer loop carries.
    fn open_dependences(
        &mut self,
        first: &[usize],
        second: &[usize],
        band_length: usize,
    ) -> Vec<Dependence> {
        let mut found = Vec::new();
        for (at, &a) in first.iter().enumerate() {
            for &b in if first == second {
                &second[at..]
            } else {
                second
            } {
                let all = self.analyzer.between(a, b, self.outer.len() + band_length);
                found.extend(all.iter().filter(|dependence| {
                    self.outer
                        .iter()
                        .all(|&level| dependence.directions[level] == Equal)
                }));
            }
        }
        found
    }

    fn vectors(&mut self, band: &[LoopNode], inside: &[Node]) -> Vec<Vector> {
        let statements = statements_in(inside);
        let forward = |dependence: Dependence| {
            let mut signs: Vec<Ordering> = band
                .iter()
                .map(|each| direction_in(&dependence, each))
                .collect();
            if *signs.iter().find(|sign| sign.is_ne())? == Greater {
                signs.iter_mut().for_each(|sign| *sign = sign.reverse());
            }
            Some(Vector {
                signs,
                cause: Some(dependence),
            })
        };
        let mut vectors: Vec<Vector> = self
            .open_dependences(&statements, &statements, band.len())
            .into_iter()
            .filter_map(forward)
            .collect();
        for level in self.private_cells(inside) {
            let signs: Vec<Ordering> = band
                .iter()
                .map(|each| if each.level() == level { Less } else { Equal })
                .collect();
            vectors.extend(
                signs
                    .contains(&Less)
                    .then_some(Vector { signs, cause: None }),
            );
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

    fn permute(&mut self, band: Vec<LoopNode>, inside: &[Node]) -> Vec<LoopNode> {
        let turns: f64 = band.iter().map(|each| each.trips).product();
        let costs: Vec<f64> = band
            .iter()
            .map(|each| turns * self.cost(inside, each))
            .collect();
        let mut wanted: Vec<usize> = (0..band.len()).collect();
        wanted.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
        // What the innermost two touch decides the speed. An order that gains little there is not
        // worth a second version.
        let gains = |order: &[usize]| {
            let mut places = order
                .iter()
                .enumerate()
                .rev()
                .take(2)
                .filter(|&(old, &new)| old != new);
            places
                .next()
                .is_some_and(|(old, &new)| costs[new] < 0.9 * costs[old] && costs[old].is_finite())
        };
        if !gains(&wanted) || turns < LEAST_TURNS {
            return band;
        }
        let vectors = self.vectors(&band, inside);
        let (order, obstacle) = nearest_legal_order(&wanted, &vectors);
        let indices: Vec<usize> = order.iter().map(|&(at, _)| at).collect();
        let permuted = gains(&indices)
            .then(|| with_new_bounds(&band, &order))
            .flatten();
        if let Some(obstacle) =
            obstacle.filter(|_| indices.last() != wanted.last() || permuted.is_none())
        {
            self.remark(Verdict::Missed, band[0].pos, |this| {
                let (goal, cause) = (
                    this.names(&band, &wanted),
                    this.describe(&band, &vectors[obstacle]),
                );
                format!("loops not reordered to {goal}: {cause}")
            });
        }
        let Some(permuted) = permuted else {
            return band;
        };
        self.remark(Verdict::Done, band[0].pos, |this| {
            let list = |(each, cost): (&LoopNode, &f64)| format!("{cost:.0} for {}", place_of(this.body, each.pos));
            let costs = band.iter().zip(&costs).map(list).collect::<Vec<_>>().join(", ");
            let is_guess = band.iter().any(|each| each.trips == UNKNOWN_TRIPS);
            let guess =
                if is_guess { format!(", taking unknown trip counts as {UNKNOWN_TRIPS}") } else { String::new() };
            let all: Vec<usize> = (0..band.len()).collect();
            let (old, new) = (this.names(&band, &all), this.names(&permuted, &all));
            format!("loops reordered from {old} to {new}; cache lines touched with each loop innermost: {costs}{guess}")
        });
        permuted
    }

    fn names(&self, band: &[LoopNode], order: &[usize]) -> String {
        let name = |&at: &usize| {
            place_of(self.body, band[at].pos) + if band[at].step < 0 { " reversed" } else { "" }
        };
        format!(
            "({})",
            order.iter().map(name).collect::<Vec<_>>().join(", ")
        )
    }

    fn describe(&self, band: &[LoopNode], vector: &Vector) -> String {
        let Some(dependence) = &vector.cause else {
            return "a variable is carried from turn to turn".into();
        };
        let entry = |(each, sign): (&LoopNode, &Ordering)| match (
            sign,
            self.analyzer
                .distance(dependence, self.outer.len() + band.len(), each.level()),
        ) {
            (Equal, _) => "0".to_string(),
            (_, Some(distance)) => (-(*sign as i64) * distance).to_string(),
            (_, None) => if *sign == Less { "<" } else { ">" }.to_string(),
        };
        let distances = band
            .iter()
            .zip(&vector.signs)
            .map(entry)
            .collect::<Vec<_>>()
            .join(", ");
        let [a, b] = dependence
            .ends
            .map(|end| self.body.describe(self.analyzer.reference(end).inst));
        format!(
            "{a} and {b} touch the same element at distance ({distances}), and would change places"
        )
    }

    /// Gives each run of the nodes its own copy of the band, or failing that of its last loop.
    fn distribute(&mut self, band: &[LoopNode], inside: &[Node]) -> Option<Vec<Node>> {
        let last = band.len() - 1;
        let has_cells = self
            .private_cells(inside)
            .contains(&(self.outer.len() + band.len()));
        let starts = if has_cells || last == 0 {
            vec![last]
        } else {
            vec![0, last]
        };
        let (kept, groups) = starts
            .into_iter()
            .find_map(|kept| Some((kept, self.group(band, kept, inside)?)))?;
        let (kept, mut split) = (&band[..kept], band[kept..].to_vec());
        let strip = has_cells.then(|| strip_mine(&mut split[0], None, STRIP));
        self.remark(Verdict::Done, split[0].pos, |_| {
            let cells = if has_cells {
                ", with one cell of a carried variable for each turn"
            } else {
                ""
            };
            format!(
                "loop split into {}{cells}, so that it can move inward",
                groups.len()
            )
        });
        let pieces = groups
            .into_iter()
            .flat_map(|group| wrap(&split, group))
            .collect();
        Some(wrap(
            kept,
            wrap(strip.as_slice(), self.schedule_under(kept, pieces)),
        ))
    }

    /// Nodes stay together if a later one must run before an earlier one's next turn.
    fn group(&mut self, band: &[LoopNode], kept: usize, inside: &[Node]) -> Option<Vec<Vec<Node>>> {
        let mut groups: Vec<Vec<Node>> = Vec::new();
        let mut obstacle = None;
        for node in inside {
            let mut group = vec![node.clone()];
            let later = statements_in(&group);
            let runs_backward = |dependence: &Dependence| {
                let carrier = band
                    .iter()
                    .map(|each| direction_in(dependence, each))
                    .enumerate()
                    .find(|(_, sign)| sign.is_ne());
                carrier.is_some_and(|(at, sign)| at >= kept && sign == Greater)
            };
            let mut binding = |(at, earlier): (usize, &Vec<Node>)| {
                Some((
                    at,
                    self.open_dependences(&statements_in(earlier), &later, band.len())
                        .into_iter()
                        .find(runs_backward)?,
                ))
            };
            if let Some((at, dependence)) = groups.iter().enumerate().find_map(&mut binding) {
                group = groups.drain(at..).flatten().chain(group).collect();
                obstacle = Some(dependence);
            }
            groups.push(group);
        }
        let frees_a_loop = groups.iter().any(|group| {
            matches!(group[..], [Node::Loop(_)])
                && self.belongs_further_in(&band[band.len() - 1], group)
        });
        if let (false, Some(dependence), true) = (frees_a_loop, obstacle, kept == band.len() - 1) {
            self.remark(Verdict::Missed, band[kept].pos, |this| {
                let [a, b] = dependence
                    .ends
                    .map(|end| this.body.describe(this.analyzer.reference(end).inst));
                format!(
                    "loop not split to move it inward: {a} touches what {b} did in an earlier turn"
                )
            });
        }
        Some(groups).filter(|_| frees_a_loop)
    }

    /// Makes the band longer by fusing all the loops in it, if they run alike.
    fn fuse(&mut self, band: &[LoopNode], inside: &[Node]) -> Option<Vec<Node>> {
        let mut loops = inside.iter().map(|node| {
            if let Node::Loop(each) = node {
                Some(each)
            } else {
                None
            }
        });
        let mut fused = loops.next()??.clone();
        for next in loops {
            let next =
                next.filter(|next| next.lowers == fused.lowers && next.uppers == fused.uppers)?;
            let dependences = self.open_dependences(
                &statements_in(&fused.body),
                &statements_in(&next.body),
                band.len() + 1,
            );
            let is_within_turn = |dependence: &&Dependence| {
                band.iter()
                    .all(|each| dependence.directions[each.level()] == Equal)
            };
            if dependences
                .iter()
                .filter(is_within_turn)
                .any(|dependence| dependence.directions[fused.level()] == Greater)
            {
                return None;
            }
            fused.body.extend(next.body.iter().cloned());
        }
        self.outcome
            .remarks
            .pop_if(|remark| remark.0 == Verdict::Missed);
        self.remark(Verdict::Done, fused.pos, |_| {
            format!(
                "{} loops fused, so that the one around them can move inward",
                inside.len()
            )
        });
        Some(self.schedule(wrap(band, vec![Node::Loop(fused)])))
    }

    /// Cuts the inner two loops into tiles if an outer loop reuses more than the cache holds, or an
    /// access still walks across rows.
    fn tile(&mut self, mut band: Vec<LoopNode>, inside: &[Node]) -> Vec<LoopNode> {
        let [around @ .., middle, inner] = &band[..] else {
            return band;
        };
        let is_near = |reference, each: &LoopNode| {
            stride_of(reference, each.index).is_some_and(|bytes| 0 < bytes && bytes < LINE_BYTES)
        };
        let is_fixed = |reference, each: &LoopNode| stride_of(reference, each.index) == Some(0);
        let is_large = |reference: &Reference| {
            middle.trips * inner.trips * reference.size as f64 > CACHE_BYTES
        };
        let is_reused = |r| {
            is_near(r, inner)
                && !is_fixed(r, middle)
                && around
                    .last()
                    .is_some_and(|outer| is_fixed(r, outer) && self.cost(inside, outer).is_finite())
        };
        let crosses_rows = |r| {
            is_near(r, middle) && !is_near(r, inner) && !is_fixed(r, inner) && inner.trips >= 256.0
        };
        let (first, sizes) = match self
            .references(inside)
            .filter(|r| is_large(r))
            .find(|&r| is_reused(r) || crosses_rows(r))
        {
            Some(reference) if is_reused(reference) => {
                (around.len() - 1, [32, 4096 / reference.size])
            }
            Some(reference) => (
                around.len(),
                [(2 * LINE_BYTES / reference.size).max(16), 32],
            ),
            None => return band,
        };
        let is_carried_outside = |vector: &Vector| vector.signs[..first].contains(&Less);
        if self.body.wants_small_code()
            || !self.private_cells(inside).is_empty()
            || band[first..].iter().any(|each| {
                each.step < 0
                    || each
                        .lowers
                        .iter()
                        .chain(&each.uppers)
                        .any(|end| end.uses(Var::Tile(each.level() as u8)))
            })
            || self
                .vectors(&band, inside)
                .iter()
                .any(|vector| !is_carried_outside(vector) && vector.signs.contains(&Greater))
        {
            return band;
        }
        let hull: Vec<_> = band[first..]
            .iter()
            .map(|each| Bounds {
                index: each.index,
                lower: each.lowers[0].clone(),
                upper: each.uppers[0].clone(),
            })
            .collect();
        let tiled = band.len() - 2;
        let tiles: Vec<LoopNode> = band[tiled..]
            .iter_mut()
            .zip(sizes)
            .map(|(each, size)| strip_mine(each, Some(&hull), size))
            .collect();
        self.remark(Verdict::Done, band[first].pos, |this| {
            format!(
                "loops {} cut into tiles of {} by {}",
                this.names(&band, &[tiled, tiled + 1]),
                sizes[0],
                sizes[1]
            )
        });
        band.splice(first..first, tiles);
        band
    }

    /// A load that a statement imports is done again there, so nothing in between may write it.
    fn imports_are_stable(&mut self) -> bool {
        let nest = self.nest;
        let imports = nest
            .statements
            .iter()
            .enumerate()
            .flat_map(|(user, statement)| {
                statement
                    .references
                    .iter()
                    .enumerate()
                    .filter_map(move |(at, reference)| Some(((user, at), reference.imported_from?)))
            });
        imports.into_iter().all(|(end, depth)| {
            (0..nest.statements.len()).all(|writer| {
                let depth = depth.min(nest.statements[writer].scope.len());
                let shares_loops =
                    nest.statements[writer].scope[..depth] == nest.statements[end.0].scope[..depth];
                let hits = |dependence: &Dependence| {
                    dependence.ends.contains(&end)
                        && dependence.directions.iter().all(|sign| sign.is_eq())
                };
                !shares_loops || !self.analyzer.between(end.0, writer, depth).iter().any(hits)
            })
        })
    }

    /// Finds the loads that neither move nor are written during an innermost loop. Only here is it
    /// known that different bases do not overlap.
    fn choose_hoisted(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            let Node::Loop(each) = node else { continue };
            let statements = statements_in(&each.body);
            if each
                .body
                .iter()
                .all(|node| matches!(node, Node::Statement(_)))
            {
                let dependences = self.open_dependences(&statements, &statements, 1);
                let written: Vec<Value> = dependences
                    .iter()
                    .flat_map(|d| d.ends)
                    .map(|end| self.analyzer.reference(end).inst)
                    .collect();
                let stays = |r: &&Reference| {
                    !r.is_write
                        && !r.is_conditional
                        && stride_of(r, each.index) == Some(0)
                        && !written.contains(&r.inst)
                };
                each.hoisted = self
                    .references(&each.body)
                    .filter(stays)
                    .map(|reference| reference.inst)
                    .collect();
                continue;
            }
            let depth = self.outer.len();
            self.outer
                .extend(matches!(each.index, Var::Index(_)).then(|| each.level()));
            self.choose_hoisted(&mut each.body);
            self.outer.truncate(depth);
        }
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
