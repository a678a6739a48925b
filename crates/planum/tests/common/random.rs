//! Seeded choices for the generators.

use std::ops::RangeInclusive;

pub struct Random(u64);

impl Random {
    pub fn seeded(seed: u64) -> Random {
        Random(seed.wrapping_mul(0x9e3779b97f4a7c15))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

/// The first few seeds, or those that `PLANUM_SEEDS=FIRST:LAST` asks for.
pub fn seeds(usual_count: u64) -> RangeInclusive<u64> {
    let Ok(wanted) = std::env::var("PLANUM_SEEDS") else {
        return 1..=usual_count;
    };
    let (first, last) = wanted.split_once(':').expect("PLANUM_SEEDS is FIRST:LAST");
    first.parse().unwrap()..=last.parse().unwrap()
}
