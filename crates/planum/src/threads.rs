//! How many threads may run, and the sharing of work among them.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Result, system};

/// Threads beyond the first that some [`Threads`] stands for.
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// The count in `PLANUM_JOBS`, if that is set.
pub fn jobs_asked_for() -> Result<Option<usize>> {
    let Some(text) = std::env::var_os("PLANUM_JOBS").filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let count = text
        .to_string_lossy()
        .parse()
        .ok()
        .filter(|&count| count > 0);
    Ok(Some(count.ok_or("PLANUM_JOBS must be a number from 1 up")?))
}

/// Leave to run more threads. Tokens go back to make when this is dropped.
pub struct Threads {
    pub extra: usize,
    _tokens: Vec<jobserver::Acquired>,
}

impl Threads {
    /// Up to `useful` in all: as many as `PLANUM_JOBS` says, or else as there are processors and
    /// make can spare.
    pub fn acquire(useful: usize) -> Threads {
        if useful <= 1 {
            return Threads {
                extra: 0,
                _tokens: Vec::new(),
            };
        }
        let asked = jobs_asked_for().unwrap_or_default();
        let most =
            asked.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut extra = most
            .saturating_sub(IN_USE.load(Ordering::Relaxed))
            .clamp(1, useful)
            - 1;
        let mut tokens = Vec::new();
        if let Some(server) = system::jobserver().filter(|_| asked.is_none()) {
            tokens.extend((0..extra).map_while(|_| server.try_acquire().ok().flatten()));
            extra = tokens.len();
        }
        IN_USE.fetch_add(extra, Ordering::Relaxed);
        Threads {
            extra,
            _tokens: tokens,
        }
    }

    /// Runs `work` for each index below `count`. Returns, in order, each result and what was said
    /// on the way to it.
    pub fn map<T: Send>(self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<(T, String)> {
        self.map_with(
            count,
            || (),
            |(), index| system::holding_messages(|| work(index)),
        )
    }

    /// Runs `work` for each index below `count`, with storage that each thread makes once. Returns
    /// the results in order.
    pub fn map_with<S, T: Send>(
        self,
        count: usize,
        make_storage: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> T + Sync,
    ) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let take_turns = || {
            let mut storage = make_storage();
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&index| index < count);
            indices
                .map(|index| (index, work(&mut storage, index)))
                .collect::<Vec<_>>()
        };
        let mut results = std::thread::scope(|scope| {
            let stack = planum_c::Options::FULL_STACK_BYTES;
            let start = |_| {
                let builder = std::thread::Builder::new().stack_size(stack + system::STACK_MARGIN);
                builder
                    .spawn_scoped(scope, move || system::on_own_stack(stack, take_turns))
                    .ok()
            };
            let others: Vec<_> = (0..self.extra).filter_map(start).collect();
            let mut results = take_turns();
            results.extend(
                others
                    .into_iter()
                    .flat_map(|other| other.join().expect("a panic ends the process")),
            );
            results
        });
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.extra, Ordering::Relaxed);
    }
}
