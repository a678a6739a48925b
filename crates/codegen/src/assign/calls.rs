//! Parameters, calls and returns.

use planum_ir::{CallFlags, Op, Type, Value};
use planum_target::Rules;
use smallvec::SmallVec;

use super::check::Event;
use super::moves::{Move, Source};
use super::{Emitter, Operand, Selector};
use crate::abi::{ArgCursor, Place};
use crate::code::RelocTarget;
use crate::frame::{Area, FrameAddr};
use crate::lowered::{results, returned};
use crate::machine::{Entry, Label};
use crate::references::Reach;
use crate::regs::{Bank, Reg, RegSet};
use crate::uses::holder_of;

/// A call whose arguments are in place.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub cursor: ArgCursor,
    /// The registers that hold them.
    pub arguments: RegSet,
    /// The machine is to leave the frame and jump, and no return follows.
    pub is_tail: bool,
}

pub(super) struct SharedExit<M> {
    label: Label,
    epilogue: fn(&mut M),
}

/// Where an argument is, if `area` holds the stack arguments.
#[inline]
fn operand_at(place: Place, area: Area) -> Operand {
    match place {
        Place::Reg(reg) => reg.into(),
        Place::Stack(offset) => FrameAddr::new(area, offset).into(),
    }
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn receive_params(&mut self) {
        let func = self.func;
        let lowered = self.lowered;
        let params = func.params(func.entry());
        lowered.place_args::<M>(func, func.sig, params, |param, place| {
            self.receive(param, operand_at(place, Area::Incoming));
        });
        self.storage.trace.end_instruction();
        self.record(Event::Mark);
        self.run_moves();
        for &param in params {
            if let Some(home) = self.info(param).home {
                self.hold(home, param);
                self.dirty |= home;
                self.defined |= home;
            }
        }
        self.end_instruction();
    }

    /// Plans the move of a parameter to its home, unless it can stay where it is.
    fn receive(&mut self, param: Value, from: Operand) {
        self.record(Event::Define(param, from));
        if !self.is_used(param) {
            return;
        }
        // The caller's word will do as its slot, if no other value is to share that.
        if let Operand::Frame(slot) = from
            && self.plan.is_none_or(|plan| plan.is_alone(param))
        {
            self.info_mut(param).spill = Some(slot);
        }
        if let Operand::Reg(reg) = from
            && self.plan.is_none()
        {
            self.def_at(param, reg);
            return;
        }
        let to = self.home_of(param);
        if to != from {
            let from = Source::At(from);
            let width = self.width(param);
            self.storage.moves.push(Move { to, from, width });
        }
    }

    /// What a call names, unless it goes through a pointer.
    #[inline]
    pub fn named_callee(&self, callee: Value) -> Option<(RelocTarget, Reach)> {
        match *self.func.op(callee) {
            Op::Global { global, offset: 0 } => {
                Some((RelocTarget::Global(global), self.symbols[global].reach))
            }
            Op::Routine(routine) => Some((RelocTarget::Routine(routine), Reach::Anywhere)),
            _ => None,
        }
    }

    /// Saves what a call would destroy, and moves its arguments to their places, and the callee to
    /// `callee_reg` if that is given.
    pub fn prepare_call(&mut self, call: Value, callee_reg: Option<Reg>) -> CallSite {
        let func = self.func;
        let lowered = self.lowered;
        let Op::Call {
            callee,
            args,
            sig,
            flags,
        } = *func.op(call)
        else {
            unreachable!("the instruction is a call")
        };
        let mut arguments = RegSet::EMPTY;
        let cursor = lowered.place_args::<M>(func, sig, func.list(args), |arg, place| {
            if let Place::Reg(reg) = place {
                arguments |= reg;
            }
            self.pass(operand_at(place, Area::Outgoing), arg);
        });
        if let Some(reg) = callee_reg {
            self.pass(reg.into(), callee);
        }
        self.release_caller_saved();
        self.run_moves();
        self.mark_for_debugger();
        self.record_call();
        let is_tail = flags.contains(CallFlags::TAIL)
            && cursor.stack <= M::HOME_BYTES
            && self.can_leave_after(call);
        self.has_returned = is_tail;
        CallSite {
            cursor,
            arguments,
            is_tail,
        }
    }

    /// Plans a move to a place that the present instruction reads.
    #[inline]
    fn pass(&mut self, to: Operand, value: Value) {
        let value = holder_of(self.func, value);
        self.plan_move(to, value);
        self.storage.trace.will_read(value, to);
    }

    #[inline(always)]
    fn record_call(&mut self) {
        self.storage.trace.run_instruction();
        self.record(Event::Destroy(RegSet::ALL - M::CALLEE_SAVED));
    }

    fn can_leave_after(&self, call: Value) -> bool {
        let returns_it = match self.func.next(call).map(|next| self.func.op(next)) {
            Some(Op::Return(value)) => value.is_none_or(|value| value == call),
            _ => false,
        };
        let rules = self.machine.settings().rules;
        // Under `ms_abi` more registers must be kept than the callee may keep.
        returns_it
            && !self.func.signatures[self.func.sig].is_microsoft
            && self.func.ty(call) != Type::F80
            && !self.storage.uses.shape.returns_twice
            && !rules.intersects(Rules::NO_TAIL_CALLS | Rules::CLEAR_INT_REGISTERS)
    }

    /// Saves what a call would destroy, for one that the selector sets up by itself.
    pub fn save_across_call(&mut self) {
        self.release_caller_saved();
        self.record_call();
    }

    /// Empties the registers that a call destroys, keeping what is needed after it. Their contents
    /// stay intact.
    fn release_caller_saved(&mut self) {
        for reg in (self.held - M::CALLEE_SAVED).iter() {
            if self.ends_here(reg) {
                self.release(reg);
            } else if let Some(home) = self.info(self.holder[reg.index()]).home
                && (M::CALLEE_SAVED - self.held).contains(home)
            {
                self.relocate(reg, home);
            } else {
                self.save(reg);
                self.release(reg);
            }
        }
        self.dying |= self.ending();
    }

    /// The values that a call defines, each with the register it arrives in.
    #[inline]
    pub fn call_results(&self, call: Value) -> SmallVec<[(Value, Reg); 4]> {
        let Op::Call { sig, .. } = *self.func.op(call) else {
            unreachable!("the instruction is a call")
        };
        let with_reg = |(value, index)| {
            let ty = self.func.ty(value);
            (value, self.lowered.result_reg::<M>(sig, index, ty))
        };
        match self.func.ty(call) {
            Type::Void => SmallVec::new(),
            Type::Aggregate(_) => results(self.func, call).into_iter().map(with_reg).collect(),
            _ => SmallVec::from_buf_and_len([with_reg((call, 0)); 4], 1),
        }
    }

    /// Notes the result of a call that is in a register of the ordinary kind.
    #[inline]
    pub fn def_result(&mut self, value: Value, reg: Reg) {
        if self.is_used(value) {
            self.def_at(value, reg);
        }
    }

    /// The values that a return hands back, each with its register.
    pub fn return_values(&self, value: Option<Value>) -> SmallVec<[(Value, Reg); 4]> {
        let with_reg = |(index, &part)| {
            let ty = self.func.ty(part);
            (part, self.lowered.result_reg::<M>(self.func.sig, index, ty))
        };
        let parts = returned(self.func, &value);
        parts.iter().enumerate().map(with_reg).collect()
    }

    /// Moves values to fixed registers at once, when nothing else is needed any more.
    pub fn move_to_exits(&mut self, values: &[(Value, Reg)]) {
        for &(value, reg) in values {
            self.pass(reg.into(), value);
        }
        self.run_moves();
        if self
            .machine
            .settings()
            .rules
            .contains(Rules::CLEAR_INT_REGISTERS)
        {
            self.clear_registers(values.iter().map(|&(_, reg)| reg).collect());
        }
    }

    #[cold]
    fn clear_registers(&mut self, results: RegSet) {
        let scratch: RegSet = M::SCRATCH.into_iter().collect();
        let mut regs =
            (self.usable | self.pinned_registers() | scratch) - M::CALLEE_SAVED - results;
        if !self
            .machine
            .settings()
            .rules
            .contains(Rules::CLEAR_FLOAT_REGISTERS)
        {
            regs = regs & Bank::Int.regs();
        }
        if !regs.iter().all(|reg| self.machine.clear(reg)) {
            let message = "this target cannot clear its registers on a return";
            self.refuse(self.func.terminator(self.func.entry()), message);
        }
    }

    /// Returns through one `epilogue` at the end of the function, which saves space.
    pub fn jump_to_shared_exit(&mut self, epilogue: fn(&mut M)) {
        let label = match &self.exit {
            Some(exit) => exit.label,
            None => self.new_label(),
        };
        self.exit = Some(SharedExit { label, epilogue });
        self.machine.jump(label);
    }

    pub(super) fn emit_shared_exit(&mut self) {
        if let Some(SharedExit { label, epilogue }) = self.exit.take() {
            self.machine.bind(label, Entry::Plain);
            self.mark_without_variables();
            epilogue(self.machine);
        }
    }
}
