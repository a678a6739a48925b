//! What the emitter asks when it must find a register by itself: which value is wanted latest, and
//! which registers a coming instruction will destroy.

use planum_ir::{EntityRef, Function, Value};

use super::groups::Groups;
use super::survey::Survey;
use crate::RegSet;
use crate::uses::Point;

/// Further instructions seldom destroy other registers.
const MOST_CLOBBERS_READ: usize = 4;

/// It knows nothing about a function in which every value has its home to itself.
#[derive(Default)]
pub(crate) struct Foresight {
    is_known: bool,
    uses: Groups<Point>,
    clobbers: Vec<(Point, RegSet)>,
}

impl Foresight {
    pub(super) fn compute(&mut self, func: &Function, survey: &Survey, is_wanted: bool) {
        self.is_known = is_wanted;
        self.clobbers.clear();
        if !is_wanted {
            return;
        }
        let crossing = survey
            .crossing_uses
            .iter()
            .map(|&(value, _, point)| (value, point));
        let all = crossing.chain(survey.local_uses.iter().copied());
        self.uses.fill(
            func.value_count(),
            all.map(|(value, point)| (value.index(), point)),
        );
        // A folded instruction reads its operands later than where it stands.
        self.uses.sort_each();
        let clobbers = (0..).zip(survey.clobbered.iter().copied());
        self.clobbers
            .extend(clobbers.filter(|(_, regs)| !regs.is_empty()));
    }

    /// The first use in the layout that is not before `point`, or `Point::MAX` if none is left.
    /// `None` if that is not known.
    pub fn next_use(&self, value: Value, point: Point) -> Option<Point> {
        let uses = self.is_known.then(|| self.uses.get(value.index()))?;
        let next = uses.get(uses.partition_point(|&at| at < point));
        Some(next.copied().unwrap_or(Point::MAX))
    }

    /// The registers that instructions after `from` and before `to` destroy.
    pub fn clobbered_between(&self, from: Point, to: Point) -> RegSet {
        let first = self.clobbers.partition_point(|&(at, _)| at <= from);
        let coming = self.clobbers[first..].iter().take(MOST_CLOBBERS_READ);
        let within = coming.take_while(|&&(at, _)| at < to);
        within.fold(RegSet::EMPTY, |all, &(_, regs)| all | regs)
    }
}
