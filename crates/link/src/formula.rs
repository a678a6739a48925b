//! What a relocation comes to, in terms that belong to no one machine.

use crate::instruction::Instruction;

/// How a relocation is carried out. `R` is a machine's way to rewrite the code around it.
#[derive(Clone, Copy)]
pub struct Plan<R> {
    pub formula: Formula,
    pub field: Field,
    pub addend: i64,
    pub rewrite: Option<R>,
}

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
    /// Two words: a function that gives the offset from the thread pointer, and its argument.
    Descriptor,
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
    /// From the start of that symbol's page of 4 KiB to the entry with the address.
    SlotFromTablePage,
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
    Instruction(Instruction),
}

impl Field {
    pub fn bytes(self) -> usize {
        match self {
            Field::Word => 8,
            Field::Signed32 | Field::Unsigned32 | Field::Instruction(_) => 4,
        }
    }

    /// `bytes` start with the field, which lies at `place`. `None` if the value does not fit.
    #[inline(always)]
    pub fn fill(self, bytes: &mut [u8], value: u64, place: u64) -> Option<()> {
        match self {
            Field::Word => *bytes.first_chunk_mut()? = value.to_le_bytes(),
            Field::Signed32 => {
                *bytes.first_chunk_mut()? = i32::try_from(value as i64).ok()?.to_le_bytes()
            }
            Field::Unsigned32 => {
                *bytes.first_chunk_mut()? = u32::try_from(value).ok()?.to_le_bytes()
            }
            Field::Instruction(instruction) => instruction.fill(bytes, value, place)?,
        }
        Some(())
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
    Descriptor,
}

/// Which bits of a property the output has.
pub enum Merging {
    /// Those that every object has.
    All,
    /// Those that any object has.
    Any,
    /// Likewise, but none unless every object has the property.
    AnyIfAllSay,
}
