//! The memory optimizer: scalar replacement, load elimination, dead stores, and the analyses
//! beneath them.

mod address;
mod alias;
mod loads;
mod objects;
mod pieces;
mod promote;
mod search;
mod setjmp;
mod stores;
mod summary;
mod versions;

pub use address::Location;
pub use alias::Touch;
pub use loads::LoadEliminator;
pub use objects::{Object, Objects};
pub use pieces::{expand_aggregate_access, small_pieces, split_transfer};
pub use promote::promote_slots;
pub use setjmp::returns_twice;
pub use stores::remove_dead_stores;
pub use summary::summarize;
