//! Reads an instruction back from its bytes.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::instruction::{Arg, Instruction, Memory};
use crate::opcode::{
    Address, Base, Cc, Decorations, Length, Map, Prefix, Rounding, Scheme, Size, Sizing,
};
use crate::register::{Kind, Register};
use crate::row::{Class, Form, Operand, Place, Row, Traits};
use crate::{prefix, table};

type Rows = SmallVec<[&'static Row; 4]>;

static BY_CODE: LazyLock<FxHashMap<(Map, u8), Rows>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Rows>::default();
    for row in table::all().filter(|row| !row.has(Traits::WAIT)) {
        let opcode = row.opcode;
        let first = opcode.code & !u8::from(row.has(Traits::BYTE));
        for code in first..=opcode.code | variable_bits(row) {
            rows.entry((opcode.map, code)).or_default().push(row);
        }
    }
    rows
});

/// The bits of the code that hold a condition or a register.
fn variable_bits(row: &Row) -> u8 {
    let mut operands = row.operands().iter();
    match row.has(Traits::CC) {
        true => 15,
        false if operands.any(|operand| operand.place == Place::InOpcode) => 7,
        false => 0,
    }
}

pub struct Decoded {
    pub instruction: Instruction,
    pub len: usize,
    /// The offset of its displacement, if that has four bytes.
    pub displacement: Option<usize>,
}

/// All up to the opcode's last byte.
struct Head {
    scheme: Scheme,
    map: Map,
    code: u8,
    has_size_prefix: bool,
    /// For the legacy scheme, only `F2` or `F3`.
    prefix: Prefix,
    has_rex: bool,
    w: bool,
    /// What is added to the numbers of registers.
    reg_high: u8,
    index_high: u8,
    base_high: u8,
    vvvv: u8,
    length_bits: u8,
    decorations: Decorations,
    address_size: Size,
    segment: Option<u8>,
    words: SmallVec<[u8; 4]>,
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

// The bytes that begin a longer opcode.
const ESCAPE: u8 = 0x0f;
const SHORT_VEX: u8 = 0xc5;
const VEX: u8 = 0xc4;
const EVEX: u8 = 0x62;

const MAPS: [Map; 4] = [Map::Plain, Map::E0F, Map::E0F38, Map::E0F3A];
const PREFIXES: [Prefix; 4] = [Prefix::None, Prefix::P66, Prefix::F3, Prefix::F2];

/// The instruction that `bytes` begin with, if the table has it.
pub fn decode(bytes: &[u8]) -> Option<Decoded> {
    let mut reader = Reader { bytes, at: 0 };
    let mut head = reader.head()?;
    let rows = BY_CODE.get(&(head.map, head.code))?;
    let attempt = |head: &Head| {
        let mut forms = rows
            .iter()
            .flat_map(|&row| row.forms().map(move |form| (row, form)));
        forms.find_map(|(row, form)| reader.instruction(head, row, form))
    };
    let decoded = attempt(&head);
    if decoded.is_some() || head.prefix != Prefix::F3 {
        return decoded;
    }
    // The prefix is not part of the opcode, so it means `rep`.
    head.prefix = Prefix::None;
    head.words.push(prefix::REPEAT);
    attempt(&head)
}

impl Head {
    /// Takes the three bits that REX has lowest.
    fn extend_registers(&mut self, bits: u8) {
        self.reg_high = (bits & 4) << 1;
        self.index_high = (bits & 2) << 2;
        self.base_high = (bits & 1) << 3;
    }

    /// Takes the byte that VEX and EVEX have in common.
    fn take_vvvv(&mut self, byte: u8) {
        self.vvvv = !byte >> 3 & 15;
        self.length_bits = byte >> 2 & 1;
        self.prefix = PREFIXES[usize::from(byte & 3)];
    }

    fn selects(&self, row: &Row, form: Form) -> bool {
        let opcode = row.opcode_of(form);
        let is_legacy = matches!(form.scheme, Scheme::Legacy | Scheme::Mmx);
        let has_own_66 = is_legacy && opcode.prefix == Prefix::P66;
        let prefix = if has_own_66 {
            Prefix::None
        } else {
            opcode.prefix
        };
        let scheme = if is_legacy {
            Scheme::Legacy
        } else {
            form.scheme
        };
        self.scheme == scheme
            && self.code & !variable_bits(row) == opcode.code
            && self.prefix == prefix
            && self.has_size_prefix == (has_own_66 || opcode.sizing.contains(Sizing::WORD))
            && self.w == opcode.sizing.contains(Sizing::W)
    }
}

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    fn signed(&mut self, len: usize) -> Option<i64> {
        let field = self.bytes.get(self.at..self.at + len)?;
        self.at += len;
        let sign = if field.last().is_some_and(|&top| top >= 0x80) {
            -1
        } else {
            0
        };
        let bytes = field.iter().rev();
        Some(bytes.fold(sign, |value, &byte| value << 8 | i64::from(byte)))
    }

    fn head(&mut self) -> Option<Head> {
        let mut head = Head {
            scheme: Scheme::Legacy,
            map: Map::Plain,
            code: 0,
            has_size_prefix: false,
            prefix: Prefix::None,
            has_rex: false,
            w: false,
            reg_high: 0,
            index_high: 0,
            base_high: 0,
            vvvv: 0,
            length_bits: 0,
            decorations: Decorations::default(),
            address_size: Size::Quad,
            segment: None,
            words: SmallVec::new(),
        };
        head.code = loop {
            match self.byte()? {
                prefix::OPERAND_SIZE => head.has_size_prefix = true,
                prefix::ADDRESS_SIZE => head.address_size = Size::Long,
                prefix::REPEAT_WHILE_UNEQUAL => head.prefix = Prefix::F2,
                prefix::REPEAT => head.prefix = Prefix::F3,
                word @ (prefix::LOCK | prefix::NO_TRACK) => head.words.push(word),
                segment @ (prefix::FS | prefix::GS) => head.segment = Some(segment & 7),
                // Long no-ops have this.
                prefix::CS => head.segment = Some(1),
                rex @ 0x40..0x50 => {
                    head.has_rex = true;
                    head.w = rex & 8 != 0;
                    head.extend_registers(rex);
                }
                ESCAPE => break self.escaped_code(&mut head)?,
                SHORT_VEX => break self.short_vex_code(&mut head)?,
                VEX => break self.vex_code(&mut head)?,
                EVEX => break self.evex_code(&mut head)?,
                code => break code,
            }
        };
        Some(head)
    }

    fn escaped_code(&mut self, head: &mut Head) -> Option<u8> {
        head.map = match self.byte()? {
            0x38 => Map::E0F38,
            0x3a => Map::E0F3A,
            code => {
                head.map = Map::E0F;
                return Some(code);
            }
        };
        self.byte()
    }

    fn short_vex_code(&mut self, head: &mut Head) -> Option<u8> {
        let byte = self.byte()?;
        head.scheme = Scheme::Vex;
        head.map = Map::E0F;
        head.extend_registers(!byte >> 5 & 4);
        head.take_vvvv(byte);
        self.byte()
    }

    fn vex_code(&mut self, head: &mut Head) -> Option<u8> {
        let first = self.byte()?;
        let second = self.byte()?;
        head.scheme = Scheme::Vex;
        head.map = MAPS[usize::from(first & 3)];
        head.extend_registers(!first >> 5);
        head.w = second >= 0x80;
        head.take_vvvv(second);
        self.byte()
    }

    fn evex_code(&mut self, head: &mut Head) -> Option<u8> {
        let first = *self.bytes.get(self.at)?;
        let third = self.vex_code(head)?;
        head.scheme = Scheme::Evex;
        head.reg_high |= !first & 16;
        head.vvvv |= (!third & 8) << 1;
        head.length_bits = third >> 5 & 3;
        head.decorations.mask = third & 7;
        head.decorations.zeroes = third >= 0x80;
        head.decorations.broadcasts = third & 16 != 0;
        self.byte()
    }

    /// The rest of the instruction, if it is this form of this row.
    fn instruction(mut self, head: &Head, row: &'static Row, form: Form) -> Option<Decoded> {
        if !head.selects(row, form) {
            return None;
        }
        let has_byte = row.has_modrm() || row.last_byte.is_some();
        let modrm = if has_byte { self.byte()? } else { 0 };
        let is_register = modrm >= 0xc0;
        let mut decorations = head.decorations;
        let mut length_bits = head.length_bits;
        // With no memory to broadcast from, EVEX takes that bit and the length for the rounding.
        if is_register && decorations.broadcasts {
            decorations.broadcasts = false;
            decorations.rounding = Some(match row.has(Traits::ROUND) {
                true => Rounding::ALL[usize::from(length_bits)],
                false => Rounding::Current,
            });
            length_bits = if row.scales() { Length::Z as u8 } else { 0 };
        }
        if length_bits != form.length as u8
            || row.last_byte.is_some_and(|byte| byte != modrm)
            || (row.has_digit && modrm >> 3 & 7 != row.opcode.digit)
        {
            return None;
        }
        let mut memory = None;
        let mut displacement = None;
        if row.has_modrm() && !is_register {
            let (own, disp_len) = self.memory(head, row, form, modrm)?;
            memory = Some(own);
            displacement = (disp_len == 4).then(|| self.at - 4);
        }
        let mut args = SmallVec::new();
        for operand in row.written_operands(form.scheme) {
            args.push(match operand.place {
                Place::Immediate | Place::Relative => self.number(row, form, operand)?,
                _ if operand.is_in_rm() && !is_register => {
                    if operand.place == Place::OnlyReg && !row.has(Traits::EVEX_MEMORY) {
                        return None;
                    }
                    Arg::Mem(memory?)
                }
                _ => Arg::Reg(self.register(head, form, operand, modrm)?),
            });
        }
        let instruction = Instruction {
            row,
            form,
            cc: row.has(Traits::CC).then_some(Cc(head.code & 15)),
            args,
            decorations,
            prefixes: head.words.clone(),
        };
        Some(Decoded {
            instruction,
            len: self.at,
            displacement,
        })
    }

    fn number(&mut self, row: &Row, form: Form, operand: Operand) -> Option<Arg> {
        let value = self.signed(row.immediate_bytes(operand, form))?;
        Some(match operand.class {
            _ if operand.place == Place::Relative => Arg::Distance(value),
            Class::One => Arg::Imm(1),
            Class::General(Size::Byte) => Arg::Imm(value & 0xff),
            _ => Arg::Imm(value),
        })
    }

    fn register(
        &mut self,
        head: &Head,
        form: Form,
        operand: Operand,
        modrm: u8,
    ) -> Option<Register> {
        let fifth_bit = if form.scheme == Scheme::Evex {
            head.index_high << 1
        } else {
            0
        };
        let number = match operand.place {
            Place::Reg => modrm >> 3 & 7 | head.reg_high,
            Place::RegOrMemory | Place::OnlyReg => modrm & 7 | head.base_high | fifth_bit,
            Place::Vvvv => head.vvvv,
            Place::InOpcode => head.code & 7 | head.base_high,
            Place::InImmediate => self.byte()? >> 4,
            Place::Fixed(number) => number,
            _ => return None,
        };
        let kind = match operand.class.kind(form)? {
            Kind::General(Size::Byte) if number >= 4 && !head.has_rex => Kind::HighByte,
            Kind::Segment if usize::from(number) >= prefix::SEGMENTS.len() => return None,
            kind => kind,
        };
        Some(Register::new(kind, number))
    }

    /// Also gives the length of the displacement.
    fn memory(&mut self, head: &Head, row: &Row, form: Form, modrm: u8) -> Option<(Memory, usize)> {
        let mode = usize::from(modrm >> 6);
        let gathered = row
            .operands()
            .iter()
            .find(|own| own.place == Place::Gathered);
        // Intel's manual, volume 2, section 2.1.5: register 4 means a SIB byte or no index, and in mode 0
        // register 5 means a displacement without a base.
        let has_sib = modrm & 7 == 4;
        let sib = if has_sib { self.byte()? } else { modrm };
        let mut index = sib >> 3 & 7 | head.index_high;
        if gathered.is_some() {
            index |= head.vvvv & 16;
        }
        let has_index = has_sib && (index != 4 || gathered.is_some());
        let (base, disp_len) = match (mode, sib & 7) {
            (0, 5) if has_sib => (Base::None, 4),
            (0, 5) => (Base::Rip, 4),
            (_, base) => (Base::Reg(base | head.base_high), [0, 1, 4][mode]),
        };
        let mut disp = self.signed(disp_len)? as i32;
        if disp_len == 1 && form.scheme == Scheme::Evex {
            disp *= row.displacement_unit(form, head.decorations.broadcasts) as i32;
        }
        let address = Address {
            base,
            index: has_index.then_some((index, sib >> 6)),
            disp,
            is_late: false,
        };
        let memory = Memory {
            address,
            size: head.address_size,
            vector_index: gathered.and_then(|operand| operand.class.kind(form)),
            segment: head.segment,
        };
        Some((memory, disp_len))
    }
}
