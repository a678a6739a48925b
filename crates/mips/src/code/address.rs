//! Reaching memory: far offsets, the frame, symbols, and the global pointer that PIC needs for
//! them.

use planum_codegen::{Area, Entry, FrameAddr, Label, Reach, Reg, RelocTarget};
use planum_ir::GlobalId;
use planum_object::RelocKind;
use planum_object::reloc::mips as reloc;
use planum_object::reloc::mips::high_half;
use planum_target::{Endian, MipsIsa};

use super::Mips;
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub target: RelocTarget,
    pub reach: Reach,
    pub offset: i32,
}

impl Symbol {
    pub fn local(target: RelocTarget, offset: i32) -> Symbol {
        Symbol {
            target,
            reach: Reach::Local,
            offset,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    Based(Reg, i32),
    Frame(FrameAddr),
    Symbol(Symbol),
    /// In a variable that lies near `$gp`.
    Small(GlobalId, i32),
}

impl Address {
    fn plus(self, bytes: i32) -> Address {
        match self {
            Address::Based(base, offset) => Address::Based(base, offset.wrapping_add(bytes)),
            Address::Frame(addr) => Address::Frame(addr.plus(bytes)),
            Address::Symbol(symbol) => Address::Symbol(Symbol {
                offset: symbol.offset.wrapping_add(bytes),
                ..symbol
            }),
            Address::Small(global, offset) => Address::Small(global, offset + bytes),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum GpAtLabel {
    Unseen,
    /// Whether it is valid on all the forward edges so far.
    Expected(bool),
    /// Whether the code after the label takes it to be valid.
    Bound(bool),
}

/// Calls destroy `$gp`. It is loaded again only when it is next needed, so this follows its
/// validity along the edges.
#[derive(Default)]
pub struct GpState {
    pub is_used: bool,
    pub is_reloaded: bool,
    pub is_valid: bool,
    pub falls_through: bool,
    /// The statement that is about to be inserted leaves it invalid.
    pub is_spoiled_by_assembly: bool,
    /// Where it is kept, in the low area.
    pub slot: u32,
    labels: Vec<GpAtLabel>,
}

impl GpState {
    pub fn reset(&mut self, slot: u32) {
        self.is_used = false;
        self.is_reloaded = false;
        self.is_valid = true;
        self.falls_through = true;
        self.slot = slot;
        self.labels.clear();
    }

    #[inline]
    fn at(&mut self, label: Label) -> &mut GpAtLabel {
        if self.labels.len() <= label.index() {
            self.labels.resize(label.index() + 1, GpAtLabel::Unseen);
        }
        &mut self.labels[label.index()]
    }

    #[inline]
    pub fn arrive(&mut self, label: Label, entry: Entry) {
        let by_jumps = match *self.at(label) {
            GpAtLabel::Expected(valid) => valid,
            _ => self.falls_through,
        };
        self.is_valid =
            by_jumps && (self.is_valid || !self.falls_through) && entry != Entry::Indirect;
        self.falls_through = true;
        *self.at(label) = GpAtLabel::Bound(self.is_valid);
    }
}

impl Mips {
    /// Records the state of `$gp` for a jump to `label`, or brings about the one that it expects.
    #[inline]
    pub fn note_edge(&mut self, label: Label) {
        let valid = self.gp.is_valid;
        match self.gp.at(label) {
            GpAtLabel::Bound(true) if !valid && self.pic => self.need_gp(),
            GpAtLabel::Bound(_) => {}
            GpAtLabel::Expected(all) => *all &= valid,
            unseen => *unseen = GpAtLabel::Expected(valid),
        }
    }

    /// Whether code that is not position-independent is to avoid the PLT.
    pub fn calls_through_got(&self, reach: Reach) -> bool {
        self.settings.no_plt && !self.settings.mips.no_abicalls && reach == Reach::Anywhere
    }

    pub fn need_gp(&mut self) {
        if !self.pic {
            return self.high_and_low(GP, RelocTarget::GotBase);
        }
        self.gp.is_used = true;
        if !self.gp.is_valid && self.shape.calls {
            self.gp.is_reloaded = true;
            self.access(
                LW,
                GP,
                Address::Frame(FrameAddr::new(Area::Low, self.gp.slot)),
            );
        }
        self.gp.is_valid = true;
    }

    pub fn high_and_low(&mut self, to: Reg, target: RelocTarget) {
        self.emit_relocated(LUI.imm(to, ZERO, 0), reloc::HI16, target, 0);
        self.emit_relocated(ADDIU.imm(to, to, 0), reloc::LO16, target, 0);
    }

    /// The even register of a pair holds the low word of a double.
    #[cold]
    fn access_in_halves(&mut self, opcode: Opcode, reg: Reg, address: Address) {
        let opcode = if opcode == LDC1 { LWC1 } else { SWC1 };
        let low = if self.settings.target.endian() == Endian::Big {
            4
        } else {
            0
        };
        self.access(opcode, reg, address.plus(low));
        self.access(opcode, f(reg.number() + 1), address.plus(4 - low));
    }

    /// A load or store of `reg`, or with `ADDIU` the address itself.
    #[inline(always)]
    pub fn access(&mut self, opcode: Opcode, reg: Reg, address: Address) {
        let (base, offset) = match address {
            Address::Based(base, offset) => (base, offset),
            Address::Frame(FrameAddr {
                area: Area::Low,
                offset,
            }) => (self.frame_base, offset),
            _ => return self.any_access(opcode, reg, address),
        };
        // Nearly all are one instruction, and take under half the work of the general case.
        match i16::try_from(offset) {
            Ok(_) if self.has(MipsIsa::II) => self.based_near(opcode, reg, base, offset),
            _ => self.any_access(opcode, reg, address),
        }
    }

    #[inline(never)]
    fn any_access(&mut self, opcode: Opcode, reg: Reg, address: Address) {
        if matches!(opcode, LDC1 | SDC1) && !self.has(MipsIsa::II) {
            return self.access_in_halves(opcode, reg, address);
        }
        // Where the register is only written it can hold the address too, which leaves `$at` alone.
        let temp = if opcode == LW || opcode == ADDIU {
            reg
        } else {
            AT
        };
        match address {
            Address::Small(global, offset) => {
                let target = RelocTarget::Global(global);
                self.emit_relocated(opcode.imm(reg, GP, 0), reloc::GPREL16, target, offset);
            }
            Address::Based(base, offset) => self.based(
                opcode,
                reg,
                base,
                offset,
                if temp == base { AT } else { temp },
            ),
            Address::Frame(FrameAddr {
                area: Area::Outgoing,
                offset,
            }) => self.based(opcode, reg, SP, offset, temp),
            Address::Frame(FrameAddr {
                area: Area::Low,
                offset,
            }) => self.based(opcode, reg, self.frame_base, offset, temp),
            Address::Frame(addr) => self.items.push(Item::Late(opcode, reg, addr)),
            Address::Symbol(symbol) => self.at_symbol(opcode, reg, symbol, temp),
        }
    }

    #[inline(always)]
    fn based(&mut self, opcode: Opcode, reg: Reg, base: Reg, offset: i32, temp: Reg) {
        match i16::try_from(offset) {
            Ok(_) => self.based_near(opcode, reg, base, offset),
            Err(_) => self.based_far(opcode, reg, base, offset, temp),
        }
    }

    /// Uses only the low half of `offset`.
    #[inline(always)]
    fn based_near(&mut self, opcode: Opcode, reg: Reg, base: Reg, offset: i32) {
        if opcode != ADDIU || reg != base || offset as i16 != 0 {
            self.emit(opcode.imm(reg, base, offset));
        }
    }

    #[cold]
    fn based_far(&mut self, opcode: Opcode, reg: Reg, base: Reg, offset: i32, temp: Reg) {
        self.emit(LUI.imm(temp, ZERO, high_half(offset)));
        if opcode == ADDIU && offset as i16 == 0 {
            return self.emit(ADDU.regs(reg, temp, base));
        }
        self.emit(ADDU.regs(temp, temp, base));
        self.based_near(opcode, reg, temp, offset);
    }

    fn at_symbol(&mut self, opcode: Opcode, reg: Reg, symbol: Symbol, temp: Reg) {
        if !self.pic || symbol.reach == Reach::Local {
            self.page_of(temp, symbol);
            return self.emit_relocated(
                opcode.imm(reg, temp, 0),
                reloc::LO16,
                symbol.target,
                symbol.offset,
            );
        }
        self.load_from_got(
            temp,
            symbol.target,
            [reloc::GOT16, reloc::GOT_HI16, reloc::GOT_LO16],
        );
        let mut offset = symbol.offset;
        while temp == AT && i16::try_from(offset).is_err() {
            // The selector keeps farther offsets out of an access that has only `$at`.
            let step = offset.clamp(i16::MIN.into(), i16::MAX.into());
            self.emit(ADDIU.imm(AT, AT, step));
            offset -= step;
        }
        self.based(opcode, reg, temp, offset, AT);
    }

    /// Loads what a `%lo` completes to the symbol's address.
    fn page_of(&mut self, to: Reg, symbol: Symbol) {
        if self.pic {
            self.need_gp();
            self.emit_relocated(
                LW.imm(to, GP, 0),
                reloc::GOT16,
                symbol.target,
                symbol.offset,
            );
        } else {
            self.emit_relocated(
                LUI.imm(to, ZERO, 0),
                reloc::HI16,
                symbol.target,
                symbol.offset,
            );
        }
    }

    /// Loads a global's entry, by the relocation for a small GOT or the two for a large one.
    pub fn load_from_got(
        &mut self,
        to: Reg,
        target: RelocTarget,
        [small, high, low]: [RelocKind; 3],
    ) {
        self.need_gp();
        if !self.settings.mips.large_got {
            return self.emit_relocated(LW.imm(to, GP, 0), small, target, 0);
        }
        self.emit_relocated(LUI.imm(to, ZERO, 0), high, target, 0);
        self.emit(ADDU.regs(to, to, GP));
        self.emit_relocated(LW.imm(to, to, 0), low, target, 0);
    }

    /// Loads the word that lies `index` bytes into a local symbol.
    pub fn load_indexed(&mut self, to: Reg, symbol: Symbol, index: Reg) {
        self.page_of(AT, symbol);
        self.emit(ADDU.regs(AT, AT, index));
        self.emit_relocated(LW.imm(to, AT, 0), reloc::LO16, symbol.target, symbol.offset);
    }

    /// A base and an offset through which the next four bytes can be reached, using `$at` if need
    /// be.
    pub fn near(&mut self, address: Address) -> (Reg, i32) {
        let is_near = |offset: i32| (-0x8000..0x7ff8).contains(&offset);
        match address {
            Address::Based(base, offset) if is_near(offset) => (base, offset),
            Address::Frame(FrameAddr {
                area: Area::Low,
                offset,
            }) if is_near(offset) => (self.frame_base, offset),
            _ => {
                self.access(ADDIU, AT, address);
                (AT, 0)
            }
        }
    }
}
