//! What a report needs to know of each block.

use planum_trips_isa::{Register, Target};
use rustc_hash::FxHashMap;

use crate::stats::Counts;
use crate::time::{Cause, Chain};

/// A block has few paths that are often critical, and the first runs find them.
const MOST_PATHS: usize = 256;

/// What sends a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sender {
    Read(Register),
    Instruction(u8),
}

/// The chain of last arrivals through one run of a block, from its end backwards. Each sender has
/// the target that it held up, which a store or a branch at the end lacks.
pub type Path = Vec<(Sender, Option<Target>)>;

#[derive(Default)]
pub struct BlockProfile {
    pub counts: Counts,
    /// By cause, how much longer the critical path was at its commits than at those before. When
    /// the path takes another way, a cause may lose cycles.
    pub spent: [i64; Cause::ALL.len()],
    paths: FxHashMap<Path, u64>,
}

impl BlockProfile {
    /// The path that was critical most often, and in how many runs.
    pub fn usual_path(&self) -> Option<(&Path, u64)> {
        let paths = self.paths.iter().map(|(path, &runs)| (path, runs));
        paths.max_by_key(|&(path, runs)| (runs, path))
    }
}

#[derive(Default)]
pub struct Profile {
    /// By address.
    pub blocks: FxHashMap<u64, BlockProfile>,
    pub last_commit: Chain,
}

impl Profile {
    pub fn add(&mut self, address: u64, counts: Counts, commit: Chain, path: &Path) {
        let block = self.blocks.entry(address).or_default();
        block.counts.add(counts);
        for (cause, spent) in block.spent.iter_mut().enumerate() {
            *spent += commit.spent[cause] as i64 - self.last_commit.spent[cause] as i64;
        }
        self.last_commit = commit;
        if let Some(runs) = block.paths.get_mut(path) {
            *runs += 1;
        } else if block.paths.len() < MOST_PATHS {
            block.paths.insert(path.clone(), 1);
        }
    }
}
