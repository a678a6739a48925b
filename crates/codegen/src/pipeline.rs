//! The steps from a body to its code.

use planum_ir::{Function, GlobalId, SecondaryMap};
use planum_target::OptLevel;

use crate::abi::Lowered;
use crate::plan::Plan;
use crate::{Compiler, FunctionCode, Machine, References, Refusal, SymbolFacts, assign, legalize, prepare};

/// The facts about the globals that the present function names.
pub type Symbols = SecondaryMap<GlobalId, SymbolFacts>;

/// A machine, with the storage of every step.
pub struct Pipeline<M> {
    machine: M,
    symbols: Symbols,
    lowered: Lowered,
    legalizer: legalize::Scratch,
    plan: Plan,
    emitter: assign::Scratch,
}

impl<M: Machine> Pipeline<M> {
    pub fn new(machine: M) -> Pipeline<M> {
        Pipeline {
            machine,
            symbols: Symbols::new(),
            lowered: Lowered::default(),
            legalizer: legalize::Scratch::default(),
            plan: Plan::default(),
            emitter: assign::Scratch::default(),
        }
    }
}

impl<M: Machine> Compiler for Pipeline<M> {
    fn compile(&mut self, func: &mut Function, references: &References) -> Result<FunctionCode, Refusal> {
        let Pipeline { machine, symbols, lowered, legalizer, plan, emitter } = self;
        references.symbols.iter().for_each(|&(global, facts)| symbols[global] = facts);
        let optimizing = machine.settings().opt_level != OptLevel::O0;
        legalize::legalize(machine, func, !references.unprotected, lowered, legalizer)?;
        if optimizing {
            prepare::prepare(machine, func, symbols);
        }
        emitter.uses.compute(machine, func, lowered);
        let reserved = machine.begin(func, &emitter.uses.shape);
        // After a second return only memory is sure, and only slots that no other value has shared.
        let planned = optimizing && !emitter.uses.shape.returns_twice;
        if planned {
            plan.compute(machine, func, (symbols, lowered), &mut emitter.uses, reserved.usable);
        }
        assign::emit(
            machine,
            assign::Inputs { func, symbols, lowered, plan: planned.then_some(plan), reserved },
            emitter,
        )
    }
}
