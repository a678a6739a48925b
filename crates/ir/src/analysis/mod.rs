//! Facts about control flow. Each table is computed on demand into storage that outlives a
//! function, without recursion and in near-linear time. All of them ignore unreachable blocks.

mod cache;
mod cfg;
mod dominators;
mod loops;

pub use cache::Analyses;
pub use cfg::Cfg;
pub use dominators::DomTree;
pub use loops::{Loop, LoopForest};

/// Makes a side table hold `len` copies of `value`, keeping its storage.
#[inline]
pub fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
