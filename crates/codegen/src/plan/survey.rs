//! One forward walk that gathers what the planner weighs.

use planum_ir::{Block, CallFlags, EntityRef, Function, Intrinsic, Op, Type, Value};
use planum_target::OptLevel;

use super::liveness::Interval;
use super::refill;
use crate::lowered::{Lowered, results, returned};
use crate::machine::Hint;
use crate::machine::Inputs;
use crate::uses::{Flags, Point, Uses, holder_of};
use crate::{Machine, Place, Reg, RegSet, Symbols, Width};

/// A register that would save a move, or with a negative weight one that would cost moves.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wish {
    Fixed(Reg),
    SameAs(Value),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// Zero for a value that takes no register.
    pub defined_at: Point,
    pub use_weight: f32,
    /// The start of the block that used it last.
    latest_block: Point,
}

/// A value that was loaded for one use in a block may still be in its register for the next.
const REPEATED_USE_SHARE: f32 = 0.5;

#[derive(Default)]
pub(super) struct Survey {
    pub usage: Vec<Usage>,
    /// The values that take registers, in the order of their definitions.
    pub order: Vec<Value>,
    /// Each use of a value that crosses blocks.
    pub crossing_uses: Vec<(Value, Block, Point)>,
    pub local_uses: Vec<(Value, Point)>,
    /// A parameter, an argument for it, and the weight of that edge.
    pub arguments: Vec<(Value, Value, f32)>,
    pub wishes: Vec<(Value, Wish, f32)>,
    /// For each point: its weight, the summed weight of the calls before it, and what else it
    /// destroys.
    pub weight: Vec<f32>,
    pub calls_before: Vec<f64>,
    pub clobbered: Vec<RegSet>,
    /// The points of the calls that may return twice, in order.
    pub second_returns: Vec<Point>,
}

impl Survey {
    pub fn compute<M: Machine>(&mut self, machine: &M, inputs: Inputs<'_>, uses: &Uses) {
        let Inputs {
            func,
            symbols,
            lowered,
            ..
        } = inputs;
        refill(&mut self.usage, func.value_count(), Usage::default());
        refill(&mut self.weight, uses.end as usize + 1, 0.0);
        refill(&mut self.calls_before, uses.end as usize + 2, 0.0);
        refill(&mut self.clobbered, uses.end as usize + 1, RegSet::EMPTY);
        self.order.clear();
        self.second_returns.clear();
        self.crossing_uses.clear();
        self.local_uses.clear();
        self.arguments.clear();
        self.wishes.clear();
        let mut walk = Walk {
            survey: self,
            machine,
            func,
            symbols,
            lowered,
            uses,
            block: func.entry(),
            point: 0,
            weight: 1.0,
        };
        lowered.place_args::<M>(func, func.sig, func.params(func.entry()), |param, place| {
            walk.wish_for_place(param, place)
        });
        for &block in func.layout.iter() {
            walk.block(block);
        }
        let mut sum = 0.0;
        for calls in &mut self.calls_before {
            sum += std::mem::replace(calls, sum);
        }
    }

    pub fn definition_weight(&self, value: Value) -> f32 {
        self.weight[self.usage[value.index()].defined_at as usize]
    }

    /// The weight of the calls that these intervals reach across.
    pub fn calls_within(&self, intervals: &[Interval]) -> f32 {
        let before = |point: Point| self.calls_before[point as usize];
        let within = |at: &Interval| before(at.to) - before((at.from + 1).min(at.to));
        intervals.iter().map(within).sum::<f64>() as f32
    }
}

struct Walk<'a, M> {
    survey: &'a mut Survey,
    machine: &'a M,
    func: &'a Function,
    symbols: &'a Symbols,
    lowered: &'a Lowered,
    uses: &'a Uses,
    block: Block,
    point: Point,
    weight: f32,
}

impl<M: Machine> Walk<'_, M> {
    fn weight_of(&self, block: Block) -> f32 {
        // For size, every instruction counts alike.
        if self.machine.settings().opt_level == OptLevel::Os {
            1.0
        } else {
            self.func.blocks[block].frequency.0.clamp(1e-4, 1e9)
        }
    }

    fn block(&mut self, block: Block) {
        let func = self.func;
        self.block = block;
        self.point = self.uses.blocks[block.index()].start;
        self.weight = self.weight_of(block);
        self.survey.weight[self.point as usize] = self.weight;
        for &param in func.params(block).iter() {
            self.define(param, self.point);
        }
        for inst in func.insts(block) {
            self.point += 1;
            self.survey.weight[self.point as usize] = self.weight;
            let info = &self.uses.values[inst.index()];
            if !info.flags.contains(Flags::SKIPPED) {
                self.instruction(inst);
            } else if info.flags.is_folded() {
                func.for_each_operand(inst, |operand| self.operand(operand, info.last_use));
            }
        }
        for edge in func.out_edges(block).iter() {
            let target = func.edges[edge].target;
            let weight = self.weight.min(self.weight_of(target));
            for (&param, &arg) in func.params(target).iter().zip(func.edge_args(edge)) {
                let arg = holder_of(func, arg);
                self.note_use(arg, self.point, weight);
                self.survey.arguments.push((param, arg, weight));
            }
        }
    }

    fn define(&mut self, value: Value, point: Point) {
        if self.uses.values[value.index()].flags.contains(Flags::USED) {
            self.survey.usage[value.index()].defined_at = point;
            self.survey.order.push(value);
        }
    }

    #[inline]
    fn operand(&mut self, operand: Value, point: Point) {
        let operand = holder_of(self.func, operand);
        if self.func.block_of(operand).is_none() {
            return;
        }
        let start = self.uses.blocks[self.block.index()].start;
        let latest = &mut self.survey.usage[operand.index()].latest_block;
        let is_repeated = std::mem::replace(latest, start) == start;
        let share = if is_repeated { REPEATED_USE_SHARE } else { 1.0 };
        self.note_use(operand, point, share * self.weight);
    }

    #[inline]
    fn note_use(&mut self, value: Value, point: Point, weight: f32) {
        let usage = &mut self.survey.usage[value.index()];
        usage.use_weight += weight;
        if self.uses.values[value.index()]
            .flags
            .contains(Flags::CROSSES)
        {
            self.survey.crossing_uses.push((value, self.block, point));
        } else {
            self.survey.local_uses.push((value, point));
        }
    }

    fn instruction(&mut self, inst: Value) {
        let func = self.func;
        func.for_each_operand(inst, |operand| self.operand(operand, self.point));
        match *func.op(inst) {
            Op::Call {
                args, sig, flags, ..
            } => {
                if flags.contains(CallFlags::RETURNS_TWICE) {
                    self.survey.second_returns.push(self.point);
                }
                self.survey.calls_before[self.point as usize] = self.weight.into();
                let lowered = self.lowered;
                lowered.place_args::<M>(func, sig, func.list(args), |arg, place| {
                    self.wish_for_place(arg, place)
                });
                for (result, index) in results(func, inst) {
                    self.define(result, self.point);
                    self.wish(
                        result,
                        Wish::Fixed(lowered.result_reg::<M>(sig, index, func.ty(result))),
                    );
                }
                return;
            }
            Op::Asm { .. } => {
                for (result, _) in results(func, inst) {
                    self.define(result, self.point);
                }
                return;
            }
            Op::Intrinsic {
                kind: Intrinsic::Machine(_),
                ..
            } => self.follow_hints(inst),
            Op::Return(ref value) => {
                for (index, &part) in returned(func, value).iter().enumerate() {
                    self.wish(
                        part,
                        Wish::Fixed(self.lowered.result_reg::<M>(func.sig, index, func.ty(part))),
                    );
                }
            }
            Op::Move(source) => self.pair(inst, source),
            Op::Binary { op, lhs, rhs, .. } if M::TWO_ADDRESS => {
                self.pair(inst, lhs);
                if op.is_commutative() {
                    self.pair(inst, rhs);
                }
            }
            Op::Select {
                then, otherwise, ..
            } => {
                self.pair(inst, otherwise);
                self.pair(inst, then);
            }
            Op::Unary { arg, .. } | Op::Cast { arg, .. }
                if Width::of(func.ty(arg)) == Width::of(func.ty(inst)) =>
            {
                self.pair(inst, arg)
            }
            _ => {}
        }
        if let Some((fixed, reg)) = self.machine.fixed_operand(func, inst) {
            self.wish(fixed, Wish::Fixed(reg));
            self.wish_with(inst, Wish::Fixed(reg), -4.0 * self.weight);
        }
        self.survey.clobbered[self.point as usize] =
            self.machine.clobbers(func, inst, self.symbols);
        match func.ty(inst) {
            Type::Void => {}
            Type::Aggregate(_) => {
                for (result, _) in results(func, inst) {
                    self.define(result, self.point);
                }
            }
            _ => self.define(inst, self.point),
        }
    }

    fn follow_hints(&mut self, inst: Value) {
        let func = self.func;
        let machine = self.machine;
        for (result, index) in results(func, inst) {
            machine.hints(func, inst, index, |hint| match hint {
                Hint::Fixed(reg) => self.wish(result, Wish::Fixed(reg)),
                Hint::Replaces(source) => self.pair(result, source),
            });
        }
    }

    fn wish(&mut self, value: Value, wish: Wish) {
        self.wish_with(value, wish, self.weight);
    }

    fn wish_with(&mut self, value: Value, wish: Wish, weight: f32) {
        let value = holder_of(self.func, value);
        if self.func.block_of(value).is_some() {
            self.survey.wishes.push((value, wish, weight));
        }
    }

    fn wish_for_place(&mut self, value: Value, place: Place) {
        if let Place::Reg(reg) = place {
            self.wish(value, Wish::Fixed(reg));
        }
    }

    fn pair(&mut self, result: Value, source: Value) {
        let source = holder_of(self.func, source);
        if self.func.block_of(source).is_some() {
            self.wish(result, Wish::SameAs(source));
            self.wish(source, Wish::SameAs(result));
        }
    }
}
