//! The indices by which types, attributes and trees name what lies in one another's tables.

use cranelift_entity::{EntityRef, entity_impl};

/// A function, a variable with static storage, or a label whose address is taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(u32);
entity_impl!(EntityId, "entity");

/// A string literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StringId(u32);
entity_impl!(StringId, "string");

/// A parameter, an automatic variable or a temporary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId, "local");

/// An intrinsic that the program has named. A machine has only some thousands, and a name's binding
/// must stay small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MachineFunctionId(u16);

impl EntityRef for MachineFunctionId {
    fn new(index: usize) -> MachineFunctionId {
        MachineFunctionId(index.try_into().expect("each name is declared once"))
    }

    fn index(self) -> usize {
        self.0.into()
    }
}
