//! Works out where a debugger finds each variable, from the function's table of what the variables
//! hold and from the places of the values.

mod evaluate;

use std::collections::BTreeMap;
use std::ops::Range;

use planum_ir::debug::{Formula, Local, LocalId, Meaning, Moment, TermId, Tracking};
use planum_ir::{Align, Function, Op, Pos, PrimaryMap, SecondaryMap, Slot, Value};
use rustc_hash::FxHashMap;

use self::evaluate::{Evaluator, MAX_DETOURS, Subject};
use crate::code::{Expression, Location, PlacedVariable, SlotLocation, Step};

/// How many pairs of a binding and a run may be looked at for each run, and how many besides. Later
/// variables go without, which keeps the work linear.
const STEPS_PER_RUN: usize = 400;
const FREE_STEPS: usize = 50_000;
/// A variable is shown in no more pieces than this.
const MAX_PIECES: usize = 32;

/// A register or a spill slot.
#[derive(Clone, Copy)]
pub(crate) struct Container {
    pub place: SlotLocation,
    /// Whether a debugger can compute with its contents.
    pub is_readable: bool,
}

type Stays = Vec<(Range<u32>, Container)>;

pub(crate) struct Whereabouts<'a> {
    /// `None` for a slot that no instruction uses.
    pub slots: PrimaryMap<Slot, Option<SlotLocation>>,
    /// The slots whose contents start at the first address in them that has this alignment.
    pub rounded_slots: &'a [(Slot, Align)],
    /// For each value, in order and disjoint.
    pub stays: FxHashMap<Value, Stays>,
    /// The registers in which the function's parameters arrive.
    pub on_entry: FxHashMap<Value, u8>,
}

/// Of the places that a value is in at once, keeps the one that it came to first.
pub(crate) fn make_disjoint(stays: &mut Stays) {
    stays.sort_by_key(|(code, _)| code.start);
    let mut end = 0;
    stays.retain_mut(|(code, _)| {
        code.start = code.start.max(end);
        end = end.max(code.end);
        code.start < code.end
    });
}

/// Code that has one position.
pub(crate) struct Run {
    code: Range<u32>,
    pos: Pos,
}

/// From the position of each mark, and from their offsets followed by the end.
pub(crate) fn runs(positions: &[Pos], offsets: &[u32]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (&pos, limits) in positions.iter().zip(offsets.windows(2)) {
        match runs.last_mut() {
            Some(last) if last.pos == pos => last.code.end = limits[1],
            _ if limits[0] == limits[1] => {}
            _ => runs.push(Run {
                code: limits[0]..limits[1],
                pos,
            }),
        }
    }
    runs
}

/// The values whose places could serve to show a variable, or one of `others`.
pub(crate) fn needed_values(
    func: &Function,
    tracking: &Tracking,
    others: impl Iterator<Item = Value>,
) -> SecondaryMap<Value, bool> {
    let of_terms = tracking
        .terms
        .values()
        .filter_map(|term| match term.meaning {
            Meaning::Value(value) => Some(value),
            _ => None,
        });
    let mut is_needed = SecondaryMap::<Value, bool>::new();
    let mut level: Vec<Value> = of_terms.chain(others).collect();
    for _ in 0..=MAX_DETOURS {
        for value in std::mem::take(&mut level) {
            let value = tracking.resolve(value);
            if func.op(value).is_constant() || std::mem::replace(&mut is_needed[value], true) {
                continue;
            }
            if let Op::Build(parts) = *func.op(value) {
                level.extend(func.list(parts));
            } else if let Some(formula) = Formula::of(func, value) {
                formula.map(|operand| level.push(operand));
            }
        }
    }
    is_needed
}

/// The steps that leave a value on a debugger's stack, at an offset in the code.
pub(crate) fn compute(
    func: &Function,
    tracking: &Tracking,
    whereabouts: &Whereabouts<'_>,
    value: Value,
    offset: u32,
) -> Option<Expression> {
    let renamings = FxHashMap::default();
    let mut evaluator = Evaluator::new(func, tracking, whereabouts, &renamings);
    evaluator.go_to(offset..offset + 1);
    evaluator.number(Subject::Value(value, 0))
}

type List = Vec<(Range<u32>, Expression)>;

/// The lists of one variable, by the first byte and the end of each piece.
type Pieces = BTreeMap<(u32, u32), List>;

struct Locator<'a> {
    func: &'a Function,
    tracking: &'a Tracking,
    evaluator: Evaluator<'a>,
    steps_left: usize,
}

pub(crate) fn locate(
    func: &Function,
    tracking: &Tracking,
    whereabouts: &Whereabouts<'_>,
    runs: &[Run],
) -> Vec<PlacedVariable> {
    let mut renamings = FxHashMap::<_, Vec<_>>::default();
    for renaming in &tracking.renamings {
        renamings.entry(renaming.old).or_default().push(renaming);
    }
    for list in renamings.values_mut() {
        list.sort_by_key(|renaming| renaming.moments.start);
    }
    let mut locator = Locator {
        func,
        tracking,
        evaluator: Evaluator::new(func, tracking, whereabouts, &renamings),
        steps_left: FREE_STEPS + STEPS_PER_RUN * runs.len(),
    };
    let mut pieces = locator.follow_bindings(runs);
    let mut variables = Vec::with_capacity(tracking.locals.len());
    for (id, local) in tracking.locals.iter() {
        let location = match local.address {
            Some(address) => locator.in_memory(local, address, runs),
            None => Location::Varying(join(std::mem::take(&mut pieces[id]), local)),
        };
        variables.push(PlacedVariable {
            call: local.call,
            variable: local.variable,
            location,
        });
    }
    variables
}

fn asks_the_caller(steps: &Expression) -> bool {
    steps.iter().any(|step| matches!(step, Step::OnEntry(_)))
}

impl Locator<'_> {
    fn follow_bindings(&mut self, runs: &[Run]) -> SecondaryMap<LocalId, Pieces> {
        let tracking = self.tracking;
        let mut by_moment: Vec<(Moment, &Run)> = Vec::new();
        for run in runs {
            let lineage = tracking.lineage(tracking.sites[run.pos].moment.expand());
            by_moment.extend(lineage.map(|moment| (moment, run)));
        }
        by_moment.sort_by_key(|&(moment, _)| moment);
        let mut pieces = SecondaryMap::<LocalId, Pieces>::new();
        for binding in &tracking.bindings {
            let local = &tracking.locals[binding.local];
            let [first, end] = [binding.moments.start, binding.moments.end]
                .map(|limit| by_moment.partition_point(|&(moment, _)| moment < limit));
            let Some(left) = self.steps_left.checked_sub(end - first) else {
                continue;
            };
            self.steps_left = left;
            let Range { start, end: past } = binding.bytes;
            let list = pieces[binding.local].entry((start, past)).or_default();
            for &(moment, run) in &by_moment[first..end] {
                let subject = Subject::Term(binding.term, Some(moment));
                self.follow(local, run, list, |evaluator| match local.is_indirect {
                    true => evaluator.number(subject),
                    false => evaluator.piece(subject, past - start),
                });
            }
        }
        pieces
    }

    /// Adds to a list what `describe` gives at each offset of a run, if the local is in scope there.
    fn follow(
        &mut self,
        local: &Local,
        run: &Run,
        list: &mut List,
        describe: impl Fn(&mut Evaluator<'_>) -> Option<Expression>,
    ) {
        if !self.is_in_scope(local, run.pos) {
            return;
        }
        self.evaluator
            .set_moment(self.tracking.sites[run.pos].moment.expand());
        let mut start = run.code.start;
        while start < run.code.end {
            self.evaluator.go_to(start..run.code.end);
            let found = describe(&mut self.evaluator);
            let end = self.evaluator.holds_until();
            // In an inlined call, gdb 13 seeks the caller's values in the wrong frame.
            if let Some(steps) = found
                && (local.call == Pos::NONE || !asks_the_caller(&steps))
            {
                extend(list, start..end, steps);
            }
            start = end;
        }
    }

    fn is_in_scope(&self, local: &Local, mut pos: Pos) -> bool {
        while pos != Pos::NONE {
            let call = self.func.positions[pos]
                .inlined
                .map_or(Pos::NONE, |(_, call)| call);
            if call == local.call {
                return local.scopes.contains(&self.tracking.sites[pos].scope);
            }
            pos = call;
        }
        false
    }

    fn in_memory(&mut self, local: &Local, address: TermId, runs: &[Run]) -> Location {
        let describe = |evaluator: &mut Evaluator<'_>| {
            evaluator.object_at(Subject::Term(address, None), local.is_indirect)
        };
        self.evaluator.set_moment(None);
        self.evaluator.go_to(0..u32::MAX);
        if let Some(steps) = describe(&mut self.evaluator)
            && self.evaluator.holds_until() == u32::MAX
            && !asks_the_caller(&steps)
        {
            return Location::Fixed(steps);
        }
        let mut list = List::new();
        if let Some(left) = self.steps_left.checked_sub(runs.len()) {
            self.steps_left = left;
            for run in runs {
                self.follow(local, run, &mut list, describe);
            }
        }
        Location::Varying(list)
    }
}

fn extend(list: &mut List, code: Range<u32>, steps: Expression) {
    match list.last_mut() {
        Some((last, same)) if last.end == code.start && *same == steps => last.end = code.end,
        _ => list.push((code, steps)),
    }
}

/// Makes one list of those of the pieces.
fn join(mut pieces: Pieces, local: &Local) -> List {
    pieces.retain(|_, list| !list.is_empty());
    while pieces.len() > MAX_PIECES {
        pieces.pop_last();
    }
    let mut limits = Vec::new();
    for list in pieces.values_mut() {
        list.sort_by_key(|(code, _)| code.start);
        limits.extend(list.iter().flat_map(|(code, _)| [code.start, code.end]));
    }
    limits.sort_unstable();
    limits.dedup();
    let mut joined = List::new();
    for pair in limits.windows(2) {
        let steps = pieces_at(&pieces, pair[0], local);
        if !steps.is_empty() {
            extend(&mut joined, pair[0]..pair[1], steps);
        }
    }
    joined
}

fn pieces_at(pieces: &Pieces, offset: u32, local: &Local) -> Expression {
    let mut steps = Expression::new();
    let mut described = 0;
    for (&(start, end), list) in pieces {
        let index = list.partition_point(|(code, _)| code.end <= offset);
        if let Some((code, own)) = list.get(index)
            && code.contains(&offset)
            && start >= described
        {
            steps.extend((start > described).then(|| Step::Piece(start - described)));
            steps.extend_from_slice(own);
            described = end;
        }
    }
    if steps.last() == Some(&Step::Piece(local.size)) {
        steps.pop();
    } else if !steps.is_empty() && !local.is_indirect && described < local.size {
        steps.push(Step::Piece(local.size - described));
    }
    steps
}
