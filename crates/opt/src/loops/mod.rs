//! Loop transformations. They run late, after all inlining.

mod hoist;
mod induction;
mod nest;
mod rotate;
mod shape;
mod unroll;
mod vectorize;

pub use hoist::hoist_invariants;
pub use induction::reduce_strength;
pub use nest::permute_loops;
pub use rotate::rotate_loops;
pub use shape::step_from;
pub use unroll::{unroll_for_vectors, unroll_loops};
pub use vectorize::vectorize_loops;
