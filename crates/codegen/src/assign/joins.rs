//! What holds where paths join: each value is in its home, and perhaps in its slot too.
//!
//! A value counts as stored at a join if it was so on each edge that is emitted before the block.
//! The later edges, which go back or come from cold code, must then keep to that.

use planum_ir::{Block, EdgeId, EntityRef, Op, Value};

use super::{Emitter, Selector};
use crate::plan::Plan;
use crate::regs::{Bank, Reg, RegSet, Width};
use crate::uses::{Flags, holder_of};

#[derive(Clone, Copy, Default)]
pub(super) struct Join {
    /// The homes whose values may not be in their slots.
    dirty: RegSet,
    progress: Progress,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Unreached,
    Reached,
    Entered,
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn enter_join(&mut self, plan: &Plan, block: Block) {
        let info = self.storage.uses.blocks[block.index()];
        let mut join = self.storage.joins[block.index()];
        // An indirect jump cannot store anything, and should not have to.
        let may_be_dispatched =
            info.labelled || info.back_edges > 0 && !self.func.labels.is_empty();
        if join.progress == Progress::Unreached || may_be_dispatched {
            join.dirty = RegSet::ALL;
        }
        for &value in plan.homed_at_entry(block) {
            let Some(home) = self.home(value) else {
                continue;
            };
            self.hold(home, value);
            if !self.info(value).is_stored_at_definition() {
                self.dirty |= join.dirty & home.into();
            }
        }
        for &param in self.func.params(block) {
            let Some(home) = self.info(param).home else {
                continue;
            };
            // In a loop it will have changed.
            if info.back_edges > 0 {
                join.dirty |= home;
            }
            self.hold(home, param);
            self.dirty |= join.dirty & home.into();
            if self.info(param).flags.contains(Flags::STORED) {
                self.save(home);
            }
        }
        join.progress = Progress::Entered;
        self.storage.joins[block.index()] = join;
    }

    /// Without a plan nothing else is in a register at a join, so its first parameter can come in
    /// one. That is mostly the value of `?:`, `&&` or `||`.
    pub(super) fn carrier_of(&self, param: Value) -> Option<Reg> {
        let crosses = self.info(param).flags.contains(Flags::CROSSES);
        if self.plan.is_some() || crosses || self.width(param) != Width::Word {
            return None;
        }
        let block = self.func.block_of(param)?;
        let carrier = ((self.usable - M::CALLEE_SAVED) & Bank::Int.regs()).first();
        carrier.filter(|_| self.func.params(block).first() == Some(&param))
    }

    #[inline]
    pub(super) fn enter_unplanned(&mut self, block: Block) {
        if let Some(&param) = self.func.params(block).first()
            && self.is_used(param)
            && let Some(carrier) = self.carrier_of(param)
        {
            self.hold(carrier, param);
            self.dirty |= carrier;
        }
    }

    /// Plans the moves that bring the values which stay live to where a join wants them.
    pub(super) fn plan_live_values(&mut self, plan: &Plan, join: Block) {
        for &value in plan.homed_at_entry(join) {
            let home = self.home(value);
            if let Some(home) = home {
                self.plan_move(home.into(), value);
            }
            if !self.is_in_slot(value) && self.must_store_for(join, home) {
                let slot = self.spill_slot(value);
                self.plan_move(slot.into(), value);
            }
        }
        let progress = &mut self.storage.joins[join.index()].progress;
        if *progress == Progress::Unreached {
            *progress = Progress::Reached;
        }
    }

    /// Plans the moves of an edge's arguments to the homes of their parameters.
    pub(super) fn plan_arguments(&mut self, edge: EdgeId) {
        let func = self.func;
        let join = func.edges[edge].target;
        for (&param, &arg) in func.params(join).iter().zip(func.edge_args(edge)) {
            let arg = holder_of(func, arg);
            if !self.is_used(param) || *func.op(arg) == Op::Undef {
                continue;
            }
            if let Some(carrier) = self.carrier_of(param) {
                self.plan_move(carrier.into(), arg);
                continue;
            }
            let home = self.info(param).home;
            if let Some(home) = home {
                self.plan_move(home.into(), arg);
            }
            let shares_slot = self
                .plan
                .is_some_and(|plan| plan.leader(param) == plan.leader(arg));
            if !(shares_slot && self.is_in_slot(arg)) && self.must_store_for(join, home) {
                let slot = self.spill_slot(param);
                self.plan_move(slot.into(), arg);
            }
        }
    }

    /// Of a value that is computed, and not made afresh for each use.
    fn is_in_slot(&self, value: Value) -> bool {
        self.info(value)
            .reg
            .is_none_or(|reg| !self.dirty.contains(reg))
    }

    /// Whether an edge must store a value that is not in its slot. If not, the join now knows that.
    fn must_store_for(&mut self, join: Block, home: Option<Reg>) -> bool {
        let Some(home) = home else { return true };
        let join = &mut self.storage.joins[join.index()];
        if join.progress != Progress::Entered {
            join.dirty |= home;
        }
        !join.dirty.contains(home)
    }
}
