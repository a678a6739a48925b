//! Has the test at the end of a loop read a counter's new value in place of its old one, as in
//! `while (n--)`. The two can then share a register.

use planum_ir::*;

use crate::body::Body;
use crate::loops::step_from;

pub fn test_new_values(body: &mut Body) -> bool {
    let mut changed = false;
    for at in 0..body.layout.len() {
        let block = body.layout[at];
        if let Op::Branch { cond, edges, .. } = body.terminator_op(block) {
            changed |= edges
                .iter()
                .any(|edge| retest(body, block, cond, edge).is_some());
        }
    }
    changed
}

fn retest(body: &mut Body, block: Block, test: Value, edge: EdgeId) -> Option<()> {
    let Op::IntCompare { cond, lhs, rhs } = *body.op(test) else {
        return None;
    };
    // On the way out the step may wrap, which only a test for equality does not mind.
    if !cond.is_equality() || !body.ty(lhs).is_int() {
        return None;
    }
    let index = body.param_index(body.edges[edge].target, lhs)?;
    let next = body.edge_args(edge)[index];
    let (step, _) = step_from(body, lhs, next)?;
    let moved = body.as_int(rhs)?.wrapping_add(step);
    body.move_before_terminator(block);
    let new_test = Op::IntCompare {
        cond,
        lhs: next,
        rhs: body.int(body.ty(lhs), moved),
    };
    let new_test = body.push(new_test, Type::I1);
    let terminator = body.terminator(block);
    if let Op::Branch { cond, .. } = body.op_mut(terminator) {
        *cond = new_test;
    }
    Some(())
}
