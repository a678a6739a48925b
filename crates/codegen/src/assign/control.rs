//! The state of the registers at the ends of blocks, and the moves on edges.

use std::ops::Range;

use planum_ir::{Block, EdgeId, Edges, EntityRef, Function, Op, Value, refill};
use planum_target::OptLevel;

use super::moves::{Move, Source};
use super::{Emitter, Operand};
use crate::uses::{Flags, holder_of};
use crate::{Bank, Entry, Label, Machine, Reg, RegSet, Width};

pub(super) fn label_of(block: Block) -> Label {
    Label(block.index() as u32)
}

/// For each block with one way in, the registers as its predecessor left them.
#[derive(Default)]
pub(super) struct Inherited {
    held: Vec<(Reg, Value)>,
    of_block: Vec<Option<(Range<usize>, RegSet)>>,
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
    list: Vec<(Label, Range<usize>, Block)>,
}

impl<M: Machine> Emitter<'_, M> {
    pub(super) fn enter(&mut self, block: Block) {
        let info = self.s.uses.blocks[block.index()];
        let hot = info.back_edges > 0
            && self.func.blocks[block].frequency.0 >= 4.0
            && self.m.settings().opt_level == OptLevel::O2;
        let entry = match (info.labelled, hot) {
            (true, _) => Entry::Indirect,
            (false, true) => Entry::HotLoop,
            (false, false) => Entry::Plain,
        };
        self.m.bind(label_of(block), entry);
        let Some(plan) = self.plan else { return };
        if let Some((range, dirty)) = self.s.inherited.of_block[block.index()].clone() {
            for at in range {
                let (reg, value) = self.s.inherited.held[at];
                self.hold(reg, value, dirty.contains(reg));
            }
            return;
        }
        for &value in plan
            .homed_at_entry(block)
            .iter()
            .chain(self.func.params(block))
        {
            let info = self.info(value);
            if let Some(home) = info.home {
                self.hold(home, value, !info.flags.contains(Flags::STORED));
            }
        }
    }

    pub(super) fn leave(&mut self) {
        self.held.iter().for_each(|reg| self.release(reg));
        while let Some((width, slot)) = self.s.borrowed.pop() {
            self.s.frame.return_slot(width, slot);
        }
    }

    fn is_live_into(&self, value: Value, block: Block) -> bool {
        let start = self.s.uses.blocks[block.index()].start;
        self.info(value).flags.contains(Flags::CROSSES)
            && self.plan.is_none_or(|plan| plan.is_live_at(value, start))
    }

    /// Plans the moves of an edge, or hands the registers on as they are.
    fn plan_edge(&mut self, edge: EdgeId) {
        let (func, target) = (self.func, self.func.edges[edge].target);
        if let Some(plan) = self.plan {
            if self.s.uses.blocks[target.index()].inherits(func, target) {
                return self.bequeath(target);
            }
            for &value in plan.homed_at_entry(target) {
                if let Some(home) = self.info(value).home {
                    self.plan_move(Operand::Reg(home), value);
                }
            }
        }
        for (&param, &arg) in func.params(target).iter().zip(func.edge_args(edge)) {
            if !self.is_used(param) || *func.op(arg) == Op::Undef {
                continue;
            }
            let to = self.home_of(param);
            let arg = holder_of(func, arg);
            let stored = self
                .info(arg)
                .reg
                .is_some_and(|reg| (self.held - self.dirty).contains(reg));
            if !(stored && to == Operand::Frame(self.spill_slot(arg))) {
                self.plan_move(to, arg);
            }
        }
    }

    fn home_of(&mut self, value: Value) -> Operand {
        self.info(value)
            .home
            .map_or_else(|| Operand::Frame(self.spill_slot(value)), Operand::Reg)
    }

    fn bequeath(&mut self, block: Block) {
        let start = self.s.inherited.held.len();
        for reg in self.held.iter() {
            if self.is_live_into(self.holder[reg.index()], block) {
                self.s.inherited.held.push((reg, self.holder[reg.index()]));
            }
        }
        self.s.inherited.of_block[block.index()] =
            Some((start..self.s.inherited.held.len(), self.dirty));
    }

    pub(super) fn jump(&mut self, edge: EdgeId) {
        self.plan_edge(edge);
        self.run_moves();
        self.go_to(self.func.edges[edge].target, true);
    }

    fn go_to(&mut self, target: Block, may_fall: bool) {
        // Each handler of a threaded interpreter gets its own jump, which predicts better.
        if let Some(&Op::IndirectJump { addr, .. }) =
            self.func.first(target).map(|first| self.func.op(first))
            && matches!(self.m.settings().opt_level, OptLevel::O1 | OptLevel::O2)
        {
            self.jump_to_home_of(addr);
        } else if !may_fall || self.next_block != Some(target) {
            self.m.jump(label_of(target));
        }
    }

    /// The legalizer has made the address a parameter of a block that holds only this jump,
    /// so all else is in its home already.
    pub(super) fn jump_to_home_of(&mut self, addr: Value) {
        let scratch = M::SCRATCH[Bank::Int as usize];
        match self.home_of(addr) {
            Operand::Reg(reg) => self.m.jump_to(reg),
            Operand::Frame(slot) => {
                self.m.reload(scratch, slot, Width::Word);
                self.m.jump_to(scratch);
            }
        }
    }

    /// A label that leads along `edge`, by a detour if it has moves.
    pub(super) fn edge_label(&mut self, edge: EdgeId) -> Label {
        self.plan_edge(edge);
        self.label_after_moves(self.func.edges[edge].target)
    }

    fn label_after_moves(&mut self, target: Block) -> Label {
        if self.s.moves.is_empty() {
            return label_of(target);
        }
        let (label, start) = (self.new_label(), self.s.detours.moves.len());
        self.s.detours.moves.append(&mut self.s.moves);
        self.s
            .detours
            .list
            .push((label, start..self.s.detours.moves.len(), target));
        label
    }

    pub(super) fn emit_detours(&mut self) {
        for at in 0..self.s.detours.list.len() {
            let (label, moves, target) = self.s.detours.list[at].clone();
            self.m.bind(label, Entry::Plain);
            self.s.moves.extend_from_slice(&self.s.detours.moves[moves]);
            self.run_moves();
            self.go_to(target, false);
        }
        self.s.detours.list.clear();
        self.s.detours.moves.clear();
    }

    pub(super) fn branch(&mut self, cond: Value, edges: Edges) {
        let func = self.func;
        let (then, otherwise) = (edges.get(0), edges.get(1));
        if let Some(bits) = func.as_bits(cond).filter(|_| self.plan.is_none()) {
            return self.jump(if bits != 0 { then } else { otherwise });
        }
        let test = M::test(self, cond);
        let target = |edge: EdgeId| func.edges[edge].target;
        let falls_when_true = self.next_block == Some(target(then))
            || (self.next_block != Some(target(otherwise))
                && func.blocks[target(then)].frequency < func.blocks[target(otherwise)].frequency);
        let (taken, other, when) = if falls_when_true {
            (otherwise, then, false)
        } else {
            (then, otherwise, true)
        };

        self.plan_edge(taken);
        if !self.s.moves.is_empty()
            && self.plan.is_some()
            && self.is_worth_keeping_in_line(target(taken), target(other))
        {
            if let Some(overwritten) = self.harmless_moves(other, M::test_reads(test)) {
                self.run_moves();
                (overwritten & self.held)
                    .iter()
                    .for_each(|reg| self.release(reg));
            } else {
                let past = self.new_label();
                self.m.branch(test, !when, past);
                self.run_moves();
                self.go_to(target(taken), false);
                self.m.bind(past, Entry::Plain);
                return self.jump(other);
            }
        }
        let label = self.label_after_moves(target(taken));
        self.m.branch(test, when, label);
        self.jump(other);
    }

    /// Whether the taken edge runs often enough that a detour's second jump would show.
    fn is_worth_keeping_in_line(&self, taken: Block, other: Block) -> bool {
        let frequency = |block: Block| self.func.blocks[block].frequency.0;
        let here = self.s.uses.blocks[taken.index()].start <= self.point;
        here || frequency(taken) >= frequency(other) || self.m.settings().opt_level == OptLevel::Os
    }

    /// The registers that the waiting moves write, if they can run before the branch because they
    /// are plain copies and the `other` edge needs none of those registers.
    fn harmless_moves(&self, other: EdgeId, tested: RegSet) -> Option<RegSet> {
        let is_needed = |value: Value| {
            self.is_live_into(value, self.func.edges[other].target)
                || self
                    .func
                    .edge_args(other)
                    .iter()
                    .any(|&arg| holder_of(self.func, arg) == value)
        };
        self.s
            .moves
            .iter()
            .try_fold(RegSet::EMPTY, |written, step| match (step.to, step.from) {
                (Operand::Reg(to), Source::At(Operand::Reg(_))) => {
                    let in_use = tested.contains(to)
                        || (self.held.contains(to) && is_needed(self.holder[to.index()]));
                    (!in_use && !tested.contains(M::SCRATCH[to.bank() as usize]))
                        .then_some(written | to)
                }
                _ => None,
            })
    }
}
