//! A compiled function. Offsets count from its first byte.

use planum_ir::{Align, GlobalId, Pos, Position, PrimaryMap, Routine, Slot};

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
    /// Inline assembly. If there is any, the text is good only for printing.
    pub assembly: Vec<AsmText>,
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
            debug: None,
            remarks: Vec::new(),
        }
    }

    /// Adds bytes to the pool, aligned as they are long, and gives their offset.
    pub fn pool_constant(&mut self, bytes: &[u8]) -> u32 {
        // Looking only at the latest constants finds most repeats, in constant time.
        const WINDOW: usize = 256;
        let tables_end = self
            .tables
            .last()
            .map_or(0, |table| table.offset as usize + 4 * table.targets.len());
        let start = self
            .pool
            .len()
            .saturating_sub(WINDOW)
            .max(tables_end)
            .next_multiple_of(bytes.len());
        if let Some(index) = self
            .pool
            .get(start..)
            .and_then(|recent| recent.chunks(bytes.len()).position(|c| c == bytes))
        {
            return (start + index * bytes.len()) as u32;
        }
        let offset = self.reserve_pool(bytes.len(), Align::of(bytes.len() as u64));
        self.pool[offset as usize..].copy_from_slice(bytes);
        offset
    }

    /// Adds a table of 32-bit entries to the pool, and gives its offset.
    pub fn pool_table(&mut self, targets: Vec<u32>) -> u32 {
        let offset = self.reserve_pool(4 * targets.len(), Align::of(4));
        self.tables.push(JumpTable { offset, targets });
        offset
    }

    fn reserve_pool(&mut self, size: usize, align: Align) -> u32 {
        self.pool_align = self.pool_align.max(align);
        let offset = align.round_up(self.pool.len() as u64) as usize;
        self.pool.resize(offset + size, 0);
        offset as u32
    }
}

/// An ELF relocation type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelocKind(pub u8);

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
    /// In the text.
    pub targets: Vec<u32>,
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
    Remember,
    Restore,
}

/// Text for the assembler, in place of `size` bytes of padding.
#[derive(Clone, Debug, Default)]
pub struct AsmText {
    pub offset: u32,
    pub size: u32,
    pub text: String,
    /// The addresses to put into the text, each at its position there and with its addend.
    pub symbols: Vec<(usize, RelocTarget, i32)>,
}

/// What debug information needs to know of the code.
#[derive(Clone, Debug, Default)]
pub struct DebugCode {
    /// Each position holds from its offset on. The first is the function's own.
    pub lines: Vec<(u32, Pos)>,
    pub positions: PrimaryMap<Pos, Position>,
    /// `None` for a slot that no instruction uses.
    pub slots: PrimaryMap<Slot, Option<SlotLocation>>,
}

/// Where a slot lies for the whole of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotLocation {
    /// At this offset from the canonical frame address.
    Frame(i32),
    /// In the register with this DWARF number.
    Register(u8),
}
