//! The code of a function as it is written: a list of items, which `layout` turns into bytes.

mod address;
mod frame;
mod jumps;
mod known;
mod layout;
mod peephole;
mod tails;

pub use address::{Address, Symbol, Transfer};
use frame::FrameLayout;
pub use frame::dwarf_number;
use planum_codegen::{
    Bank, Cfi, FrameAddr, FunctionCode, Label, Reg, Reloc, RelocId, RelocTarget, Shape,
};
use planum_ir::{EntityRef, GlobalId, Pos};
use planum_object::RelocKind;
use planum_target::{Rules, Settings};

use crate::isa::*;
use crate::regs::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// An instruction that touches no register but those that it names, and may be merged.
    Plain(Word),
    /// An instruction that nothing may change, or move past.
    Fixed(Word),
    Relocated(Word, RelocId),
    /// An access whose offset waits for the size of the frame.
    Late(Transfer, Reg, FrameAddr),
    Branch(Word, Label),
    /// An epilogue, and the jump that leaves.
    Leave(Word, Option<RelocId>),
    /// An index into the function's inline assembly.
    Assembly(u32),
    Label(Label),
    Line(Pos),
    Rule(Cfi),
}

pub struct Arm64 {
    pub settings: Settings,
    pub shape: Shape,
    /// What the low area of the frame counts from.
    pub frame_base: Reg,
    pub frame: FrameLayout,
    pub code: FunctionCode,
    pub items: Vec<Item>,
    spare_items: Vec<Item>,
    pub label_offsets: Vec<u32>,
    /// The encoded branches that wait for the offsets of their labels.
    open_branches: Vec<(u32, Word, Label)>,
    /// The labels that jump tables lead to.
    pub table_targets: Vec<Label>,
    /// The labels whose addresses are taken, or that inline assembly names.
    pub addressed: Vec<Label>,
    /// For each label, whether anything leads to it.
    is_named: Vec<bool>,
    /// For the epilogue that returns share, if it turns out long.
    pub exit: Option<Label>,
    /// It saves the frame pointer and the return address.
    pub needs_record: bool,
    pub own_pos: Pos,
}

impl Arm64 {
    pub fn new(settings: Settings) -> Arm64 {
        Arm64 {
            settings,
            shape: Shape::default(),
            frame_base: SP,
            frame: FrameLayout::default(),
            code: FunctionCode::new(GlobalId::new(0)),
            items: Vec::new(),
            spare_items: Vec::new(),
            label_offsets: Vec::new(),
            open_branches: Vec::new(),
            table_targets: Vec::new(),
            addressed: Vec::new(),
            is_named: Vec::new(),
            exit: None,
            needs_record: false,
            own_pos: Pos::NONE,
        }
    }

    #[inline]
    pub fn follows(&self, rule: Rules) -> bool {
        self.settings.rules.contains(rule)
    }

    #[inline]
    pub fn emit(&mut self, word: Word) {
        self.items.push(Item::Plain(word));
    }

    #[inline]
    pub fn emit_fixed(&mut self, word: Word) {
        self.items.push(Item::Fixed(word));
    }

    pub fn emit_relocated(
        &mut self,
        word: Word,
        kind: RelocKind,
        target: RelocTarget,
        addend: i32,
    ) {
        let reloc = self.code.add_reloc(kind, target, addend);
        self.items.push(Item::Relocated(word, reloc));
    }

    fn relocation(&self, id: RelocId) -> Reloc {
        self.code.relocs[id.0 as usize]
    }

    /// Whether two items are the same instruction.
    fn are_alike(&self, first: Item, second: Item) -> bool {
        match (first, second) {
            (Item::Relocated(word, id), Item::Relocated(other_word, other_id)) => {
                word == other_word && self.relocation(id) == self.relocation(other_id)
            }
            _ => first == second,
        }
    }

    #[inline]
    pub fn branch_to(&mut self, word: Word, to: Label) {
        self.items.push(Item::Branch(word, to));
    }

    /// Lets an indirect jump land here, if the processor is to check that.
    pub fn mark_jump_target(&mut self) {
        if self.follows(Rules::MARK_BRANCH_TARGETS) {
            self.emit_fixed(BTI_JUMP.word());
        }
    }

    /// Puts a constant of 4 or 8 bytes in a general register, and clears any bits above it.
    #[inline]
    pub fn load_imm(&mut self, to: Reg, value: u64, size: Size) {
        let value = value & immediates::ones(size);
        let size = if value >> 32 == 0 { Size::Single } else { size };
        match one_move(value, size) {
            Some(word) => self.emit(word.d(to)),
            None => self.load_halves(to, value, size),
        }
    }

    fn load_halves(&mut self, to: Reg, value: u64, size: Size) {
        let half = |position: u32| (value >> (16 * position)) as u16;
        let positions = 0..size.bits() / 16;
        let count = |filler: u16| positions.clone().filter(|&at| half(at) == filler).count();
        let (mut row, filler) = if count(0xffff) > count(0) {
            (&MOVN, 0xffff)
        } else {
            (&MOVZ, 0)
        };
        let mut flipped = filler;
        for position in positions.filter(|&at| half(at) != filler) {
            let bits = half(position) ^ flipped;
            self.emit(row.at(size).d(to).with(bits.into(), 5).with(position, 21));
            (row, flipped) = (&MOVK, 0);
        }
    }

    /// Either register may be the stack pointer. For an addend of over 24 bits, `from` is not `IP1`.
    #[inline]
    pub fn add_constant(&mut self, to: Reg, from: Reg, addend: i64, size: Size) {
        let row = if addend < 0 { &SUB_IMM } else { &ADD_IMM };
        let magnitude = addend.unsigned_abs();
        if magnitude >= 1 << 24 {
            self.load_imm(IP1, addend as u64, size);
            let word = ADD_EXTENDED.at(size).dnm(to, from, IP1);
            return self.emit(word.with(Extension::NONE.bits(), 0));
        }
        let (high, low) = (magnitude as u32 >> 12, magnitude as u32 & 0xfff);
        let mut from = from;
        if high != 0 {
            self.emit(row.at(size).dn(to, from).with(high, 10).with(1, 22));
            from = to;
        }
        if low != 0 {
            self.emit(row.at(size).dn(to, from).with(low, 10));
        } else if to != from {
            self.move_general(to, from, size);
        }
    }

    /// Either register may be the stack pointer.
    #[inline]
    pub fn move_general(&mut self, to: Reg, from: Reg, size: Size) {
        self.emit(match to == SP || from == SP {
            true => MOV_SP.at(size).dn(to, from),
            false => MOV.at(size).d(to).m(from),
        });
    }

    /// Moves 4 or 8 bytes to a register of the other bank.
    pub fn move_across(&mut self, to: Reg, from: Reg, size: Size) {
        let row = if to.bank() == Bank::Int {
            &FMOV_OUT
        } else {
            &FMOV_IN
        };
        self.emit(row.at(size).dn(to, from));
    }

    /// Sets the flags by comparing a register with any constant, which may go through `IP1`.
    pub fn compare_constant(&mut self, left: Reg, constant: i64, size: Size) {
        let word = comparison_with(constant, size).unwrap_or_else(|| {
            self.load_imm(IP1, constant as u64, size);
            CMP.at(size).m(IP1)
        });
        self.emit(word.n(left));
    }
}

/// The one instruction that makes a constant, if there is one. It lacks its register.
#[inline]
pub fn one_move(value: u64, size: Size) -> Option<Word> {
    if let Some(bits) = immediates::one_half(value) {
        return Some(MOVZ.at(size).with(bits, 0));
    }
    if let Some(bits) = immediates::one_half(!value & immediates::ones(size)) {
        return Some(MOVN.at(size).with(bits, 0));
    }
    Some(MOV_MASK.at(size).with(immediates::mask(value, size)?, 0))
}

/// The one instruction that compares with a constant, if there is one. It lacks its register.
#[inline]
pub fn comparison_with(constant: i64, size: Size) -> Option<Word> {
    let row = if constant < 0 { &CMN_IMM } else { &CMP_IMM };
    Some(
        row.at(size)
            .with(immediates::addend(constant.checked_abs()?)?, 0),
    )
}

/// Moves a whole vector register.
pub fn vector_move(to: Reg, from: Reg) -> Word {
    V_MOV
        .shaped(crate::isa::Shape::new(Size::Byte, Length::Full))
        .dnm(to, from, from)
}
