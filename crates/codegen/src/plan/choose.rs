//! Gives each bundle the register that costs it least, if any costs less than living in memory.

use planum_ir::{EntityRef, Function, Op, Value};

use super::bundles::Bundles;
use super::groups::Groups;
use super::liveness::{Interval, Liveness};
use super::survey::{Survey, Wish};
use super::{Plan, refill};
use crate::uses::{Flags, Point, Uses};
use crate::{Bank, Machine, Reg, RegSet, Width};

/// The points that all bundles together may look at, for each point of the function.
const LOOKS_PER_POINT: usize = 400;
/// A move between registers, beside a load or store.
const MOVE_COST: f32 = 0.5;
/// Saving and restoring a register, less something for the later bundles that may share it.
const SAVE_COST: f32 = 1.5;
/// Making way in a crowded block takes a store and a load, and upsets the homes of others.
const EVICTION_COST: f32 = 1.25;
/// How many stores elsewhere a store of a parameter at its join must save. The weights of an
/// interpreter's arms are too rough to make every dispatch pay for them.
const JOIN_STORE_MARGIN: f32 = 6.0;
/// How far to follow wishes through values that have not chosen yet.
const LOOKAHEAD: usize = 3;

#[derive(Clone, Copy, Default)]
struct Bundle {
    definitions: f32,
    uses: f32,
    /// The weight of the calls that it is live across.
    calls: f32,
    is_long: bool,
    home: Option<Reg>,
    /// The weight of the places, other than calls, at which it must leave that.
    evictions: f32,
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
    /// Somewhere the emitter will have to find registers by itself.
    is_crowded: bool,
}

/// What a bundle would meet along its intervals.
#[derive(Default)]
struct Obstacles {
    occupied: RegSet,
    clobbered: RegSet,
    /// The weight of the instructions that destroy those.
    clobbers: f32,
    /// The weight of the stretches that have more values than registers.
    crowds: f32,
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
            foresight,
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
            is_crowded: false,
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
            let info = &mut uses.values[value.index()];
            info.home = chooser.scratch.bundles[merged.leader(value).index()].home;
            if chooser.is_best_stored_once::<M>(value) {
                info.flags |= Flags::STORED;
            }
        }
        foresight.compute(func, survey, chooser.is_crowded);
        self.saved = chooser.saved;
    }
}

impl Bundle {
    /// What it would cost in loads and stores, if it lived in memory.
    fn weight(self) -> f32 {
        self.definitions + self.uses
    }

    /// The cost of leaving its home in places of this weight: a load after each, and a store before
    /// each or after its definition.
    fn cost_of_leaving(self, weight: f32) -> f32 {
        weight + weight.min(self.definitions)
    }
}

impl<'a> Chooser<'a> {
    fn intervals(&self, leader: Value) -> Option<&'a [Interval]> {
        self.merged.intervals(leader, self.func, self.liveness)
    }

    fn bank(&self, value: Value) -> Bank {
        Width::of(self.func.ty(value)).bank()
    }

    /// Whether one store after the definition is cheaper than one wherever it leaves its home.
    fn is_best_stored_once<M: Machine>(&self, value: Value) -> bool {
        let bundle = self.scratch.bundles[self.merged.leader(value).index()];
        let home = match bundle.home {
            Some(home) if bundle.calls + bundle.evictions > 0.0 => home,
            _ => return false,
        };
        let func = self.func;
        let is_at_join = *func.op(value) == Op::Param && func.block_of(value) != Some(func.entry());
        // A block that only jumps through an address is passed over, with any stores in it.
        if is_at_join && !func.labels.is_empty() {
            return false;
        }
        let mut departures = 0.0;
        if self.merged.is_alone(value) {
            departures += bundle.evictions;
        }
        if !M::CALLEE_SAVED.contains(home) {
            departures += self
                .survey
                .calls_within(self.liveness.of(value).unwrap_or_default());
        }
        let margin = if is_at_join { JOIN_STORE_MARGIN } else { 1.0 };
        departures > margin * self.survey.definition_weight(value)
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
            bundle.definitions += survey.definition_weight(value);
            bundle.uses += usage.use_weight;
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
        let rank = |value: &Value| bundles[value.index()].weight();
        self.scratch
            .long
            .sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    }

    /// Lists a long bundle, or counts a short one into the changes of pressure.
    fn classify(&mut self, leader: Value) {
        let Some(intervals) = self.intervals(leader) else {
            return;
        };
        let calls = self.survey.calls_within(intervals);
        let bank = self.bank(leader) as usize;
        let bundle = &mut self.scratch.bundles[leader.index()];
        bundle.calls = calls;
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
                let clobbered = self.survey.clobbered[point] & usable;
                if !clobbered.is_empty() && point != from as usize {
                    found.clobbered |= clobbered;
                    found.clobbers += self.survey.weight[point];
                }
                let is_crowded = is_long && self.scratch.pressure[point][bank as usize] >= limit;
                if is_crowded && !was_crowded {
                    found.crowds += self.survey.weight[point];
                }
                was_crowded = is_crowded;
            }
        }
        Some(found)
    }

    fn choose<M: Machine>(&mut self, leader: Value) {
        let Some(intervals) = self.intervals(leader) else {
            self.is_crowded = true;
            return;
        };
        let Some((reg, evictions)) = self.best_home::<M>(leader, intervals) else {
            self.is_crowded = true;
            return;
        };
        self.saved |= M::CALLEE_SAVED & reg.into();
        self.is_crowded |= evictions > 0.0;
        self.scratch.bundles[leader.index()].evictions = evictions;
        self.occupy(leader, intervals, reg);
    }

    /// A register, and the weight of the places other than calls where the bundle must leave it.
    fn best_home<M: Machine>(
        &mut self,
        leader: Value,
        intervals: &[Interval],
    ) -> Option<(Reg, f32)> {
        let bundle = self.scratch.bundles[leader.index()];
        let bank = self.bank(leader);
        let obstacles = self.obstacles(intervals, bank, bundle.is_long)?;
        let mut free = (self.usable & bank.regs()) - obstacles.occupied;
        // The emitter had better empty some register that is not wanted for a while.
        if !bundle.is_long {
            free -= obstacles.clobbered;
        }
        let mut savings = [0.0; Reg::COUNT];
        if !bundle.is_long {
            self.avoid_moves_at_end(leader, intervals[0], &mut savings);
        }
        let mut wished = RegSet::EMPTY;
        self.follow_wishes(leader, leader, LOOKAHEAD, &mut |reg, weight| {
            savings[reg.index()] += MOVE_COST * weight;
            wished |= reg;
        });
        let clobbers = |reg: Reg| match obstacles.clobbered.contains(reg) {
            true => obstacles.clobbers,
            false => 0.0,
        };
        let cost = |reg: Reg| {
            let keeping = match (M::CALLEE_SAVED.contains(reg), self.saved.contains(reg)) {
                (false, _) => bundle.cost_of_leaving(bundle.calls),
                (true, true) => 0.0,
                (true, false) => SAVE_COST,
            };
            keeping + 2.0 * clobbers(reg) - savings[reg.index()]
        };
        let in_order = M::PREFERENCE
            .iter()
            .copied()
            .filter(|&reg| free.contains(reg));
        let mut best: Option<(Reg, f32)> = None;
        for reg in (wished & free).iter().chain(in_order) {
            if best.is_none_or(|(_, least)| cost(reg) < least) {
                best = Some((reg, cost(reg)));
            }
            if !wished.contains(reg) && best.is_some_and(|(_, least)| least <= 0.0) {
                break;
            }
        }
        let (reg, least) = best?;
        let crowding = EVICTION_COST * bundle.cost_of_leaving(obstacles.crowds);
        (least + crowding <= bundle.weight()).then(|| (reg, obstacles.crowds + clobbers(reg)))
    }

    /// Charges a short value for the registers that it would have to leave at its last use: those
    /// that the instruction takes for something else, and those that its result, which starts as a
    /// copy of the value, cannot have.
    fn avoid_moves_at_end(&self, value: Value, interval: Interval, savings: &mut [f32]) {
        const MOST_LINKS: usize = 4;
        let mut barred = self.survey.clobbered[interval.to as usize];
        let mut end = interval.to;
        let mut link = value;
        for _ in 0..MOST_LINKS {
            let Some((next, to)) = self.successor(link, end) else {
                break;
            };
            for point in end as usize..to as usize {
                barred |= self.scratch.occupied[point] | self.survey.clobbered[point + 1];
            }
            (link, end) = (next, to);
        }
        for &(wish, weight) in self.scratch.wishes.get(value.index()) {
            if let (Wish::Fixed(reg), true) = (wish, weight > 0.0) {
                barred -= reg;
            }
        }
        for reg in barred.iter() {
            savings[reg.index()] -= MOVE_COST * self.survey.weight[interval.to as usize];
        }
    }

    /// The short value that would like to take over the register of one that ends at `end`, and its
    /// own end.
    fn successor(&self, value: Value, end: Point) -> Option<(Value, Point)> {
        const LONGEST: Point = 32;
        let mut wishes = self.scratch.wishes.get(value.index()).iter();
        let next = wishes.find_map(|&(wish, _)| match wish {
            Wish::SameAs(other) if self.survey.usage[other.index()].defined_at == end => {
                Some(other)
            }
            _ => None,
        })?;
        let is_short =
            self.merged.leader(next) == next && !self.scratch.bundles[next.index()].is_long;
        if !is_short {
            return None;
        }
        let to = self.intervals(next)?[0].to;
        Some((next, to.min(end + LONGEST)))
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
