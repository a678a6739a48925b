//! Reads the rows of the table, while planum itself is being compiled.
//!
//! A row is its name, and then a string of words: its operands, its opcode, its forms and its
//! [`Traits`]. In `PADDD "rV,vV,mV 66.0f.fe L P X Y=AVX2 E broadcast"`, `paddd` has a legacy form
//! on SSE and on MMX registers, and `vpaddd` has VEX and EVEX forms.
//!
//! **Operands** come with the destination first, or are `-`. Each is a place, a class, and perhaps
//! the size of its form in memory:
//!
//! | Place | | Class | |
//! |---|---|---|---|
//! | `r` | the `reg` field | `b w d q` | 8, 16, 32 or 64 bits |
//! | `m` | `r/m` | `s` | the size of the operation |
//! | `M R` | `r/m`, only memory or only a register | `e` | 32 bits, also named as 64 |
//! | `g` | memory with a vector index | `V H Q O` | a whole vector, a half, a quarter, an eighth |
//! | `v` | `vvvv` | `x y` | always `xmm`, or always `ymm` |
//! | `o` | in the opcode | `k p t` | a mask, MMX or x87 register |
//! | `u` | in a last byte | `S C D` | a segment, control or debug register |
//! | `i j` | an immediate, a branch's target | `n` | memory of no size |
//! | `=` | a fixed register, whose number follows | `c` | a byte that is extended by its sign |
//! | `< >` | the same, hidden: read, written | `1` | the number one |
//!
//! **The opcode** is parts joined by dots: `66`, `f2` or `f3`; `0f`, `0f38` or `0f3a`; the code;
//! `/N` for a digit in the `reg` field, or `:XX` for a whole ModRM byte; `w1` for the W bit in all
//! forms, `v1` under VEX and EVEX, or `e1` under EVEX alone; and `o16` for the operand-size prefix.
//!
//! **Forms** are `L` (legacy, the default), `P` (MMX), `X` and `Y` (VEX at 16 and 32 bytes), `E`
//! (EVEX at all lengths), and `EX`, `EY` and `EZ` (at 16 bytes, from 32 up, and at 64). After `=`
//! comes the instruction set that one needs, where that is more than its scheme does; `AVX512` is
//! left off. `unitN` says what a short displacement counts in.

use bitflags::Flags;
use planum_target::Extensions;

use crate::opcode::{Length, Map, Opcode, Prefix, Size, Sizing};
use crate::row::{Class, Need, Operand, Place, Row, Traits};

/// The text before the first `separator`, and the text after it.
const fn split(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut at = 0;
    while at < text.len() {
        if text[at] == separator {
            return (text.split_at(at).0, text.split_at(at + 1).1);
        }
        at += 1;
    }
    (text, &[])
}

const fn number(mut digits: &[u8], radix: u32) -> u8 {
    let mut value = 0;
    while let [digit, rest @ ..] = digits {
        value = value * radix + (*digit as char).to_digit(radix).expect("a digit");
        digits = rest;
    }
    value as u8
}

const fn is_same(word: &[u8], name: &[u8]) -> bool {
    word.eq_ignore_ascii_case(name)
}

const fn need_named(word: &[u8]) -> Need {
    if word.is_empty() {
        return Need::Baseline;
    }
    let mut sets = Extensions::FLAGS;
    while let [set, rest @ ..] = sets {
        let short_name = match set.name().as_bytes() {
            [b'A', b'V', b'X', b'5', b'1', b'2', name @ ..] | name => name,
        };
        if is_same(word, short_name) {
            return Need::Set(set.value().bits().trailing_zeros() as u8);
        }
        sets = rest;
    }
    panic!("a row names an unknown instruction set")
}

const fn trait_named(word: &[u8]) -> Traits {
    let mut all = Traits::FLAGS;
    while let [known, rest @ ..] = all {
        if is_same(word, known.name().as_bytes()) {
            return *known.value();
        }
        all = rest;
    }
    panic!("a row has an unknown word")
}

const fn class_named(letter: u8) -> Class {
    match letter {
        b'b' => Class::General(Size::Byte),
        b'w' => Class::General(Size::Word),
        b'd' => Class::General(Size::Long),
        b'q' => Class::General(Size::Quad),
        b's' => Class::Sized,
        b'e' => Class::AnyWidth,
        b'V' => Class::Vector(0),
        b'H' => Class::Vector(1),
        b'Q' => Class::Vector(2),
        b'O' => Class::Vector(3),
        b'x' => Class::FixedVector(Length::X),
        b'y' => Class::FixedVector(Length::Y),
        b'k' => Class::Mask,
        b'p' => Class::Mmx,
        b't' => Class::X87,
        b'S' => Class::Segment,
        b'C' => Class::Control,
        b'D' => Class::Debug,
        b'n' => Class::Unsized,
        b'c' => Class::SignedByte,
        b'1' => Class::One,
        _ => panic!("an operand has an unknown class"),
    }
}

const fn operand(word: &[u8]) -> Operand {
    let [place, class, digits @ ..] = word else {
        panic!("an operand has a place and a class")
    };
    let number = number(digits, 10);
    let (place, memory_bytes) = match *place {
        b'r' => (Place::Reg, 0),
        b'm' => (Place::RegOrMemory, number),
        b'M' => (Place::OnlyMemory, number),
        b'R' => (Place::OnlyReg, 0),
        b'g' => (Place::Gathered, 0),
        b'v' => (Place::Vvvv, 0),
        b'o' => (Place::InOpcode, 0),
        b'u' => (Place::InImmediate, 0),
        b'i' => (Place::Immediate, 0),
        b'j' => (Place::Relative, 0),
        b'=' => (Place::Fixed(number), 0),
        b'<' => (Place::HiddenInput(number), 0),
        b'>' => (Place::HiddenOutput(number), 0),
        _ => panic!("an operand has an unknown place"),
    };
    Operand {
        place,
        class: class_named(*class),
        memory_bytes,
    }
}

impl Row {
    const BLANK: Row = Row {
        name: [0; Row::LONGEST_NAME],
        name_len: 0,
        operands: [operand(b"i1"); Row::MOST_OPERANDS],
        operand_count: 0,
        opcode: Opcode {
            prefix: Prefix::None,
            map: Map::Plain,
            code: 0,
            digit: 0,
            sizing: Sizing::empty(),
        },
        has_digit: false,
        last_byte: None,
        vex_w: false,
        evex_w: false,
        legacy: Need::NoSuchForm,
        has_mmx_form: false,
        vex: [Need::NoSuchForm; 2],
        evex: [Need::NoSuchForm; 3],
        unit: 0,
        traits: Traits::empty(),
    };

    pub(crate) const fn read(name: &str, text: &str) -> Row {
        let mut row = Row::BLANK;
        let (own_name, _) = row.name.split_at_mut(name.len());
        own_name.copy_from_slice(name.as_bytes());
        own_name.make_ascii_lowercase();
        row.name_len = name.len() as u8;
        let (operands, rest) = split(text.as_bytes(), b' ');
        let (opcode, mut rest) = split(rest, b' ');
        row.read_operands(operands);
        row.read_opcode(opcode);
        let mut names_forms = false;
        while !rest.is_empty() {
            let (word, after) = split(rest, b' ');
            names_forms |= word[0].is_ascii_uppercase();
            row.read_word(word);
            rest = after;
        }
        if !names_forms {
            row.legacy = Need::Baseline;
        }
        row
    }

    const fn read_operands(&mut self, mut text: &[u8]) {
        while !matches!(text, [] | b"-") {
            let (word, rest) = split(text, b',');
            let operand = operand(word);
            self.operands[self.operand_count as usize] = operand;
            self.operand_count += 1;
            let is_in_rm = matches!(
                operand.place,
                Place::RegOrMemory | Place::OnlyReg | Place::InOpcode
            );
            let is_in_reg = matches!(operand.place, Place::Reg);
            self.opcode.sizing = self.opcode.sizing.union(match operand.class {
                Class::Sized if is_in_reg => Sizing::SIZED_REG,
                Class::Sized if is_in_rm => Sizing::SIZED_RM,
                Class::General(Size::Byte) if is_in_reg => Sizing::BYTE_REG,
                Class::General(Size::Byte) if is_in_rm => Sizing::BYTE_RM,
                _ => Sizing::empty(),
            });
            text = rest;
        }
    }

    const fn read_opcode(&mut self, text: &[u8]) {
        let (prefix, text) = match text {
            [b'6', b'6', b'.', rest @ ..] => (Prefix::P66, rest),
            [b'f', b'3', b'.', rest @ ..] => (Prefix::F3, rest),
            [b'f', b'2', b'.', rest @ ..] => (Prefix::F2, rest),
            _ => (Prefix::None, text),
        };
        let (map, text) = match split(text, b'.') {
            (b"0f", rest) => (Map::E0F, rest),
            (b"0f38", rest) => (Map::E0F38, rest),
            (b"0f3a", rest) => (Map::E0F3A, rest),
            _ => (Map::Plain, text),
        };
        let (code, mut text) = split(text, b'.');
        self.opcode.prefix = prefix;
        self.opcode.map = map;
        self.opcode.code = number(code, 16);
        while !text.is_empty() {
            let (part, rest) = split(text, b'.');
            match part {
                [b'/', digit @ ..] => {
                    self.opcode.digit = number(digit, 8);
                    self.has_digit = true;
                }
                [b':', byte @ ..] => self.last_byte = Some(number(byte, 16)),
                b"w1" => {
                    self.opcode.sizing = self.opcode.sizing.union(Sizing::W);
                    self.vex_w = true;
                    self.evex_w = true;
                }
                b"v1" => {
                    self.vex_w = true;
                    self.evex_w = true;
                }
                b"e1" => self.evex_w = true,
                b"o16" => self.opcode.sizing = self.opcode.sizing.union(Sizing::WORD),
                _ => panic!("an opcode has an unknown part"),
            }
            text = rest;
        }
    }

    const fn read_word(&mut self, word: &[u8]) {
        let (form, set) = split(word, b'=');
        let need = need_named(set);
        match form {
            b"L" => self.legacy = need,
            b"P" => self.has_mmx_form = true,
            b"X" => self.vex[0] = need,
            b"Y" => self.vex[1] = need,
            b"E" => self.evex = [need; 3],
            b"EX" => self.evex[0] = need,
            b"EY" => self.evex = [Need::NoSuchForm, need, need],
            b"EZ" => self.evex[2] = need,
            [b'u', b'n', b'i', b't', bytes @ ..] => self.unit = number(bytes, 10),
            _ => self.traits = self.traits.union(trait_named(word)),
        }
    }
}

/// Makes a constant of each row, and `ROWS` of them all. Where several rows fit what assembly
/// says, the first is taken.
macro_rules! rows {
    ($($name:ident $text:literal;)*) => {
        use crate::row::Row;

        $(pub const $name: Row = Row::read(stringify!($name), $text);)*
        pub(super) static ROWS: &[Row] = &[$($name,)*];
    };
}
pub(crate) use rows;
