//! Keeps the compiler's needs and faults away from the host: it gets a stack of its own, and a
//! panic becomes an error.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use corosensei::stack::DefaultStack;
use planum_base::activity;
use planum_session::FULL_STACK_BYTES;

use crate::error::Error;

/// Stack for the frames around the front end's recursion.
const MARGIN: usize = 4 << 20;

/// A new stack costs four system calls and its page faults, which is more than a small unit takes
/// to compile. So a few are kept.
static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());
const MOST_SPARE_STACKS: usize = 8;
/// A larger input may have touched much of its stack, which therefore goes back to the system.
const LARGEST_INPUT_TO_KEEP_STACK: usize = 16 << 10;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    static FAULT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`, whose input has `input_bytes`, with [`FULL_STACK_BYTES`] of stack.
pub fn on_deep_stack<T>(
    input_bytes: usize,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let spare = spare_stacks().pop();
    let stack = spare.map_or_else(|| DefaultStack::new(FULL_STACK_BYTES + MARGIN), Ok);
    let mut stack = stack.map_err(|error| Error::new(format!("cannot make a stack: {error}")))?;
    let outcome = corosensei::on_stack(&mut stack, || catching_faults(work));
    let mut spares = spare_stacks();
    if input_bytes <= LARGEST_INPUT_TO_KEEP_STACK && spares.len() < MOST_SPARE_STACKS {
        spares.push(stack);
    }
    outcome
}

fn spare_stacks() -> MutexGuard<'static, Vec<DefaultStack>> {
    SPARE_STACKS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn catching_faults<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    install_hook();
    let was_guarded = IS_GUARDED.replace(true);
    activity::set_function("");
    activity::set_pass("");
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| {
        let mut fault = FAULT.take();
        // The host has put its own hook in place of ours.
        if fault.is_empty() {
            fault = "planum: internal error\n".into();
        }
        Err(Error::internal(fault))
    })
}

/// Rust's own hook would print. Panics of the host still go to whichever hook it had.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let hosts_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if IS_GUARDED.get() {
                FAULT.set(activity::describe_fault(info));
            } else {
                hosts_hook(info);
            }
        }));
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failed_call() {
        let fail = || -> Result<(), Error> {
            activity::set_pass("inline");
            panic!("lost a block")
        };
        let error = on_deep_stack(0, fail).unwrap_err();
        assert!(error.is_internal());
        assert!(
            error
                .messages()
                .contains("internal error during pass 'inline': lost a block")
        );
    }
}
