//! MIPS32 as the shared back end sees it.

use planum_codegen::{
    Area, AsmDialect, AsmStatement, AsmText, Bank, Emitter, Entry, Fold, Frame, FrameAddr,
    FunctionCode, Label, Legality, Machine, Reg, RegSet, RelocTarget, Reserved, Selector, Shape,
    SlotLocation, SwitchRegs, Symbols, WideSteps, Width,
};
use planum_ir::{Align, BinaryOp, Effect, Function, IntCond, MachineOp, Pos, RowName, Type, Value};

use planum_target::{MipsIsa, Rules, Settings};

use crate::code::{Address, Mips, Symbol, transfers};
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;
use crate::select;

impl Legality for Mips {
    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        match ty {
            Type::Void | Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::Ptr => true,
            Type::F32 | Type::F64 => !self.settings.mips.soft_float,
            _ => false,
        }
    }

    #[inline(always)]
    fn selects(&self, func: &Function, inst: Value) -> bool {
        select::selects(self, func, inst)
    }

    fn wide_steps(&self, op: BinaryOp) -> Option<WideSteps> {
        let name = match op {
            BinaryOp::SMulHigh => "mult",
            BinaryOp::UMulHigh => "multu",
            _ => return None,
        };
        let product = MachineOp::new(RowName::new(name)?, 0, Effect::Writes);
        Some(WideSteps::Together(product))
    }

    fn accumulating(&self, product: MachineOp) -> Option<MachineOp> {
        self.has(MipsIsa::R1).then_some(product)
    }

    fn asm_registers(&self, constraint: &str, ty: Type) -> RegSet {
        Self::allowed_registers(constraint, ty).unwrap_or_default()
    }
}

impl Machine for Mips {
    const CALLEE_SAVED: RegSet = CALLEE_SAVED;
    const SCRATCH: [Reg; 2] = [T8, f(18)];
    #[rustfmt::skip]
    const PREFERENCE: &[Reg] = &[
        r(2), r(3), r(8), r(9), r(10), r(11), r(12), r(13), r(14), r(15), r(7), r(6), r(5), r(4), r(25),
        r(16), r(17), r(18), r(19), r(20), r(21), r(22), r(23), r(30),
        f(0), f(2), f(4), f(6), f(8), f(10), f(16), f(14), f(12), f(20), f(22), f(24), f(26), f(28), f(30),
    ];
    const TWO_ADDRESS: bool = false;

    /// The branch that is taken if the condition holds.
    type Test = Word;

    #[inline]
    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    #[inline]
    fn folds(&self, func: &Function, operand: Value, user: Value) -> Fold {
        select::folds(self, func, operand, user)
    }

    fn clobbers(&self, func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
        select::clobbers(func, inst, symbols)
    }

    fn is_costly(&self, func: &Function, constant: Value, user: Value, _: &Symbols) -> bool {
        select::is_costly(func, constant, user)
    }

    fn is_long_constant(bits: u32) -> bool {
        // A run of low bits is a mask, for which there is `ext`.
        let is_mask = bits & bits.wrapping_add(1) == 0;
        bits >> 16 != 0 && bits & 0xffff != 0 && i16::try_from(bits as i32).is_err() && !is_mask
    }

    fn high_part(address: u64) -> Option<u64> {
        let high = (address as u32).wrapping_sub(address as i16 as u32);
        (high != 0).then_some(high.into())
    }

    fn begin(&mut self, func: &Function, shape: &Shape) -> Reserved {
        self.code = FunctionCode {
            align: Align::of(4),
            ..FunctionCode::new(func.id)
        };
        self.items.clear();
        self.addressed.clear();
        self.label_offsets.clear();
        self.makes_calls = false;
        self.is_link_named = false;
        self.shape = *shape;
        self.own_pos = func.pos;
        self.is_tidied = self.wants_tidying();
        self.private_words.clear();
        self.result_regs = RegSet::EMPTY;
        let keeps_pointer = self.settings.rules.contains(Rules::FRAME_POINTER);
        self.frame_base = if shape.dynamic_stack || keeps_pointer {
            FP
        } else {
            SP
        };
        let outgoing = shape
            .outgoing
            .next_multiple_of(if shape.dynamic_stack { 8 } else { 4 });
        self.gp.reset(outgoing);
        let usable = GENERAL - self.frame_base - RegSet::of(&Self::SCRATCH);
        Reserved {
            usable: if self.settings.mips.soft_float {
                usable & Bank::Int.regs()
            } else {
                usable
            },
            frame_bytes: outgoing + if self.pic && shape.calls { 4 } else { 0 },
        }
    }

    fn store_constant(&mut self, func: &Function, to: FrameAddr, value: Value) -> bool {
        let is_zero = func.as_bits(value) == Some(0) && func.ty(value) != Type::F64;
        if is_zero {
            self.access(SW, ZERO, Address::Frame(to));
        }
        is_zero
    }

    fn test_reads(test: Word) -> RegSet {
        RegSet::of(&[r(test.field(21)), r(test.field(16))])
    }

    #[inline]
    fn branch(&mut self, test: Word, when: bool, to: Label) {
        self.branch_to(if when { test } else { test.inverse() }, to);
    }

    fn branch_on_constant(&mut self, regs: SwitchRegs, cond: IntCond, constant: i64, to: Label) {
        let test = match (cond, constant as i32) {
            (IntCond::Eq, 0) => BEQ.imm(ZERO, regs.value, 0),
            (IntCond::Eq, constant) => {
                self.load_imm(AT, constant);
                BEQ.imm(AT, regs.value, 0)
            }
            (_, constant) => {
                debug_assert_eq!(cond, IntCond::SGe);
                self.op_constant((SLTI, SLT), AT, regs.value, constant);
                BEQ.imm(ZERO, AT, 0)
            }
        };
        self.branch_to(test, to);
    }

    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>) {
        self.add_constant(regs.temp, regs.value, (low as i32).wrapping_neg());
        if let Some((outside, count)) = outside.zip((span as u32).checked_add(1)) {
            self.op_constant((SLTIU, SLTU), AT, regs.temp, count as i32);
            self.branch_to(BEQ.imm(ZERO, AT, 0), outside);
        }
    }

    fn branch_on_bit(&mut self, regs: SwitchRegs, mask: u64, to: Label) {
        // Reversed, the mask brings the wanted bit to the sign.
        self.load_imm(AT, (mask as u32).reverse_bits() as i32);
        self.emit(SLLV.regs(AT, regs.temp, AT));
        self.branch_to(BLTZ.imm(ZERO, AT, 0), to);
    }

    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>) {
        let table = self.code.pool_table(targets.iter().copied());
        self.emit(SLL.shift(regs.temp, regs.temp, 2));
        self.load_indexed(
            regs.temp,
            Symbol::local(RelocTarget::Pool, table as i32),
            regs.temp,
        );
        if self.pic {
            self.emit(ADDU.regs(regs.temp, regs.temp, GP));
        }
        for target in targets {
            self.note_edge(target);
        }
        self.jump_to(regs.temp);
    }

    #[inline]
    fn jump(&mut self, to: Label) {
        self.branch_to(B.bare(), to);
        self.gp.falls_through = false;
    }

    fn jump_to(&mut self, address: Reg) {
        self.items
            .push(Item::Jump(JR.regs(ZERO, address, ZERO), None));
        self.gp.falls_through = false;
    }

    #[inline]
    fn bind(&mut self, label: Label, entry: Entry) {
        let last = self
            .items
            .iter()
            .rposition(|item| !matches!(item, Item::Line(_)));
        if let Some(last) = last.filter(|&last| self.items[last] == Item::Branch(B.bare(), label)) {
            self.items.remove(last);
        }
        self.gp.arrive(label, entry);
        self.addressed
            .extend((entry == Entry::Indirect).then_some(label));
        self.items.push(Item::Label(label));
    }

    fn insert_assembly(&mut self, text: AsmText) {
        /// What one statement is taken to assemble to, with its macros and delay slot, when
        /// measuring branches.
        const BYTES_PER_STATEMENT: u32 = 16;
        for label in text.labels() {
            self.note_edge(label);
            self.addressed.push(label);
        }
        let separators = text.texts().flat_map(|text| text.matches(['\n', ';']));
        let size = BYTES_PER_STATEMENT * (1 + separators.count() as u32);
        let index = self.code.assembly.len() as u32;
        self.items.push(Item::Assembly(index));
        self.code.assembly.push(AsmStatement {
            text,
            size,
            ..AsmStatement::default()
        });
        if std::mem::take(&mut self.gp.is_spoiled_by_assembly) {
            self.gp.is_valid = false;
        }
    }

    fn mark_line(&mut self, pos: Pos) {
        self.items.push(Item::Line(pos));
    }

    #[inline]
    fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        self.emit(match width {
            Width::Word => MOVE.regs(to, from, ZERO),
            Width::Single => FMOV.of(Format::Single).floats(to, from, ZERO),
            _ => FMOV.of(Format::Double).floats(to, from, ZERO),
        });
    }

    fn clear(&mut self, reg: Reg) -> bool {
        match reg.bank() {
            Bank::Int => self.copy(reg, ZERO, Width::Word),
            Bank::Float => self.emit(MTC1.across(ZERO, reg)),
        }
        true
    }

    #[inline]
    fn reload(&mut self, to: Reg, from: FrameAddr, width: Width) {
        if self.is_tidied && from.area == Area::Low && width == Width::Word {
            self.private_words.push(from.offset);
        }
        self.access(transfers(width).0, to, Address::Frame(from));
    }

    #[inline]
    fn spill(&mut self, to: FrameAddr, from: Reg, width: Width) {
        self.access(transfers(width).1, from, Address::Frame(to));
    }

    fn finish(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.lay_out(frame, saved)
    }

    fn label_offset(&self, label: Label) -> u32 {
        self.label_offsets[label.index()]
    }

    fn frame_location(&self, addr: FrameAddr) -> SlotLocation {
        SlotLocation::Frame(self.frame.offset(addr) - self.frame.size)
    }

    fn stack_bytes(&self) -> u32 {
        self.frame.size as u32
    }

    fn dwarf_number(reg: Reg) -> u8 {
        reg.index() as u8
    }
}

impl Selector for Mips {
    #[inline]
    fn select(emitter: &mut Emitter<'_, Mips>, inst: Value) {
        select::instruction(emitter, inst);
    }

    #[inline]
    fn materialize(emitter: &mut Emitter<'_, Mips>, reg: Reg, value: Value) {
        select::materialize(emitter, reg, value);
    }

    #[inline]
    fn test(emitter: &mut Emitter<'_, Mips>, cond: Value) -> Word {
        select::test(emitter, cond)
    }
}
