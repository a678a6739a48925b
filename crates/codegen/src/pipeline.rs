//! The steps from a body to its code.

use planum_ir::Function;
use planum_target::{OptLevel, Rules, Settings, StackProtector};

use crate::assign::{self, Selector};
use crate::code::FunctionCode;
use crate::lowered::Lowered;
use crate::machine::Inputs;
use crate::plan::Plan;
use crate::references::{References, Symbols};
use crate::refusal::Refusal;
use crate::{legalize, prepare};

/// Compiles one function after another, reusing its storage.
pub trait Compiler {
    /// The body is rewritten on the way, and is good only for `Function::reset` afterwards.
    fn compile(
        &mut self,
        func: &mut Function,
        references: &References,
    ) -> Result<FunctionCode, Refusal>;
}

/// A machine, with the storage of every step.
pub struct Pipeline<M> {
    machine: M,
    /// Those of the unit. The machine has those of the present function.
    settings: Settings,
    symbols: Symbols,
    lowered: Lowered,
    legalizer: legalize::Scratch,
    plan: Plan,
    emitter: assign::Storage,
}

impl<M: Selector> Pipeline<M> {
    pub fn new(machine: M) -> Pipeline<M> {
        Pipeline {
            settings: *machine.settings(),
            machine,
            symbols: Symbols::new(),
            lowered: Lowered::default(),
            legalizer: legalize::Scratch::default(),
            plan: Plan::default(),
            emitter: assign::Storage::default(),
        }
    }
}

impl<M: Selector> Compiler for Pipeline<M> {
    fn compile(
        &mut self,
        func: &mut Function,
        references: &References,
    ) -> Result<FunctionCode, Refusal> {
        let Pipeline {
            machine,
            settings,
            symbols,
            lowered,
            legalizer,
            plan,
            emitter,
        } = self;
        references.copy_to(symbols);
        let mut settings = settings.for_function(&func.options);
        if references.is_unprotected {
            settings.stack_protector = StackProtector::Off;
        }
        if settings.rules.contains(Rules::REALIGN_STACK) && M::MOST_REALIGNMENT.is_none() {
            let message = "this target cannot realign the stack on entry to a function";
            return Err(Refusal::at(func, func.pos, message));
        }
        *machine.settings_mut() = settings;
        let is_optimizing = settings.opt_level != OptLevel::O0;

        legalize::legalize(machine, func, lowered, legalizer)?;
        if is_optimizing {
            prepare::prepare(machine, func, symbols);
        }
        emitter.uses.compute(machine, func, lowered);
        let inputs = Inputs {
            reserved: machine.begin(func, &emitter.uses.shape),
            func,
            symbols,
            lowered,
        };
        if is_optimizing {
            plan.compute(machine, inputs, &mut emitter.uses);
        }
        assign::emit(machine, inputs, is_optimizing.then_some(plan), emitter)
    }
}
