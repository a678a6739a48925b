//! The one pass that selects instructions, assigns registers and encodes, at every level.
//!
//! The machine's selector asks the [`Emitter`] for each operand and result as it goes, and gets a
//! real register back at once. The emitter keeps one invariant: a live value is in one register, or
//! else in its spill slot. Within a block it moves and spills as it must. Where paths join, every
//! value is in its *home*: the register that the planner gave it, or else its slot. At `-O0` there
//! is no plan, so what crosses a block goes through memory, and a few busy slots live in registers.
//!
//! A plan is only advice about what is cheap. The code is right for any plan in which values that
//! are live at the same time have different homes and different slots.

mod asm;
mod calls;
mod control;
mod moves;
mod operands;
mod switch;

pub use asm::{AsmDialect, AsmPlace, AsmStack};
pub use calls::CallSite;
pub use operands::Operand;

use planum_ir::{Align, Block, EntityRef, Function, Op, Pos, Slot, SlotKind, Value, refill};
use planum_target::StackProtector;

use crate::abi::Lowered;
use crate::pipeline::Inputs;
use crate::plan::Plan;
use crate::uses::{Flags, Point, Uses, ValueInfo};
use crate::{
    Area, Bank, Frame, FrameAddr, FunctionCode, Label, Machine, Refusal, Reg, RegSet, SlotLocation,
    Symbols, Width,
};

/// Where a slot of the IR lives.
#[derive(Clone, Copy, Debug)]
enum SlotPlace {
    Unplaced,
    Frame(FrameAddr),
    /// In a callee-saved register, for the whole function.
    Pinned(Reg),
}

/// The storage that an emitter reuses from one function to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    pub uses: Uses,
    frame: Frame,
    slots: Vec<SlotPlace>,
    /// The spill slots of values that end with this block.
    borrowed: Vec<(Width, FrameAddr)>,
    moves: Vec<moves::Move>,
    inherited: control::Inherited,
    detours: control::Detours,
}

pub struct Emitter<'a, M> {
    pub func: &'a Function,
    pub m: &'a mut M,
    pub symbols: &'a Symbols,
    lowered: &'a Lowered,
    plan: Option<&'a Plan>,
    s: Scratch,
    refusal: Option<Refusal>,
    labels: u32,
    point: Point,
    /// The block whose code comes after the present one's.
    next_block: Option<Block>,
    /// A tail call has done the work of the coming return.
    returned: bool,
    /// The epilogue that returns share, if any does.
    exit: Option<calls::SharedExit<M>>,

    holder: [Value; Reg::COUNT],
    /// The last point at which the holder is needed before the end of its present range.
    dies_at: [Point; Reg::COUNT],
    /// The registers that may hold values, and those of them that cost no further saving.
    usable: RegSet,
    ready: RegSet,
    /// The callee-saved registers that the function touches.
    saved: RegSet,
    held: RegSet,
    /// Held registers whose value is not in memory too.
    dirty: RegSet,
    /// The registers of the present instruction, those whose contents end with it, and its results.
    locked: RegSet,
    dying: RegSet,
    defined: RegSet,
}

pub(crate) fn emit<M: Machine>(
    machine: &mut M,
    inputs: Inputs<'_>,
    plan: Option<&Plan>,
    scratch: &mut Scratch,
) -> Result<FunctionCode, Refusal> {
    let Inputs {
        func,
        symbols,
        lowered,
        reserved,
    } = inputs;
    let saved = plan.map_or(RegSet::EMPTY, |plan| plan.saved);
    let mut emitter = Emitter {
        func,
        m: machine,
        symbols,
        lowered,
        plan,
        s: std::mem::take(scratch),
        refusal: None,
        labels: func.blocks.len() as u32,
        point: 0,
        next_block: None,
        returned: false,
        exit: None,
        holder: [Value::new(0); Reg::COUNT],
        dies_at: [0; Reg::COUNT],
        usable: reserved.usable,
        ready: (reserved.usable - M::CALLEE_SAVED) | saved,
        saved,
        held: RegSet::EMPTY,
        dirty: RegSet::EMPTY,
        locked: RegSet::EMPTY,
        dying: RegSet::EMPTY,
        defined: RegSet::EMPTY,
    };
    emitter
        .s
        .frame
        .reset(reserved.frame_bytes, func.target.pointer_bytes());
    emitter.place_slots();
    emitter.blocks();
    let code = emitter.finish();
    *scratch = emitter.s;
    code
}

impl<M: Machine> Emitter<'_, M> {
    #[inline]
    fn info(&self, value: Value) -> &ValueInfo {
        &self.s.uses.values[value.index()]
    }

    #[inline]
    fn info_mut(&mut self, value: Value) -> &mut ValueInfo {
        &mut self.s.uses.values[value.index()]
    }

    #[inline]
    fn width(&self, value: Value) -> Width {
        Width::of(self.func.ty(value))
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn frame(&mut self) -> &mut Frame {
        &mut self.s.frame
    }

    /// Gives up on the function. The rest of its code is written, and thrown away.
    pub fn refuse(&mut self, inst: Value, message: impl Into<String>) {
        self.refusal
            .get_or_insert_with(|| Refusal::at(self.func, self.func.pos_of(inst), message));
    }

    fn place_slots(&mut self) {
        refill(
            &mut self.s.slots,
            self.func.slots.len(),
            SlotPlace::Unplaced,
        );
        let protected = self.m.settings().stack_protector != StackProtector::Off;
        for (slot, &data) in self.func.slots.iter() {
            let high = data.size > Frame::LARGE_SLOT || (protected && data.kind != SlotKind::Plain);
            if high && self.s.uses.slots[slot.index()].needs_memory {
                self.s.slots[slot.index()] = SlotPlace::Frame(self.s.frame.allocate_high(data));
            }
        }
        for (slot, area) in [
            (self.lowered.incoming, Area::Incoming),
            (self.lowered.outgoing, Area::Outgoing),
        ] {
            if let Some(slot) = slot {
                self.s.slots[slot.index()] = SlotPlace::Frame(FrameAddr::new(area, 0));
            }
        }
        let shape = self.s.uses.shape;
        if self.plan.is_none() && !shape.returns_twice && !shape.has_asm {
            self.pin_busiest_slots();
        }
    }

    fn pin_busiest_slots(&mut self) {
        // Saving and restoring the register costs as much as two accesses.
        const WORTHWHILE: u32 = 4;
        for reg in (self.usable & M::CALLEE_SAVED & Bank::Int.regs()).iter() {
            let candidates = self
                .s
                .uses
                .slots
                .iter_mut()
                .enumerate()
                .filter(|(_, info)| !info.needs_memory);
            let Some((slot, info)) = candidates
                .max_by_key(|(_, info)| info.weight)
                .filter(|(_, info)| info.weight >= WORTHWHILE)
            else {
                return;
            };
            info.weight = 0;
            self.s.slots[slot] = SlotPlace::Pinned(reg);
            self.usable -= reg;
            self.saved |= reg;
        }
    }

    /// The address of a slot that lives in memory.
    #[inline]
    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> FrameAddr {
        let place = &mut self.s.slots[slot.index()];
        if let SlotPlace::Frame(addr) = *place {
            return addr.plus(offset);
        }
        debug_assert!(
            matches!(place, SlotPlace::Unplaced),
            "a pinned slot has no address"
        );
        let data = self.func.slots[slot];
        let addr = self.s.frame.allocate(data.size, data.align);
        *place = SlotPlace::Frame(addr);
        addr.plus(offset)
    }

    /// The register that stands for the memory at `addr`, if that is a pinned slot.
    #[inline]
    pub fn pinned(&self, addr: Value) -> Option<Reg> {
        let Op::Slot { slot, .. } = *self.func.op(addr) else {
            return None;
        };
        match self.s.slots[slot.index()] {
            SlotPlace::Pinned(reg) => Some(reg),
            _ => None,
        }
    }

    fn blocks(&mut self) {
        let func = self.func;
        let (debug, mut line) = (func.pos != Pos::NONE, func.pos);
        self.s.inherited.reset(func);
        for (index, &block) in func.layout.iter().enumerate() {
            self.next_block = func.layout.get(index + 1).copied();
            self.point = self.s.uses.blocks[block.index()].start;
            if index == 0 {
                self.receive_params()
            } else {
                self.enter(block)
            }
            for inst in func.insts(block) {
                self.point += 1;
                if self.info(inst).flags.contains(Flags::SKIPPED) {
                    continue;
                }
                if debug && ![line, Pos::NONE].contains(&func.pos_of(inst)) {
                    line = func.pos_of(inst);
                    self.m.mark_line(line);
                }
                self.instruction(inst);
                self.end_instruction();
            }
            self.leave();
        }
        self.emit_detours();
        self.emit_shared_exit();
    }

    #[inline]
    fn instruction(&mut self, inst: Value) {
        match *self.func.op(inst) {
            Op::Load { addr, .. } if let Some(pinned) = self.pinned(addr) => {
                let reg = self.def(inst);
                self.copy(reg, pinned, Width::Word);
            }
            Op::Store { addr, value, .. } if let Some(pinned) = self.pinned(addr) => {
                self.put_in(pinned, value)
            }
            Op::Move(value) => {
                self.def_from(inst, value);
            }
            Op::Jump(edge) => self.jump(edge),
            Op::Branch { cond, edges, .. } => self.branch(cond, edges),
            Op::Switch {
                value,
                cases,
                edges,
            } => self.switch(value, &self.func.cases[cases], edges),
            Op::IndirectJump { addr, .. } => self.jump_to_home_of(addr),
            Op::Return(_) if self.returned => self.returned = false,
            _ => M::select(self, inst),
        }
    }

    fn finish(&mut self) -> Result<FunctionCode, Refusal> {
        let func = self.func;
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        if self
            .s
            .frame
            .extent(Align::of(func.target.max_align().into()))
            .1
            > Frame::MAX_BYTES
        {
            return Err(Refusal::at(
                func,
                func.pos,
                "the local variables of a function take more than 2 GiB",
            ));
        }
        let mut code = self.m.finish(&self.s.frame, self.saved);
        code.labels.extend(
            func.labels
                .iter()
                .map(|&(label, block)| (label, self.m.label_offset(control::label_of(block)))),
        );
        if let Some(debug) = &mut code.debug {
            debug.positions = func.positions.clone();
            let locations = self.s.slots.iter().map(|place| match *place {
                SlotPlace::Unplaced => None,
                SlotPlace::Frame(addr) => Some(SlotLocation::Frame(self.m.frame_offset(addr))),
                SlotPlace::Pinned(reg) => Some(SlotLocation::Register(M::dwarf_number(reg))),
            });
            debug.slots = locations.collect();
        }
        Ok(code)
    }
}
