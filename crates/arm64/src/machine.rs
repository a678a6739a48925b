//! AArch64 as the shared back end sees it.

use planum_codegen::{
    AsmDialect, AsmStatement, AsmText, Bank, Emitter, Entry, Fold, Frame, FrameAddr, FunctionCode,
    IrBuilder, Label, Legality, Machine, Reg, RegSet, Reserved, Selector, Shape, SlotLocation,
    SwitchRegs, Symbols, WideSteps, Width,
};
use planum_ir::{Align, BinaryOp, Effect, Function, IntCond, Lane, Op, Pos, Type, Value};
use planum_target::{OptLevel, Rules, Settings};

use crate::code::{self, Address, Arm64, Item, Symbol, Transfer};
use crate::isa::{self, *};
use crate::own::RowOp;
use crate::regs::*;
use crate::{expand, select, text};

impl Legality for Arm64 {
    const ASM_MEMORY_HAS_OFFSET: bool = false;

    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        match ty {
            Type::I128 | Type::F80 | Type::Aggregate(_) => false,
            Type::Vector(vector) => {
                matches!(vector.bytes(), 8 | 16)
                    && vector.lane != Lane::I128
                    && !self.follows(Rules::GENERAL_REGISTERS_ONLY)
            }
            _ => true,
        }
    }

    #[inline(always)]
    fn selects(&self, func: &Function, inst: Value) -> bool {
        select::selects(self, func, inst)
    }

    fn expand(&self, builder: &mut IrBuilder<'_>, op: Op, ty: Type) -> Option<Value> {
        expand::expand(builder, self.settings.rules, op, ty)
    }

    fn wide_steps(&self, op: BinaryOp) -> Option<WideSteps> {
        let rows = match op {
            BinaryOp::Add => [&ADDS, &ADC],
            BinaryOp::Sub => [&SUBS, &SBC],
            _ => return None,
        };
        let shape = isa::Shape::new(Size::Double, Length::Scalar);
        // Their effect keeps them together.
        Some(WideSteps::Chained(
            rows.map(|row| RowOp { row, shape }.packed(Effect::Writes)),
        ))
    }

    fn asm_registers(&self, constraint: &str, ty: Type) -> RegSet {
        Self::allowed_registers(constraint, ty).unwrap_or_default()
    }
}

impl Arm64 {
    /// A callee keeps only the low halves of vector registers, so they are of no use to a function
    /// that may hold a whole one across a call.
    fn may_hold_vector_across_call(&self, func: &Function, shape: &Shape) -> bool {
        let uses_saved_ones = self.settings.opt_level != OptLevel::O0 || shape.has_asm;
        let is_whole = |(_, _, ty)| Width::of(ty) == Width::Quad && self.is_legal(ty);
        shape.calls && uses_saved_ones && func.values().any(is_whole)
    }
}

impl Machine for Arm64 {
    const CALLEE_SAVED: RegSet = CALLEE_SAVED;
    const SCRATCH: [Reg; 2] = [IP0, v(31)];
    #[rustfmt::skip]
    const PREFERENCE: &[Reg] = &[
        x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7), x(8), x(9), x(10), x(11), x(12), x(13), x(14), x(15),
        x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
        v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7),
        v(16), v(17), v(18), v(19), v(20), v(21), v(22), v(23), v(24), v(25), v(26), v(27), v(28), v(29), v(30),
        v(8), v(9), v(10), v(11), v(12), v(13), v(14), v(15),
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
        select::folds(func, operand, user)
    }

    fn clobbers(&self, func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
        select::clobbers(func, inst, symbols)
    }

    fn hints(
        &self,
        func: &Function,
        inst: Value,
        _: usize,
        report: impl FnMut(planum_codegen::Hint),
    ) {
        select::hints(func, inst, report);
    }

    fn is_costly(&self, func: &Function, constant: Value, user: Value, _: &Symbols) -> bool {
        select::is_costly(func, constant, user)
    }

    fn begin(&mut self, func: &Function, shape: &Shape) -> Reserved {
        self.code = FunctionCode {
            align: Align::of(4),
            ..FunctionCode::new(func.id)
        };
        self.items.clear();
        self.table_targets.clear();
        self.addressed.clear();
        self.exit = None;
        self.needs_record =
            shape.dynamic_stack || shape.takes_frame_address || shape.takes_return_address;
        self.shape = *shape;
        self.own_pos = func.pos;
        self.frame_base = if shape.dynamic_stack { BASE } else { SP };
        let mut usable = GENERAL - self.frame_base - RegSet::of(&Self::SCRATCH);
        if self.may_hold_vector_across_call(func, shape) {
            usable -= CALLEE_SAVED & Bank::Float.regs();
        }
        Reserved {
            usable,
            frame_bytes: self.reserved_bytes(shape),
        }
    }

    fn store_constant(&mut self, func: &Function, to: FrameAddr, value: Value) -> bool {
        let is_zero = func.as_bits(value) == Some(0) && func.ty(value) != Type::F128;
        if is_zero {
            self.spill(to, ZR, Width::Word);
        }
        is_zero
    }

    fn test_reads(test: Word) -> RegSet {
        match test.tests_flags() {
            true => RegSet::EMPTY,
            false => x(test.field(0, 5) as u8).into(),
        }
    }

    #[inline]
    fn branch(&mut self, test: Word, when: bool, to: Label) {
        self.branch_to(if when { test } else { test.inverse() }, to);
    }

    fn branch_on_constant(&mut self, regs: SwitchRegs, cond: IntCond, constant: i64, to: Label) {
        let size = select::register_size(regs.ty);
        if (cond, constant) == (IntCond::Eq, 0) {
            return self.branch_to(CBZ.at(size).d(regs.value), to);
        }
        self.compare_constant(regs.value, constant, size);
        self.branch_to(select::condition_of(cond).branch(), to);
    }

    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>) {
        let size = select::register_size(regs.ty);
        // Even a plain move clears the bits above a narrow value.
        self.add_constant(regs.temp, regs.value, low.wrapping_neg(), size);
        if let Some(outside) = outside {
            self.compare_constant(regs.temp, span as i64, size);
            self.branch_to(Condition::Hi.branch(), outside);
        }
    }

    fn branch_on_bit(&mut self, regs: SwitchRegs, mask: u64, to: Label) {
        self.load_imm(IP1, mask, Size::Double);
        self.emit(LSR.at(Size::Double).dnm(IP1, IP1, regs.temp));
        self.branch_to(TBNZ.word().d(IP1), to);
    }

    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>) {
        let offset = self.code.pool_table(targets.iter().copied());
        let table = Symbol::in_pool(offset, Size::Single);
        self.access(Transfer::Address, IP1, Address::Symbol(table));
        let entry = Address::Indexed {
            base: IP1,
            index: regs.temp,
            extension: Extension::NONE,
            is_scaled: true,
        };
        self.access(
            Transfer::of(&LDRS_DOUBLE, Size::Single, true),
            regs.temp,
            entry,
        );
        self.emit(ADD.at(Size::Double).dnm(IP1, IP1, regs.temp));
        self.jump_to(IP1);
        if self.follows(Rules::MARK_BRANCH_TARGETS) {
            self.table_targets.extend(targets);
        }
    }

    #[inline]
    fn jump(&mut self, to: Label) {
        self.branch_to(B.word(), to);
    }

    fn jump_to(&mut self, address: Reg) {
        self.emit_fixed(BR.word().n(address));
    }

    #[inline]
    fn bind(&mut self, label: Label, entry: Entry) {
        let last = self
            .items
            .iter()
            .rposition(|item| !matches!(item, Item::Line(_)));
        if let Some(last) = last.filter(|&last| self.items[last] == Item::Branch(B.word(), label)) {
            self.items.remove(last);
        }
        self.items.push(Item::Label(label));
        if entry == Entry::Indirect {
            self.addressed.push(label);
            self.mark_jump_target();
        }
    }

    fn insert_assembly(&mut self, mut text: AsmText) {
        /// What one statement is taken to assemble to when measuring branches. Most take half of it.
        const BYTES_PER_STATEMENT: u32 = 8;
        let separators = text.texts().flat_map(|text| text.matches(['\n', ';']));
        let size = BYTES_PER_STATEMENT * (1 + separators.count() as u32);
        self.addressed.extend(text.labels());
        if !self.settings.extensions.is_empty() {
            let enabling = text::enabling(self.settings.extensions).replace("\n\t", "; ");
            text.pieces
                .insert(0, planum_codegen::AsmPiece::Text(enabling));
        }
        self.items
            .push(Item::Assembly(self.code.assembly.len() as u32));
        self.code.assembly.push(AsmStatement {
            text,
            size,
            ..AsmStatement::default()
        });
    }

    fn mark_line(&mut self, pos: Pos) {
        self.items.push(Item::Line(pos));
    }

    #[inline]
    fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        match width {
            Width::Word => self.move_general(to, from, Size::Double),
            Width::Single | Width::Double => self.emit(FMOV.at(Size::Double).dn(to, from)),
            _ => self.emit(code::vector_move(to, from)),
        }
    }

    fn clear(&mut self, reg: Reg) -> bool {
        match reg.bank() {
            Bank::Int => self.load_imm(reg, 0, Size::Single),
            Bank::Float => self.emit(V_MOVI_SCALAR.word().d(reg)),
        }
        if reg == IP0 {
            self.load_imm(IP1, 0, Size::Single);
        }
        true
    }

    #[inline]
    fn reload(&mut self, to: Reg, from: FrameAddr, width: Width) {
        self.access(Transfer::reload(width), to, Address::Frame(from));
    }

    #[inline]
    fn spill(&mut self, to: FrameAddr, from: Reg, width: Width) {
        self.access(Transfer::spill(width), from, Address::Frame(to));
    }

    fn finish(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.lay_out(frame, saved)
    }

    fn label_offset(&self, label: Label) -> u32 {
        self.label_offsets[label.index()]
    }

    fn frame_location(&self, addr: FrameAddr) -> SlotLocation {
        SlotLocation::Frame(self.frame.offset(addr) - self.frame.size())
    }

    fn stack_bytes(&self) -> u32 {
        self.frame.size() as u32
    }

    fn dwarf_number(reg: Reg) -> u8 {
        code::dwarf_number(reg)
    }
}

impl Selector for Arm64 {
    #[inline]
    fn select(emitter: &mut Emitter<'_, Arm64>, inst: Value) {
        select::instruction(emitter, inst);
    }

    #[inline]
    fn materialize(emitter: &mut Emitter<'_, Arm64>, reg: Reg, value: Value) {
        select::materialize(emitter, reg, value);
    }

    #[inline]
    fn test(emitter: &mut Emitter<'_, Arm64>, cond: Value) -> Word {
        select::test(emitter, cond)
    }
}
