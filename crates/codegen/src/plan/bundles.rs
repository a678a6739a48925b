//! Merges block parameters with their arguments, so that edges need no moves.

use planum_ir::{EntityRef, Function, Value};
use rustc_hash::FxHashMap;

use super::liveness::{Interval, Liveness};
use super::survey::{Survey, Wish};
use crate::uses::Point;

#[derive(Default)]
pub(super) struct Bundles {
    /// A leader is its own. That of a bundle with several members is a parameter.
    leaders: Vec<Value>,
    /// The intervals of each bundle with several members.
    merged: FxHashMap<Value, Vec<Interval>>,
}

impl Bundles {
    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.leaders[value.index()]
    }

    pub fn is_alone(&self, value: Value) -> bool {
        self.leader(value) == value && !self.merged.contains_key(&value)
    }

    #[inline]
    pub fn intervals<'a>(
        &'a self,
        leader: Value,
        func: &Function,
        liveness: &'a Liveness,
    ) -> Option<&'a [Interval]> {
        let merged = matches!(func.op(leader), planum_ir::Op::Param)
            .then(|| self.merged.get(&leader))
            .flatten();
        merged.map(Vec::as_slice).or_else(|| liveness.of(leader))
    }

    pub fn compute(&mut self, func: &Function, survey: &mut Survey, liveness: &Liveness) {
        self.leaders.clear();
        self.leaders.extend((0..func.value_count()).map(Value::new));
        self.merged.clear();
        survey.arguments.sort_by(|a, b| b.2.total_cmp(&a.2));
        let mut budget = 64 * func.value_count();
        for &(param, arg, weight) in &survey.arguments {
            let a = self.find(param);
            let b = self.find(arg);
            if [param, arg]
                .iter()
                .any(|&value| spans_any(liveness, value, &survey.second_returns))
            {
                continue;
            }
            if a != b
                && !self.merge(func, liveness, (a, b), &mut budget)
                && func.block_of(arg).is_some()
            {
                survey.wishes.extend([
                    (param, Wish::SameAs(arg), weight),
                    (arg, Wish::SameAs(param), weight),
                ]);
            }
        }
        for &value in &survey.order {
            self.leaders[value.index()] = self.find(value);
        }
    }

    fn find(&mut self, mut value: Value) -> Value {
        while self.leader(value) != value {
            self.leaders[value.index()] = self.leader(self.leader(value));
            value = self.leader(value);
        }
        value
    }

    /// Merges the bundle of an argument into that of a parameter, unless they are live at once.
    fn merge(
        &mut self,
        func: &Function,
        liveness: &Liveness,
        (param, arg): (Value, Value),
        budget: &mut usize,
    ) -> bool {
        let (Some(a), Some(b)) = (
            self.intervals(param, func, liveness),
            self.intervals(arg, func, liveness),
        ) else {
            return false;
        };
        let (large, small) = if a.len() >= b.len() {
            (param, arg)
        } else {
            (arg, param)
        };
        let (long, short) = if large == param { (a, b) } else { (b, a) };
        let Some(rest) = budget.checked_sub(short.len()) else {
            return false;
        };
        *budget = rest;
        let meets = |one: &Interval| {
            long.get(long.partition_point(|other| other.to <= one.from))
                .is_some_and(|other| other.from < one.to)
        };
        if short.iter().any(meets) {
            return false;
        }
        let mut take = |leader: Value| {
            self.merged
                .remove(&leader)
                .unwrap_or_else(|| liveness.of(leader).unwrap_or_default().to_vec())
        };
        let mut intervals = take(large);
        let added = take(small);
        for interval in added {
            intervals.insert(
                intervals.partition_point(|other| other.from < interval.from),
                interval,
            );
        }
        self.leaders[arg.index()] = param;
        self.merged.insert(param, intervals);
        true
    }
}

/// A value that a second return of `setjmp` needs keeps its spill slot to itself, since the code
/// between the two returns does not know that it is still live.
fn spans_any(liveness: &Liveness, value: Value, points: &[Point]) -> bool {
    let spans = |interval: &Interval| {
        let next = points.partition_point(|&point| point <= interval.from);
        points.get(next).is_some_and(|&point| point < interval.to)
    };
    !points.is_empty()
        && liveness
            .of(value)
            .is_some_and(|intervals| intervals.iter().any(spans))
}
