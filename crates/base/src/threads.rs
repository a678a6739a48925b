//! The one way in which work is shared among threads.
//!
//! Items go into a [`Queue`], and threads claim them in the order in which they went in. The thread
//! that feeds the queue works too, so a helper that cannot be started only leaves more to the
//! others. Results come back in the order of their items, so no output depends on the threads.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Scope, ScopedJoinHandle};

/// The stack of a helper, which is enough for the C front end at its limits. Only the pages that
/// are touched cost anything.
const HELPER_STACK_BYTES: usize = 100 << 20;

thread_local! {
    static IS_HELPER: Cell<bool> = const { Cell::new(false) };
}

/// The size of this thread's stack, if it is a helper.
pub fn helper_stack_bytes() -> Option<usize> {
    IS_HELPER.get().then_some(HELPER_STACK_BYTES)
}

/// Runs `work` on each item, on up to `threads` threads, each with storage that it makes once.
pub fn map<S, T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    make_storage: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    if threads <= 1 {
        let mut storage = make_storage();
        let results = items.into_iter().map(|item| work(&mut storage, item));
        return results.collect();
    }
    with_queue(make_storage, work, |mut queue| {
        for item in items {
            queue.submit(item);
        }
        queue.start_helpers(threads - 1);
        queue.finish()
    })
}

/// Gives `feed` a queue whose items go to `work`, for items that are made one at a time.
pub fn with_queue<S, T: Send, R: Send, X>(
    make_storage: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
    feed: impl for<'scope, 'env> FnOnce(Queue<'scope, 'env, S, T, R>) -> X,
) -> X {
    let shared = Shared {
        make_storage: &make_storage,
        work: &work,
        state: Mutex::new(State {
            waiting: VecDeque::new(),
            results: VecDeque::new(),
            collected: 0,
            is_closed: false,
        }),
        has_news: Condvar::new(),
    };
    std::thread::scope(|scope| {
        feed(Queue {
            scope,
            shared: &shared,
            helpers: Vec::new(),
            storage: make_storage(),
        })
    })
}

struct Shared<'env, S, T, R> {
    make_storage: &'env (dyn Fn() -> S + Sync),
    work: &'env (dyn Fn(&mut S, T) -> R + Sync),
    state: Mutex<State<T, R>>,
    has_news: Condvar,
}

struct State<T, R> {
    /// The unclaimed items, each with its place among all items.
    waiting: VecDeque<(usize, T)>,
    /// A place for the result of each item after the first `collected`.
    results: VecDeque<Option<R>>,
    collected: usize,
    /// Whether no more items will come.
    is_closed: bool,
}

impl<S, T, R> Shared<'_, S, T, R> {
    fn lock(&self) -> MutexGuard<'_, State<T, R>> {
        // No work is done under the lock, so a panic cannot leave the state half changed.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does the oldest waiting item, if there is one.
    fn work_once(&self, storage: &mut S) -> bool {
        let Some((place, item)) = self.lock().waiting.pop_front() else {
            return false;
        };
        let result = (self.work)(storage, item);
        let mut state = self.lock();
        let index = place - state.collected;
        state.results[index] = Some(result);
        true
    }

    fn help(&self) {
        IS_HELPER.set(true);
        let mut storage = (self.make_storage)();
        loop {
            while self.work_once(&mut storage) {}
            let is_idle = |state: &mut State<T, R>| state.waiting.is_empty() && !state.is_closed;
            let state = self.has_news.wait_while(self.lock(), is_idle);
            let state = state.unwrap_or_else(PoisonError::into_inner);
            if state.waiting.is_empty() {
                return;
            }
        }
    }

    fn close(&self) {
        self.lock().is_closed = true;
        self.has_news.notify_all();
    }
}

/// The feeding thread's end of a queue. Dropping it gives up the items that nobody has claimed.
pub struct Queue<'scope, 'env, S, T, R> {
    scope: &'scope Scope<'scope, 'env>,
    shared: &'env Shared<'env, S, T, R>,
    helpers: Vec<ScopedJoinHandle<'scope, ()>>,
    storage: S,
}

impl<S, T: Send, R: Send> Queue<'_, '_, S, T, R> {
    pub fn start_helpers(&mut self, count: usize) {
        for _ in 0..count {
            let shared = self.shared;
            let builder = std::thread::Builder::new().stack_size(HELPER_STACK_BYTES);
            if let Ok(helper) = builder.spawn_scoped(self.scope, move || shared.help()) {
                self.helpers.push(helper);
            }
        }
    }

    pub fn helper_count(&self) -> usize {
        self.helpers.len()
    }

    /// The storage of the feeding thread, for work that skips the queue.
    pub fn storage(&mut self) -> &mut S {
        &mut self.storage
    }

    pub fn submit(&mut self, item: T) {
        let mut state = self.shared.lock();
        let place = state.collected + state.results.len();
        state.results.push_back(None);
        state.waiting.push_back((place, item));
        drop(state);
        if !self.helpers.is_empty() {
            self.shared.has_news.notify_one();
        }
    }

    /// Works on this thread until at most `limit` items wait, which bounds the memory they hold.
    pub fn work_down_to(&mut self, limit: usize) {
        while self.shared.lock().waiting.len() > limit {
            self.shared.work_once(&mut self.storage);
        }
    }

    /// The oldest result that has not been collected, if it is ready.
    pub fn collect_next(&mut self) -> Option<R> {
        let mut state = self.shared.lock();
        let result = state.results.front_mut()?.take()?;
        state.results.pop_front();
        state.collected += 1;
        Some(result)
    }

    /// Sees every item done, and returns the results that have not been collected.
    pub fn finish(mut self) -> Vec<R> {
        if !self.helpers.is_empty() {
            self.shared.close();
        }
        while self.shared.work_once(&mut self.storage) {}
        while let Some(helper) = self.helpers.pop() {
            if let Err(fault) = helper.join() {
                std::panic::resume_unwind(fault);
            }
        }
        let results = std::mem::take(&mut self.shared.lock().results);
        let unwrap = |result: Option<R>| result.expect("every item has been done");
        results.into_iter().map(unwrap).collect()
    }
}

impl<S, T, R> Drop for Queue<'_, '_, S, T, R> {
    fn drop(&mut self) {
        if !self.helpers.is_empty() {
            self.shared.lock().waiting.clear();
            self.shared.close();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_items() {
        let squares: Vec<u64> = (0..1000).map(|number| number * number).collect();
        for threads in [1, 4] {
            let results = map(threads, 0..1000, || (), |(), number| number * number);
            assert_eq!(results, squares);
        }
    }

    #[test]
    fn results_can_be_collected_while_items_still_come() {
        let work = |(): &mut (), number: u32| number + 1;
        let results = with_queue(
            || (),
            work,
            |mut queue| {
                queue.start_helpers(2);
                let mut results = Vec::new();
                for number in 0..500 {
                    queue.submit(number);
                    queue.work_down_to(3);
                    results.extend(queue.collect_next());
                }
                results.extend(queue.finish());
                results
            },
        );
        assert_eq!(results, (1..=500).collect::<Vec<u32>>());
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller() {
        let run = || map(3, 0..100, || (), |(), number| assert_ne!(number, 50));
        assert!(std::panic::catch_unwind(run).is_err());
    }
}
