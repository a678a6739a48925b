//! Inlining a call that has clauses.
//!
//! Each call in the copy gets those clauses, and if it comes back with an exception leaves the copy
//! without taking it. So the test that followed the old call finds the exception there.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

/// The arguments that a call passes, and its clauses after the personality routine.
pub fn split_clauses(func: &Function, args: ValueList, sig: SigRef) -> (&[Value], &[Value]) {
    let args = func.list(args);
    args.split_at(args.len() - func.signatures[sig].clause_count())
}

fn only_cleans_up(func: &Function, clauses: &[Value]) -> bool {
    matches!(*clauses, [_, only] if Clause::of(func, only) == Some(Clause::Cleanup))
}

/// A call in `callee` that has clauses of its own keeps them. That is right if both sets stop every
/// exception only to clean up.
pub fn can_pass_on(caller: &Function, clauses: &[Value], callee: &Function) -> bool {
    callee.all_insts().all(|inst| match *callee.op(inst) {
        Op::Call { args, sig, .. } => match split_clauses(callee, args, sig).1 {
            [] => true,
            own => only_cleans_up(callee, own) && only_cleans_up(caller, clauses),
        },
        _ => true,
    })
}

/// `calls` are those of the copy, which returns to `after`. `next` followed the old call.
pub fn pass_on(
    body: &mut Body,
    calls: &[Value],
    clauses: &[Value],
    next: Option<Value>,
    after: Block,
) {
    let is_test = |&inst: &Value| {
        matches!(
            body.op(inst),
            Op::Intrinsic {
                kind: Intrinsic::Unwound,
                ..
            }
        )
    };
    if calls.is_empty()
        && let Some(test) = next.filter(is_test)
    {
        let never = body.boolean(false);
        body.replace_inst(test, never);
    }
    for &call in calls.iter().rev() {
        let Op::Call {
            callee,
            args,
            sig,
            flags,
        } = *body.op(call)
        else {
            continue;
        };
        let mut signature = body.signatures[sig].clone();
        if signature.clause_count() > 0 {
            continue;
        }
        let all = [body.list(args), clauses].concat();
        signature.add_clauses(all.len() - clauses.len(), clauses.len());
        *body.op_mut(call) = Op::Call {
            callee,
            args: body.make_list(&all),
            sig: body.intern_signature(signature),
            flags,
        };
        leave_if_unwound(body, call, after);
    }
}

fn leave_if_unwound(body: &mut Body, call: Value, after: Block) {
    let block = body.home_of(call);
    let [rest, exit] = [(); 2].map(|()| body.new_block());
    let next = body.next(call);
    body.move_tail(next, rest);
    body.move_into(block);
    body.pos = body.pos_of(call);
    let has_unwound = body.intrinsic(Type::I1, Intrinsic::Unwound, &[]);
    body.branch(has_unwound, exit, rest, Likely::Otherwise);
    body.move_into(exit);
    let types: SmallVec<[Type; 4]> = body
        .params(after)
        .iter()
        .map(|&param| body.ty(param))
        .collect();
    let results: SmallVec<[Value; 4]> = types.into_iter().map(|ty| body.undef(ty)).collect();
    body.jump(after, &results);
}
