//! Room for the front end's recursion.

use std::cell::Cell;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

thread_local! {
    /// The size of this thread's stack, unless it is the main thread.
    static OWN_STACK: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Stack for the arguments, the environment and the driver's own frames.
pub const STACK_MARGIN: usize = 4 << 20;

/// Runs `work`, which the caller has put on a new thread with `bytes` of stack free.
pub fn on_own_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    OWN_STACK.set(Some(bytes));
    work()
}

/// Lets the main thread's stack grow to `wanted` bytes while `work` runs, and tells it how many it
/// has.
///
/// This is cheaper than a new thread. Linux leaves at least 128 MB free below the stack, whatever
/// the limit was.
pub fn with_deep_stack<T>(wanted: usize, work: impl FnOnce(usize) -> T) -> T {
    const MARGIN: u64 = STACK_MARGIN as u64;
    if let Some(bytes) = OWN_STACK.get() {
        return work(bytes);
    }
    let before = getrlimit(Resource::Stack);
    let Some(current) = before.current else {
        return work(wanted);
    };
    let raised = (wanted as u64 + MARGIN)
        .min(before.maximum.unwrap_or(u64::MAX))
        .max(current);
    let limit = setrlimit(
        Resource::Stack,
        Rlimit {
            current: Some(raised),
            ..before
        },
    )
    .map_or(current, |()| raised);
    let result = work((limit - MARGIN.min(limit / 2)).min(wanted as u64) as usize);
    // The programs that planum starts inherit the limit.
    _ = setrlimit(Resource::Stack, before);
    result
}
