//! The steps from a body to its code.

use planum_ir::{Function, GlobalId, SecondaryMap};
use planum_target::OptLevel;

use crate::abi::Lowered;
use crate::plan::Plan;
use crate::{
    Compiler, FunctionCode, Machine, References, Refusal, Reserved, SymbolFacts, assign, legalize,
    prepare,
};

/// The facts about the globals that the present function names.
pub type Symbols = SecondaryMap<GlobalId, SymbolFacts>;

/// A legalized function, with what the planner and the emitter must know about it.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub func: &'a Function,
    pub symbols: &'a Symbols,
    pub lowered: &'a Lowered,
    pub reserved: Reserved,
}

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
    fn compile(
        &mut self,
        func: &mut Function,
        references: &References,
    ) -> Result<FunctionCode, Refusal> {
        let Pipeline {
            machine,
            symbols,
            lowered,
            legalizer,
            plan,
            emitter,
        } = self;
        references
            .symbols
            .iter()
            .for_each(|&(global, facts)| symbols[global] = facts);
        let optimizing = machine.settings().opt_level != OptLevel::O0;
        legalize::legalize(machine, func, !references.unprotected, lowered, legalizer)?;
        if optimizing {
            prepare::prepare(machine, func, symbols);
        }
        emitter.uses.compute(machine, func, lowered);
        let reserved = machine.begin(func, &emitter.uses.shape);
        let inputs = Inputs {
            func,
            symbols,
            lowered,
            reserved,
        };
        // After a second return only memory is sure, and only slots that no other value has shared.
        let planned = optimizing && !emitter.uses.shape.returns_twice;
        if planned {
            plan.compute(machine, inputs, &mut emitter.uses);
        }
        assign::emit(machine, inputs, planned.then_some(plan), emitter)
    }
}
