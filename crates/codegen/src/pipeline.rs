//! The steps from a body to its code.

use planum_ir::{Function, FunctionFlags, Type, Value};
use planum_target::{OptLevel, Rules, Settings, StackProtector};

use crate::assign::{self, Selector};
use crate::code::FunctionCode;
use crate::lowered::Lowered;
use crate::machine::Inputs;
use crate::plan::Plan;
use crate::references::{References, Symbols};
use crate::refusal::Refusal;
use crate::regs::RegSet;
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
        let flags = references.own_flags;
        if flags.contains(FunctionFlags::NO_STACK_PROTECTOR) {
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
        if settings.rules.contains(Rules::GENERAL_REGISTERS_ONLY) {
            refuse_floats(func)?;
        }
        let shape = &mut emitter.uses.shape;
        shape.inherits_got = flags.contains(FunctionFlags::INHERITS_GOT);
        shape.restores_got = flags.contains(FunctionFlags::RESTORES_GOT);
        shape.has_landings = lowered.exceptions.is_some();
        let mut reserved = machine.begin(func, shape);
        let fixed = RegSet::from_masks(settings.fixed_registers, 0);
        if !(fixed & (M::CALLEE_SAVED - reserved.usable)).is_empty() {
            let message = "a register that is set aside is needed for the frame of this function";
            return Err(Refusal::at(func, func.pos, message));
        }
        reserved.usable -= fixed;
        let inputs = Inputs {
            reserved,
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

fn refuse_floats(func: &Function) -> Result<(), Refusal> {
    let is_float =
        |value: &Value| func.ty(*value).is_float() || matches!(func.ty(*value), Type::Vector(_));
    for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
        let mut needs_float = is_float(&inst);
        func.for_each_use(inst, |value| needs_float |= is_float(&value));
        if needs_float {
            let message = "this needs a floating-point register, and the flags allow none";
            return Err(Refusal::at(func, func.pos_of(inst), message));
        }
    }
    Ok(())
}
