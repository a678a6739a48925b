//! Prologues and epilogues.
//!
//! ```text
//! incoming arguments
//! return address
//! rbp                  if there is a frame pointer, which points here
//! saved registers
//! (a gap)              if the frame is realigned
//! xmm6 to xmm15        under `ms_abi`
//! high area
//! low area
//! outgoing arguments   the frame base points here; so does rsp, until an alloca moves it
//! ```

use planum_codegen::{Area, Cfi, Entry, Frame, Label, Machine, Reg, RegSet, Shape, Width};
use planum_ir::Align;
use planum_target::{OptLevel, Rules, Settings};
use planum_x86_isa::table::{J_SHORT, LEA, MOV_TO, NEG, POP, PUSH, TEST};
use planum_x86_isa::{Cc, Size};

use super::X86;
use super::encode::{Alu, Mem};
use crate::regs::{R11, RBP, RDI, RSI, RSP, dwarf_number, xmm};

/// The least size of a guard page. Two accesses no further apart cannot have one between them.
const PAGE: i32 = 4096;
const WORD: i32 = 8;
/// An unoptimized leaf keeps these in `rdi` and `rsi`, and must move the next out of `rdx`.
const PARAMS_LEFT_IN_PLACE: usize = 2;
/// At a call.
pub const STACK_ALIGN: Align = Align::of(16);

#[derive(Clone, Copy)]
pub struct FrameLayout {
    pub has_pointer: bool,
    /// It drops the pointer if that turns out to be all of its prologue.
    may_drop_pointer: bool,
    /// What the low and high areas are addressed from.
    pub base: Reg,
    /// Present if the stack pointer is rounded down, so that only `rbp` knows the caller's frame.
    pub realign: Option<Align>,
    /// The rest is known once the body is written. These are the registers but the frame pointer.
    saved: RegSet,
    /// What the stack pointer drops by, after the pushes and the rounding.
    size: i32,
    high_start: i32,
    /// How many of the last vector registers are saved, and where.
    saved_vectors: u8,
    vectors_start: i32,
}

impl FrameLayout {
    /// `spare_base` takes the place of a stack pointer that moves.
    pub fn new(shape: &Shape, settings: &Settings, params: usize, spare_base: Reg) -> FrameLayout {
        let needs_pointer = settings.rules.contains(Rules::FRAME_POINTER)
            || shape.dynamic_stack
            || shape.realign.is_some()
            || shape.takes_frame_address;
        let is_pointer_customary =
            settings.opt_level == OptLevel::O0 && settings.fixed_registers >> RBP.number() & 1 == 0;
        // gdb skips a prologue only if that sets up the pointer. So there must be nothing to skip.
        let has_entry_code =
            params > PARAMS_LEFT_IN_PLACE || settings.rules.contains(Rules::MARK_BRANCH_TARGETS);
        FrameLayout {
            has_pointer: needs_pointer || is_pointer_customary,
            may_drop_pointer: !(needs_pointer || has_entry_code || shape.calls || shape.has_asm),
            base: if shape.dynamic_stack { spare_base } else { RSP },
            realign: shape.realign,
            saved: RegSet::EMPTY,
            size: 0,
            high_start: 0,
            saved_vectors: 0,
            vectors_start: 0,
        }
    }

    /// Saves all that callers keep in registers under `ms_abi`, since any callee may change them.
    pub fn save_for_microsoft(&mut self, settings: &Settings) {
        self.saved = RegSet::of(&[RSI, RDI]);
        if !settings.rules.contains(Rules::GENERAL_REGISTERS_ONLY) {
            self.saved_vectors = 10;
        }
    }

    fn vector_saves(self) -> impl Iterator<Item = (Reg, Mem)> {
        let offsets = (self.vectors_start..).step_by(16);
        let numbers = 16 - self.saved_vectors..16;
        numbers
            .map(xmm)
            .zip(offsets.map(move |offset| Mem::at(self.base, offset)))
    }

    pub fn align(&self) -> Align {
        self.realign.unwrap_or(STACK_ALIGN)
    }

    /// The bytes of the return address and of the saved registers.
    fn pushed(&self) -> i32 {
        WORD * (1 + i32::from(self.has_pointer) + self.saved.len() as i32)
    }

    /// The most that the function takes of the stack, without its allocas.
    pub fn stack_bytes(&self) -> u32 {
        let gap = self.realign.map_or(0, |align| align.bytes() - WORD as u32);
        (self.pushed() + self.size) as u32 + gap
    }

    pub fn finish(&mut self, frame: &Frame, saved: RegSet, shape: &Shape) {
        self.saved = (self.saved | saved | self.base) - RSP;
        if self.has_pointer {
            self.saved -= RBP;
        }
        if self.may_drop_pointer && self.saved.is_empty() && frame.is_empty() {
            self.has_pointer = false;
        }
        let mut high_area = frame.high_area(self.align());
        self.vectors_start = high_area.end.next_multiple_of(16) as i32;
        if self.saved_vectors > 0 {
            high_area.end = self.vectors_start as u64 + 16 * u64::from(self.saved_vectors);
        }
        self.high_start = high_area.start as i32;
        let needs_alignment = high_area.end > 0 || shape.calls || shape.dynamic_stack;
        let above = match self.realign {
            Some(_) => 0,
            None => self.pushed(),
        };
        if needs_alignment {
            self.size = self.align().round_up(high_area.end + above as u64) as i32 - above;
        }
    }

    /// The register that an area is addressed from.
    #[inline]
    pub fn base_of(&self, area: Area) -> Reg {
        match area {
            Area::Outgoing => RSP,
            Area::Incoming if self.realign.is_some() => RBP,
            Area::Low | Area::High | Area::Incoming => self.base,
        }
    }

    /// Where an area begins, above that register.
    pub fn start_of(&self, area: Area) -> i32 {
        match area {
            Area::Outgoing | Area::Low => 0,
            Area::High => self.high_start,
            Area::Incoming if self.realign.is_some() => 2 * WORD,
            Area::Incoming => self.size + self.pushed(),
        }
    }

    /// Where it begins from the canonical frame address, if that distance is fixed.
    pub fn start_from_caller(&self, area: Area) -> Option<i32> {
        match (area, self.realign) {
            (Area::Incoming, _) => Some(0),
            (_, Some(_)) => None,
            (_, None) => Some(self.start_of(area) - self.start_of(Area::Incoming)),
        }
    }
}

/// Call frame rules, each with the offset from which it holds.
pub type UnwindRules = Vec<(u32, Cfi)>;

impl X86 {
    fn add_rule(&self, rules: &mut UnwindRules, rule: Cfi) {
        rules.push((self.body.len() as u32, rule));
    }

    /// Says that the stack pointer is now `depth` bytes down, if the unwinder goes by it.
    fn note_depth(&self, rules: &mut UnwindRules, depth: i32) {
        if !self.frame.has_pointer {
            self.add_rule(rules, Cfi::CfaOffset(depth as u32));
        }
    }

    pub fn prologue(&mut self, rules: &mut UnwindRules) {
        let frame = self.frame;
        let mut depth = WORD;
        self.mark_branch_target();
        if frame.has_pointer {
            depth += WORD;
            self.short(PUSH.opcode, RBP);
            self.add_rule(rules, Cfi::CfaOffset(depth as u32));
            self.add_rule(rules, Cfi::Saved(dwarf_number(RBP), depth as u32));
            self.op(MOV_TO.at(Size::Quad), RSP, RBP);
            self.add_rule(rules, Cfi::CfaRegister(dwarf_number(RBP)));
        }
        for reg in frame.saved.iter() {
            depth += WORD;
            self.short(PUSH.opcode, reg);
            self.note_depth(rules, depth);
            self.add_rule(rules, Cfi::Saved(dwarf_number(reg), depth as u32));
        }
        let probes = self.settings.rules.contains(Rules::PROBE_STACK);
        if let Some(align) = frame.realign {
            self.alu_imm(Alu::And, Size::Quad, RSP, -(align.bytes() as i32));
            if probes {
                self.probe_used_word();
            }
        }
        let mut rest = frame.size;
        if probes && rest >= PAGE {
            self.drop_by_pages(rules, depth, rest - rest % PAGE);
            rest %= PAGE;
        }
        // The rest is less than a page, so the push of a call is near enough to the last access.
        if rest != 0 {
            self.alu_imm(Alu::Sub, Size::Quad, RSP, rest);
            self.note_depth(rules, depth + frame.size);
        }
        if frame.base != RSP {
            self.op(MOV_TO.at(Size::Quad), RSP, frame.base);
        }
        for (reg, place) in frame.vector_saves() {
            self.store_vector(place, reg, Width::of(planum_ir::Type::F128));
        }
    }

    /// Lowers the stack pointer from `depth` by `bytes`, and touches each page on the way.
    fn drop_by_pages(&mut self, rules: &mut UnwindRules, depth: i32, bytes: i32) {
        let goes_by_rsp = !self.frame.has_pointer;
        self.op(LEA.at(Size::Quad), R11, Mem::at(RSP, -bytes));
        if goes_by_rsp {
            self.add_rule(rules, Cfi::Cfa(dwarf_number(R11), (depth + bytes) as u32));
        }
        let top = self.body.len();
        self.drop_one_page();
        self.alu(Alu::Cmp, Size::Quad, RSP, R11);
        let back = top.wrapping_sub(self.body.len() + 2) as u8;
        J_SHORT
            .opcode
            .when(Cc::NOT_EQUAL)
            .put_short(&mut self.body, 0);
        self.body.push(back);
        if goes_by_rsp {
            self.add_rule(rules, Cfi::CfaRegister(dwarf_number(RSP)));
        }
    }

    /// In the form by which tools that check for hardening know it.
    fn drop_one_page(&mut self) {
        self.alu_imm(Alu::Sub, Size::Quad, RSP, PAGE);
        self.alu_imm(Alu::Or, Size::Quad, Mem::at(RSP, 0), 0);
    }

    /// Only reads, since another thread may be writing a variable there.
    fn probe_used_word(&mut self) {
        self.op(TEST.at(Size::Long), RSP, Mem::at(RSP, 0));
    }

    /// Lowers the stack pointer to the address in `limit`, which is lost, and touches each page on
    /// the way. It counts the distance, so a size that wraps around memory meets the guard too.
    pub fn probe_down_to(&mut self, limit: Reg, again: Label, done: Label) {
        let distance = limit;
        self.alu(Alu::Sub, Size::Quad, distance, RSP);
        self.unary(NEG.at(Size::Quad), distance);
        self.probe_used_word();
        self.bind(again, Entry::Plain);
        self.alu_imm(Alu::Cmp, Size::Quad, distance, PAGE);
        self.jump_if(Some(Cc::BELOW), done);
        self.drop_one_page();
        self.alu_imm(Alu::Sub, Size::Quad, distance, PAGE);
        self.jump(again);
        self.bind(done, Entry::Plain);
        self.alu(Alu::Sub, Size::Quad, RSP, distance);
        self.probe_used_word();
    }

    pub fn epilogue(&mut self, rules: &mut UnwindRules) {
        let frame = self.frame;
        let mut depth = frame.pushed();
        for (reg, place) in frame.vector_saves() {
            self.load_vector(reg, place, Width::of(planum_ir::Type::F128));
        }
        if frame.base != RSP || frame.realign.is_some() {
            let last_saved = Mem::at(RBP, -WORD * frame.saved.len() as i32);
            self.op(LEA.at(Size::Quad), RSP, last_saved);
        } else if frame.size != 0 {
            self.alu_imm(Alu::Add, Size::Quad, RSP, frame.size);
            self.note_depth(rules, depth);
        }
        let mut rest = frame.saved;
        while let Some(reg) = rest.last() {
            rest -= reg;
            depth -= WORD;
            self.short(POP.opcode, reg);
            self.note_depth(rules, depth);
        }
        if frame.has_pointer {
            self.short(POP.opcode, RBP);
            self.add_rule(rules, Cfi::Cfa(dwarf_number(RSP), WORD as u32));
        }
    }
}
