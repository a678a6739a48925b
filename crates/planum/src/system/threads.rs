//! How many threads may run.

use std::sync::atomic::{AtomicUsize, Ordering};

use planum_session::{Permit, Result};

/// The threads beyond the first that permits stand for.
static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// The count in `PLANUM_JOBS`, if that is set.
pub fn jobs_asked_for() -> Result<Option<usize>> {
    let text = std::env::var_os("PLANUM_JOBS").unwrap_or_default();
    match text.to_string_lossy().parse() {
        Ok(count @ 1..) => Ok(Some(count)),
        _ if text.is_empty() => Ok(None),
        _ => Err("PLANUM_JOBS must be a number from 1 up".into()),
    }
}

/// Threads beyond the first. They are free again, for make too, when this is dropped.
struct Lease {
    count: usize,
    _tokens: Vec<jobserver::Acquired>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.count, Ordering::Relaxed);
    }
}

/// Up to `useful` threads in all: as many as `PLANUM_JOBS` says, or else as there are processors
/// and make can spare.
pub fn hire(useful: usize) -> Permit {
    if useful <= 1 {
        return Permit::ONE_THREAD;
    }
    let asked = jobs_asked_for().unwrap_or_default();
    let processors = || std::thread::available_parallelism().map_or(1, usize::from);
    let free = asked
        .unwrap_or_else(processors)
        .saturating_sub(IN_USE.load(Ordering::Relaxed));
    let mut count = free.clamp(1, useful) - 1;
    let mut tokens = Vec::new();
    if asked.is_none()
        && let Some(server) = jobserver()
    {
        while tokens.len() < count
            && let Ok(Some(token)) = server.try_acquire()
        {
            tokens.push(token);
        }
        count = tokens.len();
    }
    IN_USE.fetch_add(count, Ordering::Relaxed);
    Permit {
        threads: 1 + count,
        lease: Some(Box::new(Lease {
            count,
            _tokens: tokens,
        })),
    }
}

/// The jobserver of a `make` above this process.
#[allow(unsafe_code)]
fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: the descriptors that the environment names are checked to be pipes, and planum closes
    // none that it has inherited. This is not for speed: make passes the pipe by number, and no
    // safe call can adopt one.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}
