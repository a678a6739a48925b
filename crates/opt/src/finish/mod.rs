//! The last passes, which fit a function to the machine. No folding or alias analysis may follow
//! `narrow`.

mod gather;
pub mod layout;
pub mod lower;
pub mod narrow;
pub mod operands;
pub mod products;
pub mod reassociate;
pub mod returns;
pub mod share;
pub mod sink;
pub mod slots;
pub mod steps;
pub mod widen;
