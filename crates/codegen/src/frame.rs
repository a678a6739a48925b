//! The stack frame, which grows while its function's code is being written.
//!
//! From the stack pointer up it holds outgoing arguments, the low area, the high area, saved
//! registers, and then the caller's incoming arguments. Offsets in the first two are final at once.
//! The others wait for the frame's size, and the machine patches them. Large slots go in the high
//! area so that spills and scalars keep short offsets, and so that an overrun meets the canary
//! first.

use std::ops::Range;

use planum_ir::{Align, SlotData};

use crate::regs::Width;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// From the stack pointer, even after it has moved for an `alloca`.
    Outgoing,
    /// From where the prologue left the stack pointer.
    Low,
    High,
    Incoming,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameAddr {
    pub area: Area,
    pub offset: i32,
}

impl FrameAddr {
    #[inline]
    pub fn new(area: Area, offset: u32) -> FrameAddr {
        FrameAddr {
            area,
            offset: offset as i32,
        }
    }

    #[inline]
    pub fn plus(self, bytes: i32) -> FrameAddr {
        FrameAddr {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Frame {
    /// What the machine has set aside at the bottom of the low area.
    reserved: u64,
    /// The sizes of the two areas so far.
    low: u64,
    high: u64,
    word: u32,
    has_slots: bool,
    /// Spill slots that may be used again, for each width.
    unused: [Vec<FrameAddr>; 6],
}

impl Frame {
    /// Offsets are signed 32-bit numbers, with room left for saved registers and arguments.
    pub const MAX_BYTES: u64 = (1 << 31) - (1 << 20);
    /// Slots larger than this go in the high area.
    pub(crate) const LARGE_SLOT: u32 = 256;

    pub(crate) fn reset(&mut self, reserved: u32, word: u32) {
        self.reserved = reserved.into();
        self.low = self.reserved;
        self.high = 0;
        self.word = word;
        self.has_slots = false;
        for slots in &mut self.unused {
            slots.clear();
        }
    }

    /// The bytes of all slots.
    pub(crate) fn local_bytes(&self) -> u32 {
        (self.low - self.reserved + self.high) as u32
    }

    #[inline]
    pub fn allocate(&mut self, size: u32, align: Align) -> FrameAddr {
        let offset = align.round_up(self.low);
        self.low = offset + u64::from(size);
        self.has_slots = true;
        FrameAddr::new(Area::Low, offset as u32)
    }

    pub(crate) fn allocate_high(&mut self, slot: SlotData) -> FrameAddr {
        let offset = slot.align.round_up(self.high);
        self.high = offset + u64::from(slot.size);
        self.has_slots = true;
        FrameAddr::new(Area::High, offset as u32)
    }

    pub(crate) fn spill_slot(&mut self, width: Width) -> FrameAddr {
        let size = match width {
            Width::Word => self.word,
            // A machine, or inline assembly, may write a single as a whole integer register.
            Width::Single => self.word,
            Width::Double => 8,
            Width::Quad => 16,
            Width::Vector32 => 32,
            Width::Vector64 => 64,
        };
        // The stack is aligned no further, and machines move wider vectors from anywhere.
        self.allocate(size, Align::of(size.min(16).into()))
    }

    /// A spill slot that may have served an earlier block.
    pub(crate) fn borrow_slot(&mut self, width: Width) -> FrameAddr {
        self.unused[width as usize]
            .pop()
            .unwrap_or_else(|| self.spill_slot(width))
    }

    pub(crate) fn return_slot(&mut self, width: Width, slot: FrameAddr) {
        self.unused[width as usize].push(slot);
    }

    /// Whether it holds nothing but what the machine has reserved.
    pub fn is_empty(&self) -> bool {
        !self.has_slots
    }

    /// Where the high area starts and ends, for a stack of this alignment.
    pub fn high_area(&self, align: Align) -> Range<u64> {
        let start = match self.high {
            0 => self.low,
            _ => align.round_up(self.low),
        };
        start..start + self.high
    }
}
