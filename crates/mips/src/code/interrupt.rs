//! What the attribute `interrupt` adds to a prologue and an epilogue.
//!
//! The handler expects an external interrupt controller. Unless it keeps interrupts masked, it saves
//! the place to return to, and lets those of a higher priority come.

use planum_codegen::{Reg, RegSet};
use planum_target::Rules;

use super::Mips;
use crate::delay::effects;
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

// The registers of coprocessor 0.
const STATUS: Reg = r(12);
const CAUSE: Reg = r(13);
const EXCEPTION_PC: Reg = r(14);

// Where the state lies, in the room that is kept for it.
const SAVED_STATUS: i32 = 0;
const SAVED_PC: i32 = 4;
const SAVED_HI: i32 = 8;
const SAVED_LO: i32 = 12;
/// It lies above the frame.
const STATE_BYTES: i32 = 16;

/// The place and the size of the priority, in the cause and in the status.
const PRIORITY: (u32, u32) = (10, 6);

impl Mips {
    #[inline]
    pub fn is_interrupt(&self) -> bool {
        self.settings.rules.contains(Rules::INTERRUPT)
    }

    #[inline]
    pub fn fault_of_interrupt(&self, has_result: bool) -> Option<&'static str> {
        let mips = self.settings.mips;
        match self.is_interrupt() {
            false => None,
            true if has_result => Some("an interrupt handler cannot return a value"),
            true if !self.has_release_2() => Some("an interrupt handler needs MIPS32 release 2"),
            true if !mips.soft_float => Some("an interrupt handler needs -msoft-float"),
            true if !mips.no_abicalls => Some("an interrupt handler needs -mno-abicalls"),
            true => None,
        }
    }

    /// The registers that the code may change, and that an ordinary function need not keep.
    pub fn changed_temporaries(&self) -> RegSet {
        let temporaries = (GENERAL - CALLEE_SAVED) | AT;
        let mut written = (1 << AT.number()) | (1 << T8.number());
        for item in &self.items {
            written |= match *item {
                Item::Plain(word, _) | Item::Fixed(word) => {
                    effects(word).map_or(u64::MAX, |own| own.writes)
                }
                Item::Late(_, reg, _) => 1 << reg.index(),
                Item::Jump(..) | Item::Assembly(_) => u64::MAX,
                _ => 0,
            };
        }
        temporaries & RegSet::from_masks(written as u32, 0)
    }

    fn put_fixed(&mut self, words: &[Word]) {
        self.items.extend(words.iter().copied().map(Item::Fixed));
    }

    fn is_masked(&self) -> bool {
        self.settings.rules.contains(Rules::INTERRUPTS_MASKED)
    }

    /// Comes before the prologue. `$k0` and `$k1` are free only until other interrupts may come.
    pub fn enter_interrupt(&mut self) {
        self.put_fixed(&[
            ADDIU.imm(SP, SP, -STATE_BYTES),
            MFHI.regs(K0, ZERO, ZERO),
            SW.imm(K0, SP, SAVED_HI),
            MFLO.regs(K0, ZERO, ZERO),
            SW.imm(K0, SP, SAVED_LO),
            MFC0.regs(EXCEPTION_PC, ZERO, K1),
            SW.imm(K1, SP, SAVED_PC),
            MFC0.regs(STATUS, ZERO, K1),
            SW.imm(K1, SP, SAVED_STATUS),
        ]);
        // The lowest bit of the status enables interrupts, and the next four are its modes.
        if self.is_masked() {
            self.put_fixed(&[INS.bit_field(K1, ZERO, 0, 5)]);
        } else {
            self.put_fixed(&[
                MFC0.regs(CAUSE, ZERO, K0),
                SRL.shift(K0, K0, PRIORITY.0),
                INS.bit_field(K1, K0, PRIORITY.0, PRIORITY.1),
                INS.bit_field(K1, ZERO, 1, 4),
            ]);
        }
        self.put_fixed(&[MTC0.regs(STATUS, ZERO, K1)]);
    }

    /// Takes the place of the return, with `frame_bytes` still to be given back.
    pub fn leave_interrupt(&mut self, frame_bytes: i32) {
        let is_debug = self.settings.rules.contains(Rules::DEBUG_RETURN);
        self.put_fixed(&[
            DI.bare(),
            EHB.bare(),
            ADDIU.imm(SP, SP, frame_bytes),
            LW.imm(K0, SP, SAVED_HI),
            MTHI.regs(ZERO, K0, ZERO),
            LW.imm(K0, SP, SAVED_LO),
            MTLO.regs(ZERO, K0, ZERO),
            LW.imm(K1, SP, SAVED_PC),
            MTC0.regs(EXCEPTION_PC, ZERO, K1),
            LW.imm(K1, SP, SAVED_STATUS),
            ADDIU.imm(SP, SP, STATE_BYTES),
            MTC0.regs(STATUS, ZERO, K1),
            EHB.bare(),
            if is_debug { DERET } else { ERET }.bare(),
        ]);
    }
}
