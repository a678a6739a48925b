//! Which loads may be done at another time than the source does them.

use planum_ir::Value;

use super::super::cost::is_fixed;
use super::super::dependence::Dependence;
use super::super::model::{LoopNode, Node, Reference, statements_in};
use super::super::poly::Var;
use super::Scheduler;

impl Scheduler<'_, '_> {
    /// A load that a statement imports is done again there, so nothing in between may write it.
    pub(super) fn imports_are_stable(&mut self) -> bool {
        let statements = &self.nest.statements;
        for (user, statement) in statements.iter().enumerate() {
            for (at, reference) in statement.references.iter().enumerate() {
                if let Some(depth) = reference.imported_from
                    && (0..statements.len())
                        .any(|writer| self.may_overwrite(writer, (user, at), depth))
                {
                    return false;
                }
            }
        }
        true
    }

    /// Whether a statement may write what a load reads, within one turn of the outer `depth` loops.
    fn may_overwrite(&mut self, writer: usize, load: (usize, usize), depth: usize) -> bool {
        let statements = &self.nest.statements;
        let depth = depth.min(statements[writer].scope.len());
        let shares_loops = statements[writer].scope[..depth] == statements[load.0].scope[..depth];
        let hits = |dependence: &Dependence| {
            dependence.ends.contains(&load) && dependence.directions.iter().all(|sign| sign.is_eq())
        };
        shares_loops
            && self
                .analyzer
                .between(load.0, writer, depth)
                .iter()
                .any(hits)
    }

    /// Tells each innermost loop which loads to do before it. Only here is it known that different
    /// bases do not overlap.
    pub(super) fn choose_hoisted(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            let Node::Loop(each) = node else { continue };
            if each.is_innermost() {
                each.hoisted = self.fixed_loads(each, 1);
                continue;
            }
            // The loads of all jammed turns are done before any of them.
            if each.jammed_turns > 1
                && let [Node::Loop(inner)] = &mut each.body[..]
            {
                inner.hoisted = self.fixed_loads(inner, 2);
                continue;
            }
            let depth = self.outer.len();
            if matches!(each.index, Var::Index(_)) {
                self.outer.push(each.level());
            }
            self.choose_hoisted(&mut each.body);
            self.outer.truncate(depth);
        }
    }

    /// The loads that do not move in an innermost loop, and are not written during the innermost
    /// `loops` loops.
    fn fixed_loads(&mut self, each: &LoopNode, loops: usize) -> Vec<Value> {
        let statements = statements_in(&each.body);
        let dependences = self.open_dependences(&statements, &statements, loops);
        let ends = dependences.iter().flat_map(|dependence| dependence.ends);
        let involved: Vec<Value> = ends.map(|end| self.analyzer.reference(end).inst).collect();
        let stays = |reference: &&Reference| {
            let is_plain_load = !reference.is_write && !reference.is_conditional;
            is_plain_load && is_fixed(reference, each) && !involved.contains(&reference.inst)
        };
        self.references(&each.body)
            .filter(stays)
            .map(|reference| reference.inst)
            .collect()
    }
}
