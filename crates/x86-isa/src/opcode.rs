//! The bytes of one instruction, from its opcode and the numbers in its fields.
//!
//! ```text
//! legacy   [66] [prefix] [REX] [0F [38|3A]] code  ModRM [SIB] [displacement]
//! VEX      C5 xx  or  C4 xx xx              code  ModRM [SIB] [displacement]
//! EVEX     62 xx xx xx                      code  ModRM [SIB] [displacement]
//! ```
//!
//! The displacement comes last, so a caller that has it relocated knows where it lies. The caller
//! adds any immediate.

/// The size of an integer operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Long,
    Quad,
}

impl Size {
    pub const ALL: [Size; 4] = [Size::Byte, Size::Word, Size::Long, Size::Quad];

    #[inline]
    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The size to compute in, when the upper bits of a narrow result do not matter.
    #[inline]
    pub fn widened(self) -> Size {
        self.max(Size::Long)
    }

    pub fn suffix(self) -> char {
        ['b', 'w', 'l', 'q'][self as usize]
    }
}

/// The length of a vector operation: that of an `xmm`, a `ymm` or a `zmm` register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    X,
    Y,
    Z,
}

impl Length {
    pub const ALL: [Length; 3] = [Length::X, Length::Y, Length::Z];

    /// The shortest that holds this many bytes.
    #[inline]
    pub fn holding(bytes: u32) -> Length {
        match bytes {
            ..=16 => Length::X,
            17..=32 => Length::Y,
            _ => Length::Z,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        16 << self as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Legacy,
    /// The legacy form on MMX registers.
    Mmx,
    Vex,
    Evex,
}

/// The prefix that is part of an opcode. The numbers are VEX's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    None,
    P66,
    F3,
    F2,
}

/// The escape that an opcode lies behind. The numbers are VEX's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Map {
    Plain,
    E0F,
    E0F38,
    E0F3A,
}

/// A condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cc(pub u8);

impl Cc {
    pub const OVERFLOW: Cc = Cc(0);
    pub const BELOW: Cc = Cc(2);
    pub const ABOVE_EQUAL: Cc = Cc(3);
    pub const EQUAL: Cc = Cc(4);
    pub const NOT_EQUAL: Cc = Cc(5);
    pub const BELOW_EQUAL: Cc = Cc(6);
    pub const ABOVE: Cc = Cc(7);
    pub const SIGN: Cc = Cc(8);
    pub const PARITY: Cc = Cc(10);
    pub const LESS: Cc = Cc(12);
    pub const GREATER_EQUAL: Cc = Cc(13);
    pub const LESS_EQUAL: Cc = Cc(14);
    pub const GREATER: Cc = Cc(15);

    /// For each code, the name that is printed and then its others.
    const NAMES: [&[&'static str]; 16] = [
        &["o"],
        &["no"],
        &["b", "c", "nae"],
        &["ae", "nb", "nc"],
        &["e", "z"],
        &["ne", "nz"],
        &["be", "na"],
        &["a", "nbe"],
        &["s"],
        &["ns"],
        &["p", "pe"],
        &["np", "po"],
        &["l", "nge"],
        &["ge", "nl"],
        &["le", "ng"],
        &["g", "nle"],
    ];

    pub fn named(name: &str) -> Option<Cc> {
        let code = Cc::NAMES.iter().position(|names| names.contains(&name))?;
        Some(Cc(code as u8))
    }

    pub fn name(self) -> &'static str {
        Cc::NAMES[usize::from(self.0)][0]
    }

    #[inline]
    pub fn inverse(self) -> Cc {
        Cc(self.0 ^ 1)
    }
}

bitflags::bitflags! {
    /// What an opcode's operands add to its prefixes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Sizing: u8 {
        /// The `reg` field names a byte, so that 4 to 7 need a REX prefix.
        const BYTE_REG = 1;
        /// Likewise for the `r/m` field, or the register in the opcode.
        const BYTE_RM = 2;
        /// It has the operand-size prefix.
        const WORD = 4;
        const W = 8;
        /// These two fields have the size of the operation, and so may become bytes.
        const SIZED_REG = 16;
        const SIZED_RM = 32;
    }
}

/// An opcode with all that its row says about its prefixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    pub prefix: Prefix,
    pub map: Map,
    pub code: u8,
    /// What stands in the `reg` field, if no operand does.
    pub digit: u8,
    pub sizing: Sizing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    None,
    Reg(u8),
    /// The end of the instruction. It allows no index.
    Rip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// With the logarithm of its scale.
    pub index: Option<(u8, u8)>,
    pub disp: i32,
    /// The displacement takes four bytes whatever it is, so that it can be filled in later.
    pub is_late: bool,
}

/// What the `r/m` field names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    Mem(Address),
}

/// The rounding that an EVEX instruction asks for. All suppress exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    Zero,
    /// As the control register says.
    Current,
}

impl Rounding {
    pub const ALL: [Rounding; 5] = {
        use Rounding::*;
        [Nearest, Down, Up, Zero, Current]
    };

    pub fn name(self) -> &'static str {
        ["rn-sae", "rd-sae", "ru-sae", "rz-sae", "sae"][self as usize]
    }
}

/// What only EVEX can say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decorations {
    /// The mask register, or zero.
    pub mask: u8,
    pub zeroes: bool,
    pub broadcasts: bool,
    pub rounding: Option<Rounding>,
}

/// The fields of a VEX or EVEX instruction.
#[derive(Clone, Copy, Debug)]
pub struct Fields {
    pub length: Length,
    pub reg: u8,
    pub vvvv: u8,
    pub rm: Rm,
}

/// Up to eight bytes, gathered in a register so that they are stored at once.
#[derive(Clone, Copy, Default)]
struct Packed {
    bits: u64,
    len: usize,
}

impl Packed {
    #[inline(always)]
    fn push_if(&mut self, is_wanted: bool, byte: u8) {
        self.bits |= u64::from(if is_wanted { byte } else { 0 }) << (8 * self.len);
        self.len += usize::from(is_wanted);
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.push_if(true, byte);
    }

    #[inline(always)]
    fn prepend_if(&mut self, is_wanted: bool, byte: u8) {
        let longer = self.bits << 8 | u64::from(byte);
        self.bits = std::hint::select_unpredictable(is_wanted, longer, self.bits);
        self.len += usize::from(is_wanted);
    }
}

/// Adds the low `len` bytes of `bits`.
#[inline(always)]
pub fn put(out: &mut Vec<u8>, bits: u64, len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(&bits.to_le_bytes());
    out.truncate(end);
}

const REX: u8 = 0x40;
/// In the `r/m` field this announces a SIB byte, and in that byte it means no index.
const ESCAPE: u8 = 4;
/// As a base without a displacement, this means four bytes of one and no register.
const NO_BASE: u8 = 5;

impl Rm {
    /// The fourth bits of its index and its base, where REX has them.
    #[inline(always)]
    fn high_bits(self) -> u8 {
        match self {
            Rm::Reg(reg) => reg >> 3 & 1,
            Rm::Mem(Address { base, index, .. }) => {
                let base = if let Base::Reg(reg) = base { reg } else { 0 };
                index.map_or(0, |(reg, _)| (reg >> 3 & 1) << 1) | base >> 3
            }
        }
    }

    /// Adds `head`, the ModRM byte and all after it. A one-byte displacement counts in units of
    /// `1 << log2_unit`.
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>, mut head: Packed, reg: u8, log2_unit: u32) {
        let field = (reg & 7) << 3;
        match self {
            Rm::Reg(rm) => {
                head.push(0xc0 | field | rm & 7);
                put(out, head.bits, head.len);
            }
            Rm::Mem(address) => address.put(out, head, field, log2_unit),
        }
    }
}

impl Address {
    #[inline(always)]
    fn put(self, out: &mut Vec<u8>, mut head: Packed, field: u8, log2_unit: u32) {
        let (index, log2_scale) = self.index.unwrap_or((ESCAPE, 0));
        let sib = log2_scale << 6 | (index & 7) << 3;
        let Base::Reg(base) = self.base else {
            let is_relative = self.base == Base::Rip;
            head.push(field | if is_relative { NO_BASE } else { ESCAPE });
            head.push_if(!is_relative, sib | NO_BASE);
            put(out, head.bits, head.len);
            return put(out, self.disp as u64, 4);
        };
        let base = base & 7;
        let units = self.disp >> log2_unit;
        let is_short = units << log2_unit == self.disp && i8::try_from(units).is_ok();
        let (mode, disp, disp_bytes) = match self.disp {
            _ if self.is_late || !is_short => (0x80, self.disp, 4),
            0 if base != NO_BASE => (0, 0, 0),
            _ => (0x40, units, 1),
        };
        let has_sib = self.index.is_some() || base == ESCAPE;
        head.push(mode | field | if has_sib { ESCAPE } else { base });
        head.push_if(has_sib, sib | base);
        put(out, head.bits, head.len);
        put(out, disp as u64, disp_bytes);
    }
}

impl Opcode {
    /// This operation at a size. The byte form of an opcode is the one below it.
    #[inline]
    pub const fn at(mut self, size: Size) -> Opcode {
        self.sizing = self.sizing.union(match size {
            Size::Byte => {
                self.code &= !1;
                Sizing::from_bits_retain(self.sizing.bits() >> 4)
            }
            Size::Word => Sizing::WORD,
            Size::Long => Sizing::empty(),
            Size::Quad => Sizing::W,
        });
        self
    }

    /// This operation under a condition.
    #[inline]
    pub const fn when(mut self, cc: Cc) -> Opcode {
        self.code |= cc.0;
        self
    }

    /// The prefixes and the opcode, given the bits that the operands add to REX.
    #[inline(always)]
    fn legacy_head(self, rex: u8) -> Packed {
        let rex = rex | (self.sizing & Sizing::W).bits();
        if self.has_escapes() {
            return self.escaped_head(rex);
        }
        let mut head = Packed::default();
        head.push_if(rex != 0, rex | REX);
        head.push(self.code);
        head
    }

    /// Whether anything but REX comes before its code, as in few of the common instructions.
    #[inline(always)]
    fn has_escapes(self) -> bool {
        self.sizing.contains(Sizing::WORD)
            | (self.prefix != Prefix::None)
            | (self.map != Map::Plain)
    }

    #[inline(always)]
    fn escaped_head(self, rex: u8) -> Packed {
        let mut head = Packed::default();
        head.push_if(self.sizing.contains(Sizing::WORD), 0x66);
        let prefix = [0, 0x66, 0xf3, 0xf2][self.prefix as usize];
        head.push_if(prefix != 0, prefix);
        head.push_if(rex != 0, rex | REX);
        head.push_if(self.map != Map::Plain, 0x0f);
        let third = [0, 0, 0x38, 0x3a][self.map as usize];
        head.push_if(third != 0, third);
        head.push(self.code);
        head
    }

    /// The low bytes of rsp, rbp, rsi and rdi can be named only behind a REX prefix.
    #[inline(always)]
    fn rex_for_byte(self, field: Sizing, reg: u8) -> u8 {
        if self.sizing.contains(field) && reg >= 4 {
            REX
        } else {
            0
        }
    }

    /// A legacy instruction with no ModRM byte. `reg` goes in the opcode.
    #[inline(always)]
    pub fn put_short(mut self, out: &mut Vec<u8>, reg: u8) {
        self.code |= reg & 7;
        let head = self.legacy_head(reg >> 3 | self.rex_for_byte(Sizing::BYTE_RM, reg));
        put(out, head.bits, head.len);
    }

    #[inline(always)]
    pub fn put_legacy(self, out: &mut Vec<u8>, reg: u8, rm: Rm) {
        let mut rex = (reg >> 3) << 2 | rm.high_bits() | self.rex_for_byte(Sizing::BYTE_REG, reg);
        if let Rm::Reg(reg) = rm {
            rex |= self.rex_for_byte(Sizing::BYTE_RM, reg);
        }
        rm.put(out, self.legacy_head(rex), reg, 0);
    }

    /// Like `put_legacy`, for the memory at `base + disp`. Without escapes that takes at most
    /// eight bytes, which are gathered from the last so that each shift is by a constant.
    #[inline(always)]
    pub fn put_based(self, out: &mut Vec<u8>, reg: u8, base: u8, disp: i32) {
        if self.has_escapes() {
            return self.put_based_with_escapes(out, reg, base, disp);
        }
        let rex = (reg >> 3) << 2 | base >> 3 | self.rex_for_byte(Sizing::BYTE_REG, reg);
        let rex = rex | (self.sizing & Sizing::W).bits();
        let base = base & 7;
        let has_disp = (disp != 0) | (base == NO_BASE);
        let is_long = i8::try_from(disp).is_err();
        let mode = u8::from(has_disp) + u8::from(is_long);
        let mut bytes = Packed {
            bits: u64::from(disp as u32),
            len: usize::from(has_disp) + 3 * usize::from(is_long),
        };
        bytes.prepend_if(base == ESCAPE, ESCAPE << 3 | ESCAPE);
        bytes.prepend_if(true, mode << 6 | (reg & 7) << 3 | base);
        bytes.prepend_if(true, self.code);
        bytes.prepend_if(rex != 0, rex | REX);
        put(out, bytes.bits, bytes.len);
    }

    #[inline(never)]
    fn put_based_with_escapes(self, out: &mut Vec<u8>, reg: u8, base: u8, disp: i32) {
        let address = Address {
            base: Base::Reg(base),
            index: None,
            disp,
            is_late: false,
        };
        self.put_legacy(out, reg, Rm::Mem(address));
    }

    fn w(self) -> u8 {
        self.sizing.contains(Sizing::W).into()
    }

    fn vex_head(self, fields: Fields) -> Packed {
        let high_bits = (fields.reg >> 3) << 2 | fields.rm.high_bits();
        let tail = (!fields.vvvv & 15) << 3 | (fields.length as u8) << 2 | self.prefix as u8;
        let mut head = Packed::default();
        if high_bits & 3 == 0 && self.w() == 0 && self.map == Map::E0F {
            head.push(0xc5);
            head.push(!high_bits << 5 & 0x80 | tail);
        } else {
            head.push(0xc4);
            head.push(!high_bits << 5 | self.map as u8);
            head.push(self.w() << 7 | tail);
        }
        head.push(self.code);
        head
    }

    pub fn put_vex(self, out: &mut Vec<u8>, fields: Fields) {
        fields.rm.put(out, self.vex_head(fields), fields.reg, 0);
    }

    /// A VEX instruction with no ModRM byte.
    pub fn put_bare_vex(self, out: &mut Vec<u8>, length: Length) {
        let head = self.vex_head(Fields {
            length,
            reg: 0,
            vvvv: 0,
            rm: Rm::Reg(0),
        });
        put(out, head.bits, head.len);
    }

    /// `unit` is what a one-byte displacement counts in.
    pub fn put_evex(self, out: &mut Vec<u8>, fields: Fields, decorations: Decorations, unit: u32) {
        let Fields { reg, vvvv, rm, .. } = fields;
        let mut high_bits = (reg >> 3 & 1) << 3 | rm.high_bits() << 1 | reg >> 4;
        let mut fifth_of_vvvv = vvvv >> 4;
        match rm {
            Rm::Reg(rm) => high_bits |= (rm >> 4) << 2,
            Rm::Mem(address) => fifth_of_vvvv |= address.index.map_or(0, |(index, _)| index >> 4),
        }
        let length = match decorations.rounding {
            None => fields.length as u8,
            Some(Rounding::Current) => 0,
            Some(rounding) => rounding as u8,
        };
        let is_special = decorations.broadcasts || decorations.rounding.is_some();
        let mut head = Packed::default();
        head.push(0x62);
        head.push(!high_bits << 4 | self.map as u8);
        head.push(self.w() << 7 | (!vvvv & 15) << 3 | 4 | self.prefix as u8);
        head.push(
            u8::from(decorations.zeroes) << 7
                | length << 5
                | u8::from(is_special) << 4
                | (fifth_of_vvvv ^ 1) << 3
                | decorations.mask,
        );
        head.push(self.code);
        rm.put(out, head, reg, unit.trailing_zeros());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{MOV, MOVZB};

    #[test]
    fn an_address_of_one_register_has_the_same_bytes_either_way() {
        let moves = Size::ALL.map(|size| MOV.at(size));
        for opcode in moves.into_iter().chain([MOVZB.opcode]) {
            for (reg, base) in (0..16).flat_map(|reg| (0..16).map(move |base| (reg, base))) {
                for disp in [0, 1, -1, 127, 128, -128, -129, i32::MIN] {
                    let mut quick = Vec::new();
                    opcode.put_based(&mut quick, reg, base, disp);
                    let mut general = Vec::new();
                    opcode.put_based_with_escapes(&mut general, reg, base, disp);
                    assert_eq!(quick, general, "{opcode:?} {reg} {base} {disp}");
                }
            }
        }
    }
}
