//! A compiled function. Offsets count from its first byte.

use std::ops::Range;

use planum_ir::debug::{ScopeId, VariableId};
use planum_ir::{Align, Bits, GlobalId, Pos, Position, PrimaryMap, Routine, SecondaryMap};
use planum_object::RelocKind;
use smallvec::SmallVec;

use crate::frame::FrameAddr;
use crate::handlers::Handlers;
use crate::label::Label;

#[derive(Clone, Debug)]
pub struct FunctionCode {
    pub id: GlobalId,
    pub align: Align,
    pub text: Vec<u8>,
    pub relocs: Vec<Reloc>,
    /// Read-only constants, and room for the jump tables.
    pub pool: Vec<u8>,
    pub pool_align: Align,
    pub tables: Vec<JumpTable>,
    pub labels: Vec<(GlobalId, u32)>,
    /// Each rule holds from its offset on.
    pub unwind: Vec<(u32, Cfi)>,
    pub assembly: Vec<AsmStatement>,
    pub stack: StackUsage,
    /// Present if an exception can come back into it.
    pub handlers: Option<Box<Handlers>>,
    /// It writes a trampoline there.
    pub runs_code_on_stack: bool,
    /// Present if the function had a source position.
    pub debug: Option<Box<DebugCode>>,
    /// What the machine's own passes did, if that was asked for.
    pub remarks: Vec<(Position, String)>,
}

impl FunctionCode {
    pub fn new(id: GlobalId) -> FunctionCode {
        FunctionCode {
            id,
            align: Align::BYTE,
            text: Vec::new(),
            relocs: Vec::new(),
            pool: Vec::new(),
            pool_align: Align::BYTE,
            tables: Vec::new(),
            labels: Vec::new(),
            unwind: Vec::new(),
            assembly: Vec::new(),
            stack: StackUsage::default(),
            handlers: None,
            runs_code_on_stack: false,
            debug: None,
            remarks: Vec::new(),
        }
    }

    /// Gives the finished function, and leaves an empty one.
    #[inline]
    pub fn take(&mut self) -> FunctionCode {
        std::mem::replace(self, FunctionCode::new(self.id))
    }

    /// Adds a relocation for an instruction that may still move. It needs [`Self::place_reloc`].
    #[inline]
    pub fn add_reloc(&mut self, kind: RelocKind, target: RelocTarget, addend: i32) -> RelocId {
        self.relocs.push(Reloc {
            offset: 0,
            kind,
            target,
            addend,
        });
        RelocId(self.relocs.len() as u32 - 1)
    }

    #[inline]
    pub fn place_reloc(&mut self, id: RelocId, offset: u32) {
        self.relocs[id.0 as usize].offset = offset;
    }

    /// Adds the bytes that stand for the statement of inline assembly with this index.
    pub fn place_assembly(&mut self, index: u32) {
        let statement = &mut self.assembly[index as usize];
        statement.offset = self.text.len() as u32;
        self.text
            .resize(self.text.len() + statement.size as usize, 0);
    }

    /// Keeps the line table, unless the function has no position of its `own`.
    #[inline]
    pub fn set_lines(&mut self, own: Pos, later: impl IntoIterator<Item = (u32, Pos)>) {
        if own != Pos::NONE {
            self.debug = Some(Box::new(DebugCode {
                lines: std::iter::once((0, own)).chain(later).collect(),
                ..DebugCode::default()
            }));
        }
    }

    /// Adds bytes to the pool, aligned as they are long, and gives their offset.
    pub fn pool_constant(&mut self, bytes: &[u8]) -> u32 {
        // Looking only at the latest constants finds most repeats, in constant time.
        const WINDOW: usize = 256;
        let tables_end = self.tables.last().map_or(0, JumpTable::end);
        let start = self.pool.len().saturating_sub(WINDOW).max(tables_end);
        let start = start.next_multiple_of(bytes.len());
        let recent = self.pool.get(start..).unwrap_or_default();
        if let Some(index) = recent.chunks(bytes.len()).position(|known| known == bytes) {
            return (start + index * bytes.len()) as u32;
        }
        let offset = self.reserve_pool(bytes.len(), Align::of(bytes.len() as u64));
        self.pool[offset as usize..].copy_from_slice(bytes);
        offset
    }

    /// Adds a table of 32-bit entries to the pool, and gives its offset.
    pub fn pool_table(&mut self, targets: impl IntoIterator<Item = Label>) -> u32 {
        let targets: Vec<u32> = targets.into_iter().map(|label| label.0).collect();
        let offset = self.reserve_pool(
            JumpTable::ENTRY_BYTES * targets.len(),
            Align::of(JumpTable::ENTRY_BYTES as u64),
        );
        self.tables.push(JumpTable { offset, targets });
        offset
    }

    /// The labels that the jump tables lead to, until [`Self::settle_tables`].
    #[inline]
    pub fn table_labels(&self) -> impl Iterator<Item = Label> {
        let entries = self.tables.iter().flat_map(|table| &table.targets);
        entries.map(|&number| Label(number))
    }

    /// Turns the labels in the jump tables into offsets.
    #[inline]
    pub fn settle_tables(&mut self, offset_of: impl Fn(Label) -> u32) {
        for target in self.tables.iter_mut().flat_map(|table| &mut table.targets) {
            *target = offset_of(Label(*target));
        }
    }

    fn reserve_pool(&mut self, size: usize, align: Align) -> u32 {
        self.pool_align = self.pool_align.max(align);
        let offset = align.round_up(self.pool.len() as u64) as usize;
        self.pool.resize(offset + size, 0);
        offset as u32
    }
}

/// An index into a function's relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelocId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reloc {
    pub offset: u32,
    pub kind: RelocKind,
    pub target: RelocTarget,
    pub addend: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RelocTarget {
    Global(GlobalId),
    Routine(Routine),
    /// The start of this function.
    Text,
    /// The start of this function's pool.
    Pool,
    /// The symbol through which the machine finds its GOT.
    GotBase,
}

#[derive(Clone, Debug)]
pub struct JumpTable {
    /// In the pool.
    pub offset: u32,
    /// The numbers of labels at first, and in finished code their offsets in the text.
    pub targets: Vec<u32>,
}

impl JumpTable {
    pub const ENTRY_BYTES: usize = 4;

    /// The offset in the pool of what follows it.
    pub fn end(&self) -> usize {
        self.offset as usize + JumpTable::ENTRY_BYTES * self.targets.len()
    }
}

/// A call frame rule. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cfi {
    /// The canonical frame address is this register plus this offset.
    Cfa(u8, u32),
    CfaOffset(u32),
    CfaRegister(u8),
    /// The register is saved this many bytes below the canonical frame address.
    Saved(u8, u32),
    /// The register holds its caller's value again. Its number is below 64.
    Unsaved(u8),
    /// The return address is signed from here on, or no longer.
    ToggleSigning,
    Remember,
    Restore,
}

/// Inline assembly, with the `size` bytes that stand for it in the text.
#[derive(Clone, Debug, Default)]
pub struct AsmStatement {
    pub text: AsmText,
    pub offset: u32,
    pub size: u32,
    /// Those bytes are its code. If they are not, the function is good only for printing.
    pub is_encoded: bool,
}

/// A template with its operands filled in.
#[derive(Clone, Debug, Default)]
pub struct AsmText {
    pub pieces: Vec<AsmPiece>,
    /// That of its statement, for the assembler's messages.
    pub position: Option<Position>,
}

#[derive(Clone, Debug)]
pub enum AsmPiece {
    Text(String),
    /// An address, with its addend.
    Symbol(RelocTarget, i32),
    /// A memory operand, which the machine turns into text once the frame is known.
    Frame(FrameAddr),
    /// A place in the function, which becomes an address once that is laid out.
    Label(Label),
}

impl AsmText {
    pub fn push(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(AsmPiece::Text(last)) => last.push_str(text),
            _ => self.pieces.push(AsmPiece::Text(text.into())),
        }
    }

    pub fn push_char(&mut self, character: char) {
        self.push(character.encode_utf8(&mut [0; 4]));
    }

    pub fn push_global(&mut self, global: GlobalId, offset: i32) {
        let target = RelocTarget::Global(global);
        self.pieces.push(AsmPiece::Symbol(target, offset));
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.pieces.iter().filter_map(|piece| match *piece {
            AsmPiece::Label(label) => Some(label),
            _ => None,
        })
    }

    /// Its pieces that are text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            AsmPiece::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn is_blank(&self) -> bool {
        let is_blank = |piece: &_| matches!(piece, AsmPiece::Text(text) if text.trim().is_empty());
        self.pieces.iter().all(is_blank)
    }
}

/// How much of the stack a function takes, for the warnings that set a limit to that.
#[derive(Clone, Copy, Debug, Default)]
pub struct StackUsage {
    /// Its variables and spill slots.
    pub local_bytes: u32,
    /// Those, with its saved registers, its return address and its callees' arguments.
    pub total_bytes: u32,
    /// It takes more as it runs.
    pub is_dynamic: bool,
}

/// What debug information needs to know of the code.
#[derive(Clone, Debug, Default)]
pub struct DebugCode {
    /// Each position holds from its offset on. The first is the function's own.
    pub lines: Vec<(u32, Pos)>,
    pub positions: PrimaryMap<Pos, Position>,
    pub scopes: SecondaryMap<Pos, ScopeId>,
    pub variables: Vec<PlacedVariable>,
    /// The calls whose arguments a debugger can work out later, and all tail calls. `None` if calls
    /// were not looked at.
    pub calls: Option<Vec<PlacedCall>>,
}

impl DebugCode {
    /// The rows of the line table, for code of this size.
    pub fn rows(&self, size: u32) -> Vec<(u32, Position)> {
        let ends = self
            .lines
            .iter()
            .skip(1)
            .map(|&(offset, _)| offset)
            .chain([size]);
        let mut rows: Vec<(u32, Position)> = Vec::new();
        for (&(offset, pos), end) in self.lines.iter().zip(ends) {
            let new = self.positions[pos];
            let is_news = match rows[..] {
                [] => true,
                // A debugger takes the second row for the end of the prologue, so that one stays
                // even on the same line.
                [(_, own)] => new != own,
                [.., (_, last)] => end > offset && (new.file, new.line) != (last.file, last.line),
            };
            if is_news && pos != Pos::NONE {
                rows.push((offset, new));
            }
        }
        rows
    }
}

#[derive(Clone, Debug)]
pub struct PlacedVariable {
    /// The position of the inlined call that it belongs to, or else `Pos::NONE`.
    pub call: Pos,
    pub variable: VariableId,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum Location {
    Fixed(Expression),
    /// In order. Each limit is the offset of one of the `lines`, or one more.
    Varying(Vec<(Range<u32>, Expression)>),
}

#[derive(Clone, Debug)]
pub struct PlacedCall {
    pub return_offset: u32,
    /// `None` for a call through a pointer.
    pub callee: Option<GlobalId>,
    pub is_tail: bool,
    /// Registers, each with a way to compute what it held while the callee runs.
    pub arguments: Vec<(u8, Expression)>,
}

/// A program for a debugger's stack machine.
pub type Expression = SmallVec<[Step; 3]>;

/// Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Names a register, or pushes an address in the frame.
    Place(SlotLocation),
    Number(i64),
    Address(GlobalId),
    /// Pushes what a register held when the function was entered.
    OnEntry(u8),
    Operator(Operator),
    /// Chooses the top or the one below it, as the third from the top is zero or not.
    Select,
    /// The object is nowhere, and its value is so many bytes of these bits.
    Implicit(Bits, u8),
    /// What came before describes this many bytes of the object.
    Piece(u32),
}

/// The operations that have no operand, by their codes in DWARF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Deref = 0x06,
    And = 0x1a,
    /// Signed.
    Div = 0x1b,
    Minus = 0x1c,
    /// Unsigned.
    Mod = 0x1d,
    Mul = 0x1e,
    Or = 0x21,
    Plus = 0x22,
    Shl = 0x24,
    Shr = 0x25,
    Shra = 0x26,
    Xor = 0x27,
    Eq = 0x29,
    Ge = 0x2a,
    Gt = 0x2b,
    Le = 0x2c,
    Lt = 0x2d,
    Ne = 0x2e,
    /// The top is the object's value, and not its address.
    StackValue = 0x9f,
}

/// Where a slot lies for the whole of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotLocation {
    /// At this offset from the canonical frame address.
    Frame(i32),
    /// At this offset from the register with this DWARF number.
    Based(u8, i32),
    /// In the register with this DWARF number.
    Register(u8),
}
