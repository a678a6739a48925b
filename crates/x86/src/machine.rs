//! The x86-64 as the shared back end sees it.

use planum_codegen::{
    AsmDialect, AsmStatement, AsmText, Bank, Emitter, Entry, Fold, Frame, FrameAddr, FunctionCode,
    Hint, IrBuilder, Label, Legality, Machine, Reg, RegSet, RelocTarget, Reserved, Selector, Shape,
    SlotLocation, SwitchRegs, Symbols, WideSteps, Width,
};
use planum_ir::{Align, BinaryOp, Function, IntCond, Lane, Op, Pos, Type, Value};
use planum_object::reloc::x86 as reloc;
use planum_target::{Extensions, OptLevel, Rules, Settings};
use planum_x86_isa::table::{BT, JMP_THROUGH, LEA, MOV, MOV_TO};
use planum_x86_isa::{Cc, Size, prefix};

use crate::code::{Alu, FrameLayout, MarkKind, Mem, Spot, X86, condition_code, operand_size};
use crate::regs::*;
use crate::select::{self, Test};
use crate::{expand, upper_halves};

impl X86 {
    /// `op` with a constant of any size, through the scratch register if need be.
    fn alu_constant(&mut self, op: Alu, size: Size, reg: Reg, constant: i64) {
        match i32::try_from(constant) {
            Err(_) if size == Size::Quad => {
                self.load_imm(R11, constant as u64);
                self.alu(op, size, reg, R11);
            }
            _ => self.alu_imm(op, size, reg, constant as i32),
        }
    }
}

/// A register to stand in for a stack pointer that moves, which no inline assembly names.
fn spare_frame_base(func: &Function, fixed_registers: u32) -> Reg {
    let mut named = RegSet::from_masks(fixed_registers, 0);
    for asm in func.asms.values() {
        let clobbered = asm
            .clobbers
            .iter()
            .filter_map(|name| X86::registers_named(name));
        let constraints = asm.operands.iter().map(|operand| &operand.constraint);
        let operands = constraints.filter_map(|text| X86::allowed_registers(text, Type::Ptr));
        for regs in clobbered.chain(operands.filter(|regs| regs.len() == 1)) {
            named |= regs;
        }
    }
    (CALLEE_SAVED - RBP - named).last().unwrap_or(R15)
}

impl Legality for X86 {
    const SELECTS_EVERY_STORE: bool = true;

    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        match ty {
            Type::I128 | Type::Aggregate(_) => false,
            Type::Vector(vector) => {
                let widest = self.settings.widest_vector_bytes().unwrap_or_default();
                (16..=widest).contains(&vector.bytes()) && vector.lane != Lane::I128
            }
            _ => true,
        }
    }

    #[inline(always)]
    fn selects(&self, func: &Function, inst: Value) -> bool {
        select::selects(self, func, inst)
    }

    fn expand(&self, builder: &mut IrBuilder<'_>, op: Op, ty: Type) -> Option<Value> {
        expand::expand(builder, self.settings.extensions, op, ty)
    }

    fn wide_steps(&self, op: BinaryOp) -> Option<WideSteps> {
        select::wide_steps(self, op)
    }

    fn asm_registers(&self, constraint: &str, ty: Type) -> RegSet {
        Self::allowed_registers(constraint, ty).unwrap_or_default()
    }
}

impl Machine for X86 {
    const CALLEE_SAVED: RegSet = CALLEE_SAVED;
    const SCRATCH: [Reg; 2] = [R11, xmm(15)];
    #[rustfmt::skip]
    const PREFERENCE: &[Reg] = &[
        RAX, RDX, RCX, RSI, RDI, R8, R9, R10, RBX, RBP, R14, R15, R12, R13,
        xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7),
        xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13), xmm(14),
    ];
    const TWO_ADDRESS: bool = true;
    /// Enough for any vector.
    const MOST_REALIGNMENT: Option<Align> = Some(Align::of(64));
    const LEAF_VARIABLES: RegSet = RegSet::of(&[RSI, RDI, R8, R9, R10]);
    const PINS_NARROW_VARIABLES: bool = true;

    type Test = Test;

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
        select::clobbers(self, func, inst, symbols)
    }

    fn hints(&self, func: &Function, inst: Value, index: usize, report: impl FnMut(Hint)) {
        select::hints(self, func, inst, index, report);
    }

    fn fixed_operand(&self, func: &Function, inst: Value) -> Option<(Value, Reg)> {
        let count = select::shift_count(func, inst)?;
        select::shifts_by_cl(self, func, inst).then_some((count, RCX))
    }

    fn is_costly(&self, func: &Function, constant: Value, user: Value, symbols: &Symbols) -> bool {
        select::is_costly(self, func, constant, user, symbols)
    }

    fn begin(&mut self, func: &Function, shape: &Shape) -> Reserved {
        self.code = FunctionCode::new(func.id);
        if matches!(self.settings.opt_level, OptLevel::O1 | OptLevel::O2) {
            self.code.align = Align::of(16);
        }
        self.body.clear();
        self.marks.clear();
        self.addressed.clear();
        self.late_offsets.clear();
        self.lines.clear();
        self.lines
            .extend((func.pos != Pos::NONE).then_some((Spot::default(), func.pos)));
        self.shape = *shape;
        self.zero_flag = None;
        self.known_mask = None;
        self.counted_marks = 0;
        self.makes_calls = false;
        self.clears_upper_halves.clear();
        if self.has(Extensions::AVX) && !self.settings.rules.contains(Rules::NO_VZEROUPPER) {
            upper_halves::find_sites(func, &mut self.clears_upper_halves);
        }
        self.frame = FrameLayout::new(
            shape,
            &self.settings,
            func.params(func.entry()).len(),
            spare_frame_base(func, self.settings.fixed_registers),
        );
        if func.signatures[func.sig].is_microsoft {
            self.frame.save_for_microsoft(&self.settings);
        }
        let mut usable = ALL - RSP - self.frame.base - RegSet::of(&Self::SCRATCH);
        if self.frame.has_pointer {
            usable -= RBP;
        }
        // An alloca goes just above the outgoing arguments, and must be aligned.
        let step = if shape.dynamic_stack {
            self.frame.align().bytes()
        } else {
            8
        };
        Reserved {
            usable,
            frame_bytes: shape.outgoing.next_multiple_of(step),
        }
    }

    fn store_constant(&mut self, func: &Function, to: FrameAddr, value: Value) -> bool {
        let Some(imm) = select::immediate(func, value) else {
            return false;
        };
        let size = if func.ty(value) == Type::F32 {
            Size::Long
        } else {
            Size::Quad
        };
        self.store_imm(size, to, imm);
        true
    }

    fn test_reads(_: Test) -> RegSet {
        RegSet::EMPTY
    }

    #[inline]
    fn branch(&mut self, test: Test, when: bool, to: Label) {
        self.branch_on(if when { test } else { test.inverse() }, to);
    }

    fn branch_on_constant(&mut self, regs: SwitchRegs, cond: IntCond, constant: i64, to: Label) {
        self.alu_constant(Alu::Cmp, operand_size(regs.ty), regs.value, constant);
        self.jump_if(Some(condition_code(cond)), to);
    }

    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>) {
        let size = operand_size(regs.ty);
        match i32::try_from(low.wrapping_neg()) {
            Ok(0) => self.op(MOV.at(size), regs.temp, regs.value),
            Ok(disp) => self.op(LEA.at(size), regs.temp, Mem::at(regs.value, disp)),
            Err(_) => {
                self.load_imm(regs.temp, low.wrapping_neg() as u64);
                self.alu(Alu::Add, size, regs.temp, regs.value);
            }
        }
        if let Some(outside) = outside {
            self.alu_constant(Alu::Cmp, size, regs.temp, span as i64);
            self.jump_if(Some(Cc::ABOVE), outside);
        }
    }

    fn branch_on_bit(&mut self, regs: SwitchRegs, mask: u64, to: Label) {
        self.load_imm(R11, mask);
        self.op(BT.at(Size::Quad), regs.temp, R11);
        self.jump_if(Some(Cc::BELOW), to);
    }

    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>) {
        let table = self.code.pool_table(targets.iter().copied());
        self.op(
            LEA.at(Size::Quad),
            R11,
            Mem::symbol(RelocTarget::Pool, reloc::PC32, table as i32),
        );
        self.sign_extend(
            Size::Long,
            Size::Quad,
            regs.temp,
            Mem::indexed(R11, regs.temp, 2),
        );
        self.alu(Alu::Add, Size::Quad, regs.temp, R11);
        if self.settings.rules.contains(Rules::MARK_BRANCH_TARGETS) {
            self.prefix(prefix::NO_TRACK);
        }
        self.jump_to(regs.temp);
    }

    #[inline]
    fn jump(&mut self, to: Label) {
        self.jump_if(None, to);
    }

    fn jump_to(&mut self, address: Reg) {
        self.unary(JMP_THROUGH.opcode, address);
    }

    #[inline]
    fn bind(&mut self, label: Label, entry: Entry) {
        if self.spot().marks > self.counted_marks {
            self.drop_jump_to(label);
            let marks = self.marks.len() as u32;
            for (spot, _) in self
                .lines
                .iter_mut()
                .rev()
                .take_while(|(spot, _)| spot.marks > marks)
            {
                spot.marks = marks;
            }
        }
        if entry == Entry::HotLoop {
            self.mark(MarkKind::AlignLoop);
        }
        if self.labels.len() <= label.index() {
            self.labels.resize(2 * label.index() + 1, Spot::default());
        }
        self.labels[label.index()] = self.spot();
        self.counted_marks = self.marks.len() as u32;
        self.zero_flag = None;
        self.known_mask = None;
        if entry == Entry::Indirect {
            self.addressed.push(label);
            self.mark_branch_target();
        }
    }

    fn insert_assembly(&mut self, text: AsmText) {
        self.mark(MarkKind::Assembly(self.code.assembly.len() as u32));
        self.code.assembly.push(AsmStatement {
            text,
            ..AsmStatement::default()
        });
        self.zero_flag = None;
        self.known_mask = None;
    }

    fn mark_line(&mut self, pos: Pos) {
        self.lines.push((self.spot(), pos));
    }

    #[inline]
    fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        match width {
            Width::Word => self.op(MOV.at(Size::Quad), to, from),
            _ => self.copy_vector(to, from, width),
        }
    }

    fn clear(&mut self, reg: Reg) -> bool {
        match reg.bank() {
            Bank::Int => self.load_imm(reg, 0),
            Bank::Float => self.clear_vector(reg),
        }
        true
    }

    #[inline]
    fn reload(&mut self, to: Reg, from: FrameAddr, width: Width) {
        match to.bank() {
            Bank::Int => self.op(MOV.at(Size::Quad), to, from),
            Bank::Float => self.load_vector(to, from, width),
        }
    }

    #[inline]
    fn spill(&mut self, to: FrameAddr, from: Reg, width: Width) {
        match from.bank() {
            Bank::Int => self.op(MOV_TO.at(Size::Quad), from, to),
            Bank::Float => self.store_vector(to, from, width),
        }
    }

    fn finish(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.lay_out(frame, saved)
    }

    fn label_offset(&self, label: Label) -> u32 {
        self.layout.offset_of(self.labels[label.index()])
    }

    fn frame_location(&self, FrameAddr { area, offset }: FrameAddr) -> SlotLocation {
        match self.frame.start_from_caller(area) {
            Some(start) => SlotLocation::Frame(start + offset),
            None => {
                let base = dwarf_number(self.frame.base_of(area));
                SlotLocation::Based(base, self.frame.start_of(area) + offset)
            }
        }
    }

    fn stack_bytes(&self) -> u32 {
        self.frame.stack_bytes()
    }

    fn dwarf_number(reg: Reg) -> u8 {
        dwarf_number(reg)
    }
}

impl Selector for X86 {
    #[inline]
    fn select(emitter: &mut Emitter<'_, X86>, inst: Value) {
        select::instruction(emitter, inst);
    }

    #[inline]
    fn materialize(emitter: &mut Emitter<'_, X86>, reg: Reg, value: Value) {
        select::materialize(emitter, reg, value);
    }

    #[inline]
    fn test(emitter: &mut Emitter<'_, X86>, cond: Value) -> Test {
        select::test(emitter, cond)
    }
}
