//! Standard error, which threads share in the order of the command line.

use std::cell::RefCell;
use std::io::{self, Write};

thread_local! {
    static HELD_MESSAGES: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Writes to standard error, unless this thread's messages are being held.
pub fn say(text: &str) {
    if HELD_MESSAGES
        .with_borrow_mut(|held| held.as_mut().map(|held| *held += text))
        .is_none()
    {
        say_now(text);
    }
}

/// If this fails, there is nobody to tell.
pub fn say_now(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Runs `work`, and returns also what it had to say.
pub fn holding_messages<T>(work: impl FnOnce() -> T) -> (T, String) {
    HELD_MESSAGES.set(Some(String::new()));
    (work(), HELD_MESSAGES.take().unwrap_or_default())
}
