//! Encodes instructions into the body of a function.

use planum_codegen::{Area, FrameAddr, Operand, Reg, Reloc, RelocTarget};
use planum_ir::{IntCond, Type};
use planum_object::RelocKind;
use planum_object::reloc::x86 as reloc;

use crate::machine::X86;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Long,
    Quad,
}

impl Size {
    #[inline]
    pub fn of(ty: Type) -> Size {
        match ty {
            Type::I1 | Type::I8 => Size::Byte,
            Type::I16 => Size::Word,
            Type::I32 | Type::F32 => Size::Long,
            _ => Size::Quad,
        }
    }

    /// The size to compute in, when the upper bits of a narrow result do not matter.
    #[inline]
    pub fn widened(self) -> Size {
        self.max(Size::Long)
    }
}

/// A condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc(pub u8);

impl Cc {
    pub const BELOW: Cc = Cc(2);
    pub const ABOVE_EQUAL: Cc = Cc(3);
    pub const EQUAL: Cc = Cc(4);
    pub const NOT_EQUAL: Cc = Cc(5);
    pub const BELOW_EQUAL: Cc = Cc(6);
    pub const ABOVE: Cc = Cc(7);
    pub const PARITY: Cc = Cc(10);

    #[inline]
    pub fn of(cond: IntCond) -> Cc {
        Cc(match cond {
            IntCond::Eq => 4,
            IntCond::Ne => 5,
            IntCond::SLt => 12,
            IntCond::SLe => 14,
            IntCond::SGt => 15,
            IntCond::SGe => 13,
            IntCond::ULt => 2,
            IntCond::ULe => 6,
            IntCond::UGt => 7,
            IntCond::UGe => 3,
        })
    }

    #[inline]
    pub fn inverse(self) -> Cc {
        Cc(self.0 ^ 1)
    }
}

/// An opcode with its prefixes.
#[derive(Clone, Copy, Debug)]
pub struct Opcode {
    prefix: u8,
    /// The bits of a REX prefix that do not come from the operands.
    rex: u8,
    escaped: bool,
    code: u8,
    /// Which of the register and the `r/m` operand are bytes, as bits 0 and 1.
    bytes: u8,
}

const REX: u8 = 0x40;

impl Opcode {
    pub const fn plain(code: u8) -> Opcode {
        Opcode {
            prefix: 0,
            rex: 0,
            escaped: false,
            code,
            bytes: 0,
        }
    }

    /// One behind the `0F` escape.
    pub const fn escaped(code: u8) -> Opcode {
        Opcode {
            escaped: true,
            ..Opcode::plain(code)
        }
    }

    pub const fn prefixed(prefix: u8, code: u8) -> Opcode {
        Opcode {
            prefix,
            ..Opcode::escaped(code)
        }
    }

    /// This operation at a size. The byte form of an opcode is the one below it.
    #[inline]
    pub const fn at(self, size: Size) -> Opcode {
        match size {
            Size::Byte => Opcode {
                code: self.code & !1,
                bytes: 3,
                ..self
            },
            Size::Word => Opcode {
                prefix: 0x66,
                ..self
            },
            Size::Long => self,
            Size::Quad => Opcode {
                rex: REX | 8,
                ..self
            },
        }
    }

    pub const fn with_byte_operand(self) -> Opcode {
        Opcode { bytes: 2, ..self }
    }
}

pub const MOV_STORE: Opcode = Opcode::plain(0x89);
pub const MOV_LOAD: Opcode = Opcode::plain(0x8b);
pub const LEA: Opcode = Opcode::plain(0x8d);
pub const TEST: Opcode = Opcode::plain(0x85);
/// `test`, `not`, `neg`, `mul`, `imul`, `div` and `idiv`, by their extension.
pub const UNARY_GROUP: Opcode = Opcode::plain(0xf7);
/// `call` and `jmp` through an operand.
pub const INDIRECT_GROUP: Opcode = Opcode::plain(0xff);
pub const MOVAPS: Opcode = Opcode::escaped(0x28);
pub const XORPS: Opcode = Opcode::escaped(0x57);
pub const LOCK: u8 = 0xf0;

/// The operations that share one family of encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    RotateLeft = 0,
    Left = 4,
    Logical = 5,
    Arithmetic = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Reg(Reg),
    Frame(Area),
    /// Relative to the instruction pointer, which allows no index.
    Symbol(RelocTarget, RelocKind),
    /// A symbol in the low 2 GiB.
    Absolute(RelocTarget),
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

/// Up to eight bytes, gathered in a register so that they are stored at once.
#[derive(Clone, Copy, Default)]
struct Packed {
    bits: u64,
    len: usize,
}

impl Packed {
    #[inline(always)]
    fn push_if(&mut self, wanted: bool, byte: u8) {
        self.bits |= u64::from(if wanted { byte } else { 0 }) << (8 * self.len);
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.push_if(true, byte);
    }
}

impl X86 {
    /// Adds the low `len` bytes of `bits`.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, len: usize) {
        let end = self.body.len() + len;
        self.body.extend_from_slice(&bits.to_le_bytes());
        self.body.truncate(end);
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.body.extend_from_slice(bytes);
    }

    /// Adds a 32-bit field for the linker to fill.
    pub fn field(&mut self, kind: RelocKind, target: RelocTarget, addend: i32) {
        self.code.relocs.push(Reloc {
            offset: self.body.len() as u32,
            kind,
            target,
            addend,
        });
        self.put(0, 4);
    }

    #[inline(always)]
    fn head(opcode: Opcode, rex: u8) -> Packed {
        let mut head = Packed::default();
        head.push_if(opcode.prefix != 0, opcode.prefix);
        head.push_if(rex != 0, rex | REX);
        head.push_if(opcode.escaped, 0x0f);
        head.push(opcode.code);
        head
    }

    /// An instruction with a ModRM byte, whose middle field is `field`. `trailing` bytes of
    /// immediate will follow.
    #[inline(always)]
    fn modrm(&mut self, opcode: Opcode, field: u8, rm: Rm, trailing: usize) {
        // The low bytes of rsp, rbp, rsi and rdi can be named only behind a REX prefix.
        let needs_rex = |is_byte: bool, number: u8| if is_byte && number >= 4 { REX } else { 0 };
        let rex = opcode.rex | (field >> 3) << 2 | needs_rex(opcode.bytes & 1 != 0, field);
        match rm {
            Rm::Reg(reg) => {
                let mut out = Self::head(
                    opcode,
                    rex | reg.number() >> 3 | needs_rex(opcode.bytes & 2 != 0, reg.number()),
                );
                out.push(0xc0 | (field & 7) << 3 | reg.number() & 7);
                self.put(out.bits, out.len);
            }
            Rm::Mem(mem) => self.memory(opcode, rex, (field & 7) << 3, mem, trailing),
        }
    }

    fn memory(&mut self, opcode: Opcode, rex: u8, field: u8, mem: Mem, trailing: usize) {
        const NO_INDEX: u8 = 4;
        let (index, scale) = mem
            .index
            .map_or((NO_INDEX, 0), |(index, scale)| (index.number(), scale));
        let rex = rex | (index >> 3) << 1;
        let sib = scale << 6 | (index & 7) << 3;
        let (base, late) = match mem.base {
            Base::Reg(base) => (base.number(), None),
            Base::Frame(area) => {
                let is_late = matches!(area, Area::High | Area::Incoming);
                (self.frame.base_of(area).number(), is_late.then_some(area))
            }
            _ => return self.baseless(Self::head(opcode, rex), field, sib, mem, trailing),
        };
        let (mode, disp_bytes) = match mem.disp {
            _ if late.is_some() => (0x80, 4),
            0 if base & 7 != 5 => (0, 0),
            -128..128 => (0x40, 1),
            _ => (0x80, 4),
        };
        let mut out = Self::head(opcode, rex | base >> 3);
        let has_sib = mem.index.is_some() || base & 7 == 4;
        out.push(mode | field | if has_sib { 4 } else { base & 7 });
        out.push_if(has_sib, sib | base & 7);
        self.put(out.bits, out.len);
        if let Some(area) = late {
            self.late_offsets.push((self.body.len() as u32, area));
        }
        self.put(mem.disp as u64, disp_bytes);
    }

    fn baseless(&mut self, mut out: Packed, field: u8, sib: u8, mem: Mem, trailing: usize) {
        let relative = matches!(mem.base, Base::Symbol(..));
        out.push(field | if relative { 5 } else { 4 });
        out.push_if(!relative, sib | 5);
        self.put(out.bits, out.len);
        match mem.base {
            Base::Symbol(target, kind) => {
                self.field(kind, target, mem.disp.wrapping_sub(4 + trailing as i32))
            }
            Base::Absolute(target) => self.field(reloc::ABSOLUTE32S, target, mem.disp),
            _ => self.put(mem.disp as u64, 4),
        }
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
    pub fn group(&mut self, opcode: Opcode, extension: u8, rm: impl Into<Rm>) {
        self.group_imm(opcode, extension, rm, 0, 0);
    }

    #[inline]
    pub fn group_imm(
        &mut self,
        opcode: Opcode,
        extension: u8,
        rm: impl Into<Rm>,
        imm: i32,
        len: usize,
    ) {
        self.modrm(
            Opcode {
                bytes: opcode.bytes & 2,
                ..opcode
            },
            extension,
            rm.into(),
            len,
        );
        self.put(imm as u64, len);
    }

    /// An instruction that has its register in the opcode.
    #[inline]
    pub fn short(&mut self, opcode: Opcode, reg: Reg) {
        let out = Self::head(
            Opcode {
                code: opcode.code | reg.number() & 7,
                ..opcode
            },
            opcode.rex | reg.number() >> 3,
        );
        self.put(out.bits, out.len);
    }

    #[inline]
    pub fn alu(&mut self, op: Alu, size: Size, to: Reg, from: impl Into<Rm>) {
        self.op(Opcode::plain((op as u8) << 3 | 3).at(size), to, from);
    }

    #[inline]
    pub fn alu_to(&mut self, op: Alu, size: Size, to: impl Into<Rm>, from: Reg) {
        self.op(Opcode::plain((op as u8) << 3 | 1).at(size), from, to);
    }

    #[inline]
    pub fn alu_imm(&mut self, op: Alu, size: Size, to: impl Into<Rm>, imm: i32) {
        let (code, len) = if size != Size::Byte && i8::try_from(imm).is_ok() {
            (0x83, 1)
        } else {
            (0x81, immediate_bytes(size))
        };
        self.group_imm(Opcode::plain(code).at(size), op as u8, to, imm, len);
    }

    pub fn test_imm(&mut self, size: Size, rm: Rm, imm: i32) {
        self.group_imm(UNARY_GROUP.at(size), 0, rm, imm, immediate_bytes(size));
    }

    pub fn shift_imm(&mut self, shift: Shift, size: Size, reg: Reg, count: u8) {
        self.group_imm(
            Opcode::plain(0xc1).at(size),
            shift as u8,
            reg,
            count.into(),
            1,
        );
    }

    pub fn store_imm(&mut self, size: Size, to: impl Into<Rm>, imm: i32) {
        self.group_imm(
            Opcode::plain(0xc7).at(size),
            0,
            to,
            imm,
            immediate_bytes(size),
        );
    }

    /// Sets all 64 bits of a register.
    #[inline]
    pub fn load_imm(&mut self, reg: Reg, bits: u64) {
        if bits == 0 && !self.flags_live {
            self.alu(Alu::Xor, Size::Long, reg, reg);
        } else if u32::try_from(bits).is_ok() {
            self.short(Opcode::plain(0xb8), reg);
            self.put(bits, 4);
        } else if let Ok(imm) = i32::try_from(bits as i64) {
            self.store_imm(Size::Quad, reg, imm);
        } else {
            self.short(Opcode::plain(0xb8).at(Size::Quad), reg);
            self.put(bits, 8);
        }
    }

    /// Reads `size` bytes into a register, and clears the rest of it.
    #[inline]
    pub fn zero_extend(&mut self, size: Size, to: Reg, from: impl Into<Rm>) {
        let opcode = match size {
            Size::Byte => Opcode::escaped(0xb6).with_byte_operand(),
            Size::Word => Opcode::escaped(0xb7),
            _ => MOV_LOAD.at(size),
        };
        self.op(opcode, to, from);
    }

    #[inline]
    pub fn sign_extend(&mut self, size: Size, to_size: Size, to: Reg, from: impl Into<Rm>) {
        let opcode = match size {
            Size::Byte => Opcode::escaped(0xbe).at(to_size).with_byte_operand(),
            Size::Word => Opcode::escaped(0xbf).at(to_size),
            _ => Opcode::plain(0x63).at(to_size),
        };
        self.op(opcode, to, from);
    }

    /// A constant in the function's pool.
    pub fn pooled(&mut self, bytes: &[u8]) -> Mem {
        Mem::symbol(
            RelocTarget::Pool,
            reloc::PC32,
            self.code.pool_constant(bytes) as i32,
        )
    }

    /// Reads a word of the thread's control block.
    pub fn load_from_thread(&mut self, to: Reg, offset: i32) {
        self.bytes(&[0x64]);
        self.op(
            MOV_LOAD.at(Size::Quad),
            to,
            Mem {
                base: Base::None,
                index: None,
                disp: offset,
            },
        );
    }
}

fn immediate_bytes(size: Size) -> usize {
    (1 << size as usize).min(4)
}
