//! The record of what each register holds, and the choice of one to empty.

use planum_ir::{EntityRef, Op, Value};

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
    #[inline(always)]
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
    #[inline(never)]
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

    /// An empty register that can hold `value` for as long as it is needed, if there is such a one.
    #[inline(always)]
    pub(super) fn take_for(&mut self, value: Value) -> Reg {
        let bank = self.width(value).bank();
        if self.plan.is_some()
            && let Some(reg) = self.take_undoomed(value, bank)
        {
            return reg;
        }
        self.take(bank, Term::Lasting)
    }

    /// `None` if any register will do as well.
    #[inline(never)]
    fn take_undoomed(&mut self, value: Value, bank: Bank) -> Option<Reg> {
        let doomed = self.doomed_for(value);
        if doomed.is_empty() {
            return None;
        }
        if let Some(reg) = (self.free(bank) - doomed).last() {
            return Some(reg);
        }
        let victim = self.least_missed(bank.regs() - doomed)?;
        let is_better = self.rest_of(self.holder[victim.index()]) > self.rest_after(value);
        is_better.then(|| {
            self.evict(victim);
            victim
        })
    }

    /// The registers that instructions will destroy before `value` is needed for the last time.
    #[inline]
    pub(super) fn doomed_for(&self, value: Value) -> RegSet {
        self.plan.map_or(RegSet::EMPTY, |plan| {
            let end = self.live_until(value).min(self.block_end());
            plan.foresight.clobbered_between(self.point, end)
        })
    }

    /// In order of cost: a register whose value has ended, the scratch register, one whose value
    /// must go to memory, and one that the prologue must save.
    #[cold]
    fn make_room(&mut self, bank: Bank, term: Term) -> Reg {
        let mut ended = (self.held - self.locked) & bank.regs();
        ended = ended.iter().filter(|&reg| self.has_ended(reg)).collect();
        if let Some(victim) = ended.last() {
            self.release(victim);
            return victim;
        }
        let scratch = M::SCRATCH[bank as usize];
        if term == Term::Instruction && !self.locked.contains(scratch) {
            return scratch;
        }
        // The variables of an unplanned leaf may have left only a few registers ready.
        if self.plan.is_none()
            && !self.storage.uses.shape.calls
            && let Some(unsaved) =
                ((self.usable - self.ready - self.held - self.locked) & bank.regs()).first()
        {
            self.saved |= unsaved;
            self.ready |= unsaved;
            return unsaved;
        }
        if let Some(victim) = self.least_missed(bank.regs()) {
            self.evict(victim);
            return victim;
        }
        let unsaved = ((self.usable - self.locked) & bank.regs())
            .first()
            .expect("an instruction needs fewer registers than there are");
        self.saved |= unsaved;
        unsaved
    }

    fn evict(&mut self, reg: Reg) {
        if !self.has_ended(reg) {
            self.save(reg);
        }
        self.release(reg);
    }

    /// The register whose value is wanted latest. One that needs no store counts as twice as late.
    fn least_missed(&self, among: RegSet) -> Option<Reg> {
        let candidates = (self.held - self.locked) & among;
        candidates.iter().max_by_key(|&reg| {
            let rest = u64::from(self.rest_of(self.holder[reg.index()]));
            let needs_no_store = !self.dirty.contains(reg);
            match self.plan {
                Some(_) => (self.has_ended(reg), rest << u32::from(needs_no_store)),
                None => (needs_no_store, self.dies_at[reg.index()].into()),
            }
        })
    }

    fn block_end(&self) -> Point {
        let uses = &self.storage.uses;
        self.next_block
            .map_or(uses.end, |next| uses.blocks[next.index()].start)
    }

    /// For how many points a value is not needed in a register, if it may be needed at once.
    fn rest_of(&self, value: Value) -> Point {
        self.next_need(value, self.point) - self.point
    }

    fn rest_after(&self, value: Value) -> Point {
        self.next_need(value, self.point + 1) - self.point
    }

    /// The first point from `start` on at which a value had better be in a register.
    fn next_need(&self, value: Value, start: Point) -> Point {
        let next_use = self
            .plan
            .and_then(|plan| plan.foresight.next_use(value, start));
        match next_use.unwrap_or_else(|| self.live_until(value).max(start)) {
            next if next < self.block_end() => next,
            _ if self.home(value).is_some() && self.live_until(value) >= self.block_end() => {
                self.block_end()
            }
            _ => Point::MAX,
        }
    }

    pub(super) fn is_used_again_in_block(&self, value: Value) -> bool {
        let next_use = self
            .plan
            .and_then(|plan| plan.foresight.next_use(value, self.point + 1));
        next_use.is_some_and(|next| next < self.block_end())
    }

    /// Empties a held register, and moves its value out of the way if that is still needed.
    pub(super) fn vacate(&mut self, reg: Reg) {
        let value = self.holder[reg.index()];
        let is_worth_keeping = self.dirty.contains(reg) || self.home(value).is_some();
        if !self.has_ended(reg)
            && is_worth_keeping
            && let Some(to) = self.refuge_for(value)
        {
            return self.relocate(reg, to);
        }
        self.evict(reg);
    }

    /// Another register for a held value: a free one, or that of a value which is wanted far later.
    fn refuge_for(&mut self, value: Value) -> Option<Reg> {
        /// The move must save more than it costs.
        const LEAST_GAIN: Point = 4;
        let bank = self.width(value).bank();
        let free = self.free(bank);
        let doomed = self.doomed_for(value);
        let free_home = self.home(value).filter(|&home| free.contains(home));
        if let Some(to) = free_home.or((free - doomed).last()).or(free.last()) {
            return Some(to);
        }
        self.plan?;
        let victim = self.least_missed(bank.regs() - doomed)?;
        let is_better =
            self.rest_of(self.holder[victim.index()]) / LEAST_GAIN > self.rest_of(value);
        is_better.then(|| {
            self.evict(victim);
            victim
        })
    }

    /// The held registers whose values nothing after the present instruction needs.
    pub(super) fn ending(&self) -> RegSet {
        let held = self.held.iter();
        held.filter(|&reg| self.ends_here(reg)).collect()
    }
}
