//! The code of a function as it is written: a sequential program, and its frame.

mod emit;
mod frame;

use std::collections::BTreeMap;

pub use frame::{FrameLayout, LINKAGE_BYTES};
use planum_codegen::{Area, FrameAddr, FunctionCode, Shape};
use planum_ir::{EntityRef, GlobalId, Pos, Position, PrimaryMap};
use planum_target::Settings;

use crate::program::{BlockId, Program};
use crate::regs::{FRAME_POINTER, Live, bit, register};
use crate::rename::{Request, SlotAccesses, rename};
use crate::survey::Survey;

pub struct Trips {
    pub settings: Settings,
    pub shape: Shape,
    pub code: FunctionCode,
    pub survey: Survey,
    pub program: Program,
    /// The block that is being written, unless the last one has ended and no label has followed.
    pub current: Option<BlockId>,
    pub of_label: Vec<Option<BlockId>>,
    /// Those of the IR's blocks.
    pub frequencies: Vec<f32>,
    pub frequency: f32,
    pub addressed: Vec<BlockId>,
    pub frame: FrameLayout,
    /// By whether a slot is in the high area, and its offset there.
    pub slot_accesses: BTreeMap<(bool, i32), SlotAccesses>,
    pub next_temporary: u8,
    pub offsets: Vec<u32>,
    pub pos: Pos,
    pub own_pos: Pos,
    pub positions: PrimaryMap<Pos, Position>,
}

impl Trips {
    pub fn new(settings: Settings) -> Trips {
        Trips {
            settings,
            shape: Shape::default(),
            code: FunctionCode::new(GlobalId::new(0)),
            survey: Survey::default(),
            program: Program::default(),
            current: None,
            of_label: Vec::new(),
            frequencies: Vec::new(),
            frequency: 1.0,
            addressed: Vec::new(),
            frame: FrameLayout::default(),
            slot_accesses: BTreeMap::new(),
            next_temporary: 0,
            offsets: Vec::new(),
            pos: Pos::NONE,
            own_pos: Pos::NONE,
            positions: PrimaryMap::new(),
        }
    }

    /// The latest operation is a load or a store at `addr`.
    pub fn note_slot_access(&mut self, addr: FrameAddr) {
        if matches!(addr.area, Area::Low | Area::High) {
            let block = self.open();
            let accesses = self
                .slot_accesses
                .entry((addr.area == Area::High, addr.offset))
                .or_default();
            accesses.push((block, self.program[block].ops.len() - 1));
        }
    }

    /// Gives the registers that must be saved.
    pub fn rename_registers(&mut self) -> Live {
        let mut slots = Vec::new();
        // Only memory survives a second return, and assembly may be given a slot's address.
        if !self.shape.returns_twice && !self.shape.has_asm {
            slots.extend(self.slot_accesses.values());
        }
        let request = Request {
            slots,
            makes_calls: self.shape.calls,
            pinned: if self.shape.dynamic_stack {
                bit(register(FRAME_POINTER))
            } else {
                0
            },
            seed: self.code.id.index(),
        };
        rename(&mut self.program, &request)
    }
}
