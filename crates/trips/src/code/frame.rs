//! Frames. From the stack pointer up: linkage words and outgoing arguments, slots and spills, and
//! saved registers.
//!
//! The size is known only at the end, so addresses above the slots are mended then, and the
//! prologue and the epilogues are added then.

use planum_codegen::{Area, Frame, FrameAddr};
use planum_ir::Align;
use planum_trips_isa::{Opcode, Register};

use super::Trips;
use crate::program::{BlockId, End, LoadKind, Op, Promise};
use crate::regs::{FRAME_POINTER, Live, bit, members, register};

/// The words below a frame's outgoing arguments.
pub const LINKAGE_BYTES: i32 = 24;

#[derive(Default)]
pub struct FrameLayout {
    pub size: i64,
    high_start: i64,
    /// From the top of the frame down.
    saves: Vec<Register>,
    /// The constants that lack the start of their area, each by its block and its place there.
    late: Vec<(BlockId, usize, Area)>,
    /// The blocks that lack an epilogue.
    leaving: Vec<BlockId>,
}

impl FrameLayout {
    fn start_of(&self, area: Area) -> i64 {
        match area {
            Area::Outgoing | Area::Low => 0,
            Area::High => self.high_start,
            Area::Incoming => self.size,
        }
    }

    /// The distance from the stack pointer as it was on entry.
    pub fn offset_from_top(&self, addr: FrameAddr) -> i32 {
        addr.offset + (self.start_of(addr.area) - self.size) as i32
    }
}

impl Trips {
    pub fn frame_base(&self) -> Register {
        if self.shape.dynamic_stack {
            register(FRAME_POINTER)
        } else {
            Register::STACK
        }
    }

    /// The bytes at the bottom of the frame that move down with the stack pointer.
    pub fn outgoing_bytes(&self) -> u32 {
        if self.shape.calls {
            (self.shape.outgoing + LINKAGE_BYTES as u32).next_multiple_of(16)
        } else {
            0
        }
    }

    pub fn frame_address(&mut self, FrameAddr { area, offset }: FrameAddr) -> Register {
        let is_argument = matches!(area, Area::Outgoing | Area::Incoming);
        let offset =
            self.constant(i64::from(offset) + if is_argument { LINKAGE_BYTES.into() } else { 0 });
        if matches!(area, Area::High | Area::Incoming) {
            let block = self.open();
            self.frame
                .late
                .push((block, self.program[block].ops.len() - 1, area));
        }
        self.binary(
            Opcode::Add,
            if area == Area::Outgoing {
                Register::STACK
            } else {
                self.frame_base()
            },
            offset,
        )
    }

    /// Ends the block with an epilogue and `end`.
    pub fn leave(&mut self, end: End) {
        let block = self.open();
        self.frame.leaving.push(block);
        self.end(end);
    }

    pub fn add_frame(&mut self, frame: &Frame, saved: Live) {
        self.lay_out_frame(frame, saved);
        for (block, at, area) in std::mem::take(&mut self.frame.late) {
            if let Op::Constant { value, .. } = &mut self.program.blocks[block.0].ops[at].0 {
                *value += self.frame.start_of(area);
            }
        }
        for block in std::mem::take(&mut self.frame.leaving) {
            self.add_epilogue(block);
        }
        self.add_prologue();
    }

    fn lay_out_frame(&mut self, frame: &Frame, saved: Live) {
        let saved = if self.shape.dynamic_stack {
            saved | bit(register(FRAME_POINTER))
        } else {
            saved
        };
        let links = self.shape.calls || self.shape.takes_return_address;
        self.frame.saves = links
            .then_some(Register::RETURN_ADDRESS)
            .into_iter()
            .chain(members(saved))
            .collect();
        let high_area = frame.high_area(Align::of(8));
        let high_start = high_area.start;
        let end = high_area.end;
        (self.frame.size, self.frame.high_start) = (
            (end + 8 * self.frame.saves.len() as u64).next_multiple_of(16) as i64,
            high_start as i64,
        );
    }

    fn add_prologue(&mut self) {
        self.pos = self.own_pos;
        self.current = Some(BlockId::ENTRY);
        let body = std::mem::take(&mut self.program.blocks[BlockId::ENTRY.0].ops);
        self.add_constant(Register::STACK, Register::STACK, -self.frame.size);
        self.for_each_save(|address, value| Op::Store {
            opcode: Opcode::Sd,
            address,
            value,
        });
        self.assign(self.frame_base(), Register::STACK);
        self.program.blocks[BlockId::ENTRY.0].ops.extend(body);
    }

    fn add_epilogue(&mut self, block: BlockId) {
        self.pos = self.program[block].end_pos;
        self.current = Some(block);
        self.assign(Register::STACK, self.frame_base());
        self.for_each_save(|address, to| Op::Load {
            opcode: Opcode::Ld,
            to,
            address,
            kind: LoadKind::Restore,
        });
        self.add_constant(Register::STACK, Register::STACK, self.frame.size);
    }

    /// Emits `transfer` for the address and the register of each save.
    fn for_each_save(&mut self, transfer: impl Fn(Register, Register) -> Op) {
        for at in 0..self.frame.saves.len() {
            self.add_constant(
                Register::SERVICE,
                Register::STACK,
                self.frame.size - 8 * (at as i64 + 1),
            );
            self.push(transfer(Register::SERVICE, self.frame.saves[at]));
        }
    }

    /// The selector's temporaries may be live here, so this keeps to the service register.
    fn add_constant(&mut self, to: Register, left: Register, value: i64) {
        self.push(Op::Constant {
            to: Register::SERVICE,
            value,
        });
        self.push(Op::Compute {
            opcode: Opcode::Add,
            to,
            left,
            right: Some(Register::SERVICE),
            promise: Promise::default(),
        });
    }
}
