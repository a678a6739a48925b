//! Polynomials over loop indices and symbols, with the meaning of unbounded integers.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::SmallVec;

/// The deepest nest that is lifted.
pub const MAX_DEPTH: usize = 8;

// A polynomial past any of these is lost. They keep sums of a few factors far from overflow.
const MAX_FACTOR: u64 = 1 << 48;
const MAX_DEGREE: usize = 4;
const MAX_TERMS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    /// The index of the enclosing loop at this depth of the source.
    Index(u8),
    /// Where the present tile of that loop starts.
    Tile(u8),
    /// A number that is fixed while the nest runs, and is tested to be small and not negative.
    Symbol(u8),
}

/// A product of variables, in order. So an index comes first if it has one.
pub type Monomial = SmallVec<[Var; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Poly {
    /// In order, and none is zero.
    terms: Vec<(Monomial, i64)>,
    /// It grew beyond what is tracked, and means nothing.
    is_lost: bool,
}

pub fn is_symbolic(monomial: &[Var]) -> bool {
    matches!(monomial.first(), None | Some(Var::Symbol(_)))
}

impl Poly {
    pub fn constant(number: i64) -> Poly {
        Poly::term(&[], number)
    }

    pub fn var(var: Var) -> Poly {
        Poly::term(&[var], 1)
    }

    pub fn term(monomial: &[Var], factor: i64) -> Poly {
        let mut poly = Poly::default();
        poly.add_term(monomial.into(), Some(factor));
        poly
    }

    /// `factor` is `None` if it has overflowed.
    fn add_term(&mut self, monomial: Monomial, factor: Option<i64>) {
        let place = self.terms.binary_search_by(|term| term.0.cmp(&monomial));
        let known = place.map_or(0, |index| self.terms[index].1);
        let total = factor.and_then(|factor| factor.checked_add(known));
        let has_room = monomial.len() <= MAX_DEGREE && self.terms.len() < MAX_TERMS;
        match (
            total.filter(|total| has_room && total.unsigned_abs() < MAX_FACTOR),
            place,
        ) {
            (None, _) => self.is_lost = true,
            (Some(0), Ok(index)) => _ = self.terms.remove(index),
            (Some(0), Err(_)) => {}
            (Some(total), Ok(index)) => self.terms[index].1 = total,
            (Some(total), Err(index)) => self.terms.insert(index, (monomial, total)),
        }
    }

    pub fn terms(&self) -> &[(Monomial, i64)] {
        &self.terms
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Whether no index is multiplied by another.
    pub fn is_linear(&self) -> bool {
        !self.is_lost
            && self
                .terms
                .iter()
                .all(|(monomial, _)| is_symbolic(monomial.get(1..).unwrap_or_default()))
    }

    /// Whether every index has a constant factor.
    pub fn is_affine(&self) -> bool {
        !self.is_lost
            && self
                .terms
                .iter()
                .all(|(monomial, _)| monomial.len() == 1 || is_symbolic(monomial))
    }

    pub fn has_index(&self) -> bool {
        self.terms
            .iter()
            .any(|(monomial, _)| !is_symbolic(monomial))
    }

    pub fn as_constant(&self) -> Option<i64> {
        match &self.terms[..] {
            _ if self.is_lost => None,
            [] => Some(0),
            [(monomial, number)] => monomial.is_empty().then_some(*number),
            _ => None,
        }
    }

    /// The factor of an index in a linear polynomial.
    pub fn factor_of(&self, index: Var) -> Poly {
        let with_index = self
            .terms
            .iter()
            .filter(|(monomial, _)| monomial.first() == Some(&index));
        Poly {
            terms: with_index
                .map(|(monomial, factor)| (monomial[1..].into(), *factor))
                .collect(),
            is_lost: self.is_lost,
        }
    }

    pub fn uses(&self, index: Var) -> bool {
        self.terms
            .iter()
            .any(|(monomial, _)| monomial.first() == Some(&index))
    }

    pub fn substitute(&self, index: Var, value: &Poly) -> Poly {
        self + &(&self.factor_of(index) * &(value - &Poly::var(index)))
    }

    pub fn divided_by(&self, divisor: i64) -> Option<Poly> {
        let quotient = |(monomial, factor): &(Monomial, i64)| {
            (factor % divisor == 0).then(|| (monomial.clone(), factor / divisor))
        };
        Some(Poly {
            terms: self.terms.iter().map(quotient).collect::<Option<_>>()?,
            is_lost: self.is_lost,
        })
    }

    /// A bound from above, free of the indices of `scope`. It relies on symbols not being negative.
    pub fn greatest(&self, scope: &[Bounds]) -> Poly {
        let mut poly = self.clone();
        for bounds in scope.iter().rev() {
            for (monomial, factor) in poly.factor_of(bounds.index).terms {
                let end = if factor > 0 {
                    &bounds.upper
                } else {
                    &bounds.lower
                };
                let distance = end - &Poly::var(bounds.index);
                poly = &poly + &(&Poly::term(&monomial, factor) * &distance);
            }
        }
        poly
    }

    pub fn least(&self, scope: &[Bounds]) -> Poly {
        -&(-self).greatest(scope)
    }

    /// The least and the greatest value, if each symbol is below `limit`.
    pub fn range(&self, limit: f64) -> (f64, f64) {
        self.terms
            .iter()
            .fold((0.0, 0.0), |(low, high), (monomial, factor)| {
                let far = *factor as f64 * limit.powi(monomial.len() as i32);
                if monomial.is_empty() {
                    (low + far, high + far)
                } else {
                    (low + far.min(0.0), high + far.max(0.0))
                }
            })
    }
}

/// The values of one index, both ends included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub index: Var,
    pub lower: Poly,
    pub upper: Poly,
}

/// Adds a polynomial to a list, unless one differs from it by a constant. Of two such, `better` is
/// kept.
pub fn add_distinct(list: &mut Vec<Poly>, new: Poly, better: std::cmp::Ordering) {
    match list
        .iter_mut()
        .find_map(|known| Some(((&new - known).as_constant()?, known)))
    {
        Some((difference, known)) if difference.cmp(&0) == better => *known = new,
        Some(_) => {}
        None => list.push(new),
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        let mut sum = Poly {
            terms: self.terms.clone(),
            is_lost: self.is_lost || other.is_lost,
        };
        for (monomial, factor) in other.terms.iter() {
            sum.add_term(monomial.clone(), Some(*factor));
        }
        sum
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, number: i64) -> Poly {
        self + &Poly::constant(number)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        self + &-other
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        let mut product = Poly {
            terms: Vec::new(),
            is_lost: self.is_lost || other.is_lost,
        };
        for (a, a_factor) in &self.terms {
            for (b, b_factor) in &other.terms {
                let mut monomial: Monomial = a.iter().chain(b).copied().collect();
                monomial.sort_unstable();
                product.add_term(monomial, a_factor.checked_mul(*b_factor));
            }
        }
        product
    }
}

impl Mul<i64> for &Poly {
    type Output = Poly;

    fn mul(self, number: i64) -> Poly {
        self * &Poly::constant(number)
    }
}
