//! Where the slots of the IR live: in the frame, or without a plan perhaps in a register.

use planum_ir::{EntityRef, Op, PrimaryMap, Slot, SlotData, SlotKind, Value, refill};
use planum_target::StackProtector;

use super::{Emitter, Selector};
use crate::code::SlotLocation;
use crate::frame::{Area, Frame, FrameAddr};
use crate::regs::{Reg, RegSet};

#[derive(Clone, Copy, Debug)]
pub(super) enum SlotPlace {
    /// It gets room in the low area when it is first used.
    Unplaced,
    Frame(FrameAddr),
    /// In a register, for the whole function.
    Pinned(Reg),
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn place_slots(&mut self) {
        let places = &mut self.storage.slots;
        refill(places, self.func.slots.len(), SlotPlace::Unplaced);
        self.place_high_slots();
        let arguments = [
            (self.lowered.incoming, Area::Incoming),
            (self.lowered.outgoing, Area::Outgoing),
        ];
        for (slot, area) in arguments {
            if let Some(slot) = slot {
                self.storage.slots[slot.index()] = SlotPlace::Frame(FrameAddr::new(area, 0));
            }
        }
        let shape = self.storage.uses.shape;
        if self.plan.is_none() && !shape.returns_twice && !shape.has_asm {
            self.pin_busiest_slots();
        }
    }

    /// Under the stack protector arrays go up there too, with buffers above all others and the
    /// canary, which is the last buffer, on top. An overrun then spoils as little as it can.
    fn place_high_slots(&mut self) {
        let is_large = |data: SlotData| data.size > Frame::LARGE_SLOT;
        if self.machine.settings().stack_protector == StackProtector::Off {
            return self.place_high(is_large);
        }
        self.place_high(|data| data.kind == SlotKind::Plain && is_large(data));
        self.place_high(|data| data.kind == SlotKind::Array);
        self.place_high(|data| data.kind == SlotKind::Buffer);
    }

    fn place_high(&mut self, is_chosen: impl Fn(SlotData) -> bool) {
        for (slot, &data) in self.func.slots.iter() {
            if is_chosen(data) && self.storage.uses.slots[slot.index()].needs_memory {
                let address = self.storage.frame.allocate_high(data);
                self.storage.slots[slot.index()] = SlotPlace::Frame(address);
            }
        }
    }

    /// The address of a slot that lives in memory.
    #[inline]
    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> FrameAddr {
        let place = &mut self.storage.slots[slot.index()];
        if let SlotPlace::Frame(addr) = *place {
            return addr.plus(offset);
        }
        debug_assert!(
            matches!(place, SlotPlace::Unplaced),
            "a pinned slot has no address"
        );
        let data = self.func.slots[slot];
        let addr = self.storage.frame.allocate(data.size, data.align);
        *place = SlotPlace::Frame(addr);
        addr.plus(offset)
    }

    /// The register that stands for the memory at `addr`, if that is a pinned slot.
    #[inline]
    pub fn pinned(&self, addr: Value) -> Option<Reg> {
        let Op::Slot { slot, .. } = *self.func.op(addr) else {
            return None;
        };
        match self.storage.slots[slot.index()] {
            SlotPlace::Pinned(reg) => Some(reg),
            _ => None,
        }
    }

    pub(super) fn pinned_registers(&self) -> RegSet {
        let register = |place: &SlotPlace| match *place {
            SlotPlace::Pinned(reg) => Some(reg),
            _ => None,
        };
        self.storage.slots.iter().filter_map(register).collect()
    }

    /// For a debugger, once the machine has finished the frame.
    pub(super) fn slot_locations(&self) -> PrimaryMap<Slot, Option<SlotLocation>> {
        let location = |place: &SlotPlace| match *place {
            SlotPlace::Unplaced => None,
            SlotPlace::Frame(addr) => Some(self.machine.frame_location(addr)),
            SlotPlace::Pinned(reg) => Some(SlotLocation::Register(M::dwarf_number(reg))),
        };
        self.storage.slots.iter().map(location).collect()
    }
}
