//! Makes statements of the blocks between loops, and finds what each needs from elsewhere.
//!
//! A statement may end up in other loops than its neighbours. So it computes again, or *imports*,
//! whatever value it takes from the rest of the nest.

use planum_ir::*;

use super::model::*;
use super::recognize::Recognizer;

/// How long a chain of operations may be imported.
const MAX_IMPORT_DEPTH: u32 = 24;

impl Recognizer<'_, '_> {
    /// `None` for blocks that only compute what other statements import. `header` is that of the
    /// innermost loop around them.
    pub fn lift_statement(
        &mut self,
        blocks: Vec<Block>,
        updates: Vec<(CellId, Value)>,
        header: Block,
    ) -> Result<Option<Node>, Refusal> {
        let mut insts: Vec<Value> = blocks
            .iter()
            .flat_map(|&block| self.body.insts(block))
            .collect();
        if updates.is_empty() && !insts.iter().any(|&inst| self.body.writes_memory(inst)) {
            return Ok(None);
        }
        let mut needed: Vec<Value> = updates.iter().map(|&(_, value)| value).collect();
        let mut statement = Statement {
            blocks,
            scope: self.scope.clone(),
            updates,
            ..Statement::default()
        };
        // The last jump only hands counters and cells on.
        insts.pop();
        for inst in insts {
            self.body.for_each_use(inst, |value| needed.push(value));
            if matches!(self.body.op(inst), Op::Load { .. }) && self.is_invariant(inst, false, 0) {
                needed.push(inst);
            } else if let Some(mut reference) = self.reference(inst, &statement.scope) {
                let last = statement.blocks[statement.blocks.len() - 1];
                reference.is_conditional =
                    !self.around.doms.dominates(self.body.home_of(inst), last);
                statement.references.push(reference);
            }
        }
        for value in needed {
            if !self.import(&mut statement, header, value, 0) {
                return Err(Refusal::Scalar(self.body.terminator(header)));
            }
        }
        self.statements.push(statement);
        Ok(Some(Node::Statement(self.statements.len() - 1)))
    }

    /// Makes a value available to a statement, and says whether that could be done.
    fn import(
        &mut self,
        statement: &mut Statement,
        header: Block,
        value: Value,
        depth: u32,
    ) -> bool {
        if !self.is_inside(value) {
            return true;
        }
        let home = self.body.home_of(value);
        let is_param = *self.body.op(value) == Op::Param;
        let is_own = statement.blocks.contains(&home) && !(is_param && home == header);
        if is_own || statement.imports.contains(&value) || self.is_invariant(value, false, 0) {
            return true;
        }
        if let Some(cell) = self.final_cell(value) {
            statement.results.push((cell, value));
        } else if is_param {
            let is_counter = self
                .open_counter(value)
                .is_some_and(|counter| counter.offset.is_linear());
            let is_carried = self.facts.cell_of.contains_key(&value) && !self.has_ended(value);
            if !is_counter && !is_carried {
                return false;
            }
        } else {
            for operand in self.body.operands(value) {
                if depth == MAX_IMPORT_DEPTH || !self.import(statement, header, operand, depth + 1)
                {
                    return false;
                }
            }
            if let Some(mut reference) = self.reference(value, &statement.scope) {
                reference.imported_from = Some(self.shared_loops(home, header));
                statement.references.push(reference);
            }
        }
        statement.imports.push(value);
        true
    }

    /// How many loops of the nest lie around both blocks.
    fn shared_loops(&self, first: Block, second: Block) -> usize {
        let loops = self.around.loops;
        let around_first =
            std::iter::successors(loops.innermost(first), |&inner| loops.parent(inner));
        let around_both = around_first
            .filter(|&outer| loops.contains(outer, second))
            .count();
        let around_nest = loops.depth(self.root) as usize - 1;
        around_both - around_nest
    }
}
