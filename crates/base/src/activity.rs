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

/// Words such as ` in function 'f' during pass 'inline'`.
pub fn describe() -> String {
    let part = |lead: &str, name: &str| {
        if name.is_empty() {
            String::new()
        } else {
            format!(" {lead} '{name}'")
        }
    };
    FUNCTION.with_borrow(|function| part("in function", function))
        + &part("during pass", PASS.get())
}
