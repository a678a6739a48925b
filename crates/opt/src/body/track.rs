//! Tells the debugger's table of the two things that it cannot find out by itself: that a variable
//! has become values, and that code has been copied. `planum_ir::debug::Tracking` has the idea.
//!
//! Without `-g` there is no table, and all of this returns at once. It changes only positions.

use std::ops::Range;

use planum_ir::debug::{Binding, LocalId, Moment, Renaming, Site, Term, TermId, Tracking};
use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Body;
use super::ssa::SsaBuilder;

fn table(func: &mut Function) -> &mut Tracking {
    func.tracking
        .as_mut()
        .expect("the caller has seen that there is a table")
}

fn term_for(func: &mut Function, value: Value) -> TermId {
    let bits = Term::bits_of(func, value);
    table(func).term_for(value, bits)
}

/// Gives positions new moments, and shares those as far as it may.
#[derive(Default)]
struct Stamper {
    /// The latest moment, after the one that it refines.
    moment: Option<(Option<Moment>, Moment)>,
    /// The latest position, after the one that it replaces.
    pos: Option<(Pos, Pos)>,
}

impl Stamper {
    fn stamp(&mut self, func: &mut Function, old: Pos) -> Pos {
        match self.pos {
            _ if old == Pos::NONE => return old,
            Some((known, new)) if known == old => return new,
            _ => {}
        }
        let new = func.positions.push(func.positions[old]);
        let table = table(func);
        let Site {
            scope,
            moment: earlier,
        } = table.sites[old];
        let moment = match self.moment {
            Some((known, moment)) if known == earlier.expand() => moment,
            _ => table.earlier.push(earlier),
        };
        table.sites[new] = Site {
            scope,
            moment: moment.into(),
        };
        self.moment = Some((earlier.expand(), moment));
        self.pos = Some((old, new));
        new
    }

    fn stamp_inst(&mut self, func: &mut Function, inst: Value) {
        let pos = self.stamp(func, func.pos_of(inst));
        func.set_pos(inst, pos);
    }
}

/// New moments for a whole function, in the preorder of its dominator tree. So what a block
/// dominates has one range of them.
struct Timeline {
    /// The first moment of each block, by its index in the preorder, and then the end.
    starts: Vec<Moment>,
    /// The moment that starts with each of the instructions that change a variable.
    changes: FxHashMap<Value, Moment>,
}

impl Timeline {
    fn new(body: &mut Body, changes_variable: impl Fn(&Body, Value) -> bool) -> Timeline {
        let mut starts = Vec::new();
        let mut changes = FxHashMap::default();
        let old_start = body.function.pos;
        for &block in body.doms().preorder() {
            let start = table(body).earlier.next_key();
            starts.push(start);
            let mut stamper = Stamper::default();
            // The stores of the parameters count from the function's first instruction on.
            let mut is_prologue = block == body.entry();
            if is_prologue {
                body.function.pos = stamper.stamp(body, old_start);
            }
            body.edit_block(block, |body, inst| {
                is_prologue &= body.pos_of(inst) == old_start;
                if changes_variable(body, inst) {
                    let next = table(body).earlier.next_key();
                    changes.insert(inst, if is_prologue { start } else { next });
                    if !is_prologue {
                        stamper = Stamper::default();
                    }
                }
                stamper.stamp_inst(body, inst);
            });
        }
        starts.push(table(body).earlier.next_key());
        Timeline { starts, changes }
    }

    /// Turns the moments from which on something has a value into the ranges in which it does.
    /// Of two changes at one moment the later counts.
    fn ranges(
        &self,
        mut changes: Vec<(Moment, Option<Value>)>,
    ) -> Vec<(Range<Moment>, Option<Value>)> {
        changes.sort_by_key(|&(moment, _)| moment);
        changes.dedup_by_key(|&mut (_, value)| value);
        let ends = changes.iter().skip(1).map(|&(moment, _)| moment);
        let ends = ends.chain(self.starts.last().copied());
        let ranges = changes
            .iter()
            .zip(ends)
            .map(|(&(start, value), end)| (start..end, value));
        ranges.filter(|(range, _)| !range.is_empty()).collect()
    }
}

/// The variables whose slots are being turned into values.
pub struct Promotion {
    timeline: Timeline,
    locals: FxHashMap<Slot, SmallVec<[LocalId; 1]>>,
}

/// What becomes of a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Stays,
    Promoted,
    /// It goes, and not all that was written to it is known.
    Lost,
}

impl Promotion {
    /// `None` if no variable is in any of those slots.
    pub fn begin(
        body: &mut Body,
        fate: impl Fn(Slot) -> Fate,
        stored_slot: impl Fn(&Body, Value) -> Option<Slot>,
    ) -> Option<Promotion> {
        body.refresh_tracking();
        let table = body.tracking.as_mut()?;
        let mut locals = FxHashMap::<Slot, SmallVec<_>>::default();
        for local in table.locals.keys() {
            let Some(slot) = table.slot_of(local) else {
                continue;
            };
            if fate(slot) != Fate::Stays {
                table.locals[local].address = None;
            }
            if fate(slot) == Fate::Promoted {
                locals.entry(slot).or_default().push(local);
            }
        }
        if locals.is_empty() {
            return None;
        }
        let changes_variable = |body: &Body, inst| {
            stored_slot(body, inst).is_some_and(|slot| locals.contains_key(&slot))
        };
        let timeline = Timeline::new(body, changes_variable);
        Some(Promotion { timeline, locals })
    }

    /// The moment from which on a store counts, if it is to a variable.
    pub fn moment_of(&self, store: Value) -> Option<Moment> {
        self.timeline.changes.get(&store).copied()
    }

    /// Records the values of some bytes of a slot. `ssa` has just been given their definitions.
    pub fn bind(
        &self,
        body: &mut Body,
        ssa: &mut SsaBuilder,
        (slot, bytes): (Slot, Range<u32>),
        stores: &[(Moment, Value)],
    ) {
        let stretches = ssa.stretches().into_iter();
        let mut changes: Vec<_> = stretches
            .map(|stretch| (self.timeline.starts[stretch.from], stretch.at_start))
            .collect();
        changes.extend(stores.iter().map(|&(moment, value)| (moment, Some(value))));
        for (moments, value) in self.timeline.ranges(changes) {
            let Some(value) = value else { continue };
            let term = term_for(body, value);
            for &local in &self.locals[&slot] {
                let (moments, bytes) = (moments.clone(), bytes.clone());
                table(body).bindings.push(Binding {
                    moments,
                    local,
                    bytes,
                    term,
                });
            }
        }
    }
}

/// The values that variables depend on, in blocks that have been copied.
pub struct Duplication(Timeline);

impl Duplication {
    /// `None` if no variable depends on any of those values.
    pub fn begin(
        body: &mut Body,
        mut originals: impl Iterator<Item = Value>,
    ) -> Option<Duplication> {
        body.refresh_tracking();
        let is_watched = originals.any(|original| is_watched(body, original));
        is_watched.then(|| Duplication(Timeline::new(body, |_, _| false)))
    }

    /// Records which copy counts where. `ssa` has just been given them all.
    pub fn rename(&self, body: &mut Body, ssa: &mut SsaBuilder, original: Value) {
        let old = term_for(body, original);
        let stretches = ssa.stretches().into_iter();
        let changes = stretches.map(|stretch| (self.0.starts[stretch.from], stretch.at_end));
        for (moments, value) in self.0.ranges(changes.collect()) {
            let new = match value {
                Some(value) if value == original => continue,
                Some(value) => term_for(body, value),
                None => table(body).terms.push(Term::UNKNOWN),
            };
            table(body).renamings.push(Renaming { moments, old, new });
        }
    }
}

/// Whether a variable depends on a value. The table must have been refreshed in this pass.
pub fn is_watched(func: &Function, value: Value) -> bool {
    func.tracking
        .as_ref()
        .is_some_and(|table| table.known_term(value).is_some())
}

/// For straight code that has been copied, and whose values no other code sees. `copies` pairs
/// each value with its copy, and the instructions among those are in order. The table must have been
/// refreshed in this pass.
pub fn note_copies(func: &mut Function, copies: &[(Value, Value)]) {
    let start = table(func).earlier.next_key();
    let mut stamper = Stamper::default();
    for &(original, copy) in copies {
        if *func.op(original) != Op::Param {
            stamper.stamp_inst(func, copy);
        }
    }
    let end = table(func).earlier.next_key();
    for &(original, copy) in copies {
        if let Some(old) = table(func).known_term(original) {
            let new = term_for(func, copy);
            table(func).renamings.push(Renaming {
                moments: start..end,
                old,
                new,
            });
        }
    }
}
