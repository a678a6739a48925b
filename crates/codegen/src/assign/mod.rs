//! The one pass that selects instructions, assigns registers and encodes, at every level.
//!
//! The machine's selector asks the [`Emitter`] for each operand and result as it goes, and gets a
//! real register back at once. The emitter keeps one invariant: a live value is in one register, or
//! else in its spill slot. Within a block it moves and spills as it must. Where paths join, every
//! value is in its *home*: the register that the planner gave it, or else its slot. At `-O0` there
//! is no plan, so what crosses a block goes through memory, and a few busy slots live in registers.
//!
//! For `c = a - b` on a machine with two operands, where `a` is in a register and needed later:
//!
//! | The selector asks | The emitter writes | It answers |
//! |---|---|---|
//! | `reg(b)` | `r2 = [slot of b]` | `r2` |
//! | `def_from(c, a)` | `r3 = r1` | `r3` |
//!
//! The selector then writes `r3 -= r2`. If that was the last use of `b`, `r2` is free again.
//!
//! A plan is only advice about what is cheap. The code is right for any plan in which values that
//! are live at the same time have different homes and different slots.

mod asm;
mod calls;
mod check;
mod control;
mod describe;
mod joins;
mod landings;
mod moves;
mod operands;
mod pins;
mod registers;
mod slots;
mod stays;
mod switch;

pub use asm::{AsmBase, AsmDialect, AsmPlace, AsmStack};
pub use calls::CallSite;
pub use operands::Operand;

use planum_ir::{Align, Block, EntityRef, Function, Op, Pos, Value, refill};

use self::check::{Event, Trace};
use crate::code::{FunctionCode, StackUsage};
use crate::frame::{Frame, FrameAddr};
use crate::lowered::Lowered;
use crate::machine::{Inputs, Label, Machine};
use crate::plan::Plan;
use crate::references::Symbols;
use crate::refusal::Refusal;
use crate::regs::{Reg, RegSet, Width};
use crate::uses::{Flags, Point, Uses, ValueInfo};

/// The part of a machine that chooses instructions, and asks an emitter for their registers.
pub trait Selector: Machine {
    /// Emits any instruction but a jump, branch or switch.
    fn select(emitter: &mut Emitter<'_, Self>, inst: Value);

    /// Runs once the parameters are in their places.
    #[inline]
    fn after_params(_emitter: &mut Emitter<'_, Self>) {}

    /// Puts a constant or a folded instruction in `reg`. For a constant or a load from a slot it
    /// must ask for no other register.
    fn materialize(emitter: &mut Emitter<'_, Self>, reg: Reg, value: Value);

    /// Evaluates an `i1` as far as its branch.
    fn test(emitter: &mut Emitter<'_, Self>, cond: Value) -> Self::Test;
}

/// The storage that an emitter reuses from one function to the next.
#[derive(Default)]
pub(crate) struct Storage {
    pub uses: Uses,
    frame: Frame,
    slots: Vec<slots::SlotPlace>,
    /// The spill slots of values that end with this block.
    borrowed: Vec<(Width, FrameAddr)>,
    /// The moves that are to happen at once.
    moves: Vec<moves::Move>,
    inherited: control::Inherited,
    joins: Vec<joins::Join>,
    detours: control::Detours,
    trace: Trace,
    marks: describe::Marks,
    landings: Vec<landings::Landing>,
}

pub struct Emitter<'a, M> {
    pub func: &'a Function,
    pub machine: &'a mut M,
    pub symbols: &'a Symbols,
    lowered: &'a Lowered,
    plan: Option<&'a Plan>,
    storage: Storage,
    refusal: Option<Refusal>,
    label_count: u32,
    point: Point,
    /// The block whose code comes after the present one's.
    block: Block,
    next_block: Option<Block>,
    /// A tail call has done the work of the coming return.
    has_returned: bool,
    /// An `asm goto` that waits to take the place of its block's terminator.
    pending_goto: Option<asm::PendingGoto>,
    /// The epilogue that returns share, if any does.
    exit: Option<calls::SharedExit<M>>,

    /// The registers that may hold values.
    usable: RegSet,
    /// Those of them that the prologue need not save, or saves anyway.
    ready: RegSet,
    /// The callee-saved registers that the function touches.
    saved: RegSet,
    /// The registers that hold a value now.
    held: RegSet,
    /// The value in each held register.
    holder: [Value; Reg::COUNT],
    /// The last point at which that value is needed before the end of its present range.
    dies_at: [Point; Reg::COUNT],
    /// Held registers whose value is not in memory too.
    dirty: RegSet,
    /// The registers of the present instruction.
    locked: RegSet,
    /// Those of them whose contents end with it.
    dying: RegSet,
    /// Those that hold its results.
    defined: RegSet,
}

pub(crate) fn emit<M: Selector>(
    machine: &mut M,
    inputs: Inputs<'_>,
    plan: Option<&Plan>,
    storage: &mut Storage,
) -> Result<FunctionCode, Refusal> {
    let func = inputs.func;
    let usable = inputs.reserved.usable;
    let saved = plan.map_or(RegSet::EMPTY, |plan| plan.saved);
    let word_bytes = func.target.pointer_bytes();
    storage.frame.reset(inputs.reserved.frame_bytes, word_bytes);
    if plan.is_some() {
        storage.inherited.reset(func);
        refill(
            &mut storage.joins,
            func.blocks.len(),
            joins::Join::default(),
        );
    }
    storage.trace.clear();
    storage.landings.clear();
    let mut emitter = Emitter {
        func,
        machine,
        symbols: inputs.symbols,
        lowered: inputs.lowered,
        plan,
        storage: std::mem::take(storage),
        refusal: None,
        label_count: func.blocks.len() as u32,
        point: 0,
        block: func.entry(),
        next_block: None,
        has_returned: false,
        pending_goto: None,
        exit: None,
        usable,
        ready: (usable - M::CALLEE_SAVED) | saved,
        saved,
        held: RegSet::EMPTY,
        holder: [Value::new(0); Reg::COUNT],
        dies_at: [0; Reg::COUNT],
        dirty: RegSet::EMPTY,
        locked: RegSet::EMPTY,
        dying: RegSet::EMPTY,
        defined: RegSet::EMPTY,
    };
    emitter.start_marks();
    emitter.place_slots();
    emitter.emit_blocks();
    let code = emitter.finish();
    *storage = emitter.storage;
    code
}

impl<M: Selector> Emitter<'_, M> {
    #[inline]
    fn info(&self, value: Value) -> &ValueInfo {
        &self.storage.uses.values[value.index()]
    }

    #[inline]
    fn info_mut(&mut self, value: Value) -> &mut ValueInfo {
        &mut self.storage.uses.values[value.index()]
    }

    #[inline]
    fn home(&self, value: Value) -> Option<Reg> {
        self.info(value).home
    }

    #[inline]
    fn width(&self, value: Value) -> Width {
        Width::of(self.func.ty(value))
    }

    #[inline(always)]
    fn record(&mut self, event: Event) {
        self.storage.trace.add(event);
    }

    pub fn new_label(&mut self) -> Label {
        let label = Label(self.label_count);
        self.label_count += 1;
        label
    }

    pub fn frame(&mut self) -> &mut Frame {
        &mut self.storage.frame
    }

    /// Gives up on the function. The rest of its code is written, and thrown away.
    pub fn refuse(&mut self, inst: Value, message: impl Into<String>) {
        if self.refusal.is_none() {
            self.refusal = Some(Refusal::at(self.func, self.func.pos_of(inst), message));
        }
    }

    fn emit_blocks(&mut self) {
        let func = self.func;
        let has_positions = func.pos != Pos::NONE;
        for (index, &block) in func.layout.iter().enumerate() {
            self.block = block;
            self.next_block = func.layout.get(index + 1).copied();
            self.point = self.storage.uses.blocks[block.index()].start;
            if index == 0 {
                self.receive_params();
                M::after_params(self);
            } else {
                self.enter(block);
            }
            for inst in func.insts(block) {
                self.point += 1;
                if self.info(inst).flags.contains(Flags::SKIPPED) {
                    self.record_skipped(inst);
                    continue;
                }
                if has_positions {
                    self.mark_instruction(inst);
                }
                self.instruction(inst);
                if has_positions {
                    self.mark_transfer(inst);
                }
                self.end_instruction();
            }
            self.leave();
        }
        self.emit_detours();
        self.emit_landings();
        self.emit_shared_exit();
    }

    /// A load from a slot that lives in a register needs no code: its user reads that register.
    #[inline(always)]
    fn record_skipped(&mut self, inst: Value) {
        if Trace::IS_KEPT
            && let Op::Load { addr, .. } = *self.func.op(inst)
            && let Some(pinned) = self.pinned(addr)
        {
            self.record(Event::Name(inst, pinned.into()));
        }
    }

    #[inline(always)]
    fn instruction(&mut self, inst: Value) {
        match *self.func.op(inst) {
            Op::Load { addr, .. } if let Some(pinned) = self.pinned(addr) => {
                let reg = self.def(inst);
                self.copy(reg, pinned, Width::Word);
            }
            Op::Store { addr, value, .. } if let Some(pinned) = self.pinned(addr) => {
                self.put_in(pinned, value);
            }
            Op::Move(value) => _ = self.def_from(inst, value),
            Op::Jump(edge) => self.jump(edge),
            Op::Branch { .. } | Op::Switch { .. } if let Some(goto) = self.pending_goto.take() => {
                self.leave_by_assembly(goto);
            }
            Op::Branch { cond, edges, .. } => self.branch(cond, edges),
            Op::Switch {
                value,
                cases,
                edges,
            } => self.switch(value, &self.func.cases[cases], edges),
            Op::IndirectJump { addr, edges } => self.indirect_jump(addr, edges),
            Op::Return(_) if self.has_returned => self.has_returned = false,
            Op::Call { .. } if self.lowered.exceptions.is_some() => self.call_with_landing(inst),
            _ => M::select(self, inst),
        }
    }

    fn finish(&mut self) -> Result<FunctionCode, Refusal> {
        let func = self.func;
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        let stack_align = Align::of(func.target.max_align().into());
        if self.storage.frame.high_area(stack_align).end > Frame::MAX_BYTES {
            let message = "the local variables of a function take more than 2 GiB";
            return Err(Refusal::at(func, func.pos, message));
        }
        if Trace::IS_KEPT
            && let Err(fault) = self.storage.trace.check(func)
        {
            panic!("wrong register assignment: {fault}");
        }
        let mut code = self.machine.finish(&self.storage.frame, self.saved);
        code.handlers = self.handlers();
        code.runs_code_on_stack = self.lowered.has_trampoline;
        code.stack = StackUsage {
            local_bytes: self.storage.frame.local_bytes(),
            total_bytes: self.machine.stack_bytes(),
            is_dynamic: self.storage.uses.shape.dynamic_stack,
        };
        code.align = code.align.max(Align::of(
            self.machine.settings().function_align.max(1).into(),
        ));
        self.settle_assembly_labels(&mut code);
        for &(label, block) in &func.labels {
            let offset = self.machine.label_offset(Label::of(block));
            code.labels.push((label, offset));
        }
        if let Some(debug) = &mut code.debug {
            self.describe(debug, code.text.len() as u32);
        }
        Ok(code)
    }
}
