//! Parameters, calls and returns.

use planum_ir::{CallFlags, Op, Type, Value};
use planum_target::Rules;
use smallvec::SmallVec;

use super::moves::{Move, Source};
use super::{Emitter, Operand};
use crate::abi::{results, returned};
use crate::uses::Flags;
use crate::{Area, ArgCursor, Entry, FrameAddr, Label, Machine, Place, Reg, RegSet};

/// A call whose arguments are in place.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub cursor: ArgCursor,
    /// The machine is to leave the frame and jump, and no return follows.
    pub is_tail: bool,
}

pub(super) struct SharedExit<M> {
    label: Label,
    epilogue: fn(&mut M),
}

impl<M: Machine> Emitter<'_, M> {
    pub(super) fn receive_params(&mut self) {
        let (func, lowered) = (self.func, self.lowered);
        let params = func.params(func.entry());
        lowered.place_args::<M>(func, func.sig, params, |param, place| {
            self.receive(param, place)
        });
        self.run_moves();
        for &param in params {
            if let Some(home) = self.info(param).home {
                self.hold(home, param, true);
                self.defined |= home;
            }
        }
        self.end_instruction();
    }

    fn receive(&mut self, param: Value, place: Place) {
        if !self.is_used(param) {
            return;
        }
        let from = match place {
            Place::Reg(reg) => Operand::Reg(reg),
            Place::Stack(offset) => Operand::Frame(FrameAddr::new(Area::Incoming, offset)),
        };
        let home = self.info(param).home;
        if let Operand::Frame(slot) = from
            && self.plan.is_none_or(|plan| plan.is_alone(param))
        {
            self.info_mut(param).spill = Some(slot);
            if home.is_none() {
                return;
            }
        }
        let to = match (home, from) {
            (Some(home), _) => Operand::Reg(home),
            (None, Operand::Reg(reg)) if self.plan.is_none() => {
                self.def_at(param, reg);
                return;
            }
            (None, _) => Operand::Frame(self.spill_slot(param)),
        };
        if to != from {
            self.s.moves.push(Move {
                to,
                from: Source::At(from),
                width: self.width(param),
            });
        }
    }

    /// Saves what a call would destroy, and moves its arguments to their places, and the callee to
    /// `callee_reg` if that is given.
    pub fn prepare_call(&mut self, call: Value, callee_reg: Option<Reg>) -> CallSite {
        let (func, lowered) = (self.func, self.lowered);
        let Op::Call {
            callee,
            args,
            sig,
            flags,
        } = *func.op(call)
        else {
            unreachable!("the instruction is a call")
        };
        let cursor = lowered.place_args::<M>(func, sig, func.list(args), |arg, place| {
            let to = match place {
                Place::Reg(reg) => Operand::Reg(reg),
                Place::Stack(offset) => Operand::Frame(FrameAddr::new(Area::Outgoing, offset)),
            };
            self.plan_move(to, arg);
        });
        if let Some(reg) = callee_reg {
            self.plan_move(Operand::Reg(reg), callee);
        }
        self.save_across_call();
        self.run_moves();
        self.returned = flags.contains(CallFlags::TAIL)
            && cursor.stack <= M::HOME_BYTES
            && self.can_leave_after(call);
        CallSite {
            cursor,
            is_tail: self.returned,
        }
    }

    fn can_leave_after(&self, call: Value) -> bool {
        let shape = self.s.uses.shape;
        let returns_it = match self.func.next(call).map(|next| self.func.op(next)) {
            Some(Op::Return(value)) => value.is_none_or(|value| value == call),
            _ => false,
        };
        returns_it
            && self.func.ty(call) != Type::F80
            && !shape.returns_twice
            && !self.m.settings().rules.contains(Rules::NO_TAIL_CALLS)
    }

    /// Empties the registers that a call destroys, keeping what is needed after it. Their contents
    /// stay intact.
    pub fn save_across_call(&mut self) {
        for reg in (self.held - M::CALLEE_SAVED).iter() {
            if self.dies_at[reg.index()] > self.point {
                let home = self.info(self.holder[reg.index()]).home;
                if let Some(home) =
                    home.filter(|&home| (M::CALLEE_SAVED - self.held).contains(home))
                {
                    self.relocate(reg, home);
                    continue;
                }
                self.save(reg);
            }
            self.release(reg);
        }
        let ending = self
            .held
            .iter()
            .filter(|reg| self.dies_at[reg.index()] <= self.point);
        self.dying |= ending.fold(RegSet::EMPTY, |set, reg| set | reg);
    }

    /// The values that a call defines, each with the register it arrives in.
    #[inline]
    pub fn call_results(&self, call: Value) -> SmallVec<[(Value, Reg); 4]> {
        let Op::Call { sig, .. } = *self.func.op(call) else {
            unreachable!("the instruction is a call")
        };
        let with_reg = |(value, index)| {
            (
                value,
                self.lowered
                    .result_reg::<M>(sig, index, self.func.ty(value)),
            )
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
        if self.info(value).flags.contains(Flags::USED) {
            self.def_at(value, reg);
        }
    }

    /// The values that a return hands back, each with its register.
    pub fn return_values(&self, value: Option<Value>) -> SmallVec<[(Value, Reg); 4]> {
        let with_reg = |(index, &part)| {
            (
                part,
                self.lowered
                    .result_reg::<M>(self.func.sig, index, self.func.ty(part)),
            )
        };
        returned(self.func, &value)
            .iter()
            .enumerate()
            .map(with_reg)
            .collect()
    }

    /// Returns through one `epilogue` at the end of the function, which saves space.
    pub fn jump_to_shared_exit(&mut self, epilogue: fn(&mut M)) {
        let exit = self.exit.take().unwrap_or_else(|| SharedExit {
            label: self.new_label(),
            epilogue,
        });
        self.m.jump(exit.label);
        self.exit = Some(exit);
    }

    pub(super) fn emit_shared_exit(&mut self) {
        if let Some(SharedExit { label, epilogue }) = self.exit.take() {
            self.m.bind(label, Entry::Plain);
            epilogue(self.m);
        }
    }

    /// Moves values to fixed registers at once, when nothing else is needed any more.
    pub fn move_to_exits(&mut self, values: &[(Value, Reg)]) {
        values
            .iter()
            .for_each(|&(value, reg)| self.plan_move(Operand::Reg(reg), value));
        self.run_moves();
    }
}
