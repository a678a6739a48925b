//! Dependence analysis: in which iterations two accesses through one base can touch a common byte.
//!
//! A flat address is first split into subscripts. The factors of the indices suggest the row sizes,
//! and the split is valid if all that lies below each row size spans no more than one row, which
//! becomes a run-time test. Accesses through different bases are left to the tests for overlap.
//!
//! The address `8ni + 8j + 8` has the factor `8n`, so its subscripts are `i` and `8j + 8`. If the
//! other access has `i` and `8j`, they meet where the first `i` equals the second and the first `j`
//! is one less: the direction vector is `(=, <)`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::rc::Rc;

use planum_ir::Value;
use rustc_hash::FxHashMap;

use super::model::{Nest, Reference, Statement};
use super::poly::{Bounds, MAX_DEPTH, Monomial, Poly, Var, add_distinct, is_symbolic};
use super::solver::{Row, gcd, may_hold};

/// How many systems are solved for one nest; after that every dependence is assumed.
const MAX_SYSTEMS: u32 = 3000;

/// The greatest distance that a remark names.
const MAX_DISTANCE: i64 = 16;
/// A constant factor counts as the size of a row if it is this many times the next smaller one.
const LEAST_ROW_RATIO: i64 = 4;

/// Which factors of an address are taken for the sizes of rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Symbolic,
    /// Constant ones too.
    All,
}

/// One direction vector of two references.
#[derive(Clone, Copy)]
pub struct Dependence {
    /// A statement, and an index into its references.
    pub ends: [(usize, usize); 2],
    /// By depth in the source: how the first one's index compares with the second's.
    pub directions: [Ordering; MAX_DEPTH],
}

/// The size of a row: a product of symbols, and a number of bytes.
type Stride = (Monomial, i64);

pub struct Analyzer<'n> {
    nest: &'n Nest,
    /// For each base that is written, its strides from the largest down.
    strides: Vec<(Option<Value>, Vec<Stride>)>,
    known: FxHashMap<(usize, usize, usize), Rc<[Dependence]>>,
    systems_left: u32,
}

impl<'n> Analyzer<'n> {
    pub fn new(nest: &'n Nest, rows: Rows) -> Analyzer<'n> {
        let places = || {
            nest.statements
                .iter()
                .flat_map(|statement| &statement.references)
                .filter_map(|r| Some((r, r.place.as_ref()?)))
        };
        let mut strides: Vec<(Option<Value>, Vec<Stride>)> = Vec::new();
        for (_, written) in places().filter(|(reference, _)| reference.is_write) {
            if strides.iter().all(|known| known.0 != written.base) {
                let offsets = places()
                    .filter(|(_, place)| place.base == written.base)
                    .map(|(_, place)| &place.offset);
                strides.push((written.base, strides_of(offsets, rows)));
            }
        }
        Analyzer {
            nest,
            strides,
            known: FxHashMap::default(),
            systems_left: MAX_SYSTEMS,
        }
    }

    /// What must not be negative for the split into subscripts to be valid.
    pub fn row_conditions(&self) -> Vec<Poly> {
        let mut conditions = Vec::new();
        for (base, strides) in &self.strides {
            for (count, (monomial, bytes)) in (1..).zip(strides) {
                let row = Poly::term(monomial, *bytes);
                let (starts, ends) = self.reach_within_row(*base, &strides[..count]);
                for start in &starts {
                    for end in &ends {
                        add_distinct(&mut conditions, &row - &(end - start), Less);
                    }
                }
            }
        }
        conditions
    }

    /// Where the accesses through a base start and end, in a row of the last of `strides`.
    fn reach_within_row(&self, base: Option<Value>, strides: &[Stride]) -> (Vec<Poly>, Vec<Poly>) {
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        for Statement {
            references, scope, ..
        } in &self.nest.statements
        {
            for reference in references {
                if let Some(place) = &reference.place
                    && place.base == base
                {
                    let within = subscripts(&place.offset, strides).pop().unwrap_or_default();
                    add_distinct(&mut starts, within.least(scope), Less);
                    add_distinct(&mut ends, &within.greatest(scope) + reference.size, Greater);
                }
            }
        }
        (starts, ends)
    }

    /// The dependences between two statements, over the first `depth` loops around both.
    pub fn between(&mut self, first: usize, second: usize, depth: usize) -> Rc<[Dependence]> {
        if let Some(known) = self.known.get(&(first, second, depth)) {
            return known.clone();
        }
        let mut found = Vec::new();
        let statements = &self.nest.statements;
        for a in 0..statements[first].references.len() {
            // Within one statement, each pair is asked once.
            let start = if first == second { a } else { 0 };
            for b in start..statements[second].references.len() {
                let ends = [(first, a), (second, b)];
                if let Some(mut rows) = self.system(ends) {
                    let dependence = Dependence {
                        ends,
                        directions: [Equal; MAX_DEPTH],
                    };
                    self.refine(&mut rows, dependence, 0..depth, &mut found);
                }
            }
        }
        self.known
            .entry((first, second, depth))
            .or_insert(found.into())
            .clone()
    }

    pub fn reference(&self, (statement, index): (usize, usize)) -> &'n Reference {
        &self.nest.statements[statement].references[index]
    }

    /// Tries each direction in one loop after another, and drops the branches that cannot hold.
    fn refine(
        &mut self,
        rows: &mut Vec<Row>,
        mut dependence: Dependence,
        mut levels: std::ops::Range<usize>,
        found: &mut Vec<Dependence>,
    ) {
        self.systems_left = self.systems_left.saturating_sub(1);
        if self.systems_left > 0 && !may_hold(rows.clone()) {
            return;
        }
        let Some(level) = levels.next() else {
            return found.push(dependence);
        };
        let length = rows.len();
        for direction in [Less, Equal, Greater] {
            add_direction(rows, level, direction);
            dependence.directions[level] = direction;
            self.refine(rows, dependence, levels.clone(), found);
            rows.truncate(length);
        }
    }

    /// The distance in one loop, if it is always the same and small.
    pub fn distance(&self, dependence: &Dependence, depth: usize, level: usize) -> Option<i64> {
        let mut rows = self.system(dependence.ends)?;
        for level in 0..depth {
            add_direction(&mut rows, level, dependence.directions[level]);
        }
        let toward = match dependence.directions[level] {
            Less => gap(level),
            Equal => return None,
            Greater => gap(level).negated(),
        };
        let allows = |row: Row| may_hold([&rows[..], &[row]].concat());
        let most = (1..=MAX_DISTANCE).find(|&far| !allows(toward.plus(-(far + 1))))?;
        let may_be_nearer = allows(toward.negated().plus(most - 1));
        (!may_be_nearer).then_some(most)
    }

    /// The inequalities for two references to meet, or `None` if they are not this analysis's
    /// concern.
    fn system(&self, ends: [(usize, usize); 2]) -> Option<Vec<Row>> {
        let [a, b] = ends.map(|end| self.reference(end));
        let first = a.place.as_ref()?;
        let second = b.place.as_ref()?;
        let (_, strides) = self.strides.iter().find(|known| {
            known.0 == first.base && known.0 == second.base && (a.is_write || b.is_write)
        })?;
        let mut builder = RowBuilder::default();
        for (side, (statement, _)) in ends.into_iter().enumerate() {
            for bounds in self.nest.statements[statement].scope.iter() {
                builder.add_bounds(bounds, side);
            }
        }
        let pairs = subscripts(&first.offset, strides)
            .into_iter()
            .zip(subscripts(&second.offset, strides));
        for (position, (x, y)) in pairs.enumerate() {
            // Only the last subscript counts bytes, in which accesses may overlap in part.
            let slack = if position == strides.len() {
                [a.size - 1, b.size - 1]
            } else {
                [0, 0]
            };
            if let Some(difference) = builder.difference([(&x, 0), (&y, 1)]) {
                builder.rows.extend([
                    difference.plus(slack[0]),
                    difference.negated().plus(slack[1]),
                ]);
            }
        }
        Some(builder.rows)
    }
}

/// The second iteration's index less the first's.
fn gap(level: usize) -> Row {
    let mut row = Row::default();
    row.factors[level] = -1;
    row.factors[MAX_DEPTH + level] = 1;
    row
}

fn add_direction(rows: &mut Vec<Row>, level: usize, direction: Ordering) {
    match direction {
        Less => rows.push(gap(level).plus(-1)),
        Equal => rows.extend([gap(level), gap(level).negated()]),
        Greater => rows.push(gap(level).negated().plus(-1)),
    }
}

/// The columns are the first iteration's indices, the second's, and products of symbols.
#[derive(Default)]
struct RowBuilder {
    rows: Vec<Row>,
    products: Vec<Monomial>,
}

impl RowBuilder {
    /// One polynomial less another, each with the iteration that it is taken in.
    fn difference(&mut self, parts: [(&Poly, usize); 2]) -> Option<Row> {
        let mut row = Row::default();
        for ((poly, side), sign) in parts.into_iter().zip([1, -1]) {
            if !poly.is_affine() {
                return None;
            }
            for (monomial, factor) in poly.terms() {
                let entry = match monomial[..] {
                    [] => &mut row.constant,
                    [Var::Index(level)] => &mut row.factors[side * MAX_DEPTH + usize::from(level)],
                    _ => {
                        let known = self.products.iter().position(|known| known == monomial);
                        let column = 2 * MAX_DEPTH + known.unwrap_or(self.products.len());
                        if known.is_none() {
                            self.products.push(monomial.clone());
                        }
                        row.factors.get_mut(column)?
                    }
                };
                *entry += sign * factor;
            }
        }
        Some(row)
    }

    fn add_bounds(&mut self, bounds: &Bounds, side: usize) {
        let index = Poly::var(bounds.index);
        let rows = [
            self.difference([(&index, side), (&bounds.lower, side)]),
            self.difference([(&bounds.upper, side), (&index, side)]),
        ];
        self.rows.extend(rows.into_iter().flatten());
    }
}

fn strides_of<'p>(offsets: impl Iterator<Item = &'p Poly>, rows: Rows) -> Vec<Stride> {
    let mut strides: Vec<Stride> = Vec::new();
    let mut constants = Vec::new();
    for (monomial, factor) in offsets
        .flat_map(Poly::terms)
        .filter(|term| !is_symbolic(&term.0))
    {
        match strides
            .iter_mut()
            .find(|stride| stride.0[..] == monomial[1..])
        {
            _ if monomial.len() == 1 => constants.push(factor.abs()),
            Some(stride) => stride.1 = gcd(stride.1, *factor),
            None => strides.push((monomial[1..].into(), factor.abs())),
        }
    }
    constants.sort_unstable();
    constants.dedup_by(|larger, smaller| *larger < LEAST_ROW_RATIO * *smaller);
    if rows == Rows::All {
        // The least is the size of an element.
        strides.extend(
            constants
                .into_iter()
                .skip(1)
                .map(|bytes| (Monomial::new(), bytes)),
        );
    }
    strides.sort_by_key(|(monomial, bytes)| std::cmp::Reverse((monomial.len(), *bytes)));
    strides
}

/// One subscript for each stride, and last the bytes that are left.
fn subscripts(offset: &Poly, strides: &[Stride]) -> Vec<Poly> {
    let mut rest = offset.clone();
    let mut found = Vec::new();
    for (symbols, bytes) in strides {
        let mut subscript = Poly::default();
        for (monomial, factor) in rest.terms() {
            if let Some(quotient) = without(monomial, symbols) {
                // Rounded to the nearest, so that `a[i][j - 1]` stays in row `i`.
                let rows = (2 * factor + bytes).div_euclid(2 * bytes);
                subscript = &subscript + &Poly::term(&quotient, rows);
            }
        }
        rest = &rest - &(&subscript * &Poly::term(symbols, *bytes));
        found.push(subscript);
    }
    found.push(rest);
    found
}

/// A product less some of its factors, if it has them all.
fn without(product: &Monomial, factors: &Monomial) -> Option<Monomial> {
    let mut rest = product.clone();
    for factor in factors {
        let at = rest.iter().position(|var| var == factor)?;
        rest.remove(at);
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use planum_ir::{Block, EdgeId, EntityRef, Incoming, Pos};

    use super::super::model::{LoopNode, Place};
    use super::*;

    /// The value of a polynomial where the one symbol is `n`.
    fn value(poly: &Poly, indices: [i64; 2], n: i64) -> i64 {
        let of = |var: &Var| {
            if let Var::Index(level) = var {
                indices[usize::from(*level)]
            } else {
                n
            }
        };
        poly.terms()
            .iter()
            .map(|(vars, factor)| factor * vars.iter().map(of).product::<i64>())
            .sum()
    }

    fn random_nest(random: &mut impl FnMut(i64) -> i64) -> Nest {
        let [i, j, n] = [Var::Index(0), Var::Index(1), Var::Symbol(0)].map(Poly::var);
        let row = if random(2) == 0 {
            n
        } else {
            Poly::constant(4 + random(12))
        };
        let inner_upper = if random(3) == 0 {
            i.clone()
        } else {
            Poly::constant(random(6))
        };
        let scope = vec![
            Bounds {
                index: Var::Index(0),
                lower: Poly::constant(random(2)),
                upper: Poly::constant(5),
            },
            Bounds {
                index: Var::Index(1),
                lower: Poly::constant(0),
                upper: inner_upper,
            },
        ];
        let references = [true, false].map(|is_write| {
            let mut subscript =
                || &(&(&i * (random(4) - 1)) + &(&j * (random(4) - 1))) + (random(5) - 2);
            let offset = &(&(&(&subscript() * &row) + &subscript()) * 4) + random(8) / 7;
            let place = Some(Place {
                base: Some(Value::new(0)),
                offset,
            });
            let object = crate::memory::Object::Unknown;
            Reference {
                inst: Value::new(0),
                is_write,
                size: 4,
                object,
                place,
                is_conditional: false,
                imported_from: None,
            }
        });
        let (lowers, uppers, body, hoisted) = Default::default();
        Nest {
            entry: Incoming {
                from: Block::new(0),
                edge: EdgeId::new(0),
            },
            tree: LoopNode {
                jammed_turns: 1,
                index: Var::Index(0),
                lowers,
                uppers,
                step: 1,
                trips: 1.0,
                pos: Pos::NONE,
                body,
                hoisted,
            },
            statements: vec![Statement {
                scope,
                references: references.into(),
                ..Statement::default()
            }],
            facts: Default::default(),
        }
    }

    #[test]
    fn every_real_dependence_is_reported() {
        let mut state = 7u64;
        let mut random = |limit: i64| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) as i64 % limit
        };
        let mut real = 0;
        let mut reported = 0;
        for round in 0..600 {
            let nest = random_nest(&mut random);
            let n = 4 + random(40);
            let mut analyzer = Analyzer::new(&nest, [Rows::All, Rows::Symbolic][round % 2]);
            if analyzer
                .row_conditions()
                .iter()
                .any(|condition| value(condition, [0, 0], n) < 0)
            {
                continue;
            }
            let found = analyzer.between(0, 0, 2);
            let Statement {
                scope, references, ..
            } = &nest.statements[0];
            let is_inside = |point: &[i64; 2]| {
                (0..2).all(|at| {
                    (value(&scope[at].lower, *point, n)..=value(&scope[at].upper, *point, n))
                        .contains(&point[at])
                })
            };
            let points: Vec<[i64; 2]> = (0..36)
                .map(|number| [number / 6, number % 6])
                .filter(is_inside)
                .collect();
            let address =
                |at: usize, point| value(&references[at].place.as_ref().unwrap().offset, point, n);
            let mut seen = std::collections::BTreeSet::new();
            for (other, &x, &y) in (0..2).flat_map(|other| {
                points
                    .iter()
                    .flat_map(|x| points.iter().map(move |y| (x, y)))
                    .map(move |(x, y)| (other, x, y))
            }) {
                let directions = [x[0].cmp(&y[0]), x[1].cmp(&y[1])];
                if (address(0, x) - address(other, y)).abs() < 4 && seen.insert((other, directions))
                {
                    assert!(
                        found
                            .iter()
                            .any(|known| known.ends[1].1 == other
                                && known.directions[..2] == directions),
                        "round {round}"
                    );
                }
            }
            real += seen.len();
            reported += found.len();
        }
        assert!(
            real > 500 && reported < real * 3 / 2,
            "{reported} reported for {real} real ones"
        );
    }
}
