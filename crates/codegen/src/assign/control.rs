//! The state of the registers at the ends of blocks, and the moves on edges.
//!
//! An edge's moves bring each live value to its home, and each argument to that of its parameter.
//! Before a jump they simply come first. On the taken edge of a branch they go to one of three
//! places:
//!
//! ```text
//! before the branch        in line                  in a detour
//!     moves                    unless c: past           if c: detour
//!     if c: target             moves                    ...
//!                              jump target          detour:
//!                          past:                        moves
//!                                                       jump target
//! ```
//!
//! The first is best, but the other edge must not notice the moves. The last suits a rare edge.

use std::ops::Range;

use planum_ir::{Block, EdgeId, Edges, EntityRef, Function, Op, Value, refill};
use planum_target::OptLevel;

use super::check::Event;
use super::moves::{Move, Source};
use super::{Emitter, Operand, Selector};
use crate::machine::{Entry, Label};
use crate::regs::{Bank, Reg, RegSet, Width};
use crate::uses::{Flags, holder_of};

/// A loop is worth aligning if its head runs this many times for each call.
const HOT_LOOP_FREQUENCY: f32 = 4.0;
/// If less of a block's frequency comes from later code, it is only a join that rare paths go back to.
const LEAST_LOOPING_SHARE: f32 = 0.45;
/// An edge is rare if its block runs less than this share as often as the one that it leaves.
const RARE_SHARE: f32 = 0.3;

/// For each block with one way in, the registers as its predecessor left them.
#[derive(Default)]
pub(super) struct Inherited {
    held: Vec<(Reg, Value)>,
    of_block: Vec<Option<Inheritance>>,
}

#[derive(Clone)]
struct Inheritance {
    /// Its entries of `Inherited::held`.
    held: Range<usize>,
    dirty: RegSet,
}

impl Inherited {
    pub fn reset(&mut self, func: &Function) {
        self.held.clear();
        refill(&mut self.of_block, func.blocks.len(), None);
    }
}

/// The moves of edges that are out of line, at the end of the function.
#[derive(Default)]
pub(super) struct Detours {
    moves: Vec<Move>,
    list: Vec<Detour>,
}

#[derive(Clone)]
struct Detour {
    label: Label,
    /// Its entries of `Detours::moves`.
    moves: Range<usize>,
    edge: EdgeId,
}

/// The starts and ends of blocks.
impl<M: Selector> Emitter<'_, M> {
    pub(super) fn enter(&mut self, block: Block) {
        let info = self.storage.uses.blocks[block.index()];
        let is_hot_loop = self.machine.settings().opt_level == OptLevel::O2
            && info.back_frequency > LEAST_LOOPING_SHARE * self.frequency(block)
            && self.frequency(block) >= HOT_LOOP_FREQUENCY;
        let entry = if info.labelled {
            Entry::Indirect
        } else if is_hot_loop {
            Entry::HotLoop
        } else {
            Entry::Plain
        };
        self.bind(Label::of(block), entry);
        let Some(plan) = self.plan else {
            return self.enter_unplanned(block);
        };
        if let Some(inheritance) = self.storage.inherited.of_block[block.index()].clone() {
            for at in inheritance.held {
                let (reg, value) = self.storage.inherited.held[at];
                self.hold(reg, value);
            }
            self.dirty = self.held & inheritance.dirty;
            return;
        }
        self.enter_join(plan, block);
    }

    pub(super) fn leave(&mut self) {
        for reg in self.held.iter() {
            self.release(reg);
        }
        while let Some((width, slot)) = self.storage.borrowed.pop() {
            self.storage.frame.return_slot(width, slot);
        }
        self.record(Event::Stop);
    }

    #[inline]
    fn bind(&mut self, label: Label, entry: Entry) {
        self.machine.bind(label, entry);
        self.record(Event::Bind(label));
    }

    #[inline]
    fn target(&self, edge: EdgeId) -> Block {
        self.func.edges[edge].target
    }

    #[inline]
    fn frequency(&self, block: Block) -> f32 {
        self.func.blocks[block].frequency.0
    }

    fn is_live_into(&self, value: Value, block: Block) -> bool {
        let start = self.storage.uses.blocks[block.index()].start;
        self.info(value).flags.contains(Flags::CROSSES)
            && self.plan.is_none_or(|plan| plan.is_live_at(value, start))
    }
}

/// The moves of edges.
impl<M: Selector> Emitter<'_, M> {
    /// Plans the moves of an edge, or hands the registers on as they are.
    #[inline(always)]
    fn plan_edge(&mut self, edge: EdgeId) {
        if self.plan.is_some() || !self.func.edges[edge].args.is_empty() {
            self.plan_carried_values(edge);
        }
    }

    fn plan_carried_values(&mut self, edge: EdgeId) {
        let target = self.target(edge);
        if let Some(plan) = self.plan {
            if self.storage.uses.blocks[target.index()].inherits(self.func, target) {
                return self.bequeath(target);
            }
            self.plan_live_values(plan, target);
        }
        self.plan_arguments(edge);
    }

    pub(super) fn home_of(&mut self, value: Value) -> Operand {
        match self.info(value).home {
            Some(home) => home.into(),
            None => self.spill_slot(value).into(),
        }
    }

    fn place_at_join(&mut self, param: Value) -> Operand {
        match self.carrier_of(param) {
            Some(carrier) => carrier.into(),
            None => self.home_of(param),
        }
    }

    fn bequeath(&mut self, block: Block) {
        let start = self.storage.inherited.held.len();
        for reg in self.held.iter() {
            let value = self.holder[reg.index()];
            if self.is_live_into(value, block) {
                self.storage.inherited.held.push((reg, value));
            }
        }
        let inherited = &mut self.storage.inherited;
        inherited.of_block[block.index()] = Some(Inheritance {
            held: start..inherited.held.len(),
            dirty: self.dirty,
        });
    }

    /// A label for the machine to branch to, which leads along `edge`.
    pub(super) fn edge_label(&mut self, edge: EdgeId) -> Label {
        self.plan_edge(edge);
        self.label_after_moves(edge)
    }

    /// The label of the edge's block, or of a detour if any moves are waiting.
    fn label_after_moves(&mut self, edge: EdgeId) -> Label {
        if self.storage.moves.is_empty() {
            let label = Label::of(self.target(edge));
            self.record(Event::Go(label, Some(edge)));
            return label;
        }
        let label = self.new_label();
        let detours = &mut self.storage.detours;
        let start = detours.moves.len();
        detours.moves.append(&mut self.storage.moves);
        let moves = start..detours.moves.len();
        detours.list.push(Detour { label, moves, edge });
        self.record(Event::Go(label, None));
        label
    }

    pub(super) fn emit_detours(&mut self) {
        for at in 0..self.storage.detours.list.len() {
            let Detour { label, moves, edge } = self.storage.detours.list[at].clone();
            self.bind(label, Entry::Plain);
            self.mark_without_variables();
            let moves = &self.storage.detours.moves[moves];
            self.storage.moves.extend_from_slice(moves);
            self.run_moves();
            self.go_along(edge, None);
        }
        self.storage.detours.list.clear();
        self.storage.detours.moves.clear();
    }
}

/// Jumps and branches.
impl<M: Selector> Emitter<'_, M> {
    pub(super) fn jump(&mut self, edge: EdgeId) {
        self.plan_edge(edge);
        self.run_moves();
        self.go_along(edge, self.next_block);
    }

    /// Goes to the block of an edge whose moves are done. The code of `following` comes next.
    fn go_along(&mut self, edge: EdgeId, following: Option<Block>) {
        let func = self.func;
        let target = self.target(edge);
        self.record(Event::Go(Label::of(target), Some(edge)));
        self.record(Event::Stop);
        // Each handler of a threaded interpreter gets its own jump, which predicts better.
        let level = self.machine.settings().opt_level;
        if level != OptLevel::Os
            && !func.labels.is_empty()
            && let Some(first) = func.first(target)
            && let Op::IndirectJump { addr, .. } = *func.op(first)
        {
            self.jump_to_home_of(addr);
        } else if following != Some(target) && !self.is_label_of(following, target) {
            self.machine.jump(Label::of(target));
        }
    }

    /// Whether `block` only gives `target` an address. Unoptimized code falls through such a block,
    /// so that assembly just before a label in C can align it.
    #[inline]
    fn is_label_of(&self, block: Option<Block>, target: Block) -> bool {
        let func = self.func;
        if self.plan.is_some() || func.labels.is_empty() {
            return false;
        }
        let first = block.and_then(|block| func.first(block));
        let Some(&Op::Jump(edge)) = first.map(|inst| func.op(inst)) else {
            return false;
        };
        self.target(edge) == target && func.params(target).is_empty()
    }

    /// The legalizer has made the address a parameter of a block that holds only this jump,
    /// so all else is in its home already.
    pub(super) fn indirect_jump(&mut self, addr: Value, edges: Edges) {
        let home = self.place_at_join(addr);
        self.record(Event::Read(addr, home));
        self.jump_to_home_of(addr);
        for edge in edges.iter() {
            self.record(Event::Go(Label::of(self.target(edge)), Some(edge)));
        }
    }

    fn jump_to_home_of(&mut self, addr: Value) {
        let reg = match self.place_at_join(addr) {
            Operand::Reg(reg) => reg,
            Operand::Frame(slot) => {
                let scratch = M::SCRATCH[Bank::Int as usize];
                self.reload(scratch, slot, Width::Word);
                scratch
            }
        };
        self.machine.jump_to(reg);
    }

    pub(super) fn branch(&mut self, cond: Value, edges: Edges) {
        let then = edges.get(0);
        let otherwise = edges.get(1);
        if self.plan.is_none()
            && let Some(bits) = self.func.as_bits(cond)
        {
            return self.jump(if bits != 0 { then } else { otherwise });
        }
        let test = M::test(self, cond);
        self.storage.trace.run_up_to_branch(M::test_reads(test));
        if self.falls_to(self.target(then), self.target(otherwise)) {
            self.branch_along(test, false, otherwise, then);
            self.jump(then);
        } else {
            self.branch_along(test, true, then, otherwise);
            self.jump(otherwise);
        }
    }

    /// Whether `block` is the one to reach by not branching. If neither comes next, the rarer one
    /// gets the extra jump.
    fn falls_to(&self, block: Block, other: Block) -> bool {
        self.next_block == Some(block)
            || (self.next_block != Some(other) && self.frequency(block) < self.frequency(other))
    }

    /// Takes the edge `taken` if the truth of the test is `when`.
    #[inline]
    fn branch_along(&mut self, test: M::Test, when: bool, taken: EdgeId, other: EdgeId) {
        self.plan_edge(taken);
        if !self.storage.moves.is_empty() && self.is_too_hot_for_detour(taken, other) {
            let Some(overwritten) = self.harmless_moves(other, M::test_reads(test)) else {
                return self.branch_with_moves_in_line(test, when, taken);
            };
            self.run_moves();
            for reg in (overwritten & self.held).iter() {
                self.release(reg);
            }
        }
        self.storage.trace.run_instruction();
        let label = self.label_after_moves(taken);
        self.machine.branch(test, when, label);
    }

    fn branch_with_moves_in_line(&mut self, test: M::Test, when: bool, taken: EdgeId) {
        let past = self.new_label();
        self.storage.trace.run_instruction();
        self.record(Event::Go(past, None));
        self.machine.branch(test, !when, past);
        self.run_moves();
        self.go_along(taken, None);
        self.bind(past, Entry::Plain);
    }

    /// Whether the second jump of a detour would show, in time or under `-Os` in size.
    fn is_too_hot_for_detour(&self, taken: EdgeId, other: EdgeId) -> bool {
        if self.plan.is_none() {
            return false;
        }
        let target = self.target(taken);
        let goes_back = self.storage.uses.blocks[target.index()].start <= self.point;
        goes_back
            || self.frequency(target) >= self.frequency(self.target(other))
            || self.machine.settings().opt_level == OptLevel::Os
    }

    /// The registers that the waiting moves write, if they can run before the branch: they are
    /// copies and loads, to registers that neither the branch nor the `other` edge needs.
    fn harmless_moves(&self, other: EdgeId, tested: RegSet) -> Option<RegSet> {
        let mut written = RegSet::EMPTY;
        for step in &self.storage.moves {
            let (Operand::Reg(to), Source::At(_)) = (step.to, step.from) else {
                return None;
            };
            // A cycle among the moves, or a far slot, would take a scratch register.
            let changed = RegSet::of(&M::SCRATCH) | to;
            if !(tested & changed).is_empty() || self.is_needed_on(other, to) {
                return None;
            }
            written |= to;
        }
        Some(written)
    }

    fn is_needed_on(&self, edge: EdgeId, reg: Reg) -> bool {
        if !self.held.contains(reg) {
            return false;
        }
        // A way out of a loop can afford to load what is in its slot too.
        let is_rare = self.frequency(self.target(edge)) < RARE_SHARE * self.frequency(self.block);
        if is_rare && !self.dirty.contains(reg) {
            return false;
        }
        let value = self.holder[reg.index()];
        let mut args = self.func.edge_args(edge).iter();
        self.is_live_into(value, self.target(edge))
            || args.any(|&arg| holder_of(self.func, arg) == value)
    }
}
