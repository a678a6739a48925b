//! Carries what is known of variables over to a copy of their function.
//!
//! This is where the table catches up with the passes. A term whose value was replaced follows it,
//! one whose value was removed becomes a formula, and what no position needs any more is left behind.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{
    Binding, Formula, Local, LocalId, Meaning, Moment, Renaming, Site, Term, TermId, Tracking,
};
use crate::{Function, Pos, Slot, Value};

/// A debugger is not asked to compute a formula that is deeper than this.
const MAX_DEPTH: u32 = 12;

/// What became of a function's things in the copy. `None` is for what was not copied.
pub struct Renumbering<'a> {
    pub value: &'a dyn Fn(Value) -> Option<Value>,
    pub slot: &'a dyn Fn(Slot) -> Option<Slot>,
    pub pos: &'a dyn Fn(Pos) -> Option<Pos>,
    /// The position of the call, if the copy is inlined, or else `Pos::NONE`.
    pub call: Pos,
}

struct Carrier<'a> {
    func: &'a Function,
    from: &'a Tracking,
    to: &'a mut Tracking,
    map: &'a Renumbering<'a>,
    /// For each old moment and for the end, the first new moment from there on.
    boundaries: Vec<Moment>,
    is_renamed: SecondaryMap<TermId, bool>,
    terms: SecondaryMap<TermId, Option<TermId>>,
    lost_values: FxHashMap<Value, TermId>,
}

impl Function {
    /// Brings the terms up to date with the code.
    pub fn refresh_tracking(&mut self) {
        let Some(old) = self.tracking.take() else {
            return;
        };
        let map = Renumbering {
            value: &|value| self.block_of(value).map(|_| value),
            slot: &Some,
            pos: &Some,
            call: Pos::NONE,
        };
        let mut new = Tracking::default();
        new.carry(self, &old, &map);
        new.successors = old.successors;
        self.tracking = Some(Box::new(new));
    }
}

impl Tracking {
    /// Adds what `from` says of `func`, whose code has been copied into this table's function.
    pub fn carry(&mut self, func: &Function, from: &Tracking, map: &Renumbering<'_>) {
        let mut carrier = Carrier {
            func,
            from,
            to: self,
            map,
            boundaries: Vec::new(),
            is_renamed: SecondaryMap::new(),
            terms: SecondaryMap::new(),
            lost_values: FxHashMap::default(),
        };
        carrier.moments();
        for renaming in &from.renamings {
            if carrier.range(&renaming.moments).is_some() {
                carrier.is_renamed[renaming.old] = true;
            }
        }
        carrier.locals();
        carrier.renamings();
    }
}

impl Carrier<'_> {
    /// The moments that some position has, and of which something is said.
    fn needed_moments(&self) -> Vec<bool> {
        let from = self.from;
        let mut is_needed = vec![false; from.earlier.len()];
        for (pos, site) in from.sites.iter() {
            if (self.map.pos)(pos).is_none() {
                continue;
            }
            for moment in from.lineage(site.moment.expand()) {
                if std::mem::replace(&mut is_needed[moment.index()], true) {
                    break;
                }
            }
        }
        let mut changes = vec![0i32; from.earlier.len() + 1];
        let of_bindings = from.bindings.iter().map(|binding| &binding.moments);
        for range in of_bindings.chain(from.renamings.iter().map(|renaming| &renaming.moments)) {
            changes[range.start.index()] += 1;
            changes[range.end.index()] -= 1;
        }
        let mut open_ranges = 0;
        for (is_needed, change) in is_needed.iter_mut().zip(changes) {
            open_ranges += change;
            *is_needed &= open_ranges > 0;
        }
        is_needed
    }

    fn moments(&mut self) {
        let at_call = self.to.sites[self.map.call].moment.expand();
        let mut copies: Vec<Option<Moment>> = Vec::with_capacity(self.from.earlier.len());
        let copy_of = |copies: &[Option<Moment>], old: Option<Moment>| {
            old.map_or(at_call, |old| copies[old.index()])
        };
        for (earlier, is_needed) in self.from.earlier.values().zip(self.needed_moments()) {
            self.boundaries.push(self.to.earlier.next_key());
            let mut copy = copy_of(&copies, earlier.expand());
            if is_needed {
                copy = Some(self.to.earlier.push(copy.into()));
            }
            copies.push(copy);
        }
        self.boundaries.push(self.to.earlier.next_key());
        for pos in self.func.positions.keys().skip(1) {
            if let Some(copy) = (self.map.pos)(pos) {
                let Site { scope, moment } = self.from.sites[pos];
                let moment = copy_of(&copies, moment.expand()).into();
                self.to.sites[copy] = Site { scope, moment };
            }
        }
    }

    fn range(&self, old: &Range<Moment>) -> Option<Range<Moment>> {
        let new = self.boundaries[old.start.index()]..self.boundaries[old.end.index()];
        (!new.is_empty()).then_some(new)
    }

    fn locals(&mut self) {
        let from = self.from;
        let mut copies = SecondaryMap::<LocalId, Option<LocalId>>::new();
        for (id, local) in from.locals.iter() {
            let call = match local.call {
                Pos::NONE => Some(self.map.call),
                call => (self.map.pos)(call),
            };
            if let Some(call) = call {
                let address = local.address.and_then(|address| self.known_term(address));
                copies[id] = Some(self.to.locals.push(Local {
                    call,
                    address,
                    ..local.clone()
                }));
            }
        }
        for binding in &from.bindings {
            if let Some(local) = copies[binding.local]
                && let Some(moments) = self.range(&binding.moments)
                && let Some(term) = self.known_term(binding.term)
            {
                let bytes = binding.bytes.clone();
                self.to.bindings.push(Binding {
                    moments,
                    local,
                    bytes,
                    term,
                });
            }
        }
    }

    /// Only those of terms that are still in use. A term that one renaming gives may be the subject
    /// of a later one, so the order of the list matters.
    fn renamings(&mut self) {
        for renaming in &self.from.renamings {
            if let Some(old) = self.terms[renaming.old]
                && let Some(moments) = self.range(&renaming.moments)
            {
                let new = self.term(renaming.new, 0);
                self.to.renamings.push(Renaming { moments, old, new });
            }
        }
    }

    fn known_term(&mut self, old: TermId) -> Option<TermId> {
        let new = self.term(old, 0);
        let is_lost = matches!(self.to.terms[new].meaning, Meaning::Unknown);
        (!is_lost).then_some(new)
    }

    fn term(&mut self, old: TermId, depth: u32) -> TermId {
        if let Some(known) = self.terms[old] {
            return known;
        }
        let Term { bits, meaning } = self.from.terms[old];
        let mut new = match meaning {
            // A pass may have narrowed the instruction where it stands.
            Meaning::Value(value) if Term::bits_of(self.func, value) == bits => {
                self.value(value, depth)
            }
            Meaning::Formula(formula) if depth < MAX_DEPTH => {
                let formula = formula.map(|operand| self.term(operand, depth + 1));
                self.formula(formula, bits)
            }
            _ => self.to.terms.push(Term::UNKNOWN),
        };
        // Others may now share that term, and they are not renamed.
        if self.is_renamed[old] {
            let meaning = Meaning::Formula(Formula::Same(new));
            new = self.to.terms.push(Term { bits, meaning });
        }
        self.terms[old] = Some(new);
        new
    }

    fn value(&mut self, old: Value, depth: u32) -> TermId {
        let old = self.from.resolve(old);
        let bits = Term::bits_of(self.func, old);
        if !self.func.op(old).is_constant()
            && let Some(copy) = (self.map.value)(old)
        {
            return self.to.term_for(copy, bits);
        }
        if let Some(&known) = self.lost_values.get(&old) {
            return known;
        }
        let formula = match Formula::of(self.func, old) {
            Some(formula) if depth < MAX_DEPTH => formula,
            _ => return self.to.terms.push(Term::UNKNOWN),
        };
        let formula = formula.map(|operand| self.value(operand, depth + 1));
        let new = self.formula(formula, bits);
        self.lost_values.insert(old, new);
        new
    }

    /// The operands are new terms already, but a slot is still the old one.
    fn formula(&mut self, mut formula: Formula<TermId>, bits: u32) -> TermId {
        let mut is_lost = false;
        formula
            .map(|operand| is_lost |= matches!(self.to.terms[operand].meaning, Meaning::Unknown));
        match &mut formula {
            Formula::Same(operand) if self.to.terms[*operand].bits == bits => return *operand,
            Formula::Slot(slot, _) => match (self.map.slot)(*slot) {
                Some(copy) => *slot = copy,
                None => is_lost = true,
            },
            _ => {}
        }
        let meaning = if is_lost {
            Meaning::Unknown
        } else {
            Meaning::Formula(formula)
        };
        self.to.terms.push(Term { bits, meaning })
    }
}
