//! Finds the static functions that need not set up `$gp`, and those after which it is still valid.
//!
//! A direct call in position-independent code loads its target from the GOT, so `$gp` is valid as
//! the callee starts. One that is entered in no other way can use it as it is. And a callee that
//! loads it again before it returns spares each of its callers that.

use planum_ir::{
    CallFlags, Function, FunctionFlags, Global, GlobalId, GlobalKind, Linkage, Module, Op,
    SecondaryMap, Value,
};

#[derive(Clone, Default)]
struct Facts {
    is_called: bool,
    /// Something other than a call names it.
    is_taken: bool,
    /// It is static, and can give `$gp` back however it leaves.
    can_restore: bool,
    /// The functions that end by jumping to it.
    tail_callers: Vec<GlobalId>,
}

type Survey = SecondaryMap<GlobalId, Facts>;

pub fn mark_functions(module: &mut Module) {
    let mut survey = Survey::new();
    for func in &module.functions {
        survey[func.id].can_restore = module.globals[func.id].linkage == Linkage::Internal;
        note_body(&mut survey, func);
    }
    for (id, global) in module.globals.iter() {
        note_global(&mut survey, id, global);
        survey[id].can_restore &= survey[id].is_called;
    }
    spread_to_tail_callers(&mut survey);
    // Such text may name anything.
    let has_assembly = !module.assembly.is_empty();
    for func in &module.functions {
        let global = &mut module.globals[func.id];
        let is_private = global.linkage == Linkage::Internal && !has_assembly;
        if let GlobalKind::Function(info) = &mut global.kind {
            let facts = &survey[func.id];
            info.flags
                .set(FunctionFlags::INHERITS_GOT, is_private && !facts.is_taken);
            info.flags
                .set(FunctionFlags::RESTORES_GOT, facts.can_restore);
        }
    }
}

fn note_body(survey: &mut Survey, func: &Function) {
    let note_taken = |survey: &mut Survey, value: Value| {
        if let Op::Global { global, .. } = *func.op(value) {
            survey[global].is_taken = true;
        }
    };
    for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
        match *func.op(inst) {
            Op::Call {
                callee,
                args,
                flags,
                ..
            } => {
                let is_tail = flags.contains(CallFlags::TAIL);
                if let Op::Global { global, offset: 0 } = *func.op(callee) {
                    survey[global].is_called = true;
                    let tail_caller = is_tail.then_some(func.id);
                    survey[global].tail_callers.extend(tail_caller);
                } else {
                    note_taken(survey, callee);
                    survey[func.id].can_restore &= !is_tail;
                }
                for &arg in func.list(args) {
                    note_taken(survey, arg);
                }
            }
            op => {
                survey[func.id].can_restore &= !matches!(op, Op::Asm { .. });
                func.for_each_use(inst, |value| note_taken(survey, value));
            }
        }
    }
}

fn note_global(survey: &mut Survey, id: GlobalId, global: &Global) {
    survey[id].is_taken |= global.used;
    match &global.kind {
        GlobalKind::Function(info) => {
            survey[id].is_taken |= info.constructor.or(info.destructor).is_some();
        }
        GlobalKind::Variable(variable) => {
            for reloc in variable.data.iter().flat_map(|data| &data.relocs) {
                survey[reloc.target].is_taken = true;
            }
        }
        GlobalKind::Alias(alias) => survey[alias.target].is_taken = true,
        GlobalKind::Label => {}
    }
}

/// A function that jumps to one which may lose `$gp` may lose it too.
fn spread_to_tail_callers(survey: &mut Survey) {
    let losers = survey.iter().filter(|(_, facts)| !facts.can_restore);
    let mut work: Vec<GlobalId> = losers.map(|(id, _)| id).collect();
    while let Some(callee) = work.pop() {
        for caller in std::mem::take(&mut survey[callee].tail_callers) {
            if std::mem::take(&mut survey[caller].can_restore) {
                work.push(caller);
            }
        }
    }
}
