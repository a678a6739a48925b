//! Loop transformations. They run late, after all inlining.

mod hoist;
mod induction;
mod rotate;
mod shape;
mod unroll;

pub use hoist::hoist_invariants;
pub use induction::reduce_strength;
pub use rotate::rotate_loops;
pub use unroll::unroll_loops;
