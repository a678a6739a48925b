//! What passes must know before they move or drop an instruction.

/// How far an instruction is tied to its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// It depends on its operands alone and cannot trap.
    None,
    /// It may trap or read memory. It can be dropped if it is unused.
    Reads,
    /// It must run, in order.
    Writes,
}
