//! What the assembler asks of a machine.

use planum_object::{Header, Object, RelocKind};

use crate::cursor::Cursor;
use crate::program::Program;
use crate::source::Outcome;

/// Where GNU syntax differs between machines.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// What starts a comment in the middle of a line.
    pub comment: &'static str,
    /// The size of a `.word`.
    pub word_bytes: usize,
    /// Whether `.align 4` means 16 bytes.
    pub aligns_by_powers: bool,
    /// The signs that, like a letter, begin a new argument of a macro after a space.
    pub argument_signs: &'static str,
    /// Names that begin so are left out of the object, as those with `.L` are.
    pub private_prefix: &'static str,
}

/// What call frame information needs to know.
#[derive(Clone, Copy, Debug)]
pub struct FrameFacts {
    pub return_column: u64,
    /// The DWARF number of the stack pointer.
    pub stack_pointer: u64,
    /// What a call has pushed: the return address, or nothing.
    pub pushed_bytes: i64,
}

pub trait Dialect {
    fn syntax(&self) -> Syntax;

    fn header(&self) -> Header;

    fn frame_facts(&self) -> FrameFacts;

    /// Reads a register, and gives its number in DWARF.
    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u64>;

    /// Assembles a statement that is no directive and no macro.
    fn instruction(&mut self, program: &mut Program, statement: Cursor<'_>) -> Outcome<()>;

    /// Sees each directive first, by its name without the dot. Gives whether it has obeyed it.
    fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool>;

    /// The relocation for data of this size. `modifier` is the `PLT` of `name@PLT`.
    fn data_reloc(&self, bytes: usize, modifier: Option<&str>) -> Option<RelocKind>;

    /// The relocation that is like this one, but counts from its own place. It is the same one if
    /// that already does.
    fn relative_twin(&self, kind: RelocKind) -> Option<RelocKind>;

    /// Whether a relocation must name its very symbol, and not a place in a section.
    fn needs_symbol(&self, kind: RelocKind) -> bool;

    /// Fills in the field of a relocation whose value is known.
    fn fill(&self, kind: RelocKind, field: &mut [u8], value: i64) -> Outcome<()>;

    /// Adds bytes of code that do nothing.
    fn pad_code(&self, code: &mut Vec<u8>, count: usize);

    /// Adds what every object of this machine has.
    fn finish(&self, program: &Program, object: &mut Object<'static>) -> Outcome<()>;
}
