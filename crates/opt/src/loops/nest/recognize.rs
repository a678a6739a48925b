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

use super::model::*;
use super::poly::{Bounds, MAX_DEPTH, Poly};
use crate::body::Body;
use crate::memory::Objects;
use crate::unit::library::{Errors, Library};

// Dependence analysis takes time with the square of a nest, so a larger one is left alone.
const MAX_BLOCKS: usize = 64;
const MAX_REFERENCES: usize = 64;
const MAX_INSTS: usize = 1000;
/// What an unknown trip count is taken to be.
pub const UNKNOWN_TRIPS: f64 = 1024.0;

/// The analyses of the function, as it was before any nest changed.
#[derive(Clone, Copy)]
pub struct Surroundings<'c> {
    pub cfg: &'c Cfg,
    pub doms: &'c DomTree,
    pub loops: &'c LoopForest,
    pub objects: &'c Objects,
}

pub struct Recognizer<'c, 'a> {
    pub body: &'c mut Body<'a>,
    pub around: Surroundings<'c>,
    pub root: Loop,
    pub facts: Facts,
    pub stores: Vec<Value>,
    /// The blocks that run if no loop that has been tested so far is empty.
    pub sure_blocks: FxHashSet<Block>,
    /// Assumptions that still name indices.
    pub pending: Vec<Poly>,
    /// The loops that have been lifted to their ends.
    pub ended: Vec<Loop>,
    pub insts: Vec<Value>,
    pub statements: Vec<Statement>,
    /// The loops around what is being lifted.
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
    around: Surroundings<'c>,
    root: Loop,
) -> Result<Nest, Refusal> {
    let blocks = around.loops.blocks(root);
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
    let mut recognizer = Recognizer {
        body,
        around,
        root,
        facts: Facts::default(),
        stores,
        sure_blocks: FxHashSet::default(),
        pending: Vec::new(),
        ended: Vec::new(),
        insts,
        statements: Vec::new(),
        scope: Vec::new(),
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
            matches!(access.tag.class, AliasClass::Any | AliasClass::Int32)
        }
        _ => false,
    };
    let errors_of = |&inst: &Value| match *body.op(inst) {
        Op::Call { callee, .. }
            if let Some(errors) = body.library_routine(callee).and_then(Library::errors) =>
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
        let Surroundings { cfg, loops, .. } = self.around;
        let body = &*self.body;
        let header = loops.header(each);
        let &[entry, back] = cfg.preds(header) else {
            return Err(Refusal::Shape(body.terminator(header)));
        };
        let leaves = |block: &Block| {
            body.successors(*block)
                .any(|next| !loops.contains(each, next))
        };
        let mut exits = loops.blocks(each).iter().copied().filter(leaves);
        let tester = exits.next().unwrap_or(header);
        let test = body.terminator(tester);
        let tests_at_bottom = tester == back.from;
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

    /// `is_reached` says that the loop is sure to start, unless one that has been tested is empty.
    fn lift_loop(&mut self, each: Loop, is_reached: bool) -> Result<LoopNode, Refusal> {
        let skeleton = self.skeleton(each)?;
        if self.scope.len() == MAX_DEPTH {
            return Err(Refusal::TooLarge);
        }
        if is_reached {
            self.sure_blocks.insert(skeleton.header);
            if skeleton.tests_at_bottom {
                self.sure_blocks.insert(skeleton.back.from);
            }
        }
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
        if is_entered {
            self.facts.nonempty.push(span.clone());
        }
        let mut node = LoopNode {
            index: bounds.index,
            lowers: vec![bounds.lower.clone()],
            uppers: vec![bounds.upper.clone()],
            step: 1,
            trips: self.estimate_trips(&span),
            pos: self.body.pos_of(skeleton.test),
            body: Vec::new(),
            hoisted: Vec::new(),
            jammed_turns: 1,
        };
        self.scope.push(bounds);
        node.body = self.lift_body(each, skeleton, is_entered)?;
        self.scope.pop();
        self.ended.push(each);
        Ok(node)
    }

    /// The inner loops, and a statement for each run of blocks between them.
    fn lift_body(
        &mut self,
        each: Loop,
        skeleton: Skeleton,
        is_entered: bool,
    ) -> Result<Vec<Node>, Refusal> {
        let Surroundings { doms, loops, .. } = self.around;
        let updates = self.lift_scalars(each, skeleton)?;
        let mut nodes = Vec::new();
        let mut segment = Vec::new();
        // A header that tests holds nothing else that matters.
        let first = usize::from(!skeleton.tests_at_bottom);
        for &block in &loops.blocks(each)[first..] {
            let runs_always = doms.dominates(block, skeleton.back.from);
            if let Some(child) = loops.headed_by(block)
                && loops.parent(child) == Some(each)
            {
                let inner = self.skeleton(child)?;
                if !runs_always {
                    return Err(Refusal::Shape(inner.test));
                }
                // The loop goes first, since it decides which cells the statement before it must
                // set.
                let lifted = self.lift_loop(child, is_entered)?;
                let starts = self.cell_values(inner.header, inner.entry, true);
                let blocks = std::mem::take(&mut segment);
                nodes.extend(self.lift_statement(blocks, starts, skeleton.header)?);
                nodes.push(Node::Loop(lifted));
            } else if loops.innermost(block) == Some(each) {
                if is_entered && runs_always {
                    self.sure_blocks.insert(block);
                }
                segment.push(block);
            }
        }
        nodes.extend(self.lift_statement(segment, updates, skeleton.header)?);
        Ok(nodes)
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
}
