//! Moves pure computations down to where they are used, but never into a loop.
//!
//! One sweep from the last block to the first sees all uses of a value before its definition, so
//! whole expressions move together. A load moves only down blocks that have one way in, and past no
//! write.

use planum_ir::*;

use crate::body::Body;

/// The uses of a value that the sweep has passed.
#[derive(Clone, Copy)]
enum Uses {
    None,
    /// All are dominated by this block. The instruction is the last that was seen, and so the first
    /// in its block.
    Under(Block, Value),
    /// Finding their common dominator would take too long.
    Scattered,
}

/// How many blocks up the dominator tree, or instructions down a block, one search goes.
const MAX_CLIMB: usize = 48;

pub fn sink(body: &mut Body) -> bool {
    split_exits(body);
    let cfg = body.cfg();
    let doms = body.doms();
    let loops = body.loops();
    let mut uses = vec![Uses::None; body.value_count()];
    let mut writes = vec![false; body.blocks.len()];
    for &block in cfg.rpo().iter().rev() {
        let mut previous = body.last(block);
        let mut is_written_below = false;
        while let Some(inst) = previous {
            previous = body.previous(inst);
            let is_load = matches!(*body.op(inst), Op::Load { access, .. } if access.is_plain())
                && !is_written_below;
            let is_pure = body.op(inst).effect() == Effect::None;
            let mut home = block;
            if let Uses::Under(dominator, first_user) = uses[inst.index()]
                && (is_load || is_pure)
            {
                // What may raise an exception stays in its block, and passes no call.
                let may_raise = body.may_raise(inst);
                if is_load {
                    home = load_destination(body, (&cfg, &doms), &writes, block, dominator);
                } else if !may_raise {
                    home = destination(body, (&cfg, &doms, &loops), block, dominator);
                }
                if !(may_raise && is_written_below && body.watches_floats()) {
                    place(body, inst, home, first_user, is_load);
                }
            }
            is_written_below |=
                body.op(inst).effect() == Effect::Writes && !body.op(inst).is_terminator();
            body.for_each_use(inst, |value| {
                let climb = |from| {
                    std::iter::successors(Some(from), |&block| doms.idom(block)).take(MAX_CLIMB)
                };
                uses[value.index()] = match uses[value.index()] {
                    Uses::None => Uses::Under(home, inst),
                    Uses::Under(other, _) => climb(other)
                        .find(|&above| doms.dominates(above, home))
                        .map_or(Uses::Scattered, |above| Uses::Under(above, inst)),
                    Uses::Scattered => Uses::Scattered,
                };
            });
        }
        writes[block.index()] = is_written_below;
    }
    true
}

/// Gives a block to each edge out of a loop that is alone in needing something that the loop
/// computes.
fn split_exits(body: &mut Body) {
    let loops = body.loops();
    if loops.is_empty() || body.wants_small_code() {
        return;
    }
    let uses = body.use_counts();
    for &from in loops.order() {
        let (Some(inner), Op::Branch { edges, .. }) =
            (loops.innermost(from), body.terminator_op(from))
        else {
            continue;
        };
        for edge in edges.iter() {
            let is_only_for_exit = |&arg: &Value| {
                let is_computed =
                    *body.op(arg) != Op::Param && body.op(arg).effect() == Effect::None;
                is_computed
                    && uses[arg.index()] == 1
                    && body
                        .block_of(arg)
                        .is_some_and(|home| loops.contains(inner, home))
            };
            if !loops.contains(inner, body.edges[edge].target)
                && body.edge_args(edge).iter().any(is_only_for_exit)
            {
                body.block_on_edge(Incoming { from, edge });
            }
        }
    }
}

/// The lowest block between a definition and its uses that is in no loop which the definition is
/// not in.
fn destination(
    body: &Body,
    (cfg, doms, loops): (&Cfg, &DomTree, &LoopForest),
    from: Block,
    to: Block,
) -> Block {
    // In a cycle that is no natural loop, a block may run more often than its dominator.
    let is_rarer = |block: Block| match loops.is_irreducible() {
        true => matches!(cfg.preds(block), [only] if only.from == from),
        false => loops
            .innermost(block)
            .is_none_or(|inner| loops.contains(inner, from)),
    };
    let path = std::iter::successors(Some(to), |&block| doms.idom(block)).take(MAX_CLIMB);
    path.take_while(|&block| block != from)
        .find(|&block| is_rarer(block) && !body.is_dispatch(block))
        .unwrap_or(from)
}

/// The lowest block between a load and its uses to which there is one way, and that with no write.
fn load_destination(
    body: &Body,
    (cfg, doms): (&Cfg, &DomTree),
    writes: &[bool],
    from: Block,
    to: Block,
) -> Block {
    let mut lowest = None;
    for block in std::iter::successors(Some(to), |&block| doms.idom(block)).take(MAX_CLIMB) {
        if block == from {
            return lowest.unwrap_or(from);
        }
        if cfg.preds(block).len() > 1 || body.is_dispatch(block) {
            lowest = None;
        } else if lowest.is_none() || writes[block.index()] {
            lowest = Some(block);
        }
    }
    from
}

fn place(body: &mut Body, inst: Value, home: Block, first_user: Value, is_load: bool) {
    if body.block_of(inst) != Some(home) {
        body.remove(inst);
        let first = body.first(home);
        body.insert(inst, home, first);
        return;
    }
    // A counter's step is taken after the last use of its old value, so that both can share a
    // register.
    let is_step = match *body.op(inst) {
        Op::Binary {
            op: BinaryOp::Add,
            lhs: base,
            rhs: step,
            ..
        }
        | Op::Index {
            base, index: step, ..
        } => *body.op(base) == Op::Param && body.is_constant(step),
        _ => false,
    };
    let feeds_branch = body.op(first_user).is_terminator()
        && matches!(
            body.op(inst),
            Op::IntCompare { .. } | Op::FloatCompare { .. }
        );
    if !is_load && (is_step || feeds_branch) {
        let uses_it = |other| body.op(other).is_terminator() || body.has_operand(other, inst);
        let mut later =
            std::iter::successors(body.next(inst), |&other| body.next(other)).take(MAX_CLIMB);
        if let Some(user) = later.find(|&other| uses_it(other)) {
            body.move_inst_before(inst, user);
        }
    }
}
