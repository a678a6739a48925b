//! Prologues and epilogues.
//!
//! The saved registers lie above all variables, so that an overrun meets the canary first. The
//! lowest two are the *record* of the frame pointer and the return address, which the frame pointer
//! then points to. Only a function that calls nothing goes without one.
//!
//! A small frame with no canary has its record below the variables instead. The instruction that
//! stores the record then makes the whole frame.

use planum_codegen::{Area, Bank, Cfi, Frame, FrameAddr, Reg, RegSet, RelocId, Shape};
use planum_ir::Align;
use planum_target::{Rules, StackProtector};
use smallvec::SmallVec;

use super::{Arm64, Item};
use crate::isa::*;
use crate::regs::*;

const PAGE: i32 = 4096;
/// A callee may count on its caller to have touched the stack this close to its end.
const UNPROBED_BYTES: i32 = 1024;
const RECORD_BYTES: u32 = 16;
/// How far a load of a pair can move the stack pointer.
const MOST_STEP: i32 = 496;

/// One or two registers of a bank, which one instruction saves.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    /// From the lowest saved register.
    offset: i32,
}

#[derive(Default)]
pub struct FrameLayout {
    /// Of all that lies below the lowest saved register.
    body_bytes: i32,
    /// Of the rest.
    save_bytes: i32,
    high_start: i32,
    saves: SmallVec<[Save; 10]>,
}

impl FrameLayout {
    pub fn size(&self) -> i32 {
        self.body_bytes + self.save_bytes
    }

    /// From the stack pointer as the prologue leaves it.
    pub fn offset(&self, addr: FrameAddr) -> i32 {
        addr.offset.wrapping_add(match addr.area {
            Area::Outgoing | Area::Low => 0,
            Area::High => self.high_start,
            Area::Incoming => self.size(),
        })
    }

    /// Moves the record to the room that was kept for it at the bottom, if the frame is small.
    fn lower_record(&mut self) {
        let shift = self.body_bytes - RECORD_BYTES as i32;
        if self.save_bytes + shift > MOST_STEP {
            return;
        }
        for save in &mut self.saves[1..] {
            save.offset += shift;
        }
        self.save_bytes += shift;
        self.body_bytes = 0;
    }

    /// About how many instructions an epilogue has.
    pub(super) fn epilogue_length(&self) -> usize {
        usize::from(self.body_bytes != 0) + self.saves.len() + 1
    }
}

pub fn dwarf_number(reg: Reg) -> u8 {
    match reg.bank() {
        Bank::Int => reg.number(),
        Bank::Float => 64 + reg.number(),
    }
}

impl Save {
    /// The store or the load. The lowest one also moves the stack pointer by `total`.
    fn word(self, is_load: bool, total: i32) -> Word {
        let is_general = self.first.bank() == Bank::Int;
        let step = if is_load { total } else { -total };
        let Some(second) = self.second else {
            let rows = if is_general {
                [&STR, &LDR]
            } else {
                [&STR_FLOAT, &LDR_FLOAT]
            };
            let word = rows[usize::from(is_load)]
                .at(Size::Double)
                .dn(self.first, SP);
            return match (self.offset, is_load) {
                (0, false) => word.with(mode::STEP_BEFORE, 0).with_signed(step, 12, 9),
                (0, true) => word.with(mode::STEP_AFTER, 0).with_signed(step, 12, 9),
                (offset, _) => word.with(mode::SCALED, 0).with(offset as u32 / 8, 10),
            };
        };
        let rows = if is_general {
            [&STP, &LDP]
        } else {
            [&STP_FLOAT, &LDP_FLOAT]
        };
        let word = rows[usize::from(is_load)]
            .at(Size::Double)
            .dn(self.first, SP)
            .a(second);
        let (mode, bytes) = match (self.offset, is_load) {
            (0, false) => (mode::PAIR_STEP_BEFORE, step),
            (0, true) => (mode::PAIR_STEP_AFTER, step),
            (offset, _) => (mode::PAIR_OFFSET, offset),
        };
        word.with(mode, 0).with_signed(bytes / 8, 15, 7)
    }
}

impl Arm64 {
    /// Whether the bottom of the frame is free to take the record.
    fn may_have_low_record(&self, shape: &Shape) -> bool {
        shape.calls
            && shape.outgoing == 0
            && !shape.dynamic_stack
            && self.settings.stack_protector == StackProtector::Off
    }

    /// What is set aside at the bottom of the frame.
    pub fn reserved_bytes(&self, shape: &Shape) -> u32 {
        if self.may_have_low_record(shape) {
            RECORD_BYTES
        } else {
            shape.outgoing.next_multiple_of(16)
        }
    }

    pub(super) fn plan_frame(&mut self, frame: &Frame, mut saved: RegSet) {
        if self.frame_base == BASE {
            saved |= BASE;
        }
        let high_area = frame.high_area(Align::of(16));
        let has_room = self.may_have_low_record(&self.shape);
        let body_bytes = if has_room && frame.is_empty() {
            0
        } else {
            high_area.end.next_multiple_of(16) as i32
        };
        // With a record the unwinder need not follow a stack pointer that moves in several steps.
        self.needs_record |= body_bytes >= UNPROBED_BYTES;
        let record = if self.needs_record {
            RegSet::of(&[FP, LR])
        } else {
            RegSet::EMPTY
        };
        let mut saves = SmallVec::new();
        let mut offset = 0;
        for group in [record, saved & Bank::Int.regs(), saved & Bank::Float.regs()] {
            let mut regs = group.iter();
            while let Some(first) = regs.next() {
                let second = regs.next();
                saves.push(Save {
                    first,
                    second,
                    offset,
                });
                offset += if second.is_some() { 16 } else { 8 };
            }
        }
        self.frame = FrameLayout {
            body_bytes,
            save_bytes: (offset as u32).next_multiple_of(16) as i32,
            high_start: high_area.start as i32,
            saves,
        };
        if has_room && self.needs_record && body_bytes != 0 {
            self.frame.lower_record();
        }
    }

    fn signs_return_address(&self) -> bool {
        self.follows(Rules::SIGN_RETURNS)
            && (self.needs_record || self.follows(Rules::SIGN_LEAF_RETURNS))
    }

    fn rule(&mut self, rule: Cfi) {
        self.items.push(Item::Rule(rule));
    }

    pub(super) fn prologue(&mut self) {
        let FrameLayout {
            body_bytes,
            save_bytes,
            ..
        } = self.frame;
        if self.signs_return_address() {
            // A call may land on this as it may on `bti c`.
            self.emit_fixed(PACIASP.word());
            self.rule(Cfi::ToggleSigning);
        } else if self.follows(Rules::MARK_BRANCH_TARGETS) {
            self.emit_fixed(BTI_CALL.word());
        }
        for save in self.frame.saves.clone() {
            self.emit_fixed(save.word(false, save_bytes));
            if save.offset == 0 {
                self.rule(Cfi::CfaOffset(save_bytes as u32));
            }
            let depth = (save_bytes - save.offset) as u32;
            self.rule(Cfi::Saved(dwarf_number(save.first), depth));
            if let Some(second) = save.second {
                self.rule(Cfi::Saved(dwarf_number(second), depth - 8));
            }
        }
        if self.needs_record {
            self.move_general(FP, SP, Size::Double);
            self.rule(Cfi::CfaRegister(dwarf_number(FP)));
        }
        if self.follows(Rules::PROBE_STACK) && body_bytes >= UNPROBED_BYTES {
            self.add_constant(IP0, SP, (-body_bytes).into(), Size::Double);
            self.lower_stack_to(IP0);
        } else {
            self.add_constant(SP, SP, (-body_bytes).into(), Size::Double);
        }
        if !self.needs_record && body_bytes != 0 {
            self.rule(Cfi::CfaOffset(self.frame.size() as u32));
        }
        if self.frame_base == BASE {
            self.move_general(BASE, SP, Size::Double);
        }
    }

    /// Moves the stack pointer down to `limit`. If asked, it touches each page on the way, so that
    /// none can be a guard.
    pub fn lower_stack_to(&mut self, limit: Reg) {
        let finish = MOV_SP.at(Size::Double).dn(SP, limit);
        if !self.follows(Rules::PROBE_STACK) {
            return self.emit_fixed(finish);
        }
        let page = immediates::addend(PAGE.into()).expect("a page fits");
        let touch = LDR.at(Size::Double).with(mode::SCALED, 0).dn(ZR, SP);
        let steps = [
            SUB_EXTENDED
                .at(Size::Double)
                .dnm(IP1, SP, limit)
                .with(Extension::NONE.bits(), 0),
            CMP_IMM.at(Size::Double).n(IP1).with(page, 0),
            Condition::Lo.branch().skipping(4),
            SUB_IMM.at(Size::Double).dn(SP, SP).with(page, 0),
            touch,
            B.word().skipping(-5),
            finish,
            touch,
        ];
        self.items.extend(steps.map(Item::Fixed));
    }

    /// Takes the frame down, and leaves by `jump`. It changes no register that a call could carry.
    pub(super) fn epilogue(&mut self, jump: Word, reloc: Option<RelocId>) {
        let FrameLayout {
            body_bytes,
            save_bytes,
            ..
        } = self.frame;
        let changes_rules = self.frame.size() != 0 || self.signs_return_address();
        if changes_rules {
            self.rule(Cfi::Remember);
        }
        if self.frame_base == BASE || body_bytes >= PAGE {
            self.emit_fixed(MOV_SP.at(Size::Double).dn(SP, FP));
        } else if body_bytes != 0 {
            self.emit_fixed(
                ADD_IMM
                    .at(Size::Double)
                    .dn(SP, SP)
                    .with(body_bytes as u32, 10),
            );
            if !self.needs_record {
                self.rule(Cfi::CfaOffset(save_bytes as u32));
            }
        }
        for save in self.frame.saves.clone().into_iter().rev() {
            self.emit_fixed(save.word(true, save_bytes));
        }
        if save_bytes != 0 {
            self.rule(Cfi::Cfa(dwarf_number(SP), 0));
        }
        if self.needs_record {
            // A signal's handler may now overwrite the record.
            self.rule(Cfi::Unsaved(dwarf_number(FP)));
            self.rule(Cfi::Unsaved(dwarf_number(LR)));
        }
        if self.signs_return_address() {
            self.emit_fixed(AUTIASP.word());
            self.rule(Cfi::ToggleSigning);
        }
        self.items
            .push(reloc.map_or(Item::Fixed(jump), |reloc| Item::Relocated(jump, reloc)));
        if changes_rules {
            self.rule(Cfi::Restore);
        }
    }
}
