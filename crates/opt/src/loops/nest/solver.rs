//! Decides whether linear inequalities can hold together, by Fourier-Motzkin elimination.
//!
//! Each inequality is divided by the common factor of its coefficients and rounded, as in Pugh's
//! Omega test. That makes it at least as sharp as the GCD, single-index and Banerjee tests
//! together. "No" is always right; overflow, or too many inequalities, gives "perhaps".
//!
//! To eliminate `x` from `2x - 1 >= 0` and `-2x + 1 >= 0`, each is first divided and rounded down:
//! `x - 1 >= 0` and `-x >= 0`. Their sum is `-1 >= 0`, so no integer satisfies both.

/// The indices of two iterations of the deepest nest, and as many symbols.
const COLUMNS: usize = 24;
/// Each elimination can square the number of rows.
const MAX_ROWS: usize = 160;

/// `constant + sum(factors[i] * x[i]) >= 0`, over the integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub factors: [i64; COLUMNS],
    pub constant: i64,
}

pub fn gcd(mut a: i64, mut b: i64) -> i64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}

impl Row {
    pub fn negated(&self) -> Row {
        Row {
            factors: self.factors.map(|factor| -factor),
            constant: -self.constant,
        }
    }

    pub fn plus(self, constant: i64) -> Row {
        Row {
            constant: self.constant + constant,
            ..self
        }
    }

    /// The sum of multiples of two rows in which `column` cancels.
    fn cancel(&self, other: &Row, column: usize) -> Option<Row> {
        let own = -other.factors[column];
        let others = self.factors[column];
        let mix = |a: i64, b: i64| {
            a.checked_mul(own)?
                .checked_add(b.checked_mul(others)?)
                .filter(|&sum| sum != i64::MIN)
        };
        let mut row = Row {
            constant: mix(self.constant, other.constant)?,
            ..Row::default()
        };
        for (index, factor) in row.factors.iter_mut().enumerate() {
            *factor = mix(self.factors[index], other.factors[index])?;
        }
        Some(row)
    }
}

pub fn may_hold(mut rows: Vec<Row>) -> bool {
    // The rows from here on have not been divided yet.
    let mut fresh = 0;
    loop {
        for row in &mut rows[fresh..] {
            let common = row
                .factors
                .iter()
                .filter(|&&factor| factor != 0)
                .fold(0, |common, &factor| gcd(common, factor));
            if common == 0 && row.constant < 0 {
                return false;
            }
            if common > 1 {
                *row = Row {
                    factors: row.factors.map(|factor| factor / common),
                    constant: row.constant.div_euclid(common),
                };
            }
        }
        rows.sort_unstable();
        rows.dedup_by_key(|row| row.factors);
        if rows.len() > MAX_ROWS {
            return true;
        }
        let Some(column) = cheapest_column(&rows) else {
            return true;
        };
        let (involved, rest): (Vec<Row>, Vec<Row>) =
            rows.iter().partition(|row| row.factors[column] != 0);
        fresh = rest.len();
        rows = rest;
        for lower in involved.iter().filter(|row| row.factors[column] > 0) {
            // Leaving out a row that overflows only admits more.
            rows.extend(
                involved
                    .iter()
                    .filter(|row| row.factors[column] < 0)
                    .filter_map(|upper| lower.cancel(upper, column)),
            );
        }
    }
}

/// How the rows use one column.
#[derive(Clone, Copy, Default)]
struct Usage {
    lower_bounds: usize,
    upper_bounds: usize,
    largest_factor: i64,
}

/// Small factors go first, since eliminating a factor of one is exact; then those that make few new
/// rows.
fn cheapest_column(rows: &[Row]) -> Option<usize> {
    let mut usages = [Usage::default(); COLUMNS];
    for row in rows {
        for (usage, &factor) in usages.iter_mut().zip(&row.factors) {
            usage.lower_bounds += usize::from(factor > 0);
            usage.upper_bounds += usize::from(factor < 0);
            usage.largest_factor = usage.largest_factor.max(factor.abs());
        }
    }
    let cost = |&column: &usize| {
        let usage = usages[column];
        let new_rows = usage.lower_bounds * usage.upper_bounds;
        let inexactness = if new_rows == 0 {
            0
        } else {
            usage.largest_factor
        };
        (inexactness, new_rows)
    };
    (0..COLUMNS)
        .filter(|&column| usages[column].largest_factor != 0)
        .min_by_key(cost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_refutes_a_system_that_has_a_solution() {
        let mut state = 1u64;
        let mut random = |limit: i64| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            (state >> 33) as i64 % (2 * limit + 1) - limit
        };
        let mut refuted = 0;
        for _ in 0..2000 {
            let mut rows = vec![Row::default(); 6];
            for row in &mut rows {
                row.constant = random(12);
                row.factors[..3].fill_with(|| random(6));
            }
            let holds = |x: [i64; 3]| {
                rows.iter().all(|row| {
                    row.constant + (0..3).map(|i| row.factors[i] * x[i]).sum::<i64>() >= 0
                })
            };
            if !may_hold(rows.clone()) {
                assert!(
                    !(0..13 * 13 * 13).any(|n| holds([n % 13 - 6, n / 13 % 13 - 6, n / 169 - 6])),
                    "{rows:?}"
                );
                refuted += 1;
            }
        }
        assert!(refuted > 500);
    }
}
