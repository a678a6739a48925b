//! An entry in the list that a function is until it is encoded: an instruction, or a mark.

use planum_codegen::{Cfi, FrameAddr, Label, Reg, RegSet, RelocId};
use planum_ir::Pos;

use crate::isa::{Opcode, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Plain(Word, Option<RelocId>),
    /// An instruction that nothing may move, or move past.
    Fixed(Word),
    /// The same, if it may have a relocation.
    Pinned(Word, Option<RelocId>),
    /// An access whose offset waits for the size of the frame.
    Late(Opcode, Reg, FrameAddr),
    /// These two are followed by a `nop`, unless their delay slot gets filled.
    Branch(Word, Label),
    Jump(Word, Option<RelocId>),
    /// The same, with the next item in the delay slot.
    FilledBranch(Word, Label),
    Filled(Word, Option<RelocId>),
    /// A branch with a copy of its target's first instruction in the slot, which goes past that.
    BranchPast(Word, Label, Word),
    /// An epilogue, and the jump that leaves.
    Leave(Word, Option<RelocId>),
    /// An index into the function's inline assembly.
    Assembly(u32),
    /// For tidying: the coming call or way out of the function passes these registers on.
    Reads(RegSet),
    Label(Label),
    Line(Pos),
    Rule(Cfi),
}

const _: () = assert!(size_of::<Item>() <= 16);

impl Item {
    pub fn reloc_mut(&mut self) -> Option<&mut RelocId> {
        match self {
            Item::Plain(_, reloc) | Item::Pinned(_, reloc) => reloc.as_mut(),
            Item::Jump(_, reloc) | Item::Filled(_, reloc) | Item::Leave(_, reloc) => reloc.as_mut(),
            _ => None,
        }
    }
}
