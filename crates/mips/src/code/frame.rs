//! Prologues and epilogues.

use planum_codegen::{
    Abi, Area, Bank, Cfi, Frame, FrameAddr, Machine, Reg, RegSet, RelocId, RelocTarget, Width,
};
use planum_ir::Align;
use planum_target::{Endian, Rules};

use super::{Address, Mips, transfers};
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

const PAGE: i32 = 4096;

#[derive(Default)]
pub struct FrameLayout {
    pub size: i32,
    high_start: i32,
    /// How far the stack pointer drops before registers are saved: all the way, if offsets reach.
    first_drop: i32,
    /// Each with its distance below the top of the frame.
    saves: Vec<(Reg, i32)>,
}

impl FrameLayout {
    /// From the stack pointer as the prologue leaves it.
    pub fn offset(&self, addr: FrameAddr) -> i32 {
        addr.offset.wrapping_add(match addr.area {
            Area::Outgoing | Area::Low => 0,
            Area::High => self.high_start,
            Area::Incoming => self.size,
        })
    }
}

fn width_of(reg: Reg) -> Width {
    if reg.bank() == Bank::Int {
        Width::Word
    } else {
        Width::Double
    }
}

impl Mips {
    pub fn plan_frame(&mut self, frame: &Frame, mut saved: RegSet) {
        if self.frame_base == FP {
            saved |= FP;
        }
        if self.is_interrupt() {
            saved |= self.changed_temporaries();
        }
        // Inline assembly may make a call of its own.
        let mut texts = self.code.assembly.iter().flat_map(|own| own.text.texts());
        let may_link = |text: &str| {
            ["al", "$31", "$ra", "JAL"]
                .iter()
                .any(|part| text.contains(part))
        };
        let links = self.makes_calls
            || texts.any(may_link)
            || self.is_link_named
            || self.shape.takes_return_address;
        let saves = &mut self.frame.saves;
        let mut depth = 0u32;
        saves.clear();
        for reg in links.then_some(RA).into_iter().chain(saved.iter()) {
            depth = if reg.bank() == Bank::Int {
                depth + 4
            } else {
                depth.next_multiple_of(8) + 8
            };
            saves.push((reg, depth as i32));
        }
        let high_area = frame.high_area(Align::of(8));
        let high_start = high_area.start;
        let mut end = high_area.end;
        // Calls that all became jumps need neither their argument words nor a place for `$gp`.
        if !self.makes_calls
            && !self.gp.is_reloaded
            && self.shape.outgoing == Mips::HOME_BYTES
            && frame.is_empty()
        {
            end = 0;
        }
        let size = (end + u64::from(depth)).next_multiple_of(8) as i32;
        self.frame.size = size;
        self.frame.high_start = high_start as i32;
        let in_one_step = size <= i16::MAX.into()
            && !(self.settings.rules.contains(Rules::PROBE_STACK) && size >= PAGE);
        self.frame.first_drop = if in_one_step {
            size
        } else {
            depth.next_multiple_of(8) as i32
        };
    }

    pub fn prologue(&mut self) {
        let size = self.frame.size;
        let first_drop = self.frame.first_drop;
        if self.is_interrupt() {
            self.enter_interrupt();
        }
        if self.gp.is_used && !self.shape.inherits_got {
            self.high_and_low(GP, RelocTarget::GotBase);
            self.emit(ADDU.regs(GP, GP, T9));
        }
        if first_drop != 0 {
            self.add_constant(SP, SP, -first_drop);
            self.items
                .push(Item::Rule(Cfi::CfaOffset(first_drop as u32)));
        }
        for at in 0..self.frame.saves.len() {
            let (reg, depth) = self.frame.saves[at];
            self.access(
                transfers(width_of(reg)).1,
                reg,
                Address::Based(SP, first_drop - depth),
            );
            self.describe_save(reg, depth as u32);
        }
        if size != first_drop {
            self.add_constant(T8, SP, first_drop - size);
            self.lower_stack_to(T8);
            self.items.push(Item::Rule(Cfi::CfaOffset(size as u32)));
        } else if size != 0 && self.settings.rules.contains(Rules::PROBE_STACK) {
            // A call touches no memory, so the next frame must find the end of this one touched.
            self.items.push(Item::Fixed(LW.imm(ZERO, SP, 0)));
        }
        if self.frame_base == FP {
            self.copy(FP, SP, Width::Word);
            self.items.push(Item::Rule(Cfi::CfaRegister(FP.number())));
        }
        if self.gp.is_reloaded {
            self.access(
                SW,
                GP,
                Address::Frame(FrameAddr::new(Area::Low, self.gp.slot)),
            );
        }
    }

    fn describe_save(&mut self, reg: Reg, depth: u32) {
        let number = Mips::dwarf_number(reg);
        if reg.bank() == Bank::Int {
            return self.items.push(Item::Rule(Cfi::Saved(number, depth)));
        }
        // The even register names the low word.
        let (low, high) = if self.settings.target.endian() == Endian::Little {
            (depth, depth - 4)
        } else {
            (depth - 4, depth)
        };
        self.items.extend([
            Item::Rule(Cfi::Saved(number, low)),
            Item::Rule(Cfi::Saved(number + 1, high)),
        ]);
    }

    /// Moves the stack pointer down to `limit`. If asked, it first touches each page on the way, so
    /// that none can be a guard.
    pub fn lower_stack_to(&mut self, limit: Reg) {
        if self.settings.rules.contains(Rules::PROBE_STACK) {
            // `$at` counts the whole pages above the limit, from the highest down to none.
            let probes = [
                SUBU.regs(AT, SP, limit),
                SRL.shift(AT, AT, PAGE.ilog2()),
                SLL.shift(AT, AT, PAGE.ilog2()),
                ADDU.regs(limit, limit, AT),
                LW.imm(ZERO, limit, 0),
                SUBU.regs(limit, limit, AT),
                BNE.imm(ZERO, AT, -4),
                ADDIU.imm(AT, AT, -PAGE),
            ];
            self.items.extend(probes.map(Item::Fixed));
        }
        self.items.push(Item::Fixed(MOVE.regs(SP, limit, ZERO)));
    }

    pub fn return_here(&mut self) {
        let mut passed = self.result_regs;
        if self.shape.restores_got {
            passed |= GP;
            if !self.gp.is_valid {
                self.need_gp();
            }
        }
        self.note_reads(passed);
        self.items.push(Item::Leave(JR.regs(ZERO, RA, ZERO), None));
        self.gp.falls_through = false;
    }

    /// Takes the frame down, and leaves by `jump`.
    pub fn epilogue(&mut self, jump: Word, reloc: Option<RelocId>) {
        let size = self.frame.size;
        let first_drop = self.frame.first_drop;
        let rebased = self.frame_base == FP || size != first_drop;
        if rebased {
            self.add_constant(SP, self.frame_base, size - first_drop);
            self.items.extend([
                Item::Rule(Cfi::Remember),
                Item::Rule(Cfi::Cfa(SP.number(), first_drop as u32)),
            ]);
        }
        for at in 0..self.frame.saves.len() {
            let (reg, depth) = self.frame.saves[at];
            self.access(
                transfers(width_of(reg)).0,
                reg,
                Address::Based(SP, first_drop - depth),
            );
        }
        // In the delay slot, the last step needs no unwind rule of its own.
        match first_drop {
            _ if self.is_interrupt() => self.leave_interrupt(first_drop),
            0 => self.list(Item::Jump(jump, reloc)),
            _ => self.items.extend([
                Item::Filled(jump, reloc),
                Item::Fixed(ADDIU.imm(SP, SP, first_drop)),
            ]),
        }
        if rebased {
            self.items.push(Item::Rule(Cfi::Restore));
        }
    }
}
