//! A guard against input that is nested too deeply for the stack.
//!
//! Comparing an address costs less than counting levels, and needs nothing on the way back out.

#[derive(Clone, Copy)]
pub struct StackLimit(usize);

/// Room for what runs between two checks, such as the walks over types, whose depth has its own
/// limit.
const RESERVE: usize = 512 << 10;

#[inline(always)]
fn here() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

impl StackLimit {
    /// For a stack that has `bytes` free below the caller's frame.
    pub fn new(bytes: usize) -> StackLimit {
        StackLimit(here().saturating_sub(bytes.saturating_sub(RESERVE).max(bytes / 2)))
    }

    #[inline(always)]
    pub fn is_reached(self) -> bool {
        here() < self.0
    }
}
