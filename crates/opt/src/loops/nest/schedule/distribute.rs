//! Makes a band longer: by splitting it over what it holds, or by fusing the loops in it.
//!
//! ```text
//! for j:                              for j: s[j] = 0
//!     s = 0                 becomes   for j: for i: s[j] += a[i][j]     which can be permuted
//!     for i: s += a[i][j]             for j: b[j] = s[j]
//!     b[j] = s
//! ```

use std::cmp::Ordering::{Equal, Greater};

use super::super::dependence::Dependence;
use super::super::model::{LoopNode, Node, statements_in};
use super::super::order::strip_mine;
use super::{STRIP, Scheduler, direction_in, wrap};
use crate::body::Verdict;

impl Scheduler<'_, '_> {
    /// Gives each run of the nodes its own copy of the band, or failing that of its last loop.
    pub(super) fn distribute(&mut self, band: &[LoopNode], inside: &[Node]) -> Option<Vec<Node>> {
        let last = band.len() - 1;
        let has_cells = self
            .private_cells(inside)
            .contains(&(self.outer.len() + band.len()));
        // A cell can have an element for each turn of one loop only.
        let whole = if has_cells || last == 0 {
            None
        } else {
            self.group(band, 0, inside)
        };
        let (kept, groups) = match whole {
            Some(groups) => (0, groups),
            None => (last, self.group(band, last, inside)?),
        };
        let mut split = band[kept..].to_vec();
        let kept = &band[..kept];
        let strip = has_cells.then(|| strip_mine(&mut split[0], None, STRIP));
        self.note_change(split[0].pos, |_| {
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
        let scheduled = self.schedule_under(kept, pieces);
        Some(wrap(kept, wrap(strip.as_slice(), scheduled)))
    }

    /// Cuts the nodes into runs, for the band's loops from `kept` on. Nodes stay together if a
    /// later one must run before an earlier one's next turn. `None` if no loop gains by it.
    fn group(&mut self, band: &[LoopNode], kept: usize, inside: &[Node]) -> Option<Vec<Vec<Node>>> {
        let runs_backward = |dependence: &Dependence| {
            let mut signs = band
                .iter()
                .map(|each| direction_in(dependence, each))
                .enumerate();
            let carrier = signs.find(|(_, sign)| sign.is_ne());
            carrier.is_some_and(|(at, sign)| at >= kept && sign == Greater)
        };
        let mut groups: Vec<Vec<Node>> = Vec::new();
        let mut obstacle = None;
        for node in inside {
            let mut group = vec![node.clone()];
            let later = statements_in(&group);
            for at in 0..groups.len() {
                let dependences =
                    self.open_dependences(&statements_in(&groups[at]), &later, band.len());
                if let Some(dependence) = dependences.into_iter().find(runs_backward) {
                    group = groups.drain(at..).flatten().chain(group).collect();
                    obstacle = Some(dependence);
                    break;
                }
            }
            groups.push(group);
        }
        let last = band.len() - 1;
        let frees_loop = |group: &Vec<Node>| {
            matches!(group[..], [Node::Loop(_)]) && self.gains_by_split(&band[last], group)
        };
        if groups.iter().any(frees_loop) {
            return Some(groups);
        }
        if kept == last
            && self.belongs_further_in(&band[last], inside)
            && let Some(dependence) = obstacle
        {
            self.note_obstacle(band[kept].pos, |this| {
                let [a, b] = this.describe_ends(&dependence);
                format!(
                    "loop not split to move it inward: {a} touches what {b} did in an earlier turn"
                )
            });
        }
        None
    }

    /// Makes the band longer by fusing all the loops in it, if they run alike.
    pub(super) fn fuse(&mut self, band: &[LoopNode], inside: &[Node]) -> Option<Vec<Node>> {
        let mut fused = inside.first()?.as_loop()?.clone();
        for node in &inside[1..] {
            let next = node.as_loop()?;
            if next.lowers != fused.lowers || next.uppers != fused.uppers {
                return None;
            }
            let earlier = statements_in(&fused.body);
            let later = statements_in(&next.body);
            let would_turn_round = |dependence: &Dependence| {
                let is_within_turn = band
                    .iter()
                    .all(|each| dependence.directions[each.level()] == Equal);
                is_within_turn && dependence.directions[fused.level()] == Greater
            };
            if self
                .open_dependences(&earlier, &later, band.len() + 1)
                .iter()
                .any(would_turn_round)
            {
                return None;
            }
            fused.body.extend(next.body.iter().cloned());
        }
        // What stopped the split no longer matters.
        self.outcome
            .remarks
            .pop_if(|remark| remark.0 == Verdict::Missed);
        self.note_change(fused.pos, |_| {
            format!(
                "{} loops fused, so that the one around them can move inward",
                inside.len()
            )
        });
        Some(self.schedule(wrap(band, vec![Node::Loop(fused)])))
    }
}
