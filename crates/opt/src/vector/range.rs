//! Bounds on mathematical integers.

use planum_ir::{CastOp, Lane};

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub const BOTH: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

    pub fn extension(self) -> CastOp {
        match self {
            Sign::Signed => CastOp::SExt,
            Sign::Unsigned => CastOp::ZExt,
        }
    }

    /// The one of two things that goes with this sign.
    pub fn pick<T>(self, signed: T, unsigned: T) -> T {
        match self {
            Sign::Signed => signed,
            Sign::Unsigned => unsigned,
        }
    }
}

pub const INTEGER_LANES: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

/// Far beyond any lane, and far from overflowing a sum.
const HUGE: i128 = 1 << 100;

impl Range {
    /// No bounds are known. Only the low bits of such a number can be computed.
    pub const ANY: Range = Range {
        low: -HUGE,
        high: HUGE,
    };
    /// A truth value: all bits are set, or none.
    pub const MASK: Range = Range { low: -1, high: 0 };

    pub fn new(low: i128, high: i128) -> Range {
        if low <= -HUGE || high >= HUGE {
            return Range::ANY;
        }
        Range { low, high }
    }

    pub fn exactly(number: i128) -> Range {
        Range::new(number, number)
    }

    /// What a type of at most 64 bits can hold.
    pub fn of(bits: u32, sign: Sign) -> Range {
        match sign {
            Sign::Signed => Range::new(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Sign::Unsigned => Range::new(0, (1 << bits) - 1),
        }
    }

    pub fn is_within(self, outer: Range) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    pub fn fits(self, lane: Lane, sign: Sign) -> bool {
        lane <= Lane::I64 && self.is_within(Range::of(lane.bits(), sign))
    }

    /// How a lane must be read to give these numbers, if it can. Signed if both ways do.
    pub fn sign_in(self, lane: Lane) -> Option<Sign> {
        Sign::BOTH.into_iter().find(|&sign| self.fits(lane, sign))
    }

    /// The narrowest lane that holds these numbers; `I128` if no machine's does.
    pub fn narrowest(self) -> Lane {
        let holds = |&lane: &Lane| self.sign_in(lane).is_some();
        INTEGER_LANES.into_iter().find(holds).unwrap_or(Lane::I128)
    }

    pub fn union(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn sum(self, other: Range) -> Range {
        self.unless_unbounded(other, self.low + other.low, self.high + other.high)
    }

    pub fn difference(self, other: Range) -> Range {
        self.unless_unbounded(other, self.low - other.high, self.high - other.low)
    }

    pub fn product(self, other: Range) -> Range {
        let mut corners = [
            self.low.saturating_mul(other.low),
            self.low.saturating_mul(other.high),
            self.high.saturating_mul(other.low),
            self.high.saturating_mul(other.high),
        ];
        corners.sort_unstable();
        self.unless_unbounded(other, corners[0], corners[3])
    }

    pub fn shifted_right(self, count: u32) -> Range {
        self.unless_unbounded(self, self.low >> count, self.high >> count)
    }

    fn unless_unbounded(self, other: Range, low: i128, high: i128) -> Range {
        if self == Range::ANY || other == Range::ANY {
            return Range::ANY;
        }
        Range::new(low, high)
    }

    pub fn magnitude(self) -> Range {
        let least = self.low.max(-self.high).max(0);
        Range::new(least, self.high.max(-self.low))
    }

    /// Of the bitwise and.
    pub fn conjunction(self, other: Range) -> Range {
        match (self.low >= 0, other.low >= 0) {
            (true, true) => Range::new(0, self.high.min(other.high)),
            (true, false) => Range::new(0, self.high),
            (false, true) => Range::new(0, other.high),
            (false, false) => self.mixture(other),
        }
    }

    /// Of any bitwise operation: it needs no more bits than its operands do.
    pub fn mixture(self, other: Range) -> Range {
        let both = self.union(other);
        let magnitude = both.high.max(!both.low).max(0);
        let bits = i128::BITS - magnitude.leading_zeros();
        let low = if both.low < 0 { -1 << bits } else { 0 };
        Range::new(low, (1 << bits) - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hold_for_all_small_numbers() {
        let ranges = || (-5..=5).flat_map(|low| (low..=5).map(move |high| Range::new(low, high)));
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            for (x, y) in (a.low..=a.high).flat_map(|x| (b.low..=b.high).map(move |y| (x, y))) {
                let results = [
                    (x + y, a.sum(b)),
                    (x - y, a.difference(b)),
                    (x * y, a.product(b)),
                    (x & y, a.conjunction(b)),
                    (x | y, a.mixture(b)),
                    (x ^ y, a.mixture(b)),
                    (x >> 1, a.shifted_right(1)),
                    (x.abs(), a.magnitude()),
                ];
                for (number, range) in results {
                    assert!(Range::exactly(number).is_within(range), "{x} and {y}");
                }
            }
        }
    }
}
