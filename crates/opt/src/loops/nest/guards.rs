//! What must be tested before the new version of a nest may run.

use std::cmp::Ordering::{Greater, Less};

use planum_ir::*;

use super::model::{Nest, Reference, Refusal, Statement};
use super::poly::{Bounds, Monomial, Poly, add_distinct};
use crate::body::Body;
use crate::memory::Objects;

/// More tests for overlap would cost a small nest more than it gains.
const MAX_RANGE_PAIRS: usize = 24;
/// Symbols are allowed as many bits as the tests can bear, within this range.
const SYMBOL_BITS: std::ops::RangeInclusive<u32> = 8..=28;
/// What the tests compute stays below two to this power.
const TEST_BITS: i32 = 62;
/// No object reaches two to this power, on any machine.
const OBJECT_BITS: u32 = 46;

pub struct Guards {
    /// Every symbol is below two to this power, so that no test overflows 64 bits.
    pub symbol_bits: u32,
    /// None may be negative.
    pub conditions: Vec<Poly>,
    pub disjoint: Vec<[Extent; 2]>,
    has_symbols: bool,
}

/// The bytes from `base + start` up to `base + end`.
#[derive(Clone)]
pub struct Extent {
    pub base: Value,
    pub start: Poly,
    pub end: Poly,
    /// One of the accesses in it, and a store if it has any.
    sample: Reference,
}

impl Guards {
    pub fn is_empty(&self) -> bool {
        !self.has_symbols && self.disjoint.is_empty()
    }
}

pub fn collect(
    body: &Body,
    objects: &Objects,
    nest: &Nest,
    relied_on: &[Poly],
) -> Result<Guards, Refusal> {
    let disjoint = ranges_to_test(body, objects, nest)?;
    let mut conditions = nest.facts.assumptions.clone();
    for condition in relied_on {
        add_distinct(&mut conditions, condition.clone(), Less);
    }
    // The dependence tests took addresses for unbounded numbers, so none may wrap round the address
    // space.
    let reach = 1 << (body.target.pointer_bytes() * 8 - 2).min(OBJECT_BITS);
    for Statement {
        references, scope, ..
    } in &nest.statements
    {
        for place in references
            .iter()
            .filter_map(|reference| reference.place.as_ref())
        {
            add_distinct(&mut conditions, &place.offset.least(scope) + reach, Less);
            add_distinct(
                &mut conditions,
                &-&place.offset.greatest(scope) + reach,
                Less,
            );
        }
    }
    let ends = disjoint
        .iter()
        .flatten()
        .flat_map(|extent| [&extent.start, &extent.end]);
    let all: Vec<&Poly> = conditions
        .iter()
        .chain(&nest.facts.nonempty)
        .chain(ends)
        .collect();
    let symbol_bits = SYMBOL_BITS
        .rev()
        .find(|&bits| all.iter().all(|poly| is_computable(poly, bits)));
    let symbol_bits = symbol_bits.ok_or(Refusal::TooLarge)?;
    let limit = 2f64.powi(symbol_bits as i32);
    if conditions
        .iter()
        .chain(&nest.facts.nonempty)
        .any(|condition| condition.range(limit).1 < 0.0)
    {
        return Err(Refusal::NeverHolds);
    }
    conditions.retain(|condition| condition.range(limit).0 < 0.0);
    Ok(Guards {
        symbol_bits,
        conditions,
        disjoint,
        has_symbols: !nest.facts.symbols.is_empty(),
    })
}

/// Whether a test can compute a polynomial without overflow, from symbols with so many bits.
fn is_computable(poly: &Poly, symbol_bits: u32) -> bool {
    let greatest_term = |(vars, factor): &(Monomial, i64)| {
        factor.abs() as f64 * 2f64.powi(symbol_bits as i32 * vars.len() as i32)
    };
    let magnitude: f64 = poly.terms().iter().map(greatest_term).sum();
    !poly.is_lost() && !poly.has_index() && magnitude < 2f64.powi(TEST_BITS)
}

/// The pairs of ranges, through different bases, that must not overlap.
fn ranges_to_test(
    body: &Body,
    objects: &Objects,
    nest: &Nest,
) -> Result<Vec<[Extent; 2]>, Refusal> {
    let in_statements = nest.statements.iter().flat_map(|statement| {
        statement
            .references
            .iter()
            .map(|r| (r, &statement.scope[..]))
    });
    let all: Vec<(&Reference, &[Bounds])> = in_statements
        .chain(nest.facts.doubtful_loads.iter().map(|r| (r, &[][..])))
        .collect();
    let may_meet = |a: &Reference, b: &Reference| {
        (a.is_write || b.is_write) && objects.may_be_same(body, a.object, b.object)
    };
    let base_of = |reference: &Reference| reference.place.as_ref().and_then(|place| place.base);
    let mut extents: Vec<Extent> = Vec::new();
    for (at, &(reference, scope)) in all.iter().enumerate() {
        let is_doubtful = at >= all.len() - nest.facts.doubtful_loads.len();
        let is_hidden = |other: &Reference| {
            reference.place.is_none() || is_doubtful && base_of(other) == base_of(reference)
        };
        if let Some((other, _)) = all
            .iter()
            .find(|(other, _)| may_meet(reference, other) && is_hidden(other))
        {
            return Err(Refusal::Unanalyzable(reference.inst, other.inst));
        }
        let (Some(base), Some(place)) = (base_of(reference), &reference.place) else {
            continue;
        };
        let new = Extent {
            base,
            start: place.offset.least(scope),
            end: &place.offset.greatest(scope) + reference.size,
            sample: reference.clone(),
        };
        if !extents.iter_mut().any(|known| known.absorb(&new)) {
            extents.push(new);
        }
    }
    let pairs = extents
        .iter()
        .enumerate()
        .flat_map(|(at, a)| extents[..at].iter().map(move |b| (a, b)));
    let tests: Vec<_> = pairs
        .filter(|(a, b)| a.base != b.base && may_meet(&a.sample, &b.sample))
        .map(|(a, b)| [a.clone(), b.clone()])
        .collect();
    if tests.len() > MAX_RANGE_PAIRS {
        Err(Refusal::TooManyTests)
    } else {
        Ok(tests)
    }
}

impl Extent {
    /// Grows to cover another, if it is known which of their ends lie further out.
    fn absorb(&mut self, other: &Extent) -> bool {
        let order = |a: &Poly, b: &Poly| match (a - b).range(f64::from(u32::MAX)) {
            (low, _) if low >= 0.0 => Some(Greater),
            (_, high) => (high <= 0.0).then_some(Less),
        };
        if self.base != other.base {
            return false;
        }
        let Some(start) = order(&other.start, &self.start) else {
            return false;
        };
        let Some(end) = order(&other.end, &self.end) else {
            return false;
        };
        if start == Less {
            self.start = other.start.clone();
        }
        if end == Greater {
            self.end = other.end.clone();
        }
        if other.sample.is_write {
            self.sample = other.sample.clone();
        }
        true
    }
}
