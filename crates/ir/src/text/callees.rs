//! Compares a direct call with the body that it calls.
//!
//! The IR itself allows the two to differ, as C does: such a call is undefined only if it runs. In
//! text that a person or a new front end wrote it is nearly always a slip, so there it must be
//! marked `unchecked`.

use rustc_hash::FxHashMap;

use crate::{Function, GlobalId, Module, Op, Type, Value};

pub(super) struct Callees<'a>(FxHashMap<GlobalId, &'a Function>);

impl<'a> Callees<'a> {
    pub fn of(module: &'a Module) -> Callees<'a> {
        let bodies = module.functions.iter();
        let with_entry = bodies.filter(|func| !func.layout.is_empty());
        Callees(with_entry.map(|func| (func.id, func)).collect())
    }

    /// How `inst` differs from its callee, if it is a direct call that does.
    pub fn mismatch(&self, caller: &Function, inst: Value) -> Option<String> {
        let Op::Call {
            callee, args, sig, ..
        } = *caller.op(inst)
        else {
            return None;
        };
        let Op::Global { global, offset: 0 } = *caller.op(callee) else {
            return None;
        };
        let callee = *self.0.get(&global)?;
        let args = caller.list(args);
        let params = callee.params(callee.entry());
        let ours = &caller.signatures[sig];
        let theirs = &callee.signatures[callee.sig];
        if theirs.fixed.is_some() && ours.fixed != theirs.fixed {
            return Some(format!("the call must say `variadic {}`", params.len()));
        }
        if theirs.fixed.is_none() && args.len() != params.len() {
            let (given, taken) = (args.len(), params.len());
            return Some(format!(
                "the call has {given} arguments, and its callee takes {taken}"
            ));
        }
        let is_same = |ours: Type, theirs: Type| match (ours, theirs) {
            (Type::Aggregate(a), Type::Aggregate(b)) => caller.aggregate(a) == callee.aggregate(b),
            _ => ours == theirs,
        };
        for (index, (&arg, &param)) in args.iter().zip(params).enumerate() {
            let number = index + 1;
            let is_extended =
                caller.ty(arg) == Type::I32 && matches!(callee.ty(param), Type::I8 | Type::I16);
            if !is_extended && !is_same(caller.ty(arg), callee.ty(param)) {
                return Some(format!(
                    "argument {number} differs in type from the callee's parameter"
                ));
            }
            if ours.passing(index) != theirs.passing(index) {
                return Some(format!(
                    "argument {number} is not passed as the callee takes it"
                ));
            }
        }
        let result = caller.ty(inst);
        let is_dropped =
            result == Type::Void && callee.result.is_scalar() && callee.result != Type::F80;
        (!is_dropped && !is_same(result, callee.result))
            .then(|| "the call's result differs in type from the callee's".into())
    }
}
