//! Lifts a loop nest into its model, or says why that cannot be done.
//!
//! Each loop must test at its top or at its bottom and nowhere else, and each inner loop must run
//! in every turn of the one around it. The blocks between loops become statements.
//!
//! A loop that tests at its bottom makes one more turn than its test passes. If it is the
//! outermost, that turn is left to the old code, which has to take over in any case to set the
//! variables used later.

use planum_ir::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::model::*;
use super::poly::{Bounds, MAX_DEPTH, Poly};
use crate::body::Body;
use crate::memory::Objects;
use crate::module::library::{Errors, Library};

const MAX_BLOCKS: usize = 64;
const MAX_REFERENCES: usize = 64;
const MAX_INSTS: usize = 1000;
/// What an unknown trip count is taken to be.
pub const UNKNOWN_TRIPS: f64 = 1024.0;

#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub cfg: &'c Cfg,
    pub doms: &'c DomTree,
    pub loops: &'c LoopForest,
    pub objects: &'c Objects,
}

pub struct Recognizer<'c, 'a> {
    pub body: &'c mut Body<'a>,
    pub context: Context<'c>,
    pub root: Loop,
    pub facts: Facts,
    pub stores: Vec<Value>,
    /// The blocks that run if no loop that has been tested so far is empty.
    pub sure_blocks: FxHashSet<Block>,
    /// Assumptions that still name indices.
    pub pending: Vec<Poly>,
    pub ended: Vec<Loop>,
    pub insts: Vec<Value>,
    statements: Vec<Statement>,
    pub scope: Vec<Bounds>,
}

/// The edges and the test of one loop.
#[derive(Clone, Copy)]
pub struct Skeleton {
    pub header: Block,
    pub entry: Incoming,
    pub back: Incoming,
    pub test: Value,
    pub cond: Value,
    pub goes_on_if: bool,
    pub tests_at_bottom: bool,
}

pub fn recognize<'c>(
    body: &'c mut Body,
    context: Context<'c>,
    root: Loop,
) -> Result<Nest, Refusal> {
    let blocks = context.loops.blocks(root);
    let insts: Vec<Value> = blocks
        .iter()
        .take(MAX_BLOCKS)
        .flat_map(|&block| body.insts(block))
        .take(MAX_INSTS)
        .collect();
    if let Some(inst) = first_fixed(body, &insts) {
        return Err(Refusal::Effect(inst));
    }
    let accesses = insts
        .iter()
        .filter(|&&inst| matches!(body.op(inst), Op::Load { .. } | Op::Store { .. }));
    if blocks.len() > MAX_BLOCKS || insts.len() == MAX_INSTS || accesses.count() > MAX_REFERENCES {
        return Err(Refusal::TooLarge);
    }
    let stores = insts
        .iter()
        .copied()
        .filter(|&inst| matches!(body.op(inst), Op::Store { .. }))
        .collect();
    let (facts, sure_blocks, pending, ended, statements, scope) = Default::default();
    let mut recognizer = Recognizer {
        body,
        context,
        root,
        facts,
        stores,
        sure_blocks,
        pending,
        ended,
        insts,
        statements,
        scope,
    };
    let entry = recognizer.skeleton(root)?.entry;
    let tree = recognizer.lift_loop(root, true)?;
    Ok(Nest {
        entry,
        tree,
        statements: recognizer.statements,
        facts: recognizer.facts,
    })
}

/// An instruction that must keep its place among the others.
fn first_fixed(body: &Body, insts: &[Value]) -> Option<Value> {
    // If all calls can set `errno` to one value only, their order shows only to an access of an
    // `int`.
    let may_see_errno = |&inst: &Value| match *body.op(inst) {
        Op::Load { access, .. } | Op::Store { access, .. } => {
            matches!(access.class, AliasClass::Any | AliasClass::Int32)
        }
        _ => false,
    };
    let errors_of = |&inst: &Value| match *body.op(inst) {
        Op::Call { callee, .. }
            if let Some(Library::Mathematics(errors)) = body.library_routine(callee) =>
        {
            Some(errors)
        }
        _ => None,
    };
    let harmless = insts
        .iter()
        .find_map(errors_of)
        .filter(|&errors| errors != Errors::Either && !insts.iter().any(may_see_errno));
    insts.iter().copied().find(|inst| {
        !can_be_reordered(body, *inst) && (harmless.is_none() || errors_of(inst) != harmless)
    })
}

fn can_be_reordered(body: &Body, inst: Value) -> bool {
    match *body.op(inst) {
        Op::Load { access, .. } | Op::Store { access, .. } => access.is_plain(),
        Op::Call { callee, sig, .. } => {
            let copies_argument = body.signatures[sig]
                .passing
                .iter()
                .any(|how| *how != Passing::Direct);
            !body.must_run(inst) && body.summary_of(callee).touches_nothing() && !copies_argument
        }
        Op::Jump(_) | Op::Branch { .. } | Op::Switch { .. } | Op::Binary { .. } => true,
        op => op.effect() == Effect::None,
    }
}

impl Recognizer<'_, '_> {
    pub fn skeleton(&self, each: Loop) -> Result<Skeleton, Refusal> {
        let Context { cfg, loops, .. } = self.context;
        let (body, header) = (&*self.body, loops.header(each));
        let &[entry, back] = cfg.preds(header) else {
            return Err(Refusal::Shape(body.terminator(header)));
        };
        let leaves = |block: &Block| {
            body.successors(*block)
                .any(|next| !loops.contains(each, next))
        };
        let mut exits = loops.blocks(each).iter().copied().filter(leaves);
        let tester = exits.next().unwrap_or(header);
        let (test, tests_at_bottom) = (body.terminator(tester), tester == back.from);
        let is_placed = match tests_at_bottom {
            true => loops.innermost(tester) == Some(each),
            false => tester == header && !body.insts(header).any(|inst| body.writes_memory(inst)),
        };
        match *body.op(test) {
            Op::Branch { cond, edges, .. }
                if is_placed
                    && leaves(&tester)
                    && exits.next().is_none()
                    && !body.is_dispatch(entry.from) =>
            {
                let goes_on_if = loops.contains(each, body.edges[edges.get(0)].target);
                Ok(Skeleton {
                    header,
                    entry,
                    back,
                    test,
                    cond,
                    goes_on_if,
                    tests_at_bottom,
                })
            }
            _ => Err(Refusal::Shape(test)),
        }
    }

    fn lift_loop(&mut self, each: Loop, is_reached: bool) -> Result<LoopNode, Refusal> {
        let Context { doms, loops, .. } = self.context;
        let skeleton = self.skeleton(each)?;
        if self.scope.len() == MAX_DEPTH {
            return Err(Refusal::TooLarge);
        }
        self.sure_blocks
            .extend(is_reached.then_some(skeleton.header));
        self.sure_blocks
            .extend((is_reached && skeleton.tests_at_bottom).then_some(skeleton.back.from));
        let mut bounds = self
            .lift_bounds(skeleton)
            .ok_or(Refusal::TripCount(skeleton.test))?;
        if skeleton.tests_at_bottom && each != self.root {
            bounds.upper = &bounds.upper + 1;
            // The first turn is made even where the bounds say that there is none.
            self.pending.push(&bounds.upper - &bounds.lower);
            self.commit(&self.scope.clone());
        }
        let span = &bounds.upper - &bounds.lower;
        let is_entered = is_reached && !span.has_index();
        self.facts.nonempty.extend(is_entered.then(|| span.clone()));
        let trips = self.estimate_trips(&span);
        let (lowers, uppers) = (vec![bounds.lower.clone()], vec![bounds.upper.clone()]);
        let pos = self.body.pos_of(skeleton.test);
        let mut node = LoopNode {
            index: bounds.index,
            lowers,
            uppers,
            step: 1,
            trips,
            pos,
            body: Vec::new(),
            hoisted: Vec::new(),
        };
        self.scope.push(bounds);
        let updates = self.lift_scalars(each, skeleton)?;
        let mut segment = Vec::new();
        for &block in &loops.blocks(each)[usize::from(!skeleton.tests_at_bottom)..] {
            let runs_always = doms.dominates(block, skeleton.back.from);
            match loops.headed_by(block) {
                Some(child) if loops.parent(child) == Some(each) => {
                    let inner = self.skeleton(child).and_then(|inner| {
                        if runs_always {
                            Ok(inner)
                        } else {
                            Err(Refusal::Shape(inner.test))
                        }
                    })?;
                    // The loop goes first, since it decides which cells the statement before it
                    // must set.
                    let lifted = self.lift_loop(child, is_entered)?;
                    let starts = self.cell_values(inner.header, inner.entry, true);
                    node.body.extend(self.lift_statement(
                        std::mem::take(&mut segment),
                        starts,
                        skeleton.header,
                    )?);
                    node.body.push(Node::Loop(lifted));
                }
                _ if loops.innermost(block) == Some(each) => {
                    self.sure_blocks
                        .extend((is_entered && runs_always).then_some(block));
                    segment.push(block);
                }
                _ => {}
            }
        }
        node.body
            .extend(self.lift_statement(segment, updates, skeleton.header)?);
        self.scope.pop();
        self.ended.push(each);
        Ok(node)
    }

    fn estimate_trips(&self, span: &Poly) -> f64 {
        match (
            span.least(&self.scope).as_constant(),
            span.greatest(&self.scope).as_constant(),
        ) {
            (Some(least), Some(greatest)) => {
                ((least.max(-1) + greatest) as f64 / 2.0 + 1.0).max(1.0)
            }
            _ if span.has_index() => UNKNOWN_TRIPS / 2.0,
            _ => UNKNOWN_TRIPS,
        }
    }

    /// `None` for blocks that only compute what other statements import.
    fn lift_statement(
        &mut self,
        blocks: Vec<Block>,
        updates: Vec<(CellId, Value)>,
        header: Block,
    ) -> Result<Option<Node>, Refusal> {
        let insts: Vec<Value> = blocks
            .iter()
            .flat_map(|&block| self.body.insts(block))
            .collect();
        if updates.is_empty() && !insts.iter().any(|&inst| self.body.writes_memory(inst)) {
            return Ok(None);
        }
        let mut statement = Statement {
            blocks,
            scope: self.scope.clone(),
            updates,
            ..Statement::default()
        };
        let mut needed: Vec<Value> = statement.updates.iter().map(|update| update.1).collect();
        // The last jump only hands counters and cells on.
        for &inst in &insts[..insts.len().saturating_sub(1)] {
            self.body.for_each_use(inst, |value| needed.push(value));
            if matches!(self.body.op(inst), Op::Load { .. }) && self.is_invariant(inst, false, 0) {
                needed.push(inst);
            } else if let Some(reference) = self.reference(inst, &statement.scope) {
                let ends = self.body.block_of(inst).zip(statement.blocks.last());
                let is_conditional =
                    ends.is_none_or(|(block, &last)| !self.context.doms.dominates(block, last));
                statement.references.push(Reference {
                    is_conditional,
                    ..reference
                });
            }
        }
        needed
            .into_iter()
            .try_for_each(|value| self.import(&mut statement, header, value, 0))
            .ok_or(Refusal::Scalar(self.body.terminator(header)))?;
        self.statements.push(statement);
        Ok(Some(Node::Statement(self.statements.len() - 1)))
    }

    /// `header` is that of the innermost loop around the statement.
    fn import(
        &mut self,
        statement: &mut Statement,
        header: Block,
        value: Value,
        depth: u32,
    ) -> Option<()> {
        let Some(home) = self.body.block_of(value).filter(|_| self.is_inside(value)) else {
            return Some(());
        };
        let is_param = *self.body.op(value) == Op::Param;
        let is_own = statement.blocks.contains(&home) && !(is_param && home == header);
        if is_own || statement.imports.contains(&value) || self.is_invariant(value, false, 0) {
            return Some(());
        }
        if let Some(cell) = self.final_cell(value) {
            statement.results.push((cell, value));
            statement.imports.push(value);
            return Some(());
        }
        if is_param {
            let is_counter = self
                .open_counter(value)
                .is_some_and(|counter| counter.offset.is_linear());
            let is_carried = self.facts.cell_of.contains_key(&value) && !self.has_ended(value);
            return (is_counter || is_carried).then(|| statement.imports.push(value));
        }
        let mut operands = SmallVec::<[Value; 4]>::new();
        self.body
            .for_each_operand(value, |operand| operands.push(operand));
        operands.into_iter().try_for_each(|operand| {
            (depth < 24).then(|| self.import(statement, header, operand, depth + 1))?
        })?;
        if let Some(reference) = self.reference(value, &statement.scope) {
            let loops = self.context.loops;
            let around = std::iter::successors(loops.innermost(home), |&inner| loops.parent(inner));
            let shared = around
                .filter(|&outer| loops.contains(outer, header))
                .count()
                + 1
                - loops.depth(self.root) as usize;
            statement.references.push(Reference {
                imported_from: Some(shared),
                ..reference
            });
        }
        statement.imports.push(value);
        Some(())
    }
}
