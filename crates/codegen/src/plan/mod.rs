//! Global register allocation: a home for each value, which the emitter then follows.
//!
//! 1. One walk weighs each value by the frequency of its uses, and notes which registers it would
//!    like.
//! 2. Live ranges are found by walking back from each use to the definition.
//! 3. A block parameter and its arguments are merged into a bundle where their ranges do not meet.
//! 4. Bundles that cross a block or a call choose first, the heaviest first; then the rest, in
//!    order.
//!
//! No range is split here. A home that a call destroys, or that a crowded block needs for other
//! values, is only a cost: the emitter stores the value there and loads it again when it is next
//! wanted. So cold code never decides what hot code gets.
//!
//! Each step has a budget in proportion to the function. A value that exceeds it lives in memory.

mod bundles;
mod choose;
mod foresight;
mod groups;
mod liveness;
mod survey;

use planum_ir::{Block, EntityRef, Value, refill};

use crate::machine::Inputs;
use crate::uses::{Point, Uses};
use crate::{Machine, RegSet};
use bundles::Bundles;
use foresight::Foresight;
use groups::Groups;
use liveness::Liveness;
use survey::Survey;

#[derive(Default)]
pub(crate) struct Plan {
    survey: Survey,
    liveness: Liveness,
    bundles: Bundles,
    chooser: choose::Scratch,
    homed_at_entry: Groups<Value>,
    pub foresight: Foresight,
    /// The callee-saved registers that are homes.
    pub saved: RegSet,
}

impl Plan {
    /// Fills in the homes in `uses`.
    pub fn compute<M: Machine>(&mut self, machine: &M, inputs: Inputs<'_>, uses: &mut Uses) {
        let func = inputs.func;
        self.survey.compute(machine, inputs, uses);
        self.liveness.compute(func, uses, &self.survey);
        self.bundles.compute(func, &mut self.survey, &self.liveness);
        self.choose_homes::<M>(func, uses, inputs.reserved.usable);
        let homed = self
            .liveness
            .live_in
            .iter()
            .filter(|(_, value)| uses.values[value.index()].home.is_some());
        self.homed_at_entry.fill(
            func.blocks.len(),
            homed.map(|&(block, value)| (block.index(), value)),
        );
    }

    /// The values with homes that are live into a block where paths join, other than its
    /// parameters.
    #[inline]
    pub fn homed_at_entry(&self, block: Block) -> &[Value] {
        self.homed_at_entry.get(block.index())
    }

    /// The value whose spill slot `value` shares.
    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.bundles.leader(value)
    }

    pub fn is_alone(&self, value: Value) -> bool {
        self.bundles.is_alone(value)
    }

    /// The end of the range of a crossing value that holds or follows `point`.
    #[inline]
    pub fn live_until(&self, value: Value, point: Point) -> Point {
        let Some(ranges) = self.liveness.of(value) else {
            return Point::MAX;
        };
        ranges
            .get(ranges.partition_point(|range| range.to < point))
            .map_or(0, |range| range.to)
    }

    /// Whether a crossing value may be live at the start of the block at `point`.
    #[inline]
    pub fn is_live_at(&self, value: Value, point: Point) -> bool {
        let Some(ranges) = self.liveness.of(value) else {
            return true;
        };
        ranges
            .get(ranges.partition_point(|range| range.to <= point))
            .is_some_and(|range| range.from <= point)
    }
}
