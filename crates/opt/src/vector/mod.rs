//! What both vectorizers share: from scalar operations to the machine's vector instructions.
//!
//! 1. `import` describes the work of one lane as a [`Graph`]. Its integers are mathematical ones
//!    with known bounds, so C's promotions to `int` leave no trace in it.
//! 2. `lanes` gives each node the narrowest lanes that its users allow, and picks instructions.
//! 3. The [`Writer`] keeps those instructions aside until their cost is known.
//!
//! For `out[i] = (a[i] + b[i] + 1) >> 1` on bytes, step 1 finds that the sum lies in 1..=511 and
//! that the whole is an average. Step 2 is asked for 8-bit lanes, and makes one instruction.
//!
//! `loops::vectorize` fills the lanes with successive turns of a loop, and `straight` with
//! statements that are alike.

mod arithmetic;
mod choices;
mod graph;
mod import;
mod interleave;
mod lanes;
mod likeness;
mod machine;
mod range;
mod reduction;
mod straight;
mod totals;
mod writer;

pub use graph::{Arithmetic, Graph, Kind, Node};
pub use import::lane_for;
pub use lanes::Emitter;
pub use likeness::{are_same_operation, operand_columns};
pub use machine::{Machine, scalar_cost};
pub use range::Sign;
pub use reduction::{Partial, Reduction};
pub use straight::{vectorize_statements, vectorize_wide_statements};
pub use totals::carry_totals;
pub use writer::{Address, Carry, Parts, Writer};
