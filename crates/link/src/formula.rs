//! What a relocation comes to, in terms that belong to no one machine.

/// What an entry of the GOT holds for its symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SlotKind {
    Address,
    /// A thread-local variable's offset from the thread pointer.
    ThreadOffset,
    /// Two words for `__tls_get_addr`: a module, and the variable's offset in that module's block.
    ModuleAndOffset,
    /// The same, for the start of the output's own block.
    OwnModule,
}

/// The value of a field. Each has the addend added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formula {
    /// There is no field.
    Nothing,
    Address,
    /// The address, which the loader moves along with the output.
    MovedAddress,
    /// The address, which the loader looks up.
    LoadersAddress,
    /// From the field to the symbol.
    Distance,
    /// From the field to the symbol's entry in the PLT.
    DistanceToPlt,
    /// From the field to an entry of the GOT.
    DistanceToSlot(SlotKind),
    /// From the field to `_GLOBAL_OFFSET_TABLE_`.
    DistanceToTable,
    /// From `_GLOBAL_OFFSET_TABLE_` to the symbol.
    OffsetFromTable,
    /// From the thread pointer to the variable.
    ThreadOffset,
    /// From the start of its module's block to the variable.
    ModuleOffset,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Word,
    Signed32,
    Unsigned32,
}

impl Field {
    pub fn bytes(self) -> usize {
        match self {
            Field::Word => 8,
            Field::Signed32 | Field::Unsigned32 => 4,
        }
    }

    pub fn holds(self, value: u64) -> bool {
        match self {
            Field::Word => true,
            Field::Signed32 => i32::try_from(value as i64).is_ok(),
            Field::Unsigned32 => u32::try_from(value).is_ok(),
        }
    }
}

/// What the loader is asked to put in a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoaderTask {
    /// The addend, moved along with the output.
    Move,
    Address,
    AddressInGot,
    /// An address that may be looked up at the first call.
    AddressForPlt,
    /// What the resolver at the addend returns.
    CallResolver,
    /// The contents of a library's variable.
    Copy,
    Module,
    ModuleOffset,
    ThreadOffset,
}
