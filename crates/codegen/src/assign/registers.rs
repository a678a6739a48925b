//! The record of what each register holds, and the choice of one to empty.

use planum_ir::{Op, Value};

use super::check::Event;
use super::{Emitter, Selector};
use crate::frame::FrameAddr;
use crate::regs::{Bank, Reg, RegSet, Width};
use crate::uses::{Flags, Point};

/// How long a register is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    /// So the scratch register will do.
    Instruction,
    Lasting,
}

/// The machine's transfers, as the checker must see them.
impl<M: Selector> Emitter<'_, M> {
    #[inline]
    pub(super) fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        if to != from {
            self.machine.copy(to, from, width);
            self.record(Event::copy(to, from));
        }
    }

    #[inline]
    pub(super) fn reload(&mut self, to: Reg, from: FrameAddr, width: Width) {
        self.machine.reload(to, from, width);
        self.record(Event::copy(to, from));
    }

    #[inline]
    pub(super) fn spill(&mut self, to: FrameAddr, from: Reg, width: Width) {
        self.machine.spill(to, from, width);
        self.record(Event::copy(to, from));
    }

    #[inline]
    pub(super) fn materialize(&mut self, to: Reg, value: Value) {
        let own_reads = self.storage.trace.coming_read_count();
        M::materialize(self, to, value);
        self.storage.trace.read_from(own_reads);
        self.record(Event::Make(value, to.into()));
    }
}

impl<M: Selector> Emitter<'_, M> {
    #[inline]
    pub(super) fn live_until(&self, value: Value) -> Point {
        let info = self.info(value);
        match self.plan {
            _ if !info.flags.contains(Flags::CROSSES) => info.last_use,
            Some(plan) => plan.live_until(value, self.point),
            None => Point::MAX,
        }
    }

    /// Whether nothing after the present instruction needs the value in a held register.
    #[inline]
    pub(super) fn ends_here(&self, reg: Reg) -> bool {
        self.dies_at[reg.index()] <= self.point
    }

    /// Whether not even the present instruction does.
    #[inline]
    fn has_ended(&self, reg: Reg) -> bool {
        self.dies_at[reg.index()] < self.point
    }

    /// Notes that `reg` holds `value`. If its slot does not, the caller marks it dirty.
    #[inline]
    pub(super) fn hold(&mut self, reg: Reg, value: Value) {
        self.holder[reg.index()] = value;
        self.dies_at[reg.index()] = self.live_until(value);
        self.info_mut(value).reg = Some(reg);
        self.held |= reg;
    }

    /// Forgets the value in a held register.
    #[inline]
    pub(super) fn release(&mut self, reg: Reg) {
        self.info_mut(self.holder[reg.index()]).reg = None;
        self.held -= reg;
        self.dirty -= reg;
    }

    /// Moves the value of a held register to an empty one.
    pub(super) fn relocate(&mut self, from: Reg, to: Reg) {
        let value = self.holder[from.index()];
        if self.dirty.contains(from) {
            self.dirty |= to;
        }
        self.copy(to, from, self.width(value));
        self.release(from);
        self.hold(to, value);
    }

    /// Makes sure that a register's value is in memory too.
    pub(super) fn save(&mut self, reg: Reg) {
        if self.dirty.contains(reg) {
            let value = self.holder[reg.index()];
            let slot = self.spill_slot(value);
            self.spill(slot, reg, self.width(value));
            self.dirty -= reg;
        }
    }

    /// The slot of `value`, which the members of its bundle share. It is made on first use.
    pub(super) fn spill_slot(&mut self, value: Value) -> FrameAddr {
        let owner = self.plan.map_or(value, |plan| plan.leader(value));
        if let Some(slot) = self.info(owner).spill {
            return slot;
        }
        let width = self.width(value);
        let outlasts_block = self.info(owner).flags.contains(Flags::CROSSES)
            || matches!(self.func.op(owner), Op::Param);
        let slot = if outlasts_block || self.storage.uses.shape.returns_twice {
            self.storage.frame.spill_slot(width)
        } else {
            let slot = self.storage.frame.borrow_slot(width);
            self.storage.borrowed.push((width, slot));
            slot
        };
        self.info_mut(owner).spill = Some(slot);
        slot
    }

    #[inline]
    pub(super) fn free(&self, bank: Bank) -> RegSet {
        (self.ready - self.held - self.locked) & bank.regs()
    }

    /// An empty register.
    #[inline]
    pub(super) fn take(&mut self, bank: Bank, term: Term) -> Reg {
        // A plan hands out homes from the first register up.
        let free = match self.plan {
            Some(_) => self.free(bank).last(),
            None => self.free(bank).first(),
        };
        free.unwrap_or_else(|| self.make_room(bank, term))
    }

    /// In order of cost: a register whose value has ended, the scratch register, one whose value
    /// must go to memory, and one that the prologue must save.
    #[cold]
    fn make_room(&mut self, bank: Bank, term: Term) -> Reg {
        let victim = self.least_missed(bank);
        if let Some(victim) = victim
            && self.has_ended(victim)
        {
            self.release(victim);
            return victim;
        }
        let scratch = M::SCRATCH[bank as usize];
        if term == Term::Instruction && !self.locked.contains(scratch) {
            return scratch;
        }
        if let Some(victim) = victim {
            self.save(victim);
            self.release(victim);
            return victim;
        }
        let unsaved = ((self.usable - self.locked) & bank.regs())
            .first()
            .expect("an instruction needs fewer registers than there are");
        self.saved |= unsaved;
        unsaved
    }

    fn least_missed(&self, bank: Bank) -> Option<Reg> {
        let candidates = (self.held - self.locked) & bank.regs();
        candidates.iter().max_by_key(|&reg| {
            let needs_no_store = !self.dirty.contains(reg);
            let is_away_from_home = self.info(self.holder[reg.index()]).home != Some(reg);
            (
                self.has_ended(reg),
                needs_no_store,
                is_away_from_home,
                self.dies_at[reg.index()],
            )
        })
    }

    /// Empties a held register, and moves its value out of the way if that is still needed.
    pub(super) fn vacate(&mut self, reg: Reg) {
        let home = self.info(self.holder[reg.index()]).home;
        let is_worth_keeping = self.dirty.contains(reg) || home.is_some();
        if !self.has_ended(reg) && is_worth_keeping {
            let free = self.free(reg.bank());
            let free_home = home.filter(|&home| free.contains(home));
            if let Some(to) = free_home.or(free.last()) {
                return self.relocate(reg, to);
            }
            self.save(reg);
        }
        self.release(reg);
    }

    /// The held registers whose values nothing after the present instruction needs.
    pub(super) fn ending(&self) -> RegSet {
        let held = self.held.iter();
        held.filter(|&reg| self.ends_here(reg)).collect()
    }
}
