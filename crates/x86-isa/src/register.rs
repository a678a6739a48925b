//! Registers, and their names.

use std::fmt;

use crate::opcode::{Length, Scheme, Size};
use crate::row::{Class, Form};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    General(Size),
    /// `ah` to `bh`, with the numbers 4 to 7.
    HighByte,
    Vector(Length),
    Mask,
    Mmx,
    Segment,
    Control,
    Debug,
    X87,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub kind: Kind,
    pub number: u8,
}

const FIRST_EIGHT: [[&str; 8]; 4] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"],
];
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];
const SEGMENTS: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

/// The names that are a number between two texts, with how many there are.
const NUMBERED: [(&str, &str, Kind, u8); 13] = [
    ("xmm", "", Kind::Vector(Length::X), 32),
    ("ymm", "", Kind::Vector(Length::Y), 32),
    ("zmm", "", Kind::Vector(Length::Z), 32),
    ("r", "", Kind::General(Size::Quad), 16),
    ("r", "d", Kind::General(Size::Long), 16),
    ("r", "w", Kind::General(Size::Word), 16),
    ("r", "b", Kind::General(Size::Byte), 16),
    ("k", "", Kind::Mask, 8),
    ("mm", "", Kind::Mmx, 8),
    ("st(", ")", Kind::X87, 8),
    ("cr", "", Kind::Control, 16),
    ("db", "", Kind::Debug, 8),
    ("dr", "", Kind::Debug, 8),
];

impl Register {
    pub const fn new(kind: Kind, number: u8) -> Register {
        Register { kind, number }
    }

    /// From its name in small letters, without the `%`.
    pub fn named(name: &str) -> Option<Register> {
        let position = |names: &[&str]| Some(names.iter().position(|&own| own == name)? as u8);
        let Some(start) = name.find(|c: char| c.is_ascii_digit()) else {
            for (size, names) in Size::ALL.into_iter().zip(&FIRST_EIGHT) {
                if let Some(number) = position(names) {
                    return Some(Register::new(Kind::General(size), number));
                }
            }
            return match (position(&HIGH_BYTES), position(&SEGMENTS)) {
                (Some(number), _) => Some(Register::new(Kind::HighByte, number + 4)),
                (_, Some(number)) => Some(Register::new(Kind::Segment, number)),
                _ => (name == "st").then_some(Register::new(Kind::X87, 0)),
            };
        };
        let end = name.rfind(|c: char| c.is_ascii_digit())? + 1;
        let number: u8 = name[start..end].parse().ok()?;
        let affixes = (&name[..start], &name[end..]);
        let &(.., kind, count) = NUMBERED.iter().find(|row| (row.0, row.1) == affixes)?;
        let first = if matches!(kind, Kind::General(_)) {
            8
        } else {
            0
        };
        (first..count)
            .contains(&number)
            .then_some(Register::new(kind, number))
    }
}

/// Without the `%`.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = usize::from(self.number);
        match self.kind {
            Kind::General(size) if number < 8 => f.write_str(FIRST_EIGHT[size as usize][number]),
            Kind::HighByte => f.write_str(HIGH_BYTES[number - 4]),
            Kind::Segment => f.write_str(SEGMENTS[number]),
            Kind::X87 if number == 0 => f.write_str("st"),
            kind => {
                let row = NUMBERED.iter().find(|row| row.2 == kind);
                let (before, after, ..) = row.expect("the other kinds are numbered");
                write!(f, "{before}{number}{after}")
            }
        }
    }
}

impl Class {
    /// The kind of register that an operand of this class names in a form.
    pub fn kind(self, form: Form) -> Option<Kind> {
        Some(match self {
            Class::General(size) => Kind::General(size),
            Class::Sized => Kind::General(form.size),
            Class::AnyWidth => Kind::General(Size::Long),
            Class::Vector(_) | Class::FixedVector(_) if form.scheme == Scheme::Mmx => Kind::Mmx,
            Class::Vector(halvings) => {
                Kind::Vector(Length::holding(form.length.bytes() >> halvings))
            }
            Class::FixedVector(length) => Kind::Vector(length),
            Class::Mask => Kind::Mask,
            Class::Mmx => Kind::Mmx,
            Class::Segment => Kind::Segment,
            Class::Control => Kind::Control,
            Class::Debug => Kind::Debug,
            Class::X87 => Kind::X87,
            Class::Unsized | Class::SignedByte | Class::One => return None,
        })
    }
}
