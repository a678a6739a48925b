//! The x86-64 as the shared back end sees it.

use planum_codegen::{
    Area, AsmDialect, Bank, Emitter, Entry, Fold, Frame, FrameAddr, FunctionCode, Label, Legality,
    Machine, Reg, RegSet, RelocTarget, Reserved, Selector, Shape, SlotLocation, SwitchRegs,
    Symbols, Width,
};
use planum_ir::{Align, EntityRef, Function, GlobalId, IntCond, Pos, Type, Value};
use planum_object::reloc::x86 as reloc;
use planum_target::{OptLevel, Settings};

use crate::encode::{Alu, Cc, INDIRECT_GROUP, LEA, MOV_LOAD, MOV_STORE, MOVAPS, Mem, Opcode, Size};
use crate::frame::FrameLayout;
use crate::layout::{Layout, Mark, MarkKind, Spot};
use crate::regs::*;
use crate::select::{self, Test};

pub struct X86 {
    pub settings: Settings,
    pub shape: Shape,
    pub frame: FrameLayout,
    /// The function so far. Its offsets are those of `body` until it is laid out.
    pub code: FunctionCode,
    pub body: Vec<u8>,
    pub marks: Vec<Mark>,
    pub labels: Vec<Spot>,
    /// The displacements that lack the start of their area.
    pub late_offsets: Vec<(u32, Area)>,
    pub lines: Vec<(Spot, Pos)>,
    pub layout: Layout,
    /// A comparison awaits its user, so zero cannot be made with `xor`.
    pub flags_live: bool,
    /// The value that the zero flag describes, as long as the body has this length.
    pub zero_flag: Option<(Value, usize)>,
    /// How many marks a label has counted, which therefore must stay.
    counted_marks: u32,
}

impl X86 {
    pub fn new(settings: Settings) -> X86 {
        X86 {
            settings,
            shape: Shape::default(),
            frame: FrameLayout::new(&Shape::default(), &settings, RSP),
            code: FunctionCode::new(GlobalId::new(0)),
            body: Vec::new(),
            marks: Vec::new(),
            labels: Vec::new(),
            late_offsets: Vec::new(),
            lines: Vec::new(),
            layout: Layout::default(),
            flags_live: false,
            zero_flag: None,
            counted_marks: 0,
        }
    }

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
fn spare_frame_base(func: &Function) -> Reg {
    let mut named = RegSet::EMPTY;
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

/// The load of a whole float or vector; the store is the next opcode.
pub fn float_move(width: Width, store: bool) -> Opcode {
    let prefix = match width {
        Width::Single => 0xf3,
        Width::Double => 0xf2,
        Width::Word | Width::Quad => 0,
    };
    Opcode::prefixed(prefix, 0x10 + u8::from(store))
}

impl Legality for X86 {
    #[inline]
    fn is_legal(&self, ty: Type) -> bool {
        match ty {
            Type::I128 | Type::Aggregate(_) => false,
            Type::Vector(vector) => vector.bytes() == 16 && vector.lanes() > 1,
            _ => true,
        }
    }

    #[inline(always)]
    fn selects(&self, func: &Function, inst: Value) -> bool {
        select::selects(func, inst)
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
        select::folds(func, operand, user)
    }

    fn clobbers(&self, func: &Function, inst: Value, symbols: &Symbols) -> RegSet {
        select::clobbers(func, inst, symbols)
    }

    fn fixed_operand(&self, func: &Function, inst: Value) -> Option<(Value, Reg)> {
        select::shift_count(func, inst).map(|count| (count, RCX))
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
        self.late_offsets.clear();
        self.lines.clear();
        self.lines
            .extend((func.pos != Pos::NONE).then_some((Spot::default(), func.pos)));
        self.shape = *shape;
        self.zero_flag = None;
        self.counted_marks = 0;
        self.frame = FrameLayout::new(shape, &self.settings, spare_frame_base(func));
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
        self.alu_constant(Alu::Cmp, Size::of(regs.ty), regs.value, constant);
        self.jump_if(Some(Cc::of(cond)), to);
    }

    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>) {
        let size = Size::of(regs.ty);
        match i32::try_from(low.wrapping_neg()) {
            Ok(0) => self.op(MOV_LOAD.at(size), regs.temp, regs.value),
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
        self.op(Opcode::escaped(0xa3).at(Size::Quad), regs.temp, R11);
        self.jump_if(Some(Cc::BELOW), to);
    }

    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>) {
        let table = self
            .code
            .pool_table(targets.iter().map(|label| label.index() as u32).collect());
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
        self.jump_to(regs.temp);
    }

    #[inline]
    fn jump(&mut self, to: Label) {
        self.jump_if(None, to);
    }

    fn jump_to(&mut self, address: Reg) {
        self.group(INDIRECT_GROUP, 4, address);
    }

    #[inline]
    fn bind(&mut self, label: Label, entry: Entry) {
        let here = self.spot();
        let falls_here = |mark: &mut Mark| {
            mark.at == here.at
                && mark.kind
                    == MarkKind::Branch {
                        cc: None,
                        to: label,
                        is_long: false,
                    }
        };
        if here.marks > self.counted_marks {
            self.marks.pop_if(falls_here);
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
    }

    fn mark_line(&mut self, pos: Pos) {
        self.lines.push((self.spot(), pos));
    }

    #[inline]
    fn copy(&mut self, to: Reg, from: Reg, width: Width) {
        self.op(
            if width == Width::Word {
                MOV_LOAD.at(Size::Quad)
            } else {
                MOVAPS
            },
            to,
            from,
        );
    }

    #[inline]
    fn reload(&mut self, to: Reg, from: FrameAddr, width: Width) {
        self.op(
            if to.bank() == Bank::Int {
                MOV_LOAD.at(Size::Quad)
            } else {
                float_move(width, false)
            },
            to,
            from,
        );
    }

    #[inline]
    fn spill(&mut self, to: FrameAddr, from: Reg, width: Width) {
        self.op(
            if from.bank() == Bank::Int {
                MOV_STORE.at(Size::Quad)
            } else {
                float_move(width, true)
            },
            from,
            to,
        );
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
