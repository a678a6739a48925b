//! Room for the front end's recursion.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Stack for the arguments, the environment and the driver's own frames.
const MARGIN: usize = 4 << 20;

/// Lets the stack grow to `wanted` bytes while `work` runs, and tells it how many it has.
///
/// Raising the main thread's limit is cheaper than a new thread. Linux leaves at least 128 MB free
/// below the stack, whatever the limit was.
pub fn with_deep_stack<T>(wanted: usize, work: impl FnOnce(usize) -> T) -> T {
    let free_of = |size: usize| (size - MARGIN.min(size / 2)).min(wanted);
    if let Some(size) = planum_base::threads::helper_stack_bytes() {
        return work(free_of(size));
    }
    let before = getrlimit(Resource::Stack);
    let Some(current) = before.current else {
        return work(wanted);
    };
    let needed = (wanted + MARGIN) as u64;
    let raised = needed.min(before.maximum.unwrap_or(u64::MAX)).max(current);
    let new_limit = Rlimit {
        current: Some(raised),
        ..before
    };
    let size = match setrlimit(Resource::Stack, new_limit) {
        Ok(()) => raised,
        Err(_) => current,
    };
    let result = work(free_of(size as usize));
    // The programs that planum starts inherit the limit.
    _ = setrlimit(Resource::Stack, before);
    result
}
