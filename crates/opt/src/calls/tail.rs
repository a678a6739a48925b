//! Calls that a return follows: those of the function itself become a loop, and others are marked.
//!
//! Both need a frame that no callee can see, so no slot's address may escape.

use planum_ir::*;
use planum_target::Rules;

use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::calls::splice::call_fits;
use crate::unit::shape::Shape;

/// The calls that end their block, but for a return of their result or a jump to one.
fn final_calls(body: &Body) -> Vec<Value> {
    let final_call = |&block: &Block| {
        let call = body
            .previous(body.terminator(block))
            .filter(|&inst| matches!(body.op(inst), Op::Call { .. }))?;
        let returned = match body.terminator_op(block) {
            Op::Return(value) => value,
            Op::Jump(edge)
                if let target = body.edges[edge].target
                    && body.is_bare(target) =>
            {
                let Op::Return(value) = body.terminator_op(target) else {
                    return None;
                };
                value.map(|value| body.value_on_edge(edge, value))
            }
            _ => return None,
        };
        returned.is_none_or(|value| value == call).then_some(call)
    };
    body.layout.iter().filter_map(final_call).collect()
}

fn frame_is_private(body: &Body) -> bool {
    let shape = Shape::of(body);
    let passing = &body.signatures[body.sig].passing;
    if body.signatures[body.sig].fixed.is_some()
        || shape.returns_twice
        || shape.needs_own_frame
        || passing.iter().any(|how| *how != Passing::Direct)
    {
        return false;
    }
    // Asking where an address goes is not worth it: a slot that is left is nearly always passed on.
    let mut uses_slot = false;
    for inst in body.all_insts() {
        body.for_each_use(inst, |value| {
            uses_slot |= matches!(body.op(value), Op::Slot { .. })
        });
    }
    !uses_slot
}

pub fn remove_tail_recursion(body: &mut Body) -> bool {
    let is_recursive = |&call: &Value| match *body.op(call) {
        Op::Call { callee, .. } => body.as_global(callee) == Some(body.id),
        _ => false,
    };
    let calls: Vec<Value> = final_calls(body)
        .into_iter()
        .filter(is_recursive)
        .filter(|&call| call_fits(body, call, body))
        .collect();
    let has_fixed_scalars = body.signatures[body.sig].fixed.is_none()
        && body
            .params(body.entry())
            .iter()
            .all(|&param| body.ty(param).is_scalar());
    let is_allowed =
        !body.follows(Rules::NO_TAIL_CALLS) && body.unit.is_exact(body.id) && has_fixed_scalars;
    if calls.is_empty() || !is_allowed || !frame_is_private(body) || Shape::of(body).has_restrict {
        return false;
    }
    let header = body.entry();
    let entry = body.make_block();
    body.layout.insert(0, entry);
    let params = body.copy_params(header, entry);
    body.move_into(entry);
    body.pos = body.function.pos;
    body.jump(header, &params);
    for call in calls {
        if let (Op::Call { args, .. }, Some(block)) = (*body.op(call), body.block_of(call)) {
            let edge = body.edges.push(Edge {
                target: header,
                args,
            });
            body.set_terminator(block, Op::Jump(edge));
            body.remove(call);
        }
    }
    cleanup(body)
}

pub fn mark_tail_calls(body: &mut Body) -> bool {
    let calls = final_calls(body);
    if calls.is_empty() || body.follows(Rules::NO_TAIL_CALLS) || !frame_is_private(body) {
        return false;
    }
    for call in calls {
        let Some(block) = body.block_of(call) else {
            continue;
        };
        // A second epilogue is larger than the jump to a shared one.
        if body.wants_small_code() && !matches!(body.terminator_op(block), Op::Return(_)) {
            continue;
        }
        let result = (body.result != Type::Void).then_some(call);
        body.set_terminator(block, Op::Return(result));
        if let Op::Call { flags, .. } = body.op_mut(call) {
            flags.insert(CallFlags::TAIL);
        }
    }
    crate::body::cleanup::remove_unreachable(body);
    true
}

/// For code that has been optimized before: passes may put instructions after any call.
pub fn unmark_tail_calls(body: &mut Body) {
    for index in 0..body.layout.len() {
        if let Some(inst) = body.previous(body.terminator(body.layout[index]))
            && let Op::Call { flags, .. } = body.op_mut(inst)
        {
            flags.remove(CallFlags::TAIL);
        }
    }
}
