//! Without a plan, the busiest slots each get a register for the whole function. A debugger then
//! finds a variable in one place, and can change it there.
//!
//! A function that calls can use only callee-saved registers for this. A leaf first takes some that
//! need no saving, and leaves a parameter in the register that it came in.

use planum_ir::{EntityRef, Op, Slot, Value};
use smallvec::SmallVec;

use super::slots::SlotPlace;
use super::{Emitter, Selector};
use crate::abi::Place;
use crate::regs::{Bank, Reg, RegSet};
use crate::uses::{Flags, holder_of};

/// Saving and restoring a register costs as much as two accesses, so fewer than this gain nothing.
const ACCESSES_WORTH_SAVING: u32 = 3;
/// With the scratch register, these are enough for the operands of any ordinary instruction.
const LEAST_LEFT_FOR_VALUES: u32 = 5;

/// The registers that a leaf can give to slots without saving them.
#[derive(Default)]
struct Spare {
    /// No parameter comes in these.
    empty: RegSet,
    /// Each of these may go only to the slot that its parameter is stored to.
    arrivals: SmallVec<[(Slot, Reg); 8]>,
}

impl Spare {
    fn take_for(&mut self, slot: Slot) -> Option<Reg> {
        if let Some(&(_, reg)) = self.arrivals.iter().find(|&&(own, _)| own == slot) {
            return Some(reg);
        }
        let reg = self.empty.last()?;
        self.empty -= reg;
        Some(reg)
    }
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn pin_busiest_slots(&mut self) {
        let shape = self.storage.uses.shape;
        let has_spare = !M::LEAF_VARIABLES.is_empty() && !shape.calls && !shape.has_machine_ops;
        let mut spare = match has_spare {
            true => self.spare_registers(),
            false => Spare::default(),
        };
        let least_weight = if has_spare { 1 } else { ACCESSES_WORTH_SAVING };
        for (weight, slot) in self.busiest_slots(least_weight) {
            let left = self.usable & Bank::Int.regs();
            if left.len() <= LEAST_LEFT_FOR_VALUES {
                return;
            }
            let worth_saving = match weight >= ACCESSES_WORTH_SAVING {
                true => left & M::CALLEE_SAVED,
                false => RegSet::EMPTY,
            };
            if let Some(reg) = spare.take_for(slot).or(worth_saving.first()) {
                self.pin(slot, reg);
            }
        }
    }

    fn pin(&mut self, slot: Slot, reg: Reg) {
        self.storage.slots[slot.index()] = SlotPlace::Pinned(reg);
        self.usable -= reg;
        self.ready -= reg;
        self.saved |= M::CALLEE_SAVED & reg.into();
    }

    /// As many as could get a register, each with its weight, and the busiest first.
    fn busiest_slots(&self, least_weight: u32) -> SmallVec<[(u32, Slot); 16]> {
        let registers = self.usable & (M::CALLEE_SAVED | M::LEAF_VARIABLES) & Bank::Int.regs();
        let mut busiest = SmallVec::<[(u32, Slot); 16]>::new();
        for (index, info) in self.storage.uses.slots.iter().enumerate() {
            if info.needs_memory || info.weight < least_weight {
                continue;
            }
            let rank = busiest.partition_point(|&(weight, _)| weight > info.weight);
            busiest.insert(rank, (info.weight, Slot::new(index)));
            busiest.truncate(registers.len() as usize);
        }
        busiest
    }

    fn spare_registers(&self) -> Spare {
        let func = self.func;
        let allowed = M::LEAF_VARIABLES & self.usable;
        let mut spare = Spare {
            empty: allowed,
            arrivals: SmallVec::new(),
        };
        let first_stores = self.first_stores();
        let params = func.params(func.entry());
        let visit = |param, place| {
            let Place::Reg(reg) = place else { return };
            spare.empty -= reg;
            let is_used_once = !self.info(param).flags.contains(Flags::REUSED);
            if let Some(&(slot, _)) = first_stores.iter().find(|&&(_, value)| value == param)
                && is_used_once
                && allowed.contains(reg)
            {
                spare.arrivals.push((slot, reg));
            }
        };
        self.lowered.place_args::<M>(func, func.sig, params, visit);
        spare
    }

    /// The slots that the function starts by storing to, each with the first value that it gets.
    fn first_stores(&self) -> SmallVec<[(Slot, Value); 8]> {
        let func = self.func;
        let mut stores = SmallVec::new();
        // A narrow parameter may take a cast and a store.
        for inst in func.insts(func.entry()).take(2 * M::INT_ARGS.len()) {
            match *func.op(inst) {
                Op::Store { addr, value, .. } => {
                    if let Op::Slot { slot, .. } = *func.op(addr)
                        && stores.iter().all(|&(earlier, _)| earlier != slot)
                    {
                        stores.push((slot, holder_of(func, value)));
                    }
                }
                Op::Cast { .. } => {}
                _ => break,
            }
        }
        stores
    }
}
