//! Chooses how many lanes to use, and joins the vector loops to the scalar one.
//!
//! ```text
//! tests ──> main loop ──> narrow loop ──> all done? ──> after
//!   └───────────────────────────────────────└──> scalar loop ──┘
//! ```

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::Plan;
use super::candidate::Importance;
use super::obstacle::Obstacle;
use super::stage::{Progress, Shape};
use super::streams::{CellId, Window};
use super::turn::{Home, Recurrence};
use crate::body::Body;

/// More would cost a short loop more than vectors save.
const MAX_TESTS: usize = 12;
/// What a test costs, with the arithmetic for it.
const TEST_COST: i64 = 4;
/// The step and the test of a loop.
const COUNTING_COST: u32 = 2;
/// The main loop is repeated until it costs about this much, which hides the counting.
const UNROLLED_COST: u32 = 32;
const MAX_COPIES: u32 = 4;
/// Longer turns would leave too much of a typical loop to the narrow one.
const MAX_TURNS_AT_ONCE: u32 = 64;
/// A loop of known length that costs no more than this in all is written out.
const MAX_STRAIGHT_COST: i64 = 64;
const MAX_STRAIGHT_COST_IF_MINOR: i64 = 16;
/// In a shorter loop, what is hoisted still counts. Its structs are better vectorized each by itself.
const SHORT_TURNS: i64 = 16;
/// What a loop of unknown length is priced at.
const USUAL_TURNS: i64 = 1024;
/// A counter that moves this many times as far as any address is being divided, as when a length is
/// written in bytes of 255. The quotient is seldom large.
const DIVIDING_STRIDE: u64 = 128;

impl Plan<'_> {
    /// Builds on from the cursor, and gives the shape of the main loop.
    pub(super) fn apply(mut self, body: &mut Body) -> Result<Shape, Obstacle> {
        self.check_use()?;
        let needs_last_turn = self.streams.reads_ahead || !self.knows_results(body);
        let turns = body.binary_imm(Add, self.count.turns, -i64::from(needs_last_turn));
        let known_turns = body.as_size(turns);
        if body.is_constant(turns) && known_turns.is_none() {
            return Err(Obstacle::Uncounted);
        }
        if known_turns.is_none() && self.divides_its_counter() {
            return Err(Obstacle::TooFewTurns);
        }
        let mut chosen = self.choose_lanes(body, known_turns);
        // Apart, members may do with fewer kinds of instruction, such as no shift by several counts.
        if chosen.is_err() && self.members.take().is_some() {
            chosen = self.choose_lanes(body, known_turns);
        }
        let (lanes, cost) = chosen?;
        let shapes = self.choose_shapes(body, lanes, cost, known_turns);
        let tests = self.tests(body, lanes)?;
        if tests.len() > MAX_TESTS || tests.iter().any(|&test| body.is_constant(test)) {
            return Err(Obstacle::TooManyTests);
        }
        let saving = i64::from(lanes * self.candidate.cost) - i64::from(cost);
        let overhead = TEST_COST * (tests.len() + self.turn.carried.len()) as i64;
        if known_turns
            .is_some_and(|turns| (turns / i64::from(lanes)).saturating_mul(saving) <= overhead)
        {
            return Err(Obstacle::TooFewTurns);
        }
        let scalar = self.add_way_into_scalar_loop(body);
        self.guard(body, turns, shapes[shapes.len() - 1], &tests, scalar);
        let mut progress = self.first_progress(body);
        for (number, &shape) in shapes.iter().enumerate() {
            let is_only = number == 0 && shapes.len() == 1;
            progress = self.add_optional_stage(body, shape, &progress, turns, is_only);
        }
        self.leave(body, &progress, scalar, needs_last_turn);
        self.mark_scalar_loop_brief(body);
        Ok(shapes[0])
    }

    fn divides_its_counter(&self) -> bool {
        let streams = self.streams.streams.values();
        let longest_step = streams.map(|stream| stream.step.unsigned_abs()).max();
        longest_step.is_some_and(|step| self.count.stride() / step.max(1) >= DIVIDING_STRIDE)
    }

    fn check_use(&self) -> Result<(), Obstacle> {
        if self.candidate.importance == Importance::Cold {
            return Err(Obstacle::Cold);
        }
        let is_total = |recurrence| matches!(recurrence, Recurrence::Total(_));
        let has_total = self
            .turn
            .carried
            .iter()
            .any(|carried| is_total(carried.recurrence));
        // A loop that only moves bytes is mostly a short, overlapping copy in a decompressor.
        // It may move them a word at a time.
        let moves_bytes = |store: &Window| {
            let is_source = |load: &Window| {
                let step = |window: &Window| self.streams.streams[window.stream].step;
                load.fields == store.fields && step(load) == step(store)
            };
            (store.lane == Lane::I8 || store.access.align == Align::BYTE)
                && !self.streams.suspects.is_empty()
                && self.streams.loads.iter().any(is_source)
        };
        if !has_total && self.streams.stores.iter().all(moves_bytes) {
            return Err(Obstacle::NothingToGain);
        }
        Ok(())
    }

    /// The number of lanes that makes a turn cheapest, and what so many turns then cost.
    fn choose_lanes(
        &mut self,
        body: &mut Body,
        known_turns: Option<i64>,
    ) -> Result<(u32, u32), Obstacle> {
        let windows = || self.streams.loads.iter().chain(&self.streams.stores);
        let totals = self
            .turn
            .carried
            .iter()
            .map(|carried| body.size_of(carried.ty));
        let sizes = windows().map(|window| window.lane.bytes()).chain(totals);
        let widest = self.machine.bytes / sizes.min().unwrap_or(1);
        let is_short = known_turns.is_some_and(|turns| turns < SHORT_TURNS);
        if is_short
            && self
                .streams
                .stores
                .iter()
                .any(|store| store.fields.len() > 1)
        {
            return Err(Obstacle::TooFewTurns);
        }
        let turns = known_turns.map_or(USUAL_TURNS, |turns| turns.min(USUAL_TURNS)) as u32;
        let scalar_cost = self.candidate.cost;
        let total =
            |(lanes, cost): (u32, u32)| turns / lanes * (cost + 1) + turns % lanes * scalar_cost;
        let mut best = Err(Obstacle::TooFewTurns);
        for lanes in (1..=(2 * widest).ilog2()).map(|log| 1 << log) {
            if turns < lanes || lanes > widest && best.is_ok() {
                break;
            }
            if let Err(dependence) = self.streams.check_distances(lanes) {
                return best.map_err(|_| dependence);
            }
            let price = self
                .price(body, lanes, !is_short)
                .ok_or(Obstacle::NoInstruction);
            best = match (price.and_then(|cost| self.weigh(body, lanes, cost)), best) {
                (Ok(new), Ok(old)) if total(new) >= total(old) => best,
                (Err(_), Ok(_)) => best,
                (priced, _) => priced,
            };
        }
        best
    }

    /// Vectors must save a quarter, since the costs are rough and entering the loop costs too.
    fn weigh(&self, body: &Body, lanes: u32, cost: u32) -> Result<(u32, u32), Obstacle> {
        if 4 * (cost + COUNTING_COST) > 3 * lanes * self.cost_to_beat(body) {
            return Err(Obstacle::Unprofitable);
        }
        Ok((lanes, cost))
    }

    /// What a scalar turn costs. If each element is accessed by itself anyway, the counting is left
    /// out: to save only that is to unroll, which does not pay for a loop that may be short.
    fn cost_to_beat(&self, body: &Body) -> u32 {
        /// The step, the comparison and the branch.
        const SCALAR_COUNTING_COST: u32 = 3;
        let windows = || self.streams.loads.iter().chain(&self.streams.stores);
        let is_scattered =
            windows().next().is_some() && !windows().any(|window| self.streams.is_dense(window));
        if is_scattered && !body.is_constant(self.count.turns) {
            return self.candidate.cost.saturating_sub(SCALAR_COUNTING_COST);
        }
        self.candidate.cost
    }

    /// The main loop, and perhaps a narrower one for what that leaves.
    fn choose_shapes(
        &mut self,
        body: &mut Body,
        lanes: u32,
        cost: u32,
        known_turns: Option<i64>,
    ) -> Vec<Shape> {
        let rounds = known_turns.map(|turns| turns / i64::from(lanes));
        let most_copies = MAX_COPIES.min(MAX_TURNS_AT_ONCE / lanes);
        let is_minor = self.candidate.importance == Importance::Minor;
        let straight_cost = if is_minor {
            MAX_STRAIGHT_COST_IF_MINOR
        } else {
            MAX_STRAIGHT_COST
        };
        let copies = match rounds {
            Some(rounds) if rounds.saturating_mul(cost.into()) <= straight_cost => rounds as u32,
            _ if is_minor => return vec![Shape { lanes, copies: 1 }],
            _ => {
                1 << (UNROLLED_COST / cost.max(1))
                    .clamp(1, most_copies.max(1))
                    .ilog2()
            }
        };
        let main = Shape { lanes, copies };
        let left = known_turns.map_or(main.turns() - 1, |turns| turns % main.turns());
        // The narrow loop is worth its code if it can run at least twice, and runs at most 7 times.
        let mut narrow_lanes = [4, 8, 16]
            .into_iter()
            .chain([2])
            .filter(|&narrow| narrow <= lanes && (2..8).contains(&(left / i64::from(narrow))));
        let narrow = narrow_lanes.find(|&narrow| {
            let price = self.price(body, narrow, true);
            price.is_some_and(|cost| self.weigh(body, narrow, cost).is_ok())
        });
        let narrow = narrow.map(|lanes| Shape { lanes, copies: 1 });
        [main].into_iter().chain(narrow).collect()
    }
}

/// The blocks around the vector loops.
impl Plan<'_> {
    /// A new preheader for the scalar loop, with the same parameters.
    fn add_way_into_scalar_loop(&self, body: &mut Body) -> Block {
        let cursor = body.cursor();
        let scalar = body.new_block();
        let params = body.copy_params(self.candidate.header, scalar);
        body.move_into(scalar);
        body.jump(self.candidate.header, &params);
        body.return_to(cursor);
        scalar
    }

    /// Leaves the cursor where there are enough turns, and all tests have passed.
    fn guard(&self, body: &mut Body, turns: Value, least: Shape, tests: &[Value], scalar: Block) {
        let initial = body.edge_args(self.candidate.entry.edge).to_vec();
        let first_turn = body.size(0);
        let is_long_enough = body.compare_imm(IntCond::UGe, turns, least.turns());
        let is_counted = self.count.goes_on_after(body, first_turn);
        for &test in [is_long_enough, is_counted].iter().chain(tests) {
            let next = body.new_block();
            let likely = if test == is_long_enough {
                Likely::Unknown
            } else {
                Likely::Then
            };
            body.branch_with(test, [(next, &[]), (scalar, &initial)], likely);
            body.move_into(next);
        }
    }

    fn first_progress(&self, body: &mut Body) -> Progress {
        let turns = body.size(0);
        let first = |home| match home {
            Home::Param(param) => self.candidate.first_value(body, param),
            Home::Cell(id) => {
                let cell = &self.streams.cells[id];
                body.load_at(cell.ty, self.start_of(id), cell.offset, cell.access)
            }
        };
        let homes = self.turn.carried.iter().map(|carried| carried.home);
        Progress {
            turns,
            carried: homes.map(first).collect(),
        }
    }

    fn start_of(&self, cell: CellId) -> Value {
        self.streams.streams[self.streams.cells[cell].stream].start
    }

    /// A vector loop for as many of the turns as it can take, which may be none.
    fn add_optional_stage(
        &mut self,
        body: &mut Body,
        shape: Shape,
        start: &Progress,
        turns: Value,
        is_sure_to_run: bool,
    ) -> Progress {
        // The turns of a stage are a power of two, unless all numbers here are constants.
        let left = body.binary(Sub, turns, start.turns);
        let end = match body.as_int(left) {
            Some(left) => body.binary_imm(Add, start.turns, left - left % shape.turns()),
            None => body.binary_imm(And, turns, -shape.turns()),
        };
        if is_sure_to_run || body.is_constant(end) {
            if end == start.turns {
                return start.clone();
            }
            return self.add_stage(body, shape, start, end);
        }
        let stage = body.new_block();
        let join = body.new_block();
        let has_turns = body.compare(IntCond::Ne, end, start.turns);
        body.branch_with(
            has_turns,
            [(stage, &[]), (join, &start.carried)],
            Likely::Unknown,
        );
        body.move_into(stage);
        let reached = self.add_stage(body, shape, start, end);
        body.jump(join, &reached.carried);
        body.move_into(join);
        let types = self.turn.carried.iter().map(|carried| carried.ty);
        Progress {
            turns: end,
            carried: types.map(|ty| body.add_param(join, ty)).collect(),
        }
    }

    /// Otherwise it would seem as busy as the vector loop, and take registers from that.
    fn mark_scalar_loop_brief(&self, body: &mut Body) {
        let test = body.terminator(self.candidate.latch.from);
        if let Op::Branch { edges, likely, .. } = body.op_mut(test) {
            *likely = if edges.get(0) == self.candidate.exit {
                Likely::Then
            } else {
                Likely::Otherwise
            };
        }
    }

    /// Whether all that is used after the loop is what another turn would start with.
    fn knows_results(&self, body: &Body) -> bool {
        let nexts = body.edge_args(self.candidate.latch.edge);
        let mut results = body.edge_args(self.candidate.exit).iter();
        results.all(|result| nexts.contains(result))
    }

    /// Goes on to the scalar loop, or past it if no turn is left.
    fn leave(&self, body: &mut Body, progress: &Progress, scalar: Block, needs_last_turn: bool) {
        let mut args = body.params(self.candidate.header).to_vec();
        for (carried, &value) in self.turn.carried.iter().zip(&progress.carried) {
            match carried.home {
                Home::Param(param) => replace_in(&mut args, param, value),
                Home::Cell(id) => {
                    let cell = &self.streams.cells[id];
                    body.store_at(value, self.start_of(id), cell.offset, cell.access);
                }
            }
        }
        for (param, evolution) in &self.turn.counters {
            let value = evolution.emit_at(body, progress.turns, body.ty(*param));
            replace_in(&mut args, *param, value);
        }
        if needs_last_turn {
            body.jump(scalar, &args);
            return;
        }
        let nexts = body.edge_args(self.candidate.latch.edge);
        let result_of = |result| Some(args[nexts.iter().position(|next| next == result)?]);
        let results: Vec<Value> = body
            .edge_args(self.candidate.exit)
            .iter()
            .filter_map(result_of)
            .collect();
        let after = body.edges[self.candidate.exit].target;
        let last_turn = body.binary_imm(Add, progress.turns, -1);
        let goes_on = self.count.goes_on_after(body, last_turn);
        body.branch_with(
            goes_on,
            [(scalar, &args), (after, &results)],
            Likely::Unknown,
        );
    }
}

fn replace_in(values: &mut [Value], old: Value, new: Value) {
    for value in values.iter_mut().filter(|value| **value == old) {
        *value = new;
    }
}
