//! Registers for the operands and results of one instruction.
//!
//! A selector first claims any fixed registers, then asks for its inputs and temporaries, and last
//! for its result. All stay locked until the instruction ends. Getting a register may emit moves,
//! spills and constants, but never a branch.

use planum_ir::{Op, Value};

use super::Emitter;
use crate::uses::{Flags, Point, holder_of};
use crate::{Bank, FrameAddr, Machine, Reg, RegSet, Width};

/// Where a value can be read without loading it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Frame(FrameAddr),
}

/// Inputs.
impl<M: Machine> Emitter<'_, M> {
    /// The instruction that defines `value`, if its user is to do that work.
    #[inline]
    pub fn folded(&self, value: Value) -> Option<Op> {
        let flags = self.info(value).flags;
        (flags.contains(Flags::SKIPPED | Flags::USED) && !flags.contains(Flags::NEEDED))
            .then(|| *self.func.op(value))
    }

    /// Whether anything reads `value`.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.info(value).flags.contains(Flags::USED)
    }

    /// Where a value is now; `None` if the machine must materialize it.
    #[inline]
    pub(super) fn location(&mut self, value: Value) -> Option<Operand> {
        let info = self.info(value);
        if let Some(reg) = info.reg {
            return Some(Operand::Reg(reg));
        }
        if info.flags.contains(Flags::NEEDED)
            || (info.flags & (Flags::USED | Flags::SKIPPED)).bits() == Flags::USED.bits()
        {
            return Some(Operand::Frame(self.spill_slot(value)));
        }
        match *self.func.op(value) {
            Op::Load { addr, .. } => self.pinned(addr).map(Operand::Reg),
            _ => None,
        }
    }

    /// `value` in a register or in its spill slot, if it is in either.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Option<Operand> {
        let value = holder_of(self.func, value);
        match self.location(value)? {
            Operand::Reg(reg) => Some(Operand::Reg(self.lock(reg))),
            // One that is wanted again soon is better loaded now.
            Operand::Frame(slot)
                if self.info(value).home.is_some() && self.live_until(value) > self.point =>
            {
                Some(Operand::Reg(self.load(value, slot)))
            }
            frame => Some(frame),
        }
    }

    /// A register that holds `value`, only to be read.
    #[inline]
    pub fn reg(&mut self, value: Value) -> Reg {
        let value = holder_of(self.func, value);
        match self.location(value) {
            Some(Operand::Reg(reg)) => self.lock(reg),
            Some(Operand::Frame(slot)) => self.load(value, slot),
            None => {
                let reg = self.temp(self.width(value).bank());
                M::materialize(self, reg, value);
                self.dying |= reg;
                reg
            }
        }
    }

    /// Makes sure that `value` is in `reg`, only to be read.
    pub fn reg_in(&mut self, reg: Reg, value: Value) {
        if self.info(holder_of(self.func, value)).reg == Some(reg) {
            self.lock(reg);
        } else {
            self.claim(reg.into());
            self.put_in(reg, value);
        }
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
            Some(Operand::Frame(slot)) => self.m.reload(reg, slot, Width::of(self.func.ty(value))),
            None => M::materialize(self, reg, value),
        }
    }

    /// A place in the frame that holds `value`.
    pub fn in_memory(&mut self, value: Value) -> FrameAddr {
        let value = holder_of(self.func, value);
        match self.location(value) {
            Some(Operand::Frame(slot)) => slot,
            Some(Operand::Reg(reg)) if self.held.contains(reg) => {
                self.lock(reg);
                self.save(reg);
                self.spill_slot(value)
            }
            _ => {
                let (reg, width) = (self.reg(value), self.width(value));
                let slot = self.s.frame.spill_slot(width);
                self.m.spill(slot, reg, width);
                slot
            }
        }
    }

    #[inline]
    fn lock(&mut self, reg: Reg) -> Reg {
        self.locked |= reg;
        if !self.held.contains(reg) || self.dies_at[reg.index()] <= self.point {
            self.dying |= reg;
        }
        reg
    }

    fn load(&mut self, value: Value, slot: FrameAddr) -> Reg {
        let width = self.width(value);
        let reg = match self.info(value).home {
            Some(home) if !(self.held | self.locked).contains(home) => home,
            _ => self.take(width.bank(), true),
        };
        self.m.reload(reg, slot, width);
        if self.usable.contains(reg) {
            self.hold(reg, value, false);
        }
        self.lock(reg)
    }

    /// A register to use freely in this instruction.
    #[inline]
    pub fn temp(&mut self, bank: Bank) -> Reg {
        let reg = self.take(bank, true);
        self.locked |= reg;
        reg
    }

    /// Empties fixed registers, for this instruction to use freely.
    pub fn claim(&mut self, regs: RegSet) {
        self.locked |= regs;
        self.saved |= regs & M::CALLEE_SAVED;
        (regs & self.held).iter().for_each(|reg| self.vacate(reg));
    }

    /// Like `claim`, and copies `value` to `reg`, which is one of `regs`.
    pub fn claim_with(&mut self, regs: RegSet, reg: Reg, value: Value, other: Value) {
        let (value, other) = (holder_of(self.func, value), holder_of(self.func, other));
        let in_place = self.info(value).reg == Some(reg);
        if in_place && value != other && self.dies_at[reg.index()] <= self.point {
            self.release(reg);
        }
        self.claim(regs);
        if !in_place {
            self.put_in(reg, value);
        }
    }
}

/// Results.
impl<M: Machine> Emitter<'_, M> {
    /// A register for a result that is written after all inputs have been read.
    #[inline]
    pub fn def(&mut self, value: Value) -> Reg {
        let reg = self.choose(value, self.locked - self.dying, self.dying);
        self.def_at(value, reg)
    }

    /// A register for a result that is written while inputs are still needed.
    pub fn def_early(&mut self, value: Value) -> Reg {
        let reg = self.choose(value, self.locked, RegSet::EMPTY);
        self.def_at(value, reg)
    }

    /// A register for a result that starts as a copy of `source`, and is no other input's.
    #[inline]
    pub fn def_from(&mut self, value: Value, source: Value) -> Reg {
        let source = holder_of(self.func, source);
        let (location, width) = (self.location(source), self.width(value));
        let mut reusable = RegSet::EMPTY;
        if let Some(Operand::Reg(reg)) = location {
            self.lock(reg);
            reusable = self.dying & reg.into();
        }
        let reg = self.choose(value, self.locked - reusable, reusable);
        self.locked |= reg;
        match location {
            Some(Operand::Reg(from)) => self.copy(reg, from, width),
            Some(Operand::Frame(slot)) => self.m.reload(reg, slot, width),
            None => M::materialize(self, reg, source),
        }
        self.def_at(value, reg)
    }

    /// Whether `def_from(result, source)` would need no copy.
    #[inline]
    pub fn can_reuse(&mut self, result: Value, source: Value) -> bool {
        let Some(Operand::Reg(reg)) = self.location(holder_of(self.func, source)) else {
            return false;
        };
        let ends = self.held.contains(reg) && self.dies_at[reg.index()] <= self.point;
        match self.wanted(result) {
            Some(wanted) => wanted == reg && (ends || !self.held.contains(reg)),
            None => ends,
        }
    }

    /// Notes that a register which this instruction has taken now holds `value`.
    #[inline]
    pub fn def_at(&mut self, value: Value, reg: Reg) -> Reg {
        if self.held.contains(reg) {
            self.release(reg);
        }
        self.locked |= reg;
        self.dying -= reg;
        if self.usable.contains(reg) {
            self.hold(reg, value, true);
            self.defined |= reg;
        } else {
            self.info_mut(value).reg = Some(reg);
        }
        reg
    }

    /// The slot that the selector will write a result to.
    pub fn def_in_memory(&mut self, value: Value) -> FrameAddr {
        self.spill_slot(value)
    }

    /// The register that a result is bound for: its home, or the pinned slot that it is stored to
    /// next.
    #[inline]
    fn wanted(&self, value: Value) -> Option<Reg> {
        let info = self.info(value);
        if self.plan.is_some()
            || info.last_use != self.point + 1
            || info.flags.intersects(Flags::CROSSES | Flags::REUSED)
        {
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

    #[inline]
    fn choose(&mut self, value: Value, avoid: RegSet, reusable: RegSet) -> Reg {
        if let Some(wanted) = self.wanted(value).filter(|&wanted| !avoid.contains(wanted)) {
            if (self.held - reusable).contains(wanted) {
                self.vacate(wanted);
            }
            return wanted;
        }
        let bank = self.width(value).bank();
        (reusable & self.usable & bank.regs())
            .first()
            .unwrap_or_else(|| self.take(bank, false))
    }

    /// Frees what died, and brings results to where they belong.
    #[inline]
    pub(super) fn end_instruction(&mut self) {
        (self.dying & self.held)
            .iter()
            .for_each(|reg| self.release(reg));
        (self.locked, self.dying) = (RegSet::EMPTY, RegSet::EMPTY);
        for reg in std::mem::take(&mut self.defined).iter() {
            if self.held.contains(reg) {
                self.settle(reg);
            }
        }
    }

    #[inline]
    fn settle(&mut self, reg: Reg) {
        let info = *self.info(self.holder[reg.index()]);
        if !info.flags.contains(Flags::USED) {
            return self.release(reg);
        }
        if self.is_stored_at_definition(self.holder[reg.index()]) {
            self.save(reg);
        }
        if let Some(home) = info.home.filter(|&home| home != reg) {
            if self.held.contains(home) {
                // A later result of the same call may be there, and must not miss its turn.
                let holder = self.holder[home.index()];
                if self.is_stored_at_definition(holder) {
                    self.save(home);
                }
                self.vacate(home);
            }
            self.relocate(reg, home);
        }
    }

    #[inline]
    pub(super) fn is_stored_at_definition(&self, value: Value) -> bool {
        let info = self.info(value);
        info.flags.contains(Flags::STORED)
            || (info.flags.contains(Flags::CROSSES) && info.home.is_none())
    }
}

/// The state of the registers.
impl<M: Machine> Emitter<'_, M> {
    #[inline]
    pub(super) fn live_until(&self, value: Value) -> Point {
        let info = self.info(value);
        if !info.flags.contains(Flags::CROSSES) {
            return info.last_use;
        }
        self.plan
            .map_or(Point::MAX, |plan| plan.live_until(value, self.point))
    }

    #[inline]
    pub(super) fn hold(&mut self, reg: Reg, value: Value, dirty: bool) {
        self.holder[reg.index()] = value;
        self.dies_at[reg.index()] = self.live_until(value);
        self.info_mut(value).reg = Some(reg);
        self.held |= reg;
        if dirty {
            self.dirty |= reg;
        }
    }

    #[inline]
    pub(super) fn release(&mut self, reg: Reg) {
        self.info_mut(self.holder[reg.index()]).reg = None;
        self.held -= reg;
        self.dirty -= reg;
    }

    #[inline]
    pub(super) fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        if to != from {
            self.m.copy(to, from, width);
        }
    }

    pub(super) fn relocate(&mut self, from: Reg, to: Reg) {
        let (value, dirty) = (self.holder[from.index()], self.dirty.contains(from));
        self.copy(to, from, self.width(value));
        self.release(from);
        self.hold(to, value, dirty);
    }

    /// Makes sure that a register's value is in memory too.
    pub(super) fn save(&mut self, reg: Reg) {
        if self.dirty.contains(reg) {
            let value = self.holder[reg.index()];
            let slot = self.spill_slot(value);
            self.m.spill(slot, reg, Width::of(self.func.ty(value)));
            self.dirty -= reg;
        }
    }

    pub(super) fn spill_slot(&mut self, value: Value) -> FrameAddr {
        let owner = self.plan.map_or(value, |plan| plan.leader(value));
        if let Some(slot) = self.info(owner).spill {
            return slot;
        }
        let width = self.width(value);
        let lasts = self.info(owner).flags.contains(Flags::CROSSES)
            || matches!(self.func.op(owner), Op::Param);
        let slot = if lasts || self.s.uses.shape.returns_twice {
            self.s.frame.spill_slot(width)
        } else {
            let slot = self.s.frame.borrow_slot(width);
            self.s.borrowed.push((width, slot));
            slot
        };
        self.info_mut(owner).spill = Some(slot);
        slot
    }

    #[inline]
    pub(super) fn free(&self, bank: Bank) -> RegSet {
        (self.ready - self.held - self.locked) & bank.regs()
    }

    /// An empty register. With `briefly` it may be the scratch register, which outlives no
    /// instruction.
    #[inline]
    fn take(&mut self, bank: Bank, briefly: bool) -> Reg {
        // Homes are handed out from the other end.
        let free = if self.plan.is_some() {
            self.free(bank).last()
        } else {
            self.free(bank).first()
        };
        free.unwrap_or_else(|| {
            self.make_room(
                bank.regs(),
                Some(M::SCRATCH[bank as usize]).filter(|_| briefly),
            )
        })
    }

    /// Empties the one of `among` that is least missed, or else takes `fallback` or a register that
    /// must be saved.
    #[cold]
    pub(super) fn make_room(&mut self, among: RegSet, fallback: Option<Reg>) -> Reg {
        let victim = ((self.held - self.locked) & among)
            .iter()
            .max_by_key(|&reg| {
                let (dies_at, homeless) = (
                    self.dies_at[reg.index()],
                    self.info(self.holder[reg.index()]).home != Some(reg),
                );
                (
                    dies_at < self.point,
                    !self.dirty.contains(reg),
                    homeless,
                    dies_at > self.point,
                    dies_at,
                )
            });
        let costless = victim.is_some_and(|reg| self.dies_at[reg.index()] < self.point);
        if let Some(scratch) =
            fallback.filter(|&scratch| !costless && !self.locked.contains(scratch))
        {
            return scratch;
        }
        if let Some(victim) = victim {
            if !costless {
                self.save(victim);
            }
            self.release(victim);
            return victim;
        }
        let fresh = ((self.usable - self.locked) & among)
            .first()
            .expect("an instruction needs fewer registers than there are");
        self.saved |= fresh;
        fresh
    }

    /// Moves a register's value out of the way, if it is still needed.
    pub(super) fn vacate(&mut self, reg: Reg) {
        let home = self.info(self.holder[reg.index()]).home;
        if self.dies_at[reg.index()] >= self.point && (self.dirty.contains(reg) || home.is_some()) {
            let free = self.free(reg.bank());
            if let Some(to) = home.filter(|&home| free.contains(home)).or(free.last()) {
                return self.relocate(reg, to);
            }
            self.save(reg);
        }
        self.release(reg);
    }
}
