//! The code of a function as it is written: a list of items, which `layout` turns into bytes.

mod address;
mod frame;
mod interrupt;

use address::GpState;
pub use address::{Address, Symbol};
use frame::FrameLayout;
use planum_codegen::{FunctionCode, Label, Reg, RegSet, RelocTarget, Shape, Width};
use planum_ir::{EntityRef, GlobalId, Pos};
use planum_object::RelocKind;
use planum_target::{MipsIsa, Settings};

use crate::format::is_pic;
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

pub struct Mips {
    pub settings: Settings,
    pub pic: bool,
    pub shape: Shape,
    pub frame_base: Reg,
    pub frame: FrameLayout,
    pub gp: GpState,
    /// The function so far. Its relocations are in the order they were made, which keeps each high
    /// part just before its low part, wherever the instructions move.
    pub code: FunctionCode,
    pub items: Vec<Item>,
    pub spare_items: Vec<Item>,
    pub label_offsets: Vec<u32>,
    /// The items that have a delay slot to fill, in their order.
    pub transfers: Vec<u32>,
    /// The encoded branches that wait for the offsets of their labels.
    pub open_branches: Vec<(u32, Word, Label)>,
    /// The labels whose address is taken.
    pub addressed: Vec<Label>,
    /// For each label, whether anything leads to it.
    pub named: Vec<bool>,
    /// Other than by tail calls.
    pub makes_calls: bool,
    /// An operand or a clobber of inline assembly is `$ra`.
    pub is_link_named: bool,
    pub own_pos: Pos,
    pub is_tidied: bool,
    /// If so: the offsets of the spill slots, and the registers of the function's result.
    pub private_words: Vec<i32>,
    pub result_regs: RegSet,
}

impl Mips {
    pub fn new(settings: Settings) -> Mips {
        Mips {
            settings,
            pic: is_pic(&settings),
            shape: Shape::default(),
            frame_base: SP,
            frame: FrameLayout::default(),
            gp: GpState::default(),
            code: FunctionCode::new(GlobalId::new(0)),
            items: Vec::new(),
            spare_items: Vec::new(),
            label_offsets: Vec::new(),
            transfers: Vec::new(),
            open_branches: Vec::new(),
            addressed: Vec::new(),
            named: Vec::new(),
            makes_calls: false,
            is_link_named: false,
            own_pos: Pos::NONE,
            is_tidied: false,
            private_words: Vec::new(),
            result_regs: RegSet::EMPTY,
        }
    }

    #[inline]
    pub fn has_release_2(&self) -> bool {
        self.settings.mips.isa == MipsIsa::R2
    }

    #[inline]
    pub fn has(&self, isa: MipsIsa) -> bool {
        self.settings.mips.isa >= isa
    }

    /// The low word of a product.
    #[inline]
    pub fn multiply(&mut self, to: Reg, left: Reg, right: Reg) {
        if self.has(MipsIsa::R1) {
            return self.emit(MUL.regs(to, left, right));
        }
        self.emit(MULT.regs(ZERO, left, right));
        self.emit(MFLO.regs(to, ZERO, ZERO));
    }

    /// Runs one instruction unless a branch would be taken.
    pub fn emit_unless(&mut self, branch: Word, word: Word) {
        const PAST_THE_NEXT: u32 = 2;
        let words = [Word(branch.0 | PAST_THE_NEXT), NOP.bare(), word];
        self.items.extend(words.map(Item::Fixed));
    }

    pub fn trap(&mut self) {
        match self.has(MipsIsa::II) {
            true => self.emit(TEQ.bare()),
            false => self.items.push(Item::Fixed(BREAK.bare())),
        }
    }

    /// MIPS I has one processor, which does all in order.
    pub fn fence(&mut self) {
        if self.has(MipsIsa::II) {
            self.emit(SYNC.bare());
        }
    }

    #[inline]
    pub fn emit(&mut self, word: Word) {
        self.items.push(Item::Plain(word, None));
    }

    /// Adds an item, and notes where it is.
    #[inline(always)]
    pub fn list(&mut self, item: Item) {
        self.note_place(&item, self.items.len());
        self.items.push(item);
    }

    /// Notes the index that an item gets, if it is a label or has a delay slot to fill.
    #[inline(always)]
    pub fn note_place(&mut self, item: &Item, at: usize) {
        match *item {
            Item::Label(label) => {
                if self.label_offsets.len() <= label.index() {
                    self.label_offsets.resize(2 * label.index() + 1, 0);
                }
                self.label_offsets[label.index()] = at as u32;
            }
            Item::Branch(..) | Item::Jump(..) => self.transfers.push(at as u32),
            _ => {}
        }
    }

    pub fn emit_relocated(
        &mut self,
        word: Word,
        kind: RelocKind,
        target: RelocTarget,
        addend: i32,
    ) {
        let reloc = self.code.add_reloc(kind, target, addend);
        self.items.push(Item::Plain(word, Some(reloc)));
    }

    #[inline]
    pub fn load_imm(&mut self, to: Reg, value: i32) {
        if i16::try_from(value).is_ok() {
            return self.emit(ADDIU.imm(to, ZERO, value));
        }
        let upper = (value as u32 >> 16) as i32;
        let lower = value & 0xffff;
        if upper != 0 {
            self.emit(LUI.imm(to, ZERO, upper));
        }
        if lower != 0 {
            self.emit(ORI.imm(to, if upper == 0 { ZERO } else { to }, lower));
        }
    }

    /// `with_imm` on a signed 16-bit constant, or else `with_reg` on the constant in `$at`.
    pub fn op_constant(
        &mut self,
        (with_imm, with_reg): (Opcode, Opcode),
        to: Reg,
        from: Reg,
        constant: i32,
    ) {
        if i16::try_from(constant).is_ok() {
            return self.emit(with_imm.imm(to, from, constant));
        }
        self.load_imm(AT, constant);
        self.emit(with_reg.regs(to, from, AT));
    }

    pub fn add_constant(&mut self, to: Reg, from: Reg, constant: i32) {
        if to != from || constant != 0 {
            self.op_constant((ADDIU, ADDU), to, from, constant);
        }
    }

    /// Says that the call or the return which comes next passes these registers on.
    #[inline]
    pub fn note_reads(&mut self, regs: RegSet) {
        if self.is_tidied {
            self.items.push(Item::Reads(regs));
        }
    }

    #[inline]
    pub fn branch_to(&mut self, word: Word, to: Label) {
        self.note_edge(to);
        self.items.push(Item::Branch(word, to));
    }
}

/// The load and the store of a whole register.
pub fn transfers(width: Width) -> (Opcode, Opcode) {
    match width {
        Width::Word => (LW, SW),
        Width::Single => (LWC1, SWC1),
        _ => (LDC1, SDC1),
    }
}
