//! The instructions that planum emits: one row each, for encoding, printing and scheduling.

mod rare;

use planum_codegen::Reg;
use planum_object::RelocKind;
use planum_object::reloc::mips as reloc;
use planum_target::Endian;

/// An instruction with all its operand fields zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode(pub u32);

/// A row of the table. In `operands`, these letters stand for fields, and all else for itself:
///
/// | Letter | Field |
/// |---|---|
/// | `s t d` | the integer register in `rs`, `rt`, `rd` |
/// | `S T D` | the float register in `fs`, `ft`, `fd` |
/// | `i u` | the immediate, signed or unsigned |
/// | `h` | the shift amount |
/// | `b j` | the target of a branch or a jump |
/// | `x n` | the size of the field of `ext` or `ins` |
/// | `k e` | a number in `rt`, and a coprocessor register's selector |
/// | `c B C` | a code: ten bits low or high, or twenty |
/// | `y Y` | the condition that is read, or set |
/// | `R` | the float register in `fr` |
pub struct Row {
    pub name: &'static str,
    pub opcode: Opcode,
    pub operands: &'static str,
}

const fn primary(code: u32) -> u32 {
    code << 26
}

const fn cop1(format: u32, function: u32) -> u32 {
    primary(0x11) | format << 21 | function
}

macro_rules! instructions {
    ($($constant:ident $name:literal $bits:expr, $operands:literal;)*) => {
        $(pub const $constant: Opcode = Opcode($bits);)*
        const TABLE: &[Row] = &[$(Row { name: $name, opcode: $constant, operands: $operands },)*];
    };
}

instructions! {
    NOP "nop" 0, "";
    EHB "ehb" 3 << 6, "";
    SLL "sll" 0, "d,t,h";
    MOVF "movf" 1, "d,s,$fcc0";
    MOVT "movt" 1 | 1 << 16, "d,s,$fcc0";
    SRL "srl" 2, "d,t,h";
    ROTR "rotr" 2 | 1 << 21, "d,t,h";
    SRA "sra" 3, "d,t,h";
    SLLV "sllv" 4, "d,t,s";
    SRLV "srlv" 6, "d,t,s";
    ROTRV "rotrv" 6 | 1 << 6, "d,t,s";
    SRAV "srav" 7, "d,t,s";
    JR "jr" 8, "s";
    JALR "jalr" 9 | 31 << 11, "s";
    MOVZ "movz" 0x0a, "d,s,t";
    MOVN "movn" 0x0b, "d,s,t";
    BREAK "break" 0x0d, "";
    BREAK_DIVISION "break" 0x0d | 7 << 16, "7";
    SYNC "sync" 0x0f, "";
    MFHI "mfhi" 0x10, "d";
    MTHI "mthi" 0x11, "s";
    MFLO "mflo" 0x12, "d";
    MTLO "mtlo" 0x13, "s";
    MULT "mult" 0x18, "s,t";
    MULTU "multu" 0x19, "s,t";
    DIV "div" 0x1a, "$0,s,t";
    DIVU "divu" 0x1b, "$0,s,t";
    ADDU "addu" 0x21, "d,s,t";
    SUBU "subu" 0x23, "d,s,t";
    AND "and" 0x24, "d,s,t";
    MOVE "move" 0x25, "d,s";
    OR "or" 0x25, "d,s,t";
    XOR "xor" 0x26, "d,s,t";
    NOR "nor" 0x27, "d,s,t";
    SLT "slt" 0x2a, "d,s,t";
    SLTU "sltu" 0x2b, "d,s,t";
    TEQ "teq" 0x34, "s,t";
    TEQ_DIVISION "teq" 0x34 | 7 << 6, "s,t,7";
    BLTZ "bltz" primary(1), "s,b";
    BGEZ "bgez" primary(1) | 1 << 16, "s,b";
    J "j" primary(2), "j";
    JAL "jal" primary(3), "j";
    B "b" primary(4), "b";
    BEQ "beq" primary(4), "s,t,b";
    BNE "bne" primary(5), "s,t,b";
    BLEZ "blez" primary(6), "s,b";
    BGTZ "bgtz" primary(7), "s,b";
    ADDIU "addiu" primary(9), "t,s,i";
    SLTI "slti" primary(0x0a), "t,s,i";
    SLTIU "sltiu" primary(0x0b), "t,s,i";
    ANDI "andi" primary(0x0c), "t,s,u";
    ORI "ori" primary(0x0d), "t,s,u";
    XORI "xori" primary(0x0e), "t,s,u";
    LUI "lui" primary(0x0f), "t,u";
    MADD "madd" primary(0x1c), "s,t";
    MADDU "maddu" primary(0x1c) | 1, "s,t";
    MUL "mul" primary(0x1c) | 2, "d,s,t";
    CLZ "clz" primary(0x1c) | 0x20, "d,s";
    EXT "ext" primary(0x1f), "t,s,h,x";
    INS "ins" primary(0x1f) | 4, "t,s,h,n";
    WSBH "wsbh" primary(0x1f) | 2 << 6 | 0x20, "d,t";
    SEB "seb" primary(0x1f) | 0x10 << 6 | 0x20, "d,t";
    SEH "seh" primary(0x1f) | 0x18 << 6 | 0x20, "d,t";
    READ_THREAD_POINTER "rdhwr" primary(0x1f) | 3 << 16 | 29 << 11 | 0x3b, "$3,$29";
    LB "lb" primary(0x20), "t,i(s)";
    LH "lh" primary(0x21), "t,i(s)";
    LWL "lwl" primary(0x22), "t,i(s)";
    LW "lw" primary(0x23), "t,i(s)";
    LBU "lbu" primary(0x24), "t,i(s)";
    LHU "lhu" primary(0x25), "t,i(s)";
    LWR "lwr" primary(0x26), "t,i(s)";
    SB "sb" primary(0x28), "t,i(s)";
    SH "sh" primary(0x29), "t,i(s)";
    SWL "swl" primary(0x2a), "t,i(s)";
    SW "sw" primary(0x2b), "t,i(s)";
    SWR "swr" primary(0x2e), "t,i(s)";
    LL "ll" primary(0x30), "t,i(s)";
    LWC1 "lwc1" primary(0x31), "T,i(s)";
    PREF "pref" primary(0x33), "0,i(s)";
    LDC1 "ldc1" primary(0x35), "T,i(s)";
    SC "sc" primary(0x38), "t,i(s)";
    SWC1 "swc1" primary(0x39), "T,i(s)";
    SDC1 "sdc1" primary(0x3d), "T,i(s)";
    MFC0 "mfc0" primary(0x10), "t,d";
    MTC0 "mtc0" primary(0x10) | 4 << 21, "t,d";
    DI "di" primary(0x10) | 11 << 21 | 12 << 11, "";
    ERET "eret" primary(0x10) | 1 << 25 | 0x18, "";
    DERET "deret" primary(0x10) | 1 << 25 | 0x1f, "";
    CFC1 "cfc1" cop1(2, 0), "t,d";
    CTC1 "ctc1" cop1(6, 0), "t,d";
    MFC1 "mfc1" cop1(0, 0), "t,S";
    MFHC1 "mfhc1" cop1(3, 0), "t,S";
    MTC1 "mtc1" cop1(4, 0), "t,S";
    MTHC1 "mthc1" cop1(7, 0), "t,S";
    BC1F "bc1f" cop1(8, 0), "b";
    BC1T "bc1t" cop1(8, 1 << 16), "b";
    // These take their format, and with it the end of their name, from `Opcode::of`.
    FADD "add" cop1(16, 0), "D,S,T";
    FSUB "sub" cop1(16, 1), "D,S,T";
    FMUL "mul" cop1(16, 2), "D,S,T";
    FDIV "div" cop1(16, 3), "D,S,T";
    FSQRT "sqrt" cop1(16, 4), "D,S";
    FMOV "mov" cop1(16, 6), "D,S";
    TRUNC_W "trunc.w" cop1(16, 0x0d), "D,S";
    FMOVF "movf" cop1(16, 0x11), "D,S,$fcc0";
    FMOVT "movt" cop1(16, 0x11 | 1 << 16), "D,S,$fcc0";
    FMOVZ "movz" cop1(16, 0x12), "D,S,t";
    FMOVN "movn" cop1(16, 0x13), "D,S,t";
    CVT_S "cvt.s" cop1(16, 0x20), "D,S";
    CVT_D "cvt.d" cop1(16, 0x21), "D,S";
    CVT_W "cvt.w" cop1(16, 0x24), "D,S";
    C_UN "c.un" cop1(16, 0x31), "S,T";
    C_EQ "c.eq" cop1(16, 0x32), "S,T";
    C_UEQ "c.ueq" cop1(16, 0x33), "S,T";
    C_OLT "c.olt" cop1(16, 0x34), "S,T";
    C_ULT "c.ult" cop1(16, 0x35), "S,T";
    C_OLE "c.ole" cop1(16, 0x36), "S,T";
    C_ULE "c.ule" cop1(16, 0x37), "S,T";
    // The same comparisons, made to signal by `Opcode::signalling`.
    C_NGLE "c.ngle" cop1(16, 0x39), "S,T";
    C_SEQ "c.seq" cop1(16, 0x3a), "S,T";
    C_NGL "c.ngl" cop1(16, 0x3b), "S,T";
    C_LT "c.lt" cop1(16, 0x3c), "S,T";
    C_NGE "c.nge" cop1(16, 0x3d), "S,T";
    C_LE "c.le" cop1(16, 0x3e), "S,T";
    C_NGT "c.ngt" cop1(16, 0x3f), "S,T";
}

/// The names after a `%`, as in `%hi(x)`.
pub const OPERATORS: [(&str, RelocKind); 16] = [
    ("hi", reloc::HI16),
    ("lo", reloc::LO16),
    ("gp_rel", reloc::GPREL16),
    ("got", reloc::GOT16),
    ("call16", reloc::CALL16),
    ("got_hi", reloc::GOT_HI16),
    ("got_lo", reloc::GOT_LO16),
    ("call_hi", reloc::CALL_HI16),
    ("call_lo", reloc::CALL_LO16),
    ("tlsgd", reloc::TLS_GD),
    ("tlsldm", reloc::TLS_LDM),
    ("dtprel_hi", reloc::TLS_DTPREL_HI16),
    ("dtprel_lo", reloc::TLS_DTPREL_LO16),
    ("gottprel", reloc::TLS_GOTTPREL),
    ("tprel_hi", reloc::TLS_TPREL_HI16),
    ("tprel_lo", reloc::TLS_TPREL_LO16),
];

/// Every row: those that planum emits, and those that only assembly has.
pub fn rows() -> impl Iterator<Item = &'static Row> {
    TABLE.iter().chain(rare::TABLE)
}

/// What a floating-point instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Single = 0,
    Double = 1,
    Word = 4,
}

/// An instruction with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u32);

const fn at(reg: Reg, shift: u32) -> u32 {
    (reg.number() as u32) << shift
}

impl Opcode {
    pub const fn of(self, format: Format) -> Opcode {
        Opcode(self.0 | (format as u32) << 21)
    }

    /// The comparison that also raises the invalid exception for a quiet NaN.
    pub const fn signalling(self) -> Opcode {
        Opcode(self.0 | 8)
    }

    pub const fn bare(self) -> Word {
        Word(self.0)
    }

    /// With the fields `rd`, `rs` and `rt`.
    #[inline]
    pub const fn regs(self, d: Reg, s: Reg, t: Reg) -> Word {
        Word(self.0 | at(d, 11) | at(s, 21) | at(t, 16))
    }

    /// With `rt`, `rs` and the low 16 bits of `imm`.
    #[inline]
    pub const fn imm(self, t: Reg, s: Reg, imm: i32) -> Word {
        Word(self.0 | at(t, 16) | at(s, 21) | imm as u32 & 0xffff)
    }

    #[inline]
    pub const fn shift(self, d: Reg, t: Reg, amount: u32) -> Word {
        Word(self.0 | at(d, 11) | at(t, 16) | (amount & 31) << 6)
    }

    /// With `fd`, `fs` and `ft`.
    pub const fn floats(self, d: Reg, s: Reg, t: Reg) -> Word {
        Word(self.0 | at(d, 6) | at(s, 11) | at(t, 16))
    }

    /// A move between an integer and a float register.
    pub const fn across(self, int: Reg, float: Reg) -> Word {
        Word(self.0 | at(int, 16) | at(float, 11))
    }

    /// `ext` or `ins`, of `size` bits from `position` up.
    pub fn bit_field(self, t: Reg, s: Reg, position: u32, size: u32) -> Word {
        let top = if self == INS {
            position + size - 1
        } else {
            size - 1
        };
        Word(self.0 | at(t, 16) | at(s, 21) | top << 11 | position << 6)
    }
}

impl Word {
    pub fn from_bytes(bytes: [u8; 4], endian: Endian) -> Word {
        Word(match endian {
            Endian::Big => u32::from_be_bytes(bytes),
            Endian::Little => u32::from_le_bytes(bytes),
        })
    }

    #[inline]
    pub fn to_bytes(self, endian: Endian) -> [u8; 4] {
        match endian {
            Endian::Big => self.0.to_be_bytes(),
            Endian::Little => self.0.to_le_bytes(),
        }
    }

    /// The five bits from `shift` up.
    #[inline]
    pub fn field(self, shift: u32) -> u8 {
        (self.0 >> shift & 31) as u8
    }

    #[inline]
    pub fn primary(self) -> u32 {
        self.0 >> 26
    }

    /// The conditional branch that is taken exactly when this one is not.
    pub fn inverse(self) -> Word {
        Word(
            self.0
                ^ if matches!(self.primary(), 1 | 0x11) {
                    1 << 16
                } else {
                    1 << 26
                },
        )
    }

    /// The row that this word is an instance of, and the end of its name.
    pub fn row(self) -> Option<(&'static Row, &'static str)> {
        let has_format = self.primary() == 0x11 && self.field(21) >= 16;
        let suffix = if has_format {
            *[".s", ".d", "", "", ".w"].get(usize::from(self.field(21) - 16))?
        } else {
            ""
        };
        let bits = if has_format {
            self.0 & !(15 << 21)
        } else {
            self.0
        };
        TABLE
            .iter()
            .find(|row| bits & !row.variable_bits() == row.opcode.0)
            .map(|row| (row, suffix))
    }
}

impl Row {
    /// Whether its name ends in a [`Format`].
    pub fn has_format(&self) -> bool {
        self.opcode.0 >> 21 == cop1(16, 0) >> 21
    }

    fn variable_bits(&self) -> u32 {
        let of_letter = |letter: char| match letter {
            's' => 31 << 21,
            't' | 'T' => 31 << 16,
            'd' | 'S' | 'x' | 'n' => 31 << 11,
            'D' | 'h' => 31 << 6,
            'i' | 'u' | 'b' => 0xffff,
            'j' => 0x03ff_ffff,
            _ => 0,
        };
        // `clz` names its destination twice.
        let repeated = if self.opcode == CLZ { 31 << 16 } else { 0 };
        self.operands
            .chars()
            .map(of_letter)
            .fold(repeated, |all, bits| all | bits)
    }
}
