//! Finds which value is in which register or spill slot, all through the finished code.
//!
//! It follows the trace forward, and where ways meet keeps what they all agree on. So it also knows
//! of a value that is dead but has not been overwritten, which the emitter has long forgotten.

use std::ops::Range;

use planum_ir::{Block, EntityRef, Function, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use super::Operand;
use super::check::Event;
use crate::machine::Label;

/// No more places than this are followed at once, which keeps the work linear.
const MAX_PLACES: usize = 128;
/// Each level of nested loops may take a round. Past this many, nothing is trusted at a label.
const MAX_ROUNDS: usize = 16;

/// A value is in a place all through some code.
pub(super) struct Stay {
    pub value: Value,
    pub place: Operand,
    pub code: Range<u32>,
}

type Contents = Vec<(Operand, Value)>;

struct Walk<'a> {
    func: &'a Function,
    is_wanted: &'a SecondaryMap<Value, bool>,
    arrival: &'a dyn Fn(Value) -> Option<Operand>,
    is_safe: &'a dyn Fn(Operand) -> bool,
    /// What all the ways to each label that have been seen agree on.
    at_labels: FxHashMap<Label, Contents>,
    has_changed: bool,
    is_reached: bool,
    /// What is where now, and from which offset on.
    held: Vec<(Operand, Value, u32)>,
    /// The code from the latest mark to the next.
    segment: Range<u32>,
    stays: Vec<Stay>,
}

/// `offsets` has those of the marks, and then the end. `arrival` says where a block finds a
/// parameter, and `is_safe` whether the trace tells of every write to a place.
pub(super) fn find(
    func: &Function,
    events: &[Event],
    offsets: &[u32],
    is_wanted: &SecondaryMap<Value, bool>,
    arrival: &dyn Fn(Value) -> Option<Operand>,
    is_safe: &dyn Fn(Operand) -> bool,
) -> Vec<Stay> {
    let mut walk = Walk {
        func,
        is_wanted,
        arrival,
        is_safe,
        at_labels: FxHashMap::default(),
        has_changed: false,
        is_reached: true,
        held: Vec::new(),
        segment: 0..0,
        stays: Vec::new(),
    };
    for round in 1.. {
        if round == MAX_ROUNDS {
            for known in walk.at_labels.values_mut() {
                known.clear();
            }
        }
        walk.run(events, offsets);
        if !walk.has_changed {
            break;
        }
    }
    walk.stays
}

impl Walk<'_> {
    fn run(&mut self, events: &[Event], offsets: &[u32]) {
        let mut segments = offsets.windows(2).map(|pair| pair[0]..pair[1]);
        let mut is_bound = SecondaryMap::<Block, bool>::new();
        self.has_changed = false;
        self.is_reached = true;
        self.segment = 0..0;
        self.stays.clear();
        for &event in events {
            match event {
                Event::Mark => self.segment = segments.next().expect("each mark has an offset"),
                Event::Define(value, place) => self.define(value, place),
                Event::Make(value, place) => self.put(place, Some(value)),
                Event::Copy { to, from } => {
                    let found = self.held.iter().find(|held| held.0 == from);
                    self.put(to, found.map(|held| held.1));
                }
                Event::Destroy(regs) => {
                    self.overwrite(
                        |place, _| matches!(place, Operand::Reg(reg) if regs.contains(reg)),
                    );
                }
                Event::Leave => self.overwrite(|_, _| true),
                Event::Go(label, _) => {
                    let goes_back = is_bound[Block::new(label.index())];
                    self.has_changed |= self.go(label) && goes_back;
                }
                Event::Stop => self.is_reached = false,
                Event::Bind(label) => {
                    is_bound[Block::new(label.index())] = true;
                    self.bind(label);
                }
                Event::Read(..) | Event::Name(..) => {}
            }
        }
        self.end_stays(self.segment.end, |_, _| true);
    }

    fn end_stays(&mut self, end: u32, is_lost: impl Fn(Operand, Value) -> bool) {
        let lost = self
            .held
            .extract_if(.., |&mut (place, value, _)| is_lost(place, value));
        for (place, value, start) in lost {
            if start < end {
                self.stays.push(Stay {
                    value,
                    place,
                    code: start..end,
                });
            }
        }
    }

    /// It is not known which instruction of the segment does this, so only its start is sure.
    fn overwrite(&mut self, is_lost: impl Fn(Operand, Value) -> bool) {
        self.end_stays(self.segment.end.min(self.segment.start + 1), is_lost);
    }

    fn put(&mut self, place: Operand, value: Option<Value>) {
        self.overwrite(|other, _| other == place);
        self.hold(place, value);
    }

    fn hold(&mut self, place: Operand, value: Option<Value>) {
        if let Some(value) = value
            && self.is_wanted[value]
            && (self.is_safe)(place)
            && (self.held.len() < MAX_PLACES || matches!(place, Operand::Reg(_)))
        {
            self.held.push((place, value, self.segment.end));
        }
    }

    /// Other copies are from an earlier turn of a loop.
    fn define(&mut self, value: Value, place: Operand) {
        self.overwrite(|other, old| other == place || old == value);
        self.hold(place, Some(value));
    }

    /// Says whether that changed what is known at the label.
    fn go(&mut self, label: Label) -> bool {
        if !self.is_reached {
            return false;
        }
        let held = self.held.iter().map(|&(place, value, _)| (place, value));
        let Some(known) = self.at_labels.get_mut(&label) else {
            self.at_labels.insert(label, held.collect());
            return true;
        };
        let count = known.len();
        known.retain(|&entry| held.clone().any(|other| other == entry));
        known.len() < count
    }

    fn bind(&mut self, label: Label) {
        self.go(label);
        // With no way in so far, the label is either dead or reached from further on.
        let known = self.at_labels.get(&label).cloned();
        self.is_reached = known.is_some();
        let known = known.unwrap_or_default();
        self.end_stays(self.segment.end, |place, value| {
            !known.contains(&(place, value))
        });
        for (place, value) in known {
            if self.held.iter().all(|held| held.0 != place) {
                self.held.push((place, value, self.segment.end));
            }
        }
        let block = Block::new(label.index());
        if !self.func.blocks.is_valid(block) {
            return;
        }
        for &param in self.func.params(block) {
            let home = (self.arrival)(param);
            self.end_stays(self.segment.end, |place, old| {
                Some(place) == home || old == param
            });
            if let Some(home) = home {
                self.hold(home, Some(param));
            }
        }
    }
}
