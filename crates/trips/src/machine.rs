//! TRIPS as the shared back end sees it: a RISC machine that runs one operation at a time.

use planum_codegen::{
    Emitter, Entry, Fold, Frame, FrameAddr, FunctionCode, Label, Legality, Machine, Reg, RegSet,
    RelocTarget, Reserved, Selector, Shape, SlotLocation, SwitchRegs, Symbols, Width,
};
use planum_ir::{Align, Function, IntCond, Pos, Type, Value};
use planum_target::{OptLevel, Settings, TripsSettings};
use planum_trips_isa::{CHUNK_BYTES, Opcode, Register};

use crate::code::{FrameLayout, Trips};
use crate::program::{BlockId, End, LoadKind, Op, Symbol};
use crate::regs::{self, FRAME_POINTER, bit, register};
use crate::survey::Survey;
use crate::{extensions, layout, select};

impl Legality for Trips {
    fn is_legal(&self, ty: Type) -> bool {
        !matches!(
            ty,
            Type::I128 | Type::F80 | Type::F128 | Type::Vector(_) | Type::Aggregate(_)
        )
    }

    fn selects(&self, func: &Function, inst: Value) -> bool {
        select::selects(func, inst)
    }
}

/// Consecutive registers are in different banks, so taking them in order spreads the load.
const fn preference() -> [Reg; 61] {
    let mut order = [Reg::int(0); 61];
    let mut at = 0;
    while at < order.len() {
        order[at] = match at as u8 {
            at @ ..8 => Reg::int(24 + at),
            at @ ..29 => Reg::int(at - 5),
            at => Reg::float(at - 13),
        };
        at += 1;
    }
    order
}

impl Machine for Trips {
    const CALLEE_SAVED: RegSet = regs::CALLEE_SAVED;
    const SCRATCH: [Reg; 2] = [Reg::int(11), Reg::float(31)];
    const PREFERENCE: &[Reg] = &preference();
    const TWO_ADDRESS: bool = false;
    const KEEPS_ORDER: bool = false;

    type Test = Register;

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    /// Dataflow makes the rest of the folding needless.
    fn folds(&self, func: &Function, operand: Value, user: Value) -> Fold {
        match (func.op(operand), func.op(user)) {
            (planum_ir::Op::IntCompare { .. }, planum_ir::Op::Branch { .. }) => Fold::Once,
            (
                planum_ir::Op::Load { .. },
                planum_ir::Op::Cast {
                    op: planum_ir::CastOp::SExt | planum_ir::CastOp::ZExt,
                    ..
                },
            ) => Fold::Once,
            _ => Fold::No,
        }
    }

    fn clobbers(&self, _: &Function, _: Value, _: &Symbols) -> RegSet {
        RegSet::EMPTY
    }

    fn is_costly(&self, func: &Function, constant: Value, _: Value, _: &Symbols) -> bool {
        func.as_int(constant)
            .is_some_and(|value| i32::try_from(value).is_err())
    }

    fn begin(&mut self, func: &Function, shape: &Shape) -> Reserved {
        self.code = FunctionCode {
            align: Align::of(CHUNK_BYTES as u64),
            ..FunctionCode::new(func.id)
        };
        self.shape = *shape;
        self.survey = Survey::of(func);
        self.frequency = 1.0;
        self.pos = func.pos;
        self.own_pos = func.pos;
        self.current = None;
        self.next_temporary = 0;
        self.program.blocks.clear();
        self.of_label.clear();
        self.addressed.clear();
        self.slot_accesses.clear();
        self.frame = FrameLayout::default();
        self.frequencies = func
            .blocks
            .values()
            .map(|block| block.frequency.0)
            .collect();
        self.positions.clone_from(&func.positions);
        self.open();
        let usable = regs::GENERAL - RegSet::of(&Self::SCRATCH);
        Reserved {
            usable: if shape.dynamic_stack {
                usable - FRAME_POINTER
            } else {
                usable
            },
            frame_bytes: self.outgoing_bytes(),
        }
    }

    fn store_constant(&mut self, _: &Function, _: FrameAddr, _: Value) -> bool {
        false
    }

    fn test_reads(_: Register) -> RegSet {
        RegSet::EMPTY
    }

    fn branch(&mut self, cond: Register, when: bool, to: Label) {
        let taken = self.block_of(to);
        self.end_before(|next| End::Branch {
            cond,
            to: if when { [taken, next] } else { [next, taken] },
        });
    }

    fn branch_on_constant(&mut self, regs: SwitchRegs, cond: IntCond, constant: i64, to: Label) {
        let value = self.extend(register(regs.value), regs.ty, true);
        let test = self.with(select::test_opcode(cond), value, constant);
        self.branch(test, true, to);
    }

    fn rebase(&mut self, regs: SwitchRegs, low: i64, span: u64, outside: Option<Label>) {
        let value = self.extend(register(regs.value), regs.ty, true);
        let distance = self.with(Opcode::Sub, value, low);
        self.assign(register(regs.temp), distance);
        if let Some(outside) = outside {
            let test = self.with(Opcode::Tgtu, distance, span as i64);
            self.branch(test, true, outside);
        }
    }

    fn branch_on_bit(&mut self, regs: SwitchRegs, mask: u64, to: Label) {
        let mask = self.constant(mask as i64);
        let test = self.binary(Opcode::Srl, mask, register(regs.temp));
        self.branch(test, true, to);
    }

    fn jump_table(&mut self, regs: SwitchRegs, targets: Vec<Label>) {
        let mut to: Vec<BlockId> = targets
            .into_iter()
            .map(|label| self.block_of(label))
            .collect();
        // These labels are the numbers of the program's blocks, and not those of the emitter.
        let entries = to.iter().map(|block| Label::numbered(block.0 as u32));
        let table = self.code.pool_table(entries);
        let table = self.temporary(|to| Op::Address {
            to,
            symbol: Symbol::Linked(RelocTarget::Pool, table as i32),
        });
        let offset = self.with(Opcode::Sll, register(regs.temp), 2);
        let entry = self.binary(Opcode::Add, table, offset);
        let address = self.load(Opcode::Lw, entry, false);
        to.sort_unstable();
        to.dedup();
        self.end(End::Indirect {
            address,
            to,
            live: 0,
        });
    }

    fn jump(&mut self, to: Label) {
        let to = self.block_of(to);
        self.end(End::Jump(to));
    }

    /// Its targets are filled in once all labels are known.
    fn jump_to(&mut self, address: Reg) {
        self.end(End::Indirect {
            address: register(address),
            to: Vec::new(),
            live: 0,
        });
    }

    fn bind(&mut self, label: Label, entry: Entry) {
        let block = self.block_of(label);
        if self.current.is_some() {
            self.end(End::Jump(block));
        }
        self.frequency = self
            .frequencies
            .get(label.index())
            .copied()
            .unwrap_or(self.frequency);
        self.current = Some(block);
        self.program.blocks[block.0].frequency = self.frequency;
        self.program.blocks[block.0].pos = self.pos;
        if entry == Entry::Indirect {
            self.addressed.push(block);
        }
    }

    fn mark_line(&mut self, pos: Pos) {
        self.pos = pos;
        if let Some(block) = self.current
            && self.program[block].ops.is_empty()
        {
            self.program.blocks[block.0].pos = pos;
        }
    }

    fn copy(&mut self, to: Reg, from: Reg, _: Width) {
        self.assign(register(to), register(from));
    }

    fn reload(&mut self, to: Reg, from: FrameAddr, _: Width) {
        let address = self.frame_address(from);
        self.push(Op::Load {
            opcode: Opcode::Ld,
            to: register(to),
            address,
            kind: LoadKind::Plain,
        });
        self.note_slot_access(from);
    }

    fn spill(&mut self, to: FrameAddr, from: Reg, _: Width) {
        let address = self.frame_address(to);
        self.push(Op::Store {
            opcode: Opcode::Sd,
            address,
            value: register(from),
        });
        self.note_slot_access(to);
    }

    fn finish(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        let unoptimized = self.settings.opt_level == OptLevel::O0;
        self.program.tidy(&self.addressed);
        let saved = if unoptimized {
            saved.iter().map(register).map(bit).sum()
        } else {
            self.rename_registers()
        };
        self.add_frame(frame, saved);
        extensions::remove_needless(&mut self.program, &self.addressed);
        let settings = TripsSettings {
            no_hyperblocks: self.settings.trips.no_hyperblocks || unoptimized,
            ..self.settings.trips
        };
        let layout::Laid {
            offsets,
            remarks,
            lines,
        } = layout::encode(
            &mut self.program,
            &self.addressed,
            settings,
            !unoptimized,
            &mut self.code,
        );
        self.code.settle_tables(|block| offsets[block.index()]);
        self.code.remarks = remarks
            .into_iter()
            .map(|(pos, text)| (self.positions[pos], text))
            .collect();
        self.offsets = offsets;
        self.code.set_lines(self.own_pos, lines);
        self.code.take()
    }

    fn label_offset(&self, label: Label) -> u32 {
        self.of_label[label.index()].map_or(0, |block| self.offsets[block.0])
    }

    fn frame_location(&self, addr: FrameAddr) -> SlotLocation {
        SlotLocation::Frame(self.frame.offset_from_top(addr))
    }

    fn stack_bytes(&self) -> u32 {
        self.frame.size as u32
    }

    fn dwarf_number(reg: Reg) -> u8 {
        register(reg).0
    }
}

impl Selector for Trips {
    fn select(emitter: &mut Emitter<'_, Trips>, inst: Value) {
        select::instruction(emitter, inst);
    }

    fn after_params(emitter: &mut Emitter<'_, Trips>) {
        let func = emitter.func;
        for &param in func.params(func.entry()) {
            if let Some(reg) = emitter.present_reg(param) {
                emitter.machine.define(param, register(reg), register(reg));
            }
        }
    }

    fn materialize(emitter: &mut Emitter<'_, Trips>, reg: Reg, value: Value) {
        let from = select::made(emitter, value);
        emitter.machine.assign(register(reg), from);
    }

    fn test(emitter: &mut Emitter<'_, Trips>, cond: Value) -> Register {
        let from = select::input(emitter, cond);
        emitter.machine.temporary(|to| Op::Copy { to, from })
    }
}
