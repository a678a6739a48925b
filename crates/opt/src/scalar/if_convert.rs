//! If-conversion: runs both arms of a small diamond and selects the result.
//!
//! Only instructions that can neither trap nor touch memory run where they did not before. If one
//! of them then breaks a no-wrap promise, the select drops its result.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::cleanup;

/// The most work that may be done to save a branch, in simple instructions. A mispredicted branch
/// costs several times as much, but most are predicted.
const MAX_COST: u32 = 6;
/// The same for a branch that the source says is predictable.
const MAX_COST_IF_PREDICTABLE: u32 = 2;
const SELECT_COST: u32 = 2;
const MAX_ARM_INSTS: usize = 8;
/// Nested diamonds take a round each, since their blocks must be merged in between.
const MAX_ROUNDS: usize = 2;

/// One way from a branch to where its ways meet again.
struct Arm {
    /// The block on the way, if there is one, and the cost of running it always.
    block: Option<Block>,
    cost: u32,
    arrival: EdgeId,
}

/// Floats count where vector registers hold them: a select of those lets a loop be vectorized.
fn is_selectable(body: &Body, ty: Type) -> bool {
    ty.is_scalar()
        && body.size_of(ty) <= body.target.pointer_bytes()
        && (!ty.is_float() || body.target.vector_bytes().is_some())
}

fn speculation_cost(body: &Body, inst: Value) -> Option<u32> {
    let ty = body.ty(inst);
    match *body.op(inst) {
        op if op.effect() != Effect::None || !is_selectable(body, ty) => None,
        _ if body.may_raise(inst) => None,
        Op::Binary {
            op: BinaryOp::FDiv, ..
        } => None,
        _ if ty.is_float() => Some(2),
        Op::ThreadLocal(_)
        | Op::Unary { .. }
        | Op::Cast {
            op: CastOp::FloatToSInt | CastOp::FloatToUInt,
            ..
        } => None,
        Op::FloatCompare { lhs, .. }
            if body.ty(lhs) > Type::F64 || body.settings.mips.soft_float =>
        {
            None
        }
        Op::Cast {
            op: CastOp::Trunc | CastOp::Bitcast,
            ..
        } => Some(0),
        Op::Binary {
            op: BinaryOp::Mul | BinaryOp::SMulHigh | BinaryOp::UMulHigh,
            ..
        } => Some(3),
        _ => Some(1),
    }
}

fn arm(body: &Body, ways_in: &[u32], edge: EdgeId) -> Arm {
    let block = body.edges[edge].target;
    if let (1, [], Op::Jump(arrival)) = (
        ways_in[block.index()],
        body.params(block),
        body.terminator_op(block),
    ) && body.insts(block).nth(MAX_ARM_INSTS).is_none()
        && let Some(cost) = body
            .insts_backward(block)
            .skip(1)
            .map(|inst| speculation_cost(body, inst))
            .sum()
    {
        return Arm {
            block: Some(block),
            cost,
            arrival,
        };
    }
    Arm {
        block: None,
        cost: 0,
        arrival: edge,
    }
}

fn count_ways_in(body: &Body, cfg: &Cfg) -> Vec<u32> {
    body.blocks
        .keys()
        .map(|block| cfg.preds(block).len() as u32)
        .collect()
}

/// Converts only the branches that take the lesser or the greater of two integers. It runs early,
/// since threading would tangle them with later tests of the same values, and keep them branches.
pub fn convert_extremes(body: &mut Body) -> bool {
    let mut changed = false;
    for at in 0..body.layout.len() {
        let block = body.layout[at];
        changed |= convert_extreme(body, block).is_some();
    }
    changed && cleanup(body)
}

fn convert_extreme(body: &mut Body, block: Block) -> Option<()> {
    let Op::Branch {
        cond,
        edges,
        likely: Likely::Unknown,
    } = body.terminator_op(block)
    else {
        return None;
    };
    let join = body.edges[edges.get(0)].target;
    let (&[then], &[otherwise]) = (body.edge_args(edges.get(0)), body.edge_args(edges.get(1)))
    else {
        return None;
    };
    let Op::IntCompare { lhs, rhs, .. } = *body.op(cond) else {
        return None;
    };
    let is_extreme = [(then, otherwise), (otherwise, then)].contains(&(lhs, rhs));
    if !is_extreme || join != body.edges[edges.get(1)].target || !is_selectable(body, body.ty(then))
    {
        return None;
    }
    body.move_before_terminator(block);
    let chosen = body.select(cond, then, otherwise);
    let edge = body.make_edge(join, &[chosen]);
    body.set_terminator(block, Op::Jump(edge));
    Some(())
}

pub fn convert_branches(body: &mut Body) -> bool {
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let cfg = body.cfg();
        let mut ways_in = count_ways_in(body, &cfg);
        let mut has_converted = false;
        for &block in cfg.rpo().iter().rev() {
            has_converted |= convert(body, &mut ways_in, block).is_some();
        }
        if !has_converted {
            break;
        }
        changed = cleanup(body);
    }
    changed
}

fn convert(body: &mut Body, ways_in: &mut [u32], block: Block) -> Option<()> {
    let Op::Branch {
        cond,
        edges,
        likely,
    } = body.terminator_op(block)
    else {
        return None;
    };
    let arms = [0, 1].map(|index| arm(body, ways_in, edges.get(index)));
    let join = body.edges[arms[0].arrival].target;
    if join != body.edges[arms[1].arrival].target {
        return None;
    }
    let [first, second] = arms
        .each_ref()
        .map(|arm| SmallVec::<[Value; 8]>::from_slice(body.edge_args(arm.arrival)));
    let select_cost = |(&a, &b): (&Value, &Value)| match body.ty(a) {
        _ if a == b || body.is_undef(a) || body.is_undef(b) => Some(0),
        Type::I1 => Some(1),
        ty if ty.is_float() && !matches!(body.op(cond), Op::FloatCompare { .. }) => None,
        ty => is_selectable(body, ty).then_some(SELECT_COST),
    };
    let cost = first
        .iter()
        .zip(&second)
        .map(select_cost)
        .sum::<Option<u32>>()?
        + arms[0].cost
        + arms[1].cost;
    let limit = if likely == Likely::Unknown {
        MAX_COST
    } else {
        MAX_COST_IF_PREDICTABLE
    };
    if cost > limit {
        return None;
    }
    let terminator = body.terminator(block);
    for side in arms.iter().filter_map(|arm| arm.block) {
        body.move_code_before(side, terminator);
    }
    body.move_before(terminator);
    let args: SmallVec<[Value; 8]> = first
        .iter()
        .zip(&second)
        .map(|(&a, &b)| body.select(cond, a, b))
        .collect();
    *body.op_mut(terminator) = Op::Jump(body.make_edge(join, &args));
    ways_in[join.index()] -= 1;
    Some(())
}
