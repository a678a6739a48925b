//! What each thread is working on, so that an internal error can say where it happened.

use std::cell::{Cell, RefCell};

thread_local! {
    static PASS: Cell<&'static str> = const { Cell::new("") };
    static FUNCTION: RefCell<String> = const { RefCell::new(String::new()) };
}

#[inline]
pub fn set_pass(name: &'static str) {
    PASS.set(name);
}

/// An empty name stands for no function.
#[inline]
pub fn set_function(name: &str) {
    FUNCTION.with_borrow_mut(|function| name.clone_into(function));
}

/// The line that reports a panic on this thread, with the function and the pass that it was in.
pub fn describe_fault(panic: &std::panic::PanicHookInfo<'_>) -> String {
    let mut line = String::from("planum: internal error");
    let function = FUNCTION.with_borrow(String::clone);
    if !function.is_empty() {
        line += &format!(" in function '{function}'");
    }
    if !PASS.get().is_empty() {
        line += &format!(" during pass '{}'", PASS.get());
    }
    line += &format!(": {}", panic.payload_as_str().unwrap_or_default());
    if let Some(place) = panic.location() {
        line += &format!(" ({}:{})", place.file(), place.line());
    }
    line + "\n"
}
