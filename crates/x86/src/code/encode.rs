//! Encodes instructions on general registers into the body of a function.

use planum_codegen::{Area, FrameAddr, Operand, Reg, Reloc, RelocTarget};
use planum_ir::{IntCond, Type};
use planum_object::RelocKind;
use planum_object::reloc::x86 as reloc;
use planum_x86_isa::table::*;
use planum_x86_isa::{self as isa, Address, Cc, Opcode, Row, Size, prefix};

use super::X86;

#[inline]
pub fn operand_size(ty: Type) -> Size {
    match ty {
        Type::I1 | Type::I8 => Size::Byte,
        Type::I16 => Size::Word,
        Type::I32 | Type::F32 => Size::Long,
        _ => Size::Quad,
    }
}

#[inline]
pub fn condition_code(cond: IntCond) -> Cc {
    match cond {
        IntCond::Eq => Cc::EQUAL,
        IntCond::Ne => Cc::NOT_EQUAL,
        IntCond::SLt => Cc::LESS,
        IntCond::SLe => Cc::LESS_EQUAL,
        IntCond::SGt => Cc::GREATER,
        IntCond::SGe => Cc::GREATER_EQUAL,
        IntCond::ULt => Cc::BELOW,
        IntCond::ULe => Cc::BELOW_EQUAL,
        IntCond::UGt => Cc::ABOVE,
        IntCond::UGe => Cc::ABOVE_EQUAL,
    }
}

/// The operations that have the same four forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add,
    Or,
    And,
    Sub,
    Xor,
    Cmp,
    AddWithCarry,
    SubWithBorrow,
}

struct AluForms {
    to_register: Opcode,
    from_register: Opcode,
    short_immediate: Opcode,
    immediate: Opcode,
}

impl Alu {
    #[inline]
    fn forms(self) -> &'static AluForms {
        const fn of(rows: [Row; 4]) -> AluForms {
            AluForms {
                to_register: rows[0].opcode,
                from_register: rows[1].opcode,
                short_immediate: rows[2].opcode,
                immediate: rows[3].opcode,
            }
        }
        static FORMS: [AluForms; 8] = [
            of([ADD, ADD_TO, ADD_SHORT, ADD_IMM]),
            of([OR, OR_TO, OR_SHORT, OR_IMM]),
            of([AND, AND_TO, AND_SHORT, AND_IMM]),
            of([SUB, SUB_TO, SUB_SHORT, SUB_IMM]),
            of([XOR, XOR_TO, XOR_SHORT, XOR_IMM]),
            of([CMP, CMP_TO, CMP_SHORT, CMP_IMM]),
            of([ADC, ADC_TO, ADC_SHORT, ADC_IMM]),
            of([SBB, SBB_TO, SBB_SHORT, SBB_IMM]),
        ];
        &FORMS[self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    RotateLeft,
    Left,
    Logical,
    Arithmetic,
}

impl Shift {
    #[inline]
    pub fn by_cl(self) -> Opcode {
        [ROL.opcode, SHL.opcode, SHR.opcode, SAR.opcode][self as usize]
    }

    #[inline]
    pub fn by_immediate(self) -> Opcode {
        [
            ROL_IMM.opcode,
            SHL_IMM.opcode,
            SHR_IMM.opcode,
            SAR_IMM.opcode,
        ][self as usize]
    }

    /// BMI2's form, whose count is in any register.
    pub fn by_register(self) -> Option<&'static Row> {
        [None, Some(&SHLX), Some(&SHRX), Some(&SARX)][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    Frame(Area),
    /// Relative to the instruction pointer, which allows no index.
    Symbol(RelocTarget, RelocKind),
    /// A symbol that 32 bits reach, when they are extended by their sign.
    Absolute(RelocTarget),
    /// A thread-local, from the thread pointer in a register.
    ThreadLocal(RelocTarget, Reg),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub base: Base,
    /// With the logarithm of its scale.
    pub index: Option<(Reg, u8)>,
    pub disp: i32,
}

impl Mem {
    #[inline]
    pub fn at(base: Reg, disp: i32) -> Mem {
        Mem {
            base: Base::Reg(base),
            index: None,
            disp,
        }
    }

    #[inline]
    pub fn indexed(base: Reg, index: Reg, log2_scale: u8) -> Mem {
        Mem {
            index: Some((index, log2_scale)),
            ..Mem::at(base, 0)
        }
    }

    #[inline]
    pub fn symbol(target: RelocTarget, kind: RelocKind, disp: i32) -> Mem {
        Mem {
            base: Base::Symbol(target, kind),
            index: None,
            disp,
        }
    }
}

impl From<FrameAddr> for Mem {
    #[inline]
    fn from(addr: FrameAddr) -> Mem {
        Mem {
            base: Base::Frame(addr.area),
            index: None,
            disp: addr.offset,
        }
    }
}

/// A register or memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(Reg),
    Mem(Mem),
}

impl From<Reg> for Rm {
    #[inline]
    fn from(reg: Reg) -> Rm {
        Rm::Reg(reg)
    }
}

impl From<Mem> for Rm {
    #[inline]
    fn from(mem: Mem) -> Rm {
        Rm::Mem(mem)
    }
}

impl From<FrameAddr> for Rm {
    #[inline]
    fn from(addr: FrameAddr) -> Rm {
        Rm::Mem(addr.into())
    }
}

impl From<Operand> for Rm {
    #[inline]
    fn from(operand: Operand) -> Rm {
        match operand {
            Operand::Reg(reg) => reg.into(),
            Operand::Frame(addr) => addr.into(),
        }
    }
}

impl X86 {
    /// Adds the low `len` bytes of `bits`.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, len: usize) {
        isa::put(&mut self.body, bits, len);
    }

    #[inline]
    pub fn prefix(&mut self, byte: u8) {
        self.body.push(byte);
    }

    /// Adds a 32-bit field for the linker to fill.
    pub fn field(&mut self, kind: RelocKind, target: RelocTarget, addend: i32) {
        self.put(0, 4);
        self.relocate_last_field(kind, target, addend);
    }

    fn relocate_last_field(&mut self, kind: RelocKind, target: RelocTarget, addend: i32) {
        self.code.relocs.push(Reloc {
            offset: self.body.len() as u32 - 4,
            kind,
            target,
            addend,
        });
    }

    /// Lets `encode` write an instruction up to its displacement, and notes what that still needs.
    /// `trailing` bytes of immediate will follow.
    #[inline(always)]
    pub(super) fn with_memory(
        &mut self,
        mem: Mem,
        trailing: usize,
        encode: impl FnOnce(&mut Vec<u8>, isa::Rm),
    ) {
        let in_register = |reg: Reg| isa::Base::Reg(reg.number());
        let (base, disp, is_late) = match mem.base {
            Base::Reg(base) => (in_register(base), mem.disp, false),
            Base::Frame(area) => {
                let is_late = matches!(area, Area::High | Area::Incoming);
                (in_register(self.frame.base_of(area)), mem.disp, is_late)
            }
            Base::Symbol(..) => (isa::Base::Rip, 0, true),
            Base::Absolute(_) => (isa::Base::None, 0, true),
            Base::ThreadLocal(_, thread) => (in_register(thread), 0, true),
            Base::None => (isa::Base::None, mem.disp, false),
        };
        let address = Address {
            base,
            index: mem.index.map(|(index, scale)| (index.number(), scale)),
            disp,
            is_late,
        };
        encode(&mut self.body, isa::Rm::Mem(address));
        if is_late {
            self.note_late_displacement(mem, trailing);
        }
    }

    /// Loads an address in the last 2 GB, which 32 bits reach when they are extended by their sign.
    pub fn load_high_address(&mut self, to: Reg, target: RelocTarget, offset: i32) {
        self.unary_imm(MOV_IMM.at(Size::Quad), to, 0, 4);
        self.relocate_last_field(reloc::ABSOLUTE32S, target, offset);
    }

    fn note_late_displacement(&mut self, mem: Mem, trailing: usize) {
        let (kind, target, addend) = match mem.base {
            Base::Frame(area) => return self.late_offsets.push((self.body.len() as u32 - 4, area)),
            Base::Symbol(target, kind) => {
                (kind, target, mem.disp.wrapping_sub(4 + trailing as i32))
            }
            Base::Absolute(target) => (reloc::ABSOLUTE32S, target, mem.disp),
            Base::ThreadLocal(target, _) => (reloc::TPOFF32, target, mem.disp),
            Base::Reg(_) | Base::None => return,
        };
        self.relocate_last_field(kind, target, addend);
    }

    /// An instruction with a ModRM byte, whose middle field is `field`.
    #[inline(always)]
    fn modrm(&mut self, opcode: Opcode, field: u8, rm: Rm, trailing: usize) {
        match rm {
            Rm::Reg(reg) => opcode.put_legacy(&mut self.body, field, isa::Rm::Reg(reg.number())),
            Rm::Mem(mem) => match self.lone_base(mem) {
                Some(base) => self.on_base(opcode, field, base, mem.disp),
                None => self.on_memory(opcode, field, mem, trailing),
            },
        }
    }

    /// The register of an address that has no index, and whose displacement is final.
    #[inline(always)]
    fn lone_base(&self, mem: Mem) -> Option<Reg> {
        match mem.base {
            _ if mem.index.is_some() => None,
            Base::Reg(base) => Some(base),
            Base::Frame(Area::Low) => Some(self.frame.base_of(Area::Low)),
            _ => None,
        }
    }

    /// Most addresses are this simple, and take under half the work of `on_memory`.
    #[inline(never)]
    fn on_base(&mut self, opcode: Opcode, field: u8, base: Reg, disp: i32) {
        opcode.put_based(&mut self.body, field, base.number(), disp);
    }

    fn on_memory(&mut self, opcode: Opcode, field: u8, mem: Mem, trailing: usize) {
        self.with_memory(mem, trailing, |out, rm| opcode.put_legacy(out, field, rm));
    }

    /// An instruction with no operands.
    #[inline]
    pub fn bare(&mut self, row: &Row) {
        row.opcode.put_short(&mut self.body, 0);
        self.body.extend(row.last_byte);
    }

    #[inline]
    pub fn op(&mut self, opcode: Opcode, reg: Reg, rm: impl Into<Rm>) {
        self.modrm(opcode, reg.number(), rm.into(), 0);
    }

    #[inline]
    pub fn op_imm(&mut self, opcode: Opcode, reg: Reg, rm: impl Into<Rm>, imm: i32, len: usize) {
        self.modrm(opcode, reg.number(), rm.into(), len);
        self.put(imm as u64, len);
    }

    /// An instruction whose ModRM byte holds more of the opcode, in place of a register.
    #[inline]
    pub fn unary(&mut self, opcode: Opcode, rm: impl Into<Rm>) {
        self.modrm(opcode, opcode.digit, rm.into(), 0);
    }

    #[inline]
    pub fn unary_imm(&mut self, opcode: Opcode, rm: impl Into<Rm>, imm: i32, len: usize) {
        self.modrm(opcode, opcode.digit, rm.into(), len);
        self.put(imm as u64, len);
    }

    /// An instruction that has its register in the opcode.
    #[inline]
    pub fn short(&mut self, opcode: Opcode, reg: Reg) {
        opcode.put_short(&mut self.body, reg.number());
    }

    #[inline]
    pub fn alu(&mut self, op: Alu, size: Size, to: Reg, from: impl Into<Rm>) {
        self.op(op.forms().to_register.at(size), to, from);
    }

    #[inline]
    pub fn alu_to(&mut self, op: Alu, size: Size, to: impl Into<Rm>, from: Reg) {
        self.op(op.forms().from_register.at(size), from, to);
    }

    #[inline]
    pub fn alu_imm(&mut self, op: Alu, size: Size, to: impl Into<Rm>, imm: i32) {
        let (opcode, len) = if size != Size::Byte && i8::try_from(imm).is_ok() {
            (op.forms().short_immediate, 1)
        } else {
            (op.forms().immediate, immediate_bytes(size))
        };
        self.unary_imm(opcode.at(size), to, imm, len);
    }

    pub fn test_imm(&mut self, size: Size, rm: Rm, imm: i32) {
        self.unary_imm(TEST_IMM.at(size), rm, imm, immediate_bytes(size));
    }

    pub fn store_imm(&mut self, size: Size, to: impl Into<Rm>, imm: i32) {
        self.unary_imm(MOV_IMM.at(size), to, imm, immediate_bytes(size));
    }

    /// Sets all 64 bits of a register.
    #[inline]
    pub fn load_imm(&mut self, reg: Reg, bits: u64) {
        if bits == 0 && !self.flags_live {
            self.alu(Alu::Xor, Size::Long, reg, reg);
        } else if u32::try_from(bits).is_ok() {
            self.short(MOV_LONG.opcode, reg);
            self.put(bits, 4);
        } else if let Ok(imm) = i32::try_from(bits as i64) {
            self.store_imm(Size::Quad, reg, imm);
        } else {
            self.short(MOVABS.opcode, reg);
            self.put(bits, 8);
        }
    }

    /// Reads `size` bytes into a register, and clears the rest of it.
    #[inline]
    pub fn zero_extend(&mut self, size: Size, to: Reg, from: impl Into<Rm>) {
        let opcode = match size {
            Size::Byte => MOVZB.opcode,
            Size::Word => MOVZW.opcode,
            _ => MOV.at(size),
        };
        self.op(opcode, to, from);
    }

    #[inline]
    pub fn sign_extend(&mut self, size: Size, to_size: Size, to: Reg, from: impl Into<Rm>) {
        let opcode = match size {
            Size::Byte => MOVSB.at(to_size),
            Size::Word => MOVSW.at(to_size),
            _ => MOVSLQ.opcode,
        };
        self.op(opcode, to, from);
    }

    /// A constant in the function's pool.
    pub fn pooled(&mut self, bytes: &[u8]) -> Mem {
        let offset = self.code.pool_constant(bytes);
        Mem::symbol(RelocTarget::Pool, reloc::PC32, offset as i32)
    }

    /// Reads a word of the thread's control block.
    pub fn load_from_thread(&mut self, to: Reg, offset: i32) {
        let word = Mem {
            base: Base::None,
            index: None,
            disp: offset,
        };
        // A kernel keeps the data of each processor behind the other segment.
        self.prefix(if self.settings.is_kernel {
            prefix::GS
        } else {
            prefix::FS
        });
        self.op(MOV.at(Size::Quad), to, word);
    }

    /// Lets an indirect call or jump land here, where the processor checks that.
    pub fn mark_branch_target(&mut self) {
        if self
            .settings
            .rules
            .contains(planum_target::Rules::MARK_BRANCH_TARGETS)
        {
            self.bare(&ENDBR64);
        }
    }
}

fn immediate_bytes(size: Size) -> usize {
    size.bytes().min(4)
}
