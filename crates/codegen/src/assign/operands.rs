//! Registers for the operands and results of one instruction.
//!
//! A selector first claims any fixed registers, then asks for its inputs and temporaries, and last
//! for its result. All stay locked until the instruction ends. Getting a register may emit moves,
//! spills and constants, but never a branch.

use planum_ir::{Op, Value};

use super::check::Event;
use super::registers::Term;
use super::{Emitter, Selector};
use crate::frame::FrameAddr;
use crate::lowered::results;
use crate::regs::{Bank, Reg, RegSet};
use crate::uses::{Flags, holder_of};

/// Where a value can be read without loading it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Frame(FrameAddr),
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<FrameAddr> for Operand {
    #[inline]
    fn from(addr: FrameAddr) -> Operand {
        Operand::Frame(addr)
    }
}

/// Inputs.
impl<M: Selector> Emitter<'_, M> {
    /// The instruction that defines `value`, if its user is to do that work.
    #[inline]
    pub fn folded(&self, value: Value) -> Option<Op> {
        let is_folded = self.info(value).flags.is_folded();
        is_folded.then(|| *self.func.op(value))
    }

    /// The values that an instruction with several results defines.
    pub fn results(&self, inst: Value) -> impl Iterator<Item = Value> + use<M> {
        results(self.func, inst).into_iter().map(|(value, _)| value)
    }

    /// Whether anything reads `value`.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.info(value).flags.contains(Flags::USED)
    }

    /// Where a value is now; `None` if the machine must materialize it.
    #[inline(always)]
    pub(super) fn location(&mut self, value: Value) -> Option<Operand> {
        let info = self.info(value);
        if let Some(reg) = info.reg {
            return Some(reg.into());
        }
        if info.flags.is_computed() {
            return Some(self.spill_slot(value).into());
        }
        match *self.func.op(value) {
            Op::Load { addr, .. } => self.pinned(addr).map(Operand::Reg),
            _ => None,
        }
    }

    /// The register that holds `value` now. Asking is no use of it.
    pub fn present_reg(&self, value: Value) -> Option<Reg> {
        self.info(value).reg
    }

    /// `value` in a register or in its spill slot, if it is in either.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Option<Operand> {
        let value = holder_of(self.func, value);
        let operand = match self.location(value)? {
            Operand::Reg(reg) => self.lock(reg).into(),
            Operand::Frame(slot) if self.is_worth_loading(value) => self.load(value, slot).into(),
            frame => frame,
        };
        self.storage.trace.will_read(value, operand);
        Some(operand)
    }

    /// Whether a value that could be read from its slot is wanted again, and a register is there
    /// for it.
    #[inline]
    fn is_worth_loading(&self, value: Value) -> bool {
        if self.plan.is_none() || self.live_until(value) <= self.point {
            return false;
        }
        let taken = self.held | self.locked;
        let has_free_home = self.home(value).is_some_and(|home| !taken.contains(home));
        let has_room = !self.free(self.width(value).bank()).is_empty();
        has_free_home || has_room && self.is_used_again_in_block(value)
    }

    /// A register that holds `value`, only to be read.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Reg {
        let value = holder_of(self.func, value);
        let reg = match self.location(value) {
            Some(Operand::Reg(reg)) => self.lock(reg),
            Some(Operand::Frame(slot)) => self.load(value, slot),
            None => {
                let reg = self.temp(self.width(value).bank());
                self.materialize(reg, value);
                self.dying |= reg;
                reg
            }
        };
        self.storage.trace.will_read(value, reg.into());
        reg
    }

    /// Makes sure that `value` is in `reg`, only to be read.
    pub fn reg_in(&mut self, reg: Reg, value: Value) {
        let value = holder_of(self.func, value);
        if self.info(value).reg == Some(reg) {
            self.lock(reg);
        } else {
            self.claim(reg.into());
            self.put_in(reg, value);
        }
        self.storage.trace.will_read(value, reg.into());
    }

    /// Copies `value` to a register that the selector has taken.
    #[inline]
    pub fn put_in(&mut self, reg: Reg, value: Value) {
        let value = holder_of(self.func, value);
        match self.location(value) {
            Some(Operand::Reg(from)) => {
                self.lock(from);
                self.copy(reg, from, self.width(value));
            }
            Some(Operand::Frame(slot)) => self.reload(reg, slot, self.width(value)),
            None => self.materialize(reg, value),
        }
        self.record(Event::Read(value, reg.into()));
    }

    /// A place in the frame that holds `value`.
    pub fn in_memory(&mut self, value: Value) -> FrameAddr {
        let value = holder_of(self.func, value);
        let slot = match self.location(value) {
            Some(Operand::Frame(slot)) => slot,
            Some(Operand::Reg(reg)) if self.held.contains(reg) => {
                self.lock(reg);
                self.save(reg);
                self.spill_slot(value)
            }
            _ => {
                let reg = self.reg(value);
                let width = self.width(value);
                let slot = self.storage.frame.spill_slot(width);
                self.spill(slot, reg, width);
                slot
            }
        };
        self.storage.trace.will_read(value, slot.into());
        slot
    }

    /// Like `in_memory`, but before any register is claimed, and locks none.
    pub(super) fn in_memory_alone(&mut self, value: Value) -> FrameAddr {
        let locked = self.locked;
        let own_reads = self.storage.trace.coming_read_count();
        let slot = self.in_memory(value);
        self.storage.trace.read_from(own_reads);
        self.locked = locked;
        self.dying = self.dying & locked;
        slot
    }

    /// Keeps a register as it is until the instruction ends.
    #[inline]
    fn lock(&mut self, reg: Reg) -> Reg {
        self.locked |= reg;
        if !self.held.contains(reg) || self.ends_here(reg) {
            self.dying |= reg;
        }
        reg
    }

    /// Brings a value from its slot into a register, and locks that.
    fn load(&mut self, value: Value, slot: FrameAddr) -> Reg {
        let width = self.width(value);
        let reg = match self.home(value) {
            Some(home) if !(self.held | self.locked).contains(home) => home,
            _ if self.is_used_again_in_block(value) => self.take_for(value),
            _ => self.take(width.bank(), Term::Instruction),
        };
        self.reload(reg, slot, width);
        if self.usable.contains(reg) {
            self.hold(reg, value);
        }
        self.lock(reg)
    }

    /// A register to use freely in this instruction.
    #[inline]
    pub fn temp(&mut self, bank: Bank) -> Reg {
        let reg = self.take(bank, Term::Instruction);
        self.locked |= reg;
        self.storage.trace.will_destroy(reg.into());
        reg
    }

    /// Empties fixed registers, for this instruction to use freely.
    pub fn claim(&mut self, regs: RegSet) {
        self.locked |= regs;
        self.saved |= regs & M::CALLEE_SAVED;
        for reg in (regs & self.held).iter() {
            self.vacate(reg);
        }
        self.storage.trace.will_destroy(regs);
    }

    /// Like `claim`, and copies `value` to `reg`, which is one of `regs`. The selector is yet to
    /// ask for its `other` operand.
    pub fn claim_with(&mut self, regs: RegSet, reg: Reg, value: Value, other: Value) {
        let value = holder_of(self.func, value);
        if self.info(value).reg != Some(reg) {
            self.claim(regs);
            self.put_in(reg, value);
            return;
        }
        self.record(Event::Read(value, reg.into()));
        if value != holder_of(self.func, other) && self.ends_here(reg) {
            self.release(reg);
        }
        self.claim(regs);
    }
}

/// Results.
impl<M: Selector> Emitter<'_, M> {
    /// A register for a result that is written after all inputs have been read.
    #[inline]
    pub fn def(&mut self, value: Value) -> Reg {
        let reg = self.choose(value, self.dying);
        self.def_at(value, reg)
    }

    /// A register for a result that is written while inputs are still needed.
    pub fn def_early(&mut self, value: Value) -> Reg {
        let reg = self.choose(value, RegSet::EMPTY);
        self.record(Event::Destroy(reg.into()));
        self.note_result(value, reg)
    }

    /// A register for a result that starts as a copy of `source`, and is no other input's.
    #[inline]
    pub fn def_from(&mut self, value: Value, source: Value) -> Reg {
        let source = holder_of(self.func, source);
        let location = self.location(source);
        let mut reusable = RegSet::EMPTY;
        if let Some(Operand::Reg(reg)) = location {
            self.lock(reg);
            reusable = self.dying & reg.into();
        }
        let reg = self.choose(value, reusable);
        self.locked |= reg;
        let width = self.width(value);
        match location {
            Some(Operand::Reg(from)) => self.copy(reg, from, width),
            Some(Operand::Frame(slot)) => self.reload(reg, slot, width),
            None => self.materialize(reg, source),
        }
        self.storage.trace.will_read(source, reg.into());
        self.def_at(value, reg)
    }

    /// Whether `def_from(result, source)` would need no copy.
    #[inline]
    pub fn can_reuse(&mut self, result: Value, source: Value) -> bool {
        let Some(Operand::Reg(reg)) = self.location(holder_of(self.func, source)) else {
            return false;
        };
        let is_last_use = self.held.contains(reg) && self.ends_here(reg);
        match self.wanted(result) {
            Some(wanted) if wanted == reg => is_last_use || !self.held.contains(reg),
            Some(wanted) if self.can_have(result, wanted) => false,
            _ => is_last_use && !self.doomed_for(result).contains(reg),
        }
    }

    /// Notes that a register which this instruction has taken holds `value` after it.
    #[inline]
    pub fn def_at(&mut self, value: Value, reg: Reg) -> Reg {
        self.storage.trace.run_instruction();
        self.note_result(value, reg)
    }

    #[inline(always)]
    fn note_result(&mut self, value: Value, reg: Reg) -> Reg {
        if self.held.contains(reg) {
            self.release(reg);
        }
        self.locked |= reg;
        self.dying -= reg;
        if self.usable.contains(reg) {
            self.hold(reg, value);
            self.dirty |= reg;
            self.defined |= reg;
        } else {
            self.info_mut(value).reg = Some(reg);
        }
        self.storage.trace.will_define(value, reg.into());
        reg
    }

    /// The slot that the selector will write a result to.
    pub fn def_in_memory(&mut self, value: Value) -> FrameAddr {
        let slot = self.spill_slot(value);
        self.storage.trace.will_define(value, slot.into());
        slot
    }

    /// The register that a result is bound for: its home, or the pinned slot that it is stored to
    /// next.
    #[inline(always)]
    fn wanted(&self, value: Value) -> Option<Reg> {
        let info = self.info(value);
        let is_used_only_next = info.last_use == self.point + 1
            && !info.flags.intersects(Flags::CROSSES | Flags::REUSED);
        if self.plan.is_some() || !is_used_only_next {
            return info.home;
        }
        match *self.func.op(self.func.next(value)?) {
            Op::Store {
                addr,
                value: stored,
                ..
            } if stored == value => self.pinned(addr),
            _ => None,
        }
    }

    /// A register for a result. Of those that are locked, it may be only one of `reusable`.
    #[inline(always)]
    fn choose(&mut self, value: Value, reusable: RegSet) -> Reg {
        if let Some(wanted) = self.wanted(value) {
            if reusable.contains(wanted) {
                return wanted;
            }
            if !self.locked.contains(wanted) && self.can_have(value, wanted) {
                if self.held.contains(wanted) {
                    self.vacate(wanted);
                }
                return wanted;
            }
        }
        let bank = self.width(value).bank();
        match ((reusable - self.doomed_for(value)) & self.usable & bank.regs()).first() {
            Some(reg) => reg,
            None => self.take_for(value),
        }
    }

    /// Whether a result should have its home emptied for it. One that stays in its block does not
    /// push aside another that is still needed there.
    #[inline]
    fn can_have(&self, value: Value, home: Reg) -> bool {
        !self.held.contains(home)
            || self.plan.is_none()
            || self.ends_here(home)
            || self.info(value).flags.contains(Flags::CROSSES)
            || !self.dirty.contains(home) && !self.is_used_again_in_block(self.holder[home.index()])
    }

    /// Frees what died, and brings results to where they belong.
    #[inline(always)]
    pub(super) fn end_instruction(&mut self) {
        self.storage.trace.end_instruction();
        for reg in (self.dying & self.held).iter() {
            self.release(reg);
        }
        self.locked = RegSet::EMPTY;
        self.dying = RegSet::EMPTY;
        for reg in std::mem::take(&mut self.defined).iter() {
            if self.held.contains(reg) {
                self.settle(reg);
            }
        }
    }

    /// Drops the result in `reg` if it is unused, or else takes it to its slot or its home.
    #[inline(always)]
    fn settle(&mut self, reg: Reg) {
        let info = *self.info(self.holder[reg.index()]);
        if !info.flags.contains(Flags::USED) {
            return self.release(reg);
        }
        if info.is_stored_at_definition() {
            self.save(reg);
        }
        if let Some(home) = info.home.filter(|&home| home != reg) {
            self.bring_home(reg, home);
        }
    }

    fn bring_home(&mut self, reg: Reg, home: Reg) {
        let info = *self.info(self.holder[reg.index()]);
        // The next instruction can take it from where it is.
        let is_fleeting = info.last_use == self.point + 1 && !info.flags.contains(Flags::CROSSES);
        if self.plan.is_some() && is_fleeting || !self.can_have(self.holder[reg.index()], home) {
            return;
        }
        if self.held.contains(home) {
            // A later result of the same call may be there, and must not miss its turn.
            let occupant = self.holder[home.index()];
            if self.info(occupant).is_stored_at_definition() {
                self.save(home);
            }
            self.vacate(home);
        }
        self.relocate(reg, home);
    }
}
