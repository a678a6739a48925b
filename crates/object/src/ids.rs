//! The indices by which sections, symbols and relocations name one another.

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SectionId(u32);
entity_impl!(SectionId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId);
