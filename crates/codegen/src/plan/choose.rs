//! Gives each bundle the register that costs it least, if any costs less than living in memory.

use planum_ir::{EntityRef, Function, Op, Value};

use super::bundles::Bundles;
use super::groups::Groups;
use super::liveness::{Interval, Liveness};
use super::survey::{Survey, Wish};
use super::{Plan, refill};
use crate::uses::{Flags, Uses};
use crate::{Bank, Machine, Reg, RegSet, Width};

/// The points that all bundles together may look at, for each point of the function.
const LOOKS_PER_POINT: usize = 400;
/// A move between registers, beside a load or store.
const MOVE_COST: f32 = 0.5;
/// Saving and restoring a register, less something for the later bundles that may share it.
const SAVE_COST: f32 = 1.5;
/// How far to follow wishes through values that have not chosen yet.
const LOOKAHEAD: usize = 3;

#[derive(Clone, Copy, Default)]
struct Bundle {
    definitions: f32,
    uses: f32,
    /// The weight of the calls that it is live across.
    calls: f32,
    is_long: bool,
    has_param: bool,
    home: Option<Reg>,
}

#[derive(Default)]
pub(super) struct Scratch {
    bundles: Vec<Bundle>,
    wishes: Groups<(Wish, f32)>,
    long: Vec<Value>,
    /// For each point, the homes that are in use.
    occupied: Vec<RegSet>,
    /// For each point and bank, the long bundles that have homes, and all the short ones.
    pressure: Vec<[u16; 2]>,
}

struct Chooser<'a> {
    func: &'a Function,
    survey: &'a Survey,
    liveness: &'a Liveness,
    merged: &'a Bundles,
    scratch: &'a mut Scratch,
    usable: RegSet,
    saved: RegSet,
    budget: usize,
}

/// What a bundle would meet along its intervals.
#[derive(Default)]
struct Obstacles {
    occupied: RegSet,
    clobbered: RegSet,
    clobber_cost: f32,
    /// For making way in blocks that have more values than registers.
    crowding_cost: f32,
}

impl Plan {
    /// Sets the homes in `uses`, and notes the callee-saved registers among them.
    pub(super) fn choose_homes<M: Machine>(
        &mut self,
        func: &Function,
        uses: &mut Uses,
        usable: RegSet,
    ) {
        let Plan {
            survey,
            liveness,
            bundles: merged,
            chooser: scratch,
            ..
        } = self;
        let budget = LOOKS_PER_POINT * uses.end as usize;
        let mut chooser = Chooser {
            func,
            survey,
            liveness,
            merged,
            scratch,
            usable,
            saved: RegSet::EMPTY,
            budget,
        };
        chooser.prepare(uses);
        for at in 0..chooser.scratch.long.len() {
            chooser.choose::<M>(chooser.scratch.long[at]);
        }
        for &value in &survey.order {
            if merged.leader(value) == value && !chooser.scratch.bundles[value.index()].is_long {
                chooser.choose::<M>(value);
            }
        }
        for &value in &survey.order {
            let bundle = chooser.scratch.bundles[merged.leader(value).index()];
            let info = &mut uses.values[value.index()];
            info.home = bundle.home;
            if bundle
                .home
                .is_some_and(|home| !M::CALLEE_SAVED.contains(home))
                && bundle.is_best_stored_once()
            {
                info.flags |= Flags::STORED;
            }
        }
        self.saved = chooser.saved;
    }
}

impl Bundle {
    /// Whether one store after the definition is cheaper than a store at each call.
    fn is_best_stored_once(self) -> bool {
        !self.has_param && self.calls > self.definitions
    }

    /// The cost of a home that calls destroy.
    fn cost_of_calls(self) -> f32 {
        self.calls
            + if self.is_best_stored_once() {
                self.definitions
            } else {
                self.calls
            }
    }
}

impl<'a> Chooser<'a> {
    fn intervals(&self, leader: Value) -> Option<&'a [Interval]> {
        self.merged.intervals(leader, self.func, self.liveness)
    }

    fn bank(&self, value: Value) -> Bank {
        Width::of(self.func.ty(value)).bank()
    }

    fn prepare(&mut self, uses: &Uses) {
        let survey = self.survey;
        let merged = self.merged;
        let func = self.func;
        refill(
            &mut self.scratch.bundles,
            func.value_count(),
            Bundle::default(),
        );
        refill(
            &mut self.scratch.occupied,
            uses.end as usize + 1,
            RegSet::EMPTY,
        );
        refill(&mut self.scratch.pressure, uses.end as usize + 1, [0; 2]);
        let wishes = survey
            .wishes
            .iter()
            .map(|&(value, wish, weight)| (merged.leader(value).index(), (wish, weight)));
        self.scratch.wishes.fill(func.value_count(), wishes);
        for &value in &survey.order {
            let usage = survey.usage[value.index()];
            let bundle = &mut self.scratch.bundles[merged.leader(value).index()];
            let is_param = *func.op(value) == Op::Param;
            bundle.definitions += usage.definition_weight;
            bundle.uses += usage.use_weight;
            bundle.has_param |= is_param && func.block_of(value) != Some(func.entry());
            bundle.is_long |= is_param || uses.values[value.index()].flags.contains(Flags::CROSSES);
        }
        // Within a bundle an edge neither reads nor writes.
        for &(param, arg, weight) in &survey.arguments {
            if merged.leader(param) == merged.leader(arg) {
                let bundle = &mut self.scratch.bundles[merged.leader(param).index()];
                bundle.uses = (bundle.uses - weight).max(0.0);
                bundle.definitions = (bundle.definitions - weight).max(0.0);
            }
        }
        self.scratch.long.clear();
        for &value in survey
            .order
            .iter()
            .filter(|&&value| merged.leader(value) == value)
        {
            self.classify(value);
        }
        let mut live = [0u16; 2];
        for change in &mut self.scratch.pressure {
            live = [
                live[0].wrapping_add(change[0]),
                live[1].wrapping_add(change[1]),
            ];
            *change = live;
        }
        let bundles = &self.scratch.bundles;
        let weight =
            |value: &Value| bundles[value.index()].definitions + bundles[value.index()].uses;
        self.scratch
            .long
            .sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    }

    /// Lists a long bundle, or counts a short one into the changes of pressure.
    fn classify(&mut self, leader: Value) {
        let Some(intervals) = self.intervals(leader) else {
            return;
        };
        let before = &self.survey.calls_before;
        let calls: f64 = intervals
            .iter()
            .map(|at| before[at.to as usize] - before[(at.from + 1).min(at.to) as usize])
            .sum();
        let bank = self.bank(leader) as usize;
        let bundle = &mut self.scratch.bundles[leader.index()];
        bundle.calls = calls as f32;
        bundle.is_long |= calls > 0.0;
        if bundle.is_long {
            return self.scratch.long.push(leader);
        }
        for (point, change) in [(intervals[0].from, 1), (intervals[0].to, u16::MAX)] {
            let pressure = &mut self.scratch.pressure[point as usize][bank];
            *pressure = pressure.wrapping_add(change);
        }
    }

    /// `None` if no register is free throughout, or the budget is spent.
    fn obstacles(
        &mut self,
        intervals: &[Interval],
        bank: Bank,
        is_long: bool,
    ) -> Option<Obstacles> {
        let usable = self.usable & bank.regs();
        let mut found = Obstacles::default();
        let limit = usable.len() as u16;
        for &Interval { from, to } in intervals {
            let mut was_crowded = false;
            for point in from as usize..to as usize {
                found.occupied |= self.scratch.occupied[point];
                self.budget = self.budget.checked_sub(1)?;
                if (usable - found.occupied).is_empty() {
                    return None;
                }
                let clobbered = self.survey.clobbered[point];
                if !clobbered.is_empty() && point != from as usize {
                    found.clobbered |= clobbered;
                    found.clobber_cost += 2.0 * self.survey.weight[point];
                }
                let is_crowded = is_long && self.scratch.pressure[point][bank as usize] >= limit;
                if is_crowded && !was_crowded {
                    found.crowding_cost += self.survey.weight[point];
                }
                was_crowded = is_crowded;
            }
        }
        Some(found)
    }

    fn choose<M: Machine>(&mut self, leader: Value) {
        let bundle = self.scratch.bundles[leader.index()];
        let bank = self.bank(leader);
        let Some(intervals) = self.intervals(leader) else {
            return;
        };
        let Some(obstacles) = self.obstacles(intervals, bank, bundle.is_long) else {
            return;
        };
        let free = (self.usable & bank.regs()) - obstacles.occupied;
        let mut savings = [0.0; Reg::COUNT];
        let mut wished = RegSet::EMPTY;
        self.follow_wishes(leader, leader, LOOKAHEAD, &mut |reg, weight| {
            savings[reg.index()] += MOVE_COST * weight;
            wished |= reg;
        });
        let cost = |reg: Reg| {
            let keeping = match (M::CALLEE_SAVED.contains(reg), self.saved.contains(reg)) {
                (false, _) => bundle.cost_of_calls(),
                (true, true) => 0.0,
                (true, false) => SAVE_COST,
            };
            keeping
                + if obstacles.clobbered.contains(reg) {
                    obstacles.clobber_cost
                } else {
                    0.0
                }
                - savings[reg.index()]
        };
        let mut best: Option<(Reg, f32)> = None;
        for reg in (wished & free).iter().chain(
            M::PREFERENCE
                .iter()
                .copied()
                .filter(|&reg| free.contains(reg)),
        ) {
            if best.is_none_or(|(_, least)| cost(reg) < least) {
                best = Some((reg, cost(reg)));
            }
            if !wished.contains(reg) && best.is_some_and(|(_, least)| least <= 0.0) {
                break;
            }
        }
        let in_memory = bundle.definitions + bundle.uses;
        if let Some((reg, _)) =
            best.filter(|&(_, cost)| cost + obstacles.crowding_cost <= in_memory)
        {
            self.saved |= M::CALLEE_SAVED & reg.into();
            self.occupy(leader, intervals, reg);
        }
    }

    /// Reports each register that would save `leader` a move, with the weight of that move.
    fn follow_wishes(
        &self,
        leader: Value,
        came_from: Value,
        depth: usize,
        report: &mut dyn FnMut(Reg, f32),
    ) {
        const MOST_FOLLOWED: usize = 3;
        let wishes = self.scratch.wishes.get(leader.index());
        let is_indirect = depth < LOOKAHEAD;
        for &(wish, weight) in &wishes[..if is_indirect {
            wishes.len().min(MOST_FOLLOWED)
        } else {
            wishes.len()
        }] {
            match wish {
                Wish::Fixed(reg) => report(reg, weight),
                Wish::SameAs(other) => {
                    let other = self.merged.leader(other);
                    if let Some(home) = self.scratch.bundles[other.index()].home {
                        report(home, weight);
                    } else if depth > 0 && other != came_from && other != leader {
                        self.follow_wishes(other, leader, depth - 1, &mut |reg, further| {
                            report(reg, 0.5 * weight.min(further))
                        });
                    }
                }
            }
        }
    }

    fn occupy(&mut self, leader: Value, intervals: &[Interval], reg: Reg) {
        let bundle = &mut self.scratch.bundles[leader.index()];
        bundle.home = Some(reg);
        for &Interval { from, to } in intervals {
            let points = from as usize..to as usize;
            for occupied in self.scratch.occupied[points.clone()].iter_mut() {
                *occupied |= reg;
            }
            if bundle.is_long {
                for pressure in &mut self.scratch.pressure[points] {
                    pressure[reg.bank() as usize] = pressure[reg.bank() as usize].saturating_add(1);
                }
            }
        }
    }
}
