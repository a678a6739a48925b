//! The indices of a program's parts.

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FragmentId(u32);
entity_impl!(FragmentId);

/// A place among the bytes of a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub fragment: FragmentId,
    pub offset: u32,
}
